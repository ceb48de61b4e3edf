//! The Conversations view: one line for each.

use ratatui::layout::{Margin, Rect};

use super::{Context, Freshness, Hints, ListView, Outcome, View};
use crate::review::conversations::ConversationSummary;
use crate::secrets::Mask;
use crate::store::{ConversationKind, RowView, Speaker, Store, TimelineEvent};
use crate::text::{grouped, grouped_unless_zero};
use crate::tui::app::{Focus, Target};
use crate::tui::draw::{Canvas, fit, fit_end, one_line, table_row};
use crate::tui::jobs::{Job, Slot};
use crate::tui::keymap::Action;
use crate::tui::pane::Cursor;
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;

#[derive(Default)]
pub struct ConversationsView {
    summaries: Option<Vec<ConversationSummary>>,
    cursor: Cursor,
    freshness: Freshness,
}

impl ConversationsView {
    fn chosen(&self) -> Option<&ConversationSummary> {
        self.summaries.as_ref()?.get(self.cursor.at)
    }

    pub(super) fn filter_changed(&mut self) {
        self.freshness.expire();
    }

    /// The cursor stays with its conversation.
    pub fn set_summaries(&mut self, summaries: Vec<ConversationSummary>) {
        let chosen = self.chosen().map(|summary| summary.id);
        self.cursor.at = summaries.iter().position(|summary| Some(summary.id) == chosen).unwrap_or(0);
        self.summaries = Some(summaries);
    }
}

impl ListView for ConversationsView {
    fn row(&self) -> Option<usize> {
        self.chosen().map(|summary| summary.first_failure.unwrap_or(summary.first_row))
    }

    fn cursor(&mut self) -> (&mut Cursor, usize) {
        (&mut self.cursor, self.summaries.as_ref().map_or(0, Vec::len))
    }

    fn catch_up(&mut self, cx: Context) -> Option<Job> {
        self.freshness.start_if_due(Slot::Conversations, cx).then(|| Job::Conversations(cx.filter.parsed.clone()))
    }

    fn act(&mut self, action: Action, _: Context) -> Option<Outcome> {
        match action {
            Action::Open => Some(Outcome::ShowTimeline),
            Action::NextFailure(forward) => {
                let all = self.summaries.as_ref()?;
                self.cursor.jump(self.cursor.next_where(all.len(), forward, |place| all[place].failures > 0)?);
                Some(Outcome::Done)
            }
            _ => None,
        }
    }

    fn title(&self, cx: Context) -> (String, String) {
        ("Conversations".into(), cx.filter.note())
    }

    fn hints(&self) -> Hints {
        use Action::*;
        vec![
            (Open, "timeline"),
            (NextFailure(true), "next with a failure"),
            (Find, "filter"),
            (NextPane(true), "pane"),
            (Show(View::Calls), "calls"),
        ]
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, has_focus: bool, cx: Context) {
        if let Some(all) = &self.summaries {
            draw_table(canvas, area, all, &mut self.cursor, has_focus, cx.store);
        }
    }
}

fn draw_table(
    canvas: &mut Canvas,
    inside: Rect,
    all: &[ConversationSummary],
    cursor: &mut Cursor,
    has_focus: bool,
    store: &Store,
) {
    if all.is_empty() {
        return canvas.paragraphs(
            inside.inner(Margin::new(2, 0)),
            &[Styled::of(StyleRole::Title, "No conversation has a row to list.")],
        );
    }
    let total = usize::from(inside.width);
    // Each column of facts needs this width of screen, and has this width of its own.
    let widths = [(70, 12), (90, 18), (110, 20)].map(|(least, width)| if total >= least { width } else { 0 });
    let line = |counts: [String; 3], facts: [&str; 3], message: Styled, roles: [StyleRole; 3]| {
        let counts = counts.iter().zip([5, 6, 8]).zip(roles);
        let styled = counts
            .fold(Styled::default(), |styled, ((count, width), role)| styled.then(role, format!("{count:>width$}  ")));
        let facts = facts.iter().zip(widths).filter(|(_, width)| *width > 0);
        facts
            .fold(styled, |styled, (fact, width)| styled.then(StyleRole::Dim, fit_end(fact, width) + "  "))
            .join(message)
    };
    let heading = Styled::of(StyleRole::Dim, "First message");
    let heading = line(
        ["Calls", "Failed", "Breaches"].map(String::from),
        ["Time", "File", "Model"],
        heading,
        [StyleRole::Dim; 3],
    );
    let body = canvas.heading(inside, heading);
    let theme = canvas.theme;
    let at = cursor.at;
    let item = |index: usize| {
        let (summary, row) = (&all[index], store.row(all[index].first_row));

        let counts =
            [grouped(summary.calls), grouped_unless_zero(summary.failures), grouped_unless_zero(summary.breaches)];
        let time = row.time().map(|time| time.strftime("%b %d %R").to_string()).unwrap_or_default();
        let facts = [&*time, row.source().file_name(), row.model().unwrap_or_default()];
        let styled =
            line(counts, facts, first_message(row, total), [StyleRole::Text, StyleRole::Fail, StyleRole::Fail]);
        table_row(styled, inside.width, index == at, has_focus, theme)
    };
    canvas.scrolling(body, cursor, all.len(), |index| Target::Pane(Focus::List, Some(index)), item);
}

fn first_message(row: RowView, room: usize) -> Styled {
    const SEARCHED: usize = 200;
    let conversation = row.conversation();
    let first = conversation.timeline().iter().take(SEARCHED).find_map(|entry| match entry.event {
        TimelineEvent::Message(Speaker::User, text) => Some(row.store.spool.start(text, 4000)),
        _ => None,
    });
    match (first, conversation.kind) {
        (Some(text), _) => {
            Styled::of(StyleRole::Text, fit(&one_line(&Mask::default().excerpt(&text)), room).trim_end())
        }
        (None, ConversationKind::Connection) => {
            Styled::of(StyleRole::Dim, format!("MCP connection {}", row.server().unwrap_or_default()))
        }
        (None, ConversationKind::Unassigned) => {
            Styled::of(StyleRole::Dim, "Rows whose conversation the log does not show")
        }
        (None, _) => Styled::of(StyleRole::Dim, "(no user message in the log)"),
    }
}
