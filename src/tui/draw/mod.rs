//! Draws the screen around the current view. Each file draws one part of it.

mod canvas;
mod footer;
mod header;
mod overlay;
mod panes;
mod row_text;
mod wrap;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect, Spacing};

use super::app::{App, Focus, Target};
use super::pane::Cursor;
use super::theme::StyleRole;
use super::views::View;
use crate::store::Store;
use crate::text::grouped;
pub(super) use canvas::{Canvas, table_row};
pub(super) use row_text::{arguments_summary, result_word, row_summary, status_badge};
pub(super) use wrap::{fit, fit_end, one_line};

/// From this width the three panes stand side by side.
const WIDE: u16 = 110;
/// The rows that are kept for the panes when they stand side by side, and when they are stacked.
const PANES_NEED: (u16, u16) = (20, 26);
/// Below this there is room for one pane only.
const SMALLEST: (u16, u16) = (48, 14);

pub fn screen(frame: &mut Frame, app: &mut App, store: &Store) {
    let (area, theme) = (frame.area(), app.theme.clone());
    let mut canvas = Canvas { buffer: frame.buffer_mut(), theme: &theme, targets: Vec::new(), thumbs: Vec::new() };
    canvas.buffer.set_style(area, theme.style(StyleRole::Text));
    let alerts = footer::alerts(app, store, area.width, &canvas);
    let [top, body, above_hints, bottom] =
        Layout::vertical([Length(1), Fill(1), Length(alerts.len() as u16), Length(1)]).areas(area);
    header::draw(&mut canvas, top, app, store);

    let mut places = arrange(body, app);
    // The pane with the focus goes last, so that its border is whole.
    places.sort_by_key(|(focus, _)| *focus == app.panes.focus);
    for (focus, area) in &places {
        let has_focus = *focus == app.panes.focus;
        let inside = canvas.frame(*area, has_focus, Target::Pane(*focus, None));
        match (focus, app.views(store)) {
            (Focus::List, (views, cx)) => views.current_mut().draw(&mut canvas, inside, has_focus, cx),
            _ => panes::draw(&mut canvas, inside, *focus, app),
        }
    }
    for (focus, area) in &places {
        let (title, counter) = match (focus, app.views(store)) {
            (Focus::List, (views, cx)) => (views.current().title(cx), counter(views.current_mut().cursor())),
            _ => (panes::title(*focus, app, store), String::new()),
        };
        canvas.title(*area, &title, &counter, *focus == app.panes.focus);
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

fn counter((cursor, length): (&mut Cursor, usize)) -> String {
    if length == 0 { String::new() } else { format!("{} of {}", grouped(cursor.at + 1), grouped(length)) }
}

/// Where each pane goes. Neighbours share a border.
fn arrange(body: Rect, app: &mut App) -> Vec<(Focus, Rect)> {
    if app.panes.is_zoomed || app.panes.detail.is_none() || body.width < SMALLEST.0 || body.height + 2 < SMALLEST.1 {
        return vec![(app.panes.focus, body)];
    }
    let shared = Spacing::Overlap(1);
    let (is_wide, is_schemas) = (body.width >= WIDE, app.views.shown == View::Schemas);
    let most = if is_wide { body.height * 45 / 100 } else { body.height * 38 / 100 };
    // On a tall screen the panes need only part of the height, and the list takes the rest.
    let most = most.max(body.height.saturating_sub(if is_wide { PANES_NEED.0 } else { PANES_NEED.1 }));
    let most = if app.views.shown == View::Timeline { most.max(body.height / 2) } else { most };
    let list_height = most.min(u16::try_from(app.views.current_mut().height() + 2).unwrap_or(most));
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
