//! OpenAI's Agents API: stream events, input events, sessions, turns, items and saved agents.

use super::items::{self, Position};
use super::{AGENTS, Format, Record, Rest};
use crate::formats::event::*;
use crate::formats::writer::is_parts;
use crate::formats::{EventWriter, time};
use crate::json::Node;
use crate::schema::{ToolKind, ToolListUpdate};
use crate::text::hash;

pub(super) const FORMAT: Format = Format { recognizes, decode };

fn recognizes(record: &Record) -> bool {
    match &*record.kind {
        "" => matches!(&*record.object, "agent" | "agent.session" | "agent.session.turn") || is_request(record.node),
        kind if kind.starts_with("agent.") => kind.starts_with("agent.session.") || kind.starts_with("agent.output."),
        kind => record.turn_id.is_filled() && items::is_item(kind),
    }
}

pub(super) fn is_request(node: Node) -> bool {
    let [agent, agent_id, input, model] = node.fields(["agent", "agent_id", "input", "model"]);
    agent.get("tools").is_array()
        || ((agent.is_object() || (agent_id.is_string() && !model.is_set())) && input.first().get("role").is_set())
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    let node = record.node;
    match (&*record.kind, &*record.object) {
        ("", "agent.session") => session(out, node),
        ("", "agent.session.turn") => turn(out, node, node, ""),
        ("", "agent") => agent(out, node),
        ("", _) if node.get("required_actions").is_array() => session(out, node),
        ("", _) => {
            request(out, node);
            return Rest::SearchAllBut(&["agent", "input"]);
        }
        (kind, _) if kind.starts_with("agent.") => event(out, node, kind),
        (kind, _) => {
            begin(out, record.session_id, record.turn_id, RecordMeta::default());
            items::item(out, node, kind, Position::Session);
        }
    }
    Rest::Nothing
}

#[inline]
fn begin(out: &mut EventWriter, session_id: Node, turn_id: Node, meta: RecordMeta) {
    let (scope, turn) = (out.session(session_id), out.text(turn_id));
    out.begin(RecordMeta { scope, turn, api: AGENTS, ..meta });
}

fn event(out: &mut EventWriter, node: Node, kind: &str) {
    match kind.strip_prefix("agent.session.").unwrap_or_default() {
        "turn.output_text.delta" => {}
        "turn.item.added" | "turn.item.done" => {
            let [session_id, turn_id, item] = node.fields(["session_id", "turn_id", "item"]);
            let [kind, own_turn] = item.fields(["type", "turn_id"]);
            begin(out, session_id, own_turn.filled_or(turn_id), RecordMeta::default());
            items::item(out, item, &kind.str(), Position::Session);
        }
        "input.tool_result" => tool_result(out, node),
        "input.message" => {
            begin(out, node.get("session_id"), Node::MISSING, RecordMeta::default());
            let from_user = node.get("input").elements().filter(|message| message.get("role").is("user"));
            from_user.for_each(|message| out.user_message(message.get("content")));
        }
        kind @ ("turn.created" | "turn.in_progress" | "turn.completed" | "turn.failed" | "turn.cancelled") => {
            turn(out, node, node.get("turn"), &kind["turn.".len()..]);
        }
        _ => session(out, node.get("session")),
    }
}

fn declare(out: &mut EventWriter, tools: Node, text: Node) {
    out.functions(tools, ToolListUpdate::Replace);
    if text.is_object() {
        out.card(text.get("format"), ToolListUpdate::Card);
    }
}

fn session(out: &mut EventWriter, session: Node) {
    if !session.is_object() {
        return;
    }
    let [id, agent, actions, active, created, status, error] =
        session.fields(["id", "agent", "required_actions", "last_active_at", "created_at", "status", "error"]);
    let [agent_id, model, tools, text, instructions] = agent.fields(["id", "model", "tools", "text", "instructions"]);
    let meta = RecordMeta { time: time::of(active.or(created)), model: out.text(model), ..RecordMeta::default() };
    begin(out, id, Node::MISSING, meta);
    let agent = out.text(agent_id);
    out.emit(Event::SessionStart { agent });
    declare(out, tools, text);
    out.system_prompt(instructions);
    if status.is("failed") {
        out.service_error("the session failed", error, Some(hash(("session", id.raw()))));
    }
    for action in actions.elements() {
        let [kind, turn_id] = action.fields(["type", "turn_id"]);
        begin(out, id, turn_id, meta);
        match &*kind.str() {
            "mcp_approval_request" => approval_request(out, action),
            kind => items::item(out, action, kind, Position::PendingList),
        }
    }
}

/// It holds the arguments of an MCP call, which may never get an item of its own.
fn approval_request(out: &mut EventWriter, action: Node) {
    let [id, request] = action.fields(["request_id", "request"]);
    let [server, name, arguments] = request.fields(["server_label", "name", "arguments"]);
    if name.is_filled() && arguments.is_set() {
        let call = out.call(ToolKind::Mcp, server, name, id, arguments);
        out.emit(Event::Call(Call { content: Content::Provisional, is_pending: true, ..call }));
    }
}

fn turn(out: &mut EventWriter, record: Node, turn: Node, stage: &str) {
    let [id, session_id, subagent, status, error, completed, created] =
        turn.fields(["id", "session_id", "subagent_id", "status", "error", "completed_at", "created_at"]);
    let id = id.filled_or(record.get("turn_id"));
    let is_at = |word: &str| stage == word || status.is(word);
    let meta = RecordMeta { time: time::of(completed.or(created)), ..RecordMeta::default() };
    begin(out, session_id.filled_or(record.get("session_id")), id, meta);
    let has_ended = is_at("completed") || is_at("failed") || is_at("cancelled");
    out.emit(Event::Turn { is_subagent: subagent.is_filled(), has_ended });
    if is_at("failed") {
        out.service_error("the turn failed", error, Some(hash(("turn", id.raw()))));
    }
}

fn tool_result(out: &mut EventWriter, node: Node) {
    let [session_id, turn_id, call_id, success, output, error] =
        node.fields(["session_id", "turn_id", "call_id", "success", "output", "error"]);
    begin(out, session_id, turn_id, RecordMeta::default());
    let text = if success.boolean() == Some(false) { error.filled_or(output) } else { output };
    let result = out.result(call_id, success.boolean(), text);
    let is_misshapen = output.is_set() && !output.is_string() && !is_parts(output);
    out.emit(Event::Result(ToolResult { form: ResultForm::Submitted, is_misshapen, ..result }));
}

/// A saved agent names no session. Its tools serve the items in the log that name none either.
fn agent(out: &mut EventWriter, agent: Node) {
    let [model, tools, text] = agent.fields(["model", "tools", "text"]);
    let model = out.text(model);
    out.begin(RecordMeta { model, api: AGENTS, ..RecordMeta::default() });
    declare(out, tools, text);
}

/// A request that creates or updates a session.
fn request(out: &mut EventWriter, node: Node) {
    let [settings, agent_id, input] = node.fields(["agent", "agent_id", "input"]);
    agent(out, settings);
    if input.is_array() {
        out.request(Request { kind: RequestKind::Setup, ..Request::default() }, |out| {
            out.functions(settings.get("tools"), ToolListUpdate::Replace);
            input.elements().for_each(|item| items::item(out, item, &item.get("type").str(), Position::History));
        });
    }
    // An update's session is only in its URL. Until a snapshot tells, its new tools may be the latest session's.
    if !input.or(agent_id).or(settings.get("model")).is_set() {
        begin(out, Node::MISSING, Node::MISSING, RecordMeta::default());
        out.functions(settings.get("tools"), ToolListUpdate::Add);
        out.emit(Event::Tools(ToolListUpdate::Stale));
    }
}
