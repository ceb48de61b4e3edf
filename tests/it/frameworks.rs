//! The logs that agent frameworks write themselves.

use serde_json::{Value, json};

use crate::support::*;

const SAMPLES: [&str; 5] = ["agents-sdk", "codex-exec", "langchain", "pydantic-ai", "vercel"];

fn checked(log: &str) -> Vec<String> {
    let folder = Folder::new();
    folder.write("log", log).write("tools.json", read("samples/frameworks/tools.json"));
    let server = if log.contains("mcp_tool_call") { "shop=" } else { "" };
    let run = folder.run(&format!("check log -s {server}tools.json --format jsonl"));
    assert_eq!(run.err, "");
    let words =
        |row: &Value| format!("{} {} {}", row["gate"], row["result"], row["findings"][0]["code"]).replace('"', "");
    run.json().iter().map(words).collect()
}

#[test]
fn every_sample_says_which_call_ran() {
    assert_eq!(std::fs::read_dir(root("samples/frameworks")).unwrap().count(), SAMPLES.len() + 1);
    for name in SAMPLES {
        let rows = checked(&read(&format!("samples/frameworks/{name}.jsonl")));
        assert_eq!(rows, ["fail success breach", "pass error host-error", "unchecked null null"], "{name}");
    }
}

#[test]
fn a_history_that_is_saved_again_adds_no_row() {
    for name in ["langchain", "pydantic-ai"] {
        let log = read(&format!("samples/frameworks/{name}.jsonl"));
        assert_eq!(checked(&log.repeat(2)), checked(&log), "{name}");
    }
}

#[test]
fn langchains_chunks_are_joined_and_its_guesses_are_not_read() {
    let chunk = |name: Value, text: &str, position: Value| {
        let fragment = json!({"name": name, "id": name, "args": text, "index": 0});
        let fields = json!({"id": "run", "content": "", "tool_calls": [{"name": "ship", "args": {}}], "tool_call_chunks": [fragment], "chunk_position": position});
        json!({"lc": 1, "type": "constructor", "id": ["langchain", "AIMessageChunk"], "kwargs": fields})
    };
    let log = [tool(), chunk(json!("ship"), "{\"id\":", Value::Null), chunk(Value::Null, "\"A-1\"}", json!("last"))];
    assert_eq!(rows(&log), ["PASS ship"]);
}

#[test]
fn a_vercel_step_is_judged_by_the_models_copy_even_if_that_has_no_id() {
    let declarations = json!([{"functionDeclarations": [{"name": "ship", "parameters": schema()}]}]);
    let user = json!({"role": "user", "parts": [{"text": "x"}]});
    let turn =
        |arguments: Value| json!({"role": "model", "parts": [{"functionCall": {"name": "ship", "args": arguments}}]});
    let part = |kind: &str| json!({"type": kind, "toolCallId": "aB3dE6gH9jK2", "toolName": "ship", "input": good(), "output": "sent"});
    let step = json!({
        "content": [part("tool-call"), part("tool-result")],
        "finishReason": "tool-calls",
        "request": {"body": {"contents": [user], "tools": declarations}},
        "response": {"body": {"candidates": [{"content": turn(bad()), "finishReason": "STOP"}]}},
    });
    let next_request = json!({"contents": [user, turn(good())], "tools": declarations});
    assert_eq!(rows(&[step, next_request]), ["BREACH ship success bad-value rewritten"]);
}

#[test]
fn vercels_messages_say_whether_a_call_ran() {
    let ids = |id: &str| json!({"toolCallId": id, "toolName": "ship"});
    let call =
        |id| json!({"role": "assistant", "content": [with(ids(id), json!({"type": "tool-call", "input": bad()}))]});
    let result = |id, kind: &str| json!({"role": "tool", "content": [with(ids(id), json!({"type": "tool-result", "output": {"type": kind, "value": "x"}}))]});
    let log = [tool(), call("a"), result("a", "text"), call("a"), result("a", "execution-denied")];
    assert_eq!(rows(&log), ["BREACH ship success bad-value", "FAIL ship error bad-value"]);
}

#[test]
fn handing_over_the_final_answer_is_no_breach() {
    let parts = |kind: &str, part: Value| json!({"kind": kind, "parts": [with(part, json!({"tool_name": "final_result", "tool_call_id": "c"}))]});
    let log = [
        with(tool(), json!({"name": "final_result"})),
        parts("response", json!({"part_kind": "tool-call", "args": bad()})),
        parts(
            "request",
            json!({"part_kind": "tool-return", "outcome": "success", "content": "Final result processed."}),
        ),
    ];
    assert_eq!(rows(&log), ["FAIL final_result success bad-value"]);
}

#[test]
fn the_agents_sdks_approved_call_is_one_row_and_its_equal_calls_are_several() {
    let span = |second: u8, output: Value| {
        let data = json!({"type": "function", "name": "ship", "input": good().to_string(), "output": output});
        json!({"object": "trace.span", "id": second, "trace_id": "t", "started_at": format!("2027-01-02T10:00:0{second}Z"), "span_data": data})
    };
    assert_eq!(rows(&[tool(), span(1, Value::Null), span(2, json!("sent"))]), ["PASS ship success"]);
    let item = |id: &str| json!({"type": "function_call", "id": "__fake_id__", "call_id": id, "name": "ship", "arguments": good()});
    assert_eq!(rows(&[tool(), item("a"), item("b")]).len(), 2);
}
