//! What the commands print: text, JSON Lines, JUnit and CSV.

pub mod check;
pub mod drift;
pub mod extract;
pub mod junit;
pub mod lint;
mod paint;
mod summary;

use std::io::{self, Write};

pub use paint::Paint;
pub use summary::{Summary, warnings};

use crate::parallel;
use crate::review::filter::{Filter, Matcher};
use crate::review::record::Writer;
use crate::session::{RowView, Store};
use crate::text::visible;

pub type Out<'a> = &'a mut (dyn Write + Send);

/// The rows that a report is of.
pub struct Selection<'a> {
    pub store: &'a Store,
    matcher: Matcher,
}

impl<'a> Selection<'a> {
    pub fn new(store: &'a Store, filter: &Filter) -> Self {
        Self { store, matcher: filter.bind(store) }
    }

    pub fn rows(&self) -> impl Iterator<Item = RowView<'a>> {
        self.within(0..self.store.len())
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
    fn print(&self, out: Out, write: impl Fn(&mut Writer, RowView<'a>) + Sync) -> io::Result<()> {
        self.fold(write, |writer| out.write_all(writer.text.as_bytes()))
    }
}

/// Ends the line of JSON that began at `start`. Hidden characters become escapes, which leaves its value as it is.
fn end_json_line(text: &mut String, start: usize) {
    if let std::borrow::Cow::Owned(escaped) = visible(&text[start..]) {
        text.replace_range(start.., &escaped);
    }
    text.push('\n');
}

fn json_line(out: Out, value: &serde_json::Value) -> io::Result<()> {
    writeln!(out, "{}", visible(&value.to_string()))
}
