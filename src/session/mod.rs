//! Links events into rows, and knows which schema is in force. It knows no API's shape.

mod calls;
pub mod findings;
mod judging;
mod link;
mod lookup;
mod replies;
mod row;
mod scopes;
mod spool;
mod streams;
mod view;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hashbrown::HashMap;

pub use judging::{Docket, Flips};
pub use link::Reading;
pub use row::{Flags, RecordRef, Status};
pub use view::{Reply, RowView};

use crate::formats::event::Tally;
use crate::overrides::SchemaOverrides;
use crate::schema::{Role, Schema, Table};
use row::{Row, Rows};
use spool::{Spool, Text};

/// An index that points nowhere.
const NONE: u32 = u32::MAX;

/// One log.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    /// Where its records can be read again. Without it, they are spooled.
    pub path: Option<PathBuf>,
    /// It was found in a folder, where not every file has to be a log.
    pub in_folder: bool,
    pub tally: Tally,
    pub damaged: usize,
    /// Its last record has begun and not ended.
    pub is_mid_record: bool,
    has_rows: bool,
    latest_session: u32,
    time: Option<i64>,
}

/// A tool, or the card: what rows are grouped by.
#[derive(Debug)]
pub struct Check {
    pub role: Role,
    pub qualifier: String,
    pub name: String,
    /// Its schema from the command line.
    pub given: Option<&'static Schema>,
    pub rows: Vec<u32>,
    /// Its keys in a table: with its qualifier, and for a function without.
    keys: [u64; 2],
    /// The earliest rows that passed, by the rules that they passed.
    examples: Vec<(u64, Vec<u32>)>,
    /// No row before this one in `rows` can take a host's gate record.
    gate_cursor: usize,
}

impl Check {
    pub fn has_passed(&self) -> bool {
        !self.examples.is_empty()
    }
}

/// A table of tools, and whether it is all that a request offered.
#[derive(Clone, Copy, Debug)]
pub struct Declaration {
    pub table: &'static Table,
    /// A session's snapshot leaves out the tool search.
    pub is_complete: bool,
}

/// Everything that was read.
pub struct Store {
    rows: Rows,
    spool: Spool,
    pub sources: Vec<Source>,
    pub checks: Vec<Check>,
    pub given: Arc<SchemaOverrides>,
    /// Every distinct table, and every distinct card's schema with the table beside it.
    pub declarations: Vec<Declaration>,
    pub cards: Vec<(&'static Schema, Option<&'static Table>)>,
    /// Grows with each change.
    pub revision: u64,
    pub flips: Flips,
    counts: [usize; Status::COUNT],
    /// The first row that changed since [`Self::take_touched`].
    touched: AtomicUsize,
    keeps_context: bool,
    check_by_key: HashMap<u64, u32>,
    scopes: scopes::Scopes,
    calls: calls::Index,
    replies: replies::Waiting,
    link: link::State,
    judging: judging::State,
}

/// How much a [`Store`] keeps, and where.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// Prompts and the outputs of calls that succeeded, which no verdict needs.
    pub context: bool,
    /// Bytes of text to hold in memory before the rest goes to a temporary file.
    pub memory: usize,
}

impl Store {
    pub fn new(given: Arc<SchemaOverrides>, retention: Retention) -> Self {
        Self {
            rows: Rows::default(),
            spool: Spool::new(retention.memory),
            sources: Vec::new(),
            checks: Vec::new(),
            given,
            declarations: Vec::new(),
            cards: Vec::new(),
            revision: 0,
            flips: Flips::default(),
            counts: [0; Status::COUNT],
            touched: usize::MAX.into(),
            keeps_context: retention.context,
            check_by_key: HashMap::new(),
            scopes: Default::default(),
            calls: Default::default(),
            replies: Default::default(),
            link: Default::default(),
            judging: Default::default(),
        }
    }

    pub fn add_source(&mut self, name: String, path: Option<PathBuf>, in_folder: bool) -> u32 {
        let tally = Tally::default();
        self.sources.push(Source {
            name,
            path,
            in_folder,
            tally,
            damaged: 0,
            is_mid_record: false,
            has_rows: false,
            latest_session: NONE,
            time: None,
        });
        self.revision += 1;
        self.sources.len() as u32 - 1
    }

    /// Adds the log that takes the place of a rotated one, whose session it continues.
    pub fn add_successor(&mut self, rotated: Option<u32>, name: String, path: PathBuf, in_folder: bool) -> u32 {
        let source = self.add_source(name, Some(path), in_folder);
        self.sources[source as usize].latest_session =
            rotated.map_or(NONE, |rotated| self.sources[rotated as usize].latest_session);
        source
    }

    /// How many rows there are, notices included.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn row(&self, index: usize) -> RowView<'_> {
        RowView::new(self, index as u32)
    }

    pub fn rows(&self) -> impl DoubleEndedIterator<Item = RowView<'_>> + ExactSizeIterator {
        (0..self.len()).map(|index| self.row(index))
    }

    pub fn count(&self, status: Status) -> usize {
        self.counts[status as usize]
    }

    /// Each session's ID, by [`RowView::session_index`].
    pub fn session_ids(&self) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
        self.scopes.sessions.iter().map(|session| self.spool.get(session.id))
    }

    pub fn models(&self) -> &[String] {
        &self.scopes.models
    }

    /// The first row that changed since the last call, or the number of rows if none did.
    pub fn take_touched(&self) -> usize {
        self.touched.swap(usize::MAX, Ordering::Relaxed).min(self.len())
    }

    fn touch(&mut self, index: u32) {
        let touched = self.touched.get_mut();
        *touched = (*touched).min(index as usize);
    }

    /// Why text is held in memory that should have gone to a temporary file.
    pub fn spool_trouble(&self) -> Option<&str> {
        self.spool.trouble.as_deref()
    }

    /// Brings a row's status, and the counts, up to date after a change to it.
    fn refresh(&mut self, index: u32) {
        let row = &self.rows[index];
        self.set_status(index, row.current_status(self.checks.get(row.check as usize)));
    }

    fn set_status(&mut self, index: u32, status: Status) {
        let row = &mut self.rows[index];
        self.counts[row.status as usize] -= 1;
        self.counts[status as usize] += 1;
        row.status = status;
        self.touch(index);
    }

    fn push(&mut self, row: Row) -> u32 {
        self.counts[row.status as usize] += 1;
        self.touch(self.len() as u32);
        self.rows.push(row)
    }

    fn keep_context(&mut self, text: &str) -> Text {
        if self.keeps_context { self.spool.put(text) } else { Text::default() }
    }
}
