//! Every schema that is known, with its versions, its pass rate, and its lint findings.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use crate::gate::Gate;
use crate::json::Tape;
use crate::schema::lint::{LintFinding, findings};
use crate::schema::{Schema, SchemaId, SchemaRegistry, ToolDefinition};
use crate::store::{Declaration, RowView, Store};
use crate::text::{hash, listed, tool_label};

/// What a schema is for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Owner {
    /// The tool's name, or "card".
    pub name: String,
    pub server: Option<String>,
    pub is_card: bool,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub owner: Owner,
    pub schema: Arc<Schema>,
    /// The file that the command line gave it in. Without one, it is the log's.
    pub file: Option<String>,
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

/// What a store declares. It is taken apart from the rest, since linting it needs no lock.
pub struct Declared {
    lists: Vec<Declaration>,
    cards: Vec<(SchemaId, Option<Arc<crate::schema::ToolSet>>)>,
    overrides: Arc<crate::overrides::SchemaOverrides>,
    registry: Arc<SchemaRegistry>,
}

impl Declared {
    pub fn in_store(store: &Store) -> Self {
        Self {
            lists: store.declarations.lists().to_vec(),
            cards: store.declarations.cards().to_vec(),
            overrides: store.overrides().clone(),
            registry: store.registry.clone(),
        }
    }
}

fn tool_owner(name: &str, server: &str) -> Owner {
    Owner { name: name.into(), server: Some(server.to_owned()).filter(|server| !server.is_empty()), is_card: false }
}

fn key(name: &str, server: Option<&str>, is_card: bool, rules: u64, file: Option<&str>) -> u64 {
    hash((name, server, is_card, rules, file))
}

impl Catalogue {
    pub fn new(Declared { lists, cards, overrides, registry }: Declared) -> Self {
        let mut catalogue = Self::default();
        let add_logged = |catalogue: &mut Self, tool: &ToolDefinition, server: &str| {
            let owner = tool_owner(&tool.name, if tool.namespace.is_empty() { server } else { &tool.namespace });
            Some(catalogue.add_schema(owner, registry.get(tool.schemas.input?), None))
        };
        for list in &lists {
            for tool in &list.tools.tools {
                let place = add_logged(&mut catalogue, tool, &list.server);
                if let Some(place) =
                    place.filter(|_| tool.is_deferred && list.is_complete && !list.tools.has_tool_search)
                {
                    catalogue.deferred_without_search(place);
                }
            }
        }
        let mut given = Vec::new();
        for (_, entry) in overrides.tool_entries().filter(|(_, entry)| !overrides.is_part(entry)) {
            let place = catalogue.add_schema(
                tool_owner(&entry.name, &entry.label),
                entry.schema.clone(),
                Some(entry.file.display().to_string()),
            );
            given.push(place);
            if entry.lacks_tool_search {
                catalogue.deferred_without_search(place);
            }
        }
        let card_owner = Owner { name: "card".into(), server: None, is_card: true };
        for (card, beside) in &cards {
            let tools = beside
                .iter()
                .flat_map(|set| &set.tools)
                .filter(|tool| tool.key.kind == crate::schema::ToolKind::Function);
            let tools: Vec<usize> = tools.filter_map(|tool| add_logged(&mut catalogue, tool, "")).collect();
            let place = catalogue.add_schema(card_owner.clone(), registry.get(*card), None);
            catalogue.card_only(place, &tools);
        }
        if let Some(entry) = overrides.card().map(|id| overrides.entry(id)) {
            let place = catalogue.add_schema(card_owner, entry.schema.clone(), Some(entry.file.display().to_string()));
            catalogue.card_only(place, &given);
        }
        catalogue.number_versions();
        catalogue
    }

    fn add_schema(&mut self, owner: Owner, schema: Arc<Schema>, file: Option<String>) -> usize {
        let next = self.entries.len();
        let place = *self
            .by_key
            .entry(key(&owner.name, owner.server.as_deref(), owner.is_card, schema.rules(), file.as_deref()))
            .or_insert(next);
        if !self.linted.insert((place, schema.fingerprint())) {
            return place;
        }
        if place == next {
            let findings = findings(&schema).into_iter().map(|finding| (finding, 0)).collect();
            self.entries.push(Entry { owner, schema, file, version: (0, 0), rows: 0, passed: 0, findings });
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

    fn deferred_without_search(&mut self, place: usize) {
        let message = "the tool is deferred, and no tool search is offered to load it".into();
        let fix = "add a tool_search tool, or drop defer_loading";
        self.entries[place].add(LintFinding::overall("deferred-without-search", "", message, fix));
    }

    fn card_only(&mut self, card: usize, tools: &[usize]) {
        let has = |place: usize, rules: &[&str]| {
            self.entries[place].findings.iter().any(|(finding, _)| rules.contains(&finding.rule))
        };
        let open: Vec<&str> = tools
            .iter()
            .filter(|tool| has(**tool, &["open-object"]))
            .map(|tool| &*self.entries[*tool].owner.name)
            .collect();
        if !open.is_empty() && !has(card, &["open-object", "optional-field", "invalid-schema"]) {
            let message = format!(
                "the card is tight, but the parameters of {} are open, and calls act before the card is checked",
                listed(open, "and")
            );
            self.entries[card].add(LintFinding::overall("card-only", "", message, "close those tools' objects too"));
        }
    }

    /// Counts a row toward the schema that validated it, and toward the lint findings that concern it.
    pub fn add(&mut self, row: RowView) {
        let given = row.schema_override().and_then(|entry| {
            let (server, file) =
                (Some(&*entry.label).filter(|label| !label.is_empty()), entry.file.display().to_string());
            self.by_key.get(&key(
                &entry.name,
                server,
                entry.purpose == crate::overrides::Purpose::Card,
                entry.schema.rules(),
                Some(&file),
            ))
        });
        let logged = row.logged_schema_id().filter(|_| !row.status().is_notice()).and_then(|schema| {
            let with_server = |server| {
                self.by_key.get(&key(row.name(), server, row.is_card(), row.store.registry.rules(schema), None))
            };
            with_server(row.server()).or_else(|| with_server(None))
        });
        for (order, place) in [given.copied(), logged.copied()].into_iter().flatten().enumerate() {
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
        if !self.findings.iter().any(|(known, _)| (known.rule, &known.path) == (finding.rule, &finding.path)) {
            self.findings.push((finding, 0));
        }
    }

    /// The tool's name, with its server, and with the version if it has several.
    pub fn label(&self) -> String {
        let name = tool_label(self.owner.server.as_deref(), &self.owner.name);
        if self.version.1 > 1 { format!("{name} v{}", self.version.0) } else { name.into() }
    }

    pub fn origin(&self) -> String {
        self.file.clone().unwrap_or_else(|| "the log".into())
    }
}
