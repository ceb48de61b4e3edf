//! Makes one row of each call, however often the log shows it.

use super::state::CallKey;
use super::{Context, Origin, Record, replays, responses, results, schemas};
use crate::formats::event::{Call, CallShape, Content, is_distinctive};
use crate::json::digest_of_text;
use crate::overrides::CalledTool;
use crate::schema::ToolKind;
use crate::store::{ConversationId, ResponseRef, Row, RowId, RowKind, SeenIn, Store, ToolId};
use crate::text::hash;

/// How many earlier calls with the same ID are compared with a new one.
pub(super) const COMPARED: usize = 64;

/// One appearance of a call, with its texts at hand.
#[derive(Clone, Copy)]
pub(super) struct Observation<'a> {
    pub tool: ToolId,
    pub id: &'a str,
    pub item_id: &'a str,
    pub arguments: &'a str,
    pub content: Content,
    pub shape: CallShape,
}

impl<'a> Observation<'a> {
    /// `server` is the name of the connection that the call is on, or "".
    #[inline]
    pub fn of(store: &mut Store, record: &Record<'a>, call: &Call, server: &str) -> Self {
        let (namespace, name) = (record.str(call.tool.namespace), record.str(call.tool.name));
        Self {
            tool: store.tool_id(CalledTool { kind: call.tool.kind, namespace, name, connection: server }),
            id: record.str(call.id),
            item_id: record.str(call.item_id),
            arguments: record.str(call.arguments),
            content: call.content,
            shape: call.shape,
        }
    }
}

/// Whether a row's arguments are equal to these by value.
pub(super) fn has_arguments(cx: &mut Context, row: RowId, arguments: &str) -> bool {
    let own = cx.store.spool.get(cx.store.table()[row].text);
    own == arguments || digest_of_text(&own, cx.tape) == digest_of_text(arguments, cx.tape)
}

pub(super) fn has_id(store: &Store, row: RowId, id: &str) -> bool {
    let own = store.table()[row].call_id;
    own.len() == id.len() && store.spool.get(own) == id
}

/// Whether a later record may still give the call its arguments.
fn is_unfinished(row: &Row) -> bool {
    matches!(row.content, Content::Arriving | Content::Provisional)
}

#[inline]
pub(super) fn link(cx: &mut Context, record: &mut Record, call: &Call) -> RowId {
    let seen = Observation::of(cx.store, record, call, "");
    let mut origin = record.origin;
    // An item that is saved by itself has only its own ID to tell it from another call with the same call ID.
    if origin.response == ResponseRef::Unknown && !seen.item_id.is_empty() {
        origin.response = ResponseRef::Named(hash(seen.item_id) as u32);
    }
    let known = find_in_response(cx, record, &seen)
        .or_else(|| find_by_id(cx, record, &origin, &seen))
        .or_else(|| find_approval(cx, record, &seen, call.is_pending));
    let Some(row) = known else {
        if responses::split_if_id_was_reused(cx, &mut record.origin) {
            origin = record.origin;
        }
        let row = add(cx, &origin, &seen, call.is_pending.then_some(SeenIn::PendingList));
        schemas::bind(cx, &origin, row);
        return row;
    };
    record.claimed.push(row);
    see_again(cx, &origin, row, &seen, call.is_pending);
    row
}

pub(super) fn link_unless_id_is_known(cx: &mut Context, record: &mut Record, call: &Call) -> RowId {
    let key = CallKey::new(record.str(call.id), record.origin.turn);
    let known = cx.sessions.get(cx.store, record.origin.session).calls.rows(key).last().copied();
    known.unwrap_or_else(|| link(cx, record, call))
}

pub(super) fn link_host_copy(cx: &mut Context, record: &mut Record, call: &Call) -> RowId {
    let (seen, origin) = (Observation::of(cx.store, record, call, ""), record.origin);
    let key = CallKey::new(seen.id, origin.turn);
    let with_id = cx.sessions.get(cx.store, origin.session).calls.rows(key).last().copied();
    let table = cx.store.table();
    let with_id = with_id.filter(|row| is_distinctive(seen.id) || table[*row].awaits_result());
    // The host makes up an ID where the model gave none, so the calls of the last response are taken in order.
    let last_response = cx.log.calls.last().map(|row| table[*row].response);
    let without_id = cx
        .log
        .calls
        .iter()
        .rev()
        .take_while(|row| Some(table[**row].response) == last_response)
        .take(16 * COMPARED)
        .copied()
        .filter(|row| table[*row].call_id.is_empty() && table[*row].awaits_result() && is_available(record, *row));
    let is_its_tool = |row: &RowId| table[*row].tool() == Some(seen.tool);
    let Some(row) = with_id.filter(is_its_tool).or_else(|| without_id.filter(is_its_tool).last()) else {
        let row = add(cx, &origin, &seen, None);
        schemas::bind(cx, &origin, row);
        return row;
    };
    let session = cx.sessions.get(cx.store, origin.session);
    session.add_alias(key, row);
    session.calls.note_repeat(key, row);
    record.claimed.push(row);
    replays::note_rewrite(cx, row, seen.arguments);
    row
}

fn is_available(record: &Record, row: RowId) -> bool {
    row < record.first_row && !record.claimed.contains(&row)
}

/// The same call earlier in the same response, as when a stream is followed by the whole response.
fn find_in_response(cx: &mut Context, record: &Record, seen: &Observation) -> Option<RowId> {
    let ResponseRef::Exchange(response) = record.origin.response else { return None };
    let earlier = cx.exchanges[response].rows.iter().copied().take_while(|row| *row < record.first_row);
    let rows: Vec<RowId> =
        earlier.filter(|row| is_available(record, *row) && cx.store.table()[*row].tool() == Some(seen.tool)).collect();
    let with_same_id = rows.iter().copied().find(|row| {
        let lacks_arguments =
            is_unfinished(&cx.store.table()[*row]) || cx.store.table()[*row].content == Content::CutOff;
        has_id(cx.store, *row, seen.id) && (lacks_arguments || has_arguments(cx, *row, seen.arguments))
    });
    // Some servers give each call new IDs in the whole response.
    let may_have_new_ids = record.origin.is_whole_response && !cx.exchanges[response].was_whole_before;
    with_same_id
        .or_else(|| rows.into_iter().filter(|_| may_have_new_ids).find(|row| has_arguments(cx, *row, seen.arguments)))
}

#[inline]
fn key_of(cx: &Context, origin: &Origin, seen: &Observation) -> CallKey {
    CallKey::of_call(seen.id, cx.store.tools[seen.tool].key, origin.turn)
}

#[inline]
fn find_by_id(cx: &mut Context, record: &Record, origin: &Origin, seen: &Observation) -> Option<RowId> {
    let key = key_of(cx, origin, seen);
    let calls = &cx.sessions.get(cx.store, origin.session).calls;
    let by_item_id = if seen.item_id.is_empty() { &[] } else { calls.rows(CallKey::new(seen.item_id, origin.turn)) };
    let by_call_id = calls.rows(key);
    if by_call_id.is_empty() && by_item_id.is_empty() {
        return None;
    }
    let candidates: Vec<RowId> =
        [by_call_id, by_item_id].iter().flat_map(|rows| rows.iter().rev().take(COMPARED)).copied().collect();
    candidates.into_iter().find(|row| is_available(record, *row) && is_same_call(cx, *row, origin, seen))
}

/// Whether a call that shares an ID with a row is that row's call.
fn is_same_call(cx: &mut Context, id: RowId, origin: &Origin, seen: &Observation) -> bool {
    let row = cx.store.table()[id];
    let is_unique = is_distinctive(seen.id);
    let is_same_occasion = match (row.response, origin.response) {
        // The streams of two responses may interleave, and only the whole response says which has which call.
        (ResponseRef::Exchange(own), ResponseRef::Exchange(other)) => {
            (own != other && cx.exchanges[own].is_streaming() && (origin.is_whole_response || is_unfinished(&row)))
                || row.content == Content::Provisional
        }
        // A history or a saved item can show a call before its response does.
        (_, ResponseRef::Exchange(_)) => is_unique || row.result.is_none(),
        (ResponseRef::Named(own), ResponseRef::Named(other)) => own == other || is_unique || is_unfinished(&row),
        _ => true,
    };
    row.tool() == Some(seen.tool)
        && is_same_occasion
        && (is_unfinished(&row)
            || seen.content == Content::Provisional && row.turn.is_some()
            || has_arguments(cx, id, seen.arguments))
}

/// In a session, an MCP call and the request to approve it have the same arguments under different IDs.
#[inline]
fn find_approval(cx: &mut Context, record: &Record, seen: &Observation, is_approval: bool) -> Option<RowId> {
    if record.origin.turn.is_none() || cx.store.tools[seen.tool].kind() != ToolKind::Mcp {
        return None;
    }
    let recent = cx.store.conversations[record.origin.conversation].rows().iter().rev().take(COMPARED).copied();
    let is_counterpart = |id: &RowId| {
        let row = &cx.store.table()[*id];
        let is_one_of_each = is_approval != (row.seen_in == SeenIn::PendingList);
        row.turn == record.origin.turn && row.tool() == Some(seen.tool) && is_unfinished(row) && is_one_of_each
    };
    let candidates: Vec<RowId> = recent.filter(is_counterpart).filter(|row| is_available(record, *row)).collect();
    let row = candidates.into_iter().rev().find(|row| has_arguments(cx, *row, seen.arguments))?;
    cx.sessions.get(cx.store, record.origin.session).add_alias(CallKey::new(seen.id, record.origin.turn), row);
    Some(row)
}

fn see_again(cx: &mut Context, origin: &Origin, id: RowId, seen: &Observation, is_pending: bool) {
    let row = cx.store.table()[id];
    let key = key_of(cx, origin, seen);
    cx.sessions.get(cx.store, origin.session).calls.note_repeat(key, id);
    if is_unfinished(&row)
        || (row.content == Content::CutOff && seen.content == Content::Whole && origin.is_whole_response)
        || seen.content == Content::EndedEarly
    {
        cx.store.set_text(id, seen.arguments, seen.content);
    }
    if is_pending && row.seen_in != SeenIn::PendingList {
        // This copy is the one that the host got, and its record has the tools that it was made under.
        cx.store.set_seen_in(id, SeenIn::PendingList);
        cx.store.set_text(id, seen.arguments, cx.store.table()[id].content);
        schemas::bind(cx, origin, id);
    }
    if let ResponseRef::Exchange(response) = origin.response {
        if !has_id(cx.store, id, seen.id) {
            cx.sessions.get(cx.store, origin.session).add_alias(key, id);
        }
        // An approved call belongs to the response that asked for the approval.
        let is_approved = row.content == Content::Provisional && !has_id(cx.store, id, seen.id);
        if row.response != origin.response && !is_approved {
            cx.store.set_seen_in(id, SeenIn::Output);
            responses::add_row(cx, response, id);
        }
        if !is_approved {
            schemas::bind(cx, origin, id);
        }
    }
}

/// Adds a call as a new row, which has no schema yet.
#[inline]
pub(super) fn add(cx: &mut Context, origin: &Origin, seen: &Observation, seen_in: Option<SeenIn>) -> RowId {
    let (text, call_id) = (cx.store.spool.put(seen.arguments), cx.store.spool.put(seen.id));
    let row = origin.row(RowKind::Call(seen.tool), text);
    let id = cx.store.add_row(Row {
        call_id,
        content: seen.content,
        shape: seen.shape,
        seen_in: seen_in.unwrap_or(row.seen_in),
        ..row
    });
    cx.log.calls.push(id);
    if let ResponseRef::Exchange(response) = origin.response {
        responses::add_row(cx, response, id);
    }
    cx.sessions.unassigned_turn(&cx.store.conversations, origin.turn).into_iter().for_each(|turn| turn.rows.push(id));
    let key = key_of(cx, origin, seen);
    let session = cx.sessions.get(cx.store, origin.session);
    session.calls.insert(key, id);
    if !seen.item_id.is_empty() && seen.item_id != seen.id {
        session.add_alias(CallKey::new(seen.item_id, origin.turn), id);
    }
    if session.has_early_results() {
        results::claim_early(cx, origin, id, seen.id);
    }
    id
}

/// Makes a row that came from elsewhere findable in a session.
pub(super) fn index(cx: &mut Context, session: ConversationId, row: RowId) {
    if let Some(key) = CallKey::of_row(cx.store, row) {
        cx.sessions.get(cx.store, session).calls.insert(key, row);
    }
}
