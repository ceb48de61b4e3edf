//! Which keywords are rules, and whether two schemas have the same ones.

use serde_json::{Map, Value};

use super::normalize::normalize;
use crate::json::pointer;
use crate::text::hash;

/// Keywords whose value is a schema, or a list of them.
pub(super) const HOLD_SCHEMAS: &[&str] = &[
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];
/// Keywords whose value maps names to schemas.
pub(super) const MAP_SCHEMAS: &[&str] =
    &["$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"];
const ASSERTIONS: &[&str] = &[
    "$dynamicRef",
    "$recursiveRef",
    "$ref",
    "const",
    "dependentRequired",
    "enum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "format",
    "maxContains",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minContains",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "pattern",
    "required",
    "type",
    "uniqueItems",
];
const ANNOTATIONS: &[&str] = &[
    "$anchor",
    "$comment",
    "$dynamicAnchor",
    "$id",
    "$recursiveAnchor",
    "$schema",
    "$vocabulary",
    "contentEncoding",
    "contentMediaType",
    "contentSchema",
    "default",
    "deprecated",
    "description",
    "discriminator",
    "example",
    "examples",
    "id",
    "readOnly",
    "title",
    "writeOnly",
];

/// Every keyword that is known.
pub fn keywords() -> impl Iterator<Item = &'static str> {
    [ASSERTIONS, HOLD_SCHEMAS, MAP_SCHEMAS, ANNOTATIONS].into_iter().flatten().copied()
}

pub(super) fn is_rule(keyword: &str) -> bool {
    [HOLD_SCHEMAS, MAP_SCHEMAS, ASSERTIONS].iter().any(|keywords| keywords.contains(&keyword))
}

/// Whether this could refuse any value at all.
pub fn has_rule(schema: &Value) -> bool {
    match schema {
        Value::Object(keywords) => {
            keywords.keys().any(|keyword| is_rule(keyword) && keyword != "$defs" && keyword != "definitions")
        }
        other => *other == false,
    }
}

/// A key that is a rule's keyword but for case or one typo, and that keyword.
pub fn misspelt_keyword(schema: &Value) -> Option<(&str, &'static str)> {
    schema.as_object()?.keys().find_map(|key| {
        let is_meant = |keyword: &&str| {
            strsim::damerau_levenshtein(&keyword.to_lowercase(), &key.to_lowercase()) <= usize::from(key.len() > 3)
        };
        Some((
            key.as_str(),
            keywords().filter(|keyword| is_rule(keyword)).find(is_meant).filter(|keyword| keyword != key)?,
        ))
    })
}

/// The schema with its rules alone, and all that has no order sorted.
fn canonicalize(schema: &Value) -> Value {
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        Value::Array(schemas) => return schemas.iter().map(canonicalize).collect(),
        Value::Bool(true) => return Value::Object(Map::new()),
        other => return other.clone(),
    };
    let mut kept = Map::new();
    for (keyword, value) in keywords.iter().filter(|(keyword, _)| is_rule(keyword)) {
        let mut value = match value {
            Value::Object(named) if MAP_SCHEMAS.contains(&keyword.as_str()) => {
                named.iter().map(|(name, sub)| (name.clone(), canonicalize(sub))).collect()
            }
            _ if HOLD_SCHEMAS.contains(&keyword.as_str()) => canonicalize(value),
            Value::String(_) if keyword == "type" => Value::Array(vec![value.clone()]),
            _ => with_floats(value),
        };
        value.sort_all_objects();
        if let (Value::Array(items), "required" | "enum" | "type" | "allOf" | "anyOf" | "oneOf") =
            (&mut value, keyword.as_str())
        {
            items.sort_by_cached_key(Value::to_string);
        }
        let is_empty = value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(Map::is_empty);
        if !(is_empty
            && matches!(
                keyword.as_str(),
                "required" | "properties" | "additionalProperties" | "items" | "$defs" | "definitions"
            ))
        {
            kept.insert(keyword.clone(), value);
        }
    }
    kept.sort_keys();
    Value::Object(kept)
}

/// A service may echo `1` as `1.0`.
fn with_floats(value: &Value) -> Value {
    match value {
        Value::Number(number) => number.as_f64().into(),
        Value::Array(items) => items.iter().map(with_floats).collect(),
        other => other.clone(),
    }
}

pub(super) fn digest(schema: &Value) -> u64 {
    hash(canonicalize(&normalize(schema)).to_string())
}

/// The path of the first rule in which two schemas differ.
pub(super) fn first_difference(a: &Value, b: &Value) -> Option<String> {
    fn descend(a: &Value, b: &Value, path: String) -> Option<String> {
        match (a, b) {
            _ if a == b => None,
            (Value::Object(ours), Value::Object(theirs)) => {
                ours.keys().chain(theirs.keys()).find_map(|key| descend(&a[key], &b[key], pointer::join(&path, key)))
            }
            _ => Some(path),
        }
    }
    descend(&canonicalize(&normalize(a)), &canonicalize(&normalize(b)), String::new())
}
