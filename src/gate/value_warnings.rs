//! What is wrong with a value apart from its schema's rules.

use std::sync::LazyLock;

use jsonschema::JsonType;
use regex::Regex;

use super::causes::likeness;
use super::written_calls::WrittenCall;
use crate::json::{Kind, Node, pointer};
use crate::schema::{Schema, SchemaGraph, Subschema};
use crate::text::{clip, words};

/// How many undeclared keys are compared with the declared ones.
const MAX_KEYS_COMPARED: usize = 16;
/// As they are written in JSON.
const NULL_WORDS: [&str; 3] = [r#""null""#, r#""None""#, r#""undefined""#];

#[derive(Clone, Debug, Default, Hash)]
pub struct ValueWarnings {
    /// The paths of keys that pass only because an object is open.
    pub undeclared_keys: Vec<String>,
    /// The first of those that is close to a declared key that is absent, and that key.
    pub near_miss: Option<(String, String)>,
    /// A path, and the word for no value that is there as a string.
    pub null_as_text: Option<(String, String)>,
    /// The path of a string whose line breaks are written out.
    pub double_escaped: Option<String>,
    /// A path, and the digits there.
    pub unsafe_integer: Option<(String, String)>,
    /// A path, and the markup in the string there.
    pub markup: Option<(String, String)>,
    pub call_in_text: Option<WrittenCall>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Scan {
    pub has_repeated_key: bool,
    has_long_number: bool,
    has_bracket: bool,
    has_escaped_backslash: bool,
    has_null_word: bool,
}

/// One quick pass that tells whether a closer look could find anything.
#[inline]
pub(super) fn scan(value: Node) -> Scan {
    let text = value.raw().as_bytes();
    let mut scan = Scan::default();
    for at in memchr::memchr2_iter(b'<', b'\\', text) {
        scan.has_bracket |= text[at] == b'<' || text[at + 1..].starts_with(b"u003");
        scan.has_escaped_backslash |= text[at..].starts_with(br"\\n");
    }
    let is_of_interest = |kind: Kind, length: usize| match kind {
        Kind::String => NULL_WORDS.iter().any(|word| word.len() == length),
        Kind::Number => length > 15,
        _ => kind == Kind::Object,
    };
    for node in value.descendants_where(is_of_interest) {
        match node.kind() {
            Kind::String => scan.has_null_word |= is_null_word(node),
            Kind::Number => scan.has_long_number = true,
            _ => scan.has_repeated_key |= node.may_repeat_a_key() && !node.repeated_keys().is_empty(),
        }
    }
    scan
}

/// `passed` is the schema that the value passed, if it did.
#[inline]
pub(super) fn of_value(value: Node, scan: Scan, passed: Option<&Schema>) -> Option<Box<ValueWarnings>> {
    let mut undeclared = Vec::new();
    if let Some(graph) = passed.map(Schema::graph).filter(|graph| graph.has_open_object) {
        graph.walk(value, &mut |group, object| {
            undeclared.extend(graph.undeclared(group, object).map(|(_, member)| member.index()))
        });
    }
    if undeclared.is_empty()
        && !(scan.has_long_number || scan.has_bracket || scan.has_escaped_backslash || scan.has_null_word)
    {
        return None;
    }
    undeclared.sort_unstable();
    let mut found = ValueWarnings::default();
    value.walk(&mut String::new(), &mut |path, node| {
        if undeclared.binary_search(&node.index()).is_ok() {
            found.undeclared_keys.push(path.into());
            if found.near_miss.is_none() && found.undeclared_keys.len() <= MAX_KEYS_COMPARED {
                found.near_miss = passed.and_then(|schema| near_miss(schema.graph(), value, path));
            }
        }
        if found.null_as_text.is_none()
            && is_null_word(node)
            && passed.is_some_and(|schema| may_be_absent(schema, path, node))
        {
            found.null_as_text = Some((path.into(), node.str().into()));
        }
        if found.double_escaped.is_none() && scan.has_escaped_backslash && is_double_escaped(path, &node.str()) {
            found.double_escaped = Some(path.into());
        }
        if found.unsafe_integer.is_none() && is_unsafe_integer(node) {
            found.unsafe_integer = Some((path.into(), clip(node.raw(), 40).into_owned()));
        }
        if found.markup.is_none() && scan.has_bracket {
            found.markup = markup_in(&node.str()).map(|markup| (path.into(), markup.into()));
        }
    });
    let at_paths = [&found.unsafe_integer, &found.markup, &found.null_as_text];
    (!found.undeclared_keys.is_empty() || found.double_escaped.is_some() || at_paths.into_iter().any(Option::is_some))
        .then(|| Box::new(found))
}

fn near_miss(graph: &SchemaGraph, root: Node, path: &str) -> Option<(String, String)> {
    let (parent, sent) = (pointer::parent(path), pointer::last(path));
    let mut absent =
        graph.describing(parent).flat_map(Subschema::keys).filter(|key| !root.at(parent).get(key).exists());
    absent.find(|key| likeness(&sent, key) >= 2).map(|key| (path.into(), key.into()))
}

#[inline(always)]
fn is_null_word(node: Node) -> bool {
    NULL_WORDS.iter().any(|word| node.raw_bytes() == word.as_bytes())
}

/// Whether the schema would take no value at `path`, and does not list the word that is there.
fn may_be_absent(schema: &Schema, path: &str, word: Node) -> bool {
    let (graph, key) = (schema.graph(), pointer::last(path));
    let mut rules = graph.describing(path).filter_map(|sub| schema.document().pointer(&sub.pointer));
    let names_the_word =
        rules.any(|rules| ["enum", "const", "default"].iter().any(|key| rules[key].to_string().contains(word.raw())));
    let owners = || graph.describing(pointer::parent(path));
    let is_optional = owners().any(|sub| sub.property(&key).is_some())
        && !owners().any(|sub| sub.required.iter().any(|name| *name == key));
    // "None" is also an ordinary answer, as to a question about allergies.
    !names_the_word && (graph.allows(path, JsonType::Null) || (is_optional && !word.is("None")))
}

/// Code, LaTeX, patterns, paths and JSON write `\n` out on purpose.
fn is_double_escaped(path: &str, text: &str) -> bool {
    const FOR_PROGRAMS: &[&str] = &["pattern", "regex", "regexp", "path", "format", "separator", "delimiter"];
    let Some((first_line, _)) = text.split_once("\\n") else { return false };
    let is_in_quotes = ['"', '\'', '/'].iter().any(|quote| first_line.matches(*quote).count() % 2 == 1);
    text.matches("\\n").count() >= 3
        && !text.contains('\n')
        && !is_in_quotes
        && !["$", "printf", "echo"].iter().any(|mark| first_line.contains(mark))
        && text.split('\\').skip(1).all(|after| after.starts_with(['n', 't', 'r', '"']))
        && !words(&pointer::last(path)).iter().any(|word| FOR_PROGRAMS.contains(&word.as_str()))
}

fn is_unsafe_integer(node: Node) -> bool {
    let digits = node.raw().trim_start_matches('-');
    let digits = digits.strip_suffix(".0").unwrap_or(digits);
    node.kind() == Kind::Number
        && digits.bytes().all(|byte| byte.is_ascii_digit())
        && digits.parse::<u64>().map_or(true, |whole| whole > 1 << 53)
}

/// Whether the text at `at` is quoted as code, which makes it talk about markup.
pub(super) fn is_quoted(text: &str, at: usize) -> bool {
    let before = &text[..at];
    let line = &before[before.rfind('\n').map_or(0, |end| end + 1)..];
    before.matches("```").count() % 2 == 1
        || line.replace("```", "").matches('`').count() % 2 == 1
        || line.ends_with(['"', '\''])
}

fn markup_in(text: &str) -> Option<&str> {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        let kinds = [
            r#"<(?:[a-z]+:)?(?:parameter|invoke) name="[^"<>]{1,64}">"#,
            r"<(?:parameter|function)=[A-Za-z0-9_.-]{1,64}>",
            r"</?(?:[a-z]+:)?(?:tool_call|function_calls|arg_key|arg_value)>",
            r"</(?:[a-z]+:)?(?:parameter|invoke)>",
            r"<[|｜](?:tool[_▁]call[a-z_▁]{0,20}|call|channel|python_tag)[|｜]>",
        ];
        Regex::new(&kinds.join("|")).expect("the pattern is fixed and valid")
    });
    let first = MARKUP.find(text).filter(|found| !is_quoted(text, found.start()))?;
    // Ordinary XML has <parameter> elements too, inside a document and properly closed.
    let is_xml = first.as_str().contains("parameter")
        && text.trim_start().starts_with('<')
        && first.start() > 0
        && text.trim_end().ends_with('>');
    (!is_xml).then_some(first.as_str())
}
