//! JSON Schemas: interned, compiled once, navigated, compared and linted. It knows nothing of logs.

mod compile;
mod files;
mod graph;
mod instance;
pub mod lint;
mod normalize;
mod pattern;
mod references;
mod rules;
mod table;

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use hashbrown::HashMap;
use jsonschema::PatternCache;
use parking_lot::Mutex;
use serde_json::Value;

pub use compile::{Compiled, SchemaError};
pub use files::{read_value, text_of};
pub use graph::{SchemaGraph, Subschema};
pub use instance::{Lexed, with_step_limit};
pub use rules::{has_rule, keywords, misspelt_keyword};
pub use table::{Role, Table, Tool, tool_key};

use crate::json::Node;
use crate::text::hash;
use files::Retriever;
use normalize::normalize;

/// A schema lives as long as the process, so that rows can point to it for free. Each distinct one is kept once.
#[derive(Debug)]
pub struct Schema {
    value: Value,
    /// The file that it came from, which makes other local files reachable by `$ref`.
    file: Option<PathBuf>,
    /// Present when it refers to other files: itself, with those under `$defs`.
    bundle: Option<Value>,
    retriever: Option<Retriever>,
    /// Equal for schemas that differ only in annotations and key order.
    pub rules: u64,
    graph: OnceLock<SchemaGraph>,
    /// Without and with `format` asserted.
    validators: [OnceLock<Result<Compiled, SchemaError>>; 2],
}

static INTERNED: LazyLock<Mutex<HashMap<u64, &'static Schema>>> = LazyLock::new(Mutex::default);

impl Schema {
    pub fn from_log(node: Node) -> &'static Self {
        INTERNED.lock().entry(node.raw_hash()).or_insert_with(|| Box::leak(Box::new(Self::new(node.to_value()))))
    }

    pub fn from_file(value: Value, file: &Path) -> &'static Self {
        let retriever = Retriever::new(file, &value);
        let mut schema = Self { file: Some(file.into()), retriever: Some(retriever.clone()), ..Self::new(value) };
        // Compiling is what fetches the files that it refers to.
        let normalized = normalize(&schema.value);
        _ = compile::options(&normalized, Some(&retriever), &PatternCache::new()).build(&normalized);
        schema.bundle = retriever.bundle(&schema.value);
        schema.rules = rules::digest(schema.document());
        INTERNED
            .lock()
            .entry(hash((file, schema.document().to_string())))
            .or_insert_with(|| Box::leak(Box::new(schema)))
    }

    fn new(value: Value) -> Self {
        let rules = rules::digest(&value);
        Self {
            value,
            file: None,
            bundle: None,
            retriever: None,
            rules,
            graph: OnceLock::new(),
            validators: Default::default(),
        }
    }

    /// What a person reads, and what every schema path points into.
    pub fn document(&self) -> &Value {
        self.bundle.as_ref().unwrap_or(&self.value)
    }

    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The other files that it refers to, whether or not they could be read.
    pub fn referenced_files(&self) -> Vec<PathBuf> {
        self.retriever.iter().flat_map(Retriever::files).collect()
    }

    pub fn graph(&self) -> &SchemaGraph {
        self.graph.get_or_init(|| {
            SchemaGraph::new(self.document(), self.retriever.iter().flat_map(Retriever::addresses).collect())
        })
    }

    /// The path of the first rule in which it differs from another. Many rows ask the same, so it is remembered.
    pub fn difference(&self, other: &Self) -> String {
        static KNOWN: LazyLock<Mutex<HashMap<(u64, u64), String>>> = LazyLock::new(Mutex::default);
        let find = || rules::first_difference(self.document(), other.document()).unwrap_or_default();
        KNOWN.lock().entry((self.rules, other.rules)).or_insert_with(find).clone()
    }

    pub fn compiled(&self, formats: bool) -> Result<&Compiled, &SchemaError> {
        static PATTERNS: LazyLock<PatternCache> = LazyLock::new(PatternCache::new);
        let compile = || {
            let normalized = normalize(&self.value);
            let options = compile::options(&normalized, self.retriever.as_ref(), &PATTERNS);
            compile::compile(normalized, self.graph(), &options.should_validate_formats(formats), self.file.is_none())
        };
        self.validators[usize::from(formats)].get_or_init(compile).as_ref()
    }

    /// Why the schema, or one of its rules, cannot be used.
    pub fn error(&self, formats: bool) -> Option<&SchemaError> {
        self.compiled(formats).map_or_else(Some, |compiled| compiled.left_out.as_ref())
    }
}

#[cfg(test)]
mod tests;
