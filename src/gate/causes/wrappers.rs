//! Causes in which the right keys are at the wrong level.

use jsonschema::JsonType;
use serde_json::{Map, Value};

use super::Diagnosis;
use super::context::DiagnosisContext;
use super::edit::Edit;
use super::keys::Keys;
use super::likeness::likeness;
use crate::gate::Failure;
use crate::gate::failures::Expected;
use crate::json::{Document, pointer};
use crate::text::{clip, listed, words};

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

pub(super) fn wrapper<'a>(context: &DiagnosisContext<'a>, failure: &'a Failure) -> Option<Diagnosis> {
    match Keys::around(context, failure) {
        Some(keys) => one_level_down(context, &keys).or_else(|| one_level_up(context, &keys)),
        None => bare_list(context, failure).or_else(|| boxed_value(context, failure)),
    }
}

fn rearranged(context: &DiagnosisContext, parent: &str, value: Value, message: String, advice: String) -> Diagnosis {
    Diagnosis {
        path: parent.into(),
        message,
        advice,
        also: context.within(parent),
        edit: Some(Edit::Set(parent.into(), value)),
        is_guess: false,
    }
}

fn one_level_down(context: &DiagnosisContext, keys: &Keys) -> Option<Diagnosis> {
    // A key that another branch of a union declares is that branch's choice, and no wrapper.
    let in_any_branch = context.declared_at(keys.parent);
    keys.extra.iter().filter(|key| !in_any_branch.contains(key)).find_map(|key| {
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
        let clashes = inner.keys().any(|inner| inner != key && keys.object.contains_key(inner));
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
        keys.extra.iter().find(|key| is_moved(key))?;
        let (moved, mut kept): (Map<_, _>, Map<_, _>) =
            keys.object.clone().into_iter().partition(|(key, _)| is_moved(key));
        let names = listed(moved.keys(), "and");
        let verb = if moved.len() == 1 { "belongs" } else { "belong" };
        kept.insert(holder.clone(), moved.into());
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

/// A list in the place of the object that has it as one of its values.
fn bare_list(context: &DiagnosisContext, failure: &Failure) -> Option<Diagnosis> {
    let wants_object = matches!(failure.expected, Expected::Types(types) if types.contains(JsonType::Object));
    let list = context.at(&failure.path).filter(|value| value.is_array() && wants_object)?;
    let declared = context.declared_at(&failure.path);
    // An item with the object's own keys is that object, one level down.
    if list[0].as_object().is_some_and(|first| first.keys().all(|key| declared.contains(&key.as_str()))) {
        return None;
    }
    let mut holders = declared.iter().filter_map(|key| {
        let path = Some(pointer::join(&failure.path, key)).filter(|path| context.allows(path, JsonType::Array))?;
        let object = Value::from_iter([(*key, list.clone())]);
        let remaining = context.after(&Edit::Set(failure.path.clone(), object.clone()))?;
        (!remaining.iter().any(|left| pointer::is_within(&left.path, &path))).then_some((path, object))
    });
    let (path, object) = holders.next().filter(|_| holders.next().is_none())?;
    let what = if failure.path.is_empty() { context.whole().into() } else { format!("{} is", failure.path) };
    let (message, advice) =
        (format!("{what} only the list that belongs at {path}"), format!("Send one object, with the list at {path}."));
    Some(Diagnosis { is_guess: true, ..rearranged(context, &failure.path, object, message, advice) })
}

/// The paths of the objects, present or not, that are one level down from `parent` and lack `key`.
fn objects_below(context: &DiagnosisContext, parent: &str, key: &str) -> Vec<String> {
    let mut paths: Vec<String> = context.declared_at(parent).iter().map(|name| pointer::join(parent, name)).collect();
    paths.sort_unstable();
    paths.dedup();
    paths.retain(|path| match context.at(path) {
        None | Some(Value::Null) => true,
        Some(value) => value.as_object().is_some_and(|members| !members.contains_key(key)),
    });
    paths
}

/// The objects one level up or down that lack the key at `path`, and declare one that `is_like` it.
fn declaring_neighbours(context: &DiagnosisContext, path: &str, is_like: fn(&str, &str) -> bool) -> Vec<String> {
    let (parent, key) = (pointer::parent(path), pointer::last(path));
    let lacks_it =
        |above: &&str| context.at(above).and_then(Value::as_object).is_some_and(|it| !it.contains_key(&*key));
    let above = Some(pointer::parent(parent)).filter(|_| !parent.is_empty()).filter(lacks_it).map(String::from);
    let neighbours = objects_below(context, parent, &key).into_iter().chain(above);
    neighbours.filter(|object| context.declared_at(object).iter().any(|declared| is_like(&key, declared))).collect()
}

/// The objects beside the key at `path` that take any key, and are not for notes or transport.
fn free_form_neighbours(context: &DiagnosisContext, path: &str) -> Vec<String> {
    const NOT_FOR_ARGUMENTS: &[&str] =
        &["meta", "metadata", "headers", "env", "environment", "labels", "tags", "annotations"];
    let is_for_arguments =
        |object: &str| !words(&pointer::last(object)).iter().any(|word| NOT_FOR_ARGUMENTS.contains(&word.as_str()));
    let below = objects_below(context, pointer::parent(path), &pointer::last(path)).into_iter();
    below.filter(|object| context.is_free_form(object) && is_for_arguments(object)).collect()
}

/// Whether the key at `path` may belong in another object, so that dropping it could lose what was meant.
pub(super) fn has_another_place(context: &DiagnosisContext, path: &str) -> bool {
    !declaring_neighbours(context, path, |sent, declared| likeness(sent, declared) >= 2).is_empty()
        || !free_form_neighbours(context, path).is_empty()
}

/// A key that exactly one neighbouring object declares.
pub(super) fn misplaced_key(context: &DiagnosisContext, failure: &Failure) -> Option<Diagnosis> {
    let Expected::NoKey = failure.expected else { return None };
    let [object] = &declaring_neighbours(context, &failure.path, |sent, declared| sent == declared)[..] else {
        return None;
    };
    Some(moved(context, vec![failure.path.clone()], object))
}

/// Keys that nothing declares, beside the one object that takes any key.
pub(super) fn key_of_free_form_object<'a>(context: &DiagnosisContext<'a>, failure: &'a Failure) -> Option<Diagnosis> {
    let keys = Keys::around(context, failure).filter(|keys| keys.extra.contains(&&*pointer::last(&failure.path)))?;
    let [object] = &free_form_neighbours(context, &failure.path)[..] else { return None };
    let paths = keys.extra.iter().map(|key| pointer::join(keys.parent, key)).collect();
    // The keys differ from call to call, so their object names the mistake.
    Some(Diagnosis { path: object.clone(), is_guess: true, ..moved(context, paths, object) })
}

fn moved(context: &DiagnosisContext, paths: Vec<String>, object: &str) -> Diagnosis {
    let names = listed(paths.iter().map(|path| clip(&pointer::last(path), 60).into_owned()), "and");
    let verb = if paths.len() == 1 { "belongs" } else { "belong" };
    let direction = if object.len() > pointer::parent(&paths[0]).len() { "down" } else { "up" };
    let place = if object.is_empty() { "at the top level".into() } else { format!("in {object}") };
    let targets = paths.iter().map(|path| pointer::join(object, &pointer::last(path)));
    let explained: Vec<String> = paths.iter().cloned().chain(targets).chain([object.into()]).collect();
    let is_about_a_key = |index: &usize| matches!(context.failures[*index].expected, Expected::Key | Expected::NoKey);
    Diagnosis {
        path: paths[0].clone(),
        message: format!("{names} {verb} one level {direction}, {place}"),
        advice: format!("Send {names} {place}."),
        also: explained.iter().flat_map(|path| context.siblings_at(path)).filter(is_about_a_key).collect(),
        edit: Some(Edit::Move(paths, object.into())),
        is_guess: false,
    }
}
