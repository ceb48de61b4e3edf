//! A span's attributes, whichever exporter wrote them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::json::{Document, Node, quote_into};

/// OpenInference writes this in place of a value that it was told to hide.
pub(super) const HIDDEN: &str = "__REDACTED__";

#[derive(Default)]
pub(super) struct Attributes<'a>(Vec<(Cow<'a, str>, Node<'a>)>);

impl<'a> Attributes<'a> {
    /// Adds a map, or a list of `{key, value}` as in OTLP and Jaeger.
    pub fn add(&mut self, attributes: Node<'a>, is_kept: fn(&str) -> bool) {
        let listed = attributes.elements().map(|pair| {
            let [key, value] = pair.fields(["key", "value"]);
            (key, otlp_scalar(value))
        });
        self.0.extend(
            attributes.members().chain(listed).map(|(key, value)| (key.str(), value)).filter(|(key, _)| is_kept(key)),
        );
    }

    /// A hidden value is missing.
    pub fn get(&self, key: &str) -> Node<'a> {
        Some(self.get_even_if_hidden(key)).filter(|value| !value.is(HIDDEN)).unwrap_or(Node::MISSING)
    }

    pub fn get_even_if_hidden(&self, key: &str) -> Node<'a> {
        self.0.iter().find(|(own, _)| own == key).map_or(Node::MISSING, |(_, value)| *value)
    }

    /// The first of these that has a value.
    pub fn first_of(&self, keys: &[&str]) -> Node<'a> {
        keys.iter().map(|key| self.get(key)).find(|value| value.is_filled()).unwrap_or(Node::MISSING)
    }

    pub fn pairs(&self) -> impl Iterator<Item = (Cow<'a, str>, Node<'a>)> {
        self.0.iter().cloned()
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.iter().any(|(own, _)| own == key)
    }

    pub fn has_prefix(&self, prefix: &str) -> bool {
        self.0.iter().any(|(key, _)| key.starts_with(prefix))
    }

    /// The items of a list that was flattened to `PREFIX.0.KEY`, `PREFIX.1.KEY` and so on, each with its own keys.
    pub fn list(&self, prefix: &str) -> impl Iterator<Item = Attributes<'_>> {
        let mut items: BTreeMap<u32, Attributes> = BTreeMap::new();
        for (key, value) in &self.0 {
            let parts = key.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('.')?.split_once('.'));
            if let Some((Ok(index), own_key)) = parts.map(|(index, own_key)| (index.parse(), own_key)) {
                items.entry(index).or_default().0.push((own_key.into(), *value));
            }
        }
        items.into_values()
    }

    /// Whether a value seems to have been cut at the exporter's limit, since another is exactly as long.
    pub fn is_cut(&self, value: Node) -> bool {
        const SHORTEST_LIMIT: usize = 100;
        let length = |value: Node| value.str().chars().count();
        !value.raw().ends_with("}\"")
            && Some(length(value))
                .filter(|own| *own >= SHORTEST_LIMIT)
                .is_some_and(|own| self.0.iter().any(|(_, other)| other.raw() != value.raw() && length(*other) == own))
    }
}

/// OTLP wraps each value in an object that names its type.
fn otlp_scalar(value: Node) -> Node {
    let scalars = value.fields(["stringValue", "string_value", "intValue", "boolValue", "doubleValue"]);
    scalars.into_iter().find(|scalar| scalar.exists()).unwrap_or(value)
}

/// A value that is JSON text, a structure, or a structure in OTLP's wrappers.
pub(super) fn structure(value: Node) -> Option<Document> {
    let mut text = String::new();
    match value.get("kvlistValue").or(value.get("arrayValue")).is_set() {
        true => write_otlp(value, &mut text),
        false => value.push_text(&mut text),
    }
    Document::parse_record(text).ok()
}

fn write_otlp(value: Node, out: &mut String) {
    let [map, list, integer] = value.fields(["kvlistValue", "arrayValue", "intValue"]);
    if !map.or(list).is_set() {
        return match otlp_scalar(value) {
            // OTLP writes an integer as a string.
            _ if integer.is_set() => integer.push_text(out),
            scalar if scalar.is_object() || !scalar.exists() => out.push_str("null"),
            scalar => out.push_str(scalar.raw()),
        };
    }
    out.push(if map.is_set() { '{' } else { '[' });
    for (place, child) in map.or(list).get("values").elements().enumerate() {
        out.push_str(if place > 0 { "," } else { "" });
        if map.is_set() {
            quote_into(&child.get("key").str(), out);
            out.push(':');
        }
        write_otlp(if map.is_set() { child.get("value") } else { child }, out);
    }
    out.push(if map.is_set() { '}' } else { ']' });
}
