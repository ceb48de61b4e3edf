//! The result that a host should send for a failed call, so that the model can try again.

use hashbrown::HashSet;
use serde_json::Value;

use crate::formats::replies::agents_refusal;

use crate::gate::Gate;
use crate::gate::causes::advice_for;
use crate::store::RowView;

const MAX_SENTENCES: usize = 20;

/// It says only what is expected: a model copies a wrong shape that it is shown, and values from
/// other calls may be other people's.
pub fn error_text(row: RowView) -> Option<String> {
    let verdict = Some(row.verdict()).filter(|verdict| verdict.gate == Gate::Fail && !row.is_card())?;
    let explained: HashSet<usize> = verdict.causes.iter().flat_map(|cause| &cause.explains).copied().collect();
    let others = verdict
        .failures
        .iter()
        .enumerate()
        .filter(|(index, _)| !explained.contains(index))
        .map(|(_, failure)| advice_for(failure));
    let mut said = HashSet::new();
    let advice = verdict
        .causes
        .iter()
        .map(|cause| cause.advice.clone())
        .chain(others)
        .filter(|sentence| said.insert(sentence.clone()));
    Some(format!(
        "The call was not run. {} Correct this and call again.",
        advice.take(MAX_SENTENCES).collect::<Vec<_>>().join(" ")
    ))
}

/// The same as a whole input event, for a call that has a turn to send it on.
pub fn tool_result(row: RowView) -> Option<Value> {
    Some(agents_refusal(&row.turn_id()?, row.call_id().as_deref(), &error_text(row)?))
}
