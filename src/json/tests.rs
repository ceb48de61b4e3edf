use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::diff::Diff;
use super::outline::Outline;
use super::query::Query;
use super::*;

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn parse(text: &str) -> Document {
    Document::parse(text).unwrap()
}

#[test]
fn faults_say_where_and_whether_more_could_help() {
    for (text, at, is_incomplete) in [
        (r#"{"a":"b"#, 7, true),
        ("[1,", 3, true),
        ("tr", 2, true),
        ("[1,]", 3, false),
        ("01", 1, false),
        (r#""\x""#, 2, false),
        ("{} x", 3, false),
    ] {
        let fault = Document::parse(text).unwrap_err();
        assert_eq!((fault.at, fault.is_incomplete()), (at, is_incomplete), "{text}");
    }
}

#[test]
fn nesting_stops_after_128_levels() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(Document::parse(nested(128)).is_ok());
    assert_eq!(Document::parse(nested(129)).unwrap_err().kind, SyntaxErrorKind::TooDeep);
}

#[test]
fn a_lone_surrogate_reads_as_the_replacement_character() {
    assert_eq!(parse(r#""\ud83d\ude00 \ud83d\u0041 \ude00""#).root().str(), "😀 \u{fffd}A \u{fffd}");
}

#[test]
fn digests_ignore_order_spelling_and_overridden_keys() {
    let digest = |text: &str| parse(text).root().digest();
    assert_eq!(digest(r#"{"a":2,"b":["é"]}"#), digest(r#"{"b":["\u00e9"],"a":1,"a":2.0}"#));
    assert_ne!(digest("[1,2]"), digest("[2,1]"));
    assert_ne!(digest(r#"{"a":1,"b":2}"#), digest(r#"{"a":2,"b":1}"#));
    assert_ne!(digest("1"), digest(r#""1""#));
}

#[test]
fn an_outline_finds_each_line_by_its_pointer() {
    let outline = Outline::new(parse(r#"{"a/b":[1,{"c":2}],"d":{}}"#), false);
    assert_eq!(outline.pointer(4), "/a~1b/1/c");
    assert_eq!(outline.find("/a~1b/1/c"), Ok(4));
    assert_eq!(outline.find("/d/gone"), Err(7));
}

#[test]
fn a_diff_ignores_key_order_and_aligns_arrays() {
    let differences =
        |a: &str, b: &str| Diff::new(Outline::new(parse(a), false), Outline::new(parse(b), false)).differences;
    assert_eq!(differences(r#"{"a":1,"b":2}"#, r#"{"b":2.0,"a":1}"#), 0);
    assert_eq!(differences("[1,2,3,4]", "[0,1,2,3,4]"), 1);
    assert_eq!(differences(r#"[{"a":1,"b":2}]"#, r#"[{"a":1,"b":3}]"#), 1);
}

#[test]
fn a_query_keeps_the_digits_as_logged() {
    let document = parse(r#"{"amount":-49.90}"#);
    assert_eq!(Query::parse("$.amount").unwrap().run(document.root(), &Default::default())[0].json, "-49.90");
    assert_eq!(Query::parse("$.a[").unwrap_err().at, 3);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_path_of_plain_keys_finds_what_the_library_does(keys in proptest::collection::vec("[a-d]", 1..4)) {
        let document = parse(r#"{"a":{"a":1,"a":{"b":1.50,"c":null},"\u0062":[{"a":1}]},"b":"x","c":{"d":{"a":[-0,2]}}}"#);
        let run = |text: String| Query::parse(&text).unwrap().run(document.root(), &Default::default());
        prop_assert_eq!(run(format!("$.{}", keys.join("."))), run(format!("$['{}']", keys.join("']['"))));
    }

    #[test]
    fn any_string_reads_back_as_a_value_and_as_a_key(text in r#"([a-zé😀]{0,40}["\\\n\x01]{0,2}){0,4}"#) {
        let document = parse(&serde_json::json!({ "other": 1, &text: text }).to_string());
        prop_assert_eq!(document.root().get(&text).str(), &*text);
        prop_assert!(document.root().get(&text).is(&text));
    }
}
