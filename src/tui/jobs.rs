//! Work on many rows. It runs beside the screen, and holds the store for a millisecond at a time.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use hashbrown::HashSet;

use super::overlays::{self, Content, Request};
use crate::engine::Shared;
use crate::review::catalogue::{Catalogue, Declared};
use crate::review::conversations::{ConversationSummaries, ConversationSummary};
use crate::review::drift::{Drift, DriftBuilder};
use crate::review::filter::Filter;
use crate::review::sides::By;
use crate::store::RowView;

/// A kind of job. One of each runs at a time, and a newer one replaces it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Filter,
    Drift,
    Catalogue,
    Conversations,
    Overlay,
}

impl Slot {
    pub const COUNT: usize = Self::Overlay as usize + 1;
}

/// The latest job of each kind. A job is known by its ticket, which is a number.
#[derive(Default)]
pub struct JobStates {
    tickets: [u64; Slot::COUNT],
    /// How far each is, while it runs.
    progress: [Option<f64>; Slot::COUNT],
}

impl JobStates {
    /// Returns the new job's ticket.
    pub fn start(&mut self, slot: Slot) -> u64 {
        self.cancel(slot);
        self.progress[slot as usize] = Some(0.0);
        self.tickets[slot as usize]
    }

    pub fn cancel(&mut self, slot: Slot) {
        self.tickets[slot as usize] += 1;
        self.progress[slot as usize] = None;
    }

    /// Notes a job's progress, and says whether that job is still wanted.
    pub fn accept(&mut self, report: &Report) -> bool {
        let is_wanted = self.tickets[report.slot as usize] == report.ticket;
        if is_wanted {
            self.progress[report.slot as usize] = report.progress;
        }
        is_wanted
    }

    pub fn is_running(&self, slot: Slot) -> bool {
        self.progress[slot as usize].is_some()
    }

    /// The progress of a job that has run long enough to report any.
    pub fn progress(&self) -> Option<f64> {
        self.progress.into_iter().flatten().find(|progress| *progress > 0.0)
    }
}

pub enum Job {
    Filter(Filter, Range<usize>),
    Drift(Option<By>, Filter),
    Catalogue,
    Conversations(Filter),
    Overlay(Request),
}

pub enum JobResult {
    /// The matches among a range of rows.
    Matches(Range<usize>, Vec<u32>),
    Drift(Drift),
    Catalogue(Catalogue),
    Conversations(Vec<ConversationSummary>),
    Overlay(Content),
}

/// What a job has to say so far.
pub struct Report {
    pub slot: Slot,
    pub ticket: u64,
    /// `None` when it has ended.
    pub progress: Option<f64>,
    pub result: Option<JobResult>,
}

/// What a job reads from, and where it reports to.
pub struct Runner<'a> {
    pub store: &'a Shared,
    pub slot: Slot,
    pub ticket: u64,
    /// The ticket of the job that is wanted in this slot.
    pub wanted: &'a AtomicU64,
    pub send: &'a dyn Fn(Report),
}

impl Job {
    pub fn slot(&self) -> Slot {
        match self {
            Self::Filter(..) => Slot::Filter,
            Self::Drift(..) => Slot::Drift,
            Self::Catalogue => Slot::Catalogue,
            Self::Conversations(_) => Slot::Conversations,
            Self::Overlay(_) => Slot::Overlay,
        }
    }
}

impl Runner<'_> {
    pub fn run(&self, job: Job) {
        if let Some(result) = self.produce(job) {
            (self.send)(Report { slot: self.slot, ticket: self.ticket, progress: None, result: Some(result) });
        }
    }

    fn produce(&self, job: Job) -> Option<JobResult> {
        let length = self.store.read().len();
        Some(match job {
            Job::Filter(filter, range) => {
                let matcher = filter.bind(&self.store.read());
                let take = |(start, rows): &mut (usize, Vec<u32>), end| {
                    JobResult::Matches(std::mem::replace(start, end)..end, std::mem::take(rows))
                };
                let mut found = (range.start, Vec::new());
                let add = |(_, rows): &mut (usize, Vec<u32>), row: RowView| {
                    rows.extend(matcher.matches(row).then_some(row.index() as u32))
                };
                self.scan(range.clone(), &mut found, add, |found, done| Some(take(found, range.start + done)))?;
                take(&mut found, range.end)
            }
            Job::Drift(by, filter) => {
                let (matcher, mut builder) = (filter.bind(&self.store.read()), DriftBuilder::new(by, length));
                self.scan(
                    0..length,
                    &mut builder,
                    |builder, row| {
                        if matcher.matches(row) {
                            builder.add(row);
                        }
                    },
                    |_, _| None,
                )?;
                JobResult::Drift(builder.finish())
            }
            Job::Catalogue => {
                let declared = Declared::in_store(&self.store.read());
                let mut catalogue = declared.catalogue(&[]);
                self.scan(0..length, &mut catalogue, Catalogue::add, |_, _| None)?;
                JobResult::Catalogue(catalogue)
            }
            Job::Conversations(filter) => {
                // A conversation is listed if any of its rows matches, and is counted whole.
                let matcher = filter.bind(&self.store.read());
                let mut found = (ConversationSummaries::default(), HashSet::new());
                let add = |(summaries, matching): &mut (ConversationSummaries, HashSet<_>), row: RowView| {
                    summaries.add(row);
                    matching.extend(matcher.matches(row).then(|| row.conversation_id()));
                };
                self.scan(0..length, &mut found, add, |_, _| None)?;
                JobResult::Conversations(
                    found.0.all.into_iter().filter(|summary| found.1.contains(&summary.id)).collect(),
                )
            }
            Job::Overlay(request) => JobResult::Overlay(overlays::fill(request, self)?),
        })
    }

    /// Gives each row to `add`. Now and then it reports progress, with what `interim` makes of the
    /// rows done so far. `None` means that the job was replaced.
    pub fn scan<T>(
        &self,
        mut rows: impl ExactSizeIterator<Item = usize>,
        state: &mut T,
        add: impl Fn(&mut T, RowView),
        interim: impl Fn(&mut T, usize) -> Option<JobResult>,
    ) -> Option<()> {
        const HOLD: Duration = Duration::from_micros(700);
        const BETWEEN_REPORTS: Duration = Duration::from_millis(40);
        let (total, mut report_at) = (rows.len(), Instant::now() + BETWEEN_REPORTS / 8);
        while rows.len() > 0 {
            if self.wanted.load(Ordering::Relaxed) != self.ticket {
                return None;
            }
            let (store, since) = (self.store.read(), Instant::now());
            while rows.len() > 0 && since.elapsed() < HOLD {
                rows.by_ref().take(8).for_each(|index| add(state, store.row(index)));
            }
            drop(store);
            if Instant::now() > report_at && rows.len() > 0 {
                let done = total - rows.len();
                (self.send)(Report {
                    slot: self.slot,
                    ticket: self.ticket,
                    progress: Some(done as f64 / total as f64),
                    result: interim(state, done),
                });
                report_at = Instant::now() + BETWEEN_REPORTS;
            }
        }
        Some(())
    }
}
