//! The items that the Agents API, Responses and Codex have in common.

use crate::formats::EventWriter;
use crate::formats::event::*;
use crate::json::Node;
use crate::schema::{ToolKind, ToolListUpdate};
use crate::text::hash;

/// Where an item stands, which decides what it means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Position {
    /// In an Agents session, where a result has a status and a message has a phase.
    Session,
    /// In a session's `required_actions`.
    PendingList,
    /// In a request's input.
    History,
    /// Saved or streamed one by one, so what follows a message is not yet known.
    Alone,
    /// In a whole response. Text that a call follows or stands beside is not the answer.
    Response { precedes_call: bool },
}

/// What a kind of item does.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    /// A call that is a row.
    Call,
    Result,
    ChangesTools,
    Message,
    /// A call to a tool of the provider's that the host must run. It has no JSON Schema, so it is no row.
    HostTool,
    /// A call that the provider runs. Text before it leads up to it.
    ProviderTool,
    /// Reasoning, bookkeeping, and the outputs of the provider's tools.
    Nothing,
}

/// Every member of the SDK's item unions, and Codex's own.
fn effect(kind: &str) -> Option<Effect> {
    Some(match kind {
        "function_call" | "custom_tool_call" | "mcp_call" | "mcp_approval_request" | "tool_search_call" => Effect::Call,
        "function_call_output" | "custom_tool_call_output" => Effect::Result,
        "mcp_list_tools" | "tool_search_output" | "additional_tools" | "configuration_update" => Effect::ChangesTools,
        "message" => Effect::Message,
        "local_shell_call"
        | "shell_call"
        | "computer_call"
        | "apply_patch_call"
        | "video_read_call"
        | "video_metadata_call" => Effect::HostTool,
        "file_search_call"
        | "web_search_call"
        | "image_generation_call"
        | "code_interpreter_call"
        | "clock_call"
        | "program"
        | "computer_use_call"
        | "command_execution" => Effect::ProviderTool,
        "reasoning"
        | "reasoning_deadline"
        | "current_time_reminder"
        | "compaction"
        | "compaction_trigger"
        | "item_reference"
        | "program_output"
        | "mcp_approval_response"
        | "agent_message"
        | "ghost_snapshot"
        | "computer_use_approval_request"
        | "computer_use_approval_request_result"
        | "environment_connection" => Effect::Nothing,
        _ if kind.ends_with("_subagent_call")
            || kind.ends_with("_subagents_call")
            || kind == "send_subagent_input_call" =>
        {
            Effect::ProviderTool
        }
        _ if let Some(call) = kind.strip_suffix("_output") => effect(call).map(|_| Effect::Nothing)?,
        _ => return None,
    })
}

pub(super) fn is_item(kind: &str) -> bool {
    effect(kind).is_some()
}

/// Whether the host must act on this item, so that text beside it is not an answer.
pub(super) fn needs_the_host(item: Node) -> bool {
    let [kind, execution, environment] = item.fields(["type", "execution", "environment"]);
    let is_hosted =
        execution.is("server") || kind.is("mcp_call") || environment.get("type").str().starts_with("container");
    matches!(effect(&kind.str()), Some(Effect::Call | Effect::HostTool)) && !is_hosted
}

/// Whether the item uses any tool, so that text before it is not an answer.
pub(super) fn uses_a_tool(kind: &str) -> bool {
    matches!(effect(kind), Some(Effect::Call | Effect::HostTool | Effect::ProviderTool))
}

pub(super) fn item(out: &mut EventWriter, item: Node, kind: &str, position: Position) {
    if position == Position::Alone && uses_a_tool(kind) {
        out.emit(Event::DiscardAnswer);
    }
    match if kind.is_empty() { Some(Effect::Message) } else { effect(kind) } {
        // A search that the provider runs has no schema of the host's, and no call ID until a host replays it.
        Some(Effect::Call)
            if kind == "tool_search_call" && !(item.get("call_id").is_filled() && needs_the_host(item)) =>
        {
            out.note_hidden_call()
        }
        Some(Effect::Call) => call_item(out, item, kind, position),
        Some(Effect::Result) => output_item(out, item, position),
        Some(Effect::ChangesTools) => tools_item(out, item, kind, position),
        Some(Effect::Message) => message_item(out, item, position),
        // An item by reference may be a call that the service keeps.
        Some(Effect::Nothing) if kind != "item_reference" => {}
        Some(Effect::HostTool | Effect::ProviderTool | Effect::Nothing) => out.note_hidden_call(),
        None => _ = out.unknown_part(item, ""),
    }
}

/// The Agents SDK gives every item the same ID where the API has none.
fn own_id(id: Node) -> Node {
    if id.is("__fake_id__") { Node::MISSING } else { id }
}

/// The call that an item is, as far as it is known.
pub(super) fn call_of(out: &mut EventWriter, item: Node, kind: &str, position: Position) -> Call {
    let [id, call_id, name, namespace, server, arguments, input, approval] = item.fields([
        "id",
        "call_id",
        "name",
        "namespace",
        "server_label",
        "arguments",
        "input",
        "approval_request_id",
    ]);
    let id = own_id(id);
    let own_id = call_id.filled_or(id);
    let mut call = match kind {
        "mcp_call" | "mcp_approval_request" => out.call(ToolKind::Mcp, server, name, own_id, arguments),
        "custom_tool_call" => {
            Call { content: Content::FreeText, ..out.call(ToolKind::Function, namespace, name, own_id, input) }
        }
        _ => out.call(ToolKind::Function, namespace, name, own_id, arguments),
    };
    match kind {
        "tool_search_call" => call.tool.name = out.put("tool_search"),
        "mcp_approval_request" => call.content = Content::Provisional,
        _ => {}
    }
    // In a session the turn and the call ID are enough.
    if !matches!(position, Position::Session | Position::PendingList) {
        call.item_id = out.text(if call_id.is_filled() { id } else { approval });
    }
    let shape = match kind {
        "function_call" => CallShape::Responses,
        "custom_tool_call" => CallShape::ResponsesCustom,
        "mcp_approval_request" => CallShape::ResponsesApproval,
        _ => CallShape::Plain,
    };
    Call { is_pending: position == Position::PendingList, shape, ..call }
}

fn call_item(out: &mut EventWriter, item: Node, kind: &str, position: Position) {
    let call = call_of(out, item, kind, position);
    if kind != "mcp_call" {
        return out.emit(Event::Call(call));
    }
    let [status, output, error] = item.fields(["status", "output", "error"]);
    let succeeded = match &*status.str() {
        _ if error.is_filled() => Some(false),
        "failed" => Some(false),
        "completed" => Some(true),
        "" if output.is_filled() => Some(true),
        _ => None,
    };
    if succeeded.is_none() {
        return out.emit(Event::Call(Call { content: Content::Provisional, ..call }));
    }
    out.emit(Event::Call(call));
    let [message, content] = error.fields(["message", "content"]);
    let result = out.result(Node::MISSING, succeeded, message.or(content).or(error).filled_or(output));
    out.emit(Event::Result(ToolResult { call_id: call.id, form: ResultForm::Attached, ..result }));
}

fn output_item(out: &mut EventWriter, item: Node, position: Position) {
    let [call_id, status, output, error] = item.fields(["call_id", "status", "output", "error"]);
    // Outside a session, `completed` says only that the item is whole.
    let succeeded = match position {
        _ if status.is("failed") || error.is_filled() => Some(false),
        Position::Session if status.is("completed") => Some(true),
        _ => None,
    };
    let result = out.result(call_id, succeeded, error.filled_or(output));
    out.emit(Event::Result(ToolResult { is_interim: status.is("in_progress"), ..result }));
}

fn tools_item(out: &mut EventWriter, item: Node, kind: &str, position: Position) {
    let [tools, server, call_id, text] = item.fields(["tools", "server_label", "call_id", "text"]);
    match kind {
        "mcp_list_tools" => out.tools(tools, ToolKind::Mcp, &server.str(), ToolListUpdate::Add),
        "configuration_update" => configuration_update(out, tools, text),
        _ => out.functions(tools, ToolListUpdate::Add),
    }
    if call_id.is_filled() {
        output_item(out, item, position);
    }
}

fn configuration_update(out: &mut EventWriter, tools: Node, text: Node) {
    let [replace, add, remove] = tools.fields(["replace", "add", "remove"]);
    if replace.is_array() {
        out.emit(Event::Tools(ToolListUpdate::RemoveAll));
    }
    out.tool_references(remove.elements(), ToolListUpdate::Remove);
    let entries = replace.or(add);
    let references = entries.elements().map(|entry| entry.get("reference")).filter(|reference| reference.is_filled());
    out.tool_references(references, ToolListUpdate::Restore);
    out.functions(entries, ToolListUpdate::Add);
    if text.get("format").is_filled() {
        out.card(text.get("format"), ToolListUpdate::ChangeCard);
    }
}

fn message_item(out: &mut EventWriter, item: Node, position: Position) {
    let [id, role, status, phase, content] = item.fields(["id", "role", "status", "phase", "content"]);
    if role.is("user") {
        return out.user_message(content);
    }
    if role.is("system") || role.is("developer") {
        return out.system_prompt(content);
    }
    let finality = match (position, &*status.str()) {
        _ if !role.is("assistant") => return,
        (Position::History, _) => return out.replayed_text(content, false),
        (_, "in_progress") => return,
        _ if phase.is("commentary") => return out.commentary([content]),
        (Position::Session, "completed" | "") => Finality::Final,
        (Position::Session | Position::PendingList, _) => return,
        (Position::Response { precedes_call: true }, _) if !phase.is_filled() => return out.commentary([content]),
        (_, "incomplete") => Finality::Incomplete,
        (Position::Alone, _) if !phase.is_filled() => Finality::Tentative,
        _ => Finality::Final,
    };
    // With no ID of its own, a message in a session is known by its turn.
    let message = own_id(id).is_filled().then(|| hash(id.raw())).or((position == Position::Session).then_some(0));
    let texts = content.elements().filter(|part| part.get("type").is("output_text")).map(|part| part.get("text"));
    for text in texts.chain(Some(content).filter(|content| content.is_string())) {
        out.answer(message, [text], finality);
    }
}
