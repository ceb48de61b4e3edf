//! Which rows are listed, and which is chosen.

use std::ops::Range;

use crate::formats::event::Content;
use crate::ids::Id;
use crate::store::{RowView, Status, Store};
use crate::tui::pane::Cursor;

#[derive(Debug, Default)]
pub struct List {
    /// The rows that match the filter, if there is one.
    matching: Option<Vec<u32>>,
    /// How many of the store's rows are listed. It stands still while following is paused.
    pub known: usize,
    /// The rows among those that were withdrawn, which are not listed. In order.
    hidden: Vec<usize>,
    /// The row that was chosen. It is remembered while a filter hides it.
    chosen: usize,
    pub cursor: Cursor,
    /// Until a key is pressed or a failure is found: the first row that may yet be one.
    opening: Option<usize>,
}

impl List {
    pub fn new() -> Self {
        Self { opening: Some(0), ..Self::default() }
    }

    pub fn length(&self) -> usize {
        self.matching.as_ref().map_or(self.known - self.hidden.len(), Vec::len)
    }

    pub fn row_at(&self, position: usize) -> usize {
        if let Some(rows) = &self.matching {
            return rows[position] as usize;
        }
        // The n-th hidden row has `row - n` listed rows before it, which makes this a binary search.
        let comes_before = |row: &usize| row - self.hidden.element_offset(row).unwrap_or(0) <= position;
        position + self.hidden.partition_point(comes_before)
    }

    pub fn current(&self) -> Option<usize> {
        (self.cursor.at < self.length()).then(|| self.row_at(self.cursor.at))
    }

    pub fn matching(&self) -> Option<&[u32]> {
        self.matching.as_deref()
    }

    fn position_of(&self, row: usize) -> usize {
        let position = self.matching.as_ref().map_or_else(
            || row - self.hidden.partition_point(|hidden| *hidden < row),
            |rows| rows.partition_point(|known| (*known as usize) < row),
        );
        position.min(self.length().saturating_sub(1))
    }

    /// Takes note of where the user has put the cursor.
    pub fn commit(&mut self) {
        self.chosen = self.current().unwrap_or(self.chosen);
    }

    pub fn choose(&mut self, row: usize) {
        self.chosen = row;
        self.cursor.jump(self.position_of(row));
    }

    pub fn stop_opening(&mut self) {
        self.opening = None;
    }

    /// Starts again with no matches, or with every row.
    pub fn set_filtered(&mut self, is_filtered: bool) {
        self.matching = is_filtered.then(Vec::new);
        self.choose(self.chosen);
    }

    /// Applies a change to the rows. With `follows`, a cursor that was on the last row moves to the new last.
    fn change(&mut self, follows: bool, change: impl FnOnce(&mut Self)) {
        let (was_last, before) = (self.cursor.at + 1 >= self.length(), self.cursor.at);
        change(self);
        if follows && was_last && self.length() > 0 {
            self.chosen = self.row_at(self.length() - 1);
        }
        self.cursor.at = self.position_of(self.chosen);
        if !was_last {
            self.cursor.top = (self.cursor.top + self.cursor.at).saturating_sub(before);
        }
    }

    /// Lists the store's rows as they are now.
    pub fn catch_up(&mut self, store: &Store, follows: bool) {
        self.change(follows && self.matching.is_none() && store.len() > self.known, |list| {
            list.known = store.len();
            if list.hidden.len() != store.table().withdrawn().len() {
                list.hidden = store.table().withdrawn().iter().map(|row| row.index()).collect();
            }
        });
    }

    /// Replaces the matches among the rows in `range`.
    pub fn set_matches(&mut self, range: Range<usize>, rows: Vec<u32>, follows: bool) {
        let is_new = rows.last().is_some_and(|new| self.matching.iter().flatten().last().is_none_or(|last| new > last));
        self.change(follows && is_new, |list| {
            if let Some(matching) = &mut list.matching {
                let [start, end] =
                    [range.start, range.end].map(|edge| matching.partition_point(|row| (*row as usize) < edge));
                matching.splice(start..end, rows);
            }
        });
    }

    /// Puts the cursor on the first failure, once there is one and every row before it is validated.
    /// With none, a log that is loaded opens at its end, where new rows come.
    pub fn open_on_first_failure(&mut self, store: &Store, is_loaded: bool) {
        let Some(from) = self.opening else { return };
        let is_undecided = |row: RowView| row.status() == Status::Arriving && row.content() != Content::Arriving;
        let start = self.position_of(from);
        let mut rows = (start..self.length()).map(|position| store.row(self.row_at(position)));
        match rows.find(|row| row.status().is_failed() || is_undecided(*row)) {
            Some(row) if is_undecided(row) => self.opening = Some(row.index()),
            Some(row) => {
                self.opening = None;
                self.choose(row.index());
            }
            None if is_loaded && self.length() > 0 => self.choose(self.row_at(self.length() - 1)),
            None => {}
        }
    }

    /// Moves to the next row that is `wanted`, going round the end.
    pub fn seek(&mut self, store: &Store, forward: bool, wanted: fn(RowView) -> bool) -> bool {
        let found = self.cursor.next_where(self.length(), forward, |position| wanted(store.row(self.row_at(position))));
        found.map(|position| self.choose(self.row_at(position))).is_some()
    }
}
