//! Findings and warnings, each beside the ordinary case that must not raise it.

use serde_json::{Value, json};

use crate::support::*;

fn request(schema: Value, messages: &[Value]) -> Value {
    let tools = json!([{"type": "function", "function": {"name": "ship", "parameters": schema}}]);
    json!({"model": "m", "tools": tools, "messages": messages})
}

fn said(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

fn calling(id: &str, arguments: Value) -> Value {
    let call = json!({"id": id, "type": "function", "function": {"name": "ship", "arguments": arguments.to_string()}});
    json!({"role": "assistant", "tool_calls": [call]})
}

fn output(id: &str, text: &str) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": text})
}

fn completion(message: Value, finish: &str) -> Value {
    json!({"id": "c", "object": "chat.completion", "choices": [{"message": message, "finish_reason": finish}]})
}

fn checked(records: &[Value]) -> String {
    Folder::new().write("log", lines(records)).run("check log").out
}

#[test]
fn a_history_must_keep_each_call_beside_its_result() {
    let history = |rest: &[Value]| {
        let start = [said("user", "go"), calling("a", good())];
        rows(&[request(schema(), &[&start[..], rest].concat())])
    };
    assert_eq!(history(&[output("a", "ok"), said("user", "more")]), ["PASS ship unknown"]);
    assert_eq!(history(&[output("a", "ok"), output("a", "again")]), ["PASS ship unknown misplaced-result"]);
    assert_eq!(history(&[said("user", "more")]), ["PASS ship unanswered"]);
    assert_eq!(history(&[said("user", "more"), output("a", "ok")]), ["PASS ship unknown misplaced-result"]);
    assert!(
        checked(&[request(schema(), &[said("user", "go"), output("z", "ok")])])
            .contains("a result for z, and no such call")
    );

    let hosted = json!({"role": "assistant", "content": [{"toolUse": {"toolUseId": "z", "name": "run", "type": "server_tool_use"}}, {"toolResult": {"toolUseId": "z"}}]});
    assert_eq!(rows(&[request(schema(), &[said("user", "go"), hosted, said("user", "more")])]), [""; 0]);
}

#[test]
fn a_loop_needs_equal_calls_and_equal_results() {
    let last_row = |steps: &[(&str, &str)]| {
        let turn = |(place, (id, text)): (usize, &(&str, &str))| {
            [calling(&place.to_string(), json!({"id": id})), output(&place.to_string(), text)]
        };
        let messages: Vec<Value> =
            [said("user", "go")].into_iter().chain(steps.iter().enumerate().flat_map(turn)).collect();
        rows(&[request(schema(), &messages)]).pop().unwrap()
    };
    let (one, two) = (("A-1", "ok"), ("A-2", "ok"));
    assert!(last_row(&[one, two, one, two, one]).ends_with("repeat-loop"));
    assert_eq!(last_row(&[one, two, one, ("A-3", "ok"), one]), "PASS ship unknown");
    assert_eq!(last_row(&[one, one, ("A-1", "done")]), "PASS ship unknown");
}

#[test]
fn host_errors_are_grouped_by_message_and_counted() {
    let failed = |id: u8, text: &str| [call(id, good()), with(result(id, false), json!({"output": text}))];
    let text = checked(
        &[&[session("s")][..], &failed(1, "no stock"), &failed(2, "no route"), &failed(3, "no stock")].concat(),
    );
    assert_eq!((text.matches("warning[host-error]").count(), text.matches("and 1 more").count()), (2, 1), "{text}");
    assert!(text.ends_with("findings: 3 host-error\n"), "{text}");
}

#[test]
fn an_example_is_copied_only_if_nothing_else_supplied_it() {
    let schema = json!({"properties": {"id": {"type": "string", "description": "An order, e.g. A-48213."}}});
    let after = |messages: &[Value]| {
        rows(&[request(schema.clone(), messages), completion(calling("a", json!({"id": "A-48213"})), "tool_calls")])
    };
    assert_eq!(after(&[said("user", "Where is my order?")]), ["PASS ship copied-example"]);
    assert_eq!(after(&[said("user", "Where is A-48213?")]), ["PASS ship"]);
    assert_eq!(after(&[said("system", "Their order is A-48213."), said("user", "Where is it?")]), ["PASS ship"]);
}

#[test]
fn odd_strings_are_reported_only_where_they_are_unlikely_to_be_meant() {
    let row = |rule: Value, text: &str| {
        let schema = json!({"properties": {"a": rule}, "required": ["a"]});
        rows(&[with(tool(), json!({"parameters": schema})), call(1, json!({"a": text}))]).remove(0)
    };
    let (string, nullable) = (json!({"type": "string"}), json!({"type": ["string", "null"]}));
    assert_eq!(row(nullable, "null"), "PASS ship null-as-text");
    assert_eq!(row(string.clone(), "null"), "PASS ship");
    assert_eq!(row(json!({"enum": ["None", null]}), "None"), "PASS ship");
    assert_eq!(row(string.clone(), r"one\ntwo\nthree\n"), "PASS ship double-escaped");
    assert_eq!(row(string.clone(), r#"printf "one\ntwo\nthree\n""#), "PASS ship");
    assert_eq!(row(string.clone(), r"$\nabla f \neq \nu$"), "PASS ship");
    assert_eq!(row(string, r"C:\new\notes\names\all"), "PASS ship");
}

#[test]
fn a_call_in_text_may_be_misnamed_broken_or_flat() {
    let is_found = |text: &str| {
        let log = [request(schema(), &[said("user", "go")]), completion(said("assistant", text), "stop")];
        rows(&log)[0].ends_with("call-in-text")
    };
    assert!(is_found(r#"{"name": "send", "arguments": {"id": "A-1"}}"#));
    assert!(is_found(r#"I will. {"name": "ship", "arguments": {"id": "A-1"}"#));
    assert!(is_found(r#"{"name": "ship", "id": "A-1"}"#));
    assert!(!is_found(r#"{"name": "Ann", "input": "a form"}"#));
    assert!(!is_found(r#"{"name": "Ann", "parameters": {"age": 3}}"#));
    assert!(!is_found(r#"I have {"name": "ship"} and no other tool."#));
}

#[test]
fn fragments_under_new_indexes_are_one_failed_call() {
    let chunk =
        |delta: Value, finish: Value| json!({"id": "c", "choices": [{"delta": delta, "finish_reason": finish}]});
    let piece = |call: Value| chunk(json!({"tool_calls": [call]}), Value::Null);
    let log = [
        request(schema(), &[said("user", "go")]),
        piece(json!({"index": 0, "id": "a", "function": {"name": "ship", "arguments": "{\"id\":"}})),
        piece(json!({"index": 1, "function": {"arguments": "\"A-1\""}})),
        piece(json!({"index": 2, "function": {"arguments": "}"}})),
        chunk(json!({}), json!("tool_calls")),
    ];
    assert_eq!(rows(&log), ["FAIL ship stream"]);
    assert!(checked(&log).contains(r#"passes as: {"id":"A-1"}"#));
}

#[test]
fn a_call_at_the_token_limit_is_truncated_only_if_it_fails() {
    let at_limit =
        |arguments| rows(&[request(schema(), &[said("user", "go")]), completion(calling("a", arguments), "length")]);
    assert_eq!(at_limit(json!({})), ["FAIL ship truncated"]);
    assert_eq!(at_limit(good()), ["PASS ship"]);
}

#[test]
fn a_services_error_names_the_tool_and_a_refusal_is_quoted() {
    let tools = json!([{"type": "web_search"}, {"name": "ship", "input_schema": schema()}]);
    let error = json!({"type": "error", "error": {"type": "invalid_request_error", "message": "tools.1.custom.name: too long"}});
    let text = checked(&[json!({"model": "m", "tools": tools, "messages": [said("user", "go")]}), error]);
    assert!(text.contains("tools.`ship`.custom.name"), "{text}");
    let refusal = completion(json!({"role": "assistant", "refusal": "I cannot."}), "stop");
    assert!(checked(&[refusal]).contains("the model refused to answer: I cannot."));
}

#[test]
fn plain_text_is_reported_only_among_bare_mcp_messages() {
    let message =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "ship", "arguments": {}}});
    let notices = |log: String| outline(&load(log).read()).iter().filter(|row| *row == "error").count();
    assert_eq!(notices(format!("{message}\nready\nstill ready\n")), 1);
    assert_eq!(notices(format!("12:00 sent {message}\n12:01 ready\n")), 0);
}

#[test]
fn a_query_reaches_the_structured_result() {
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "ship", "arguments": {}}});
    let result = json!({"content": [{"type": "text", "text": "Sent."}], "structuredContent": {"days": 3}});
    let folder = Folder::new();
    folder.write("log", lines(&[call, json!({"jsonrpc": "2.0", "id": 1, "result": result})]));
    assert!(folder.run("extract log --path $.output.days").out.contains('3'));
}
