//! Proposes a tight schema for each tool from its real calls, and proves it by validating those again.

mod options;
mod rules;
mod starter;
mod usage;

use std::sync::Arc;

use hashbrown::HashMap;
use serde_json::Value;

pub use rules::Rule;

use crate::formats::event::Content;
use crate::gate::{self, Delivery, Expectation, Gate, Instance, Target, Verdict};
use crate::json::{Tape, pointer};
use crate::schema::Schema;
use crate::store::RowView;
use crate::text::hash;
use usage::Usage;

pub struct Proposal<'a> {
    /// The tool's last row, which has its name and its server.
    pub row: RowView<'a>,
    /// The tool had no schema, so this one starts from the types that its calls sent.
    pub is_starter: bool,
    pub schema: Value,
    pub rules: Vec<Rule>,
    /// How many calls pass the schema that it starts from. Only those support a rule.
    pub passing: usize,
    /// How many calls passed an earlier version of that schema, and do not pass it.
    pub outdated: usize,
    /// The passing calls that it refuses, with the paths of their undeclared keys.
    pub refused: Vec<(RowView<'a>, Vec<String>)>,
}

/// The rows of each tool that has any to learn from, in order of first appearance.
pub fn rows_by_tool<'a>(rows: impl Iterator<Item = RowView<'a>>) -> Vec<Vec<RowView<'a>>> {
    let (mut tools, mut places) = (Vec::<Vec<RowView>>::new(), HashMap::new());
    let is_usable = |row: &RowView| {
        row.content() == Content::Whole && !row.is_unknown_tool() && (row.has_schema() || !row.is_card())
    };
    for row in rows.filter(is_usable) {
        let place = *places.entry(hash((row.server(), row.name(), row.is_card()))).or_insert(tools.len());
        tools.resize_with(tools.len().max(place + 1), Vec::new);
        tools[place].push(row);
    }
    tools
}

/// `rows` are one tool's. `None` if none of them passes.
pub fn propose<'a>(rows: &[RowView<'a>]) -> Option<Proposal<'a>> {
    let own = rows.iter().rev().find_map(|row| row.schema());
    let is_starter = own.is_none();
    let start = own.unwrap_or_else(|| Arc::new(Schema::from_log(starter::of(rows), Default::default())));
    let mut tape = Tape::default();
    let (mut usage, mut passing) = (Usage::new(&start), Vec::new());
    let mut outdated = 0;
    for row in rows {
        // A row may have been validated by an earlier version of the schema.
        let has_this_schema = row.schema().is_some_and(|schema| Arc::ptr_eq(&schema, &start));
        let gate = if has_this_schema { row.gate() } else { validate(*row, &start, &mut tape).gate };
        outdated += usize::from(row.gate() == Gate::Pass && gate != Gate::Pass);
        if gate == Gate::Pass
            && let Ok(value) = tape.parse(row.verdict().validated_part(&row.text()))
        {
            usage.add(value);
            passing.push(*row);
        }
    }
    let (row, mut rules) = (*passing.last()?, rules::supported(&start, &usage));
    loop {
        let mut schema = start.document().clone();
        rules.iter().for_each(|rule| rule.apply(&mut schema));
        match prove(&start, &Schema::from_log(schema.clone(), Default::default()), &passing) {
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

fn validate(row: RowView, schema: &Schema, tape: &mut Tape) -> Verdict {
    let (text, formats) = (row.text(), row.store.overrides().asserts_formats());
    let target = if row.is_card() { Target::Answer } else { Target::Arguments };
    let text = row.verdict().validated_part(&text);
    let instance = Instance { text, target, may_be_wrapped: false, delivery: Delivery::Whole, formats };
    gate::validate(instance, Expectation::Schema(schema), tape)
}

/// The calls that the proposal refuses for their undeclared keys, or else the subschema that refuses one for another reason.
fn prove<'a>(
    start: &Schema,
    proposed: &Schema,
    passing: &[RowView<'a>],
) -> Result<Vec<(RowView<'a>, Vec<String>)>, String> {
    let (mut refused, mut tape) = (Vec::new(), Tape::default());
    for row in passing {
        let verdict = validate(*row, proposed, &mut tape);
        if verdict.gate == Gate::Pass {
            continue;
        }
        let warnings = validate(*row, start, &mut tape).value_warnings.unwrap_or_default();
        let is_expected = |path: &str| warnings.undeclared_keys.iter().any(|key| pointer::is_within(key, path));
        match verdict.failures.iter().find(|failure| !is_expected(&failure.path)) {
            None if verdict.gate == Gate::Fail => refused.push((*row, warnings.undeclared_keys)),
            other => {
                return Err(pointer::parent(other.and_then(|it| it.schema_path.as_deref()).unwrap_or_default()).into());
            }
        }
    }
    Ok(refused)
}
