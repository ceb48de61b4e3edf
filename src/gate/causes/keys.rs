//! Causes in which a value is under the wrong key, or under none.

use serde_json::{Map, Value};

use super::context::DiagnosisContext;
use super::edit::Edit;
use super::likeness::typos;
use super::{Diagnosis, inside};
use crate::gate::Failure;
use crate::gate::failures::Expected;
use crate::json::{Document, pointer};
use crate::text::{clip, listed, words};

/// With more failed keys than this in one object, pairing them up would be guesswork.
const MAX_KEYS_PAIRED: usize = 48;

/// The keys of one object that failed, and those that its schema does not know.
struct Keys<'a> {
    parent: &'a str,
    object: &'a Map<String, Value>,
    declared: Vec<&'a str>,
    /// Required keys that are absent.
    missing: Vec<String>,
    /// Keys that are present and not declared.
    extra: Vec<&'a str>,
}

impl<'a> Keys<'a> {
    fn around(context: &DiagnosisContext<'a>, failure: &'a Failure) -> Option<Self> {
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

/// The object that a value is, or that it holds as a string.
fn as_object(value: &Value) -> Option<Map<String, Value>> {
    match value {
        Value::Object(members) => Some(members.clone()),
        Value::String(text) => {
            as_object(&Document::parse(text.as_str()).ok().filter(|inner| inner.root().is_object())?.root().to_value())
        }
        _ => None,
    }
}

pub(super) fn wrapper(context: &DiagnosisContext, failure: &Failure) -> Option<Diagnosis> {
    match Keys::around(context, failure) {
        Some(keys) => one_level_down(context, &keys).or_else(|| one_level_up(context, &keys)),
        None => boxed_value(context, failure),
    }
}

fn rearranged(context: &DiagnosisContext, parent: &str, value: Value, message: String, advice: String) -> Diagnosis {
    Diagnosis {
        path: parent.into(),
        message,
        advice,
        also: context.within(parent),
        edit: Some(Edit::Set(parent.into(), value)),
    }
}

fn one_level_down(context: &DiagnosisContext, keys: &Keys) -> Option<Diagnosis> {
    keys.extra.iter().find_map(|key| {
        let (mut path, mut inner) = (pointer::join(keys.parent, key), as_object(&keys.object[*key])?);
        let is_wanted = |key: &String| keys.declared.contains(&key.as_str()) || keys.missing.contains(key);
        let mut levels = 1;
        while let [(key, value)] = inner.iter().collect::<Vec<_>>()[..]
            && !is_wanted(key)
        {
            path = pointer::join(&path, key);
            inner = as_object(value)?;
            levels += 1;
        }
        // Its keys must be the ones that are wanted here, and not just share a name such as `id`.
        let wanted = inner.keys().filter(|key| is_wanted(key)).count();
        let supplies_missing =
            keys.missing.is_empty() || keys.missing.iter().any(|missing| inner.contains_key(missing));
        let clashes = inner.keys().any(|inner| inner != key && is_wanted(inner) && keys.object.contains_key(inner));
        let is_empty_wrapper = inner.is_empty() && keys.declared.is_empty();
        if (2 * wanted <= inner.len() && !(wanted > 0 && keys.object.len() == 1) && !is_empty_wrapper)
            || !supplies_missing
            || clashes
        {
            return None;
        }
        let siblings =
            keys.object.iter().filter(|(other, _)| other != key).map(|(key, value)| (key.clone(), value.clone()));
        let what =
            if keys.parent.is_empty() { context.whole().into() } else { format!("the keys of {} are", keys.parent) };
        let depth = if levels == 1 { "one level".into() } else { format!("{levels} levels") };
        let place =
            if keys.parent.is_empty() { "at the top level".into() } else { format!("directly in {}", keys.parent) };
        let advice = format!(
            "Send {} {place}.",
            listed(
                inner
                    .keys()
                    .filter(|key| is_wanted(key))
                    .map(String::as_str)
                    .chain(is_empty_wrapper.then_some("no keys")),
                "and"
            )
        );
        Some(rearranged(
            context,
            keys.parent,
            siblings.chain(inner).collect(),
            format!("{what} {depth} down, in {path}"),
            advice,
        ))
    })
}

fn one_level_up(context: &DiagnosisContext, keys: &Keys) -> Option<Diagnosis> {
    keys.missing.iter().find_map(|holder| {
        let path = pointer::join(keys.parent, holder);
        let inner_keys = context.declared_at(&path);
        let is_moved = |key: &str| inner_keys.contains(&key) && keys.extra.contains(&key);
        let (moved, mut kept): (Map<_, _>, Map<_, _>) =
            keys.object.clone().into_iter().partition(|(key, _)| is_moved(key));
        let names = listed(moved.keys(), "and");
        let verb = if moved.len() == 1 { "belongs" } else { "belong" };
        kept.insert(holder.clone(), Some(moved).filter(|moved| !moved.is_empty())?.into());
        let (message, advice) =
            (format!("{names} {verb} one level down, in {path}"), format!("Send {names} inside an object at {path}."));
        Some(rearranged(context, keys.parent, kept.into(), message, advice))
    })
}

/// `{"value": 5}` or `[{…}]` where the one value inside is what is wanted.
fn boxed_value(context: &DiagnosisContext, failure: &Failure) -> Option<Diagnosis> {
    let Expected::Types(types) = failure.expected else { return None };
    let (key, inner) = match context.at(&failure.path)? {
        Value::Object(members) if members.len() == 1 => {
            members.iter().next().map(|(key, value)| (key.as_str(), value))?
        }
        Value::Array(items) if items.len() == 1 => ("0", &items[0]),
        _ => return None,
    };
    let what =
        if failure.path.is_empty() { context.whole().into() } else { format!("the value of {} is", failure.path) };
    let message = format!("{what} one level down, in {}", pointer::join(&failure.path, key));
    let fits = || {
        let remaining = context.after(&Edit::Set(failure.path.clone(), inner.clone()));
        !inner.is_array()
            || remaining
                .is_some_and(|remaining| !remaining.iter().any(|left| pointer::is_within(&left.path, &failure.path)))
    };
    (types.contains_value_type::<jsonschema::json::SerdeJson>(&inner) && fits())
        .then(|| rearranged(context, &failure.path, inner.clone(), message, super::advice_for(failure)))
}

/// 3 for the same words, 2 for a typo or a plural, 1 if one name holds the other, else 0.
fn likeness(sent: &str, declared: &str) -> u8 {
    let (sent, declared) = (words(&clip(sent, 80)), words(&clip(declared, 80)));
    let (a, b) = (sent.concat(), declared.concat());
    let shortest = a.len().min(b.len());
    let holds = |long: &[String], short: &[String]| !short.is_empty() && short.iter().all(|word| long.contains(word));
    match typos(&a, &b) {
        Some(0) => 3,
        None => 0,
        Some(1) if a.len().max(b.len()) >= 4 || a.trim_end_matches('s') == b.trim_end_matches('s') => 2,
        _ if holds(&sent, &declared)
            || holds(&declared, &sent)
            || (shortest >= 3 && (a.starts_with(&b) || b.starts_with(&a))) =>
        {
            1
        }
        _ => 0,
    }
}

pub(super) fn wrong_key(context: &DiagnosisContext, failure: &Failure) -> Option<Diagnosis> {
    let keys = Keys::around(context, failure)?;
    let own = pointer::last(&failure.path);
    let is_required = |key: &str| context.siblings_at(&pointer::join(keys.parent, key)).next().is_some();
    let was_required =
        |key: &str| context.members_of(keys.parent).any(|index| pointer::last(&context.failures[index].path) == key);
    let optional = keys.declared.iter().copied().filter(|key| !keys.object.contains_key(*key) && !was_required(key));
    let absent: Vec<&str> = keys.missing.iter().map(String::as_str).chain(optional).collect();
    let mut pairs: Vec<_> = keys
        .extra
        .iter()
        .flat_map(|extra| absent.iter().map(move |key| (likeness(extra, key), *extra, *key)))
        .collect();
    pairs.sort_by_key(|(likeness, ..)| std::cmp::Reverse(*likeness));

    // Each key goes to its best match, so that no two keys claim the same name.
    let mut chosen: Vec<(u8, &str, &str)> = Vec::new();
    for pair in pairs.iter().filter(|pair| pair.0 > 0) {
        if !chosen.iter().any(|taken| taken.1 == pair.1 || taken.2 == pair.2) {
            chosen.push(*pair);
        }
    }
    let mut spare = keys.extra.iter().filter(|extra| !chosen.iter().any(|taken| taken.1 == **extra));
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
    let message = format!("`{}` should be `{meant}`{}", clip(sent, 60), inside(keys.parent));
    let also = context.siblings_at(&from).chain(context.siblings_at(&to)).collect();
    Some(Diagnosis {
        path: from,
        message,
        advice: format!("Use the exact key \"{meant}\"{}.", inside(keys.parent)),
        also,
        edit: Some(edit),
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
    Some(Diagnosis {
        path: failure.path.clone(),
        message,
        advice,
        also: Vec::new(),
        edit: Some(Edit::Remove(failure.path.clone())),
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
    })
}
