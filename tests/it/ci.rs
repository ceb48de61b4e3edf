//! Reports for CI, `driftgate.toml`, and the manual's job.

use serde_json::{Value, json};

use crate::support::*;

const SCHEMA_IN_YAML: &str = "type: object\nproperties:\n  id:\n    type: string\n    pattern: ^A-\nrequired: [id]\n";

fn failing_log(count: usize, arguments: Value) -> String {
    lines(&[tool()].into_iter().chain((0..count).map(|id| call(id, arguments.clone()))).collect::<Vec<_>>())
}

#[test]
fn a_group_is_reported_once_at_its_rules_line() {
    let folder = Folder::new();
    let list = json!([with(tool(), json!({"name": "send"})), tool()]);
    folder
        .write("log", failing_log(40, bad()))
        .write("ship.yaml", SCHEMA_IN_YAML)
        .write("tools.json", format!("{list:#}"));
    let annotations = folder.run("check log -s ship.yaml --format github").out;
    assert!(
        annotations.starts_with("::error file=ship.yaml,line=5,title=bad-value ship at /id::40 of 40 rows"),
        "{annotations}"
    );
    assert_eq!(annotations.lines().count(), 2);

    let sarif: Value = serde_json::from_str(&folder.run("check log -s tools.json --format sarif").out).unwrap();
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    let last_pattern =
        format!("{list:#}").lines().collect::<Vec<_>>().iter().rposition(|line| line.contains("pattern")).unwrap();
    assert_eq!(*place, json!({"artifactLocation": {"uri": "tools.json"}, "region": {"startLine": last_pattern + 1}}));

    let text = folder.run("check log").out;
    assert!(text.matches("-->").count() == 3 && text.contains("FAIL ship: 37 more with bad-value at /id"), "{text}");
}

#[test]
fn log_text_stays_text_in_each_format() {
    let folder = Folder::new();
    let key = "a|b`<img>,%\n::error::x ##[group]";
    folder.write("log", failing_log(1, json!({"id": "A-1", key: 1})));
    let annotations = folder.run("check log --format github").out;
    assert_eq!(annotations.lines().filter(|line| line.starts_with("::")).count(), 1, "{annotations}");
    assert!(annotations.contains("%2C%25") && !annotations.contains("##["), "{annotations}");
    let markdown = folder.run("check log --format markdown").out;
    let row = markdown.lines().last().unwrap();
    assert!(
        row.replace("\\|", "").matches('|').count() == 6 && row.contains("| `` ship at /a\\|b`<img>"),
        "{markdown}"
    );
}

#[test]
fn the_manuals_job_fails_only_on_new_drift() {
    let page = read("docs/ci.md");
    let steps: Vec<&str> = page
        .lines()
        .filter_map(|line| line.strip_prefix("  run: driftgate "))
        .map(|step| step.split(" >>").next().unwrap())
        .collect();
    let setup = page
        .lines()
        .find_map(|line| line.strip_prefix("driftgate ").filter(|line| line.contains("--write-baseline")))
        .unwrap();
    let folder = Folder::new();
    folder.write("logs/a.jsonl", failing_log(3, bad())).write("schemas/ship.yaml", SCHEMA_IN_YAML);
    assert_eq!(folder.run(setup).status, 0);
    let statuses = || steps.iter().map(|step| folder.run(step).status).collect::<Vec<_>>();
    assert_eq!(statuses(), [0, 0, 0]);
    folder.append("logs/a.jsonl", lines(&[call("new", json!({}))]));
    assert_eq!(statuses(), [0, 1, 1]);
}

#[test]
fn the_manuals_settings_are_used_and_options_win() {
    let settings = read("docs/ci.md").split("```toml\n").nth(1).unwrap().split("```").next().unwrap().to_owned();
    let folder = Folder::new();
    folder.write("project/driftgate.toml", settings).write("project/schemas/ship.yaml", SCHEMA_IN_YAML);
    folder
        .write("project/schemas/card.json", schema().to_string())
        .write("project/shop-tools.json", json!([{"name": "find", "inputSchema": schema()}]).to_string());
    folder.write("log", lines(&[call(1, bad())])).write("ship.json", json!({"type": "object"}).to_string());
    let run = |command: &str| folder.run(&format!("{command} --config project/driftgate.toml"));
    assert_eq!(run("check log --write-baseline project/driftgate-baseline.json").status, 0);
    let checked = run("check log");
    assert!(
        checked.out.contains("1 fail")
            && checked.status == 0
            && checked.err.contains("using the options in project/driftgate.toml")
    );
    assert!(run("check log -s ship.json").out.contains("1 pass"));
    assert!(run("lint log").out.starts_with("error[provider-refuses]"));

    let typo = folder.write("driftgate.toml", "shemas = []").run("check log");
    assert!(typo.status == 2 && typo.err.contains("Did you mean `schemas`?"), "{}", typo.err);
}
