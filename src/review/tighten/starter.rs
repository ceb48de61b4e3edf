//! A first schema for a tool that has none: the types and keys that its calls sent.

use hashbrown::HashMap;
use serde_json::{Map, Value, json};

use crate::json::{Kind, Node, Tape};
use crate::secrets;

/// An object with more different keys than this is a map.
const MAX_KEYS: usize = 64;

/// All the values that were seen at one place.
#[derive(Default)]
struct Shape {
    types: Vec<&'static str>,
    count: usize,
    members: Vec<(String, Shape)>,
    places: HashMap<String, usize>,
    /// Its keys are data, which must not go into a schema.
    is_map: bool,
    items: Option<Box<Shape>>,
}

pub(super) fn of<'a>(texts: impl Iterator<Item = &'a str>) -> Value {
    let (mut shape, mut tape) = (Shape { types: vec!["object"], ..Shape::default() }, Tape::default());
    for text in texts {
        tape.parse(text).into_iter().filter(|value| value.is_object()).for_each(|value| shape.add(value));
    }
    shape.schema(true)
}

impl Shape {
    fn add(&mut self, value: Node) {
        let name = match value.kind() {
            Kind::Object => "object",
            Kind::Array => "array",
            Kind::String => "string",
            Kind::Boolean => "boolean",
            Kind::Number if value.raw().contains(['.', 'e', 'E']) => "number",
            Kind::Number => "integer",
            Kind::Null | Kind::Missing => "null",
        };
        self.count += 1;
        if !self.types.contains(&name) {
            self.types.push(name);
        }
        value.elements().for_each(|item| self.items.get_or_insert_default().add(item));
        for (key, member) in value.members() {
            let key = key.str();
            if !self.is_map && !self.places.contains_key(&*key) {
                self.is_map = self.members.len() == MAX_KEYS || !is_name(&key);
                self.places.insert(key.to_string(), self.members.len());
                self.members.push((key.to_string(), Self::default()));
            }
            if !self.is_map {
                self.members[self.places[&*key]].1.add(member);
            }
        }
    }

    fn schema(&self, is_root: bool) -> Value {
        let has = |name: &str| self.types.contains(&name);
        let types: Vec<&str> = self.types.iter().copied().filter(|name| *name != "integer" || !has("number")).collect();
        let mut schema = match types[..] {
            // Only null was seen, which says nothing of the other values.
            ["null"] => json!({}),
            [only] => json!({ "type": only }),
            _ => json!({ "type": types }),
        };
        // Rare keys whose values are all of one type are a map's too.
        let is_rare_and_alike =
            |(_, member): &(String, Self)| 2 * member.count <= self.count && member.types == self.members[0].1.types;
        let is_map = self.is_map || (!is_root && self.members.len() > 1 && self.members.iter().all(is_rare_and_alike));
        if has("object") && !is_map {
            let properties = self.members.iter().map(|(key, shape)| (key.clone(), shape.schema(false)));
            schema["properties"] = properties.collect::<Map<_, _>>().into();
        }
        if has("array") {
            schema["items"] = self.items.as_ref().map_or_else(|| json!({}), |items| items.schema(false));
        }
        schema
    }
}

/// Whether a key is a field's name, and not an ID, an address or a sentence.
fn is_name(key: &str) -> bool {
    key.bytes().filter(u8::is_ascii_digit).count() < 3
        && !key.contains([' ', '/'])
        && !secrets::is_private("", key)
        && !secrets::is_data_key(key)
}
