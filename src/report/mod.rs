//! What the commands print.

pub mod check;
pub mod ci;
pub mod compare;
pub mod drift;
pub mod extract;
mod folding;
pub mod gate;
pub mod junit;
pub mod lint;
mod notices;
mod output;
mod paint;
pub mod repro;
mod summary;
mod table;
pub mod tighten;

use std::io::{self, Write};
use std::ops::Range;
use std::sync::OnceLock;

pub use output::{SafeOutput, Values};
pub use paint::Paint;
pub use summary::{Summary, verdict, warnings};

use crate::json::to_json;
use crate::parallel;
use crate::review::filter::{Filter, Matcher};
use crate::store::{ROWS_PER_READ, RowView, Status, StatusCounts, Store};
use crate::text::visible;

pub type Out<'a> = &'a mut (dyn Write + Send);

/// The rows that a report is of.
pub struct Selection<'a> {
    pub store: &'a Store,
    matcher: Matcher,
    findings: OnceLock<notices::Gathered>,
}

impl<'a> Selection<'a> {
    pub fn new(store: &'a Store, filter: &Filter) -> Self {
        Self { store, matcher: filter.bind(store), findings: OnceLock::new() }
    }

    /// Findings are worked out when they are asked for, so a report asks only once.
    fn findings(&self) -> &notices::Gathered {
        self.findings.get_or_init(|| notices::gather(self))
    }

    /// Gives `visit` each row, in order.
    pub fn for_each(&self, visit: impl FnMut(RowView)) {
        self.for_each_in(0..self.store.len(), visit);
    }

    /// The index of the first row that failed.
    pub fn first_failure(&self) -> Option<usize> {
        (0..self.store.len()).step_by(ROWS_PER_READ).find_map(|start| {
            let mut first = None;
            let slice = start..self.store.len().min(start + ROWS_PER_READ);
            self.for_each_in(slice, |row| first = first.or(row.status().is_failed().then_some(row.index())));
            first
        })
    }

    #[inline]
    fn for_each_in(&self, indexes: Range<usize>, mut visit: impl FnMut(RowView)) {
        self.store.read(indexes, |row| {
            if !row.status().is_notice() && self.matcher.matches(row) {
                visit(row);
            }
        });
    }

    fn counts_by_status(&self) -> StatusCounts {
        if self.matcher.is_empty() {
            return *self.store.table().counts();
        }
        let mut counts = StatusCounts::default();
        self.gather(
            |rows: &mut Vec<_>, row| rows.push((row.is_card(), row.status())),
            |rows| rows.into_iter().for_each(|(is_card, status)| *counts.of_mut(is_card, status) += 1),
        );
        counts
    }

    /// How many of its rows match one of these filters. A damaged record or an error can match too.
    pub fn count_matching_any(&self, filters: &[Filter]) -> usize {
        let matchers: Vec<_> =
            filters.iter().map(|filter| (filter.bind(self.store), filter.names_a_notice())).collect();
        let matches = |row: &RowView| {
            let mut applying =
                matchers.iter().filter(|(_, names_a_notice)| *names_a_notice || !row.status().is_notice());
            applying.any(|(matcher, _)| matcher.matches(*row))
                && (row.status().is_notice() || self.matcher.matches(*row))
        };
        let (searched, mut count) = (if filters.is_empty() { 0 } else { self.store.len() }, 0);
        self.store.read(0..searched, |row| count += usize::from(row.status() != Status::Withdrawn && matches(&row)));
        count
    }

    /// Folds each slice of the rows on some core, and gives the results to `consume` in order.
    fn fold<T: Default>(
        &self,
        add: impl Fn(&mut T, RowView) + Sync,
        consume: impl FnMut(T) -> io::Result<()> + Send,
    ) -> io::Result<()> {
        let produce = |range| {
            let mut sum = T::default();
            self.for_each_in(range, |row| add(&mut sum, row));
            sum
        };
        parallel::in_order(self.store.len(), ROWS_PER_READ, produce, consume)
    }

    /// Like [`Self::fold`], for a `consume` that cannot fail.
    fn gather<T: Default>(&self, add: impl Fn(&mut T, RowView) + Sync, mut consume: impl FnMut(T) + Send) {
        _ = self.fold(add, |sum| {
            consume(sum);
            Ok(())
        });
    }

    /// Prints what `write` makes of each row.
    fn print(&self, out: Out, write: impl Fn(&mut String, RowView) + Sync) -> io::Result<()> {
        self.fold(write, |text| out.write_all(text.as_bytes()))
    }
}

/// Prints what `write` makes of the rows at these indexes, in this order.
fn print_rows(
    store: &Store,
    indexes: &[usize],
    out: Out,
    write: impl Fn(&mut String, RowView) + Sync,
) -> io::Result<()> {
    let produce = |range: Range<usize>| {
        let mut text = String::new();
        store.read(indexes[range].iter().copied(), |row| write(&mut text, row));
        text
    };
    parallel::in_order(indexes.len(), ROWS_PER_READ, produce, |text| out.write_all(text.as_bytes()))
}

/// Appends a line of JSON. Hidden characters become escapes, which leaves its value as it is.
fn push_json_line(text: &mut String, value: &impl serde::Serialize) {
    text.extend([&visible(&to_json(value)), "\n"]);
}

fn json_line(out: Out, value: &impl serde::Serialize) -> io::Result<()> {
    let mut line = String::new();
    push_json_line(&mut line, value);
    out.write_all(line.as_bytes())
}
