//! The OpenInference convention, which flattens messages into numbered attributes.

use super::{
    Attributes, Convention, ToolRun, emit_call, emit_definitions, emit_result, emit_settings, emit_text, structure,
};
use crate::formats::EventWriter;
use crate::formats::event::Request;

pub(super) const CONVENTION: Convention = Convention { input, output, tool_run };

fn input(out: &mut EventWriter, span: &Attributes) {
    let definitions: Vec<_> = span.list("llm.tools").map(|tool| tool.get("tool.json_schema")).collect();
    if span.get("openinference.span.kind").is("LLM") && definitions.is_empty() {
        emit_settings(out, span.get("input.value"));
    }
    emit_settings(out, span.get("llm.invocation_parameters"));
    emit_definitions(out, &definitions);
    if span.has_prefix("llm.input_messages.") {
        out.request(Request::default(), |out| {
            span.list("llm.input_messages").for_each(|each| message(out, span, &each))
        });
    }
}

fn output(out: &mut EventWriter, span: &Attributes) -> bool {
    let has_messages = span.list("llm.output_messages").map(|each| message(out, span, &each)).count() > 0;
    // LangChain's calls that did not parse are only in its own output.
    let own = Some(span.get("output.value")).filter(|own| has_messages && own.raw().contains("invalid_tool_call\\\""));
    if let Some(own) = own.and_then(structure) {
        let message = own.root().at("/generations/0/0/message");
        let invalid = message.get("kwargs").or(message).get("invalid_tool_calls");
        invalid.elements().for_each(|call| emit_call(out, span, call.fields(["name", "id", "args"])));
    }
    has_messages
}

fn message(out: &mut EventWriter, span: &Attributes, message: &Attributes) {
    let [role, content, call_id] =
        ["message.role", "message.content", "message.tool_call_id"].map(|key| message.get(key));
    let parts = message.list("message.contents").filter(|part| !part.get("message_content.type").is("reasoning"));
    let texts: Vec<_> = [content].into_iter().chain(parts.map(|part| part.get("message_content.text"))).collect();
    match texts.iter().find(|text| text.is_set()) {
        Some(text) if call_id.is_filled() || role.is("tool") => emit_result(out, call_id, *text),
        Some(text) => emit_text(out, role, if content.is_filled() { vec![*text] } else { texts }),
        None => {}
    }
    for call in message.list("message.tool_calls") {
        let keys = ["tool_call.function.name", "tool_call.id", "tool_call.function.arguments"];
        emit_call(out, span, keys.map(|key| call.get_even_if_hidden(key)));
    }
    let older_keys = ["message.function_call_name", "", "message.function_call_arguments_json"];
    emit_call(out, span, older_keys.map(|key| message.get_even_if_hidden(key)));
}

fn tool_run<'a>(span: &Attributes<'a>) -> Option<ToolRun<'a>> {
    (span.get("openinference.span.kind").is("TOOL") && span.get("tool.name").is_filled()).then(|| ToolRun {
        name: span.get("tool.name"),
        id: span.first_of(&["tool.id", "tool_call.id"]),
        arguments: span.get("input.value"),
        output: span.get("output.value"),
    })
}
