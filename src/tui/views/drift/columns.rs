//! The Drift view's columns, and which of them fit.

use unicode_width::UnicodeWidthStr;

use super::sorting::SortKey;
use crate::gate::CauseKind;
use crate::json::pointer;
use crate::review::drift::{Drift, Group};
use crate::review::rates::Trend;
use crate::text::{grouped, grouped_unless_zero, percent};
use crate::tui::draw::{fit, fit_end};
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;

/// A longer heading for one side of a split is worth shortening.
const SIDE: usize = 17;
/// No screen has room for more sides of a split.
const MOST_SIDES: usize = 40;
/// How many groups decide the widths.
const MEASURED: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Number,
    Text,
    /// A text whose end matters most.
    Name,
}

type CellOfGroup = Box<dyn Fn(&Group) -> (StyleRole, String)>;

struct Column {
    heading: String,
    layout: Layout,
    /// Columns with a higher rank give way first on a narrow screen. Those of rank 0 always stay.
    rank: usize,
    cell: CellOfGroup,
    width: usize,
}

fn column(
    heading: &str,
    layout: Layout,
    rank: usize,
    cell: impl Fn(&Group) -> (StyleRole, String) + 'static,
) -> Column {
    Column { heading: heading.into(), layout, rank, cell: Box::new(cell), width: 0 }
}

/// An error from the host is no failure of the gate.
fn severity(group: &Group) -> StyleRole {
    if group.is_host_error() { StyleRole::Warning } else { StyleRole::Fail }
}

/// A real change has the colour of a failure or of a pass.
fn change(group: &Group) -> (StyleRole, String) {
    let role = match group.change.map(|change| change.trend) {
        Some(Trend::Worse) => StyleRole::Fail,
        Some(Trend::Better) => StyleRole::Pass,
        _ => StyleRole::Text,
    };
    (role, group.change.map_or("–".into(), |change| change.in_words()))
}

fn own_columns(is_split: bool) -> Vec<Column> {
    use {Layout::*, StyleRole as Role};
    let rank = |alone: usize, beside_sides: usize| if is_split { beside_sides } else { alone };
    let of_failure = |group: &Group, text: &str| if group.is_host_error() { String::new() } else { text.into() };

    let mut columns = vec![
        column("Count", Number, 0, |group| (severity(group), grouped(group.total.count))),
        column("Rate", Number, rank(0, 90), |group| (Role::Text, percent(group.total.count, group.total.rows))),
        column("Tool", Name, 0, |group| (Role::Key, group.name.label())),
        column("Path", Name, 0, move |group| match group.is_host_error() {
            true => (Role::Warning, "(host error)".into()),
            false => (Role::Text, pointer::shown(&group.name.path).into()),
        }),
        column("Reason", Text, rank(3, 80), move |group| (Role::Literal, of_failure(group, group.reason().word()))),
        column("Cause", Text, rank(1, 70), |group| (Role::Warning, group.cause.map_or("", CauseKind::word).into())),
        column("Breaches", Number, rank(2, 60), |group| (Role::Fail, grouped_unless_zero(group.total.breaches))),
    ];
    if is_split {
        columns.push(column("Change", Number, 1, change));
    } else {
        columns.extend([
            column("Recovered", Number, 5, |group| (Role::Pass, grouped_unless_zero(group.recovered))),
            column("First–last line", Number, 6, |group| match group.first.source == group.last.source {
                true => (Role::Dim, format!("{}–{}", group.first.line, group.last.line)),
                false => (Role::Dim, "several files".into()),
            }),
            column("Over the log", Text, 4, |group| (severity(group), group.sparkline())),
        ]);
    }
    columns
}

/// A column for each side of a split, up to `end`. The last two always stay, since a change is looked for there.
fn side_columns(keys: &[String], end: usize) -> impl Iterator<Item = Column> {
    // Names such as models' often share a long start, which tells nothing.
    let first = keys.first().filter(|first| first.len() > SIDE && keys.len() > 1).map_or("", |first| first);
    let starts = first.match_indices('-').map(|(at, _)| &first[..=at]);
    let shared = { starts }.rfind(|start| keys.iter().all(|key| key.starts_with(start))).unwrap_or("");
    (end.saturating_sub(MOST_SIDES)..end).map(move |side| {
        let heading = format!("{}{}", if shared.is_empty() { "" } else { "…" }, &keys[side][shared.len()..]);
        let rank = (end - side).saturating_sub(2);
        column(&heading, Layout::Number, rank, move |group| (StyleRole::Text, group.split[side].in_words()))
    })
}

pub(super) struct Table {
    columns: Vec<Column>,
    pub hidden_columns: usize,
}

impl Table {
    /// `later_sides` is how many of the latest sides are left out.
    pub fn new(drift: &Drift, sort_key: Option<SortKey>, later_sides: usize, width: usize) -> Self {
        let mut columns = own_columns(!drift.keys.is_empty());
        let all = columns.len() + drift.keys.len();
        if let Some(sorted) = columns.iter_mut().find(|column| Some(&*column.heading) == sort_key.map(Into::into)) {
            sorted.heading.push('▾');
            sorted.rank = 0;
        }
        columns.extend(side_columns(&drift.keys, drift.keys.len().saturating_sub(later_sides)));
        let widest = (width / 5).max(if drift.keys.is_empty() { 20 } else { SIDE });
        for column in &mut columns {
            let cells = drift.groups.iter().take(MEASURED).map(|group| (column.cell)(group).1.width());
            column.width = cells.fold(column.heading.width(), usize::max).min(widest);
        }
        while columns.iter().map(|column| column.width + 2).sum::<usize>() > width
            && let Some(place) =
                (0..columns.len()).filter(|at| columns[*at].rank > 0).max_by_key(|at| columns[*at].rank)
        {
            columns.remove(place);
        }
        Self { hidden_columns: all - columns.len(), columns }
    }

    pub fn heading(&self) -> Styled {
        self.joined(|column| (StyleRole::Dim, column.heading.clone()))
    }

    pub fn line(&self, group: &Group) -> Styled {
        self.joined(|column| (column.cell)(group))
    }

    fn joined(&self, cell: impl Fn(&Column) -> (StyleRole, String)) -> Styled {
        self.columns.iter().enumerate().fold(Styled::default(), |styled, (place, column)| {
            let ((role, text), width) = (cell(column), column.width);
            let text = match column.layout {
                Layout::Number => fit_end(&format!("{text:>width$}"), width),
                Layout::Text => fit(&text, width),
                Layout::Name => fit_end(&text, width),
            };
            styled.then(StyleRole::Text, if place == 0 { "" } else { "  " }).then(role, text)
        })
    }
}
