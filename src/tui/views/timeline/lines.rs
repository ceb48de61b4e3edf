//! Draws a timeline, one line for each event.

use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use super::events::Timeline;
use crate::ids::Id;
use crate::review::host;
use crate::review::value_origin::{find_whole, text_of};
use crate::secrets::Mask;
use crate::store::{RowView, Speaker, Store, TimelineEvent};
use crate::text::{clip, grouped};
use crate::tui::app::{Focus, Target};
use crate::tui::draw::{Canvas, arguments_summary, fit, one_line, result_word, row_summary, status_badge, table_row};
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;

const WHO: usize = 13;

pub(super) fn draw(canvas: &mut Canvas, inside: Rect, timeline: &mut Timeline, has_focus: bool, store: &Store) {
    let (mut cursor, theme) = (timeline.cursor, canvas.theme);
    let has_times = inside.width >= 70 && timeline.entries.last().is_some_and(|entry| entry.time.is_some());
    // A credential that has its name in a call may stand without it in a message.
    let mask = timeline.row().map(|row| store.row(row).mask()).unwrap_or_default();
    let item = |place: usize| {
        let time = timeline.entries[place].time.and_then(|time| jiff::Timestamp::from_millisecond(time.get()).ok());
        let time =
            fit(&time.map(|time| time.strftime("%T").to_string()).unwrap_or_default(), if has_times { 10 } else { 0 });
        let room = usize::from(inside.width).saturating_sub(2 + time.len());
        let line = Styled::of(StyleRole::Dim, time).join(line(timeline, place, room, &mask, store));
        table_row(line, inside.width, place == timeline.cursor.at, has_focus, theme)
    };
    canvas.scrolling(inside, &mut cursor, timeline.entries.len(), |place| Target::Pane(Focus::List, Some(place)), item);
    timeline.cursor = cursor;
}

fn line(timeline: &Timeline, place: usize, room: usize, mask: &Mask, store: &Store) -> Styled {
    let event = timeline.entries[place].event;
    let origin = timeline.origin.as_ref().filter(|origin| origin.places.binary_search(&place).is_ok());
    let text = |role: StyleRole, mask: &Mask| {
        with_value(&text_of(event, store).unwrap_or_default(), origin.map(|origin| origin.value.as_str()), role, mask)
    };
    match event {
        TimelineEvent::Message(Speaker::User, _) => {
            Styled::of(StyleRole::Accent, fit("user", WHO)).join(text(StyleRole::Title, mask))
        }
        TimelineEvent::Message(Speaker::Model, _) => {
            Styled::of(StyleRole::Dim, fit("model", WHO)).join(text(StyleRole::Text, mask))
        }
        TimelineEvent::Message(Speaker::System, _) => {
            Styled::of(StyleRole::Dim, fit("▸ system", WHO)).join(text(StyleRole::Dim, mask))
        }
        TimelineEvent::Row(row) => {
            let row = store.row(row.index());
            call_line(row, &tokens(timeline, place, row), room)
        }
        TimelineEvent::ResultOf(row) => {
            let row = store.row(row.index());
            let (role, word) = result_word(row);
            let took = host::milliseconds_taken(row, timeline.entries[place].time);
            let took = took
                .map(
                    |took| {
                        if took < 1000 { format!("{took} ms  ") } else { format!("{:.1} s  ", took as f64 / 1000.0) }
                    },
                )
                .unwrap_or_default();
            // Parallel calls' results follow them all, so each says whose it is.
            let follows_its_call = place > 0 && timeline.entries[place - 1].event == TimelineEvent::Row(row.id);
            let whose =
                (!follows_its_call).then(|| format!("{} {}: ", row.label(), clip(&arguments_summary(row, 24).1, 24)));
            Styled::of(role, fit(&format!("↳ {word}"), WHO))
                .then(StyleRole::Dim, took + &whose.unwrap_or_default())
                .then(StyleRole::Warning, if row.output_verdict().is_some() { "◆ bad-output  " } else { "" })
                .join(text(StyleRole::Dim, &row.mask()))
        }
    }
}

/// A response's counts, which go on its first row.
fn tokens(timeline: &Timeline, place: usize, row: RowView) -> String {
    let before = timeline.entries[..place].iter().rev().take(100).find_map(|entry| match entry.event {
        TimelineEvent::Row(other) => Some(row.store.row(other.index())),
        _ => None,
    });
    let Some(tokens) = row.tokens().filter(|_| before.is_none_or(|before| !before.is_in_same_response(row))) else {
        return String::new();
    };
    let known = [(tokens.input, "in"), (tokens.output, "out")].into_iter().filter(|(count, _)| *count > 0);
    let counts: Vec<String> = known.map(|(count, word)| format!("{} {word}", grouped(count as usize))).collect();
    format!("  tokens {} ", counts.join(", "))
}

fn call_line(row: RowView, tokens: &str, room: usize) -> Styled {
    /// What a call says matters more than its tokens.
    const LEAST_SUMMARY: usize = 30;
    let is_retry = !row.is_card()
        && row.same_tool(true).next().is_some_and(|before| before.status().is_failed() && before.outcome().is_some());
    let (role, name) =
        if row.is_card() { (StyleRole::Literal, "answer".into()) } else { (StyleRole::Key, row.label()) };
    let start = status_badge(row.status())
        .then(role, format!("  {name}  "))
        .then(StyleRole::Warning, if is_retry { "retry  " } else { "" });
    let room = room.saturating_sub(start.plain().width());
    let tokens = if room >= tokens.len() + LEAST_SUMMARY { tokens } else { "" };
    // The host's error has a line of its own here.
    let (role, summary) = if row.has_host_error() { arguments_summary(row, room) } else { row_summary(row, room) };
    start.then(role, fit(&summary, room - tokens.len())).then(StyleRole::Dim, tokens)
}

/// The start of a text on one line, or the part of it around `value`, with that highlighted.
fn with_value(text: &str, value: Option<&str>, role: StyleRole, mask: &Mask) -> Styled {
    const BEFORE: usize = 30;
    let found = value.and_then(|value| Some((value, find_whole(text, value)?)));
    let Some((value, at)) = found else { return Styled::of(role, one_line(&mask.excerpt(text))) };
    // The text is masked from well before the value, so that a credential there keeps the name that shows it.
    let around =
        &text[text.floor_char_boundary(at.saturating_sub(1000))..text.ceil_char_boundary(at + value.len() + 1000)];
    let masked = one_line(&mask.log_text(around, crate::secrets::MaskScope::Data));
    let Some(at) = find_whole(&masked, value) else { return Styled::of(role, masked) };
    let start = if at > 2 * BEFORE { masked.floor_char_boundary(at - BEFORE) } else { 0 };
    Styled::of(role, format!("{}{}", if start > 0 { "…" } else { "" }, &masked[start..at]))
        .then(StyleRole::Found, value)
        .then(role, &masked[at + value.len()..])
}
