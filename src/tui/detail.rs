//! The three linked panes: a value, its schema, and what is wrong.

use std::sync::Arc;

use super::app::Focus;
use super::pane::{Body, Pane, Tree};
use super::styled::{Styled, document_lines, text_lines};
use super::theme::StyleRole;
use crate::formats::event::Content;
use crate::gate::{Failure, Gate};
use crate::json::{Document, pointer};
use crate::review::catalogue::Entry;
use crate::review::host;
use crate::schema::Schema;
use crate::schema::lint::Level;
use crate::secrets::Reach;
use crate::store::{RowView, Status};
use crate::text::{clip, grouped};

/// Notes on more causes or failures than this would only slow the pane.
const NOTED: usize = 1000;

/// Where a note points, in the value and in the schema.
#[derive(Clone, Debug, Default)]
struct Link {
    value: Option<String>,
    rule: Option<String>,
}

pub struct Detail {
    /// What it was made from. A change calls for a new one.
    pub stamp: u64,
    /// The same, leaving out what only the notes show.
    pub core_stamp: u64,
    pub value: Pane,
    pub schema: Pane,
    pub notes: Pane,
    links: Vec<Link>,
    validated_by: Option<Arc<Schema>>,
}

#[derive(Default)]
struct Notes {
    lines: Vec<Styled>,
    links: Vec<Link>,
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
    Link { value: Some(failure.path.clone()), rule: failure.schema_path.clone() }
}

fn schema_pane<'a>(schema: &Schema, marks: impl Iterator<Item = &'a str>) -> Pane {
    match Document::parse(schema.document().to_string()) {
        Ok(document) => Pane::new(Body::Tree(Box::new(Tree::new(document, true, marks.map(|path| (path, false)))))),
        Err(fault) => Pane::of_message(format!("It cannot be shown: {}.", fault.kind)),
    }
}

impl Detail {
    pub fn of_row(row: RowView, stamp: u64) -> Self {
        let failures = &row.verdict().failures;
        let schema = match row.schema() {
            Some(schema) => schema_pane(&schema, failures.iter().filter_map(|failure| failure.schema_path.as_deref())),
            None if row.is_unknown_tool() => {
                Pane::of_message("No tool of this name was offered, so there is no schema.")
            }
            None if row.status().is_notice() => Pane::of_message(""),
            None => match row.reply() {
                Some(reply) => Pane::of_lines(result_lines(row, &reply.text)),
                None => Pane::of_message("No schema."),
            },
        };
        Self::new(stamp, value_pane(row), schema, notes_on(row), row.schema())
    }

    pub fn of_entry(entry: &Entry, has_calls: bool, stamp: u64) -> Self {
        let mut notes = Notes::default();
        for (finding, used) in &entry.findings {
            let link = Link { value: None, rule: Some(finding.path.clone()) };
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
        Self::new(
            stamp,
            Pane::of_message(""),
            schema_pane(
                &entry.schema,
                entry
                    .findings
                    .iter()
                    .filter(|(finding, _)| finding.level == Level::Error)
                    .map(|(finding, _)| &*finding.path),
            ),
            notes,
            Some(entry.schema.clone()),
        )
    }

    fn new(stamp: u64, value: Pane, schema: Pane, notes: Notes, validated_by: Option<Arc<Schema>>) -> Self {
        let mut detail = Self {
            stamp,
            core_stamp: stamp,
            value,
            schema,
            notes: Pane::of_lines(notes.lines),
            links: notes.links,
            validated_by,
        };
        detail.follow(Focus::Notes);
        detail
    }

    /// Keeps the reader's place when the same row only gains a result or a finding.
    pub fn continuing(self, old: Self) -> Self {
        if self.core_stamp != old.core_stamp {
            return self;
        }
        let cursor = super::pane::Cursor {
            at: old.notes.cursor.at.min(self.notes.length().saturating_sub(1)),
            ..old.notes.cursor
        };
        Self { value: old.value, schema: old.schema, notes: Pane { cursor, ..self.notes }, ..self }
    }

    pub fn pane(&mut self, focus: Focus) -> Option<&mut Pane> {
        match focus {
            Focus::List => None,
            Focus::Value => Some(&mut self.value),
            Focus::Schema => Some(&mut self.schema),
            Focus::Notes => Some(&mut self.notes),
        }
    }

    /// Points the first note that is about this failure.
    pub fn choose(&mut self, failure: &Failure) {
        let is_it = |link: &Link| link.value.as_ref() == Some(&failure.path) && link.rule == failure.schema_path;
        self.notes.cursor.at = self.links.iter().position(is_it).unwrap_or(0);
        self.follow(Focus::Notes);
    }

    /// Brings the other panes along after the cursor has moved in one.
    pub fn follow(&mut self, moved: Focus) {
        match moved {
            Focus::Notes => {
                let link = self.links.get(self.notes.cursor.at).cloned().unwrap_or_default();
                self.value.link_to(link.value.as_deref());
                self.schema.link_to(link.rule.as_deref());
            }
            Focus::Value if let Some(path) = self.value.path() => {
                let note = self.links.iter().position(|link| link.value.as_ref() == Some(&path));
                let described = || {
                    let subs = self.validated_by.as_ref()?.graph().describing(&path);
                    // Behind a `$ref` is where the rules are.
                    subs.clone().find(|sub| sub.same.is_empty()).or(subs.last()).map(|sub| sub.pointer.clone())
                };
                let rule = note.and_then(|note| self.links[note].rule.clone()).or_else(described);
                self.schema.link_to(rule.as_deref());
                self.notes.cursor.at = note.unwrap_or(self.notes.cursor.at);
                self.value.is_linked = true;
            }
            _ => {}
        }
    }
}

/// The start of a result, with credentials masked. Its own key shows all of it.
fn result_lines(row: RowView, text: &str) -> Vec<Styled> {
    const SHOWN: usize = 20_000;
    document_lines(&row.mask().log_text(&clip(text, SHOWN), Reach::Data))
}

fn value_pane(row: RowView) -> Pane {
    let (text, verdict) = (row.text(), row.verdict());
    let validated_part = verdict.validated_part(&text);
    match Document::parse(validated_part) {
        _ if row.status().is_notice() => Pane::of_message(""),
        _ if row.content() == Content::Arriving => Pane::of_message("The arguments are still arriving."),
        Ok(document) if row.content() != Content::FreeText => {
            let marks = verdict.failures.iter().map(|failure| (&*failure.path, failure.is_missing_key()));
            Pane::new(Body::Tree(Box::new(Tree::new(document, false, marks))))
        }
        parsed => {
            let (lines, at_fault) = text_lines(
                validated_part,
                StyleRole::Text,
                parsed.err().filter(|_| row.gate() == Gate::Fail).map(|fault| fault.at),
            );
            let mut pane = Pane::of_lines(lines);
            pane.cursor.jump(at_fault);
            pane
        }
    }
}

fn notes_on(row: RowView) -> Notes {
    let (mut notes, verdict) = (Notes::default(), row.verdict());
    match row.status() {
        Status::Damaged => notes.say("■", StyleRole::Warning, "This record was skipped: ", &row.text()),
        Status::Error => notes.say("■", StyleRole::Warning, "", &row.mask().excerpt(&row.text())),
        Status::Pass => notes.say("✓", StyleRole::Pass, "None. ", "It passes the gate."),
        Status::Fail | Status::Breach => {}
        _ => notes.say("?", StyleRole::Unchecked, "Not checked: ", &row.why_unchecked().unwrap_or_default()),
    }
    for (cause, line) in row.causes().take(NOTED) {
        let failures = cause.explains.iter().map(|failure| &verdict.failures[*failure]);
        let own = failures.clone().find(|failure| failure.path == cause.path).or(failures.clone().next_back());
        let link = own.map_or_else(|| Link { value: Some(cause.path.clone()), rule: None }, link_of);
        notes.link(
            Styled::of(StyleRole::Fail, "● ")
                .then(StyleRole::Title, line)
                .then(StyleRole::Dim, format!("  {}", cause.kind))
                .hanging(2),
            link,
        );
        // A cause of one failure has said it already, and points to its rule.
        failures.take(if cause.explains.len() > 1 { NOTED } else { 0 }).for_each(|failure| notes.failure(failure, 2));
    }
    notes.more(verdict.causes.len(), "causes");
    let others = verdict.unexplained_failures();
    others.clone().take(NOTED).for_each(|failure| notes.failure(failure, 0));
    notes.more(others.count(), "failures");

    for finding in row.findings().filter(|finding| !matches!(finding.code, "breach" | "host-error")) {
        notes.say("◆", StyleRole::Warning, &format!("{} ", finding.code), &finding.message);
    }
    if row.tool().is_some() {
        let (glyph, role) =
            if row.status() == Status::Breach { ("▲", StyleRole::Fail) } else { ("↳", StyleRole::Accent) };
        // With no failure to list, the pane has room for the result itself.
        match row.reply().filter(|_| row.status() == Status::Pass).zip(host::word(row)) {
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
