//! The Calls view: every row that matches the filter.

mod empty;
mod list;
mod table;

use std::ops::Range;

use ratatui::layout::{Margin, Rect};

use super::{Context, Hints, ListView, View};
use crate::store::{RowView, Store};
use crate::tui::draw::Canvas;
use crate::tui::jobs::{Job, Slot};
use crate::tui::keymap::Action;
use crate::tui::pane::Cursor;
use list::List;

pub struct CallsView {
    list: List,
    /// The first row that the filter has yet to see as it is now.
    unfiltered: usize,
    /// Whether the filter has been through every row once, so that further matches are new rows.
    filter_is_settled: bool,
    marked: Option<usize>,
}

impl Default for CallsView {
    fn default() -> Self {
        Self { list: List::new(), unfiltered: 0, filter_is_settled: false, marked: None }
    }
}

/// New rows take the cursor only once the log is loaded, and not from under an overlay.
fn follows_new_rows(cx: Context) -> bool {
    cx.feed.loading.is_none() && !cx.has_overlay
}

impl CallsView {
    pub(super) fn filter_changed(&mut self, is_filtered: bool) {
        self.unfiltered = 0;
        self.filter_is_settled = false;
        self.list.set_filtered(is_filtered);
    }

    /// The store has changed from this row on.
    pub fn rows_changed(&mut self, from: usize) {
        self.unfiltered = self.unfiltered.min(from);
    }

    /// Takes the filter's matches among the rows in `range`. `is_last` says that its job has ended.
    pub(in crate::tui) fn set_matches(&mut self, range: Range<usize>, rows: Vec<u32>, is_last: bool, cx: Context) {
        self.list.set_matches(range, rows, self.filter_is_settled && follows_new_rows(cx));
        self.filter_is_settled |= is_last;
    }

    /// The rows that match the filter, if there is one.
    pub fn matching(&self) -> Option<&[u32]> {
        self.list.matching()
    }

    /// How many rows have come since following was paused.
    pub fn rows_held_back(&self, store: &Store) -> usize {
        store.len() - self.list.known
    }

    pub fn choose(&mut self, row: usize) {
        self.list.choose(row);
    }

    /// Moves to the next row that is `wanted`, and says whether there is one.
    pub fn seek(&mut self, store: &Store, forward: bool, wanted: fn(RowView) -> bool) -> bool {
        self.list.seek(store, forward, wanted)
    }

    /// The user has done something, so the cursor no longer goes to the first failure by itself.
    pub fn stop_opening(&mut self) {
        self.list.stop_opening();
    }

    pub fn marked(&self) -> Option<usize> {
        self.marked
    }

    pub fn toggle_mark(&mut self, row: Option<usize>) {
        self.marked = row.filter(|_| row != self.marked);
    }
}

impl ListView for CallsView {
    fn row(&self) -> Option<usize> {
        self.list.current()
    }

    fn cursor(&mut self) -> (&mut Cursor, usize) {
        let length = self.list.length();
        (&mut self.list.cursor, length)
    }

    fn cursor_moved(&mut self) {
        self.list.commit();
    }

    fn catch_up(&mut self, cx: Context) -> Option<Job> {
        if !cx.feed.is_paused {
            self.list.catch_up(cx.store, follows_new_rows(cx));
        }
        self.list.open_on_first_failure(cx.store, cx.feed.loading.is_none());
        let known = self.list.known;
        let is_due = !cx.filter.parsed.is_empty() && self.unfiltered < known && !cx.jobs.is_running(Slot::Filter);
        is_due.then(|| Job::Filter(cx.filter.parsed.clone(), std::mem::replace(&mut self.unfiltered, known)..known))
    }

    fn title(&self, cx: Context) -> (String, String) {
        ("Calls".into(), cx.filter.note())
    }

    fn hints(&self) -> Hints {
        use Action::*;
        vec![
            (NextFailure(true), "next failure"),
            (Timeline, "conversation"),
            (Result, "result"),
            (NextPane(true), "pane"),
            (Find, "filter"),
            (Diff, "diff"),
            (Show(View::Drift), "drift"),
            (Copy, "copy"),
            (Edit, "edit schema"),
            (Query, "JSONPath"),
            (Raw, "raw"),
            (Quit, "quit"),
        ]
    }

    /// It keeps its height as a filter is typed, so that the panes stand still.
    fn height(&mut self) -> usize {
        self.list.known.max(3) + 1
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, has_focus: bool, cx: Context) {
        match self.list.length() {
            0 => canvas.paragraphs(area.inner(Margin::new(2, u16::from(area.height > 14))), &empty::explanation(cx)),
            _ => table::draw(canvas, area, &mut self.list, self.marked, has_focus, cx.store),
        }
    }
}
