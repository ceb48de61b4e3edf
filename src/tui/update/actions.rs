//! What each action does.

use crate::json::pointer;
use crate::review::catalogue::Role;
use crate::store::Store;
use crate::tui::app::{App, Focus, PromptKind};
use crate::tui::effects::{Edit, Effect};
use crate::tui::keymap::Action;
use crate::tui::overlays::{Kind, Overlay, Request, help};
use crate::tui::pane::Pane;
use crate::tui::theme::StyleRole;
use crate::tui::views::{Outcome, View};

impl App {
    pub(super) fn act(&mut self, action: Action, store: &Store) {
        if self.overlay.is_some() && self.act_in_overlay(action) {
            return;
        }
        if self.overlay.is_none() && self.act_in_view(action, store) {
            return;
        }
        match action {
            Action::Move(motion) => self.move_cursor(|cursor, length| cursor.apply(motion, length)),
            Action::NextFailure(forward) if !self.panes.search.is_empty() && self.active_pane().is_some() => {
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
            Action::Zoom => self.panes.is_zoomed = !self.panes.is_zoomed,
            Action::Fold => self.active_pane().into_iter().for_each(Pane::fold),
            Action::Open => self.open(),
            Action::Back => self.back(),
            Action::Find => match self.active_pane().map(|pane| pane.cursor.at) {
                Some(start) => self.ask(PromptKind::Search(start), String::new()),
                None => self.begin_filter(),
            },
            Action::Diff => self.open_diff(store),
            Action::Mark => {
                let row = self.row(store).filter(|row| !row.status().is_notice()).map(|row| row.index());
                self.views.calls.toggle_mark(row);
            }
            Action::Query => self.open_query(store),
            Action::Show(view) => self.show(view),
            Action::SplitBy => {
                self.views.drift.split_by_next();
                self.show(View::Drift);
            }
            Action::Sort | Action::ScrollSides(_) => self.say(StyleRole::Dim, "That key works in Drift: press 2"),
            Action::Tighten => self.open_proposal(store),
            Action::Timeline => self.show_timeline(store),
            Action::Result => self.open_for_row(store, Kind::Result, "Result", Request::Result),
            Action::Raw => self.open_for_row(store, Kind::Raw, "Raw records", Request::Raw),
            Action::Copy | Action::Save => self.open_copy_menu(store, action == Action::Save),
            Action::Edit => self.edit(store),
            Action::Flipped if store.flips().flipped() == 0 => {
                self.say(StyleRole::Dim, "No verdict was changed by saving a schema. Press e to edit one")
            }
            Action::Flipped => self.show_calls("flipped:yes"),
            Action::Pause => self.feed.is_paused = !self.feed.is_paused && self.feed.is_open,
            Action::Help => self.overlay = Some(help::overlay()),
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Quit => self.effects.push(Effect::Quit),
        }
    }

    /// Says whether the view took the action. While a pane has the focus, the keys that panes have are theirs.
    fn act_in_view(&mut self, action: Action, store: &Store) -> bool {
        if self.panes.focus != Focus::List && matches!(action, Action::Open | Action::Fold | Action::NextFailure(_)) {
            return false;
        }
        let (views, cx) = self.views(store);
        match views.current_mut().act(action, cx) {
            None => return false,
            Some(Outcome::Done) => {}
            Some(Outcome::ShowCalls(filter)) => self.show_calls(&filter),
            Some(Outcome::ShowTimeline) => self.show_timeline(store),
            Some(Outcome::ShowOverlay(overlay)) => self.overlay = Some(*overlay),
        }
        true
    }

    fn begin_filter(&mut self) {
        // These two views are not filtered.
        if self.views.shown == View::Timeline {
            self.leave_view();
        }
        if self.views.shown == View::Schemas {
            self.show(View::Calls);
        }
        let text = &self.filter.text;
        let spaced = if text.is_empty() { String::new() } else { format!("{} ", text.trim_end()) };
        self.filter_prompt.reset();
        self.ask(PromptKind::Filter(text.clone()), spaced);
    }

    pub(super) fn search_on(&mut self, offset: usize, forward: bool) -> bool {
        let needle = self.panes.search.clone();
        let found = self.active_pane().is_some_and(|pane| pane.search(&needle, offset, forward));
        self.link_panes();
        found
    }

    fn open(&mut self) {
        let string = self.active_pane().and_then(|pane| Some((pane.path()?, pane.tree()?.string(pane.cursor.at)?)));
        match string {
            _ if self.panes.focus == Focus::List && self.panes.detail.is_some() => self.panes.focus = Focus::Notes,
            Some((path, text)) => self.overlay = Some(Overlay::of_text(pointer::shown(&path), &text)),
            None => self.active_pane().into_iter().for_each(Pane::fold),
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
