//! Each folder in tests/cases is a small synthetic log with its right answer in expect.json.

use serde_json::{Value, json};

use crate::support::*;

fn sorted(values: impl Iterator<Item = Value>) -> Vec<String> {
    let mut texts: Vec<String> = values.map(|value| value.to_string()).collect();
    texts.sort();
    texts
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn is_right(field: &str, wanted: &Value, row: &Value) -> bool {
    let has = |within: &str, key: &str, word: &Value| list(&row[within]).iter().any(|item| item[key] == *word);
    match field {
        "fail" => {
            sorted(list(&row["fail"]).iter().map(|failure| json!([failure["path"], failure["reason"]])))
                == sorted(list(wanted).iter().cloned())
        }
        "causes" => list(wanted).iter().all(|kind| has("causes", "kind", kind)),
        "findings" => list(wanted).iter().all(|code| has("findings", "code", code)),
        "not_findings" => !list(wanted).iter().any(|code| has("findings", "code", code)),
        _ => row.get(field) == Some(wanted),
    }
}

#[test]
fn every_case_gives_its_answer() {
    let folders: Vec<_> = std::fs::read_dir(root("tests/cases")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!folders.is_empty());
    for folder in folders {
        let wanted: Value = serde_json::from_slice(&std::fs::read(folder.join("expect.json")).unwrap()).unwrap();
        let arguments = shell_words::join(list(&wanted["args"]).iter().map(|argument| argument.as_str().unwrap()));
        let run = run_in(&folder, &format!("check --format jsonl {arguments}"));
        let (name, rows) = (folder.display(), run.json());
        assert_eq!(wanted["exit"], run.status, "{name}: {}", run.err);
        assert!(
            regex::Regex::new(wanted["stderr"].as_str().unwrap_or_default()).unwrap().is_match(&run.err),
            "{name}: {}",
            run.err
        );
        assert_eq!(rows.len(), list(&wanted["rows"]).len(), "{name}");
        for (wanted, row) in list(&wanted["rows"]).iter().zip(&rows) {
            for (field, wanted) in wanted.as_object().unwrap() {
                assert!(is_right(field, wanted, row), "{name}: {field} should be {wanted} in {row}");
            }
        }
    }
}
