//! The lists above the panes. Each view owns its state, its keys and its drawing, and knows no other view.

mod calls;
mod conversations;
mod drift;
mod schemas;
mod timeline;

use ratatui::layout::Rect;

use super::app::{ActiveFilter, InputStatus};
use super::draw::Canvas;
use super::jobs::{Job, JobStates, Slot};
use super::keymap::Action;
use super::overlays::Overlay;
use super::pane::Cursor;
use crate::review::filter::term;
use crate::store::Store;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    Calls,
    Drift,
    Schemas,
    Conversations,
    /// One conversation. It is under the Conversations tab.
    Timeline,
}

/// What a view may read.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub store: &'a Store,
    pub filter: &'a ActiveFilter,
    pub feed: &'a InputStatus,
    pub jobs: &'a JobStates,
    pub has_overlay: bool,
}

/// What is left for the app to do after a view has taken a key.
pub(super) enum Outcome {
    Done,
    /// Show the Calls view with this filter.
    ShowCalls(String),
    ShowTimeline,
    ShowOverlay(Box<Overlay>),
}

pub(super) type Hints = Vec<(Action, &'static str)>;

pub(super) trait ListView {
    /// The index of the row that the panes show.
    fn row(&self) -> Option<usize>;

    /// Its cursor, and how many lines that moves through.
    fn cursor(&mut self) -> (&mut Cursor, usize);

    fn cursor_moved(&mut self) {}

    /// Takes in what has changed in the store, or returns the job that will.
    fn catch_up(&mut self, cx: Context) -> Option<Job>;

    /// `None` means that the action is not its own.
    fn act(&mut self, _action: Action, _cx: Context) -> Option<Outcome> {
        None
    }

    /// Its name, and a note beside that.
    fn title(&self, cx: Context) -> (String, String);

    /// The most useful come first, since a narrow screen drops the rest.
    fn hints(&self) -> Hints;

    /// How many rows of the screen would show all of it.
    fn height(&mut self) -> usize {
        self.cursor().1 + 1
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, has_focus: bool, cx: Context);
}

#[derive(Default)]
pub(super) struct Views {
    pub shown: View,
    pub calls: calls::CallsView,
    pub drift: drift::DriftView,
    pub schemas: schemas::SchemasView,
    pub conversations: conversations::ConversationsView,
    pub timeline: timeline::TimelineView,
}

impl Views {
    pub fn current(&self) -> &dyn ListView {
        match self.shown {
            View::Calls => &self.calls,
            View::Drift => &self.drift,
            View::Schemas => &self.schemas,
            View::Conversations => &self.conversations,
            View::Timeline => &self.timeline,
        }
    }

    pub fn current_mut(&mut self) -> &mut dyn ListView {
        match self.shown {
            View::Calls => &mut self.calls,
            View::Drift => &mut self.drift,
            View::Schemas => &mut self.schemas,
            View::Conversations => &mut self.conversations,
            View::Timeline => &mut self.timeline,
        }
    }

    pub fn filter_changed(&mut self, is_filtered: bool) {
        self.calls.filter_changed(is_filtered);
        self.drift.filter_changed();
        self.conversations.filter_changed();
    }
}

/// Tells when something that is computed from every row must be computed again.
#[derive(Default)]
struct Freshness {
    /// The store's revision that the latest run began at.
    revision: Option<u64>,
}

impl Freshness {
    fn expire(&mut self) {
        self.revision = None;
    }

    /// Says whether a run should start now, and if so takes it as started.
    fn start_if_due(&mut self, slot: Slot, cx: Context) -> bool {
        let has_changed = self.revision != Some(cx.store.revision) && !cx.feed.is_paused;
        let is_due = self.revision.is_none() || (has_changed && !cx.jobs.is_running(slot));
        if is_due {
            self.revision = Some(cx.store.revision);
        }
        is_due
    }
}

/// The filter terms for one tool. The server is named only where another has a tool of the same name.
fn tool_terms(store: &Store, server: Option<&str>, name: &str) -> String {
    match store.tools.iter().any(|other| other.name == name && other.server() != server) {
        true => format!("{} {}", term("tool", name), term("server", server.unwrap_or("none"))),
        false => term("tool", name),
    }
}
