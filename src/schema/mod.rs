//! JSON Schemas and tool definitions: stored, compiled, navigated, compared and linted. It knows nothing of logs.

mod available;
mod compile;
mod examples;
mod files;
mod graph;
mod instance;
pub mod lint;
mod normalize;
mod pattern;
pub mod providers;
mod references;
mod registry;
mod rules;
mod tagged_unions;
mod texts;
mod tool_set;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use hashbrown::HashMap;
use jsonschema::PatternCache;
use parking_lot::Mutex;
use serde_json::Value;

pub use available::{AvailableTools, Lookup, ToolListUpdate};
pub use compile::{Compiled, SchemaError};
pub use examples::examples_in;
pub use files::{read_value, text_of};
pub use graph::{SchemaGraph, Subschema};
pub use instance::{Lexed, with_step_limit};
pub use registry::{SchemaId, SchemaRegistry};
pub use rules::{has_rule, keywords, misspelt_keyword};
pub use tagged_unions::written_path;
pub use tool_set::{ToolDefinition, ToolKey, ToolKind, ToolSchemas, ToolSet};

use crate::text::hash;
use files::Retriever;
use normalize::normalize;

/// A parsed schema. What is derived from it is computed when it is first needed.
#[derive(Debug)]
pub struct Schema {
    value: Value,
    /// The schema file that it came from, which makes other local files reachable by `$ref`.
    file: Option<(PathBuf, Retriever)>,
    /// Present when it refers to other files: itself, with those under `$defs`.
    bundle: Option<Value>,
    patterns: PatternCache,
    rules: OnceLock<u64>,
    fingerprint: OnceLock<u64>,
    graph: OnceLock<SchemaGraph>,
    /// Without and with `format` asserted.
    validators: [OnceLock<Result<Compiled, SchemaError>>; 2],
    /// The answers of [`Self::difference`], by the other schema's rules.
    differences: Mutex<HashMap<u64, String>>,
}

impl Schema {
    /// A schema that can refer to nothing outside itself.
    pub fn from_log(value: Value, patterns: PatternCache) -> Self {
        Self {
            value,
            file: None,
            bundle: None,
            patterns,
            rules: OnceLock::new(),
            fingerprint: OnceLock::new(),
            graph: OnceLock::new(),
            validators: Default::default(),
            differences: Mutex::default(),
        }
    }

    pub fn from_file(value: Value, file: &Path) -> Self {
        let retriever = Retriever::new(file, &value);
        let patterns = PatternCache::new();
        let normalized = normalize(&value);
        // Compiling is what fetches the files that it refers to.
        _ = compile::options(&normalized, Some(&retriever), &patterns).build(&normalized);
        Self {
            bundle: retriever.bundle(&value),
            file: Some((file.into(), retriever)),
            ..Self::from_log(value, patterns)
        }
    }

    /// What a person reads, and what every schema path points into.
    pub fn document(&self) -> &Value {
        self.bundle.as_ref().unwrap_or(&self.value)
    }

    pub fn file(&self) -> Option<&Path> {
        self.file.as_ref().map(|(path, _)| &**path)
    }

    fn retriever(&self) -> Option<&Retriever> {
        self.file.as_ref().map(|(_, retriever)| retriever)
    }

    /// The other files that it refers to, whether or not they could be read.
    pub fn referenced_files(&self) -> Vec<PathBuf> {
        self.retriever().map(Retriever::files).unwrap_or_default()
    }

    /// Equal for schemas that differ only in annotations and key order.
    pub fn rules(&self) -> u64 {
        *self.rules.get_or_init(|| rules::digest(self.document()))
    }

    /// Equal for schemas that are written the same, in the same file.
    pub fn fingerprint(&self) -> u64 {
        *self.fingerprint.get_or_init(|| hash((self.file(), self.document().to_string())))
    }

    pub fn graph(&self) -> &SchemaGraph {
        let files = || self.retriever().into_iter().flat_map(Retriever::addresses).collect();
        self.graph.get_or_init(|| SchemaGraph::new(self.document(), files()))
    }

    /// The path of the first rule in which it differs from another. Many rows ask the same, so it is remembered.
    pub fn difference(&self, other: &Self) -> String {
        let find = || rules::first_difference(self.document(), other.document()).unwrap_or_default();
        self.differences.lock().entry(other.rules()).or_insert_with(find).clone()
    }

    pub fn compiled(&self, formats: bool) -> Result<&Compiled, &SchemaError> {
        let compile = || {
            let normalized = normalize(&self.value);
            let options = compile::options(&normalized, self.retriever(), &self.patterns);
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
