//! Going from one view or pane to another, and back.

use crate::store::{RowView, Store};
use crate::tui::app::{App, Focus};
use crate::tui::theme::StyleRole;
use crate::tui::views::View;

impl App {
    /// Goes to a view by its tab, which leaves no way back.
    pub(super) fn show(&mut self, view: View) {
        if self.views.shown != view {
            self.trail.clear();
            self.switch_to(view);
        }
    }

    fn switch_to(&mut self, view: View) {
        self.views.shown = view;
        self.panes.focus = Focus::List;
        self.panes.search.clear();
    }

    /// Goes to a view so that Esc comes back.
    fn descend_to(&mut self, view: View) {
        self.trail.push((self.views.shown, self.filter.text.clone()));
        self.switch_to(view);
    }

    pub(super) fn show_calls(&mut self, filter: &str) {
        self.descend_to(View::Calls);
        if self.set_filter(filter).is_ok() {
            self.views.calls.choose(0);
        }
    }

    /// In a timeline, it goes back.
    pub(super) fn show_timeline(&mut self, store: &Store) {
        match self.row(store).filter(|row| !row.status().is_notice()) {
            _ if self.views.shown == View::Timeline => self.leave_view(),
            Some(row) => {
                self.descend_to(View::Timeline);
                self.views.timeline.open_at(row);
            }
            None => self.say(StyleRole::Dim, "Choose a call or a card, to see its conversation"),
        }
    }

    /// Goes back to the view that this one was opened from.
    pub(super) fn leave_view(&mut self) {
        let Some((view, filter)) = self.trail.pop() else { return };
        if filter != self.filter.text {
            _ = self.set_filter(&filter);
        }
        self.switch_to(view);
    }

    pub(super) fn back(&mut self) {
        match () {
            _ if !self.panes.search.is_empty() => self.panes.search.clear(),
            _ if self.panes.is_zoomed => self.panes.is_zoomed = false,
            _ if self.panes.focus != Focus::List => self.panes.focus = Focus::List,
            _ if !self.trail.is_empty() => self.leave_view(),
            _ if !self.filter.text.is_empty() => _ = self.set_filter(""),
            _ => self.show(View::Calls),
        }
    }

    pub(super) fn next_pane(&mut self, forward: bool) {
        let panes: &[Focus] = match self.views.shown {
            _ if self.panes.detail.is_none() => &[Focus::List],
            View::Schemas => &[Focus::List, Focus::Schema, Focus::Notes],
            _ => &[Focus::List, Focus::Value, Focus::Schema, Focus::Notes],
        };
        let place = panes.iter().position(|pane| *pane == self.panes.focus).unwrap_or(0);
        self.panes.focus = panes[(place + if forward { 1 } else { panes.len() - 1 }) % panes.len()];
        self.panes.search.clear();
    }

    /// Goes to the next row that is `wanted`: in the timeline if that has one, or else in the Calls view.
    pub(super) fn seek(&mut self, store: &Store, forward: bool, wanted: fn(RowView) -> bool, otherwise: &str) {
        if self.views.shown == View::Timeline && self.views.timeline.seek(store, forward, wanted) {
            return;
        }
        match self.views.calls.seek(store, forward, wanted) {
            true => self.show(View::Calls),
            false => self.say(StyleRole::Dim, otherwise),
        }
    }
}
