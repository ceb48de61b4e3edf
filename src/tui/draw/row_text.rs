//! What any list says of a row.

use super::wrap::one_line;
use crate::formats::tool_names::delivers_the_answer;
use crate::json::{Kind, Tape};
use crate::review::host::HostAction;
use crate::secrets::Mask;
use crate::store::{RowView, Status};
use crate::text::clip;
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;

/// A status as a glyph and a word, always of the same width.
pub fn status_badge(status: Status) -> Styled {
    let (glyph, role) = status_look(status);
    let badge = format!("{glyph} {}{}", status.word(), if status == Status::Breach { " " } else { "" });
    let padding = " ".repeat(11 - badge.chars().count());
    Styled::of(role, badge).then(StyleRole::Text, padding)
}

pub(super) fn status_look(status: Status) -> (&'static str, StyleRole) {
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

/// What went wrong, or else the arguments, on one line.
pub fn row_summary(row: RowView, room: usize) -> (StyleRole, String) {
    match row.status() {
        Status::Fail | Status::Breach => (StyleRole::Text, row.headline(4)),
        Status::Damaged | Status::Error => (StyleRole::Warning, Mask::default().excerpt(&row.text_start())),
        _ if let Some(reply) = row.has_host_error().then(|| row.reply()).flatten() => {
            (StyleRole::Warning, one_line(&row.mask().excerpt(&reply.text)))
        }
        _ => arguments_summary(row, room),
    }
}

/// The arguments or the answer, on one line.
pub fn arguments_summary(row: RowView, room: usize) -> (StyleRole, String) {
    let text = row.text_start();
    let mut tape = Tape::default();
    let Some(value) = tape.parse(row.verdict().validated_part(&text)).ok().filter(|value| value.is_object()) else {
        return (StyleRole::Dim, one_line(&clip(&text, room + 1)));
    };
    let mut summary = String::new();
    for (key, value) in value.members() {
        if summary.len() > 2 * room {
            break;
        }
        let shown = if value.kind() == Kind::String { clip(&value.str(), 48).into_owned() } else { value.preview() };
        summary.extend([if summary.is_empty() { "" } else { "  " }, &key.str(), "=", &shown]);
    }
    (StyleRole::Dim, summary)
}

/// What the host did.
pub fn result_word(row: RowView) -> (StyleRole, &'static str) {
    match HostAction::of(row) {
        _ if row.is_card() || row.status().is_notice() => (StyleRole::Dim, ""),
        Some(action @ (HostAction::Ran | HostAction::LikelyRan)) if row.status().is_failed() => {
            (StyleRole::Fail, action.word())
        }
        Some(action @ HostAction::Error) => (StyleRole::Warning, action.word()),
        Some(action) => (StyleRole::Dim, action.word()),
        None if delivers_the_answer(row.name()) => (StyleRole::Dim, ""),
        None if row.turn_has_ended() => (StyleRole::Warning, "no result"),
        // The log cannot show whether one is still to come.
        None => (StyleRole::Dim, "no result"),
    }
}
