//! Chat Completions: responses and their chunks, with the quirks of compatible servers.
//! Requests are in `conversation`.

use super::conversation::FAMILY;
use super::event::*;
use super::{Decoder, Record, time};
use crate::json::{Document, Node};
use crate::schema::Role;
use crate::text::hash;

pub(super) fn decode(out: &mut Decoder, record: &Record) -> bool {
    let node = record.node;
    // The Python SDK's stream helper puts the completion so far beside each chunk, and repeats it in events of its own.
    if record.kind == "chunk" && node.get("snapshot").is_object() {
        return out.search(node.get("chunk"));
    }
    if ["content.d", "refusal.d", "logprobs.", "tool_calls.function."].iter().any(|kind| record.kind.starts_with(kind))
    {
        return true;
    }
    let [id, model, created, choices, error] = node.fields(["id", "model", "created", "choices", "error"]);
    let [message, delta] = choices.first().fields(["message", "delta"]);
    let is_refused = error.get("failed_generation").is_string();
    if !record.object.starts_with("chat.completion") && !message.or(delta).is_object() && !is_refused {
        return false;
    }
    let model = out.text(model);
    out.begin(node, Head { model, time: time::of(created), family: FAMILY, ..Head::default() });
    if is_refused {
        refused(out, error);
    }
    let id = id.string().filter(|id| !id.is_empty());
    for choice in choices.elements() {
        let [index, message, delta, finish] = choice.fields(["index", "message", "delta", "finish_reason"]);
        let stream = hash((FAMILY, &id, index.number().unwrap_or_default() as u64));
        let is_cut = finish.is("length") || finish.is("content_filter") || finish.is("error");
        if message.is_object() && !delta.is_object() {
            whole(out, message, id.as_ref().map(|_| stream), is_cut);
            continue;
        }
        pieces(out, delta, stream, id.is_some());
        if !finish.str().is_empty() {
            out.emit(Event::StreamClose {
                stream: Some(stream),
                ending: if is_cut { Ending::CutOff } else { Ending::Finished },
            });
        }
    }
    true
}

fn whole(out: &mut Decoder, message: Node, response: Option<u64>, is_cut: bool) {
    let origin = |id: Node, place: usize| {
        response.map_or(Origin::New, |response| Origin::Response(call_key(response, &id.str(), place)))
    };
    let content = message.get("content");
    if !calls(out, message, &origin, response.unwrap_or(0)) && content.is_set() && !message.get("refusal").is_set() {
        out.answer(response, [content], if is_cut || content.is("") { Standing::CutOff } else { Standing::Final });
    }
}

/// Emits a message's calls, and says whether it has any. `origin` takes a call's ID and place.
pub(super) fn calls(out: &mut Decoder, message: Node, origin: &dyn Fn(Node, usize) -> Origin, response: u64) -> bool {
    let mut count = 0;
    for (place, (id, body, is_custom)) in calls_in(message).enumerate() {
        let call = call(out, id, body, is_custom, origin(id, place));
        out.emit(Event::Call(Call { response, ..call }));
        count += 1;
    }
    count > 0
}

/// Each call's ID and body, and whether its input is free text.
fn calls_in(message: Node<'_>) -> impl Iterator<Item = (Node<'_>, Node<'_>, bool)> {
    let [calls, legacy] = message.fields(["tool_calls", "function_call"]);
    let calls = calls.elements().map(|call| {
        let [id, function, custom] = call.fields(["id", "function", "custom"]);
        (id, custom.or(function).or(call), custom.is_set())
    });
    calls.chain(legacy.is_object().then_some((Node::MISSING, legacy, false)))
}

fn call(out: &mut Decoder, id: Node, body: Node, is_custom: bool, origin: Origin) -> Call {
    let [name, arguments, input, args] = body.fields(["name", "arguments", "input", "args"]);
    let target = out.target(Role::Function, Node::MISSING, name);
    let call = out.call(target, id, arguments.or(input).or(args), origin);
    Call { state: if is_custom { State::FreeText } else { State::Whole }, ..call }
}

pub(super) fn result(out: &mut Decoder, message: Node, form: Form) {
    let [id, content] = message.fields(["tool_call_id", "content"]);
    let reply = out.reply(id, None, content, form);
    out.emit(Event::Reply(reply));
}

fn pieces(out: &mut Decoder, delta: Node, stream: u64, has_id: bool) {
    let response = if has_id { stream } else { 0 };
    let text = out.joined([delta.get("content")]);
    if !text.is_empty() {
        out.emit(Event::Piece(Piece { stream, response, slot: None, text, part: Part::Text }));
    }
    let slots = delta.get("tool_calls").elements().map(|call| call.get("index").number().map(|index| index as u64));
    for ((id, body, is_custom), slot) in calls_in(delta).zip(slots.chain([None])) {
        let call = call(out, id, body, is_custom, Origin::New);
        let part = Part::Call(Call { arguments: Span::default(), ..call });
        out.emit(Event::Piece(Piece { stream, response, slot, text: call.arguments, part }));
    }
}

/// A server that validates calls itself returns a bad one only as text inside its error.
fn refused(out: &mut Decoder, error: Node) {
    if error.get("code").is("json_validate_failed") {
        return out.answer(None, [error.get("failed_generation")], Standing::Final);
    }
    let text = error.get("failed_generation").str();
    let tagged = text.trim().strip_prefix("<function=").and_then(|rest| {
        let (name, arguments) =
            rest.split_at(rest.find(|character: char| !character.is_alphanumeric() && !"_-.".contains(character))?);
        let arguments =
            arguments.trim_start_matches(['>', ' ', '=']).trim_end_matches("</function>").trim_end_matches('>');
        Some(serde_json::json!({ "name": name, "arguments": arguments }).to_string())
    });
    let parsed = Document::parse(
        tagged.unwrap_or_else(|| text.trim().trim_start_matches("<tool_call>").trim_end_matches("</tool_call>").into()),
    );
    let Some(body) = parsed
        .as_ref()
        .ok()
        .map(|parsed| parsed.root().first().or(parsed.root()))
        .filter(|body| body.get("name").is_string())
    else {
        return out.error("the server refused a call", error, 0);
    };
    let target = out.target(Role::Function, Node::MISSING, body.get("name"));
    let call = out.call(target, Node::MISSING, body.get("arguments").or(body.get("parameters")), Origin::New);
    out.emit(Event::Call(call));
    let reply = out.reply(Node::MISSING, Some(false), error.get("message"), Form::Attached);
    out.emit(Event::Reply(reply));
}
