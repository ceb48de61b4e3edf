//! Each folder in tests/cases is a small synthetic log with its right answer in expect.json.
//!
//! That has `why`, the `args` of `check`, and its `exit` status. It may have `rows` (some fields of each row, in order),
//! `by_id` (the same by call ID), `totals` (calls by gate), and the patterns `stderr`, `text` and `not_text`.

use std::path::Path;

use regex::Regex;
use serde_json::{Value, json};

use crate::support::*;

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn sorted(values: impl Iterator<Item = Value>) -> Vec<String> {
    let mut texts: Vec<String> = values.map(|value| value.to_string()).collect();
    texts.sort();
    texts
}

/// Where two answers are right, a case writes `{"any": [...]}`.
fn allows(wanted: &Value, found: &Value) -> bool {
    wanted["any"].as_array().map_or(wanted == found, |any| any.contains(found))
}

fn check_row(name: &str, wanted: &Value, row: &Value) {
    let has = |within: &str, key: &str, word: &Value| list(&row[within]).iter().any(|item| item[key] == *word);
    let breach = json!("breach");
    assert!(
        !has("findings", "code", &breach) || list(&wanted["findings"]).contains(&breach),
        "{name}: a false breach in {row}"
    );
    for (field, wanted) in wanted.as_object().unwrap() {
        let is_right = match field.as_str() {
            "fail" => {
                let found = list(&row["fail"]).iter().map(|failure| json!([failure["path"], failure["reason"]]));
                sorted(found) == sorted(list(wanted).iter().cloned())
            }
            "causes" => list(wanted).iter().all(|kind| has("causes", "kind", kind)),
            "not_causes" => !list(wanted).iter().any(|kind| has("causes", "kind", kind)),
            "findings" => list(wanted).iter().all(|code| has("findings", "code", code)),
            "not_findings" => !list(wanted).iter().any(|code| has("findings", "code", code)),
            _ => row.get(field).is_some_and(|found| allows(wanted, found)),
        };
        assert!(is_right, "{name}: {field} should be {wanted} in {row}");
    }
}

fn check_case(folder: &Path) {
    let wanted: Value = serde_json::from_slice(&std::fs::read(folder.join("expect.json")).unwrap()).unwrap();
    let arguments = shell_words::join(list(&wanted["args"]).iter().map(|argument| argument.as_str().unwrap()));
    let [run, text, junit] =
        ["jsonl", "text", "junit"].map(|format| run_in(folder, &format!("check --format {format} {arguments}")));
    let (name, rows) = (&folder.display().to_string(), run.json());
    let known = ["why", "args", "exit", "stderr", "text", "not_text", "totals", "rows", "by_id"];
    assert!(wanted.as_object().unwrap().keys().all(|key| known.contains(&key.as_str())), "{name}: an unknown key");
    let matches =
        |key: &str, text: &str| wanted[key].as_str().map(|pattern| Regex::new(pattern).unwrap().is_match(text));
    assert!(allows(&wanted["exit"], &run.status.into()), "{name}: exit {}: {}", run.status, run.err);
    assert_ne!(matches("stderr", &run.err), Some(false), "{name}: {}", run.err);
    assert_ne!(matches("text", &format!("{}{}", text.out, text.err)), Some(false), "{name}: {}", text.out);
    for report in [&run, &text, &junit] {
        assert_ne!(matches("not_text", &format!("{}{}", report.out, report.err)), Some(true), "{name}: {}", report.out);
    }
    if let Some(totals) = wanted["totals"].as_object() {
        let gates = totals.iter().flat_map(|(gate, count)| vec![json!(gate); count.as_u64().unwrap() as usize]);
        assert_eq!(
            sorted(rows.iter().filter(|row| row["kind"] != "card").map(|row| row["gate"].clone())),
            sorted(gates),
            "{name}"
        );
    }
    assert!(wanted["rows"].is_null() || rows.len() == list(&wanted["rows"]).len(), "{name}: {}", run.out);
    for (place, row) in rows.iter().enumerate() {
        let by_id = row["call_id"].as_str().and_then(|id| wanted["by_id"].get(id));
        check_row(name, wanted["rows"].get(place).or(by_id).unwrap_or(&json!({})), row);
    }
    for id in wanted["by_id"].as_object().into_iter().flat_map(|by_id| by_id.keys()) {
        assert_eq!(rows.iter().filter(|row| row["call_id"] == *id).count(), 1, "{name}: {id}");
    }
}

#[test]
fn every_case_gives_its_answer() {
    let folders: Vec<_> = std::fs::read_dir(root("tests/cases")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!folders.is_empty());
    folders.iter().for_each(|folder| check_case(folder));
}
