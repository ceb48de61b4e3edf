//! What spans have shown: the items that wait to be linked, and the calls that they are linked to.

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
pub struct SpanItem {
    pub identity: Identity,
    pub role: Role,
    pub origin: Origin,
    pub span: SpanPlace,
    /// Tells its span from every other, whatever their IDs.
    pub span_number: u64,
    /// Counts all items in the order that they were read.
    pub number: u64,
    pub id: Text,
    pub text: Text,
    pub content: Content,
    /// What its own span's tools say of it.
    pub schema: Lookup,
    pub result: Option<StoredResult>,
    /// The row of the call that it was linked to before, if it is being linked again.
    pub last_row: Option<RowId>,
}

/// A part of a span that waits for its turn in time.
pub enum Waiting {
    Tools(Origin, std::sync::Arc<ToolSet>),
    SystemPrompt(Origin, String),
    UserMessage(Origin, String),
    SpanItem(SpanItem),
}

pub struct TracedCall {
    pub identity: Identity,
    pub row: RowId,
    /// The earliest start of a span that shows it.
    pub time: i64,
    pub output: Option<SpanPlace>,
    pub run: Option<SpanPlace>,
    pub was_replayed: bool,
    /// It is empty once the call has been given up, to link its trace again.
    items: Vec<SpanItem>,
}

impl TracedCall {
    pub fn new(seen: &SpanItem, row: RowId) -> Self {
        let (identity, time) = (seen.identity, seen.span.start);
        Self { identity, row, time, output: None, run: None, was_replayed: false, items: Vec::new() }
    }

    pub fn is_in(&self, trace: ConversationId) -> bool {
        self.items.iter().take(16).any(|item| item.role != Role::Replay && item.identity.trace == trace)
            || self.identity.trace == trace
    }

    /// Whether its last run was put off, as for a person's approval.
    pub fn is_put_off(&self) -> bool {
        self.items.iter().rfind(|item| item.role == Role::Run).is_some_and(|run| run.result.is_none())
    }

    /// Whether it has not been seen in this item's span. Two calls in one span are two calls.
    pub fn is_apart_from(&self, seen: &SpanItem) -> bool {
        self.items.last().is_some_and(|last| last.span_number != seen.span_number)
    }
}

/// The spans of one log that have been read and not yet linked.
#[derive(Default)]
pub struct WaitingSpans {
    parts: Vec<((i64, Role, u32), Waiting)>,
    is_sorted: bool,
    /// The rows of traces that are being linked again, which no call has taken back yet.
    pub free_rows: HashSet<RowId>,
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
    traces: HashMap<ConversationId, Trace>,
    count: u64,
}

#[derive(Default)]
struct Trace {
    calls: Vec<TracedCallId>,
    /// The time of the last item that was linked.
    latest: Option<(i64, Role)>,
}

impl Traces {
    pub fn next_number(&mut self) -> u64 {
        self.count += 1;
        self.count
    }

    pub fn add_call(&mut self, call: TracedCall) -> TracedCallId {
        self.traces.entry(call.identity.trace).or_default().calls.push(self.calls.next_id());
        self.calls.push(call)
    }

    pub fn add_item(&mut self, id: TracedCallId, seen: SpanItem) {
        self.traces.entry(seen.identity.trace).or_default().latest = Some((seen.span.start, seen.role));
        let call = &mut self.calls[id];
        call.time = call.time.min(seen.span.start);
        match seen.role {
            Role::Replay => call.was_replayed = true,
            Role::Run => call.run = Some(seen.span),
            Role::Output if seen.identity.kind.is_none() => _ = call.output.get_or_insert(seen.span),
            Role::Output => call.output = Some(seen.span),
        }
        call.items.reserve_exact(1);
        call.items.push(SpanItem { last_row: Some(call.row), ..seen });
    }

    /// If a trace has linked something later than `seen`, gives up its calls and returns what showed them.
    pub fn take_if_late(&mut self, seen: &SpanItem) -> Vec<SpanItem> {
        let trace = self.traces.get_mut(&seen.identity.trace);
        let Some(trace) = trace.filter(|trace| trace.latest > Some((seen.span.start, seen.role))) else {
            return Vec::new();
        };
        let calls = std::mem::take(trace).calls;
        let mut all: Vec<_> = calls.iter().flat_map(|id| std::mem::take(&mut self.calls[*id].items)).collect();
        all.sort_by_key(|each| each.number);
        all
    }

    pub fn index(&mut self, key: u64, call: TracedCallId) {
        let calls = self.by_key.entry(key).or_default();
        while calls.last().is_some_and(|last| *last != call && self.calls[*last].items.is_empty()) {
            calls.pop();
        }
        if !calls.iter().rev().take(4).any(|known| *known == call) {
            calls.push(call);
        }
    }

    /// Newest first.
    pub fn with_key(&self, key: u64) -> impl Iterator<Item = TracedCallId> {
        let calls = self.by_key.get(&key).into_iter().flatten().rev().copied();
        calls.filter(|id| !self.calls[*id].items.is_empty())
    }
}
