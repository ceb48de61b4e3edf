//! Fills a catalogue from what a store declares, and applies the lint rules that need a schema's neighbours.

use std::sync::Arc;

use hashbrown::HashSet;

use super::{Catalogue, Origin, Owner, Role};
use crate::overrides::{Purpose, SchemaOverrides};
use crate::schema::lint::{Level, LintFinding};
use crate::schema::providers::{self, DeclaredSchema, Provider};
use crate::schema::{Schema, SchemaRegistry, ToolDefinition, ToolKind};
use crate::store::{CardDeclaration, Declaration, RecordRef, SentSchemas, Store};
use crate::text::listed;

/// What a store declares. It is taken apart from the rest, since linting it needs no lock.
pub struct Declared {
    lists: Vec<(Declaration, Origin)>,
    cards: Vec<(CardDeclaration, Origin)>,
    sent_schemas: SentSchemas,
    overrides: Arc<SchemaOverrides>,
    registry: Arc<SchemaRegistry>,
}

impl Declared {
    pub fn in_store(store: &Store) -> Self {
        let origin =
            |record: RecordRef| Origin::Log { name: store.sources[record.source].name.to_string(), line: record.line };
        Self {
            lists: store.declarations.lists().iter().map(|list| (list.clone(), origin(list.record))).collect(),
            cards: store.declarations.cards().iter().map(|card| (card.clone(), origin(card.record))).collect(),
            sent_schemas: store.sent_schemas.clone(),
            overrides: store.overrides().clone(),
            registry: store.registry.clone(),
        }
    }

    /// Every schema is also held to the rules of each of the `chosen` providers.
    pub fn catalogue(&self, chosen: &[Provider]) -> Catalogue {
        let mut builder = Builder { declared: self, chosen, catalogue: Catalogue::default() };
        self.lists.iter().for_each(|(list, origin)| builder.add_list(list, origin));
        let given = builder.add_given_tools();
        self.cards.iter().for_each(|(card, origin)| builder.add_logged_card(card, origin));
        if let Some(entry) = self.overrides.card().map(|id| self.overrides.entry(id)) {
            builder.add_card(&entry.schema, &Origin::File(entry.file.display().to_string()), &given);
        }
        builder.catalogue.number_versions();
        builder.catalogue
    }
}

struct Builder<'a> {
    declared: &'a Declared,
    chosen: &'a [Provider],
    catalogue: Catalogue,
}

fn owner(name: &str, server: &str, role: Role) -> Owner {
    Owner { name: name.into(), server: Some(server.to_owned()).filter(|server| !server.is_empty()), role }
}

impl Builder<'_> {
    fn add_logged_tool(&mut self, tool: &ToolDefinition, server: &str, origin: &Origin) -> Option<usize> {
        let server = if tool.namespace.is_empty() { server } else { &tool.namespace };
        let schema = self.declared.registry.get(tool.schemas.input?);
        let place = self.catalogue.add_schema(owner(&tool.name, server, Role::Input), schema, origin);
        if let Some(output) = tool.schemas.output {
            self.catalogue.add_schema(
                owner(&tool.name, server, Role::Output),
                self.declared.registry.get(output),
                origin,
            );
        }
        Some(place)
    }

    fn add_list(&mut self, list: &Declaration, origin: &Origin) {
        let (set, sent_schemas) = (&list.tools, &self.declared.sent_schemas);
        let was_accepted = sent_schemas.was_list_accepted(set);
        // At Anthropic any tool of the host's can load a deferred one, by naming it in its result.
        let may_load = |tool: &ToolDefinition| {
            !tool.is_deferred && matches!(tool.provider, Some(Provider::Anthropic | Provider::AnthropicStrict))
        };
        let lacks_search = list.is_complete && !set.has_tool_search && !was_accepted && !set.tools.iter().any(may_load);
        let mut keys = HashSet::new();
        for (tools_before, tool) in set.tools.iter().enumerate() {
            let is_name_taken = !keys.insert(tool.key);
            let Some(place) = self.add_logged_tool(tool, &list.server, origin) else { continue };
            if tool.is_deferred && lacks_search {
                self.deferred_without_search(place);
            }
            let Some(schema) = tool.schemas.input.map(|id| self.declared.registry.get(id)) else { continue };
            let declared =
                DeclaredSchema { schema: &schema, is_card: false, name: Some(&tool.name), tools_before, is_name_taken };
            if let Some(own) = tool.provider.filter(|own| sent_schemas.was_sent(set) || *own == Provider::Mcp) {
                self.apply(place, own, declared, sent_schemas.was_accepted_by_provider(set));
            }
            self.apply_chosen(place, declared, tool.provider);
        }
    }

    /// Returns the places of their input schemas.
    fn add_given_tools(&mut self) -> Vec<usize> {
        let overrides = &self.declared.overrides;
        let (mut places, mut seen) = (Vec::new(), HashSet::new());
        let entries: Vec<_> =
            overrides.tool_entries().map(|(_, entry)| entry).filter(|entry| !overrides.is_part(entry)).collect();
        for entry in entries.chunk_by(|a, b| a.file == b.file).flat_map(|of_file| of_file.iter().enumerate()) {
            let (tools_before, entry) = entry;
            let origin = Origin::File(entry.file.display().to_string());
            let place =
                self.catalogue.add_schema(owner(&entry.name, &entry.label, Role::Input), entry.schema.clone(), &origin);
            if let Some(output) = &entry.output {
                self.catalogue.add_schema(owner(&entry.name, &entry.label, Role::Output), output.clone(), &origin);
            }
            if entry.lacks_tool_search {
                self.deferred_without_search(place);
            }
            // A bare schema has only its file's name.
            let name = Some(entry.name.as_str()).filter(|_| entry.purpose != Purpose::AnyTool);
            let is_name_taken = !seen.insert((&entry.file, &entry.label, &entry.name));
            self.apply_chosen(
                place,
                DeclaredSchema { schema: &entry.schema, is_card: false, name, tools_before, is_name_taken },
                entry.provider,
            );
            places.push(place);
        }
        places
    }

    fn add_logged_card(&mut self, card: &CardDeclaration, origin: &Origin) {
        let beside = card.beside.iter().flat_map(|set| &set.tools).filter(|tool| tool.key.kind == ToolKind::Function);
        let tools: Vec<usize> = beside.filter_map(|tool| self.add_logged_tool(tool, "", origin)).collect();
        let (schema, sent_schemas) = (self.declared.registry.get(card.schema), &self.declared.sent_schemas);
        let place = self.add_card(&schema, origin, &tools);
        if let Some(own) = sent_schemas.provider_of_card(card.schema) {
            self.apply(place, own, declared_card(&schema), sent_schemas.was_card_accepted(card.schema));
        }
    }

    /// `tools` are the places of the tools beside it.
    fn add_card(&mut self, schema: &Arc<Schema>, origin: &Origin, tools: &[usize]) -> usize {
        let place = self.catalogue.add_schema(owner("card", "", Role::Card), schema.clone(), origin);
        self.card_only(place, tools);
        self.apply_chosen(place, declared_card(schema), None);
        place
    }

    /// `own` is the provider in whose shape the definition is.
    fn apply_chosen(&mut self, place: usize, declared: DeclaredSchema, own: Option<Provider>) {
        for chosen in self.chosen {
            let is_other_field = (*chosen, own) == (Provider::Gemini, Some(Provider::GeminiJsonSchema));
            self.apply(place, if is_other_field { Provider::GeminiJsonSchema } else { *chosen }, declared, false);
        }
        if own == Some(Provider::Gemini) || self.chosen == [Provider::Gemini] {
            self.catalogue.entries[place]
                .findings
                .retain(|(finding, _)| !providers::is_about_geminis_own_form(finding));
        }
    }

    fn apply(&mut self, place: usize, provider: Provider, declared: DeclaredSchema, was_accepted: bool) {
        for finding in providers::findings(provider, declared, was_accepted) {
            self.catalogue.entries[place].add(finding);
        }
    }

    fn deferred_without_search(&mut self, place: usize) {
        let message = "the tool is deferred, and no tool search is offered to load it".into();
        let finding = LintFinding::overall(
            "deferred-without-search",
            "",
            message,
            "add a tool_search tool, or drop defer_loading",
        );
        self.catalogue.entries[place].add(finding);
    }

    fn card_only(&mut self, card: usize, tools: &[usize]) {
        let entries = &mut self.catalogue.entries;
        let has = |place: usize, rules: &[&str]| {
            entries[place].findings.iter().any(|(finding, _)| rules.contains(&finding.rule))
        };
        let open: Vec<&str> =
            tools.iter().filter(|tool| has(**tool, &["open-object"])).map(|tool| &*entries[*tool].owner.name).collect();
        if !open.is_empty() && !has(card, &["open-object", "optional-field", "invalid-schema"]) {
            let message = format!(
                "the card is tight, but the parameters of {} are open, and calls act before the card is checked",
                listed(open, "and")
            );
            let finding = LintFinding::overall("card-only", "", message, "close those tools' objects too");
            entries[card].add(LintFinding { level: Level::Advice, ..finding });
        }
    }
}

fn declared_card(schema: &Schema) -> DeclaredSchema<'_> {
    DeclaredSchema { schema, is_card: true, name: None, tools_before: 0, is_name_taken: false }
}
