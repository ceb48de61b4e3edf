//! Which schema judges a row, which result answers it, and what must raise no alarm.

use serde_json::{Value, json};

use crate::support::*;

fn output(id: u32, status: &str) -> Value {
    json!({"type": "function_call_output", "turn_id": "turn", "call_id": id.to_string(), "status": status, "output": "done"})
}

fn turn(status: &str, subagent: Value) -> Value {
    json!({"id": "turn", "object": "agent.session.turn", "session_id": "s", "status": status, "subagent_id": subagent})
}

#[test]
fn a_schema_that_comes_later_is_inferred_and_proves_no_breach() {
    assert_eq!(rows(&[call(1, bad()), result(1, true), session("s")]), ["FAIL ship success bad-value"]);
    assert_eq!(rows(&[session("s"), call(1, bad()), result(1, true)]), ["BREACH ship success bad-value"]);
}

#[test]
fn a_bare_tool_is_never_a_whole_table() {
    let other = with(call(1, good()), json!({"name": "other"}));
    assert_eq!(rows(&[tool(), other.clone()]), ["UNCHECKED other"]);
    assert_eq!(rows(&[session("s"), other]), ["FAIL other"]);
}

#[test]
fn a_result_may_come_first_or_in_another_file() {
    let folder = Folder::new();
    folder.write("calls", lines(&[tool(), call(1, bad())])).write("results", lines(&[result(1, true)]));
    for order in ["calls results", "results calls"] {
        assert_eq!(folder.run(&format!("check --format jsonl {order}")).json()[0]["findings"][0]["code"], "breach");
    }
}

#[test]
fn a_result_and_an_echo_that_disagree_prove_no_breach() {
    assert_eq!(
        rows(&[tool(), call(1, bad()), result(1, false), output(1, "completed")]),
        ["FAIL ship error bad-value"]
    );
    assert_eq!(
        rows(&[tool(), call(1, bad()), output(1, "completed"), result(1, false)]),
        ["FAIL ship error bad-value"]
    );
}

#[test]
fn sessions_that_reuse_ids_keep_their_own_rows() {
    let within = |id: &str, record: Value| with(record, json!({"session_id": id}));
    let log = [
        session("a"),
        session("b"),
        within("a", call(1, bad())),
        within("b", call(1, bad())),
        within("b", result(1, true)),
    ];
    assert_eq!(rows(&log), ["FAIL ship bad-value", "BREACH ship success bad-value new-session-retry"]);
}

#[test]
fn retries_in_a_page_are_counted_in_time_order() {
    let items: Vec<Value> = (1..=3).flat_map(|id| [call(id, bad()), output(id, "failed")]).collect();
    let page = |items: Vec<Value>| rows(&[session("s"), json!({"object": "list", "data": items})]);
    let (plain, looping) = ("FAIL ship error bad-value", "FAIL ship error bad-value retry-loop");
    assert_eq!(page(items.iter().rev().cloned().collect()), [looping, plain, plain]);
    assert_eq!(page(items), [plain, plain, looping]);
}

#[test]
fn a_subagents_message_is_no_answer_whenever_the_turn_tells() {
    assert_eq!(rows(&[session("s"), turn("queued", json!("sub")), answer("m", "notes")]), [""; 0]);
    assert_eq!(rows(&[session("s"), answer("m", "notes"), turn("completed", json!("sub"))]), [""; 0]);
    assert_eq!(rows(&[answer("m", "notes"), turn("completed", json!("sub")), session("s")]), [""; 0]);
}

#[test]
fn a_detached_call_is_not_unanswered() {
    let mut detached = session("s");
    detached["agent"]["tools"][0]["async"] = true.into();
    assert_eq!(rows(&[detached, call(1, good()), turn("completed", Value::Null)]), ["PASS ship"]);
}

#[test]
fn a_new_session_on_another_task_is_no_retry() {
    let attempt = |id: &str, task: &str, arguments: Value| {
        let own = json!({"turn_id": id});
        [
            session(id),
            with(answer("u", ""), json!({"role": "user", "turn_id": id, "content": task})),
            with(call(id, arguments), own),
        ]
    };
    assert_eq!(rows(&[attempt("a", "x", bad()), attempt("b", "y", good())].concat())[1], "PASS ship");
    assert_eq!(rows(&[attempt("a", "x", bad()), attempt("b", "x", good())].concat())[1], "PASS ship new-session-retry");
}

#[test]
fn data_and_messages_are_never_searched_for_records() {
    let quoted = call(9, bad());
    let log = [
        tool(),
        with(result(1, true), json!({"output": quoted.to_string()})),
        json!({"role": "user", "content": quoted.to_string()}),
    ];
    assert_eq!(rows(&log), [""; 0]);
    // An unknown record that is a call itself is reported, and the call in its arguments is still no row.
    assert_eq!(rows(&[tool(), json!({"name": "x", "arguments": quoted})]), ["damaged"]);
}

#[test]
fn a_wrapper_gives_its_time_and_its_request_first() {
    let request = json!({"model": "m", "messages": [{"role": "user", "content": "x"}], "tools": [tool()]});
    let response = json!({"type": "message", "role": "assistant", "stop_reason": "tool_use", "content": [{"type": "tool_use", "id": "t", "name": "ship", "input": bad()}]});
    let store = load(lines(&[json!({"ts": 1_800_000_000, "a": response, "b": request})]));
    let store = store.read();
    assert_eq!(
        (store.row(0).schema_origin().unwrap(), store.row(0).time().unwrap().to_string()),
        ("the log".into(), "2027-01-15T08:00:00Z".into())
    );
}

#[test]
fn a_call_that_fails_with_no_schema_can_pass_none() {
    assert_eq!(
        rows(&[call(1, json!("{\"id\":")), call(2, json!("[]")), call(3, json!("{}"))]),
        ["FAIL ship truncated", "FAIL ship", "UNCHECKED ship"]
    );
}

fn mcp(server: &str, message: Value) -> Value {
    json!({"server": server, "message": with(message, json!({"jsonrpc": "2.0", "id": 1}))})
}

fn mcp_exchange(server: &str, tool: Value, arguments: Value, result: Value) -> [Value; 4] {
    [
        json!({"method": "tools/list"}),
        json!({"result": {"tools": [with(tool, json!({"name": "ship"}))]}}),
        json!({"method": "tools/call", "params": {"name": "ship", "arguments": arguments}}),
        json!({"result": with(result, json!({"content": []}))}),
    ]
    .map(|message| mcp(server, message))
}

#[test]
fn two_servers_tools_of_one_name_are_two_tools() {
    let exchange = |server| mcp_exchange(server, json!({"inputSchema": schema()}), bad(), json!({"isError": true}));
    let folder = Folder::new();
    folder.write("log", lines(&[exchange("north"), exchange("south")].concat()));
    let servers = |command: &str| -> Vec<Value> {
        folder.run(&format!("{command} log --format jsonl")).json().iter().map(|row| row["server"].clone()).collect()
    };
    assert_eq!(servers("check"), ["north", "south"]);
    assert_eq!(servers("drift"), ["north", "south"]);
    assert_eq!(servers("check --filter server:south"), ["south"]);
    assert_eq!(servers("check --filter server:none"), [""; 0]);
}

#[test]
fn a_result_that_fails_its_output_schema_is_a_finding() {
    let tool = json!({"inputSchema": schema(), "outputSchema": schema()});
    let row = |output: Value| rows(&mcp_exchange("s", tool.clone(), good(), json!({"structuredContent": output})));
    assert_eq!(row(good()), ["PASS ship success"]);
    assert_eq!(row(bad()), ["PASS ship success bad-output"]);
}

#[test]
fn a_session_that_speaks_again_after_many_others_keeps_its_calls() {
    let in_session = |id: &str, record: Value| json!({"session_id": id, "event": with(record, json!({"turn_id": id}))});
    let mut log = vec![session("first"), in_session("first", call(1, bad()))];
    for id in (0..21_000).map(|number| format!("other_{number}")) {
        log.extend([session(&id), in_session(&id, call(1, good()))]);
    }
    log.extend([in_session("first", call(1, bad())), in_session("first", result(1, true))]);
    let found = rows(&log);
    assert_eq!(
        (found.len(), found[0].as_str(), found[21_000].as_str()),
        (21_001, "BREACH ship success bad-value", "PASS ship")
    );
}

#[test]
fn a_late_event_of_a_finished_item_does_not_reach_another_call() {
    let item = |event: &str, id: &str, arguments: String| {
        let item = json!({"type": "function_call", "id": id, "call_id": id, "name": "ship", "arguments": arguments});
        json!({"type": format!("response.output_item.{event}"), "output_index": 0, "item": item})
    };
    let arguments = |event: &str, id: &str, field: &str, value: Value| {
        let name = format!("response.function_call_arguments.{event}");
        json!({"type": name, "output_index": 0, "item_id": id, field: value.to_string()})
    };
    let log = |first: Value, second: Value| {
        [
            tool(),
            item("added", "fc_1", String::new()),
            item("added", "fc_2", String::new()),
            arguments("delta", "fc_2", "delta", second),
            item("done", "fc_1", first.to_string()),
            arguments("delta", "fc_1", "delta", first.clone()),
            arguments("done", "fc_1", "arguments", first),
        ]
    };
    assert_eq!(rows(&log(good(), bad())), ["PASS ship", "FAIL ship bad-value"]);
    assert_eq!(rows(&log(bad(), good())), ["FAIL ship bad-value", "PASS ship"]);
}
