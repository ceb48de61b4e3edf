//! The overlay that is open on top of the panes.

use ratatui::layout::{Constraint, Flex, Layout, Rect};
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, Item};
use super::panes::{Look, draw_lines};
use super::wrap::{fit, wrap};
use crate::json::diff::Diff;
use crate::tui::app::{App, Target};
use crate::tui::overlays::{Kind, Overlay};
use crate::tui::pane::{Body, Cursor, sides};
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;

pub fn draw(canvas: &mut Canvas, body: Rect, app: &mut App) {
    let Some(overlay) = &mut app.overlay else { return };
    let area = match overlay.kind {
        Kind::Help => centred(body, 84, overlay.pane.length() as u16 + 2),
        Kind::Copy(ref items, _) => centred(body, 100, items.len() as u16 + 2),
        // A short diff leaves the rest of the screen in view. Each of its lines may wrap once.
        Kind::Diff(..) => centred(body, body.width, u16::try_from(2 * overlay.pane.length() + 3).unwrap_or(u16::MAX)),
        _ => body,
    };
    canvas.clear(area);
    let inside = canvas.frame(area, true, Target::Overlay(None));
    canvas.styled_title(area, &title(overlay), &overlay.extras.summary);
    match &overlay.pane.body {
        Body::Diff(diff) => {
            draw_diff(canvas, inside, diff, &overlay.extras.sides, &mut overlay.pane.cursor, &app.search)
        }
        _ => draw_lines(
            canvas,
            inside,
            &mut overlay.pane,
            Look { has_focus: !matches!(overlay.kind, Kind::Help), needle: &app.search, rests_whole: true },
            |item| Target::Overlay(Some(item)),
        ),
    }
    canvas.draw_thumbs();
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

fn draw_diff(canvas: &mut Canvas, area: Rect, diff: &Diff, headings: &[String; 2], cursor: &mut Cursor, needle: &str) {
    const ROWS: usize = 6;
    let half = (usize::from(area.width).saturating_sub(3) / 2).max(1);
    let heading = Styled::of(StyleRole::Title, fit(&format!(" {}", headings[0]), half - 1))
        .then(StyleRole::Border, "│")
        .then(StyleRole::Title, format!("  {}", headings[1]));
    let (body, theme, at) = (canvas.heading(area, heading), canvas.theme, cursor.at);
    let item = |index: usize| {
        let [left, right] = sides(diff, index).map(|side| wrap(&side, half, ROWS, needle, theme));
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
    canvas.scrolling(body, cursor, diff.pairs.len(), |index| Target::Overlay(Some(index)), item);
}
