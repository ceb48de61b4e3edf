//! Hands rows out to be judged, away from the store's lock, and takes the verdicts back.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;

use super::Store;
use super::row::{Explanation, Flags};
use crate::gate::{self, Expectation, Gate, Instance, Verdict};
use crate::json::Tape;
use crate::overrides::SchemaOverrides;
use crate::schema::{Role, Schema, Tool};
use crate::text::hash;

/// How many passing rows of each schema are kept as examples.
const EXAMPLES: usize = 8;

/// What the last change to the schema files did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flips {
    pub to_pass: usize,
    pub to_fail: usize,
    pub to_unchecked: usize,
    /// Rows that it affects, and those of them that are not judged yet.
    pub rows: usize,
    pub pending: usize,
}

impl Flips {
    pub fn flipped(self) -> usize {
        self.to_pass + self.to_fail + self.to_unchecked
    }

    pub(super) fn settle(&mut self, rows: usize) {
        self.pending = self.pending.saturating_sub(rows);
    }
}

#[derive(Default)]
pub(super) struct State {
    queue: Vec<u32>,
    /// After a change to the schema files: the rows that are yet to be looked at, and which tools it touched.
    sweep: (Range<u32>, Vec<bool>),
    /// Drift repeats itself, so equal verdicts are kept once.
    verdicts: HashMap<u64, Arc<Verdict>>,
}

struct Case {
    row: u32,
    version: u16,
    text: Range<usize>,
    role: Role,
    flags: Flags,
    given: Option<&'static Schema>,
    logged: Option<&'static Schema>,
    /// For a call to an unknown tool: its name, and the tools that there are.
    unknown: Option<Box<(String, Vec<&'static Tool>)>>,
    gate: Gate,
    /// With its hash, if it says more than the gate.
    verdict: Option<(u64, Box<Verdict>)>,
    repair: Option<String>,
    is_lawful: bool,
}

/// Rows to judge, with all that judging them needs.
#[derive(Default)]
pub struct Docket {
    cases: Vec<Case>,
    text: String,
    formats: bool,
    is_judged: bool,
    tape: Tape,
}

impl Docket {
    pub fn is_empty(&self) -> bool {
        self.cases.is_empty()
    }

    pub fn judge(&mut self) {
        if std::mem::replace(&mut self.is_judged, true) {
            return;
        }
        for case in self.cases.iter_mut().filter(|case| !case.flags.contains(Flags::FREE_TEXT)) {
            let instance = Instance {
                text: &self.text[case.text.clone()],
                role: case.role,
                may_be_wrapped: case.role == Role::Card && case.logged.is_none(),
                cut_off: case.flags.contains(Flags::CUT_OFF),
                formats: self.formats,
            };
            let expectation = match (case.given.or(case.logged), &case.unknown) {
                (Some(schema), _) => Expectation::Schema(schema),
                (None, Some(unknown)) => Expectation::UnknownTool { name: &unknown.0, known: &unknown.1 },
                (None, None) => Expectation::Nothing,
            };
            let mut verdict = gate::validate(instance, expectation, &mut self.tape);
            if let (Gate::Fail, Some(given), Some(logged)) = (verdict.gate, case.given, case.logged) {
                case.is_lawful = given.rules != logged.rules
                    && gate::validate(instance, Expectation::Schema(logged), &mut self.tape).gate != Gate::Fail;
            }
            case.gate = verdict.gate;
            case.repair = verdict.repair.take();
            case.verdict = (!verdict.is_plain()).then(|| (hash(&verdict), Box::new(verdict)));
        }
    }
}

impl Store {
    pub(super) fn enqueue(&mut self, index: u32) {
        let row = &mut self.rows[index];
        row.version = row.version.wrapping_add(1);
        if !row.flags.intersects(Flags::QUEUED | Flags::ARRIVING) {
            row.flags.insert(Flags::QUEUED);
            self.judging.queue.push(index);
        }
    }

    /// Takes the verdicts in `docket`, and fills it with the next rows that need one.
    /// Says whether still more are waiting.
    pub fn exchange(&mut self, docket: &mut Docket) -> bool {
        /// Small enough that a waiting key is not kept long.
        const ROWS: usize = 1024;
        const BYTES: usize = 1 << 20;
        self.revision += u64::from(!docket.is_empty());
        docket.cases.drain(..).for_each(|case| self.accept(case));
        docket.text.clear();
        self.sweep();
        (docket.formats, docket.is_judged) = (self.given.formats, false);
        while docket.cases.len() < ROWS
            && docket.text.len() < BYTES
            && let Some(index) = self.judging.queue.pop()
        {
            self.rows[index].flags.remove(Flags::QUEUED);
            let (row, start) = (&self.rows[index], docket.text.len());
            let Some(check) = self.checks.get(row.check as usize) else { continue };
            docket.text.push_str(&self.spool.get(row.text));
            let unknown = row.flags.contains(Flags::UNKNOWN_TOOL).then(|| {
                let logged = self.scopes.lacking.get(&index).into_iter().flatten().flat_map(|table| &table.tools);
                Box::new((
                    check.name.clone(),
                    self.given.tools.iter().chain(logged.filter(|tool| tool.role == check.role)).collect(),
                ))
            });
            docket.cases.push(Case {
                row: index,
                version: row.version,
                text: start..docket.text.len(),
                role: check.role,
                flags: row.flags,
                given: check.given,
                logged: row.schema,
                unknown,
                gate: Gate::Unchecked,
                verdict: None,
                repair: None,
                is_lawful: false,
            });
        }
        !self.judging.queue.is_empty() || !self.judging.sweep.0.is_empty()
    }

    fn accept(&mut self, case: Case) {
        let row = &mut self.rows[case.row];
        if row.version != case.version {
            return;
        }
        if row.flags.contains(Flags::REJUDGING) {
            self.flips.settle(1);
            if row.gate != case.gate && row.flags.contains(Flags::JUDGED) {
                row.flags.insert(Flags::FLIPPED);
                *match case.gate {
                    Gate::Pass => &mut self.flips.to_pass,
                    Gate::Fail => &mut self.flips.to_fail,
                    Gate::Unchecked => &mut self.flips.to_unchecked,
                } += 1;
            }
        }
        row.flags = row.flags.difference(Flags::REJUDGING) | Flags::JUDGED;
        row.flags.set(Flags::LAWFUL, case.is_lawful);
        row.gate = case.gate;
        row.explanation = case.verdict.map(|(key, verdict)| {
            let verdict = self.judging.verdicts.entry(key).or_insert_with(|| verdict.into()).clone();
            Box::new(Explanation { verdict, repair: self.spool.put(&case.repair.unwrap_or_default()) })
        });
        if let (Gate::Pass, Some(schema)) = (case.gate, case.given.or(case.logged)) {
            let all = &mut self.checks[row.check as usize].examples;
            let place = all.iter().rposition(|(rules, _)| *rules == schema.rules).unwrap_or_else(|| {
                all.push((schema.rules, Vec::new()));
                all.len() - 1
            });
            // The earliest are kept, so that the choice does not depend on which worker was quicker.
            let examples = &mut all[place].1;
            if examples.get(EXAMPLES - 1).is_none_or(|last| case.row < *last)
                && let Err(at) = examples.binary_search(&case.row)
            {
                examples.insert(at, case.row);
                examples.truncate(EXAMPLES);
            }
        }
        self.refresh(case.row);
    }

    /// Takes new schemas from the command line's files. The rows that they affect are queued bit by bit.
    pub fn replace_given(&mut self, given: Arc<SchemaOverrides>) {
        let (mut changed, mut rows) = (vec![false; self.checks.len()], 0);
        for (check, changed) in self.checks.iter_mut().zip(&mut changed) {
            let schema = given.schema_for(check.role, &check.qualifier, &check.name);
            *changed =
                std::mem::replace(&mut check.given, schema).map(std::ptr::from_ref) != schema.map(std::ptr::from_ref);
            rows += if *changed { check.rows.len() } else { 0 };
        }
        self.judging.sweep = (0..self.len() as u32, changed);
        (self.given, self.flips, self.revision) =
            (given, Flips { rows, pending: rows, ..Flips::default() }, self.revision + 1);
    }

    fn sweep(&mut self) {
        const LOOKED_AT: usize = 4096;
        const QUEUED: usize = 384;
        for _ in 0..LOOKED_AT {
            let Some(index) = (self.judging.queue.len() < QUEUED).then(|| self.judging.sweep.0.next()).flatten() else {
                return;
            };
            let row = &mut self.rows[index];
            let (was_flipped, is_affected) =
                (row.flags.contains(Flags::FLIPPED), self.judging.sweep.1.get(row.check as usize) == Some(&true));
            row.flags.remove(Flags::FLIPPED);
            if is_affected && row.flags.contains(Flags::ARRIVING) {
                self.flips.settle(1);
            } else if is_affected {
                row.flags.insert(Flags::REJUDGING);
                self.enqueue(index);
            }
            if was_flipped {
                self.touch(index);
                self.revision += 1;
            }
        }
    }
}
