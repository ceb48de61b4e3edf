//! Turns what happens into new state. It does no I/O: what must be done goes into [`App::effects`].

mod actions;
mod keys;
mod navigation;
mod overlays;

use crossterm::event::Event;

use super::app::{ActiveFilter, App, Focus};
use super::detail::Detail;
use super::jobs::{JobResult, Report, Slot};
use super::keymap::{Action, key_for};
use super::theme::StyleRole;
use super::views::{ListView, View};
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
            Message::Changed(from) => self.views.calls.rows_changed(from),
            Message::Report(report) => self.take(report, store),
            Message::Schemas(Ok(flips)) => {
                self.alerts.schema_error = None;
                self.say(StyleRole::Accent, describe(flips));
            }
            Message::Schemas(Err(why)) => {
                self.alerts.schema_error = Some(why);
                self.alerts.toast = None;
            }
            Message::Say(role, text) => self.say(role, text),
        }
        self.catch_up(store);
    }

    /// Brings all that is derived from the store up to date with it, or starts the job that will.
    fn catch_up(&mut self, store: &Store) {
        let (views, cx) = self.views(store);
        // Keys in any view can lead to the Calls view's rows, so that one is always kept up to date.
        let of_calls = views.calls.catch_up(cx);
        let of_shown = if views.shown == View::Calls { None } else { views.current_mut().catch_up(cx) };
        [of_calls, of_shown].into_iter().flatten().for_each(|job| self.start(job));
        self.refresh_detail(store);
    }

    fn refresh_detail(&mut self, store: &Store) {
        let is_current = |stamp: u64| self.panes.detail.as_ref().is_some_and(|detail| detail.stamp == stamp);
        let group = self.views.drift.group().filter(|_| self.views.shown == View::Drift).map(|group| group.name.key());
        let fresh = match (self.row(store), self.entry()) {
            (Some(row), _) => {
                let core_stamp = hash((
                    row.stamp(),
                    group,
                    !row.has_schema() && row.outcome().is_some(),
                    row.output_verdict().is_some(),
                ));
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
        self.panes.detail = match (self.panes.detail.take(), fresh) {
            (Some(old), Some(fresh)) => Some(fresh.continuing(old)),
            (_, fresh) => fresh,
        };
        if self.panes.detail.is_none() {
            self.panes.focus = Focus::List;
        }
    }

    fn take(&mut self, report: Report, store: &Store) {
        if !self.jobs.accept(&report) {
            return;
        }
        let (views, cx) = self.views(store);
        match report.result {
            Some(JobResult::Matches(range, rows)) => {
                views.calls.set_matches(range, rows, report.progress.is_none(), cx)
            }
            Some(JobResult::Drift(drift)) => views.drift.set_drift(drift),
            Some(JobResult::Catalogue(catalogue)) => views.schemas.set_catalogue(catalogue),
            Some(JobResult::Conversations(summaries)) => views.conversations.set_summaries(summaries),
            Some(JobResult::Overlay(content)) => self.fill_overlay(content),
            None => {}
        }
    }

    /// Filters the rows by `text`, unless it has a mistake.
    pub fn set_filter(&mut self, text: &str) -> Result<(), ParseError> {
        let parsed = Filter::parse(text, jiff::Timestamp::now().as_millisecond())?;
        self.views.filter_changed(!parsed.is_empty());
        self.filter = ActiveFilter { parsed, text: text.into() };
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
