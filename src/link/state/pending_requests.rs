//! The JSON-RPC requests on one connection that are waiting for their replies.

use std::collections::VecDeque;

use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::link::results::StoredResult;
use crate::store::{ResultEvidence, RowId};

/// Two writers can log a reply just before its request. One that is this many requests old was for some other.
const EARLY_REPLIES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaited {
    Call(RowId),
    /// A call whose reply was logged before it. If another comes, that one is its own.
    AnsweredCall(RowId),
    /// Another request from the client.
    Other,
    /// Each side has IDs of its own, so this does not end a call with the same ID.
    FromServer,
}

#[derive(Default)]
pub struct PendingRequests {
    /// Oldest first.
    by_id: HashMap<u64, SmallVec<[Awaited; 2]>>,
    /// The IDs under which two calls waited at once, as when two clients share a log.
    contested: Vec<u64>,
    /// Each with its ID, and with how many requests had come before it.
    early_replies: VecDeque<(u64, usize, StoredResult)>,
    requests: usize,
    tasks: HashMap<u64, RowId>,
    awaiting_input: Vec<RowId>,
}

impl PendingRequests {
    pub fn add(&mut self, id: u64, awaited: Awaited) {
        self.requests += 1;
        let waiting = self.by_id.entry(id).or_default();
        match awaited {
            Awaited::FromServer => {}
            // A client reuses an ID only when it has given up on the request that had it.
            Awaited::Other => waiting.retain(|other| *other == Awaited::FromServer),
            _ => waiting.retain(|other| matches!(other, Awaited::Call(_) | Awaited::FromServer)),
        }
        if matches!(awaited, Awaited::Call(_)) && waiting.iter().any(|other| matches!(other, Awaited::Call(_))) {
            self.contested.push(id);
        }
        waiting.push(awaited);
        if awaited == Awaited::Other {
            self.early_replies.retain(|(own, ..)| *own != id);
        }
    }

    /// Returns the call's reply, if that was logged first.
    pub fn add_call(&mut self, id: u64, row: RowId) -> Option<StoredResult> {
        self.awaiting_input.retain(|other| *other != row);
        self.early_replies.retain(|(_, requests, _)| self.requests - requests < EARLY_REPLIES);
        let place = self.early_replies.iter().position(|(own, ..)| *own == id);
        let early = place.and_then(|place| self.early_replies.remove(place)).map(|(.., reply)| reply);
        self.add(id, if early.is_some() { Awaited::AnsweredCall(row) } else { Awaited::Call(row) });
        early
    }

    fn take(&mut self, id: u64, wanted: impl Fn(&Awaited) -> bool) -> Option<Awaited> {
        let waiting = self.by_id.get_mut(&id)?;
        let taken = waiting.remove(waiting.iter().position(wanted)?);
        if waiting.is_empty() {
            self.by_id.remove(&id);
        }
        Some(taken)
    }

    fn take_call(&mut self, id: u64) -> Option<RowId> {
        match self.take(id, |awaited| matches!(awaited, Awaited::Call(_) | Awaited::AnsweredCall(_)))? {
            Awaited::Call(row) | Awaited::AnsweredCall(row) => Some(row),
            _ => None,
        }
    }

    /// A cancelled call gets no reply, and its ID may be used again.
    pub fn cancel(&mut self, id: u64) {
        if self.take(id, |awaited| *awaited == Awaited::FromServer).is_none() {
            self.take(id, |_| true);
        }
    }

    /// Takes a reply that is not a tool's result.
    pub fn answer_other(&mut self, id: u64) {
        self.take(id, |awaited| matches!(awaited, Awaited::FromServer | Awaited::Other));
    }

    /// The call that a tool's result or an error answers.
    pub fn answer(&mut self, id: u64, reply: StoredResult, is_error: bool) -> Option<(RowId, ResultEvidence)> {
        // A server asks its question in the middle of a call, so the question is answered first.
        if is_error && self.take(id, |awaited| matches!(awaited, Awaited::FromServer | Awaited::Other)).is_some() {
            return None;
        }
        let Some(row) = self.take_call(id) else {
            if self.take(id, |awaited| *awaited == Awaited::Other).is_none() {
                self.early_replies.push_back((id, self.requests, reply));
                self.early_replies.drain(..self.early_replies.len().saturating_sub(EARLY_REPLIES));
            }
            return None;
        };
        if reply.result.is_interim {
            self.awaiting_input.push(row);
        }
        let is_contested = self.contested.contains(&id);
        if is_contested && !self.by_id.contains_key(&id) {
            self.contested.retain(|other| *other != id);
        }
        Some((row, if is_contested { ResultEvidence::Guess } else { ResultEvidence::Certain }))
    }

    pub fn start_task(&mut self, id: u64, task: u64) {
        let row = self.take_call(id);
        self.tasks.extend(row.map(|row| (task, row)));
    }

    pub fn call_of_task(&self, task: u64) -> Option<RowId> {
        self.tasks.get(&task).copied()
    }

    /// The calls whose server asked for more input, oldest first.
    pub fn awaiting_input(&self) -> &[RowId] {
        &self.awaiting_input
    }
}
