//! Traces: one row for each call, in time order, whatever the order of the spans.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::following::Following;
use crate::support::*;

const ID: &str = "call_9fT3kQ81xZ";

/// A span that starts and ends at these seconds.
fn span(name: &str, (start, end): (u64, u64), attributes: Value) -> Value {
    let [start_time, end_time] = [start, end].map(|second| (1_800_000_000 + second) * 1_000_000_000);
    json!({"trace_id": "t", "span_id": format!("{name}{start}"), "name": name, "start_time": start_time, "end_time": end_time, "attributes": attributes})
}

fn part(id: &str, arguments: Value) -> Value {
    json!({"type": "tool_call", "id": id, "name": "ship", "arguments": arguments})
}

fn model(name: &str, times: (u64, u64), replayed: &[Value], output: &[Value]) -> Value {
    let user = json!({"role": "user", "parts": [{"type": "text", "content": "Ship it"}]});
    let attributes = json!({
        "gen_ai.operation.name": "chat",
        "gen_ai.tool.definitions": json!([tool()]).to_string(),
        "gen_ai.input.messages": json!([user, {"role": "assistant", "parts": replayed}]).to_string(),
        "gen_ai.output.messages": json!([{"role": "assistant", "parts": output}]).to_string(),
    });
    span(name, times, attributes)
}

fn run(start: u64, id: &str, arguments: Value) -> Value {
    let attributes = json!({"gen_ai.tool.name": "ship", "gen_ai.tool.call.id": id, "gen_ai.tool.call.arguments": arguments, "gen_ai.tool.call.result": "sent"});
    span("execute_tool", (start, start + 1), attributes)
}

fn in_trace(span: Value, trace: &str) -> Value {
    with(span, json!({"trace_id": trace}))
}

#[test]
fn every_convention_and_exporter_tells_the_same_story() {
    let samples: Vec<_> =
        std::fs::read_dir(root("samples/spans")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(samples.len(), 4);
    for sample in samples {
        let wanted = ["BREACH lookup_order success bad-value", "PASS lookup_order error host-error", "UNCHECKED card"];
        assert_eq!(outline(&load(std::fs::read(&sample).unwrap()).read()), wanted, "{}", sample.display());
    }
}

#[test]
fn a_call_is_one_row_however_many_spans_show_it() {
    let reply = json!({"type": "tool_call_response", "id": "fc_7Hq2Lm90aB", "response": "sent"});
    let log = [
        model("framework", (0, 3), &[], &[part("", bad())]),
        model("sdk", (1, 2), &[], &[part(ID, bad())]),
        run(4, "", bad()),
        run(4, "", bad()),
        model("sdk", (6, 7), &[part("fc_7Hq2Lm90aB", bad()), reply], &[]),
    ];
    assert_eq!(rows(&log), ["BREACH ship success bad-value"]);
}

#[test]
fn equal_calls_stay_apart_in_turn_in_one_response_and_side_by_side() {
    let call = |times| model("chat", times, &[], &[part("", good())]);
    assert_eq!(rows(&[call((0, 1)), call((2, 3))]).len(), 2);
    assert_eq!(rows(&[call((0, 3)), call((1, 2))]).len(), 2);
    assert_eq!(rows(&[model("chat", (0, 1), &[], &[part("", good()), part("", good())])]).len(), 2);
}

#[test]
fn a_tool_span_proves_a_breach_only_of_its_own_call() {
    let asked = |id| model("chat", (0, 1), &[], &[part(id, bad())]);
    let refusal = json!({"type": "tool_call_response", "id": ID, "response": "Error: bad id"});
    let mut deferred = run(2, ID, bad());
    deferred["attributes"]["pydantic_ai.tool.deferral.name"] = json!("ApprovalRequired");
    let table = [
        (vec![asked(ID), run(2, ID, good())], vec!["BREACH ship success bad-value rewritten"]),
        (vec![asked(ID), run(2, "", good())], vec!["FAIL ship success bad-value rewritten"]),
        (vec![asked(ID), run(2, "call_0pR5vW27yU", bad())], vec!["FAIL ship bad-value", "FAIL ship success bad-value"]),
        (vec![asked(ID), in_trace(run(2, "", bad()), "other")], vec!["FAIL ship success bad-value"]),
        (vec![asked(ID), with(run(2, ID, bad()), json!({"status": {"code": 2}}))], vec!["FAIL ship error bad-value"]),
        (vec![asked(ID), deferred], vec!["FAIL ship bad-value"]),
        (
            vec![asked(ID), run(2, ID, bad()), model("chat", (4, 5), &[part(ID, bad()), refusal], &[])],
            vec!["FAIL ship error bad-value"],
        ),
    ];
    for (log, wanted) in table {
        assert_eq!(rows(&log), wanted);
    }
}

#[test]
fn a_request_that_is_its_own_trace_replays_the_calls_of_another() {
    for id in [ID, "call_0", ""] {
        let reply = json!({"type": "tool_call_response", "id": id, "response": "sent"});
        let later = in_trace(model("chat", (2, 3), &[part(id, bad()), reply], &[]), "other");
        assert_eq!(
            rows(&[later, model("chat", (0, 1), &[], &[part(id, bad())])]),
            ["FAIL ship unknown bad-value likely-ran"]
        );
    }
}

#[test]
fn files_that_share_a_trace_share_its_calls() {
    let folder = Folder::new();
    folder
        .write("a.json", lines(&[run(2, ID, bad())]))
        .write("b.json", lines(&[model("chat", (0, 1), &[], &[part(ID, bad())])]));
    for files in ["a.json b.json", "b.json a.json"] {
        assert!(folder.run(&format!("check {files}")).out.contains("1 call: 1 fail · 1 breach"), "{files}");
    }
}

#[test]
fn what_a_span_left_out_is_never_a_failure_nor_green() {
    let silent = span(
        "chat",
        (2, 3),
        json!({"gen_ai.operation.name": "chat", "gen_ai.response.finish_reasons": ["tool_calls"]}),
    );
    let run = Folder::new()
        .write("a", lines(&[model("chat", (0, 1), &[], &[part(ID, good())]), silent.clone()]))
        .run("check a");
    assert!(run.status == 3 && run.out.contains("CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"), "{}", run.out);
    assert_eq!(rows(&[silent, self::run(4, "", good())]), ["UNCHECKED ship success"]);

    let run = Folder::new()
        .write("a", lines(&[span("chat", (0, 1), json!({"gen_ai.operation.name": "chat"}))]))
        .run("check a");
    assert!(run.status == 3 && run.err.contains("CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"), "{}", run.err);

    let changed = |key: &str, value: String| {
        let mut span = model("chat", (0, 1), &[], &[part(ID, good())]);
        span["attributes"][key] = json!(value);
        rows(&[span])
    };
    assert_eq!(
        changed("gen_ai.tool.definitions", json!([{"type": "function", "name": "ship"}]).to_string()),
        ["UNCHECKED ship"]
    );
    assert_eq!(changed("gen_ai.output.messages", r#"[{"parts":[{"type":"tool_call","na"#.into()), ["damaged"]);
    assert_eq!(
        changed("gen_ai.output.messages", json!([{"parts": [part(ID, json!("__REDACTED__"))]}]).to_string()),
        ["UNCHECKED ship"]
    );
    assert_eq!(rows(&[self::run(0, "", json!("{'id': 'A-1'}"))]), ["UNCHECKED ship success"]);
}

#[test]
fn otlps_structured_values_keep_their_types() {
    let map = |pairs: &[(&str, Value)]| json!({"kvlistValue": {"values": pairs.iter().map(|(key, value)| json!({"key": key, "value": value})).collect::<Vec<_>>()}});
    let arguments =
        map(&[("n", json!({"intValue": "20"})), ("ok", json!({"arrayValue": {"values": [{"boolValue": true}]}}))]);
    let attributes = json!([{"key": "gen_ai.tool.name", "value": {"stringValue": "ship"}}, {"key": "gen_ai.tool.call.arguments", "value": arguments}]);
    let store = load(lines(&[json!({"batches": [{"scopeSpans": [{"spans": [span("t", (0, 1), attributes)]}]}]})]));
    assert_eq!(store.read().row(0).text(), r#"{"n":20,"ok":[true]}"#);
}

#[test]
fn a_span_with_an_apis_own_bodies_is_read_with_or_without_a_convention() {
    let request = json!({"model": "m", "messages": [{"role": "user", "content": "x"}], "tools": [tool()]});
    let call = json!({"id": "c", "function": {"name": "ship", "arguments": bad().to_string()}});
    let response = json!({"choices": [{"message": {"role": "assistant", "tool_calls": [call]}}]});
    let bodies = json!({"input.value": request.to_string(), "output.value": response.to_string()});
    for attributes in [bodies.clone(), with(bodies, json!({"openinference.span.kind": "LLM"}))] {
        assert_eq!(rows(&[span("chat", (0, 1), attributes)]), ["FAIL ship bad-value"]);
    }
}

#[test]
fn what_only_mentions_a_tool_or_returns_an_error_proves_no_run() {
    let asked = model("chat", (0, 1), &[], &[part(ID, bad())]);
    let decision = json!([{"attributes": {"gen_ai.tool.name": "ship", "gen_ai.tool.call.id": ID}}]);
    let agent =
        with(span("agent", (2, 3), json!({"gen_ai.operation.name": "invoke_agent"})), json!({"events": decision}));
    assert_eq!(rows(&[asked.clone(), agent]), ["FAIL ship bad-value"]);
    for output in ["\"Error: no\"", r#"[{"type":"text","text":"Error: no"}]"#, "{'error': 'no'}"] {
        let mut run = run(2, ID, bad());
        run["attributes"]["gen_ai.tool.call.result"] = json!(output);
        assert_eq!(rows(&[asked.clone(), run]), ["FAIL ship unknown bad-value refusal-as-success"], "{output}");
    }
}

#[test]
fn calls_in_another_shape_are_found_once() {
    let call = json!({"id": ID, "function": {"name": "ship", "arguments": bad().to_string()}});
    let state = json!([{"role": "assistant", "tool_calls": [call]}]).to_string();
    let chain =
        span("graph", (0, 9), json!({"openinference.span.kind": "CHAIN", "output.value": state, "state": state}));
    assert_eq!(rows(&[tool(), chain.clone()]), ["FAIL ship bad-value"]);
    assert_eq!(rows(&[chain, model("chat", (1, 2), &[], &[part(ID, bad())])]), ["FAIL ship bad-value"]);
}

#[test]
fn an_export_that_is_cut_between_two_lists_is_not_green() {
    let scope = json!({"spans": [model("chat", (0, 1), &[], &[part(ID, good())])]});
    assert_eq!(outline(&load(format!(r#"{{"resourceSpans":[{{"scopeSpans":[{scope},"#)).read()), ["damaged"]);
}

/// Three turns, whose IDs are of one kind. The second is refused with no span.
fn conversation(ids: [&str; 3]) -> Vec<Value> {
    let arguments = [json!({"id": "1"}), json!({"id": "2"}), good()];
    let (mut spans, mut history) = (Vec::new(), Vec::new());
    for (turn, (id, arguments)) in (0..).zip(ids.into_iter().zip(arguments)) {
        spans.push(model("chat", (10 * turn, 10 * turn + 1), &history, &[part(id, arguments.clone())]));
        spans.extend((turn != 1).then(|| run(10 * turn + 2, id, arguments.clone())));
        let output = if turn == 1 { "Error: no" } else { "sent" };
        history.extend([part(id, arguments), json!({"type": "tool_call_response", "id": id, "response": output})]);
    }
    spans
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn no_order_of_spans_and_no_timing_of_writes_changes_a_verdict(
        spans in prop::sample::select(vec![[ID, "call_4bN6cD03eF", "call_8gH1jK52lM"], ["call_0"; 3], [""; 3]])
            .prop_flat_map(|ids| Just(conversation(ids)).prop_shuffle()),
    ) {
        let wanted = ["BREACH ship success bad-value", "FAIL ship error bad-value", "PASS ship success"];
        prop_assert_eq!(rows(&spans), wanted);
        let folder = Folder::new();
        let mut following = Following::start(folder.write("spans", "").path("spans"));
        for span in &spans {
            folder.append("spans", lines(std::slice::from_ref(span)));
            following.look();
        }
        let mut live = outline(&following.store.read());
        live.sort();
        prop_assert_eq!(live, wanted);
    }
}
