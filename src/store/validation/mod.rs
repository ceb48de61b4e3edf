//! Hands rows out to be validated, away from the store's lock, and takes the verdicts back.

mod batch;

use std::ops::Range;
use std::sync::{Arc, Weak};

use hashbrown::HashMap;

pub use batch::ValidationBatch;
use batch::{Job, JobSchema, Output, Validated};

use super::row::ExplanationId;
use super::{LoggedSchema, Row, RowId, RowKind, Store, Text};
use crate::formats::event::{Content, Outcome};
use crate::gate::{Gate, Target, Verdict};
use crate::ids::{Id, IdVec};
use crate::overrides::SchemaOverrides;
use crate::schema::ToolKind;

/// What the last change to the schema files did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flips {
    pub to_pass: usize,
    pub to_fail: usize,
    pub to_unchecked: usize,
    /// How many rows were validated again.
    pub rows: usize,
    /// How many rows are yet to be looked at or validated.
    pub pending: usize,
}

impl Flips {
    pub fn flipped(self) -> usize {
        self.to_pass + self.to_fail + self.to_unchecked
    }
}

/// A verdict that says more than its gate.
pub(super) struct Explanation {
    /// It may be shared, so its repair is kept beside it.
    pub verdict: Arc<Verdict>,
    pub repair: Text,
}

/// After a change to the schema files: the rows that are yet to be looked at, and what the change touched.
#[derive(Default)]
struct Sweep {
    rows: Range<usize>,
    changed_tools: Vec<bool>,
    changed_card: bool,
}

#[derive(Default)]
pub(super) struct ValidationQueue {
    waiting: Vec<RowId>,
    sweep: Sweep,
    flips: Flips,
    /// A row keeps its place here for good, so validating it again frees its last verdict.
    explanations: IdVec<ExplanationId, Option<Explanation>>,
    /// Drift repeats itself, so equal verdicts are kept once.
    shared_verdicts: HashMap<u64, Weak<Verdict>>,
}

impl ValidationQueue {
    pub fn flips(&self) -> Flips {
        Flips { pending: self.flips.pending + self.sweep.rows.len(), ..self.flips }
    }

    #[inline]
    pub fn explanation(&self, row: &Row) -> Option<&Explanation> {
        self.explanations[row.validation.explanation?].as_ref()
    }

    fn share(&mut self, key: u64, verdict: Verdict) -> Arc<Verdict> {
        if self.shared_verdicts.len() == self.shared_verdicts.capacity() {
            self.shared_verdicts.retain(|_, verdict| verdict.strong_count() > 0);
            self.shared_verdicts.reserve(self.shared_verdicts.len());
        }
        let slot = self.shared_verdicts.entry(key).or_default();
        slot.upgrade().unwrap_or_else(|| {
            let verdict = Arc::new(verdict);
            *slot = Arc::downgrade(&verdict);
            verdict
        })
    }
}

impl Store {
    #[inline]
    pub(super) fn enqueue(&mut self, id: RowId) {
        let row = self.rows.get_mut(id);
        row.validation.version = row.validation.version.wrapping_add(1);
        if !row.validation.is_queued && row.content != Content::Arriving {
            row.validation.is_queued = true;
            self.queue.waiting.push(id);
        }
    }

    /// Takes the verdicts in `batch`, and fills it with the next rows that need one.
    /// Says whether still more are waiting.
    pub fn swap_batch(&mut self, batch: &mut ValidationBatch) -> bool {
        /// Small enough that a waiting key is not kept long.
        const ROWS: usize = 1024;
        const BYTES: usize = 1 << 20;
        self.revision += u64::from(!batch.is_empty());
        batch.take_results().for_each(|validated| self.accept(validated));
        self.continue_sweep();
        batch.start(&self.overrides, &self.registry);
        while batch.len() < ROWS
            && batch.text_length() < BYTES
            && let Some(id) = self.queue.waiting.pop()
        {
            self.rows.get_mut(id).validation.is_queued = false;
            match self.rows[id].kind {
                RowKind::Call(_) | RowKind::Answer => self.add_job(id, batch),
                _ => self.finish_new_schema(id),
            }
        }
        !self.queue.waiting.is_empty() || !self.queue.sweep.rows.is_empty()
    }

    #[inline]
    fn add_job(&self, id: RowId, batch: &mut ValidationBatch) {
        let (row, details) = (&self.rows[id], self.rows.details(id));
        let tool = row.tool().map(|tool| &self.tools[tool]);
        let logged = match (row.schema, details, tool) {
            (LoggedSchema::One(schema), ..) => JobSchema::One(schema),
            (LoggedSchema::Several(_), Some(details), _) => JobSchema::Several(details.possible_schemas.clone()),
            (LoggedSchema::NotOffered, Some(details), Some(tool)) => {
                JobSchema::NotOffered(Box::new((tool.name.clone(), tool.kind(), details.offered_tools.clone())))
            }
            _ => JobSchema::None,
        };
        let output = details.and_then(|details| {
            let result = row.result.filter(|result| !result.is_interim)?;
            let schema =
                details.output_schema.filter(|_| matches!(result.outcome, Outcome::Success | Outcome::Unknown))?;
            let is_mcp = tool.is_some_and(|tool| tool.kind() == ToolKind::Mcp && tool.namespace.is_empty());
            let text = if is_mcp {
                details.structured_output
            } else {
                Some(result.text).filter(|_| result.outcome == Outcome::Unknown)
            };
            (is_mcp || text.is_some())
                .then(|| Output { schema, text: text.map(|text| batch.put(&self.spool.get(text))) })
        });
        let job = Job {
            row: id,
            version: row.validation.version,
            text: self.spool.try_get(row.text, None).map(|text| batch.put(&text)),
            target: if tool.is_some() { Target::Arguments } else { Target::Answer },
            content: row.content,
            schema_override: self.override_of(row),
            logged,
            output,
        };
        batch.push(job);
    }

    #[inline]
    fn accept(&mut self, validated: Validated) {
        let id = validated.row;
        let validation = self.rows[id].validation;
        if validation.version != validated.version {
            return;
        }
        if validation.awaits_new_schema {
            self.count_flip(id, validated.gate);
        }
        let explanation = validated.verdict.map(|(key, mut verdict)| Explanation {
            repair: self.spool.put(&verdict.repair.take().unwrap_or_default()),
            verdict: self.queue.share(key, *verdict),
        });
        let row = self.rows.get_mut(id);
        row.validation.gate = Some(validated.gate);
        row.validation.passes_logged_schema = validated.passes_logged_schema;
        match (validation.explanation, explanation) {
            (Some(place), explanation) => self.queue.explanations[place] = explanation,
            (None, None) => {}
            (None, explanation) => row.validation.explanation = Some(self.queue.explanations.push(explanation)),
        }
        if let (Gate::Pass, Some(tool)) = (validated.gate, row.tool()) {
            self.tools.note_pass(tool);
        }
        if self.rows.details(id).is_some() {
            let verdict = validated.output_verdict.map(|(key, verdict)| self.queue.share(key, *verdict));
            self.rows.details_mut(id).output_verdict = verdict;
        }
        self.refresh(id);
    }

    fn count_flip(&mut self, id: RowId, gate: Gate) {
        let (validation, flips) = (&mut self.rows.get_mut(id).validation, &mut self.queue.flips);
        validation.has_flipped = validation.gate.is_some_and(|before| before != gate);
        flips.rows += 1;
        *match gate {
            Gate::Pass => &mut flips.to_pass,
            Gate::Fail => &mut flips.to_fail,
            Gate::Unchecked => &mut flips.to_unchecked,
        } += usize::from(validation.has_flipped);
        self.finish_new_schema(id);
    }

    fn finish_new_schema(&mut self, id: RowId) {
        if std::mem::take(&mut self.rows.get_mut(id).validation.awaits_new_schema) {
            self.queue.flips.pending -= 1;
        }
    }

    /// Takes new schemas from the command line's files. The rows that they affect are queued bit by bit.
    pub fn replace_overrides(&mut self, overrides: Arc<SchemaOverrides>) {
        let before = std::mem::replace(&mut self.overrides, overrides);
        let mut changed_tools = self.tools.apply_overrides(&before, &self.overrides);
        let mut changed_card = before.fingerprint(before.card()) != self.overrides.fingerprint(self.overrides.card());
        // A sweep that is under way starts again, so it must not forget what it was for.
        if !self.queue.sweep.rows.is_empty() {
            changed_tools.iter_mut().zip(&self.queue.sweep.changed_tools).for_each(|(now, earlier)| *now |= earlier);
            changed_card |= self.queue.sweep.changed_card;
        }
        self.queue.sweep = Sweep { rows: 0..self.len(), changed_tools, changed_card };
        self.queue.flips = Flips { pending: self.queue.flips.pending, ..Flips::default() };
        self.revision += 1;
    }

    fn continue_sweep(&mut self) {
        const LOOKED_AT: usize = 4096;
        const QUEUED: usize = 384;
        for _ in 0..LOOKED_AT {
            let sweep = &mut self.queue.sweep;
            let Some(id) = (self.queue.waiting.len() < QUEUED).then(|| sweep.rows.next()).flatten().map(RowId::new)
            else {
                return;
            };
            let row = self.rows.get_mut(id);
            let is_affected = match row.kind {
                RowKind::Call(tool) => sweep.changed_tools.get(tool.index()) == Some(&true),
                kind => kind == RowKind::Answer && sweep.changed_card,
            };
            let had_flipped = std::mem::take(&mut row.validation.has_flipped);
            if is_affected && row.content != Content::Arriving {
                self.queue.flips.pending +=
                    usize::from(!std::mem::replace(&mut row.validation.awaits_new_schema, true));
                self.enqueue(id);
            }
            if had_flipped {
                self.rows.touch(id);
                self.revision += 1;
            }
        }
    }
}
