//! Finds the rows of one session by ID.

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

use crate::schema::ToolKey;
use crate::store::{ResponseRef, RowId, RowKind, Store, TurnId};
use crate::text::hash;

/// An ID within a turn. Call IDs and item IDs share it, since a later record may use either.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallKey(u64);

impl CallKey {
    #[inline]
    pub fn new(id: &str, turn: Option<TurnId>) -> Self {
        Self(hash((id, turn)))
    }

    /// A call with no ID is found by its tool.
    #[inline]
    pub fn of_call(id: &str, tool: ToolKey, turn: Option<TurnId>) -> Self {
        if id.is_empty() { Self(hash((tool.without_namespace(), turn))) } else { Self::new(id, turn) }
    }

    pub fn of_answer(message: u32, text: &str, turn: Option<TurnId>) -> Self {
        Self(hash((message, text, turn)))
    }

    pub fn of_row(store: &Store, id: RowId) -> Option<Self> {
        let row = &store.table()[id];
        match (row.kind, row.response) {
            (RowKind::Call(tool), _) => {
                Some(Self::of_call(&store.spool.get(row.call_id), store.tools[tool].key, row.turn))
            }
            (_, ResponseRef::Named(message)) => Some(Self::of_answer(message, &store.spool.get(row.text), row.turn)),
            _ => None,
        }
    }
}

/// The rows of an ID that was used more than once.
struct Reused {
    rows: Vec<RowId>,
    /// How many at the start are known to have their results.
    answered: usize,
    /// The one that the log showed last, whether as a new call or again.
    last_seen: RowId,
}

#[derive(Default)]
pub struct CallIndex {
    first: HashMap<CallKey, RowId>,
    reused: HashMap<CallKey, Reused>,
}

impl CallIndex {
    #[inline]
    pub fn insert(&mut self, key: CallKey, row: RowId) {
        match self.first.entry(key) {
            Entry::Vacant(entry) => _ = entry.insert(row),
            Entry::Occupied(first) if *first.get() == row => {}
            Entry::Occupied(first) => {
                let reused = self.reused.entry(key).or_insert_with(|| Reused {
                    rows: vec![*first.get()],
                    answered: 0,
                    last_seen: row,
                });
                reused.last_seen = row;
                if reused.rows.last() != Some(&row) {
                    reused.rows.push(row);
                }
            }
        }
    }

    /// Oldest first.
    #[inline]
    pub fn rows(&self, key: CallKey) -> &[RowId] {
        match self.reused.get(&key) {
            Some(reused) => &reused.rows,
            None => self.first.get(&key).map_or(&[], std::slice::from_ref),
        }
    }

    /// The rows from the oldest unanswered one on.
    #[inline]
    pub fn unanswered(&mut self, key: CallKey, is_unanswered: impl Fn(RowId) -> bool) -> &[RowId] {
        match self.reused.get_mut(&key) {
            Some(reused) => {
                reused.answered +=
                    reused.rows[reused.answered..].iter().take_while(|row| !is_unanswered(**row)).count();
                &reused.rows[reused.answered..]
            }
            None => self.first.get(&key).filter(|row| is_unanswered(**row)).map_or(&[], std::slice::from_ref),
        }
    }

    pub fn note_repeat(&mut self, key: CallKey, row: RowId) {
        self.reused.entry(key).and_modify(|reused| reused.last_seen = row);
    }

    #[inline]
    pub fn last_seen(&self, key: CallKey) -> Option<RowId> {
        self.reused.get(&key).map(|reused| reused.last_seen).or_else(|| self.first.get(&key).copied())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ids::Id;

    #[test]
    fn a_reused_id_lists_its_calls_in_order_and_a_turn_scopes_it() {
        let (mut index, key) = (CallIndex::default(), CallKey::new("call_0", None));
        let rows = [0, 1, 2].map(RowId::new);
        rows.iter().for_each(|row| index.insert(key, *row));
        assert_eq!(index.unanswered(key, |row| row != rows[0]), &rows[1..]);
        assert_eq!(index.rows(key), rows);
        assert!(index.rows(CallKey::new("call_0", Some(TurnId::new(0)))).is_empty());
        index.note_repeat(key, rows[0]);
        assert_eq!(index.last_seen(key), Some(rows[0]));
    }
}
