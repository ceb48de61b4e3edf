//! Hostile input, under a cap on memory and on processor time.

use std::io::ErrorKind;
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::*;

fn shell(folder: &Folder, script: &str) -> Run {
    Run::of(assert_cmd::Command::new("sh").current_dir(folder.path("")).env("DG", BINARY).args(["-c", script]))
}

fn capped(log: impl AsRef<[u8]>) -> Run {
    shell(Folder::new().write("log", log), "ulimit -v 1800000; ulimit -t 120; exec $DG check --format jsonl log")
}

/// The log's first record is skipped for this reason, and the call after it is still read.
#[track_caller]
fn assert_skipped(run: Run, why: &str) {
    assert!(
        run.err.starts_with("warning: log:1: damaged") && run.err.contains(why),
        "{}",
        &run.err[..run.err.len().min(500)]
    );
    assert_eq!((run.status, &run.json()[0]["gate"]), (3, &json!("pass")));
}

fn rest() -> String {
    lines(&[tool(), call(1, good())])
}

#[test]
fn a_200_mb_record() {
    assert_skipped(capped(format!("{{\"a\":\"{}\"}}\n{}", "x".repeat(200_000_000), rest())), "64 MiB");
}

#[test]
fn a_gzip_file_with_one_2_gb_line() {
    assert_skipped(
        capped([gzip(&vec![b'x'; 16 << 20]).repeat(128), gzip(format!("\n{}", rest()).as_bytes())].concat()),
        "64 MiB",
    );
}

#[test]
fn a_page_past_the_limit_is_read_by_its_elements() {
    let filler = format!("{},", json!({"type": "reasoning", "turn_id": "t", "text": "x".repeat(1 << 20)}));
    let run = capped(format!("{{\"object\":\"list\",\"data\":[{}{},{}]}}", filler.repeat(70), tool(), call(1, good())));
    assert_eq!((run.status, &*run.err), (0, ""));
}

#[test]
fn a_hundred_thousand_levels() {
    let deep = format!("{{\"a\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    assert_skipped(capped(format!("{deep}\n{}", rest())), "128 levels");
    assert!(
        capped(lines(&[tool(), call(1, json!(deep))])).json()[0]["unchecked"].as_str().unwrap().contains("128 levels")
    );
}

#[test]
fn a_hundred_thousand_cut_lines() {
    let run = capped("{\"type\":\"function_call\",\"arguments\":[\n".repeat(100_000) + &rest());
    assert_eq!(run.err.lines().count(), 100_000);
    assert_skipped(run, "cut off");
}

#[test]
fn a_cut_gzip_file_keeps_what_came_before() {
    let packed = gzip(rest().as_bytes());
    let run = capped([&packed[..], &packed[..packed.len() - 4]].concat());
    assert!(run.status == 3 && run.err.contains("cut short") && run.json().len() == 1, "{}", run.err);
}

#[test]
fn a_schema_that_would_never_finish_leaves_its_row_unchecked() {
    let chain = |link: &dyn Fn(Value) -> Value, count: usize| {
        let links = (0..count).map(|at| (at.to_string(), link(json!({"$ref": format!("#/$defs/{}", at + 1)}))));
        json!({"$ref": "#/$defs/0", "$defs": links.chain([(count.to_string(), json!(false))]).collect::<Value>()})
    };
    let twice = json!({"properties": {"a": {"$ref": "#"}}, "required": ["b"]});
    let cases = [
        (json!({"$ref": "#"}), json!({}), "$ref loop"),
        (
            json!({"properties": {"a": {"pattern": "^(?=(a+)+\\1$)"}}}),
            json!({"a": "a".repeat(60) + "!"}),
            "backtracking",
        ),
        (chain(&|next| json!({"anyOf": [next, next]}), 60), json!({}), "multiply"),
        (chain(&|next| json!({"properties": {"a": next}}), 50_000), json!({}), "limit"),
        (
            json!({"anyOf": [twice, with(twice.clone(), json!({"minProperties": 1}))]}),
            (0..60).fold(json!({}), |inner, _| json!({"a": inner})),
            "limit of steps",
        ),
    ];
    for (schema, arguments, why) in cases {
        let log = lines(&[
            with(tool(), json!({"name": "odd", "parameters": schema})),
            with(call(0, arguments), json!({"name": "odd"})),
        ]) + &rest();
        let rows = capped(log).json();
        assert!(
            rows[0]["unchecked"].as_str().is_some_and(|said| said.contains(why)) && rows[1]["gate"] == "pass",
            "{why}: {}",
            rows[0]["unchecked"]
        );
    }
    let longest = with(tool(), json!({"parameters": chain(&|next| json!({"properties": {"a": next}}), 9_000)}));
    assert_eq!(capped(lines(&[longest, call(1, json!({}))])).status, 0);
}

#[test]
fn two_hundred_thousand_failures_in_one_call() {
    let list = with(
        tool(),
        json!({"parameters": {"properties": {"a": {"items": {"type": "integer"}}}, "additionalProperties": false}}),
    );
    let arguments =
        (0..100_000).map(|at| (format!("k{at}"), json!(1))).chain([("a".into(), json!(vec!["1"; 100_000]))]).collect();
    let row = &capped(lines(&[list, call(1, arguments)])).json()[0];
    assert_eq!((row["fail"].as_array().unwrap().len(), &row["repair"]), (200_000, &json!({"a": vec![1; 100_000]})));
}

#[test]
fn a_schema_in_a_log_opens_no_connection_and_no_file() {
    let (listener, folder) = (TcpListener::bind("127.0.0.1:0").unwrap(), Folder::new());
    let address = format!("http://{}/schema", listener.local_addr().unwrap());
    // Opening a named pipe would block for good, and reading the schema file would give a verdict.
    assert_eq!(shell(folder.write("part.json", schema().to_string()), "mkfifo pipe").status, 0);
    let [pipe, part] = ["pipe", "part.json"].map(|name| format!("file://{}", folder.path(name).display()));
    for target in [&*address, &pipe, &part, "part.json"] {
        for keyword in ["$ref", "$dynamicRef", "$schema"] {
            folder.write("log", lines(&[with(tool(), json!({"parameters": {keyword: target}})), call(1, bad())]));
            let run = Run::of(
                assert_cmd::Command::new(BINARY)
                    .current_dir(folder.path(""))
                    .args(["check", "log"])
                    .timeout(std::time::Duration::from_secs(60)),
            );
            assert!(run.status == 3 || (keyword == "$schema" && run.status == 0), "{keyword} {target}: {}", run.out);
        }
    }
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_closed_pipe_ends_a_report_quietly() {
    let folder = Folder::new();
    folder.write("log", lines(&[tool()].into_iter().chain((0..5000).map(|id| call(id, bad()))).collect::<Vec<_>>()));
    for command in ["check", "check --format jsonl", "check --format junit", "extract -p $.fail --format csv"] {
        let run = shell(&folder, &format!("($DG {command} log; echo $? >&2) | head -c 1"));
        assert_eq!((run.out.len(), &*run.err), (1, "1\n"), "{command}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_a_clear_message() {
    let run = shell(Folder::new().write("log", rest()), "exec $DG check log > /dev/full");
    assert!(run.status == 2 && run.err.contains("no space left on device"), "{}", run.err);
}
