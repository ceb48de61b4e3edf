//! The sheet that is open on top of the panes.

use ratatui::layout::{Constraint, Flex, Layout, Rect};
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, Item};
use super::panes::{Look, draw_lines};
use super::wrap::{fit, wrap};
use crate::json::diff::Diff;
use crate::tui::app::{App, Target};
use crate::tui::pane::{Body, Cursor, sides};
use crate::tui::sheets::{Kind, Sheet};
use crate::tui::styled::Styled;
use crate::tui::theme::Ink;

pub fn draw(canvas: &mut Canvas, body: Rect, app: &mut App) {
    let Some(sheet) = &mut app.sheet else { return };
    let area = match sheet.kind {
        Kind::Help => centred(body, 84, sheet.pane.length() as u16 + 2),
        Kind::Copy(..) => centred(body, 100, 18),
        _ => body,
    };
    canvas.clear(area);
    let inside = canvas.frame(area, true, Target::Sheet(None));
    canvas.styled_title(area, &title(sheet), &sheet.extras.summary);
    match &sheet.pane.body {
        Body::Diff(diff) => draw_diff(canvas, inside, diff, &sheet.extras.sides, &mut sheet.pane.cursor, &app.search),
        _ => draw_lines(
            canvas,
            inside,
            &mut sheet.pane,
            Look { has_focus: !matches!(sheet.kind, Kind::Help), needle: &app.search, rests_whole: true },
            |item| Target::Sheet(Some(item)),
        ),
    }
    canvas.draw_thumbs();
}

fn centred(body: Rect, width: u16, height: u16) -> Rect {
    let [area] = Layout::horizontal([Constraint::Max(width)]).flex(Flex::Center).areas(body);
    let [area] = Layout::vertical([Constraint::Max(height)]).flex(Flex::Center).areas(area);
    area
}

/// The sheet's name, then its choices with the current one marked.
fn title(sheet: &Sheet) -> Styled {
    let (choices, current) = match &sheet.kind {
        Kind::Diff(choices, shown) => (choices.iter().map(|choice| choice.label()).collect(), *shown),
        Kind::Query { on_all_rows } => (vec!["this row", "all rows"], usize::from(*on_all_rows)),
        _ => (Vec::new(), 0),
    };
    choices.into_iter().enumerate().fold(
        Styled::of(Ink::Accent, format!(" {} ", sheet.title)),
        |styled, (place, choice)| match place == current {
            true => styled.then(Ink::Title, format!("[{choice}] ")),
            false => styled.then(Ink::Dim, format!(" {choice}  ")),
        },
    )
}

fn draw_diff(canvas: &mut Canvas, area: Rect, diff: &Diff, headings: &[String; 2], cursor: &mut Cursor, needle: &str) {
    const ROWS: usize = 6;
    let half = (usize::from(area.width).saturating_sub(3) / 2).max(1);
    let heading = Styled::of(Ink::Title, fit(&format!(" {}", headings[0]), half - 1))
        .then(Ink::Border, "│")
        .then(Ink::Title, format!("  {}", headings[1]));
    let (body, theme, at) = (canvas.heading(area, heading), canvas.theme, cursor.at);
    let item = |index: usize| {
        let [left, right] = sides(diff, index).map(|side| wrap(&side, half, ROWS, needle, theme));
        let row = |place: usize| {
            let [left, right] = [&left, &right].map(|side| side.get(place).cloned().unwrap_or_default());
            let mark = Span::styled(if index == at && place == 0 { "▶" } else { " " }, theme.style(Ink::Accent));
            let middle =
                [Span::raw(" ".repeat(half.saturating_sub(left.width()))), Span::styled("│", theme.style(Ink::Border))];
            Line::from_iter([mark].into_iter().chain(left.spans).chain(middle).chain(right.spans))
        };
        Item { rows: (0..left.len().max(right.len())).map(row).collect(), highlight: None }
    };
    canvas.scrolling(body, cursor, diff.pairs.len(), |index| Target::Sheet(Some(index)), item);
}
