//! Says what the model did, and proves it by repairing a copy and validating that.

mod context;
mod edit;
mod keys;
mod likeness;
mod relaxed;
mod text;
mod tool_name;
mod values;

use crate::gate::CauseKind;
use hashbrown::HashSet;
use serde_json::Value;
use strum::IntoEnumIterator;

pub(super) use text::{objects_in, of_cut_off, of_text, only_object};
pub(super) use tool_name::of_unknown_tool;

use super::failures::{Expected, repeated_keys};
use super::{Failure, SchemaValidator, Verdict};
use crate::json::{Kind, Node, Tape, pointer};
use crate::text::hash;
use context::{DiagnosisContext, RepairBudget};
use edit::Edit;

#[derive(Clone, Debug, Hash)]
pub struct Cause {
    pub kind: CauseKind,
    pub path: String,
    /// One line for an engineer.
    pub message: String,
    /// One sentence for the model: what is expected, without the wrong shape.
    pub advice: String,
    /// The failures that it explains, by index. None, if it showed only after another was repaired.
    pub explains: Vec<usize>,
}

/// A cause, before it is named, and the edits that undo it.
struct Diagnosis {
    path: String,
    message: String,
    advice: String,
    /// Failures that it explains besides the one that it was found from.
    also: Vec<usize>,
    edit: Option<Edit>,
}

type Detector = fn(&DiagnosisContext, &Failure) -> Option<Diagnosis>;

/// Each failure goes to the first of these that explains it.
const VALUE_CAUSES: &[(CauseKind, Detector)] = &[
    (CauseKind::Wrapper, keys::wrapper),
    (CauseKind::WrongKey, keys::wrong_key),
    (CauseKind::Placeholder, values::placeholder),
    (CauseKind::Stringified, values::stringified),
    (CauseKind::ScalarType, values::scalar_type),
    (CauseKind::NearEnum, values::near_enum),
    (CauseKind::InventedKey, keys::invented_key),
    (CauseKind::MissingKey, keys::missing_key),
    (CauseKind::BadValue, values::bad_value),
];

/// One repair can uncover the next, as when a stringified array holds a quoted number.
const MAX_ROUNDS: usize = 16;
const MAX_BRANCHES_TRIED: usize = 8;

/// Every kind of cause.
pub fn kinds() -> impl Iterator<Item = &'static str> + Clone {
    CauseKind::iter().map(CauseKind::word)
}

/// The verdict on a value that has `failures`.
pub(super) fn of_value(validator: SchemaValidator, value: Node, mut failures: Vec<Failure>) -> Verdict {
    let mut current = value.to_value();
    failures.iter_mut().for_each(|failure| failure.generalise(&current));
    let budget = RepairBudget::new(validator, value);
    let (mut causes, mut edits) = detect(&budget, &current, &failures);
    let mut repair = None;
    let mut told: Option<HashSet<u64>> = None;
    for _ in 0..MAX_ROUNDS {
        if edits.is_empty() {
            break;
        }
        edit::apply(&mut current, edits);
        let text = current.to_string();
        let Some(remaining) = Tape::default().parse(&text).ok().and_then(|repaired| validator.failures(repaired).ok())
        else {
            break;
        };
        if remaining.is_empty() {
            repair = keeps_its_digits(value).then_some(text);
            break;
        }
        let uncovered;
        (uncovered, edits) = detect(&budget, &current, &remaining);
        let key = |cause: &Cause| hash((cause.kind, &cause.path, &cause.message));
        let told = told.get_or_insert_with(|| causes.iter().map(key).collect());
        causes.extend(
            uncovered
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

fn detect(budget: &RepairBudget, value: &Value, failures: &[Failure]) -> (Vec<Cause>, Vec<Edit>) {
    let mut context = DiagnosisContext::new(budget, value, failures);
    let (mut causes, mut edits) = (Vec::new(), Vec::new());
    for (position, (kind, detector)) in VALUE_CAUSES.iter().enumerate() {
        for (index, failure) in failures.iter().enumerate() {
            if context.explained[index] {
                continue;
            }
            // Before a union is called a bad value, its branches are asked for something better.
            if position + 1 == VALUE_CAUSES.len()
                && let Some((inner, inner_edits)) = under_union(budget, value, failure)
            {
                causes.extend(inner.into_iter().map(|cause| Cause { explains: vec![index], ..cause }));
                edits.extend(inner_edits);
            } else if let Some(Diagnosis { path, message, advice, mut also, edit }) = detector(&context, failure) {
                // Other rules that the same value breaks have the same cause, if it can be repaired.
                let same_value = context.siblings_at(&failure.path).filter(|_| edit.is_some());
                also.extend(same_value.chain([index]));
                also.sort_unstable();
                also.dedup();
                also.iter().for_each(|index| context.explained[*index] = true);
                causes.push(Cause { kind: *kind, path, message, advice, explains: also });
                edits.extend(edit);
            }
        }
    }
    causes.sort_by_key(|cause| cause.explains.first().copied());
    (causes, edits)
}

/// The causes under the branch that needs the gentlest repair, or else under the closest that fits by type.
fn under_union(budget: &RepairBudget, value: &Value, union: &Failure) -> Option<(Vec<Cause>, Vec<Edit>)> {
    let Expected::Branches(branches) = &union.expected else { return None };
    let mut tried: Vec<_> =
        branches.iter().take(MAX_BRANCHES_TRIED).map(|branch| detect(budget, value, &branch.failures)).collect();
    let dropped = |causes: &[Cause]| causes.iter().filter(|cause| cause.kind == CauseKind::InventedKey).count();
    let repairable =
        tried.iter().enumerate().filter(|(_, (causes, edits))| !edits.is_empty() && edits.len() == causes.len());
    let gentlest = repairable.min_by_key(|(_, (causes, _))| (dropped(causes), causes.len())).map(|(index, _)| index);
    let closest = branches
        .first()
        .filter(|closest| closest.fits_type && closest.failures.iter().all(|failure| failure.path != union.path));
    // If no tag fits, the closest branch's own tag is no better advice than the union's.
    let closest = closest.filter(|closest| closest.failures.iter().all(|failure| failure.options().len() != 1));
    Some(tried.swap_remove(gentlest.or(closest.map(|_| 0))?))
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
