//! Says what the model did, and proves it by repairing a copy and validating that.

mod context;
mod echo;
mod edit;
mod flattened;
mod keys;
mod likeness;
mod lists;
mod markup;
mod relaxed;
mod repetition;
mod text;
mod tool_name;
mod unions;
mod values;
mod wrappers;

use crate::gate::CauseKind;
use hashbrown::HashSet;
use serde_json::Value;
use strum::IntoEnumIterator;

pub(super) use likeness::likeness;
pub(super) use text::{blame_early_end, objects_in, of_cut_off, of_scattered, of_text, only_object};
pub(super) use tool_name::{of_arguments_in_name, of_unknown_tool};

use super::failures::{Expected, general_path, repeated_keys};
use super::{Failure, SchemaValidator, Verdict};
use crate::json::{Kind, Node, Tape, pointer, to_json};
use crate::text::hash;
use context::{DiagnosisContext, RepairBudget};
use edit::Edit;

#[derive(Clone, Debug, Hash)]
pub struct Cause {
    pub kind: CauseKind,
    pub path: String,
    /// The path with `*` for each array index and each key of a map, where that differs from it.
    general_path: Option<String>,
    /// One line for an engineer.
    pub message: String,
    /// One sentence for the model: what is expected, without the wrong shape.
    pub advice: String,
    /// The failures that it explains, by index. None, if it showed only after another was repaired.
    pub explains: Vec<usize>,
}

impl Cause {
    /// The path that groups it with its like.
    pub fn general_path(&self) -> &str {
        self.general_path.as_deref().unwrap_or(&self.path)
    }
}

/// A cause, before it is named, and the edits that undo it.
struct Diagnosis {
    path: String,
    message: String,
    advice: String,
    /// Failures that it explains besides the one that it was found from.
    also: Vec<usize>,
    edit: Option<Edit>,
    /// The edit is a rename or a move that the spelling does not support.
    is_guess: bool,
}

/// What one look at a value's failures found.
#[derive(Default)]
struct Detected {
    causes: Vec<Cause>,
    edits: Vec<Edit>,
    guesses: usize,
}

type Detector = for<'a> fn(&DiagnosisContext<'a>, &'a Failure) -> Option<Diagnosis>;

/// Each failure goes to the first of these that explains it.
const VALUE_CAUSES: &[(CauseKind, Detector)] = &[
    (CauseKind::SchemaEcho, echo::schema_echo),
    (CauseKind::Markup, markup::markup),
    (CauseKind::Flattened, flattened::flattened),
    (CauseKind::ListShape, lists::object_for_list),
    (CauseKind::Wrapper, wrappers::wrapper),
    (CauseKind::Wrapper, wrappers::misplaced_key),
    (CauseKind::WrongKey, keys::wrong_key),
    (CauseKind::Wrapper, wrappers::key_of_free_form_object),
    (CauseKind::Placeholder, values::placeholder),
    (CauseKind::Stringified, values::stringified),
    (CauseKind::ScalarType, values::scalar_type),
    (CauseKind::NearEnum, values::near_enum),
    (CauseKind::ListShape, lists::one_for_list),
    (CauseKind::InventedKey, keys::invented_key),
    (CauseKind::MissingKey, keys::missing_key),
    (CauseKind::BadValue, values::bad_value),
];

/// One repair can uncover the next, as when a stringified array holds a quoted number.
const MAX_ROUNDS: usize = 16;
/// Two guesses that happen to pass are too likely to be wrong.
const MAX_GUESSES: usize = 1;

/// Every kind of cause.
pub fn kinds() -> impl Iterator<Item = &'static str> + Clone {
    CauseKind::iter().map(CauseKind::word)
}

/// The verdict on a value that has `failures`.
pub(super) fn of_value(validator: SchemaValidator, value: Node, mut failures: Vec<Failure>) -> Verdict {
    let mut current = value.to_value();
    failures.iter_mut().for_each(|failure| failure.generalise(&current));
    let budget = RepairBudget::new(validator, value);
    let Detected { mut causes, mut edits, mut guesses } = detect(&budget, &current, &failures);
    causes.iter_mut().for_each(|cause| cause.general_path = general_path(&cause.path, &current, Some(budget.graph())));
    let mut repair = None;
    let mut told: Option<HashSet<u64>> = None;
    for _ in 0..MAX_ROUNDS {
        if edits.is_empty() {
            break;
        }
        edit::apply(&mut current, edits);
        let text = to_json(&current);
        let Some(remaining) = Tape::default().parse(&text).ok().and_then(|repaired| validator.failures(repaired).ok())
        else {
            break;
        };
        if remaining.is_empty() {
            repair = (guesses <= MAX_GUESSES && keeps_its_digits(value)).then_some(text);
            break;
        }
        let uncovered = detect(&budget, &current, &remaining);
        edits = uncovered.edits;
        guesses += uncovered.guesses;
        let key = |cause: &Cause| hash((cause.kind, &cause.path, &cause.message));
        let told = told.get_or_insert_with(|| causes.iter().map(key).collect());
        causes.extend(
            uncovered
                .causes
                .into_iter()
                .filter(|cause| told.insert(key(cause)))
                .map(|cause| Cause { explains: Vec::new(), ..cause }),
        );
    }
    failures.iter_mut().for_each(|failure| failure.expected = Expected::Unspecified);
    failures.shrink_to_fit();
    causes.shrink_to_fit();
    Verdict { causes, repair, ..Verdict::failed(failures) }
}

/// Once a first cause is undone, validates what was `meant` and adds the causes that this uncovers.
fn diagnose_repaired(verdict: &mut Verdict, validator: SchemaValidator, meant: Node) {
    match validator.failures(meant) {
        _ if !repeated_keys(meant).is_empty() => {}
        Ok(failures) if failures.is_empty() => {
            verdict.repair = keeps_its_digits(meant).then(|| meant.to_value().to_string())
        }
        Ok(failures) => {
            let further = of_value(validator, meant, failures);
            verdict.causes.extend(further.causes.into_iter().map(|cause| Cause { explains: Vec::new(), ..cause }));
            verdict.repair = further.repair;
        }
        Err(_) => {}
    }
}

/// A repair passes through 64-bit numbers, and must not change one that is longer.
fn keeps_its_digits(value: Node) -> bool {
    let is_long_integer =
        |node: Node| node.raw().len() > 18 && !node.raw().contains(['.', 'e', 'E']) && node.to_number().is_f64();
    !value.descendants().any(|node| {
        node.kind() == Kind::Number && (is_long_integer(node) || node.number().is_some_and(f64::is_infinite))
    })
}

fn detect(budget: &RepairBudget, value: &Value, failures: &[Failure]) -> Detected {
    let mut context = DiagnosisContext::new(budget, value, failures);
    let mut found = Detected::default();
    for (position, (kind, detector)) in VALUE_CAUSES.iter().enumerate() {
        for (index, failure) in failures.iter().enumerate() {
            if context.explained[index] {
                continue;
            }
            // Before a union is called a bad value, its branches are asked for something better.
            if position + 1 == VALUE_CAUSES.len()
                && let Some(inner) = unions::under_union(budget, value, failure)
            {
                found.causes.extend(inner.causes.into_iter().map(|cause| Cause { explains: vec![index], ..cause }));
                found.edits.extend(inner.edits);
                found.guesses += inner.guesses;
            } else if let Some(Diagnosis { path, message, advice, mut also, edit, is_guess }) =
                detector(&context, failure)
            {
                // Other rules that the same value breaks have the same cause, if it can be repaired.
                let same_value = context.siblings_at(&failure.path).filter(|_| edit.is_some());
                also.extend(same_value.chain([index]));
                also.sort_unstable();
                also.dedup();
                context.note_explained(&also);
                found.causes.push(Cause { kind: *kind, path, general_path: None, message, advice, explains: also });
                found.edits.extend(edit);
                found.guesses += usize::from(is_guess);
            }
        }
    }
    found.causes.sort_by_key(|cause| cause.explains.first().copied());
    found
}

/// What a message calls the value at `path`.
fn name_of_value(path: &str) -> &str {
    if path.is_empty() { "the whole value" } else { path }
}

/// " in /path", or nothing for the root.
fn inside(path: &str) -> String {
    if path.is_empty() { String::new() } else { format!(" in {path}") }
}

/// The sentence that tells a model a failure's rule.
pub fn advice_for(failure: &Failure) -> String {
    match failure.path.as_str() {
        "" => format!("The value {}.", failure.rule),
        path => format!("{} {}.", pointer::shown(path), failure.rule),
    }
}
