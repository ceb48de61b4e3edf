//! No report, copy or saved file holds a credential, or commands a CI runner.

use driftgate::tui::effects::Effect;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::support::*;

const REPORTS: [&str; 6] =
    ["check", "check --format jsonl", "check --format junit", "drift", "drift --format jsonl", "lint"];

/// A call for each way in which a value under `name` can get into a message, a repair, an example or a host's answer.
fn planted(name: &str, secret: &str) -> String {
    let rules = json!({name: {"type": "string", "pattern": "^k_"}, "port": {"type": "integer"}, "run": {"maxLength": 3}, "otp": {"enum": [secret]}});
    let schema = json!({"type": "object", "properties": rules, "additionalProperties": false});
    let valid = format!("k_{secret}");
    let arguments = [
        json!({name: valid}),
        json!({name: secret}),
        json!({name: valid, "port": "1"}),
        json!({name: [secret]}),
        json!({name: {"inner": secret}}),
        json!({"input": {name: valid}}),
        json!({"port": json!({name: secret}).to_string()}),
        json!({format!("{name}x"): valid}),
        json!({"run": format!("{name}={secret} deploy")}),
        json!({"run": format!("{} --{name} {secret}", "x".repeat(30))}),
        json!({format!("ghp_A1{secret}"): 1}),
        json!([{name: secret}]),
        json!({"otp": "wrong"}),
        json!(format!(r#"{{"{name}":"{secret}"#)),
        json!(format!(r#"{{"{name}":"{secret}" "port":1}}"#)),
        json!(format!(r#"{{"port":1 "{name}":"{secret}"}}"#)),
        json!(format!("{{'{name}': '{valid}'}}")),
    ];
    let mut session = session("s");
    session["agent"]["tools"][0]["parameters"] = schema.clone();
    session["agent"]["text"]["format"]["schema"] = schema;
    let prompt = with(answer("u", ""), json!({"role": "user", "content": format!("Use {name}: {secret}")}));
    let mut log = vec![session, prompt];
    for (id, arguments) in arguments.into_iter().enumerate() {
        let error = if id == 1 { format!("{secret} was refused") } else { format!("no {name}={secret}") };
        log.extend([call(id, arguments), with(result(id, false), json!({"error": error, "output": null}))]);
    }
    log.push(answer("a", &json!({name: secret}).to_string()));
    log.push(
        json!({"type": "error", "error": {"type": "authentication_error", "message": format!("bad {name}={secret}")}}),
    );
    lines(&log)
}

/// All that the copy menu, the result view and the raw view of each row hand over.
fn copies(log: &str) -> Vec<String> {
    let mut screen = Screen::new(load(log), 120, 40, "default");
    let rows = screen.store.read().len();
    screen.keys("g");
    for _ in 0..rows {
        screen.keys("y1\x1by2\x1by3\x1by4\x1by5\x1by6\x1by7\x1boy\x1brs\x1bj");
    }
    let texts = screen.effects.into_iter().filter_map(|effect| match effect {
        Effect::Copy(item) | Effect::Save(item) => Some(item.text),
        _ => None,
    });
    texts.collect()
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn a_planted_secret_is_in_no_output(
        name in select(vec!["password", "api_key", "clientSecret", "AWS_SECRET_ACCESS_KEY", "access-token"]),
        secret in "[A-Z][0-9][a-zA-Z0-9]{16,90}",
    ) {
        let (folder, log) = (Folder::new(), planted(name, &secret));
        folder.write("log", &log);
        let pieces: Vec<&str> = (0..secret.len() - 7).map(|start| &secret[start..start + 8]).collect();
        let reports = REPORTS.map(|report| folder.run(&format!("{report} log"))).map(|run| run.out + &run.err);
        let copies = copies(&log);
        prop_assert!(copies.len() > 80 && reports[0].contains("17 calls: 1 pass, 16 fail"), "{}", reports[0]);
        for output in reports.iter().chain(&copies) {
            let leak = output.lines().find(|line| pieces.iter().any(|piece| line.contains(piece)));
            prop_assert_eq!(leak, None);
        }
        for asked in ["check --no-mask", "extract -p $.arguments", "extract -p $.repair"] {
            let output = folder.run(&format!("{asked} log")).out;
            prop_assert!(output.contains(&secret), "{}", asked);
        }
    }
}

#[test]
fn log_text_commands_no_runner() {
    let hostile = with(call(1, json!({"id": "##[error]a ##vso[task]"})), json!({"name": "::stop-commands::x"}));
    let folder = Folder::new();
    folder.write("::log", lines(&[with(tool(), json!({"name": hostile["name"]})), hostile]));
    let extracts = ["text", "jsonl", "csv"].map(|format| format!("extract -p $.arguments.id --format {format}"));
    for report in REPORTS.into_iter().chain(extracts.iter().map(String::as_str)) {
        let run = folder.run(&format!("{report} ::log"));
        let is_command = |line: &&str| line.contains("##[") || line.contains("##vso[") || line.trim().starts_with("::");
        assert_eq!(run.out.lines().chain(run.err.lines()).find(is_command), None, "{report}");
    }
    let values: Value = folder.run("extract -p $.arguments.id --format jsonl ::log").json().remove(0);
    assert_eq!(values["values"]["$.arguments.id"][0], "##[error]a ##vso[task]");
}
