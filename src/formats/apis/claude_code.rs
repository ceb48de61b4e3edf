//! Claude Code's transcripts and the Claude Agent SDK's messages, which wrap Anthropic's.

use super::anthropic::{self, Transcript};
use super::{Format, Record, Rest, TRANSCRIPT, messages};
use crate::formats::event::*;
use crate::formats::{EventWriter, time, tools};
use crate::json::Node;
use crate::schema::ToolListUpdate;
use crate::text::hash;

pub(super) const FORMAT: Format = Format { recognizes, decode };

/// These types are common words, so each needs a field of its own too.
fn recognizes(record: &Record) -> bool {
    let has = |key: &str| record.node.get(key).is_set();
    let has_own_field = match &*record.kind {
        "api-request-shape" => return record.node.get("shape").is_object(),
        "assistant" | "user" => record.node.get("message").get("role").is_set(),
        "system" | "result" => has("subtype") || has("uuid"),
        "attachment" => has("attachment"),
        "progress" => has("data"),
        "stream_event" => has("event"),
        "rate_limit_event" | "conversation_reset" | "tool_progress" | "tool_use_summary" => true,
        _ => false,
    };
    has_own_field && (has("sessionId") || has("session_id"))
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    let node = record.node;
    let [camel_id, snake_id, message, timestamp, sidechain, agent, parent, event] = node.fields([
        "sessionId",
        "session_id",
        "message",
        "timestamp",
        "isSidechain",
        "agentId",
        "parent_tool_use_id",
        "event",
    ]);
    let is_subagent = sidechain.boolean() == Some(true) || parent.is_filled();
    let scope = match out.session(camel_id.filled_or(snake_id)) {
        Scope::Session { id, .. } if is_subagent => {
            Scope::Session { id, subagent: Some(hash(agent.or(parent).raw()) as u32) }
        }
        scope => scope,
    };
    let model = message.or(event.get("message")).get("model");
    // Claude Code writes its own notices, such as an API error, as messages from this model.
    let is_own_notice = model.is("<synthetic>") || node.get("error").is_filled();
    let model = out.text(if is_own_notice { Node::MISSING } else { model });
    out.begin(RecordMeta { scope, model, time: time::of(timestamp), api: TRANSCRIPT, ..RecordMeta::default() });
    match &*record.kind {
        "assistant" if is_own_notice => anthropic::blocks(out, message.get("content"), Node::MISSING, false),
        "assistant" => anthropic::message(out, message, Some(Transcript { wire_inputs: node.get("wireToolInputs") })),
        "user" => {
            let content = message.get("content");
            anthropic::blocks(out, content, Node::MISSING, false);
            match node.get("isMeta").boolean() {
                _ if messages::is_tool_result(content) => {}
                // Claude Code wrote it, as when it expands a slash command.
                Some(true) => out.system_prompt(content),
                _ => out.user_message(content),
            }
        }
        "stream_event" => anthropic::stream_event(out, event, &event.get("type").str()),
        "api-request-shape" => request_shape(out, node.get("shape").get("tools")),
        "attachment" => {
            let [tools, surfaced, entries] = node.get("attachment").fields(["tools", "surfacedDefinitions", "entries"]);
            out.functions(tools.or(surfaced).or(entries), ToolListUpdate::Add);
        }
        "result" => {
            result(out, node.get("structured_output"));
            return Rest::SearchAllBut(&[
                "result",
                "structured_output",
                "permission_denials",
                "deferred_tool_use",
                "errors",
            ]);
        }
        _ => {}
    }
    Rest::Nothing
}

fn request_shape(out: &mut EventWriter, list: Node) {
    // With a tool search, the model can call tools that the request does not list.
    if tools::has_tool_search(list) || !list.is_filled() {
        out.functions(list, ToolListUpdate::Add);
        out.emit(Event::Tools(ToolListUpdate::Incomplete));
    } else {
        out.functions(list, ToolListUpdate::Replace);
    }
}

fn result(out: &mut EventWriter, structured_output: Node) {
    if !structured_output.is_set() {
        return out.emit(Event::ConfirmAnswer);
    }
    let text = out.put(structured_output.raw());
    out.emit(Event::Answer(Answer { message: None, text, finality: Finality::Replacement }));
}
