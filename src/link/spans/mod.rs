//! Makes one row of each call in a trace, however many spans show it.
//!
//! A file has its spans in any order, so `queue` holds what they show until the reader has nothing more.
//! Then each observation is linked in time order: `matching` finds its call, and this file makes or corrects the row.

mod matching;
mod queue;

pub(super) use queue::add_span;

use super::state::{Observation, Role, TracedCall, TracedCallId, Waiting};
use super::{Context, origin, replays, schemas};
use crate::formats::event::{Content, Outcome};
use crate::overrides::CalledTool;
use crate::schema::{Lookup, ToolKind, ToolListUpdate};
use crate::store::{Binding, BoundSchema, ResponseRef, ResultEvidence, Row, RowId, RowKind, SchemaEvidence, SeenIn};

/// Links up to `count` of the log's waiting parts, and says whether more are waiting.
pub(super) fn link_waiting(cx: &mut Context, count: usize) -> bool {
    for _ in 0..count {
        match cx.log.waiting_spans.pop_earliest() {
            Some(Waiting::Tools(origin, set)) => schemas::update(cx, &origin, &ToolListUpdate::Add(set)),
            Some(Waiting::UserMessage(origin, text)) => origin::add_user_message(cx, &origin, &text),
            Some(Waiting::Observation(seen)) => link(cx, &seen),
            None => break,
        }
    }
    !cx.log.waiting_spans.is_empty()
}

fn link(cx: &mut Context, seen: &Observation) {
    let (id, evidence) = match matching::find(cx, seen) {
        Some((id, evidence)) => (id, join(cx, id, seen, evidence)),
        None => {
            let (identity, row, time) = (seen.identity, add_row(cx, seen), seen.span.start);
            let call = TracedCall { identity, row, time, output: None, run: None, was_replayed: false, span_number: 0 };
            (cx.traces.calls.push(call), ResultEvidence::Certain)
        }
    };
    matching::index(cx, id, &seen.identity);
    let call = &mut cx.traces.calls[id];
    let is_another_attempt = seen.role == Role::Run && call.run.is_some_and(|run| run.end <= seen.span.start);
    call.span_number = seen.span_number;
    call.time = call.time.min(seen.span.start);
    match seen.role {
        Role::Output if seen.identity.kind.is_some() || call.output.is_none() => call.output = Some(seen.span),
        Role::Output => {}
        Role::Run => call.run = Some(seen.span),
        Role::Replay => call.was_replayed = true,
    }
    let row = call.row;
    if let (Role::Output, Lookup::Found(schemas)) = (seen.role, seen.schema) {
        cx.store.bind(row, Binding { schema: BoundSchema::One(schemas), evidence: SchemaEvidence::OwnRequest });
    }
    let known = cx.store.table()[row].result;
    let is_better = |new: Outcome| {
        known.is_none_or(|known| match (known.evidence, evidence) {
            (ResultEvidence::Guess, ResultEvidence::Certain) => true,
            (ResultEvidence::Certain, ResultEvidence::Guess) => false,
            _ => is_another_attempt || weight(new) > weight(known.outcome),
        })
    };
    if let Some(result) = seen.result.filter(|result| is_better(result.result.outcome)) {
        result.attach(cx.store, row, evidence);
    }
}

/// Where spans disagree on a result, the one that proves least stands.
fn weight(outcome: Outcome) -> u8 {
    match outcome {
        Outcome::Unknown => 0,
        Outcome::Success => 1,
        Outcome::Error => 2,
        Outcome::ErrorAsSuccess => 3,
    }
}

/// Adds an observation to a known call, and returns how sure it is that its result is that call's.
fn join(cx: &mut Context, id: TracedCallId, seen: &Observation, evidence: ResultEvidence) -> ResultEvidence {
    let call = &cx.traces.calls[id];
    let (known, old_row) = (call.identity, call.row);
    let is_better_copy = match (seen.identity.arguments, known.arguments) {
        _ if seen.identity.kind.is_none() => false,
        _ if known.kind.is_none() => true,
        (None, Some(_)) => false,
        (Some(_), None) => true,
        // The innermost span is the nearest to the model.
        (new, old) => {
            seen.role == Role::Output && call.output.is_none_or(|outer| new != old && outer.start <= seen.span.start)
        }
    };
    if !is_better_copy {
        if seen.role != Role::Output && seen.identity.arguments.is_some_and(|new| Some(new) != known.arguments) {
            let copy = cx.store.spool.get(seen.text).into_owned();
            replays::note_rewrite(cx, old_row, &copy);
        }
        return evidence;
    }
    let (old, row) = (cx.store.table()[old_row], add_row(cx, seen));
    cx.store.withdraw(old_row);
    if let Some(result) = old.result {
        let evidence = if evidence == ResultEvidence::Guess { evidence } else { result.evidence };
        cx.store.set_result(row, crate::store::RowResult { evidence, ..result }, None, old.time);
    }
    if let Some(input) = old.schema.id().filter(|_| !old.schema_evidence.is_inferred()) {
        let schemas = crate::schema::ToolSchemas { input: Some(input), ..Default::default() };
        cx.store.bind(row, Binding { schema: BoundSchema::One(schemas), evidence: old.schema_evidence });
    }
    if old.content == Content::Whole && cx.traces.calls[id].output.is_none() {
        let copy = cx.store.spool.get(old.text).into_owned();
        replays::note_rewrite(cx, row, &copy);
    }
    let call = &mut cx.traces.calls[id];
    call.identity = super::state::Identity { id: seen.identity.id.or(known.id), ..seen.identity };
    call.row = row;
    evidence
}

fn add_row(cx: &mut Context, seen: &Observation) -> RowId {
    let unnamed = CalledTool { kind: ToolKind::Function, namespace: "", name: "(not recorded)", connection: "" };
    let kind = seen.identity.kind.unwrap_or_else(|| RowKind::Call(cx.store.tool_id(unnamed)));
    let next_row = cx.store.table().next_id();
    // These rows are in time order, whatever the order of the list that their spans were in.
    cx.store.sources[seen.origin.record.source].continue_at(next_row, false);
    let row = cx.store.add_row(Row {
        call_id: seen.id,
        content: seen.content,
        seen_in: if seen.role == Role::Replay { SeenIn::History } else { SeenIn::Output },
        // The calls in one span were made at once.
        response: ResponseRef::Named(seen.span_number as u32),
        ..seen.origin.row(kind, seen.text)
    });
    if kind != RowKind::Answer && (seen.role != Role::Output || seen.schema == Lookup::Unknown) {
        schemas::bind_to_session_late(cx, seen.origin.session, row);
        schemas::bind_inferred(cx, &seen.origin, row);
    }
    row
}
