//! Calls that an answer spells out as text.

use std::sync::LazyLock;

use regex::Regex;

use super::causes::objects_in;
use super::value_warnings::is_quoted;
use crate::json::{Document, Node};

#[derive(Clone, Debug, Hash)]
pub struct WrittenCall {
    pub tool: String,
    pub form: WrittenForm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WrittenForm {
    /// It stands in a model's own call markup, so it is a call whatever it names.
    Markup,
    /// The answer is a name and arguments and nothing else, so it is a call if any tool was offered.
    WholeAnswer,
    /// It is a call only if it names a tool.
    Mention,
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
        return Some(WrittenCall { tool: found[1].into(), form: WrittenForm::Markup });
    }
    if !["name", "tool", "function"].iter().any(|key| text.contains(key)) {
        return None;
    }
    let objects = objects_in(text).0;
    let in_json = objects.iter().find_map(|span| {
        let object = Document::parse(&text[span.clone()]).ok()?;
        in_object(object.root(), &text[..span.start], &text[span.end..])
    });
    in_json.or_else(|| in_broken_json(text, |at| objects.iter().any(|span| span.contains(&at))))
}

fn is_after_markup(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\n', '[']);
    before.ends_with("call>") || before.ends_with("|>") || before.ends_with("CALLS]")
}

/// Whether the text around a call is no more than a fence or a list's bracket.
fn is_blank(text: &str) -> bool {
    matches!(text.trim_matches(['`', '[', ']', ' ', '\n']), "" | "json" | "tool_call")
}

fn in_object(object: Node, before: &str, after: &str) -> Option<WrittenCall> {
    let call = object.get("tool_calls").first().or(object);
    let call = Some(call.get("function")).filter(|function| function.is_object()).unwrap_or(call);
    let [name, tool, tool_name, function] = call.fields(["name", "tool", "tool_name", "function"]);
    let arguments = call.fields(["arguments", "parameters", "input", "args"]).into_iter().find(|value| value.is_set());
    let is_definition = call.get("parameters").get("properties").exists() || call.get("description").exists();
    let tool = name.or(tool).or(tool_name).or(function).string().filter(|_| !is_definition)?.into_owned();
    let is_alone = is_blank(before) && is_blank(after);
    let is_proper_name =
        tool.contains(' ') || (tool.starts_with(char::is_uppercase) && tool.chars().skip(1).all(char::is_lowercase));
    let other_keys = call.members().filter(|(key, _)| !key.is("type") && !key.is("id")).count();
    let form = match arguments {
        _ if is_after_markup(before) => WrittenForm::Markup,
        Some(arguments) if is_alone && arguments.is_object() && other_keys == 2 && !is_proper_name => {
            WrittenForm::WholeAnswer
        }
        None if !is_alone => return None,
        _ => WrittenForm::Mention,
    };
    Some(WrittenCall { tool, form })
}

/// `is_in_json` says whether a place in the text is inside an object that parses.
fn in_broken_json(text: &str, is_in_json: impl Fn(usize) -> bool) -> Option<WrittenCall> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"\{\s*["']?(?:name|tool|function)["']?\s*:\s*["']([A-Za-z0-9_.-]+)["']\s*,?\s*["']?(?:arguments|parameters|input|args)"#;
        Regex::new(pattern).expect("the pattern is fixed and valid")
    });
    let found = START.captures_iter(text).find(|found| !is_in_json(found.get_match().start()))?;
    let form = match &text[..found.get_match().start()] {
        before if is_after_markup(before) => WrittenForm::Markup,
        before if is_blank(before) => WrittenForm::WholeAnswer,
        _ => WrittenForm::Mention,
    };
    Some(WrittenCall { tool: found[1].into(), form })
}
