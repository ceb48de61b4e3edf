//! What opens on top of the panes: a diff, a proposed schema, a query's matches, a result, raw records, the copy menu and help.

pub mod copy;
pub mod diff;
pub mod help;
mod proposal;
mod query;
mod records;

use super::jobs::Runner;
use super::pane::Pane;
use super::styled::{Styled, document_lines};
use crate::json::query::Query;
use crate::review::catalogue::Owner;

#[derive(Clone, Debug)]
pub enum Kind {
    /// What there is to compare with, and which is shown.
    Diff(Vec<diff::Comparison>, usize),
    Query {
        on_all_rows: bool,
    },
    /// The flag is true if choosing an item saves it.
    Copy(Vec<copy::CopyItem>, bool),
    Proposal(Owner),
    Result,
    Raw,
    Help,
    Text,
}

pub struct Overlay {
    pub kind: Kind,
    pub title: String,
    pub pane: Pane,
    pub extras: Extras,
}

/// What an overlay has besides its lines.
#[derive(Default)]
pub struct Extras {
    pub summary: String,
    /// The headings of a diff's two sides.
    pub sides: [String; 2],
    /// Lines that stand above a diff.
    pub notes: Vec<Styled>,
    /// What copying or saving it gives.
    pub text: Option<String>,
    /// The row that each line is of.
    pub rows: Vec<usize>,
}

pub type Content = (Pane, Extras);

impl Overlay {
    pub fn new(kind: Kind, title: impl Into<String>, pane: Pane) -> Self {
        Self { kind, title: title.into(), pane, extras: Extras::default() }
    }

    pub fn of_text(title: &str, text: &str) -> Self {
        Self::new(Kind::Text, title, Pane::of_lines(document_lines(text)))
    }
}

/// An overlay's content that may take a while to make.
pub enum Request {
    Diff(diff::Comparison),
    /// The rows to run it on; `None` for all.
    Query(Query, Option<Vec<u32>>),
    Proposal(Owner),
    Result(usize),
    Raw(usize),
}

pub fn fill(request: Request, runner: &Runner) -> Option<Content> {
    match request {
        Request::Diff(comparison) => diff::fill(comparison, runner),
        Request::Query(query, rows) => query::fill(query, rows, runner),
        Request::Proposal(owner) => proposal::fill(&owner, runner),
        Request::Result(row) => Some(records::result(row, runner.store)),
        Request::Raw(row) => Some(records::raw(row, runner.store)),
    }
}
