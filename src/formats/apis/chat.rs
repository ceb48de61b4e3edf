//! Chat Completions: responses and their chunks, with the quirks of compatible servers.
//! Requests are in `messages`.

use super::{Format, MESSAGES, Record, Rest, stops};
use crate::formats::event::*;
use crate::formats::{EventWriter, time};
use crate::json::{Document, Node};
use crate::schema::ToolKind;

pub(super) const FORMAT: Format = Format { recognizes, decode };

/// The Python SDK's stream helper repeats each chunk in events of its own.
fn is_helper_event(kind: &str) -> bool {
    ["content.d", "refusal.d", "logprobs.", "tool_calls.function."].iter().any(|start| kind.starts_with(start))
}

fn recognizes(record: &Record) -> bool {
    let [choices, error, snapshot] = record.node.fields(["choices", "error", "snapshot"]);
    let [message, delta] = choices.first().fields(["message", "delta"]);
    (record.object.starts_with("chat.completion") && !record.object.ends_with("deleted"))
        || message.or(delta).is_object()
        || error.get("failed_generation").is_string()
        || (record.kind == "chunk" && snapshot.is_object())
        || is_helper_event(&record.kind)
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    if is_helper_event(&record.kind) {
        return Rest::Nothing;
    }
    let node = if record.kind == "chunk" { record.node.get("chunk").or(record.node) } else { record.node };
    let [id, model, created, choices, error, usage] =
        node.fields(["id", "model", "created", "choices", "error", "usage"]);
    let model = out.text(model);
    out.begin(RecordMeta { model, time: time::of(created), api: MESSAGES, ..RecordMeta::default() });
    let name = ResponseName::of(&id.str());
    let is_whole = |choice: Node| {
        let [message, delta] = choice.fields(["message", "delta"]);
        // Some servers send both: an empty delta beside a whole message, or the message so far beside each delta.
        message.is_object() && !(delta.is_object() && (record.object.ends_with("chunk") || has_content(delta)))
    };
    let is_refused = error.get("failed_generation").is_string();
    if is_refused || choices.elements().any(is_whole) {
        out.emit(Event::Response(Response { name, is_whole: true, ..Response::default() }));
    }
    out.tokens(name, usage);
    if is_refused {
        refused(out, error);
    }
    for choice in choices.elements() {
        let [index, message, delta, finish] = choice.fields(["index", "message", "delta", "finish_reason"]);
        let is_cut = matches!(&*finish.str(), "length" | "content_filter" | "error");
        let refusal = message.or(delta).get("refusal");
        if refusal.is_filled() || finish.is("content_filter") {
            // A stream has the refusal's text only in pieces.
            stops::refusal(out, if is_whole(choice) { refusal.filled_or(finish) } else { finish }, id);
        } else if is_whole(choice) && finish.is_filled() && is_empty(message) {
            stops::empty(out, finish, id);
        }
        if is_whole(choice) {
            whole(out, message, is_cut);
            continue;
        }
        let choice = index.number().unwrap_or_default() as u32;
        let stream = StreamRef::Choice { response: name, choice, has_role: delta.get("role").is_filled() };
        deltas(out, delta, stream);
        if finish.is_filled() {
            out.emit(Event::Stream(StreamEvent::Close(stream, if is_cut { Ending::CutOff } else { Ending::Finished })));
        }
    }
    Rest::Nothing
}

fn is_empty(message: Node) -> bool {
    !has_content(message) && !message.fields(["audio", "images", "tool_calls"]).into_iter().any(Node::is_filled)
}

fn has_content(message: Node) -> bool {
    message.get("content").is_filled() || has_calls(message)
}

pub(in crate::formats) fn whole(out: &mut EventWriter, message: Node, is_cut: bool) {
    let [content, refusal] = message.fields(["content", "refusal"]);
    if has_calls(message) {
        out.commentary([content]);
    }
    calls(out, message);
    if is_cut && has_calls(message) {
        out.note_early_end();
    }
    if !has_calls(message) && content.is_set() && !refusal.is_filled() {
        out.answer(None, [content], if is_cut || content.is("") { Finality::Incomplete } else { Finality::Final });
    }
}

/// One entry of `tool_calls`, or the older `function_call`.
struct Entry<'a> {
    id: Node<'a>,
    index: Node<'a>,
    body: Node<'a>,
    is_free_text: bool,
}

fn is_used(body: Node) -> bool {
    body.members().any(|(_, value)| value.is_filled())
}

fn entry(call: Node) -> Entry {
    let [id, index, function, custom] = call.fields(["id", "index", "function", "custom"]);
    Entry { id, index, body: if is_used(custom) { custom } else { function.or(call) }, is_free_text: is_used(custom) }
}

/// The call that an element of `tool_calls` is.
pub(super) fn list_entry(out: &mut EventWriter, element: Node) -> Call {
    call(out, &entry(element))
}

fn entries(message: Node<'_>) -> impl Iterator<Item = Entry<'_>> {
    let [calls, legacy] = message.fields(["tool_calls", "function_call"]);
    // xAI lists the calls of its own tools too.
    let is_the_hosts = |call: &Node| {
        !call.get("type").str().starts_with("TOOL_CALL_TYPE_") || call.get("type").is("TOOL_CALL_TYPE_CLIENT_SIDE_TOOL")
    };
    let calls = calls.elements().filter(is_the_hosts).map(entry);
    let legacy =
        is_used(legacy).then_some(Entry { id: Node::MISSING, index: Node::MISSING, body: legacy, is_free_text: false });
    // A server that fills both fields gives the same call twice.
    let has_list = calls.clone().next().is_some();
    calls.chain(legacy.filter(|_| !has_list))
}

pub(super) fn has_calls(message: Node) -> bool {
    entries(message).next().is_some()
}

fn call(out: &mut EventWriter, entry: &Entry) -> Call {
    let [name, arguments, input, args] = entry.body.fields(["name", "arguments", "input", "args"]);
    let call = out.call(ToolKind::Function, Node::MISSING, name, entry.id, arguments.or(input).or(args));
    Call {
        content: if entry.is_free_text { Content::FreeText } else { Content::Whole },
        shape: CallShape::Chat,
        ..call
    }
}

/// Emits a message's calls.
pub(super) fn calls(out: &mut EventWriter, message: Node) {
    for entry in entries(message) {
        let call = call(out, &entry);
        out.emit(Event::Call(call));
    }
}

pub(super) fn deltas(out: &mut EventWriter, delta: Node, stream: StreamRef) {
    let text = out.joined([delta.get("content")]);
    if !text.is_empty() || matches!(stream, StreamRef::Choice { has_role: true, .. }) {
        out.delta(stream, Node::MISSING, text, Part::Text);
    }
    for entry in entries(delta) {
        let call = call(out, &entry);
        out.delta(stream, entry.index, call.arguments, Part::Call(Call { arguments: TextRange::default(), ..call }));
    }
}

/// A server that validates calls itself returns a bad one only as text inside its error.
fn refused(out: &mut EventWriter, error: Node) {
    if error.get("code").is("json_validate_failed") {
        return out.answer(None, [error.get("failed_generation")], Finality::Final);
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
    let body = parsed.as_ref().map_or(Node::MISSING, |parsed| parsed.root().first().or(parsed.root()));
    let [name, arguments, parameters] = body.fields(["name", "arguments", "parameters"]);
    if !name.is_string() {
        return out.service_error("the server refused a call", error, None);
    }
    let call = out.call(ToolKind::Function, Node::MISSING, name, Node::MISSING, arguments.or(parameters));
    out.emit(Event::Call(call));
    let result = out.result(Node::MISSING, Some(false), error.get("message"));
    out.emit(Event::Result(ToolResult { form: ResultForm::Attached, ..result }));
}
