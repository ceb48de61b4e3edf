//! A schema as a graph of subschemas with each `$ref` resolved: which parts speak of which values.

use std::sync::OnceLock;

use hashbrown::{HashMap, HashSet};
use jsonschema::{JsonType, JsonTypeSet};
use serde_json::Value;
use smallvec::SmallVec;

use super::rules::{HOLD_SCHEMAS, MAP_SCHEMAS, has_rule};
use super::{SchemaError, references};
use crate::json::{Node, pointer};

/// The validator recurses once for each `$ref`, and repeats its work for each way to reach a subschema.
const MAX_REFS: usize = 10_000;
const MAX_CHAIN: usize = 200;
const MAX_EXPANSION: u64 = 100_000;

type Group = SmallVec<[usize; 8]>;

#[derive(Debug, Default)]
pub struct Subschema {
    pub pointer: String,
    /// `None` without the keyword.
    pub properties: Option<Vec<(String, usize)>>,
    pub required: Vec<String>,
    /// The types that it names, or that the values that it lists have.
    pub types: JsonTypeSet,
    /// It refuses keys that it does not declare.
    pub closed: bool,
    /// It has a rule for keys that it does not name, as a map does.
    pub rules_other_keys: bool,
    /// It has a `$ref` that leads nowhere in the document.
    pub dangling: bool,
    /// It lies under `if` or `not`, so it tests a value and does not describe it.
    pub is_test: bool,
    /// Subschemas that the same value must fit: `$ref` and `allOf`.
    pub same: Vec<usize>,
    /// Subschemas that the same value may have to fit.
    pub branches: Vec<usize>,
    tests: Vec<usize>,
    has_id: bool,
    target: Option<usize>,
    other_keys: Vec<usize>,
    prefix: Vec<usize>,
    pub items: Vec<usize>,
    /// Every subschema that applies to a value inside this one's.
    inner: Vec<usize>,
    group: OnceLock<Vec<usize>>,
}

impl Subschema {
    pub fn property(&self, name: &str) -> Option<usize> {
        self.properties.iter().flatten().find(|(known, _)| known == name).map(|(_, sub)| *sub)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.properties.iter().flatten().map(|(key, _)| key.as_str())
    }

    fn in_place(&self) -> impl Iterator<Item = usize> {
        self.same.iter().chain(&self.branches).chain(&self.tests).copied()
    }
}

#[derive(Debug, Default)]
pub struct SchemaGraph {
    pub subs: Vec<Subschema>,
    by_pointer: HashMap<String, usize>,
    /// Whether it has more than one resource, so that the validator's schema paths are not the document's.
    pub has_resources: bool,
    pub has_open_object: bool,
    pub has_map: bool,
}

struct Builder<'a> {
    document: &'a Value,
    graph: SchemaGraph,
    /// Each subschema whose `$ref` is yet to be followed, and that `$ref`.
    refs: Vec<(usize, &'a str)>,
}

impl<'a> Builder<'a> {
    fn add(&mut self, schema: &'a Value, path: String, is_test: bool) -> usize {
        let index = self.graph.subs.len();
        self.graph.subs.push(Subschema::default());
        self.graph.by_pointer.insert(path.clone(), index);
        let mut sub = Subschema { is_test, ..Subschema::default() };
        for (keyword, value) in schema.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            let (keyword, at) = (keyword.as_str(), pointer::join(&path, keyword));
            let is_test = is_test || matches!(keyword, "if" | "not");
            let children: Vec<usize> = match value {
                Value::Object(named) if MAP_SCHEMAS.contains(&keyword) => {
                    named.iter().map(|(name, child)| self.add(child, pointer::join(&at, name), is_test)).collect()
                }
                Value::Array(list) if HOLD_SCHEMAS.contains(&keyword) => list
                    .iter()
                    .enumerate()
                    .map(|(place, child)| self.add(child, format!("{at}/{place}"), is_test))
                    .collect(),
                _ if HOLD_SCHEMAS.contains(&keyword) => vec![self.add(value, at, is_test)],
                _ => Vec::new(),
            };
            match (keyword, value) {
                ("$ref", Value::String(target)) => self.refs.push((index, target)),
                ("$id", _) => sub.has_id = true,
                ("type" | "enum" | "const" | "nullable", _) => {
                    sub.types = types_of(keyword, value).fold(sub.types, JsonTypeSet::insert)
                }
                ("$dynamicRef" | "$recursiveRef", _) => sub.rules_other_keys = true,
                ("required", Value::Array(names)) => {
                    sub.required = names.iter().filter_map(Value::as_str).map(String::from).collect()
                }
                ("allOf", _) => sub.same.extend(children),
                ("anyOf" | "oneOf" | "then" | "else" | "dependentSchemas" | "dependencies", _) => {
                    sub.branches.extend(children)
                }
                ("if" | "not", _) => sub.tests.extend(children),
                ("$defs" | "definitions", _) => {}
                _ => add_inner(&mut sub, keyword, value, children),
            }
        }
        self.graph.subs[index] = Subschema { pointer: path, ..sub };
        index
    }

    /// A `$ref` may lead to a place that no keyword marks as a schema, such as `#/components/schemas`.
    fn subschema_at(&mut self, path: &str) -> Option<usize> {
        let known = self.graph.by_pointer.get(path).copied();
        known.or_else(|| Some(self.add(self.document.pointer(path)?, path.into(), false)))
    }
}

fn types_of<'a>(keyword: &'a str, value: &'a Value) -> impl Iterator<Item = JsonType> + 'a {
    let values = value.as_array().filter(|_| keyword != "const").map_or(std::slice::from_ref(value), Vec::as_slice);
    values.iter().filter_map(move |value| match keyword {
        "type" => value.as_str()?.to_lowercase().parse().ok(),
        "nullable" => (value == true).then_some(JsonType::Null),
        _ => Some(value.into()),
    })
}

fn add_inner(sub: &mut Subschema, keyword: &str, value: &Value, children: Vec<usize>) {
    sub.inner.extend(&children);
    match (keyword, value) {
        ("properties", Value::Object(named)) => sub.properties = Some(named.keys().cloned().zip(children).collect()),
        ("additionalProperties" | "unevaluatedProperties", Value::Bool(false)) => sub.closed = true,
        ("additionalProperties" | "unevaluatedProperties", _) => {
            sub.rules_other_keys |= has_rule(value);
            sub.other_keys.extend(children);
        }
        ("patternProperties" | "propertyNames", _) => sub.rules_other_keys = true,
        ("prefixItems" | "items", Value::Array(_)) => sub.prefix = children,
        ("items" | "additionalItems" | "unevaluatedItems", _) => sub.items.extend(children),
        _ => {}
    }
}

impl SchemaGraph {
    pub(super) fn new(document: &Value, files: HashMap<String, String>) -> Self {
        let mut builder = Builder { document, graph: Self::default(), refs: Vec::new() };
        builder.add(document, String::new(), false);
        let needs_resolving = !builder.refs.is_empty();
        let references = needs_resolving.then(|| references::resolve(document, &files)).flatten().unwrap_or_default();
        builder.graph.has_resources = references.has_resources || builder.graph.subs[1..].iter().any(|sub| sub.has_id);
        while let Some((index, reference)) = builder.refs.pop() {
            let target = references.targets.get(&builder.graph.subs[index].pointer);
            let target = target.and_then(|path| builder.subschema_at(path));
            let sub = &mut builder.graph.subs[index];
            sub.same.extend(target);
            sub.target = target;
            sub.dangling = target.is_none() && !reference.contains("//json-schema.org/");
            sub.rules_other_keys |= target.is_none();
        }
        let mut graph = builder.graph;
        graph.has_open_object = graph.subs.iter().any(|sub| sub.properties.is_some() && !sub.closed);
        graph.has_map = graph.subs.iter().any(|sub| sub.rules_other_keys);
        graph
    }

    /// Whether a reference in it may lead to something that is not in the document.
    pub fn leads_outside(&self) -> bool {
        self.subs.iter().any(|sub| sub.dangling)
    }

    pub fn has_references(&self) -> bool {
        self.subs.iter().any(|sub| sub.target.is_some())
    }

    /// The first subschema whose `$ref` leads back to itself.
    pub fn first_recursive_ref(&self) -> Option<&Subschema> {
        let next = |sub: usize| self.subs[sub].in_place().chain(self.subs[sub].inner.iter().copied());
        let leads_back = |(index, sub): &(usize, &Subschema)| {
            sub.target.is_some_and(|target| Self::closure(target, next).contains(index))
        };
        self.subs.iter().enumerate().find(leads_back).map(|(_, sub)| sub)
    }

    /// Whether it has an `if` or a `not`, so that a value can fail by fitting a subschema.
    pub fn has_tests(&self) -> bool {
        self.subs.iter().any(|sub| sub.is_test)
    }

    pub fn at_pointer(&self, path: &str) -> Option<&Subschema> {
        self.by_pointer.get(path).map(|index| &self.subs[*index])
    }

    /// The subschema at a pointer, and all that may describe the same value.
    pub fn group_at(&self, path: &str) -> impl Iterator<Item = &Subschema> + Clone + use<'_> {
        self.by_pointer.get(path).map_or(&[][..], |sub| self.group(*sub)).iter().map(|sub| &self.subs[*sub])
    }

    /// Whether the object at `path` has a rule for any key, and does not name this one.
    pub fn is_key_of_map(&self, path: &str, key: &str) -> bool {
        let mut describing = self.describing(path);
        describing.clone().any(|sub| sub.rules_other_keys)
            && !describing.any(|sub| sub.property(key).is_some() || sub.required.iter().any(|name| name == key))
    }

    /// Whether the schema names this type for the value at `path`.
    pub fn allows(&self, path: &str, of: JsonType) -> bool {
        self.describing(path).any(|sub| sub.types.contains(of))
    }

    /// `start` and all that can be reached from it by `next`.
    pub fn closure<I: IntoIterator<Item = usize>>(start: usize, next: impl Fn(usize) -> I) -> Vec<usize> {
        let mut found = vec![start];
        let mut seen = HashSet::<usize>::from_iter([start]);
        let mut done = 0;
        while let Some(&sub) = found.get(done) {
            found.extend(next(sub).into_iter().filter(|next| seen.insert(*next)));
            done += 1;
        }
        found
    }

    /// A subschema and all that may describe the same value.
    pub fn group(&self, sub: usize) -> &[usize] {
        let next = |sub: usize| self.subs[sub].same.iter().chain(&self.subs[sub].branches).copied();
        self.subs[sub].group.get_or_init(|| Self::closure(sub, next))
    }

    fn step<'a, I: IntoIterator<Item = usize>>(
        &'a self,
        group: &[usize],
        children: impl Fn(&'a Subschema) -> I,
    ) -> Group {
        let mut next = Group::new();
        for child in group.iter().flat_map(|sub| children(&self.subs[*sub])) {
            if !next.contains(&child) {
                next.extend_from_slice(self.group(child));
            }
        }
        next
    }

    fn member(&self, group: &[usize], key: &str) -> Group {
        self.step(group, |sub| sub.property(key).or(sub.other_keys.first().copied()))
    }

    fn element(&self, group: &[usize], index: usize) -> Group {
        self.step(group, |sub| sub.prefix.get(index).or(sub.items.first()).copied())
    }

    /// The subschemas that may describe the value at `path`.
    pub fn describing(&self, path: &str) -> impl Iterator<Item = &Subschema> + Clone + use<'_> {
        let group = pointer::segments(path).fold(Group::from(self.group(0)), |group, segment| {
            let elements = segment.parse().map(|index| self.element(&group, index)).unwrap_or_default();
            if elements.is_empty() { self.member(&group, &segment) } else { elements }
        });
        group.into_iter().map(|sub| &self.subs[sub])
    }

    /// Calls `visit` for each value that the schema describes, with the subschemas that may describe it.
    pub fn walk<'a>(&self, value: Node<'a>, visit: &mut impl FnMut(&[usize], Node<'a>)) {
        self.walk_from(self.group(0), value, visit);
    }

    fn walk_from<'a>(&self, group: &[usize], value: Node<'a>, visit: &mut impl FnMut(&[usize], Node<'a>)) {
        if group.is_empty() {
            return;
        }
        visit(group, value);
        for (key, member) in value.members() {
            self.walk_from(&self.member(group, &key.str()), member, visit);
        }
        for (index, element) in value.elements().enumerate() {
            self.walk_from(&self.element(group, index), element, visit);
        }
    }

    /// The keys of `object` that pass only because nothing in `group` speaks of them.
    pub fn undeclared<'a>(&self, group: &[usize], object: Node<'a>) -> impl Iterator<Item = (Node<'a>, Node<'a>)> {
        let subs = || group.iter().map(|sub| &self.subs[*sub]);
        let is_open = object.is_object()
            && subs().any(|sub| sub.properties.is_some() && !sub.closed)
            && !subs().any(|sub| sub.rules_other_keys);
        let is_named = move |key: &str| {
            subs().any(|sub| sub.property(key).is_some() || sub.required.iter().any(|name| name == key))
        };
        object.members().take_while(move |_| is_open).filter(move |(key, _)| !is_named(&key.str()))
    }

    /// The document's pointer for a path that passes through `$ref`s.
    pub fn follow(&self, evaluation_path: &str) -> String {
        pointer::segments(evaluation_path).fold(String::new(), |path, segment| {
            match self.at_pointer(&path).and_then(|sub| sub.target).filter(|_| segment == "$ref") {
                Some(target) => self.subs[target].pointer.clone(),
                None => pointer::join(&path, &segment),
            }
        })
    }

    /// Why validating with this schema would never end, or not soon.
    pub(super) fn runaway(&self) -> Option<SchemaError> {
        if self.subs.iter().filter(|sub| sub.target.is_some()).count() > MAX_REFS {
            return Some(SchemaError {
                path: String::new(),
                why: format!("the schema has more than the limit of {MAX_REFS} $refs"),
            });
        }
        let reachable = Self::closure(0, |sub| self.subs[sub].in_place().chain(self.subs[sub].inner.iter().copied()));
        let mut sizes = vec![None; self.subs.len()];
        reachable.into_iter().find_map(|sub| self.expansion(sub, 0, &mut sizes).err())
    }

    /// How many subschemas one value meets through `sub`. `Some(0)` in `sizes` marks those being counted.
    fn expansion(&self, sub: usize, chain: usize, sizes: &mut [Option<u64>]) -> Result<u64, SchemaError> {
        let path = &self.subs[sub].pointer;
        let error =
            |why: &str| Err(SchemaError { path: path.clone(), why: format!("{why} at {}", pointer::shown(path)) });
        match sizes[sub] {
            Some(0) => return error("the schema has a $ref loop"),
            Some(size) => return Ok(size),
            None if chain > MAX_CHAIN => return error("the schema passes the limit on a chain of $refs"),
            None => sizes[sub] = Some(0),
        }
        let mut size = 1;
        for next in self.subs[sub].in_place() {
            size += self.expansion(next, chain + 1, sizes)?;
        }
        sizes[sub] = Some(size);
        if size > MAX_EXPANSION { error("the schema's $refs multiply past the limit") } else { Ok(size) }
    }
}
