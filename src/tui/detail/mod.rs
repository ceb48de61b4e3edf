//! The three linked panes: a value, its schema, and what is wrong.

mod notes;

use std::sync::Arc;

use super::app::Focus;
use super::pane::{Body, Pane, Tree};
use super::styled::text_lines;
use super::theme::StyleRole;
use crate::formats::event::Content;
use crate::gate::{Failure, Gate};
use crate::json::Document;
use crate::review::catalogue::Entry;
use crate::schema::Schema;
use crate::schema::lint::Level;
use crate::secrets::MaskScope;
use crate::store::RowView;
use notes::{Link, Notes, result_lines};

/// A value, and the schema that validated it.
struct Subject {
    value: Pane,
    schema: Pane,
    validated_by: Option<Arc<Schema>>,
    is_result: bool,
}

pub struct Detail {
    /// What it was made from. A change calls for a new one.
    pub stamp: u64,
    /// The same, leaving out what only the notes show.
    pub core_stamp: u64,
    shown: Subject,
    /// A result that fails its schema takes turns with the arguments, as the chosen note calls for.
    hidden: Option<Subject>,
    notes: Pane,
    links: Vec<Link>,
    /// The notes without their repeats, which is how they show until they have the focus, and the place of each in `notes`.
    brief_notes: (Pane, Vec<usize>),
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
            Some(schema) => schema_pane(&schema, broken_rules(failures)),
            None if row.is_unknown_tool() => {
                Pane::of_message("No tool of this name was offered, so there is no schema.")
            }
            None if row.status().is_notice() => Pane::of_message(""),
            None => match row.reply() {
                Some(reply) => Pane::of_lines(result_lines(row, &reply.text)),
                None => Pane::of_message("No schema."),
            },
        };
        let arguments = Subject { value: value_pane(row), schema, validated_by: row.schema(), is_result: false };
        Self::new(stamp, arguments, failed_result(row), notes::on_row(row))
    }

    pub fn of_entry(entry: &Entry, has_calls: bool, stamp: u64) -> Self {
        let notes = notes::on_entry(entry, has_calls);
        let errors = entry.findings.iter().filter(|(finding, _)| finding.level == Level::Error);
        let schema = schema_pane(&entry.schema, errors.map(|(finding, _)| &*finding.path));
        let validated_by = Some(entry.schema.clone());
        Self::new(stamp, Subject { value: Pane::of_message(""), schema, validated_by, is_result: false }, None, notes)
    }

    fn new(stamp: u64, shown: Subject, hidden: Option<Subject>, Notes { lines, links, repeats }: Notes) -> Self {
        let places: Vec<usize> = (0..lines.len()).filter(|place| repeats.binary_search(place).is_err()).collect();
        let brief_notes = (Pane::of_lines(places.iter().map(|place| lines[*place].clone()).collect()), places);
        let mut detail =
            Self { stamp, core_stamp: stamp, shown, hidden, notes: Pane::of_lines(lines), links, brief_notes };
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
        Self { shown: old.shown, hidden: old.hidden, notes: Pane { cursor, ..self.notes }, ..self }
    }

    pub fn brief_notes(&mut self) -> (&mut Pane, &[usize]) {
        let (pane, places) = &mut self.brief_notes;
        pane.cursor.at = places.partition_point(|place| *place <= self.notes.cursor.at).saturating_sub(1);
        (pane, places)
    }

    pub fn shows_result(&self) -> bool {
        self.shown.is_result
    }

    /// The path of the value under the cursor.
    pub fn path(&self) -> Option<String> {
        self.shown.value.path()
    }

    pub fn pane(&mut self, focus: Focus) -> Option<&mut Pane> {
        match focus {
            Focus::List => None,
            Focus::Value => Some(&mut self.shown.value),
            Focus::Schema => Some(&mut self.shown.schema),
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
                if let Some(hidden) = self.hidden.as_mut().filter(|hidden| hidden.is_result == link.is_in_result) {
                    std::mem::swap(&mut self.shown, hidden);
                }
                self.shown.value.link_to(link.value.as_deref());
                self.shown.schema.link_to(link.rule.as_deref());
            }
            Focus::Value if let Some(path) = self.shown.value.path() => {
                let note = self
                    .links
                    .iter()
                    .position(|link| link.value.as_ref() == Some(&path) && link.is_in_result == self.shown.is_result);
                let described = || {
                    let subs = self.shown.validated_by.as_ref()?.graph().describing(&path);
                    // Behind a `$ref` is where the rules are.
                    subs.clone().find(|sub| sub.same.is_empty()).or(subs.last()).map(|sub| sub.pointer.clone())
                };
                let rule = note.and_then(|note| self.links[note].rule.clone()).or_else(described);
                self.shown.schema.link_to(rule.as_deref());
                self.notes.cursor.at = note.unwrap_or(self.notes.cursor.at);
                self.shown.value.is_linked = true;
            }
            _ => {}
        }
    }
}

fn broken_rules(failures: &[Failure]) -> impl Iterator<Item = &str> {
    failures.iter().filter_map(|failure| failure.schema_path.as_deref())
}

fn marked_tree(document: Document, failures: &[Failure]) -> Pane {
    let marks = failures.iter().map(|failure| (&*failure.path, failure.is_missing_key()));
    Pane::new(Body::Tree(Box::new(Tree::new(document, false, marks))))
}

/// The host's result, if it fails the tool's output schema.
fn failed_result(row: RowView) -> Option<Subject> {
    let (failures, schema) = (&row.output_verdict()?.failures, row.output_schema()?);
    let text = row.structured_output().or(row.reply().map(|reply| reply.text))?;
    let value = match Document::parse(row.mask().log_text(&text, MaskScope::Data)) {
        Ok(document) => marked_tree(document, failures),
        Err(_) => Pane::of_lines(result_lines(row, &text)),
    };
    Some(Subject {
        value,
        schema: schema_pane(&schema, broken_rules(failures)),
        validated_by: Some(schema),
        is_result: true,
    })
}

fn value_pane(row: RowView) -> Pane {
    let (text, verdict) = (row.text(), row.verdict());
    let validated_part = verdict.validated_part(&text);
    match Document::parse(validated_part) {
        _ if row.status().is_notice() => Pane::of_message(""),
        _ if row.content() == Content::Arriving => Pane::of_message("The arguments are still arriving."),
        Ok(document) if row.content() != Content::FreeText => marked_tree(document, &verdict.failures),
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
