//! Compiles a schema. A rule that cannot be compiled is left out, so that the others can still fail a value.

use std::sync::Arc;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, PatternCache, Retrieve, ValidationError, ValidationOptions};
use serde_json::{Value, json};

use super::files::Retriever;
use super::tagged_unions::with_tags_first;
use super::{Lexed, SchemaGraph};
use crate::json::pointer;
use crate::text::clip;

/// A schema with more broken rules than this is not used at all.
const MAX_RULES_LEFT_OUT: usize = 32;

/// The formats that draft 4 lacks. Generators write them under any draft.
const NEWER_FORMATS: [&str; 9] = [
    "duration",
    "idn-hostname",
    "iri",
    "iri-reference",
    "json-pointer",
    "relative-json-pointer",
    "uri-reference",
    "uri-template",
    "uuid",
];

#[derive(Debug)]
pub struct Compiled {
    pub validator: jsonschema::Validator<Lexed>,
    /// The first rule that had to be left out. A value that passes the others is then unchecked.
    pub left_out: Option<SchemaError>,
}

/// Why a schema, or one of its rules, cannot validate anything.
#[derive(Clone, Debug)]
pub struct SchemaError {
    pub path: String,
    pub why: String,
}

type Options = ValidationOptions<'static, Arc<dyn Retrieve>, Lexed>;

/// Without a retriever, a `$ref` can reach nothing outside the schema.
pub(super) fn options(schema: &Value, retriever: Option<&Retriever>, patterns: &PatternCache) -> Options {
    let mut options = jsonschema::options_for::<Lexed>().with_pattern_cache(patterns.clone());
    if Draft::default().detect(schema) < Draft::Draft201909 {
        for format in NEWER_FORMATS {
            let newest = std::sync::LazyLock::new(move || {
                jsonschema::options().offline().should_validate_formats(true).build(&json!({ "format": format })).ok()
            });
            let is_valid = move |text: &str| newest.as_ref().is_none_or(|validator| validator.is_valid(&text.into()));
            options = options.with_format(format, is_valid);
        }
    }
    match retriever {
        Some(retriever) => options.with_base_uri(retriever.base()).with_retriever(retriever.clone()),
        None => options.offline(),
    }
}

pub(super) fn compile(
    mut schema: Value,
    graph: &SchemaGraph,
    options: &Options,
    is_from_log: bool,
) -> Result<Compiled, SchemaError> {
    if let Some(error) = graph.runaway() {
        return Err(error);
    }
    let mut left_out: Option<SchemaError> = None;
    let mut attempts = 0;
    loop {
        let error = match options.build(&schema) {
            Ok(validator) => {
                // `if` came with draft 7, and an `$id` changes where a `$ref` leads.
                let may_change =
                    graph.has_references() && !graph.has_resources && Draft::default().detect(&schema) >= Draft::Draft7;
                let faster = may_change.then(|| options.build(&with_tags_first(&schema)?).ok()).flatten();
                return Ok(Compiled { validator: faster.unwrap_or(validator), left_out });
            }
            Err(error) => error,
        };
        let first = left_out.take().unwrap_or_else(|| describe(&error, is_from_log));
        let was_removed = match error.kind() {
            ValidationErrorKind::Referencing(_) => remove_dangling_references(&mut schema, graph),
            _ => remove_rule(&mut schema, graph, error.instance_path().as_str()).is_some(),
        };
        attempts += 1;
        if !was_removed || attempts > MAX_RULES_LEFT_OUT {
            return Err(first);
        }
        left_out = Some(first);
    }
}

fn remove_dangling_references(schema: &mut Value, graph: &SchemaGraph) -> bool {
    let dangling = graph.subs.iter().filter(|sub| sub.dangling);
    dangling.filter_map(|sub| schema.pointer_mut(&sub.pointer)?.as_object_mut()?.shift_remove("$ref")).count() > 0
}

/// Removes the keyword that `path` lies in, or makes a subschema that is no schema accept everything.
fn remove_rule(schema: &mut Value, graph: &SchemaGraph, path: &str) -> Option<Value> {
    if !path.is_empty() && graph.at_pointer(path).is_some() {
        return Some(std::mem::replace(schema.pointer_mut(path)?, true.into()));
    }
    let mut keyword = path;
    while graph.at_pointer(pointer::parent(keyword)).is_none() {
        keyword = pointer::parent(keyword);
    }
    let holder = schema.pointer_mut(pointer::parent(keyword))?.as_object_mut()?;
    // These keywords depend on a neighbour, and would refuse too much without it.
    let name = pointer::last(keyword);
    match &*name {
        "properties" | "patternProperties" => _ = holder.shift_remove("additionalProperties"),
        "prefixItems" => _ = holder.shift_remove("items"),
        _ => {}
    }
    holder.shift_remove(&*name)
}

fn describe(error: &ValidationError, is_from_log: bool) -> SchemaError {
    let path = error.instance_path().to_string();
    let said = error.to_string();
    let why = match error.kind() {
        ValidationErrorKind::Referencing(_) if is_from_log && said.contains("retriev") => {
            let target = said.split(" is not").next().unwrap_or(&said);
            format!("a $ref points outside the schema, and one from a log may not: {target}")
        }
        ValidationErrorKind::Referencing(_) => format!("a $ref cannot be resolved: {}", clip(&said, 300)),
        ValidationErrorKind::AnyOf { .. } if path.ends_with("/type") => {
            let written = error.instance().to_string();
            format!("the schema is invalid at {path}: {} is not a JSON Schema type", clip(&written, 60))
        }
        _ => format!("the schema is invalid at {}: {}", pointer::shown(&path), clip(&said, 200)),
    };
    SchemaError { path, why }
}
