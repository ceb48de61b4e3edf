//! Makes a recursive tagged union test each branch's tag first.
//!
//! The validator goes into every branch for its errors, which multiplies at each level of a tree. So a branch `B` with
//! the tag rule `T` becomes `{"if": T, "then": B, "else": T}`, which accepts the same values.

use hashbrown::HashSet;
use serde_json::{Map, Value, json};

use super::normalize::visit;
use crate::json::pointer;

/// `None` if the schema has no such union.
pub(super) fn with_tags_first(schema: &Value) -> Option<Value> {
    let (mut changed, mut is_changed) = (schema.clone(), false);
    visit(&mut changed, &mut |keywords| {
        for keyword in ["anyOf", "oneOf"] {
            if let Some(Value::Array(branches)) = keywords.get_mut(keyword)
                && let Some(tag) = tag_of(schema, branches)
                && is_recursive(schema, branches)
            {
                branches.iter_mut().for_each(|branch| test_tag_first(schema, branch, &tag));
                is_changed = true;
            }
        }
    });
    is_changed.then_some(changed)
}

fn test_tag_first(schema: &Value, branch: &mut Value, tag: &str) {
    if let Some((keyword, options)) = tag_rule(schema, branch, tag) {
        let test = json!({"properties": {tag: {keyword: options}}});
        *branch = json!({"if": test, "then": branch.take(), "else": test});
    }
}

/// A path in the changed schema as a path in `written`, and whether it leads to a tag that did not fit.
pub fn written_path(written: &Value, path: &str) -> (String, bool) {
    if !path.contains("/then") && !path.contains("/else") {
        return (path.into(), false);
    }
    let (mut kept, mut is_wrong_tag) = (String::new(), false);
    for segment in pointer::segments(path) {
        let is_added = matches!(&*segment, "then" | "else")
            && matches!(&*pointer::last(pointer::parent(&kept)), "anyOf" | "oneOf")
            && written.pointer(&kept).is_some_and(|branch| branch.get("if").is_none());
        is_wrong_tag |= is_added && segment == "else";
        if !is_added {
            pointer::push(&mut kept, &segment);
        }
    }
    (kept, is_wrong_tag)
}

fn target<'a>(schema: &'a Value, reference: &Value) -> Option<&'a Value> {
    schema.pointer(&percent_encoding::percent_decode_str(reference.as_str()?.strip_prefix('#')?).decode_utf8().ok()?)
}

fn properties<'a>(schema: &'a Value, branch: &'a Value) -> Option<&'a Map<String, Value>> {
    let resolved = branch.get("$ref").map_or(Some(branch), |reference| target(schema, reference))?;
    // Older drafts ignore what stands beside a `$ref`.
    resolved["properties"].as_object().filter(|_| branch.get("if").is_none() && resolved.get("$ref").is_none())
}

fn tag_rule(schema: &Value, branch: &Value, tag: &str) -> Option<(&'static str, Value)> {
    let rules = properties(schema, branch)?.get(tag).filter(|rules| rules.get("$ref").is_none())?;
    ["const", "enum"].into_iter().find_map(|keyword| Some((keyword, rules.get(keyword)?.clone())))
}

/// A key for which at least two branches list options, and no two share one.
fn tag_of(schema: &Value, branches: &[Value]) -> Option<String> {
    let is_tag = |key: &&String| {
        let rules: Vec<_> = branches.iter().filter_map(|branch| tag_rule(schema, branch, key)).collect();
        let mut options = rules.iter().flat_map(|rule| match rule {
            ("enum", Value::Array(options)) => &options[..],
            (_, only) => std::slice::from_ref(only),
        });
        let mut seen = HashSet::new();
        rules.len() > 1 && options.all(|option| seen.insert(option))
    };
    branches.iter().find_map(|branch| properties(schema, branch))?.keys().find(is_tag).cloned()
}

/// Whether the `$ref`s under these branches lead back to an equal union.
fn is_recursive(schema: &Value, branches: &[Value]) -> bool {
    let (mut waiting, mut followed): (Vec<&Value>, _) = (branches.iter().collect(), HashSet::new());
    while let Some(value) = waiting.pop() {
        match value {
            Value::Array(items) if items == branches => return true,
            Value::Array(items) => waiting.extend(items),
            Value::Object(members) => {
                let reference = members.get("$ref").filter(|reference| followed.insert(*reference));
                waiting.extend(members.values().chain(reference.and_then(|reference| target(schema, reference))));
            }
            _ => {}
        }
    }
    false
}
