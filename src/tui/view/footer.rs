//! The bottom line, which holds the prompt or the hints, and the messages above it.

use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::canvas::Canvas;
use super::header::gauge;
use super::wrap::wrap;
use crate::store::Store;
use crate::tui::app::{App, Focus, Prompt, PromptKind, View};
use crate::tui::keymap::{Action, key_for};
use crate::tui::overlays::Kind;
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;

/// Messages get rows of their own, so that they are never cut short.
pub fn alerts(app: &App, store: &Store, width: u16, canvas: &Canvas) -> Vec<Line<'static>> {
    let mut alerts = Vec::new();
    alerts.extend(store.spool.write_error().map(|why| Styled::of(StyleRole::Warning, format!(" {why}"))));
    alerts.extend(
        app.schema_error
            .iter()
            .map(|why| Styled::of(StyleRole::Fail, " The last good schema stays. ").then(StyleRole::Text, why)),
    );
    alerts.extend(app.toast.iter().map(|(role, text)| Styled::of(*role, format!(" {text}"))));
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
    if let Some(progress) = app.work.iter().find_map(|work| work.progress.filter(|progress| *progress > 0.0)) {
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

/// The most useful come first, since a narrow screen drops the rest.
fn hints(app: &App, store: &Store) -> Vec<(Action, &'static str)> {
    use Action::*;
    let (tab, next) = (NextPane(true), NextFailure(true));
    let mut hints = match (app.overlay.as_ref().map(|overlay| &overlay.kind), app.view, app.focus) {
        (Some(Kind::Diff(choices, _)), ..) if choices.len() > 1 => {
            vec![(Diff, "compare with the next"), (Find, "search"), (Back, "close")]
        }
        (Some(Kind::Copy(_, true)), ..) => vec![(Open, "save"), (Copy, "copy"), (Back, "close")],
        (Some(Kind::Copy(..)), ..) => vec![(Open, "copy"), (Save, "save to a file"), (Back, "close")],
        (Some(Kind::Raw | Kind::Result), ..) => {
            vec![(Copy, "copy"), (Save, "save"), (Find, "search"), (Back, "close")]
        }
        (Some(_), ..) => {
            vec![(Move(crate::tui::keymap::Motion::Lines(1)), "scroll"), (Find, "search"), (Back, "close")]
        }
        (None, _, Focus::Value | Focus::Schema) => vec![
            (tab, "pane"),
            (Fold, "fold"),
            (Find, "search"),
            (Zoom, "zoom"),
            (Copy, "copy"),
            (Edit, "edit schema"),
            (Back, "back"),
        ],
        (None, View::Calls, _) => vec![
            (next, "next failure"),
            (Timeline, "conversation"),
            (Result, "result"),
            (tab, "pane"),
            (Find, "filter"),
            (Diff, "diff"),
            (Show(View::Drift), "drift"),
            (Copy, "copy"),
            (Edit, "edit schema"),
            (Query, "JSONPath"),
            (Raw, "raw"),
            (Quit, "quit"),
        ],
        (None, View::Drift, _) => vec![
            (Open, "its calls"),
            (SplitBy, "split by"),
            (Diff, "diff"),
            (Edit, "edit schema"),
            (Show(View::Calls), "calls"),
            (Show(View::Schemas), "schemas"),
            (Find, "filter"),
        ],
        (None, View::Conversations, _) if app.is_in_timeline() => {
            vec![
                (Back, "back"),
                (next, "next failure"),
                (Open, "in full"),
                (tab, "pane"),
                (Diff, "diff"),
                (Copy, "copy"),
            ]
        }
        (None, View::Conversations, _) => {
            vec![(Open, "timeline"), (Find, "filter"), (tab, "pane"), (Show(View::Calls), "calls")]
        }
        (None, View::Schemas, _) => vec![
            (Open, "its calls"),
            (tab, "pane"),
            (Edit, "edit"),
            (Diff, "diff versions"),
            (Show(View::Calls), "calls"),
        ],
    };
    if app.overlay.is_none() && store.flips().flipped() > 0 && !app.filter_text.contains("flipped") {
        hints.insert(0, (Flipped, "flipped rows"));
    }
    if app.overlay.is_none() && app.focus == Focus::List && !app.filter.is_empty() && !app.is_in_timeline() {
        hints.insert(0, (Back, if app.came_from.is_some() { "back" } else { "clear filter" }));
    }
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
