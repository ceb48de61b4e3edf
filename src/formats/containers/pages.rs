//! Pages of OpenAI's list endpoints.

use crate::json::Node;

/// The items of a page that is inside a wrapper. The framer takes apart one that stands alone.
pub(super) fn items(node: Node) -> Option<Node> {
    let [object, data] = node.fields(["object", "data"]);
    (object.is("list") && data.is_array()).then_some(data)
}

/// The length of `{"object": "list", "data": [`, if `record` starts so. A page may be of any size,
/// so its elements are framed one by one.
pub fn page_opening(record: &[u8]) -> Option<usize> {
    fn after<'a>(bytes: &'a [u8], token: &[u8]) -> Option<&'a [u8]> {
        bytes.trim_ascii_start().strip_prefix(token)
    }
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
