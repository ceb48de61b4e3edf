//! What a node means, apart from how it was written.

use std::borrow::Cow;

use hashbrown::HashMap;
use serde_json::{Number, Value};
use smallvec::SmallVec;

use super::{Kind, Node, Tape};
use crate::text::{clip, hash};

/// Up to this many keys, comparing each pair beats building a table.
const FEW_KEYS: usize = 24;

impl<'a> Node<'a> {
    /// A hash that equal values share: key order is nothing, the last of a repeated key wins, and
    /// numbers compare as floats.
    pub fn digest(self) -> u64 {
        match self.kind() {
            Kind::String => hash(self.str()),
            Kind::Number => hash((self.number().unwrap_or_default() + 0.0).to_bits()),
            Kind::Array => self.elements().fold(1, |sum, element| hash((sum, element.digest()))),
            Kind::Object => {
                let mut members: SmallVec<[(u64, u64); FEW_KEYS]> =
                    self.members().map(|(key, value)| (hash(key.str()), value.digest())).collect();
                if members.len() > FEW_KEYS || any_pair_equal(&members, |a, b| a.0 == b.0) {
                    members = members.into_iter().collect::<HashMap<_, _>>().into_iter().collect();
                }
                members.iter().fold(2, |sum: u64, member| sum.wrapping_add(hash(member)))
            }
            _ => hash((3_u8, self.raw())),
        }
    }

    /// The keys that this object has more than once, in order.
    pub fn repeated_keys(self) -> Vec<Cow<'a, str>> {
        let keys: SmallVec<[Cow<str>; 8]> = self.members().map(|(key, _)| key.str()).collect();
        if keys.len() <= FEW_KEYS && !any_pair_equal(&keys, |a, b| a == b) {
            return Vec::new();
        }
        let mut seen: HashMap<&str, usize> = HashMap::new();
        keys.iter().filter(|&key| *seen.entry(key).and_modify(|count| *count += 1).or_insert(1) == 2).cloned().collect()
    }

    /// The nearest number that serde_json can hold. One beyond a float's range is clamped to it.
    pub fn to_number(self) -> Number {
        let raw = self.raw();
        let whole = raw.parse::<u64>().map(Number::from).or_else(|_| raw.parse::<i64>().map(Number::from));
        whole.ok().or_else(|| Number::from_f64(self.number()?.clamp(f64::MIN, f64::MAX))).unwrap_or_else(|| 0.into())
    }

    pub fn to_value(self) -> Value {
        match self.kind() {
            Kind::Missing | Kind::Null => Value::Null,
            Kind::Boolean => Value::Bool(self.boolean() == Some(true)),
            Kind::Number if self.raw() == "NaN" => Value::Null,
            Kind::Number => Value::Number(self.to_number()),
            Kind::String => Value::String(self.str().into_owned()),
            Kind::Array => self.elements().map(Node::to_value).collect(),
            Kind::Object => self.members().map(|(key, value)| (key.str().into_owned(), value.to_value())).collect(),
        }
    }

    /// A few words or characters that stand for the value in a message.
    pub fn preview(self) -> String {
        let mut text = String::new();
        self.write_compact(&mut text, 240);
        clip(&text, 60).into_owned()
    }

    /// Writes the value on one line with its digits and key order intact, stopping soon after `limit` bytes.
    pub fn write_compact(self, out: &mut String, limit: usize) {
        let (open, close) = match self.kind() {
            Kind::Object => ('{', '}'),
            Kind::Array => ('[', ']'),
            Kind::String => return quote_into(&clip(&self.str(), limit), out),
            _ => return out.push_str(&clip(self.raw(), limit)),
        };
        out.push(open);
        let children = self.members().chain(self.elements().map(|element| (Node::MISSING, element)));
        for (index, (key, value)) in children.enumerate() {
            if out.len() > limit {
                break;
            }
            if index > 0 {
                out.push(',');
            }
            if key.exists() {
                key.write_compact(out, limit);
                out.push(':');
            }
            value.write_compact(out, limit);
        }
        out.push(close);
    }
}

#[inline]
fn any_pair_equal<T>(items: &[T], equal: impl Fn(&T, &T) -> bool) -> bool {
    items.iter().enumerate().any(|(index, item)| items[..index].iter().any(|earlier| equal(earlier, item)))
}

/// Equal for texts that are equal by value, or that are not JSON and are the same.
pub fn digest_of_text(text: &str, tape: &mut Tape) -> u64 {
    tape.parse_record(text).map_or_else(|_| hash((4_u8, text)), Node::digest)
}

/// The path of the first value in `sent` that `copy` changes or lacks. A key that is added, or a null that is left out, loses nothing.
pub fn first_lost_value(sent: &str, copy: &str) -> Option<String> {
    fn find(sent: Node, copy: Node) -> Option<String> {
        let under = |segment: &str, rest: String| super::pointer::join("", segment) + &rest;
        match sent.kind() {
            Kind::Object if copy.is_object() => {
                let copies: HashMap<Cow<str>, Node> = copy.members().map(|(key, value)| (key.str(), value)).collect();
                sent.members().find_map(|(key, value)| {
                    Some(under(&key.str(), find(value, *copies.get(&key.str()).unwrap_or(&Node::MISSING))?))
                })
            }
            Kind::Array if copy.is_array() && sent.elements().count() == copy.elements().count() => sent
                .elements()
                .zip(copy.elements())
                .enumerate()
                .find_map(|(index, (a, b))| Some(under(&index.to_string(), find(a, b)?))),
            Kind::Null => None,
            _ => (!copy.exists() || sent.digest() != copy.digest()).then(String::new),
        }
    }
    if sent == copy || sent.trim().is_empty() {
        return None;
    }
    match (Tape::default().parse_record(sent), Tape::default().parse_record(copy)) {
        (Ok(sent), Ok(copy)) => find(sent, copy),
        _ => Some(String::new()),
    }
}

/// Appends `text` as a JSON string.
pub fn quote_into(text: &str, out: &mut String) {
    if super::stops::Stops::new(text.as_bytes()).next(text.as_bytes(), 0) == text.len() {
        out.extend(["\"", text, "\""]);
    } else {
        out.push_str(&Value::from(text).to_string());
    }
}

/// A value as JSON text.
pub fn to_json(value: &impl serde::Serialize) -> String {
    let mut bytes = Vec::with_capacity(512);
    // Every key is a string and the writer is memory, so this cannot fail.
    _ = serde_json::to_writer(&mut bytes, value);
    String::from_utf8(bytes).unwrap_or_default()
}
