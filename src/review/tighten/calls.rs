//! The calls of one tool, apart from the store that they came from.

use std::borrow::Cow;
use std::sync::Arc;

use hashbrown::HashMap;

use crate::formats::event::Content;
use crate::gate::{self, Delivery, Expectation, Gate, Instance, Target, Verdict};
use crate::json::Tape;
use crate::schema::{Schema, SchemaId};
use crate::store::RowView;
use crate::text::hash;

pub(super) struct Call<'a> {
    /// Its index in the store.
    pub row: usize,
    /// The part of its text that was validated.
    pub text: Cow<'a, str>,
    pub gate: Gate,
    schema: Option<SchemaSource>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SchemaSource {
    CommandLine,
    Log(SchemaId),
}

#[derive(Default)]
pub struct ToolCalls<'a> {
    calls: Vec<Call<'a>>,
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

/// The calls of each tool, in order of first appearance.
pub fn by_tool<'a>(rows: impl Iterator<Item = RowView<'a>>) -> Vec<ToolCalls<'a>> {
    let (mut tools, mut places) = (Vec::new(), HashMap::new());
    for row in rows.filter(|row| can_teach(*row)) {
        let place = *places.entry(hash((row.server(), row.name(), row.is_card()))).or_insert(tools.len());
        tools.resize_with(tools.len().max(place + 1), ToolCalls::default);
        tools[place].add(row, row.text());
    }
    tools
}

impl<'a> ToolCalls<'a> {
    /// `text` is the row's own.
    pub fn add(&mut self, row: RowView, text: Cow<'a, str>) {
        let schema =
            row.schema_override().map(|_| SchemaSource::CommandLine).or(row.logged_schema_id().map(SchemaSource::Log));
        if schema.is_some() && schema != self.latest_source() {
            self.latest_schema = schema.zip(row.schema());
        }
        self.is_card = row.is_card();
        self.asserts_formats = row.store.overrides().asserts_formats();
        let part = row.verdict().validated_part(&text);
        let text = if part.len() == text.len() { text } else { part.to_owned().into() };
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

    pub(super) fn iter(&self) -> impl Iterator<Item = &Call<'a>> {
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
