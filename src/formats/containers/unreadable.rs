//! Tells why text that was meant to be a log cannot be read as one.

use std::sync::LazyLock;

use regex::bytes::RegexSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    PythonRepr,
    NoPayloads,
    NotUtf8,
    Binary,
}

impl Hint {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::PythonRepr => {
                "it is a Python repr, not JSON. Write event.to_json(indent=None) or json.dumps(value) instead of printing the object"
            }
            Self::NoPayloads => {
                "its payloads were left out, so there are no arguments to check. Record the JSON-RPC messages whole, with driftgate record --mcp"
            }
            Self::Binary => "it is a binary file, not a log. Export its records as JSON, one on each line",
            Self::NotUtf8 => {
                "its bytes are not UTF-8, nor UTF-16 with a byte-order mark. Save it as UTF-8 JSON, or convert it with iconv"
            }
        }
    }
}

/// Whether a line is only SSE's or JSON's own punctuation.
pub(super) fn is_framing(line: &[u8]) -> bool {
    const STARTS: &[&[u8]] = &[b"event:", b":", b"id:", b"retry:", b"]", b"}", b"\"", b","];
    STARTS.iter().any(|start| line.starts_with(start))
        || line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line).iter().all(|byte| *byte == b'[')
}

/// What is wrong with a line, and whether a call is lost with it.
pub(super) fn diagnose(line: &[u8]) -> Option<(Hint, bool)> {
    const MEANINGS: [(Hint, bool); 4] =
        [(Hint::PythonRepr, true), (Hint::NoPayloads, true), (Hint::PythonRepr, false), (Hint::NoPayloads, false)];
    static SIGNS: LazyLock<RegexSet> = LazyLock::new(|| {
        let patterns = [
            r"(?-u)(?:type=|'type': )'(?:function_call|mcp_call|tool_use)'|(?:tool_calls=|'tool_calls': )\[[A-Z{]|(?:method=|'method': )'tools/call'",
            r#"(?-u)Message from client: method="tools/call""#,
            r"(?-u)\b(?:AgentSession|ChatCompletion|Response|Message|RawMessage|JSONRPC)\w*\(\w+=|\{'(?:type|id|model|jsonrpc|event_id)': ",
            r"(?-u)Message from (?:client|server): (?:method|id)=",
        ];
        RegexSet::new(patterns).expect("the patterns are fixed and valid")
    });
    if line.contains(&0) || simdutf8::basic::from_utf8(line).is_err() {
        return Some((Hint::NotUtf8, false));
    }
    memchr::memchr2(b'=', b'\'', line)?;
    SIGNS.matches(line).iter().next().map(|sign| MEANINGS[sign])
}

/// Whether the start of a broken text shows that it was a record of some API.
pub(super) fn names_a_record(start: &[u8]) -> bool {
    const WORDS: &[&str] = &[
        "\"agent.session",
        "\"function_call",
        "\"tool_calls\"",
        "\"tool_use\"",
        "\"jsonrpc\"",
        "\"response.",
        "\"chat.completion",
    ];
    WORDS.iter().any(|word| memchr::memmem::find(start, word.as_bytes()).is_some())
}
