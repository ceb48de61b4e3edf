//! Gives each result, and each of the host's own gate records, to its call.

use super::calls::{COMPARED, has_id};
use super::state::CallKey;
use super::{Context, Origin, Record};
use crate::formats::event::{Outcome, ResultForm, ToolResult, is_distinctive};
use crate::store::{ConversationId, ResultEvidence, RowId, RowResult, Store, Text, Time, TurnId};
use crate::text::hash;

/// A result whose text is in the store, and which is ready to go on a row.
#[derive(Clone, Copy, Debug)]
pub(super) struct StoredResult {
    pub result: RowResult,
    structured: Option<Text>,
    time: Option<Time>,
}

impl StoredResult {
    #[inline]
    pub fn new(store: &mut Store, record: &Record, result: &ToolResult) -> Self {
        let (text, origin) = (record.str(result.text), &record.origin);
        store.examples.note_mentions(origin.conversation, text, record.first_row);
        let was_submitted = result.form == ResultForm::Submitted;
        let is_kept = store.retention.keeps_messages || result.outcome != Outcome::Success;
        let structured = (!result.structured.is_empty()).then(|| store.spool.put(record.str(result.structured)));
        let result = RowResult {
            outcome: result.outcome,
            evidence: ResultEvidence::Certain,
            text: if is_kept { store.spool.put(text) } else { Text::default() },
            record: origin.record,
            turn: origin.turn,
            fingerprint: fingerprint(record, result),
            was_submitted,
            was_recorded: result.form == ResultForm::Recorded,
            is_interim: result.is_interim,
            is_misshapen: result.is_misshapen,
            is_silent_refusal: was_submitted && result.outcome == Outcome::Error && text.trim().is_empty(),
        };
        Self { result, structured, time: origin.nearest_time }
    }

    #[inline]
    pub fn attach(self, store: &mut Store, row: RowId, evidence: ResultEvidence) {
        store.set_result(row, RowResult { evidence, ..self.result }, self.structured, self.time);
    }
}

#[inline]
fn fingerprint(record: &Record, result: &ToolResult) -> u32 {
    hash(record.str(result.text)) as u32
}

/// Whether a result may go on this row. One that was only a guess gives way to a later one.
#[inline]
pub(super) fn is_unanswered(store: &Store, row: RowId) -> bool {
    let row = &store.table()[row];
    row.awaits_result()
        || row
            .result
            .is_some_and(|result| result.evidence == ResultEvidence::Guess && result.record.line < row.record.line)
}

#[inline]
pub(super) fn link(cx: &mut Context, record: &Record, result: &ToolResult) {
    let (origin, id) = (&record.origin, record.str(result.call_id));
    if result.form == ResultForm::Attached {
        if let Some(row) = record
            .last_call
            .filter(|row| cx.store.table()[*row].result.is_none_or(|known| known.outcome == Outcome::Unknown))
        {
            StoredResult::new(cx.store, record, result).attach(cx.store, row, ResultEvidence::Certain);
        }
        return;
    }
    if id.is_empty() || merge_repeat(cx, record, result) {
        return;
    }
    let found = find_call(cx, origin, id, result.form);
    if found.is_none() && merge_other_form(cx, record, result) {
        return;
    }
    let stored = StoredResult::new(cx.store, record, result);
    match found {
        Some((row, evidence)) => {
            stored.attach(cx.store, row, evidence);
            if result.form == ResultForm::Recorded {
                cx.store.sources[origin.record.source].vote_on_order(true);
            }
        }
        None => {
            cx.sessions.get(cx.store, origin.session).add_early_results([(hash(id), stored)]);
            let turn = cx.sessions.unassigned_turn(&cx.store.conversations, origin.turn);
            turn.into_iter().for_each(|turn| turn.early_results.push(hash(id)));
        }
    }
}

/// The unanswered call that a result with this ID answers.
#[inline]
fn find_call(cx: &mut Context, origin: &Origin, id: &str, form: ResultForm) -> Option<(RowId, ResultEvidence)> {
    let mut own = first_unanswered(cx, origin.session, id, origin.turn, origin);
    if let Some(turn) = origin.turn.filter(|_| !origin.names_its_session && cx.sessions.has_shared_turn_ids()) {
        own = in_any_session(cx, origin, id, turn, own);
    }
    // A host may name the wrong turn, and some records name none.
    let may_cross_turns =
        |row_turn: Option<TurnId>| form == ResultForm::Submitted || origin.turn.is_none() || row_turn.is_none();
    own.or_else(|| {
        let recent = cx.store.conversations[origin.conversation].rows().iter().rev().take(4 * COMPARED).copied();
        let is_waiting = |row: &RowId| {
            let own = &cx.store.table()[*row];
            own.awaits_result()
                && own.conversation == origin.conversation
                && may_cross_turns(own.turn)
                && has_id(cx.store, *row, id)
        };
        let mut waiting = recent.filter(is_waiting);
        let row = waiting.next()?;
        Some((row, if waiting.next().is_none() { ResultEvidence::Certain } else { ResultEvidence::Guess }))
    })
}

/// The n-th result with an ID answers the n-th call with it.
#[inline]
fn first_unanswered(
    cx: &mut Context,
    session: ConversationId,
    id: &str,
    turn: Option<TurnId>,
    origin: &Origin,
) -> Option<(RowId, ResultEvidence)> {
    let store = &*cx.store;
    let waiting =
        cx.sessions.get(store, session).calls.unanswered(CallKey::new(id, turn), |row| is_unanswered(store, row));
    let (first, others) = waiting.split_first()?;
    let mut others = others.iter().rev().take(COMPARED).filter(|row| is_unanswered(store, **row));
    let belonging = |row: RowId| (store.table()[row].conversation, store.sources[store.table()[row].record.source].log);
    match others.find(|row| belonging(**row) != belonging(*first)) {
        None => Some((*first, ResultEvidence::Certain)),
        // Calls in several conversations or logs wait under this ID, and the result does not say which it is for.
        Some(_) => {
            let own_log = store.sources[origin.record.source].log;
            let mut own = waiting
                .iter()
                .rev()
                .take(COMPARED)
                .filter(|row| is_unanswered(store, **row) && belonging(**row).1 == own_log);
            let newest = own.next();
            let is_certain = newest.is_some() && own.next().is_none();
            Some((*newest.unwrap_or(first), if is_certain { ResultEvidence::Certain } else { ResultEvidence::Guess }))
        }
    }
}

/// A result that names no session, in a turn whose ID several of the log's sessions have.
fn in_any_session(
    cx: &mut Context,
    origin: &Origin,
    id: &str,
    turn: TurnId,
    own: Option<(RowId, ResultEvidence)>,
) -> Option<(RowId, ResultEvidence)> {
    let conversations = &cx.store.conversations;
    let key = hash(&*cx.store.spool.get(conversations[turn].id));
    let is_rival = |other: &TurnId| {
        let session = conversations[*other].conversation;
        *other != turn
            && !conversations[*other].has_ended
            && conversations[session].log == cx.log.id
            && !cx.sessions.is_forgotten(conversations, session)
    };
    let rivals: Vec<TurnId> = cx.sessions.turns_with_id(key).take(COMPARED).filter(is_rival).collect();
    let mut found =
        own.into_iter().chain(rivals.into_iter().filter_map(|other| {
            first_unanswered(cx, cx.store.conversations[other].conversation, id, Some(other), origin)
        }));
    let (row, evidence) = found.next()?;
    Some((row, if found.next().is_none() { evidence } else { ResultEvidence::Guess }))
}

/// Whether the log is showing a result that a row already has.
#[inline]
fn merge_repeat(cx: &mut Context, record: &Record, result: &ToolResult) -> bool {
    let key = CallKey::new(record.str(result.call_id), record.origin.turn);
    let calls = &cx.sessions.get(cx.store, record.origin.session).calls;
    let (table, last_seen) = (cx.store.table(), calls.last_seen(key));
    let is_repeat = |row: &RowId| {
        let known = table[*row].result.filter(|known| !known.is_interim && !is_unanswered(cx.store, *row));
        // Equal results of equal calls are two results, unless the log has just repeated the call or changes the form.
        known.is_some_and(|known| {
            (Some(*row) == last_seen || !was_seen_as(known, result.form))
                && known.fingerprint == fingerprint(record, result)
        })
    };
    let repeated = last_seen.iter().chain(calls.rows(key).iter().rev().take(COMPARED)).copied().find(is_repeat);
    repeated.inspect(|row| merge(cx.store, *row, record, result)).is_some()
}

fn was_seen_as(known: RowResult, form: ResultForm) -> bool {
    if form == ResultForm::Submitted { known.was_submitted } else { known.was_recorded }
}

/// A service may record a result in other words than the host submitted.
fn merge_other_form(cx: &mut Context, record: &Record, result: &ToolResult) -> bool {
    let key = CallKey::new(record.str(result.call_id), record.origin.turn);
    let newest = cx.sessions.get(cx.store, record.origin.session).calls.rows(key).last().copied();
    let answered =
        newest.filter(|row| cx.store.table()[*row].result.is_some_and(|known| !was_seen_as(known, result.form)));
    answered.inspect(|row| merge(cx.store, *row, record, result)).is_some()
}

fn merge(store: &mut Store, row: RowId, record: &Record, result: &ToolResult) {
    let Some(known) = store.table()[row].result else { return };
    if was_seen_as(known, result.form) && known.outcome == result.outcome {
        return;
    }
    // Where the two forms disagree, nothing proves that the call ran.
    let contradicts =
        known.outcome == Outcome::Success && matches!(result.outcome, Outcome::Error | Outcome::ErrorAsSuccess);
    let base = if contradicts { StoredResult::new(store, record, result).result } else { known };
    store.set_result(row, combined(base, known, result.form, result.is_misshapen), None, None);
}

fn combined(base: RowResult, known: RowResult, form: ResultForm, is_misshapen: bool) -> RowResult {
    RowResult {
        evidence: known.evidence,
        was_submitted: known.was_submitted || form == ResultForm::Submitted,
        was_recorded: known.was_recorded || form == ResultForm::Recorded,
        is_misshapen: known.is_misshapen || is_misshapen,
        ..base
    }
}

/// Gives a new row the results that came before it.
pub(super) fn claim_early(cx: &mut Context, origin: &Origin, row: RowId, id: &str) {
    let session = cx.sessions.get(cx.store, origin.session);
    if let Some(executes) = session.early_host_gates.remove(&hash(id)) {
        cx.store.set_host_gate(row, executes);
    }
    let Some(early) = session.take_early_result(hash(id), origin.turn) else { return };
    let source = &mut cx.store.sources[origin.record.source];
    // A log may begin between some call and its result, so `call_0` before `call_0` proves nothing.
    let is_certain =
        (origin.turn.is_some() && early.result.turn.is_some()) || is_distinctive(id) || source.is_in_page();
    if is_certain && !early.result.was_submitted && early.result.record.source == origin.record.source {
        source.vote_on_order(false);
    }
    early.attach(cx.store, row, if is_certain { ResultEvidence::Certain } else { ResultEvidence::Guess });
}

/// Whether `later` is `earlier` once more, in which case it is folded into it.
pub(super) fn fold_early_repeat(earlier: &mut StoredResult, later: &StoredResult) -> bool {
    let (known, new) = (earlier.result, later.result);
    let form = if new.was_submitted { ResultForm::Submitted } else { ResultForm::Recorded };
    let is_repeat = known.turn == new.turn && (known.fingerprint == new.fingerprint || !was_seen_as(known, form));
    if is_repeat {
        earlier.result =
            combined(if known.outcome == Outcome::Success { new } else { known }, known, form, new.is_misshapen);
    }
    is_repeat
}

/// A gate record belongs to the call with its ID. With none, it is for the tool's oldest waiting call, or else its newest.
pub(super) fn link_host_gate(cx: &mut Context, origin: &Origin, tool: &str, call_id: &str, executes: bool) {
    let store = &*cx.store;
    let is_named = |row: &RowId| match call_id {
        "" => store.table()[*row].tool().is_some_and(|own| store.tools[own].name == tool),
        id => has_id(store, *row, id),
    };
    let is_waiting = |row: &RowId| store.table()[*row].host_executes.is_none() && store.table()[*row].result.is_none();
    let recent = &cx.log.calls[cx.log.calls.len().saturating_sub(16 * COMPARED)..];
    let in_session = |row: &RowId| !origin.names_its_session || store.table()[*row].conversation == origin.session;
    let named = || recent.iter().copied().filter(in_session).filter(is_named);
    match named().find(is_waiting).or_else(|| named().next_back()) {
        Some(row) => cx.store.set_host_gate(row, executes),
        None if call_id.is_empty() => {}
        None => _ = cx.sessions.get(store, origin.session).early_host_gates.insert(hash(call_id), executes),
    }
}
