//! The schema that `tighten` proposes for a tool, beside the one that it has.

use super::{Content, Extras, diff};
use crate::review::catalogue::{Owner, Role};
use crate::review::tighten::{Proposal, ToolCalls, can_teach, propose};
use crate::store::{RowView, Store};
use crate::text::{counted, grouped, listed};
use crate::tui::jobs::Runner;
use crate::tui::pane::Pane;
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;

/// How many of the rows that would flip are named.
const NAMED: usize = 4;

pub(super) fn fill(owner: &Owner, runner: &Runner) -> Option<Content> {
    let is_its_call = |row: RowView| {
        // A bare list of tools names no server, and serves any.
        let is_on_its_server = owner.server.is_none() || row.server() == owner.server.as_deref();
        row.name() == owner.name && is_on_its_server && row.is_card() == (owner.role == Role::Card) && can_teach(row)
    };
    // The calls are copied, so that the store is not locked while they are validated again.
    let (mut calls, rows) = (ToolCalls::default(), 0..runner.store.read().len());
    let add = |calls: &mut ToolCalls, row: RowView| {
        if is_its_call(row) {
            calls.add(row);
        }
    };
    runner.scan(rows, &mut calls, add, |_, _| None)?;
    let Some(proposal) = propose(&calls) else {
        return Some((
            Pane::of_message("No call of this tool passes, so there is nothing to learn from."),
            Extras::default(),
        ));
    };
    let now = calls.schema().map_or("{}".into(), |schema| schema.document().to_string());
    let heading = if proposal.is_starter { "no schema" } else { "its latest schema" };
    let learned = format!("proposed, from {}", counted(proposal.passing, "passing call"));
    let (pane, extras) = diff::compared([(heading.into(), now), (learned, proposal.schema.to_string())]);
    let has_changes = proposal.is_starter || !proposal.rules.is_empty();
    let text = has_changes.then(|| format!("{:#}", proposal.schema));
    Some((pane, Extras { notes: notes(&proposal, has_changes, &runner.store.read()), text, ..extras }))
}

fn notes(proposal: &Proposal, has_changes: bool, store: &Store) -> Vec<Styled> {
    let flipped = proposal.refused.len() + proposal.outdated;
    let mut notes = vec![match flipped {
        _ if !has_changes => Styled::of(StyleRole::Title, "These calls support no tighter rule."),
        0 => Styled::of(StyleRole::Pass, "No row would flip: every call that passes still would."),
        _ => Styled::of(StyleRole::Warning, format!("{} would flip from PASS to FAIL:", counted(flipped, "row"))),
    }];
    let mut reasons: Vec<String> = (proposal.refused.iter().take(NAMED))
        .map(|(row, keys)| format!("{} has the undeclared {}", store.row(*row).place(), listed(keys, "and")))
        .collect();
    if proposal.refused.len() > NAMED {
        reasons.push(format!(
            "{} more, which the filter finding:undeclared-key lists",
            grouped(proposal.refused.len() - NAMED)
        ));
    }
    if proposal.outdated > 0 {
        reasons.push(format!("{} passed only an earlier version of the schema", counted(proposal.outdated, "call")));
    }
    notes.extend(reasons.into_iter().map(|reason| Styled::of(StyleRole::Text, format!("  {reason}"))));
    notes
}
