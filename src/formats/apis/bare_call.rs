//! A call that has been taken out of its response or message. In a log these shapes would be too loose to trust.

use super::{anthropic, bedrock, chat, gemini, gemini_interactions, langchain, ollama, pydantic_ai};
use crate::formats::EventWriter;
use crate::formats::event::*;
use crate::json::Node;
use crate::schema::ToolKind;

/// Emits the call or the card that `node` is, and says whether it is one of these shapes.
pub(in crate::formats) fn bare_call(out: &mut EventWriter, node: Node) -> bool {
    let [kind, name, id, call_id, function, arguments, args, card, turn] =
        node.fields(["type", "name", "id", "call_id", "function", "arguments", "args", "card", "turn_id"]);
    let (in_gemini_part, in_bedrock_block) = (gemini::function_call(node), node.get("toolUse"));
    let is_unfinished = gemini::is_unfinished(in_gemini_part.or(node));
    let call = match &*kind.str() {
        // It is not known which arguments the host would use, so this is no call that can be validated.
        _ if is_unfinished || (args.is_set() && arguments.is_set()) => return true,
        "" if card.exists() && !name.exists() => {
            let text = out.text(card);
            out.emit(Event::Answer(Answer { message: None, text, finality: Finality::Final }));
            return true;
        }
        _ if in_bedrock_block.or(node).get("toolUseId").is_string() => bedrock::call(out, in_bedrock_block.or(node)),
        "tool_use" | "mcp_tool_use" if let Some(call) = anthropic::call(out, node, &kind.str(), Node::MISSING) => {
            // The host gets the input as it is, so a string there is not JSON text.
            Call { arguments: out.put(node.get("input").raw()), ..call }
        }
        "tool_call" if args.exists() => langchain::call(out, [name, id, args]),
        "invalid_tool_call" => {
            let call = langchain::call(out, [name, id, args]);
            Call { arguments: out.text(args), ..call }
        }
        "function_call" if arguments.is_object() && !call_id.or(turn).is_set() => gemini_interactions::call(out, node),
        "" | "function" if function.get("arguments").is_object() => ollama::call(out, node),
        "" | "function" | "custom" if function.or(node.get("custom")).get("name").is_string() => {
            chat::list_entry(out, node)
        }
        "" if node.get("part_kind").is("tool-call") => pydantic_ai::call(out, node),
        "" if in_gemini_part.get("name").is_string() && !node.get("role").is_set() => gemini::call(out, in_gemini_part),
        "" if name.is_string() && args.exists() && !arguments.is_set() => gemini::call(out, node),
        "" if name.is_string() && arguments.is_set() => {
            out.call(ToolKind::Function, Node::MISSING, name, call_id.or(id), arguments)
        }
        // Gemini and MCP leave out arguments that are empty. Under any other key they would go unchecked.
        "" if name.is_string()
            && node.members().all(|(key, value)| key.is("name") || key.is("id") || !value.is_set()) =>
        {
            out.call_with_value(ToolKind::Function, Node::MISSING, name, id, Node::MISSING)
        }
        _ => return false,
    };
    out.emit(Event::Call(call));
    true
}
