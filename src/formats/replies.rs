//! The few API words that driftgate writes itself.

use serde_json::{Value, json};

/// The `seen` field of a row whose API keeps a list of pending calls.
pub fn where_seen(was_pending: bool) -> &'static str {
    if was_pending { "required_actions" } else { "history" }
}

/// The Agents API's input event that refuses a call.
pub fn agents_refusal(turn_id: &str, call_id: Option<&str>, error: &str) -> Value {
    json!({ "type": "agent.session.input.tool_result", "turn_id": turn_id, "call_id": call_id, "success": false, "error": error })
}
