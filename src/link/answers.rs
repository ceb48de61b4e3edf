//! Makes one row of each final answer, and takes back one that turns out to be commentary.

use super::state::CallKey;
use super::{Context, Origin, Record, calls, responses, schemas};
use crate::formats::event::{Answer, Content, Finality};
use crate::store::{ConversationKind, ResponseRef, Row, RowId, RowKind, TurnId};

pub(super) fn link(cx: &mut Context, record: &mut Record, answer: &Answer) {
    let mut origin = record.origin;
    if let Some(message) = answer.message.filter(|_| !matches!(origin.response, ResponseRef::Exchange(_))) {
        origin.response = ResponseRef::Named(message as u32);
    }
    let text = record.str(answer.text);
    let known = find(cx, &origin, text, record.first_row).filter(|row| !record.claimed.contains(row));
    if known.is_none() && responses::split_if_id_was_reused(cx, &mut record.origin) {
        origin = record.origin;
    }
    record.claimed.extend(known);
    add_or_update(cx, &origin, known, text, answer.finality, record.first_row);
}

/// Links the text of a stream that has ended.
pub(super) fn link_streamed(cx: &mut Context, origin: &Origin, text: &str, finality: Finality) -> Option<RowId> {
    let next_row = cx.store.table().next_id();
    // Two choices of one response may have the same text.
    let known = find(cx, origin, text, next_row).filter(|_| !origin.is_sessionless || responses::is_repeat(cx, origin));
    add_or_update(cx, origin, known, text, finality, next_row)
}

/// The row before `first_row` that is the same answer.
fn find(cx: &mut Context, origin: &Origin, text: &str, first_row: RowId) -> Option<RowId> {
    let is_answer = |cx: &Context, row: RowId| row < first_row && cx.store.table()[row].kind == RowKind::Answer;
    match origin.response {
        ResponseRef::Unknown => None,
        ResponseRef::Named(message) => {
            let rows =
                cx.sessions.get(cx.store, origin.session).calls.rows(CallKey::of_answer(message, text, origin.turn));
            // One that was withdrawn stays so when the log repeats it.
            rows.last().copied().filter(|row| *row < first_row)
        }
        ResponseRef::Exchange(response) => {
            let text = with_prefill(cx, origin, text);
            // A streamed message may have been taken for another response's, if two were streaming.
            let streaming =
                cx.log.streaming_responses(origin.stream_group()).iter().filter(|_| origin.is_whole_response);
            let rows = std::iter::once(&response).chain(streaming).flat_map(|response| &cx.exchanges[*response].rows);
            rows.copied().find(|row| is_answer(cx, *row) && cx.store.spool.get(cx.store.table()[*row].text) == text)
        }
    }
}

fn add_or_update(
    cx: &mut Context,
    origin: &Origin,
    known: Option<RowId>,
    text: &str,
    finality: Finality,
    first_row: RowId,
) -> Option<RowId> {
    let content = if finality == Finality::Tentative { Content::Provisional } else { Content::Whole };
    if let Some(row) = known {
        if content == Content::Whole && cx.store.table()[row].content == Content::Provisional {
            cx.store.set_content(row, content);
        }
        if let ResponseRef::Exchange(response) = origin.response
            && cx.store.table()[row].response != origin.response
        {
            responses::add_row(cx, response, row);
            schemas::bind(cx, origin, row);
        }
        return known;
    }
    let is_subagent = origin.turn.is_some_and(|turn| cx.store.conversations[turn].is_subagent)
        || cx.store.conversations[origin.conversation].kind == ConversationKind::Subagent;
    if is_subagent || (finality == Finality::Incomplete && !schemas::is_card_due(cx, origin)) {
        return None;
    }
    // Text that more text follows was leading up to it.
    if origin.turn.is_none() {
        let is_replaced = |row: &Row| row.content == Content::Provisional || finality == Finality::Replacement;
        last_answers(cx, origin, is_replaced)
            .into_iter()
            .filter(|row| *row < first_row)
            .for_each(|row| cx.store.withdraw(row));
    }
    let text = with_prefill(cx, origin, text);
    let row = origin.row(RowKind::Answer, cx.store.spool.put(&text));
    let id = cx.store.add_row(Row { content, ..row });
    cx.sessions.unassigned_turn(&cx.store.conversations, origin.turn).into_iter().for_each(|turn| turn.rows.push(id));
    match origin.response {
        ResponseRef::Exchange(response) => responses::add_row(cx, response, id),
        _ => calls::index(cx, origin.session, id),
    }
    schemas::bind(cx, origin, id);
    Some(id)
}

/// An answer continues the start of JSON that its request wrote for it.
fn with_prefill<'a>(cx: &mut Context, origin: &Origin, text: &'a str) -> std::borrow::Cow<'a, str> {
    let ResponseRef::Exchange(response) = origin.response else { return text.into() };
    let Some(request) = cx.exchanges[response].possible_requests().first() else { return text.into() };
    let prefill = cx.store.spool.get(cx.exchanges[*request].prefill);
    let mut is_whole = |text: &str| cx.tape.parse(text).is_ok_and(|value| value.is_object() || value.is_array());
    let is_continued = prefill.contains(['{', '[']) && !is_whole(&prefill) && !is_whole(text);
    if is_continued { format!("{prefill}{text}").into() } else { text.into() }
}

/// The answers that nothing has followed yet in the origin's response or conversation, if they are `wanted`.
fn last_answers(cx: &Context, origin: &Origin, wanted: impl Fn(&Row) -> bool) -> Vec<RowId> {
    let (table, is_wanted) = (cx.store.table(), |row: &Row| row.kind == RowKind::Answer && wanted(row));
    if let ResponseRef::Exchange(response) = origin.response {
        return cx.exchanges[response].rows.iter().copied().filter(|row| is_wanted(&table[*row])).collect();
    }
    let newest_first = cx.store.conversations[origin.conversation].rows().iter().rev().copied();
    let mut last_message = None;
    newest_first
        .take_while(|row| {
            let response = table[*row].response;
            is_wanted(&table[*row]) && *last_message.get_or_insert(response) == response
        })
        .collect()
}

pub(super) fn confirm(cx: &mut Context, origin: &Origin) {
    for row in last_answers(cx, origin, |row| row.content == Content::Provisional) {
        cx.store.set_content(row, Content::Whole);
    }
}

pub(super) fn discard(cx: &mut Context, origin: &Origin) {
    for row in last_answers(cx, origin, |row| row.content == Content::Provisional) {
        keep_as_commentary(cx, origin, row);
    }
}

pub(super) fn add_commentary(cx: &mut Context, origin: &Origin, text: &str) {
    cx.store.add_commentary(origin.conversation, origin.response, origin.nearest_time, text);
}

/// Takes back an answer that more of the model's work has followed.
fn keep_as_commentary(cx: &mut Context, origin: &Origin, row: RowId) {
    // A response that is not in a session has its text in its last record too.
    if cx.store.retention.keeps_messages && !matches!(origin.response, ResponseRef::Exchange(_)) {
        let Row { conversation, response, time, text, .. } = cx.store.table()[row];
        let text = cx.store.spool.get(text).into_owned();
        cx.store.add_commentary(conversation, response, time, &text);
    }
    cx.store.withdraw(row);
}

/// A subagent's messages are not final answers.
pub(super) fn withdraw_all_in_turn(cx: &mut Context, turn: TurnId, first_row: RowId) {
    let conversation = &cx.store.conversations[cx.store.conversations[turn].conversation];
    let is_its_answer =
        |row: &RowId| cx.store.table()[*row].turn == Some(turn) && cx.store.table()[*row].kind == RowKind::Answer;
    let answers: Vec<RowId> = conversation.rows_from(first_row).iter().copied().filter(is_its_answer).collect();
    answers.into_iter().for_each(|row| cx.store.withdraw(row));
}
