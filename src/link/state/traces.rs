//! What spans have shown: the observations that wait to be linked, and the calls that they are linked to.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use crate::formats::event::{Content, SpanPlace};
use crate::ids::{IdVec, define_id};
use crate::link::Origin;
use crate::link::results::StoredResult;
use crate::schema::{Lookup, ToolSet};
use crate::store::{ConversationId, RowId, RowKind, Text};

define_id!(TracedCallId);

/// Where in a span a call is. At one moment they come in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// In the messages that were sent to the model, or in an agent's.
    Replay,
    /// In the model's output.
    Output,
    /// It is what a tool's span ran.
    Run,
}

/// A call ID, reduced to what comparing needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IdDigest {
    pub whole: u64,
    /// A hash of the part that says who made it, such as `call` or `fc`.
    pub prefix: u32,
    pub is_distinctive: bool,
}

/// What tells one call or answer from another.
#[derive(Clone, Copy, Debug)]
pub struct Identity {
    pub trace: ConversationId,
    /// `None` for calls that a span says were made, and does not hold.
    pub kind: Option<RowKind>,
    pub id: Option<IdDigest>,
    /// A digest of its arguments or its text, if they were recorded.
    pub arguments: Option<u64>,
    /// A digest of the message before the model's turn, or 0.
    pub preceding_item: u64,
}

/// One appearance of a call or an answer in a span.
pub struct Observation {
    pub identity: Identity,
    pub role: Role,
    pub origin: Origin,
    pub span: SpanPlace,
    /// Tells its span from every other, whatever their IDs.
    pub span_number: u64,
    pub id: Text,
    pub text: Text,
    pub content: Content,
    /// What its own span's tools say of it.
    pub schema: Lookup,
    pub result: Option<StoredResult>,
}

/// A part of a span that waits for its turn in time.
pub enum Waiting {
    Tools(Origin, std::sync::Arc<ToolSet>),
    UserMessage(Origin, String),
    Observation(Observation),
}

pub struct TracedCall {
    pub identity: Identity,
    pub row: RowId,
    /// The earliest start of a span that shows it.
    pub time: i64,
    pub output: Option<SpanPlace>,
    pub run: Option<SpanPlace>,
    pub was_replayed: bool,
    /// The span that showed it last. Two calls in one span are two calls.
    pub span_number: u64,
}

/// The spans of one log that have been read and not yet linked.
#[derive(Default)]
pub struct WaitingSpans {
    parts: Vec<((i64, Role, u32), Waiting)>,
    is_sorted: bool,
    /// Hashes of what was queued, since each span repeats the history and the tools of those before it.
    seen: HashSet<u64>,
}

impl WaitingSpans {
    pub fn is_new(&mut self, key: u64) -> bool {
        self.seen.insert(key)
    }

    pub fn push(&mut self, time: i64, role: Role, part: Waiting) {
        self.parts.push(((time, role, self.parts.len() as u32), part));
        self.is_sorted = false;
    }

    pub fn pop_earliest(&mut self) -> Option<Waiting> {
        if !std::mem::replace(&mut self.is_sorted, true) {
            self.parts.sort_by_cached_key(|(order, _)| std::cmp::Reverse(*order));
        }
        self.parts.pop().map(|(_, part)| part)
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }
}

/// Finds the calls of every log's traces by keys that the caller makes.
#[derive(Default)]
pub struct Traces {
    pub calls: IdVec<TracedCallId, TracedCall>,
    by_key: HashMap<u64, SmallVec<[TracedCallId; 2]>>,
    span_count: u64,
}

impl Traces {
    pub fn next_span_number(&mut self) -> u64 {
        self.span_count += 1;
        self.span_count
    }

    pub fn index(&mut self, key: u64, call: TracedCallId) {
        let calls = self.by_key.entry(key).or_default();
        if !calls.iter().rev().take(4).any(|known| *known == call) {
            calls.push(call);
        }
    }

    /// Newest first.
    pub fn with_key(&self, key: u64) -> impl Iterator<Item = TracedCallId> {
        self.by_key.get(&key).into_iter().flatten().rev().copied()
    }
}
