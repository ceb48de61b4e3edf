//! Puts together arguments that are streamed as values at JSON paths, such as `$.stops[0].city`.

use serde_json::Value;

/// Deeper paths are not JSON that could be read back.
const MAX_DEPTH: usize = 120;

#[derive(Default)]
pub struct ArgumentsByPath {
    root: Value,
    /// A path could not be followed, so a value is missing.
    pub has_gap: bool,
}

impl ArgumentsByPath {
    /// `json` is the value. A string continues the one that is there.
    pub fn set(&mut self, path: &str, json: &str) {
        match (slot(&mut self.root, path), serde_json::from_str(json)) {
            (Some(Value::String(text)), Ok(Value::String(more))) => text.push_str(&more),
            (Some(slot), Ok(value)) => *slot = value,
            _ => self.has_gap = true,
        }
    }

    pub fn text(&self) -> String {
        if self.root.is_null() { "{}".into() } else { self.root.to_string() }
    }
}

fn slot<'a>(mut value: &'a mut Value, path: &str) -> Option<&'a mut Value> {
    let mut rest = path.strip_prefix('$')?;
    for _ in 0..MAX_DEPTH {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_land_at_their_paths_and_strings_are_joined() {
        let mut arguments = ArgumentsByPath::default();
        let pieces =
            [("$.stops[0].city", "\"Os\""), ("$.stops[0].city", "\"lo\""), ("$.stops[1]", "2"), ("$['a.b']", "true")];
        pieces.iter().for_each(|(path, json)| arguments.set(path, json));
        assert_eq!((&*arguments.text(), arguments.has_gap), (r#"{"stops":[{"city":"Oslo"},2],"a.b":true}"#, false));
        arguments.set("$.stops[4000000000]", "1");
        assert!(arguments.has_gap);
    }
}
