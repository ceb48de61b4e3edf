//! Claude Code's transcripts, whose lines wrap Anthropic messages.

use super::anthropic::{Blocks, Transcript};
use super::conversation::prompt_of;
use super::event::*;
use super::{Decoder, Record, anthropic, time};
use crate::json::Node;
use crate::schema::Role;
use crate::text::hash;

pub(super) fn decode(out: &mut Decoder, record: &Record) -> bool {
    if !matches!(
        &*record.kind,
        "assistant" | "user" | "api-request-shape" | "attachment" | "system" | "progress" | "result"
    ) {
        return false;
    }
    let node = record.node;
    let [camel, snake, message, timestamp, sidechain, agent, parent] = node.fields([
        "sessionId",
        "session_id",
        "message",
        "timestamp",
        "isSidechain",
        "agentId",
        "parent_tool_use_id",
    ]);
    if !camel.is_set()
        && !(snake.is_set() && (message.get("role").is_set() || node.get("subtype").is_set()))
        && !node.get("shape").is_object()
    {
        return false;
    }
    let is_subagent = sidechain.boolean() == Some(true) || parent.is_set();
    let scope = match out.session(camel.or(snake), Scope::Inherited) {
        Scope::Session { id, .. } if is_subagent => Scope::Session { id, branch: hash(agent.or(parent).raw()) },
        scope => scope,
    };
    // Claude Code writes its own notices as messages from this model.
    let is_own_notice = message.get("model").is("<synthetic>");
    let model = out.text(if is_own_notice { Node::MISSING } else { message.get("model") });
    out.begin(node, Head { scope, model, time: time::of(timestamp), family: "claude-code", ..Head::default() });
    match &*record.kind {
        "assistant" => anthropic::message(
            out,
            message,
            Some(Transcript { wire_inputs: node.get("wireToolInputs"), may_answer: !is_subagent && !is_own_notice }),
        ),
        "user" => {
            anthropic::blocks(out, message.get("content"), Blocks::new(Origin::Item, Form::Echo));
            if let Some(prompt) = prompt_of(message).filter(|_| node.get("isMeta").boolean() != Some(true)) {
                out.prompt(prompt);
            }
        }
        "api-request-shape" => {
            // With a tool search, the model can call tools that the request does not list.
            if let Some(table) = out.table(node.get("shape").get("tools"), Role::Function, "") {
                out.emit(Event::Tools(
                    table,
                    if table.searchable || table.tools.is_empty() { Cover::Partial } else { Cover::Whole },
                ));
            }
        }
        "attachment" => {
            let [tools, surfaced, entries] = node.get("attachment").fields(["tools", "surfacedDefinitions", "entries"]);
            out.tools(tools.or(surfaced).or(entries), Role::Function, "", Cover::Added);
        }
        "result" => out.emit(Event::Settle),
        _ => {}
    }
    true
}
