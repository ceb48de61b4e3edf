//! OpenAI's Responses API: requests, responses, their stream events and bare items.

use super::event::*;
use super::items::{self, Setting};
use super::{Decoder, Record, time};
use crate::json::Node;
use crate::schema::Role;
use crate::text::hash;

const FAMILY: &str = "responses";

pub(super) fn decode(out: &mut Decoder, record: &Record) -> bool {
    let node = record.node;
    match record.kind.strip_prefix("response.") {
        Some(kind) => event(out, node, kind),
        None if record.object == "response" => response(out, node, node),
        None if record.kind == "message" && !is_message(node) => return false,
        None if items::is_item(&record.kind) => {
            // An application's own event may have an item's type and hold the item.
            let [name, call_id, role, tools] = node.fields(["name", "call_id", "role", "tools"]);
            if !name.or(call_id).or(role).or(tools).is_set() {
                return false;
            }
            let scope = out.session(node.get("session_id"), Scope::Inherited);
            out.begin(node, Head { scope, family: FAMILY, ..Head::default() });
            out.item(node, &record.kind, Setting::Single);
        }
        None if is_request(node) => request(out, node),
        None => return false,
    }
    true
}

/// Anthropic's messages have the same `type`, and other parts.
fn is_message(node: Node) -> bool {
    let [content, usage, stop_reason] = node.fields(["content", "usage", "stop_reason"]);
    !usage.exists()
        && !stop_reason.exists()
        && content.elements().all(|part| part.get("type").str().contains("put_") || part.get("type").is("refusal"))
}

fn is_request(node: Node) -> bool {
    let [model, prompt, input, tools, text, previous] =
        node.fields(["model", "prompt", "input", "tools", "text", "previous_response_id"]);
    let is_item = |first: Node| first.get("role").is_set() || items::is_item(&first.get("type").str());
    (model.is_string() || prompt.is_object())
        && (is_item(input.first()) || ((input.is_string() || input.is_array()) && tools.or(text).or(previous).is_set()))
}

fn request(out: &mut Decoder, node: Node) {
    let [model, input, tools, text, previous] =
        node.fields(["model", "input", "tools", "text", "previous_response_id"]);
    let model = out.text(model);
    out.begin(node, Head { model, family: FAMILY, ..Head::default() });
    let mut prompts = input
        .elements()
        .filter(|item| item.get("role").is("user"))
        .map(|item| item.get("content"))
        .chain(input.is_string().then_some(input));
    let first = prompts.next();
    // A request that continues a stored response does not show where its conversation began.
    out.emit(Event::History { thread: first.filter(|_| !previous.is_set()).map_or(0, Node::digest) });
    out.tools(tools, Role::Function, "", Cover::Whole);
    out.card(text.get("format"));
    for item in input.elements().filter(|item| !item.get("role").is("user")) {
        out.item(item, &item.get("type").str(), Setting::History);
    }
    if let Some(last) = prompts.last().or(first) {
        out.prompt(last);
    }
    out.search_members(node, &["input", "tools", "text", "instructions"]);
    out.saw_request = true;
}

fn response(out: &mut Decoder, record: Node, response: Node) {
    let [id, model, created, status, tools, text, output, error] =
        response.fields(["id", "model", "created_at", "status", "tools", "text", "output", "error"]);
    let model = out.text(model);
    out.begin(record, Head { model, time: time::of(created), family: FAMILY, ..Head::default() });
    out.declare(tools, text);
    if status.is("in_progress") || status.is("queued") {
        return out.emit(Event::Settle);
    }
    let is_host_call = |item: Node| items::is_call(&item.get("type").str()) && !item.get("execution").is("server");
    let (identity, has_calls) = (id.string().map_or(0, hash), output.elements().any(is_host_call));
    // Text before a tool that the provider runs leads up to it.
    let last_call = output
        .elements()
        .enumerate()
        .filter(|(_, item)| item.get("type").str().ends_with("_call"))
        .map(|(place, _)| place)
        .last();
    // Some services leave the output out of the last event, and then what was streamed stands.
    out.emit(if output.first().exists() { Event::Retract } else { Event::Settle });
    for (place, item) in output.elements().enumerate() {
        out.item(
            item,
            &item.get("type").str(),
            Setting::Response { identity, has_calls: has_calls || Some(place) < last_call },
        );
        close(out, item);
    }
    if status.is("failed") {
        out.error("the response failed", error, hash(("response", id.raw())));
    }
    if status.is("failed") || status.is("incomplete") {
        out.emit(Event::StreamClose { stream: None, ending: Ending::CutOff });
    }
}

/// Each item is a stream of its own, so responses may interleave.
fn stream_of(item_id: Node) -> u64 {
    hash((FAMILY, item_id.str()))
}

fn close(out: &mut Decoder, item: Node) {
    out.emit(Event::StreamClose { stream: Some(stream_of(item.get("id"))), ending: Ending::Replaced });
}

fn event(out: &mut Decoder, node: Node, kind: &str) {
    let is_delta =
        matches!(kind, "function_call_arguments.delta" | "mcp_call_arguments.delta" | "custom_tool_call_input.delta");
    if kind.ends_with(".delta") && !is_delta {
        return;
    }
    let [item, item_id, delta, whole] = node.fields(["item", "item_id", "delta", "response"]);
    if whole.is_object() {
        return response(out, node, whole);
    }
    out.begin(node, Head { family: FAMILY, ..Head::default() });
    let item_kind = item.get("type").str();
    match kind {
        _ if is_delta => {
            let text = out.text(delta);
            out.emit(Event::Piece(Piece {
                stream: stream_of(item_id),
                response: 0,
                slot: Some(0),
                text,
                part: Part::Arguments,
            }));
        }
        "function_call_arguments.done" | "mcp_call_arguments.done" => {
            let text = out.text(node.get("arguments"));
            out.emit(Event::Piece(Piece {
                stream: stream_of(item_id),
                response: 0,
                slot: Some(0),
                text,
                part: Part::AllArguments,
            }));
        }
        "output_item.added" if matches!(&*item_kind, "function_call" | "mcp_call" | "custom_tool_call") => {
            let call = out.call_of(item, &item_kind, Setting::Single);
            out.emit(Event::Retract);
            out.emit(Event::Piece(Piece {
                stream: stream_of(item.get("id")),
                response: 0,
                slot: Some(0),
                text: Span::default(),
                part: Part::Call(call),
            }));
        }
        "output_item.done" => {
            out.item(item, &item_kind, Setting::Single);
            close(out, item);
        }
        _ => {}
    }
}
