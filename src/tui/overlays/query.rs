//! The results of a JSONPath.

use super::{Content, Extras};
use crate::json::Tape;
use crate::json::query::Query;
use crate::review::record;
use crate::store::RowView;
use crate::text::{clip, counted, grouped};
use crate::tui::draw::status_badge;
use crate::tui::jobs::{JobResult, Runner};
use crate::tui::pane::Pane;
use crate::tui::styled::{Styled, document_lines};
use crate::tui::theme::StyleRole;

/// Every match is counted, and this many lines are listed.
const LISTED: usize = 2000;

#[derive(Default)]
struct Results {
    tape: Tape,
    lines: Vec<Styled>,
    rows: Vec<usize>,
    matches: usize,
    matched_rows: usize,
}

impl Results {
    fn add(&mut self, row: RowView, query: &Query, is_alone: bool) {
        let matches = if row.status().is_notice() {
            Vec::new()
        } else {
            record::query(row, std::slice::from_ref(query), &mut self.tape).concat()
        };
        self.matches += matches.len();
        self.matched_rows += usize::from(!matches.is_empty());
        for found in matches.into_iter().take(LISTED.saturating_sub(self.lines.len())) {
            let path = Styled::of(StyleRole::Key, format!("{} ", crate::json::pointer::shown(&found.pointer)));
            if is_alone {
                let mut lines = document_lines(&found.json).into_iter();
                self.lines.extend(lines.next().map(|first| path.join(first).hanging(2)).into_iter().chain(lines));
            } else {
                let place = Styled::of(StyleRole::Dim, format!(" {:>6}  ", row.line()))
                    .then(StyleRole::Text, format!("{:<18} ", clip(row.name(), 30)));
                self.lines.push(
                    status_badge(row.status())
                        .join(place)
                        .join(path)
                        .then(StyleRole::String, clip(&found.json, 300))
                        .hanging(21),
                );
            }
            self.rows.resize(self.lines.len(), row.index());
        }
    }

    fn content(&self, is_alone: bool) -> Content {
        let mut summary = counted(self.matches, "match");
        if !is_alone {
            let cut =
                if self.matches > LISTED { format!(", the first {} listed", grouped(LISTED)) } else { String::new() };
            summary = format!("{summary} in {}{cut}", counted(self.matched_rows, "row"));
        }
        let pane = match self.lines.is_empty() {
            true => Pane::of_message("No match. Try $.arguments.*, $.output, $.parameters.required or $.fail[*].path"),
            false => Pane::of_lines(self.lines.clone()),
        };
        (pane, Extras { summary, rows: self.rows.clone(), ..Extras::default() })
    }
}

pub(super) fn fill(query: Query, rows: Option<Vec<u32>>, runner: &Runner) -> Option<Content> {
    let count = rows.as_ref().map_or_else(|| runner.store.read().len(), Vec::len);
    let indexes = (0..count).map(|place| rows.as_ref().map_or(place, |rows| rows[place] as usize));
    let mut results = Results::default();
    let interim = |results: &mut Results, _| Some(JobResult::Overlay(results.content(false)));
    runner.scan(indexes, &mut results, |results, row| results.add(row, &query, count == 1), interim)?;
    Some(results.content(count == 1))
}
