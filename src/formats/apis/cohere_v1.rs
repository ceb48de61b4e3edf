//! Cohere's chat API, version 1. Its calls have no IDs, and its tools list parameters with Python's type names.

use serde_json::{Map, Value, json};

use super::{Format, MESSAGES, Record, Rest};
use crate::formats::EventWriter;
use crate::formats::event::*;
use crate::json::{Document, Node};
use crate::schema::{ToolKind, ToolListUpdate};
use crate::text::hash;

pub(super) const FORMAT: Format = Format { recognizes, decode };

fn recognizes(record: &Record) -> bool {
    let [message, tools, history, results, generation, text, event, is_finished] = record.node.fields([
        "message",
        "tools",
        "chat_history",
        "tool_results",
        "generation_id",
        "text",
        "event_type",
        "is_finished",
    ]);
    let has_own_field = tools.first().get("parameter_definitions").exists()
        || history.first().get("role").str().starts_with(char::is_uppercase)
        || results.first().get("call").is_object();
    (generation.is_string()
        && text.is_string()
        && record.node.fields(["finish_reason", "tool_calls"]).iter().any(|own| own.exists()))
        || (event.is_string() && is_finished.exists())
        || (has_own_field && (message.is_string() || results.is_array()))
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    let [event, generation, model, whole] = record.node.fields(["event_type", "generation_id", "model", "response"]);
    let model = out.text(model);
    out.begin(RecordMeta { model, api: MESSAGES, ..RecordMeta::default() });
    match &*event.str() {
        "" if generation.is_set() => response(out, record.node),
        "" => request(out, record.node),
        "stream-start" => {
            out.emit(Event::Response(Response { name: ResponseName::of(&generation.str()), ..Response::default() }))
        }
        "tool-calls-generation" => {
            out.emit(Event::ResumeResponse);
            calls(out, record.node.get("tool_calls"));
        }
        "stream-end" => response(out, whole),
        _ => {}
    }
    Rest::Nothing
}

fn calls(out: &mut EventWriter, list: Node) {
    for entry in list.elements() {
        let [name, parameters] = entry.fields(["name", "parameters"]);
        let call = out.call_with_value(ToolKind::Function, Node::MISSING, name, Node::MISSING, parameters);
        out.emit(Event::Call(call));
    }
}

fn response(out: &mut EventWriter, response: Node) {
    let [id, text, list, finish] = response.fields(["generation_id", "text", "tool_calls", "finish_reason"]);
    out.emit(Event::Response(Response { name: ResponseName::of(&id.str()), is_whole: true, ..Response::default() }));
    calls(out, list);
    if !list.is_filled() {
        out.answer(None, [text], if finish.is("COMPLETE") { Finality::Final } else { Finality::Incomplete });
    }
}

fn request(out: &mut EventWriter, node: Node) {
    let [message, history, tools, results, format] =
        node.fields(["message", "chat_history", "tools", "tool_results", "response_format"]);
    let fingerprint = hash([message, history, results].map(Node::raw_hash));
    out.request(Request { fingerprint, ..Request::default() }, |out| {
        let definitions = Value::from_iter(tools.elements().map(definition)).to_string();
        Document::parse(definitions).iter().for_each(|list| out.functions(list.root(), ToolListUpdate::Replace));
        out.card(format, ToolListUpdate::Card);
        for turn in history.elements().chain([node]) {
            let [role, message, list, results] = turn.fields(["role", "message", "tool_calls", "tool_results"]);
            if message.is_filled() && (role.is("USER") || !role.is_set()) {
                out.user_message(message);
            }
            calls(out, list);
            for result in results.elements() {
                let outputs = result.get("outputs");
                let output = if outputs.elements().count() == 1 { outputs.first() } else { outputs };
                let result = out.result(Node::MISSING, None, output);
                out.emit(Event::Result(result));
            }
        }
    });
}

fn definition(tool: Node) -> Value {
    let parameters = tool.get("parameter_definitions").members();
    let is_required = |parameter: Node| parameter.get("required").boolean() == Some(true);
    let required: Vec<_> =
        parameters.clone().filter(|(_, own)| is_required(*own)).map(|(name, _)| name.str()).collect();
    let properties: Map<String, Value> = parameters
        .map(|(name, parameter)| {
            let kind = match parameter.get("type").str().to_ascii_lowercase().split('[').next() {
                Some("str" | "string") => "string",
                Some("int" | "integer") => "integer",
                Some("float" | "number") => "number",
                Some("bool" | "boolean") => "boolean",
                Some("list" | "array") => "array",
                Some("dict" | "object") => "object",
                _ => return (name.str().into(), json!({})),
            };
            let kinds = if is_required(parameter) { json!(kind) } else { json!([kind, "null"]) };
            (name.str().into(), json!({ "type": kinds }))
        })
        .collect();
    json!({"name": tool.get("name").str(), "parameters": {"type": "object", "properties": properties, "required": required}})
}
