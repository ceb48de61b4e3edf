//! Chooses the branch of a union that a value was meant for, and finds the causes there.

use serde_json::Value;

use super::context::RepairBudget;
use super::{Detected, detect};
use crate::gate::failures::{Branch, Expected};
use crate::gate::{CauseKind, Failure};

const MAX_BRANCHES_TRIED: usize = 8;

/// The keys that were sent choose among the branches. Of those left, the gentlest repair wins, or else the closest fit.
pub(super) fn under_union(budget: &RepairBudget, value: &Value, union: &Failure) -> Option<Detected> {
    let Expected::Branches(branches) = &union.expected else { return None };
    let sent = value.pointer(&union.path).and_then(Value::as_object);
    let known_keys = |branch: &Branch| {
        let Some((sent, union_path)) = sent.zip(union.schema_path.as_ref()) else { return 0 };
        let declared = budget.graph().group_at(&format!("{union_path}/{}", branch.number - 1));
        sent.keys().filter(|key| declared.clone().any(|sub| sub.property(key).is_some())).count()
    };
    let counts: Vec<usize> = branches.iter().map(known_keys).collect();
    let most = counts.iter().max()?;
    let chosen = branches.iter().zip(&counts).filter(|(_, count)| *count == most).map(|(branch, _)| branch);
    let chosen: Vec<&Branch> = chosen.take(MAX_BRANCHES_TRIED).collect();
    let mut tried: Vec<Detected> = chosen.iter().map(|branch| detect(budget, value, &branch.failures)).collect();

    let cost = |found: &Detected| {
        let dropped = found.causes.iter().filter(|cause| cause.kind == CauseKind::InventedKey).count();
        (dropped, found.guesses, found.causes.len())
    };
    let is_repairable = |found: &Detected| !found.edits.is_empty() && found.edits.len() == found.causes.len();
    let repairable = || tried.iter().enumerate().filter(|(_, found)| is_repairable(found));
    let gentlest = repairable().min_by_key(|(_, found)| cost(found));
    // If a guess would fit two branches equally well, nothing says which was meant.
    let is_tie = gentlest.is_some_and(|(_, best)| {
        best.guesses > 0 && repairable().filter(|(_, other)| cost(other) == cost(best)).nth(1).is_some()
    });
    // If no tag fits, the closest branch's own tag is no better advice than the union's.
    let is_inside = |failure: &Failure| failure.path != union.path && failure.options().len() != 1;
    let closest = chosen.first().filter(|closest| closest.fits_type && closest.failures.iter().all(is_inside));
    let says_more = |found: &Detected| {
        found.causes.iter().any(|cause| matches!(cause.kind, CauseKind::ListShape | CauseKind::SchemaEcho))
    };
    let place = gentlest.map(|(place, _)| place).or(closest.map(|_| 0)).or_else(|| tried.iter().position(says_more));
    place.filter(|_| !is_tie).map(|place| tried.swap_remove(place))
}
