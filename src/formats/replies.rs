//! The few API words that driftgate writes itself.

use serde_json::{Value, json};

use super::event::CallShape;

/// The `seen` field of a row whose API keeps a list of pending calls.
pub fn where_seen(was_pending: bool) -> &'static str {
    if was_pending { "required_actions" } else { "history" }
}

/// What a result needs to name its call.
pub struct RefusedCall<'a> {
    pub shape: CallShape,
    pub tool: &'a str,
    pub id: Option<&'a str>,
    pub turn_id: Option<&'a str>,
}

/// The result that refuses a call, in its API's own shape.
pub fn refusal(RefusedCall { shape, tool, id, turn_id }: RefusedCall, error: &str) -> Value {
    // Where a result has no flag, its first word tells the model and driftgate that it is an error.
    let marked = format!("Error: {error}");
    let mcp = |id: Value| json!({"jsonrpc": "2.0", "id": id, "result": {"content": [{"type": "text", "text": error}], "isError": true}});
    match (shape, id) {
        _ if turn_id.is_some() => {
            json!({"type": "agent.session.input.tool_result", "turn_id": turn_id, "call_id": id, "success": false, "error": error})
        }
        (CallShape::Responses, _) => json!({"type": "function_call_output", "call_id": id, "output": marked}),
        (CallShape::ResponsesCustom, _) => json!({"type": "custom_tool_call_output", "call_id": id, "output": marked}),
        (CallShape::ResponsesApproval, _) => {
            json!({"type": "mcp_approval_response", "approval_request_id": id, "approve": false, "reason": error})
        }
        (CallShape::Chat, Some(_)) => json!({"role": "tool", "tool_call_id": id, "content": marked}),
        (CallShape::Chat, None) => json!({"role": "function", "name": tool, "content": marked}),
        (CallShape::Ollama, Some(_)) => {
            json!({"role": "tool", "tool_name": tool, "tool_call_id": id, "content": marked})
        }
        (CallShape::Ollama, None) => json!({"role": "tool", "tool_name": tool, "content": marked}),
        (CallShape::Assistants, _) => json!({"tool_call_id": id, "output": marked}),
        (CallShape::Anthropic, _) => {
            json!({"type": "tool_result", "tool_use_id": id, "is_error": true, "content": error})
        }
        (CallShape::Gemini, Some(_)) => {
            json!({"functionResponse": {"id": id, "name": tool, "response": {"error": error}}})
        }
        (CallShape::Gemini, None) => json!({"functionResponse": {"name": tool, "response": {"error": error}}}),
        (CallShape::GeminiInteractions, _) => {
            json!({"type": "function_result", "call_id": id, "name": tool, "is_error": true, "result": error})
        }
        (CallShape::Bedrock, _) => {
            json!({"toolResult": {"toolUseId": id, "status": "error", "content": [{"text": error}]}})
        }
        (CallShape::McpWithNumberId, Some(number)) => mcp(serde_json::from_str(number).unwrap_or_default()),
        (CallShape::Mcp | CallShape::McpWithNumberId, _) => mcp(id.into()),
        (CallShape::LangChain, _) => {
            json!({"type": "tool", "tool_call_id": id, "name": tool, "status": "error", "content": error})
        }
        (CallShape::PydanticAi, _) => {
            json!({"part_kind": "tool-return", "outcome": "retried", "tool_name": tool, "tool_call_id": id, "content": error})
        }
        (CallShape::Vercel, _) => {
            json!({"type": "tool-result", "toolCallId": id, "toolName": tool, "output": {"type": "error-text", "value": error}})
        }
        (CallShape::Plain, Some(_)) => json!({"call_id": id, "error": error}),
        (CallShape::Plain, None) => json!({"error": error}),
    }
}
