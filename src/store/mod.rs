//! Everything that was read: rows, and the conversations, tools and sources that they refer to.
//!
//! The [linker](crate::link) decides what belongs together. The store only records that, and keeps
//! each row's verdict and status in step with it.

mod conversations;
mod declarations;
mod edits;
mod examples;
pub mod findings;
mod messages;
mod neighbours;
mod read_cache;
mod row;
mod row_pages;
mod row_table;
mod sent_schemas;
mod sources;
mod spool;
mod status;
mod temp_file;
mod tools;
mod validation;
mod view;

use std::sync::Arc;

pub use conversations::{
    Conversation, ConversationId, ConversationKind, Conversations, ModelId, Speaker, TimelineEntry, TimelineEvent,
    Turn, TurnId,
};
pub use declarations::{CardDeclaration, Declaration, Declarations};
pub use edits::{Binding, BoundSchema};
pub use examples::Examples;
pub use row::{
    Irregularity, LoggedSchema, RecordRef, ResponseId, ResponseRef, Row, RowId, RowKind, RowResult, SeenIn, Time,
    Validation,
};
pub use row_table::RowTable;
pub use sent_schemas::SentSchemas;
pub use sources::{LogId, RecordPlace, Source, SourceId, Sources};
pub use spool::{Spool, Text};
pub use status::{Evidence, ResultEvidence, SchemaEvidence, Status, StatusCounts};
pub use tools::{Tool, ToolId, ToolTable};
pub use validation::{Flips, ValidationBatch};
pub use view::{Reply, RowView};

use crate::formats::SPAN_CONTENT_ADVICE;
use crate::ids::Id;
use crate::overrides::SchemaOverrides;
use crate::schema::SchemaRegistry;
use messages::Messages;
use read_cache::ReadCache;
use validation::ValidationQueue;

/// How much a [`Store`] keeps, and where.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// Messages, timelines and the outputs of calls that succeeded, which no verdict needs.
    pub keeps_messages: bool,
    /// Bytes of text to hold in memory before the rest goes to a temporary file.
    pub text_bytes: usize,
    /// How many of the newest rows to hold in memory.
    pub rows: usize,
}

/// How many neighbouring rows of a pass share one cache.
pub const ROWS_PER_READ: usize = 4096;

/// The parts are separate types, each with its own rules. Rows change only through the methods in `edits.rs`.
pub struct Store {
    rows: RowTable,
    queue: ValidationQueue,
    overrides: Arc<SchemaOverrides>,
    messages: Messages,
    pub spool: Spool,
    pub sources: Sources,
    pub tools: ToolTable,
    pub conversations: Conversations,
    pub declarations: Declarations,
    pub sent_schemas: SentSchemas,
    pub examples: Examples,
    pub registry: Arc<SchemaRegistry>,
    pub retention: Retention,
    /// Grows with each change.
    pub revision: u64,
}

impl Store {
    pub fn new(overrides: Arc<SchemaOverrides>, retention: Retention) -> Self {
        Self {
            rows: RowTable::new(retention.rows),
            queue: ValidationQueue::default(),
            overrides,
            messages: Messages::default(),
            spool: Spool::new(retention.text_bytes),
            sources: Sources::default(),
            tools: ToolTable::default(),
            conversations: Conversations::new(retention.keeps_messages),
            declarations: Declarations::default(),
            sent_schemas: SentSchemas::default(),
            examples: Examples::default(),
            registry: Arc::default(),
            retention,
            revision: 0,
        }
    }

    #[inline]
    pub fn table(&self) -> &RowTable {
        &self.rows
    }

    pub fn overrides(&self) -> &Arc<SchemaOverrides> {
        &self.overrides
    }

    /// How many rows there are, notices and withdrawn ones included.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn row(&self, index: usize) -> RowView<'_> {
        RowView::new(self, RowId::new(index), None)
    }

    /// Why rows or their text stay in memory, if a temporary file could not be written.
    pub fn temp_file_error(&self) -> Option<&str> {
        self.spool.write_error().or(self.rows.write_error())
    }

    /// Gives `visit` the rows at these indexes. Unlike [`Self::row`], it keeps none of them in memory.
    pub fn read(&self, indexes: impl IntoIterator<Item = usize>, mut visit: impl FnMut(RowView)) {
        self.read_pairs(indexes.into_iter().map(|index| (index, ())), |row, ()| visit(row));
    }

    /// Like [`Self::read`], with a value beside each index.
    #[inline]
    pub fn read_pairs<T>(&self, pairs: impl IntoIterator<Item = (usize, T)>, mut visit: impl FnMut(RowView, T)) {
        let mut pairs = pairs.into_iter().peekable();
        while let Some(&(first, _)) = pairs.peek() {
            let cache = ReadCache::default();
            while let Some((index, value)) = pairs.next_if(|(index, _)| index.abs_diff(first) < ROWS_PER_READ) {
                visit(RowView::new(self, RowId::new(index), Some(&cache)), value);
            }
        }
    }

    /// Like [`Self::read`], for every row with this status.
    pub fn read_with_status(&self, status: Status, mut visit: impl FnMut(RowView)) {
        let searched = if self.count(status) > 0 { self.len() } else { 0 };
        self.read(0..searched, |row| _ = (row.status() == status).then(|| visit(row)));
    }

    /// Every row and notice, in order of first appearance.
    pub fn rows(&self) -> impl DoubleEndedIterator<Item = RowView<'_>> {
        (0..self.len()).map(|index| self.row(index)).filter(|row| row.status() != Status::Withdrawn)
    }

    pub fn count(&self, status: Status) -> usize {
        self.rows.counts().total(status)
    }

    /// How many rows are calls or answers.
    pub fn reported_rows(&self) -> usize {
        self.rows.counts().reported()
    }

    /// What to do, if there are no rows because spans were recorded without content.
    pub fn advice_on_spans(&self) -> Option<String> {
        let mut sources = self.sources.iter().filter(|_| self.reported_rows() == 0);
        let source = sources.find(|source| source.counts.spans_without_content > 0)?;
        Some(format!("{}: its spans were recorded without content. {SPAN_CONTENT_ADVICE}", source.name))
    }

    pub fn flips(&self) -> Flips {
        self.queue.flips()
    }
}
