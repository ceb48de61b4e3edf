//! What a row or a schema can be compared with, and the comparison.

use std::sync::Arc;

use super::{Content, Extras};
use crate::gate::Gate;
use crate::json::diff::{Diff, features, likeness};
use crate::json::outline::Outline;
use crate::json::{Document, quote_into};
use crate::review::catalogue::{Catalogue, Entry};
use crate::schema::Schema;
use crate::store::RowView;
use crate::text::counted;
use crate::tui::diff_lines::DiffLines;
use crate::tui::jobs::Runner;
use crate::tui::pane::{Body, Pane};

/// The most similar call is looked for among this many rows on each side of the row.
const NEIGHBOURS: usize = 20_000;

#[derive(Clone, Debug)]
pub enum Comparison {
    Marked {
        row: usize,
        other: usize,
    },
    Similar(usize),
    Repair(usize),
    /// The arguments as the host replayed them.
    Replay(usize),
    Schemas(&'static str, [(String, Arc<Schema>); 2]),
}

impl Comparison {
    pub fn label(&self) -> &'static str {
        match self {
            Self::Marked { .. } => "marked row",
            Self::Similar(_) => "similar pass",
            Self::Repair(_) => "repair",
            Self::Replay(_) => "host's replay",
            Self::Schemas(label, _) => label,
        }
    }

    pub fn for_row(row: RowView, marked: Option<usize>) -> Vec<Self> {
        if row.status().is_notice() {
            return Vec::new();
        }
        let mut choices: Vec<Self> = marked
            .filter(|other| *other != row.index())
            .map(|other| Self::Marked { row: row.index(), other })
            .into_iter()
            .collect();
        choices.extend(row.rewritten().map(|_| Self::Replay(row.index())));
        choices
            .extend(row.tool().map_or(row.has_schema(), |tool| tool.has_passed).then_some(Self::Similar(row.index())));
        choices.extend(row.repair().map(|_| Self::Repair(row.index())));
        if let Some(logged) = row.logged_schema() {
            let copy = row.schema_override().map(|given| {
                [("the log's".into(), logged.clone()), (row.schema_origin().unwrap_or_default(), given.schema.clone())]
            });
            choices.extend(copy.map(|sides| Self::Schemas("schema copy", sides)));
            let other = row.schema_before().or_else(|| another_version(row, &logged));
            choices.extend(other.map(|other| {
                Self::Schemas("schema version", [("the other version".into(), other), ("this call's".into(), logged)])
            }));
        }
        choices
    }

    pub fn for_entry(entry: &Entry, catalogue: &Catalogue) -> Vec<Self> {
        let side = |entry: &Entry| (format!("{}, from {}", entry.label(), entry.origin()), entry.schema.clone());
        let mut others: Vec<&Entry> = catalogue
            .entries
            .iter()
            .filter(|other| other.owner == entry.owner && other.version != entry.version)
            .collect();
        others.sort_by_key(|other| other.version.0.abs_diff(entry.version.0));
        others
            .into_iter()
            .take(4)
            .map(|other| if other.version < entry.version { [other, entry] } else { [entry, other] })
            .map(|pair| Self::Schemas("schema version", pair.map(side)))
            .collect()
    }
}

fn another_version(row: RowView, own: &Schema) -> Option<Arc<Schema>> {
    let (declarations, registry) = (&row.store.declarations, &row.store.registry);
    let lists =
        declarations.lists().iter().filter(|list| list.server.is_empty() || Some(&*list.server) == row.server());
    let tools = lists.filter_map(|list| list.tools.find(row.tool()?.key)?.schemas.input);
    let cards = declarations.cards().iter().map(|card| card.schema).filter(|_| row.is_card());
    tools.chain(cards).find(|other| registry.rules(*other) != own.rules()).map(|other| registry.get(other))
}

/// A row's heading and its value. Text that is not JSON is compared as one string.
fn side(row: RowView) -> (String, String) {
    let heading = format!("{} {} · {}", row.status().word(), row.name(), row.place());
    let mut quoted = String::new();
    match row.value() {
        Some(value) => quoted.push_str(value.root().raw()),
        None => quote_into(&row.text(), &mut quoted),
    }
    (heading, quoted)
}

fn most_similar(index: usize, runner: &Runner) -> Option<Option<usize>> {
    let kind = runner.store.read().row(index).kind();
    let (own, candidates) = {
        let store = runner.store.read();
        let row = store.row(index);
        // What the call meant is a better guide than what it sent.
        let meant = row.repair().and_then(|repair| Document::parse(repair).ok()).or_else(|| row.value());
        (
            meant.map(|value| features(value.root())).unwrap_or_default(),
            index.saturating_sub(NEIGHBOURS)..store.len().min(index + NEIGHBOURS),
        )
    };
    let mut best: Option<(f64, usize)> = None;
    let consider = |best: &mut Option<(f64, usize)>, row: RowView| {
        if let Some(value) =
            (row.kind() == kind && row.gate() == Gate::Pass && row.index() != index).then(|| row.value()).flatten()
        {
            let score = likeness(&own, &features(value.root()));
            if best.is_none_or(|(high, at)| {
                score > high || (score == high && row.index().abs_diff(index) < at.abs_diff(index))
            }) {
                *best = Some((score, row.index()));
            }
        }
    };
    runner.scan(candidates, &mut best, consider, |_, _| None)?;
    Some(best.map(|(_, row)| row))
}

pub(super) fn fill(comparison: Comparison, runner: &Runner) -> Option<Content> {
    let of_row = |index: usize| side(runner.store.read().row(index));
    let sides = match comparison {
        Comparison::Marked { row, other } => [of_row(row), of_row(other)],
        Comparison::Similar(row) => match most_similar(row, runner)? {
            Some(other) => [of_row(row), of_row(other)],
            None => {
                return Some((Pane::of_message("No other call of this tool passes near this one."), Extras::default()));
            }
        },
        Comparison::Repair(row) => {
            let repair = runner.store.read().row(row).repair().map(String::from);
            [of_row(row), ("the repair, which passes".into(), repair.unwrap_or_else(|| "null".into()))]
        }
        Comparison::Replay(row) => {
            let replayed = runner.store.read().row(row).rewritten().unwrap_or_default().into_owned();
            let json = if Document::parse(&*replayed).is_ok() {
                replayed
            } else {
                serde_json::Value::from(replayed).to_string()
            };
            [of_row(row), ("as the host replayed it".into(), json)]
        }
        Comparison::Schemas(_, sides) => sides.map(|(heading, schema)| (heading, schema.document().to_string())),
    };
    Some(compared(sides))
}

/// The diff of two JSON texts, each of which has a heading.
pub(super) fn compared(sides: [(String, String); 2]) -> Content {
    let [(left_heading, left), (right_heading, right)] = sides.map(|(heading, text)| (heading, Document::parse(text)));
    let (Ok(left), Ok(right)) = (left, right) else {
        return (Pane::of_message("One side is nested too deeply to compare."), Extras::default());
    };
    let diff = Diff::new(Outline::new(left, false), Outline::new(right, false));
    let summary = if diff.differences == 0 { "no differences".into() } else { counted(diff.differences, "difference") };
    let lines = DiffLines::new(diff);
    let first = lines.first_change();
    let mut pane = Pane::new(Body::Diff(Box::new(lines)));
    pane.cursor.jump(first);
    (pane, Extras { summary, sides: [left_heading, right_heading], ..Extras::default() })
}
