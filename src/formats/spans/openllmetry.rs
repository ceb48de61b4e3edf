//! The OpenLLMetry convention, which flattens messages into numbered attributes.

use super::{Attributes, Convention, emit_call, emit_result, emit_text, structure};
use crate::formats::EventWriter;
use crate::formats::event::Request;
use crate::json::{Document, Node};

pub(super) const CONVENTION: Convention = Convention { input, output, tool_run: |_| None };

fn input(out: &mut EventWriter, span: &Attributes) {
    let functions: Vec<[Node; 2]> = span
        .list("llm.request.functions")
        .map(|function| [function.get("name"), function.first_of(&["parameters", "input_schema", "arguments"])])
        .collect();
    let definition = |[name, schema]: &[Node; 2]| {
        Document::parse_record(format!(
            r#"{{"name":{},"parameters":{}}}"#,
            name.raw(),
            structure(*schema)?.root().raw()
        ))
        .ok()
    };
    out.tools_with_schemas(functions.as_flattened(), || functions.iter().filter_map(definition).collect());
    if span.has_prefix("gen_ai.prompt.") {
        out.request(Request::default(), |out| span.list("gen_ai.prompt").for_each(|each| message(out, span, &each)));
    }
}

fn output(out: &mut EventWriter, span: &Attributes) -> bool {
    span.list("gen_ai.completion").map(|each| message(out, span, &each)).count() > 0
}

fn message(out: &mut EventWriter, span: &Attributes, message: &Attributes) {
    let [role, content, call_id] = ["role", "content", "tool_call_id"].map(|key| message.get(key));
    if call_id.is_filled() || role.is("tool") {
        emit_result(out, call_id, content);
    } else if content.is_filled() && !role.is("thinking") {
        emit_text(out, role, [content]);
    }
    for call in message.list("tool_calls") {
        let [name, arguments] = [["name", "function.name"], ["arguments", "function.arguments"]]
            .map(|[own, nested]| call.get(own).or(call.get(nested)));
        emit_call(out, span, [name, call.get("id"), arguments]);
    }
    emit_call(out, span, ["function_call.name", "", "function_call.arguments"].map(|key| message.get(key)));
}
