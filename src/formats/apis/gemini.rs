//! Gemini's `generateContent`: requests, responses and streams. Its keys come in camel case and in snake case.

use super::{Format, GEMINI, Record, Rest, stops};
use crate::formats::EventWriter;
use crate::formats::event::*;
use crate::json::Node;
use crate::schema::{ToolKind, ToolListUpdate};
use crate::text::hash;

pub(super) const FORMAT: Format = Format { recognizes, decode };

pub(super) fn either<'a>(node: Node<'a>, camel: &'static str, snake: &'static str) -> Node<'a> {
    let [camel, snake] = node.fields([camel, snake]);
    camel.filled_or(snake).or(camel)
}

fn recognizes(record: &Record) -> bool {
    let [contents, candidates, model, config] = record.node.fields(["contents", "candidates", "model", "config"]);
    let candidate = candidates.first();
    contents.first().get("parts").is_array()
        || (contents.is_filled() && model.is_string() && config.is_object())
        || candidate.get("content").get("parts").is_array()
        || either(candidate, "finishReason", "finish_reason").is_string()
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    let [contents, candidates] = record.node.fields(["contents", "candidates"]);
    if contents.is_filled() {
        request(out, record.node);
    }
    if candidates.is_array() {
        response(out, record.node);
        return Rest::Nothing;
    }
    Rest::SearchAllBut(&["contents", "tools", "config", "generationConfig", "generation_config", "systemInstruction"])
}

pub(in crate::formats) fn request(out: &mut EventWriter, node: Node) {
    let [contents, model, tools, config] = node.fields(["contents", "model", "tools", "config"]);
    let model = out.text(model);
    out.begin(RecordMeta { model, api: GEMINI, ..RecordMeta::default() });
    let system = either(node, "systemInstruction", "system_instruction");
    let fingerprint = hash((contents.raw_hash(), system.raw_hash()));
    let settings = either(node, "generationConfig", "generation_config").filled_or(config);
    let card = either(settings, "responseJsonSchema", "response_json_schema");
    out.request(Request { kind: RequestKind::Request, fingerprint, ..Request::default() }, |out| {
        out.functions(tools.filled_or(config.get("tools")), ToolListUpdate::Replace);
        // A cache holds tools that the request does not show.
        if either(node, "cachedContent", "cached_content").filled_or(config.get("cached_content")).is_filled() {
            out.emit(Event::Tools(ToolListUpdate::Stale));
        }
        out.bare_card(card.filled_or(either(settings, "responseSchema", "response_schema")));
        let system = system.or(either(config, "systemInstruction", "system_instruction"));
        out.system_prompt(system.get("parts").or(system));
        // The SDK also takes one content by itself, and plain strings.
        for content in contents.elements().chain([contents]) {
            match content.is_string() {
                true => out.user_message(content),
                false => replayed(out, content),
            }
        }
    });
}

pub(super) fn function_call(part: Node) -> Node {
    either(part, "functionCall", "function_call")
}

pub(super) fn call(out: &mut EventWriter, call: Node) -> Call {
    let [name, id, arguments] = call.fields(["name", "id", "args"]);
    out.call_with_value(ToolKind::Function, Node::MISSING, name, id, arguments).in_shape(CallShape::Gemini)
}

pub(super) fn function_response(out: &mut EventWriter, response: Node) {
    let result = out.result(response.get("id"), None, response.get("response"));
    out.emit(Event::Result(result));
}

fn replayed(out: &mut EventWriter, content: Node) {
    let [role, parts] = content.fields(["role", "parts"]);
    if role.is("model") {
        out.replayed_text(parts, !parts.elements().any(|part| function_call(part).is_filled()));
    } else if parts.elements().any(|part| part.get("text").is_filled()) {
        let text = out.joined([parts]);
        out.emit(Event::UserMessage(text));
    }
    for part in parts.elements() {
        let result = either(part, "functionResponse", "function_response");
        if function_call(part).is_filled() {
            let call = call(out, function_call(part));
            out.emit(Event::Call(call));
        } else if result.is_filled() {
            function_response(out, result);
        }
    }
}

/// A stream's events are whole responses, so a lone response is read as a stream of one event.
fn response(out: &mut EventWriter, node: Node) {
    let model = out.text(either(node, "modelVersion", "model_version"));
    out.begin(RecordMeta { model, api: GEMINI, ..RecordMeta::default() });
    let response = ResponseName::of(&either(node, "responseId", "response_id").str());
    node.get("candidates").elements().for_each(|each| candidate(out, each, response));
    if response.is_some() {
        out.tokens(response, either(node, "usageMetadata", "usage_metadata"));
    }
}

pub(in crate::formats) fn candidate(out: &mut EventWriter, candidate: Node, response: Option<ResponseName>) {
    let choice = candidate.get("index").number().unwrap_or_default() as u32;
    let stream = StreamRef::Choice { response, choice, has_role: false };
    for part in candidate.get("content").get("parts").elements() {
        streamed_part(out, stream, part);
    }
    let ending = match &*either(candidate, "finishReason", "finish_reason").str() {
        "" | "FINISH_REASON_UNSPECIFIED" => return,
        "STOP" => Ending::Finished,
        "MAX_TOKENS" => Ending::CutOff,
        "MALFORMED_FUNCTION_CALL" => {
            let message = either(candidate, "finishMessage", "finish_message").or(candidate.get("error_message"));
            malformed(out, stream, &message.str());
            Ending::NoAnswer
        }
        "SAFETY" | "PROHIBITED_CONTENT" | "BLOCKLIST" | "SPII" | "RECITATION" | "IMAGE_SAFETY" => {
            stops::refusal(out, either(candidate, "finishReason", "finish_reason"), Node::MISSING);
            Ending::NoAnswer
        }
        _ => Ending::NoAnswer,
    };
    out.emit(Event::Stream(StreamEvent::Close(stream, ending)));
}

/// Whether a `functionCall` is only a piece of a call.
pub(super) fn is_unfinished(call: Node) -> bool {
    either(call, "willContinue", "will_continue").boolean() == Some(true)
        || either(call, "partialArgs", "partial_args").is_filled()
}

fn streamed_part(out: &mut EventWriter, stream: StreamRef, part: Node) {
    let (function, [text, thought]) = (function_call(part), part.fields(["text", "thought"]));
    let will_continue = either(function, "willContinue", "will_continue").boolean() == Some(true);
    let pieces = either(function, "partialArgs", "partial_args");
    if is_unfinished(function) || (function.is_object() && !function.get("name").is_filled()) {
        if function.get("name").is_filled() {
            let call = call(out, function);
            out.delta(stream, Node::MISSING, TextRange::default(), Part::WholeCall(call));
        }
        pieces.elements().for_each(|piece| partial_argument(out, stream, piece));
        out.delta(stream, Node::MISSING, TextRange::default(), Part::CallContinues(will_continue));
    } else if function.get("name").is_filled() {
        let call = call(out, function);
        whole_call(out, stream, call);
    } else if either(part, "codeExecutionResult", "code_execution_result").is_filled() {
        out.delta(stream, Node::MISSING, TextRange::default(), Part::DiscardText);
    } else if text.is_filled() && thought.boolean() != Some(true) {
        let text = out.text(text);
        out.delta(stream, Node::MISSING, text, Part::Text);
    }
}

/// Vertex may stream a call's arguments as values at paths.
fn partial_argument(out: &mut EventWriter, stream: StreamRef, piece: Node) {
    let values =
        piece.fields(["stringValue", "string_value", "numberValue", "number_value", "boolValue", "bool_value"]);
    // A dump of the SDK's object has every field, and protobuf's JSON only the one that is used.
    let is_null =
        either(piece, "nullValue", "null_value").is_set() || (piece.get("nullValue").exists() && !values[0].exists());
    if let Some(json) = values.into_iter().find(|value| value.is_set()).map(Node::raw).or(is_null.then_some("null")) {
        let (path, json) = (out.text(either(piece, "jsonPath", "json_path")), out.put(json));
        out.delta(stream, Node::MISSING, json, Part::ArgumentAt(path));
    }
}

fn whole_call(out: &mut EventWriter, stream: StreamRef, call: Call) {
    out.delta(stream, Node::MISSING, call.arguments, Part::WholeCall(call));
}

/// The service keeps what the model wrote only in its message, as in `print(default_api.ship(id=1))`.
fn malformed(out: &mut EventWriter, stream: StreamRef, message: &str) {
    let after_prefix = message.split_once("default_api").map_or("", |(_, rest)| rest.trim_start_matches(['.', ':']));
    let name = after_prefix.split(|one: char| !one.is_alphanumeric() && one != '_' && one != '-').next().unwrap_or("");
    let mut call = out.call(ToolKind::Function, Node::MISSING, Node::MISSING, Node::MISSING, Node::MISSING);
    call.tool.name = out.put(if name.is_empty() { "(no name)" } else { name });
    call.arguments = out.put(if message.is_empty() { "Malformed function call" } else { message });
    whole_call(out, stream, call);
}
