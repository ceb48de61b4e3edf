//! Emits the tools and card schemas that a record declares.

use std::sync::Arc;

use super::EventWriter;
use crate::formats::event::Event;
use crate::formats::tools;
use crate::json::{Document, Node};
use crate::schema::{SchemaId, SchemaRegistry, ToolKind, ToolListUpdate, ToolSet};
use crate::text::hash;

/// How many tool sets and card schemas a writer remembers, which spares it the registry's lock.
const REMEMBERED: usize = 256;

impl EventWriter {
    /// Emits a list of function definitions, or one, if `list` is that.
    pub fn functions(&mut self, list: Node, update: fn(Arc<ToolSet>) -> ToolListUpdate) {
        self.tools(list, ToolKind::Function, "", update);
    }

    pub fn tools(&mut self, list: Node, kind: ToolKind, namespace: &str, update: fn(Arc<ToolSet>) -> ToolListUpdate) {
        if !list.is_array() && !list.is_object() {
            return;
        }
        let build = |registry: &SchemaRegistry| ToolSet {
            has_tool_search: tools::has_tool_search(list),
            ..tools::tool_set(tools::written(list, kind, namespace), registry)
        };
        let set = self.tool_set(hash((list.raw_hash(), kind, namespace)), build);
        let examples = set.tools.iter().flat_map(|tool| &tool.examples);
        self.examples.extend(examples.map(|example| (example.clone(), list.raw().matches(&**example).count())));
        self.emit(Event::Tools(update(set)));
    }

    /// Emits the functions that `parse` finds in `sources`. Those with no schema are left out, since a span may drop one.
    pub fn tools_with_schemas(&mut self, sources: &[Node], parse: impl FnOnce() -> Vec<Document>) {
        if !sources.iter().any(|source| source.is_filled()) {
            return;
        }
        let build = |registry: &SchemaRegistry| {
            let lists = parse();
            let written = lists.iter().flat_map(|list| tools::written(list.root(), ToolKind::Function, ""));
            tools::tool_set(written.filter(|tool| tool.has_own_schema).collect(), registry)
        };
        let set = self.tool_set(sources.iter().fold(0, |sum, source| hash((sum, source.raw_hash()))), build);
        self.emit(Event::Tools(ToolListUpdate::Add(set)));
    }

    fn tool_set(&mut self, key: u64, build: impl FnOnce(&SchemaRegistry) -> ToolSet) -> Arc<ToolSet> {
        if self.tool_sets.len() > REMEMBERED {
            self.tool_sets.clear();
        }
        let registry = &self.registry;
        self.tool_sets.entry(key).or_insert_with(|| registry.tool_set(key, || build(registry))).clone()
    }

    /// Emits the withdrawal or return of the tools that some references select.
    pub fn tool_references<'a>(
        &mut self,
        references: impl Iterator<Item = Node<'a>> + Clone,
        update: fn(Arc<ToolSet>) -> ToolListUpdate,
    ) {
        if let Some(key) = references.clone().map(Node::raw_hash).reduce(|sum, next| hash((sum, next))) {
            let set = self.registry.tool_set(hash(("references", key)), || tools::references(references));
            self.emit(Event::Tools(update(set)));
        }
    }

    /// Emits the card's schema, or that there is none.
    pub fn bare_card(&mut self, schema: Node) {
        let schema = schema.is_filled().then(|| self.registry.add(schema));
        self.emit(Event::Tools(ToolListUpdate::Card(schema)));
    }

    /// Emits what an output format says of the card.
    pub fn card(&mut self, format: Node, update: fn(Option<SchemaId>) -> ToolListUpdate) {
        if self.cards.len() > REMEMBERED {
            self.cards.clear();
        }
        let find = || tools::card_schema(format).map(|schema| self.registry.add(schema));
        let schema = *self.cards.entry(format.raw_hash()).or_insert_with(find);
        if let Some(request) = self.request.as_mut().filter(|_| schema.is_some()) {
            request.card_provider = tools::card_provider(format);
        }
        self.emit(Event::Tools(update(schema)));
    }
}
