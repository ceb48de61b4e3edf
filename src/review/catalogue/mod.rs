//! Every schema that is known, with its versions, its pass rate, and its lint findings.

mod declared;

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

pub use declared::Declared;

use crate::formats::event::Outcome;
use crate::gate::Gate;
use crate::json::Tape;
use crate::overrides::Purpose;
use crate::schema::lint::{LOOSENESS, LintFinding, findings};
use crate::schema::{Schema, SchemaId};
use crate::store::RowView;
use crate::text::{hash, tool_label};

/// What a schema is for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Owner {
    /// The tool's name, or "card".
    pub name: String,
    pub server: Option<String>,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Input,
    Output,
    Card,
}

/// Where a schema was first seen.
#[derive(Clone, Debug)]
enum Origin {
    /// The command line gave it.
    File(String),
    Log {
        name: String,
        line: u32,
    },
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub owner: Owner,
    pub schema: Arc<Schema>,
    origin: Origin,
    /// Its number among the tool's schemas, from 1, and how many there are.
    pub version: (usize, usize),
    /// The rows that it validated, and those of them that passed.
    pub rows: usize,
    pub passed: usize,
    /// Each lint finding, and how many calls it concerns.
    pub findings: Vec<(LintFinding, usize)>,
}

#[derive(Clone, Debug, Default)]
pub struct Catalogue {
    pub entries: Vec<Entry>,
    /// By owner, rules and file.
    by_key: HashMap<u64, usize>,
    linted: HashSet<(usize, u64)>,
    tape: Tape,
}

fn key(name: &str, server: Option<&str>, role: Role, rules: u64, file: Option<&str>) -> u64 {
    hash((name, server, role, rules, file))
}

impl Catalogue {
    fn add_schema(&mut self, owner: Owner, schema: Arc<Schema>, origin: &Origin) -> usize {
        let file = if let Origin::File(file) = origin { Some(file.as_str()) } else { None };
        let next = self.entries.len();
        let place = *self
            .by_key
            .entry(key(&owner.name, owner.server.as_deref(), owner.role, schema.rules(), file))
            .or_insert(next);
        if !self.linted.insert((place, schema.fingerprint())) {
            return place;
        }
        if place == next {
            // A result's schema gates no call, so it may be loose.
            let applies = |finding: &LintFinding| owner.role != Role::Output || !LOOSENESS.contains(&finding.rule);
            let findings = findings(&schema).into_iter().filter(applies).map(|finding| (finding, 0)).collect();
            self.entries.push(Entry {
                owner,
                schema,
                origin: origin.clone(),
                version: (0, 0),
                rows: 0,
                passed: 0,
                findings,
            });
            return place;
        }
        // A copy with the same rules may still have a misspelt keyword of its own.
        for finding in findings(&schema).into_iter().filter(|finding| finding.rule == "unknown-keyword") {
            self.entries[place].add(LintFinding { sub: 0, ..finding });
        }
        place
    }

    fn number_versions(&mut self) {
        let mut counts: HashMap<Owner, usize> = HashMap::new();
        for entry in &mut self.entries {
            entry.version.0 = *counts.entry(entry.owner.clone()).and_modify(|count| *count += 1).or_insert(1);
        }
        self.entries.iter_mut().for_each(|entry| entry.version.1 = counts[&entry.owner]);
    }

    /// Keeps the findings of the rules that are `wanted`.
    pub fn select(&mut self, wanted: impl Fn(&str) -> bool) {
        self.entries.iter_mut().for_each(|entry| entry.findings.retain(|(finding, _)| wanted(finding.rule)));
    }

    fn place_of_logged(&self, row: RowView, role: Role, schema: SchemaId) -> Option<usize> {
        let rules = row.store.registry.rules(schema);
        let with_server = |server| self.by_key.get(&key(row.name(), server, role, rules, None)).copied();
        with_server(row.server()).or_else(|| with_server(None)).filter(|_| !row.status().is_notice())
    }

    /// Counts a result that was no error toward its tool's output schema.
    fn add_result(&mut self, row: RowView) {
        let has_output = matches!(row.outcome(), Some(Outcome::Success | Outcome::Unknown));
        let schema = row.output_schema_id().filter(|_| has_output);
        if let Some(place) = schema.and_then(|schema| self.place_of_logged(row, Role::Output, schema)) {
            self.entries[place].rows += 1;
            self.entries[place].passed += usize::from(row.output_verdict().is_none());
        }
    }

    /// Counts a row toward the schema that validated it, and toward the lint findings that concern it.
    pub fn add(&mut self, row: RowView) {
        self.add_result(row);
        let given = row.schema_override().and_then(|entry| {
            let (server, file) =
                (Some(&*entry.label).filter(|label| !label.is_empty()), entry.file.display().to_string());
            self.by_key.get(&key(
                &entry.name,
                server,
                if entry.purpose == Purpose::Card { Role::Card } else { Role::Input },
                entry.schema.rules(),
                Some(&file),
            ))
        });
        let role = if row.is_card() { Role::Card } else { Role::Input };
        let logged = row.logged_schema_id().and_then(|schema| self.place_of_logged(row, role, schema));
        for (order, place) in [given.copied(), logged].into_iter().flatten().enumerate() {
            let entry = &mut self.entries[place];
            entry.rows += usize::from(order == 0);
            entry.passed += usize::from(order == 0 && row.gate() == Gate::Pass);
            if entry.findings.is_empty() {
                continue;
            }
            let (text, graph) = (row.text(), entry.schema.graph());
            let mut used = vec![false; entry.findings.len()];
            if let Ok(value) = self.tape.parse(row.verdict().validated_part(&text)) {
                graph.walk(value, &mut |group, value| {
                    for ((finding, _), used) in entry.findings.iter().zip(&mut used) {
                        *used = *used || finding.is_used_by(graph, group, value);
                    }
                });
            }
            entry.findings.iter_mut().zip(used).for_each(|((_, count), used)| *count += usize::from(used));
        }
    }
}

impl Entry {
    fn add(&mut self, finding: LintFinding) {
        if !self.findings.iter().any(|(known, _)| (&known.message, &known.path) == (&finding.message, &finding.path)) {
            self.findings.push((finding, 0));
        }
    }

    /// The tool's name, with its server, and with the version if it has several.
    pub fn label(&self) -> String {
        let name = tool_label(self.owner.server.as_deref(), &self.owner.name);
        let name = if self.owner.role == Role::Output { format!("{name} (output)") } else { name.into() };
        if self.version.1 > 1 { format!("{name} v{}", self.version.0) } else { name }
    }

    /// The schema file or the log that it came from.
    pub fn source(&self) -> &str {
        let (Origin::File(name) | Origin::Log { name, .. }) = &self.origin;
        name
    }

    /// Its line, if it came from a log.
    pub fn line(&self) -> Option<u32> {
        if let Origin::Log { line, .. } = self.origin { Some(line) } else { None }
    }

    /// Its file, or "the log".
    pub fn origin(&self) -> String {
        if self.line().is_some() { "the log" } else { self.source() }.into()
    }
}
