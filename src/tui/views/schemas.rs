//! The Schemas view: each version of each schema, with its pass rate and its lint findings.

use ratatui::layout::{Margin, Rect};
use unicode_width::UnicodeWidthStr;

use super::{Context, Freshness, Hints, ListView, Outcome, View, tool_terms};
use crate::review::catalogue::{Catalogue, Entry};
use crate::text::{grouped, percent};
use crate::tui::app::{Focus, Target};
use crate::tui::draw::{Canvas, fit_end, table_row};
use crate::tui::jobs::{Job, Slot};
use crate::tui::keymap::Action;
use crate::tui::overlays::diff::Comparison;
use crate::tui::pane::Cursor;
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;

#[derive(Default)]
pub struct SchemasView {
    catalogue: Option<Catalogue>,
    cursor: Cursor,
    freshness: Freshness,
}

impl SchemasView {
    pub fn entry(&self) -> Option<&Entry> {
        self.catalogue.as_ref()?.entries.get(self.cursor.at)
    }

    pub fn set_catalogue(&mut self, catalogue: Catalogue) {
        self.cursor.at = self.cursor.at.min(catalogue.entries.len().saturating_sub(1));
        self.catalogue = Some(catalogue);
    }

    /// The versions that the chosen schema can be compared with.
    pub fn comparisons(&self) -> Option<Vec<Comparison>> {
        Some(Comparison::for_entry(self.entry()?, self.catalogue.as_ref()?))
    }
}

impl ListView for SchemasView {
    fn row(&self) -> Option<usize> {
        None
    }

    fn cursor(&mut self) -> (&mut Cursor, usize) {
        (&mut self.cursor, self.catalogue.as_ref().map_or(0, |catalogue| catalogue.entries.len()))
    }

    fn catch_up(&mut self, cx: Context) -> Option<Job> {
        self.freshness.start_if_due(Slot::Catalogue, cx).then_some(Job::Catalogue)
    }

    fn act(&mut self, action: Action, cx: Context) -> Option<Outcome> {
        let owner = &self.entry().filter(|_| action == Action::Open)?.owner;
        Some(Outcome::ShowCalls(tool_terms(cx.store, owner.server.as_deref(), &owner.name)))
    }

    fn title(&self, _: Context) -> (String, String) {
        ("Schemas".into(), String::new())
    }

    fn hints(&self) -> Hints {
        use Action::*;
        vec![
            (Open, "its calls"),
            (Tighten, "tighten"),
            (Edit, "edit"),
            (Diff, "diff versions"),
            (NextPane(true), "pane"),
            (Show(View::Calls), "calls"),
        ]
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, has_focus: bool, _: Context) {
        if let Some(catalogue) = &self.catalogue {
            draw_table(canvas, area, catalogue, &mut self.cursor, has_focus);
        }
    }
}

fn draw_table(canvas: &mut Canvas, inside: Rect, catalogue: &Catalogue, cursor: &mut Cursor, has_focus: bool) {
    if catalogue.entries.is_empty() {
        let advice = Styled::of(
            StyleRole::Dim,
            "Give them with --schema FILE or --schema FOLDER, or record the requests too. Or press t on a call, to propose one.",
        );
        return canvas.paragraphs(
            inside.inner(Margin::new(2, 0)),
            &[Styled::of(StyleRole::Title, "The log holds no schemas."), advice],
        );
    }
    let widest = |text: fn(&Entry) -> String, least: usize| {
        catalogue
            .entries
            .iter()
            .take(500)
            .map(|entry| text(entry).width())
            .max()
            .unwrap_or(0)
            .clamp(least, (usize::from(inside.width) / 4).max(least))
    };
    let (name, origin) = (widest(Entry::label, 6), widest(Entry::origin, 4));
    let line = |[label, from, rows, passed]: [&str; 4], role: StyleRole| {
        Styled::of(role, fit_end(label, name))
            .then(StyleRole::Dim, format!("  {}", fit_end(from, origin)))
            .then(if role == StyleRole::Dim { role } else { StyleRole::Text }, format!("  {rows:>7}  {passed:>6}  "))
    };
    let body =
        canvas.heading(inside, line(["Schema", "From", "Rows", "Pass"], StyleRole::Dim).then(StyleRole::Dim, "Lint"));
    let theme = canvas.theme;
    let at = cursor.at;
    let item = |index: usize| {
        let entry = &catalogue.entries[index];
        let mut rules: Vec<&str> = entry.findings.iter().map(|(finding, _)| finding.rule).collect();
        rules.sort_unstable();
        let counts: Vec<String> = rules
            .chunk_by(|a, b| a == b)
            .map(|same| if same.len() > 1 { format!("{} ×{}", same[0], same.len()) } else { same[0].into() })
            .collect();
        let findings = if counts.is_empty() {
            Styled::of(StyleRole::Pass, "✓ tight")
        } else {
            Styled::of(StyleRole::Warning, format!("◆ {}", counts.join(", ")))
        };
        let cells = line(
            [&entry.label(), &entry.origin(), &grouped(entry.rows), &percent(entry.passed, entry.rows)],
            StyleRole::Key,
        );
        table_row(cells.join(findings), inside.width, index == at, has_focus, theme)
    };
    canvas.scrolling(body, cursor, catalogue.entries.len(), |index| Target::Pane(Focus::List, Some(index)), item);
}
