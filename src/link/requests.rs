//! Decides which conversation a request continues, and adds what its history shows for the first time.

use super::calls::{self, Observation};
use super::replays::{self, Replay};
use super::results::{self, StoredResult};
use super::state::{Request as StoredRequest, RequestId};
use super::{Context, Origin, Record, answers, history_faults, origin, responses, schemas, streams};
use crate::formats::event::{
    ExchangeKey, Finality, HistoryItem, HistoryMessage, Request, RequestKind, ToolResult, is_distinctive,
};
use crate::schema::{AvailableTools, ToolListUpdate};
use crate::store::{
    ConversationId, ConversationKind, ResponseRef, ResultEvidence, RowId, SchemaEvidence, SeenIn, Text,
};
use crate::text::hash;

/// How many earlier requests with the same history are considered.
const SAME_HISTORY: usize = 32;

pub(super) fn link(cx: &mut Context, record: &mut Record, request: &Request) {
    let (known_length, extended) = earlier_requests(cx, request);
    let new_items = &request.history[known_length..];
    let mut replays = replays::in_items(cx, record, new_items);
    replays.iter().for_each(|replay| streams::finish_replayed(cx, &replay.call));
    replays::match_by_distinctive_id(cx, &mut replays, request.kind);

    let stored_parent = find_stored_parent(cx, request);
    let parent = stored_parent.or_else(|| replays::choose_parent(cx, record, &extended, new_items, &replays));
    let conversation = replays::conversation_of_matches(cx, &replays)
        .or(parent.map(|parent| cx.exchanges[parent].conversation))
        .or_else(|| replays::match_last_call(cx, &mut replays, request.kind))
        .unwrap_or_else(|| cx.store.conversations.add(ConversationKind::Chain, cx.log.id, Text::default()));
    let parent = parent.filter(|parent| cx.exchanges[*parent].conversation == conversation);
    replays::match_in_conversation(cx, &mut replays, conversation, parent);
    record.origin.conversation = conversation;
    cx.store.conversations[conversation].model = record.origin.model;

    let tools = tools_in_force(cx, request, stored_parent);
    schemas::declare_request(cx, &record.origin, &tools);
    if request.kind != RequestKind::Transcript {
        let model = record.origin.model.map_or("", |model| cx.store.conversations.model_name(model));
        cx.store.sent_schemas.note_request(&tools, request.card_provider, model);
    }
    for prompt in &request.system_prompts {
        cx.store.add_system_prompt(conversation, record.origin.nearest_time, record.str(*prompt));
    }
    let history = History { request, tools: &tools, parent, conversation };
    let rows = history.add_new_items(cx, record, new_items, &replays);
    let calls: Vec<_> = replays.iter().map(|replay| known_length + replay.position).zip(rows).collect();
    history_faults::note(cx, record, request, known_length, &calls);
    if let Some(parent) = stored_parent.filter(|_| request.previous_response.is_some() && !request.history.is_empty()) {
        history_faults::note_stored(cx, parent);
    }
    if let Some(parent) = parent.filter(|_| !new_items.is_empty()) {
        if cx.exchanges[parent].response.is_none() && !replays::first_turn(new_items).is_empty() {
            responses::note_accepted(cx, parent);
        }
        cx.exchanges[parent].is_extended = true;
        cx.log.open_requests.close(parent);
    }
    register(cx, record, request, tools);
}

/// The length of the longest earlier history that this one extends, and the requests that have it, newest first.
fn earlier_requests(cx: &Context, request: &Request) -> (usize, Vec<RequestId>) {
    let with_length = |length: usize| {
        let newest = cx.log.histories.get(&request.history[length - 1].prefix).copied()?;
        let all = std::iter::successors(Some(newest), |id| cx.exchanges[*id].earlier_with_same_history);
        Some((length, all.take(SAME_HISTORY).collect()))
    };
    // A retry has an equal history. Two lines of a training set that are equal are still two conversations.
    let has_calls = || request.history.iter().any(|item| matches!(item.message, HistoryMessage::Call(_)));
    let repeated =
        || (request.kind != RequestKind::Transcript && has_calls()).then(|| with_length(request.history.len()))?;
    (1..request.history.len()).rev().find_map(with_length).or_else(repeated).unwrap_or_default()
}

/// The request before this one in a conversation whose history the service keeps.
fn find_stored_parent(cx: &Context, request: &Request) -> Option<RequestId> {
    let by_response = request.previous_response.and_then(|name| cx.exchanges[*cx.log.responses.get(&name)?].request());
    by_response.or_else(|| cx.log.stored_conversations.get(&request.stored_conversation?).copied())
}

fn tools_in_force(cx: &mut Context, request: &Request, stored_parent: Option<RequestId>) -> AvailableTools {
    let mut tools = request.tools.clone();
    // A request with no list offers nothing, unless the logger leaves every list out.
    if tools.list().is_some() {
        cx.log.records_tool_lists = true;
    } else if cx.log.records_tool_lists && request.kind == RequestKind::Request && !tools.is_stale() {
        tools.apply(&ToolListUpdate::Echo(Default::default()));
    }
    let previous_response = request.previous_response.and_then(|name| cx.log.responses.get(&name).copied());
    let last_response = previous_response.or(stored_parent.and_then(|parent| cx.exchanges[parent].response));
    last_response
        .and_then(|id| cx.exchanges[id].tools.as_deref())
        .into_iter()
        .for_each(|earlier| tools.inherit_changes(earlier));
    stored_parent.into_iter().for_each(|parent| tools.inherit_changes(&cx.exchanges[parent].tools));
    // A request that the log lacks may have added tools.
    if request.previous_response.is_some() && stored_parent.is_none() {
        tools.apply(&ToolListUpdate::Incomplete);
    }
    tools
}

fn register(cx: &mut Context, record: &Record, request: &Request, tools: AvailableTools) {
    let (origin, last) = (&record.origin, request.history.last());
    let prefill = record.str(request.prefill);
    let settings = hash((tools.fingerprint(), prefill));
    let fingerprint = hash((request.fingerprint, settings));
    let id = cx.exchanges.add_request(StoredRequest {
        conversation: origin.conversation,
        tools,
        settings,
        fingerprint,
        prefill: cx.store.spool.put(prefill),
        last_item: last.map_or(0, |item| item.digest as u32),
        first_row_after: cx.store.table().next_id(),
        earlier_with_same_history: last.and_then(|item| cx.log.histories.get(&item.prefix).copied()),
        response: None,
        is_extended: false,
    });
    cx.log.histories.extend(last.map(|item| (item.prefix, id)));
    cx.log.stored_conversations.extend(request.stored_conversation.map(|key| (key, id)));
    match origin.exchange {
        Some(ExchangeKey::SameRecord) => cx.log.record_request = Some(id),
        _ if matches!(request.kind, RequestKind::Transcript | RequestKind::Setup) => {}
        Some(ExchangeKey::Batch(key)) => {
            for response in cx.exchanges.add_batch_request(key, id) {
                let log = cx.exchanges[response]
                    .rows
                    .first()
                    .map(|row| cx.store.sources[cx.store.table()[*row].record.source].log);
                // A response in this log has had its own request, before it.
                if let Some(log) = log.filter(|log| *log != cx.log.id || cx.exchanges[response].request().is_none()) {
                    responses::pair_in_batch(cx, key, response, log);
                }
            }
        }
        key => cx.log.open_requests.open(id, origin.api, key, fingerprint, origin.time),
    }
}

struct History<'a> {
    request: &'a Request,
    tools: &'a AvailableTools,
    /// The request that this one extends.
    parent: Option<RequestId>,
    conversation: ConversationId,
}

impl History<'_> {
    /// Returns the row of each replay.
    fn add_new_items(
        &self,
        cx: &mut Context,
        record: &Record,
        items: &[HistoryItem],
        replays: &[Replay],
    ) -> Vec<RowId> {
        let mut rows = Vec::with_capacity(replays.len());
        let origin = Origin { response: ResponseRef::Unknown, ..record.origin };
        let parent_has_response = self.parent.is_some_and(|parent| cx.exchanges[parent].response.is_some());
        let first_turn_length = replays::first_turn(items).len();
        let is_logged_response = |position: usize| position < first_turn_length && parent_has_response;
        let last_known = replays.iter().rev().find(|replay| replay.row.is_some()).map(|replay| replay.position);
        let mut replays = replays.iter();
        // The calls in this history that no result in it has followed yet, with the IDs that it gives them.
        let mut unanswered: Vec<(&str, RowId, ResultEvidence)> = Vec::new();
        let mut turn_start = 0;
        for (position, item) in items.iter().enumerate() {
            // A window that has slid shows old messages again.
            let is_old = Some(position) < last_known;
            if position > 0 && replays::first_turn(&items[position - 1..=position]).len() < 2 {
                turn_start = position;
            }
            match item.message {
                HistoryMessage::User(text) if !is_old => origin::add_user_message(cx, &origin, record.str(text)),
                HistoryMessage::Assistant { text, is_answer: true }
                    if matches!(self.request.kind, RequestKind::Transcript | RequestKind::Unnamed)
                        && !is_old
                        && !is_logged_response(position) =>
                {
                    if let Some(row) = answers::link_streamed(cx, &origin, record.str(text), Finality::Final) {
                        schemas::bind_to_tools(cx, &origin, row, self.tools, self.evidence());
                    }
                }
                HistoryMessage::Assistant { text, .. } if !is_old && !is_logged_response(position) => {
                    let turn = ResponseRef::Named(items[turn_start].prefix as u32);
                    answers::add_commentary(cx, &Origin { response: turn, ..origin }, record.str(text));
                }
                HistoryMessage::Call(_) if let Some(replay) = replays.next() => {
                    let is_parents_response = position < first_turn_length && !parent_has_response;
                    // The calls of one turn were made at once.
                    let origin = Origin { response: ResponseRef::Named(items[turn_start].prefix as u32), ..origin };
                    // With other arguments, only an ID that looks random shows that the result is this call's.
                    let is_rewrite =
                        replay.row.is_some_and(|row| replays::note_rewrite(cx, row, replay.call.arguments));
                    let evidence = if is_rewrite && !is_distinctive(replay.call.id) {
                        ResultEvidence::Guess
                    } else {
                        replay.evidence
                    };
                    let row = self.link_call(cx, &origin, replay, is_parents_response);
                    unanswered.push((replay.call.id, row, evidence));
                    rows.push(row);
                }
                HistoryMessage::Result(result) => self.link_result(cx, record, &result, &mut unanswered),
                _ => {}
            }
        }
        rows
    }

    fn evidence(&self) -> SchemaEvidence {
        match self.request.kind {
            RequestKind::Transcript => SchemaEvidence::Session,
            _ => SchemaEvidence::ReplayingRequest,
        }
    }

    /// `is_parents_response` says that the call comes right after the parent's history, whose response the log lacks.
    fn link_call(&self, cx: &mut Context, origin: &Origin, replay: &Replay, is_parents_response: bool) -> RowId {
        let call: &Observation = &replay.call;
        let row = match replay.row {
            Some(row) => {
                replays::assign_conversation(cx, row, self.conversation);
                row
            }
            None => {
                calls::add(cx, origin, call, (self.request.kind != RequestKind::Transcript).then_some(SeenIn::History))
            }
        };
        if let Some(parent) = self
            .parent
            .filter(|parent| is_parents_response && replay.row.is_none() && cx.exchanges.is_unambiguous_parent(*parent))
        {
            let tools = cx.exchanges[parent].tools.clone();
            schemas::bind_to_tools(cx, origin, row, &tools, SchemaEvidence::OwnRequest);
        }
        let evidence = if replay.row.is_some() { SchemaEvidence::ReplayingRequest } else { self.evidence() };
        schemas::bind_to_tools(cx, origin, row, self.tools, evidence);
        row
    }

    fn link_result(
        &self,
        cx: &mut Context,
        record: &Record,
        result: &ToolResult,
        unanswered: &mut Vec<(&str, RowId, ResultEvidence)>,
    ) {
        let id = record.str(result.call_id);
        let in_history = unanswered.iter().position(|(own, ..)| *own == id).map(|place| unanswered.remove(place));
        // The call may be in the part of the history that is known, or that the service keeps.
        let earlier = || {
            let recent = cx.store.conversations[self.conversation].rows().iter().rev().take(4 * calls::COMPARED);
            let first = self.parent.map(|parent| cx.exchanges[parent].first_row_after);
            let with_id = recent.copied().filter(|row| calls::has_id(cx.store, *row, id));
            let waiting =
                with_id.clone().filter(|row| Some(*row) >= first && cx.store.table()[*row].awaits_result()).last();
            waiting.or(with_id.clone().next()).map(|row| (row, ResultEvidence::Certain))
        };
        match in_history.map(|(_, row, evidence)| (row, evidence)).or_else(earlier) {
            Some((row, evidence)) if results::is_unanswered(cx.store, row) || is_guess(cx, row) => {
                StoredResult::new(cx.store, record, result).attach(cx.store, row, evidence)
            }
            Some(_) => {}
            // A full history holds the call of each of its results, so only another kind can answer a call elsewhere.
            None if self.request.history.iter().any(|item| matches!(item.message, HistoryMessage::Call(_))) => {}
            None => results::link(cx, record, result),
        }
    }
}

fn is_guess(cx: &Context, row: RowId) -> bool {
    cx.store.table()[row].result.is_some_and(|result| result.evidence == ResultEvidence::Guess)
}
