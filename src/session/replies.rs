//! Gives each result, and each of the host's own gate records, to its row.

use std::collections::VecDeque;

use hashbrown::{HashMap, HashSet};

use super::calls::Sighting;
use super::link::Context;
use super::row::{Flags, Result};
use super::{NONE, Store};
use crate::formats::event::{Form, Origin, Outcome, Reply};
use crate::text::hash;

/// A result and what it says of its own shape.
type Arrival = (Result, Flags);

#[derive(Default)]
pub(super) struct Waiting {
    /// Unanswered rows whose call ID a newer row took, by that ID, both alone and with their turn.
    displaced: HashMap<u64, VecDeque<u32>>,
    /// The results of such rows, to know their repeats.
    displaced_results: HashSet<u64>,
    /// Results that came before their call, by call ID or by key.
    early: HashMap<u64, Vec<Arrival>>,
    early_gates: HashMap<u64, bool>,
    requests: HashMap<u64, VecDeque<u32>>,
    /// The calls in the history being read that no result in it has followed yet, by ID.
    history: HashMap<u64, VecDeque<u32>>,
    answered_in_history: HashSet<u32>,
}

/// A log with this many results waiting under one ID is not searched further for repeats.
const EARLY_SEARCHED: usize = 64;

fn repeat_key(id: u64, result: &Result) -> u64 {
    hash((id, result.turn, result.fingerprint))
}

impl Store {
    pub(super) fn begin_history(&mut self, session: u32, thread: u64) {
        self.scopes.sessions[session as usize].thread = thread;
        self.replies.history.clear();
        self.replies.answered_in_history.clear();
    }

    pub(super) fn note_in_history(&mut self, index: u32, call: &Sighting) {
        if matches!(call.origin, Origin::History | Origin::New) {
            self.replies.history.entry(hash(call.id)).or_default().push_back(index);
        }
    }

    pub(super) fn reply(&mut self, context: &Context, reply: &Reply) {
        let id = hash(context.str(reply.call_id));
        let in_history = (reply.form == Form::History)
            .then(|| self.replies.history.get_mut(&id).and_then(VecDeque::pop_front))
            .flatten();
        let own = match reply.form {
            Form::Attached => self.calls.last,
            _ => in_history,
        };
        // Of two like calls in one history, the row is the later one's, and so is the later result.
        let may_replace = own.is_some_and(|index| self.replies.answered_in_history.contains(&index));
        if own.is_some_and(|index| self.rows[index].result.is_some()) && !may_replace {
            return;
        }
        let text = context.str(reply.text);
        let mut flags = if reply.form == Form::Submitted { Flags::SUBMITTED } else { Flags::ECHOED };
        flags.set(Flags::MISSHAPEN_OUTPUT, reply.misshapen);
        flags.set(
            Flags::SILENT_REFUSAL,
            reply.form == Form::Submitted && reply.outcome == Outcome::Error && text.trim().is_empty(),
        );
        let fingerprint = hash((reply.outcome, text)) as u32;
        let arrival = (
            Result {
                outcome: reply.outcome,
                turn: context.turn,
                fingerprint,
                text: Default::default(),
                record: context.record,
            },
            flags,
        );

        let row = match (own, reply.form) {
            (Some(index), _) => Some(index),
            (None, Form::Keyed(key)) => self.take_request(key, context.record.source),
            (None, _) if reply.call_id.is_empty() || self.merge_repeat(id, arrival) => return,
            (None, _) => self.oldest_unanswered(id, context.turn),
        };
        let kept = if reply.outcome == Outcome::Success { self.keep_context(text) } else { self.spool.put(text) };
        let arrival = (Result { text: kept, ..arrival.0 }, flags);
        match (row, reply.form) {
            (Some(index), form) => {
                self.set_result(index, id, arrival);
                self.replies.answered_in_history.extend(in_history);
                if form == Form::Echo {
                    self.vote(true, false);
                }
            }
            (None, Form::Keyed(key)) => self.replies.early.entry(key).or_default().push(arrival),
            (None, _) => self.replies.early.entry(id).or_default().push(arrival),
        }
    }

    fn set_result(&mut self, index: u32, id: u64, (result, flags): Arrival) {
        let row = &mut self.rows[index];
        (row.result, row.flags) = (Some(result), row.flags | flags);
        if self.replies.displaced.contains_key(&id) {
            self.replies.displaced_results.insert(repeat_key(id, &result));
        }
        self.refresh(index);
    }

    /// Whether this result was seen before, as it is or in its other form.
    fn merge_repeat(&mut self, id: u64, (result, flags): Arrival) -> bool {
        let is_repeat = |known: &Result| (known.turn, known.fingerprint) == (result.turn, result.fingerprint);
        let form = flags & (Flags::SUBMITTED | Flags::ECHOED);
        let is_other_form = |known: &Result, seen: Flags| {
            !seen.contains(form) && (known.turn == result.turn || known.fingerprint == result.fingerprint)
        };
        if let Some(index) = self.calls.newest.get(id)
            && let Some(known) = self.rows[index].result
            && (is_repeat(&known)
                || (is_other_form(&known, self.rows[index].flags) && self.oldest_unanswered(id, result.turn).is_none()))
        {
            // Where the two forms disagree, nothing proves that the call ran.
            let outcome = if known.outcome == Outcome::Success { result.outcome } else { known.outcome };
            self.set_result(index, id, (Result { outcome, ..known }, flags));
            return true;
        }
        let mut early = self.replies.early.get_mut(&id).into_iter().flatten().rev().take(EARLY_SEARCHED);
        if let Some((_, seen)) = early.find(|(known, seen)| is_repeat(known) || is_other_form(known, *seen)) {
            *seen |= flags;
            return true;
        }
        !self.replies.displaced_results.is_empty() && self.replies.displaced_results.contains(&repeat_key(id, &result))
    }

    fn oldest_unanswered(&mut self, id: u64, turn: u32) -> Option<u32> {
        let newest = self.calls.newest.get(id).filter(|index| self.rows[*index].result.is_none());
        if self.replies.displaced.is_empty() {
            return newest;
        }
        let in_turn = self.first_displaced(hash((id, turn))).or(newest.filter(|index| self.rows[*index].turn == turn));
        in_turn.or_else(|| self.first_displaced(id)).or(newest)
    }

    fn first_displaced(&mut self, key: u64) -> Option<u32> {
        let rows = self.replies.displaced.get_mut(&key)?;
        while rows.pop_front_if(|index| self.rows[*index].result.is_some()).is_some() {}
        rows.front().copied()
    }

    /// A newer row has taken this one's call ID.
    pub(super) fn displace(&mut self, index: u32, id: u64) {
        let row = &self.rows[index];
        match &row.result {
            Some(result) => _ = self.replies.displaced_results.insert(repeat_key(id, result)),
            None => [id, hash((id, row.turn))]
                .into_iter()
                .for_each(|key| self.replies.displaced.entry(key).or_default().push_back(index)),
        }
    }

    /// Gives a new row what came for it before it did.
    pub(super) fn claim_early(&mut self, index: u32, id: u64) {
        if !self.replies.early_gates.is_empty()
            && let Some(execute) = self.replies.early_gates.remove(&id)
        {
            self.set_host_gate(index, execute);
        }
        let (turn, source) = (self.rows[index].turn, self.rows[index].record.source);
        let is_for_row = |result: &Result| result.turn == turn || result.turn == NONE || turn == NONE;
        // A result that names another turn is this row's only if that turn has no call of its own.
        let is_stray = |store: &Self, result: &Result| store.scopes.turns[result.turn as usize].first_row == NONE;
        if let Some(arrival) =
            self.take_early(id, |_, result| is_for_row(result)).or_else(|| self.take_early(id, is_stray))
        {
            self.set_result(index, id, arrival);
            if arrival.1 == Flags::ECHOED && arrival.0.record.source == source {
                self.vote(false, false);
            }
        }
    }

    fn take_early(&mut self, key: u64, wanted: impl Fn(&Self, &Result) -> bool) -> Option<Arrival> {
        let place =
            self.replies.early.get(&key)?.iter().take(EARLY_SEARCHED).position(|(result, _)| wanted(self, result))?;
        let mut waiting = self.replies.early.remove(&key)?;
        let arrival = waiting.remove(place);
        if !waiting.is_empty() {
            self.replies.early.insert(key, waiting);
        }
        Some(arrival)
    }

    pub(super) fn await_keyed_reply(&mut self, index: u32, key: u64) {
        // In one log a reply never comes first. It can when each direction has a file of its own.
        let source = self.rows[index].record.source;
        match self
            .take_early(key, |store, result| result.record.source != source && !store.has_rows(result.record.source))
        {
            Some(arrival) => self.set_result(index, key, arrival),
            None => self.replies.requests.entry(key).or_default().push_back(index),
        }
    }

    fn has_rows(&self, source: u32) -> bool {
        self.sources[source as usize].has_rows
    }

    fn take_request(&mut self, key: u64, source: u32) -> Option<u32> {
        let mut rows = self.replies.requests.remove(&key)?;
        let own = rows.iter().position(|index| self.rows[*index].record.source == source);
        let taken = own.or((!self.has_rows(source)).then_some(0)).and_then(|place| rows.remove(place));
        if !rows.is_empty() {
            self.replies.requests.insert(key, rows);
        }
        taken
    }

    pub(super) fn abandon(&mut self, key: Option<u64>, session: u32) {
        let keep = |rows: &mut VecDeque<u32>| {
            rows.retain(|index| self.rows[*index].session != session);
            !rows.is_empty()
        };
        match key {
            Some(key) => _ = self.replies.requests.get_mut(&key).map(keep),
            None => self.replies.requests.retain(|_, rows| keep(rows)),
        }
    }

    pub(super) fn host_gate(&mut self, name: &str, call_id: &str, execute: bool) {
        let has_record =
            |store: &Self, index: u32| store.rows[index].flags.intersects(Flags::HOST_EXECUTES | Flags::HOST_REFUSES);
        if !call_id.is_empty() {
            let id = hash(call_id);
            let older = self
                .replies
                .displaced
                .get(&id)
                .into_iter()
                .flatten()
                .take(EARLY_SEARCHED)
                .find(|index| !has_record(self, **index));
            return match older.copied().or(self.calls.newest.get(id)) {
                Some(index) => self.set_host_gate(index, execute),
                None => _ = self.replies.early_gates.insert(id, execute),
            };
        }
        let Some(check) = self.checks.iter().rposition(|check| check.name == name) else { return };
        let (rows, cursor) = (&self.checks[check].rows, self.checks[check].gate_cursor);
        let cursor = cursor
            + rows[cursor..]
                .iter()
                .take_while(|index| has_record(self, **index) || self.rows[**index].result.is_some())
                .count();
        let index = rows.get(cursor).or(rows.last()).copied();
        self.checks[check].gate_cursor = cursor;
        index.into_iter().for_each(|index| self.set_host_gate(index, execute));
    }

    fn set_host_gate(&mut self, index: u32, execute: bool) {
        self.rows[index].flags.set(Flags::HOST_EXECUTES, execute);
        self.rows[index].flags.set(Flags::HOST_REFUSES, !execute);
        self.refresh(index);
    }
}
