//! Proposes a tight schema for each tool from its real calls, and proves it by validating those again.

mod calls;
mod options;
mod rules;
mod starter;
mod usage;

use std::sync::Arc;

use serde_json::Value;

pub use calls::{CallsByTool, ToolCalls, can_teach};
pub use rules::Rule;

use crate::gate::Gate;
use crate::json::{Tape, pointer};
use crate::schema::Schema;
use calls::Call;
use usage::Usage;

pub struct Proposal {
    /// The index of the tool's last row, which has its name and its server.
    pub row: usize,
    /// The tool had no schema, so this one starts from the types that its calls sent.
    pub is_starter: bool,
    pub schema: Value,
    pub rules: Vec<Rule>,
    /// How many calls pass the schema that it starts from. Only those support a rule.
    pub passing: usize,
    /// How many calls passed an earlier version of that schema, and do not pass it.
    pub outdated: usize,
    /// The rows of the passing calls that it refuses, with the paths of their undeclared keys.
    pub refused: Vec<(usize, Vec<String>)>,
}

/// `None` if none of the calls passes.
pub fn propose(calls: &ToolCalls) -> Option<Proposal> {
    let own = calls.schema().cloned();
    let is_starter = own.is_none();
    let start = own.unwrap_or_else(|| {
        Arc::new(Schema::from_log(starter::of(calls.iter().map(|call| &*call.text)), Default::default()))
    });
    let mut tape = Tape::default();
    let (mut usage, mut passing) = (Usage::new(&start), Vec::new());
    let mut outdated = 0;
    for call in calls.iter() {
        // A row may have been validated by an earlier version of the schema.
        let gate = if calls.has_latest_schema(call) { call.gate } else { calls.validate(call, &start, &mut tape).gate };
        outdated += usize::from(call.gate == Gate::Pass && gate != Gate::Pass);
        if gate == Gate::Pass
            && let Ok(value) = tape.parse(&call.text)
        {
            usage.add(value);
            passing.push(call);
        }
    }
    let (row, mut rules) = (passing.last()?.row, rules::supported(&start, &usage));
    loop {
        let mut schema = start.document().clone();
        rules.iter().for_each(|rule| rule.apply(&mut schema));
        match prove(calls, &start, &Schema::from_log(schema.clone(), Default::default()), &passing) {
            Ok(refused) => {
                return Some(Proposal { row, is_starter, schema, rules, passing: passing.len(), outdated, refused });
            }
            Err(_) if rules.is_empty() => return None,
            // Where unions overlap, a rule can refuse a call that supported it. That rule goes, or else the last.
            Err(subschema) => {
                let place = rules.iter().rposition(|rule| rule.subschema == subschema).unwrap_or(rules.len() - 1);
                rules.remove(place);
            }
        }
    }
}

/// The calls that the proposal refuses for their undeclared keys, or else the subschema that refuses one for another reason.
fn prove(
    calls: &ToolCalls,
    start: &Schema,
    proposed: &Schema,
    passing: &[&Call],
) -> Result<Vec<(usize, Vec<String>)>, String> {
    let (mut refused, mut tape) = (Vec::new(), Tape::default());
    for call in passing {
        let verdict = calls.validate(call, proposed, &mut tape);
        if verdict.gate == Gate::Pass {
            continue;
        }
        let warnings = calls.validate(call, start, &mut tape).value_warnings.unwrap_or_default();
        let is_expected = |path: &str| warnings.undeclared_keys.iter().any(|key| pointer::is_within(key, path));
        match verdict.failures.iter().find(|failure| !is_expected(&failure.path)) {
            None if verdict.gate == Gate::Fail => refused.push((call.row, warnings.undeclared_keys)),
            other => {
                return Err(pointer::parent(other.and_then(|it| it.schema_path.as_deref()).unwrap_or_default()).into());
            }
        }
    }
    Ok(refused)
}
