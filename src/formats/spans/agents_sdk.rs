//! The OpenAI Agents SDK's own traces, which are not OpenTelemetry's.

use super::builder::{Header, ReadSpan};
use super::emit_definitions;
use crate::formats::apis::{self, chat, messages};
use crate::formats::event::*;
use crate::formats::{EventWriter, time};
use crate::json::Node;
use crate::schema::ToolKind;
use crate::text::hash;

pub(in crate::formats) fn is_span(node: Node) -> bool {
    let [object, workflow] = node.fields(["object", "workflow_name"]);
    object.is("trace.span") || (object.is("trace") && workflow.exists())
}

pub(in crate::formats) fn read<'a>(out: &mut EventWriter, span: Node<'a>) -> Option<ReadSpan<'a>> {
    let [id, trace, parent, start, end, data, error] =
        span.fields(["id", "trace_id", "parent_id", "started_at", "ended_at", "span_data", "error"]);
    let [kind, model] = data.fields(["type", "model"]);
    let [start, end] = [start, end].map(|time| time::microseconds(time).unwrap_or(0));
    let place = SpanPlace { id: hash(id.raw()), parent: hash(parent.raw()), name: hash(kind.raw()), start, end };
    let kind = match &*kind.str() {
        "function" => SpanKind::Tool,
        "generation" => SpanKind::Model,
        "response" if data.get("response").is_object() => SpanKind::Model,
        _ => return None,
    };
    let header = Header { trace, model, place, kind, ended_in_calls: false, lost_attributes: false };
    let events =
        out.capture(|out| if kind == SpanKind::Tool { function(out, data, error) } else { generation(out, data) });
    Some(ReadSpan { header, events, unread: Vec::new() })
}

/// Its input is the model's own text.
fn function(out: &mut EventWriter, data: Node, error: Node) {
    let [name, input, output] = data.fields(["name", "input", "output"]);
    let mut call = out.call(ToolKind::Function, Node::MISSING, name, Node::MISSING, input.or(Node::MISSING));
    match input.is_set() {
        true if call.arguments.is_empty() => call.arguments = out.put("{}"),
        true => {}
        false => call.content = Content::NotRecorded,
    }
    out.emit(Event::Call(call));
    // A call that waits for approval has a span with neither.
    if output.or(error).is_set() {
        let why = error.get("data").get("error").or(error.get("message"));
        let result = out.result(Node::MISSING, Some(!error.is_set()), why.or(output));
        out.emit(Event::Result(result));
    }
}

fn generation(out: &mut EventWriter, data: Node) {
    let [input, output, tools, response] = data.fields(["input", "output", "tools", "response"]);
    emit_definitions(out, &[tools]);
    out.request(Request::default(), |out| input.elements().for_each(|each| messages::message(out, each)));
    // A streamed turn is recorded as a response of the Responses API.
    for each in output.elements().chain([response]) {
        match each.get("role").is_set() {
            true => chat::whole(out, each, false),
            false => _ = apis::decode(out, each),
        }
    }
}
