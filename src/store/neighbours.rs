//! The rows around a row in its conversation.

use super::{RowKind, RowView};

/// How many of a conversation's rows are looked through for a neighbour.
const SEARCHED: usize = 10_000;

impl<'a> RowView<'a> {
    /// Its conversation's rows before or after it in time, nearest first.
    pub(super) fn beside(self, earlier: bool) -> impl Iterator<Item = Self> + Clone {
        let own_stretch = self.source().reversed_from(self.id);
        let rows = self.conversation().rows();
        let (before, after) = rows.split_at(rows.partition_point(|other| *other < self.id));
        let is_backward = earlier != own_stretch.is_some();
        let mut searched = match is_backward {
            true => before[before.len().saturating_sub(SEARCHED)..].iter(),
            false => after.get(1..after.len().min(1 + SEARCHED)).unwrap_or_default().iter(),
        };
        let next = move || loop {
            let other = self.other(*if is_backward { searched.next_back() } else { searched.next() }?);
            if other.row.conversation == self.row.conversation && other.row.kind != RowKind::Withdrawn {
                // Where rows that are listed newest first meet others, the order in time is not known.
                return Some(other).filter(|other| other.source().reversed_from(other.id) == own_stretch);
            }
        };
        std::iter::from_fn(next).fuse()
    }

    /// The calls of the same tool in its conversation, nearest first. For an answer, the other answers.
    pub fn same_tool(self, earlier: bool) -> impl Iterator<Item = Self> + Clone {
        self.beside(earlier).filter(move |other| other.row.kind == self.row.kind)
    }
}
