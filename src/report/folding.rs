//! Chooses which failed rows a report prints whole, and counts the rest by their groups.

use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::review::groups::memberships;
use crate::store::{RowView, Status};
use crate::text::hash;

/// How many rows of one group are printed whole.
const ROWS_OF_A_GROUP: usize = 3;

pub(super) struct FailedRow {
    index: usize,
    /// The keys of its groups. It is counted under the first.
    groups: SmallVec<[u64; 2]>,
}

impl FailedRow {
    pub fn of(row: RowView) -> Self {
        // A breach must not be folded away behind calls that were refused.
        let is_breach = row.status() == Status::Breach;
        let mut groups: SmallVec<[u64; 2]> = memberships(row).map(|group| hash((group.key(), is_breach))).collect();
        let first = groups.first().copied();
        groups.sort_unstable_by_key(|key| (Some(*key) != first, *key));
        groups.dedup();
        Self { index: row.index(), groups }
    }
}

#[derive(Default)]
pub(super) struct FoldedFailures {
    /// The indexes of the rows to print.
    pub shown: Vec<usize>,
    /// For each group with more rows than were shown: the index of the first of those, and how many there are.
    pub folded: Vec<(usize, usize)>,
    shown_of_group: HashMap<u64, usize>,
    place_in_folded: HashMap<u64, usize>,
}

impl FoldedFailures {
    pub fn add(&mut self, FailedRow { index, groups }: FailedRow) {
        if groups.iter().any(|key| self.shown_of_group.get(key).is_none_or(|shown| *shown < ROWS_OF_A_GROUP)) {
            groups.iter().for_each(|key| *self.shown_of_group.entry(*key).or_default() += 1);
            self.shown.push(index);
        } else if let Some(key) = groups.first() {
            let place = *self.place_in_folded.entry(*key).or_insert_with(|| {
                self.folded.push((index, 0));
                self.folded.len() - 1
            });
            self.folded[place].1 += 1;
        }
    }
}
