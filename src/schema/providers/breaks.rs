//! Finds the places in a schema that break a provider's rule.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::DeclaredSchema;
use crate::schema::{SchemaGraph, Subschema};
use crate::text::clip;

/// The parts of a pattern that only look like its syntax: escaped backslashes and brackets, and character classes.
static PLAIN_TEXT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\\[\\(\[]|\[(?:\\.|[^\]\\])*\]").expect("the pattern is fixed and valid"));

/// What a rule looks for.
pub(super) enum RuleCondition {
    /// The tool's name fails this test.
    Name(fn(&str) -> bool),
    RepeatedName,
    MoreToolsThan(usize),
    /// The root passes this test.
    Root(fn(&Value) -> bool),
    RootKeywords(&'static [&'static str]),
    /// A key in the root's `properties` fails this test.
    RootKeys(fn(&str) -> bool),
    /// Any subschema passes this test.
    Any(fn(&Value) -> bool),
    Keywords(&'static [&'static str]),
    FormatsOtherThan(&'static [&'static str]),
    /// A pattern holds one of these.
    PatternParts(&'static [&'static str]),
    OptionalProperties,
    /// Like [`Self::OptionalProperties`], but only the first.
    FirstOptionalProperty,
    UndeclaredRequired,
    Recursion,
    /// The sum over all subschemas is above the limit.
    Total(fn(&Value) -> usize, usize),
    NestedDeeperThan(usize),
}

/// The pointer of each subschema at fault, and the name, keyword or number that is.
pub(super) fn find(test: &RuleCondition, declared: DeclaredSchema) -> Vec<(String, String)> {
    let (graph, root) = (declared.schema.graph(), declared.schema.document());
    let subs = || graph.subs.iter().filter_map(|sub| Some((sub, root.pointer(&sub.pointer)?)));
    let at_root = |detail: Option<String>| detail.map(|detail| (String::new(), detail)).into_iter().collect();
    let in_each = |details: &dyn Fn(&Subschema, &Value) -> Vec<String>| {
        let place = |(sub, value): (&Subschema, &Value)| {
            details(sub, value).into_iter().map(|detail| (sub.pointer.clone(), detail)).collect::<Vec<_>>()
        };
        subs().flat_map(place).collect()
    };
    let property = |(key, sub): &(String, usize)| (graph.subs[*sub].pointer.clone(), clip(key, 80).into_owned());
    let optional = || {
        graph.subs.iter().flat_map(|sub| sub.properties.iter().flatten().filter(|(key, _)| !sub.required.contains(key)))
    };
    match test {
        RuleCondition::Name(is_allowed) => {
            at_root(declared.name.filter(|name| !is_allowed(name)).map(|name| clip(name, 80).into()))
        }
        RuleCondition::RepeatedName => at_root(declared.name.filter(|_| declared.is_name_taken).map(String::from)),
        RuleCondition::MoreToolsThan(limit) => at_root((declared.tools_before == *limit).then(|| limit.to_string())),
        RuleCondition::Root(is_broken) => at_root(is_broken(root).then(String::new)),
        RuleCondition::RootKeywords(keywords) => at_root(present(root, keywords).pop()),
        RuleCondition::RootKeys(is_allowed) => {
            graph.subs[0].properties.iter().flatten().filter(|(key, _)| !is_allowed(key)).map(property).collect()
        }
        RuleCondition::Any(is_broken) => in_each(&|_, value| is_broken(value).then(String::new).into_iter().collect()),
        RuleCondition::Keywords(keywords) => in_each(&|_, value| present(value, keywords)),
        RuleCondition::FormatsOtherThan(formats) => in_each(&|_, value| {
            value["format"].as_str().filter(|format| !formats.contains(format)).map(String::from).into_iter().collect()
        }),
        RuleCondition::PatternParts(parts) => in_each(&|_, value| {
            let pattern = PLAIN_TEXT.replace_all(value["pattern"].as_str().unwrap_or_default(), "x");
            parts.iter().filter(|part| pattern.contains(**part)).take(1).map(|part| part.to_string()).collect()
        }),
        RuleCondition::OptionalProperties => optional().map(property).collect(),
        RuleCondition::FirstOptionalProperty => optional().take(1).map(property).collect(),
        RuleCondition::UndeclaredRequired => {
            let is_undeclared = |sub: &Subschema, key: &str| sub.properties.is_some() && sub.property(key).is_none();
            in_each(&|sub, _| sub.required.iter().filter(|key| is_undeclared(sub, key)).cloned().collect())
        }
        RuleCondition::Recursion => {
            graph.first_recursive_ref().map(|sub| (sub.pointer.clone(), String::new())).into_iter().collect()
        }
        RuleCondition::Total(count, limit) => {
            at_root((subs().map(|(_, value)| count(value)).sum::<usize>() > *limit).then(|| limit.to_string()))
        }
        RuleCondition::NestedDeeperThan(limit) => too_deep(graph, *limit).into_iter().collect(),
    }
}

fn present(schema: &Value, keywords: &[&str]) -> Vec<String> {
    keywords.iter().filter(|keyword| schema.get(**keyword).is_some()).map(|keyword| keyword.to_string()).collect()
}

/// Depth counts within one definition, so a subschema's pointer shows it.
fn too_deep(graph: &SchemaGraph, limit: usize) -> Option<(String, String)> {
    let is_too_deep =
        |sub: &&Subschema| sub.properties.is_some() && sub.pointer.matches("/properties/").count() >= limit;
    graph.subs.iter().find(is_too_deep).map(|sub| (sub.pointer.clone(), limit.to_string()))
}
