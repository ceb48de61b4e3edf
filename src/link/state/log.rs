//! All that the linker knows of one log. Nothing here is shared with another.

use std::collections::VecDeque;

use hashbrown::{HashMap, HashSet};

use super::definitions::Definitions;
use super::open_requests::OpenRequests;
use super::open_streams::OpenStreams;
use super::{RequestId, WaitingSpans};
use crate::store::{ConversationId, ConversationKind, LogId, ResponseId, RowId, Store, Text, Time};
use crate::text::hash;

/// How many responses with no known request a later replay can still be matched to.
const MAX_UNPAIRED: usize = 1000;
/// How many responses may be streaming at once in one group of streams. Older ones were abandoned.
const MAX_STREAMING: usize = 64;

pub struct Log {
    pub id: LogId,
    /// Holds the records that name no session, until the log shows their conversation.
    pub unassigned: ConversationId,
    pub latest_session: Option<ConversationId>,
    pub session_by_agent: HashMap<u64, ConversationId>,
    /// The current connection on each channel.
    pub connections: HashMap<u64, ConversationId>,
    pub definitions: Definitions,
    /// The latest time that any record gave.
    pub time: Option<Time>,
    /// Every call, in order.
    pub calls: Vec<RowId>,

    pub open_requests: OpenRequests,
    /// The request in the current record, until the response in that record takes it.
    pub record_request: Option<RequestId>,
    /// The newest request with each history.
    pub histories: HashMap<u64, RequestId>,
    /// The newest request in each conversation that the service keeps.
    pub stored_conversations: HashMap<u64, RequestId>,
    /// The newest response with each ID.
    pub responses: HashMap<u64, ResponseId>,
    /// The responses whose request is not known, oldest first.
    pub unpaired: VecDeque<ResponseId>,
    /// Whether any request listed its tools, which shows that the logger does not leave them out.
    pub records_tool_lists: bool,
    pub streams: OpenStreams,
    pub waiting_spans: WaitingSpans,

    /// How often each record was read, by fingerprint, to know it in a rewrite of the file.
    pub record_counts: HashMap<u64, u32>,
    pub reported_errors: HashSet<u64>,
    /// The request that the last error answered, until that error is reported.
    pub failed_request: Option<RequestId>,
    /// Whether the last record is a JSON-RPC message with nothing around it.
    pub follows_bare_rpc: bool,

    streaming: HashMap<u64, Vec<ResponseId>>,
    /// The sessions' calls by ID, among the first `indexed_calls` of `calls`. Only a replay needs it.
    session_calls: HashMap<u64, RowId>,
    indexed_calls: usize,
}

impl Log {
    pub fn new(id: LogId, store: &mut Store) -> Self {
        Self {
            id,
            unassigned: store.conversations.add(ConversationKind::Unassigned, id, Text::default()),
            latest_session: None,
            session_by_agent: HashMap::new(),
            connections: HashMap::new(),
            definitions: Definitions::default(),
            time: None,
            calls: Vec::new(),
            open_requests: OpenRequests::default(),
            record_request: None,
            histories: HashMap::new(),
            stored_conversations: HashMap::new(),
            responses: HashMap::new(),
            unpaired: VecDeque::new(),
            records_tool_lists: false,
            streams: OpenStreams::default(),
            waiting_spans: WaitingSpans::default(),
            record_counts: HashMap::new(),
            reported_errors: HashSet::new(),
            failed_request: None,
            follows_bare_rpc: false,
            streaming: HashMap::new(),
            session_calls: HashMap::new(),
            indexed_calls: 0,
        }
    }

    /// Forgets everything but the tools' definitions, which still serve a writer that only had its file emptied.
    pub fn start_new_run(&mut self, store: &mut Store) {
        let mut definitions = std::mem::take(&mut self.definitions);
        definitions.forget_waiting();
        *self = Self { definitions, ..Self::new(self.id, store) };
    }

    pub fn add_unpaired(&mut self, response: ResponseId) {
        if self.unpaired.len() == MAX_UNPAIRED {
            self.unpaired.pop_front();
        }
        self.unpaired.push_back(response);
    }

    /// The responses that have started in a group of streams and not ended, oldest first.
    pub fn streaming_responses(&self, stream_group: u64) -> &[ResponseId] {
        self.streaming.get(&stream_group).map_or(&[], Vec::as_slice)
    }

    pub fn start_streaming(&mut self, stream_group: u64, response: ResponseId) {
        let responses = self.streaming.entry(stream_group).or_default();
        if !responses.contains(&response) {
            responses.push(response);
            responses.drain(..responses.len().saturating_sub(MAX_STREAMING));
        }
    }

    pub fn stop_streaming(&mut self, stream_group: u64, response: ResponseId) {
        if let hashbrown::hash_map::Entry::Occupied(mut entry) = self.streaming.entry(stream_group) {
            entry.get_mut().retain(|other| *other != response);
            if entry.get().is_empty() {
                entry.remove();
            }
        }
    }

    pub fn index_session_calls(&mut self, store: &Store) {
        for id in &self.calls[std::mem::replace(&mut self.indexed_calls, self.calls.len())..] {
            let row = &store.table()[*id];
            if row.turn.is_some() || store.conversations[row.conversation].kind == ConversationKind::Session {
                self.session_calls.insert(hash(&*store.spool.get(row.call_id)), *id);
            }
        }
    }

    pub fn session_call(&self, id: &str) -> Option<RowId> {
        self.session_calls.get(&hash(id)).copied()
    }
}
