//! The schemas that the command line gives, which win over a log's own.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use serde_json::Value;

use crate::formats::tools::{self, Declared};
use crate::json::{Document, Node};
use crate::schema::{Role, Schema, Table, Tool, has_rule, misspelt_keyword, read_value};
use crate::source::paths::{files_in, reason};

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

#[derive(Clone, Debug)]
pub struct Entry {
    /// `None` for a bare schema, which may be a function's or an MCP tool's.
    pub role: Option<Role>,
    pub qualifier: String,
    pub name: String,
    pub schema: &'static Schema,
    /// The name in a `{name, strict, schema}` wrapper, which counts beside the file's.
    alias: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct SchemaOverrides {
    pub specs: Vec<SchemaArgument>,
    pub formats: bool,
    /// A later one wins.
    pub entries: Vec<Entry>,
    pub card: Option<&'static Schema>,
    /// The lists of tools that the files hold, and whether each is all that a request offered.
    pub tables: Vec<(&'static Table, bool)>,
    /// The entries once more, for a call whose name is nearly one of theirs.
    pub tools: &'static [Tool],
    /// Every file that was read.
    pub files: Vec<PathBuf>,
    /// Files whose one schema cannot validate anything.
    broken: Vec<String>,
}

impl SchemaOverrides {
    /// Fails if a file cannot be read, or if the one schema in it cannot be used.
    pub fn load(specs: Vec<SchemaArgument>, formats: bool) -> Result<Self> {
        let given = Self::load_leniently(specs, formats)?;
        given.broken.first().map_or(Ok(()), |why| Err(anyhow!("{why}")))?;
        Ok(given)
    }

    /// Loads the files again. Any schema that has become unusable is an error.
    pub fn reload(&self, specs: Vec<SchemaArgument>) -> Result<Self> {
        let fresh = Self::load(specs, self.formats)?;
        let is_new = |schema: &&Schema| !self.schemas().any(|old| old.rules == schema.rules);
        for schema in fresh.schemas().filter(is_new) {
            if let (Some(unusable), Some(file)) = (schema.error(self.formats), schema.file()) {
                bail!("{}: {}", file.display(), unusable.why);
            }
        }
        Ok(fresh)
    }

    /// Keeps schemas that cannot be used, for `lint` to report.
    pub fn load_leniently(specs: Vec<SchemaArgument>, formats: bool) -> Result<Self> {
        let mut given = Self { formats, ..Self::default() };
        for spec in &specs {
            if spec.path.is_dir() && !spec.is_card {
                given.add_folder(spec)?;
            } else if !given.add_file(spec, false)? {
                let path = spec.path.display();
                if spec.is_card {
                    bail!(
                        "{path} holds no schema for a card, so it would pass everything. Give a JSON Schema, or an output format that holds one"
                    );
                }
                bail!(
                    "{path} holds no schema rule and no tool, so it would pass everything. Give a JSON Schema, a tool definition or a list of tools"
                );
            }
        }
        given.files.extend(given.schemas().flat_map(Schema::referenced_files).collect::<Vec<_>>());
        let tool = |entry: &Entry| Tool {
            role: entry.role.unwrap_or(Role::Function),
            qualifier: entry.qualifier.clone(),
            name: entry.name.clone(),
            schema: Some(entry.schema),
            deferred: false,
            detached: false,
        };
        Ok(Self { specs, tools: given.entries.iter().rev().map(tool).collect::<Vec<_>>().leak(), ..given })
    }

    pub fn schemas(&self) -> impl Iterator<Item = &'static Schema> {
        self.entries.iter().map(|entry| entry.schema).chain(self.card)
    }

    pub fn schema_for(&self, role: Role, qualifier: &str, name: &str) -> Option<&'static Schema> {
        if role == Role::Card {
            return self.card;
        }
        let matching = |labelled: bool| {
            self.entries
                .iter()
                .rev()
                .find(|entry| entry.qualifier.is_empty() != labelled && entry.fits(role, qualifier, name))
        };
        matching(true).or_else(|| matching(false)).map(|entry| entry.schema)
    }

    /// Whether another of the schemas refers to this entry's file, which makes it a part and not a tool.
    pub fn is_part(&self, entry: &Entry) -> bool {
        let file = entry.schema.file().and_then(|file| file.canonicalize().ok());
        entry.role.is_none()
            && self.schemas().flat_map(Schema::referenced_files).any(|part| part.canonicalize().ok() == file)
    }

    fn add_folder(&mut self, spec: &SchemaArgument) -> Result<()> {
        let mut files =
            files_in(&spec.path).map_err(|error| anyhow!("cannot read {}: {}", spec.path.display(), reason(&error)))?;
        files.sort_by(|a, b| a.0.cmp(&b.0));
        let mut found = false;
        for (path, _) in files.into_iter().filter(|(path, _)| has_schema_extension(path)) {
            found |= self.add_file(&SchemaArgument { path, ..spec.clone() }, true)?;
        }
        if !found {
            bail!(
                "{} holds no schema. Put one .json or .yaml file in it for each tool, named after the tool",
                spec.path.display()
            );
        }
        Ok(())
    }

    /// Says whether the file declares anything.
    fn add_file(&mut self, spec: &SchemaArgument, in_folder: bool) -> Result<bool> {
        let value = read_value(&spec.path)?;
        self.files.push(spec.path.clone());
        let document =
            Document::parse(value.to_string()).map_err(|fault| anyhow!("{}: {}", spec.path.display(), fault.kind))?;
        let root = document.root();
        let load = |node: Node| Schema::from_file(node.to_value(), &spec.path);
        let label = spec.name.as_deref().unwrap_or_default();
        let (tools_before, card_before) = (self.entries.len(), self.card.map(std::ptr::from_ref));

        match tools::declared(root).filter(|_| !root.get("properties").is_object()) {
            Some(Declared { card, .. }) if spec.is_card => self.card = card.map(load).or(self.card),
            Some(Declared { tools, role, card }) => {
                self.card = card.map(load).or(self.card);
                let is_one = tools.is_object() && !label.is_empty() && role == Role::Function;
                let table: &Table =
                    Box::leak(Box::new(tools::table(tools, role, if is_one { "" } else { label }, &load)));
                self.tables.push((
                    table,
                    !root.get("required_actions").or(root.get("session")).is_set() && !tools.is_object(),
                ));
                self.entries.extend(table.tools.iter().filter_map(|tool| {
                    let role = Some(if label.is_empty() || is_one { role } else { Role::Mcp });
                    Some(Entry {
                        role,
                        qualifier: tool.qualifier.clone(),
                        name: if is_one { label.into() } else { tool.name.clone() },
                        schema: tool.schema?,
                        alias: None,
                    })
                }));
            }
            None => {
                let wrapped = tools::card_schema(root.get("format").or(root))
                    .or(tools::card_schema(root))
                    .filter(|_| !root.get("properties").is_object());
                let schema = wrapped.map_or(value, Node::to_value);
                if !is_schema(&schema) {
                    // Misspelt keywords check nothing, and are the likeliest reason.
                    return match misspelt_keyword(&schema).filter(|_| !in_folder) {
                        Some((written, meant)) => Err(anyhow!(
                            "{} holds no schema rule: `{written}` is not a keyword. Did you mean `{meant}`?",
                            spec.path.display()
                        )),
                        None => Ok(false),
                    };
                }
                let (schema, stem) = (Schema::from_file(schema, &spec.path), stem(&spec.path));
                let (qualifier, name) = if in_folder || label.is_empty() { (label, &*stem) } else { ("", label) };
                if spec.is_card || (name.eq_ignore_ascii_case("card") && qualifier.is_empty()) {
                    self.card = Some(schema);
                } else {
                    self.entries.push(Entry {
                        role: None,
                        qualifier: qualifier.into(),
                        name: name.into(),
                        schema,
                        alias: wrapped.filter(|_| label.is_empty()).and(root.get("name").string()).map(String::from),
                    });
                }
            }
        }
        let new_card = self.card.filter(|card| Some(std::ptr::from_ref(*card)) != card_before);
        let added: Vec<_> = self.entries[tools_before..].iter().map(|entry| entry.schema).chain(new_card).collect();
        if let [only] = added[..]
            && let Some(unusable) = only.error(self.formats)
        {
            self.broken.push(format!("{}: {}", spec.path.display(), unusable.why));
        }
        let is_same_card = self.card.is_some_and(|card| card.file() == Some(&spec.path));
        Ok(is_same_card || added.iter().any(|schema| has_rule(schema.document())))
    }
}

impl Entry {
    pub fn fits(&self, role: Role, qualifier: &str, name: &str) -> bool {
        if self.qualifier.is_empty() {
            // A host's function does not speak for a tool of the same name on an MCP server.
            return (self.name == name || self.alias.as_deref() == Some(name))
                && !(self.role == Some(Role::Function) && role == Role::Mcp && !qualifier.is_empty());
        }
        // Some clients put the server's label in the tool's name.
        let labelled = name
            .strip_prefix("mcp__")
            .and_then(|rest| rest.strip_prefix(&self.qualifier))
            .and_then(|rest| rest.strip_prefix("__"));
        let is_same_server = self.qualifier == qualifier
            || self.qualifier == qualifier.trim_start_matches("mcp__").trim_end_matches("__");
        labelled == Some(&self.name)
            || (self.name == name
                && (is_same_server || (qualifier.is_empty() && self.role.is_none_or(|own| own == role))))
    }
}

/// Data often has a `type` or `items` of its own, so a keyword's name alone does not make a schema.
fn is_schema(value: &Value) -> bool {
    let is_data_type =
        value["type"].as_str().is_some_and(|name| matches!(name, "text" | "json_object" | "function" | "json_schema"));
    has_rule(value) && !is_data_type
}

pub fn has_schema_extension(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| ["json", "yaml", "yml"].iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

/// `lookup_order` for `lookup_order.json` and `lookup_order.schema.yaml`.
fn stem(path: &Path) -> String {
    let stem = Path::new(path.file_stem().unwrap_or_default());
    let is_tagged = stem.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("schema"));
    if is_tagged { stem.with_extension("") } else { stem.into() }.to_string_lossy().into_owned()
}
