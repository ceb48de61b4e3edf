//! Anthropic Messages: responses, their stream events, and content blocks. Requests are in `messages`.

use super::{Format, MESSAGES, Record, Rest, bedrock, responses, stops};
use crate::formats::EventWriter;
use crate::formats::event::*;
use crate::json::Node;
use crate::schema::{ToolKind, ToolListUpdate};
use crate::text::hash;

pub(super) const FORMAT: Format = Format { recognizes, decode };

fn recognizes(record: &Record) -> bool {
    let node = record.node;
    match &*record.kind {
        "message" => node.get("role").is("assistant") && node.get("content").is_array() && !responses::is_message(node),
        "message_start" | "message_delta" | "message_stop" | "ping" => true,
        "content_block_start" | "content_block_delta" | "content_block_stop" => true,
        // The SDK's stream helper repeats each delta in an event of its own.
        "text" | "input_json" | "thinking" | "citation" => node.get("snapshot").exists(),
        _ => false,
    }
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    let node = record.node;
    let model = out.text(node.get("message").or(node).get("model"));
    out.begin(RecordMeta { model, api: MESSAGES, ..RecordMeta::default() });
    match &*record.kind {
        "message" => message(out, node, None),
        kind => stream_event(out, node, kind),
    }
    Rest::Nothing
}

/// What a stop reason means for the message's calls and text.
fn ending(reason: Node) -> Ending {
    match &*reason.str() {
        "tool_use" | "pause_turn" | "compaction" | "refusal" => Ending::NoAnswer,
        "max_tokens" | "model_context_window_exceeded" | "server_timeout" => Ending::CutOff,
        "schema_enforcement_failed" => Ending::SchemaFailed,
        _ => Ending::Finished,
    }
}

/// What a transcript adds to a message, of which each of its lines holds one block.
#[derive(Clone, Copy)]
pub(super) struct Transcript<'a> {
    /// Each call's input as the model sent it, by ID, where the transcript has tidied the block's.
    pub wire_inputs: Node<'a>,
}

pub(super) fn message(out: &mut EventWriter, message: Node, transcript: Option<Transcript>) {
    let [id, content, incomplete, stop_reason] = message.fields(["id", "content", "incomplete_content", "stop_reason"]);
    let ending = ending(stop_reason);
    out.emit(Event::Response(Response { name: ResponseName::of(&id.str()), is_whole: true, ..Response::default() }));
    let wire_inputs = transcript.map_or(Node::MISSING, |transcript| transcript.wire_inputs);
    let is_cut = ending == Ending::CutOff && transcript.is_none() && !incomplete.is_filled();
    if has_host_call(content) || has_host_call(incomplete) {
        out.emit(Event::DiscardAnswer);
    }
    if has_host_call(content) || ending == Ending::NoAnswer {
        out.commentary([content]);
    }
    out.tokens(None, message.get("usage"));
    blocks(out, content, wire_inputs, is_cut);
    blocks(out, incomplete, wire_inputs, false);
    if ending == Ending::SchemaFailed {
        report_schema_failure(out, id);
    }
    if stop_reason.is("refusal") {
        stops::refusal(out, message.get("stop_details").get("explanation"), id);
    } else if content.is_array() && !content.is_filled() && !incomplete.is_filled() && stop_reason.is_filled() {
        stops::empty(out, stop_reason, id);
    }
    if ending == Ending::NoAnswer || has_host_call(content) || has_host_call(incomplete) {
        return;
    }
    // Text before a server's own tool leads up to it; the answer is what comes after the last.
    let all: Vec<Node> =
        content.elements().chain(incomplete.elements().filter(|_| ending != Ending::Finished)).collect();
    let last_run = all.rsplit(|block| ends_a_run_of_text(&block.get("type").str())).next().unwrap_or_default();
    let texts = last_run.iter().map(|block| block.get("text"));
    let is_tentative = transcript.is_some() && !stop_reason.is_filled();
    let finality = match (ending, texts.clone().any(Node::is_filled)) {
        (Ending::Finished, true) if is_tentative => Finality::Tentative,
        (Ending::Finished, true) => Finality::Final,
        // A transcript's line may hold only the message's thinking.
        (_, false) if is_tentative || (transcript.is_some() && !texts.clone().any(Node::is_string)) => return,
        _ => Finality::Incomplete,
    };
    out.answer(None, texts, finality);
}

fn report_schema_failure(out: &mut EventWriter, message_id: Node) {
    let key = message_id.is_filled().then(|| hash(("schema", message_id.raw())));
    out.service_error("the service stopped, because the model's output did not fit its schema", Node::MISSING, key);
}

fn ends_a_run_of_text(kind: &str) -> bool {
    kind.ends_with("tool_result") || kind == "fallback"
}

pub(super) fn has_host_call(content: Node) -> bool {
    content.elements().any(|block| matches!(&*block.get("type").str(), "tool_use" | "incomplete_tool_use"))
}

/// Emits the calls, results and tool changes in a list of blocks. `is_cut` says that the token limit ended the last.
pub(super) fn blocks(out: &mut EventWriter, content: Node, wire_inputs: Node, is_cut: bool) {
    let mut blocks = content.elements().chain(Some(content).filter(|only| only.is_object())).peekable();
    while let Some(block) = blocks.next() {
        let kind = block.get("type").str();
        let whole_kind = kind.trim_start_matches("incomplete_");
        let is_cut = whole_kind != kind || (is_cut && blocks.peek().is_none());
        match call(out, block, whole_kind, wire_inputs) {
            Some(call) if is_cut => out.emit(Event::Call(Call { content: Content::CutOff, ..call })),
            Some(call) => out.emit(Event::Call(call)),
            None => other_block(out, block, whole_kind),
        }
    }
}

/// The call that a block is. One to a toolset that the provider defines has no schema, and is none.
pub(super) fn call(out: &mut EventWriter, block: Node, kind: &str, wire_inputs: Node) -> Option<Call> {
    if kind != "tool_use" && kind != "mcp_tool_use" {
        return None;
    }
    let [id, use_id, name, input, server, partial, toolset] =
        block.fields(["id", "tool_use_id", "name", "input", "server_name", "partial_json", "toolset_name"]);
    if toolset.is_filled() || !name.is_set() {
        return None;
    }
    let id = id.filled_or(use_id);
    // Claude Code keeps input that did not parse under a key of its own.
    let input = input.get("__unparsedToolInput").get("raw").or(wire_inputs.get(&id.str())).or(partial.filled_or(input));
    Some(
        out.call(if server.is_filled() { ToolKind::Mcp } else { ToolKind::Function }, server, name, id, input)
            .in_shape(CallShape::Anthropic),
    )
}

fn other_block(out: &mut EventWriter, block: Node, kind: &str) {
    match kind {
        "tool_result" | "mcp_tool_result" => tool_result(out, block),
        "tool_addition" => match block.get("tool") {
            tool if tool.get("definition").is_filled() => out.functions(tool.get("definition"), ToolListUpdate::Add),
            reference => out.tool_references([reference].into_iter(), ToolListUpdate::Restore),
        },
        "tool_removal" => out.tool_references([block.get("tool")].into_iter(), ToolListUpdate::Remove),
        "mcp_tool_listing" => {
            out.tools(block.get("tools"), ToolKind::Mcp, &block.get("mcp_server_name").str(), ToolListUpdate::Add)
        }
        // The summary carries the tool changes of the messages that it replaces.
        "compaction" => blocks(out, block.get("tool_changes"), Node::MISSING, false),
        // The provider's own tools have no schema in the log.
        "tool_use" | "server_tool_use" => out.note_hidden_call(),
        "text" | "thinking" | "redacted_thinking" => {}
        "" if bedrock::block(out, block) => {}
        _ => _ = out.unknown_part(block, "") || block.members().any(|(key, part)| out.unknown_part(part, &key.str())),
    }
}

fn tool_result(out: &mut EventWriter, block: Node) {
    // MCP's sampling has the same block in camel case.
    let [id, camel_id, content, is_error, camel_error, status] =
        block.fields(["tool_use_id", "toolUseId", "content", "is_error", "isError", "status"]);
    let is_interim = status.is("running");
    let has_failed = is_error.or(camel_error).boolean() == Some(true) || status.is("failed");
    let result = out.result(id.or(camel_id), (!is_interim).then_some(!has_failed), content);
    out.emit(Event::Result(ToolResult { is_interim, ..result }));
}

fn start_block(out: &mut EventWriter, index: Node, block: Node) {
    let kind = block.get("type").str();
    match call(out, block, &kind, Node::MISSING) {
        Some(call) => out.unnamed_delta(index, Node::MISSING, Part::Call(call)),
        None if kind == "text" => out.unnamed_delta(index, block.get("text"), Part::Text),
        None if ends_a_run_of_text(&kind) => {
            out.unnamed_delta(index, Node::MISSING, Part::DiscardText);
            other_block(out, block, &kind);
        }
        None => {
            out.emit(Event::ResumeResponse);
            other_block(out, block, &kind);
        }
    }
}

pub(super) fn stream_event(out: &mut EventWriter, node: Node, kind: &str) {
    let [index, block, change, incomplete, message] =
        node.fields(["index", "content_block", "delta", "incomplete", "message"]);
    let [text, json, stop_reason] = change.fields(["text", "partial_json", "stop_reason"]);
    if stop_reason.is("refusal") {
        stops::refusal(out, change.get("stop_details").get("explanation"), Node::MISSING);
    }
    match kind {
        "message_start" => {
            out.emit(Event::Response(Response {
                name: ResponseName::of(&message.get("id").str()),
                ..Response::default()
            }));
            out.emit(Event::Stream(StreamEvent::Open));
            out.tokens(None, message.get("usage"));
            // A call that a program made arrives whole, here.
            message.get("content").elements().for_each(|block| start_block(out, Node::MISSING, block));
        }
        "content_block_start" => {
            out.unnamed_delta(index, Node::MISSING, Part::BlockStart);
            start_block(out, index, block);
        }
        "content_block_delta" if json.is_filled() => out.unnamed_delta(index, json, Part::Arguments),
        "content_block_delta" if text.is_filled() => out.unnamed_delta(index, text, Part::Text),
        "content_block_stop" => out.unnamed_delta(
            index,
            Node::MISSING,
            Part::BlockEnd { is_incomplete: incomplete.boolean() == Some(true) },
        ),
        "message_delta" if stop_reason.is_filled() => {
            let ending = ending(stop_reason);
            if ending == Ending::SchemaFailed {
                report_schema_failure(out, Node::MISSING);
            }
            out.tokens(None, node.get("usage"));
            out.emit(Event::Stream(StreamEvent::Close(StreamRef::Unnamed, ending)));
        }
        "message_stop" => out.emit(Event::Stream(StreamEvent::Done)),
        _ => {}
    }
}
