//! Where a schema is broken, or too loose to be a gate.

use std::sync::LazyLock;

use serde_json::Value;

use super::rules::{keywords, misspelt_keyword};
use super::{Schema, SchemaGraph, Subschema};
use crate::json::{Node, pointer};
use crate::text::{counted, did_you_mean, words};

/// How to tell that a value relied on the loose rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Usage {
    UndeclaredKey,
    Omits(String),
    Sends(String),
    AnyValue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    /// The schema is refused, or cannot do what its author meant.
    Error,
    Advice,
}

#[derive(Clone, Debug)]
pub struct LintFinding {
    pub rule: &'static str,
    pub level: Level,
    /// Where it is in the schema.
    pub path: String,
    pub message: String,
    pub fix: String,
    /// The subschema that the finding is about.
    pub sub: usize,
    pub usage: Usage,
}

impl LintFinding {
    /// An error that concerns every call.
    pub fn overall(rule: &'static str, path: &str, message: String, fix: &str) -> Self {
        Self { rule, level: Level::Error, path: path.into(), message, fix: fix.into(), sub: 0, usage: Usage::AnyValue }
    }

    /// What `count` calls did that this finding is about, as in "5 calls left this field out".
    pub fn describe_calls(&self, count: usize) -> String {
        let action = match self.usage {
            Usage::UndeclaredKey => "sent an undeclared key here",
            Usage::Omits(_) => "left this field out",
            Usage::Sends(_) => "sent this field",
            Usage::AnyValue => "used this part of the schema",
        };
        format!("{} {action}", counted(count, "call"))
    }

    pub fn is_used_by(&self, graph: &SchemaGraph, group: &[usize], value: Node) -> bool {
        group.contains(&self.sub)
            && match &self.usage {
                Usage::UndeclaredKey if graph.subs[self.sub].properties.is_none() => value.members().next().is_some(),
                Usage::UndeclaredKey => graph.undeclared(group, value).next().is_some(),
                Usage::Omits(key) => value.is_object() && !value.get(key).exists(),
                Usage::Sends(key) => value.get(key).is_set(),
                Usage::AnyValue => true,
            }
    }
}

/// One subschema, with all that a rule may ask of it.
struct LintContext<'a> {
    schema: &'a Schema,
    index: usize,
    sub: &'a Subschema,
    value: &'a Value,
    /// It and the subschemas that hold whenever it does.
    applicable_schemas: Vec<&'a Subschema>,
}

type Rule = fn(&LintContext) -> Vec<LintFinding>;

const RULES: &[Rule] =
    &[open_object, optional_field, loose_string, required_undeclared, unknown_keyword, unknown_format, dangling_ref];

/// The names of all rules. The last four need a tool's neighbours, so `review` applies them.
pub const NAMES: &[&str] = &[
    "open-object",
    "optional-field",
    "loose-string",
    "required-undeclared",
    "unknown-keyword",
    "unknown-format",
    "invalid-schema",
    "dangling-ref",
    "deferred-without-search",
    "card-only",
    "provider-refuses",
    "provider-ignores",
];

/// The rules that ask for a tighter schema.
pub const LOOSENESS: &[&str] = &["open-object", "optional-field", "loose-string"];

pub fn findings(schema: &Schema) -> Vec<LintFinding> {
    let graph = schema.graph();
    let mut holders = vec![Vec::new(); graph.subs.len()];
    for (index, sub) in graph.subs.iter().enumerate() {
        sub.same.iter().chain(&sub.branches).for_each(|held| holders[*held].push(index));
    }
    let mut findings = Vec::new();
    for (index, sub) in graph.subs.iter().enumerate() {
        let around = SchemaGraph::closure(index, |sub| holders[sub].iter().copied());
        let applicable_schemas =
            around.into_iter().flat_map(|sub| SchemaGraph::closure(sub, |sub| graph.subs[sub].same.iter().copied()));
        let value = schema.document().pointer(&sub.pointer).unwrap_or(&Value::Null);
        let context = LintContext {
            schema,
            index,
            sub,
            value,
            applicable_schemas: applicable_schemas.map(|sub| &graph.subs[sub]).collect(),
        };
        findings.extend(RULES.iter().flat_map(|rule| rule(&context)));
    }
    invalid_schema(schema, &findings).into_iter().chain(findings).collect()
}

impl LintContext<'_> {
    fn finding(&self, rule: &'static str, path: String, usage: Usage, message: String, fix: String) -> LintFinding {
        LintFinding { rule, level: Level::Advice, path, message, fix, sub: self.index, usage }
    }

    fn keyword(&self, keyword: &str) -> String {
        pointer::join(&self.sub.pointer, keyword)
    }

    fn properties(&self) -> impl Iterator<Item = &(String, usize)> {
        self.sub.properties.iter().flatten().filter(|_| !self.sub.is_test)
    }

    fn group(&self, sub: usize) -> impl Iterator<Item = &Subschema> + Clone {
        let graph = self.schema.graph();
        graph.group(sub).iter().map(|sub| &graph.subs[*sub])
    }
}

pub(super) fn has_type(schema: &Value, name: &str) -> bool {
    // Gemini writes its types in capitals.
    let is_it = |each: &Value| each.as_str().is_some_and(|each| each.eq_ignore_ascii_case(name));
    is_it(&schema["type"]) || schema["type"].as_array().is_some_and(|types| types.iter().any(is_it))
}

fn open_object(context: &LintContext) -> Vec<LintFinding> {
    let graph = context.schema.graph();
    let is_shut = |sub: &Subschema| sub.closed || sub.rules_other_keys;
    let every_branch_is_shut = !context.sub.branches.is_empty()
        && context.sub.branches.iter().all(|branch| context.group(*branch).any(is_shut));
    // An object that only hands over to others is reported at those.
    let defers = context.sub.properties.is_none()
        && context
            .group(context.index)
            .chain(context.applicable_schemas.iter().copied())
            .any(|sub| sub.properties.is_some());
    let is_object = context.sub.properties.is_some()
        || has_type(context.value, "object")
        || (context.index == 0 && graph.group(0).len() == 1 && context.value["type"].is_null());
    let is_listed = !context.value["enum"].is_null() || !context.value["const"].is_null();
    if !is_object
        || is_listed
        || context.sub.is_test
        || defers
        || every_branch_is_shut
        || context.applicable_schemas.iter().any(|sub| is_shut(sub))
    {
        return Vec::new();
    }
    let keyword = if context
        .applicable_schemas
        .iter()
        .filter(|sub| sub.properties.is_some())
        .any(|sub| sub.pointer != context.sub.pointer)
    {
        "unevaluatedProperties"
    } else {
        "additionalProperties"
    };
    let message = "the object accepts keys that it does not declare".into();
    vec![context.finding(
        "open-object",
        context.sub.pointer.clone(),
        Usage::UndeclaredKey,
        message,
        format!("add \"{keyword}\": false"),
    )]
}

fn optional_field(context: &LintContext) -> Vec<LintFinding> {
    let graph = context.schema.graph();
    let is_optional = |(name, sub): &&(String, usize)| {
        !context.applicable_schemas.iter().any(|sub| sub.required.contains(name))
            && context.schema.document().pointer(&graph.subs[*sub].pointer) != Some(&Value::Bool(false))
    };
    let finding = |(name, sub): &(String, usize)| {
        let fix = format!("add \"{name}\" to \"required\", and allow null if it may be empty");
        context.finding(
            "optional-field",
            graph.subs[*sub].pointer.clone(),
            Usage::Omits(name.clone()),
            format!("`{name}` may be left out"),
            fix,
        )
    };
    context.properties().filter(is_optional).map(finding).collect()
}

fn loose_string(context: &LintContext) -> Vec<LintFinding> {
    let finding = |(name, sub): &(String, usize)| {
        let document = context.schema.document();
        let mut parts: Vec<&Value> = context.group(*sub).filter_map(|sub| document.pointer(&sub.pointer)).collect();
        let words = words(name);
        let (what, fix) = match words.last()?.as_str() {
            "id" | "uuid" | "guid" | "sku" => ("an ID with no pattern or format", "add a \"pattern\" or a \"format\""),
            "ids" => {
                let items = context.group(*sub).find_map(|list| list.items.first())?;
                parts = context.group(*items).filter_map(|sub| document.pointer(&sub.pointer)).collect();
                ("a list of IDs with no pattern or format", "add a \"pattern\" or a \"format\" to its items")
            }
            "status" | "state" if words.len() > 1 || name != "state" => {
                ("a status with no enum", "list its values in an \"enum\"")
            }
            "amount" | "price" | "total" | "cost" | "balance" | "fee" | "cents" => {
                ("an amount as a bare string", "make it an integer of cents, or add a \"pattern\"")
            }
            _ if is_date(&words, &parts) => {
                ("a date with no format or pattern", "add \"format\": \"date\" or \"date-time\"")
            }
            _ => return None,
        };
        let is_bound =
            |part: &&Value| ["pattern", "format", "enum", "const"].iter().any(|keyword| !part[keyword].is_null());
        let path = context.schema.graph().subs[*sub].pointer.clone();
        (parts.iter().any(|part| has_type(part, "string")) && !parts.iter().any(is_bound)).then(|| {
            context.finding("loose-string", path, Usage::Sends(name.clone()), format!("`{name}` is {what}"), fix.into())
        })
    };
    context.properties().filter_map(finding).collect()
}

/// Whether a property's name or its description says that it is a date.
fn is_date(name: &[String], parts: &[&Value]) -> bool {
    let mut descriptions = parts.iter().filter_map(|part| part["description"].as_str()).map(str::to_lowercase);
    matches!(name.last().map(String::as_str), Some("date" | "datetime" | "timestamp"))
        || descriptions.any(|text| {
            ["yyyy-mm", "iso 8601", "iso-8601", "iso8601", "rfc 3339", "rfc3339"].iter().any(|form| text.contains(form))
        })
}

fn required_undeclared(context: &LintContext) -> Vec<LintFinding> {
    let subs = || context.applicable_schemas.iter().copied().chain(context.group(context.index));
    let declared = || subs().flat_map(Subschema::keys);
    let finding = |(place, name): (usize, &String)| {
        let message = format!("`{name}` is required, and \"properties\" does not describe it");
        let fix =
            format!("describe it in \"properties\", or drop it from \"required\".{}", did_you_mean(name, declared()));
        let finding = context.finding(
            "required-undeclared",
            format!("{}/{place}", context.keyword("required")),
            Usage::Sends(name.clone()),
            message,
            fix.trim_end_matches('.').into(),
        );
        // A closed object then refuses the key that it requires.
        LintFinding { level: if context.sub.closed { Level::Error } else { Level::Advice }, ..finding }
    };
    let is_undeclared = |name: &str| {
        !context.sub.is_test && !subs().any(|sub| sub.rules_other_keys) && !declared().any(|known| known == name)
    };
    context.sub.required.iter().enumerate().filter(|(_, name)| is_undeclared(name)).map(finding).collect()
}

fn unknown_keyword(context: &LintContext) -> Vec<LintFinding> {
    let is_unknown = |keyword: &&String| !keywords().any(|known| known == *keyword) && !keyword.starts_with("x-");
    let finding = |keyword: &String| {
        let fix = match did_you_mean(keyword, keywords()).trim_start() {
            _ if keyword == "nullable" => "add \"null\" to its \"type\" instead".into(),
            "" => "remove it, or start it with x-".into(),
            suggestion => suggestion.replacen('D', "d", 1),
        };
        let message = match keyword.as_str() {
            "nullable" => "`nullable` is OpenAPI's keyword: driftgate allows null, and most validators do not".into(),
            _ => format!("`{keyword}` is not a JSON Schema keyword, so it checks nothing"),
        };
        // A key in snake case is the form that Google's SDK writes, and is validated.
        let is_typo =
            !keyword.contains('_') && misspelt_keyword(&Value::from_iter([(keyword.as_str(), Value::Null)])).is_some();
        let finding = context.finding("unknown-keyword", context.keyword(keyword), Usage::AnyValue, message, fix);
        LintFinding { level: if is_typo { Level::Error } else { Level::Advice }, ..finding }
    };
    context.value.as_object().into_iter().flat_map(|keywords| keywords.keys()).filter(is_unknown).map(finding).collect()
}

fn unknown_format(context: &LintContext) -> Vec<LintFinding> {
    static OPTIONS: LazyLock<jsonschema::ValidationOptions> = LazyLock::new(jsonschema::options);
    let draft = jsonschema::Draft::default();
    let unknown = context.value["format"].as_str().filter(|format| !OPTIONS.is_known_format(draft, format));
    let finding = |format: &str| {
        let fix = format!("use a known format or a \"pattern\".{}", did_you_mean(format, OPTIONS.known_formats(draft)));
        let message = format!("\"{format}\" is not a known format, so it checks nothing");
        context.finding(
            "unknown-format",
            context.keyword("format"),
            Usage::AnyValue,
            message,
            fix.trim_end_matches('.').into(),
        )
    };
    unknown.map(finding).into_iter().collect()
}

fn dangling_ref(context: &LintContext) -> Vec<LintFinding> {
    let finding = || {
        let message = format!("{} leads nowhere, so no call can pass", context.value["$ref"]);
        LintFinding::overall(
            "dangling-ref",
            &context.keyword("$ref"),
            message,
            "define the target under \"$defs\", or correct the reference",
        )
    };
    context.sub.dangling.then(finding).into_iter().collect()
}

fn invalid_schema(schema: &Schema, others: &[LintFinding]) -> Option<LintFinding> {
    let error = schema.error(true)?;
    let is_told = error.why.starts_with("a $ref") && others.iter().any(|finding| finding.rule == "dangling-ref");
    (!is_told).then(|| {
        LintFinding::overall(
            "invalid-schema",
            &error.path,
            error.why.clone(),
            "correct it: until then no call can pass",
        )
    })
}
