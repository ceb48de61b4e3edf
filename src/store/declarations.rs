//! Every distinct list of tools and card schema in the logs, for `lint` and the Schemas view. Linking never reads it.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::{LogId, RecordRef};
use crate::schema::{SchemaId, ToolKey, ToolSet};
use crate::text::hash;

#[derive(Clone, Debug)]
pub struct Declaration {
    pub tools: Arc<ToolSet>,
    /// The MCP server that listed them, or "".
    pub server: Box<str>,
    /// Whether it is all that a request offered. A session's snapshot leaves out the tool search.
    pub is_complete: bool,
    /// Higher for one that was last seen later.
    pub last_seen: u32,
    /// Where it was first seen.
    pub record: RecordRef,
}

#[derive(Clone, Debug)]
pub struct CardDeclaration {
    pub schema: SchemaId,
    /// The tools that were offered with it.
    pub beside: Option<Arc<ToolSet>>,
    pub record: RecordRef,
}

#[derive(Default)]
pub struct Declarations {
    lists: Vec<Declaration>,
    list_by_key: HashMap<u64, u32>,
    cards: Vec<CardDeclaration>,
    known_cards: HashSet<u64>,
    latest_card: Option<SchemaId>,
    tools_of_logs: HashSet<u64>,
    logs_with_tools: HashSet<LogId>,
    clock: u32,
}

impl Declarations {
    pub fn add_tools(&mut self, tools: &Arc<ToolSet>, server: &str, is_complete: bool, record: RecordRef) {
        self.clock = self.clock.saturating_add(1);
        let index = *self.list_by_key.entry(hash((tools.fingerprint, server, is_complete))).or_insert_with(|| {
            self.lists.push(Declaration {
                tools: tools.clone(),
                server: server.into(),
                is_complete,
                last_seen: 0,
                record,
            });
            self.lists.len() as u32 - 1
        });
        self.lists[index as usize].last_seen = self.clock;
    }

    pub fn add_card(&mut self, schema: SchemaId, beside: Option<&Arc<ToolSet>>, record: RecordRef) {
        self.latest_card = Some(schema);
        if self.known_cards.insert(hash((schema, beside.map(|tools| tools.fingerprint)))) {
            self.cards.push(CardDeclaration { schema, beside: beside.cloned(), record });
        }
    }

    pub fn note_tool_in_log(&mut self, log: LogId, key: ToolKey) {
        self.tools_of_logs.insert(hash((log, key.without_namespace())));
        self.logs_with_tools.insert(log);
    }

    pub fn log_has_tools(&self, log: LogId) -> bool {
        self.logs_with_tools.contains(&log)
    }

    pub fn log_has_tool(&self, log: LogId, key: ToolKey) -> bool {
        self.tools_of_logs.contains(&hash((log, key)))
    }

    /// In order of first appearance.
    pub fn lists(&self) -> &[Declaration] {
        &self.lists
    }

    pub fn cards(&self) -> &[CardDeclaration] {
        &self.cards
    }

    pub fn latest_card(&self) -> Option<SchemaId> {
        self.latest_card
    }

    /// A quick test: if it is false, no tool has had two schemas.
    pub fn may_have_versions(&self) -> bool {
        self.lists.len() > 1
    }
}
