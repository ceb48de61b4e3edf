//! The Conversations view: a list of them, and the timeline of one. It owns its state, its updates and its drawing.

mod list;
mod timeline;
mod timeline_lines;

use ratatui::layout::Rect;

pub use timeline::Timeline;

use super::app::Overview;
use super::pane::Cursor;
use super::view::Canvas;
use crate::review::conversations::ConversationSummary;
use crate::store::{RowView, Store};

#[derive(Default)]
pub struct ConversationsView {
    pub summaries: Overview<Vec<ConversationSummary>>,
    /// While one is open, it stands in the list's place.
    pub timeline: Option<Timeline>,
}

impl ConversationsView {
    fn chosen(&self) -> Option<&ConversationSummary> {
        self.summaries.value.as_ref()?.get(self.summaries.cursor.at)
    }

    /// The row that the panes show: the timeline's, or the chosen conversation's first failure.
    pub fn row(&self) -> Option<usize> {
        match &self.timeline {
            Some(timeline) => timeline.row(),
            None => self.chosen().map(|summary| summary.first_failure.unwrap_or(summary.first_row)),
        }
    }

    pub fn cursor(&mut self) -> (&mut Cursor, usize) {
        match &mut self.timeline {
            Some(timeline) => timeline.cursor(),
            None => (&mut self.summaries.cursor, self.summaries.value.as_ref().map_or(0, Vec::len)),
        }
    }

    /// The cursor stays with its conversation.
    pub fn set_summaries(&mut self, summaries: Vec<ConversationSummary>) {
        let chosen = self.timeline.as_ref().map(Timeline::conversation).or(self.chosen().map(|summary| summary.id));
        self.summaries.cursor.at = summaries.iter().position(|summary| Some(summary.id) == chosen).unwrap_or(0);
        self.summaries.value = Some(summaries);
    }

    /// Opens the timeline of a row's conversation, at that row.
    pub fn open_at(&mut self, row: RowView) {
        self.timeline = Some(Timeline::at(row));
    }

    pub fn catch_up(&mut self, store: &Store, takes_new_events: bool) {
        self.timeline.iter_mut().for_each(|timeline| timeline.catch_up(store, takes_new_events));
    }

    pub fn title(&self) -> (String, String) {
        match &self.timeline {
            Some(timeline) => ("Timeline".into(), timeline.note()),
            None => ("Conversations".into(), String::new()),
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas, inside: Rect, has_focus: bool, store: &Store) {
        match &mut self.timeline {
            Some(timeline) => timeline_lines::draw(canvas, inside, timeline, has_focus, store),
            None => list::draw(canvas, inside, &mut self.summaries, has_focus, store),
        }
    }
}
