//! MCP's JSON-RPC traffic.

use super::{Format, MCP, Record, Rest, anthropic, messages};
use crate::formats::event::*;
use crate::formats::{EventWriter, outcome};
use crate::json::Node;
use crate::schema::{ToolKind, ToolListUpdate};
use crate::text::hash;

pub(super) const FORMAT: Format = Format { recognizes, decode };

const SAMPLING: &str = "sampling/createMessage";

fn recognizes(record: &Record) -> bool {
    let [version, id, method, params, result, error] =
        record.node.fields(["jsonrpc", "id", "method", "params", "result", "error"]);
    // Some clients log messages without the version.
    (version.is_set() && method.or(result).or(error).exists())
        || (method.is("tools/call") && params.get("name").is_string())
        || (id.is_set() && result.get("tools").or(result.get("content")).is_array() && !result.get("role").is_set())
}

/// The Python SDK's `model_dump()` writes fields in snake case.
fn field<'a>(node: Node<'a>, on_the_wire: &str, dumped: &str) -> Node<'a> {
    let [on_the_wire, dumped] = node.fields([on_the_wire, dumped]);
    on_the_wire.or(dumped)
}

fn begin_on_connection(out: &mut EventWriter) {
    let scope = Scope::Connection { channel: out.envelope.channel, server: out.envelope.server };
    out.begin(RecordMeta { scope, api: MCP, ..RecordMeta::default() });
}

/// Equal for a request and its reply.
fn digest(out: &EventWriter, id: Node) -> u64 {
    hash((id.digest(), out.envelope.sessionless_exchange))
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    let [id, method, params, result, error] = record.node.fields(["id", "method", "params", "result", "error"]);
    begin_on_connection(out);
    if method.is_filled() {
        request(out, id, &method.str(), params);
    } else if error.is_filled() {
        let result = out.result(id, Some(false), error.get("message").or(error));
        out.emit(Event::Rpc(RpcEvent::Reply { id: digest(out, id), reply: RpcReply::Error(result) }));
    } else {
        reply(out, id, result);
    }
    Rest::Nothing
}

fn request(out: &mut EventWriter, id_node: Node, method: &str, params: Node) {
    let id = digest(out, id_node);
    let event = match method {
        "tools/call" => return call(out, id_node, params),
        "notifications/tools/list_changed" => return out.emit(Event::Tools(ToolListUpdate::Stale)),
        "notifications/cancelled" => RpcEvent::Cancel { id: digest(out, field(params, "requestId", "request_id")) },
        "notifications/tasks/status" => return task_status(out, params),
        "tasks/result" => RpcEvent::TaskResultRequest { id, task: task_id(params).digest() },
        _ if !id_node.is_set() => return,
        // Either side may ping, and a server's ID must not end a client's call.
        _ => RpcEvent::OtherRequest {
            id,
            is_from_server: matches!(method, SAMPLING | "roots/list" | "elicitation/create" | "ping"),
        },
    };
    if method == "initialize" && out.envelope.sessionless_exchange.is_none() {
        out.emit(Event::Rpc(RpcEvent::Connect));
    }
    out.emit(Event::Rpc(event));
    match method {
        "tools/list" if params.get("cursor").is_filled() => out.emit(Event::Tools(ToolListUpdate::ExpectPage)),
        SAMPLING => sampling_request(out, id_node, params),
        _ => {}
    }
}

fn call(out: &mut EventWriter, id: Node, params: Node) {
    let [name, arguments] = params.fields(["name", "arguments"]);
    let inputs = field(params, "inputResponses", "input_responses");
    // A request that brings the user's answers has input of its own, so it is a row of its own.
    let is_retry = !inputs.is_filled() && field(params, "requestState", "request_state").is_filled();
    let shape = if id.number().is_some() { CallShape::McpWithNumberId } else { CallShape::Mcp };
    let call = out.call_with_value(ToolKind::Mcp, Node::MISSING, name, id, arguments).in_shape(shape);
    out.emit(Event::Rpc(RpcEvent::Call { id: digest(out, id), call, is_retry }));
    for (key, input) in inputs.members().filter(|(_, input)| input.get("role").is_set()) {
        sampling_reply(out, key, input);
    }
}

fn reply(out: &mut EventWriter, id: Node, result: Node) {
    let [tools, content, role, action, task, meta] =
        result.fields(["tools", "content", "role", "action", "task", "_meta"]);
    let server = field(result, "serverInfo", "server_info").or(meta.get("io.modelcontextprotocol/serverInfo"));
    if server.get("name").is_filled() {
        let name = out.text(server.get("name"));
        out.emit(Event::Rpc(RpcEvent::ServerName(name)));
    }
    if tools.is_array() {
        let has_more = field(result, "nextCursor", "next_cursor").is_filled();
        out.tools(tools, ToolKind::Mcp, "", if has_more { ToolListUpdate::Page } else { ToolListUpdate::Replace });
    }
    let result_type = field(result, "resultType", "result_type");
    let has_output = content.or(field(result, "structuredContent", "structured_content")).is_set();
    // A client's reply to sampling or elicitation has `content` too, and may share the ID.
    let reply = match task_id(task.or(result)) {
        _ if role.or(action).is_set() => RpcReply::Other,
        started if started.is_filled() && (task.is_set() || result_type.is("task")) => {
            RpcReply::TaskStarted(started.digest())
        }
        _ if result_type.is("input_required") => {
            RpcReply::Tool(ToolResult { is_interim: true, ..out.result(Node::MISSING, None, content) })
        }
        _ if has_output || field(result, "isError", "is_error").is_set() => RpcReply::Tool(tool_result(out, result)),
        _ => RpcReply::Other,
    };
    out.emit(Event::Rpc(RpcEvent::Reply { id: digest(out, id), reply }));
    task_status(out, result);
    if role.is_set() {
        sampling_reply(out, id, result);
    }
    for (key, input) in field(result, "inputRequests", "input_requests").members() {
        if input.get("method").is(SAMPLING) {
            sampling_request(out, key, input.get("params"));
        }
    }
}

/// What a `CallToolResult` says.
pub(super) fn tool_result(out: &mut EventWriter, result: Node) -> ToolResult {
    let (content, structured) = (result.get("content"), field(result, "structuredContent", "structured_content"));
    let succeeded = field(result, "isError", "is_error").boolean() != Some(true);
    let shows_structured = !content.is_filled() || outcome::is_error_object(structured);
    let result =
        out.result(Node::MISSING, Some(succeeded), if shows_structured { structured.or(content) } else { content });
    ToolResult {
        structured: if structured.is_set() { out.put(structured.raw()) } else { TextRange::default() },
        ..result
    }
}

fn task_id(node: Node) -> Node {
    field(node, "taskId", "task_id")
}

/// A task's status may carry how it ended.
fn task_status(out: &mut EventWriter, task: Node) {
    let [status, result, error] = task.fields(["status", "result", "error"]);
    let result = match &*status.str() {
        _ if !task_id(task).is_filled() => return,
        "completed" if result.is_object() => tool_result(out, result),
        "failed" => out.result(Node::MISSING, Some(false), error.get("message").or(task.get("statusMessage"))),
        _ => return,
    };
    out.emit(Event::Rpc(RpcEvent::TaskEnded { task: task_id(task).digest(), result }));
}

/// Sampling is a request to a model, which may offer tools of its own.
fn begin_sampling(out: &mut EventWriter, id: Node, model: Node) {
    let exchange = Some(ExchangeKey::InLog(hash((out.envelope.channel, id.digest()))));
    let model = out.text(model);
    out.begin(RecordMeta { api: MCP, exchange, model, ..RecordMeta::default() });
}

fn sampling_request(out: &mut EventWriter, id: Node, params: Node) {
    let [history, tools] = params.fields(["messages", "tools"]);
    begin_sampling(out, id, Node::MISSING);
    out.request(Request { fingerprint: hash((id.raw(), history.raw())), ..Request::default() }, |out| {
        out.functions(tools, ToolListUpdate::Replace);
        history.elements().for_each(|message| messages::message(out, message));
    });
}

/// Its text goes to the server, so it is no final answer.
fn sampling_reply(out: &mut EventWriter, id: Node, result: Node) {
    begin_sampling(out, id, result.get("model"));
    out.emit(Event::Response(Response { is_whole: true, ..Response::default() }));
    anthropic::blocks(out, result.get("content"), Node::MISSING, false);
}
