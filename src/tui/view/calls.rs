//! The list of rows.

use ratatui::layout::{Margin, Rect};
use unicode_width::UnicodeWidthStr;

use super::canvas::{Canvas, table_row};
use super::status_badge;
use super::wrap::fit;
use crate::formats::event::Outcome;
use crate::formats::tool_names::delivers_the_answer;
use crate::json::{Kind, Tape};
use crate::secrets::Mask;
use crate::store::{RowView, Status, Store};
use crate::text::{clip, counted, tool_label};
use crate::tui::app::{App, Focus, Target};
use crate::tui::jobs::Slot;
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;

const RESULT: usize = 8;

/// The width of each column that is not always there, or 0.
#[derive(Clone, Copy)]
struct Columns {
    line: usize,
    time: usize,
    turn: usize,
    tool: usize,
    total: usize,
}

pub fn draw(canvas: &mut Canvas, area: Rect, app: &mut App, store: &Store) {
    let has_focus = app.focus == Focus::List;
    let inside = canvas.frame(area, has_focus, Target::Pane(Focus::List, None));
    if app.list.length() == 0 {
        return canvas.paragraphs(inside.inner(Margin::new(2, u16::from(inside.height > 14))), &emptiness(app, store));
    }
    let (total, last) = (usize::from(inside.width), store.row(app.list.row_at(app.list.length() - 1)));
    let current = store.row(app.list.current().unwrap_or(0));
    let columns = Columns {
        line: if total >= 90 { last.line().max(current.line()).to_string().len() } else { 0 },
        time: if total >= 130 && (last.time().or(current.time())).is_some() { 8 } else { 0 },
        turn: if total >= 100 && (last.turn_id().or(current.turn_id())).is_some() { 8 } else { 0 },
        tool: store
            .tools
            .iter()
            .rev()
            .take(500)
            .map(|tool| tool_label(tool.server(), &tool.name).width())
            .max()
            .unwrap_or(0)
            .clamp(4, (total / 5).clamp(4, 30)),
        total,
    };
    let (mut cursor, theme) = (app.list.cursor, canvas.theme);
    let item = |position: usize| {
        let row = store.row(app.list.row_at(position));
        table_row(
            line(row, columns, app.marked == Some(row.index())),
            inside.width,
            position == app.list.cursor.at,
            has_focus,
            theme,
        )
    };
    canvas.scrolling(
        inside,
        &mut cursor,
        app.list.length(),
        |position| Target::Pane(Focus::List, Some(position)),
        item,
    );
    app.list.cursor = cursor;
}

fn line(row: RowView, columns: Columns, is_marked: bool) -> Styled {
    let mut styled = status_badge(row.status()).then(StyleRole::Accent, if is_marked { "*" } else { " " });
    let time = row.time().map(|time| time.strftime("%T").to_string()).unwrap_or_default();
    // Long IDs share their start, so their end tells them apart.
    let turn = row.turn_id().map(|id| match id.char_indices().rev().nth(columns.turn) {
        Some(_) => format!("…{}", &id[id.ceil_char_boundary(id.len() + 1 - columns.turn.max(1))..]),
        None => id.into_owned(),
    });
    let line = format!("{:>width$}", row.line(), width = columns.line);
    for (text, width) in [
        (line.as_str(), if columns.line > 0 { line.len() } else { 0 }),
        (&time, columns.time),
        (&turn.unwrap_or_default(), columns.turn),
    ] {
        styled = styled.then(StyleRole::Dim, if width > 0 { fit(text, width) + "  " } else { String::new() });
    }
    if !row.status().is_notice() {
        styled = styled.then(
            if row.is_card() { StyleRole::Literal } else { StyleRole::Key },
            fit(&row.label(), columns.tool) + "  ",
        );
    }

    let mut tags: Vec<&str> = row.findings().map(|finding| finding.code).filter(|code| *code != "breach").collect();
    tags.splice(0..0, row.has_flipped().then_some("flipped"));
    let tag = match tags.first() {
        Some(code) if columns.total >= 100 => format!(" ◆ {code}{}", if tags.len() > 1 { " +" } else { "" }),
        Some(&"flipped") => " flipped".into(),
        Some(_) => " ◆".into(),
        None => String::new(),
    };
    let (result_role, result) = result(row);
    let result = if columns.total >= 60 && !result.is_empty() { format!(" {result:>RESULT$} ") } else { String::new() };
    let room = columns.total.saturating_sub(2 + styled.plain().width() + tag.width() + result.width());
    let (role, summary) = summary(row, room);
    styled.then(role, fit(&summary, room)).then(StyleRole::Warning, tag).then(result_role, result)
}

fn summary(row: RowView, room: usize) -> (StyleRole, String) {
    let text = row.text_start();
    match row.status() {
        Status::Fail | Status::Breach => return (StyleRole::Text, row.headline(4)),
        Status::Damaged | Status::Error => return (StyleRole::Warning, Mask::default().excerpt(&text)),
        _ => {}
    }
    let mut tape = Tape::default();
    let Some(value) = tape.parse(row.verdict().validated_part(&text)).ok().filter(|value| value.is_object()) else {
        return (StyleRole::Dim, clip(&text, room + 1).split_whitespace().collect::<Vec<_>>().join(" "));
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

fn result(row: RowView) -> (StyleRole, &'static str) {
    match (row.outcome(), row.outcome_word().unwrap_or_default()) {
        _ if row.is_card() || row.status().is_notice() => (StyleRole::Dim, ""),
        (Some(Outcome::Success), word) if row.status() == Status::Breach => (StyleRole::Fail, word),
        (Some(Outcome::Error), word) => (StyleRole::Warning, word),
        (Some(_), word) => (StyleRole::Dim, word),
        (None, _) if delivers_the_answer(row.name()) => (StyleRole::Dim, ""),
        (None, _) if row.turn_has_ended() => (StyleRole::Warning, "none"),
        (None, _) => (StyleRole::Accent, "waiting"),
    }
}

fn emptiness(app: &App, store: &Store) -> Vec<Styled> {
    let say = |role, text: &str| Styled::of(role, text);
    let known: u64 = store.sources.iter().map(|source| source.counts.known).sum();
    let names = app.feed.names.join(", ");
    let heading = match () {
        _ if app.is_working(Slot::Filter) || (app.feed.loading.is_some() && app.filter.is_empty()) => {
            return Vec::new();
        }
        _ if !app.filter.is_empty() => {
            return vec![
                say(StyleRole::Title, "No row matches the filter."),
                say(StyleRole::Dim, "Esc clears it, and / changes it."),
            ];
        }
        _ if let Some(advice) = store.advice_on_spans() => {
            return vec![say(StyleRole::Title, "No calls or answers yet."), say(StyleRole::Warning, &advice)];
        }
        _ if known > 0 => {
            let waiting = if app.feed.is_open { " They will show here as they come." } else { "" };
            return vec![
                say(StyleRole::Title, "No calls or answers yet."),
                say(
                    StyleRole::Dim,
                    &format!("{names} has {} of other kinds.{waiting}", counted(known as usize, "record")),
                ),
            ];
        }
        _ if !app.feed.is_open => format!("{names} ended, and was empty."),
        _ if store.sources.iter().any(|source| source.counts.unknown + source.counts.text_lines > 0) => {
            format!("Waiting for {names}, which has no known record yet.")
        }
        _ => format!("Waiting for {names}, which is empty or does not exist yet."),
    };
    let file = app.feed.names.first().filter(|name| name.contains('.')).map_or("agent.jsonl", |name| name);
    vec![
        say(StyleRole::Title, &heading),
        Styled::default(),
        say(StyleRole::Text, "To record an application, run this in another terminal:"),
        Styled::default(),
        say(StyleRole::String, &format!("    driftgate record -o {} -- YOUR_COMMAND", shell_words::quote(file))),
        Styled::default(),
        say(StyleRole::Dim, "For an MCP server, add --mcp. To look around first, run driftgate --demo."),
    ]
}
