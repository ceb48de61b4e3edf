//! Gives each call in a trace its row, and keeps on it the best that the spans show.

use crate::formats::event::{Content, Outcome};
use crate::link::state::{Identity, Role, SpanItem, TracedCallId};
use crate::link::{Context, replays, schemas};
use crate::overrides::CalledTool;
use crate::schema::{Lookup, ToolKind, ToolSchemas};
use crate::store::{
    Binding, BoundSchema, ResponseRef, ResultEvidence, Row, RowId, RowKind, RowResult, SchemaEvidence, SeenIn,
};

/// A call that is linked again keeps its place in the list.
pub(super) fn add(cx: &mut Context, seen: &SpanItem) -> RowId {
    let free = seen.last_row.filter(|row| cx.log.waiting_spans.free_rows.remove(row));
    write(cx, seen, free)
}

fn write(cx: &mut Context, seen: &SpanItem, place: Option<RowId>) -> RowId {
    let unnamed = CalledTool { kind: ToolKind::Function, namespace: "", name: "(not recorded)", connection: "" };
    let kind = seen.identity.kind.unwrap_or_else(|| RowKind::Call(cx.store.tool_id(unnamed)));
    let row = Row {
        call_id: seen.id,
        content: seen.content,
        seen_in: if seen.role == Role::Replay { SeenIn::History } else { SeenIn::Output },
        // The calls in one span were made at once.
        response: ResponseRef::Named(seen.span_number as u32),
        ..seen.origin.row(kind, seen.text)
    };
    let id = place.inspect(|id| cx.store.replace_row(*id, row)).unwrap_or_else(|| {
        let next_row = cx.store.table().next_id();
        // These rows are in time order, whatever the order of the list that their spans were in.
        cx.store.sources[row.record.source].continue_at(next_row, false);
        cx.store.add_row(row)
    });
    if kind != RowKind::Answer && (seen.role != Role::Output || seen.schema == Lookup::Unknown) {
        schemas::bind_to_session_late(cx, seen.origin.session, id);
        schemas::bind_inferred(cx, &seen.origin, id);
    }
    id
}

/// Makes a call's row that of the copy which is nearest to the model, and notes how the other differs.
pub(super) fn keep_better_copy(cx: &mut Context, id: TracedCallId, seen: &SpanItem, evidence: ResultEvidence) {
    let call = &cx.traces.calls[id];
    let known = call.identity;
    let row = call.row;
    let had_output = call.output.is_some();
    let is_better = match (seen.identity.arguments, known.arguments) {
        _ if seen.identity.kind.is_none() => false,
        _ if known.kind.is_none() => true,
        (None, Some(_)) => false,
        (Some(_), None) => true,
        // Of two spans of one request, the inner is the nearer to the model, and it comes second.
        (new, old) => seen.role == Role::Output && (!had_output || new != old),
    };
    if !is_better {
        if seen.role != Role::Output && seen.identity.arguments.is_some_and(|new| Some(new) != known.arguments) {
            let copy = cx.store.spool.get(seen.text).into_owned();
            replays::note_rewrite(cx, row, &copy);
        }
        return;
    }
    let old = cx.store.table()[row];
    write(cx, seen, Some(row));
    if let Some(result) = old.result {
        let evidence = if evidence == ResultEvidence::Guess { evidence } else { result.evidence };
        cx.store.set_result(row, RowResult { evidence, ..result }, None, old.time);
    }
    if let Some(input) = old.schema.id().filter(|_| !old.schema_evidence.is_inferred()) {
        let schemas = ToolSchemas { input: Some(input), ..ToolSchemas::default() };
        cx.store.bind(row, Binding { schema: BoundSchema::One(schemas), evidence: old.schema_evidence });
    }
    if old.content == Content::Whole && !had_output {
        let copy = cx.store.spool.get(old.text).into_owned();
        replays::note_rewrite(cx, row, &copy);
    }
    cx.traces.calls[id].identity = Identity { id: seen.identity.id.or(known.id), ..seen.identity };
}

pub(super) fn add_schema_and_result(cx: &mut Context, id: TracedCallId, seen: &SpanItem, evidence: ResultEvidence) {
    let call = &cx.traces.calls[id];
    if let (Role::Output, Lookup::Found(schemas)) = (seen.role, seen.schema) {
        cx.store.bind(call.row, Binding { schema: BoundSchema::One(schemas), evidence: SchemaEvidence::OwnRequest });
    }
    let Some(new) = seen.result else { return };
    let is_another_attempt = seen.role == Role::Run && call.run.is_some_and(|run| run.end <= seen.span.start);
    let is_better = cx.store.table()[call.row].result.is_none_or(|known| match (known.evidence, evidence) {
        (ResultEvidence::Guess, ResultEvidence::Certain) => {
            seen.role == Role::Run || weight(new.result.outcome) >= weight(known.outcome)
        }
        (ResultEvidence::Certain, ResultEvidence::Guess) => false,
        _ => is_another_attempt || weight(new.result.outcome) > weight(known.outcome),
    });
    if is_better {
        new.attach(cx.store, call.row, evidence);
    }
}

/// A result with a flag says more than one with none, and where spans disagree, nothing proves that the call ran.
fn weight(outcome: Outcome) -> u8 {
    match outcome {
        Outcome::Unknown => 0,
        Outcome::Success => 1,
        Outcome::Error => 2,
        Outcome::ErrorAsSuccess => 3,
    }
}
