//! Finds the line of a rule in its schema file.

use std::path::{Path, PathBuf};

use hashbrown::HashMap;
use serde_json::Value;

use crate::json::pointer;
use crate::schema::{Schema, read_value, text_of};
use crate::source::lines_by_pointer;

struct SchemaFile {
    value: Value,
    lines: HashMap<String, usize>,
}

/// Reads each file once.
#[derive(Default)]
pub(super) struct Locator {
    files: HashMap<PathBuf, Option<SchemaFile>>,
}

impl Locator {
    /// The file and line of what `path` points to in a tool's schema. `None` if the schema is from a log.
    pub fn find(&mut self, schema: &Schema, tool: &str, path: &str) -> Option<(String, u32)> {
        let name = schema.file()?;
        let file = self.files.entry(name.into()).or_insert_with(|| read(name)).as_ref()?;
        let mut places = Vec::new();
        add_places(&file.value, schema.document(), &mut String::new(), &mut places);
        // Several tools in one file may have equal schemas.
        let is_its_own =
            |root: &&String| file.value.pointer(pointer::parent(root)).is_some_and(|tool_of| tool_of["name"] == tool);
        let root = places.iter().find(is_its_own).or(places.first()).map_or("", String::as_str);
        let whole = format!("{root}{path}");
        let mut ancestors =
            std::iter::successors(Some(whole.as_str()), |path| (!path.is_empty()).then(|| pointer::parent(path)));
        let line = ancestors.find_map(|path| file.lines.get(path)).copied().unwrap_or(1);
        Some((name.display().to_string(), line as u32))
    }
}

fn read(path: &Path) -> Option<SchemaFile> {
    Some(SchemaFile { value: read_value(path).ok()?, lines: lines_by_pointer(&text_of(path).ok()?) })
}

fn add_places(value: &Value, wanted: &Value, path: &mut String, places: &mut Vec<String>) {
    if value == wanted {
        return places.push(path.clone());
    }
    let members = value.as_object().into_iter().flatten().map(|(key, member)| (key.clone(), member));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string(), item));
    for (segment, inner) in members.chain(items) {
        let length = path.len();
        pointer::push(path, &segment);
        add_places(inner, wanted, path, places);
        path.truncate(length);
    }
}
