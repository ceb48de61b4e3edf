//! Gemini's Interactions API: responses, their stream events, and the input of a request.
//! A request cannot be told from one to Responses, so `responses` reads its settings.

use super::{Format, RESPONSES, Record, Rest};
use crate::formats::event::*;
use crate::formats::{EventWriter, time};
use crate::json::Node;
use crate::schema::{ToolKind, ToolListUpdate};

pub(super) const FORMAT: Format = Format { recognizes, decode };

fn recognizes(record: &Record) -> bool {
    let [event, steps, status, model, interaction, step, delta] =
        record.node.fields(["event_type", "steps", "status", "model", "interaction", "step", "delta"]);
    let is_step = |step: Node| is_own_step(&step.get("type").str()) || step.get("arguments").is_object();
    match &*event.str() {
        "" => {
            record.object == "interaction"
                || (status.is_string() && model.is_string() && steps.is_filled() && steps.elements().all(is_step))
        }
        "step.start" | "step.delta" | "content.delta" => step.or(delta).get("type").is_string(),
        "step.stop" | "content.start" | "content.stop" => record.node.get("index").is_set(),
        event => event.starts_with("interaction.") && interaction.or(record.node.get("interaction_id")).is_set(),
    }
}

/// Whether Responses has no item of this type.
pub(super) fn is_own_step(kind: &str) -> bool {
    matches!(kind, "user_input" | "model_output" | "function_result" | "thought")
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    let [event, inner] = record.node.fields(["event_type", "interaction"]);
    let interaction = inner.or(record.node);
    let [id, model, created, previous, status] =
        interaction.fields(["id", "model", "created", "previous_interaction_id", "status"]);
    let model = out.text(model);
    out.begin(RecordMeta { model, time: time::of(created), api: RESPONSES, ..RecordMeta::default() });
    let previous_response = ResponseName::of(&previous.str()).map(|name| name.hash);
    let response = Response { name: ResponseName::of(&id.str()), previous_response, is_whole: false };
    match &*event.str() {
        "" if status.is("in_progress") => out.emit(Event::Response(response)),
        "" => {
            out.emit(Event::Response(Response { is_whole: true, ..response }));
            whole(out, interaction);
        }
        "interaction.created" | "interaction.start" => {
            out.emit(Event::Response(response));
            out.emit(Event::Stream(StreamEvent::Open));
        }
        "interaction.completed" | "interaction.complete" => {
            let is_whole = !matches!(&*status.str(), "incomplete" | "failed" | "cancelled");
            let ending = if is_whole { Ending::Finished } else { Ending::CutOff };
            out.emit(Event::Stream(StreamEvent::Close(StreamRef::Unnamed, ending)));
            out.emit(Event::Stream(StreamEvent::Done));
        }
        _ => fragment(out, record.node),
    }
    Rest::SearchAllBut(&[
        "interaction",
        "steps",
        "outputs",
        "step",
        "delta",
        "input",
        "tools",
        "output_text",
        "system_instruction",
    ])
}

pub(super) fn call(out: &mut EventWriter, step: Node) -> Call {
    let [name, id, arguments, args] = step.fields(["name", "id", "arguments", "args"]);
    out.call_with_value(ToolKind::Function, Node::MISSING, name, id, arguments.or(args))
        .in_shape(CallShape::GeminiInteractions)
}

fn whole(out: &mut EventWriter, interaction: Node) {
    let [steps, outputs, tools, status] = interaction.fields(["steps", "outputs", "tools", "status"]);
    out.functions(tools, ToolListUpdate::Echo);
    // One that is fetched later starts with its input, which the log has elsewhere.
    let all: Vec<Node> = steps.or(outputs).elements().collect();
    let is_input = |step: &Node| matches!(&*step.get("type").str(), "user_input" | "function_result");
    let own = all.rsplit(is_input).next().unwrap_or_default();
    let calls: Vec<&Node> = own.iter().filter(|step| step.get("type").is("function_call")).collect();
    for step in &calls {
        let call = call(out, **step);
        out.emit(Event::Call(call));
    }
    let texts = own.iter().filter_map(|step| match &*step.get("type").str() {
        "text" => Some(step.get("text")),
        "model_output" => Some(step.get("content")),
        _ => None,
    });
    if calls.is_empty() && texts.clone().next().is_some() {
        out.answer(None, texts, if status.is("completed") { Finality::Final } else { Finality::Incomplete });
    }
}

fn fragment(out: &mut EventWriter, event: Node) {
    let [index, step, delta] = event.fields(["index", "step", "delta"]);
    let body = step.or(delta);
    match &*body.get("type").str() {
        "function_call" => {
            let call = call(out, body);
            out.unnamed_delta(index, Node::MISSING, Part::Call(call));
        }
        "arguments_delta" => out.unnamed_delta(index, body.get("arguments"), Part::Arguments),
        "text" | "model_output" => {
            let text = out.joined([body.get("text").or(body.get("content"))]);
            out.delta(StreamRef::Unnamed, index, text, Part::Text);
        }
        _ => {}
    }
}

/// Emits an element of a request's input, and says whether it is one that Responses does not have.
pub(super) fn input_item(out: &mut EventWriter, item: Node) -> bool {
    let [kind, role, content, call_id, id, result, is_error] =
        item.fields(["type", "role", "content", "call_id", "id", "result", "is_error"]);
    let is_function_part = |part: Node| part.get("type").str().starts_with("function_");
    match &*kind.str() {
        "user_input" => out.user_message(content),
        "model_output" => out.replayed_text(content, false),
        "function_result" | "function_response" => {
            let succeeded = is_error.boolean().map(|is_error| !is_error);
            let result = out.result(call_id.or(id), succeeded, result.or(item.get("response")));
            out.emit(Event::Result(result));
        }
        // The first version puts calls and results inside turns.
        "" if role.is("model") || content.elements().any(is_function_part) => {
            out.replayed_text(content, false);
            for part in content.elements().filter(|part| is_function_part(*part)) {
                if !input_item(out, part) {
                    let call = call(out, part);
                    out.emit(Event::Call(call));
                }
            }
        }
        kind => return kind == "thought",
    }
    true
}
