//! Records that belong to no one API: a bare tool, a host's own gate record, and an error event.

use super::event::*;
use super::{Decoder, Record};
use crate::schema::Role;

pub(super) fn decode(out: &mut Decoder, record: &Record) -> bool {
    let node = record.node;
    let [name, function, check, execute, call_id, error, code, session_id, event_id] =
        node.fields(["name", "function", "check", "execute", "call_id", "error", "code", "session_id", "event_id"]);
    if record.kind == "function"
        && name.or(function.get("name")).is_string()
        && node.get("parameters").or(function.get("parameters")).is_set()
    {
        out.begin(node, Head::default());
        out.tools(node, Role::Function, "", Cover::Added);
    } else if let (true, Some(execute)) = (check.is_string(), execute.boolean()) {
        out.begin(node, Head::default());
        let (check, call_id) = (out.text(check), out.text(call_id));
        out.emit(Event::HostGate { check, call_id, execute });
    } else if record.kind == "error" && (error.is_object() || code.exists()) {
        let scope = out.session(session_id, Scope::Inherited);
        out.begin(node, Head { scope, ..Head::default() });
        out.emit(Event::StreamClose { stream: None, ending: Ending::CutOff });
        out.error("the service reported an error", error.or(node), if event_id.is_set() { node.raw_hash() } else { 0 });
    } else {
        return false;
    }
    true
}
