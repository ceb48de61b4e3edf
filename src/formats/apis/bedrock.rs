//! Bedrock Converse: responses, their stream events, and content blocks. Requests are in `messages`.

use super::{Format, MESSAGES, Record, Rest, stops};
use crate::formats::EventWriter;
use crate::formats::event::*;
use crate::json::Node;
use crate::schema::ToolKind;

pub(super) const FORMAT: Format = Format { recognizes, decode };

const EVENTS: [&str; 5] = ["messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop", "messageStop"];

fn recognizes(record: &Record) -> bool {
    let node = record.node;
    record.kind.is_empty()
        && (node.fields(EVENTS).iter().any(|event| event.is_object())
            || (node.get("stopReason").is_string() && node.get("output").get("message").is_object()))
}

fn ending(stop_reason: Node) -> Ending {
    match &*stop_reason.str() {
        "end_turn" | "stop_sequence" => Ending::Finished,
        "max_tokens" | "model_context_window_exceeded" => Ending::CutOff,
        _ => Ending::NoAnswer,
    }
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    out.begin(RecordMeta { api: MESSAGES, ..RecordMeta::default() });
    let content = record.node.get("output").get("message").get("content");
    if !content.exists() {
        stream_event(out, record.node);
        return Rest::Nothing;
    }
    out.emit(Event::Response(Response { is_whole: true, ..Response::default() }));
    out.tokens(None, record.node.get("usage"));
    if has_host_call(content) {
        out.commentary([content]);
    }
    content.elements().for_each(|each| _ = block(out, each));
    let reason = record.node.get("stopReason");
    if reason.is("content_filtered") || reason.is("guardrail_intervened") {
        stops::refusal(out, reason, Node::MISSING);
    } else if !content.is_filled() {
        stops::empty(out, reason, Node::MISSING);
    }
    let texts = content.elements().map(|block| block.get("text"));
    match ending(record.node.get("stopReason")) {
        Ending::CutOff if content.elements().last().is_some_and(|last| is_host_call(last.get("toolUse"))) => {
            out.note_early_end()
        }
        _ if has_host_call(content) => {}
        Ending::Finished if texts.clone().any(Node::is_filled) => out.answer(None, texts, Finality::Final),
        Ending::Finished | Ending::CutOff => out.answer(None, texts, Finality::Incomplete),
        _ => {}
    }
    Rest::Nothing
}

fn is_host_call(tool_use: Node) -> bool {
    tool_use.is_object() && !tool_use.get("type").is("server_tool_use")
}

pub(super) fn has_host_call(content: Node) -> bool {
    content.elements().any(|block| is_host_call(block.get("toolUse")))
}

pub(super) fn call(out: &mut EventWriter, tool_use: Node) -> Call {
    let [name, id, input] = tool_use.fields(["name", "toolUseId", "input"]);
    out.call_with_value(ToolKind::Function, Node::MISSING, name, id, input).in_shape(CallShape::Bedrock)
}

/// Emits the call or the result that a content block is, and says whether it is either.
pub(super) fn block(out: &mut EventWriter, block: Node) -> bool {
    let [tool_use, result] = block.fields(["toolUse", "toolResult"]);
    if is_host_call(tool_use) {
        let call = call(out, tool_use);
        out.emit(Event::Call(call));
    } else if tool_use.is_object() {
        out.note_hidden_call();
    } else if result.is_object() {
        let [id, content, status] = result.fields(["toolUseId", "content", "status"]);
        let only = content.first().fields(["text", "json"]).into_iter().find(|part| part.is_set());
        let output = only.filter(|_| content.elements().count() == 1).unwrap_or(content);
        let result = out.result(id, status.is_filled().then(|| status.is("success")), output);
        out.emit(Event::Result(result));
    }
    tool_use.is_object() || result.is_object()
}

fn stream_event(out: &mut EventWriter, node: Node) {
    let [message_start, start, change, stop, message_stop] = node.fields(EVENTS);
    let index = start.or(change).or(stop).get("contentBlockIndex");
    let [text, tool_use] = change.get("delta").fields(["text", "toolUse"]);
    if message_start.is_object() {
        out.emit(Event::Response(Response::default()));
        out.emit(Event::Stream(StreamEvent::Open));
    } else if is_host_call(start.get("start").get("toolUse")) {
        let call = call(out, start.get("start").get("toolUse"));
        out.unnamed_delta(index, Node::MISSING, Part::Call(call));
    } else if tool_use.get("input").is_filled() {
        out.unnamed_delta(index, tool_use.get("input"), Part::Arguments);
    } else if text.is_filled() {
        out.unnamed_delta(index, text, Part::Text);
    } else if message_stop.is_object() {
        out.emit(Event::Stream(StreamEvent::Close(StreamRef::Unnamed, ending(message_stop.get("stopReason")))));
        out.emit(Event::Stream(StreamEvent::Done));
    }
}
