//! Matches the calls in a request's history to the rows that they replay.

use super::calls::{self, COMPARED, Observation};
use super::state::{CallKey, Pairing, RequestId, TurnSummary};
use super::{Context, Record, responses, schemas};
use crate::formats::event::{Content, HistoryItem, HistoryMessage, RequestKind, is_distinctive};
use crate::json::{digest_of_text, first_lost_value};
use crate::store::{
    ConversationId, ConversationKind, ResponseId, ResponseRef, ResultEvidence, RowId, RowKind, SeenIn, Store,
};

/// A call in a history.
pub(super) struct Replay<'a> {
    pub call: Observation<'a>,
    /// Its place among the history's new items.
    pub position: usize,
    /// The digest of the item before its turn, if there is one.
    preceding_item: Option<u32>,
    is_in_last_turn: bool,
    /// The row that it replays, once that is found.
    pub row: Option<RowId>,
    pub evidence: ResultEvidence,
}

pub(super) fn is_from_model(item: &HistoryItem) -> bool {
    matches!(item.message, HistoryMessage::Assistant { .. } | HistoryMessage::Call(_))
}

/// The items at the start that the model wrote, which replay one response.
pub(super) fn first_turn(items: &[HistoryItem]) -> &[HistoryItem] {
    &items[..items.iter().take_while(|item| is_from_model(item)).count()]
}

pub(super) fn in_items<'a>(cx: &mut Context, record: &Record<'a>, items: &[HistoryItem]) -> Vec<Replay<'a>> {
    let last_call = items.iter().rposition(|item| matches!(item.message, HistoryMessage::Call(_))).unwrap_or(0);
    let last_turn = items[..last_call].iter().rposition(|item| !is_from_model(item)).map_or(0, |before| before + 1);
    let (mut replays, mut preceding_item) = (Vec::new(), None);
    for (position, item) in items.iter().enumerate() {
        match &item.message {
            HistoryMessage::Call(call) => replays.push(Replay {
                call: Observation::of(cx.store, record, call, ""),
                position,
                preceding_item,
                is_in_last_turn: position >= last_turn,
                row: None,
                evidence: ResultEvidence::Certain,
            }),
            HistoryMessage::Assistant { .. } => {}
            _ => preceding_item = Some(item.digest as u32),
        }
    }
    replays
}

/// A host may change a call's namespace when it replays it, but not its name.
fn has_name_of(store: &Store, row: RowId, call: &Observation) -> bool {
    let name = |tool| store.tools[tool].key.without_namespace();
    store.table()[row].tool().is_some_and(|own| name(own) == name(call.tool))
}

/// An ID that looks random finds its call anywhere in the log, unless the log has used it for two calls.
pub(super) fn match_by_distinctive_id(cx: &mut Context, replays: &mut [Replay], kind: RequestKind) {
    if !replays.is_empty() {
        cx.log.index_session_calls(cx.store);
    }
    let mut taken = hashbrown::HashSet::new();
    for replay in replays {
        let call = replay.call;
        let index = &cx.sessions.get(cx.store, cx.log.unassigned).calls;
        let only_row = |id: &str| match *index.rows(CallKey::new(id, None)) {
            [row] => Some(row),
            [] => cx.log.session_call(id),
            _ => None,
        };
        let row = [call.id, call.item_id].into_iter().filter(|id| is_distinctive(id)).find_map(only_row);
        // A host that renames a call keeps its ID, and a training set may use one ID in every line.
        replay.row = row.filter(|row| {
            let own = cx.store.table()[*row];
            let is_from_response =
                matches!(own.response, ResponseRef::Exchange(_)) || own.seen_in != SeenIn::Output || own.turn.is_some();
            let is_saved = kind == RequestKind::Transcript && !matches!(own.response, ResponseRef::Exchange(_));
            let is_same = match own.seen_in {
                _ if is_saved && cx.store.conversations[own.conversation].kind == ConversationKind::Chain => false,
                // Only a response shows that the ID was made for one call, so two histories must agree on more.
                SeenIn::History => {
                    has_name_of(cx.store, *row, &call)
                        && (call.arguments == "{}" || keeps_values(cx, *row, call.arguments))
                }
                _ => is_from_response || has_name_of(cx.store, *row, &call),
            };
            is_same && own.tool().is_some() && taken.insert(*row)
        });
        // The replay is the only whole copy of a call whose stream was mixed with another.
        if let Some(row) = replay.row.take_if(|row| cx.store.table()[*row].content == Content::Mixed) {
            cx.store.withdraw(row);
        }
    }
}

/// The conversation of the last replayed call that has one.
pub(super) fn conversation_of_matches(cx: &Context, replays: &[Replay]) -> Option<ConversationId> {
    let mut conversations = replays.iter().rev().filter_map(|replay| Some(cx.store.table()[replay.row?].conversation));
    conversations.find(|id| cx.store.conversations[*id].kind != ConversationKind::Unassigned)
}

/// Which of the requests with the same history this one extends. On the way it may prove which response that one got.
pub(super) fn choose_parent(
    cx: &mut Context,
    record: &Record,
    extended: &[RequestId],
    items: &[HistoryItem],
    replays: &[Replay],
) -> Option<RequestId> {
    let is_fresh = |cx: &Context, request: RequestId| !cx.exchanges[request].is_extended;
    let fallback = extended.iter().copied().find(|request| is_fresh(cx, *request)).or(extended.first().copied())?;
    let turn = first_turn(items);
    let replays = &replays[..replays.partition_point(|replay| replay.position < turn.len())];
    let by_id = replays.iter().find_map(|replay| match cx.store.table()[replay.row?].response {
        ResponseRef::Exchange(response) => Some(response),
        _ => None,
    });
    let is_plain = extended.len() == 1 && cx.exchanges[fallback].response.is_some();
    let Some(response) = by_id.or_else(|| (!is_plain).then(|| most_like(cx, record, extended, turn, replays))?) else {
        return Some(fallback);
    };
    let stored = &cx.exchanges[response];
    if let Some(request) = stored.request().filter(|request| extended.contains(request)) {
        return Some(request);
    }
    let could_be_its =
        |request: &RequestId| *request < stored.next_request && cx.exchanges[*request].response.is_none();
    let unanswered: Vec<RequestId> = extended.iter().copied().filter(could_be_its).collect();
    if matches!(stored.pairing, Pairing::Paired { is_proved: true, .. }) || unanswered.is_empty() {
        return Some(fallback);
    }
    let parent = unanswered.iter().copied().find(|request| is_fresh(cx, *request)).unwrap_or(unanswered[0]);
    if unanswered.iter().all(|other| cx.exchanges[*other].settings == cx.exchanges[parent].settings) {
        responses::prove(cx, response, parent);
    } else {
        // Requests with one history and different tools cannot be told apart by what continues them.
        cx.exchanges.set_candidates(response, unanswered);
        responses::move_to(cx, response, cx.exchanges[parent].conversation);
        schemas::bind_response(cx, response);
        cx.log.unpaired.retain(|other| *other != response);
    }
    Some(parent)
}

/// The response that a replayed turn is most like, among those that one of the `extended` requests may have got.
fn most_like(
    cx: &mut Context,
    record: &Record,
    extended: &[RequestId],
    turn: &[HistoryItem],
    replays: &[Replay],
) -> Option<ResponseId> {
    let mut replayed = TurnSummary::default();
    for call in replays.iter().map(|replay| replay.call) {
        replayed.add_call(call.id, &cx.store.tools[call.tool].name, digest_of_text(call.arguments, cx.tape));
    }
    for item in turn.iter().filter(|_| replays.is_empty()) {
        if let HistoryMessage::Assistant { text, .. } = item.message {
            replayed.add_text(record.str(text));
        }
    }
    let (fresh, used): (Vec<RequestId>, Vec<RequestId>) =
        extended.iter().partition(|request| !cx.exchanges[**request].is_extended);
    let responses_of = |requests: &[RequestId]| {
        requests.iter().filter_map(|request| cx.exchanges[*request].response).collect::<Vec<_>>()
    };
    let unpaired = cx
        .log
        .unpaired
        .iter()
        .copied()
        .filter(|response| extended.iter().any(|request| cx.exchanges.may_answer(*response, *request)));
    // Of equally like ones, the first here wins.
    let pool = [responses_of(&fresh), unpaired.collect(), responses_of(&used)].concat();
    let scored: Vec<(u8, ResponseId)> =
        pool.into_iter().map(|response| (summary(cx, response).likeness(replayed), response)).collect();
    let best = scored.iter().map(|(likeness, _)| *likeness).max().filter(|best| *best > 0)?;
    let mut like = scored.iter().filter(|(likeness, _)| *likeness == best).map(|(_, response)| *response);
    // Calls with the same IDs and other arguments prove nothing if several responses have those IDs.
    like.next().filter(|_| best > TurnSummary::SAME_IDS || like.next().is_none())
}

fn summary(cx: &mut Context, response: ResponseId) -> TurnSummary {
    if let Some(known) = cx.exchanges[response].summary {
        return known;
    }
    let mut summary = TurnSummary::default();
    for row in cx.exchanges[response].rows.iter().map(|row| &cx.store.table()[*row]) {
        let text = cx.store.spool.get(row.text);
        match row.kind {
            RowKind::Call(tool) => summary.add_call(
                &cx.store.spool.get(row.call_id),
                &cx.store.tools[tool].name,
                digest_of_text(&text, cx.tape),
            ),
            RowKind::Answer => summary.add_text(&text),
            _ => {}
        }
    }
    *cx.exchanges[response].summary.insert(summary)
}

/// With no shared history and no distinctive ID, the last call is matched to a waiting one by its arguments and by
/// the message before it. If only one of the two agrees, the match is a guess.
pub(super) fn match_last_call(cx: &mut Context, replays: &mut [Replay], kind: RequestKind) -> Option<ConversationId> {
    let has_earlier_calls = replays.iter().any(|replay| !replay.is_in_last_turn);
    let replay = replays.last_mut().filter(|replay| replay.row.is_none())?;
    let (call, tool) = (replay.call, cx.store.tools[replay.call.tool].key);
    let index = &cx.sessions.get(cx.store, cx.log.unassigned).calls;
    let keys = [CallKey::of_call(call.id, tool, None), CallKey::of_call("", tool, None)];
    let recent = keys[..if call.id.is_empty() { 1 } else { 2 }]
        .iter()
        .flat_map(|key| index.rows(*key).iter().rev().take(COMPARED));
    let follows_same_item = |row: &RowId| match cx.store.table()[*row].response {
        ResponseRef::Exchange(response) => {
            let requests = cx.exchanges[response].possible_requests();
            let is_same =
                |request: &RequestId| replay.preceding_item.is_none_or(|item| item == cx.exchanges[*request].last_item);
            requests.is_empty() || requests.iter().any(is_same)
        }
        _ => kind != RequestKind::Transcript && cx.store.table()[*row].conversation == cx.log.unassigned,
    };
    let is_waiting = |row: &RowId| cx.store.table()[*row].awaits_result() && has_name_of(cx.store, *row, &call);
    let (following, others): (Vec<RowId>, Vec<RowId>) = recent.copied().filter(is_waiting).partition(follows_same_item);
    let (row, evidence) = match (with_arguments(cx, &following, call.arguments).as_slice(), &following[..]) {
        ([only], _) => (*only, ResultEvidence::Certain),
        ([newest, ..], _) => (*newest, ResultEvidence::Guess),
        _ if kind != RequestKind::Request => return None,
        // The host changed the arguments, or else the message before the call.
        (_, [only]) if has_own_request(cx, *only) => (*only, ResultEvidence::Guess),
        _ => {
            let mut equal = with_arguments(cx, &others, call.arguments).into_iter();
            (equal.find(|row| has_earlier_calls && has_own_request(cx, *row))?, ResultEvidence::Guess)
        }
    };
    replay.row = Some(row);
    replay.evidence = evidence;
    let ResponseRef::Exchange(response) = cx.store.table()[row].response else { return None };
    let follows = |request: &&RequestId| replay.preceding_item == Some(cx.exchanges[**request].last_item);
    let own = cx.exchanges[response]
        .request()
        .or_else(|| cx.exchanges[response].possible_requests().iter().find(follows).copied());
    Some(cx.exchanges[own?].conversation)
}

fn with_arguments(cx: &mut Context, rows: &[RowId], arguments: &str) -> Vec<RowId> {
    rows.iter().copied().filter(|row| calls::has_arguments(cx, *row, arguments)).collect()
}

fn has_own_request(cx: &Context, row: RowId) -> bool {
    matches!(cx.store.table()[row].response, ResponseRef::Exchange(response) if cx.exchanges[response].request().is_some())
}

/// Matches the remaining calls to the conversation's rows that came after the parent's history, last to first.
pub(super) fn match_in_conversation(
    cx: &mut Context,
    replays: &mut [Replay],
    conversation: ConversationId,
    parent: Option<RequestId>,
) {
    if replays.iter().all(|replay| replay.row.is_some()) {
        return;
    }
    let listed = &cx.store.conversations[conversation];
    let rows = parent.map_or(listed.rows(), |parent| listed.rows_from(cx.exchanges[parent].first_row_after));
    let rows = &rows[rows.len().saturating_sub(4 * replays.len() + COMPARED)..];
    let taken: hashbrown::HashSet<RowId> = replays.iter().filter_map(|replay| replay.row).collect();
    let is_free = |row: &RowId| {
        let own = &cx.store.table()[*row];
        own.conversation == conversation && own.tool().is_some() && !taken.contains(row)
    };
    let mut free: Vec<RowId> = rows.iter().copied().filter(is_free).collect();
    // Overlapping responses that were alike, and those with no request, are not in any conversation yet.
    let unpaired = cx
        .log
        .unpaired
        .iter()
        .filter(|response| parent.is_some_and(|parent| cx.exchanges.may_answer(**response, parent)));
    let mut elsewhere: Vec<RowId> = Vec::new();
    if parent.is_some_and(|parent| cx.exchanges[parent].response.is_none()) {
        let rows = unpaired.rev().take(COMPARED).flat_map(|response| &cx.exchanges[*response].rows).copied();
        elsewhere.extend(rows.filter(|row| cx.store.table()[*row].awaits_result() && !taken.contains(row)));
    }
    for criterion in
        [MatchCriterion::Exact, MatchCriterion::SameId, MatchCriterion::SameArguments, MatchCriterion::SameName]
    {
        for replay in replays.iter_mut().rev().filter(|replay| replay.row.is_none()) {
            replay.row =
                free.iter().rposition(|row| criterion.passes(cx, *row, replay)).map(|place| free.remove(place));
        }
    }
    for replay in replays.iter_mut().filter(|replay| replay.row.is_none()) {
        replay.row = elsewhere
            .iter()
            .rposition(|row| MatchCriterion::SameId.passes(cx, *row, replay))
            .map(|place| elsewhere.remove(place));
        replay.evidence = if replay.row.is_some() { ResultEvidence::Guess } else { replay.evidence };
    }
}

/// The ways in which a replayed call can match a row of its conversation, from the surest.
#[derive(Clone, Copy)]
enum MatchCriterion {
    Exact,
    /// The host changed the arguments.
    SameId,
    /// The host made up an ID, or dropped it.
    SameArguments,
    /// The model gave no ID, and the host changed the arguments.
    SameName,
}

impl MatchCriterion {
    fn passes(self, cx: &mut Context, row: RowId, replay: &Replay) -> bool {
        let (call, own) = (&replay.call, cx.store.table()[row]);
        if !has_name_of(cx.store, row, call) {
            return false;
        }
        // In the last turn, a call that differs from an answered one is a new branch of the conversation.
        let may_differ = own.awaits_result() || !replay.is_in_last_turn;
        let has_same_id = calls::has_id(cx.store, row, call.id);
        match self {
            Self::Exact => {
                let as_replayed = cx.store.table().details(row).and_then(|details| details.rewritten);
                has_same_id
                    && (calls::has_arguments(cx, row, call.arguments)
                        || as_replayed.is_some_and(|text| cx.store.spool.get(text) == call.arguments))
            }
            Self::SameId => has_same_id && (may_differ || keeps_values(cx, row, call.arguments)),
            Self::SameArguments => {
                let is_from_response = matches!(own.response, ResponseRef::Exchange(_));
                (is_from_response || own.call_id.is_empty() || call.id.is_empty())
                    && calls::has_arguments(cx, row, call.arguments)
            }
            Self::SameName => own.call_id.is_empty() && may_differ,
        }
    }
}

fn keeps_values(cx: &Context, row: RowId, replayed: &str) -> bool {
    first_lost_value(&cx.store.spool.get(cx.store.table()[row].text), replayed).is_none()
}

/// Puts a replayed row, and its response, in the conversation that replays it.
pub(super) fn assign_conversation(cx: &mut Context, row: RowId, conversation: ConversationId) {
    let own = cx.store.table()[row];
    if cx.store.conversations[own.conversation].kind != ConversationKind::Unassigned {
        return;
    }
    let ResponseRef::Exchange(response) = own.response else { return cx.store.move_row(row, conversation) };
    let is_its_own = |request: &&RequestId| {
        cx.exchanges[**request].conversation == conversation && cx.exchanges[**request].response.is_none()
    };
    let requests: Vec<RequestId> =
        cx.exchanges[response].possible_requests().iter().filter(is_its_own).copied().collect();
    match requests[..] {
        [only] if own.result.is_none() && is_distinctive(&cx.store.spool.get(own.call_id)) => {
            responses::prove(cx, response, only)
        }
        _ => responses::move_to(cx, response, conversation),
    }
}

/// Says whether a replay changed or dropped a value that the model sent, and keeps the first that did.
pub(super) fn note_rewrite(cx: &mut Context, row: RowId, replayed: &str) -> bool {
    let own = &cx.store.table()[row];
    let is_rewrite =
        own.content == Content::Whole && own.seen_in != SeenIn::History && !keeps_values(cx, row, replayed);
    if is_rewrite && cx.store.table().details(row).is_none_or(|details| details.rewritten.is_none()) {
        cx.store.set_rewritten(row, replayed);
    }
    is_rewrite
}
