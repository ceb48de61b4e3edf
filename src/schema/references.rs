//! Finds where each `$ref` of a document leads, with the resolver that the validator itself uses.

use std::error::Error;

use hashbrown::HashMap;
use referencing::{Draft, Registry, Resolver, Retrieve, Uri, uri};
use serde_json::Value;

use super::normalize::encode_reference;
use crate::json::pointer;

const DEFAULT_ADDRESS: &str = "json-schema:///";

/// Answers every outside address with an empty schema, so that one such `$ref` does not hide the others.
struct NoRetrieval;

impl Retrieve for NoRetrieval {
    fn retrieve(&self, _: &Uri<String>) -> Result<Value, Box<dyn Error + Send + Sync>> {
        Ok(Value::Bool(true))
    }
}

#[derive(Default)]
pub(super) struct References {
    /// The path of each `$ref`'s target, by the path of the subschema that holds the `$ref`.
    pub targets: HashMap<String, String>,
    /// Whether a part of the document has an address of its own.
    pub has_resources: bool,
}

struct Search<'a> {
    registry: &'a Registry<'a>,
    files: &'a HashMap<String, String>,
    draft: Draft,
    /// The path of each value that could be a schema, by its address in memory.
    paths: HashMap<*const Value, String>,
    resolved: Vec<(String, *const Value)>,
    has_resources: bool,
}

/// `files` holds the address of each file that is bundled in the document, by its path there.
pub(super) fn resolve(document: &Value, files: &HashMap<String, String>) -> Option<References> {
    let draft = Draft::default().detect(document);
    let draft = if draft == Draft::Unknown { Draft::default() } else { draft };
    let root = files.get("").map_or(DEFAULT_ADDRESS, String::as_str);
    let bundled = files.iter().filter(|(path, _)| !path.is_empty());
    let resources = bundled.filter_map(|(path, address)| Some((address.as_str(), document.pointer(path)?)));
    let builder = Registry::new().retriever(NoRetrieval).draft(draft).extend(resources.chain([(root, document)]));
    let registry = builder.ok()?.prepare().ok()?;

    let mut search =
        Search { registry: &registry, files, draft, paths: HashMap::new(), resolved: Vec::new(), has_resources: false };
    search.visit(document, &mut String::new(), &registry.resolver(uri::from_str(root).ok()?));
    let targets =
        search.resolved.iter().filter_map(|(path, target)| Some((path.clone(), search.paths.get(target)?.clone())));
    Some(References { targets: targets.collect(), has_resources: search.has_resources })
}

impl<'a> Search<'a> {
    fn visit(&mut self, value: &Value, path: &mut String, outer: &Resolver<'a>) {
        if !matches!(value, Value::Object(_) | Value::Array(_) | Value::Bool(_)) {
            return;
        }
        self.paths.insert(value, path.clone());
        let of_file = self.files.get(path).and_then(|address| uri::from_str(address).ok());
        let resolver = of_file.map_or_else(|| outer.clone(), |address| self.registry.resolver(address));
        let resolver = resolver.in_subresource(self.draft.create_resource_ref(value)).unwrap_or(resolver);
        self.has_resources |= !path.is_empty() && resolver.base_uri() != outer.base_uri();
        if let Some(target) = value["$ref"].as_str().and_then(|target| resolver.lookup(&encode_reference(target)).ok())
        {
            self.resolved.push((path.clone(), target.contents()));
        }
        let members = value.as_object().into_iter().flatten().map(|(key, member)| (key.clone(), member));
        let elements =
            value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string(), item));
        let length = path.len();
        for (segment, child) in members.chain(elements) {
            pointer::push(path, &segment);
            self.visit(child, path, &resolver);
            path.truncate(length);
        }
    }
}
