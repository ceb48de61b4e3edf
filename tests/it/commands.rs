//! The commands, run as a user runs them.

use serde_json::{Value, json};

use crate::support::*;

fn on_samples(arguments: &str) -> Run {
    run_in(&root("samples"), arguments)
}

#[test]
fn text_reports() {
    for (name, arguments) in [
        ("check", "check shop.jsonl"),
        ("drift", "drift shop.jsonl"),
        ("drift_by_model", "drift shop.jsonl --by model"),
        ("extract", "extract -p $.arguments.amount_cents shop.jsonl"),
        ("lint", "lint shop.jsonl"),
    ] {
        let run = on_samples(arguments);
        assert_eq!((run.status, &*run.err), (1, ""));
        insta::assert_snapshot!(name, run.out);
    }
}

#[test]
fn the_sample_schemas_are_the_logs_own_and_check_its_mcp_call() {
    let run = on_samples("check shop.jsonl --format jsonl -s schemas");
    assert_eq!(run.err, "");
    assert!(!run.out.contains("schema-copy") && run.json().iter().all(|row| row["gate"] != "unchecked"));
    assert_eq!(std::fs::read_dir(root("samples/schemas")).unwrap().count(), 5);
}

#[test]
fn what_cannot_run_says_what_to_do() {
    let folder = Folder::new();
    folder
        .write("log", lines(&[call(1, good())]))
        .write("empty", "")
        .write("cut.json", "{\n \"type\": ")
        .write("typo.json", r#"{"tpye":"object"}"#);
    folder
        .write("invalid.json", r#"{"type":"objekt"}"#)
        .write("theme.toml", "[roles]\nfial = \"red\"")
        .write("none/notes.md", "{");
    for (arguments, said) in [
        ("check gone", "cannot read gone"),
        ("check empty", "it is empty"),
        ("check none", "holds no log"),
        ("check log -s cut.json", "cut.json:2:"),
        ("check log -s typo.json", "Did you mean `type`?"),
        ("check log -s invalid.json", "\"objekt\" is not a JSON Schema type"),
        ("check log --filter 'x gate:fial'", "Did you mean `fail`? (character 8)"),
        ("extract -p '$.a[' log", "(character 4)"),
        ("log", "driftgate check log"),
        ("chek log", "Did you mean `check`?"),
        ("log --theme drak", "Did you mean `dark`?"),
        ("log --theme theme.toml", "Did you mean `fail`?"),
    ] {
        let run = folder.run(arguments);
        assert!(run.status == 2 && run.err.contains(said) && run.out.is_empty(), "{arguments}: {}", run.err);
    }
}

#[test]
fn a_schema_file_may_have_any_shape() {
    let shapes = [
        tool(),
        json!([{"type": "function", "function": {"name": "ship", "parameters": schema()}}]),
        json!({"name": "ship", "input_schema": schema()}),
        json!({"result": {"tools": [{"name": "ship", "inputSchema": schema()}]}}),
        json!({"name": "ship", "strict": true, "schema": schema()}),
        session("s")["agent"].clone(),
        session("s"),
    ];
    let files = shapes.iter().map(|graph| ("any.json", graph.to_string().into_bytes()));
    let bare = [
        ("ship.Schema.JSON", utf16(&schema().to_string())),
        ("ship.yml", "\u{feff}properties:\r\n  id: {pattern: ^A-}\r\n".into()),
    ];
    for (name, content) in files.chain(bare) {
        let run = Folder::new()
            .write("log", lines(&[call(1, bad())]))
            .write(name, &content)
            .run(&format!("check --format jsonl log -s {name}"));
        assert_eq!(run.json()[0]["fail"][0]["reason"], "pattern", "{}", String::from_utf8_lossy(&content));
    }
}

#[test]
fn a_schema_that_no_call_used_gets_the_nearest_name() {
    let run = Folder::new()
        .write("log", lines(&[call(1, good())]))
        .write("shipp.json", schema().to_string())
        .run("check log -s shipp.json");
    assert!(run.status == 3 && run.err.contains("Did you mean `ship`?"), "{}", run.err);
}

#[test]
fn a_rule_in_another_file_has_a_path_in_the_bundle() {
    let folder = Folder::new();
    folder.write("log", lines(&[call(1, bad())])).write(
        "my schemas/ship.json",
        r#"{"$id":"https://example.com/s/ship","properties":{"id":{"$ref":"parts.json#/$defs/id"}}}"#,
    );
    let run = folder
        .write("my schemas/parts.json", r#"{"type":"object","$defs":{"id":{"pattern":"^A-"}}}"#)
        .run("check --format jsonl log -s 'my schemas'");
    assert_eq!(
        (&run.json()[0]["fail"][0]["schema_path"], &*run.err),
        (&json!("/$defs/parts.json/$defs/id/pattern"), "")
    );
}

#[test]
fn formats_can_be_turned_off() {
    let folder = Folder::new();
    folder.write("log", lines(&[call(1, good())])).write("ship.json", r#"{"properties":{"id":{"format":"date"}}}"#);
    assert_eq!(
        (folder.run("check log -s ship.json").status, folder.run("check log -s ship.json --no-formats").status),
        (1, 0)
    );
}

#[test]
fn standard_input_is_a_log() {
    let run = Run::of(
        assert_cmd::Command::new(BINARY)
            .args(["check", "--format", "jsonl", "-"])
            .write_stdin(gzip(lines(&[tool(), call(1, good())]).as_bytes())),
    );
    assert_eq!((run.status, &run.json()[0]["source"]), (0, &json!("stdin")));
}

#[test]
fn a_folder_is_read_oldest_first() {
    let folder = Folder::new();
    folder
        .write("logs/b", lines(&[tool(), call(1, good())]))
        .write("logs/under/a", lines(&[call(2, good())]))
        .write("logs/app.py", "{\"cut\":");
    std::fs::File::options()
        .write(true)
        .open(folder.path("logs/b"))
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();
    let run = folder.run("check --format jsonl logs");
    assert_eq!(
        (run.status, run.json().iter().map(|row| row["call_id"].clone()).collect::<Value>()),
        (0, json!(["1", "2"]))
    );
}

#[test]
fn each_filter_term_picks_its_rows() {
    for (filter, lines) in [
        ("gate:breach", json!([32])),
        ("gate:fail tool:lookup", json!([11, 26])),
        ("path:/lines/*", json!([32])),
        ("cause:near-enum -kind:card", json!([39, 42, 45])),
        ("finding:undeclared-key", json!([48])),
        ("session:sess_morning gate:unchecked", json!([17])),
        ("model:shop-model-2 result:none", json!([51, 56])),
        ("since:2027-01-01T12:03:30", json!([56])),
        ("\"LEFT THE depot\"", json!([7])),
        ("teapot", json!([48])),
    ] {
        let run = on_samples(&format!("check shop.jsonl --format jsonl --filter '{filter}'"));
        assert_eq!(run.json().iter().map(|row| row["line"].clone()).collect::<Value>(), lines, "{filter}");
    }
}

#[test]
fn drift_counts_rows_and_recoveries() {
    let list = with(tool(), json!({"parameters": {"properties": {"7": {"items": {"type": "string"}}}}}));
    let log = [list, call(1, json!({"7": [1, 2]})), call(2, json!({})), call(3, json!({"7": ["a", 3]}))];
    let groups = Folder::new().write("log", lines(&log)).run("drift --format jsonl log").json();
    let wanted = json!({"check": "ship", "path": "/7/*", "reason": "type", "count": 2, "rows": 3, "first_line": 2, "last_line": 4, "recovered": 1});
    assert_eq!(groups, [with(groups[0].clone(), wanted)]);
}

#[test]
fn drift_by_schema_and_day_set_rates_side_by_side() {
    let loose = with(tool(), json!({"parameters": {"type": "object"}}));
    let on = |day: u32, record: Value| json!({"time": format!("2027-01-0{day}T10:00:00Z"), "record": record});
    let folder = Folder::new();
    folder.write("log", lines(&[loose, on(1, call(1, bad())), tool(), on(2, call(2, bad()))]));
    for (by, [before, after]) in [("schema", ["v1", "v2"]), ("day", ["2027-01-01", "2027-01-02"])] {
        let sides = json!([{"key": before, "count": 0, "rows": 1, "breaches": 0}, {"key": after, "count": 1, "rows": 1, "breaches": 0}]);
        assert_eq!(folder.run(&format!("drift --format jsonl --by {by} log")).json()[0]["by"], sides);
    }
}

#[test]
fn extract_reaches_the_schema_and_the_output() {
    let run =
        on_samples("extract --format jsonl -p $.parameters.required[0] -p $.output.total --filter 'call_3' shop.jsonl");
    let values = json!({"$.parameters.required[0]": ["order_id"], "$.output.total": ["49.90"]});
    assert_eq!(
        run.json(),
        [
            json!({"source": "shop.jsonl", "line": 14, "call_id": "call_3", "check": "lookup_order", "gate": "pass", "values": values})
        ]
    );
}

#[test]
fn a_csv_cell_cannot_start_a_formula() {
    let log = lines(&[call("@1", json!(r#"{"a":-49.90,"b":" =1+1","c":"-2+3","d":"x,\"y\"\n"}"#))]);
    let run = Folder::new()
        .write("log", log)
        .run("extract --format csv -p $.arguments.a -p $.arguments.b -p $.arguments.c -p $.arguments.d log");
    assert_eq!(run.out.lines().nth(1), Some(r#"log,1,'@1,ship,unchecked,-49.90,' =1+1,'-2+3,"x,""y""\n""#));
}

#[test]
fn log_text_stays_text_in_every_report() {
    let hostile = "\u{1b}[2J\u{202e}\u{9b}\u{ffff}]]><&";
    let folder = Folder::new();
    let log = [
        with(tool(), json!({"name": hostile})),
        with(call(hostile, json!({hostile: hostile})), json!({"name": hostile})),
        with(result(hostile, false), json!({"error": hostile})),
    ];
    folder.write("log", lines(&log) + "{\"authorization\":\"SECRET\",");
    for command in [
        "check",
        "check --format jsonl",
        "check --format junit",
        "drift",
        "drift --format jsonl",
        "extract -p $..*",
        "extract -p $..* --format csv",
    ] {
        let run = folder.run(&format!("{command} log"));
        let all = run.out + &run.err;
        assert!(
            all.contains("\\u001b") && !all.contains(['\u{1b}', '\u{202e}', '\u{9b}']) && !all.contains("SECRET"),
            "{command}: {all}"
        );
    }
    let xml = folder.run("check --format junit log").out;
    assert!(
        !xml.contains('\u{ffff}')
            && !xml.contains("><&")
            && xml.contains(r#"tests="2""#)
            && xml.contains(r#"failures="1""#)
            && xml.contains(r#"errors="1""#),
        "{xml}"
    );
}

#[test]
fn lint_takes_schema_files_and_logs() {
    let folder = Folder::new();
    let deferred = json!({"model": "m", "input": "x", "tools": [with(tool(), json!({"defer_loading": true}))]});
    let mut snapshot = session("s");
    snapshot["agent"]["tools"] = deferred["tools"].clone();
    folder
        .write("tight/ship.json", schema().to_string())
        .write("request", lines(&[deferred]))
        .write("snapshot", lines(&[snapshot]))
        .write("calls", lines(&[call(1, good())]));
    assert_eq!(["tight", "snapshot", "calls"].map(|path| folder.run(&format!("lint {path}")).status), [0, 0, 3]);
    assert_eq!(folder.run("lint --format jsonl request").json()[0]["rule"], "deferred-without-search");
    let findings = folder
        .write("ship.yaml", "properties: {name: {}}\nrequired: [name]")
        .run("lint --format jsonl ship.yaml calls")
        .json();
    assert_eq!(
        findings,
        [with(findings[0].clone(), json!({"check": "ship", "rule": "open-object", "path": "", "calls": 1}))]
    );
}

#[test]
fn it_describes_itself() {
    for (arguments, said) in [
        ("--version", env!("CARGO_PKG_VERSION")),
        ("--help", "Examples:"),
        ("completions zsh", "#compdef driftgate"),
        ("man", ".TH driftgate"),
    ] {
        let run = on_samples(arguments);
        assert!(run.status == 0 && run.out.contains(said), "{arguments}");
    }
}

#[test]
fn filters_repeat_and_pick_by_file_and_time() {
    let folder = Folder::new();
    let at = |id: u32, time: &str| json!({"time": time, "event": call(id, json!({"id": "note:A"}))});
    folder.write("a", lines(&[at(1, "2027-01-01T23:00:00Z"), at(2, "2027-01-02T10:00:00Z")]));
    folder.write("ab", lines(&[at(3, "2027-01-01T00:00:00Z")]));
    let ids = |options: &str| -> Vec<Value> {
        folder
            .run(&format!("check a ab --format jsonl {options}"))
            .json()
            .iter()
            .map(|row| row["call_id"].clone())
            .collect()
    };
    assert_eq!(ids("--filter until:2027-01-01"), ["1", "3"]);
    assert_eq!(ids("--filter until:2027-01-01T12:00"), ["3"]);
    assert_eq!(ids("--filter until:2027-01-01 --filter file:./a"), ["1"]);
    assert_eq!(ids(r#"--filter '"note:A"' --filter file:b"#), ["3"]);
    let unknown = folder.run("check a --filter files:a");
    assert!(unknown.status == 2 && unknown.err.contains("Did you mean `file:`?"), "{}", unknown.err);
    assert_eq!(folder.run("check a --filter note:A").status, 2);
}

#[test]
fn a_tool_list_binds_where_only_one_server_fits() {
    let folder = Folder::new();
    folder.write("tools.json", json!({"tools": [{"name": "vote", "inputSchema": schema()}]}).to_string());
    folder.write("log", lines(&[with(call(1, bad()), json!({"name": "mcp__tickets__vote"}))]));
    assert!(folder.run("check log").out.contains("--schema tickets=FILE"));
    for schema in ["tools.json", "tickets=tools.json"] {
        assert_eq!(folder.run(&format!("check log --schema {schema}")).status, 1);
    }
}
