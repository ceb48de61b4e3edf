//! Documents that are one long list: a page of one of OpenAI's list endpoints, a HAR file, an export of spans.

use crate::json::{Node, Tape};
use crate::source::ListOpening;

/// The items of a page that is inside a wrapper. The framer takes apart one that stands alone.
pub(super) fn page_items(node: Node) -> Option<Node> {
    let [object, data] = node.fields(["object", "data"]);
    (object.is("list") && data.is_array()).then_some(data)
}

/// Where the list starts, if `record` is such a document. It may be of any size, so its elements are framed one by one.
pub fn list_opening(record: &[u8]) -> Option<ListOpening> {
    let mut inside = record.strip_prefix(b"{")?.trim_ascii_start();
    let keys: &[&str] = match inside.get(1)? {
        b'l' if inside.starts_with(b"\"log\"") => &["log", "entries"],
        b'r' if inside.starts_with(b"\"resourceSpans\"") => &["resourceSpans", "scopeSpans", "spans"],
        b'b' if inside.starts_with(b"\"batches\"") => &["batches", "scopeSpans", "spans"],
        _ => return page_opening(record).map(|length| ListOpening { length, is_page: true }),
    };
    let mut elements = None;
    for key in keys {
        let value = value_of(key, inside)?;
        elements = after(value, b"[");
        inside = after(elements.unwrap_or(value), b"{")?;
    }
    Some(ListOpening { length: record.len() - elements?.len(), is_page: false })
}

fn after<'a>(bytes: &'a [u8], token: &[u8]) -> Option<&'a [u8]> {
    bytes.trim_ascii_start().strip_prefix(token)
}

/// The text from the value of `key` on, given the text from the first key of its object on.
fn value_of<'a>(key: &str, mut members: &'a [u8]) -> Option<&'a [u8]> {
    let mut tape = Tape::default();
    let mut split_value = |bytes: &'a [u8]| {
        let bytes = bytes.trim_ascii_start();
        tape.lex(bytes, None).ok().map(|length| bytes.split_at(length))
    };
    loop {
        let (name, rest) = split_value(members)?;
        let value = after(rest, b":")?;
        if name.get(1..name.len() - 1) == Some(key.as_bytes()) {
            return Some(value);
        }
        members = after(split_value(value)?.1, b",")?;
    }
}

/// The length of `{"object": "list", "data": [`, if `record` starts so.
fn page_opening(record: &[u8]) -> Option<usize> {
    let mut rest = record.strip_prefix(b"{")?;
    loop {
        if let Some(data) = after(rest, b"\"data\"") {
            let elements = after(after(data, b":")?, b"[")?;
            return after(elements, b"{").map(|_| record.len() - elements.len());
        }
        let value = match after(rest, b"\"object\"") {
            Some(value) => after(after(value, b":")?, b"\"list\"")?,
            None => after(rest, b"\"has_more\"")
                .or_else(|| after(rest, b"\"first_id\""))
                .or_else(|| after(rest, b"\"last_id\""))?,
        };
        let comma = value.iter().position(|byte| matches!(byte, b',' | b'{' | b'}' | b'['))?;
        rest = value[comma..].strip_prefix(b",")?;
    }
}
