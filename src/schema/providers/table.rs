//! The providers' rules as of 2027-01-02, from their manuals, their SDKs and their error messages in public reports.
//! None was tested against a live service.

use serde_json::Value;

use super::Effect::{self, Ignores, MayRefuse, Refuses};
use super::Provider::{self, *};
use super::breaks::RuleCondition::{self, *};
use crate::schema::lint::has_type;

pub(super) struct Rule {
    pub providers: &'static [Provider],
    pub effect: Effect,
    pub test: RuleCondition,
    /// It follows the provider's name, and "refuses" if the rule does that. `{}` stands for what is at fault.
    pub what: &'static str,
    pub fix: &'static str,
}

const fn rule(
    providers: &'static [Provider],
    effect: Effect,
    test: RuleCondition,
    what: &'static str,
    fix: &'static str,
) -> Rule {
    Rule { providers, effect, test, what, fix }
}

const GEMINIS: &[Provider] = &[Gemini, GeminiJsonSchema];
const INTO_DESCRIPTION: &str = "remove it, say it in the description, and validate it in the host";
const USE_JSON_SCHEMA: &str = "remove it, or send the schema as `parametersJsonSchema`";
const OPENAI_FORMATS: &[&str] = &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];
const ANTHROPIC_FORMATS: &[&str] =
    &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid", "uri"];
const NOT_IN_OPENAI_STRICT: &[&str] = &[
    "allOf",
    "oneOf",
    "not",
    "if",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "propertyNames",
    "minProperties",
    "maxProperties",
    "unevaluatedProperties",
    "unevaluatedItems",
    "contains",
    "minContains",
    "maxContains",
    "uniqueItems",
    "contentEncoding",
    "contentMediaType",
    "contentSchema",
    "$anchor",
    "$dynamicAnchor",
    "$dynamicRef",
];
const BOUNDS: &[&str] = &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "maxItems"];
const NOT_IN_GEMINI: &[&str] = &[
    "$schema",
    "$id",
    "$ref",
    "$defs",
    "definitions",
    "const",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "propertyNames",
    "oneOf",
    "allOf",
    "not",
    "if",
    "multipleOf",
    "uniqueItems",
    "patternProperties",
    "prefixItems",
    "examples",
    "deprecated",
    "readOnly",
    "writeOnly",
    "$comment",
    "contentEncoding",
    "contentMediaType",
];

#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    // Names and lists.
    rule(&[Openai, Bedrock], Refuses, Name(|name| is_word(name, "_-", 64)), "the name `{}`", "use at most 64 letters, digits, _ and -"),
    rule(&[Anthropic], Refuses, Name(|name| is_word(name, "_-", 128)), "the name `{}`", "use at most 128 letters, digits, _ and -"),
    rule(GEMINIS, Refuses, Name(|name| is_word(name, "_.:-", 128) && starts_as_identifier(name)), "the name `{}`", "start with a letter or _, and use at most 128 letters, digits, _, ., : and -"),
    rule(&[Mcp], MayRefuse, Name(|name| is_word(name, "_.-", 128)), "the name `{}`", "use at most 128 letters, digits, _, . and -"),
    rule(&[Anthropic], Refuses, RepeatedName, "a second tool named `{}`", "give each tool its own name"),
    rule(&[Mcp], MayRefuse, RepeatedName, "a second tool named `{}`", "give each tool its own name"),
    rule(&[Openai], MayRefuse, MoreToolsThan(128), "more than {} tools", "offer fewer, or defer some"),
    rule(GEMINIS, Refuses, MoreToolsThan(512), "more than {} tools", "offer fewer"),

    // The root.
    rule(&[Openai, OpenaiStrict, Anthropic, GeminiJsonSchema, Bedrock, Mcp], Refuses, Root(lacks_object_type), "a root that lacks \"type\": \"object\"", "make the root an object, and put any other value under a key"),
    rule(&[Openai, OpenaiStrict], Refuses, RootKeywords(&["anyOf", "oneOf", "allOf", "enum", "not"]), "`{}` at the root", "put it under a key"),
    rule(&[Anthropic], Refuses, RootKeywords(&["anyOf", "oneOf", "allOf"]), "`{}` at the root", "put it under a key"),
    rule(&[Anthropic], Refuses, RootKeys(|key| is_word(key, "_.-", 64)), "the top-level key `{}`", "use at most 64 letters, digits, _, . and -"),
    rule(&[Bedrock], MayRefuse, RootKeys(|key| is_word(key, "_.-", 64)), "the top-level key `{}`, for Claude", "use at most 64 letters, digits, _, . and -"),
    rule(&[Gemini], MayRefuse, RootKeys(|key| is_word(key, "_", 64) && starts_as_identifier(key)), "the key `{}`", "start with a letter or _, and use at most 64 letters, digits and _"),

    // OpenAI.
    rule(&[Openai, OpenaiStrict, Gemini], Refuses, Any(|schema| has_type(schema, "array") && schema["items"].is_null()), "an array with no `items`", "add \"items\", to a tuple too"),
    rule(&[Openai], Refuses, Any(|schema| schema["$id"].as_str().is_some_and(|id| id.contains(' '))), "an `$id` with a space", "remove it"),
    rule(&[OpenaiResponses], Ignores, FirstOptionalProperty, "may make this function strict, since it leaves `strict` out, and then fills the optional `{}` with an empty value", "set \"strict\": false, or make it required and nullable"),
    rule(&[OpenaiStrict, AnthropicStrict], Refuses, Any(|schema| is_object(schema) && schema["additionalProperties"] != false), "an object without \"additionalProperties\": false", "add it"),
    rule(&[OpenaiStrict], Refuses, OptionalProperties, "the optional `{}`", "add it to \"required\", and allow null"),
    rule(&[OpenaiStrict], Refuses, UndeclaredRequired, "the required `{}`, which \"properties\" lacks", "describe it, or drop it from \"required\""),
    rule(&[OpenaiStrict], Refuses, FormatsOtherThan(OPENAI_FORMATS), "the format \"{}\"", INTO_DESCRIPTION),
    rule(&[OpenaiStrict, AnthropicStrict, BedrockStrict], Refuses, PatternParts(&["(?=", "(?!", "(?<=", "(?<!"]), "the lookaround {} in a pattern", INTO_DESCRIPTION),
    rule(&[OpenaiStrict], Refuses, Keywords(NOT_IN_OPENAI_STRICT), "`{}`", "remove it, or say the same with anyOf"),
    rule(&[OpenaiStrict], MayRefuse, Keywords(&["patternProperties", "prefixItems", "default"]), "`{}`", INTO_DESCRIPTION),
    rule(&[OpenaiStrict], Refuses, Any(|schema| !schema["items"].is_null() && is_untyped(&schema["items"])), "`items` with no type", "give it a \"type\""),
    rule(&[OpenaiStrict], Refuses, Any(|schema| schema["$ref"].is_string() && schema.as_object().is_some_and(|all| all.keys().any(|key| !key.starts_with('$')))), "other keywords beside `$ref`", "move them into the definition"),
    rule(&[OpenaiStrict], Refuses, Any(|schema| schema["$ref"].as_str().is_some_and(|target| !is_top_level_definition(target))), "a `$ref` to anything but the root or a top-level definition", "move its target into \"$defs\""),
    rule(&[OpenaiStrict], Refuses, Total(|schema| schema["properties"].as_object().map_or(0, |all| all.len()), 5000), "more than {} properties", "split the schema"),
    rule(&[OpenaiStrict], Refuses, Total(|schema| options(schema).len(), 1000), "more than {} enum values in all", "list fewer, and validate the rest in the host"),
    rule(&[OpenaiStrict], Refuses, Any(|schema| options(schema).len() > 250 && options(schema).iter().filter_map(Value::as_str).map(|option| option.chars().count()).sum::<usize>() > 15_000), "an enum of over 250 strings and 15,000 characters", "list fewer"),
    rule(&[OpenaiStrict], Refuses, Total(characters_of_names, 120_000), "more than {} characters of names and options", "shorten them, or split the schema"),
    rule(&[OpenaiStrict], Refuses, NestedDeeperThan(10), "more than {} levels of objects", "flatten it"),

    // Anthropic and Bedrock.
    rule(&[Anthropic], Refuses, Any(|schema| schema["items"].is_array() || schema["required"].is_boolean() || schema["exclusiveMinimum"].is_boolean() || schema["exclusiveMaximum"].is_boolean()), "a form from before JSON Schema 2020-12", "use prefixItems for a tuple, a list for \"required\", and numbers for exclusive bounds"),
    rule(&[AnthropicStrict], Refuses, Recursion, "a recursive schema", "write the levels out, to a fixed depth"),
    rule(&[AnthropicStrict], Refuses, Any(|schema| schema["$ref"].as_str().is_some_and(|target| !target.starts_with('#'))), "a `$ref` to another document", "move its target into \"$defs\""),
    rule(&[AnthropicStrict, BedrockStrict], Refuses, Keywords(&["oneOf"]), "`{}`", "use anyOf"),
    rule(&[AnthropicStrict, BedrockStrict], Refuses, Keywords(BOUNDS), "`{}`", INTO_DESCRIPTION),
    rule(&[AnthropicStrict], Refuses, Keywords(&["not", "minLength", "maxLength", "uniqueItems", "contains"]), "`{}`", INTO_DESCRIPTION),
    rule(&[AnthropicStrict, BedrockStrict], Refuses, Any(|schema| schema["minItems"].as_u64() > Some(1)), "`minItems` above 1", INTO_DESCRIPTION),
    rule(&[AnthropicStrict], Refuses, Any(|schema| options(schema).iter().any(|option| option.is_object() || option.is_array())), "an object or an array in an enum", "use anyOf"),
    rule(&[AnthropicStrict], Refuses, Any(|schema| schema["anyOf"].is_array() && !(schema["type"].is_null() && schema["properties"].is_null())), "`anyOf` beside `type` or `properties`", "move those into each alternative"),
    rule(&[AnthropicStrict], Refuses, Any(has_complex_all_of), "`allOf` with several members, of which one has `$ref`, `anyOf` or `allOf`", "merge them into one schema"),
    rule(&[AnthropicStrict], Refuses, FormatsOtherThan(ANTHROPIC_FORMATS), "the format \"{}\"", INTO_DESCRIPTION),
    rule(&[AnthropicStrict, BedrockStrict], Refuses, PatternParts(&[r"\1", r"\2", r"\k<"]), "the backreference {} in a pattern", INTO_DESCRIPTION),
    rule(&[AnthropicStrict], Refuses, PatternParts(&[r"\b", r"\B"]), "{} in a pattern", INTO_DESCRIPTION),
    rule(&[AnthropicStrict], MayRefuse, Total(optional_count, 24), "more than {} optional parameters", "make some required"),
    rule(&[BedrockStrict], Refuses, Total(optional_count, 24), "more than {} optional parameters", "make some required"),
    rule(&[AnthropicStrict], MayRefuse, Total(|schema| usize::from(schema["anyOf"].is_array() || schema["type"].is_array()), 16), "more than {} unions", "give some parameters one type"),
    rule(&[AnthropicStrict], Ignores, Any(|schema| schema["properties"].as_object().is_some_and(|all| all.values().any(is_keyless_object))), "sends only an empty object for a property here that is an object with no `properties`", "describe its keys, or take it as a string of JSON"),

    // Gemini.
    rule(&[Gemini], Refuses, Keywords(NOT_IN_GEMINI), "`{}` in `parameters`", USE_JSON_SCHEMA),
    rule(&[Gemini], Refuses, Keywords(&["additionalProperties"]), "`{}` in `parameters`, except perhaps on Vertex", USE_JSON_SCHEMA),
    rule(&[Gemini], Refuses, Any(|schema| schema["type"].is_array()), "a list of types in `parameters`", "use one type with \"nullable\", or anyOf"),
    rule(&[Gemini], Refuses, Any(|schema| options(schema).iter().any(|option| !option.is_string())), "an enum of anything but strings in `parameters`", USE_JSON_SCHEMA),
    rule(&[Gemini], Refuses, Any(|schema| options(schema).iter().any(|option| option == "")), "an empty string in an enum", "remove it, and make the key optional"),
    rule(&[Gemini], Refuses, Any(|schema| schema["properties"].is_object() && schema["type"].is_string() && !has_type(schema, "object")), "`properties` on what is not an object", "remove them"),
    rule(&[Gemini], MayRefuse, Any(|schema| schema.is_object() && is_untyped(schema)), "a value with no type in `parameters`", "give it a \"type\""),
    rule(&[Gemini], MayRefuse, FormatsOtherThan(&["enum", "date-time", "int32", "int64", "float", "double"]), "the format \"{}\"", INTO_DESCRIPTION),
    rule(&[GeminiJsonSchema], Ignores, Keywords(&["pattern", "const", "minLength", "maxLength", "exclusiveMinimum", "exclusiveMaximum", "allOf"]), "may not enforce `{}`", "say it in the description too, and validate it in the host"),

    // MCP.
    rule(&[Mcp], MayRefuse, Root(|root| root.as_object().is_some_and(|keywords| keywords.is_empty())), "an empty `inputSchema`", "add \"type\": \"object\""),
    rule(&[Mcp], MayRefuse, Any(has_unusable_header), "an `x-mcp-header` that is no header's name, or is not on a string, an integer or a boolean", "correct it, or clients over HTTP drop the tool"),
];

fn is_word(text: &str, marks: &str, longest: usize) -> bool {
    (1..=longest).contains(&text.len()) && text.chars().all(|each| each.is_ascii_alphanumeric() || marks.contains(each))
}

fn starts_as_identifier(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

/// An empty schema stands for no parameters, which is taken.
fn lacks_object_type(root: &Value) -> bool {
    !root["type"].as_str().is_some_and(|name| name.eq_ignore_ascii_case("object"))
        && root.as_object().is_none_or(|keywords| !keywords.is_empty())
}

fn is_object(schema: &Value) -> bool {
    has_type(schema, "object") || schema["properties"].is_object()
}

fn is_keyless_object(schema: &Value) -> bool {
    has_type(schema, "object") && schema["properties"].as_object().is_none_or(|keys| keys.is_empty())
}

fn is_untyped(schema: &Value) -> bool {
    ["type", "anyOf", "any_of", "oneOf", "allOf", "$ref", "enum", "const"]
        .iter()
        .all(|keyword| schema[keyword].is_null())
}

fn is_top_level_definition(target: &str) -> bool {
    let name = target.strip_prefix("#/$defs/").or(target.strip_prefix("#/definitions/"));
    target == "#" || name.is_some_and(|name| !name.contains('/'))
}

fn options(schema: &Value) -> &[Value] {
    schema["enum"].as_array().map_or(&[], Vec::as_slice)
}

fn characters_of_names(schema: &Value) -> usize {
    let keys = ["properties", "$defs", "definitions"].into_iter().filter_map(|keyword| schema[keyword].as_object());
    let values = options(schema).iter().chain([&schema["const"]]).filter_map(Value::as_str);
    keys.flat_map(|named| named.keys().map(String::as_str)).chain(values).map(|text| text.chars().count()).sum()
}

fn has_complex_all_of(schema: &Value) -> bool {
    let is_complex = |member: &Value| ["$ref", "anyOf", "allOf"].iter().any(|keyword| !member[keyword].is_null());
    schema["allOf"].as_array().is_some_and(|members| members.len() > 1 && members.iter().any(is_complex))
}

fn optional_count(schema: &Value) -> usize {
    let is_required =
        |key: &str| schema["required"].as_array().is_some_and(|names| names.iter().any(|name| name == key));
    schema["properties"].as_object().map_or(0, |all| all.keys().filter(|key| !is_required(key)).count())
}

fn has_unusable_header(schema: &Value) -> bool {
    let is_plain = ["string", "integer", "boolean"].iter().any(|name| has_type(schema, name));
    let is_token = |name: &Value| name.as_str().is_some_and(|name| is_word(name, "!#$%&'*+-.^_`|~", usize::MAX));
    schema.get("x-mcp-header").is_some_and(|name| !is_token(name) || !is_plain)
}
