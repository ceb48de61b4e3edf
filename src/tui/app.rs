//! The state that the views share: the filter, the panes, what is being typed, and what is open on top.

use ratatui::layout::Rect;
use tui_input::Input;

use super::detail::Detail;
use super::effects::Effect;
use super::filter_prompt::FilterPrompt;
use super::jobs::{Job, JobStates, Slot};
use super::overlays::Overlay;
use super::pane::Pane;
use super::theme::{StyleRole, Theme};
use super::views::{Context, View, Views};
use crate::json::query::ParseError;
use crate::review::catalogue::Entry;
use crate::review::filter::Filter;
use crate::store::{RowView, Store};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Focus {
    #[default]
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

#[derive(Default)]
pub struct ActiveFilter {
    pub parsed: Filter,
    pub text: String,
}

impl ActiveFilter {
    /// What a view's title says of it.
    pub fn note(&self) -> String {
        if self.parsed.is_empty() { String::new() } else { format!("/ {}", self.text.trim()) }
    }
}

/// The panes under the list, and which has the keys.
#[derive(Default)]
pub(super) struct Panes {
    pub focus: Focus,
    pub is_zoomed: bool,
    pub detail: Option<Detail>,
    /// What is highlighted in the pane or the overlay that has the keys.
    pub search: String,
}

/// The messages above the bottom line.
#[derive(Default)]
pub(super) struct Alerts {
    /// It stands until the next key.
    pub toast: Option<(StyleRole, String)>,
    /// Why the last save of a schema was not taken. It stands until one is.
    pub schema_error: Option<String>,
}

pub struct App {
    pub theme: Theme,
    /// What the last update asks the outside world to do.
    pub effects: Vec<Effect>,
    pub(super) feed: InputStatus,
    pub(super) views: Views,
    /// The views that this one was opened from, each with its filter, for going back.
    pub(super) trail: Vec<(View, String)>,
    pub(super) filter: ActiveFilter,
    pub(super) panes: Panes,
    pub(super) overlay: Option<Overlay>,
    pub(super) prompt: Option<Prompt>,
    pub(super) filter_prompt: FilterPrompt,
    pub(super) last_query: String,
    pub(super) alerts: Alerts,
    pub(super) jobs: JobStates,
    /// Filled by each frame. A later one lies on top.
    pub(super) targets: Vec<(Rect, Target)>,
}

impl App {
    pub fn new(theme: Theme, feed: InputStatus) -> Self {
        Self {
            theme,
            effects: Vec::new(),
            feed,
            views: Views::default(),
            trail: Vec::new(),
            filter: ActiveFilter::default(),
            panes: Panes::default(),
            overlay: None,
            prompt: None,
            filter_prompt: FilterPrompt::default(),
            last_query: "$.arguments".into(),
            alerts: Alerts::default(),
            jobs: JobStates::default(),
            targets: Vec::new(),
        }
    }

    /// The views, and what they may read.
    pub(super) fn views<'a>(&'a mut self, store: &'a Store) -> (&'a mut Views, Context<'a>) {
        let has_overlay = self.overlay.is_some();
        (&mut self.views, Context { store, filter: &self.filter, feed: &self.feed, jobs: &self.jobs, has_overlay })
    }

    pub fn filter_text(&self) -> &str {
        &self.filter.text
    }

    /// The row that the panes show.
    pub fn row<'a>(&self, store: &'a Store) -> Option<RowView<'a>> {
        self.views.current().row().map(|index| store.row(index))
    }

    /// The schema that the panes show, in the Schemas view.
    pub(super) fn entry(&self) -> Option<&Entry> {
        self.views.schemas.entry().filter(|_| self.views.shown == View::Schemas)
    }

    /// The pane that keys go to, unless that is the list.
    pub(super) fn active_pane(&mut self) -> Option<&mut Pane> {
        match &mut self.overlay {
            Some(overlay) => Some(&mut overlay.pane),
            None => self.panes.detail.as_mut()?.pane(self.panes.focus),
        }
    }

    pub(super) fn say(&mut self, role: StyleRole, message: impl Into<String>) {
        self.alerts.toast = Some((role, message.into()));
    }

    /// Starts a job in place of the last of its kind.
    pub(super) fn start(&mut self, job: Job) {
        self.effects.push(Effect::Run(self.jobs.start(job.slot()), job));
    }

    pub(super) fn cancel(&mut self, slot: Slot) {
        self.jobs.cancel(slot);
        self.effects.push(Effect::Cancel(slot));
    }
}
