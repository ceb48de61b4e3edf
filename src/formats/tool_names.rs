//! What clients encode in a tool's name.

/// The MCP server that a client's name or namespace stands for, and the tool's own name there.
///
/// Claude Code writes `mcp__server__tool`, and Codex puts `mcp__server__` in the namespace.
pub fn split_server<'a>(namespace: &'a str, name: &'a str) -> Option<(&'a str, &'a str)> {
    let in_namespace = namespace.strip_prefix("mcp__").map(|server| (server.trim_end_matches("__"), name));
    in_namespace.or_else(|| name.strip_prefix("mcp__")?.split_once("__"))
}

/// Whether this is the tool through which the Claude Agent SDK takes a structured final answer.
pub fn takes_the_card(name: &str) -> bool {
    name == "StructuredOutput"
}

/// Whether a call to this tool only hands over the final answer. pydantic-ai may wrap that, so `--card` does not fit it.
pub fn delivers_the_answer(name: &str) -> bool {
    takes_the_card(name) || name == "final_result" || name.starts_with("final_result_")
}
