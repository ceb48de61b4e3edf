//! The bottom line, which holds the prompt or the hints, and the messages above it.

use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::canvas::Canvas;
use super::header::gauge;
use super::wrap::wrap;
use crate::store::Store;
use crate::tui::app::{App, Focus, Prompt, PromptKind};
use crate::tui::keymap::{Action, Motion, key_for};
use crate::tui::overlays::{Kind, Overlay};
use crate::tui::pane::Body;
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;
use crate::tui::views::Hints;

/// Messages get rows of their own, so that they are never cut short.
pub fn alerts(app: &App, store: &Store, width: u16, canvas: &Canvas) -> Vec<Line<'static>> {
    let mut alerts = Vec::new();
    alerts.extend(store.spool.write_error().map(|why| Styled::of(StyleRole::Warning, format!(" {why}"))));
    alerts.extend(
        app.alerts
            .schema_error
            .iter()
            .map(|why| Styled::of(StyleRole::Fail, " The last good schema stays. ").then(StyleRole::Text, why)),
    );
    alerts.extend(app.alerts.toast.iter().map(|(role, text)| Styled::of(*role, format!(" {text}"))));
    if let Some((terms, chosen)) = app
        .filter_prompt
        .choices()
        .filter(|_| app.prompt.as_ref().is_some_and(|prompt| matches!(prompt.kind, PromptKind::Filter(_))))
    {
        let shown = terms.iter().enumerate().skip(chosen.saturating_sub(3)).take(12);
        alerts.push(shown.fold(Styled::default(), |styled, (place, term)| {
            styled.then(if place == chosen { StyleRole::Accent } else { StyleRole::Dim }, format!(" {term} "))
        }));
    }
    let error = app.prompt.as_ref().and_then(|prompt| Some((prompt, prompt.error.as_ref()?)));
    alerts.extend(error.map(|(prompt, error)| {
        match prompt.kind {
            PromptKind::Search(_) => Styled::of(StyleRole::Warning, format!(" {}", error.message)),
            _ => Styled::of(StyleRole::Fail, format!(" At character {}: ", error.at + 1))
                .then(StyleRole::Text, &error.message),
        }
    }));
    alerts.into_iter().flat_map(|alert| wrap(&alert.hanging(1), width.into(), 3, "", canvas.theme)).collect()
}

/// Returns where the terminal's cursor goes, if something is being typed.
pub fn draw(canvas: &mut Canvas, mut area: Rect, app: &App, store: &Store) -> Option<Position> {
    if let Some(progress) = app.jobs.progress() {
        area.width -=
            canvas.text_right(area, &Styled::of(StyleRole::Text, " ").join(gauge(progress)).then(StyleRole::Text, " "));
    }
    match &app.prompt {
        Some(prompt) => draw_prompt(canvas, area, prompt),
        None => {
            canvas.text(area, &hint_line(&hints(app, store), area.width.into()));
            None
        }
    }
}

fn draw_prompt(canvas: &mut Canvas, area: Rect, prompt: &Prompt) -> Option<Position> {
    let (label, help) = match prompt.kind {
        PromptKind::Filter(_) => (" filter ", "text, or gate: tool: cause: … · Tab completes · Ctrl-P earlier "),
        PromptKind::Search(_) => (" search ", ""),
        PromptKind::Query => (" JSONPath ", "Tab this row or all · Enter go to it · Esc close "),
    };
    let (start, text) = (label.len() as u16, prompt.input.value());
    let room = area.width.checked_sub(start + 1)?;
    if usize::from(room) > text.width() + help.width() + 2 {
        canvas.text_right(area, &Styled::of(StyleRole::Dim, help));
    }
    let scroll = prompt.input.visual_scroll(room.into());
    let fault = prompt.error.as_ref().filter(|_| !matches!(prompt.kind, PromptKind::Search(_))).map(|error| error.at);
    let typed = text.chars().chain([' ']).enumerate().skip(scroll);
    canvas.text(
        area,
        &typed.fold(Styled::of(StyleRole::Accent, label), |styled, (at, character)| {
            styled.then(if fault == Some(at) { StyleRole::Fault } else { StyleRole::Text }, character)
        }),
    );
    Some(Position::new(area.x + start + (prompt.input.visual_cursor().saturating_sub(scroll) as u16).min(room), area.y))
}

fn hints(app: &App, store: &Store) -> Hints {
    use Action::*;
    let mut hints = match (&app.overlay, app.panes.focus) {
        (Some(overlay), _) => return overlay_hints(overlay),
        (None, Focus::Value | Focus::Schema) => vec![
            (NextPane(true), "pane"),
            (Fold, "fold"),
            (Find, "search"),
            (Zoom, "zoom"),
            (Copy, "copy"),
            (Edit, "edit schema"),
            (Back, "back"),
        ],
        (None, _) => app.views.current().hints(),
    };
    if store.flips().flipped() > 0 && !app.filter.text.contains("flipped") {
        hints.insert(0, (Flipped, "flipped rows"));
    }
    if app.panes.focus == Focus::List && !(app.trail.is_empty() && app.filter.parsed.is_empty()) {
        hints.insert(0, (Back, if app.trail.is_empty() { "clear filter" } else { "back" }));
    }
    hints
}

fn overlay_hints(overlay: &Overlay) -> Hints {
    use Action::*;
    let mut hints = match &overlay.kind {
        Kind::Diff(choices, _) if choices.len() > 1 => vec![(Diff, "compare with the next"), (Find, "search")],
        Kind::Copy(_, true) => vec![(Open, "save"), (Copy, "copy")],
        Kind::Copy(..) => vec![(Open, "copy"), (Save, "save to a file")],
        _ if overlay.extras.text.is_some() => vec![(Save, "save"), (Copy, "copy"), (Find, "search")],
        _ => vec![(Move(Motion::Lines(1)), "scroll"), (Find, "search")],
    };
    if matches!(&overlay.pane.body, Body::Diff(diff) if diff.has_folds()) {
        hints.push((Fold, "unfold"));
    }
    hints.push((Back, "close"));
    hints
}

fn hint_line(hints: &[(Action, &str)], width: usize) -> Styled {
    let hint = |(action, label): &(Action, &str)| {
        Styled::of(StyleRole::Accent, format!(" {}", key_for(*action))).then(StyleRole::Dim, format!(" {label} "))
    };
    let help = hint(&(Action::Help, "help"));
    let mut used = help.plain().width();
    hints
        .iter()
        .map(hint)
        .take_while(|hint| (used += hint.plain().width(), used <= width).1)
        .fold(Styled::default(), Styled::join)
        .join(help)
}
