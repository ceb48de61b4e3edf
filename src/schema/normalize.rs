//! Rewrites a schema as people and generators write it into what its author plainly meant.
//!
//! Every subschema stays at its path, so a failure still points into the schema as it was written.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Map, Value, json};

use super::pattern::from_javascript;
use super::rules::{HOLD_SCHEMAS, MAP_SCHEMAS};

type Keywords = Map<String, Value>;

pub(super) fn normalize(schema: &Value) -> Value {
    let mut normalized = schema.clone();
    let has_draft = schema["$schema"].is_string();
    let (mut has_tuple, mut has_newer_keyword) = (false, false);
    visit(&mut normalized, &mut |keywords| {
        keywords.retain(|keyword, value| !value.is_null() || keyword == "const" || keyword == "default");
        if !has_draft {
            convert_openapi(keywords);
            upgrade_old_keywords(keywords);
        }
        has_tuple |= keywords.get("items").is_some_and(Value::is_array);
        has_newer_keyword |= keywords.contains_key("prefixItems") || keywords.contains_key("$dynamicRef");
        if let Some(Value::String(reference)) = keywords.get_mut("$ref") {
            *reference = encode_reference(reference);
        }
        if let Some(Value::String(pattern)) = keywords.get_mut("pattern") {
            *pattern = from_javascript(pattern);
        }
        if let Some(Value::Object(patterns)) = keywords.get_mut("patternProperties") {
            *patterns = std::mem::take(patterns).into_iter().map(|(key, rule)| (from_javascript(&key), rule)).collect();
        }
        if keywords.get("nullable") == Some(&Value::Bool(true)) {
            allow_null(keywords);
        }
    });
    // This is the newest draft in which `items` may be a list. It would ignore the newer keywords.
    if has_tuple && !has_draft && !has_newer_keyword {
        normalized["$schema"] = "https://json-schema.org/draft/2019-09/schema".into();
    }
    normalized
}

/// Calls `change` on a schema, and then on each subschema that it has after the change.
pub(super) fn visit(schema: &mut Value, change: &mut impl FnMut(&mut Keywords)) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(|schema| visit(schema, change)),
        Value::Object(keywords) => {
            change(keywords);
            for (keyword, value) in keywords {
                match value {
                    Value::Object(named) if MAP_SCHEMAS.contains(&keyword.as_str()) => {
                        named.values_mut().for_each(|schema| visit(schema, change))
                    }
                    _ if HOLD_SCHEMAS.contains(&keyword.as_str()) => visit(value, change),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

/// Gemini's schemas come from protobuf: types in capitals or as numbers, counts as strings, and keys in snake case.
fn convert_openapi(keywords: &mut Keywords) {
    const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];
    const RENAMED: [(&str, &str); 8] = [
        ("any_of", "anyOf"),
        ("additional_properties", "additionalProperties"),
        ("min_items", "minItems"),
        ("max_items", "maxItems"),
        ("min_length", "minLength"),
        ("max_length", "maxLength"),
        ("min_properties", "minProperties"),
        ("max_properties", "maxProperties"),
    ];
    let own_type = match keywords.get("type") {
        Some(Value::String(name)) if name.bytes().all(|byte| byte.is_ascii_uppercase()) => {
            TYPES.iter().find(|known| known.eq_ignore_ascii_case(name))
        }
        Some(Value::Number(number)) => number.as_u64().and_then(|number| TYPES.get((number as usize).checked_sub(1)?)),
        _ => None,
    };
    // In any other schema these keys are mistakes, which a validator ignores.
    if own_type.is_none() && !keywords.contains_key("any_of") {
        return;
    }
    keywords.extend(own_type.map(|name| ("type".into(), json!(name))));
    for (snake, camel) in RENAMED {
        let value = keywords.shift_remove(camel).or(keywords.shift_remove(snake));
        let count = value.as_ref().and_then(|value| value.as_str()?.parse::<u64>().ok());
        keywords.extend(count.map(Value::from).or(value).map(|value| (camel.into(), value)));
    }
}

/// Draft 4 has boolean exclusive bounds, and draft 3 has `required: true` on the property itself.
fn upgrade_old_keywords(keywords: &mut Keywords) {
    for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(is_exclusive) = keywords.get(flag).and_then(Value::as_bool) {
            keywords.shift_remove(flag);
            if is_exclusive && let Some(limit) = keywords.shift_remove(bound) {
                keywords.insert(flag.into(), limit);
            }
        }
    }
    if keywords.get("required").is_some_and(Value::is_boolean) {
        keywords.shift_remove("required");
    }
    let properties = keywords.get("properties").and_then(Value::as_object).into_iter().flatten();
    let flagged: Vec<String> =
        properties.filter(|(_, rule)| rule["required"] == true).map(|(name, _)| name.clone()).collect();
    for name in flagged {
        add_to_list(keywords.entry("required").or_insert_with(|| json!([])), name.into());
    }
}

/// Generators name definitions after types, such as `Page[Item]`, and do not encode the name.
pub(super) fn encode_reference(reference: &str) -> String {
    const ILLEGAL: &AsciiSet = &CONTROLS
        .add(b' ')
        .add(b'"')
        .add(b'<')
        .add(b'>')
        .add(b'[')
        .add(b']')
        .add(b'\\')
        .add(b'^')
        .add(b'`')
        .add(b'{')
        .add(b'|')
        .add(b'}');
    match reference.split_once('#') {
        Some((address, fragment)) => format!("{address}#{}", utf8_percent_encode(fragment, ILLEGAL)),
        None => reference.into(),
    }
}

/// Makes each keyword that could refuse null accept it.
fn allow_null(keywords: &mut Keywords) {
    if let Some(types) = keywords.get_mut("type") {
        if types.is_string() {
            *types = json!([types]);
        }
        add_to_list(types, "null".into());
    }
    if !keywords.contains_key("enum")
        && let Some(only) = keywords.shift_remove("const")
    {
        keywords.insert("enum".into(), json!([only]));
    }
    if let Some(options) = keywords.get_mut("enum") {
        add_to_list(options, Value::Null);
    }
    if !keywords.contains_key("anyOf")
        && let Some(reference) = keywords.shift_remove("$ref")
    {
        keywords.insert("anyOf".into(), json!([{ "$ref": reference }]));
    }
    let accepts_null = |branch: &Value| {
        let types = &branch["type"];
        branch["nullable"] == true
            || types == "null"
            || types.as_array().is_some_and(|all| all.contains(&"null".into()))
    };
    for union in ["anyOf", "oneOf"] {
        if let Some(Value::Array(branches)) = keywords.get_mut(union)
            && !branches.iter().any(accepts_null)
        {
            branches.push(json!({ "type": "null" }));
        }
    }
    if let Some(Value::Array(parts)) = keywords.get_mut("allOf") {
        parts.iter_mut().filter_map(Value::as_object_mut).for_each(allow_null);
    }
}

fn add_to_list(list: &mut Value, item: Value) {
    if let Value::Array(items) = list
        && !items.contains(&item)
    {
        items.push(item);
    }
}
