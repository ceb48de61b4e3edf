//! Anthropic Messages: responses and their stream events. Requests are in `conversation`.

use super::conversation::FAMILY;
use super::event::*;
use super::{Decoder, Record};
use crate::json::Node;
use crate::schema::Role;
use crate::text::hash;

/// Events do not name their message, so a log has one stream at a time.
const STREAM: u64 = 1;

pub(super) fn decode(out: &mut Decoder, record: &Record) -> bool {
    let node = record.node;
    let begin = |out: &mut Decoder, model: Node| {
        let model = out.text(model);
        out.begin(node, Head { model, family: FAMILY, ..Head::default() });
    };
    match &*record.kind {
        "message" if node.get("role").is("assistant") && node.get("content").is_array() => {
            begin(out, node.get("model"));
            message(out, node, Some(Standing::Final));
        }
        "message_start" => {
            let message = node.get("message");
            begin(out, message.get("model"));
            out.emit(Event::StreamOpen { stream: STREAM, response: identity(message).unwrap_or(0) });
            message
                .get("content")
                .elements()
                .enumerate()
                .for_each(|(slot, block)| start_block(out, Some(slot as u64), block));
        }
        "content_block_start" | "content_block_delta" | "message_delta" | "message_stop" => {
            begin(out, Node::MISSING);
            stream_event(out, node, &record.kind);
        }
        "content_block_stop" | "ping" => {}
        _ => return false,
    }
    true
}

fn identity(message: Node) -> Option<u64> {
    message.get("id").string().map(|id| hash((FAMILY, id)))
}

fn is_cut(stop_reason: Node) -> bool {
    stop_reason.is("max_tokens") || stop_reason.is("model_context_window_exceeded")
}

/// A whole message, or in a transcript a part of one. `standing` is that of text with no stop reason, if it can be an answer.
pub(super) fn message(out: &mut Decoder, message: Node, standing: Option<Standing>) {
    let [content, stop_reason] = message.fields(["content", "stop_reason"]);
    let response = identity(message);
    let origin =
        |id: Node| response.map_or(Origin::Item, |response| Origin::Response(call_key(response, &id.str(), 0)));
    let first_event = out.batch.events.len();
    let has_calls = blocks(out, content, &origin, Form::Echo, is_cut(stop_reason));
    for event in &mut out.batch.events[first_event..] {
        if let Event::Call(call) = event {
            call.response = response.unwrap_or(0);
        }
    }
    let standing = match &*stop_reason.str() {
        _ if has_calls => return out.emit(Event::Retract),
        "tool_use" | "pause_turn" | "refusal" => return,
        _ if is_cut(stop_reason) => standing.and(Some(Standing::CutOff)),
        "" => standing,
        _ => standing.and(Some(Standing::Final)),
    };
    // Text before a server's own tool leads up to it; the answer is what comes after the last.
    let blocks: Vec<Node> = content.elements().collect();
    let last_run = blocks.rsplit(|block| block.get("type").str().ends_with("tool_result")).next().unwrap_or_default();
    let text: String =
        last_run.iter().filter(|block| block.get("type").is("text")).map(|block| block.get("text").str()).collect();
    if let Some(standing) = standing.filter(|_| !text.is_empty()) {
        let (key, text) = (response.map_or(0, |response| super::answer_key(response, &text)), out.put(&text));
        out.emit(Event::Answer(Answer { key, text, standing }));
    }
}

/// Emits the calls, results and tools in a list of blocks, and says whether the host has a call to run.
pub(super) fn blocks(
    out: &mut Decoder,
    content: Node,
    origin: &dyn Fn(Node) -> Origin,
    form: Form,
    is_cut: bool,
) -> bool {
    let mut has_calls = false;
    let mut blocks = content.elements().peekable();
    while let Some(block) = blocks.next() {
        match &*block.get("type").str() {
            kind @ ("tool_use" | "mcp_tool_use" | "incomplete_tool_use") => {
                let call = call(out, block, origin(block.get("id")));
                let is_cut = kind == "incomplete_tool_use" || (is_cut && blocks.peek().is_none());
                out.emit(Event::Call(Call { state: if is_cut { State::CutOff } else { State::Whole }, ..call }));
                has_calls |= kind != "mcp_tool_use";
            }
            kind => other_block(out, block, kind, form),
        }
    }
    has_calls
}

fn call(out: &mut Decoder, block: Node, origin: Origin) -> Call {
    let [id, name, input, server, partial] = block.fields(["id", "name", "input", "server_name", "partial_json"]);
    let target = out.target(if server.is_set() { Role::Mcp } else { Role::Function }, server, name);
    // Claude Code keeps input that did not parse under a key of its own.
    out.call(target, id, input.get("__unparsedToolInput").get("raw").or(partial).or(input), origin)
}

fn other_block(out: &mut Decoder, block: Node, kind: &str, form: Form) {
    match kind {
        "tool_result" | "mcp_tool_result" => {
            let [id, content, is_error] = block.fields(["tool_use_id", "content", "is_error"]);
            let reply = out.reply(id, Some(is_error.boolean() != Some(true)), content, form);
            out.emit(Event::Reply(reply));
        }
        "tool_addition" => out.tools(block.get("tool"), Role::Function, "", Cover::Added),
        "mcp_tool_listing" => {
            out.tools(block.get("tools"), Role::Mcp, &block.get("mcp_server_name").str(), Cover::Added)
        }
        _ => {}
    }
}

fn piece(out: &mut Decoder, slot: Option<u64>, text: Node, part: Part) {
    let text = out.text(text);
    out.emit(Event::Piece(Piece { stream: STREAM, response: 0, slot, text, part }));
}

fn start_block(out: &mut Decoder, slot: Option<u64>, block: Node) {
    match &*block.get("type").str() {
        "tool_use" | "mcp_tool_use" => {
            let call = call(out, block, Origin::New);
            piece(out, slot, Node::MISSING, Part::Call(call));
        }
        "text" => piece(out, slot, block.get("text"), Part::Text),
        kind => {
            if kind.ends_with("tool_result") {
                piece(out, slot, Node::MISSING, Part::NewText);
            }
            other_block(out, block, kind, Form::Echo);
        }
    }
}

fn stream_event(out: &mut Decoder, node: Node, kind: &str) {
    let [index, block, delta] = node.fields(["index", "content_block", "delta"]);
    let [text, json, stop_reason] = delta.fields(["text", "partial_json", "stop_reason"]);
    let slot = index.number().map(|index| index as u64);
    match kind {
        "content_block_start" => start_block(out, slot, block),
        "content_block_delta" if json.is_set() => piece(out, slot, json, Part::Arguments),
        "content_block_delta" if text.is_set() => piece(out, slot, text, Part::Text),
        "content_block_delta" => {}
        _ => {
            if stop_reason.is("pause_turn") || stop_reason.is("refusal") {
                piece(out, slot, Node::MISSING, Part::NewText);
            }
            out.emit(Event::StreamClose {
                stream: Some(STREAM),
                ending: if is_cut(stop_reason) { Ending::CutOff } else { Ending::Finished },
            });
        }
    }
}
