//! Draws the app. Each file draws one part of the screen.

mod calls;
mod canvas;
mod drift;
mod footer;
mod header;
mod overlay;
mod panes;
mod schemas;
mod wrap;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect, Spacing};

use super::app::{App, Focus, Target, View};
use super::styled::Styled;
use super::theme::StyleRole;
use crate::store::{Status, Store};
pub(super) use calls::{result_word, row_summary};
pub(super) use canvas::{Canvas, table_row};
pub(super) use wrap::{fit, fit_end, one_line};

/// From this width the three panes stand side by side.
const WIDE: u16 = 110;
/// The rows that are kept for the panes when they stand side by side, and when they are stacked.
const PANES_NEED: (u16, u16) = (20, 26);
/// Below this there is room for one pane only.
const SMALLEST: (u16, u16) = (48, 14);

/// A status as a glyph and a word, always of the same width.
pub fn status_badge(status: Status) -> Styled {
    let (glyph, role) = status_look(status);
    let badge = format!("{glyph} {}{}", status.word(), if status == Status::Breach { " " } else { "" });
    let padding = " ".repeat(11 - badge.chars().count());
    Styled::of(role, badge).then(StyleRole::Text, padding)
}

fn status_look(status: Status) -> (&'static str, StyleRole) {
    match status {
        Status::Pass => ("✓", StyleRole::Pass),
        Status::Fail => ("✗", StyleRole::Fail),
        Status::Breach => ("▲", StyleRole::Breach),
        Status::Unchecked => ("?", StyleRole::Unchecked),
        Status::Answer => ("?", StyleRole::Dim),
        Status::Arriving | Status::Withdrawn => ("…", StyleRole::Dim),
        Status::Damaged | Status::Error => ("■", StyleRole::Warning),
    }
}

pub fn draw(frame: &mut Frame, app: &mut App, store: &Store) {
    let (area, theme) = (frame.area(), app.theme.clone());
    let mut canvas = Canvas { buffer: frame.buffer_mut(), theme: &theme, targets: Vec::new(), thumbs: Vec::new() };
    canvas.buffer.set_style(area, theme.style(StyleRole::Text));
    let alerts = footer::alerts(app, store, area.width, &canvas);
    let [top, body, above_hints, bottom] =
        Layout::vertical([Length(1), Fill(1), Length(alerts.len() as u16), Length(1)]).areas(area);
    header::draw(&mut canvas, top, app, store);

    let mut places = arrange(body, app);
    // The pane with the focus goes last, so that its border is whole.
    places.sort_by_key(|(focus, _)| *focus == app.focus);
    for (focus, area) in &places {
        match (focus, app.view) {
            (Focus::List, View::Calls) => calls::draw(&mut canvas, *area, app, store),
            (Focus::List, View::Drift) => drift::draw(&mut canvas, *area, app),
            (Focus::List, View::Schemas) => schemas::draw(&mut canvas, *area, app),
            (Focus::List, View::Conversations) => {
                let inside = canvas.frame(*area, app.focus == Focus::List, Target::Pane(Focus::List, None));
                app.conversations.draw(&mut canvas, inside, app.focus == Focus::List, store);
            }
            _ => panes::draw(&mut canvas, *area, *focus, app),
        }
    }
    for (focus, area) in &places {
        canvas.title(*area, &title(*focus, app, store), &counter(*focus, app), *focus == app.focus);
    }
    if let Some(row) = app.row(store) {
        canvas.caption(body, &panes::provenance(row));
    }
    canvas.draw_thumbs();
    overlay::draw(&mut canvas, body, app);
    canvas.lines(above_hints, &alerts);
    let cursor = footer::draw(&mut canvas, bottom, app, store);
    app.targets = canvas.targets;
    if let Some(position) = cursor {
        frame.set_cursor_position(position);
    }
}

fn title(focus: Focus, app: &App, store: &Store) -> (String, String) {
    match (focus, app.view) {
        (Focus::List, View::Calls) => ("Calls".into(), filter_note(app)),
        (Focus::List, View::Drift) => drift::title(app),
        (Focus::List, View::Schemas) => ("Schemas".into(), String::new()),
        (Focus::List, View::Conversations) if app.is_in_timeline() => app.conversations.title(),
        (Focus::List, View::Conversations) => (app.conversations.title().0, filter_note(app)),
        _ => panes::title(focus, app, store),
    }
}

fn filter_note(app: &App) -> String {
    if app.filter.is_empty() { String::new() } else { format!("/ {}", app.filter_text.trim()) }
}

fn counter(focus: Focus, app: &mut App) -> String {
    use crate::text::grouped;
    match (focus, app.list_cursor()) {
        (Focus::List, (cursor, length @ 1..)) => format!("{} of {}", grouped(cursor.at + 1), grouped(length)),
        _ => String::new(),
    }
}

/// Where each pane goes. Neighbours share a border.
fn arrange(body: Rect, app: &mut App) -> Vec<(Focus, Rect)> {
    if app.is_zoomed || app.detail.is_none() || body.width < SMALLEST.0 || body.height + 2 < SMALLEST.1 {
        return vec![(app.focus, body)];
    }
    let shared = Spacing::Overlap(1);
    let has_heading = u16::from(!app.is_in_timeline());
    let (is_wide, is_schemas) = (body.width >= WIDE, app.view == View::Schemas);
    let most = if is_wide { body.height * 45 / 100 } else { body.height * 38 / 100 };
    // On a tall screen the panes need only part of the height, and the list takes the rest.
    let most = most.max(body.height.saturating_sub(if is_wide { PANES_NEED.0 } else { PANES_NEED.1 }));
    let most = if app.is_in_timeline() { most.max(body.height / 2) } else { most };
    // The list of calls keeps its height as rows come and go, so that the panes stand still.
    let wanted = if app.view == View::Calls { app.list.known.max(3) } else { app.list_cursor().1 };
    let list_height = most.min(u16::try_from(wanted).unwrap_or(most).saturating_add(2 + has_heading));
    let [list, rest] = Layout::vertical([Length(list_height), Fill(1)]).spacing(shared.clone()).areas(body);
    let (value, schema, notes) = if is_wide && !is_schemas {
        let [value, schema, notes] = Layout::horizontal([Fill(30), Fill(33), Fill(37)]).spacing(shared).areas(rest);
        (Some(value), schema, notes)
    } else if is_schemas {
        let [schema, notes] = Layout::horizontal([Fill(1), Fill(1)]).spacing(shared).areas(rest);
        (None, schema, notes)
    } else {
        let [upper, notes] = Layout::vertical([Fill(9), Fill(7)]).spacing(shared.clone()).areas(rest);
        let [value, schema] = Layout::horizontal([Fill(1), Fill(1)]).spacing(shared).areas(upper);
        (Some(value), schema, notes)
    };
    [(Focus::List, Some(list)), (Focus::Value, value), (Focus::Schema, Some(schema)), (Focus::Notes, Some(notes))]
        .into_iter()
        .filter_map(|(focus, area)| Some((focus, area?)))
        .collect()
}
