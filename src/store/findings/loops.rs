//! Findings about calls that are made again and again.

use crate::formats::event::Outcome;
use crate::gate::{Gate, Reason};
use crate::store::{ConversationKind, ResponseRef, RowView};

/// Calls in one response are made at once, so they count as one attempt.
fn is_parallel(a: &RowView, b: &RowView) -> bool {
    a.row.response != ResponseRef::Unknown && a.row.response == b.row.response
}

/// Why a call came to nothing.
#[derive(PartialEq)]
enum CallFailure<'a> {
    Failures(Vec<(&'a str, Reason)>),
    /// The fingerprint of the host's error.
    HostError(u32),
}

fn has_failure(row: &RowView) -> bool {
    !row.is_card()
        && (row.gate() == Gate::Fail || matches!(row.outcome(), Some(Outcome::Error | Outcome::ErrorAsSuccess)))
}

fn failure_of(row: RowView<'_>) -> CallFailure<'_> {
    if let Some(result) = row.row.result.filter(|_| row.gate() != Gate::Fail) {
        return CallFailure::HostError(result.fingerprint);
    }
    let mut failures: Vec<_> = row.verdict().failures.iter().map(|failure| (&*failure.path, failure.reason)).collect();
    failures.sort_unstable();
    CallFailure::Failures(failures)
}

pub(super) fn retry_loop(row: RowView) -> Option<String> {
    const COUNTED: usize = 100;
    let streak = Some(row).filter(has_failure)?.same_tool(true).take(COUNTED - 1).take_while(has_failure);
    streak.clone().nth(1)?;
    let own = failure_of(row);
    let same: Vec<_> = [row].into_iter().chain(streak.take_while(|other| failure_of(*other) == own)).collect();
    let attempts = same.chunk_by(is_parallel).count();
    let count = if same.len() == COUNTED { format!("at least {attempts}") } else { attempts.to_string() };
    let what = if matches!(own, CallFailure::HostError(_)) { "error from the host" } else { "failures" };
    (attempts >= 3).then(|| format!("{count} calls in a row to this tool have had the same {what}"))
}

/// The same call, or the same short cycle of calls, three times with nothing new in between.
pub(super) fn repeat_loop(row: RowView) -> Option<String> {
    const LONGEST_CYCLE: usize = 3;
    let is_repeat = |a: &RowView, b: &RowView| {
        let result = |row: &RowView| row.row.result.map(|result| result.fingerprint);
        (a.row.text.len(), a.kind(), result(a), a.row.turn) == (b.row.text.len(), b.kind(), result(b), b.row.turn)
            && result(a).is_some()
            && !is_parallel(a, b)
            && a.text() == b.text()
    };
    // Rows that belong to no conversation may be different people's.
    if row.row.result.is_none() || has_failure(&row) || row.conversation().kind == ConversationKind::Unassigned {
        return None;
    }
    row.beside(true).take(LONGEST_CYCLE).find(|other| is_repeat(other, &row))?;
    let recent: Vec<RowView> = [row].into_iter().chain(row.beside(true).take(2 * LONGEST_CYCLE)).collect();
    let repeats_every = |cycle: usize| {
        recent.len() > 2 * cycle && (0..=cycle).all(|place| is_repeat(&recent[place], &recent[place + cycle]))
    };
    (1..=LONGEST_CYCLE).any(repeats_every).then(|| {
        "it is at least the third call with these arguments and this result, with nothing new in between".into()
    })
}

pub(super) fn new_session_retry(row: RowView) -> Option<String> {
    let session = Some(row.conversation()).filter(|session| session.kind == ConversationKind::Session)?;
    let before = &row.store.conversations[session.previous_session?];
    session.rows().iter().find(|id| row.other(**id).tool().is_some()).filter(|first_call| **first_call == row.id)?;
    let last = row.other(*before.rows().last()?);
    let is_abandoned =
        last.id < row.id && last.gate() == Gate::Fail && last.outcome().is_none() && last.kind() == row.kind();
    let is_same_task =
        session.first_message == before.first_message || session.first_message.min(before.first_message) == 0;
    (is_abandoned && is_same_task).then(|| {
        format!(
            "a new session repeats the call that failed, unanswered, at {}. Answer a failed call in its own session",
            format_args!("line {}", last.line())
        )
    })
}
