//! A span of a trace, and what it shows.

use super::{Call, HistoryItem, TextRange, Tokens, ToolResult};
use crate::schema::AvailableTools;

/// A span's place in its trace.
#[derive(Clone, Copy, Debug, Default)]
pub struct SpanPlace {
    /// Hashes of its ID, its parent's ID and its name.
    pub id: u64,
    pub parent: u64,
    pub name: u64,
    /// Microseconds since 1970, or 0.
    pub start: i64,
    pub end: i64,
}

impl SpanPlace {
    pub fn overlaps(self, other: Self) -> bool {
        self.start == other.start || (self.start < other.end && other.start < self.end)
    }

    /// Whether the two may record one operation, as when a framework and its SDK are both traced.
    /// Spans that run side by side have the same name.
    pub fn may_repeat(self, other: Self) -> bool {
        let is_nested = self.id == other.id || self.parent == other.id || other.parent == self.id;
        self.overlaps(other) && (is_nested || self.name != other.name)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SpanKind {
    /// A request to a model. Its calls are the model's own copies.
    #[default]
    Model,
    /// The host ran, or tried to run, its one call.
    Tool,
    /// An agent or a chain. Its calls repeat those of the spans inside it.
    Agent,
}

#[derive(Debug, Default)]
pub struct Span {
    pub place: SpanPlace,
    pub kind: SpanKind,
    /// It need not list every tool that was offered.
    pub tools: AvailableTools,
    pub history: Vec<HistoryItem>,
    pub system_prompts: Vec<TextRange>,
    pub tokens: Tokens,
    /// A call with no name stands for calls that the span says were made, and does not hold.
    pub calls: Vec<Call>,
    pub answer: TextRange,
    pub result: Option<ToolResult>,
}
