//! OpenAI's Responses API: requests, responses, their stream events and bare items.

use super::items::{self, Position};
use super::{Format, RESPONSES, Record, Rest, agents, gemini_interactions, stops};
use crate::formats::event::*;
use crate::formats::{EventWriter, time};
use crate::json::Node;
use crate::schema::ToolListUpdate;
use crate::text::hash;

pub(super) const FORMAT: Format = Format { recognizes, decode };

fn recognizes(record: &Record) -> bool {
    match &*record.kind {
        kind if kind.starts_with("response.") => true,
        kind if items::is_item(kind) => is_bare_item(record.node, kind),
        _ => record.object == "response" || (record.object != "interaction" && is_request(record.node)),
    }
}

fn is_bare_item(node: Node, kind: &str) -> bool {
    let [name, call_id, role, tools, turn_id, id] = node.fields(["name", "call_id", "role", "tools", "turn_id", "id"]);
    // An application's own event may have an item's type and hold the item.
    let has_own_fields = name.or(call_id).or(role).or(tools).is_set() || (id.is_string() && !node.get("item").is_set());
    has_own_fields && !turn_id.is_filled() && (kind != "message" || is_message(node))
}

/// Anthropic's messages have the same `type`, and other parts.
pub(super) fn is_message(node: Node) -> bool {
    let [content, usage, stop_reason, role] = node.fields(["content", "usage", "stop_reason", "role"]);
    role.is_string()
        && !usage.exists()
        && !stop_reason.exists()
        && content.elements().all(|part| part.get("type").str().contains("put_") || part.get("type").is("refusal"))
}

fn is_request(node: Node) -> bool {
    let [model, prompt, input, tools, text, previous, messages] =
        node.fields(["model", "prompt", "input", "tools", "text", "previous_response_id", "messages"]);
    let is_item = |first: Node| {
        let kind = first.get("type").str();
        first.get("role").is_set() || items::is_item(&kind) || gemini_interactions::is_own_step(&kind)
    };
    let is_named = model.is_string() || prompt.is_object();
    let has_settings = tools.is_array() || text.is_object() || previous.is_filled();
    let is_request = match input.first() {
        first if is_item(first) => is_named || has_settings,
        _ => is_named && (input.is_string() || (has_settings && (input.is_array() || prompt.is_object()))),
    };
    is_request && !messages.is_array() && !is_for_another_endpoint(node) && !agents::is_request(node)
}

/// Embeddings, moderation and speech take a `model` and an `input` too.
fn is_for_another_endpoint(node: Node) -> bool {
    let model = node.get("model").str();
    ["embed", "moderation", "tts"].iter().any(|word| model.contains(word)) || node.get("encoding_format").is_set()
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    let node = record.node;
    match record.kind.strip_prefix("response.") {
        Some("create") => request(out, Some(node.get("response")).filter(|inner| inner.is_object()).unwrap_or(node)),
        Some(kind) => event(out, node, kind),
        None if record.object == "response" => response(out, node, stream_key(node)),
        None if items::is_item(&record.kind) => {
            let scope = out.session(node.get("session_id"));
            out.begin(RecordMeta { scope, api: RESPONSES, ..RecordMeta::default() });
            items::item(out, node, &record.kind, Position::Alone);
        }
        None => {
            request(out, node);
            return Rest::SearchAllBut(&["input", "tools", "text", "instructions", "prompt", "metadata"]);
        }
    }
    Rest::Nothing
}

/// On a WebSocket, a request and its events name their stream.
fn stream_key(node: Node) -> Option<ExchangeKey> {
    Some(node.get("stream_id")).filter(|id| id.is_filled()).map(|id| ExchangeKey::InLog(hash(("stream", id.raw()))))
}

fn id_hash(id: Node) -> Option<u64> {
    ResponseName::of(&id.get("id").or(id).str()).map(|name| name.hash)
}

fn request(out: &mut EventWriter, node: Node) {
    let [model, input, tools, text, previous, conversation, prompt, instructions] = node.fields([
        "model",
        "input",
        "tools",
        "text",
        "previous_response_id",
        "conversation",
        "prompt",
        "instructions",
    ]);
    let [previous_interaction, format, parsed_format] =
        node.fields(["previous_interaction_id", "response_format", "text_format"]);
    let (model, previous) = (out.text(model), previous.or(previous_interaction));
    out.begin(RecordMeta { model, api: RESPONSES, exchange: stream_key(node), ..RecordMeta::default() });
    let request = Request {
        fingerprint: hash([input, previous, conversation, prompt, instructions].map(Node::raw_hash)),
        previous_response: id_hash(previous),
        stored_conversation: id_hash(conversation),
        ..Request::default()
    };
    out.request(request, |out| {
        out.functions(tools, ToolListUpdate::Replace);
        if text.or(parsed_format).is_object() {
            out.card(text.get("format").or(parsed_format), ToolListUpdate::Card);
        }
        // Gemini's Interactions has the card's schema here, bare or in a format.
        if let Some(schema) = [format.first().or(format).get("schema"), format]
            .into_iter()
            .find(|schema| schema.get("properties").is_object() || schema.get("items").is_object())
        {
            out.bare_card(schema);
        }
        // A stored prompt may have tools of its own, and a Realtime request, which names no model, has its session's.
        if prompt.is_filled() || (model.is_empty() && !tools.is_set()) {
            out.emit(Event::Tools(ToolListUpdate::Stale));
        }
        out.system_prompt(instructions);
        if input.is_string() {
            out.user_message(input);
        }
        for item in input.elements() {
            if !gemini_interactions::input_item(out, item) {
                items::item(out, item, &item.get("type").str(), Position::History);
            }
        }
    });
}

fn response(out: &mut EventWriter, response: Node, exchange: Option<ExchangeKey>) {
    let [id, model, created, status, tools, text, output, error, previous] = response.fields([
        "id",
        "model",
        "created_at",
        "status",
        "tools",
        "text",
        "output",
        "error",
        "previous_response_id",
    ]);
    let model = out.text(model);
    out.begin(RecordMeta { model, time: time::of(created), api: RESPONSES, exchange, ..RecordMeta::default() });
    let is_whole = !status.is("in_progress") && !status.is("queued");
    out.emit(Event::Response(Response {
        name: ResponseName::of(&id.str()),
        previous_response: id_hash(previous),
        is_whole,
    }));
    out.functions(tools, ToolListUpdate::Echo);
    if text.is_object() {
        out.card(text.get("format"), ToolListUpdate::Card);
    }
    out.system_prompt(response.get("instructions"));
    if !is_whole {
        return;
    }
    out.tokens(None, response.get("usage"));
    let needs_the_host = output.elements().any(items::needs_the_host);
    let tool_uses = output.elements().enumerate().filter(|(_, item)| items::uses_a_tool(&item.get("type").str()));
    let last_tool_use = tool_uses.map(|(place, _)| place).last();
    for (place, item) in output.elements().enumerate() {
        let precedes_call = needs_the_host || Some(place) < last_tool_use;
        items::item(out, item, &item.get("type").str(), Position::Response { precedes_call });
    }
    if status.is("incomplete") && output.elements().last().is_some_and(items::needs_the_host) {
        out.note_early_end();
    }
    // Some services leave the output out of the last event, and then what was streamed stands.
    out.emit(if output.is_filled() { Event::DiscardAnswer } else { Event::ConfirmAnswer });
    out.emit(Event::Stream(StreamEvent::ResponseEnded));
    let mut parts = output.elements().flat_map(|item| item.get("content").elements());
    if let Some(part) = parts.find(|part| part.get("type").is("refusal")) {
        stops::refusal(out, part.get("refusal"), id);
    } else if status.is("incomplete") && output.elements().all(|item| item.get("type").is("reasoning")) {
        stops::empty(out, response.get("incomplete_details").get("reason"), id);
    }
    if status.is("failed") {
        out.service_error("the response failed", error, Some(hash(("response", id.raw()))));
    }
}

fn event(out: &mut EventWriter, node: Node, kind: &str) {
    let is_arguments = ["function_call_arguments.", "mcp_call_arguments.", "custom_tool_call_input."]
        .iter()
        .any(|start| kind.starts_with(start));
    if kind.ends_with(".delta") && !is_arguments {
        return;
    }
    let [item, item_id, index, delta, arguments, input, whole] =
        node.fields(["item", "item_id", "output_index", "delta", "arguments", "input", "response"]);
    if whole.is_object() {
        return response(out, whole, stream_key(node));
    }
    // Each item is a stream of its own, so responses may interleave.
    let stream_name = hash(item_id.or(item.get("id")).raw());
    let stream = StreamRef::Item(stream_name);
    let item_kind = item.get("type").str();
    out.begin(RecordMeta { api: RESPONSES, exchange: stream_key(node), ..RecordMeta::default() });
    match kind {
        _ if is_arguments => {
            let text = out.text(delta.or(arguments).or(input));
            out.delta(stream, index, text, if kind.ends_with(".delta") { Part::Arguments } else { Part::AllArguments });
        }
        "output_item.added" if matches!(&*item_kind, "function_call" | "mcp_call" | "custom_tool_call") => {
            out.emit(Event::ResumeResponse);
            out.emit(Event::DiscardAnswer);
            let call = items::call_of(out, item, &item_kind, Position::Alone);
            out.delta(stream, index, TextRange::default(), Part::Call(call));
        }
        "output_item.done" => {
            out.emit(Event::ResumeResponse);
            items::item(out, item, &item_kind, Position::Alone);
            out.emit(Event::Stream(StreamEvent::ItemDone(stream_name)));
        }
        _ => {}
    }
}
