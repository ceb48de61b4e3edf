//! The rules that the calls support.

use jsonschema::JsonType;
use serde_json::{Value, json};

use super::options::are_options;
use super::usage::{FORMATS, Seen, Usage};
use crate::schema::{Schema, Subschema};
use crate::text::words;

/// How many calls must agree on a required key, a format or a pattern.
const LEAST_CALLS: usize = 5;
/// How many must agree on an enum, whose options must also be fewer than the square root of their number.
const LEAST_CALLS_FOR_ENUM: usize = 10;

/// One keyword to add to a subschema.
#[derive(Clone, Debug)]
pub struct Rule {
    /// Its pointer.
    pub subschema: String,
    pub keyword: &'static str,
    pub value: Value,
    /// How many calls support it.
    pub calls: usize,
}

impl Rule {
    pub(super) fn apply(&self, schema: &mut Value) {
        let Some(place) = schema.pointer_mut(&self.subschema).map(|subschema| &mut subschema[self.keyword]) else {
            return;
        };
        match (place, &self.value) {
            (Value::Array(present), Value::Array(more)) => present.extend(more.iter().cloned()),
            (place, value) => *place = value.clone(),
        }
    }
}

pub(super) fn supported(schema: &Schema, usage: &Usage) -> Vec<Rule> {
    let (graph, mut rules) = (schema.graph(), Vec::new());
    for (index, (sub, seen)) in graph.subs.iter().zip(&usage.subschemas).enumerate() {
        let Some(written) = schema.document().pointer(&sub.pointer).filter(|written| written.is_object()) else {
            continue;
        };
        if seen.is_shared || sub.is_test || graph.group(index).len() > 1 {
            continue;
        }
        let found = [closing(sub, seen), requiring(sub, seen, written), for_strings(schema, index, seen, written)];
        let rule = |(keyword, value)| Rule { subschema: sub.pointer.clone(), keyword, value, calls: seen.calls };
        rules.extend(found.into_iter().flatten().map(rule));
    }
    rules
}

type Keyword = Option<(&'static str, Value)>;

fn closing(sub: &Subschema, seen: &Seen) -> Keyword {
    // Below the root, an object that names no key is meant to take any.
    let names_its_keys = sub.keys().next().is_some() || (sub.pointer.is_empty() && sub.properties.is_some());
    let requires_only_those = sub.required.iter().all(|key| sub.property(key).is_some());
    (seen.objects > 0 && names_its_keys && requires_only_those && !sub.closed && !sub.rules_other_keys)
        .then_some(("additionalProperties", false.into()))
}

fn requiring(sub: &Subschema, seen: &Seen, written: &Value) -> Keyword {
    let is_always_sent = |key: &&str| seen.keys.get(*key) == Some(&seen.objects);
    let may_be_added =
        |key: &&str| !sub.required.iter().any(|own| own == key) && written["properties"][key].get("default").is_none();
    let keys: Vec<&str> = sub.keys().filter(is_always_sent).filter(may_be_added).collect();
    (seen.calls >= LEAST_CALLS && !keys.is_empty()).then(|| ("required", json!(keys)))
}

/// The names of the properties that a subschema describes, or whose items it does.
fn names_of(schema: &Schema, index: usize) -> Vec<&str> {
    let graph = schema.graph();
    let describes = |property: usize| {
        let items = graph.group(property).iter().flat_map(|sub| &graph.subs[*sub].items);
        items.copied().chain([property]).any(|sub| graph.group(sub).contains(&index))
    };
    let properties = graph.subs.iter().flat_map(|sub| sub.properties.iter().flatten());
    properties.filter(|(_, property)| describes(*property)).map(|(name, _)| name.as_str()).collect()
}

fn for_strings(schema: &Schema, index: usize, seen: &Seen, written: &Value) -> Keyword {
    const ID_WORDS: &[&str] = &["id", "ids", "sku", "skus", "number", "ref", "reference"];
    let sub = &schema.graph().subs[index];
    let is_limited = ["enum", "const", "format", "pattern"].iter().any(|keyword| written.get(keyword).is_some());
    if is_limited || !sub.types.contains(JsonType::String) || seen.strings == 0 || seen.calls < LEAST_CALLS {
        return None;
    }
    let names = names_of(schema, index);
    let ends_in = |wanted: &[&str]| {
        names.iter().any(|name| words(name).last().is_some_and(|last| wanted.contains(&last.as_str())))
    };
    let is_varied = seen.options.as_ref().is_none_or(|options| options.len() > 1);
    if let Some((_, format)) = FORMATS.iter().enumerate().find(|(bit, _)| seen.formats & 1 << bit != 0) {
        return is_varied.then(|| ("format", json!(format)));
    }
    if ends_in(ID_WORDS) {
        return seen
            .id
            .as_ref()
            .filter(|id| is_varied && id.has_plain_prefix(&names))?
            .pattern()
            .map(|pattern| ("pattern", pattern.into()));
    }
    let options = seen.options.as_ref().filter(|options| is_varied && options.len().pow(2) < seen.calls)?;
    let has_other_types = sub.types.iter().any(|each| !matches!(each, JsonType::String | JsonType::Null));
    if seen.calls < LEAST_CALLS_FOR_ENUM
        || names.is_empty()
        || has_other_types
        || !are_options(options, &names, &sub.pointer)
    {
        return None;
    }
    let mut options: Vec<&str> = options.iter().map(String::as_str).chain(written["default"].as_str()).collect();
    options.sort_unstable();
    options.dedup();
    Some((
        "enum",
        options.into_iter().map(Value::from).chain(sub.types.contains(JsonType::Null).then_some(Value::Null)).collect(),
    ))
}
