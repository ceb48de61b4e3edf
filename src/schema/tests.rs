use serde_json::{Value, json};

use super::*;

fn schema(value: Value) -> Schema {
    Schema::from_log(value, PatternCache::new())
}

fn closed(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().cloned().collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn findings(value: Value) -> Vec<String> {
    lint::findings(&schema(value))
        .iter()
        .map(|finding| format!("{} {}", finding.rule, finding.path).trim().into())
        .collect()
}

#[test]
fn annotations_and_order_are_not_rules() {
    let plain = json!({"type": "object", "properties": {"title": {"enum": [1, 2]}}, "required": ["a", "b"]});
    let dressed = json!({"required": ["b", "a"], "title": "T", "properties": {"title": {"enum": [2.0, 1], "description": "d"}}, "type": ["object"]});
    assert_eq!(schema(plain.clone()).rules(), schema(dressed).rules());
    let untitled = json!({"type": "object", "required": ["a", "b"]});
    assert_eq!(schema(plain).difference(&schema(untitled)), "/properties");
}

#[test]
fn a_ref_loop_is_unusable_and_recursion_is_not() {
    let looping = json!({"properties": {"a": {"$ref": "#/$defs/x"}}, "$defs": {"x": {"allOf": [{"$ref": "#/$defs/y"}]}, "y": {"$ref": "#/$defs/x"}}});
    assert!(schema(looping).error(true).unwrap().why.contains("$ref loop"));
    assert!(schema(json!({"properties": {"child": {"$ref": "#"}}})).error(true).is_none());
}

#[test]
fn a_tight_schema_has_no_findings() {
    let mut tight = closed(json!({
        "order_id": {"anyOf": [{"$ref": "#/$defs/id"}, {"type": "null"}]},
        "status": {"type": "string", "enum": ["a"]},
        "pay": {"type": "object", "oneOf": [closed(json!({"by": {"const": "card"}})), closed(json!({"by": {"const": "cash"}}))]},
        "counts": {"type": "object", "additionalProperties": {"type": "integer"}},
        "paid": {"type": "string", "format": "date", "x-unit": "day"},
    }));
    tight["$defs"] = json!({"id": {"type": "string", "pattern": "^A"}});
    assert_eq!(findings(tight), [""; 0]);
}

#[test]
fn each_rule_fires_where_it_should() {
    let string = json!({"type": "string"});
    assert_eq!(findings(json!({"properties": {"a": {}}})), ["open-object", "optional-field /properties/a"]);
    let loose =
        closed(json!({"userId": string, "status": string, "price": string, "ids": {"items": string}, "valid": string}));
    assert_eq!(
        findings(loose),
        ["userId", "status", "price", "ids"].map(|name| format!("loose-string /properties/{name}"))
    );
    assert_eq!(
        findings(json!({"properties": {}, "required": ["a"], "additionalProperties": false})),
        ["required-undeclared /required/0"]
    );
    assert_eq!(findings(closed(json!({"a": {"maxLenght": 3}}))), ["unknown-keyword /properties/a/maxLenght"]);
    assert_eq!(findings(closed(json!({"a": {"format": "datetime"}}))), ["unknown-format /properties/a/format"]);
    assert_eq!(findings(closed(json!({"a": {"type": "strng"}}))), ["invalid-schema /properties/a/type"]);
    assert_eq!(findings(closed(json!({"a": {"$ref": "#/$defs/gone"}}))), ["dangling-ref /properties/a/$ref"]);
    assert_eq!(lint::findings(&schema(closed(json!({"a": {"maxLenght": 3}}))))[0].fix, "did you mean `maxLength`?");
}
