//! What a cause may look at, and try, to explain a failure.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use hashbrown::HashMap;
use jsonschema::JsonType;
use serde_json::Value;

use super::edit::{self, Edit};
use super::keys::Keys;
use crate::gate::{Failure, Reason, SchemaValidator, Target};
use crate::json::{Kind, Node, Tape, pointer, to_json};
use crate::schema::{SchemaGraph, Subschema};

/// How many bytes one value's trial repairs may validate in all. Past it, causes go by the schema's text
/// alone, and only the whole repair is validated.
const TRIAL_BYTES: usize = 1 << 20;

/// Validates edited copies of one value.
pub(super) struct RepairBudget<'a> {
    validator: SchemaValidator<'a>,
    logged: Node<'a>,
    bytes_left: Cell<usize>,
    digits: OnceCell<HashMap<String, String>>,
}

impl<'a> RepairBudget<'a> {
    pub fn new(validator: SchemaValidator<'a>, logged: Node<'a>) -> Self {
        Self { validator, logged, bytes_left: Cell::new(TRIAL_BYTES), digits: OnceCell::new() }
    }

    pub fn graph(&self) -> &'a SchemaGraph {
        self.validator.schema.graph()
    }
}

type KeysAtFailure<'a> = (&'a Failure, Option<Rc<Keys<'a>>>);

pub(super) struct DiagnosisContext<'a> {
    budget: &'a RepairBudget<'a>,
    value: &'a Value,
    pub failures: &'a [Failure],
    pub explained: Vec<bool>,
    /// The failures' indexes, ordered by parent and then by path.
    order: Vec<usize>,
    /// The last answer of [`Keys::around`].
    pub last_keys: RefCell<Option<KeysAtFailure<'a>>>,
}

impl<'a> DiagnosisContext<'a> {
    pub fn new(budget: &'a RepairBudget<'a>, value: &'a Value, failures: &'a [Failure]) -> Self {
        let mut order: Vec<usize> = (0..failures.len()).collect();
        order.sort_by_key(|index| place(&failures[*index].path));
        Self { budget, value, failures, explained: vec![false; failures.len()], order, last_keys: RefCell::default() }
    }

    pub fn note_explained(&mut self, failures: &[usize]) {
        failures.iter().for_each(|index| self.explained[*index] = true);
        self.last_keys.take();
    }

    pub fn at(&self, path: &str) -> Option<&'a Value> {
        pointer::segments(path).try_fold(self.value, |value, segment| match value {
            Value::Array(items) => items.get(segment.parse::<usize>().ok()?),
            _ => value.get(&*segment),
        })
    }

    /// "the arguments are", or "the card is".
    pub fn whole(&self) -> &'static str {
        if self.is_call() { "the arguments are" } else { "the card is" }
    }

    pub fn is_call(&self) -> bool {
        self.budget.validator.target == Target::Arguments
    }

    fn starting_at<'s>(&'s self, start: (&'s str, &'s str)) -> impl Iterator<Item = usize> + Clone {
        let first = self.order.partition_point(|index| place(&self.failures[*index].path) < start);
        self.order[first..].iter().copied()
    }

    /// The unexplained failures at exactly `path`.
    pub fn siblings_at<'s>(&'s self, path: &'s str) -> impl Iterator<Item = usize> {
        self.starting_at(place(path))
            .take_while(move |index| self.failures[*index].path == path)
            .filter(|index| !self.explained[*index])
    }

    /// The failures at the members of the object at `parent`, explained or not.
    pub fn members_of<'s>(&'s self, parent: &'s str) -> impl Iterator<Item = usize> + Clone {
        self.starting_at((parent, "/")).take_while(move |index| pointer::parent(&self.failures[*index].path) == parent)
    }

    /// The unexplained failures inside the value at `path`.
    pub fn within(&self, path: &str) -> Vec<usize> {
        let below = self
            .starting_at((path, "/"))
            .take_while(|index| pointer::parent(&self.failures[*index].path).starts_with(path));
        below.filter(|index| !self.explained[*index] && pointer::is_within(&self.failures[*index].path, path)).collect()
    }

    /// The subschemas that describe the object whose key has this failure.
    pub fn owners(&self, failure: &Failure) -> Vec<&'a Subschema> {
        let graph = self.budget.validator.schema.graph();
        let own = failure.schema_path.as_deref().and_then(|path| graph.at_pointer(pointer::parent(path)));
        match own.filter(|own| {
            own.closed
                && own.properties.is_some()
                && (failure.is_missing_key() || failure.reason == Reason::AdditionalProperties)
        }) {
            Some(own) => vec![own],
            None => graph.describing(pointer::parent(&failure.path)).collect(),
        }
    }

    /// The keys that the object whose key has this failure declares.
    pub fn declared(&self, failure: &Failure) -> Vec<&'a str> {
        self.owners(failure).into_iter().flat_map(Subschema::keys).collect()
    }

    /// The keys that the schema declares for an object at `path`.
    pub fn declared_at(&self, path: &str) -> Vec<&'a str> {
        self.budget.validator.schema.graph().describing(path).flat_map(Subschema::keys).collect()
    }

    /// Whether the schema names this type for the value at `path`.
    pub fn allows(&self, path: &str, of: JsonType) -> bool {
        self.budget.graph().allows(path, of)
    }

    /// Whether the schema has an object at `path` that takes any key and names none.
    pub fn is_free_form(&self, path: &str) -> bool {
        let mut describing = self.budget.graph().describing(path);
        self.allows(path, JsonType::Object) && describing.all(|sub| !sub.closed && sub.keys().next().is_none())
    }

    /// The failures that remain after an edit, or `None` if the value is too large to try more.
    pub fn after(&self, edit: &Edit) -> Option<Vec<Failure>> {
        let cost = self.budget.logged.raw().len().max(256);
        self.budget.bytes_left.set(self.budget.bytes_left.get().checked_sub(cost)?);
        let mut copy = self.value.clone();
        edit::apply(&mut copy, vec![edit.clone()]);
        self.budget.validator.failures(Tape::default().parse(&to_json(&copy)).ok()?).ok()
    }

    /// The number at `path` with its digits as they were logged.
    pub fn digits(&self, path: &str, number: &serde_json::Number) -> String {
        let all = || {
            let mut digits = HashMap::new();
            self.budget.logged.walk(&mut String::new(), &mut |path, node| {
                if node.kind() == Kind::Number {
                    digits.insert(path.into(), node.raw().into());
                }
            });
            digits
        };
        let logged = number.is_f64().then(|| self.budget.digits.get_or_init(all).get(path)).flatten();
        logged.map_or_else(|| number.to_string(), String::clone)
    }
}

fn place(path: &str) -> (&str, &str) {
    path.split_at(pointer::parent(path).len())
}
