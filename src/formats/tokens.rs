//! Reads the token counts that an API reports for a response.

use super::event::Tokens;
use crate::json::Node;

/// Anthropic counts cached input apart from the rest, and so does Bedrock.
const INPUT_KEYS: [&str; 8] = [
    "input_tokens",
    "prompt_tokens",
    "inputTokens",
    "promptTokenCount",
    "prompt_token_count",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "cacheReadInputTokens",
];
const OUTPUT_KEYS: [&str; 5] =
    ["output_tokens", "completion_tokens", "outputTokens", "candidatesTokenCount", "candidates_token_count"];

/// `usage` is an object of counts, as any API writes it.
pub(super) fn of(usage: Node) -> Tokens {
    let count = |node: &Node| node.number().unwrap_or_default() as u32;
    let input = usage.fields(INPUT_KEYS);
    let [_, prompt, ..] = input;
    Tokens {
        // A gateway may add Anthropic's counts to `prompt_tokens`, which includes them already.
        input: if prompt.is_set() { count(&prompt) } else { input.iter().map(count).fold(0, u32::saturating_add) },
        output: usage.fields(OUTPUT_KEYS).iter().map(count).max().unwrap_or(0),
    }
}
