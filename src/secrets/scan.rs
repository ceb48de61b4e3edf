//! Goes through a text that may hold JSON, and masks each credential where it stands.

use std::borrow::Cow;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::{MASK, Mask, names, prose};
use crate::json::{Kind, Node, Tape, quote_into};
use crate::text::searcher;

/// How many times JSON may be encoded inside a string. What lies deeper is masked whole.
const MAX_NESTING: usize = 8;

/// How much to hide besides values that are named or shaped like a credential.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MaskScope {
    /// A model's or a tool's data, where `args` and `headers` are ordinary names.
    Data,
    /// A whole record, where they describe a transport.
    Record,
}

#[derive(Default)]
pub(super) struct Scanner<'a> {
    /// Credentials from other texts, which are masked here too.
    known: Option<&'a Mask>,
    /// The credentials that it has masked.
    pub found: Vec<String>,
    nesting: usize,
}

/// Values of a JSON text, in order, and the strings that take their places.
type Replacements<'a> = Vec<(&'a str, String)>;

/// A quick test, which is true for every text in whose data a [`Scanner`] finds a credential.
pub(super) fn may_hold_credential(text: &str) -> bool {
    static CLUE: LazyLock<AhoCorasick> = LazyLock::new(|| {
        // An escape may hide a word, and strings that are nested too deep to search have many backslashes.
        let in_json = ["field_id", r"\/", r"\u002", r"\u003", r"\u004", r"\u005", r"\u006", r"\u007", r"\\\\\\\\"];
        searcher(&prose::clues().chain(in_json).collect::<Vec<_>>())
    });
    CLUE.is_match(text)
}

impl<'a> Scanner<'a> {
    pub fn knowing(known: &'a Mask) -> Self {
        Self { known: Some(known), ..Self::default() }
    }

    /// The text is borrowed if it holds no credential.
    pub fn masked<'t>(&mut self, text: &'t str, scope: MaskScope) -> Cow<'t, str> {
        if self.nesting > MAX_NESTING {
            self.found.push(text.into());
            return MASK.into();
        }
        if !text.contains(['{', '[']) {
            return self.masked_prose(text);
        }
        let mut tape = Tape::default();
        let mut out = String::new();
        let mut done = 0;
        let mut scan = 0;
        // JSON may sit anywhere in the text: after a prefix, in a stream, or as all of it.
        while let Some(start) = text[scan..].find(['{', '[']).map(|found| scan + found) {
            scan = match tape.lex(&text.as_bytes()[start..], None) {
                Ok(length) if prose::ends_in_credential(&text[done..start]) => start + length,
                Ok(length) => {
                    out.push_str(&self.masked_prose(&text[done..start]));
                    let mut replacements = Vec::new();
                    self.visit(tape.root(&text[start..]), scope, false, &mut replacements);
                    push_replaced(&text[start..start + length], replacements, &mut out);
                    done = start + length;
                    done
                }
                Err(fault) => text.ceil_char_boundary(start + fault.at.max(1)),
            };
        }
        out.push_str(&self.masked_prose(&text[done..]));
        if out == text { text.into() } else { out.into() }
    }

    fn masked_prose<'t>(&mut self, text: &'t str) -> Cow<'t, str> {
        let ranges = prose::find(text);
        self.found.extend(ranges.iter().map(|range| text[range.clone()].to_owned()));
        let masked = prose::replaced(text, &ranges);
        match self.known.map(|known| known.without_values(&masked)) {
            Some(Cow::Owned(further)) => further.into(),
            _ => masked,
        }
    }

    fn visit<'t>(&mut self, node: Node<'t>, scope: MaskScope, is_secret: bool, out: &mut Replacements<'t>) {
        match node.kind() {
            Kind::String if node.raw().len() == 2 => {}
            Kind::String | Kind::Number if is_secret => {
                self.found.push(node.string().map_or_else(|| node.raw().into(), String::from));
                out.push((node.raw(), MASK.into()));
            }
            Kind::String => {
                self.nesting += 1;
                if let Cow::Owned(masked) = self.masked(&node.str(), scope) {
                    out.push((node.raw(), masked));
                }
                self.nesting -= 1;
            }
            Kind::Array => {
                let mut follows_secret_name = false;
                for element in node.elements() {
                    self.visit(element, scope, is_secret || follows_secret_name, out);
                    follows_secret_name = element.string().is_some_and(|name| names_next_element(&name));
                }
            }
            _ => self.visit_members(node, scope, is_secret, out),
        }
    }

    fn visit_members<'t>(&mut self, object: Node<'t>, scope: MaskScope, is_secret: bool, out: &mut Replacements<'t>) {
        // A form's field or a variable has its name beside its value.
        let has_secret_value = || {
            let labels = object.fields(["name", "key", "field", "label", "element", "selector"]);
            object.get("field_id").exists()
                || labels
                    .iter()
                    .any(|label| label.string().is_some_and(|label| names::is_secret(label.trim_end_matches(" field"))))
        };
        for (key, value) in object.members() {
            let name = key.str();
            if let Cow::Owned(masked) = prose::without_tokens(&name) {
                self.found.push(name.to_string());
                out.push((key.raw(), masked));
            }
            let is_named = names::is_secret(&name)
                || (matches!(&*name, "value" | "text") && has_secret_value())
                || (scope == MaskScope::Record && names::is_transport(&name));
            let inner = if name == "arguments" { MaskScope::Data } else { scope };
            self.visit(value, inner, is_secret || (is_named && !is_schema(value)), out);
        }
    }
}

/// Whether a list's element is an option or a header whose value comes next, as in `["--password", "…"]`.
fn names_next_element(element: &str) -> bool {
    let is_header = ["authorization", "cookie", "x-api-key"].iter().any(|name| element.eq_ignore_ascii_case(name));
    is_header || (element.starts_with("--") && !element.contains(['=', ' ']) && names::is_secret(element))
}

/// A schema for a property such as `password` is worth reading, and holds no password.
fn is_schema(value: Node) -> bool {
    let is_type = |name: Cow<str>| matches!(&*name, "string" | "array" | "object" | "integer" | "number" | "boolean");
    value.get("type").string().is_some_and(is_type) && !value.get("value").exists()
}

fn push_replaced(json: &str, replacements: Replacements, out: &mut String) {
    let mut done = 0;
    for (value, replacement) in replacements {
        let start = value.as_ptr().addr() - json.as_ptr().addr();
        out.push_str(&json[done..start]);
        quote_into(&replacement, out);
        done = start + value.len();
    }
    out.push_str(&json[done..]);
}
