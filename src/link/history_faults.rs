//! Finds the calls and results that a request's history leaves unpaired or apart.

use super::calls::{COMPARED, has_id};
use super::state::RequestId;
use super::{Context, Record, notices};
use crate::formats::event::{HistoryMessage, Request, RequestKind};
use crate::store::{Irregularity, RowId};
use crate::text::{clip, hash};

/// `calls` has the row of each call among the history's new items, by its place in the whole history.
pub(super) fn note(cx: &mut Context, record: &Record, request: &Request, first_new: usize, calls: &[(usize, RowId)]) {
    if request.kind != RequestKind::Request {
        return;
    }
    let history = &request.history;
    let call_id = |place: usize| match history[place].message {
        HistoryMessage::Call(call) => Some(record.str(call.id)),
        _ => None,
    };
    // The places of the calls that have had no result yet, and of the last message that is neither a call nor a result.
    let (mut waiting, mut last_other_message) = (Vec::new(), 0);
    for (place, item) in history.iter().enumerate().skip(first_new) {
        last_other_message = if item.follows_other_message { place } else { last_other_message };
        waiting.extend(call_id(place).map(|_| place));
        let HistoryMessage::Result(result) = item.message else { continue };
        if result.is_interim {
            continue;
        }
        let id = record.str(result.call_id);
        match waiting.iter().position(|call| call_id(*call) == Some(id)).map(|index| waiting.remove(index)) {
            Some(call) if call < last_other_message => mark(cx, calls, call, Irregularity::ResultApart),
            Some(_) => {}
            // A result that names no call may answer any of them.
            None if id.is_empty() => waiting.clear(),
            None if let Some(call) = (0..place).rfind(|call| call_id(*call) == Some(id)) => {
                mark(cx, calls, call, Irregularity::ResultTwice)
            }
            None if request.has_hidden_calls() => {}
            None => result_without_call(cx, record, id),
        }
    }
    waiting.into_iter().for_each(|call| mark(cx, calls, call, Irregularity::PassedOver));
}

fn mark(cx: &mut Context, calls: &[(usize, RowId)], place: usize, irregularity: Irregularity) {
    if let Ok(index) = calls.binary_search_by_key(&place, |(place, _)| *place) {
        cx.store.add_irregularity(calls[index].1, irregularity);
    }
}

fn result_without_call(cx: &mut Context, record: &Record, id: &str) {
    let recent = cx.store.conversations[record.origin.conversation].rows().iter().rev().take(COMPARED);
    match recent.copied().find(|row| has_id(cx.store, *row, id)) {
        Some(row) => cx.store.add_irregularity(row, Irregularity::ResultAlone),
        None => {
            let message = format!("misplaced-result: the request has a result for {}, and no such call", clip(id, 80));
            notices::service_error(cx, &record.origin, Some(hash(&message)), &message);
        }
    }
}

/// A request that continues a stored response must answer each of that one's calls.
pub(super) fn note_stored(cx: &mut Context, parent: RequestId) {
    let rows = cx.exchanges[parent].response.iter().flat_map(|response| &cx.exchanges[*response].rows);
    for row in rows {
        if cx.store.table()[*row].awaits_result() {
            cx.store.add_irregularity(*row, Irregularity::PassedOver);
        }
    }
}
