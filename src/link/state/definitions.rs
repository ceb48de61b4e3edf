//! The latest definition of each tool in one log, which is the last resort for a row with no other schema.

use hashbrown::HashMap;

use crate::link::schemas::Need;
use crate::schema::ToolSchemas;
use crate::store::RowId;

/// A need, and a hash of the server or API within which a definition can meet it.
type DefinitionKey = (Need, u64);

#[derive(Default)]
pub struct Definitions {
    latest: HashMap<DefinitionKey, ToolSchemas>,
    waiting: HashMap<DefinitionKey, Vec<RowId>>,
    last_list: u64,
}

impl Definitions {
    /// Logs repeat one list of tools in record after record. This says whether a list differs from the last.
    #[inline]
    pub fn replace_last_list(&mut self, list: u64) -> bool {
        std::mem::replace(&mut self.last_list, list) != list
    }

    /// Returns the rows that were waiting for it.
    pub fn define(&mut self, key: DefinitionKey, schemas: ToolSchemas) -> Vec<RowId> {
        self.latest.insert(key, schemas);
        self.waiting.remove(&key).unwrap_or_default()
    }

    pub fn latest(&self, (need, scope): DefinitionKey) -> Option<ToolSchemas> {
        // A service may give a top-level function a namespace of its own.
        let top_level = || match need {
            Need::Tool(key) if key.kind == crate::schema::ToolKind::Function => {
                self.latest.get(&(Need::Tool(key.without_namespace()), scope))
            }
            _ => None,
        };
        self.latest.get(&(need, scope)).or_else(top_level).copied()
    }

    pub fn wait_for(&mut self, key: DefinitionKey, row: RowId) {
        self.waiting.entry(key).or_default().push(row);
    }

    /// The rows of an earlier run must not take a new run's definitions.
    pub fn forget_waiting(&mut self) {
        self.waiting.clear();
    }
}
