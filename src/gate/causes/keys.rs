//! Causes in which a value is under the wrong key, or under none.

use std::rc::Rc;

use serde_json::{Map, Value};

use super::context::DiagnosisContext;
use super::edit::Edit;
use super::likeness::{changes_meaning, likeness};
use super::{Diagnosis, inside, wrappers};
use crate::gate::Failure;
use crate::gate::failures::Expected;
use crate::json::pointer;
use crate::text::{clip, listed};

/// With more failed keys than this in one object, pairing them up would be guesswork.
const MAX_KEYS_PAIRED: usize = 48;

/// The keys of one object that failed, and those that its schema does not know.
pub(super) struct Keys<'a> {
    pub parent: &'a str,
    pub object: &'a Map<String, Value>,
    pub declared: Vec<&'a str>,
    /// Required keys that are absent.
    pub missing: Vec<String>,
    /// Keys that are present and not declared.
    pub extra: Vec<&'a str>,
}

impl<'a> Keys<'a> {
    /// One detector after another asks for the same, so the last answer is remembered.
    pub fn around(context: &DiagnosisContext<'a>, failure: &'a Failure) -> Option<Rc<Self>> {
        let mut last = context.last_keys.borrow_mut();
        last.take_if(|(of, _)| !std::ptr::eq(*of, failure));
        last.get_or_insert_with(|| (failure, Self::find(context, failure).map(Rc::new))).1.clone()
    }

    fn find(context: &DiagnosisContext<'a>, failure: &'a Failure) -> Option<Self> {
        let parent = pointer::parent(&failure.path);
        let failed = context.members_of(parent);
        let object =
            context.at(parent)?.as_object().filter(|_| matches!(failure.expected, Expected::Key | Expected::NoKey))?;
        if failed.clone().nth(MAX_KEYS_PAIRED).is_some() {
            return None;
        }
        let declared = context.declared(failure);
        let keyed = failed.map(|index| (index, pointer::last(&context.failures[index].path)));
        let is_open = |index: usize| !context.explained[index];
        let missing = keyed
            .clone()
            .filter(|(index, _)| is_open(*index) && matches!(context.failures[*index].expected, Expected::Key));
        let is_map = context.owners(failure).iter().any(|sub| sub.rules_other_keys);
        let extra = object.keys().take(4 * MAX_KEYS_PAIRED).filter_map(|key| {
            match keyed
                .clone()
                .find(|(index, failed)| failed == key && matches!(context.failures[*index].expected, Expected::NoKey))
            {
                Some((index, _)) => is_open(index).then_some(key.as_str()),
                None => (!is_map && !declared.contains(&key.as_str())).then_some(key.as_str()),
            }
        });
        let (missing, extra) = (missing.map(|(_, key)| key.into_owned()).collect(), extra.collect());
        Some(Self { parent, object, declared, missing, extra })
    }
}

pub(super) fn wrong_key<'a>(context: &DiagnosisContext<'a>, failure: &'a Failure) -> Option<Diagnosis> {
    let keys = Keys::around(context, failure)?;
    let own = pointer::last(&failure.path);
    let is_required = |key: &str| context.siblings_at(&pointer::join(keys.parent, key)).next().is_some();
    let was_required =
        |key: &str| context.members_of(keys.parent).any(|index| pointer::last(&context.failures[index].path) == key);
    let optional = keys.declared.iter().copied().filter(|key| !keys.object.contains_key(*key) && !was_required(key));
    let absent: Vec<&str> = keys.missing.iter().map(String::as_str).chain(optional).collect();
    // Renaming a key that another branch of a union declares would turn one action into another.
    let in_any_branch = context.declared_at(keys.parent);
    let unknown = || keys.extra.iter().filter(|key| !in_any_branch.contains(key));
    let mut pairs: Vec<_> =
        unknown().flat_map(|extra| absent.iter().map(move |key| (likeness(extra, key), *extra, *key))).collect();
    pairs.sort_by_key(|(likeness, ..)| std::cmp::Reverse(*likeness));

    // Each key goes to its best match, so that no two keys claim the same name.
    let mut chosen: Vec<(u8, &str, &str)> = Vec::new();
    for pair in pairs.iter().filter(|pair| pair.0 > 0) {
        if !chosen.iter().any(|taken| taken.1 == pair.1 || taken.2 == pair.2) {
            chosen.push(*pair);
        }
    }
    let mut spare = unknown().filter(|extra| !chosen.iter().any(|taken| taken.1 == **extra));
    let mut unmet = keys.missing.iter().filter(|key| !chosen.iter().any(|taken| taken.2 == *key));
    if let ((Some(extra), None), (Some(key), None)) = ((spare.next(), spare.next()), (unmet.next(), unmet.next())) {
        chosen.push((0, *extra, key));
    }
    let (likeness, sent, meant) = chosen.into_iter().find(|(_, extra, key)| *extra == own || *key == own)?;

    let (from, to) = (pointer::join(keys.parent, sent), pointer::join(keys.parent, meant));
    let edit = Edit::Rename(from.clone(), meant.into());
    let fits = || {
        context
            .after(&edit)
            .is_some_and(|remaining| !remaining.iter().any(|failure| pointer::is_within(&failure.path, &to)))
    };
    if !(likeness >= 2 || (likeness == 1 && is_required(meant)) || fits()) {
        return None;
    }
    // Under an unrelated name, `true` may as well mean the opposite.
    let is_doubtful = changes_meaning(sent, meant) || (likeness == 0 && keys.object[sent].is_boolean());
    let message = match is_doubtful {
        true => format!(
            "`{}` stands in the place of `{meant}`{}, and its value may mean something else there",
            clip(sent, 60),
            inside(keys.parent)
        ),
        false => format!("`{}` should be `{meant}`{}", clip(sent, 60), inside(keys.parent)),
    };
    let also = context.siblings_at(&from).chain(context.siblings_at(&to)).collect();
    Some(Diagnosis {
        path: from,
        message,
        advice: format!("Use the exact key \"{meant}\"{}.", inside(keys.parent)),
        also,
        edit: (!is_doubtful).then_some(edit),
        is_guess: likeness == 0,
    })
}

pub(super) fn invented_key(context: &DiagnosisContext, failure: &Failure) -> Option<Diagnosis> {
    let Expected::NoKey = failure.expected else { return None };
    let parent = pointer::parent(&failure.path);
    let what = match (parent, context.is_call()) {
        ("", true) => "a parameter".into(),
        ("", false) => "a field of the card".into(),
        _ => format!("a key of {parent}"),
    };
    let key = pointer::last(&failure.path);
    let advice = match context.declared(failure).into_iter().filter(|declared| *declared != key).collect::<Vec<_>>() {
        declared if declared.is_empty() => format!("Send no keys{}.", inside(parent)),
        declared => format!("The only keys allowed{} are {}.", inside(parent), listed(declared, "and")),
    };
    let message = format!("`{}` is not {what}", clip(&key, 60));
    let has_place = context.declared_at(parent).contains(&&*key) || wrappers::has_another_place(context, &failure.path);
    let may_be_meant = has_place && context.at(&failure.path).is_some_and(|value| !value.is_null());
    Some(Diagnosis {
        path: failure.path.clone(),
        message,
        advice,
        also: Vec::new(),
        edit: (!may_be_meant).then(|| Edit::Remove(failure.path.clone())),
        is_guess: false,
    })
}

pub(super) fn missing_key(_: &DiagnosisContext, failure: &Failure) -> Option<Diagnosis> {
    let Expected::Key = failure.expected else { return None };
    let parent = pointer::parent(&failure.path);
    let place = if parent.is_empty() { String::new() } else { format!(" of {parent}") };
    let message = format!("`{}` was left out{place}", clip(&pointer::last(&failure.path), 60));
    Some(Diagnosis {
        path: failure.path.clone(),
        message,
        advice: super::advice_for(failure),
        also: Vec::new(),
        edit: None,
        is_guess: false,
    })
}
