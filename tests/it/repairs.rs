//! Causes, and repairs that keep what the model meant.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::support::*;

fn closed(properties: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

/// The causes of a call to `name`, each as its kind, path and message, and its repair.
fn diagnose_call(schema: &Value, name: &str, arguments: Value) -> (Vec<[String; 3]>, Value) {
    let mut session = session("s");
    session["agent"]["tools"][0]["parameters"] = schema.clone();
    let store = load(lines(&[session, with(call(1, arguments), json!({"name": name}))]));
    let store = store.read();
    let causes = store.row(0).verdict().causes.iter();
    let causes = causes.map(|cause| [cause.kind.word(), &cause.path, &cause.message].map(String::from)).collect();
    (causes, store.row(0).repair().map_or(Value::Null, |repair| serde_json::from_str(&repair).unwrap()))
}

#[track_caller]
fn assert_repair(schema: &Value, arguments: Value, kinds: &str, repair: Value) {
    let (causes, found) = diagnose_call(schema, "ship", arguments.clone());
    let found_kinds: Vec<&str> = causes.iter().map(|[kind, ..]| kind.as_str()).collect();
    assert_eq!((found_kinds.join(" "), found), (kinds.into(), repair), "{arguments}: {causes:?}");
}

#[test]
fn lists_in_other_shapes() {
    let of = |items: Value| closed(json!({"a": {"type": "array", "items": items}}), &["a"]);
    let (strings, numbers) = (of(json!({"type": "string"})), of(json!({"type": "integer"})));
    assert_repair(&strings, json!({"a": "red,big"}), "list-shape", json!({"a": ["red", "big"]}));
    assert_repair(&strings, json!({"a": "Paris, France"}), "list-shape", Value::Null);
    assert_repair(&strings, json!({"a": {"1": "y", "0": "x"}}), "list-shape", json!({"a": ["x", "y"]}));
    assert_repair(&strings, json!({"a": {"0": "x", "5": "y"}}), "list-shape", Value::Null);
    assert_repair(&strings, json!({"a": ""}), "bad-value", Value::Null);
    assert_repair(&numbers, json!({"a": "1, 2"}), "list-shape scalar-type scalar-type", json!({"a": [1, 2]}));
    assert_repair(&numbers, json!({"a": "many"}), "bad-value", Value::Null);
    let nullable = closed(json!({"a": {"anyOf": [strings["properties"]["a"], {"type": "null"}]}}), &[]);
    assert_repair(&nullable, json!({"a": "x"}), "list-shape", json!({"a": ["x"]}));
}

#[test]
fn paths_as_keys() {
    let schema = closed(json!({"to": closed(json!({"city": {}, "tags": {"type": "array"}}), &["city"])}), &["to"]);
    assert_repair(&schema, json!({"to[city]": "Oslo"}), "flattened", json!({"to": {"city": "Oslo"}}));
    let numbered = json!({"to.city": 1, "to.tags.0": 2});
    assert_repair(&schema, numbered, "flattened list-shape", json!({"to": {"city": 1, "tags": [2]}}));
    assert_repair(&schema, json!({"to": {"city": "Rome"}, "to.city": "Oslo"}), "flattened", Value::Null);
}

#[test]
fn echoed_schemas() {
    let schema = closed(json!({"city": {"type": "string"}}), &["city"]);
    assert_repair(&schema, json!({"city": {"type": "string"}}), "schema-echo", Value::Null);
    assert_repair(&schema, json!({"properties": {"city": {"type": "string"}}}), "schema-echo", Value::Null);
    let laid_out = json!({"type": "object", "properties": {"city": "Oslo"}, "required": ["city"]});
    assert_repair(&schema, laid_out, "schema-echo", json!({"city": "Oslo"}));
}

#[test]
fn markup_in_values_and_names() {
    let schema = closed(json!({"note": {"type": "string"}, "days": {"type": "integer"}}), &["note", "days"]);
    let meant = json!({"note": "hi", "days": 3});
    for note in ["hi\n</parameter>\n<parameter=days>\n3\n</parameter>", "hi</note><days>3</days>"] {
        assert_repair(&schema, json!({"note": note}), "markup", meant.clone());
    }
    assert_repair(&schema, json!({"note": "<b>hi</b><i>3</i>"}), "missing-key", Value::Null);
    let tagged = "ship<arg_key>note</arg_key><arg_value>hi</arg_value><arg_key>days</arg_key><arg_value>3</arg_value>";
    for name in [r#"ship({"note": "hi", "days": 3})"#, "ship(note='hi', days=3)", tagged] {
        for arguments in [json!({}), json!("")] {
            let (causes, repair) = diagnose_call(&schema, name, arguments);
            assert_eq!((&*causes[0][0], &repair), ("markup", &meant), "{name}");
        }
    }
}

#[test]
fn a_repair_makes_one_guess_and_drops_nothing_that_has_a_place() {
    let pair = |key: &str| closed(json!({key: {"type": "string"}}), &[key]);
    let two = closed(json!({"from": pair("city"), "to": pair("city")}), &["from", "to"]);
    let one_guess = json!({"from": {"place": "a"}, "to": {"city": "b"}});
    assert_repair(&two, one_guess, "wrong-key", json!({"from": {"city": "a"}, "to": {"city": "b"}}));
    assert_repair(&two, json!({"from": {"place": "a"}, "to": {"town": "b"}}), "wrong-key wrong-key", Value::Null);

    let optional = closed(json!({"city": {}}), &[]);
    let one_place = closed(json!({"to": optional, "id": {}}), &[]);
    assert_repair(&one_place, json!({"to": {}, "city": 1}), "wrapper", json!({"to": {"city": 1}}));
    assert_repair(&one_place, json!({"to": {"id": 1}}), "wrapper", json!({"to": {}, "id": 1}));
    assert_repair(
        &closed(json!({"from": optional, "to": optional}), &[]),
        json!({"city": 1}),
        "invented-key",
        Value::Null,
    );

    let union = closed(json!({"a": {"anyOf": [pair("open"), pair("delete")]}}), &["a"]);
    assert_eq!(diagnose_call(&union, "ship", json!({"a": {"launch": "x"}})).1, Value::Null);
    assert_eq!(diagnose_call(&union, "ship", json!({"a": {"open": "x", "delete": "y"}})).1, Value::Null);
}

#[test]
fn no_repair_changes_a_values_meaning() {
    let one = |key: &str, rule: Value| closed(json!({key: rule}), &[key]);
    for (sent, declared) in
        [("disabled", "enabled"), ("exclude", "include"), ("timeout_s", "timeout_ms"), ("no_cache", "cache")]
    {
        assert_repair(&one(declared, json!({})), json!({sent: 5}), "wrong-key", Value::Null);
    }
    let with_options = closed(json!({"options": closed(json!({"dryRun": {}}), &[])}), &[]);
    assert_repair(&with_options, json!({"dry_run": true}), "invented-key", Value::Null);
    for sent in ["-created", "Ireland"] {
        assert_repair(&one("a", json!({"enum": ["created", "Iceland"]})), json!({"a": sent}), "bad-value", Value::Null);
    }
    for sent in ["1,200", "*.{ts,tsx}", "https://shop.test/?ids=1,2", "a.py\nb.py"] {
        assert_repair(&one("a", json!({"type": "array"})), json!({"a": sent}), "list-shape", Value::Null);
    }
}

#[test]
fn text_that_repeats_or_leaks() {
    let schema = closed(json!({"a": {}}), &["a"]);
    assert_repair(&schema, json!(r#"{"a": {"a": {"b"{"a": {"b": 1}}"#), "stream", json!({"a": {"b": 1}}));
    assert_repair(&schema, json!(format!(r#"{{"a": "{}"#, "and so on, ".repeat(40))), "runaway", Value::Null);
    assert_repair(&schema, json!(r#"{"a": "and so on, and so on, "#), "truncated", Value::Null);
    assert_repair(&schema, json!(r#"{"a": "it ends </think> here"#), "truncated", Value::Null);
    assert_repair(&schema, json!(r#"maybe {"a": 0}</think>{"a": 1}"#), "prose", json!({"a": 1}));
    assert_repair(&schema, json!(r#"{"a": "C:\users\new"}"#), "almost-json", json!({"a": r"C:\users\new"}));
    assert_repair(&schema, json!(r#"{"a": "see Work\Docs\new"}"#), "almost-json", Value::Null);
}

#[test]
fn a_bad_date_says_what_is_wrong() {
    let table = [
        ("date-time", "2027-01-02T10:00:00", "no offset"),
        ("date-time", "2027-01-02", "no time"),
        ("date-time", "2027-01-02 10:00:00Z", "needs T"),
        ("date-time", "2027-01-02T10:00Z", "no seconds"),
        ("date-time", "2027-01-02T10:00:00+0100", "its offset"),
        ("date-time", "2027-02-30T10:00:00Z", "no such day"),
        ("date", "2027-01-02T10:00:00Z", "has a time"),
        ("date", "Feb 2027", "YYYY-MM-DD"),
        ("time", "10:00:00", "no offset"),
    ];
    for (format, text, wanted) in table {
        let (causes, _) = diagnose_call(&closed(json!({"a": {"format": format}}), &[]), "ship", json!({"a": text}));
        assert!(causes[0][2].contains(wanted), "{text}: {causes:?}");
    }
}

/// Objects whose keys are the schema's, near misses, wrappers and paths. Each leaf is null, until it is given a value.
fn shapes() -> impl Strategy<Value = Value> {
    let keys =
        ["name", "Name", "title", "tags", "tag", "to", "city", "to.city", "input", "item", "0", "open", "close", "act"];
    Just(Value::Null).prop_recursive(3, 8, 3, move |inner| {
        prop_oneof![
            4 => btree_map(select(keys.to_vec()), inner.clone(), 1..4).prop_map(Value::from_iter),
            1 => vec(inner, 1..3).prop_map(Value::from),
        ]
    })
}

/// Gives each leaf a value of its own, and returns those.
fn fill(value: &mut Value, leaves: &mut Vec<String>) {
    match value {
        Value::Object(members) => members.values_mut().for_each(|member| fill(member, leaves)),
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, leaves)),
        leaf => {
            *leaf = format!("v{}", leaves.len()).into();
            leaves.push(leaf.to_string());
        }
    }
}

/// The JSON text of every value under a key with this name.
fn under_key(value: &Value, name: &str) -> String {
    match value {
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| if key == name { member.to_string() } else { under_key(member, name) })
            .collect(),
        Value::Array(items) => items.iter().map(|item| under_key(item, name)).collect(),
        _ => String::new(),
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn a_repair_keeps_every_value_unless_a_cause_drops_it(mut sent in shapes(), is_name_required: bool) {
        let text = json!({"type": "string"});
        let branch = |key: &str| closed(json!({key: text}), &[key]);
        let properties = json!({
            "name": text, "tags": {"type": "array", "items": text}, "to": closed(json!({"city": text}), &[]),
            "act": {"anyOf": [branch("open"), branch("close")]},
        });
        let mut leaves = Vec::new();
        fill(&mut sent, &mut leaves);
        let (causes, repair) = diagnose_call(&closed(properties, &["name"][..usize::from(is_name_required)]), "ship", sent.clone());
        let dropped_keys = causes.iter().filter(|[kind, ..]| kind == "invented-key").filter_map(|[_, path, _]| path.rsplit('/').next());
        // A key may have been sent as part of a path.
        let dropped: String = dropped_keys.flat_map(|key| [under_key(&sent, key), under_key(&sent, &format!("to.{key}"))]).collect();
        for leaf in leaves.iter().filter(|_| !repair.is_null()) {
            prop_assert!(repair.to_string().contains(leaf) || dropped.contains(leaf), "{sent} lost {leaf} in {repair}: {causes:?}");
        }
    }
}
