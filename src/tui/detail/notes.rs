//! The lines of the Failures pane and of the Lint pane, and where each points.

use crate::gate::Failure;
use crate::json::pointer;
use crate::review::catalogue::Entry;
use crate::review::host;
use crate::review::host::HostAction;
use crate::schema::lint::Level;
use crate::secrets::MaskScope;
use crate::store::{RowView, Status};
use crate::text::{clip, grouped};
use crate::tui::styled::{Styled, document_lines};
use crate::tui::theme::StyleRole;

/// Notes on more causes or failures than this would only slow the pane.
const NOTED: usize = 1000;

/// Where a note points, in the value and in the schema.
#[derive(Clone, Debug, Default)]
pub(super) struct Link {
    pub value: Option<String>,
    pub rule: Option<String>,
    /// Its paths are in the host's result and in the output schema.
    pub is_in_result: bool,
}

#[derive(Default)]
pub(super) struct Notes {
    pub lines: Vec<Styled>,
    pub links: Vec<Link>,
    /// The places of the lines that only say again, rule by rule, what the cause above them says.
    pub repeats: Vec<usize>,
}

impl Notes {
    fn link(&mut self, line: Styled, link: Link) {
        self.lines.push(line);
        self.links.push(link);
    }

    fn say(&mut self, glyph: &str, role: StyleRole, label: &str, text: &str) {
        self.link(Styled::of(role, format!("{glyph} {label}")).then(StyleRole::Text, text).hanging(2), Link::default());
    }

    fn failure(&mut self, failure: &Failure, indent: usize) {
        let path = format!("{}✗ {} ", " ".repeat(indent), pointer::shown(&failure.path));
        let said = if indent > 0 { failure.brief() } else { &failure.message };
        let line = Styled::of(StyleRole::Fail, path)
            .then(StyleRole::Literal, failure.reason.word())
            .then(StyleRole::Dim, format!(": {said}"));
        self.link(line.hanging(indent + 2), link_of(failure));
    }

    fn result_failure(&mut self, failure: &Failure) {
        let path = if failure.path.is_empty() { String::new() } else { format!(" at {}", failure.path) };
        let line = Styled::of(StyleRole::Warning, "◆ bad-output ")
            .then(StyleRole::Text, format!("the result fails its schema{path}: {}", failure.message));
        self.link(line.hanging(2), Link { is_in_result: true, ..link_of(failure) });
    }

    fn more(&mut self, count: usize, noun: &str) {
        if count > NOTED {
            self.say(
                "…",
                StyleRole::Dim,
                &format!("and {} more {noun}. `check --format jsonl` lists them all", grouped(count - NOTED)),
                "",
            );
        }
    }
}

fn link_of(failure: &Failure) -> Link {
    Link { value: Some(failure.path.clone()), rule: failure.schema_path.clone(), is_in_result: false }
}

/// The start of a result, with credentials masked. Its own key shows all of it.
pub(super) fn result_lines(row: RowView, text: &str) -> Vec<Styled> {
    const SHOWN: usize = 20_000;
    document_lines(&row.mask().log_text(&clip(text, SHOWN), MaskScope::Data))
}

pub(super) fn on_entry(entry: &Entry, has_calls: bool) -> Notes {
    let mut notes = Notes::default();
    for (finding, used) in &entry.findings {
        let link = Link { rule: Some(finding.path.clone()), ..Link::default() };
        let usage = if has_calls { format!(" · {}", finding.describe_calls(*used)) } else { String::new() };
        notes.link(
            Styled::of(
                if finding.level == Level::Error { StyleRole::Fail } else { StyleRole::Warning },
                format!("◆ {} ", finding.rule),
            )
            .then(StyleRole::Text, &finding.message)
            .then(StyleRole::Dim, usage)
            .hanging(2),
            link.clone(),
        );
        notes.link(Styled::of(StyleRole::Pass, "  fix ").then(StyleRole::Dim, &finding.fix).hanging(6), link);
    }
    if entry.findings.is_empty() {
        notes.say("✓", StyleRole::Pass, "Tight. ", "No lint rule fires.");
    }
    notes
}

pub(super) fn on_row(row: RowView) -> Notes {
    let (mut notes, verdict) = (Notes::default(), row.verdict());
    match row.status() {
        Status::Damaged => notes.say("■", StyleRole::Warning, "This record was skipped: ", &row.text()),
        Status::Error => notes.say("■", StyleRole::Warning, "", &row.mask().excerpt(&row.text())),
        Status::Pass if row.output_verdict().is_none() => {
            notes.say("✓", StyleRole::Pass, "None. ", "It passes the gate.")
        }
        Status::Pass | Status::Fail | Status::Breach => {}
        _ => notes.say("?", StyleRole::Unchecked, "Not checked: ", &row.why_unchecked().unwrap_or_default()),
    }
    for (cause, line) in row.causes().take(NOTED) {
        let failures = cause.explains.iter().map(|failure| &verdict.failures[*failure]);
        let own = failures.clone().find(|failure| failure.path == cause.path).or(failures.clone().next_back());
        let link = own.map_or_else(|| Link { value: Some(cause.path.clone()), ..Link::default() }, link_of);
        notes.link(
            Styled::of(StyleRole::Fail, "● ")
                .then(StyleRole::Title, line)
                .then(StyleRole::Dim, format!("  {}", cause.kind))
                .hanging(2),
            link,
        );
        // A cause of one failure has said it already, and points to its rule.
        for failure in failures.take(if cause.explains.len() > 1 { NOTED } else { 0 }) {
            notes.repeats.push(notes.lines.len());
            notes.failure(failure, 2);
        }
    }
    notes.more(verdict.causes.len(), "causes");
    let others = verdict.unexplained_failures();
    others.clone().take(NOTED).for_each(|failure| notes.failure(failure, 0));
    notes.more(others.count(), "failures");
    let in_result = row.output_verdict().into_iter().flat_map(|verdict| &verdict.failures);
    in_result.take(NOTED).for_each(|failure| notes.result_failure(failure));

    for finding in row.findings().filter(|finding| !matches!(finding.code, "breach" | "host-error" | "bad-output")) {
        notes.say("◆", StyleRole::Warning, &format!("{} ", finding.code), &finding.message);
    }
    if row.tool().is_some() {
        let (glyph, role) =
            if row.status() == Status::Breach { ("▲", StyleRole::Fail) } else { ("↳", StyleRole::Accent) };
        // With no failure to list, the pane has room for the result itself.
        match row
            .reply()
            .filter(|_| row.status() == Status::Pass && row.output_verdict().is_none())
            .zip(HostAction::of(row).map(HostAction::word))
        {
            Some((reply, word)) => {
                notes.say(glyph, role, "Host: ", word);
                result_lines(row, &reply.text)
                    .into_iter()
                    .take(NOTED)
                    .for_each(|line| notes.link(line, Link::default()));
            }
            None => notes.say(glyph, role, "Host ", &host::answer(row)),
        }
    }
    if let Some(repair) = &row.repair() {
        // With spaces, it wraps between its parts.
        let parts: Vec<String> =
            document_lines(&clip(repair, 2000)).iter().map(|line| line.plain().trim().into()).collect();
        notes.link(
            Styled::of(StyleRole::Pass, "✓ Would pass as ")
                .then(StyleRole::Dim, clip(&parts.join(" "), 200))
                .hanging(2),
            Link::default(),
        );
    }
    notes
}
