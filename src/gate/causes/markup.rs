//! The cause in which a model's tool-call markup was left in a value or a name, with parameters inside it.

use std::sync::LazyLock;

use jsonschema::JsonType;
use regex::Regex;
use serde_json::{Map, Value};

use super::Diagnosis;
use super::context::DiagnosisContext;
use super::edit::Edit;
use crate::gate::Failure;
use crate::json::pointer;
use crate::text::listed;

/// How many of an object's values are searched for a key that is missing.
const SIBLINGS_SEARCHED: usize = 64;

/// The tag that opens a parameter. A bare `<name>` counts only after a closing tag.
static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r#"<(?:[a-z]+:)?parameter name=["']([\w.-]+)["'][^<>]*>"#,
        r"<parameter=([\w.-]+)>",
        r"(?:</arg_value>\s*)?(?:<arg_key>|^)([\w.-]+)</arg_key>\s*<arg_value>",
        r"</[\w:.-]+>\s*<([\w.-]+)>",
    ];
    Regex::new(&forms.join("|")).expect("the pattern is fixed and valid")
});

/// A value without the tags that close its parameter or its call.
fn without_closing_tags<'a>(text: &'a str, key: &str) -> &'a str {
    const TAGS: &[&str] = &["parameter", "arg_value", "invoke", "function", "function_calls", "tool_call"];
    let mut rest = text;
    while let Some((before, tag)) = rest.trim_end().strip_suffix('>').and_then(|open| open.rsplit_once("</"))
        && (tag == key || TAGS.contains(&tag.rsplit(':').next().unwrap_or(tag)))
    {
        rest = before.strip_suffix('\n').unwrap_or(before);
    }
    rest
}

/// Splits the value of `key` into its own text and the parameters after it that are `wanted`.
pub(super) fn split<'a>(text: &'a str, mut key: &'a str, wanted: impl Fn(&str) -> bool) -> Vec<(&'a str, &'a str)> {
    let mut parameters = Vec::new();
    let mut start = 0;
    for tag in OPENING.captures_iter(text) {
        let Some(next) = tag.iter().skip(1).flatten().next().filter(|name| wanted(name.as_str())) else { continue };
        parameters.push((key, without_closing_tags(&text[start..tag.get_match().start()], key)));
        (key, start) = (next.as_str(), tag.get_match().end());
    }
    parameters.push((key, without_closing_tags(&text[start..], key)));
    // Some templates put each value on lines of its own.
    parameters.iter_mut().skip(1).for_each(|(_, value)| *value = value.strip_prefix('\n').unwrap_or(value));
    parameters
}

/// Markup holds every value as text, and the schema says which are JSON.
pub(super) fn typed(text: &str, is_string: bool) -> Value {
    serde_json::from_str(text).ok().filter(|_| !is_string).unwrap_or_else(|| text.into())
}

pub(super) fn markup(context: &DiagnosisContext, failure: &Failure) -> Option<Diagnosis> {
    let (parent, own) = (pointer::parent(&failure.path), pointer::last(&failure.path));
    let object = context.at(parent)?.as_object().filter(|_| !failure.path.is_empty())?;
    let siblings = object.iter().take(if failure.is_missing_key() { SIBLINGS_SEARCHED } else { 0 });
    let candidates = object.get_key_value(&*own).into_iter().chain(siblings);
    candidates.filter_map(|(key, value)| Some((key, value.as_str().filter(|text| text.contains('<'))?))).find_map(
        |(key, text)| {
            let declared = context.declared_at(parent);
            let parameters = split(text, key, |name| declared.contains(&name) && !object.contains_key(name));
            let explains = parameters.iter().any(|(name, value)| *name == own && value.len() < text.len());
            explains.then(|| recovered(context, failure, object, &parameters))
        },
    )
}

fn recovered(
    context: &DiagnosisContext,
    failure: &Failure,
    object: &Map<String, Value>,
    parameters: &[(&str, &str)],
) -> Diagnosis {
    let parent = pointer::parent(&failure.path);
    let paths: Vec<String> = parameters.iter().map(|(key, _)| pointer::join(parent, key)).collect();
    let values: Map<String, Value> = (parameters.iter().zip(&paths))
        .map(|((key, text), path)| (String::from(*key), typed(text, context.allows(path, JsonType::String))))
        .collect();
    let has_repeats = values.len() < parameters.len();
    let message = match &parameters[1..] {
        [] => format!("{} ends in tool-call markup", paths[0]),
        swallowed => {
            let names = listed(swallowed.iter().map(|(key, _)| format!("`{key}`")), "and");
            format!("tool-call markup in {} swallowed {names}", paths[0])
        }
    };
    Diagnosis {
        message,
        advice: format!("Send {} as plain JSON values, each under its own key.", listed(values.keys(), "and")),
        also: paths.iter().flat_map(|path| context.siblings_at(path)).collect(),
        edit: (!has_repeats).then(|| Edit::Set(parent.into(), object.clone().into_iter().chain(values).collect())),
        path: paths[0].clone(),
        is_guess: false,
    }
}
