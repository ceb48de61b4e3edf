//! A list of tool definitions, as one record gives it.

use super::SchemaId;
use super::providers::Provider;
use crate::text::hash;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ToolKind {
    Function,
    Mcp,
}

/// What a call or a definition says of which tool it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ToolKey {
    pub kind: ToolKind,
    name: u64,
    namespace: u64,
}

impl ToolKey {
    /// `namespace` is a function's namespace or an MCP server's label, or "".
    pub fn new(kind: ToolKind, namespace: &str, name: &str) -> Self {
        let hash_or_zero = |text: &str| if text.is_empty() { 0 } else { hash(text) };
        Self { kind, name: hash_or_zero(name), namespace: hash_or_zero(namespace) }
    }

    pub fn without_namespace(self) -> Self {
        Self { namespace: 0, ..self }
    }

    pub fn has_namespace(self) -> bool {
        self.namespace != 0
    }

    /// Whether a reference with this key selects `tool`. One with no name selects a whole namespace.
    pub(super) fn selects(self, tool: Self) -> bool {
        self == tool || (self.name == 0 && self.has_namespace() && self == Self { name: 0, ..tool })
    }
}

/// The part of a definition that a call is validated by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ToolSchemas {
    /// `None` for a tool that is declared with no JSON Schema.
    pub input: Option<SchemaId>,
    pub output: Option<SchemaId>,
    /// Its turn does not wait for its result.
    pub is_async: bool,
    /// Equal for tools whose descriptions are.
    pub description_hash: u16,
}

#[derive(Clone, Debug)]
pub struct ToolDefinition {
    pub key: ToolKey,
    pub namespace: Box<str>,
    pub name: Box<str>,
    pub schemas: ToolSchemas,
    /// The model sees it only after a tool search.
    pub is_deferred: bool,
    /// The provider in whose shape it was written.
    pub provider: Option<Provider>,
    /// Its index in the list as that was written, by which a service's error names it.
    pub position: usize,
    /// The example values in its schema that no real call would send by chance.
    pub examples: Box<[Box<str>]>,
}

impl ToolDefinition {
    /// A definition with no schema.
    pub fn named(kind: ToolKind, namespace: &str, name: &str) -> Self {
        Self {
            key: ToolKey::new(kind, namespace, name),
            namespace: namespace.into(),
            name: name.into(),
            schemas: ToolSchemas::default(),
            is_deferred: false,
            provider: None,
            position: 0,
            examples: Box::default(),
        }
    }
}

#[derive(Debug, Default)]
pub struct ToolSet {
    pub tools: Box<[ToolDefinition]>,
    pub has_tool_search: bool,
    /// Equal for sets that were written the same.
    pub fingerprint: u64,
}

impl ToolSet {
    /// The definition that a call to `key` uses.
    pub fn find(&self, key: ToolKey) -> Option<&ToolDefinition> {
        let exact = |key| self.tools.iter().rfind(|tool| tool.key == key);
        exact(key).or_else(|| match key.kind {
            ToolKind::Mcp => None,
            // A service may give a top-level function a namespace of its own.
            ToolKind::Function if key.has_namespace() => exact(key.without_namespace()),
            // A client may leave the namespace out, which is clear only if one namespace has the name.
            ToolKind::Function => {
                let mut named = self.with_name_of(key);
                named.next().filter(|_| named.next().is_none())
            }
        })
    }

    /// The tools of this name, in any namespace.
    pub(super) fn with_name_of(&self, key: ToolKey) -> impl Iterator<Item = &ToolDefinition> {
        self.tools.iter().filter(move |tool| tool.key.without_namespace() == key.without_namespace())
    }
}
