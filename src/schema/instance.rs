//! Lets the jsonschema crate validate a lexed text in place, with no tree built.

use std::borrow::Cow;
use std::cell::Cell;
use std::sync::OnceLock;

use jsonschema::JsonType;
use jsonschema::json::{self, Json, JsonNumber, NodeIdentity};
use jsonschema_value::LazyInstance;
use serde_json::{Number, Value};

use crate::json::{Children, Kind, Members, Node, Tape, quote_into};

/// In an error about one of its nodes, the "instance" is a string that holds the start of the
/// node's text. So an error costs the same on any size of value, and quotes digits as they were logged.
#[derive(Debug)]
pub struct Lexed;

const QUOTED_BYTES: usize = 1024;

thread_local! {
    static STEPS_LEFT: Cell<u64> = const { Cell::new(u64::MAX) };
}

/// Runs a validation, and gives `None` if it took far more steps than the value has parts, as
/// nested unions can. Past the limit no node looks like a container, so the validator unwinds.
pub fn with_step_limit<T>(value: Node, validate: impl FnOnce() -> T) -> Option<T> {
    STEPS_LEFT.set(200_000 + 200 * value.descendants().len() as u64);
    let outcome = validate();
    (STEPS_LEFT.replace(u64::MAX) > 0).then_some(outcome)
}

#[inline]
fn take_step() -> bool {
    STEPS_LEFT.replace(STEPS_LEFT.get().saturating_sub(1)) > 0
}

impl Json for Lexed {
    type Node<'a> = Node<'a>;
    type PreparedKey = String;
    type StringBuffer = (String, Tape);

    // A lookup walks the object, so one pass over it always beats several lookups.
    const KEYS_PER_LOOKUP: usize = 1 << 16;
    const MEMBERS_PER_PROPERTY: usize = 1 << 16;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.into()
    }

    fn with_string_node<T>((text, tape): &mut (String, Tape), string: &str, then: impl FnOnce(Node) -> T) -> T {
        text.clear();
        quote_into(string, text);
        then(tape.parse(text).unwrap_or(Node::MISSING))
    }
}

impl<'a> json::Node<'a, Lexed> for Node<'a> {
    type Object = Self;
    type Array = Self;
    type Number = Digits<'a>;

    #[inline]
    fn as_object(&self) -> Option<Self> {
        (self.is_object() && take_step()).then_some(*self)
    }

    #[inline]
    fn as_array(&self) -> Option<Self> {
        (self.is_array() && take_step()).then_some(*self)
    }

    #[inline]
    fn as_string(&self) -> Option<Cow<'a, str>> {
        self.string()
    }

    #[inline]
    fn as_number(&self) -> Option<Digits<'a>> {
        (self.kind() == Kind::Number).then_some(Digits(*self))
    }

    #[inline]
    fn as_boolean(&self) -> Option<bool> {
        self.boolean()
    }

    #[inline]
    fn is_null(&self) -> bool {
        self.kind() == Kind::Null
    }

    #[inline]
    fn json_type(&self) -> JsonType {
        match self.kind() {
            Kind::Missing | Kind::Null => JsonType::Null,
            Kind::Boolean => JsonType::Boolean,
            Kind::Number => JsonType::Number,
            Kind::String => JsonType::String,
            Kind::Array => JsonType::Array,
            Kind::Object => JsonType::Object,
        }
    }

    #[inline]
    fn string_length_within(&self, min: u64, max: u64) -> Option<bool> {
        // A character takes 1 to 12 bytes as it is written, which usually settles it without counting.
        let bytes = self.is_string().then(|| self.raw_length() as u64 - 2)?;
        let is_ascii = || self.raw_bytes().iter().all(|byte| byte.is_ascii() && *byte != b'\\');
        let count = || if is_ascii() { bytes } else { self.str().chars().count() as u64 };
        Some((bytes <= max && bytes.div_ceil(12) >= min) || (min..=max).contains(&count()))
    }

    fn equals_value(&self, expected: &Value) -> bool {
        match expected {
            Value::String(word) => self.is(word),
            _ => self.json_type() == JsonType::from(expected) && json::cmp::equal(&Node::to_value(*self), expected),
        }
    }

    fn to_value(&self) -> Cow<'a, Value> {
        Cow::Owned(Node::to_value(*self))
    }

    fn lazy_value(&self) -> LazyInstance<'a> {
        let raw = self.raw();
        let length = if self.is_object() || self.is_array() { 1 } else { raw.floor_char_boundary(QUOTED_BYTES) };
        let make = |bytes: &[u8], _| Value::from(String::from_utf8_lossy(bytes));
        LazyInstance::Deferred { bytes: &raw.as_bytes()[..length], tag: 0, make, cell: OnceLock::new() }
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(self.raw().as_ptr().addr()))
    }
}

impl<'a> json::Object<'a, Lexed> for Node<'a> {
    type Node = Self;
    type MemberName = Cow<'a, str>;
    type MembersIter = Named<'a>;

    fn len(&self) -> usize {
        Node::members(*self).count()
    }

    #[inline]
    fn get(&self, key: &String) -> Option<Self> {
        Node::members(*self).find(|(name, _)| name.is(key)).map(|(_, value)| value)
    }

    #[inline]
    fn members(&self) -> Named<'a> {
        Named(Node::members(*self))
    }
}

pub struct Named<'a>(Members<'a>);

impl<'a> Iterator for Named<'a> {
    type Item = (Cow<'a, str>, Node<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(|(key, value)| (key.str(), value))
    }
}

impl<'a> json::Array<'a, Lexed> for Node<'a> {
    type Node = Self;
    type ElementsIter = Children<'a>;

    fn len(&self) -> usize {
        Node::elements(*self).count()
    }

    #[inline]
    fn elements(&self) -> Children<'a> {
        Node::elements(*self)
    }
}

pub struct Digits<'a>(Node<'a>);

impl JsonNumber for Digits<'_> {
    fn as_u64(&self) -> Option<u64> {
        self.0.raw().parse().ok()
    }

    fn as_i64(&self) -> Option<i64> {
        self.0.raw().parse().ok()
    }

    fn as_f64(&self) -> Option<f64> {
        self.0.to_number().as_f64()
    }

    fn is_integer(&self) -> bool {
        self.0.raw_bytes().iter().all(u8::is_ascii_digit) || self.as_f64().is_some_and(|number| number.fract() == 0.0)
    }

    fn as_str(&self) -> Cow<'_, str> {
        self.0.raw().into()
    }

    fn to_number(&self) -> Cow<'_, Number> {
        Cow::Owned(self.0.to_number())
    }
}
