//! Rows that are neither calls nor answers: damaged records and services' errors.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::calls::COMPARED;
use super::{Context, Origin};
use crate::formats::event::call_digest;
use crate::ids::Id;
use crate::json::digest_of_text;
use crate::schema::ToolSet;
use crate::store::{RecordRef, Row, RowKind};
use crate::text::hash;

pub(super) fn damaged(cx: &mut Context, record: RecordRef, why: &str) {
    let text = cx.store.spool.put(why);
    cx.store.add_row(Row::new(RowKind::Damaged, record, cx.log.unassigned, text));
}

pub(super) fn service_error(cx: &mut Context, origin: &Origin, key: Option<u64>, message: &str) {
    if key.is_none_or(|key| cx.log.reported_errors.insert(key)) {
        let tools = cx.log.failed_request.take().and_then(|request| cx.exchanges[request].tools.list());
        let text = cx.store.spool.put(&tools.map_or(message.into(), |tools| with_tool_names(message, tools)));
        cx.store.add_row(origin.row(RowKind::ServiceError, text));
    }
}

/// A service names a tool by its index, as in `tools.1` or `tools[0].function_declarations[2]`.
fn with_tool_names<'a>(message: &'a str, set: &ToolSet) -> Cow<'a, str> {
    static INDEX: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?-u:\b)tools[.\[]([0-9]+)\]?(?:\.function_declarations\[([0-9]+)\])?";
        Regex::new(pattern).expect("the pattern is fixed and valid")
    });
    INDEX.replace_all(message, |found: &Captures| {
        let number = |group: usize| found.get(group).and_then(|digits| digits.as_str().parse().ok());
        let mut listed = set.tools.iter().filter(|tool| Some(tool.position) == number(1));
        let tool = listed.nth(number(2).unwrap_or(0)).filter(|_| number(2).is_some() || listed.next().is_none());
        tool.map_or_else(|| found[0].into(), |tool| format!("tools.`{}`", tool.name))
    })
}

/// Only the first is reported, and the summary counts the rest.
pub(super) fn plain_line_on_connection(cx: &mut Context, record: RecordRef, line: &str) {
    if cx.log.reported_errors.insert(hash("plain line")) {
        let why = "plain text stands among MCP messages. On a server's standard output that breaks clients, so print it to standard error";
        let text = cx.store.spool.put(&format!("{why}: {line}"));
        cx.store.add_row(Row::new(RowKind::ServiceError, record, cx.log.unassigned, text));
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
