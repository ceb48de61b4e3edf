//! The cause in which the model sent a schema, or a value dressed as one.

use jsonschema::JsonType;
use serde_json::{Map, Value};

use super::context::DiagnosisContext;
use super::edit::Edit;
use super::keys::Keys;
use super::values::found;
use super::{Diagnosis, name_of_value};
use crate::gate::Failure;
use crate::gate::failures::Expected;
use crate::json::pointer;
use crate::schema::keywords;

pub(super) fn schema_echo<'a>(context: &DiagnosisContext<'a>, failure: &'a Failure) -> Option<Diagnosis> {
    match Keys::around(context, failure) {
        Some(keys) => whole_object(context, &keys),
        None => one_value(context, failure),
    }
}

fn is_keyword(key: &str) -> bool {
    keywords().any(|keyword| keyword == key)
}

/// The members of an object that has only a schema's keywords, apart from a `value`.
fn as_schema(value: &Value) -> Option<&Map<String, Value>> {
    let members = value.as_object()?;
    let names_a_type = value["type"].as_str().is_some_and(|name| name.parse::<JsonType>().is_ok());
    let is_described = value["description"].is_string() && members.contains_key("value");
    let is_schema = names_a_type || is_described || value["anyOf"].is_array() || value["$ref"].is_string();
    (is_schema && members.keys().all(|key| key == "value" || is_keyword(key))).then_some(members)
}

/// `{"type": "object", "properties": {…}}` in the place of the object.
fn whole_object(context: &DiagnosisContext, keys: &Keys) -> Option<Diagnosis> {
    let properties = keys.object.get("properties").filter(|_| keys.extra.contains(&"properties"))?.as_object()?;
    let is_definition = |value: &Value| as_schema(value).is_some_and(|members| !members.contains_key("value"));
    let has_definitions = properties.values().any(is_definition);
    let is_echoed = |key: &str| is_keyword(key) && (keys.extra.contains(&key) || keys.object[key] == "object");
    let has_keywords = keys.object.keys().any(|key| key != "properties" && is_echoed(key));
    if !(has_keywords || has_definitions) || !properties.keys().all(|key| keys.declared.contains(&key.as_str())) {
        return None;
    }
    let own = keys.object.iter().filter(|(key, _)| !is_echoed(key));
    let clashes = own.clone().any(|(key, _)| properties.contains_key(key));
    let meant = own.chain(properties).map(|(key, value)| (key.clone(), value.clone()));
    let what = if keys.parent.is_empty() { context.whole().into() } else { format!("{} is", keys.parent) };
    Some(Diagnosis {
        path: keys.parent.into(),
        message: match has_definitions {
            true => format!("{what} a copy of the schema, not values"),
            false => format!("{what} laid out as a schema, with the values under `properties`"),
        },
        advice: "Send the values themselves, each directly under its key.".into(),
        also: context.within(keys.parent),
        edit: (!has_definitions && !clashes).then(|| Edit::Set(keys.parent.into(), meant.collect())),
        is_guess: false,
    })
}

/// `{"type": "string", "value": "Oslo"}` in the place of `"Oslo"`.
fn one_value(context: &DiagnosisContext, failure: &Failure) -> Option<Diagnosis> {
    let is_wrong_value = matches!(failure.expected, Expected::Types(_) | Expected::Options(_) | Expected::Exactly(_));
    let members = as_schema(context.at(&failure.path).filter(|_| is_wrong_value)?)?;
    // It may be the one item of a list whose items have these keys.
    if context.declared_at(&pointer::join(&failure.path, "0")).iter().any(|key| members.contains_key(*key)) {
        return None;
    }
    let value = members.get("value").or(members.get("items").filter(|items| items.is_array()));
    let what = if value.is_some() { "a value inside a schema" } else { "a schema" };
    let message = format!("{} is {what}, not the value itself", name_of_value(&failure.path));
    Some(found(failure, message, value.map(|value| Edit::Set(failure.path.clone(), value.clone()))))
}
