//! The events of one conversation, and which is chosen.

use crate::ids::Id;
use crate::review::value_origin::{failing_value, find_whole, given_text};
use crate::store::{ConversationId, RowView, Speaker, Status, Store, TimelineEntry, TimelineEvent};
use crate::text::{clip, counted, listed};
use crate::tui::pane::Cursor;

/// How many events, and how many bytes of their text, are searched for a failing value.
const SEARCHED: (usize, usize) = (2000, 4 << 20);

#[derive(Default)]
pub(super) struct Timeline {
    conversation: Option<ConversationId>,
    pub(super) entries: Vec<TimelineEntry>,
    /// How many of the conversation's entries have been looked at, and how many rows the store had withdrawn by then.
    seen: (usize, usize),
    pub(super) cursor: Cursor,
    pub(super) origin: Option<ValueOrigin>,
    /// The row and status that `origin` was looked for with.
    origin_of: Option<(usize, Status)>,
}

/// Where the chosen row's failing value stands earlier in the conversation.
pub(super) struct ValueOrigin {
    pub value: String,
    /// The places of those entries, in order.
    pub places: Vec<usize>,
    /// Whether the log has the user's words, and all before the row was searched.
    is_complete: bool,
}

pub(super) fn row_of(event: TimelineEvent) -> Option<usize> {
    match event {
        TimelineEvent::Row(row) | TimelineEvent::ResultOf(row) => Some(row.index()),
        TimelineEvent::Message(..) => None,
    }
}

impl Timeline {
    pub(super) fn at(row: RowView) -> Self {
        let mut timeline = Self { conversation: Some(row.conversation_id()), ..Self::default() };
        timeline.take_new_events(row.store);
        timeline
            .cursor
            .jump(timeline.entries.iter().position(|entry| entry.event == TimelineEvent::Row(row.id)).unwrap_or(0));
        timeline
    }

    pub fn event(&self) -> Option<TimelineEvent> {
        Some(self.entries.get(self.cursor.at)?.event)
    }

    /// On a message, the panes show the row that it led to, or else the last before it.
    pub(super) fn row(&self) -> Option<usize> {
        let (before, after) = self.entries.split_at(self.cursor.at.min(self.entries.len()));
        after.iter().chain(before.iter().rev()).find_map(|entry| row_of(entry.event))
    }

    /// Moves to the next call that is `wanted`, going round the end.
    pub fn seek(&mut self, store: &Store, forward: bool, wanted: fn(RowView) -> bool) -> bool {
        let is_wanted = |place: usize| matches!(self.entries[place].event, TimelineEvent::Row(row) if wanted(store.row(row.index())));
        let found = self.cursor.next_where(self.entries.len(), forward, is_wanted);
        found.map(|place| self.cursor.jump(place)).is_some()
    }

    /// A cursor on the last entry moves on with new ones.
    pub(super) fn catch_up(&mut self, store: &Store, takes_new_events: bool) {
        let was_last = self.cursor.at + 1 >= self.entries.len();
        if takes_new_events {
            self.take_new_events(store);
        }
        let last = self.entries.len().saturating_sub(1);
        self.cursor.at = if was_last { last } else { self.cursor.at.min(last) };
        let chosen = self.row().map(|row| (row, store.row(row).status()));
        if std::mem::replace(&mut self.origin_of, chosen) != chosen {
            self.origin = chosen.and_then(|(row, _)| self.find_origin(store.row(row)));
        }
    }

    fn take_new_events(&mut self, store: &Store) {
        let Some(conversation) = self.conversation else { return };
        let all = store.conversations[conversation].timeline();
        let belongs = |entry: &TimelineEntry| {
            row_of(entry.event)
                .map(|row| store.row(row))
                .is_none_or(|row| row.conversation_id() == conversation && row.status() != Status::Withdrawn)
        };
        if self.seen.1 != store.table().withdrawn().len() {
            self.entries.retain(belongs);
            self.origin_of = None;
        }
        self.entries.extend(all[self.seen.0..].iter().copied().filter(belongs));
        self.seen = (all.len(), store.table().withdrawn().len());
    }

    fn find_origin(&self, row: RowView) -> Option<ValueOrigin> {
        let value = failing_value(row)?;
        let own = self.entries.iter().rposition(|entry| entry.event == TimelineEvent::Row(row.id))?;
        let mut places = Vec::new();
        let mut bytes = 0;
        let mut searched = 0;
        for place in (0..own).rev().take(SEARCHED.0) {
            let text = given_text(self.entries[place].event, row.store).unwrap_or_default();
            bytes += text.len();
            if bytes > SEARCHED.1 {
                break;
            }
            searched += 1;
            places.extend(find_whole(&text, &value).map(|_| place));
        }
        places.reverse();
        Some(ValueOrigin { value, places, is_complete: searched == own && row.conversation().first_message != 0 })
    }

    /// What its title says of the chosen row's failing value.
    pub(super) fn note(&self) -> String {
        let Some(ValueOrigin { value, places, is_complete }) = &self.origin else { return String::new() };
        let value = clip(value, 30);
        let count =
            |is_it: fn(&TimelineEvent) -> bool| places.iter().filter(|at| is_it(&self.entries[**at].event)).count();
        let counted = |count: usize, noun: &str| (count > 0).then(|| counted(count, noun));
        let kinds = [
            (count(|event| matches!(event, TimelineEvent::Message(Speaker::System, _))) > 0)
                .then(|| "the system prompt".into()),
            counted(count(|event| matches!(event, TimelineEvent::Message(Speaker::User, _))), "user message"),
            counted(count(|event| matches!(event, TimelineEvent::ResultOf(_))), "earlier result"),
        ];
        match places.len() {
            0 if *is_complete => format!("`{value}` is in no earlier message or result"),
            0 => String::new(),
            _ => format!("`{value}` is in {}", listed(kinds.into_iter().flatten(), "and")),
        }
    }
}
