//! What is wrong with a value apart from its schema's rules.

use std::sync::LazyLock;

use regex::Regex;

use super::causes::objects_in;
use crate::json::{Document, Kind, Node};
use crate::schema::Schema;
use crate::text::clip;

#[derive(Clone, Debug, Default, Hash)]
pub struct ValueWarnings {
    /// The paths of keys that pass only because an object is open.
    pub undeclared_keys: Vec<String>,
    /// A path, and the digits there.
    pub unsafe_integer: Option<(String, String)>,
    /// A path, and the markup in the string there.
    pub markup: Option<(String, String)>,
    pub call_in_text: Option<WrittenCall>,
}

/// A call that an answer spells out.
#[derive(Clone, Debug, Hash)]
pub struct WrittenCall {
    pub tool: String,
    /// It stands in a model's own call markup, not just in JSON.
    pub in_markup: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Scan {
    pub has_repeated_key: bool,
    has_long_number: bool,
    has_bracket: bool,
}

/// One quick pass that tells whether a closer look could find anything.
#[inline]
pub(super) fn scan(value: Node) -> Scan {
    let text = value.raw().as_bytes();
    let is_bracket = |at: usize| text[at] != b'\\' || text[at + 1..].starts_with(b"u003");
    let mut scan = Scan { has_bracket: memchr::memchr2_iter(b'<', b'\\', text).any(is_bracket), ..Scan::default() };
    for node in value.descendants() {
        match node.kind() {
            Kind::Object => scan.has_repeated_key |= node.may_repeat_a_key() && !node.repeated_keys().is_empty(),
            Kind::Number => scan.has_long_number |= node.raw().len() > 15,
            _ => {}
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
    if undeclared.is_empty() && !scan.has_long_number && !scan.has_bracket {
        return None;
    }
    undeclared.sort_unstable();
    let mut found = ValueWarnings::default();
    value.walk(&mut String::new(), &mut |path, node| {
        if undeclared.binary_search(&node.index()).is_ok() {
            found.undeclared_keys.push(path.into());
        }
        if found.unsafe_integer.is_none() && is_unsafe_integer(node) {
            found.unsafe_integer = Some((path.into(), clip(node.raw(), 40).into_owned()));
        }
        if found.markup.is_none() && scan.has_bracket {
            found.markup = markup_in(&node.str()).map(|markup| (path.into(), markup.into()));
        }
    });
    (!found.undeclared_keys.is_empty() || found.unsafe_integer.is_some() || found.markup.is_some())
        .then(|| Box::new(found))
}

fn is_unsafe_integer(node: Node) -> bool {
    let digits = node.raw().trim_start_matches('-');
    let digits = digits.strip_suffix(".0").unwrap_or(digits);
    node.kind() == Kind::Number
        && digits.bytes().all(|byte| byte.is_ascii_digit())
        && digits.parse::<u64>().map_or(true, |whole| whole > 1 << 53)
}

/// Whether the text at `at` is quoted as code, which makes it talk about markup.
fn is_quoted(text: &str, at: usize) -> bool {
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

pub(super) fn call_in_text(text: &str) -> Option<WrittenCall> {
    static TAGGED: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?:<(?:[a-z]+:)?invoke name="|<function=|to=functions\.|<tool_call>[ \n]*|\[TOOL_CALLS\] ?)([A-Za-z_][A-Za-z0-9_.-]*)(?: ?[">({<\[\n]| json)"#;
        Regex::new(pattern).expect("the pattern is fixed and valid")
    });
    memchr::memchr3(b'<', b'{', b'=', text.as_bytes())?;
    let may_be_tagged = text.contains('<') || text.contains("to=") || text.contains("[TOOL");
    if may_be_tagged
        && let Some(found) = TAGGED.captures(text).filter(|found| !is_quoted(text, found.get_match().start()))
    {
        return Some(WrittenCall { tool: found[1].into(), in_markup: true });
    }
    if !text.contains("\"name\"") && !text.contains("\"tool") {
        return None;
    }
    objects_in(text).0.into_iter().find_map(|span| {
        let object = Document::parse(&text[span.clone()]).ok()?;
        let call = object.root().get("tool_calls").first().or(object.root());
        let call = Some(call.get("function")).filter(|function| function.is_object()).unwrap_or(call);
        let [name, tool, arguments, parameters, input] =
            call.fields(["name", "tool", "arguments", "parameters", "input"]);
        let is_definition = parameters.get("properties").exists();
        let before = text[..span.start].trim_end_matches([' ', '\n', '[']);
        let in_markup = before.ends_with("call>") || before.ends_with("|>") || before.ends_with("CALLS]");
        let tool = name.or(tool).string().filter(|_| arguments.or(parameters).or(input).is_set() && !is_definition)?;
        Some(WrittenCall { tool: tool.into_owned(), in_markup })
    })
}
