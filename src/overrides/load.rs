//! Reads the files, folders and logs that `--schema` and `--card` name.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use serde_json::Value;

use super::{Entry, OverrideId, Purpose, SchemaArgument, SchemaOverrides};
use crate::formats::tools::{self, Declared};
use crate::ids::Id;
use crate::json::{Document, Node};
use crate::schema::{Schema, ToolKind, has_rule, misspelt_keyword, read_value};
use crate::source::paths::files_in;
use crate::text::io_error_text;

impl SchemaOverrides {
    /// Fails if a file cannot be read, or if the one schema in it cannot be used.
    pub fn load(arguments: Vec<SchemaArgument>, asserts_formats: bool) -> Result<Self> {
        let overrides = Self::load_leniently(arguments, asserts_formats)?;
        for entries in overrides.entries.chunk_by(|a, b| a.file == b.file) {
            if let [only] = entries {
                overrides.check_usable(only)?;
            }
        }
        Ok(overrides)
    }

    /// Loads the files again. Any schema that has become unusable is an error.
    pub fn reload(&self, arguments: Vec<SchemaArgument>) -> Result<Self> {
        let fresh = Self::load(arguments, self.asserts_formats)?;
        let is_new = |entry: &&Entry| !self.entries.iter().any(|old| old.schema.rules() == entry.schema.rules());
        fresh.entries.iter().filter(is_new).try_for_each(|entry| fresh.check_usable(entry))?;
        Ok(fresh)
    }

    fn check_usable(&self, entry: &Entry) -> Result<()> {
        entry
            .schema
            .error(self.asserts_formats)
            .map_or(Ok(()), |error| Err(anyhow!("{}: {}", entry.file.display(), error.why)))
    }

    /// Keeps schemas that cannot be used, for `lint` to report.
    pub fn load_leniently(arguments: Vec<SchemaArgument>, asserts_formats: bool) -> Result<Self> {
        let mut overrides = Self { asserts_formats, ..Self::default() };
        for argument in &arguments {
            let entries = match argument.path.is_dir() && !argument.is_card {
                true => in_folder(argument)?,
                false => in_named_file(argument)?,
            };
            overrides.entries.extend(entries);
        }
        let files = overrides
            .entries
            .iter()
            .flat_map(|entry| entry.schema.referenced_files().into_iter().chain([entry.file.clone()]));
        let card = overrides.entries.iter().rposition(|entry| entry.purpose == Purpose::Card).map(OverrideId::new);
        Ok(Self { arguments, card, files: files.collect(), ..overrides })
    }
}

fn has_any_rule(entries: &[Entry]) -> bool {
    entries.iter().any(|entry| entry.purpose == Purpose::Card || has_rule(entry.schema.document()))
}

fn in_named_file(argument: &SchemaArgument) -> Result<Vec<Entry>> {
    let as_schema = in_file(argument, false);
    if as_schema.as_ref().is_ok_and(|entries| has_any_rule(entries)) {
        return as_schema;
    }
    if let Some(entries) = in_log(argument).filter(|entries| has_any_rule(entries)) {
        return Ok(entries);
    }
    let path = argument.path.display();
    match as_schema {
        Err(error) if has_schema_extension(&argument.path) || !argument.path.is_file() => Err(error),
        _ if argument.is_card => bail!(
            "{path} holds no schema for a card, so it would pass everything. Give a JSON Schema, or an output format that holds one"
        ),
        _ => bail!(
            "{path} holds no schema rule and no tool, so it would pass everything. Give a JSON Schema, a tool definition, a list of tools, or a log that holds them"
        ),
    }
}

fn in_folder(argument: &SchemaArgument) -> Result<Vec<Entry>> {
    let folder = argument.path.display();
    let files = files_in(&argument.path).map_err(|error| anyhow!("cannot read {folder}: {}", io_error_text(&error)))?;
    let mut entries = Vec::new();
    for path in files.into_iter().filter(|path| has_schema_extension(path)) {
        entries.extend(in_file(&SchemaArgument { path, ..argument.clone() }, true)?);
    }
    if !has_any_rule(&entries) {
        bail!("{folder} holds no schema. Put one .json or .yaml file in it for each tool, named after the tool");
    }
    Ok(entries)
}

fn entry(argument: &SchemaArgument, purpose: Purpose, label: &str, name: &str, schema: Arc<Schema>) -> Entry {
    let file = argument.path.clone();
    Entry {
        purpose,
        label: label.into(),
        name: name.into(),
        schema,
        provider: None,
        output: None,
        file,
        lacks_tool_search: false,
        alias: None,
    }
}

/// A log's latest definition of each tool, and its latest card. They can refer to nothing outside themselves.
fn in_log(argument: &SchemaArgument) -> Option<Vec<Entry>> {
    let shared =
        crate::engine::load(std::slice::from_ref(&argument.path), Arc::default(), false, &Arc::default()).ok()?;
    let store = shared.read();
    let mut lists: Vec<_> = store.declarations.lists().iter().filter(|_| !argument.is_card).collect();
    lists.sort_by_key(|list| std::cmp::Reverse(list.last_seen));
    let (mut entries, mut seen) = (Vec::new(), hashbrown::HashSet::new());
    for (list, tool) in lists.iter().flat_map(|list| list.tools.tools.iter().map(move |tool| (list, tool))) {
        if let Some(schema) = tool.schemas.input.filter(|_| seen.insert((tool.key, &list.server))) {
            let own_label = if tool.namespace.is_empty() { &list.server } else { &tool.namespace };
            let label = argument.name.as_deref().unwrap_or(own_label);
            entries.push(entry(argument, Purpose::Tool(tool.key.kind), label, &tool.name, store.registry.get(schema)));
        }
    }
    entries.reverse();
    let card = store
        .declarations
        .latest_card()
        .map(|card| entry(argument, Purpose::Card, "", "card", store.registry.get(card)));
    Some(entries.into_iter().chain(card).collect())
}

fn in_file(argument: &SchemaArgument, is_in_folder: bool) -> Result<Vec<Entry>> {
    let (path, label) = (&argument.path, argument.name.as_deref().unwrap_or_default());
    let value = read_value(path)?;
    let document = Document::parse(value.to_string()).map_err(|error| anyhow!("{}: {}", path.display(), error.kind))?;
    let root = document.root();
    let is_bare = root.get("properties").is_object();
    if let Some(declared) = tools::declared(root).filter(|_| !is_bare) {
        return Ok(of_declared(argument, declared));
    }
    let wrapped = tools::card_schema(root.get("format").or(root)).or(tools::card_schema(root)).filter(|_| !is_bare);
    let schema = wrapped.map_or(value, Node::to_value);
    if !is_schema(&schema) {
        // Misspelt keywords check nothing, and are the likeliest reason.
        return match misspelt_keyword(&schema).filter(|_| !is_in_folder) {
            Some((written, meant)) => Err(anyhow!(
                "{} holds no schema rule: `{written}` is not a keyword. Did you mean `{meant}`?",
                path.display()
            )),
            None => Ok(Vec::new()),
        };
    }
    let (schema, stem) = (Arc::new(Schema::from_file(schema, path)), stem(path));
    let is_card = argument.is_card || (label.is_empty() && stem.eq_ignore_ascii_case("card"));
    let alias = wrapped.filter(|_| label.is_empty()).and(root.get("name").string()).map(String::from);
    Ok(vec![match is_in_folder || label.is_empty() {
        _ if is_card => entry(argument, Purpose::Card, "", "card", schema),
        true => Entry { alias, ..entry(argument, Purpose::AnyTool, label, &stem, schema) },
        false => entry(argument, Purpose::AnyTool, "", label, schema),
    }])
}

fn of_declared(argument: &SchemaArgument, Declared { tools: list, kind, card, is_complete }: Declared) -> Vec<Entry> {
    let load = |schema: Node| Arc::new(Schema::from_file(schema.to_value(), &argument.path));
    let label = argument.name.as_deref().unwrap_or_default();
    // NAME names the tool of one definition, and the MCP server of a list.
    let names_the_tool = list.is_object() && !label.is_empty() && kind == ToolKind::Function;
    let purpose = Purpose::Tool(if label.is_empty() || names_the_tool { kind } else { ToolKind::Mcp });
    let written =
        tools::written(list, kind, if names_the_tool { "" } else { label }).into_iter().filter(|_| !argument.is_card);
    let tools = written.filter_map(|tool| {
        let name = if names_the_tool { label } else { &tool.name };
        let lacks_tool_search = tool.is_deferred && is_complete && !tools::has_tool_search(list);
        Some(Entry {
            lacks_tool_search,
            provider: tool.provider,
            output: tool.output_schema.map(load),
            ..entry(argument, purpose, &tool.namespace, name, load(tool.input_schema?))
        })
    });
    tools.chain(card.map(|card| entry(argument, Purpose::Card, "", "card", load(card)))).collect()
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
