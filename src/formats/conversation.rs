//! A list of `messages`: a request to Chat Completions or to Anthropic, or a line of a training set.
//! Nothing in a request says for certain which it is, so each message is offered to both.

use super::event::*;
use super::{Decoder, Record, anthropic, chat};
use crate::json::Node;
use crate::schema::Role;

pub(super) const FAMILY: &str = "messages";

pub(super) fn decode(out: &mut Decoder, record: &Record) -> bool {
    let node = record.node;
    let [messages, role] = node.fields(["messages", "role"]);
    if messages.first().get("role").is_string() {
        conversation(out, node, messages);
        return true;
    }
    // A message saved by itself.
    let holds_blocks = || node.get("content").elements().any(|block| block.get("type").str().starts_with("tool_"));
    let is_known =
        role.is_string() && (node.get("tool_calls").is_array() || node.get("tool_call_id").is_set() || holds_blocks());
    if is_known {
        out.begin(node, Head { family: FAMILY, ..Head::default() });
        message(out, node, Origin::Item, Form::Echo);
    }
    is_known
}

fn conversation(out: &mut Decoder, node: Node, messages: Node) {
    const OWN: [&str; 8] = [
        "model",
        "anthropic_version",
        "tools",
        "functions",
        "response_format",
        "output_config",
        "output_format",
        "system",
    ];
    let [model, version, tools, functions, response_format, output_config, output_format, _] = node.fields(OWN);
    let is_request = model.or(version).is_set();
    let head = Head {
        model: out.text(model),
        family: FAMILY,
        scope: if is_request { Scope::Loose } else { Scope::Alone },
        ..Head::default()
    };
    out.begin(node, head);
    let first_prompt = messages.elements().find_map(prompt_of);
    out.emit(Event::History { thread: first_prompt.map_or(0, text_digest) });
    out.tools(tools.or(functions), Role::Function, "", Cover::Whole);
    out.card(response_format.or(output_config.get("format")).or(output_format));

    let mut last_prompt = None;
    for each in messages.elements() {
        let has_calls = message(out, each, if is_request { Origin::History } else { Origin::New }, Form::History);
        match prompt_of(each) {
            Some(prompt) if is_request => last_prompt = Some(prompt),
            Some(prompt) => out.prompt(prompt),
            None if !is_request && !has_calls && each.get("role").is("assistant") && each.get("content").is_set() => {
                out.answer(None, [each.get("content")], Standing::Final)
            }
            None => {}
        }
    }
    if let Some(prompt) = last_prompt {
        out.prompt(prompt);
    }
    out.search_members(node, &[&OWN[..], &["messages"]].concat());
    out.saw_request = true;
}

/// Emits a message's calls and results, and says whether it has calls.
fn message(out: &mut Decoder, message: Node, origin: Origin, form: Form) -> bool {
    let [role, content] = message.fields(["role", "content"]);
    let in_blocks = anthropic::blocks(out, content, anthropic::Blocks::new(origin, form));
    match &*role.str() {
        "assistant" => chat::calls(out, message, &|_, _| origin, 0) || in_blocks,
        "tool" | "function" => {
            chat::result(out, message, form);
            false
        }
        _ => false,
    }
}

/// What a user said, if this message is that and not a tool's result.
pub(super) fn prompt_of(message: Node) -> Option<Node> {
    let [role, content] = message.fields(["role", "content"]);
    (role.is("user") && !content.first().get("type").is("tool_result")).then_some(content)
}

/// Clients move cache markers among the parts from one request to the next, so only the text counts.
fn text_digest(content: Node) -> u64 {
    content.elements().fold(if content.is_array() { 0 } else { content.digest() }, |sum, part| {
        sum.rotate_left(1) ^ part.get("text").digest()
    })
}
