//! The cause in which a path, such as `a.b` or `a[0].b`, was sent as a key.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::context::DiagnosisContext;
use super::edit::Edit;
use super::keys::Keys;
use super::{Diagnosis, inside};
use crate::gate::Failure;
use crate::json::dotted::slot;
use crate::text::{clip, listed};

/// The key that a path starts with.
fn first_key(path: &str) -> Option<&str> {
    path.find(['.', '[']).map(|end| &path[..end])
}

pub(super) fn flattened<'a>(context: &DiagnosisContext<'a>, failure: &'a Failure) -> Option<Diagnosis> {
    let keys = Keys::around(context, failure)?;
    let is_path = |key: &&str| first_key(key).is_some_and(|first| keys.declared.contains(&first));
    let paths: Vec<&str> = keys.extra.iter().copied().filter(is_path).collect();
    let example = clip(paths.first()?, 60);
    let mut holders: Vec<&str> = paths.iter().filter_map(|path| first_key(path)).collect();
    holders.dedup();
    let others = if paths.len() > 1 { format!(", as are {} more", paths.len() - 1) } else { String::new() };
    Some(Diagnosis {
        path: keys.parent.into(),
        message: format!("`{example}` is a path that was sent as one key{}{others}", inside(keys.parent)),
        advice: format!("Send {} as nested JSON objects and arrays.", listed(holders, "and")),
        also: context.within(keys.parent),
        edit: nested(keys.object, &paths).map(|value| Edit::Set(keys.parent.into(), value)),
        is_guess: false,
    })
}

/// `None` if two keys claim one place, or an index is skipped.
fn nested(object: &Map<String, Value>, paths: &[&str]) -> Option<Value> {
    static NAME_IN_BRACKETS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[([A-Za-z_][^\]]*)\]").expect("the pattern is fixed and valid"));
    let (flat, plain): (Map<_, _>, Map<_, _>) =
        object.clone().into_iter().partition(|(key, _)| paths.contains(&key.as_str()));
    let mut root = Value::Object(plain);
    for (path, value) in flat {
        let path = NAME_IN_BRACKETS.replace_all(path.trim_end_matches("[]"), ".$1");
        *slot(&mut root, &format!("$.{path}")).filter(|place| place.is_null())? = value;
    }
    Some(root)
}
