//! The linker of each session and connection, and the IDs by which logs can share a session or a turn.

use std::collections::VecDeque;

use hashbrown::HashMap;

use super::PendingRequests;
use super::call_index::{CallIndex, CallKey};
use crate::ids::Id;
use crate::link::results::{StoredResult, fold_early_repeat};
use crate::link::schemas::Need;
use crate::schema::AvailableTools;
use crate::store::{ConversationId, ConversationKind, Conversations, LogId, RowId, Store, TurnId};
use crate::text::hash;

/// A session's index is dropped once it has not been used for this many lookups. A late record builds it again.
const IDLE_LOOKUPS: u64 = 20_000;
/// How many results that wait under one ID are compared with a new one.
const EARLY_SEARCHED: usize = 64;

#[derive(Default)]
pub struct Connection {
    pub channel: u64,
    pub server: String,
    /// Whether the log gave the server's name, so that it holds for the channel's next connection too.
    pub is_named_by_log: bool,
    pub requests: PendingRequests,
    /// Earlier connections on its channel that got no call before the next began. A client starts all its servers
    /// first, so a call here may be to any of them.
    pub also_open: Vec<ConversationId>,
    /// Several servers introduced themselves on it, so its tool list may be any one's.
    pub is_shared: bool,
}

/// What linking one session or connection needs.
#[derive(Default)]
pub struct Session {
    pub tools: AvailableTools,
    pub calls: CallIndex,
    /// The rows whose schema its tools have not shown yet.
    pub waiting: HashMap<Need, Vec<RowId>>,
    /// The host's gate records that came before their calls, by call ID.
    pub early_host_gates: HashMap<u64, bool>,
    pub has_agent: bool,
    /// The results that came before their calls, by call ID.
    early_results: HashMap<u64, Vec<StoredResult>>,
    connection: Option<Box<Connection>>,
    /// Keys of `calls` that its rows do not show.
    aliases: Vec<(CallKey, RowId)>,
    has_index: bool,
    last_used: u64,
}

impl Session {
    pub fn connection(&mut self) -> &mut Connection {
        self.connection.get_or_insert_default()
    }

    pub fn server_name(&self) -> &str {
        self.connection.as_ref().map_or("", |connection| &connection.server)
    }

    /// Equal for connections to one server, and 0 for a session.
    pub fn server_key(&self) -> u64 {
        self.connection.as_ref().map_or(0, |connection| hash((connection.channel, &connection.server)))
    }

    #[cold]
    fn build_index(&mut self, store: &Store, id: ConversationId) {
        let rows = store.conversations[id].rows().iter().filter(|row| store.table()[**row].conversation == id);
        let keyed = rows.filter_map(|row| Some((CallKey::of_row(store, *row)?, *row)));
        keyed.chain(self.aliases.iter().copied()).for_each(|(key, row)| self.calls.insert(key, row));
        self.has_index = true;
    }

    /// Makes a row findable under another ID.
    pub fn add_alias(&mut self, key: CallKey, row: RowId) {
        if !self.calls.rows(key).ends_with(&[row]) {
            self.calls.insert(key, row);
            self.aliases.push((key, row));
        }
    }

    #[inline]
    pub fn has_early_results(&self) -> bool {
        !self.early_results.is_empty() || !self.early_host_gates.is_empty()
    }

    pub fn add_early_results(&mut self, results: impl IntoIterator<Item = (u64, StoredResult)>) {
        for (id, result) in results {
            let waiting = self.early_results.entry(id).or_default();
            if !waiting.iter_mut().rev().take(EARLY_SEARCHED).any(|earlier| fold_early_repeat(earlier, &result)) {
                waiting.push(result);
            }
        }
    }

    pub fn take_early_result(&mut self, id: u64, turn: Option<TurnId>) -> Option<StoredResult> {
        let waiting = self.early_results.get_mut(&id)?;
        let is_for_turn =
            |early: &StoredResult| early.result.turn == turn || early.result.turn.is_none() || turn.is_none();
        let result = waiting.remove(waiting.iter().take(EARLY_SEARCHED).position(is_for_turn)?);
        if waiting.is_empty() {
            self.early_results.remove(&id);
        }
        Some(result)
    }

    /// Takes the results with these call IDs that name this turn.
    pub fn take_early_results_of(&mut self, turn: TurnId, ids: &[u64]) -> Vec<(u64, StoredResult)> {
        ids.iter().filter_map(|id| Some((*id, self.take_early_result(*id, Some(turn))?))).collect()
    }
}

/// What a turn got before its session was known.
#[derive(Default)]
pub struct UnassignedTurn {
    pub rows: Vec<RowId>,
    /// The call IDs of its results that have no call yet.
    pub early_results: Vec<u64>,
}

#[derive(Default)]
pub struct Sessions {
    /// By conversation.
    sessions: Vec<Option<Box<Session>>>,
    by_id: HashMap<u64, ConversationId>,
    /// The sessions that have an index, in the order that they got it.
    indexed: VecDeque<ConversationId>,
    lookups: u64,
    /// The newest turn with each ID.
    turns: HashMap<u64, TurnId>,
    /// For an ID that several turns have: each session's turn, and each turn's forerunner.
    turn_by_session: HashMap<(u64, ConversationId), TurnId>,
    earlier_with_same_id: HashMap<TurnId, TurnId>,
    unassigned_turns: HashMap<TurnId, UnassignedTurn>,
    /// For a log that was started anew: its first conversation since then.
    new_runs: HashMap<LogId, ConversationId>,
}

impl Sessions {
    /// The session with this ID, in any log.
    #[inline]
    pub fn with_id(&mut self, store: &mut Store, log: LogId, id: &str, subagent: Option<u32>) -> ConversationId {
        let key = hash((id, subagent));
        self.by_id.get(&key).copied().filter(|known| !self.is_forgotten(&store.conversations, *known)).unwrap_or_else(
            || {
                let kind = if subagent.is_some() { ConversationKind::Subagent } else { ConversationKind::Session };
                let session = store.conversations.add(kind, log, store.spool.put(id));
                self.by_id.insert(key, session);
                session
            },
        )
    }

    /// A new run may reuse every ID of the last one, so no record joins that one's sessions again.
    pub fn forget_log(&mut self, log: LogId, conversations: &Conversations) {
        self.new_runs.insert(log, ConversationId::new(conversations.len()));
    }

    #[inline]
    pub fn is_forgotten(&self, conversations: &Conversations, id: ConversationId) -> bool {
        !self.new_runs.is_empty() && self.new_runs.get(&conversations[id].log).is_some_and(|first| id < *first)
    }

    #[inline]
    pub fn get(&mut self, store: &Store, id: ConversationId) -> &mut Session {
        self.lookups += 1;
        if self.lookups.is_multiple_of(IDLE_LOOKUPS) {
            self.release_idle(store);
        }
        if self.sessions.len() <= id.index() {
            self.sessions.resize_with(id.index() + 1, || None);
        }
        let session = self.sessions[id.index()].get_or_insert_default();
        session.last_used = self.lookups;
        if !session.has_index {
            self.indexed.push_back(id);
            session.build_index(store, id);
        }
        session
    }

    /// Drops the indexes of sessions that seem to have ended, so that memory follows the sessions that are active.
    #[cold]
    fn release_idle(&mut self, store: &Store) {
        self.indexed.retain(|id| {
            let Some(session) = &mut self.sessions[id.index()] else { return false };
            // Building a long session's index again must not cost more than the time that it was idle.
            let conversation = &store.conversations[*id];
            let is_idle = self.lookups - session.last_used >= IDLE_LOOKUPS.max(4 * conversation.rows().len() as u64);
            // An unassigned index also holds the calls of the log's chains of requests, which are not its own rows.
            let is_kept = conversation.kind == ConversationKind::Unassigned;
            if is_idle && !is_kept {
                session.calls = CallIndex::default();
                session.has_index = false;
            }
            !is_idle && !is_kept
        });
    }

    /// The turns with this ID in any log, newest first.
    #[inline]
    pub fn turns_with_id(&self, key: u64) -> impl Iterator<Item = TurnId> {
        let mut next = self.turns.get(&key).copied();
        std::iter::from_fn(move || {
            let turn = next?;
            next = self.earlier_with_same_id.get(&turn).copied();
            Some(turn)
        })
    }

    pub fn turn_in_session(&self, key: u64, session: ConversationId) -> Option<TurnId> {
        self.turn_by_session.get(&(key, session)).copied()
    }

    /// Whether any turn ID has been used twice. If not, a turn's ID tells its session.
    #[inline]
    pub fn has_shared_turn_ids(&self) -> bool {
        !self.earlier_with_same_id.is_empty()
    }

    pub fn add_turn(&mut self, store: &mut Store, id: &str, session: ConversationId) -> TurnId {
        let (key, turn) = (hash(id), store.conversations.add_turn(store.spool.put(id), session));
        if let Some(earlier) = self.turns.insert(key, turn) {
            self.earlier_with_same_id.insert(turn, earlier);
            self.turn_by_session.insert((key, store.conversations[earlier].conversation), earlier);
        }
        turn
    }

    /// What must move with a turn if its session is found. It is `None` for a turn that has a session.
    #[inline]
    pub fn unassigned_turn(
        &mut self,
        conversations: &Conversations,
        turn: Option<TurnId>,
    ) -> Option<&mut UnassignedTurn> {
        let turn =
            turn.filter(|turn| conversations[conversations[*turn].conversation].kind == ConversationKind::Unassigned)?;
        Some(self.unassigned_turns.entry(turn).or_default())
    }

    pub fn take_unassigned_turn(&mut self, turn: TurnId) -> UnassignedTurn {
        self.unassigned_turns.remove(&turn).unwrap_or_default()
    }
}
