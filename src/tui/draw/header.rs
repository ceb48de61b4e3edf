//! The top line: the views, the log, and the totals.

use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use super::canvas::Canvas;
use super::row_text::status_look;
use crate::store::{Status, Store};
use crate::text::grouped;
use crate::tui::app::{App, Target};
use crate::tui::keymap::{Action, key_for};
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;
use crate::tui::views::View;

const TABS: [(View, &str); 4] = [
    (View::Calls, "Calls"),
    (View::Drift, "Drift"),
    (View::Schemas, "Schemas"),
    (View::Conversations, "Conversations"),
];
/// The width of all the tabs.
const TABS_WIDTH: u16 = 46;
const LEAST_TOTALS_WIDTH: u16 = 24;

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App, store: &Store) {
    let state = state(app, store);
    let state_width = state.plain().width() as u16;
    // The tabs matter more than the totals, and those more than the log's name and state.
    let has_tabs = area.width >= TABS_WIDTH + LEAST_TOTALS_WIDTH;
    let room = area.width - if has_tabs { TABS_WIDTH } else { 0 };
    let totals = totals(store, room.into(), state_width.into());
    let mut rest = Rect { width: area.width - canvas.text_right(area, &totals), ..area };
    let end = rest.right();
    let mut put = |canvas: &mut Canvas, styled: &Styled, reserved: u16| {
        let width = canvas.text(Rect { width: rest.width.saturating_sub(reserved), ..rest }, styled).min(rest.width);
        let taken = Rect { width, ..rest };
        rest.x += width;
        rest.width -= width;
        taken
    };
    let shown = if app.views.shown == View::Timeline { View::Conversations } else { app.views.shown };
    for (view, name) in TABS.into_iter().filter(|_| has_tabs) {
        let role = if view == shown { StyleRole::Accent } else { StyleRole::Dim };
        let taken = put(canvas, &Styled::of(role, format!(" {} {name} ", key_for(Action::Show(view)))), 0);
        if view == shown {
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
    // A name that is cut to a letter or two says nothing.
    let has_room = end.saturating_sub(area.x + area.width - room + state_width) > 8;
    let name = put(
        canvas,
        &Styled::of(StyleRole::Title, if has_room { format!(" {names}") } else { String::new() }),
        state_width,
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
            start.then(StyleRole::Warning, format!("paused, {} new", grouped(app.views.calls.rows_held_back(store))))
        }
        None if !app.feed.is_open => Styled::default(),
        None if store.sources.iter().any(|source| source.is_mid_record) => {
            start.then(StyleRole::Pass, "following").then(StyleRole::Warning, " mid-record")
        }
        None => start.then(StyleRole::Pass, "following"),
    }
}

/// The totals in words if those leave room for the state, or else as glyphs, as many as fit.
/// As in the summary of `check`, a breach is one of the failures too.
fn totals(store: &Store, room: usize, state_width: usize) -> Styled {
    const NAME_WIDTH: usize = 16;
    let of = |status: Status, word| (status_look(status), store.count(status), word);
    let mut counts = vec![
        of(Status::Pass, "pass"),
        (status_look(Status::Fail), store.count(Status::Fail) + store.count(Status::Breach), "fail"),
        of(Status::Breach, "breach"),
        of(Status::Unchecked, "unchecked"),
        of(Status::Damaged, "damaged"),
        of(Status::Error, "error"),
        (("↳", StyleRole::Warning), store.table().host_errors(), "host error"),
    ];
    let line = |counts: &[((&str, StyleRole), usize, &str)], has_words: bool| {
        counts.iter().filter(|(_, count, _)| *count > 0).fold(
            Styled::default(),
            |styled, ((glyph, role), count, word)| {
                let count = grouped(*count);
                styled.then(*role, if has_words { format!(" {count} {word} ") } else { format!(" {glyph}{count} ") })
            },
        )
    };
    let with_answers = line(&[&counts[..], &[of(Status::Answer, "no card schema")]].concat(), true);
    let in_words = [(with_answers, NAME_WIDTH), (line(&counts, true), 0)];
    if let Some((line, _)) = in_words.into_iter().find(|(line, name)| line.plain().width() + name + state_width <= room)
    {
        return line;
    }
    // The passes give way first, since they call for nothing.
    if line(&counts, false).plain().width() > room {
        counts.remove(0);
    }
    let mut line = line(&counts, false);
    while line.plain().width() > room {
        line.parts.pop();
    }
    line
}
