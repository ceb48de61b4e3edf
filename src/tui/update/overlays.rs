//! Opening, filling and closing overlays.

use crate::json::query::{ParseError, Query};
use crate::review::catalogue::{Owner, Role};
use crate::store::{RowView, Store};
use crate::tui::app::{App, Focus, PromptKind};
use crate::tui::detail::Detail;
use crate::tui::effects::Effect;
use crate::tui::jobs::{Job, Slot};
use crate::tui::keymap::{Action, Motion};
use crate::tui::overlays::copy::{self, CopyItem};
use crate::tui::overlays::diff::Comparison;
use crate::tui::overlays::{Content, Kind, Overlay, Request};
use crate::tui::pane::Pane;
use crate::tui::theme::StyleRole;
use crate::tui::views::View;

fn titled(title: &str, row: RowView) -> String {
    [title, row.name(), &row.place()].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}

impl App {
    /// Says whether the overlay took the action. One that it does not take closes it, unless it moves within it.
    pub(super) fn act_in_overlay(&mut self, action: Action) -> bool {
        let Some(overlay) = &mut self.overlay else { return false };
        match (action, &mut overlay.kind) {
            (Action::Move(Motion::Lines(lines)), Kind::Help) => {
                self.move_cursor(|cursor, length| cursor.scroll(lines, length))
            }
            (Action::Move(_) | Action::Find | Action::Fold, _) => return false,
            (Action::NextFailure(_), _) if !self.panes.search.is_empty() => return false,
            (Action::Back, _) if !self.panes.search.is_empty() => self.panes.search.clear(),
            (Action::Diff | Action::NextPane(_), Kind::Diff(choices, shown)) => {
                *shown =
                    (*shown + if action == Action::NextPane(false) { choices.len() - 1 } else { 1 }) % choices.len();
                let request = Request::Diff(choices[*shown].clone());
                self.start(Job::Overlay(request));
            }
            (Action::Copy | Action::Open | Action::Save, Kind::Copy(items, saves)) => {
                let (item, save) = (
                    items[overlay.pane.cursor.at].clone(),
                    if action == Action::Open { *saves } else { action == Action::Save },
                );
                self.hand_over(item, save);
            }
            (Action::Copy | Action::Save, kind @ (Kind::Raw | Kind::Result)) => {
                let name = if matches!(kind, Kind::Raw) { "records" } else { "result" };
                let item = overlay.extras.text.clone().map(|text| CopyItem { name, text });
                item.into_iter().for_each(|item| self.hand_over(item, action == Action::Save));
            }
            (Action::Save, Kind::Proposal(owner)) => {
                self.effects.extend(overlay.extras.text.clone().map(|text| Effect::SaveSchema(owner.clone(), text)))
            }
            (Action::Copy, Kind::Proposal(_)) => self
                .effects
                .extend(overlay.extras.text.clone().map(|text| Effect::Copy(CopyItem { name: "schema", text }))),
            (Action::Back | Action::Quit | Action::Open, _)
            | (Action::Help, Kind::Help)
            | (Action::Tighten, Kind::Proposal(_))
            | (Action::Raw, Kind::Raw)
            | (Action::Result, Kind::Result) => self.close_overlay(),
            (Action::NextPane(_) | Action::Zoom, _) => {}
            _ => {
                self.close_overlay();
                return false;
            }
        }
        true
    }

    pub(super) fn close_overlay(&mut self) {
        self.overlay = None;
        self.panes.search.clear();
        self.cancel(Slot::Overlay);
    }

    pub(super) fn fill_overlay(&mut self, (mut pane, extras): Content) {
        if let Some(overlay) = &mut self.overlay {
            // A query's results grow under the cursor.
            if matches!(overlay.kind, Kind::Query { .. }) && overlay.pane.cursor.at < pane.length() {
                pane.cursor = overlay.pane.cursor;
            }
            overlay.pane = pane;
            overlay.extras = extras;
        }
    }

    fn open_overlay(&mut self, kind: Kind, title: String, request: Request) {
        self.overlay = Some(Overlay::new(kind, title, Pane::of_message("")));
        self.start(Job::Overlay(request));
    }

    pub(super) fn open_for_row(&mut self, store: &Store, kind: Kind, title: &str, request: fn(usize) -> Request) {
        if let Some(row) = self.row(store) {
            self.open_overlay(kind, titled(title, row), request(row.index()));
        }
    }

    pub(super) fn open_diff(&mut self, store: &Store) {
        let choices = match self.row(store) {
            Some(row) => Comparison::for_row(row, self.views.calls.marked()),
            None => self.entry().and(self.views.schemas.comparisons()).unwrap_or_default(),
        };
        match choices.first().cloned() {
            Some(first) => self.open_overlay(Kind::Diff(choices, 0), "Diff".into(), Request::Diff(first)),
            None if self.views.shown == View::Schemas => self.say(StyleRole::Dim, "This schema has no other version"),
            None => self
                .say(StyleRole::Dim, "Nothing to compare with: no call of this tool passes. Mark another row with m"),
        }
    }

    pub(super) fn open_proposal(&mut self, store: &Store) {
        let of_row = self.row(store).filter(|row| !row.status().is_notice()).map(|row| Owner {
            name: row.name().into(),
            server: row.server().map(String::from),
            role: if row.is_card() { Role::Card } else { Role::Input },
        });
        match of_row.or(self.entry().map(|entry| entry.owner.clone())).filter(|owner| owner.role != Role::Output) {
            Some(owner) => {
                let title = format!("Tighten {}", owner.name);
                self.open_overlay(Kind::Proposal(owner.clone()), title, Request::Proposal(owner));
            }
            None => self.say(StyleRole::Dim, "Choose a call, or the schema of a tool's arguments or of the card"),
        }
    }

    pub(super) fn open_query(&mut self, store: &Store) {
        self.overlay = Some(Overlay::new(
            Kind::Query { on_all_rows: self.row(store).is_none() },
            "JSONPath",
            Pane::of_message(""),
        ));
        self.ask(PromptKind::Query, self.last_query.clone());
        self.typed(store);
    }

    pub(super) fn toggle_query_reach(&mut self, store: &Store) {
        if let Some(Overlay { kind: Kind::Query { on_all_rows }, pane, .. }) = &mut self.overlay {
            *on_all_rows = !*on_all_rows;
            pane.cursor = Default::default();
            self.typed(store);
        }
    }

    pub(super) fn run_query(&mut self, text: &str, store: &Store) -> Result<(), ParseError> {
        self.last_query = text.into();
        let query = Query::parse(text)?;
        let rows = match self.overlay.as_ref().map(|overlay| &overlay.kind) {
            Some(Kind::Query { on_all_rows: true }) => self.views.calls.matching().map(<[u32]>::to_vec),
            _ => Some(self.row(store).map(|row| row.index() as u32).into_iter().collect()),
        };
        self.start(Job::Overlay(Request::Query(query, rows)));
        Ok(())
    }

    pub(super) fn go_to_match(&mut self) {
        if let Some(row) = self.overlay.as_ref().and_then(|overlay| overlay.extras.rows.get(overlay.pane.cursor.at)) {
            self.views.calls.choose(*row);
            self.show(View::Calls);
        }
        self.close_overlay();
    }

    pub(super) fn open_copy_menu(&mut self, store: &Store, saves: bool) {
        let is_on_timeline = self.views.shown == View::Timeline && self.panes.focus == Focus::List;
        let message = is_on_timeline.then(|| self.views.timeline.chosen_text(store)).flatten();
        let path = self.panes.detail.as_ref().and_then(Detail::path);
        match self.row(store).filter(|row| !row.status().is_notice()) {
            Some(row) => self.overlay = Some(copy::menu(row, message, path, saves)),
            None => self.say(StyleRole::Dim, "Choose a call or a card to copy from"),
        }
    }

    pub(super) fn copy_numbered(&mut self, digit: char) {
        if let Some(Overlay { kind: Kind::Copy(items, saves), .. }) = &self.overlay
            && let Some(item) = items.get(digit as usize - '1' as usize).cloned()
        {
            self.hand_over(item, *saves);
        }
    }

    fn hand_over(&mut self, item: CopyItem, save: bool) {
        self.effects.push(if save { Effect::Save(item) } else { Effect::Copy(item) });
        self.close_overlay();
    }
}
