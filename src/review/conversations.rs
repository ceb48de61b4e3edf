//! What each conversation adds up to.

use hashbrown::HashMap;

use crate::store::{ConversationId, RowView, Status};

#[derive(Clone, Debug)]
pub struct ConversationSummary {
    pub id: ConversationId,
    /// Indexes of rows in the store.
    pub first_row: usize,
    pub first_failure: Option<usize>,
    /// Cards count too, since they can fail.
    pub calls: usize,
    pub failures: usize,
    pub breaches: usize,
}

/// In order of their first rows.
#[derive(Default)]
pub struct ConversationSummaries {
    pub all: Vec<ConversationSummary>,
    places: HashMap<ConversationId, usize>,
}

impl ConversationSummaries {
    pub fn add(&mut self, row: RowView) {
        if row.status().is_notice() {
            return;
        }
        let id = row.conversation_id();
        let place = *self.places.entry(id).or_insert_with(|| {
            self.all.push(ConversationSummary {
                id,
                first_row: row.index(),
                first_failure: None,
                calls: 0,
                failures: 0,
                breaches: 0,
            });
            self.all.len() - 1
        });
        let summary = &mut self.all[place];
        summary.calls += usize::from(row.status() != Status::Answer);
        summary.failures += usize::from(row.status().is_failed());
        summary.breaches += usize::from(row.status() == Status::Breach);
        summary.first_failure = summary.first_failure.or(row.status().is_failed().then_some(row.index()));
    }
}
