//! What a report says apart from failures. Repeats are said once, at their first row, with a count.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::Selection;
use super::folding::{FailedRow, FoldedFailures};
use crate::store::{RowView, Status, Store};
use crate::text::{counted, hash};

/// How many different errors are quoted for one tool, or for the services.
const MESSAGES_SHOWN: usize = 10;

pub(super) const UNCHECKED: &str = "unchecked";
pub(super) const SERVICE: &str = "service-error";

#[derive(Clone)]
pub(super) struct Notice {
    pub row: usize,
    /// A finding's code, or one of the constants here.
    pub code: &'static str,
    pub message: String,
    pub count: usize,
    /// Equal for notices of one tool and code.
    kind: u64,
}

#[derive(Default)]
struct Notices(HashMap<u64, Notice>);

impl Notices {
    /// Notices with one tool, code and `key` are repeats.
    fn add(&mut self, row: RowView, code: &'static str, key: u64, message: impl FnOnce() -> String) {
        let kind = hash((row.server(), row.name(), code));
        let first = || Notice { row: row.index(), code, message: message(), count: 0, kind };
        self.0.entry(hash((kind, key))).or_insert_with(first).count += 1;
    }

    fn add_row(&mut self, row: RowView) {
        for finding in row.findings() {
            // Each error of the host's is a fault of its own.
            let key = if finding.code == "host-error" { hash(&finding.message) } else { 0 };
            self.add(row, finding.code, key, || finding.message);
        }
        if row.status() == Status::Unchecked {
            self.add(row, UNCHECKED, hash(&row.verdict().undecided), || row.why_unchecked().unwrap_or_default().into());
        }
    }

    /// In the log's order. Past the most common messages of one tool and code, the rest become one notice.
    fn into_list(self) -> Vec<Notice> {
        let mut all: Vec<Notice> = self.0.into_values().collect();
        all.sort_by_key(|notice| (notice.kind, std::cmp::Reverse(notice.count), notice.row));
        let mut kept = Vec::new();
        for same_kind in all.chunk_by_mut(|a, b| a.kind == b.kind) {
            let (shown, rest) = same_kind.split_at_mut(MESSAGES_SHOWN.min(same_kind.len()));
            kept.extend(
                shown.iter_mut().map(|notice| Notice { message: std::mem::take(&mut notice.message), ..*notice }),
            );
            kept.extend(rest.first().map(|first| Notice {
                message: format!("{}, which the inspector shows", counted(rest.len(), "other message")),
                count: rest.iter().map(|notice| notice.count).sum(),
                ..*first
            }));
        }
        kept.sort_by_key(|notice| (notice.row, notice.code));
        kept
    }
}

/// What one pass over the rows gives.
pub(super) struct Gathered {
    /// The findings and reasons of the rows that did not fail, and then the services' errors.
    pub notices: Vec<Notice>,
    /// How many rows, failed or not, have each finding apart from a breach.
    pub counts: BTreeMap<&'static str, usize>,
    pub failures: FoldedFailures,
}

/// What one worker gathers from one slice of the rows.
#[derive(Default)]
struct Slice {
    notices: Notices,
    codes_of_failed: Vec<&'static str>,
    failed: Vec<FailedRow>,
}

impl Slice {
    fn add(&mut self, row: RowView) {
        if !row.status().is_failed() {
            return self.notices.add_row(row);
        }
        self.codes_of_failed.extend(row.findings().map(|finding| finding.code));
        self.failed.push(FailedRow::of(row));
    }
}

pub(super) fn gather(selection: &Selection) -> Gathered {
    let mut all = Notices::default();
    let mut counts = BTreeMap::new();
    let mut failures = FoldedFailures::default();
    selection.gather(Slice::add, |slice| {
        slice.codes_of_failed.into_iter().for_each(|code| *counts.entry(code).or_default() += 1);
        slice.failed.into_iter().for_each(|row| failures.add(row));
        for (key, notice) in slice.notices.0 {
            *counts.entry(notice.code).or_default() += notice.count;
            all.0.entry(key).and_modify(|known| known.count += notice.count).or_insert(notice);
        }
    });
    counts.retain(|code, _| !matches!(*code, "breach" | UNCHECKED));
    let notices = all.into_list().into_iter().chain(of_status(selection.store, Status::Error)).collect();
    Gathered { notices, counts, failures }
}

/// The services' errors, or the damaged records.
pub(super) fn of_status(store: &Store, status: Status) -> Vec<Notice> {
    let (mut notices, code) = (Notices::default(), if status == Status::Error { SERVICE } else { status.word() });
    store.read_with_status(status, |row| notices.add(row, code, hash(row.text()), || row.mask().excerpt(&row.text())));
    notices.into_list()
}
