//! Turns what happens into new state. It does no I/O: what must be done goes into [`App::effects`].

mod actions;
mod keys;
mod overlays;

use crossterm::event::Event;

use super::app::{App, Focus, View};
use super::detail::Detail;
use super::jobs::{Job, Product, Report, Slot};
use super::keymap::{Action, key_for};
use super::theme::StyleRole;
use crate::json::query::ParseError;
use crate::review::filter::Filter;
use crate::review::groups::memberships;
use crate::store::{Flips, Store};
use crate::text::{counted, grouped, hash};

pub enum Message {
    Input(Event),
    /// The store has changed, from this row on.
    Changed(usize),
    Report(Report),
    Schemas(Result<Flips, String>),
    Say(StyleRole, String),
}

impl App {
    pub fn update(&mut self, message: Message, store: &Store) {
        match message {
            Message::Input(event) => self.input(event, store),
            Message::Changed(from) => self.unfiltered = self.unfiltered.min(from),
            Message::Report(report) => self.take(report),
            Message::Schemas(Ok(flips)) => {
                self.schema_error = None;
                self.say(StyleRole::Accent, describe(flips));
            }
            Message::Schemas(Err(why)) => {
                self.schema_error = Some(why);
                self.toast = None;
            }
            Message::Say(role, text) => self.say(role, text),
        }
        self.catch_up(store);
    }

    /// Brings all that is derived from the store up to date with it, or starts the job that will.
    fn catch_up(&mut self, store: &Store) {
        let is_loaded = self.feed.loading.is_none();
        if !self.feed.is_paused {
            self.list.catch_up(store, is_loaded && self.overlay.is_none());
        }
        if !self.filter.is_empty() && self.unfiltered < self.list.known && !self.is_working(Slot::Filter) {
            let range = std::mem::replace(&mut self.unfiltered, self.list.known)..self.list.known;
            self.start(Job::Filter(self.filter.clone(), range));
        }
        self.list.open_on_first_failure(store, is_loaded);

        let is_stale =
            |revision: Option<u64>| revision.is_none() || (revision != Some(store.revision) && !self.feed.is_paused);
        match self.view {
            View::Drift if is_stale(self.drift.revision) && !self.is_working(Slot::Drift) => {
                self.drift.revision = Some(store.revision);
                self.start(Job::Drift(self.by, self.filter.clone()));
            }
            View::Schemas if is_stale(self.catalogue.revision) && !self.is_working(Slot::Catalogue) => {
                self.catalogue.revision = Some(store.revision);
                self.start(Job::Catalogue);
            }
            View::Conversations
                if is_stale(self.conversations.summaries.revision) && !self.is_working(Slot::Conversations) =>
            {
                self.conversations.summaries.revision = Some(store.revision);
                self.start(Job::Conversations(self.filter.clone()));
            }
            _ => {}
        }
        self.conversations.catch_up(store, !self.feed.is_paused);
        self.refresh_detail(store);
    }

    fn refresh_detail(&mut self, store: &Store) {
        let is_current = |stamp: u64| self.detail.as_ref().is_some_and(|detail| detail.stamp == stamp);
        let group = self.group().map(|group| group.name.key());
        let fresh = match (self.row(store), self.entry()) {
            (Some(row), _) => {
                let core_stamp = hash((row.stamp(), group, !row.has_schema() && row.outcome().is_some()));
                let stamp = hash((
                    core_stamp,
                    row.outcome(),
                    row.turn_has_ended(),
                    row.findings().count(),
                    row.tool().map(|tool| tool.has_passed),
                ));
                if is_current(stamp) {
                    return;
                }
                let mut detail = Detail::of_row(row, stamp);
                detail.core_stamp = core_stamp;
                memberships(row)
                    .filter(|own| Some(own.key()) == group)
                    .take(1)
                    .for_each(|own| detail.choose(own.failure));
                Some(detail)
            }
            (_, Some(entry)) => {
                let stamp =
                    hash((entry.schema.fingerprint(), entry.findings.iter().map(|(_, used)| used).collect::<Vec<_>>()));
                if is_current(stamp) {
                    return;
                }
                Some(Detail::of_entry(entry, store.reported_rows() > 0, stamp))
            }
            _ => None,
        };
        self.detail = match (self.detail.take(), fresh) {
            (Some(old), Some(fresh)) => Some(fresh.continuing(old)),
            (_, fresh) => fresh,
        };
        if self.detail.is_none() {
            self.focus = Focus::List;
        }
    }

    fn take(&mut self, report: Report) {
        let work = &mut self.work[report.slot as usize];
        if work.ticket != report.ticket {
            return;
        }
        work.progress = report.progress;
        match report.product {
            Some(Product::Matches(range, rows)) => {
                self.list.set_matches(
                    range,
                    rows,
                    self.filter_is_settled && self.feed.loading.is_none() && self.overlay.is_none(),
                );
                self.filter_is_settled |= report.progress.is_none();
            }
            Some(Product::Drift(drift)) => {
                // The order changes as counts do, and the cursor stays with its group.
                let chosen = self
                    .drift
                    .value
                    .as_ref()
                    .and_then(|old| old.groups.get(self.drift.cursor.at))
                    .filter(|_| self.drift.cursor.at > 0);
                let same = chosen.and_then(|old| drift.groups.iter().position(|new| new.name == old.name));
                self.drift.cursor.at = same.unwrap_or(0);
                self.drift.value = Some(drift);
            }
            Some(Product::Catalogue(catalogue)) => {
                self.catalogue.cursor.at = self.catalogue.cursor.at.min(catalogue.entries.len().saturating_sub(1));
                self.catalogue.value = Some(catalogue);
            }
            Some(Product::Conversations(summaries)) => self.conversations.set_summaries(summaries),
            Some(Product::Overlay(content)) => self.fill_overlay(content),
            None => {}
        }
    }

    /// Filters the rows by `text`, unless it has a mistake.
    pub fn set_filter(&mut self, text: &str) -> Result<(), ParseError> {
        self.filter = Filter::parse(text, jiff::Timestamp::now().as_millisecond())?;
        self.filter_text = text.into();
        self.unfiltered = 0;
        self.filter_is_settled = false;
        self.drift.revision = None;
        self.conversations.summaries.revision = None;
        self.list.set_filtered(!self.filter.is_empty());
        [Slot::Filter, Slot::Drift, Slot::Conversations].into_iter().for_each(|slot| self.cancel(slot));
        Ok(())
    }
}

fn describe(flips: Flips) -> String {
    let mut changes = format!("{} now pass, {} now fail", grouped(flips.to_pass), grouped(flips.to_fail));
    if flips.to_unchecked > 0 {
        changes += &format!(", {} are now unchecked", grouped(flips.to_unchecked));
    }
    match flips.flipped() {
        0 => format!("Validated {} again: none flipped", counted(flips.rows, "row")),
        _ => {
            format!(
                "Validated {} again: {changes} · {} shows them",
                counted(flips.rows, "row"),
                key_for(Action::Flipped)
            )
        }
    }
}
