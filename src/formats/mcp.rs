//! MCP's JSON-RPC traffic.

use super::event::*;
use super::{Decoder, Record};
use crate::json::Node;
use crate::schema::{Role, Table};
use crate::text::hash;

pub(super) fn decode(out: &mut Decoder, record: &Record) -> bool {
    let node = record.node;
    let [version, id, method, params, result, error] =
        node.fields(["jsonrpc", "id", "method", "params", "result", "error"]);
    let is_call = method.is("tools/call") && params.get("name").is_string();
    if !version.is_set() && !is_call && !(id.is_set() && result.get("tools").or(result.get("content")).is_array()) {
        return false;
    }
    out.begin(node, Head { family: "mcp", ..Head::default() });
    let key = hash((out.around.channel, id.digest()));
    match &*method.str() {
        _ if is_call => call(out, id, params, key),
        "initialize" => out.emit(Event::Restart),
        "notifications/tools/list_changed" => {
            static NO_TOOLS: std::sync::LazyLock<Table> = std::sync::LazyLock::new(Table::default);
            out.emit(Event::Tools(&NO_TOOLS, Cover::Partial));
        }
        "" if error.is_set() => {
            let reply = out.reply(id, Some(false), error.get("message").or(error), Form::Keyed(key));
            out.emit(Event::Reply(reply));
        }
        "" => reply(out, id, result, key),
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
    let [tools, cursor, content, structured, result_type, is_error, role, action] = result.fields([
        "tools",
        "nextCursor",
        "content",
        "structuredContent",
        "resultType",
        "isError",
        "role",
        "action",
    ]);
    if tools.is_array() {
        return out.tools(tools, Role::Mcp, "", if cursor.is_set() { Cover::Partial } else { Cover::Whole });
    }
    // A client's reply to sampling or elicitation has `content` too, and may share the ID.
    if content.or(structured).or(result_type).is_set() && !role.or(action).is_set() {
        let succeeded = (!result_type.is("input_required")).then_some(is_error.boolean() != Some(true));
        let reply = out.reply(
            id,
            succeeded,
            if content.first().exists() { content } else { structured.or(content) },
            Form::Keyed(key),
        );
        out.emit(Event::Reply(reply));
    }
}

/// Which server a line of a desktop client's log is about. Its name and the level are both in brackets.
pub(super) fn channel(prefix: &[u8]) -> u64 {
    if !prefix.ends_with(b"client: ") && !prefix.ends_with(b"server: ") {
        return 0;
    }
    let bracketed =
        prefix.split(|byte| *byte == b'[').skip(1).filter_map(|rest| rest.split(|byte| *byte == b']').next());
    let is_name = |word: &&[u8]| {
        !matches!(&word.to_ascii_lowercase()[..], b"info" | b"debug" | b"warn" | b"error") && !word.contains(&b':')
    };
    bracketed.filter(is_name).fold(0, |sum, word| hash((sum, word)))
}
