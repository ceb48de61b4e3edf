//! Cohere's chat API, version 2: responses and their stream events. Requests are in `messages`.

use super::{Format, MESSAGES, Record, Rest, chat};
use crate::formats::EventWriter;
use crate::formats::event::*;
use crate::json::Node;
use crate::schema::ToolKind;

pub(super) const FORMAT: Format = Format { recognizes, decode };

fn recognizes(record: &Record) -> bool {
    let [finish, message, id] = record.node.fields(["finish_reason", "message", "id"]);
    match &*record.kind {
        "message-start" | "message-end" | "content-delta" | "tool-call-start" => record.node.get("delta").is_object(),
        "tool-call-delta" => record.node.get("delta").get("message").is_object(),
        "" => id.is_string() && message.is_object() && finish.str().starts_with(char::is_uppercase),
        _ => false,
    }
}

fn ending(finish_reason: Node) -> Ending {
    match &*finish_reason.str() {
        "COMPLETE" | "STOP_SEQUENCE" => Ending::Finished,
        "TOOL_CALL" => Ending::NoAnswer,
        _ => Ending::CutOff,
    }
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    out.begin(RecordMeta { api: MESSAGES, ..RecordMeta::default() });
    let [id, message, finish, index, delta] = record.node.fields(["id", "message", "finish_reason", "index", "delta"]);
    let name = ResponseName::of(&id.str());
    let [content, entry] = delta.get("message").fields(["content", "tool_calls"]);
    let [tool, arguments] = entry.get("function").fields(["name", "arguments"]);
    match &*record.kind {
        "" => {
            out.emit(Event::Response(Response { name, is_whole: true, ..Response::default() }));
            chat::whole(out, message, ending(finish) == Ending::CutOff);
        }
        "message-start" => {
            out.emit(Event::Response(Response { name, ..Response::default() }));
            out.emit(Event::Stream(StreamEvent::Open));
        }
        "message-end" => {
            out.emit(Event::Stream(StreamEvent::Close(StreamRef::Unnamed, ending(delta.get("finish_reason")))));
            out.emit(Event::Stream(StreamEvent::Done));
        }
        "tool-call-start" => {
            let call = out.call_with_value(ToolKind::Function, Node::MISSING, tool, entry.get("id"), Node::MISSING);
            out.unnamed_delta(index, arguments, Part::Call(call.in_shape(CallShape::Chat)));
        }
        "content-delta" => out.unnamed_delta(index, content.get("text"), Part::Text),
        _ => out.unnamed_delta(index, arguments, Part::Arguments),
    }
    Rest::Nothing
}
