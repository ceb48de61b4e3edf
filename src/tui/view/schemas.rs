//! The Schemas view's table.

use ratatui::layout::{Margin, Rect};
use unicode_width::UnicodeWidthStr;

use super::canvas::{Canvas, table_row};
use super::wrap::fit;
use crate::review::catalogue::Entry;
use crate::text::{grouped, percent};
use crate::tui::app::{App, Focus, Target};
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;

pub fn draw(canvas: &mut Canvas, area: Rect, app: &mut App) {
    let has_focus = app.focus == Focus::List;
    let inside = canvas.frame(area, has_focus, Target::Pane(Focus::List, None));
    let Some(catalogue) = &app.catalogue.value else { return };
    if catalogue.entries.is_empty() {
        let advice =
            Styled::of(StyleRole::Dim, "Give them with --schema FILE or --schema FOLDER, or record the requests too.");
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
        Styled::of(role, fit(label, name))
            .then(StyleRole::Dim, format!("  {}", fit(from, origin)))
            .then(if role == StyleRole::Dim { role } else { StyleRole::Text }, format!("  {rows:>7}  {passed:>6}  "))
    };
    let (body, theme, at) = (
        canvas.heading(inside, line(["schema", "from", "rows", "pass"], StyleRole::Dim).then(StyleRole::Dim, "lint")),
        canvas.theme,
        app.catalogue.cursor.at,
    );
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
    canvas.scrolling(
        body,
        &mut app.catalogue.cursor,
        catalogue.entries.len(),
        |index| Target::Pane(Focus::List, Some(index)),
        item,
    );
}
