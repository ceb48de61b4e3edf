//! The words for each keyword that a value can break.

use std::fmt;

use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::{JsonType, JsonTypeSet};
use serde_json::Value;

use super::Reason;
use crate::json::{Document, pointer};
use crate::text::{clip, listed};

/// The start of a value's JSON text, to be named in a message.
pub(super) struct Quoted<'a>(&'a str);

impl<'a> Quoted<'a> {
    pub fn new(text: &'a str) -> Self {
        Self(text)
    }

    pub fn json_type(&self) -> JsonType {
        match self.0.as_bytes().first() {
            Some(b'{') => JsonType::Object,
            Some(b'[') => JsonType::Array,
            Some(b'"') => JsonType::String,
            Some(b't' | b'f') => JsonType::Boolean,
            Some(b'n') => JsonType::Null,
            _ => JsonType::Number,
        }
    }

    pub fn type_name(&self) -> &'static str {
        type_name(self.json_type())
    }
}

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.json_type() {
            JsonType::Object => out.write_str("the object"),
            JsonType::Array => out.write_str("the array"),
            _ if self.0.contains("\\u")
                && let Ok(string) = Document::parse(self.0) =>
            {
                out.write_str(&string.root().preview())
            }
            _ => out.write_str(&clip(self.0, 60)),
        }
    }
}

pub(super) fn type_name(of: JsonType) -> &'static str {
    match of {
        JsonType::Array => "an array",
        JsonType::Boolean => "a boolean",
        JsonType::Integer => "an integer",
        JsonType::Null => "null",
        JsonType::Number => "a number",
        JsonType::Object => "an object",
        JsonType::String => "a string",
    }
}

pub(super) fn type_names(types: JsonTypeSet) -> String {
    let (null, others): (Vec<_>, Vec<_>) = types.iter().partition(|each| *each == JsonType::Null);
    listed(others.into_iter().chain(null).map(type_name), "or")
}

/// The keyword that an error breaks. The validator names a few by their effect instead.
pub(super) fn reason(kind: &Kind, schema_path: &str) -> Reason {
    let known = |word: &str| word.parse::<Reason>().ok();
    let written = || {
        let holder = known(&pointer::last(pointer::parent(schema_path)));
        let last = known(&pointer::last(schema_path));
        match (holder, last) {
            (_, Some(Reason::AdditionalProperties | Reason::Required | Reason::Items)) => last,
            (
                Some(
                    Reason::Properties
                    | Reason::PatternProperties
                    | Reason::PrefixItems
                    | Reason::Dependencies
                    | Reason::DependentRequired,
                ),
                _,
            ) => holder,
            _ => last,
        }
    };
    let by_place = matches!(kind, Kind::FalseSchema | Kind::Required { .. }).then(written).flatten();
    by_place.or_else(|| known(kind.keyword())).unwrap_or(Reason::Ref)
}

pub(super) fn extra_key(key: &str) -> (String, String) {
    (format!("`{}` is not a declared key", clip(key, 60)), "is not allowed".into())
}

fn options(values: &Value) -> String {
    let values = values.as_array().map_or(&[][..], Vec::as_slice);
    let shown = values.iter().take(13).map(|value| clip(&value.to_string(), 60).into_owned());
    listed(shown.chain(values.iter().skip(13).map(|_| String::new())), "or")
}

pub(super) fn unmatched_pattern(pattern: &str, found: &Quoted) -> (String, String) {
    let pattern = clip(pattern, 200);
    (format!("{found} does not match {pattern}"), format!("must match the pattern {pattern}"))
}

/// What is wrong with the value, and what it must be.
pub(super) fn broken_rule(kind: &Kind, found: &Quoted) -> (String, String) {
    let is_not = |what: String| (format!("{found} is not {what}"), format!("must be {what}"));
    let bound = |broken: &str, kept: &str, limit: &dyn fmt::Display, unit: &str| {
        (format!("{found} {broken} {limit}{unit}"), format!("must {kept} {limit}{unit}"))
    };
    match kind {
        Kind::Type { kind } => {
            let wanted = match kind {
                TypeKind::Single(only) => type_name(*only).into(),
                TypeKind::Multiple(types) => type_names(*types),
            };
            match found.json_type() {
                JsonType::String | JsonType::Number => {
                    (format!("{found} is {}, not {wanted}", found.type_name()), format!("must be {wanted}"))
                }
                _ => is_not(wanted),
            }
        }
        Kind::Pattern { pattern } => unmatched_pattern(pattern, found),
        Kind::Enum { options: values } => is_not(options(values)),
        Kind::Constant { expected_value } => is_not(clip(&expected_value.to_string(), 80).into_owned()),
        Kind::Format { format } => {
            let (message, rule) = is_not(format!("a valid {format}"));
            match super::dates::fault(format, found.0.trim_matches('"')) {
                Some(fault) => (format!("{message}: {fault}"), rule),
                None => (message, rule),
            }
        }
        Kind::Minimum { limit } => bound("is less than", "be at least", limit, ""),
        Kind::Maximum { limit } => bound("is more than", "be at most", limit, ""),
        Kind::ExclusiveMinimum { limit } => is_not(format!("more than {limit}")),
        Kind::ExclusiveMaximum { limit } => is_not(format!("less than {limit}")),
        Kind::MultipleOf { multiple_of } => is_not(format!("a multiple of {multiple_of}")),
        Kind::MinLength { limit } => {
            bound("is shorter than", "have at least", limit, unit(*limit, " character", " characters"))
        }
        Kind::MaxLength { limit } => {
            bound("is longer than", "have at most", limit, unit(*limit, " character", " characters"))
        }
        Kind::MinItems { limit } => bound("has fewer than", "have at least", limit, unit(*limit, " item", " items")),
        Kind::MaxItems { limit } => bound("has more than", "have at most", limit, unit(*limit, " item", " items")),
        Kind::AdditionalItems { limit } => {
            bound("has more than", "have at most", limit, unit(*limit as u64, " item", " items"))
        }
        Kind::MinProperties { limit } => bound("has fewer than", "have at least", limit, unit(*limit, " key", " keys")),
        Kind::MaxProperties { limit } => bound("has more than", "have at most", limit, unit(*limit, " key", " keys")),
        Kind::MinContains { limit } => {
            bound("has fewer than", "have at least", limit, " of the items that `contains` describes")
        }
        Kind::MaxContains { limit } => {
            bound("has more than", "have at most", limit, " of the items that `contains` describes")
        }
        Kind::Contains => bound("lacks", "have", &"an item that `contains` describes", ""),
        Kind::UniqueItems => bound("repeats", "not repeat", &"an item", ""),
        Kind::UnevaluatedItems { .. } => bound("has", "not have", &"items that the schema does not describe", ""),
        Kind::Not { .. } => bound("fits", "not fit", &"the schema under `not`", ""),
        Kind::OneOfMultipleValid { .. } => {
            (format!("{found} fits more than one alternative"), "must fit exactly one alternative".into())
        }
        Kind::FalseSchema => (format!("{found} is not allowed here"), "is not allowed".into()),
        other => bound("breaks", "keep to", &format!("the rule `{}`", other.keyword()), ""),
    }
}

fn unit(count: u64, one: &'static str, many: &'static str) -> &'static str {
    if count == 1 { one } else { many }
}
