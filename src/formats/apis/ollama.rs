//! The responses of Ollama's own chat API. Requests are in `messages`.

use super::{Format, MESSAGES, Record, Rest};
use crate::formats::event::*;
use crate::formats::{EventWriter, time};
use crate::json::Node;
use crate::schema::ToolKind;

pub(super) const FORMAT: Format = Format { recognizes, decode };

fn recognizes(record: &Record) -> bool {
    let [done, message] = record.node.fields(["done", "message"]);
    done.boolean().is_some() && message.get("role").is_string()
}

/// A stream's lines are whole responses, so a lone response is read as a stream of one line.
fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    let [model, created, message, done, reason] =
        record.node.fields(["model", "created_at", "message", "done", "done_reason"]);
    let model = out.text(model);
    out.begin(RecordMeta { model, time: time::of(created), api: MESSAGES, ..RecordMeta::default() });
    let (stream, text) =
        (StreamRef::Choice { response: None, choice: 0, has_role: false }, out.text(message.get("content")));
    out.delta(stream, Node::MISSING, text, Part::Text);
    for entry in message.get("tool_calls").elements() {
        let call = call(out, entry);
        out.delta(stream, Node::MISSING, call.arguments, Part::WholeCall(call));
    }
    if done.boolean() == Some(true) {
        let ending = if reason.is("length") { Ending::CutOff } else { Ending::Finished };
        out.emit(Event::Stream(StreamEvent::Close(stream, ending)));
    }
    Rest::SearchAllBut(&["message"])
}

pub(super) fn call(out: &mut EventWriter, entry: Node) -> Call {
    let [name, arguments] = entry.get("function").fields(["name", "arguments"]);
    out.call_with_value(ToolKind::Function, Node::MISSING, name, entry.get("id"), arguments).in_shape(CallShape::Ollama)
}
