//! Puts together arguments that are streamed as values at JSON paths, such as `$.stops[0].city`.

use serde_json::Value;

use crate::json::dotted::slot;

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
