//! Turns the validator's errors into failures, each at the exact path of the value or key at fault.

use crate::gate::Reason;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use hashbrown::HashSet;
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::{JsonType, JsonTypeSet, ValidationError};
use serde_json::Value;

use super::wording::{self, Quoted};
use crate::json::{Document, Node, SyntaxError, pointer};
use crate::schema::{Schema, SchemaGraph, written_path};
use crate::secrets::is_data_key;
use crate::text::{clip, hash, listed};

#[derive(Clone, Debug)]
pub struct Failure {
    pub path: String,
    pub reason: Reason,
    /// Where the rule is in the schema. `None` if no keyword is at fault.
    pub schema_path: Option<String>,
    pub message: String,
    /// What the value must be, in words that do not repeat what was sent.
    pub rule: String,
    /// The path with `*` for each array index, where that differs from it.
    pub general_path: Option<String>,
    pub(super) expected: Expected,
}

impl Hash for Failure {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.path, self.reason, &self.schema_path, &self.message, &self.rule, &self.general_path).hash(state);
    }
}

/// What would have passed, as far as a cause can use it.
#[derive(Clone, Debug, Default)]
pub(super) enum Expected {
    #[default]
    Unspecified,
    Key,
    NoKey,
    Types(JsonTypeSet),
    Options(Arc<Value>),
    Exactly(Arc<Value>),
    /// The branches of a union, closest first.
    Branches(Vec<Branch>),
}

#[derive(Clone, Debug)]
pub(super) struct Branch {
    pub number: usize,
    pub failures: Vec<Failure>,
    pub fits_type: bool,
    fits_tag: bool,
}

impl Failure {
    pub(super) fn new(path: String, reason: Reason, message: String, rule: String) -> Self {
        Self { path, reason, schema_path: None, message, rule, general_path: None, expected: Expected::Unspecified }
    }

    pub(super) fn not_an_object(value: Node) -> Self {
        let message = format!("the arguments are {}, not an object", Quoted::new(value.raw()).type_name());
        let failure = Self::new(String::new(), Reason::Type, message, "must be one JSON object".into());
        Self { expected: Expected::Types(JsonType::Object.into()), ..failure }
    }

    pub(super) fn not_json(text: &str, fault: SyntaxError) -> Self {
        let (line, column) = fault.position(text);
        let message = format!("not JSON at line {line}, column {column}: {}", fault.kind);
        Self::new(String::new(), Reason::Json, message, "must be one JSON object and nothing else".into())
    }

    /// The path that groups it with its like.
    pub fn general_path(&self) -> &str {
        self.general_path.as_deref().unwrap_or(&self.path)
    }

    /// What to say after its path and reason, where a cause has already named the value.
    pub fn brief(&self) -> &str {
        match self.reason {
            Reason::Json | Reason::UnknownTool => &self.message,
            _ if self.is_missing_key() => "missing",
            _ => self.rule.strip_prefix("is ").unwrap_or(&self.rule),
        }
    }

    /// Whether the key at its path is absent.
    pub fn is_missing_key(&self) -> bool {
        matches!(self.reason, Reason::Required | Reason::DependentRequired | Reason::Dependencies)
    }

    /// Sets [`Self::general_path`] from the value that failed.
    pub(super) fn generalise(&mut self, root: &Value) {
        self.general_path = general_path(&self.path, root, None);
    }

    pub(super) fn options(&self) -> &[Value] {
        match &self.expected {
            Expected::Options(options) => options.as_array().map_or(&[], Vec::as_slice),
            Expected::Exactly(only) => std::slice::from_ref(only),
            _ => &[],
        }
    }
}

/// The path with `*` for each array index and each key that is data, and with a `graph` for each key of a map too. `None` if that changes nothing.
pub(super) fn general_path(path: &str, root: &Value, graph: Option<&SchemaGraph>) -> Option<String> {
    let graph = graph.filter(|graph| graph.has_map);
    let may_be_data = |segment: &str| segment.starts_with(|first: char| first.is_ascii_digit()) || is_data_key(segment);
    if graph.is_none() && !path.split('/').any(may_be_data) {
        return None;
    }
    let mut exact = String::new();
    let mut general = String::new();
    let mut value = root;
    for segment in pointer::segments(path) {
        // A key may be digits too, so only the value shows an index.
        let is_data = value.is_array()
            || is_data_key(&segment)
            || graph.is_some_and(|graph| graph.is_key_of_map(&exact, &segment));
        pointer::push(&mut general, if is_data { "*" } else { &segment });
        pointer::push(&mut exact, &segment);
        value = match value {
            Value::Array(_) => segment.parse().map_or(&Value::Null, |index: usize| &value[index]),
            _ => &value[&*segment],
        };
    }
    Some(general).filter(|general| general != path)
}

pub(super) fn repeated_keys(value: Node) -> Vec<Failure> {
    let mut failures = Vec::new();
    value.walk(&mut String::new(), &mut |path, node| {
        failures.extend(node.repeated_keys().iter().map(|key| {
            let message =
                format!("`{}` is sent more than once, and parsers disagree on which value wins", clip(key, 60));
            Failure::new(pointer::join(path, key), Reason::DuplicateKey, message, "must be sent only once".into())
        }));
    });
    let root = value.to_value();
    failures.iter_mut().for_each(|failure| failure.generalise(&root));
    failures
}

/// The failures behind the errors of an invalid value, or why there is none that is certain.
pub(super) fn explain<'a>(
    schema: &Schema,
    errors: impl Iterator<Item = ValidationError<'a>>,
) -> Result<Vec<Failure>, &'static str> {
    let mut failures = Vec::new();
    errors.for_each(|error| add(schema, &error, &mut failures));
    if failures.len() > 1 {
        let mut seen = HashSet::with_capacity(failures.len());
        failures.retain(|failure| seen.insert(hash((&failure.path, failure.reason, &failure.message))));
    }
    if failures.is_empty() { Err("a pattern passed its limit of backtracking on this value") } else { Ok(failures) }
}

fn add(schema: &Schema, error: &ValidationError, out: &mut Vec<Failure>) {
    let path = error.instance_path().as_str();
    let schema_path = match schema.graph().has_resources {
        true => schema.graph().follow(error.evaluation_path().as_str()),
        false => written_path(schema.document(), error.schema_path().as_str()).0,
    };
    let reason = wording::reason(error.kind(), &schema_path);
    let mut push = |path: String, (message, rule), expected| {
        out.push(Failure {
            schema_path: Some(schema_path.clone()),
            expected,
            ..Failure::new(path, reason, message, rule)
        });
    };
    let instance = error.instance();
    let found = Quoted::new(instance.as_str().unwrap_or_default());
    match error.kind() {
        Kind::BacktrackLimitExceeded { .. } => {}
        Kind::Required { property } => {
            let key = property.as_str().unwrap_or_default();
            push(
                pointer::join(path, key),
                (format!("`{}` is required and missing", clip(key, 60)), "is required".into()),
                Expected::Key,
            );
        }
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            unexpected.iter().for_each(|key| push(pointer::join(path, key), wording::extra_key(key), Expected::NoKey));
        }
        Kind::FalseSchema
            if matches!(
                reason,
                Reason::AdditionalProperties
                    | Reason::UnevaluatedProperties
                    | Reason::Properties
                    | Reason::PatternProperties
            ) =>
        {
            push(path.into(), wording::extra_key(&pointer::last(path)), Expected::NoKey);
        }
        Kind::PropertyNames { error: inner } => {
            let quoted = inner.instance().as_str().unwrap_or_default();
            let path = Document::parse(quoted).map_or(path.into(), |key| pointer::join(path, &key.root().str()));
            let (message, rule) = wording::broken_rule(inner.kind(), &Quoted::new(quoted));
            push(path, (format!("the key {message}"), format!("is a key that {rule}")), Expected::Unspecified);
        }
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            let mut branches = branches(schema, path, &found, context);
            let fitting = |test: fn(&Branch) -> bool| branches.iter().filter(|branch| test(branch)).count();
            if fitting(|branch| branch.fits_type) == 1 || fitting(|branch| branch.fits_type && branch.fits_tag) == 1 {
                out.append(&mut branches[0].failures);
            } else if branches.iter().all(|branch| !branch.failures.is_empty()) {
                push(path.into(), union_wording(path, &found, &branches), Expected::Branches(branches));
            }
        }
        // The validator may have a rewritten pattern, and the message must quote the one that was written.
        Kind::Pattern { .. } if let Some(Value::String(written)) = schema.document().pointer(&schema_path) => {
            push(path.into(), wording::unmatched_pattern(written, &found), Expected::Unspecified);
        }
        kind => {
            let expected = match kind {
                Kind::Type { kind: TypeKind::Single(only) } => Expected::Types((*only).into()),
                Kind::Type { kind: TypeKind::Multiple(types) } => Expected::Types(*types),
                Kind::Enum { options } => Expected::Options(options.clone()),
                Kind::Constant { expected_value } => Expected::Exactly(expected_value.clone()),
                _ => Expected::Unspecified,
            };
            push(path.into(), wording::broken_rule(kind, &found), expected);
        }
    }
}

fn branches(schema: &Schema, path: &str, found: &Quoted, context: &[Vec<ValidationError>]) -> Vec<Branch> {
    let branch = |(index, errors): (usize, &Vec<ValidationError>)| {
        let mut failures = Vec::new();
        errors.iter().for_each(|error| add(schema, error, &mut failures));
        let refuses_type = |failure: &Failure| match &failure.expected {
            _ if failure.path != path => false,
            Expected::Types(_) => true,
            Expected::Branches(inner) => !inner.iter().any(|branch| branch.fits_type),
            Expected::Options(_) | Expected::Exactly(_) => {
                !failure.options().iter().any(|option| JsonType::from(option) == found.json_type())
            }
            _ => failure.reason == Reason::FalseSchema,
        };
        let is_tag = |failure: &Failure| {
            failure.options().len() == 1 && failure.path != path && pointer::parent(&failure.path) == path
        };
        let failed_tag_test = |error: &ValidationError| written_path(schema.document(), error.schema_path().as_str()).1;
        Branch {
            number: index + 1,
            fits_type: !failures.iter().any(refuses_type),
            fits_tag: !failures.iter().any(is_tag) && !errors.iter().any(failed_tag_test),
            failures,
        }
    };
    let mut branches: Vec<Branch> = context.iter().enumerate().map(branch).collect();
    branches.sort_by_key(|branch| (!branch.fits_type, !branch.fits_tag, branch.failures.len()));
    branches
}

fn union_wording(path: &str, found: &Quoted, branches: &[Branch]) -> (String, String) {
    let Some((closest, first)) = branches.first().and_then(|closest| Some((closest, closest.failures.first()?))) else {
        return (format!("{found} fits no alternative"), "must fit one of its alternatives".into());
    };
    let is_at_union = |branch: &Branch| branch.failures.iter().all(|failure| failure.path == path);
    let rule = if branches.iter().all(is_at_union) {
        let mut rules: Vec<&str> =
            branches.iter().map(|branch| branch.failures[0].rule.trim_start_matches("must ")).collect();
        rules.dedup();
        format!("must {}", listed(rules, "or").replace(", be ", ", ").replace(" or be ", " or "))
    } else {
        format!("must fit one of its alternatives; for the closest, {} {}", pointer::shown(&first.path), first.rule)
    };
    let count = branches.len();
    (
        format!(
            "{found} fits none of its {count} alternatives. The closest is number {}: {}",
            closest.number,
            clip(&first.message, 200)
        ),
        rule,
    )
}
