//! Findings about calls and results that break their API's rules, which often makes the next request fail.

use crate::schema::ToolKind;
use crate::store::{Irregularity, ResponseRef, RowView};
use crate::text::clip;

pub(super) fn unanswered(row: RowView) -> Option<String> {
    if row.outcome().is_some() || row.tool_kind() != Some(ToolKind::Function) || row.row.is_async {
        return None;
    }
    match row.row.has(Irregularity::PassedOver) {
        true => Some("a later request goes on without its result, which most APIs refuse".into()),
        false => row.turn_has_ended().then(|| "its turn ended, and it never got a result".into()),
    }
}

pub(super) fn wrong_turn(row: RowView) -> Option<String> {
    let turn = row.row.result.filter(|result| result.was_submitted && result.turn != row.row.turn)?.turn?;
    let (own, named) = (row.turn_id()?, row.store.spool.get(row.store.conversations[turn].id));
    (own != named).then(|| format!("its tool_result names turn {}, not {}", clip(&named, 80), clip(&own, 80)))
}

pub(super) fn output_not_string(row: RowView) -> Option<String> {
    row.row.result?.is_misshapen.then(|| "its tool_result's output is neither a string nor a list of parts".into())
}

pub(super) fn silent_refusal(row: RowView) -> Option<String> {
    let message = "its tool_result fails with no error text, so the model cannot tell what to correct";
    row.row.result?.is_silent_refusal.then(|| message.into())
}

pub(super) fn subagent_function(row: RowView) -> Option<String> {
    (row.tool_kind() == Some(ToolKind::Function) && row.turn()?.is_subagent)
        .then(|| "a subagent called a function, and subagents inherit only MCP tools".into())
}

pub(super) fn misplaced_result(row: RowView) -> Option<String> {
    let faults = [
        (Irregularity::ResultApart, "another message between it and its result"),
        (Irregularity::ResultAlone, "its result without it"),
        (Irregularity::ResultTwice, "two results for it"),
    ];
    let (_, what) = faults.into_iter().find(|(fault, _)| row.row.has(*fault) && !row.row.is_async)?;
    Some(format!("a later request has {what}, which most APIs refuse"))
}

pub(super) fn duplicate_id(row: RowView) -> Option<String> {
    const COMPARED: usize = 64;
    let own = Some(row.row).filter(|own| own.response != ResponseRef::Unknown && !own.call_id.is_empty())?;
    let same_response = row.beside(true).take(COMPARED).take_while(|other| other.row.response == own.response);
    let mut alike = same_response.filter(|other| other.row.call_id.len() == own.call_id.len());
    alike
        .any(|other| other.call_id() == row.call_id())
        .then(|| "an earlier call in its response has the same ID, so their results cannot be told apart".into())
}

pub(super) fn stream_index(row: RowView) -> Option<String> {
    (row.row.has(Irregularity::SharedIndex))
        .then(|| "it was streamed under an earlier call's index, so a client that joins by index merges the two".into())
}
