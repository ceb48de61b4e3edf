//! Records that belong to no one API: a bare tool, a host's own gate record, a service's error, and a note that part of a cassette could not be read.

use super::{Format, Record, Rest};
use crate::formats::EventWriter;
use crate::formats::event::*;
use crate::json::Node;
use crate::schema::ToolListUpdate;
use crate::source::DAMAGE_KEY;

pub(super) const FORMAT: Format = Format { recognizes: |record| kind(record).is_some(), decode };

enum Kind {
    Tool,
    HostGate,
    Error,
    Damage,
}

fn kind(record: &Record) -> Option<Kind> {
    let [name, function, check, execute, error, code, damage] =
        record.node.fields(["name", "function", "check", "execute", "error", "code", DAMAGE_KEY]);
    let has_parameters = || record.node.get("parameters").or(function.get("parameters")).is_set();
    match &*record.kind {
        "function" if name.or(function.get("name")).is_string() && has_parameters() => Some(Kind::Tool),
        _ if check.is_string() && execute.boolean().is_some() => Some(Kind::HostGate),
        "error" if error.is_object() || code.exists() => Some(Kind::Error),
        "" if is_error_body(record.node, error) => Some(Kind::Error),
        "" if damage.is_string() => Some(Kind::Damage),
        _ => None,
    }
}

/// The body of a failed HTTP response holds an error and nothing else.
fn is_error_body(node: Node, error: Node) -> bool {
    let [message, kind, code, generation] = error.fields(["message", "type", "code", "failed_generation"]);
    message.is_string() && kind.or(code).is_set() && !generation.is_string() && node.members().count() == 1
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    let node = record.node;
    let scope = out.session(node.get("session_id"));
    match kind(record) {
        Some(Kind::Tool) => {
            out.begin(RecordMeta::default());
            out.functions(node, ToolListUpdate::Add);
        }
        Some(Kind::HostGate) => {
            let [check, call_id, execute] = node.fields(["check", "call_id", "execute"]);
            out.begin(RecordMeta { scope, ..RecordMeta::default() });
            let (tool, call_id) = (out.text(check), out.text(call_id));
            out.emit(Event::HostGate { tool, call_id, execute: execute.boolean() == Some(true) });
        }
        Some(Kind::Error) => {
            out.begin(RecordMeta { scope, ..RecordMeta::default() });
            out.emit(Event::Stream(StreamEvent::Interrupted));
            let key = node.get("event_id").is_filled().then(|| node.raw_hash());
            out.service_error("the service reported an error", node.get("error").or(node), key);
        }
        Some(Kind::Damage) => {
            out.begin(RecordMeta::default());
            let why = out.text(node.get(DAMAGE_KEY));
            out.emit(Event::Damaged(why));
        }
        None => {}
    }
    Rest::Nothing
}
