//! A list of tools and their schemas.

use hashbrown::HashMap;

use super::Schema;
use crate::text::hash;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Function,
    Mcp,
    Card,
}

#[derive(Clone, Debug)]
pub struct Tool {
    pub role: Role,
    /// Its namespace or MCP server, or "".
    pub qualifier: String,
    pub name: String,
    /// `None` for a tool that is declared with no JSON Schema.
    pub schema: Option<&'static Schema>,
    /// The model sees it only after a tool search.
    pub deferred: bool,
    /// Its turn does not wait for its result.
    pub detached: bool,
}

#[derive(Debug, Default)]
pub struct Table {
    pub tools: Vec<Tool>,
    /// Whether it offers a tool search.
    pub searchable: bool,
    by_key: HashMap<u64, usize>,
}

pub fn tool_key(role: Role, qualifier: &str, name: &str) -> u64 {
    hash((role, qualifier, name))
}

impl Table {
    pub fn new(tools: Vec<Tool>, searchable: bool) -> Self {
        let mut by_key = HashMap::new();
        for (index, tool) in tools.iter().enumerate() {
            by_key.insert(tool_key(tool.role, &tool.qualifier, &tool.name), index);
            if tool.role == Role::Function {
                by_key.entry(tool_key(tool.role, "", &tool.name)).or_insert(index);
            }
        }
        Self { tools, searchable, by_key }
    }

    pub fn get(&self, key: u64) -> Option<&Tool> {
        self.by_key.get(&key).map(|index| &self.tools[*index])
    }

    /// Each tool under every [`tool_key`] that finds it.
    pub fn entries(&self) -> impl Iterator<Item = (u64, &Tool)> {
        self.by_key.iter().map(|(key, index)| (*key, &self.tools[*index]))
    }
}
