//! Failures grouped by tool, cause and path.

use hashbrown::HashMap;

use super::groups::{GroupName, memberships, tool_name};
use super::rates::{Change, Rate, Trend};
use super::sides::{By, Sides};
use crate::gate::{CauseKind, Gate, Reason};
use crate::store::{RowId, RowView, Status};
use crate::text::hash;

/// How many parts of the log a group's occurrences are counted in.
const BUCKETS: usize = 16;
/// The kind of a group of host errors, which is the code of their finding.
const HOST_ERROR: &str = "host-error";

#[derive(Clone, Debug)]
pub struct Occurrence {
    /// The row's index in its store.
    pub row: usize,
    pub source: String,
    pub line: u32,
    pub time: Option<jiff::Timestamp>,
}

impl Occurrence {
    fn of(row: RowView) -> Self {
        Self { row: row.index(), source: row.source().name.clone(), line: row.line(), time: row.time() }
    }
}

#[derive(Clone, Debug)]
pub struct Group {
    pub name: GroupName,
    pub cause: Option<CauseKind>,
    /// Its rows, among all rows of the tool.
    pub total: Rate,
    /// Rows that a pass of the tool followed in their session.
    pub recovered: usize,
    /// Rows that pass the log's schema, and fail the command line's.
    pub newly_failing: usize,
    pub first: Occurrence,
    pub last: Occurrence,
    /// The index of its first breach, or else of its first row.
    pub example: usize,
    pub buckets: [usize; BUCKETS],
    /// Its rate under each of [`Drift::keys`].
    pub split: Vec<Rate>,
    /// The latest real change among those, if there are two.
    pub change: Option<Change>,
    /// How many of its rows have each reason.
    reasons: Vec<(Reason, usize)>,
}

impl Group {
    fn new(name: GroupName, cause: Option<CauseKind>, row: RowView) -> Self {
        Self {
            name,
            cause,
            total: Rate::default(),
            recovered: 0,
            newly_failing: 0,
            first: Occurrence::of(row),
            last: Occurrence::of(row),
            example: row.index(),
            buckets: [0; BUCKETS],
            split: Vec::new(),
            change: None,
            reasons: Vec::new(),
        }
    }

    /// Whether its rows did not fail, and got an error from the host.
    pub fn is_host_error(&self) -> bool {
        self.name.kind == HOST_ERROR
    }

    /// Its most common reason. Of equals, the first that was seen.
    pub fn reason(&self) -> Reason {
        self.reasons.iter().rev().max_by_key(|(_, count)| *count).map_or(Reason::Json, |(reason, _)| *reason)
    }

    pub fn sparkline(&self) -> String {
        // A full block would run into the line above.
        const BARS: [char; 8] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇'];
        let most = self.buckets.iter().copied().max().unwrap_or(0).max(1);
        self.buckets.iter().map(|count| BARS[(7 * count).div_ceil(most)]).collect()
    }
}

/// The rows of one tool, or the cards.
#[derive(Clone, Debug, Default)]
pub struct ToolRows {
    pub check: String,
    pub server: Option<String>,
    /// Those that passed or failed.
    pub checked: usize,
    pub unchecked: usize,
    /// The index of the last.
    pub last_row: usize,
    /// How many there are on each side.
    split: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Drift {
    pub groups: Vec<Group>,
    /// One group for each tool whose calls did not fail, and got an error from the host.
    pub host_errors: Vec<Group>,
    /// In order of first appearance.
    pub tools: Vec<ToolRows>,
    /// The models, days, files or schema versions that it is split by, earliest first.
    pub keys: Vec<String>,
    /// Why a split shows no change, if it has fewer than two sides.
    pub nothing_to_compare: Option<String>,
}

impl Drift {
    pub fn has_checked_rows(&self) -> bool {
        self.tools.iter().any(|tool| tool.checked > 0)
    }
}

/// Gathers a [`Drift`] one row at a time.
#[derive(Default)]
pub struct DriftBuilder {
    sides: Sides,
    length: usize,
    drift: Drift,
    group_by_key: HashMap<u64, usize>,
    tool_by_key: HashMap<u64, usize>,
    recovers: HashMap<RowId, bool>,
}

fn slot<T: Default + Clone>(counts: &mut Vec<T>, place: usize) -> &mut T {
    counts.resize(counts.len().max(place + 1), T::default());
    &mut counts[place]
}

impl DriftBuilder {
    /// `length` is how many rows the store has.
    pub fn new(by: Option<By>, length: usize) -> Self {
        Self { sides: Sides::new(by), length, ..Self::default() }
    }

    pub fn add(&mut self, row: RowView) {
        if row.status().is_notice() {
            return;
        }
        let (side, tools) = (self.sides.of(row), &mut self.drift.tools);
        let place = *self.tool_by_key.entry(hash((row.server(), tool_name(row)))).or_insert_with(|| {
            tools.push(ToolRows {
                check: tool_name(row).into(),
                server: row.server().map(String::from),
                ..ToolRows::default()
            });
            tools.len() - 1
        });
        let tool = &mut tools[place];
        *slot(&mut tool.split, side) += 1;
        tool.checked += usize::from(row.gate() != Gate::Unchecked);
        tool.unchecked += usize::from(row.gate() == Gate::Unchecked);
        tool.last_row = row.index();
        if row.gate() == Gate::Fail {
            let recovered = self.recovers(row);
            for membership in memberships(row) {
                let place = self.place(membership.key(), || Group::new(membership.name(), membership.cause, row));
                self.count(place, row, Some(membership.failure.reason), side, recovered);
            }
        } else if row.has_host_error() {
            let (check, server) = (tool_name(row).into(), row.server().map(String::from));
            let name = GroupName { check, server, path: String::new(), kind: HOST_ERROR.into() };
            let place = self.place(name.key(), || Group::new(name, None, row));
            self.count(place, row, None, side, false);
        }
    }

    /// The place of the group with this key, which is added if it is new.
    fn place(&mut self, key: u64, new: impl FnOnce() -> Group) -> usize {
        let groups = &mut self.drift.groups;
        *self.group_by_key.entry(key).or_insert_with(|| {
            groups.push(new());
            groups.len() - 1
        })
    }

    fn count(&mut self, place: usize, row: RowView, reason: Option<Reason>, side: usize, recovered: bool) {
        let group = &mut self.drift.groups[place];
        if group.total.count > 0 && group.last.row == row.index() {
            return;
        }
        let one = Rate { count: 1, rows: 0, breaches: usize::from(row.status() == Status::Breach) };
        if one.breaches > 0 && group.total.breaches == 0 {
            group.example = row.index();
        }
        group.total = group.total.plus(one);
        let on_side = slot(&mut group.split, side);
        *on_side = on_side.plus(one);
        group.recovered += usize::from(recovered);
        group.newly_failing += usize::from(row.would_now_be_refused());
        group.last = Occurrence::of(row);
        group.buckets[(row.index() * BUCKETS / self.length.max(1)).min(BUCKETS - 1)] += 1;
        match group.reasons.iter_mut().find(|(known, _)| Some(*known) == reason) {
            Some((_, count)) => *count += 1,
            None => group.reasons.extend(reason.map(|reason| (reason, 1))),
        }
    }

    /// Whether a pass follows. The rows on the way share the answer, so each is walked once.
    fn recovers(&mut self, row: RowView) -> bool {
        let (mut walked, mut current) = (Vec::new(), Some(row));
        let answer = loop {
            match current {
                None => break false,
                Some(row) if row.gate() == Gate::Pass => break true,
                Some(row) if let Some(known) = self.recovers.get(&row.id) => break *known,
                Some(row) => {
                    walked.push(row.id);
                    current = row.same_tool(false).next();
                }
            }
        };
        self.recovers.extend(walked.into_iter().map(|index| (index, answer)));
        answer
    }

    pub fn finish(self) -> Drift {
        let (Drift { mut groups, tools, .. }, sides) = (self.drift, self.sides.in_order());
        let compared = groups.iter().filter(|group| !group.is_host_error()).count().max(1);
        for group in &mut groups {
            let rows = &tools[self.tool_by_key[&hash((group.name.server.as_deref(), &*group.name.check))]].split;
            group.total.rows = rows.iter().sum();
            let rate = |side: usize| Rate {
                rows: rows.get(side).copied().unwrap_or(0),
                ..group.split.get(side).copied().unwrap_or_default()
            };
            let known = sides.iter().filter(|(_, name)| name.is_some()).map(|(side, _)| rate(*side));
            group.change = latest_change(&known.filter(|rate| rate.rows > 0).collect::<Vec<_>>(), compared);
            group.split = sides.iter().map(|(side, _)| rate(*side)).collect();
        }
        // A group with one side ranks as one that has not changed.
        let change = |group: &Group| group.change.unwrap_or_else(|| Change::unchanged(group.total));
        groups.sort_by(|a, b| change(a).rank(&change(b)));
        let keys = sides.iter().map(|(_, name)| name.unwrap_or("unknown").into()).collect();
        let (host_errors, groups) = groups.into_iter().partition(Group::is_host_error);
        Drift { groups, host_errors, tools, keys, nothing_to_compare: self.sides.nothing_to_compare() }
    }
}

/// The last side that differs from all before it by more than chance, or else the last side.
fn latest_change(sides: &[Rate], groups: usize) -> Option<Change> {
    const SIDES_TESTED: usize = 8;
    let tested = (1..sides.len()).rev().take(SIDES_TESTED);
    let change = |side: usize| {
        Change::new(sides[..side].iter().copied().fold(Rate::default(), Rate::plus), sides[side], groups * tested.len())
    };
    let mut changes = tested.clone().map(change);
    let last = changes.next()?;
    [last].into_iter().chain(changes).find(|change| change.trend != Trend::Same).or(Some(last))
}
