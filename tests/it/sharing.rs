//! `tighten` and `repro`.

use driftgate::report::repro::Repro;
use serde_json::{Value, json};

use crate::support::*;

fn orders() -> Vec<Value> {
    let order = |number: usize| {
        let (speed, owner) = (["slow", "fast"][number % 2], ["ann", "bo"][number % 2]);
        let mut arguments = json!({
            "order_id": format!("ord_{}", 1000 + number), "speed": speed, "due": format!("2027-01-{:02}", number + 1),
            "note": speed, "password": speed, "customer": owner, "extra": {format!("{owner}@shop.test"): 1},
        });
        if number.is_multiple_of(3) {
            arguments["gift"] = true.into();
        }
        call(number, arguments)
    };
    (0..20).map(order).collect()
}

fn saved(folder: &Folder, name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(folder.path(name)).unwrap()).unwrap()
}

#[test]
fn a_tool_with_no_schema_gets_a_starter_that_its_calls_pass() {
    let folder = Folder::new();
    let run = folder.write("log", lines(&orders())).run("tighten log --out tight");
    assert!(run.out.contains(r#""enum": ["fast","slow"]  (20 calls)"#), "{}", run.out);
    let text = json!({"type": "string"});
    let properties = json!({
        "order_id": {"type": "string", "pattern": "^ord_[0-9]{4}$"}, "speed": {"type": "string", "enum": ["fast", "slow"]},
        "due": {"type": "string", "format": "date"}, "note": text, "password": text, "customer": text,
        "extra": {"type": "object"}, "gift": {"type": "boolean"},
    });
    let required = ["order_id", "speed", "due", "note", "password", "customer", "extra"];
    let wanted =
        json!({"type": "object", "properties": properties, "additionalProperties": false, "required": required});
    assert_eq!(saved(&folder, "tight/ship.json"), wanted);
    assert_eq!(folder.run("check log --schema tight").status, 0);
    assert_eq!(folder.write("tight/ship.json", "{}").run("tighten log --out tight").status, 2);
    assert_eq!(saved(&folder, "tight/ship.json"), json!({}));
}

#[test]
fn a_tools_own_schema_keeps_its_words_and_refuses_only_undeclared_keys() {
    let speed = json!({"anyOf": [{"$ref": "#/$defs/speed"}, {"type": "null"}], "description": "How fast."});
    let own = json!({"type": "object", "properties": {"speed": speed}, "$defs": {"speed": {"type": "string"}}});
    let calls = (0..12).map(|number| call(number, json!({"speed": (["slow", "fast"][number % 2])})));
    let odd = [call("extra", json!({"speed": null, "rush": 1})), call("wrong", json!({"speed": 5}))];
    let log: Vec<Value> = [with(tool(), json!({"parameters": own}))].into_iter().chain(calls).chain(odd).collect();
    let folder = Folder::new();
    let run = folder.write("log", lines(&log).replace("ship", "shop/ship")).run("tighten log --out tight");
    assert!(
        run.out.contains("12 of 13 still pass") && run.out.contains("log:14 has the undeclared /rush"),
        "{}",
        run.out
    );
    let proposed = &saved(&folder, "tight/tool-shop_ship.json")["parameters"];
    assert_eq!(
        (&proposed["properties"]["speed"], &proposed["$defs"]["speed"]["enum"]),
        (&speed, &json!(["fast", "slow"]))
    );
    assert!(folder.run("check log -s tight").out.contains("12 pass, 2 fail"));
}

#[test]
fn no_secret_and_no_person_goes_into_a_schema() {
    let arguments = |number: usize| {
        let (word, name) = (["tulip", "daisy"][number % 2], ["Alice", "Bruno"][number % 2]);
        json!({
            "credentials": {"v": word}, "headers": [{"name": "X-Key", "value": word}], "pw": word, "reviewer": word, "created_by": word,
            "user": {"first": word}, "host": name, "user_id": format!("tulip_{number}"), "scores": {word: 1},
        })
    };
    let log: Vec<Value> = (0..12).map(|number| call(number, arguments(number))).collect();
    let folder = Folder::new();
    folder.write("log", lines(&log)).run("tighten log --out tight");
    let schema = saved(&folder, "tight/ship.json").to_string();
    assert!(!schema.contains("tulip") && !schema.contains("Alice"), "{schema}");
}

#[test]
fn an_address_with_escapes_gets_a_stand_in_too() {
    let log = [tool(), call(1, json!(r#"{"id": "jos\u00e9\u0040shop.test"}"#))];
    let run = Folder::new().write("log", lines(&log)).run("repro log");
    assert!(run.err.is_empty() && run.out.contains("aaaa@aaaa.aaaa"), "{}{}", run.out, run.err);
}

#[test]
fn every_failed_row_of_the_samples_and_cases_is_reproduced() {
    let files = ["samples", "tests/cases"].into_iter().flat_map(|folder| walkdir::WalkDir::new(root(folder)));
    let mut reproduced = 0;
    for file in
        files.map(|entry| entry.unwrap().into_path()).filter(|path| path.extension().is_some_and(|it| it == "jsonl"))
    {
        let store = load(std::fs::read(&file).unwrap());
        for (row, with_context) in
            store.read().rows().filter(|row| row.status().is_failed()).flat_map(|row| [(row, false), (row, true)])
        {
            let repro = Repro::of(row, with_context);
            let copy = load(&repro.log);
            let status = copy.read().rows().rfind(|copy| !copy.status().is_notice()).map(|copy| copy.status());
            assert!(
                repro.is_faithful && status == Some(row.status()),
                "{}:{}\n{}",
                file.display(),
                row.line(),
                repro.log
            );
            reproduced += 1;
        }
    }
    assert!(reproduced > 100);
}

#[test]
fn private_values_become_stand_ins_that_validate_as_they_did() {
    let properties = json!({"api_key": {"pattern": "^sk-\\w{16}$"}, "to": {"format": "email"}, "card": {"pattern": "^[0-9 ]{19}$"}, "id": {"type": "integer"}});
    let arguments =
        json!({"api_key": "sk-Zq81LmN0pQ7rStUv", "to": "kim@shop.test", "card": "4242 4242 4242 4242", "id": "7"});
    let log = [
        with(tool(), json!({"parameters": {"properties": properties}})),
        call(1, arguments),
        with(result(1, true), json!({"output": "Sent to:\nkim@shop.test"})),
    ];
    let folder = Folder::new();
    for format in ["jsonl", "markdown"] {
        let run = folder.write("log", lines(&log)).run(&format!("repro log --context --format {format}"));
        assert!(
            run.err.is_empty() && ["Zq81", "kim", "4242"].iter().all(|private| !run.out.contains(private)),
            "{}{}",
            run.out,
            run.err
        );
    }
    assert_eq!(outline(&load(folder.run("repro log").out).read()), ["BREACH ship success scalar-type coerced"]);
    assert_eq!(folder.run("repro log --filter gate:pass").status, 2);
}

#[test]
fn repro_takes_the_first_failure_however_late_it_comes() {
    let mut records = vec![session("s")];
    records.extend((0..5000).map(|id| call(id, good())));
    records.extend([call(5000, json!({"first_fault": 1})), call(5001, json!({"second_fault": 1}))]);
    let run = Folder::new().write("log", lines(&records)).run("repro log");
    assert!(run.out.contains("first_fault") && !run.out.contains("second_fault"), "{}", run.out);
}
