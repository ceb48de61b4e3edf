//! The overlay that is open on top of the panes.

use ratatui::layout::{Constraint, Flex, Layout, Margin, Rect, Spacing};
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, Item};
use super::panes::{PaneOptions, draw_lines};
use super::wrap::{fit, wrap};
use crate::text::clip;
use crate::tui::app::{App, Target};
use crate::tui::diff_lines::DiffLines;
use crate::tui::overlays::copy::CopyItem;
use crate::tui::overlays::{Kind, Overlay};
use crate::tui::pane::{Body, Cursor};
use crate::tui::styled::{Styled, document_lines};
use crate::tui::theme::StyleRole;

/// How many rows of the screen one line of a diff may wrap to.
const DIFF_ROWS: usize = 6;

pub fn draw(canvas: &mut Canvas, body: Rect, app: &mut App) {
    let Some(overlay) = &mut app.overlay else { return };
    let mut area = place(overlay, body, canvas);
    canvas.clear(area);
    if let Kind::Copy(items, _) = &overlay.kind {
        let columns = Layout::horizontal([Constraint::Length(24), Constraint::Fill(1)]);
        let [menu, preview] = columns.spacing(Spacing::Overlap(1)).areas(area);
        draw_preview(canvas, preview, &items[overlay.pane.cursor.at]);
        area = menu;
    }
    let inside = canvas.frame(area, true, Target::Overlay(None));
    canvas.styled_title(area, &title(overlay), &overlay.extras.summary);
    let notes = Constraint::Length(overlay.extras.notes.len() as u16);
    let [above, inside] = Layout::vertical([notes, Constraint::Fill(1)]).areas(inside);
    above.inner(Margin::new(1, 0)).rows().zip(&overlay.extras.notes).for_each(|(row, note)| _ = canvas.text(row, note));
    let needle = &app.panes.search;
    match &overlay.pane.body {
        Body::Diff(diff) => draw_diff(canvas, inside, diff, &overlay.extras.sides, &mut overlay.pane.cursor, needle),
        _ => {
            let options =
                PaneOptions { has_focus: !matches!(overlay.kind, Kind::Help), needle, expands_long_values: true };
            draw_lines(canvas, inside, &mut overlay.pane, options, |item| Target::Overlay(Some(item)));
        }
    }
    canvas.draw_thumbs();
}

/// An overlay with little in it leaves the rest of the screen in view.
fn place(overlay: &Overlay, body: Rect, canvas: &Canvas) -> Rect {
    let lines = 0..overlay.pane.length().min(body.height.into());
    let rows = |line: &Styled, width: usize, most: usize| wrap(line, width.max(1), most, "", canvas.theme).len();
    let (width, height) = match (&overlay.kind, &overlay.pane.body) {
        (Kind::Query { .. } | Kind::Raw, _) => return body,
        (Kind::Help, _) => (84, lines.len()),
        (Kind::Copy(..), _) => (100, lines.len().max(10)),
        (_, Body::Diff(diff)) => {
            let of_line = |line| {
                diff.sides(line).iter().map(|side| rows(side, half(body.width.saturating_sub(2)), DIFF_ROWS)).max()
            };
            (body.width, 1 + overlay.extras.notes.len() + lines.filter_map(of_line).sum::<usize>())
        }
        _ => {
            let width = usize::from(body.width.saturating_sub(4));
            (body.width, lines.map(|line| rows(&overlay.pane.line(line).0, width, body.height.into())).sum())
        }
    };
    centred(body, width, u16::try_from(height + 2).unwrap_or(u16::MAX))
}

/// The width of each side of a diff.
fn half(width: u16) -> usize {
    (usize::from(width).saturating_sub(3) / 2).max(1)
}

fn draw_preview(canvas: &mut Canvas, area: Rect, item: &CopyItem) {
    const PREVIEWED: usize = 4000;
    let inside = canvas.frame(area, false, Target::Overlay(None));
    canvas.title(area, &("Preview".into(), String::new()), "", false);
    let lines = document_lines(&clip(&item.text, PREVIEWED));
    canvas.paragraphs(inside.inner(Margin::new(1, 0)), &lines[..lines.len().min(inside.height.into())]);
}

fn centred(body: Rect, width: u16, height: u16) -> Rect {
    let [area] = Layout::horizontal([Constraint::Max(width)]).flex(Flex::Center).areas(body);
    let [area] = Layout::vertical([Constraint::Max(height)]).flex(Flex::Center).areas(area);
    area
}

/// The overlay's name, then its choices with the current one marked.
fn title(overlay: &Overlay) -> Styled {
    let (choices, current) = match &overlay.kind {
        Kind::Diff(choices, shown) => (choices.iter().map(|choice| choice.label()).collect(), *shown),
        Kind::Query { on_all_rows } => (vec!["this row", "all rows"], usize::from(*on_all_rows)),
        _ => (Vec::new(), 0),
    };
    choices.into_iter().enumerate().fold(
        Styled::of(StyleRole::Accent, format!(" {} ", overlay.title)),
        |styled, (place, choice)| match place == current {
            true => styled.then(StyleRole::Title, format!("[{choice}] ")),
            false => styled.then(StyleRole::Dim, format!(" {choice}  ")),
        },
    )
}

fn draw_diff(
    canvas: &mut Canvas,
    area: Rect,
    diff: &DiffLines,
    headings: &[String; 2],
    cursor: &mut Cursor,
    needle: &str,
) {
    let half = half(area.width);
    let heading = Styled::of(StyleRole::Title, fit(&format!(" {}", headings[0]), half - 1))
        .then(StyleRole::Border, "│")
        .then(StyleRole::Title, format!("  {}", headings[1]));
    let body = canvas.heading(area, heading);
    let theme = canvas.theme;
    let at = cursor.at;
    let item = |index: usize| {
        let [left, right] = diff.sides(index).map(|side| wrap(&side, half, DIFF_ROWS, needle, theme));
        let row = |place: usize| {
            let [left, right] = [&left, &right].map(|side| side.get(place).cloned().unwrap_or_default());
            let mark = Span::styled(if index == at && place == 0 { "▶" } else { " " }, theme.style(StyleRole::Accent));
            let middle = [
                Span::raw(" ".repeat(half.saturating_sub(left.width()))),
                Span::styled("│", theme.style(StyleRole::Border)),
            ];
            Line::from_iter([mark].into_iter().chain(left.spans).chain(middle).chain(right.spans))
        };
        Item { rows: (0..left.len().max(right.len())).map(row).collect(), highlight: None }
    };
    canvas.scrolling(body, cursor, diff.length(), |index| Target::Overlay(Some(index)), item);
}
