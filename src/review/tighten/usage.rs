//! What the calls sent for each subschema.

use std::sync::LazyLock;

use hashbrown::HashMap;
use jsonschema::Validator;
use serde_json::{Value, json};

use crate::json::Node;
use crate::schema::Schema;

/// More different strings than this are no enum.
const MAX_OPTIONS: usize = 24;
pub(super) const FORMATS: [&str; 6] = ["date-time", "date", "uuid", "email", "ipv4", "uri"];

pub(super) struct Usage<'a> {
    schema: &'a Schema,
    /// By the subschema's index in its graph.
    pub subschemas: Vec<Seen>,
    calls: usize,
}

#[derive(Clone, Default)]
pub(super) struct Seen {
    /// How many calls sent an object or a string here.
    pub calls: usize,
    last_call: usize,
    pub objects: usize,
    /// How many of the objects had each declared key.
    pub keys: HashMap<String, usize>,
    /// Another subschema described the same value with keys or limits of its own.
    pub is_shared: bool,
    pub strings: usize,
    /// The different strings, or `None` once there are too many.
    pub options: Option<Vec<String>>,
    /// The formats that every string has, a bit for each of [`FORMATS`].
    pub formats: u8,
    /// What every string has in common, while each looks like an ID.
    pub id: Option<IdShape>,
}

/// A fixed prefix such as `ord_`, and then letters and digits.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct IdShape {
    prefix: String,
    has_upper: bool,
    has_lower: bool,
    has_digit: bool,
    /// `None` if it varies.
    length: Option<usize>,
}

impl IdShape {
    fn of(text: &str) -> Option<Self> {
        let (prefix, rest) = text.split_at(text.rfind(['_', '-']).map_or(0, |separator| separator + 1));
        let is_prefix =
            prefix.len() <= 10 && prefix.chars().all(|each| each.is_ascii_alphabetic() || "_-".contains(each));
        let has = |test: fn(&u8) -> bool| rest.as_bytes().iter().any(test);
        (is_prefix && !rest.is_empty() && !has(|byte| !byte.is_ascii_alphanumeric())).then(|| Self {
            prefix: prefix.into(),
            has_upper: has(u8::is_ascii_uppercase),
            has_lower: has(u8::is_ascii_lowercase),
            has_digit: has(u8::is_ascii_digit),
            length: Some(rest.len()),
        })
    }

    fn with(self, other: Self) -> Option<Self> {
        (self.prefix == other.prefix).then(|| Self {
            has_upper: self.has_upper || other.has_upper,
            has_lower: self.has_lower || other.has_lower,
            has_digit: self.has_digit || other.has_digit,
            length: self.length.filter(|_| self.length == other.length),
            ..self
        })
    }

    /// Whether its prefix is a short tag or a word of its key, and so is no one's name.
    pub fn has_plain_prefix(&self, keys: &[&str]) -> bool {
        let word = self.prefix.trim_end_matches(['_', '-']).to_lowercase();
        word.len() <= 4 || keys.iter().any(|key| key.to_lowercase().contains(&word))
    }

    /// `None` for plain words.
    pub fn pattern(&self) -> Option<String> {
        let class = [(self.has_upper, "A-Z"), (self.has_lower, "a-z"), (true, "0-9")];
        let class: String = class.into_iter().filter_map(|(is_used, range)| is_used.then_some(range)).collect();
        // A number that counts up will grow longer.
        let length = self.length.filter(|length| *length >= 4).map_or("+".into(), |length| format!("{{{length}}}"));
        self.has_digit.then(|| format!("^{}[{class}]{length}$", self.prefix))
    }
}

impl<'a> Usage<'a> {
    pub fn new(schema: &'a Schema) -> Self {
        let unseen = Seen { options: Some(Vec::new()), formats: u8::MAX, ..Seen::default() };
        Self { schema, subschemas: vec![unseen; schema.graph().subs.len()], calls: 0 }
    }

    pub fn add(&mut self, arguments: Node) {
        self.calls += 1;
        let graph = self.schema.graph();
        graph.walk(arguments, &mut |group, value| {
            if !value.is_object() && !value.is_string() {
                return;
            }
            let with_keys = group.iter().filter(|sub| graph.subs[**sub].properties.is_some()).count();
            for sub in group {
                let seen = &mut self.subschemas[*sub];
                seen.calls += usize::from(std::mem::replace(&mut seen.last_call, self.calls) != self.calls);
                seen.is_shared |= with_keys > 1;
                match value.string() {
                    Some(text) => seen.add_string(&text),
                    None => seen.objects += 1,
                }
                for (key, _) in value.members().filter(|(key, _)| graph.subs[*sub].property(&key.str()).is_some()) {
                    *seen.keys.entry_ref(&*key.str()).or_default() += 1;
                }
            }
        });
    }
}

impl Seen {
    fn add_string(&mut self, text: &str) {
        self.strings += 1;
        if let Some(options) = &mut self.options {
            if options.iter().any(|option| option == text) {
                return;
            }
            options.push(text.into());
        }
        self.options.take_if(|options| options.len() > MAX_OPTIONS);
        self.id = if self.strings == 1 {
            IdShape::of(text)
        } else {
            self.id.take().and_then(|id| id.with(IdShape::of(text)?))
        };
        for (bit, format) in FORMATS.iter().enumerate() {
            // Any text with a colon is a URI.
            if self.formats & 1 << bit != 0 && !(has_format(bit, text) && (*format != "uri" || text.contains("://"))) {
                self.formats &= !(1 << bit);
            }
        }
    }
}

fn has_format(index: usize, text: &str) -> bool {
    static VALIDATORS: LazyLock<[Validator; FORMATS.len()]> = LazyLock::new(|| {
        let options = jsonschema::options().should_validate_formats(true);
        FORMATS.map(|format| options.build(&json!({ "format": format })).expect("the schema is fixed and valid"))
    });
    VALIDATORS[index].is_valid(&Value::from(text))
}
