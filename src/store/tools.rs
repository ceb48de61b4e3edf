//! The tools that were called. A tool is its server and its name, so two servers' `search` are two tools.

use std::ops::Index;

use hashbrown::HashMap;

use crate::formats::tool_names::split_server;
use crate::ids::{IdVec, define_id};
use crate::overrides::{CalledTool, OverrideId, SchemaOverrides};
use crate::schema::{ToolKey, ToolKind};
use crate::text::hash;

define_id!(ToolId);

#[derive(Debug)]
pub struct Tool {
    /// What its calls are looked up by.
    pub key: ToolKey,
    /// The namespace or server label that its calls give, or "".
    pub namespace: String,
    pub name: String,
    /// The server whose connection its calls were on, or "".
    connection: String,
    /// Its schema from the command line.
    pub schema_override: Option<OverrideId>,
    /// Whether any call to it has passed.
    pub has_passed: bool,
}

impl Tool {
    pub fn kind(&self) -> ToolKind {
        self.key.kind
    }

    /// Its MCP server or its namespace, if it has one.
    pub fn server(&self) -> Option<&str> {
        let in_name = split_server(&self.namespace, &self.name).map(|(server, _)| server);
        // A service may give a top-level function a namespace of its own name.
        let own =
            Some(&*self.namespace).filter(|own| !own.is_empty() && (self.kind() == ToolKind::Mcp || *own != self.name));
        in_name.or(own).or(Some(&*self.connection).filter(|name| !name.is_empty()))
    }

    pub fn as_called(&self) -> CalledTool<'_> {
        CalledTool { kind: self.kind(), namespace: &self.namespace, name: &self.name, connection: &self.connection }
    }
}

#[inline]
fn identity(called: CalledTool) -> u64 {
    // Most tools have a name and nothing else.
    let is_bare = called.kind == ToolKind::Function && called.namespace.is_empty() && called.connection.is_empty();
    if is_bare { hash(called.name) } else { hash(called) }
}

#[derive(Default)]
pub struct ToolTable {
    tools: IdVec<ToolId, Tool>,
    by_identity: HashMap<u64, ToolId>,
}

impl ToolTable {
    pub fn is_empty(&self) -> bool {
        self.tools.is_empty()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Tool> + Clone {
        self.tools.iter()
    }

    #[inline]
    pub fn find(&self, called: CalledTool) -> Option<ToolId> {
        self.by_identity.get(&identity(called)).copied()
    }

    pub(super) fn add(&mut self, called: CalledTool, overrides: &SchemaOverrides) -> ToolId {
        let id = self.tools.push(Tool {
            key: ToolKey::new(called.kind, called.namespace, called.name),
            namespace: called.namespace.into(),
            name: called.name.into(),
            connection: called.connection.into(),
            schema_override: overrides.for_tool(called, self.tools.iter().map(Tool::as_called)),
            has_passed: false,
        });
        self.by_identity.insert(identity(called), id);
        id
    }

    /// Whether a new tool has changed which schema from the command line another should get.
    pub(super) fn has_stale_override(&self, overrides: &SchemaOverrides) -> bool {
        let all = self.tools.iter().map(Tool::as_called);
        self.tools.iter().any(|tool| {
            tool.schema_override.is_some() && overrides.for_tool(tool.as_called(), all.clone()) != tool.schema_override
        })
    }

    pub(super) fn note_pass(&mut self, id: ToolId) {
        self.tools[id].has_passed = true;
    }

    /// Looks up each tool's override again, and says for each whether its schema is now another.
    pub(super) fn apply_overrides(&mut self, before: &SchemaOverrides, now: &SchemaOverrides) -> Vec<bool> {
        let find = |tool: &Tool| now.for_tool(tool.as_called(), self.tools.iter().map(Tool::as_called));
        let found: Vec<_> = self.tools.iter().map(find).collect();
        let replace = |(tool, id): (&mut Tool, Option<OverrideId>)| {
            before.fingerprint(std::mem::replace(&mut tool.schema_override, id)) != now.fingerprint(id)
        };
        self.tools.iter_mut().zip(found).map(replace).collect()
    }
}

impl Index<ToolId> for ToolTable {
    type Output = Tool;

    #[inline]
    fn index(&self, id: ToolId) -> &Tool {
        &self.tools[id]
    }
}
