use serde_json::{Value, json};

use super::*;

fn verdict(schema: &Value, text: &str) -> Verdict {
    let schema = &Schema::from_log(schema.clone(), Default::default());
    let instance =
        Instance { text, target: Target::Arguments, may_be_wrapped: false, delivery: Delivery::Whole, formats: true };
    validate(instance, Expectation::Schema(schema), &mut Tape::default())
}

/// A closed object with one key, `a`.
fn holding(schema: Value) -> Value {
    json!({"type": "object", "properties": {"a": schema}, "required": ["a"], "additionalProperties": false})
}

fn failures(schema: Value, value: Value) -> Vec<String> {
    verdict(&schema, &value.to_string())
        .failures
        .iter()
        .map(|failure| format!("{} {}", failure.path, failure.reason))
        .collect()
}

/// The kinds of cause, and the repair.
#[track_caller]
fn assert_explained(schema: &Value, text: &str, kinds: &[&str], repair: Option<Value>) {
    let verdict = verdict(schema, text);
    assert_eq!(verdict.causes.iter().map(|cause| cause.kind.word()).collect::<Vec<_>>(), kinds, "{text}");
    assert_eq!(verdict.repair.map(|repair| serde_json::from_str::<Value>(&repair).unwrap()), repair, "{text}");
}

#[test]
fn each_key_at_fault_has_its_own_path() {
    assert_eq!(
        failures(json!({"additionalProperties": false}), json!({"x": 1, "y": 2})),
        ["/x additionalProperties", "/y additionalProperties"]
    );
    assert_eq!(failures(json!({"unevaluatedProperties": false}), json!({"x": 1})), ["/x unevaluatedProperties"]);
    assert_eq!(failures(json!({"dependentRequired": {"x": ["y"]}}), json!({"x": 1})), ["/y dependentRequired"]);
    assert_eq!(failures(json!({"propertyNames": {"maxLength": 1}}), json!({"a/b": 1})), ["/a~1b propertyNames"]);
    assert_eq!(failures(json!({"allOf": [{"required": ["x"]}, {"required": ["x"]}]}), json!({})), ["/x required"]);
}

#[test]
fn a_union_reports_the_one_branch_that_fits() {
    let nullable = holding(json!({"anyOf": [{"enum": ["x"]}, {"type": "null"}]}));
    assert_eq!(failures(nullable.clone(), json!({"a": "y"})), ["/a enum"]);
    assert_eq!(failures(nullable, json!({"a": 7})), ["/a anyOf"]);
    assert_eq!(failures(holding(json!({"oneOf": [{"minimum": 1}, {"maximum": 9}]})), json!({"a": 5})), ["/a oneOf"]);
}

#[test]
fn a_repeated_key_fails_at_any_depth_and_the_last_is_validated() {
    let verdict =
        verdict(&holding(json!({"items": holding(json!({"type": "integer"}))})), r#"{"a":[{"a":"x","\u0061":1}]}"#);
    assert_eq!(
        verdict.failures.iter().map(|failure| (failure.general_path(), failure.reason.word())).collect::<Vec<_>>(),
        [("/a/*/a", "duplicateKey")]
    );
}

#[test]
fn repairs_work_under_unions_and_uncover_each_other() {
    let tagged = |tag: &str| json!({"properties": {"by": {"const": tag}, "n": {"type": "integer"}}, "additionalProperties": false});
    let union = holding(json!({"oneOf": [tagged("card"), tagged("cash")]}));
    assert_explained(
        &union,
        r#"{"a":{"by":"CASH","n":"2"}}"#,
        &["near-enum", "scalar-type"],
        Some(json!({"a": {"by": "cash", "n": 2}})),
    );
    let list = holding(json!({"anyOf": [{"type": "array", "items": {"type": "boolean"}}, {"type": "null"}]}));
    assert_explained(
        &list,
        r#"{'input': {'a': '["true"]'}}"#,
        &["almost-json", "wrapper", "stringified", "scalar-type"],
        Some(json!({"a": [true]})),
    );
}

#[test]
fn a_repair_never_invents_or_alters_a_value() {
    assert_explained(&holding(json!({"enum": ["v1", "plan"]})), r#"{"a":"v2"}"#, &["bad-value"], None);
    assert_explained(&holding(json!({"enum": ["cart", "card"]})), r#"{"a":"carp"}"#, &["bad-value"], None);
    assert_explained(&holding(json!({"type": "integer"})), r#"{"a":null}"#, &["bad-value"], None);
    assert_explained(
        &holding(json!({"type": "integer", "minimum": 9})),
        r#"{"a":"2"}"#,
        &["scalar-type", "bad-value"],
        None,
    );
    assert_explained(&holding(json!({})), r#"{"a":1}{"a":2}"#, &["concatenated"], None);
    assert_explained(&holding(json!({})), "{'a': 1", &["truncated"], None);
    assert_explained(&holding(json!({})), r#"{"a":123456789012345678901234567890,"b":1}"#, &["invented-key"], None);
    assert_explained(
        &holding(json!({"type": "string"})),
        r#"{"a":49.90}"#,
        &["scalar-type"],
        Some(json!({"a": "49.90"})),
    );
}

#[test]
fn an_unrelated_key_is_not_a_misnamed_one() {
    assert_explained(&holding(json!({"type": "string"})), r#"{"refund":true}"#, &["missing-key", "invented-key"], None);
    assert_explained(&holding(json!({"type": "string"})), r#"{"text":"x"}"#, &["wrong-key"], Some(json!({"a": "x"})));
}

#[test]
fn talk_about_markup_is_no_oddity() {
    let markup = |text: &str| verdict(&holding(json!({})), &json!({"a": text}).to_string()).value_warnings.is_some();
    assert!(markup("Done.</parameter>\n<parameter name=\"b\">x"));
    assert!(!markup("Models write `<tool_call>` here, and <b>bold</b>."));
    assert!(written_calls::call_in_text("The <tool_call> tag is a marker.").is_none());
    assert_eq!(written_calls::call_in_text("<function=ship>{}</function>").unwrap().tool, "ship");
}

#[test]
fn nullable_allows_null_beside_any_keyword() {
    let string = json!({"type": "string"});
    let reference = json!({"$ref": "#/$defs/text"});
    let schemas = [
        json!({"type": "string", "enum": ["x"]}),
        json!({"const": "x"}),
        reference.clone(),
        json!({"allOf": [reference]}),
        json!({"oneOf": [string, {"type": "array"}]}),
    ];
    for mut schema in schemas {
        schema["nullable"] = true.into();
        let mut schema = holding(schema);
        schema["$defs"] = json!({"text": string});
        let gates = ["null", "\"x\"", "7"].map(|value| verdict(&schema, &format!("{{\"a\":{value}}}")).gate);
        assert_eq!(gates, [Gate::Pass, Gate::Pass, Gate::Fail], "{schema}");
    }
}

#[test]
fn patterns_mean_what_they_mean_in_javascript() {
    let cases = [
        (r"^[\w-.]+$", "a-b.c", "a,b"),
        (r"^[.-\d]+$", "1-.", "/"),
        (r"^\<a\_b\>\:$", "<a_b>:", "a_b:"),
        (r"^{a}x{2}]$", "{a}xx]", "axx"),
        (r"^[a[&&b]+$", "[&a", "c"),
        (r"^[^]a{,2}$", "\na{,2}", "\naa"),
        (r"^\p{L}+$", "é", "1"),
    ];
    for (pattern, good, bad) in cases {
        let of = |text: &str| verdict(&holding(json!({"pattern": pattern})), &json!({"a": text}).to_string());
        assert_eq!((of(good).gate, of(bad).gate), (Gate::Pass, Gate::Fail), "{pattern}");
        assert!(of(bad).failures[0].message.ends_with(pattern));
    }
}

#[test]
fn keywords_of_older_drafts_keep_their_meaning() {
    let positive = holding(json!({"minimum": 0, "exclusiveMinimum": true, "maximum": null}));
    assert_eq!(failures(positive.clone(), json!({"a": 0})), ["/a exclusiveMinimum"]);
    assert_eq!(verdict(&positive, r#"{"a":1}"#).gate, Gate::Pass);
    assert_eq!(failures(json!({"properties": {"a": {"required": true}}}), json!({})), ["/a required"]);
    assert_eq!(failures(holding(json!({"items": [{"type": "null"}]})), json!({"a": [1, 2]})), ["/a/0 type"]);
}

#[test]
fn a_rule_that_cannot_be_compiled_leaves_the_others_working() {
    for broken in [json!({"pattern": "("}), json!({"type": "str"}), json!({"$ref": "#/gone"}), json!("string")] {
        let schema = holding(broken.clone());
        assert_eq!(failures(schema.clone(), json!({"a": 1, "b": 2})), ["/b additionalProperties"], "{broken}");
        assert!(verdict(&schema, r#"{"a":1}"#).undecided.is_some(), "{broken}");
        for inverted in [json!({"not": broken}), json!({"oneOf": [broken, {"type": "integer"}]})] {
            assert_eq!(verdict(&holding(inverted), r#"{"a":1}"#).gate, Gate::Unchecked, "{broken}");
        }
    }
}

#[test]
fn nan_and_infinity_are_not_json_in_arguments() {
    for text in [r#"{"a":NaN}"#, r#"{"a":[-Infinity]}"#] {
        assert_eq!(verdict(&holding(json!({})), text).failures[0].reason, Reason::Json);
    }
}

#[test]
fn a_bad_leaf_deep_in_a_recursive_tagged_union_fails_at_the_leaf() {
    let node = json!({"$ref": "#/$defs/node"});
    let group =
        |tag: Value| json!({"type": "object", "properties": {"of": {"items": node}, "op": tag}, "required": ["op"]});
    let mut branches: Vec<Value> = ["and", "or", "not", "xor"].map(|op| group(json!({"const": op}))).into();
    branches.push(group(json!({"enum": ["all", "any"]})));
    branches.push(json!({"properties": {"op": {"const": "is"}, "value": {"type": "integer"}}}));
    let named = (0..branches.len()).map(|number| json!({"$ref": format!("#/$defs/kinds/anyOf/{number}")}));
    for (union, leaf_schema) in
        [(json!({"anyOf": branches}), "node"), (json!({"oneOf": named.collect::<Value>()}), "kinds")]
    {
        let mut schema = json!({"$ref": "#/$defs/node", "$defs": {"node": union}});
        if leaf_schema == "kinds" {
            schema["$defs"]["kinds"] = json!({"anyOf": branches});
        }
        let tree = |leaf: Value| {
            (0..30).fold(json!({"op": "is", "value": leaf}), |inner, _| json!({"of": [inner], "op": "xor"})).to_string()
        };
        assert_eq!(verdict(&schema, &tree(json!(1))).gate, Gate::Pass);
        let failed = verdict(&schema, &tree(json!("1")));
        assert_eq!(
            failed.failures.iter().map(|failure| &failure.path).collect::<Vec<_>>(),
            [&("/of/0".repeat(30) + "/value")]
        );
        assert_eq!(failed.failures[0].schema_path, Some(format!("/$defs/{leaf_schema}/anyOf/5/properties/value/type")));
        assert_eq!(failed.repair, Some(tree(json!(1))));
    }
}
