//! Opening, filling and closing sheets.

use crate::json::query::{Mistake, Query};
use crate::session::{RowView, Store};
use crate::tui::app::{App, Asking, View};
use crate::tui::effects::Effect;
use crate::tui::jobs::{Job, Slot};
use crate::tui::keymap::{Action, Motion};
use crate::tui::pane::Pane;
use crate::tui::sheets::copy::{self, Offer};
use crate::tui::sheets::diff::Against;
use crate::tui::sheets::{Content, Kind, Request, Sheet};
use crate::tui::theme::Ink;

fn titled(title: &str, row: RowView) -> String {
    [title, row.name(), &row.place()].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}

impl App {
    /// Says whether the sheet took the action. One that it does not take closes it, unless it moves within it.
    pub(super) fn act_in_sheet(&mut self, action: Action) -> bool {
        let Some(sheet) = &mut self.sheet else { return false };
        match (action, &mut sheet.kind) {
            (Action::Move(Motion::Lines(lines)), Kind::Help) => {
                self.move_cursor(|cursor, length| cursor.scroll(lines, length))
            }
            (Action::Move(_) | Action::Find, _) => return false,
            (Action::NextFailure(_), _) if !self.search.is_empty() => return false,
            (Action::Back, _) if !self.search.is_empty() => self.search.clear(),
            (Action::Diff | Action::NextPane(_), Kind::Diff(choices, shown)) => {
                *shown =
                    (*shown + if action == Action::NextPane(false) { choices.len() - 1 } else { 1 }) % choices.len();
                let request = Request::Diff(choices[*shown].clone());
                self.start(Job::Sheet(request));
            }
            (Action::Copy | Action::Open | Action::Save, Kind::Copy(offers, saves)) => {
                let (offer, save) = (
                    offers[sheet.pane.cursor.at].clone(),
                    if action == Action::Open { *saves } else { action == Action::Save },
                );
                self.hand_over(offer, save);
            }
            (Action::Copy | Action::Save, kind @ (Kind::Raw | Kind::Context)) => {
                let name = if matches!(kind, Kind::Raw) { "records" } else { "context" };
                let offer = sheet.extras.text.clone().map(|text| Offer { name, text });
                offer.into_iter().for_each(|offer| self.hand_over(offer, action == Action::Save));
            }
            (Action::Back | Action::Quit | Action::Open, _)
            | (Action::Help, Kind::Help)
            | (Action::Raw, Kind::Raw)
            | (Action::Context, Kind::Context) => self.close_sheet(),
            (Action::NextPane(_) | Action::Zoom | Action::Fold, _) => {}
            _ => {
                self.close_sheet();
                return false;
            }
        }
        true
    }

    pub(super) fn close_sheet(&mut self) {
        self.sheet = None;
        self.search.clear();
        self.cancel(Slot::Sheet);
    }

    pub(super) fn fill_sheet(&mut self, (mut pane, extras): Content) {
        if let Some(sheet) = &mut self.sheet {
            // A query's results grow under the cursor.
            if matches!(sheet.kind, Kind::Query { .. }) && sheet.pane.cursor.at < pane.length() {
                pane.cursor = sheet.pane.cursor;
            }
            (sheet.pane, sheet.extras) = (pane, extras);
        }
    }

    fn open_sheet(&mut self, kind: Kind, title: String, request: Request) {
        self.sheet = Some(Sheet::new(kind, title, Pane::of_message("")));
        self.start(Job::Sheet(request));
    }

    pub(super) fn open_for_row(&mut self, store: &Store, kind: Kind, title: &str, request: fn(usize) -> Request) {
        if let Some(row) = self.row(store) {
            self.open_sheet(kind, titled(title, row), request(row.index));
        }
    }

    pub(super) fn open_diff(&mut self, store: &Store) {
        let of_entry = self
            .entry()
            .zip(self.catalogue.value.as_ref())
            .map(|(entry, catalogue)| Against::for_entry(entry, catalogue));
        let choices = self.row(store).map(|row| Against::for_row(row, self.marked)).or(of_entry).unwrap_or_default();
        match choices.first().cloned() {
            Some(first) => self.open_sheet(Kind::Diff(choices, 0), "Diff".into(), Request::Diff(first)),
            None if self.view == View::Schemas => self.say(Ink::Dim, "This schema has no other version"),
            None => self.say(Ink::Dim, "Nothing to compare with: no call of this tool passes. Mark another row with m"),
        }
    }

    pub(super) fn open_query(&mut self, store: &Store) {
        self.sheet =
            Some(Sheet::new(Kind::Query { on_all_rows: self.row(store).is_none() }, "JSONPath", Pane::of_message("")));
        self.ask(Asking::Query, self.query_text.clone());
        self.typed(store);
    }

    pub(super) fn toggle_query_reach(&mut self, store: &Store) {
        if let Some(Sheet { kind: Kind::Query { on_all_rows }, pane, .. }) = &mut self.sheet {
            (*on_all_rows, pane.cursor) = (!*on_all_rows, Default::default());
            self.typed(store);
        }
    }

    pub(super) fn run_query(&mut self, text: &str, store: &Store) -> Result<(), Mistake> {
        self.query_text = text.into();
        let query = Query::parse(text)?;
        let rows = match self.sheet.as_ref().map(|sheet| &sheet.kind) {
            Some(Kind::Query { on_all_rows: true }) => self.list.matching().map(<[u32]>::to_vec),
            _ => Some(self.row(store).map(|row| row.index as u32).into_iter().collect()),
        };
        self.start(Job::Sheet(Request::Query(query, rows)));
        Ok(())
    }

    pub(super) fn go_to_match(&mut self) {
        if let Some(row) = self.sheet.as_ref().and_then(|sheet| sheet.extras.rows.get(sheet.pane.cursor.at)) {
            self.view = View::Calls;
            self.list.choose(*row);
        }
        self.close_sheet();
    }

    pub(super) fn open_copy_menu(&mut self, store: &Store, saves: bool) {
        match self.row(store).filter(|row| row.check().is_some()) {
            Some(row) => {
                self.sheet = Some(copy::menu(row, self.detail.as_ref().and_then(|detail| detail.value.path()), saves))
            }
            None => self.say(Ink::Dim, "Choose a call or a card to copy from"),
        }
    }

    pub(super) fn copy_numbered(&mut self, digit: char) {
        if let Some(Sheet { kind: Kind::Copy(offers, saves), .. }) = &self.sheet
            && let Some(offer) = offers.get(digit as usize - '1' as usize).cloned()
        {
            self.hand_over(offer, *saves);
        }
    }

    fn hand_over(&mut self, offer: Offer, save: bool) {
        self.effects.push(if save { Effect::Save(offer) } else { Effect::Copy(offer) });
        self.close_sheet();
    }
}
