//! Paths in the notation of JavaScript, such as `$.stops[0].city`.

use serde_json::Value;

use super::MAX_DEPTH;

/// The place at `path`, which is made, as null, if it is not there.
pub fn slot<'a>(mut value: &'a mut Value, path: &str) -> Option<&'a mut Value> {
    let mut rest = path.strip_prefix('$')?;
    // A value must stay shallow enough to be read back inside a record.
    for _ in 0..MAX_DEPTH - 8 {
        if rest.is_empty() {
            return Some(value);
        }
        let quoted = |open: &str, close: &str| rest.strip_prefix(open)?.split_once(close);
        let dotted = || rest.strip_prefix('.').map(|name| name.split_at(name.find(['.', '[']).unwrap_or(name.len())));
        (value, rest) = match quoted("['", "']").or_else(|| quoted("[\"", "\"]")).or_else(dotted) {
            Some((key, after)) => (member(value, key)?, after),
            None => {
                let (index, after) = quoted("[", "]")?;
                (element(value, index.parse().ok()?)?, after)
            }
        };
    }
    None
}

fn member<'a>(object: &'a mut Value, key: &str) -> Option<&'a mut Value> {
    if object.is_null() {
        *object = Value::Object(Default::default());
    }
    Some(object.as_object_mut()?.entry(key).or_insert(Value::Null))
}

/// Elements come in order, so an index is at most one past the last.
fn element(array: &mut Value, index: usize) -> Option<&mut Value> {
    if array.is_null() {
        *array = Value::Array(Vec::new());
    }
    let elements = array.as_array_mut()?;
    if index == elements.len() {
        elements.push(Value::Null);
    }
    elements.get_mut(index)
}
