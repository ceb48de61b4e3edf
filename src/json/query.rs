//! JSONPath (RFC 9535) on a lexed value.

use std::cell::OnceCell;

use serde_json::Value;
use serde_json_path::{JsonPath, PathElement};

use super::{Node, pointer, to_json};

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
    only_key: Option<String>,
    /// Its keys, if it is nothing but keys after dots. Such a query needs no tree.
    plain_keys: Option<Vec<String>>,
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
            Ok(path) => Ok(Self { path, text: text.into(), only_key: only_key(text), plain_keys: plain_keys(text) }),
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
        self.only_key.as_deref()
    }

    /// Numbers come back with the digits of `source`. `tree` keeps its parsed form for the next query.
    pub fn run(&self, source: Node, tree: &OnceCell<Value>) -> Vec<Match> {
        if let Some(keys) = &self.plain_keys {
            let found = Some(keys.iter().fold(source, |node, key| node.get(key))).filter(|node| node.exists());
            let pointer = || keys.iter().fold(String::new(), |path, key| pointer::join(&path, key));
            return found.map(|node| Match::new(pointer(), &node.to_value(), source)).into_iter().collect();
        }
        let found = self.path.query_located(tree.get_or_init(|| source.to_value()));
        let matches = found.iter().map(|found| {
            let mut path = String::new();
            for element in found.location().iter() {
                match element {
                    PathElement::Name(name) => pointer::push(&mut path, name),
                    PathElement::Index(index) => pointer::push(&mut path, &index.to_string()),
                }
            }
            Match::new(path, found.node(), source)
        });
        matches.collect()
    }
}

impl Match {
    fn new(pointer: String, value: &Value, source: Node) -> Self {
        let mut json = String::new();
        match has_float(value) {
            true => source.at(&pointer).write_compact(&mut json, usize::MAX),
            false => json = to_json(value),
        }
        Self { pointer, json }
    }
}

fn only_key(query: &str) -> Option<String> {
    let rest = query.strip_prefix("$.").filter(|rest| !rest.contains('$'))?;
    let key = rest.split(['.', '[', ' ']).next()?;
    (!key.is_empty() && key != "*").then(|| key.into())
}

fn plain_keys(query: &str) -> Option<Vec<String>> {
    let is_plain = |key: &str| !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    query.strip_prefix("$.")?.split('.').map(|key| is_plain(key).then(|| key.into())).collect()
}

fn has_float(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.is_f64(),
        Value::Array(items) => items.iter().any(has_float),
        Value::Object(members) => members.values().any(has_float),
        _ => false,
    }
}
