//! Finds the known call that an item in a span is of.

use crate::formats::event::SpanPlace;
use crate::json::first_lost_value;
use crate::link::Context;
use crate::link::calls::COMPARED;
use crate::link::state::{Identity, Role, SpanItem, TracedCall, TracedCallId};
use crate::store::{LogId, ResultEvidence, RowKind};
use crate::text::hash;

/// What an item can share with a call, from the surest.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Clue {
    /// An ID that looks random.
    DistinctiveId,
    Arguments,
    /// An ID such as `call_0`.
    CommonId,
    ToolName,
    /// The call's span said only that there was one.
    NothingRecorded,
}

const CLUES: [Clue; 5] = [Clue::DistinctiveId, Clue::Arguments, Clue::CommonId, Clue::ToolName, Clue::NothingRecorded];

impl Clue {
    /// Its keys in the trace and in the log. Each request may be a trace of its own, so sure clues reach through the log.
    fn keys(self, identity: &Identity, log: LogId) -> impl Iterator<Item = u64> + use<> {
        let id = |is_distinctive: bool| identity.id.filter(|id| id.is_distinctive == is_distinctive).map(|id| id.whole);
        let value = match self {
            Self::DistinctiveId => id(true),
            Self::Arguments => identity.arguments,
            Self::CommonId => id(false),
            Self::ToolName | Self::NothingRecorded => Some(0),
        };
        let kind = identity.kind.filter(|_| self != Self::NothingRecorded);
        let in_trace = value.map(|value| hash((self, kind, value, identity.trace)));
        let in_log = value.filter(|_| matches!(self, Self::DistinctiveId | Self::Arguments));
        in_trace.into_iter().chain(in_log.map(|value| hash((log, self, kind, value, "log"))))
    }
}

/// Makes a call findable by what an item of it had.
pub(super) fn index(cx: &mut Context, call: TracedCallId, identity: &Identity) {
    for key in CLUES.iter().flat_map(|clue| clue.keys(identity, cx.log.id)) {
        cx.traces.index(key, call);
    }
}

pub(super) fn find(cx: &Context, seen: &SpanItem) -> Option<(TracedCallId, ResultEvidence)> {
    CLUES.into_iter().find_map(|clue| {
        clue.keys(&seen.identity, cx.log.id).find_map(|key| {
            let known = cx.traces.with_key(key).take(4 * COMPARED).map(|id| (id, &cx.traces.calls[id]));
            let fitting = known.filter(|(_, call)| call.is_apart_from(seen) && fits(clue, seen, call));
            let (id, call) = fitting
                .max_by_key(|(id, call)| (is_quoted(cx, seen, call), nearness(seen, call), std::cmp::Reverse(*id)))?;
            Some((id, evidence(cx, clue, seen, call)))
        })
    })
}

/// Whether a tool's span has a bare value, as LangChain records a single argument, which the call has too.
fn is_quoted(cx: &Context, seen: &SpanItem, call: &TracedCall) -> bool {
    let has_bare_value = seen.identity.arguments.is_none() && !seen.text.is_empty();
    has_bare_value && cx.store.spool.get(cx.store.table()[call.row].text).contains(&*cx.store.spool.get(seen.text))
}

/// Of several calls that fit, the greatest wins.
fn nearness(seen: &SpanItem, call: &TracedCall) -> impl Ord + use<> {
    let is_free = match seen.role {
        Role::Replay => !call.was_replayed,
        Role::Output => call.output.is_none(),
        Role::Run => call.run.is_none(),
    };
    let is_beside =
        call.output.or(call.run).is_some_and(|span| seen.span.parent == span.parent || seen.span.parent == span.id);
    let has_same_id = seen.identity.id.is_some() && seen.identity.id == call.identity.id;
    (
        has_same_id,
        follows_same_item(seen, call),
        is_free,
        is_beside,
        std::cmp::Reverse(call.time.abs_diff(seen.span.start)),
    )
}

fn follows_same_item(seen: &SpanItem, call: &TracedCall) -> bool {
    seen.identity.preceding_item != 0 && seen.identity.preceding_item == call.identity.preceding_item
}

fn fits(clue: Clue, seen: &SpanItem, call: &TracedCall) -> bool {
    let (own, other) = (&seen.identity, &call.identity);
    let has_same_arguments = own.arguments == other.arguments || own.arguments.is_none() || other.arguments.is_none();
    if clue == Clue::DistinctiveId {
        let is_reused = seen.role == Role::Output && call.output.is_some_and(|span| !span.overlaps(seen.span));
        return has_same_arguments || !is_reused;
    }
    // A host may make up an ID of its own, but two that were made in one way are two calls.
    let has_other_id = own.id.zip(other.id).is_some_and(|(a, b)| a.prefix == b.prefix && a.whole != b.whole);
    let is_answer = [own.kind, other.kind].contains(&Some(RowKind::Answer));
    if has_other_id || (clue == Clue::NothingRecorded && (is_answer || (own.kind.is_some() && other.kind.is_some()))) {
        return false;
    }
    let in_same_trace = call.is_in(own.trace);
    let is_sure = matches!(clue, Clue::Arguments | Clue::CommonId);
    // Two instrumentations of one request may each start a trace.
    let repeats = |known: SpanPlace| (in_same_trace || follows_same_item(seen, call)) && known.may_repeat(seen.span);
    match (seen.role, call.output, call.run) {
        (Role::Output, Some(output), _) => repeats(output) && (has_same_arguments || clue == Clue::CommonId),
        // The model's span came late from another trace, or the clocks of two services differ.
        (Role::Output, None, run) => match run {
            Some(run) => in_same_trace && seen.span.start <= run.start,
            None => is_sure && seen.span.start < call.time,
        },
        (Role::Run, _, Some(run)) => {
            has_same_arguments && (repeats(run) || (call.is_put_off() && seen.result.is_some()))
        }
        (Role::Run, Some(output), None) => {
            output.start <= seen.span.start && (clue != Clue::Arguments || has_same_arguments)
        }
        (Role::Run, None, None) => is_sure && in_same_trace && seen.span.start <= call.time,
        (Role::Replay, ..) => {
            let lacks_arguments = own.arguments.is_none() || other.arguments.is_none();
            let may_differ = !call.was_replayed && (is_sure || lacks_arguments || follows_same_item(seen, call));
            call.time <= seen.span.start && (clue == Clue::Arguments || may_differ)
        }
    }
}

fn evidence(cx: &Context, clue: Clue, seen: &SpanItem, call: &TracedCall) -> ResultEvidence {
    let only_adds_defaults = || {
        let [own, known] = [seen.text, cx.store.table()[call.row].text].map(|text| cx.store.spool.get(text));
        let (sent, copy) = if seen.role == Role::Output { (own, known) } else { (known, own) };
        seen.identity.arguments.and(call.identity.arguments).is_some() && first_lost_value(&sent, &copy).is_none()
    };
    let is_certain = match clue {
        Clue::DistinctiveId | Clue::NothingRecorded => true,
        Clue::Arguments => call.is_in(seen.identity.trace) || follows_same_item(seen, call),
        // Two spans of one request say nothing of the result.
        _ if seen.role == Role::Output && call.output.is_some() => true,
        Clue::CommonId | Clue::ToolName => only_adds_defaults(),
    };
    if is_certain { ResultEvidence::Certain } else { ResultEvidence::Guess }
}
