//! The cause of a call to a tool that does not exist.

use std::sync::LazyLock;

use jsonschema::JsonType;
use regex::Regex;
use serde_json::Value;

use super::likeness::{Difference, only_match, typos};
use super::relaxed::relax;
use super::{Cause, diagnose_repaired, markup, only_object};
use crate::gate::CauseKind;
use crate::gate::KnownTools;
use crate::gate::Reason;
use crate::gate::{Failure, Instance, SchemaValidator, Verdict};
use crate::json::{Document, Node, pointer};
use crate::text::{clip, listed, words};

fn not_offered(name: &str, known: KnownTools) -> Verdict {
    let name = clip(name, 120);
    let mut seen = hashbrown::HashSet::new();
    let tools = listed(known.names.iter().filter(|name| seen.insert(*name)), "and");
    let rule = if known.names.is_empty() {
        "must not be sent: no tool is offered".into()
    } else {
        format!("must go to a tool that exists: {tools}")
    };
    Verdict::failed(vec![Failure::new(
        String::new(),
        Reason::UnknownTool,
        format!("no tool named `{name}` was offered"),
        rule,
    )])
}

/// The verdict on a call whose name is a tool's name and then its arguments, as in `find(city="Oslo")`.
pub(in crate::gate) fn of_arguments_in_name(instance: Instance, name: &str, known: KnownTools) -> Option<Verdict> {
    let (tool, rest) = name.split_at(name.find(|character| !is_name_part(character) && character != '.')?);
    let place = known.names.iter().position(|known| *known == tool)?;
    let schema = (known.schema_of)(place);
    let is_string = |key: &str| {
        schema.as_ref().is_none_or(|schema| schema.graph().allows(&pointer::join("", key), JsonType::String))
    };
    let tagged = markup::split(rest.trim_start(), "", |_| true).split_off(1);
    let arguments = if tagged.is_empty() {
        rest.contains(['{', '=']).then(|| written_arguments(rest))?
    } else {
        let members = tagged.iter().map(|(key, text)| (*key, markup::typed(text, is_string(key))));
        Some(Value::from_iter(members).to_string())
    };
    let mut verdict = not_offered(name, known);
    verdict.causes.push(Cause {
        kind: CauseKind::Markup,
        path: String::new(),
        general_path: None,
        message: format!("the arguments are in the name, after `{tool}`"),
        advice: format!("The tool's exact name is \"{tool}\". Send the arguments apart from it, as one JSON object."),
        explains: vec![0],
    });
    // If there are arguments in both places, nothing says which were meant.
    let meant =
        arguments.filter(|_| matches!(instance.text.trim(), "" | "{}")).and_then(|text| Document::parse(text).ok());
    if let Some((meant, Ok(validator))) =
        meant.zip(schema.as_deref().map(|schema| SchemaValidator::new(schema, instance)))
    {
        diagnose_repaired(&mut verdict, validator, meant.root());
    }
    Some(verdict)
}

/// The JSON of `({"city": "Oslo"})` or of `(city="Oslo")`.
fn written_arguments(text: &str) -> Option<String> {
    static KEYWORD_OR_STRING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|="#).expect("the pattern is fixed and valid")
    });
    if let Some(object) = only_object(text).filter(|object| !text[..object.start].contains('=')) {
        return Some(text[object].into());
    }
    let keywords = text.trim().strip_prefix('(')?.strip_suffix(')')?;
    let with_colon = |found: &regex::Captures| found.get(1).map_or(":", |string| string.as_str()).to_owned();
    Some(relax(&format!("{{{}}}", KEYWORD_OR_STRING.replace_all(keywords, with_colon)))?.0)
}

fn is_name_part(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

pub(in crate::gate) fn of_unknown_tool(instance: Instance, value: Node, name: &str, known: KnownTools) -> Verdict {
    if let Some(verdict) = of_arguments_in_name(instance, name, known) {
        return verdict;
    }
    let (mut verdict, name) = (not_offered(name, known), clip(name, 120));
    if let Some((place, difference)) = meant(&name, known.names) {
        let (tool, schema) = (known.names[place], (known.schema_of)(place));
        let message = format!("without {difference}, `{name}` is `{tool}`");
        let advice = format!("The tool's exact name is \"{tool}\".");
        verdict.causes.push(Cause {
            kind: CauseKind::ToolName,
            path: String::new(),
            general_path: None,
            message,
            advice,
            explains: vec![0],
        });
        if let Some(validator) = schema.as_deref().and_then(|schema| SchemaValidator::new(schema, instance).ok()) {
            diagnose_repaired(&mut verdict, validator, value);
        }
    }
    verdict
}

/// The one tool that the name was meant to be, and what stands in the way.
fn meant(name: &str, known: &[&str]) -> Option<(usize, &'static str)> {
    let plain = |name: &str| words(name).concat();
    let is_prefixed = |long: &str, short: &str| {
        long.strip_suffix(short)
            .is_some_and(|prefix| prefix.ends_with(['.', ':', '/', '=', '>', ' ']) || prefix.ends_with("__"))
    };
    let is_marked = |tool: &str| {
        name == tool.repeat(2) || name.split(|character| !is_name_part(character)).any(|part| part == tool)
    };
    let tests: [Difference; 5] = [
        ("the prefix", &|tool| is_prefixed(name, tool)),
        ("the marker", &is_marked),
        ("its case and separators", &|tool| plain(name) == plain(tool)),
        ("the missing prefix", &|tool| is_prefixed(tool, name)),
        ("the typo", &|tool| {
            tool.len() > 4
                && typos(&plain(name), &plain(tool)).is_some_and(|typos| typos <= 1 + usize::from(tool.len() > 15))
        }),
    ];
    let (meant, difference) = only_match(&tests, known.iter().copied())?;
    Some((known.iter().position(|tool| *tool == meant)?, difference))
}
