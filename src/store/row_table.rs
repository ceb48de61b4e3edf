//! Holds the rows, what only a few of them have, and how many there are of each status.

use std::ops::Index;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hashbrown::HashMap;

use super::read_cache::ReadCache;
use super::row_pages::RowPages;
use super::{Row, RowId, RowKind, Status, StatusCounts, Text};
use crate::gate::Verdict;
use crate::ids::Id;
use crate::schema::{SchemaId, ToolSet};

/// What few rows have.
#[derive(Debug, Default)]
pub struct RowDetails {
    /// The schema of each request that it could answer, where those differ. `None` is a request with no schema for it.
    pub possible_schemas: Box<[Option<SchemaId>]>,
    /// The tools that were offered instead of its own.
    pub offered_tools: Box<[Arc<ToolSet>]>,
    /// Its arguments as the host replayed them, if that changed or dropped a value.
    pub rewritten: Option<Text>,
    /// The model's call that this MCP call passes on with a value changed or dropped.
    pub models_call: Option<RowId>,
    pub output_schema: Option<SchemaId>,
    /// The JSON value that its result has beside its text.
    pub structured_output: Option<Text>,
    /// The verdict on its result, if that failed the output schema.
    pub output_verdict: Option<Arc<Verdict>>,
}

pub struct RowTable {
    rows: RowPages,
    details: HashMap<RowId, RowDetails>,
    counts: StatusCounts,
    host_errors: usize,
    /// In order.
    withdrawn: Vec<RowId>,
    /// The first row that changed since [`Self::take_touched`].
    touched: AtomicUsize,
}

impl RowTable {
    pub(super) fn new(unpacked_rows: usize) -> Self {
        Self {
            rows: RowPages::new(unpacked_rows),
            details: HashMap::new(),
            counts: StatusCounts::default(),
            host_errors: 0,
            withdrawn: Vec::new(),
            touched: usize::MAX.into(),
        }
    }

    #[inline]
    pub(super) fn get<'a>(&'a self, id: RowId, cache: Option<&'a ReadCache>) -> &'a Row {
        self.rows.get(id, cache)
    }

    /// How many calls did not fail, and got an error from the host.
    pub fn host_errors(&self) -> usize {
        self.host_errors
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn write_error(&self) -> Option<&str> {
        self.rows.write_error()
    }

    /// The ID that the next row will get. Every row so far has a lower one.
    #[inline]
    pub fn next_id(&self) -> RowId {
        RowId::new(self.len())
    }

    pub fn counts(&self) -> &StatusCounts {
        &self.counts
    }

    pub fn withdrawn(&self) -> &[RowId] {
        &self.withdrawn
    }

    #[inline]
    pub fn details(&self, id: RowId) -> Option<&RowDetails> {
        if self.details.is_empty() { None } else { self.details.get(&id) }
    }

    pub(super) fn details_mut(&mut self, id: RowId) -> &mut RowDetails {
        self.details.entry(id).or_default()
    }

    pub(super) fn clear_details(&mut self, id: RowId) {
        self.details.remove(&id);
    }

    #[inline(always)]
    pub(super) fn push(&mut self, row: Row) -> RowId {
        *self.counts.of_mut(row.kind == RowKind::Answer, row.status) += 1;
        self.touch(self.next_id());
        self.rows.push(row)
    }

    /// The caller must not change the kind or the status through this, which would falsify the counts.
    #[inline]
    pub(super) fn get_mut(&mut self, id: RowId) -> &mut Row {
        self.rows.get_mut(id)
    }

    pub(super) fn set_kind(&mut self, id: RowId, kind: RowKind) {
        let row = self.rows.get_mut(id);
        let before = std::mem::replace(&mut row.kind, kind);
        *self.counts.of_mut(before == RowKind::Answer, row.status) -= 1;
        *self.counts.of_mut(kind == RowKind::Answer, row.status) += 1;
    }

    /// `has_host_error` says that it did not fail, and the host answered with an error.
    #[inline]
    pub(super) fn set_status(&mut self, id: RowId, status: Status, has_host_error: bool) {
        let row = self.rows.get_mut(id);
        let before = std::mem::replace(&mut row.status, status);
        *self.counts.of_mut(row.kind == RowKind::Answer, before) -= 1;
        *self.counts.of_mut(row.kind == RowKind::Answer, status) += 1;
        let had_host_error = std::mem::replace(&mut row.validation.has_host_error, has_host_error);
        self.host_errors = self.host_errors + usize::from(has_host_error) - usize::from(had_host_error);
        if status == Status::Withdrawn && before != status {
            self.withdrawn.insert(self.withdrawn.partition_point(|other| *other < id), id);
        }
        self.touch(id);
    }

    /// Notes that something about this row, or about later ones, has changed.
    #[inline]
    pub(super) fn touch(&mut self, id: RowId) {
        let touched = self.touched.get_mut();
        *touched = (*touched).min(id.index());
    }

    /// The first row that changed since the last call, or the number of rows if none did.
    pub fn take_touched(&self) -> usize {
        self.touched.swap(usize::MAX, Ordering::Relaxed).min(self.len())
    }
}

impl Index<RowId> for RowTable {
    type Output = Row;

    #[inline]
    fn index(&self, id: RowId) -> &Row {
        self.get(id, None)
    }
}
