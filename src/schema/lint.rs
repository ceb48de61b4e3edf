//! Where a schema is too loose to be a gate.

use std::sync::LazyLock;

use serde_json::Value;

use super::rules::keywords;
use super::{Schema, Shape, Sub};
use crate::json::{Node, pointer};
use crate::text::{did_you_mean, words};

/// How to tell that a value used a gap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Usage {
    UndeclaredKey,
    Omits(String),
    Sends(String),
    AnyValue,
}

#[derive(Clone, Debug)]
pub struct Gap {
    pub rule: &'static str,
    /// Where it is in the schema.
    pub path: String,
    pub message: String,
    pub fix: String,
    /// The subschema whose values can use it.
    pub sub: usize,
    pub usage: Usage,
}

impl Gap {
    /// A gap that every call goes through.
    pub fn overall(rule: &'static str, path: &str, message: String, fix: &str) -> Self {
        Self { rule, path: path.into(), message, fix: fix.into(), sub: 0, usage: Usage::AnyValue }
    }

    pub fn is_used_by(&self, shape: &Shape, group: &[usize], value: Node) -> bool {
        group.contains(&self.sub)
            && match &self.usage {
                Usage::UndeclaredKey if shape.subs[self.sub].properties.is_none() => value.members().next().is_some(),
                Usage::UndeclaredKey => shape.undeclared(group, value).next().is_some(),
                Usage::Omits(key) => value.is_object() && !value.get(key).exists(),
                Usage::Sends(key) => value.get(key).is_set(),
                Usage::AnyValue => true,
            }
    }
}

/// One subschema, with all that a rule may ask of it.
struct Site<'a> {
    schema: &'a Schema,
    index: usize,
    sub: &'a Sub,
    value: &'a Value,
    /// It and the subschemas that hold whenever it does.
    company: Vec<&'a Sub>,
}

type Rule = fn(&Site) -> Vec<Gap>;

const RULES: &[Rule] =
    &[open_object, optional_field, loose_string, required_undeclared, unknown_keyword, unknown_format, dangling_ref];

/// The names of all rules. The last two need a tool's neighbours, so `review` applies them.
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
];

pub fn gaps(schema: &Schema) -> Vec<Gap> {
    let shape = schema.shape();
    let mut holders = vec![Vec::new(); shape.subs.len()];
    for (index, sub) in shape.subs.iter().enumerate() {
        sub.same.iter().chain(&sub.branches).for_each(|held| holders[*held].push(index));
    }
    let mut gaps = Vec::new();
    for (index, sub) in shape.subs.iter().enumerate() {
        let around = Shape::closure(index, |sub| holders[sub].iter().copied());
        let company =
            around.into_iter().flat_map(|sub| Shape::closure(sub, |sub| shape.subs[sub].same.iter().copied()));
        let value = schema.document().pointer(&sub.pointer).unwrap_or(&Value::Null);
        let site = Site { schema, index, sub, value, company: company.map(|sub| &shape.subs[sub]).collect() };
        gaps.extend(RULES.iter().flat_map(|rule| rule(&site)));
    }
    invalid_schema(schema, &gaps).into_iter().chain(gaps).collect()
}

impl Site<'_> {
    fn gap(&self, rule: &'static str, path: String, usage: Usage, message: String, fix: String) -> Gap {
        Gap { rule, path, message, fix, sub: self.index, usage }
    }

    fn keyword(&self, keyword: &str) -> String {
        pointer::join(&self.sub.pointer, keyword)
    }

    fn properties(&self) -> impl Iterator<Item = &(String, usize)> {
        self.sub.properties.iter().flatten().filter(|_| !self.sub.is_test)
    }

    fn group(&self, sub: usize) -> impl Iterator<Item = &Sub> + Clone {
        let shape = self.schema.shape();
        shape.group(sub).iter().map(|sub| &shape.subs[*sub])
    }
}

fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name || schema["type"].as_array().is_some_and(|types| types.iter().any(|each| each == name))
}

fn open_object(site: &Site) -> Vec<Gap> {
    let shape = site.schema.shape();
    let is_shut = |sub: &Sub| sub.closed || sub.rules_other_keys;
    let every_branch_is_shut =
        !site.sub.branches.is_empty() && site.sub.branches.iter().all(|branch| site.group(*branch).any(is_shut));
    // An object that only hands over to others is reported at those.
    let defers = site.sub.properties.is_none()
        && site.group(site.index).chain(site.company.iter().copied()).any(|sub| sub.properties.is_some());
    let is_object = site.sub.properties.is_some()
        || has_type(site.value, "object")
        || (site.index == 0 && shape.group(0).len() == 1 && site.value["type"].is_null());
    let is_listed = !site.value["enum"].is_null() || !site.value["const"].is_null();
    if !is_object
        || is_listed
        || site.sub.is_test
        || defers
        || every_branch_is_shut
        || site.company.iter().any(|sub| is_shut(sub))
    {
        return Vec::new();
    }
    let keyword =
        if site.company.iter().filter(|sub| sub.properties.is_some()).any(|sub| sub.pointer != site.sub.pointer) {
            "unevaluatedProperties"
        } else {
            "additionalProperties"
        };
    let message = "the object accepts keys that it does not declare".into();
    vec![site.gap(
        "open-object",
        site.sub.pointer.clone(),
        Usage::UndeclaredKey,
        message,
        format!("add \"{keyword}\": false"),
    )]
}

fn optional_field(site: &Site) -> Vec<Gap> {
    let shape = site.schema.shape();
    let is_optional = |(name, sub): &&(String, usize)| {
        !site.company.iter().any(|sub| sub.required.contains(name))
            && site.schema.document().pointer(&shape.subs[*sub].pointer) != Some(&Value::Bool(false))
    };
    let gap = |(name, sub): &(String, usize)| {
        let fix = format!("add \"{name}\" to \"required\", and allow null if it may be empty");
        site.gap(
            "optional-field",
            shape.subs[*sub].pointer.clone(),
            Usage::Omits(name.clone()),
            format!("`{name}` may be left out"),
            fix,
        )
    };
    site.properties().filter(is_optional).map(gap).collect()
}

fn loose_string(site: &Site) -> Vec<Gap> {
    let gap = |(name, sub): &(String, usize)| {
        let document = site.schema.document();
        let mut parts: Vec<&Value> = site.group(*sub).filter_map(|sub| document.pointer(&sub.pointer)).collect();
        let words = words(name);
        let (what, fix) = match words.last()?.as_str() {
            "id" | "uuid" | "guid" | "sku" => ("an ID with no pattern or format", "add a \"pattern\" or a \"format\""),
            "ids" => {
                let items = site.group(*sub).find_map(|list| list.items.first())?;
                parts = site.group(*items).filter_map(|sub| document.pointer(&sub.pointer)).collect();
                ("a list of IDs with no pattern or format", "add a \"pattern\" or a \"format\" to its items")
            }
            "status" | "state" if words.len() > 1 || name != "state" => {
                ("a status with no enum", "list its values in an \"enum\"")
            }
            "amount" | "price" | "total" | "cost" | "balance" | "fee" | "cents" => {
                ("an amount as a bare string", "make it an integer of cents, or add a \"pattern\"")
            }
            _ => return None,
        };
        let is_bound =
            |part: &&Value| ["pattern", "format", "enum", "const"].iter().any(|keyword| !part[keyword].is_null());
        let path = site.schema.shape().subs[*sub].pointer.clone();
        (parts.iter().any(|part| has_type(part, "string")) && !parts.iter().any(is_bound)).then(|| {
            site.gap("loose-string", path, Usage::Sends(name.clone()), format!("`{name}` is {what}"), fix.into())
        })
    };
    site.properties().filter_map(gap).collect()
}

fn required_undeclared(site: &Site) -> Vec<Gap> {
    let subs = || site.company.iter().copied().chain(site.group(site.index));
    let declared = || subs().flat_map(Sub::keys);
    let gap = |(place, name): (usize, &String)| {
        let message = format!("`{name}` is required, and \"properties\" does not describe it");
        let fix =
            format!("describe it in \"properties\", or drop it from \"required\".{}", did_you_mean(name, declared()));
        site.gap(
            "required-undeclared",
            format!("{}/{place}", site.keyword("required")),
            Usage::Sends(name.clone()),
            message,
            fix.trim_end_matches('.').into(),
        )
    };
    let is_undeclared = |name: &str| {
        !site.sub.is_test && !subs().any(|sub| sub.rules_other_keys) && !declared().any(|known| known == name)
    };
    site.sub.required.iter().enumerate().filter(|(_, name)| is_undeclared(name)).map(gap).collect()
}

fn unknown_keyword(site: &Site) -> Vec<Gap> {
    let is_unknown = |keyword: &&String| !keywords().any(|known| known == *keyword) && !keyword.starts_with("x-");
    let gap = |keyword: &String| {
        let fix = match did_you_mean(keyword, keywords()).trim_start() {
            _ if keyword == "nullable" => "add \"null\" to its \"type\" instead".into(),
            "" => "remove it, or start it with x-".into(),
            suggestion => suggestion.replacen('D', "d", 1),
        };
        let message = format!("`{keyword}` is not a JSON Schema keyword, so it checks nothing");
        site.gap("unknown-keyword", site.keyword(keyword), Usage::AnyValue, message, fix)
    };
    site.value.as_object().into_iter().flat_map(|keywords| keywords.keys()).filter(is_unknown).map(gap).collect()
}

fn unknown_format(site: &Site) -> Vec<Gap> {
    static OPTIONS: LazyLock<jsonschema::ValidationOptions> = LazyLock::new(jsonschema::options);
    let draft = jsonschema::Draft::default().detect(site.schema.document());
    let unknown = site.value["format"].as_str().filter(|format| !OPTIONS.is_known_format(draft, format));
    let gap = |format: &str| {
        let fix = format!("use a known format or a \"pattern\".{}", did_you_mean(format, OPTIONS.known_formats(draft)));
        let message = format!("\"{format}\" is not a known format, so it checks nothing");
        site.gap("unknown-format", site.keyword("format"), Usage::AnyValue, message, fix.trim_end_matches('.').into())
    };
    unknown.map(gap).into_iter().collect()
}

fn dangling_ref(site: &Site) -> Vec<Gap> {
    let gap = || {
        let message = format!("{} leads nowhere, so no call can be checked", site.value["$ref"]);
        Gap::overall(
            "dangling-ref",
            &site.keyword("$ref"),
            message,
            "define the target under \"$defs\", or correct the reference",
        )
    };
    site.sub.dangling.then(gap).into_iter().collect()
}

fn invalid_schema(schema: &Schema, others: &[Gap]) -> Option<Gap> {
    let unusable = schema.validator(true).err()?;
    let is_told = unusable.why.starts_with("a $ref") && others.iter().any(|gap| gap.rule == "dangling-ref");
    (!is_told).then(|| {
        Gap::overall(
            "invalid-schema",
            &unusable.path,
            unusable.why.clone(),
            "correct it: until then every call is unchecked",
        )
    })
}
