//! The list of rows.

use ratatui::layout::{Margin, Rect};
use unicode_width::UnicodeWidthStr;

use super::canvas::{Canvas, table_row};
use super::status_badge;
use super::wrap::{fit, fit_end, one_line};
use crate::formats::tool_names::delivers_the_answer;
use crate::json::{Kind, Tape};
use crate::review::host;
use crate::secrets::Mask;
use crate::store::{RowView, Status, Store};
use crate::text::{clip, counted, tool_label};
use crate::tui::app::{App, Focus, Target};
use crate::tui::jobs::Slot;
use crate::tui::list::List;
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;

const RESULT: usize = 10;
const SAID_BY_OTHER_COLUMNS: &[&str] = &["breach", "host-error", "likely-ran"];
/// How many rows at each end of the list, and around the cursor, decide which columns it has.
const SAMPLED: usize = 24;

/// A column of facts about where a row is from.
struct Fact {
    heading: &'static str,
    /// The width of screen that it needs, and the most that it takes.
    widths: (usize, usize),
    /// Whether it is worth its room only if the rows differ in it.
    must_vary: bool,
    cell: fn(RowView) -> Option<String>,
}

const FACTS: &[Fact] = &[
    Fact { heading: "File", widths: (76, 16), must_vary: true, cell: |row| Some(row.source().file_name().into()) },
    Fact { heading: "Line", widths: (90, 9), must_vary: false, cell: |row| Some(row.line().to_string()) },
    Fact {
        heading: "Date",
        widths: (110, 6),
        must_vary: true,
        cell: |row| Some(row.time()?.strftime("%b %d").to_string()),
    },
    Fact {
        heading: "Time",
        widths: (140, 8),
        must_vary: false,
        cell: |row| Some(row.time()?.strftime("%T").to_string()),
    },
    Fact { heading: "Model", widths: (125, 14), must_vary: true, cell: |row| row.model().map(String::from) },
    Fact { heading: "Turn", widths: (160, 8), must_vary: false, cell: |row| row.turn_id().map(String::from) },
];

struct Columns {
    facts: Vec<(&'static Fact, usize)>,
    tool: usize,
    total: usize,
}

impl Columns {
    fn new(list: &List, store: &Store, total: usize) -> Self {
        let starts = [0, list.cursor.at.saturating_sub(SAMPLED / 2), list.length().saturating_sub(SAMPLED)];
        let places = starts.into_iter().flat_map(|start| start..list.length().min(start + SAMPLED));
        let rows: Vec<RowView> = places.map(|place| store.row(list.row_at(place))).collect();
        let width = |fact: &'static Fact| {
            let cells: Vec<String> = rows.iter().filter_map(|row| (fact.cell)(*row)).collect();
            let widest = cells.iter().map(|cell| cell.width()).max()?.max(fact.heading.len());
            (!fact.must_vary || cells.iter().any(|cell| *cell != cells[0])).then_some((fact, widest.min(fact.widths.1)))
        };
        let labels = store.tools.iter().rev().take(500).map(|tool| tool_label(tool.server(), &tool.name).width());
        Self {
            facts: FACTS.iter().filter(|fact| total >= fact.widths.0).filter_map(width).collect(),
            tool: labels.max().unwrap_or(0).clamp(4, (total / 5).clamp(4, 30)),
            total,
        }
    }

    fn heading(&self) -> Styled {
        let facts = self.facts.iter().map(|(fact, width)| fit(fact.heading, *width) + "  ");
        let start: String =
            [fit("Status", 12)].into_iter().chain(facts).chain([fit("Tool", self.tool) + "  "]).collect();
        let host = if self.total >= 60 { format!(" {:>RESULT$} ", "Host") } else { String::new() };
        let middle = fit("Cause, or arguments", self.total.saturating_sub(2 + start.width() + host.width()));
        Styled::of(StyleRole::Dim, start + &middle + &host)
    }
}

pub fn draw(canvas: &mut Canvas, area: Rect, app: &mut App, store: &Store) {
    let has_focus = app.focus == Focus::List;
    let inside = canvas.frame(area, has_focus, Target::Pane(Focus::List, None));
    if app.list.length() == 0 {
        return canvas.paragraphs(inside.inner(Margin::new(2, u16::from(inside.height > 14))), &emptiness(app, store));
    }
    let columns = Columns::new(&app.list, store, inside.width.into());
    let body = canvas.heading(inside, columns.heading());
    let (mut cursor, theme) = (app.list.cursor, canvas.theme);
    let item = |position: usize| {
        let row = store.row(app.list.row_at(position));
        let before = position.checked_sub(1).map(|before| store.row(app.list.row_at(before)));
        let mark = match before.filter(|before| !before.status().is_notice() && !row.status().is_notice()) {
            _ if app.marked == Some(row.index()) => "*",
            Some(before) if before.conversation_id() != row.conversation_id() => "┌",
            _ => " ",
        };
        table_row(line(row, &columns, mark), inside.width, position == app.list.cursor.at, has_focus, theme)
    };
    canvas.scrolling(body, &mut cursor, app.list.length(), |position| Target::Pane(Focus::List, Some(position)), item);
    app.list.cursor = cursor;
}

/// `mark` shows the marked row, or the first of another conversation.
fn line(row: RowView, columns: &Columns, mark: &str) -> Styled {
    let mut styled = status_badge(row.status()).then(StyleRole::Accent, mark);
    for (fact, width) in &columns.facts {
        styled = styled.then(StyleRole::Dim, fit_end(&(fact.cell)(row).unwrap_or_default(), *width) + "  ");
    }
    if !row.status().is_notice() {
        styled = styled.then(
            if row.is_card() { StyleRole::Literal } else { StyleRole::Key },
            fit_end(&row.label(), columns.tool) + "  ",
        );
    }

    let mut tags: Vec<&str> =
        row.findings().map(|finding| finding.code).filter(|code| !SAID_BY_OTHER_COLUMNS.contains(code)).collect();
    tags.splice(0..0, row.has_flipped().then_some("flipped"));
    let tag = match tags.first() {
        Some(code) if columns.total >= 100 => format!(" ◆ {code}{}", if tags.len() > 1 { " +" } else { "" }),
        Some(&"flipped") => " flipped".into(),
        Some(_) => " ◆".into(),
        None => String::new(),
    };
    let (result_role, result) = result_word(row);
    let result = if columns.total >= 60 && !result.is_empty() { format!(" {result:>RESULT$} ") } else { String::new() };
    let room = columns.total.saturating_sub(2 + styled.plain().width() + tag.width() + result.width());
    let (role, summary) = row_summary(row, room);
    styled.then(role, fit(&summary, room)).then(StyleRole::Warning, tag).then(result_role, result)
}

/// What went wrong, or else the arguments, on one line.
pub fn row_summary(row: RowView, room: usize) -> (StyleRole, String) {
    let text = row.text_start();
    match row.status() {
        Status::Fail | Status::Breach => return (StyleRole::Text, row.headline(4)),
        Status::Damaged | Status::Error => return (StyleRole::Warning, Mask::default().excerpt(&text)),
        _ if let Some(reply) = row.has_host_error().then(|| row.reply()).flatten() => {
            return (StyleRole::Warning, one_line(&row.mask().excerpt(&reply.text)));
        }
        _ => {}
    }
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
    match host::word(row) {
        _ if row.is_card() || row.status().is_notice() => (StyleRole::Dim, ""),
        Some(word @ ("ran" | "likely ran")) if row.status().is_failed() => (StyleRole::Fail, word),
        Some("error") => (StyleRole::Warning, "error"),
        Some(word) => (StyleRole::Dim, word),
        None if delivers_the_answer(row.name()) => (StyleRole::Dim, ""),
        None if row.turn_has_ended() => (StyleRole::Warning, "no result"),
        // The log cannot show whether one is still to come.
        None => (StyleRole::Dim, "no result"),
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
