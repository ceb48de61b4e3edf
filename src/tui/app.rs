//! The inspector's state.

use ratatui::layout::Rect;
use tui_input::Input;

use super::conversations::ConversationsView;
use super::detail::Detail;
use super::effects::Effect;
use super::filter_prompt::FilterPrompt;
use super::jobs::{Job, Slot};
use super::list::List;
use super::overlays::Overlay;
use super::pane::{Cursor, Pane};
use super::theme::{StyleRole, Theme};
use crate::json::query::ParseError;
use crate::review::catalogue::{Catalogue, Entry};
use crate::review::drift::{Drift, Group};
use crate::review::filter::Filter;
use crate::review::sides::By;
use crate::store::{RowView, Store};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Calls,
    Drift,
    Schemas,
    Conversations,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    List,
    Value,
    Schema,
    Notes,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PromptKind {
    /// With the filter to go back to.
    Filter(String),
    /// With the cursor to go back to.
    Search(usize),
    Query,
}

/// A line that is being typed.
pub struct Prompt {
    pub kind: PromptKind,
    pub input: Input,
    pub error: Option<ParseError>,
}

/// Something that is computed from every row.
#[derive(Default)]
pub struct Overview<T> {
    pub value: Option<T>,
    pub cursor: Cursor,
    /// The store's revision that the latest run began at.
    pub revision: Option<u64>,
}

/// The latest job of one kind.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub ticket: u64,
    /// How far it is, while it runs.
    pub progress: Option<f64>,
}

/// What a click at a place means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Tab(View),
    /// A pane, and the item on that row.
    Pane(Focus, Option<usize>),
    Overlay(Option<usize>),
}

/// Where the rows come from, as the header tells it.
#[derive(Clone, Debug, Default)]
pub struct InputStatus {
    /// The logs as the user named them.
    pub names: Vec<String>,
    /// How far the first reading is, while it lasts.
    pub loading: Option<f64>,
    /// Whether more rows can come.
    pub is_open: bool,
    pub is_paused: bool,
}

pub struct App {
    pub theme: Theme,
    pub feed: InputStatus,
    pub view: View,
    pub focus: Focus,
    pub is_zoomed: bool,
    pub list: List,
    pub filter: Filter,
    pub filter_text: String,
    /// The first row that the filter has yet to see as it is now.
    pub unfiltered: usize,
    /// Whether the filter has been through every row once, so that further matches are new rows.
    pub filter_is_settled: bool,
    /// The view and filter that these rows were opened from, for going back.
    pub came_from: Option<(View, String)>,
    pub detail: Option<Detail>,
    pub drift: Overview<Drift>,
    pub by: Option<By>,
    pub catalogue: Overview<Catalogue>,
    pub conversations: ConversationsView,
    pub prompt: Option<Prompt>,
    pub filter_prompt: FilterPrompt,
    pub overlay: Option<Overlay>,
    pub search: String,
    pub query_text: String,
    pub marked: Option<usize>,
    /// A message that stands until the next key.
    pub toast: Option<(StyleRole, String)>,
    /// Why the last save of a schema was not taken. It stands until one is.
    pub schema_error: Option<String>,
    pub work: [Work; Slot::COUNT],
    /// Filled by each frame. A later one lies on top.
    pub targets: Vec<(Rect, Target)>,
    /// What the last update asks the outside world to do.
    pub effects: Vec<Effect>,
}

impl App {
    pub fn new(theme: Theme, feed: InputStatus) -> Self {
        Self {
            theme,
            feed,
            view: View::Calls,
            focus: Focus::List,
            is_zoomed: false,
            list: List::new(),
            filter: Filter::default(),
            filter_text: String::new(),
            unfiltered: 0,
            filter_is_settled: false,
            came_from: None,
            detail: None,
            drift: Overview::default(),
            by: None,
            catalogue: Overview::default(),
            conversations: ConversationsView::default(),
            prompt: None,
            filter_prompt: FilterPrompt::default(),
            overlay: None,
            search: String::new(),
            query_text: "$.arguments".into(),
            marked: None,
            toast: None,
            schema_error: None,
            work: Default::default(),
            targets: Vec::new(),
            effects: Vec::new(),
        }
    }

    pub fn group(&self) -> Option<&Group> {
        self.drift.value.as_ref()?.groups.get(self.drift.cursor.at).filter(|_| self.view == View::Drift)
    }

    pub fn entry(&self) -> Option<&Entry> {
        self.catalogue.value.as_ref()?.entries.get(self.catalogue.cursor.at).filter(|_| self.view == View::Schemas)
    }

    /// The row that the panes show: the chosen one, or the chosen group's latest.
    pub fn row<'a>(&self, store: &'a Store) -> Option<RowView<'a>> {
        match self.view {
            View::Calls => self.list.current(),
            View::Drift => self.group().map(|group| group.last.row),
            View::Schemas => None,
            View::Conversations => self.conversations.row(),
        }
        .map(|index| store.row(index))
    }

    /// The cursor and length of the view's own list.
    pub fn list_cursor(&mut self) -> (&mut Cursor, usize) {
        match self.view {
            View::Calls => {
                let length = self.list.length();
                (&mut self.list.cursor, length)
            }
            View::Conversations => self.conversations.cursor(),
            View::Drift => (&mut self.drift.cursor, self.drift.value.as_ref().map_or(0, |drift| drift.groups.len())),
            View::Schemas => (
                &mut self.catalogue.cursor,
                self.catalogue.value.as_ref().map_or(0, |catalogue| catalogue.entries.len()),
            ),
        }
    }

    pub fn is_in_timeline(&self) -> bool {
        self.view == View::Conversations && self.conversations.timeline.is_some()
    }

    /// The pane that keys go to, unless that is the list.
    pub fn active_pane(&mut self) -> Option<&mut Pane> {
        match &mut self.overlay {
            Some(overlay) => Some(&mut overlay.pane),
            None => self.detail.as_mut()?.pane(self.focus),
        }
    }

    pub fn say(&mut self, role: StyleRole, message: impl Into<String>) {
        self.toast = Some((role, message.into()));
    }

    /// Starts a job in place of the last of its kind.
    pub fn start(&mut self, job: Job) {
        let work = &mut self.work[job.slot() as usize];
        *work = Work { ticket: work.ticket + 1, progress: Some(0.0) };
        self.effects.push(Effect::Run(work.ticket, job));
    }

    pub fn cancel(&mut self, slot: Slot) {
        let work = &mut self.work[slot as usize];
        *work = Work { ticket: work.ticket + 1, progress: None };
        self.effects.push(Effect::Cancel(slot));
    }

    pub fn is_working(&self, slot: Slot) -> bool {
        self.work[slot as usize].progress.is_some()
    }
}
