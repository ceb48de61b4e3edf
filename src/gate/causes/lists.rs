//! Causes in which something else stands where a list is wanted.

use jsonschema::JsonType;
use serde_json::{Map, Value};

use super::context::DiagnosisContext;
use super::edit::Edit;
use super::values::{found, is_placeholder};
use super::{Diagnosis, name_of_value};
use crate::gate::failures::Expected;
use crate::gate::{Failure, Reason};
use crate::json::pointer;

/// The value that was sent where the schema wants a list.
fn sent_for_list<'a>(context: &DiagnosisContext<'a>, failure: &Failure) -> Option<&'a Value> {
    context
        .at(&failure.path)
        .filter(|_| matches!(failure.expected, Expected::Types(types) if types.contains(JsonType::Array)))
}

fn diagnosis(failure: &Failure, what: &str, items: Option<Vec<Value>>) -> Diagnosis {
    let message = format!("{} is {what}, not a list", name_of_value(&failure.path));
    found(failure, message, items.map(|items| Edit::Set(failure.path.clone(), items.into())))
}

/// `{"0": …, "1": …}` or `{"item": …}`, as form and XML parsers leave a list.
pub(super) fn object_for_list(context: &DiagnosisContext, failure: &Failure) -> Option<Diagnosis> {
    let members = sent_for_list(context, failure)?.as_object().filter(|members| !members.is_empty())?;
    let item_keys = context.declared_at(&pointer::join(&failure.path, "0"));
    if members.keys().any(|key| item_keys.contains(&key.as_str())) {
        return None;
    }
    if let Some(inner) = members.get("item").filter(|_| members.len() == 1) {
        let items = inner.as_array().cloned().unwrap_or_else(|| vec![inner.clone()]);
        return Some(diagnosis(failure, "an object with the key `item`", Some(items)));
    }
    let is_numbered = members.keys().all(|key| key.parse::<usize>().is_ok());
    is_numbered.then(|| diagnosis(failure, "an object with numbers for keys", in_order(members)))
}

/// With a gap in the numbers, an item may be missing.
fn in_order(members: &Map<String, Value>) -> Option<Vec<Value>> {
    let first = usize::from(!members.contains_key("0"));
    (first..first + members.len()).map(|number| members.get(&number.to_string()).cloned()).collect()
}

/// One value, or several in one string.
pub(super) fn one_for_list(context: &DiagnosisContext, failure: &Failure) -> Option<Diagnosis> {
    let value = sent_for_list(context, failure).filter(|value| !is_placeholder(value))?;
    let text = value.as_str().unwrap_or_default().trim();
    if text.starts_with('[') || value.as_object().is_some_and(Map::is_empty) {
        return None;
    }
    let first_item = pointer::join(&failure.path, "0");
    let failures_of_first = |items: &[Value]| {
        let mut remaining = context.after(&Edit::Set(failure.path.clone(), items.into()))?;
        remaining.retain(|left| left.path == first_item);
        Some(remaining)
    };
    // A quoted number has a cause of its own, which shows once it is in a list.
    let has_right_type = |items: &[Value]| {
        let is_number = items[0].as_str().is_some_and(|text| text.parse::<f64>().is_ok());
        failures_of_first(items).is_some_and(|left| is_number || left.iter().all(|left| left.reason != Reason::Type))
    };
    let whole = vec![value.clone()];
    let parts: Vec<&str> = text.split(',').map(str::trim).collect();
    if parts.len() == 1 {
        let is_command = matches!(&*pointer::last(&failure.path), "command" | "cmd" | "args" | "argv");
        let may_be_several = text.contains('\n') || (is_command && text.contains(' '));
        let what = if may_be_several { "one string" } else { "one value" };
        return has_right_type(&whole).then(|| diagnosis(failure, what, (!may_be_several).then_some(whole)));
    }
    let items: Vec<Value> = parts.iter().copied().map(Value::from).collect();
    if !has_right_type(&items) {
        return None;
    }
    // "Paris, France", "1,200" and a URL with a comma may each be one item.
    let is_word =
        |part: &&str| !part.is_empty() && part.chars().all(|each| each.is_alphanumeric() || "_-./@".contains(each));
    let may_be_one_number = !text.contains(' ')
        && parts[0].len() <= 3
        && parts[0].parse::<i16>().is_ok()
        && parts[1..].iter().all(|part| part.len() == 3);
    let may_be_one_name = text.contains(", ") && parts.iter().all(|part| part.starts_with(char::is_uppercase));
    let cannot_be_one = failures_of_first(&whole)?.iter().any(|left| left.reason != Reason::MaxLength);
    let is_certain = !may_be_one_number
        && !parts.contains(&"")
        && (cannot_be_one || (parts.iter().all(is_word) && !may_be_one_name));
    Some(diagnosis(failure, "a string with commas", is_certain.then_some(items)))
}
