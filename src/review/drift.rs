//! Failures grouped by tool, path and reason.

use hashbrown::HashMap;

use crate::gate::{CauseKind, Gate, Reason};
use crate::store::{RowId, RowView, Status};
use crate::text::{hash, tool_label};

/// How many parts of the log a group's occurrences are counted in.
const BUCKETS: usize = 16;

/// What to set rates side by side by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum By {
    Model,
    Day,
    Schema,
}

#[derive(Clone, Debug)]
pub struct Occurrence {
    pub source: String,
    pub line: u32,
    pub time: Option<jiff::Timestamp>,
}

#[derive(Clone, Debug)]
pub struct Group {
    pub check: String,
    pub server: Option<String>,
    pub path: String,
    pub reason: Reason,
    /// Rows with this failure, and all rows of the tool.
    pub count: usize,
    pub rows: usize,
    pub breaches: usize,
    /// Rows that a pass of the tool followed in their session.
    pub recovered: usize,
    pub first: Occurrence,
    pub last: Occurrence,
    /// Each kind of cause behind it with its count and an example, most common first.
    pub causes: Vec<(Option<CauseKind>, usize, String)>,
    pub buckets: [usize; BUCKETS],
    /// Its count and the tool's rows, under each of [`Drift::keys`].
    pub split: Vec<(usize, usize)>,
    /// The last row that has it.
    pub last_row: usize,
}

impl Group {
    /// The tool's name, with its server.
    pub fn label(&self) -> String {
        tool_label(self.server.as_deref(), &self.check).into()
    }

    /// The name of its most common cause.
    pub fn cause(&self) -> Option<&'static str> {
        Some(self.causes.first()?.0?.word())
    }

    /// How far apart its highest and lowest rates are.
    pub fn change(&self) -> f64 {
        let rates =
            || self.split.iter().filter(|(_, rows)| *rows > 0).map(|(count, rows)| *count as f64 / *rows as f64);
        (rates().fold(0.0, f64::max) - rates().fold(1.0, f64::min)).max(0.0)
    }

    pub fn sparkline(&self) -> String {
        // A full block would run into the line above.
        const BARS: [char; 8] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇'];
        let most = self.buckets.iter().copied().max().unwrap_or(0).max(1);
        self.buckets.iter().map(|count| BARS[(7 * count).div_ceil(most)]).collect()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Drift {
    pub groups: Vec<Group>,
    /// The models, days or schema versions, in order of first appearance; days in order of time.
    pub keys: Vec<String>,
}

/// Gathers a [`Drift`] one row at a time.
#[derive(Default)]
pub struct DriftBuilder {
    by: Option<By>,
    length: usize,
    groups: Vec<Group>,
    group_by_key: HashMap<u64, usize>,
    keys: Vec<String>,
    key_by_hash: HashMap<u64, usize>,
    /// Each tool's rows under each key, and its schemas in order.
    tools: HashMap<u64, (Vec<usize>, Vec<u64>)>,
    recovers: HashMap<RowId, bool>,
}

fn tool_key(server: Option<&str>, name: &str) -> u64 {
    hash((server, name))
}

fn bump<T: Default + Clone>(counts: &mut Vec<T>, place: usize) -> &mut T {
    counts.resize(counts.len().max(place + 1), T::default());
    &mut counts[place]
}

impl DriftBuilder {
    /// `length` is how many rows the store has.
    pub fn new(by: Option<By>, length: usize) -> Self {
        Self { by, length, ..Self::default() }
    }

    pub fn add(&mut self, row: RowView) {
        if row.status().is_notice() {
            return;
        }
        let key = self.key_of(row);
        *bump(&mut self.tools.entry(tool_key(row.server(), row.name())).or_default().0, key) += 1;
        if row.gate() != Gate::Fail {
            return;
        }
        let (verdict, recovered) = (row.verdict(), self.recovers(row));
        let occurrence = Occurrence { source: row.source().name.clone(), line: row.line(), time: row.time() };
        let mut cause_of = vec![None; verdict.failures.len()];
        verdict
            .causes
            .iter()
            .rev()
            .for_each(|cause| cause.explains.iter().for_each(|failure| cause_of[*failure] = Some(cause)));
        for (failure, cause) in verdict.failures.iter().zip(cause_of) {
            let place = *self
                .group_by_key
                .entry(hash((row.server(), row.name(), failure.general_path(), failure.reason)))
                .or_insert(self.groups.len());
            if place == self.groups.len() {
                self.groups.push(Group {
                    check: row.name().into(),
                    server: row.server().map(String::from),
                    path: failure.general_path().into(),
                    reason: failure.reason,
                    count: 0,
                    rows: 0,
                    breaches: 0,
                    recovered: 0,
                    first: occurrence.clone(),
                    last: occurrence.clone(),
                    causes: Vec::new(),
                    buckets: [0; BUCKETS],
                    split: Vec::new(),
                    last_row: usize::MAX,
                });
            }
            let group = &mut self.groups[place];
            if std::mem::replace(&mut group.last_row, row.index()) == row.index() {
                continue;
            }
            group.count += 1;
            group.breaches += usize::from(row.status() == Status::Breach);
            group.recovered += usize::from(recovered);
            group.last = occurrence.clone();
            group.buckets[(row.index() * BUCKETS / self.length.max(1)).min(BUCKETS - 1)] += 1;
            bump(&mut group.split, key).0 += 1;
            let (kind, message) = cause.map_or((None, &failure.message), |cause| (Some(cause.kind), &cause.message));
            match group.causes.iter_mut().find(|(known, ..)| *known == kind) {
                Some((_, count, _)) => *count += 1,
                None => group.causes.push((kind, 1, message.clone())),
            }
        }
    }

    fn key_of(&mut self, row: RowView) -> usize {
        let mut intern = |key: u64, name: &dyn Fn() -> Option<String>| {
            *self.key_by_hash.entry(key).or_insert_with(|| {
                self.keys.push(name().unwrap_or_else(|| "unknown".into()));
                self.keys.len() - 1
            })
        };
        match self.by {
            None => 0,
            Some(By::Model) => intern(hash(row.model()), &|| row.model().map(String::from)),
            Some(By::Day) => intern(hash(row.time().map(|time| time.as_second() / 86_400)), &|| {
                Some(row.time()?.strftime("%F").to_string())
            }),
            Some(By::Schema) => {
                let versions = &mut self.tools.entry(tool_key(row.server(), row.name())).or_default().1;
                let logged = row.logged_schema_id().map(|schema| row.store.registry.rules(schema));
                let version = logged.or_else(|| Some(row.schema_override()?.schema.rules())).map(|own| {
                    versions.iter().position(|rules| *rules == own).unwrap_or_else(|| {
                        versions.push(own);
                        versions.len() - 1
                    })
                });
                intern(hash(version), &|| Some(format!("v{}", version? + 1)))
            }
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

    pub fn finish(mut self) -> Drift {
        let mut order: Vec<usize> = (0..self.keys.len()).collect();
        if self.by == Some(By::Day) {
            order.sort_by_key(|key| &self.keys[*key]);
        }
        for group in &mut self.groups {
            let rows =
                self.tools.get(&tool_key(group.server.as_deref(), &group.check)).map_or(&[][..], |(rows, _)| rows);
            group.rows = rows.iter().sum();
            group.split = order
                .iter()
                .map(|key| (group.split.get(*key).map_or(0, |(count, _)| *count), rows.get(*key).copied().unwrap_or(0)))
                .collect();
            group.causes.sort_by_key(|(_, count, _)| std::cmp::Reverse(*count));
        }
        self.groups.sort_by(|a, b| b.change().total_cmp(&a.change()).then(b.count.cmp(&a.count)));
        Drift { groups: self.groups, keys: order.into_iter().map(|key| self.keys[key].clone()).collect() }
    }
}
