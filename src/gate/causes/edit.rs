//! The changes that a repair may make. None of them invents a value.

use std::cmp::Reverse;

use hashbrown::HashMap;
use serde_json::Value;

use crate::json::pointer;

#[derive(Clone, Debug)]
pub(super) enum Edit {
    Set(String, Value),
    Remove(String),
    /// The path of a member, and its new key.
    Rename(String, String),
    /// The paths of members, and the object that they go into, which is made if it is absent.
    Move(Vec<String>, String),
}

/// Applies edits whose paths all refer to `root` as it is now.
pub(super) fn apply(root: &mut Value, edits: Vec<Edit>) {
    // Each object is rebuilt once, however many of its keys change.
    let mut key_changes: HashMap<String, HashMap<String, Option<String>>> = HashMap::new();
    for edit in edits {
        let (path, new_key) = match edit {
            Edit::Set(path, value) => {
                if let Some(place) = root.pointer_mut(&path) {
                    *place = value;
                }
                continue;
            }
            Edit::Move(paths, object) => {
                for path in paths {
                    if copy_into(root, &path, &object).is_some() {
                        key_changes
                            .entry_ref(pointer::parent(&path))
                            .or_default()
                            .insert(pointer::last(&path).into_owned(), None);
                    }
                }
                continue;
            }
            Edit::Remove(path) => (path, None),
            Edit::Rename(path, key) => (path, Some(key)),
        };
        key_changes.entry_ref(pointer::parent(&path)).or_default().insert(pointer::last(&path).into_owned(), new_key);
    }
    let mut objects: Vec<_> = key_changes.into_iter().collect();
    objects.sort_by_key(|(path, _)| Reverse(path.len()));
    for (path, mut changes) in objects {
        if let Some(Value::Object(members)) = root.pointer_mut(&path) {
            // A new name that is taken would overwrite a value.
            changes.retain(|_, new_key| new_key.as_ref().is_none_or(|key| !members.contains_key(key)));
            let kept = std::mem::take(members)
                .into_iter()
                .filter_map(|(key, value)| Some((changes.remove(&key).unwrap_or(Some(key))?, value)));
            *members = kept.collect();
        }
    }
}

/// `None` if the object already has the key.
fn copy_into(root: &mut Value, path: &str, object: &str) -> Option<()> {
    let value = root.pointer(path)?.clone();
    if root.pointer(object).is_none_or(Value::is_null) {
        let holder = root.pointer_mut(pointer::parent(object))?.as_object_mut()?;
        holder.insert(pointer::last(object).into_owned(), Value::Object(Default::default()));
    }
    let (members, key) = (root.pointer_mut(object)?.as_object_mut()?, pointer::last(path));
    (!members.contains_key(&*key)).then(|| _ = members.insert(key.into_owned(), value))
}
