//! What `codex exec --json` prints. It has MCP calls and the final answer, and no schemas.

use super::{Format, Record, Rest, TRANSCRIPT, mcp};
use crate::formats::EventWriter;
use crate::formats::event::*;
use crate::json::Node;
use crate::schema::ToolKind;

pub(super) const FORMAT: Format = Format { recognizes, decode };

const ITEMS: [&str; 9] = [
    "mcp_tool_call",
    "agent_message",
    "command_execution",
    "file_change",
    "web_search",
    "collab_tool_call",
    "reasoning",
    "todo_list",
    "error",
];

fn recognizes(record: &Record) -> bool {
    match &*record.kind {
        "item.started" | "item.updated" | "item.completed" => {
            ITEMS.contains(&&*record.node.get("item").get("type").str())
        }
        "thread.started" => record.node.get("thread_id").is_string(),
        "turn.started" => record.node.members().count() == 1,
        "turn.completed" | "turn.failed" => record.node.get("usage").or(record.node.get("error")).is_object(),
        _ => false,
    }
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    let [thread, item, error] = record.node.fields(["thread_id", "item", "error"]);
    let scope = out.session(thread);
    out.begin(RecordMeta { scope, api: TRANSCRIPT, ..RecordMeta::default() });
    match (&*record.kind, &*item.get("type").str()) {
        ("thread.started", _) => out.emit(Event::SessionStart { agent: TextRange::default() }),
        ("turn.completed", _) => out.emit(Event::ConfirmAnswer),
        ("turn.failed", _) => {
            out.emit(Event::DiscardAnswer);
            out.service_error("the turn failed", error, None);
        }
        ("item.completed", "agent_message") => out.answer(None, [item.get("text")], Finality::Tentative),
        ("item.updated", _) | (_, "agent_message" | "reasoning" | "todo_list" | "error" | "") => {}
        (event, kind) => {
            out.emit(Event::DiscardAnswer);
            if kind == "mcp_tool_call" {
                mcp_call(out, item, event == "item.completed");
            }
        }
    }
    Rest::Nothing
}

fn mcp_call(out: &mut EventWriter, item: Node, has_ended: bool) {
    let [id, server, tool, arguments, status, reply, error] =
        item.fields(["id", "server", "tool", "arguments", "status", "result", "error"]);
    let mut call = out.call_with_value(ToolKind::Mcp, server, tool, id, arguments);
    // Early versions left the arguments out.
    if !arguments.exists() {
        call.content = Content::NotRecorded;
    }
    if !has_ended {
        return out.emit(Event::Call(call));
    }
    out.emit(Event::HostCopy(call));
    let result = match status.is("completed") && !error.is_set() {
        true => mcp::tool_result(out, reply),
        false => out.result(Node::MISSING, Some(false), error.get("message").or(reply.get("content"))),
    };
    out.emit(Event::Result(ToolResult { form: ResultForm::Attached, ..result }));
}
