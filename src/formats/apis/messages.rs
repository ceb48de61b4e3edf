//! A list of `messages`: a request to Chat Completions, Anthropic, Bedrock, Cohere, Ollama or xAI, or a saved conversation.
//! Nothing in a request says for certain which API it is for, so each message is read in every way.

use super::{Format, MESSAGES, Record, Rest, anthropic, bedrock, chat, vercel};
use crate::formats::EventWriter;
use crate::formats::event::*;
use crate::json::{Document, Node};
use crate::schema::ToolListUpdate;
use crate::text::hash;

pub(super) const FORMAT: Format = Format { recognizes, decode };

fn recognizes(record: &Record) -> bool {
    let [messages, role, content, calls, call_id, choices] =
        record.node.fields(["messages", "role", "content", "tool_calls", "tool_call_id", "choices"]);
    let is_bare_message = || {
        let has_tool_blocks = content.elements().any(|block| block.get("type").str().starts_with("tool_"))
            || vercel_parts(record.node).next().is_some();
        calls.is_array() || call_id.is_set() || has_tool_blocks || (role.is("user") && content.is_set())
    };
    (messages.first().get("role").is_string() && !choices.is_array())
        || (role.is_string()
            && (record.kind.is_empty() || !role.is("user") && record.kind != "message")
            && !record.object.starts_with("thread.")
            && is_bare_message())
}

fn is_vercel_part(part: Node) -> bool {
    vercel::is_tool_part(part, &part.get("type").str())
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    if record.node.get("messages").is_array() {
        request(out, record.node);
        return Rest::SearchAllBut(&[
            "messages",
            "tools",
            "functions",
            "response_format",
            "output_config",
            "output_format",
            "system",
            "tool_choice",
            "documents",
            "prediction",
            "toolConfig",
            "outputConfig",
            "format",
        ]);
    }
    out.begin(RecordMeta { api: MESSAGES, ..RecordMeta::default() });
    message(out, record.node);
    Rest::SearchAllBut(&["content", "parts", "tool_calls", "function_call"])
}

fn request(out: &mut EventWriter, node: Node) {
    let [messages, model, system, tools, functions, response_format, output_config, output_format] = node.fields([
        "messages",
        "model",
        "system",
        "tools",
        "functions",
        "response_format",
        "output_config",
        "output_format",
    ]);
    let settings = node.fields([
        "anthropic_version",
        "max_tokens",
        "max_completion_tokens",
        "stream",
        "tool_choice",
        "inferenceConfig",
    ]);
    let [tool_config, bedrock_output, ollama_format] = node.fields(["toolConfig", "outputConfig", "format"]);
    let model = model.or(node.get("modelId"));
    let last = messages.elements().last().unwrap_or(Node::MISSING);
    let kind = match last.get("role").is("assistant") {
        _ if model.is_filled() || settings.iter().any(|setting| setting.is_set()) => RequestKind::Request,
        true => RequestKind::Transcript,
        false => RequestKind::Unnamed,
    };
    let has_prefill = kind == RequestKind::Request && last.get("role").is("assistant") && !has_calls(last);
    let prefill = if has_prefill { out.joined([last.get("content")]) } else { TextRange::default() };
    let model = out.text(model);
    out.begin(RecordMeta { model, api: MESSAGES, ..RecordMeta::default() });
    let fingerprint = hash((messages.raw_hash(), system.raw_hash()));
    out.request(Request { kind, fingerprint, prefill, ..Request::default() }, |out| {
        out.functions(tools.filled_or(functions).or(tools).or(tool_config.get("tools")), ToolListUpdate::Replace);
        match bedrock_output.get("textFormat").get("structure").get("jsonSchema").get("schema").string() {
            Some(text) => Document::parse(text).iter().for_each(|schema| out.bare_card(schema.root())),
            None if ollama_format.is_object() => out.bare_card(ollama_format),
            None => out.card(
                response_format.filled_or(output_config.get("format")).filled_or(output_format),
                ToolListUpdate::Card,
            ),
        }
        out.system_prompt(system);
        let count = messages.elements().count() - usize::from(has_prefill);
        messages.elements().take(count).for_each(|each| message(out, each));
    });
}

/// A message for the user interface has `parts` in place of `content`.
fn vercel_parts(message: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let [content, parts] = message.fields(["content", "parts"]);
    parts.or(content).elements().filter(|part| is_vercel_part(*part))
}

fn has_calls(message: Node) -> bool {
    chat::has_calls(message)
        || vercel_parts(message).next().is_some()
        || [anthropic::has_host_call, bedrock::has_host_call].iter().any(|has| has(message.get("content")))
}

/// Emits what a message holds.
pub(in crate::formats) fn message(out: &mut EventWriter, message: Node) {
    let [role, content, call_id] = message.fields(["role", "content", "tool_call_id"]);
    let is_saved_alone = !out.is_in_request();
    if vercel_parts(message).map(|part| vercel::tool_part(out, part, is_saved_alone)).count() > 0 {
        return;
    }
    match &*role.str() {
        "tool" | "function" | "ROLE_TOOL" => {
            let result = out.result(call_id, None, content);
            out.emit(Event::Result(result));
        }
        "assistant" | "ROLE_ASSISTANT" => {
            if out.is_in_request() {
                out.replayed_text(content, !has_calls(message));
            }
            anthropic::blocks(out, content, Node::MISSING, false);
            chat::calls(out, message);
        }
        role => {
            if !is_tool_result(content) {
                out.note_other_message();
            }
            anthropic::blocks(out, content, Node::MISSING, false);
            if matches!(role, "user" | "ROLE_USER") && !is_tool_result(content) {
                out.user_message(content);
            } else if matches!(role, "system" | "developer" | "ROLE_SYSTEM") {
                out.system_prompt(content);
            }
            let format = message.get("output_config").get("format");
            if format.is_filled() {
                out.card(format, ToolListUpdate::ChangeCard);
            }
        }
    }
}

/// Whether a user message carries results, and not what a user said.
pub(super) fn is_tool_result(content: Node) -> bool {
    content.first().or(content).get("type").is("tool_result") || content.first().get("toolResult").is_object()
}
