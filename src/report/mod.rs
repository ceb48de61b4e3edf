//! What the commands print.

pub mod check;
pub mod ci;
pub mod compare;
pub mod drift;
pub mod extract;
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
use std::sync::OnceLock;

pub use output::{SafeOutput, Values};
pub use paint::Paint;
pub use summary::{Summary, verdict, warnings};

use crate::parallel;
use crate::review::filter::{Filter, Matcher};
use crate::json::to_json;
use crate::store::{RowView, Store};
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

    pub fn rows(&self) -> impl Iterator<Item = RowView<'a>> {
        self.within(0..self.store.len())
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
        if filters.is_empty() { 0 } else { self.store.rows().filter(matches).count() }
    }

    fn within(&self, range: std::ops::Range<usize>) -> impl Iterator<Item = RowView<'a>> {
        range.map(|index| self.store.row(index)).filter(|row| !row.status().is_notice() && self.matcher.matches(*row))
    }

    /// Folds each slice of the rows on some core, and gives the results to `consume` in order.
    fn fold<T: Default>(
        &self,
        add: impl Fn(&mut T, RowView<'a>) + Sync,
        consume: impl FnMut(T) -> io::Result<()> + Send,
    ) -> io::Result<()> {
        let produce = |range| {
            let mut sum = T::default();
            self.within(range).for_each(|row| add(&mut sum, row));
            sum
        };
        parallel::in_order(self.store.len(), produce, consume)
    }

    /// Prints what `write` makes of each row.
    fn print(&self, out: Out, write: impl Fn(&mut String, RowView<'a>) + Sync) -> io::Result<()> {
        self.fold(write, |text| out.write_all(text.as_bytes()))
    }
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
