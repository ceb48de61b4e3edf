//! The attributes of the Vercel AI SDK's own telemetry.

use super::{Attributes, Convention, ToolRun, emit_call, emit_definitions, emit_text, parsed_output, structure};
use crate::formats::EventWriter;
use crate::formats::apis::messages;
use crate::formats::event::Request;
use crate::json::Node;

pub(super) const CONVENTION: Convention = Convention { input, output, tool_run };

fn input(out: &mut EventWriter, span: &Attributes) {
    // Each element is a definition's JSON text.
    if let Some(tools) = structure(span.get("ai.prompt.tools")) {
        emit_definitions(out, &tools.root().elements().collect::<Vec<_>>());
    }
    if let Some(history) = structure(span.get("ai.prompt.messages")) {
        out.request(Request::default(), |out| history.root().elements().for_each(|each| messages::message(out, each)));
    }
}

fn output(out: &mut EventWriter, span: &Attributes) -> bool {
    let (calls, text) = (parsed_output(out, span.get("ai.response.toolCalls")), span.get("ai.response.text"));
    for call in calls.iter().flat_map(|calls| calls.root().elements()) {
        let [name, id, input, args] = call.fields(["toolName", "toolCallId", "input", "args"]);
        emit_call(out, span, [name, id, input.filled_or(args)]);
    }
    emit_text(out, Node::MISSING, [text]);
    calls.is_some() || text.is_set()
}

fn tool_run<'a>(span: &Attributes<'a>) -> Option<ToolRun<'a>> {
    span.get("ai.toolCall.name").is_filled().then(|| ToolRun {
        name: span.get("ai.toolCall.name"),
        id: span.get("ai.toolCall.id"),
        arguments: span.first_of(&["ai.toolCall.args", "ai.toolCall.input"]),
        output: span.first_of(&["ai.toolCall.result", "ai.toolCall.output"]),
    })
}
