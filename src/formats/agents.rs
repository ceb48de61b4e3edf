//! OpenAI's Agents API: stream events, input events, sessions, turns, items and saved agents.

use super::decoder::is_parts;
use super::event::*;
use super::items::{self, Setting};
use super::{Decoder, Record, time};
use crate::json::Node;
use crate::schema::Role;
use crate::text::hash;

pub(super) fn decode(out: &mut Decoder, record: &Record) -> bool {
    let node = record.node;
    match (record.kind.strip_prefix("agent."), &*record.object) {
        (Some(kind), _) if kind.starts_with("session.") || kind.starts_with("output.") => event(out, node, kind),
        (_, "agent.session") => session(out, node, node),
        (_, "agent.session.turn") => turn(out, node, node, ""),
        (_, "agent") => request(out, node, node),
        (_, "list") => return page(out, node),
        _ if items::is_item(&record.kind) => return bare_item(out, record),
        _ if record.kind.is_empty() && is_request(node) => {
            request(out, node, node.get("agent"));
            out.search_members(node, &["agent", "input"]);
            out.saw_request = true;
        }
        // Items of other kinds hold commands and their outputs, which are data.
        _ => {
            return (record.kind.ends_with("_call")
                || record.kind == "command_execution"
                || record.kind == "reasoning")
                && node.get("turn_id").is_set();
        }
    }
    true
}

fn begin(out: &mut Decoder, record: Node, session_id: Node, turn_id: Node, head: Head) {
    let (scope, turn) = (out.session(session_id, Scope::Inherited), out.text(turn_id));
    out.begin(record, Head { scope, turn, family: "agents", has_asking_list: true, ..head });
}

fn event(out: &mut Decoder, node: Node, kind: &str) {
    match kind.strip_prefix("session.").unwrap_or_default() {
        "turn.output_text.delta" => {}
        "turn.item.added" | "turn.item.done" => {
            let [session_id, turn_id, item] = node.fields(["session_id", "turn_id", "item"]);
            let [kind, own_turn] = item.fields(["type", "turn_id"]);
            begin(out, node, session_id, own_turn.or(turn_id), Head::default());
            out.item(item, &kind.str(), Setting::Agents);
        }
        "input.tool_result" => tool_result(out, node),
        "input.message" => {
            begin(out, node, node.get("session_id"), Node::MISSING, Head::default());
            node.get("input").elements().for_each(|message| out.item(message, "message", Setting::History));
        }
        kind @ ("turn.created" | "turn.in_progress" | "turn.completed" | "turn.failed" | "turn.cancelled") => {
            turn(out, node, node.get("turn"), &kind["turn.".len()..]);
        }
        _ => session(out, node, node.get("session")),
    }
}

fn session(out: &mut Decoder, record: Node, session: Node) {
    let [id, agent, actions, active, created, status, error] =
        session.fields(["id", "agent", "required_actions", "last_active_at", "created_at", "status", "error"]);
    if !session.is_object() {
        return;
    }
    let [agent_id, model, tools, text] = agent.fields(["id", "model", "tools", "text"]);
    let head = Head { time: time::of(active.or(created)), model: out.text(model), ..Head::default() };
    begin(out, record, id, Node::MISSING, head);
    let agent_id = out.text(agent_id);
    out.emit(Event::Agent(agent_id));
    out.declare(tools, text);
    if status.is("failed") {
        out.error("the session failed", error, hash(("session", id.raw())));
    }
    for action in actions.elements() {
        let [kind, turn_id] = action.fields(["type", "turn_id"]);
        begin(out, record, id, turn_id, head);
        out.item(action, &kind.str(), Setting::Asked);
    }
}

fn turn(out: &mut Decoder, record: Node, turn: Node, stage: &str) {
    let [id, session_id, subagent, status, error, completed, created] =
        turn.fields(["id", "session_id", "subagent_id", "status", "error", "completed_at", "created_at"]);
    let id = id.or(record.get("turn_id"));
    let is_at = |word: &str| stage == word || status.is(word);
    begin(
        out,
        record,
        session_id.or(record.get("session_id")),
        id,
        Head { time: time::of(completed.or(created)), ..Head::default() },
    );
    out.emit(Event::Turn {
        subagent: subagent.is_set(),
        ended: is_at("completed") || is_at("failed") || is_at("cancelled"),
    });
    if is_at("failed") {
        out.error("the turn failed", error, hash(("turn", id.raw())));
    }
}

fn tool_result(out: &mut Decoder, node: Node) {
    let [session_id, turn_id, call_id, success, output, error] =
        node.fields(["session_id", "turn_id", "call_id", "success", "output", "error"]);
    begin(out, node, session_id, turn_id, Head::default());
    let reply = out.reply(
        call_id,
        success.boolean(),
        if success.boolean() == Some(false) { error.or(output) } else { output },
        Form::Submitted,
    );
    out.emit(Event::Reply(Reply { misshapen: output.is_set() && !output.is_string() && !is_parts(output), ..reply }));
}

fn bare_item(out: &mut Decoder, record: &Record) -> bool {
    let [session_id, turn_id] = record.node.fields(["session_id", "turn_id"]);
    if turn_id.is_set() {
        begin(out, record.node, session_id, turn_id, Head::default());
        out.item(record.node, &record.kind, Setting::Agents);
    }
    turn_id.is_set()
}

/// A page inside a wrapper. The framer takes apart one that stands alone.
fn page(out: &mut Decoder, node: Node) -> bool {
    out.count_lines(node);
    out.page(true);
    let data = node.get("data");
    let is_known = out.search(data) || (data.is_array() && !data.first().exists());
    out.page(false);
    is_known
}

fn is_request(node: Node) -> bool {
    let [agent, agent_id, input] = node.fields(["agent", "agent_id", "input"]);
    agent.get("tools").is_array() || (agent.is_object() || agent_id.is_string()) && input.first().get("role").is_set()
}

/// A saved agent, or a request that creates or updates a session. Neither names a session.
fn request(out: &mut Decoder, record: Node, agent: Node) {
    if record.get("required_actions").is_array() {
        return session(out, record, record);
    }
    let [model_name, tools, text] = agent.fields(["model", "tools", "text"]);
    let model = out.text(model_name);
    out.begin(record, Head { model, family: "agents", has_asking_list: true, ..Head::default() });
    out.emit(Event::History { thread: 0 });
    out.declare(tools, text);
    record.get("input").elements().for_each(|item| out.item(item, &item.get("type").str(), Setting::History));
    // An update's session is only in its URL. Until a snapshot tells, its new tools may be the latest session's.
    if record.get("agent").is_object() && !record.get("input").or(record.get("agent_id")).or(model_name).is_set() {
        begin(out, record, Node::MISSING, Node::MISSING, Head::default());
        out.tools(tools, Role::Function, "", Cover::Added);
    }
}
