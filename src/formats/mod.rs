//! Turns records into neutral events. Each API is one file, and nothing after this module knows of any.

mod agents;
mod anthropic;
mod chat;
mod claude_code;
mod codex;
mod conversation;
mod decoder;
pub mod event;
mod host;
mod items;
mod mcp;
mod responses;
mod time;
pub mod tools;
mod unreadable;
mod wrappers;

use std::borrow::Cow;

pub use decoder::{Decoder, Keep, answer_key, digest_of_text};
pub use time::parse_time;
pub use unreadable::Hint;

use crate::json::Node;

/// An object that may be a record, with the two fields that most are known by.
struct Record<'a> {
    node: Node<'a>,
    kind: Cow<'a, str>,
    object: Cow<'a, str>,
}

/// Emits a record's events and returns true, or returns false if it is not this format's.
type Format = fn(&mut Decoder, &Record) -> bool;

const FORMATS: &[Format] = &[
    agents::decode,
    responses::decode,
    anthropic::decode,
    chat::decode,
    claude_code::decode,
    codex::decode,
    mcp::decode,
    conversation::decode,
    host::decode,
];

/// The keys under which logs repeat the same large value in record after record.
pub const REPEATED_KEYS: &[&str] = &["tools", "format", "response_format"];
