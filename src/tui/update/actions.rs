//! What each action does.

use crate::json::pointer;
use crate::review::catalogue::Role;
use crate::review::conversations::text_of;
use crate::review::filter::term;
use crate::review::sides::By;
use crate::secrets::Reach;
use crate::store::{RowView, Store};
use crate::tui::app::{App, Focus, PromptKind, View};
use crate::tui::effects::{Edit, Effect};
use crate::tui::jobs::Slot;
use crate::tui::keymap::Action;
use crate::tui::overlays::{Kind, Overlay, Request, help};
use crate::tui::pane::Pane;
use crate::tui::styled::document_lines;
use crate::tui::theme::StyleRole;

impl App {
    pub(super) fn act(&mut self, action: Action, store: &Store) {
        if self.overlay.is_some() && self.act_in_overlay(action) {
            return;
        }
        match action {
            Action::Move(motion) => self.move_cursor(|cursor, length| cursor.apply(motion, length)),
            Action::NextFailure(forward) if !self.search.is_empty() && self.active_pane().is_some() => {
                _ = self.search_on(1, forward)
            }
            Action::NextFailure(forward) => {
                self.seek(store, forward, |row| row.status().is_failed(), "No failed row is listed")
            }
            Action::NextNotice => self.seek(
                store,
                true,
                |row| row.status().is_notice(),
                "No damaged record, failed turn or error is listed",
            ),
            Action::NextHostError => {
                self.seek(store, true, |row| row.has_host_error(), "No call with an error from the host is listed")
            }
            Action::NextPane(forward) => self.next_pane(forward),
            Action::Zoom => self.is_zoomed = !self.is_zoomed,
            Action::Fold => self.active_pane().into_iter().for_each(Pane::fold),
            Action::Open => self.open(store),
            Action::Back => self.back(),
            Action::Find => match self.active_pane().map(|pane| pane.cursor.at) {
                Some(start) => self.ask(PromptKind::Search(start), String::new()),
                None => self.begin_filter(),
            },
            Action::Diff => self.open_diff(store),
            Action::Mark => {
                let row = self.row(store).filter(|row| !row.status().is_notice()).map(|row| row.index());
                self.marked = row.filter(|_| row != self.marked);
            }
            Action::Query => self.open_query(store),
            Action::Show(view) => {
                self.conversations.timeline = None;
                self.show(view);
            }
            Action::SplitBy => {
                let order = [None, Some(By::Model), Some(By::Day), Some(By::Schema), Some(By::File), None];
                self.by = order.iter().skip_while(|by| **by != self.by).nth(1).copied().flatten();
                self.drift.revision = None;
                self.drift.cursor.at = 0;
                self.cancel(Slot::Drift);
                self.show(View::Drift);
            }
            Action::Timeline => self.open_timeline(store),
            Action::Result => self.open_for_row(store, Kind::Result, "Result", Request::Result),
            Action::Raw => self.open_for_row(store, Kind::Raw, "Raw records", Request::Raw),
            Action::Copy | Action::Save => self.open_copy_menu(store, action == Action::Save),
            Action::Edit => self.edit(store),
            Action::Flipped if store.flips().flipped() == 0 => {
                self.say(StyleRole::Dim, "No row has flipped. Rows flip when a schema is saved: e edits one")
            }
            Action::Flipped => self.show_calls("flipped:yes"),
            Action::Pause => self.feed.is_paused = !self.feed.is_paused && self.feed.is_open,
            Action::Help => self.overlay = Some(help::overlay()),
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Quit => self.effects.push(Effect::Quit),
        }
    }

    fn show(&mut self, view: View) {
        if self.view != view {
            self.view = view;
            self.focus = Focus::List;
            self.came_from = None;
            self.search.clear();
        }
    }

    fn show_calls(&mut self, filter: &str) {
        let came_from = Some((self.view, self.filter_text.clone()));
        self.show(View::Calls);
        if self.set_filter(filter).is_ok() {
            self.came_from = came_from;
            self.list.choose(0);
        }
    }

    /// In a timeline, it goes back.
    fn open_timeline(&mut self, store: &Store) {
        match self.row(store).filter(|row| !row.status().is_notice()) {
            _ if self.is_in_timeline() => self.close_timeline(),
            Some(row) => {
                let came_from =
                    Some((self.view, self.filter_text.clone())).filter(|_| self.view != View::Conversations);
                self.show(View::Conversations);
                self.came_from = came_from;
                self.conversations.open_at(row);
            }
            None => self.say(StyleRole::Dim, "Choose a call or a card, to see its conversation"),
        }
    }

    fn close_timeline(&mut self) {
        self.conversations.timeline = None;
        self.view = self.came_from.take().map_or(self.view, |(view, _)| view);
    }

    fn begin_filter(&mut self) {
        if self.view == View::Schemas {
            self.show(View::Calls);
        }
        let spaced =
            if self.filter_text.is_empty() { String::new() } else { format!("{} ", self.filter_text.trim_end()) };
        self.conversations.timeline = None;
        self.filter_prompt.reset();
        self.ask(PromptKind::Filter(self.filter_text.clone()), spaced);
    }

    fn seek(&mut self, store: &Store, forward: bool, wanted: fn(RowView) -> bool, otherwise: &str) {
        let timeline = self.conversations.timeline.as_mut().filter(|_| self.view == View::Conversations);
        if timeline.is_some_and(|timeline| timeline.seek(store, forward, wanted)) {
            return;
        }
        self.show(View::Calls);
        if !self.list.seek(store, forward, wanted) {
            self.say(StyleRole::Dim, otherwise);
        }
    }

    pub(super) fn search_on(&mut self, offset: usize, forward: bool) -> bool {
        let needle = self.search.clone();
        let found = self.active_pane().is_some_and(|pane| pane.search(&needle, offset, forward));
        self.link_panes();
        found
    }

    fn next_pane(&mut self, forward: bool) {
        let panes = [Focus::List, Focus::Value, Focus::Schema, Focus::Notes].into_iter();
        let panes: Vec<Focus> = panes
            .filter(|pane| {
                *pane == Focus::List || (self.detail.is_some() && (*pane, self.view) != (Focus::Value, View::Schemas))
            })
            .collect();
        let place = panes.iter().position(|pane| *pane == self.focus).unwrap_or(0);
        self.focus = panes[(place + if forward { 1 } else { panes.len() - 1 }) % panes.len()];
        self.search.clear();
    }

    fn open(&mut self, store: &Store) {
        if (self.view, self.focus) == (View::Conversations, Focus::List) {
            let Some(timeline) = &self.conversations.timeline else { return self.open_timeline(store) };
            if let Some(text) = timeline.event().and_then(|event| text_of(event, store)) {
                let mask = self.row(store).map(RowView::mask).unwrap_or_default();
                let lines = document_lines(&mask.log_text(&text, Reach::Data));
                self.overlay = Some(Overlay::new(Kind::Text, "In full", Pane::of_lines(lines)));
                return;
            }
        }
        let group = self.group().map(|group| {
            [
                tool_terms(store, group.name.server.as_deref(), &group.name.check),
                term("failure", &format!("{}@{}", group.name.kind, group.name.path)),
            ]
            .join(" ")
        });
        let calls = group
            .map(|terms| format!("{} {terms}", self.filter_text).trim_start().to_owned())
            .or(self.entry().map(|entry| tool_terms(store, entry.owner.server.as_deref(), &entry.owner.name)));
        let string = self.active_pane().and_then(|pane| Some((pane.path()?, pane.tree()?.string(pane.cursor.at)?)));
        match (self.focus, calls, string) {
            (Focus::List, Some(filter), _) => self.show_calls(&filter),
            (Focus::List, ..) if self.detail.is_some() => self.focus = Focus::Notes,
            (_, _, Some((path, text))) => {
                self.overlay =
                    Some(Overlay::new(Kind::Text, pointer::shown(&path), Pane::of_lines(document_lines(&text))))
            }
            _ => self.active_pane().into_iter().for_each(Pane::fold),
        }
    }

    fn back(&mut self) {
        match self.came_from.clone() {
            _ if !self.search.is_empty() => self.search.clear(),
            _ if self.is_zoomed => self.is_zoomed = false,
            _ if self.focus != Focus::List => self.focus = Focus::List,
            _ if self.is_in_timeline() => self.close_timeline(),
            Some((view, filter)) => {
                _ = self.set_filter(&filter);
                self.view = view;
                self.came_from = None;
            }
            None if !self.filter_text.is_empty() => _ = self.set_filter(""),
            None => self.show(View::Calls),
        }
    }

    fn edit(&mut self, store: &Store) {
        let of_row = self.row(store).and_then(|row| Some((row.name().to_owned(), row.is_card(), row.schema()?)));
        match of_row.or(self
            .entry()
            .map(|entry| (entry.owner.name.clone(), entry.owner.role == Role::Card, entry.schema.clone())))
        {
            Some((name, is_card, schema)) => self.effects.push(Effect::Edit(Edit { name, is_card, schema })),
            None => self.say(StyleRole::Warning, "There is no schema to edit. Give one with --schema or --card"),
        }
    }
}

/// The filter terms for one tool. The server is named only where another has a tool of the same name.
fn tool_terms(store: &Store, server: Option<&str>, name: &str) -> String {
    match store.tools.iter().any(|other| other.name == name && other.server() != server) {
        true => format!("{} {}", term("tool", name), term("server", server.unwrap_or("none"))),
        false => term("tool", name),
    }
}
