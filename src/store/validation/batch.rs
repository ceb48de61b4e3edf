//! Rows to validate, with all that validating them needs, so that a worker can do it without the store.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;

use crate::formats::event::Content;
use crate::gate::{self, Delivery, Expectation, Gate, Instance, KnownTools, Target, Verdict};
use crate::json::Tape;
use crate::overrides::{OverrideId, SchemaOverrides};
use crate::schema::{Schema, SchemaId, SchemaRegistry, ToolKind, ToolSet};
use crate::store::RowId;
use crate::text::hash;

const OVERLAP: &str = "several requests overlap, their schemas disagree on it, and the log does not show which one it answers. \
Log each request together with its response, or give both the same \"exchange_id\"";
const MIXED_STREAMS: &str = "its stream overlaps another, and the events do not say which they belong to. \
Give each request's events an \"exchange_id\"";

/// A tool's name and kind, and the tools that were offered instead.
type UnknownTool = (String, ToolKind, Box<[Arc<ToolSet>]>);

pub(super) enum JobSchema {
    None,
    One(SchemaId),
    Several(Box<[Option<SchemaId>]>),
    NotOffered(Box<UnknownTool>),
}

/// A result that has an output schema. With no text, it lacks the structured value that the schema calls for.
pub(super) struct Output {
    pub schema: SchemaId,
    pub text: Option<Range<usize>>,
}

pub(super) struct Job {
    pub row: RowId,
    pub version: u16,
    /// `None` if it could not be read back.
    pub text: Option<Range<usize>>,
    pub target: Target,
    pub content: Content,
    pub schema_override: Option<OverrideId>,
    pub logged: JobSchema,
    pub output: Option<Output>,
}

/// A verdict and its hash.
type Hashed = (u64, Box<Verdict>);

pub(super) struct Validated {
    pub row: RowId,
    pub version: u16,
    pub gate: Gate,
    /// Absent where the gate says it all.
    pub verdict: Option<Hashed>,
    pub passes_logged_schema: bool,
    pub output_verdict: Option<Hashed>,
}

#[derive(Default)]
pub struct ValidationBatch {
    jobs: Vec<Job>,
    results: Vec<Validated>,
    text: String,
    schemas: Option<(Arc<SchemaOverrides>, Arc<SchemaRegistry>)>,
    tape: Tape,
}

impl ValidationBatch {
    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty() && self.results.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.jobs.len()
    }

    pub(super) fn text_length(&self) -> usize {
        self.text.len()
    }

    pub(super) fn take_results(&mut self) -> impl Iterator<Item = Validated> {
        self.results.drain(..)
    }

    pub(super) fn start(&mut self, overrides: &Arc<SchemaOverrides>, registry: &Arc<SchemaRegistry>) {
        debug_assert!(self.jobs.is_empty(), "a batch is validated before it is filled again");
        self.text.clear();
        self.schemas = Some((overrides.clone(), registry.clone()));
    }

    #[inline]
    pub(super) fn put(&mut self, text: &str) -> Range<usize> {
        self.text.push_str(text);
        self.text.len() - text.len()..self.text.len()
    }

    #[inline]
    pub(super) fn push(&mut self, job: Job) {
        self.jobs.push(job);
    }

    pub fn validate(&mut self) {
        let Some((overrides, registry)) = &self.schemas else { return };
        let mut validator =
            Validator { overrides, registry, parsed: HashMap::new(), last_added: None, tape: &mut self.tape };
        self.results.extend(self.jobs.drain(..).map(|job| validator.run(&job, &self.text)));
    }
}

struct Validator<'a> {
    overrides: &'a SchemaOverrides,
    registry: &'a SchemaRegistry,
    /// The schemas that this batch has used, which spares it the registry's lock.
    parsed: HashMap<SchemaId, Arc<Schema>>,
    last_added: Option<SchemaId>,
    tape: &'a mut Tape,
}

impl Validator<'_> {
    fn run(&mut self, job: &Job, text: &str) -> Validated {
        let (mut verdict, passes_logged_schema) = match (job.content, job.text.clone()) {
            (Content::FreeText | Content::NotRecorded | Content::Cancelled, _) => (Verdict::default(), false),
            (Content::Mixed, _) => (Verdict::undecided(MIXED_STREAMS), false),
            (_, None) => (Verdict::undecided("its text could not be read back from the temporary file"), false),
            (_, Some(range)) => self.validate_text(job, &text[range]),
        };
        let output_verdict = job.output.as_ref().map(|output| self.validate_output(output, text));
        // Rows with different repairs can share the rest of a verdict.
        let repair = verdict.repair.take();
        Validated {
            row: job.row,
            version: job.version,
            gate: verdict.gate,
            verdict: (!verdict.is_plain()).then(|| (hash(&verdict), Box::new(Verdict { repair, ..verdict }))),
            passes_logged_schema,
            output_verdict: output_verdict
                .filter(|verdict| verdict.gate == Gate::Fail)
                .map(|verdict| (hash(&verdict), Box::new(verdict))),
        }
    }

    /// Also says whether the text fails the command line's schema and passes the log's.
    fn validate_text(&mut self, job: &Job, text: &str) -> (Verdict, bool) {
        let instance = Instance {
            text,
            target: job.target,
            may_be_wrapped: job.target == Target::Answer
                && matches!(job.logged, JobSchema::None | JobSchema::Several(_))
                && job.schema_override.is_some(),
            delivery: match job.content {
                Content::CutOff => Delivery::CutOff,
                Content::EndedEarly => Delivery::EndedEarly,
                Content::Scattered => Delivery::Scattered,
                _ => Delivery::Whole,
            },
            formats: self.overrides.asserts_formats(),
        };
        let Some(id) = job.schema_override else { return (self.against_log(instance, &job.logged), false) };
        let verdict = gate::validate(instance, Expectation::Schema(self.overrides.schema(id)), self.tape);
        let passes_logged_schema = verdict.gate == Gate::Fail
            && matches!(job.logged, JobSchema::One(_) | JobSchema::Several(_))
            && self.against_log(instance, &job.logged).gate != Gate::Fail;
        (verdict, passes_logged_schema)
    }

    fn against_log(&mut self, instance: Instance, logged: &JobSchema) -> Verdict {
        match logged {
            JobSchema::None => self.against(instance, None),
            JobSchema::One(schema) => self.against(instance, Some(*schema)),
            JobSchema::Several(schemas) => {
                let mut verdicts = schemas.iter().map(|schema| self.against(instance, *schema));
                let first = verdicts.next().unwrap_or_default();
                if verdicts.all(|other| other.gate == first.gate) { first } else { Verdict::undecided(OVERLAP) }
            }
            JobSchema::NotOffered(unknown) => {
                let (name, kind, offered) = &**unknown;
                let logged = offered.iter().flat_map(|set| &set.tools).filter(|tool| tool.key.kind == *kind);
                let logged = logged.map(|tool| (&*tool.name, tool.schemas.input.map(KnownSchema::Logged)));
                let given = self.overrides.tools().rev().map(|(id, name)| (name, Some(KnownSchema::Override(id))));
                let (names, schemas): (Vec<_>, Vec<_>) = given.chain(logged).filter(|(other, _)| other != name).unzip();
                let schema_of = |index: usize| match schemas[index]? {
                    KnownSchema::Logged(id) => Some(self.registry.get(id)),
                    KnownSchema::Override(id) => Some(self.overrides.schema(id).clone()),
                };
                let known = KnownTools { names: &names, schema_of: &schema_of };
                gate::validate(instance, Expectation::UnknownTool { name, known }, self.tape)
            }
        }
    }

    #[inline]
    fn against(&mut self, instance: Instance, schema: Option<SchemaId>) -> Verdict {
        if let Some(new) = schema.filter(|id| !self.parsed.contains_key(id)) {
            self.make_room();
            self.last_added = Some(new);
        }
        let schema = schema.map(|id| &**self.parsed.entry(id).or_insert_with(|| self.registry.get(id)));
        gate::validate(instance, schema.map_or(Expectation::Nothing, Expectation::Schema), self.tape)
    }

    /// Holding many schemas, or those that the registry did not keep, would defeat its limit on memory.
    fn make_room(&mut self) {
        if let Some(last) = self.last_added.filter(|id| Arc::strong_count(&self.parsed[id]) == 1) {
            self.parsed.remove(&last);
        }
        if self.parsed.len() > 256 {
            self.parsed.clear();
        }
    }

    fn validate_output(&mut self, output: &Output, text: &str) -> Verdict {
        let Some(range) = output.text.clone() else { return Verdict::missing_output() };
        let instance = Instance {
            text: &text[range],
            target: Target::Result,
            may_be_wrapped: false,
            delivery: Delivery::Whole,
            formats: self.overrides.asserts_formats(),
        };
        self.against(instance, Some(output.schema))
    }
}

#[derive(Clone, Copy)]
enum KnownSchema {
    Logged(SchemaId),
    Override(OverrideId),
}
