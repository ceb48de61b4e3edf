//! Groups, `compare`, baselines and `--fail-on`.

use driftgate::report::{Selection, drift};
use driftgate::review::compare::{Basis, Comparison, GroupCounts};
use driftgate::review::drift::Drift;
use driftgate::review::filter::Filter;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use crate::support::*;

/// A session with this many calls of each kind.
fn day(calls: &[(usize, Value)]) -> Vec<Value> {
    let arguments = calls.iter().flat_map(|(count, arguments)| vec![arguments.clone(); *count]);
    [session("s")].into_iter().chain(arguments.enumerate().map(|(id, arguments)| call(id, arguments))).collect()
}

fn fields(run: &Run, names: &[&str]) -> Vec<String> {
    let line =
        |row: &Value| names.iter().map(|name| row[name].to_string().replace('"', "")).collect::<Vec<_>>().join(" ");
    run.json().iter().map(line).collect()
}

#[test]
fn a_group_is_a_cause_and_its_path() {
    let map = json!({"properties": {"by_sku": {"additionalProperties": {"properties": {"n": {"type": "integer"}}}}}});
    let in_map = |key: &str| with(call(key, json!({"by_sku": {key: {"n": "1"}}})), json!({"name": "count"}));
    let log = [
        tool(),
        with(tool(), json!({"name": "count", "parameters": map})),
        call(1, json!({"input": good()})),
        in_map("a"),
        in_map("b"),
    ];
    let run = Folder::new().write("log", lines(&log)).run("drift log --format jsonl");
    assert_eq!(fields(&run, &["cause", "path", "count"]), ["scalar-type /by_sku/*/n 2", "wrapper  1"]);
}

#[test]
fn a_split_has_a_signed_change_and_says_when_there_is_one_side() {
    let folder = Folder::new();
    let described = |text: &str, id: &str, calls: &[(usize, Value)]| {
        let mut log = day(calls);
        log[0] = session(id);
        log[0]["agent"]["tools"][0]["description"] = text.into();
        lines(&log).replace("\"turn\"", &format!("\"turn-{id}\""))
    };
    folder
        .write("a", described("Ships.", "a", &[(50, good()), (50, bad())]))
        .write("b", described("Ships A-1.", "b", &[(100, good())]));
    for by in ["file", "schema"] {
        let run = folder.run(&format!("drift a b --by {by} --format jsonl"));
        assert_eq!(fields(&run, &["change", "verdict"]), ["-0.5 better"], "{by}");
    }
    folder.write("c", described("Ships.", "c", &[(2, good()), (1, bad())]));
    assert_eq!(fields(&folder.run("drift b a c --by file --format jsonl"), &["verdict"]), ["worse"]);
    assert!(folder.run("drift a --by file").out.contains("nothing to compare: the only file is a"));
}

#[test]
fn compare_gives_each_verdict_and_its_exit_status() {
    let folder = Folder::new();
    let (wrapped, extra) = (json!({"input": good()}), with(good(), json!({"x": 1})));
    folder.write("before", lines(&day(&[(300, good()), (4, bad()), (60, wrapped), (6, extra.clone())])));
    folder.write("after", lines(&day(&[(300, good()), (60, bad()), (5, extra)])));
    let run = folder.run("compare before after --format jsonl");
    assert_eq!(fields(&run, &["verdict", "cause"]), ["worse bad-value", "same invented-key", "better wrapper"]);
    assert_eq!((run.status, &run.json()[0]["after"]), (1, &json!({"count": 60, "rows": 365})));
    assert_eq!(folder.run("compare before before").status, 0);

    let few = day(&[(9, good()), (1, bad())]);
    folder.write("few", lines(&few)).write("ran", lines(&[&few[..], &[result(9, true)]].concat()));
    folder.write("other", lines(&few).replace("ship", "send")).write("none", lines(&[session("s")]));
    assert!(folder.run("compare few ran").out.ends_with("failed: 1 group: 1 same, 1 with a first breach\n"));
    let run = folder.run("compare few other");
    assert!(run.status == 1 && run.out.contains("\nnew ") && run.out.contains("now gone: ship"), "{}", run.out);
    assert_eq!(folder.run("compare few none").status, 2);
    assert_eq!(folder.run("compare before after --filter gate:fail").status, 2);
}

#[test]
fn one_call_that_new_schemas_refuse_is_worse() {
    let mut tight = schema();
    tight["properties"]["id"]["maxLength"] = 3.into();
    let folder = Folder::new();
    folder
        .write("log", lines(&day(&[(99, good()), (1, json!({"id": "A-100"}))])))
        .write("ship.json", tight.to_string());
    let run = folder.run("compare log --schema ship.json");
    assert!(
        run.status == 1 && run.out.contains("\nworse") && run.out.contains("+ /properties/id/maxLength: 3"),
        "{}",
        run.out
    );
}

#[test]
fn a_baseline_excuses_groups_and_never_rows() {
    let (folder, known) = (Folder::new(), day(&[(95, good()), (5, json!({"id": "private-1"}))]));
    assert_eq!(folder.write("log", lines(&known)).run("check log --write-baseline base").status, 0);
    assert!(!std::fs::read_to_string(folder.path("base")).unwrap().contains("private"));
    let check = |log: &[Value], options: &str| {
        folder.write("today", lines(log)).run(&format!("check today --baseline base {options}"))
    };
    let run = check(&known, "");
    assert!(run.status == 0 && run.out.starts_with("passed:"), "{}", run.out);
    assert_eq!(check(&known, "--format junit").out.matches("<skipped").count(), 5);

    let run = check(&day(&[(95, good()), (1, with(bad(), json!({"x": 1})))]), "");
    assert!(
        run.status == 1 && run.out.starts_with("NEW ship invented-key at /x: it is not in the baseline"),
        "{}",
        run.out
    );
    assert_eq!(check(&day(&[(60, good()), (40, bad())]), "").status, 1);
    assert_eq!(check(&[&known[..], &[result(99, true)]].concat(), "").status, 1);
    assert!(check(&day(&[(50, good())]), "").out.contains("this entry can go"));
    let without_schema =
        [with(tool(), json!({"name": "send"})), with(call(0, good()), json!({"name": "send"})), call(1, good())];
    assert_eq!(check(&without_schema, "--allow-unchecked").status, 3);
}

#[test]
fn a_key_or_a_name_that_is_data_stays_out_of_a_baseline() {
    let keys = ["kim@shop.test", "4111111111111111", "sk-Zq81LmNopQrStUvWxYzAbCd"]
        .map(|key| (1, with(good(), json!({key: 1}))));
    let in_name = with(call("x", json!({})), json!({"name": "ship(id='kim')"}));
    let folder = Folder::new();
    folder
        .write("log", lines(&[&day(&keys)[..], &[in_name]].concat()))
        .run("check log --write-baseline base --no-mask");
    let written = std::fs::read_to_string(folder.path("base")).unwrap();
    assert!(["kim", "4111", "Zq81"].iter().all(|value| !written.contains(value)), "{written}");
    assert_eq!(folder.run("check log --baseline base").status, 0);
}

#[test]
fn a_bad_baseline_says_what_to_do_and_a_log_is_never_replaced() {
    let (folder, log) = (Folder::new(), lines(&day(&[(1, good())])));
    folder.write("log", &log).write("cut", r#"{"version": 1, "tools": ["#).write("newer", r#"{"version": 2}"#);
    for (options, advice) in [
        ("--baseline cut", "--write-baseline"),
        ("--baseline newer", "Upgrade"),
        ("--write-baseline log", "not a baseline"),
    ] {
        let run = folder.run(&format!("check log {options}"));
        assert!(run.status == 2 && run.err.contains(advice), "{}", run.err);
    }
    assert_eq!(std::fs::read_to_string(folder.path("log")).unwrap(), log);
}

#[test]
fn fail_on_decides_the_status_and_hides_nothing() {
    let (folder, log) = (Folder::new(), day(&[(1, bad()), (1, good())]));
    let run = folder.write("log", lines(&log)).run("check log --fail-on gate:breach");
    assert!(run.status == 0 && run.out.starts_with("FAIL"), "{}", run.out);
    folder.append("log", lines(&[result(0, true)]));
    assert_eq!(folder.run("check log --fail-on cause:wrapper --fail-on gate:breach").status, 1);
}

/// 400 calls, in which each of four faults has its chance.
fn random_day(random: &mut TestRng, chances: [f64; 4]) -> Drift {
    let faults = [bad(), json!({"input": good()}), with(good(), json!({"x": 1})), json!({"ID": "A-1"})];
    let mut draw = || {
        (chances.iter().position(|chance| random.random_bool(*chance))).map_or(good(), |fault| faults[fault].clone())
    };
    let store = load(lines(&day(&(0..400).map(|_| (1, draw())).collect::<Vec<_>>())));
    drift::gather(&Selection::new(&store.read(), &Filter::default()), None)
}

#[test]
fn chance_is_rarely_flagged_and_a_real_rise_nearly_always() {
    let random = &mut TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let mut days = |chances| (0..24).map(|_| random_day(random, chances)).collect::<Vec<_>>();
    let (usual, others, risen) =
        (days([0.01, 0.03, 0.08, 0.2]), days([0.01, 0.03, 0.08, 0.2]), days([0.1, 0.03, 0.08, 0.2]));
    for basis in [Basis::TwoRuns, Basis::Baseline] {
        let share_flagged = |later: &[Drift]| {
            let pairs = usual
                .iter()
                .map(GroupCounts::of)
                .flat_map(|before| later.iter().map(move |after| Comparison::new(&before, after, basis)));
            // Against a baseline, a group that one day lacks is new whatever its rate.
            let is_flagged = |pair: &Comparison| {
                pair.regressions().any(|group| group.change.before.count > 0 || later.as_ptr() == risen.as_ptr())
            };
            pairs.filter(is_flagged).count() as f64 / (24.0 * 24.0)
        };
        let (false_alarms, found) = (share_flagged(&others), share_flagged(&risen));
        println!("{basis:?}: {false_alarms} {found}");
        assert!(false_alarms <= 0.05 && found >= 0.95, "{basis:?}: {false_alarms} {found}");
    }
}
