//! The Arguments, Schema and Failures panes, and any other pane of lines.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, Item, selection};
use super::wrap::wrap;
use crate::store::{RowView, SeenIn, Store};
use crate::text::{clip, grouped};
use crate::tui::app::{App, Focus, Target};
use crate::tui::pane::Pane;
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;
use crate::tui::views::View;

/// How many rows a long value takes while the cursor is elsewhere.
const ROWS_AT_REST: usize = 2;

pub fn title(focus: Focus, app: &App, store: &Store) -> (String, String) {
    let row = app.row(store);
    let count = |count: usize| if count > 0 { grouped(count) } else { String::new() };
    let shows_result = app.panes.detail.as_ref().is_some_and(|detail| detail.shows_result());
    match focus {
        Focus::Value if shows_result => ("Result".into(), String::new()),
        Focus::Schema if shows_result => ("Output schema".into(), String::new()),
        Focus::Value => (if row.is_some_and(RowView::is_card) { "Card" } else { "Arguments" }.into(), String::new()),
        Focus::Schema
            if row.is_some_and(|row| !row.has_schema() && !row.is_unknown_tool() && row.outcome().is_some()) =>
        {
            ("Result".into(), "(there is no schema)".into())
        }
        Focus::Schema => {
            let origin = row.and_then(RowView::schema_origin).or(app.entry().map(|entry| entry.origin()));
            ("Schema".into(), origin.map(|origin| format!("from {}", end_of_path(&origin))).unwrap_or_default())
        }
        _ if app.views.shown == View::Schemas => {
            ("Lint".into(), count(app.entry().map_or(0, |entry| entry.findings.len())))
        }
        _ => (
            "Failures".into(),
            count(row.map_or(0, |row| {
                [row.verdict()].into_iter().chain(row.output_verdict()).map(|verdict| verdict.failures.len()).sum()
            })),
        ),
    }
}

/// A path's end says more than its start.
fn end_of_path(path: &str) -> String {
    path.char_indices().rev().nth(32).map_or(path.into(), |(at, _)| format!("…{}", &path[at..]))
}

/// Where the row is from.
pub fn provenance(row: RowView) -> Styled {
    let short = end_of_path(&row.source().name);
    let seen = match row.seen().filter(|_| row.tool_kind() == Some(crate::schema::ToolKind::Function)) {
        Some("history") => Some("seen only in history".into()),
        Some(list) => Some(format!("seen in {list}")),
        None => (row.seen_in() == SeenIn::History).then(|| "seen only in a request's history".into()),
    };
    let server = row.server().map(|server| format!("on {server}"));
    let ids = [row.call_id(), row.turn_id(), row.session_id()].map(|id| id.map(|id| clip(&id, 64).into_owned()));
    let facts = [seen, server, row.model().map(String::from), row.time().map(|time| time.to_string())]
        .into_iter()
        .chain(ids)
        .flatten();
    facts.fold(Styled::of(StyleRole::Text, format!(" {short}:{} ", row.line())), |styled, fact| {
        styled.then(StyleRole::Dim, format!("· {fact} "))
    })
}

pub fn draw(canvas: &mut Canvas, inside: Rect, focus: Focus, app: &mut App) {
    let has_focus = app.panes.focus == focus;
    let needle = if has_focus && app.overlay.is_none() { &app.panes.search } else { "" };
    let expands_long_values = app.panes.is_zoomed || focus == Focus::Notes;
    let (Some(detail), options) = (&mut app.panes.detail, PaneOptions { has_focus, needle, expands_long_values })
    else {
        return;
    };
    if focus == Focus::Notes && !has_focus {
        let (pane, places) = detail.brief_notes();
        draw_lines(canvas, inside, pane, options, |item| Target::Pane(focus, Some(places[item])));
    } else if let Some(pane) = detail.pane(focus) {
        draw_lines(canvas, inside, pane, options, |item| Target::Pane(focus, Some(item)));
    }
}

#[derive(Clone, Copy)]
pub struct PaneOptions<'a> {
    pub has_focus: bool,
    pub needle: &'a str,
    /// Whether long values are shown in full without the cursor on them.
    pub expands_long_values: bool,
}

pub fn draw_lines(
    canvas: &mut Canvas,
    area: Rect,
    pane: &mut Pane,
    options: PaneOptions,
    target: impl Fn(usize) -> Target,
) {
    let mut cursor = pane.cursor;
    let theme = canvas.theme;
    let is_tree = pane.tree().is_some();
    let gutter = if is_tree { 2 } else { 1 };
    let item = |index: usize| {
        let (styled, fails) = pane.line(index);
        let is_chosen = index == pane.cursor.at;
        let is_linked = is_chosen && pane.is_linked && !options.has_focus;
        let most = if is_chosen || options.expands_long_values || !is_tree { area.height.into() } else { ROWS_AT_REST };
        let styled = if fails && !styled.parts.iter().any(|(role, _)| *role == StyleRole::Ghost) {
            styled.recoloured(StyleRole::Fail)
        } else {
            styled
        };
        let mut rows = wrap(
            &styled,
            usize::from(area.width).saturating_sub(gutter + usize::from(!is_tree)).max(1),
            most,
            options.needle,
            theme,
        );
        for (place, row) in rows.iter_mut().enumerate() {
            let mark = if fails && place == 0 { "✗ " } else { &"  "[..gutter] };
            *row = Line::from_iter(
                [Span::styled(mark, theme.style(StyleRole::Fail))].into_iter().chain(row.spans.drain(..)),
            );
        }
        let link = is_linked.then_some(if fails { StyleRole::Fault } else { StyleRole::Link });
        Item { rows, highlight: link.or(selection(is_chosen && options.has_focus, true)) }
    };
    canvas.scrolling(area, &mut cursor, pane.length(), target, item);
    pane.cursor = cursor;
}
