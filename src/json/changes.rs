//! What differs between two JSON values, as lines of text.

use serde_json::Value;

use super::pointer;
use crate::text::clip;

/// One line for each member that was added, removed or changed, such as `~ /type: "string" → "integer"`.
pub fn changes(before: &Value, after: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    add_changes("", before, after, &mut lines);
    lines
}

fn add_changes(path: &str, before: &Value, after: &Value, lines: &mut Vec<String>) {
    let shown = |value: &Value| clip(&value.to_string(), 80).into_owned();
    let line = |mark: char, path: &str, value: &Value| format!("{mark} {}: {}", pointer::shown(path), shown(value));
    match (before, after) {
        _ if before == after => {}
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in old {
                match new.get(key) {
                    Some(now) => add_changes(&pointer::join(path, key), value, now, lines),
                    None => lines.push(line('-', &pointer::join(path, key), value)),
                }
            }
            let added = new.iter().filter(|(key, _)| !old.contains_key(*key));
            lines.extend(added.map(|(key, value)| line('+', &pointer::join(path, key), value)));
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() && old.iter().all(Value::is_object) => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                add_changes(&format!("{path}/{index}"), old, new, lines);
            }
        }
        // In a schema, the order of a list such as `required` or `enum` means nothing.
        (Value::Array(old), Value::Array(new)) => {
            lines.extend(old.iter().filter(|item| !new.contains(item)).map(|item| line('-', path, item)));
            lines.extend(new.iter().filter(|item| !old.contains(item)).map(|item| line('+', path, item)));
        }
        _ => lines.push(format!("{} → {}", line('~', path, before), shown(after))),
    }
}
