//! One file for each API. Each says which records are its own, and decodes those into events.

mod agents;
mod anthropic;
mod assistants;
mod bare_call;
mod bedrock;
pub(super) mod chat;
mod claude_code;
mod codex;
mod codex_exec;
mod cohere;
mod cohere_v1;
pub(super) mod gemini;
mod gemini_interactions;
mod gemini_live;
mod host;
mod items;
mod langchain;
mod mcp;
pub(super) mod messages;
mod ollama;
mod pydantic_ai;
mod realtime;
mod responses;
mod stops;
pub(super) mod vercel;
mod xai;

use std::borrow::Cow;

pub(super) use bare_call::bare_call;

use super::EventWriter;
use super::event::Api;
use crate::json::Node;

/// An object that may be a record, with the fields that most are known by.
struct Record<'a> {
    node: Node<'a>,
    /// Its `type`.
    kind: Cow<'a, str>,
    object: Cow<'a, str>,
    session_id: Node<'a>,
    turn_id: Node<'a>,
}

/// What is left to do with a record after its API has decoded it.
pub(super) enum Rest {
    Nothing,
    /// An application may have put other records in it, under any key but these.
    SearchAllBut(&'static [&'static str]),
}

struct Format {
    /// Looks at a record and changes nothing. No two formats may recognize the same record, which a test checks.
    recognizes: fn(&Record) -> bool,
    decode: fn(&mut EventWriter, &Record) -> Rest,
}

const FORMATS: &[Format] = &[
    agents::FORMAT,
    responses::FORMAT,
    anthropic::FORMAT,
    chat::FORMAT,
    claude_code::FORMAT,
    codex::FORMAT,
    mcp::FORMAT,
    messages::FORMAT,
    host::FORMAT,
    gemini::FORMAT,
    gemini_live::FORMAT,
    bedrock::FORMAT,
    cohere::FORMAT,
    realtime::FORMAT,
    ollama::FORMAT,
    langchain::FORMAT,
    pydantic_ai::FORMAT,
    vercel::FORMAT,
    codex_exec::FORMAT,
    assistants::FORMAT,
    gemini_interactions::FORMAT,
    cohere_v1::FORMAT,
    xai::FORMAT,
];

const AGENTS: Api = Api { id: 1, has_pending_list: true };
const RESPONSES: Api = Api { id: 2, has_pending_list: false };
/// Chat Completions, Anthropic Messages, Bedrock Converse, Cohere, Ollama and xAI, whose requests cannot be told apart for certain.
const MESSAGES: Api = Api { id: 3, has_pending_list: false };
const MCP: Api = Api { id: 4, has_pending_list: false };
/// The transcripts of coding agents.
const TRANSCRIPT: Api = Api { id: 5, has_pending_list: false };
const GEMINI: Api = Api { id: 6, has_pending_list: false };
/// A framework's own messages, which answer no request in the log.
const FRAMEWORK: Api = Api { id: 7, has_pending_list: false };
const ASSISTANTS: Api = Api { id: 8, has_pending_list: false };

impl<'a> Record<'a> {
    #[inline]
    fn new(node: Node<'a>) -> Self {
        let [kind, object, session_id, turn_id] = node.fields(["type", "object", "session_id", "turn_id"]);
        Self { node, kind: kind.str(), object: object.str(), session_id, turn_id }
    }
}

/// Emits the events of a known record. `None` means that no API knows it.
pub(super) fn decode(out: &mut EventWriter, node: Node) -> Option<Rest> {
    let record = Record::new(node);
    let (format, first_event) = (FORMATS.iter().find(|format| (format.recognizes)(&record))?, out.batch.events.len());
    let rest = (format.decode)(out, &record);
    out.end_record(node, first_event);
    Some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::{Frame, Framer, Scanner};

    #[test]
    fn no_two_formats_recognize_the_same_record() {
        let folders = ["samples", "tests/cases"].map(|folder| format!("{}/{folder}", env!("CARGO_MANIFEST_DIR")));
        let files = folders.iter().flat_map(walkdir::WalkDir::new).map(|entry| entry.unwrap().into_path());
        let mut recognized = 0;
        for file in files.filter(|path| path.is_file()) {
            Framer::default().run(&std::fs::read(&file).unwrap(), true, &mut Scanner::default(), &mut |line, frame| {
                let Frame::Record { node, .. } = frame else { return };
                let formats = FORMATS.iter().filter(|format| (format.recognizes)(&Record::new(node))).count();
                assert!(formats <= 1, "{}:{}", file.display(), line + 1);
                recognized += formats;
            });
        }
        assert!(recognized > 500);
    }
}
