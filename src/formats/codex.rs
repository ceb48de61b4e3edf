//! Codex CLI's rollouts, whose lines wrap Responses items.

use super::event::*;
use super::items::Setting;
use super::{Decoder, Record, time};
use crate::json::Node;
use crate::schema::Role;

pub(super) fn decode(out: &mut Decoder, record: &Record) -> bool {
    if !matches!(
        &*record.kind,
        "session_meta" | "turn_context" | "response_item" | "event_msg" | "compacted" | "world_state"
    ) {
        return false;
    }
    let [timestamp, payload] = record.node.fields(["timestamp", "payload"]);
    let [kind, id, model] = payload.fields(["type", "id", "model"]);
    let scope = out.session(if record.kind == "session_meta" { id } else { Node::MISSING }, Scope::Inherited);
    let (model, outer_time) = (out.text(model), out.around.time);
    out.around.time = time::of(timestamp).or(outer_time);
    out.begin(record.node, Head { scope, model, family: "codex", ..Head::default() });
    match (&*record.kind, &*kind.str()) {
        ("session_meta", _) => {
            out.emit(Event::Settle);
            // The built-in tools are not stored.
            out.tools(payload.get("dynamic_tools"), Role::Function, "", Cover::Added);
        }
        ("turn_context", _) => out.emit(Event::Agent(Span::default())),
        ("response_item", kind) => out.item(payload, kind, Setting::Single),
        ("event_msg", "task_complete" | "turn_complete") => out.emit(Event::Settle),
        ("event_msg", "turn_aborted") => out.emit(Event::Retract),
        ("event_msg", "error") => out.error("Codex reported an error", payload, 0),
        // The other events and the compacted history repeat items.
        _ => {}
    }
    out.around.time = outer_time;
    payload.is_object()
}
