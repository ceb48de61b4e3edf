//! The top line: the views, the log, and the totals.

use ratatui::layout::Rect;

use super::canvas::Canvas;
use super::status_look;
use crate::store::{Status, Store};
use crate::text::grouped;
use crate::tui::app::{App, Target, View};
use crate::tui::keymap::{Action, key_for};
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;

const TABS: [(View, &str); 4] = [
    (View::Calls, "Calls"),
    (View::Drift, "Drift"),
    (View::Schemas, "Schemas"),
    (View::Conversations, "Conversations"),
];
/// The width of all the tabs.
const TABS_WIDTH: u16 = 46;

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App, store: &Store) {
    let state = state(app, store);
    let (state_width, full) = (canvas.line(&state, area.width).width() as u16, totals(store, true));
    let room =
        |totals: &Styled| area.width.saturating_sub(canvas.line(totals, area.width).width() as u16 + state_width);
    let totals = if room(&full) > TABS_WIDTH + 12 { full } else { totals(store, false) };
    // The tabs matter more than the log's name and state.
    let has_tabs = room(&totals) + state_width >= TABS_WIDTH;
    let mut rest = Rect { width: area.width - canvas.text_right(area, &totals), ..area };
    let end = rest.right();
    let mut put = |canvas: &mut Canvas, styled: &Styled, reserved: u16| {
        let width = canvas.text(Rect { width: rest.width.saturating_sub(reserved), ..rest }, styled).min(rest.width);
        let taken = Rect { width, ..rest };
        rest.x += width;
        rest.width -= width;
        taken
    };
    for (view, name) in TABS.into_iter().filter(|_| has_tabs) {
        let role = if view == app.view { StyleRole::Accent } else { StyleRole::Dim };
        let taken = put(canvas, &Styled::of(role, format!(" {} {name} ", key_for(Action::Show(view)))), 0);
        if view == app.view {
            canvas.highlight(taken, StyleRole::Selection);
        }
        canvas.targets.push((taken, Target::Tab(view)));
    }
    let names = match &app.feed.names[..] {
        [only] => {
            std::path::Path::new(only).file_name().map_or(only.clone(), |name| name.to_string_lossy().into_owned())
        }
        several => format!("{} logs", several.len()),
    };
    let name = put(
        canvas,
        &Styled::of(StyleRole::Title, format!("{}{names}", if has_tabs { "  " } else { " " })),
        state_width + 1,
    );
    if name.right() + state_width <= end {
        put(canvas, &state, 0);
    }
}

pub fn gauge(ratio: f64) -> Styled {
    const CELLS: usize = 10;
    let done = ((ratio * CELLS as f64) as usize).min(CELLS);
    Styled::of(StyleRole::Accent, "━".repeat(done))
        .then(StyleRole::Border, "─".repeat(CELLS - done))
        .then(StyleRole::Dim, format!(" {:.0}%", 100.0 * ratio))
}

fn state(app: &App, store: &Store) -> Styled {
    let (start, flips) = (Styled::of(StyleRole::Dim, " · "), store.flips());
    match app.feed.loading {
        Some(ratio) => start.then(StyleRole::Dim, "loading ").join(gauge(ratio)),
        None if flips.pending > 0 => {
            start.then(StyleRole::Dim, "validating ").join(gauge(1.0 - flips.pending as f64 / flips.rows.max(1) as f64))
        }
        None if app.feed.is_paused => {
            start.then(StyleRole::Warning, format!("paused, {} new", grouped(store.len() - app.list.known)))
        }
        None if !app.feed.is_open => Styled::default(),
        None if store.sources.iter().any(|source| source.is_mid_record) => {
            start.then(StyleRole::Pass, "following").then(StyleRole::Warning, " mid-record")
        }
        None => start.then(StyleRole::Pass, "following"),
    }
}

/// As in the summary of `check`, a breach is one of the failures too.
fn totals(store: &Store, with_words: bool) -> Styled {
    let counts = [
        (Status::Pass, store.count(Status::Pass), "pass"),
        (Status::Fail, store.count(Status::Fail) + store.count(Status::Breach), "fail"),
        (Status::Breach, store.count(Status::Breach), "breach"),
        (Status::Unchecked, store.count(Status::Unchecked), "unchecked"),
        (Status::Answer, store.count(Status::Answer), "no card schema"),
        (Status::Damaged, store.count(Status::Damaged), "damaged"),
        (Status::Error, store.count(Status::Error), "error"),
    ];
    let host_errors = (("↳", StyleRole::Warning), store.table().host_errors(), "host error");
    let counts =
        counts.into_iter().map(|(status, count, word)| (status_look(status), count, word)).chain([host_errors]);
    counts.filter(|(_, count, _)| *count > 0).fold(Styled::default(), |styled, ((glyph, role), count, word)| {
        let text =
            if with_words { format!(" {} {word} ", grouped(count)) } else { format!(" {glyph} {} ", grouped(count)) };
        styled.then(role, text)
    })
}
