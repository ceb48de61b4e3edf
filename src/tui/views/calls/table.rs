//! Draws the rows as a table.

use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use super::list::List;
use crate::store::{RowView, Store};
use crate::text::tool_label;
use crate::tui::app::{Focus, Target};
use crate::tui::draw::{Canvas, fit, fit_end, result_word, row_summary, status_badge, table_row};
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
    Fact { heading: "File", widths: (90, 16), must_vary: true, cell: |row| Some(row.source().file_name().into()) },
    Fact { heading: "Line", widths: (100, 9), must_vary: false, cell: |row| Some(row.line().to_string()) },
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

pub(super) fn draw(
    canvas: &mut Canvas,
    inside: Rect,
    list: &mut List,
    marked: Option<usize>,
    has_focus: bool,
    store: &Store,
) {
    let columns = Columns::new(list, store, inside.width.into());
    let body = canvas.heading(inside, columns.heading());
    let (mut cursor, theme) = (list.cursor, canvas.theme);
    let item = |position: usize| {
        let row = store.row(list.row_at(position));
        let before = position.checked_sub(1).map(|before| store.row(list.row_at(before)));
        let mark = match before.filter(|before| !before.status().is_notice() && !row.status().is_notice()) {
            _ if marked == Some(row.index()) => "*",
            Some(before) if before.conversation_id() != row.conversation_id() => "┌",
            _ => " ",
        };
        table_row(line(row, &columns, mark), inside.width, position == list.cursor.at, has_focus, theme)
    };
    canvas.scrolling(body, &mut cursor, list.length(), |position| Target::Pane(Focus::List, Some(position)), item);
    list.cursor = cursor;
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
