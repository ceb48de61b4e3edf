//! The line of each value in a JSON or YAML text.

use granit_parser::{Event, Parser};
use hashbrown::HashMap;

use crate::json::pointer;

/// A mapping or a list that is being read.
struct Collection {
    path: String,
    is_mapping: bool,
    /// How many keys and values it has had.
    count: usize,
    last_key: String,
}

/// By JSON pointer. A member's line is its key's. What follows a fault in the text is left out.
pub fn lines_by_pointer(text: &str) -> HashMap<String, usize> {
    let (mut lines, mut open) = (HashMap::new(), Vec::<Collection>::new());
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        let scalar = match &event {
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                open.pop();
                continue;
            }
            Event::Scalar { value, .. } => Some(value.to_string()),
            Event::Alias { .. } => Some(String::new()),
            Event::SequenceStart { .. } | Event::MappingStart { .. } => None,
            _ => continue,
        };
        let path = open.last_mut().map_or_else(String::new, |parent| {
            parent.count += 1;
            if !parent.is_mapping {
                parent.last_key = (parent.count - 1).to_string();
            } else if parent.count % 2 == 1 {
                parent.last_key = scalar.clone().unwrap_or_default();
            }
            pointer::join(&parent.path, &parent.last_key)
        });
        lines.entry_ref(&path).or_insert(span.start.line());
        if scalar.is_none() {
            let is_mapping = matches!(event, Event::MappingStart { .. });
            open.push(Collection { path, is_mapping, count: 0, last_key: String::new() });
        }
    }
    lines
}
