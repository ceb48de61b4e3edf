//! JSONPath (RFC 9535) on a lexed value.

use serde_json::Value;
use serde_json_path::{JsonPath, PathElement};

use super::{Node, pointer};

/// A mistake in something that the user typed, and the character where it is, from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub at: usize,
    pub message: String,
}

impl ParseError {
    pub fn at_byte(text: &str, byte: usize, message: impl Into<String>) -> Self {
        Self { at: text[..text.floor_char_boundary(byte)].chars().count(), message: message.into() }
    }

    /// The typed text with a caret under the mistake, for a command's error.
    pub fn pointing_into(&self, text: &str) -> String {
        format!("{} (character {})\n  {text}\n  {}^", self.message, self.at + 1, " ".repeat(self.at))
    }
}

#[derive(Clone, Debug)]
pub struct Query {
    path: JsonPath,
    pub text: String,
}

/// A value that a query selected, as JSON text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match {
    pub pointer: String,
    pub json: String,
}

impl Query {
    /// The library's parser backtracks, so its time doubles with each level of brackets.
    const MAX_BRACKETS: usize = 10;

    pub fn parse(text: &str) -> Result<Self, ParseError> {
        let mut depth = 0_usize;
        for (at, byte) in text.bytes().enumerate() {
            depth = match byte {
                b'(' | b'[' => depth + 1,
                b')' | b']' => depth.saturating_sub(1),
                _ => depth,
            };
            if depth > Self::MAX_BRACKETS {
                return Err(ParseError::at_byte(text, at, format!("brackets may nest {} deep", Self::MAX_BRACKETS)));
            }
        }
        match JsonPath::parse(text) {
            Ok(path) => Ok(Self { path, text: text.into() }),
            Err(_) if !text.starts_with('$') => {
                Err(ParseError::at_byte(text, 0, "a JSONPath starts with $, as in $.arguments.order_id"))
            }
            Err(error) if error.message() == "parser error" => {
                Err(ParseError::at_byte(text, error.position(), "expected .name, [index], [*] or [?filter]"))
            }
            Err(error) => Err(ParseError::at_byte(text, error.position(), error.message())),
        }
    }

    /// The one top-level key that the query reads, if it is plain that it reads no other.
    pub fn only_key(&self) -> Option<&str> {
        let rest = self.text.strip_prefix("$.").filter(|rest| !rest.contains('$'))?;
        let key = rest.split(['.', '[', ' ']).next()?;
        (!key.is_empty() && key != "*").then_some(key)
    }

    /// Runs on `value`, which is `source` parsed. Numbers come back with the digits of `source`.
    pub fn run(&self, value: &Value, source: Node) -> Vec<Match> {
        let found = self.path.query_located(value);
        let matches = found.iter().map(|found| {
            let mut path = String::new();
            for element in found.location().iter() {
                match element {
                    PathElement::Name(name) => pointer::push(&mut path, name),
                    PathElement::Index(index) => pointer::push(&mut path, &index.to_string()),
                }
            }
            let mut json = String::new();
            match found.node() {
                exact if !has_float(exact) => json = exact.to_string(),
                _ => source.at(&path).write_compact(&mut json, usize::MAX),
            }
            Match { pointer: path, json }
        });
        matches.collect()
    }
}

fn has_float(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.is_f64(),
        Value::Array(items) => items.iter().any(has_float),
        Value::Object(members) => members.values().any(has_float),
        _ => false,
    }
}
