//! The Drift view's table.

use ratatui::layout::{Margin, Rect};
use unicode_width::UnicodeWidthStr;

use super::canvas::{Canvas, table_row};
use super::filter_note;
use super::wrap::fit;
use crate::gate::CauseKind;
use crate::json::pointer;
use crate::review::drift::{Drift, Group};
use crate::review::rates::Trend;
use crate::text::{grouped, percent};
use crate::tui::app::{App, Focus, Target};
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;

/// A longer heading for one side of a split is worth shortening.
const SIDE: usize = 17;

struct Column {
    heading: String,
    role: StyleRole,
    is_number: bool,
    /// Columns with a higher rank give way first on a narrow screen.
    rank: usize,
    cell: Box<dyn Fn(&Group) -> String>,
}

fn column(
    heading: &str,
    role: StyleRole,
    is_number: bool,
    rank: usize,
    cell: impl Fn(&Group) -> String + 'static,
) -> Column {
    Column { heading: heading.into(), role, is_number, rank, cell: Box::new(cell) }
}

fn breaches_column(rank: usize) -> Column {
    let cell = |group: &Group| if group.total.breaches > 0 { grouped(group.total.breaches) } else { String::new() };
    column("breaches", StyleRole::Fail, true, rank, cell)
}

/// A real change has the colour of a failure or of a pass.
fn role_of(column: &Column, group: &Group) -> StyleRole {
    match group.change.filter(|_| column.heading == "change").map(|change| change.trend) {
        Some(Trend::Worse) => StyleRole::Fail,
        Some(Trend::Better) => StyleRole::Pass,
        _ => column.role,
    }
}

fn columns(drift: &Drift) -> Vec<Column> {
    let mut columns = vec![
        column("count", StyleRole::Fail, true, 0, |group| grouped(group.total.count)),
        column("rate", StyleRole::Text, true, if drift.keys.is_empty() { 0 } else { 90 }, |group| {
            percent(group.total.count, group.total.rows)
        }),
        column("tool", StyleRole::Key, false, 0, |group| group.name.label()),
        column("path", StyleRole::Text, false, 0, |group| pointer::shown(&group.name.path).into()),
        column("reason", StyleRole::Literal, false, if drift.keys.is_empty() { 2 } else { 70 }, |group| {
            group.reason().to_string()
        }),
        column("cause", StyleRole::Warning, false, if drift.keys.is_empty() { 1 } else { 80 }, |group| {
            group.cause.map_or("", CauseKind::word).into()
        }),
    ];
    if drift.keys.is_empty() {
        columns.extend([
            column("recovered", StyleRole::Pass, true, 4, |group| grouped(group.recovered)),
            breaches_column(3),
            column("first–last line", StyleRole::Dim, true, 5, |group| {
                format!("{}–{}", group.first.line, group.last.line)
            }),
            column("over the log", StyleRole::Fail, false, 3, Group::sparkline),
        ]);
    } else {
        columns.push(breaches_column(60));
        columns.push(column("change", StyleRole::Text, true, 1, |group| {
            group.change.map_or("–".into(), |change| change.in_words())
        }));
    }
    // Names such as models' often share a long start, which tells nothing.
    let first = drift.keys.first().filter(|first| first.len() > SIDE && drift.keys.len() > 1).map_or("", |first| first);
    let shared = first
        .match_indices('-')
        .map(|(at, _)| &first[..=at])
        .rfind(|start| drift.keys.iter().all(|key| key.starts_with(start)))
        .unwrap_or("");
    // The latest two are the ones that a change is looked for in, so they always stay.
    columns.extend(drift.keys.iter().enumerate().rev().take(40).rev().map(|(key, name)| {
        let heading = format!("{}{}", if shared.is_empty() { "" } else { "…" }, &name[shared.len()..]);
        column(&heading, StyleRole::Text, true, (drift.keys.len() - key).saturating_sub(2), move |group| {
            group.split[key].in_words()
        })
    }));
    columns
}

pub fn title(app: &App) -> (String, String) {
    let by = app.by.map(|by| format!(" by {by:?}").to_lowercase()).unwrap_or_default();
    let span = app.group().map(|group| match (group.first.time, group.last.time) {
        (Some(first), Some(last)) => format!("this group: {} to {}, ", first.strftime("%F %R"), last.strftime("%F %R")),
        _ => format!("this group: lines {} to {}, ", group.first.line, group.last.line),
    } + &format!("{} recovered", grouped(group.recovered)));
    let lone_side = app.drift.value.as_ref().and_then(|drift| drift.nothing_to_compare.clone());
    (format!("Drift{by}"), [filter_note(app), lone_side.or(span).unwrap_or_default()].join(" ").trim().into())
}

pub fn draw(canvas: &mut Canvas, area: Rect, app: &mut App) {
    const MEASURED: usize = 200;
    let has_focus = app.focus == Focus::List;
    let inside = canvas.frame(area, has_focus, Target::Pane(Focus::List, None));
    let Some(drift) = &app.drift.value else { return };
    if drift.groups.is_empty() {
        let message = match drift.has_checked_rows() {
            true => Styled::of(StyleRole::Pass, "No drift: no row has failed."),
            false => Styled::of(
                StyleRole::Unchecked,
                "Nothing was checked, so drift cannot be seen. Give schemas with --schema.",
            ),
        };
        return canvas.paragraphs(inside.inner(Margin::new(2, 0)), &[message]);
    }
    let measure = |column: Column| {
        let cells = drift.groups.iter().take(MEASURED).map(|group| (column.cell)(group).width());
        (
            cells
                .chain([column.heading.width()])
                .max()
                .unwrap_or(0)
                .min((usize::from(inside.width) / 5).max(if drift.keys.is_empty() { 20 } else { SIDE })),
            column,
        )
    };
    let mut columns: Vec<(usize, Column)> = columns(drift).into_iter().map(measure).collect();
    while columns.iter().map(|(width, _)| width + 2).sum::<usize>() > inside.width.into()
        && let Some((place, _)) = columns
            .iter()
            .enumerate()
            .filter(|(_, (_, column))| column.rank > 0)
            .max_by_key(|(_, (_, column))| column.rank)
    {
        columns.remove(place);
    }
    let line = |cell: &dyn Fn(&Column) -> (StyleRole, String)| {
        columns.iter().enumerate().fold(Styled::default(), |styled, (place, (width, column))| {
            let (role, text) = cell(column);
            let text = if column.is_number { format!("{text:>width$}") } else { text };
            styled.then(StyleRole::Text, if place == 0 { "" } else { "  " }).then(role, fit(&text, *width))
        })
    };
    let (body, theme, at) = (
        canvas.heading(inside, line(&|column| (StyleRole::Dim, column.heading.clone()))),
        canvas.theme,
        app.drift.cursor.at,
    );
    let item = |index: usize| {
        table_row(
            line(&|column| (role_of(column, &drift.groups[index]), (column.cell)(&drift.groups[index]))),
            inside.width,
            index == at,
            has_focus,
            theme,
        )
    };
    canvas.scrolling(
        body,
        &mut app.drift.cursor,
        drift.groups.len(),
        |index| Target::Pane(Focus::List, Some(index)),
        item,
    );
}
