//! pydantic-ai's own messages, as `all_messages_json()` writes them. They have no schemas.

use super::{FRAMEWORK, Format, Record, Rest};
use crate::formats::event::*;
use crate::formats::{EventWriter, time};
use crate::json::Node;

pub(super) const FORMAT: Format = Format { recognizes, decode };

fn recognizes(record: &Record) -> bool {
    record.node.get("parts").first().get("part_kind").is_string()
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    let [kind, parts, conversation, model, timestamp, response_id, finish, state] = record.node.fields([
        "kind",
        "parts",
        "conversation_id",
        "model_name",
        "timestamp",
        "provider_response_id",
        "finish_reason",
        "state",
    ]);
    let scope = if conversation.is_filled() { out.session(conversation) } else { Scope::NoSession };
    let model = out.text(model);
    out.begin(RecordMeta { scope, model, time: time::of(timestamp), api: FRAMEWORK, ..RecordMeta::default() });
    if kind.is("response") {
        // Each run writes the whole history again, and the time tells a response from another with the same ID.
        let name = ResponseName::of(&[response_id.str(), timestamp.str()].concat());
        out.emit(Event::Response(Response { name, is_whole: true, ..Response::default() }));
        out.tokens(None, record.node.get("usage"));
    }
    out.system_prompt(record.node.get("instructions"));
    parts.elements().for_each(|each| part(out, each));
    let of_kind = |wanted: &'static str| parts.elements().filter(move |part| part.get("part_kind").is(wanted));
    if of_kind("text").next().is_some() && of_kind("tool-call").next().is_none() {
        let is_whole = !finish.is("length") && (state.is("complete") || !state.is_set());
        let texts = of_kind("text").map(|part| part.get("content"));
        out.answer(None, texts, if is_whole { Finality::Final } else { Finality::Incomplete });
    }
    Rest::Nothing
}

fn part(out: &mut EventWriter, part: Node) {
    let [kind, name, id, content, outcome] =
        part.fields(["part_kind", "tool_name", "tool_call_id", "content", "outcome"]);
    let succeeded = match &*kind.str() {
        "user-prompt" => return out.user_message(content),
        "system-prompt" => return out.system_prompt(content),
        "tool-call" => {
            let call = call(out, part);
            return out.emit(Event::Call(call));
        }
        "retry-prompt" if name.is_filled() => Some(false),
        "tool-return" if content.str().starts_with("Tool not executed") => Some(false),
        // Older versions have no outcome, and return a denial as they do a result.
        "tool-return" => outcome.is_filled().then(|| outcome.is("success")),
        _ => return,
    };
    let result = out.result(id, succeeded, content);
    out.emit(Event::Result(result));
}

pub(super) fn call(out: &mut EventWriter, part: Node) -> Call {
    out.parsed_call(part.fields(["tool_name", "tool_call_id", "args"])).in_shape(CallShape::PydanticAi)
}
