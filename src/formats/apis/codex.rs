//! Codex CLI's rollouts, whose lines wrap Responses items.

use super::items::{self, Position};
use super::{Format, Record, Rest, TRANSCRIPT, mcp};
use crate::formats::event::*;
use crate::formats::{EventWriter, time};
use crate::json::Node;
use crate::schema::{ToolKind, ToolListUpdate};

pub(super) const FORMAT: Format = Format { recognizes, decode };

fn recognizes(record: &Record) -> bool {
    matches!(
        &*record.kind,
        "session_meta" | "turn_context" | "response_item" | "event_msg" | "compacted" | "world_state"
    ) && record.node.get("payload").is_object()
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    let [timestamp, payload] = record.node.fields(["timestamp", "payload"]);
    let [kind, id, model] = payload.fields(["type", "id", "model"]);
    let scope = out.session(if record.kind == "session_meta" { id } else { Node::MISSING });
    let model = out.text(model);
    out.begin(RecordMeta { scope, model, time: time::of(timestamp), api: TRANSCRIPT, ..RecordMeta::default() });
    match (&*record.kind, &*kind.str()) {
        ("session_meta", _) => {
            out.emit(Event::SessionStart { agent: TextRange::default() });
            out.system_prompt(payload.get("base_instructions").get("text").or(payload.get("instructions")));
            // The built-in tools are not stored.
            out.functions(payload.get("dynamic_tools"), ToolListUpdate::Add);
        }
        // This event only carries the record's model to its session.
        ("turn_context", _) => out.emit(Event::Turn { is_subagent: false, has_ended: false }),
        ("response_item", kind) => {
            // A rollout stores no response IDs, so the time tells a call from a later one with the same ID.
            let name = ResponseName::of(&timestamp.str());
            out.emit(Event::Response(Response { name, is_whole: true, ..Response::default() }));
            items::item(out, payload, kind, Position::Alone);
        }
        ("event_msg", "mcp_tool_call_end") => mcp_call(out, payload),
        ("event_msg", "task_complete" | "turn_complete") => out.emit(Event::ConfirmAnswer),
        ("event_msg", "turn_aborted") => out.emit(Event::DiscardAnswer),
        ("event_msg", "error") => out.service_error("Codex reported an error", payload, None),
        // The other events and the compacted history repeat items.
        _ => {}
    }
    Rest::Nothing
}

/// A call that the model's code makes shows only here. Any other also has a `function_call` with the same ID.
fn mcp_call(out: &mut EventWriter, payload: Node) {
    let [call_id, invocation, result] = payload.fields(["call_id", "invocation", "result"]);
    let [server, tool, arguments] = invocation.fields(["server", "tool", "arguments"]);
    let call = out.call_with_value(ToolKind::Mcp, server, tool, call_id, arguments);
    out.emit(Event::CallOrRepeat(call));
    let result = match result.fields(["Ok", "Err"]) {
        [reply, _] if reply.is_set() => mcp::tool_result(out, reply),
        [_, error] => out.result(Node::MISSING, Some(false), error),
    };
    out.emit(Event::Result(ToolResult { form: ResultForm::Attached, ..result }));
}
