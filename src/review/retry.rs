//! The result that a host should send for a failed call, so that the model can try again.

use hashbrown::HashSet;
use serde_json::Value;

use crate::formats::replies::{self, RefusedCall};
use crate::gate::Gate;
use crate::gate::causes::advice_for;
use crate::store::RowView;

const MAX_SENTENCES: usize = 20;

/// It says only what is expected: a model copies a wrong shape that it is shown, and values from
/// other calls may be other people's.
pub fn error_text(row: RowView) -> Option<String> {
    let verdict = Some(row.verdict()).filter(|verdict| verdict.gate == Gate::Fail)?;
    let others = verdict.unexplained_failures().map(advice_for);
    let mut said = HashSet::new();
    let advice = verdict
        .causes
        .iter()
        .map(|cause| cause.advice.clone())
        .chain(others)
        .filter(|sentence| said.insert(sentence.clone()));
    let advice = advice.take(MAX_SENTENCES).collect::<Vec<_>>().join(" ");
    Some(match row.is_card() {
        true => format!("The answer was not accepted. {advice} Correct this and answer again."),
        false => format!("The call was not run. {advice} Correct this and call again."),
    })
}

/// The same as a whole result on the call's own IDs. A call that could not be validated is refused too.
pub fn refusal(row: RowView) -> Option<Value> {
    let error = match row.gate() {
        Gate::Pass => return None,
        Gate::Fail => error_text(row)?,
        Gate::Unchecked if row.is_card() => "The answer was not accepted, because it could not be validated.".into(),
        Gate::Unchecked if row.has_schema() => "The call was not run, because it could not be validated.".into(),
        Gate::Unchecked => "The call was not run, because no tool of that name is available.".into(),
    };
    let (id, turn_id) = (row.call_id(), row.turn_id().filter(|_| !row.is_card()));
    let call = RefusedCall { shape: row.shape(), tool: row.name(), id: id.as_deref(), turn_id: turn_id.as_deref() };
    Some(replies::refusal(call, &error))
}
