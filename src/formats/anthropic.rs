//! Anthropic Messages: responses and their stream events. Requests are in `conversation`.

use super::conversation::FAMILY;
use super::event::*;
use super::{Decoder, Record};
use crate::json::Node;
use crate::schema::Role;
use crate::text::hash;

/// Events do not name their message, so a log has one stream at a time.
const STREAM: u64 = 1;

/// Where a list of blocks stands.
#[derive(Clone, Copy)]
pub(super) struct Blocks<'a> {
    /// The origin of calls, where there is no response to place them in.
    origin: Origin,
    form: Form,
    response: Option<u64>,
    /// Each call's input as the model sent it, by ID, where a transcript has tidied the block's.
    wire_inputs: Node<'a>,
    /// The token limit ended the message in its last block.
    is_cut: bool,
}

impl Blocks<'_> {
    pub fn new(origin: Origin, form: Form) -> Self {
        Self { origin, form, response: None, wire_inputs: Node::MISSING, is_cut: false }
    }
}

/// What a transcript adds to a message, of which each of its lines holds one block.
#[derive(Clone, Copy)]
pub(super) struct Transcript<'a> {
    pub wire_inputs: Node<'a>,
    pub may_answer: bool,
}

pub(super) fn decode(out: &mut Decoder, record: &Record) -> bool {
    let node = record.node;
    let begin = |out: &mut Decoder, model: Node| {
        let model = out.text(model);
        out.begin(node, Head { model, family: FAMILY, ..Head::default() });
    };
    match &*record.kind {
        "message" if node.get("role").is("assistant") && node.get("content").is_array() => {
            begin(out, node.get("model"));
            message(out, node, None);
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
        "content_block_start" | "content_block_delta" | "content_block_stop" | "message_delta" | "message_stop" => {
            begin(out, Node::MISSING);
            stream_event(out, node, &record.kind);
        }
        "ping" => {}
        // The SDK's stream helper repeats each delta in an event of its own.
        "text" | "input_json" | "thinking" | "citation" if node.get("snapshot").exists() => {}
        _ => return false,
    }
    true
}

fn identity(message: Node) -> Option<u64> {
    message.get("id").string().map(|id| hash((FAMILY, id)))
}

fn is_cut(stop_reason: Node) -> bool {
    matches!(&*stop_reason.str(), "max_tokens" | "model_context_window_exceeded" | "server_timeout")
}

/// Whether a message that stopped for this reason was on its way to something else, or refused.
fn is_no_answer(stop_reason: Node) -> bool {
    matches!(&*stop_reason.str(), "tool_use" | "pause_turn" | "refusal")
}

pub(super) fn message(out: &mut Decoder, message: Node, transcript: Option<Transcript>) {
    let [content, incomplete, stop_reason] = message.fields(["content", "incomplete_content", "stop_reason"]);
    let response = identity(message);
    let setting = Blocks {
        response,
        wire_inputs: transcript.map_or(Node::MISSING, |transcript| transcript.wire_inputs),
        is_cut: is_cut(stop_reason) && transcript.is_none() && !incomplete.first().exists(),
        ..Blocks::new(Origin::Item, Form::Echo)
    };
    if blocks(out, content, setting) | blocks(out, incomplete, setting) {
        return out.emit(Event::Retract);
    }
    let standing = match transcript {
        _ if is_no_answer(stop_reason) => return,
        Some(Transcript { may_answer: false, .. }) => return,
        _ if is_cut(stop_reason) => Standing::CutOff,
        Some(_) if !stop_reason.is_set() => Standing::Tentative,
        _ => Standing::Final,
    };
    // Text before a server's own tool leads up to it; the answer is what comes after the last.
    let blocks: Vec<Node> = content.elements().chain(incomplete.elements()).collect();
    let last_run = blocks.rsplit(|block| ends_a_run(&block.get("type").str())).next().unwrap_or_default();
    let texts = last_run.iter().map(|block| block.get("text"));
    if texts.clone().any(|text| !text.str().is_empty()) {
        out.answer(response, texts, standing);
    } else if standing != Standing::Tentative && texts.clone().any(Node::is_string) {
        out.answer(response, texts, Standing::CutOff);
    }
}

fn ends_a_run(kind: &str) -> bool {
    kind.ends_with("tool_result") || kind == "fallback"
}

/// Emits the calls, results and tools in a list of blocks, and says whether the host has a call to run.
pub(super) fn blocks(out: &mut Decoder, content: Node, setting: Blocks) -> bool {
    let mut has_calls = false;
    let mut blocks = content.elements().peekable();
    while let Some(block) = blocks.next() {
        let kind = block.get("type").str();
        let plain_kind = kind.trim_start_matches("incomplete_");
        has_calls |= plain_kind == "tool_use";
        match call(out, block, plain_kind, setting) {
            Some(call) if plain_kind != kind || (setting.is_cut && blocks.peek().is_none()) => {
                out.emit(Event::Call(Call { state: State::CutOff, ..call }))
            }
            Some(call) => out.emit(Event::Call(call)),
            None => other_block(out, block, &kind, setting.form),
        }
    }
    has_calls
}

/// The call that a block is. One to a toolset that the provider defines has no schema, and is none.
fn call(out: &mut Decoder, block: Node, kind: &str, setting: Blocks) -> Option<Call> {
    if kind != "tool_use" && kind != "mcp_tool_use" {
        return None;
    }
    let [id, use_id, name, input, server, partial, toolset] =
        block.fields(["id", "tool_use_id", "name", "input", "server_name", "partial_json", "toolset_name"]);
    if toolset.is_set() {
        return None;
    }
    let (id, target) =
        (id.or(use_id), out.target(if server.is_set() { Role::Mcp } else { Role::Function }, server, name));
    let origin = setting.response.map_or(setting.origin, |response| Origin::Response(call_key(response, &id.str(), 0)));
    // Claude Code keeps input that did not parse under a key of its own.
    let input =
        input.get("__unparsedToolInput").get("raw").or(setting.wire_inputs.get(&id.str())).or(partial).or(input);
    Some(Call { response: setting.response.unwrap_or(0), ..out.call(target, id, input, origin) })
}

fn other_block(out: &mut Decoder, block: Node, kind: &str, form: Form) {
    match kind {
        "tool_result" | "mcp_tool_result" => {
            let [id, content, is_error] = block.fields(["tool_use_id", "content", "is_error"]);
            let reply = out.reply(id, Some(is_error.boolean() != Some(true)), content, form);
            out.emit(Event::Reply(reply));
        }
        // One that only refers to a tool declares nothing.
        "tool_addition" => out.tools(block.get("tool").get("definition"), Role::Function, "", Cover::Added),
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
    let kind = block.get("type").str();
    match call(out, block, &kind, Blocks::new(Origin::New, Form::Echo)) {
        Some(call) => piece(out, slot, Node::MISSING, Part::Call(call)),
        None if kind == "text" => piece(out, slot, block.get("text"), Part::Text),
        None => {
            if ends_a_run(&kind) {
                piece(out, slot, Node::MISSING, Part::NewText);
            }
            other_block(out, block, &kind, Form::Echo);
        }
    }
}

fn stream_event(out: &mut Decoder, node: Node, kind: &str) {
    let [index, block, delta, incomplete] = node.fields(["index", "content_block", "delta", "incomplete"]);
    let [text, json, stop_reason] = delta.fields(["text", "partial_json", "stop_reason"]);
    let slot = index.number().map(|index| index as u64);
    let close = |out: &mut Decoder, ending| out.emit(Event::StreamClose { stream: Some(STREAM), ending });
    match kind {
        "content_block_start" => start_block(out, slot, block),
        "content_block_delta" if json.is_set() => piece(out, slot, json, Part::Arguments),
        "content_block_delta" if text.is_set() => piece(out, slot, text, Part::Text),
        "content_block_stop" if incomplete.boolean() == Some(true) => close(out, Ending::CutOff),
        "content_block_delta" | "content_block_stop" => {}
        _ => {
            if is_no_answer(stop_reason) {
                piece(out, slot, Node::MISSING, Part::NewText);
            }
            close(out, if is_cut(stop_reason) { Ending::CutOff } else { Ending::Finished });
        }
    }
}
