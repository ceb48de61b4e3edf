//! The rows around a row in its conversation.

use super::{RowId, RowKind, RowView};

/// How many of a conversation's rows are looked through for a neighbour.
const SEARCHED: usize = 10_000;

impl<'a> RowView<'a> {
    /// Its conversation's rows before or after it in time, nearest first.
    pub(super) fn beside(self, earlier: bool) -> impl Iterator<Item = Self> + Clone {
        let reversed_from = |row: Self| row.source().reversed_from(row.id);
        let own_stretch = reversed_from(self);
        let rows = self.conversation().rows();
        let (before, after) = rows.split_at(rows.partition_point(|other| *other < self.id));
        let is_backward = earlier != own_stretch.is_some();
        let (before, after) =
            if is_backward { (before, &[][..]) } else { (&[][..], after.get(1..).unwrap_or_default()) };
        let nearest_first = before.iter().rev().chain(after).take(SEARCHED).map(move |id| self.other(*id));
        // Where rows that are listed newest first meet others, the order in time is not known.
        nearest_first
            .filter(move |other| {
                other.row.conversation == self.row.conversation && other.row.kind != RowKind::Withdrawn
            })
            .take_while(move |other| reversed_from(*other) == own_stretch)
    }

    /// The calls of the same tool in its conversation, nearest first. For an answer, the other answers.
    pub fn same_tool(self, earlier: bool) -> impl Iterator<Item = Self> + Clone {
        self.beside(earlier).filter(move |other| other.row.kind == self.row.kind)
    }

    pub(super) fn other(self, id: RowId) -> Self {
        Self::new(self.store, id)
    }
}
