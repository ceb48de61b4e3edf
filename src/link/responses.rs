//! Decides which request a response answers.

use super::state::{OpenMatch, Pairing, Progress, RequestId, Response as StoredResponse};
use super::{Context, Origin, schemas};
use crate::formats::event::{ExchangeKey, Response, ResponseName, Tokens};
use crate::store::{ConversationId, ConversationKind, ResponseId, ResponseRef, RowId, Text};
use crate::text::hash;

/// Makes the rest of a record part of a response, which may have been seen before.
pub(super) fn begin(cx: &mut Context, origin: &mut Origin, response: &Response) {
    origin.is_whole_response = response.is_whole;
    if !origin.is_sessionless {
        origin.response = response.name.map_or(ResponseRef::Unknown, |name| ResponseRef::Named(name.hash as u32));
        return;
    }
    let known = match response.name {
        Some(name) => cx.log.responses.get(&name.hash).copied(),
        // A server that refuses a call ends its stream with that call, and does not repeat the response's ID.
        None if response.is_whole && origin.exchange.is_some() => {
            cx.log.streaming_responses(origin.stream_group()).last().copied()
        }
        None => None,
    };
    let id = known.filter(|known| is_same_response(cx, *known, origin, response)).unwrap_or_else(|| {
        let id = add(cx, origin);
        cx.log.responses.extend(response.name.map(|name| (name.hash, id)));
        inherit_changes(cx, id, response.previous_response);
        id
    });
    let stored = &mut cx.exchanges[id];
    stored.was_whole_before = stored.progress == Progress::Whole;
    if response.is_whole {
        stored.progress = Progress::Whole;
        cx.log.stop_streaming(origin.stream_group(), id);
    } else if stored.progress == Progress::Streaming {
        cx.log.start_streaming(origin.stream_group(), id);
    }
    enter(cx, origin, id);
}

/// Makes the rest of a record part of the response that is being streamed, if there is one.
pub(super) fn resume(cx: &mut Context, origin: &mut Origin) {
    if let Some(id) = cx.log.streaming_responses(origin.stream_group()).last() {
        enter(cx, origin, *id);
    }
}

pub(super) fn add_tokens(cx: &mut Context, origin: &Origin, name: Option<ResponseName>, tokens: Tokens) {
    let streamed = match name {
        Some(name) => cx.log.responses.get(&name.hash),
        // Of several that are streaming, it could be any.
        None => Some(cx.log.streaming_responses(origin.stream_group())).filter(|all| all.len() == 1).map(|all| &all[0]),
    };
    let response = match (origin.response, streamed) {
        (ResponseRef::Unknown, Some(id)) => ResponseRef::Exchange(*id),
        (own, _) => own,
    };
    cx.store.add_tokens(cx.log.id, response, tokens);
}

fn enter(cx: &Context, origin: &mut Origin, id: ResponseId) {
    origin.response = ResponseRef::Exchange(id);
    origin.conversation = cx.exchanges[id].conversation;
    origin.model = if origin.is_whole_response { origin.model } else { cx.exchanges[id].model };
}

/// Local servers reuse response IDs, and so does a recording that is played twice.
fn is_same_response(cx: &Context, id: ResponseId, origin: &Origin, response: &Response) -> bool {
    let known = &cx.exchanges[id];
    let is_distinctive = response.name.is_some_and(|name| name.is_distinctive);
    let own_fingerprint = known.request().map(|request| cx.exchanges[request].fingerprint);
    let has_new_request = || {
        let mut newer = cx.log.open_requests.since(known.next_request).map(|request| cx.exchanges[request].fingerprint);
        newer.any(|fingerprint| !is_distinctive || Some(fingerprint) == own_fingerprint)
    };
    let has_other_key =
        origin.exchange.is_some() && known.exchange != 0 && known.exchange != hash(origin.exchange) as u32;
    match (known.progress, response.is_whole) {
        _ if has_other_key || (origin.exchange == Some(ExchangeKey::SameRecord) && cx.log.record_request.is_some()) => {
            false
        }
        (Progress::Streaming, _) | (Progress::Streamed, true) => true,
        (_, false) if !is_distinctive => false,
        _ => !has_new_request(),
    }
}

/// A whole response that repeats an earlier one's ID, and has other content, is another response.
pub(super) fn split_if_id_was_reused(cx: &mut Context, origin: &mut Origin) -> bool {
    let ResponseRef::Exchange(known) = origin.response else { return false };
    if !origin.is_whole_response || !cx.exchanges[known].was_whole_before {
        return false;
    }
    let id = add(cx, origin);
    cx.exchanges[id].progress = Progress::Whole;
    cx.exchanges[id].tools = cx.exchanges[known].tools.clone();
    enter(cx, origin, id);
    true
}

/// Whether the origin's response had ended before its current stream began.
pub(super) fn is_repeat(cx: &Context, origin: &Origin) -> bool {
    matches!(origin.response, ResponseRef::Exchange(id) if cx.exchanges[id].progress != Progress::Streaming)
}

pub(super) fn end_stream(cx: &mut Context, origin: &Origin) {
    if let ResponseRef::Exchange(id) = origin.response {
        cx.log.stop_streaming(origin.stream_group(), id);
        if cx.exchanges[id].progress == Progress::Streaming {
            cx.exchanges[id].progress = Progress::Streamed;
        }
    }
}

fn add(cx: &mut Context, origin: &Origin) -> ResponseId {
    let response = StoredResponse::new(cx.log.unassigned, origin.model, origin.exchange, cx.exchanges.next_request());
    let id = cx.exchanges.add_response(response);
    match origin.exchange {
        Some(ExchangeKey::Batch(key)) => {
            cx.exchanges.add_batch_response(key, id);
            pair_in_batch(cx, key, id, cx.log.id);
        }
        Some(ExchangeKey::SameRecord) if let Some(request) = cx.log.record_request.take() => {
            pair(cx, id, request, true)
        }
        _ => match cx.log.open_requests.match_response(Some(origin.api), origin.exchange, origin.time) {
            OpenMatch::Keyed(request) => {
                // An earlier response was paired with it only because no other request was open.
                if let Some(earlier) = unproved_response(cx, request) {
                    cx.exchanges[earlier].pairing = Pairing::None;
                    schemas::bind_response(cx, earlier);
                }
                pair(cx, id, request, true)
            }
            OpenMatch::SinceRepeat(requests) => {
                for earlier in requests.iter().filter_map(|request| unproved_response(cx, *request)).collect::<Vec<_>>()
                {
                    let before_it =
                        requests.iter().copied().filter(|request| *request < cx.exchanges[earlier].next_request);
                    cx.exchanges.set_candidates(earlier, before_it.collect());
                    cx.log.add_unpaired(earlier);
                    schemas::bind_response(cx, earlier);
                }
                set_candidates(cx, id, requests)
            }
            OpenMatch::Only(request) => pair(cx, id, request, false),
            OpenMatch::Several(requests) => set_candidates(cx, id, requests),
            OpenMatch::None => {}
        },
    }
    if cx.exchanges[id].request().is_none() {
        cx.log.add_unpaired(id);
    }
    id
}

/// The response that was paired with a request, if nothing has proved that.
fn unproved_response(cx: &Context, request: RequestId) -> Option<ResponseId> {
    let is_unproved = |id: &ResponseId| matches!(cx.exchanges[*id].pairing, Pairing::Paired { is_proved: false, .. });
    cx.exchanges[request].response.filter(|id| is_unproved(id) && !cx.exchanges[request].is_extended)
}

/// A service keeps the tool changes of a response for the one that continues it.
fn inherit_changes(cx: &mut Context, id: ResponseId, previous: Option<u64>) {
    let previous = previous.and_then(|previous| cx.log.responses.get(&previous)).filter(|previous| **previous != id);
    if let Some(earlier) =
        previous.and_then(|previous| cx.exchanges[*previous].tools.clone()).filter(|tools| tools.has_changes())
    {
        cx.exchanges[id].tools.get_or_insert_default().inherit_changes(&earlier);
    }
}

/// Notes that a request's schemas were not refused.
pub(super) fn note_accepted(cx: &mut Context, id: RequestId) {
    let (request, conversations) = (&cx.exchanges[id], &cx.store.conversations);
    let model = conversations[request.conversation].model.map_or("", |model| conversations.model_name(model));
    cx.store.sent_schemas.note_accepted(&request.tools, model);
}

/// The response answers one of these requests.
fn set_candidates(cx: &mut Context, id: ResponseId, requests: Vec<RequestId>) {
    requests.iter().for_each(|request| note_accepted(cx, *request));
    cx.exchanges.set_candidates(id, requests);
    // Until that is known, it is no retry of any other call, so it gets a conversation of its own.
    let own = cx.store.conversations.add(ConversationKind::Unassigned, cx.log.id, Text::default());
    move_to(cx, id, own);
}

/// Pairs a response in a batch's output with the request that has its key. Several batches may use one key.
pub(super) fn pair_in_batch(cx: &mut Context, key: u64, id: ResponseId, log: crate::store::LogId) {
    let requests = cx.exchanges.batch_requests(key);
    let conversations = &cx.store.conversations;
    let is_in_own_log = |request: &&RequestId| conversations[cx.exchanges[**request].conversation].log == log;
    match (requests.iter().rfind(is_in_own_log), requests) {
        (Some(request), _) | (None, [request]) => pair(cx, id, *request, true),
        (None, []) => {}
        (None, several) => {
            set_candidates(cx, id, several.to_vec());
            schemas::bind_response(cx, id);
        }
    }
}

/// Records that a response answers a request. `is_proved` is false if the request was only the one that was open.
pub(super) fn pair(cx: &mut Context, id: ResponseId, request: RequestId, is_proved: bool) {
    if let Some(before) = cx.exchanges[id].request() {
        cx.exchanges[before].response = None;
    }
    cx.exchanges[id].pairing = Pairing::Paired { request, is_proved };
    cx.exchanges[request].response = Some(id);
    note_accepted(cx, request);
    move_to(cx, id, cx.exchanges[request].conversation);
    schemas::bind_response(cx, id);
}

/// Like [`pair`], once a later request has shown it. That leaves fewer requests for the other responses.
pub(super) fn prove(cx: &mut Context, id: ResponseId, request: RequestId) {
    let mut proofs = vec![(id, request)];
    while let Some((id, request)) = proofs.pop() {
        pair(cx, id, request, true);
        cx.log.open_requests.close(request);
        cx.log.unpaired.retain(|other| *other != id);
        for other in cx.log.unpaired.clone() {
            if !cx.exchanges.rule_out(other, request) || proofs.iter().any(|(queued, _)| *queued == other) {
                continue;
            }
            match *cx.exchanges[other].possible_requests() {
                [only] => proofs.push((other, only)),
                _ => schemas::bind_response(cx, other),
            }
        }
    }
}

pub(super) fn move_to(cx: &mut Context, id: ResponseId, conversation: ConversationId) {
    cx.exchanges[id].conversation = conversation;
    cx.exchanges[id].rows.iter().for_each(|row| cx.store.move_row(*row, conversation));
}

/// Makes a row part of a response, and takes it from any other.
pub(super) fn add_row(cx: &mut Context, id: ResponseId, row: RowId) {
    if let ResponseRef::Exchange(before) = cx.store.table()[row].response
        && before != id
    {
        cx.exchanges[before].rows.retain(|other| *other != row);
    }
    let response = &mut cx.exchanges[id];
    response.rows.insert(response.rows.partition_point(|other| *other < row), row);
    response.summary = None;
    cx.store.set_response(row, ResponseRef::Exchange(id));
    // A row that a history has placed keeps its conversation.
    if cx.store.conversations[response.conversation].kind != ConversationKind::Unassigned
        || cx.store.conversations[cx.store.table()[row].conversation].kind == ConversationKind::Unassigned
    {
        cx.store.move_row(row, response.conversation);
    }
}
