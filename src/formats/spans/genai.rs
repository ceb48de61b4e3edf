//! OpenTelemetry's own GenAI convention, with what pydantic-ai adds to it.

use super::{
    Attributes, Convention, ToolRun, emit_call, emit_definitions, emit_result, emit_text, parsed_output, structure,
};
use crate::formats::EventWriter;
use crate::formats::event::Request;
use crate::json::Node;

pub(super) const CONVENTION: Convention = Convention { input, output, tool_run };

fn input(out: &mut EventWriter, span: &Attributes) {
    let (definitions, parameters) = (span.get("gen_ai.tool.definitions"), span.get("model_request_parameters"));
    emit_definitions(out, &[definitions]);
    let is_needed = !definitions.is_filled() || parameters.raw().contains(r#"\"json_schema\""#);
    if let Some(parameters) = is_needed.then(|| structure(parameters)).flatten() {
        let [functions, output_tools, mode, card] =
            parameters.root().fields(["function_tools", "output_tools", "output_mode", "output_object"]);
        emit_definitions(out, &[functions, output_tools]);
        if mode.is("native") || mode.is("prompted") {
            out.bare_card(card.get("json_schema"));
        }
    }
    if let Some(parts) = out.keeps_details.then(|| structure(span.get("gen_ai.system_instructions"))).flatten() {
        parts.root().elements().for_each(|part| out.system_prompt(part.get("content")));
    }
    if let Some(history) = structure(span.first_of(&["gen_ai.input.messages", "pydantic_ai.all_messages"])) {
        out.request(Request::default(), |out| history.root().elements().for_each(|each| message(out, span, each)));
    }
}

fn output(out: &mut EventWriter, span: &Attributes) -> bool {
    let messages = parsed_output(out, span.get("gen_ai.output.messages"));
    messages.inspect(|messages| messages.root().elements().for_each(|each| message(out, span, each))).is_some()
}

fn message(out: &mut EventWriter, span: &Attributes, message: Node) {
    let [role, parts, finish] = message.fields(["role", "parts", "finish_reason"]);
    if !finish.is("length") && !finish.is("error") {
        let texts = parts.elements().filter(|part| part.get("type").is("text")).map(|part| part.get("content"));
        emit_text(out, role, texts);
    }
    for part in parts.elements() {
        let [kind, id, name, arguments, response, result, builtin] =
            part.fields(["type", "id", "name", "arguments", "response", "result", "builtin"]);
        match &*kind.str() {
            // The provider runs its own tools, and they have no schema.
            _ if builtin.boolean() == Some(true) => {}
            "tool_call" => emit_call(out, span, [name, id, arguments]),
            "tool_call_response" if out.is_in_request() => emit_result(out, id, response.or(result)),
            "text" | "tool_call_response" | "server_tool_call" | "server_tool_call_response" => {}
            _ => _ = out.unknown_part(part, ""),
        }
    }
}

fn tool_run<'a>(span: &Attributes<'a>) -> Option<ToolRun<'a>> {
    // Google ADK adds a span that sums up the parallel calls.
    let name = Some(span.get("gen_ai.tool.name")).filter(|name| name.is_filled() && !name.is("(merged tools)"))?;
    let has_messages = span.has("gen_ai.output.messages") && !span.get("gen_ai.operation.name").is("execute_tool");
    (!has_messages).then(|| ToolRun {
        name,
        id: span.get("gen_ai.tool.call.id"),
        arguments: span.first_of(&[
            "gen_ai.tool.call.arguments",
            "gcp.vertex.agent.tool_call_args",
            "tool_arguments",
            "traceloop.entity.input",
        ]),
        output: span.first_of(&[
            "gen_ai.tool.call.result",
            "gcp.vertex.agent.tool_response",
            "tool_response",
            "traceloop.entity.output",
        ]),
    })
}
