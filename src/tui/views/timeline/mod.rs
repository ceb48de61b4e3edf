//! The timeline of one conversation.

mod events;
mod lines;

use ratatui::layout::Rect;

use super::{Context, Hints, ListView, Outcome};
use crate::ids::Id;
use crate::review::value_origin::text_of;
use crate::secrets::MaskScope;
use crate::store::{RowView, Store, TimelineEvent};
use crate::tui::draw::Canvas;
use crate::tui::jobs::Job;
use crate::tui::keymap::Action;
use crate::tui::overlays::Overlay;
use crate::tui::pane::Cursor;
use events::Timeline;

#[derive(Default)]
pub struct TimelineView {
    timeline: Timeline,
}

impl TimelineView {
    /// Shows a row's conversation, at that row.
    pub fn open_at(&mut self, row: RowView) {
        self.timeline = Timeline::at(row);
    }

    /// The message or the result under the cursor, with credentials masked.
    pub fn chosen_text(&self, store: &Store) -> Option<String> {
        let text = text_of(self.timeline.event()?, store)?;
        let mask = self.row().map(|row| store.row(row).mask()).unwrap_or_default();
        Some(mask.log_text(&text, MaskScope::Data).into_owned())
    }

    /// Moves to the next call that is `wanted`, and says whether there is one.
    pub fn seek(&mut self, store: &Store, forward: bool, wanted: fn(RowView) -> bool) -> bool {
        self.timeline.seek(store, forward, wanted)
    }
}

impl ListView for TimelineView {
    fn row(&self) -> Option<usize> {
        self.timeline.row()
    }

    fn cursor(&mut self) -> (&mut Cursor, usize) {
        (&mut self.timeline.cursor, self.timeline.entries.len())
    }

    fn catch_up(&mut self, cx: Context) -> Option<Job> {
        self.timeline.catch_up(cx.store, !cx.feed.is_paused);
        None
    }

    fn act(&mut self, action: Action, cx: Context) -> Option<Outcome> {
        let text = match self.timeline.event().filter(|_| matches!(action, Action::Open | Action::Fold))? {
            TimelineEvent::Row(row) => cx.store.row(row.index()).text().into_owned(),
            _ => self.chosen_text(cx.store)?,
        };
        Some(Outcome::ShowOverlay(Overlay::of_text("In full", &text).into()))
    }

    fn title(&self, _: Context) -> (String, String) {
        ("Timeline".into(), self.timeline.note())
    }

    fn hints(&self) -> Hints {
        use Action::*;
        vec![
            (Open, "in full"),
            (NextFailure(true), "next failure"),
            (NextPane(true), "pane"),
            (Diff, "diff"),
            (Copy, "copy"),
        ]
    }

    fn height(&mut self) -> usize {
        self.timeline.entries.len()
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, has_focus: bool, cx: Context) {
        lines::draw(canvas, area, &mut self.timeline, has_focus, cx.store);
    }
}
