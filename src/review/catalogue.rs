//! Every schema that is known, with its versions, its pass rate, and its lint findings.

use hashbrown::HashMap;

use crate::gate::Gate;
use crate::json::Tape;
use crate::schema::lint::{LintFinding, findings};
use crate::schema::{Role, Schema, Table};
use crate::session::{Declaration, RowView, Store};
use crate::text::{hash, listed};

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub role: Role,
    pub schema: &'static Schema,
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
    by_key: HashMap<u64, usize>,
    tape: Tape,
}

fn key(name: &str, is_card: bool, schema: &Schema) -> u64 {
    hash((name, is_card, schema.rules, schema.file()))
}

/// What a store declares. It is taken apart from the rest, since linting it needs no lock.
pub struct Declared {
    schemas: Vec<(String, Role, &'static Schema)>,
    tables: Vec<Declaration>,
    cards: Vec<(&'static Schema, Vec<(String, &'static Schema)>)>,
}

impl Declared {
    pub fn in_store(store: &Store) -> Self {
        let tools = |table: &'static Table| {
            table.tools.iter().filter_map(|tool| Some((tool.name.clone(), tool.role, tool.schema?)))
        };
        let given = store.given.entries.iter().filter(|entry| !store.given.is_part(entry));
        let given: Vec<_> =
            given.map(|entry| (entry.name.clone(), entry.role.unwrap_or(Role::Function), entry.schema)).collect();
        let unnamed = |(name, _, schema): (String, Role, &'static Schema)| (name, schema);
        let mut cards: Vec<_> = store
            .cards
            .iter()
            .map(|(card, table)| (*card, table.iter().copied().flat_map(tools).map(unnamed).collect()))
            .collect();
        cards.extend(store.given.card.map(|card| (card, given.iter().cloned().map(unnamed).collect())));

        let logged = store.declarations.iter().flat_map(|declaration| tools(declaration.table));
        let schemas =
            logged.chain(given).chain(cards.iter().map(|(card, _)| ("card".into(), Role::Card, *card))).collect();
        let given_tables =
            store.given.tables.iter().map(|(table, is_complete)| Declaration { table, is_complete: *is_complete });
        Self { schemas, tables: store.declarations.iter().copied().chain(given_tables).collect(), cards }
    }
}

impl Catalogue {
    pub fn new(declared: Declared) -> Self {
        let mut catalogue = Self::default();
        let mut linted = hashbrown::HashSet::new();
        let mut versions: HashMap<(String, bool), usize> = HashMap::new();
        for (name, role, schema) in declared.schemas {
            let (entries, is_card) = (&mut catalogue.entries, role == Role::Card);
            let place = *catalogue.by_key.entry(key(&name, is_card, schema)).or_insert_with(|| {
                let version = *versions.entry((name.clone(), is_card)).and_modify(|count| *count += 1).or_insert(1);
                entries.push(Entry {
                    name,
                    role,
                    schema,
                    version: (version, 0),
                    rows: 0,
                    passed: 0,
                    findings: Vec::new(),
                });
                entries.len() - 1
            });
            // A copy with the same rules may still have a misspelt keyword of its own.
            if linted.insert((place, std::ptr::from_ref(schema))) {
                let is_first = std::ptr::eq(entries[place].schema, schema);
                for finding in
                    findings(schema).into_iter().filter(|finding| is_first || finding.rule == "unknown-keyword")
                {
                    let finding = if is_first { finding } else { LintFinding { sub: 0, ..finding } };
                    entries[place].add(finding, is_first);
                }
            }
        }
        catalogue
            .entries
            .iter_mut()
            .for_each(|entry| entry.version.1 = versions[&(entry.name.clone(), entry.role == Role::Card)]);
        declared.tables.iter().for_each(|declaration| catalogue.deferred_without_search(*declaration));
        declared.cards.iter().for_each(|(card, tools)| catalogue.card_only(card, tools));
        catalogue
    }

    fn entry(&mut self, name: &str, is_card: bool, schema: &Schema) -> Option<&mut Entry> {
        self.by_key.get(&key(name, is_card, schema)).map(|place| &mut self.entries[*place])
    }

    fn deferred_without_search(&mut self, Declaration { table, is_complete }: Declaration) {
        for tool in table.tools.iter().filter(|tool| tool.deferred && is_complete && !table.searchable) {
            if let Some(entry) = tool.schema.and_then(|schema| self.entry(&tool.name, false, schema)) {
                let message = "the tool is deferred, and no tool search is offered to load it".into();
                entry.add(
                    LintFinding::overall(
                        "deferred-without-search",
                        "",
                        message,
                        "add a tool_search tool, or drop defer_loading",
                    ),
                    false,
                );
            }
        }
    }

    fn card_only(&mut self, card: &Schema, tools: &[(String, &'static Schema)]) {
        let is_open = |entry: &mut Entry| entry.findings.iter().any(|(finding, _)| finding.rule == "open-object");
        let open: Vec<&str> = tools
            .iter()
            .filter(|(name, schema)| self.entry(name, false, schema).is_some_and(is_open))
            .map(|(name, _)| &**name)
            .collect();
        let is_tight = |entry: &&mut Entry| {
            !entry
                .findings
                .iter()
                .any(|(finding, _)| matches!(finding.rule, "open-object" | "optional-field" | "invalid-schema"))
        };
        if let Some(entry) = self.entry("card", true, card).filter(is_tight).filter(|_| !open.is_empty()) {
            let message = format!(
                "the card is tight, but the parameters of {} are open, and calls act before the card is checked",
                listed(open, "and")
            );
            entry.add(LintFinding::overall("card-only", "", message, "close those tools' objects too"), false);
        }
    }

    /// Counts a row toward the schema that validated it, and toward the lint findings that concern it.
    pub fn add(&mut self, row: RowView) {
        for (order, schema) in row.given_schema().into_iter().chain(row.logged_schema()).enumerate() {
            let Some(entry) =
                self.by_key.get(&key(row.name(), row.is_card(), schema)).map(|place| &mut self.entries[*place])
            else {
                continue;
            };
            entry.rows += usize::from(order == 0);
            entry.passed += usize::from(order == 0 && row.gate() == Gate::Pass);
            if entry.findings.is_empty() {
                continue;
            }
            let (text, graph) = (row.text(), entry.schema.graph());
            let mut used = vec![false; entry.findings.len()];
            if let Ok(value) = self.tape.parse(row.verdict().validated_part(&text)) {
                graph.walk(value, &mut |group, value| {
                    entry
                        .findings
                        .iter()
                        .zip(&mut used)
                        .for_each(|((finding, _), used)| *used = *used || finding.is_used_by(graph, group, value));
                });
            }
            entry.findings.iter_mut().zip(used).for_each(|((_, count), used)| *count += usize::from(used));
        }
    }
}

impl Entry {
    fn add(&mut self, finding: LintFinding, is_new: bool) {
        if is_new || !self.findings.iter().any(|(known, _)| (known.rule, &known.path) == (finding.rule, &finding.path))
        {
            self.findings.push((finding, 0));
        }
    }

    /// The tool's name, with the version if it has several.
    pub fn label(&self) -> String {
        if self.version.1 > 1 { format!("{} v{}", self.name, self.version.0) } else { self.name.clone() }
    }

    pub fn origin(&self) -> String {
        self.schema.file().map_or("the log".into(), |file| file.display().to_string())
    }
}
