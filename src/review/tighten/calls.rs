//! The calls of one tool, apart from the store that they came from.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::formats::event::Content;
use crate::gate::{self, Delivery, Expectation, Gate, Instance, Target, Verdict};
use crate::json::Tape;
use crate::schema::{Schema, SchemaId};
use crate::store::RowView;
use crate::text::hash;

pub(super) struct Call {
    /// Its index in the store.
    pub row: usize,
    /// The part of its text that was validated.
    pub text: Box<str>,
    pub gate: Gate,
    schema: Option<SchemaSource>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SchemaSource {
    CommandLine,
    Log(SchemaId),
}

#[derive(Default)]
pub struct ToolCalls {
    calls: Vec<Call>,
    latest_schema: Option<(SchemaSource, Arc<Schema>)>,
    is_card: bool,
    asserts_formats: bool,
}

/// Whether anything can be learned from a row.
pub fn can_teach(row: RowView) -> bool {
    !row.status().is_notice()
        && row.content() == Content::Whole
        && !row.is_unknown_tool()
        && (row.has_schema() || !row.is_card())
}

#[derive(Default)]
pub struct CallsByTool {
    /// In order of first appearance.
    pub tools: Vec<ToolCalls>,
    places: HashMap<u64, usize>,
}

impl CallsByTool {
    pub fn add(&mut self, row: RowView) {
        if can_teach(row) {
            let place = *self.places.entry(hash((row.server(), row.name(), row.is_card()))).or_insert(self.tools.len());
            self.tools.resize_with(self.tools.len().max(place + 1), ToolCalls::default);
            self.tools[place].add(row);
        }
    }
}

impl ToolCalls {
    pub fn add(&mut self, row: RowView) {
        let schema =
            row.schema_override().map(|_| SchemaSource::CommandLine).or(row.logged_schema_id().map(SchemaSource::Log));
        if schema.is_some() && schema != self.latest_source() {
            self.latest_schema = schema.zip(row.schema());
        }
        self.is_card = row.is_card();
        self.asserts_formats = row.store.overrides().asserts_formats();
        let text = row.verdict().validated_part(&row.text()).into();
        self.calls.push(Call { row: row.index(), text, gate: row.gate(), schema });
    }

    /// The index of its first row in the store.
    pub fn first_row(&self) -> Option<usize> {
        self.calls.first().map(|call| call.row)
    }

    /// The latest schema that any of its calls had.
    pub fn schema(&self) -> Option<&Arc<Schema>> {
        self.latest_schema.as_ref().map(|(_, schema)| schema)
    }

    fn latest_source(&self) -> Option<SchemaSource> {
        self.latest_schema.as_ref().map(|(source, _)| *source)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Call> {
        self.calls.iter()
    }

    pub(super) fn has_latest_schema(&self, call: &Call) -> bool {
        call.schema.is_some() && call.schema == self.latest_source()
    }

    pub(super) fn validate(&self, call: &Call, schema: &Schema, tape: &mut Tape) -> Verdict {
        let (target, formats) = (if self.is_card { Target::Answer } else { Target::Arguments }, self.asserts_formats);
        let instance = Instance { text: &call.text, target, may_be_wrapped: false, delivery: Delivery::Whole, formats };
        gate::validate(instance, Expectation::Schema(schema), tape)
    }
}
