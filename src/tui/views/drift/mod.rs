//! The Drift view: failures and the host's errors, in groups.

mod columns;
mod sorting;

use ratatui::layout::{Margin, Rect};

use super::{Context, Freshness, Hints, ListView, Outcome, View, tool_terms};
use crate::review::drift::{Drift, Group};
use crate::review::filter::term;
use crate::review::sides::By;
use crate::text::{counted, grouped};
use crate::tui::app::{Focus, Target};
use crate::tui::draw::{Canvas, table_row};
use crate::tui::jobs::{Job, Slot};
use crate::tui::keymap::{Action, key_for};
use crate::tui::pane::Cursor;
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;
use columns::Table;
use sorting::SortKey;

#[derive(Default)]
pub struct DriftView {
    /// Its groups include the host's errors.
    drift: Option<Drift>,
    /// The places of the groups, in the order that they are listed.
    order: Vec<usize>,
    cursor: Cursor,
    freshness: Freshness,
    by: Option<By>,
    /// With none, the worst come first.
    sort_key: Option<SortKey>,
    /// How many of the latest sides of a split are scrolled out of sight.
    later_sides: usize,
    /// How many columns the last frame had no room for.
    hidden_columns: usize,
}

impl DriftView {
    pub fn group(&self) -> Option<&Group> {
        self.drift.as_ref()?.groups.get(*self.order.get(self.cursor.at)?)
    }

    pub(super) fn filter_changed(&mut self) {
        self.freshness.expire();
    }

    pub fn set_drift(&mut self, mut drift: Drift) {
        // The order changes as counts do, and the cursor stays with its group.
        let chosen = self.group().filter(|_| self.cursor.at > 0).map(|group| group.name.clone());
        drift.groups.append(&mut drift.host_errors);
        self.order = sorting::order(&drift.groups, self.sort_key);
        let is_chosen = |place: &usize| Some(&drift.groups[*place].name) == chosen.as_ref();
        self.cursor.at = self.order.iter().position(is_chosen).unwrap_or(0);
        self.drift = Some(drift);
    }

    pub fn split_by_next(&mut self) {
        let order = [None, Some(By::Model), Some(By::Day), Some(By::Schema), Some(By::File), None];
        self.by = order.iter().skip_while(|by| **by != self.by).nth(1).copied().flatten();
        self.sort_key = self.sort_key.filter(|key| key.applies(self.by.is_some()));
        self.later_sides = 0;
        self.cursor.at = 0;
        self.freshness.expire();
    }

    fn sort_by_next(&mut self) {
        self.sort_key = SortKey::after(self.sort_key, self.by.is_some());
        self.order = self.drift.as_ref().map(|drift| sorting::order(&drift.groups, self.sort_key)).unwrap_or_default();
        self.cursor.at = 0;
    }

    /// The filter for the chosen group's rows.
    fn filter_for_group(&self, cx: Context) -> Option<String> {
        let group = self.group()?;
        let tool = tool_terms(cx.store, group.name.server.as_deref(), &group.name.check);
        let kind = match group.is_host_error() {
            true => term("finding", &group.name.kind),
            false => term("failure", &format!("{}@{}", group.name.kind, group.name.path)),
        };
        Some(format!("{} {tool} {kind}", cx.filter.text).trim_start().into())
    }
}

impl ListView for DriftView {
    fn row(&self) -> Option<usize> {
        self.group().map(|group| group.last.row)
    }

    fn cursor(&mut self) -> (&mut Cursor, usize) {
        (&mut self.cursor, self.order.len())
    }

    fn catch_up(&mut self, cx: Context) -> Option<Job> {
        self.freshness.start_if_due(Slot::Drift, cx).then(|| Job::Drift(self.by, cx.filter.parsed.clone()))
    }

    fn act(&mut self, action: Action, cx: Context) -> Option<Outcome> {
        match action {
            Action::Open => return self.filter_for_group(cx).map(Outcome::ShowCalls),
            Action::Sort => self.sort_by_next(),
            Action::ScrollSides(lines) => {
                let most = self.drift.as_ref()?.keys.len().saturating_sub(2);
                self.later_sides = self.later_sides.saturating_add_signed(-lines).min(most);
            }
            _ => return None,
        }
        Some(Outcome::Done)
    }

    fn title(&self, cx: Context) -> (String, String) {
        let by = self.by.map(|by| format!(" by {by:?}").to_lowercase()).unwrap_or_default();
        let span = self.group().map(|group| {
            let span = match (group.first.time, group.last.time) {
                (Some(first), Some(last)) => format!("{} to {}", first.strftime("%F %R"), last.strftime("%F %R")),
                _ => format!("lines {} to {}", group.first.line, group.last.line),
            };
            format!("this group: {span}, {} recovered", grouped(group.recovered))
        });
        let hidden = (self.hidden_columns > 0).then(|| {
            let has_more_sides = self.drift.as_ref().is_some_and(|drift| drift.keys.len() > 2);
            let [earlier, later] = [-1, 1].map(|step| key_for(Action::ScrollSides(step)));
            let keys = if has_more_sides { format!(": {earlier} {later}") } else { String::new() };
            format!("({} out of sight{keys})", counted(self.hidden_columns, "column"))
        });
        let lone_side = self.drift.as_ref().and_then(|drift| drift.nothing_to_compare.clone());
        let has_only_host_errors =
            self.drift.as_ref().is_some_and(|drift| !drift.groups.is_empty() && !drift.has_checked_rows());
        let unchecked = has_only_host_errors.then(|| "(nothing was checked)".into());
        let notes = [Some(cx.filter.note()).filter(|note| !note.is_empty()), unchecked, hidden, lone_side.or(span)];
        (format!("Drift{by}"), notes.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }

    fn hints(&self) -> Hints {
        use Action::*;
        vec![
            (Open, "its calls"),
            (SplitBy, "split by"),
            (Sort, "sort"),
            (Timeline, "conversation"),
            (Diff, "diff"),
            (Edit, "edit schema"),
            (Show(View::Calls), "calls"),
            (Find, "filter"),
        ]
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, has_focus: bool, _: Context) {
        let Some(drift) = &self.drift else { return };
        self.hidden_columns = 0;
        if drift.groups.is_empty() {
            return canvas.paragraphs(area.inner(Margin::new(2, 0)), &[without_groups(drift)]);
        }
        let table = Table::new(drift, self.sort_key, self.later_sides, area.width.into());
        self.hidden_columns = table.hidden_columns;
        let body = canvas.heading(area, table.heading());
        let theme = canvas.theme;
        let at = self.cursor.at;
        let item = |index: usize| {
            table_row(table.line(&drift.groups[self.order[index]]), area.width, index == at, has_focus, theme)
        };
        canvas.scrolling(
            body,
            &mut self.cursor,
            self.order.len(),
            |index| Target::Pane(Focus::List, Some(index)),
            item,
        );
    }
}

fn without_groups(drift: &Drift) -> Styled {
    let unchecked: usize = drift.tools.iter().filter(|tool| tool.check != "card").map(|tool| tool.unchecked).sum();
    match (drift.has_checked_rows(), unchecked) {
        (true, 0) => Styled::of(StyleRole::Pass, "No drift: no row has failed."),
        (true, _) => Styled::of(
            StyleRole::Unchecked,
            format!("No row has failed, but {} could not be checked.", counted(unchecked, "call")),
        ),
        (false, _) => Styled::of(
            StyleRole::Unchecked,
            "Nothing was checked, so drift cannot be seen. Give schemas with --schema.",
        ),
    }
}
