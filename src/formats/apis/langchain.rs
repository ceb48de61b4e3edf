//! LangChain's messages, as `messages_to_dict()`, `dumps()` or `model_dump()` writes them. They have no schemas.

use super::{FRAMEWORK, Format, Record, Rest};
use crate::formats::EventWriter;
use crate::formats::event::*;
use crate::json::Node;

pub(super) const FORMAT: Format = Format { recognizes: |record| message(record).is_some(), decode };

/// What LangChain answers when a call only hands over the final answer.
const ANSWER_TAKEN: &str = "Returning structured response:";

enum Kind {
    Human,
    Ai,
    AiChunk,
    Tool,
    System,
}

/// The message's kind, and the object with its fields.
fn message<'a>(record: &Record<'a>) -> Option<(Kind, Node<'a>)> {
    let class = || record.node.get("id").elements().last().unwrap_or(Node::MISSING).str();
    let kind = match &*if record.kind == "constructor" { class() } else { record.kind.clone() } {
        "human" | "HumanMessage" => Kind::Human,
        "ai" | "AIMessage" => Kind::Ai,
        "AIMessageChunk" => Kind::AiChunk,
        "tool" | "ToolMessage" => Kind::Tool,
        "system" | "SystemMessage" => Kind::System,
        _ => return None,
    };
    let [data, keywords, role] = record.node.fields(["data", "kwargs", "role"]);
    let fields = data.or(keywords).or(record.node);
    let has_own_field =
        fields.fields(["additional_kwargs", "tool_calls", "tool_call_id"]).iter().any(|own| own.exists());
    (fields.get("content").exists() && !role.exists() && (has_own_field || keywords.is_object()))
        .then_some((kind, fields))
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    let Some((kind, fields)) = message(record) else { return Rest::Nothing };
    let [id, content, metadata, call_id, status] =
        fields.fields(["id", "content", "response_metadata", "tool_call_id", "status"]);
    let [model_name, model, finish, stop] = metadata.fields(["model_name", "model", "finish_reason", "stop_reason"]);
    let model = out.text(model_name.or(model));
    out.begin(RecordMeta { model, api: FRAMEWORK, ..RecordMeta::default() });
    let (name, finish) = (ResponseName::of(&id.str()), finish.or(stop));
    let is_cut = matches!(&*finish.str(), "length" | "max_tokens" | "MAX_TOKENS");
    match kind {
        Kind::Human => out.user_message(content),
        Kind::Ai => {
            out.emit(Event::Response(Response { name, is_whole: true, ..Response::default() }));
            out.tokens(None, fields.get("usage_metadata"));
            whole(out, fields, is_cut);
        }
        Kind::AiChunk => {
            let stream = StreamRef::Choice { response: name, choice: 0, has_role: false };
            chunk(out, fields, stream);
            if finish.is_filled() || fields.get("chunk_position").is("last") {
                let ending = if is_cut { Ending::CutOff } else { Ending::Finished };
                out.emit(Event::Stream(StreamEvent::Close(stream, ending)));
            }
        }
        Kind::Tool => {
            let has_flag = status.is_filled() && !content.str().starts_with(ANSWER_TAKEN);
            let result = out.result(call_id, has_flag.then(|| status.is("success")), content);
            out.emit(Event::Result(result));
        }
        Kind::System => out.system_prompt(content),
    }
    Rest::Nothing
}

fn whole(out: &mut EventWriter, message: Node, is_cut: bool) {
    let [content, valid, invalid, extra] =
        message.fields(["content", "tool_calls", "invalid_tool_calls", "additional_kwargs"]);
    if valid.is_filled() || invalid.is_filled() {
        out.commentary([content]);
    }
    for entry in valid.elements().chain(invalid.elements()) {
        let [name, id, parsed] = entry.fields(["name", "id", "args"]);
        // LangChain's parser is lenient, so the provider's own text is used where it was kept.
        let own = extra.get("tool_calls").elements().find(|own| id.is_filled() && own.get("id").raw() == id.raw());
        let arguments = own.map_or(parsed, |own| own.get("function").get("arguments").filled_or(parsed));
        let call = call(out, [name, id, arguments]);
        out.emit(Event::Call(call));
    }
    if valid.is_filled() || invalid.is_filled() {
        return;
    }
    match super::chat::has_calls(extra) {
        true => super::chat::calls(out, extra),
        false => out.answer(
            None,
            [content],
            if is_cut || !content.is_filled() { Finality::Incomplete } else { Finality::Final },
        ),
    }
}

/// A chunk's `tool_calls` are guesses at arguments that are not whole, so its fragments are read instead.
fn chunk(out: &mut EventWriter, chunk: Node, stream: StreamRef) {
    let text = out.joined([chunk.get("content")]);
    if !text.is_empty() {
        out.delta(stream, Node::MISSING, text, Part::Text);
    }
    if !chunk.get("tool_call_chunks").is_filled() {
        for entry in chunk.get("tool_calls").elements() {
            let call = call(out, entry.fields(["name", "id", "args"]));
            out.delta(stream, Node::MISSING, call.arguments, Part::WholeCall(call));
        }
    }
    for fragment in chunk.get("tool_call_chunks").elements() {
        let [name, id, arguments, index] = fragment.fields(["name", "id", "args", "index"]);
        let (call, text) = (call(out, [name, id, Node::MISSING]), out.text(arguments));
        out.delta(stream, index, text, Part::Call(call));
    }
}

pub(super) fn call(out: &mut EventWriter, name_id_and_arguments: [Node; 3]) -> Call {
    out.parsed_call(name_id_and_arguments).in_shape(CallShape::LangChain)
}
