//! The schemas that the command line gives, which win over a log's own.

mod load;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use load::has_schema_extension;

use crate::formats::tool_names::{split_server, takes_the_card};
use crate::ids::{Id, define_id};
use crate::schema::providers::Provider;
use crate::schema::{Schema, ToolKind};

define_id!(OverrideId);

/// One `--schema` or `--card`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SchemaArgument {
    /// The tool or MCP server that it is for.
    pub name: Option<String>,
    pub path: PathBuf,
    pub is_card: bool,
}

impl SchemaArgument {
    /// Reads `PATH` or `NAME=PATH`. A path that exists is taken whole, whatever it holds.
    pub fn schema(argument: &Path) -> Self {
        let named = argument
            .to_str()
            .and_then(|text| text.split_once('='))
            .filter(|(name, _)| !name.is_empty() && !argument.exists());
        match named {
            Some((name, path)) => Self { name: Some(name.into()), path: path.into(), is_card: false },
            None => Self { name: None, path: argument.into(), is_card: false },
        }
    }

    pub fn card(path: &Path) -> Self {
        Self { name: None, path: path.into(), is_card: true }
    }
}

/// A tool as a call names it.
#[derive(Clone, Copy, Debug, Hash)]
pub struct CalledTool<'a> {
    pub kind: ToolKind,
    /// The namespace or server label that the call gives, or "".
    pub namespace: &'a str,
    pub name: &'a str,
    /// The server whose connection the call is on, or "".
    pub connection: &'a str,
}

impl<'a> CalledTool<'a> {
    /// Its server or namespace, or "", and its own name there.
    pub fn on_server(self) -> (&'a str, &'a str) {
        let own = if self.namespace.is_empty() { self.connection } else { self.namespace };
        split_server(self.namespace, self.name).unwrap_or((own, self.name))
    }

    fn is_mcp(self) -> bool {
        self.kind == ToolKind::Mcp || split_server(self.namespace, self.name).is_some()
    }
}

/// What a schema from the command line is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    Tool(ToolKind),
    /// A bare schema, which may be a function's or an MCP tool's.
    AnyTool,
    Card,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub purpose: Purpose,
    /// The MCP server or namespace that it is for, or "".
    pub label: String,
    pub name: String,
    pub schema: Arc<Schema>,
    /// The provider in whose shape its definition is.
    pub provider: Option<Provider>,
    /// The schema of its results.
    pub output: Option<Arc<Schema>>,
    /// The schema file or the log that it came from.
    pub file: PathBuf,
    /// It is deferred in a request that offers no tool search.
    pub lacks_tool_search: bool,
    /// The name in a `{name, strict, schema}` wrapper, which counts beside the file's.
    alias: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct SchemaOverrides {
    arguments: Vec<SchemaArgument>,
    asserts_formats: bool,
    /// A later one wins.
    entries: Vec<Entry>,
    card: Option<OverrideId>,
    /// Every file that was read.
    files: Vec<PathBuf>,
}

impl SchemaOverrides {
    pub fn arguments(&self) -> &[SchemaArgument] {
        &self.arguments
    }

    #[inline]
    pub fn asserts_formats(&self) -> bool {
        self.asserts_formats
    }

    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    #[inline]
    pub fn card(&self) -> Option<OverrideId> {
        self.card
    }

    pub fn entry(&self, id: OverrideId) -> &Entry {
        &self.entries[id.index()]
    }

    pub fn schema(&self, id: OverrideId) -> &Arc<Schema> {
        &self.entry(id).schema
    }

    pub fn fingerprint(&self, id: Option<OverrideId>) -> Option<u64> {
        id.map(|id| self.schema(id).fingerprint())
    }

    /// The entries for tools, first to last.
    pub fn tool_entries(&self) -> impl DoubleEndedIterator<Item = (OverrideId, &Entry)> + Clone {
        let all = self.entries.iter().enumerate().map(|(index, entry)| (OverrideId::new(index), entry));
        all.filter(|(_, entry)| entry.purpose != Purpose::Card)
    }

    /// The names of the tools that have a schema, first to last.
    pub fn tools(&self) -> impl DoubleEndedIterator<Item = (OverrideId, &str)> {
        self.tool_entries().map(|(id, entry)| (id, &*entry.name))
    }

    /// Whether both give the same schemas for the same things.
    pub fn is_same(&self, other: &Self) -> bool {
        let identity =
            |entry: &Entry| crate::text::hash((entry.purpose, &entry.label, &entry.name, entry.schema.fingerprint()));
        self.entries.iter().map(identity).eq(other.entries.iter().map(identity))
    }

    /// Whether another of the schemas refers to this entry's file, which makes it a part and not a tool.
    pub fn is_part(&self, entry: &Entry) -> bool {
        let file = entry.file.canonicalize().ok();
        let mut parts = self.entries.iter().flat_map(|other| other.schema.referenced_files());
        entry.purpose == Purpose::AnyTool && parts.any(|part| part.canonicalize().ok() == file)
    }

    /// The schema for a tool. `others` are all the tools that were called, since a list serves only one server.
    pub fn for_tool<'a>(
        &self,
        called: CalledTool,
        others: impl Iterator<Item = CalledTool<'a>> + Clone,
    ) -> Option<OverrideId> {
        let (server, own_name) = called.on_server();
        let names_no_server = called.namespace.is_empty() && own_name == called.name;
        let last =
            |fits: &dyn Fn(&Entry) -> bool| self.tool_entries().rfind(|(_, entry)| fits(entry)).map(|(id, _)| id);
        let has_label =
            |entry: &Entry| !entry.label.is_empty() && (entry.label == server || entry.label == called.namespace);
        let is_for_kind =
            |entry: &Entry| entry.purpose == Purpose::AnyTool || entry.purpose == Purpose::Tool(called.kind);
        let is_only_server = |entry: &Entry| {
            let mut rivals = others.clone().filter(|other| other.is_mcp()).map(CalledTool::on_server);
            entry.purpose != Purpose::Tool(ToolKind::Mcp)
                || !rivals
                    .any(|(other, name)| name == own_name && other != server && !other.is_empty() && !server.is_empty())
        };
        last(&|entry| has_label(entry) && entry.name == own_name)
            // Traffic on a connection may not name its server, or may use another name than the user's.
            .or_else(|| {
                last(&|entry| {
                    let is_another_servers = || others.clone().any(|other| other.connection == entry.label);
                    !entry.label.is_empty()
                        && entry.name == called.name
                        && names_no_server
                        && is_for_kind(entry)
                        && !is_another_servers()
                })
            })
            .or_else(|| {
                last(&|entry| {
                    // A host's function does not speak for a tool of the same name on an MCP server.
                    let is_hosts = entry.purpose == Purpose::Tool(ToolKind::Function)
                        && called.kind == ToolKind::Mcp
                        && !names_no_server;
                    let is_named = entry.name == called.name || entry.alias.as_deref() == Some(called.name);
                    let is_listed = entry.name == own_name && entry.purpose == Purpose::Tool(ToolKind::Mcp);
                    entry.label.is_empty() && (is_named || is_listed) && !is_hosts && is_only_server(entry)
                })
            })
            .or(self.card.filter(|_| takes_the_card(called.name)))
    }
}
