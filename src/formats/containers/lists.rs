//! Documents that are one long list: a page of one of OpenAI's list endpoints, a HAR file, an export of spans.

use crate::json::{Node, Tape};
use crate::source::ListOpening;

/// The items of a page that is inside a wrapper. The framer takes apart one that stands alone.
pub(super) fn page_items(node: Node) -> Option<Node> {
    let [object, data] = node.fields(["object", "data"]);
    (object.is("list") && data.is_array()).then_some(data)
}

const LIST_KEYS: [&str; 7] = ["entries", "resourceSpans", "batches", "scopeSpans", "spans", "data", "interactions"];

/// Where the list starts, if `record` is such a document, whose elements are then framed one by one. An export of spans
/// has lists in lists, which could be cut unnoticed, so it is taken apart only if it `is_too_large` to be read whole.
pub fn list_opening(record: &[u8], is_too_large: bool) -> Option<ListOpening> {
    let members = record.strip_prefix(b"{")?;
    if !is_too_large && after(members, b"\"log\"").is_none() {
        return page_opening(record).map(|length| ListOpening { length, is_page: true });
    }
    let in_log = value_of("log", members).and_then(|log| after(log, b"{"));
    let keys = if is_too_large { &LIST_KEYS[..] } else { &LIST_KEYS[..1] };
    let elements = keys.iter().find_map(|key| after(value_of(key, in_log.unwrap_or(members))?, b"["))?;
    after(elements, b"{").map(|_| ListOpening { length: record.len() - elements.len(), is_page: false })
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
