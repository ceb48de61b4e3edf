//! Tells whether an object in no known shape plainly is a tool call, so that it cannot pass unseen.

use crate::formats::event::call_digest;
use crate::json::{Node, Tape, digest_of_text};

/// Keys that name a tool and nothing else.
const TOOL_KEYS: [&str; 7] = ["tool_name", "toolName", "tool", "function_name", "functionName", "ToolName", "tool_id"];
const ARGUMENT_KEYS: [&str; 12] = [
    "arguments",
    "args",
    "tool_args",
    "toolArgs",
    "tool_input",
    "toolInput",
    "tool_arguments",
    "function_args",
    "input",
    "parameters",
    "params",
    "kwargs",
];

/// The [`call_digest`] of the call that `node` is, if it is one. `parent_key` is the key that it stands under.
pub(in crate::formats) fn unread_call(node: Node, parent_key: &str, tape: &mut Tape) -> Option<u64> {
    let arguments = node.fields(ARGUMENT_KEYS).into_iter().find(|value| holds_arguments(*value))?;
    let [name, kind, function, own_arguments] = node.fields(["name", "type", "function", "arguments"]);
    // Many things have a `name` and an `input`, so something more must say that this is a call.
    let is_call = own_arguments.is_set() || speaks_of_a_call(parent_key) || speaks_of_a_call(&kind.str());
    let names = node.fields(TOOL_KEYS).into_iter().chain([name, function].into_iter().filter(|_| is_call));
    let name = names.filter_map(Node::string).find(|name| !name.is_empty())?;
    let digest = arguments.string().map_or_else(|| arguments.digest(), |text| digest_of_text(&text, tape));
    Some(call_digest(&name, digest))
}

/// A definition has `parameters` too, but those are a schema.
fn holds_arguments(value: Node) -> bool {
    let is_schema = || value.get("properties").is_object() || value.get("type").is("object");
    (value.is_object() && !is_schema()) || value.str().trim_start().starts_with('{')
}

fn speaks_of_a_call(word: &str) -> bool {
    let word = word.to_ascii_lowercase().replace(['_', '-', '.'], "");
    ["toolcall", "tooluse", "toolinvocation", "toolrequest", "functioncall"].iter().any(|sign| word.contains(sign))
        || word == "function"
}
