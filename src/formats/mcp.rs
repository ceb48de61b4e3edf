//! MCP's JSON-RPC traffic.

use std::sync::LazyLock;

use super::event::*;
use super::{Decoder, Record};
use crate::json::Node;
use crate::schema::{Role, Table};
use crate::text::hash;

pub(super) fn decode(out: &mut Decoder, record: &Record) -> bool {
    static NO_TOOLS: LazyLock<Table> = LazyLock::new(Table::default);
    let node = record.node;
    let [version, id, method, params, result, error] =
        node.fields(["jsonrpc", "id", "method", "params", "result", "error"]);
    let is_call = method.is("tools/call") && params.get("name").is_string();
    let is_reply = || id.is_set() && result.get("tools").or(result.get("content")).is_array();
    if !version.is_set() && !is_call && !is_reply() {
        return false;
    }
    // Tools' names and requests' IDs are each server's own.
    let channel = out.around.channel;
    out.begin(
        node,
        Head {
            family: "mcp",
            scope: if channel == 0 { Scope::Loose } else { Scope::Keyed(channel) },
            ..Head::default()
        },
    );
    let key = |id: Node| hash((channel, id.digest()));
    match &*method.str() {
        _ if is_call => call(out, id, params, key(id)),
        "initialize" => out.emit(Event::Abandon(None)),
        "notifications/cancelled" => out.emit(Event::Abandon(Some(key(params.get("requestId"))))),
        "notifications/tools/list_changed" => out.emit(Event::Tools(&NO_TOOLS, Cover::Stale)),
        // Only a client sends these, so a call of its own with this ID is over.
        method if ["tools/", "resources/", "prompts/", "server/"].iter().any(|kind| method.starts_with(kind)) => {
            out.emit(Event::Abandon(Some(key(id))))
        }
        "" if error.is_set() => {
            let reply = out.reply(id, Some(false), error.get("message").or(error), Form::Keyed(key(id)));
            out.emit(Event::Reply(reply));
        }
        "" => reply(out, id, result, key(id)),
        _ => {}
    }
    true
}

fn call(out: &mut Decoder, id: Node, params: Node, key: u64) {
    let [name, arguments] = params.fields(["name", "arguments"]);
    let target = out.target(Role::Mcp, Node::MISSING, name);
    let mut call = out.call(target, id, arguments, Origin::Request(key));
    // Here arguments are never JSON text, so a string is a mistake and is judged as one.
    if !arguments.is_set() || arguments.is_string() {
        call.arguments = out.put(if arguments.is_set() { arguments.raw() } else { "{}" });
    }
    out.emit(Event::Call(call));
}

fn reply(out: &mut Decoder, id: Node, result: Node, key: u64) {
    let [tools, content, role, action] = result.fields(["tools", "content", "role", "action"]);
    // The Python SDK's model_dump() writes these in snake case.
    let on_wire = result.fields(["nextCursor", "structuredContent", "resultType", "isError"]);
    let dumped = result.fields(["next_cursor", "structured_content", "result_type", "is_error"]);
    let [cursor, structured, result_type, is_error] = std::array::from_fn(|field| on_wire[field].or(dumped[field]));
    if tools.is_array() {
        return out.tools(tools, Role::Mcp, "", if cursor.is_set() { Cover::Partial } else { Cover::Whole });
    }
    // A client's reply to sampling or elicitation has `content` too, and may share the ID.
    if content.or(structured).or(result_type).is_set() && !role.or(action).is_set() {
        let is_final = !result_type.is_set() || result_type.is("complete");
        let shows_structured = !content.first().exists() || super::decoder::reports_error(structured);
        let succeeded = is_final.then_some(is_error.boolean() != Some(true));
        let reply =
            out.reply(id, succeeded, if shows_structured { structured.or(content) } else { content }, Form::Keyed(key));
        out.emit(Event::Reply(reply));
    }
}

/// Which server a line of a desktop client's log is about. Its name and the level are both in brackets.
pub(super) fn channel(prefix: &[u8]) -> u64 {
    if !prefix.ends_with(b"from client: ") && !prefix.ends_with(b"from server: ") {
        return 0;
    }
    let bracketed =
        prefix.split(|byte| *byte == b'[').skip(1).filter_map(|rest| rest.split(|byte| *byte == b']').next());
    let is_name = |word: &&[u8]| {
        !matches!(&word.to_ascii_lowercase()[..], b"info" | b"debug" | b"warn" | b"error") && !word.contains(&b':')
    };
    bracketed.filter(is_name).fold(0, |sum, word| hash((sum, word)))
}
