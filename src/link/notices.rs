//! Rows that are neither calls nor answers: damaged records and services' errors.

use super::calls::COMPARED;
use super::{Context, Origin};
use crate::formats::event::call_digest;
use crate::ids::Id;
use crate::json::digest_of_text;
use crate::store::{RecordRef, Row, RowKind};

pub(super) fn damaged(cx: &mut Context, record: RecordRef, why: &str) {
    let text = cx.store.spool.put(why);
    cx.store.add_row(Row::new(RowKind::Damaged, record, cx.log.unassigned, text));
}

pub(super) fn service_error(cx: &mut Context, origin: &Origin, key: Option<u64>, message: &str) {
    if key.is_none_or(|key| cx.log.reported_errors.insert(key)) {
        let text = cx.store.spool.put(message);
        cx.store.add_row(origin.row(RowKind::ServiceError, text));
    }
}

/// An application often logs a call again in words of its own. That loses nothing, so only another call is reported.
pub(super) fn unread_call(cx: &mut Context, record: RecordRef, digest: u64) {
    let recent = cx.log.calls.iter().rev().take(COMPARED);
    let mut calls = recent.map(|id| cx.store.row(id.index()));
    if !calls.any(|call| call_digest(call.name(), digest_of_text(&call.text(), cx.tape)) == digest) {
        let why = "it holds a tool call in a shape that driftgate does not know, so that call was not checked. \
                   Log the API's own requests and responses";
        damaged(cx, record, why);
    }
}
