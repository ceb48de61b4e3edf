//! Each API's sample, its quirks, and logs as people save them.

use serde_json::{Value, json};

use crate::support::*;

const SAMPLES: [(&str, [&str; 2], &str); 6] = [
    ("anthropic", ["error", "success"], "PASS card"),
    ("chat", ["unknown", "unknown"], "PASS card"),
    ("claude-code", ["error", "success"], "UNCHECKED card"),
    ("codex", ["unknown", "unknown"], "UNCHECKED card"),
    ("mcp", ["error", "success"], ""),
    ("responses", ["unknown", "unknown"], "PASS card"),
];

#[test]
fn every_sample_tells_the_same_story() {
    assert_eq!(
        std::fs::read_dir(root("samples/apis")).unwrap().count(),
        SAMPLES.len() + crate::cassettes::SAMPLES.len()
    );
    for (api, [first, second], card) in SAMPLES {
        let mut wanted = vec![
            format!("FAIL lookup_order {first} wrong-key scalar-type"),
            format!("PASS lookup_order {second}"),
            card.into(),
        ];
        wanted.retain(|row| !row.is_empty());
        assert_eq!(outline(&load(read(&format!("samples/apis/{api}.jsonl"))).read()), wanted, "{api}");
    }
}

#[test]
fn a_log_gives_the_same_rows_however_it_was_saved() {
    let folder = Folder::new();
    let rows_of = |bytes: &[u8]| {
        let run = folder.write("log", bytes).run("check --format jsonl log");
        assert_eq!(run.err, "");
        run.json().into_iter().map(|row| with(row, json!({"line": 0, "time": 0}))).collect::<Vec<_>>()
    };
    for name in SAMPLES.map(|(api, ..)| format!("apis/{api}")).into_iter().chain(["shop".into()]) {
        let log = read(&format!("samples/{name}.jsonl"));
        let each = |change: &dyn Fn(&str) -> String| log.lines().map(change).collect::<String>().into_bytes();
        let zstd = |part: &[u8]| zstd::encode_all(part, 1).unwrap();
        let (first, second) = log.as_bytes().split_at(log.len() / 2);
        let variants = [
            format!("\u{feff}A title\r\n{}", log.replace('\n', "\r\n")).into_bytes(),
            utf16(&log),
            gzip(&utf16(&log)),
            [gzip(first), gzip(second)].concat(),
            [zstd(first), zstd(second)].concat(),
            each(&|line| format!("started {{worker}}\n2027-01-01 10:00:00,1 [INFO] {line}\n")),
            each(&|line| format!("{}\n", json!({"level": "info", "message": format!("got {line}")}))),
            each(&|line| format!("{}\n", json!(line))),
            each(&|line| format!("{:#}", serde_json::from_str::<Value>(line).unwrap())),
            format!("[{}]", log.trim().replace('\n', ",")).into_bytes(),
        ];
        let clean = rows_of(log.as_bytes());
        assert!(!clean.is_empty());
        variants
            .iter()
            .enumerate()
            .for_each(|(index, variant)| assert_eq!(rows_of(variant), clean, "{name}, variant {index}"));
    }
}

#[test]
fn what_cannot_be_read_is_named() {
    let logs: [(&[u8], &str); 4] = [
        (b"{'type': 'function_call', 'name': 'ship'}\n", "Python repr"),
        (b"[s] [info] Message from client: method=\"tools/call\" id=6 params\n", "payloads were left out"),
        (b"{\"type\":\"function_call\",\"name\":\"caf\xe9\"}\n", "not UTF-8"),
        (&utf16("{\"type\":\"function_call\"}\n")[2..], "not UTF-8"),
    ];
    for (log, cause) in logs {
        let run = Folder::new().write("log", log).run("check log");
        assert!(run.status == 2 && run.err.contains(cause), "{}", run.err);
    }
    let run =
        Folder::new().write("log", [lines(&[tool(), call(1, good())]).as_bytes(), logs[0].0].concat()).run("check log");
    assert!(run.status == 3 && run.err.contains("log:3") && run.err.contains("Python repr"), "{}", run.err);
}

fn request(messages: Value) -> Value {
    json!({"model": "m", "tools": [tool()], "response_format": {"json_schema": {"schema": schema()}}, "messages": messages})
}

fn opening() -> Value {
    request(json!([{"role": "user", "content": "x"}]))
}

fn chunk(calls: Value, finish: Value) -> Value {
    json!({"id": "c", "object": "chat.completion.chunk", "choices": [{"index": 0, "delta": {"tool_calls": calls}, "finish_reason": finish}]})
}

fn piece(more: Value, name: Value, arguments: &str) -> Value {
    chunk(json!([with(json!({"function": {"name": name, "arguments": arguments}}), more)]), Value::Null)
}

#[test]
fn chat_streams_from_compatible_servers() {
    let (whole, wrong, end) = (good().to_string(), bad().to_string(), chunk(json!([]), json!("stop")));
    let stream = |pieces: &[Value]| rows(&[&[opening()], pieces, std::slice::from_ref(&end)].concat());
    let both = ["PASS ship", "FAIL ship bad-value"];
    let ship = || json!("ship");
    assert_eq!(stream(&[piece(json!({}), ship(), &whole), piece(json!({}), ship(), &wrong)]), both);
    assert_eq!(
        stream(&[
            piece(json!({"index": 0, "id": "a"}), ship(), &whole),
            piece(json!({"index": 0, "id": "b"}), ship(), &wrong)
        ]),
        ["PASS ship", "FAIL ship bad-value stream-index"]
    );
    assert_eq!(
        stream(&[piece(json!({"id": ""}), ship(), &whole), end.clone(), piece(json!({"id": ""}), ship(), &wrong)]),
        both
    );
    assert_eq!(
        stream(&[piece(json!({"index": 0, "id": "a"}), Value::Null, ""), piece(json!({"index": 0}), ship(), &whole)]),
        ["PASS ship"]
    );
    assert_eq!(
        stream(&[
            piece(json!({"index": 0, "id": "a"}), ship(), &whole),
            piece(json!({"index": 0}), Value::Null, &whole)
        ]),
        ["FAIL ship concatenated"]
    );
    let helper = json!({"type": "chunk", "chunk": piece(json!({"id": "a"}), ship(), &whole), "snapshot": {"choices": [{"message": {"content": "so far"}}]}});
    assert_eq!(stream(&[helper]), ["PASS ship"]);
}

#[test]
fn a_call_that_the_stream_or_the_limit_cut_off_fails() {
    let begun = piece(json!({"index": 0, "id": "a"}), json!("ship"), "{\"id\":\"A");
    assert_eq!(rows(&[opening(), begun.clone()]), ["FAIL ship truncated"]);
    assert_eq!(rows(&[opening(), begun, chunk(json!([]), json!("length"))]), ["FAIL ship truncated"]);
    let block = json!({"type": "tool_use", "id": "a", "name": "ship", "input": good()});
    let message =
        json!({"id": "m", "type": "message", "role": "assistant", "stop_reason": "max_tokens", "content": [block]});
    assert_eq!(rows(&[opening(), message.clone()]), ["FAIL ship truncated"]);
    let incomplete = json!({"incomplete_content": [{"type": "incomplete_tool_use", "tool_use_id": "b", "name": "ship", "partial_json": "{"}]});
    assert_eq!(rows(&[opening(), with(message, incomplete)]), ["PASS ship", "FAIL ship truncated"]);
    let start = json!({"type": "content_block_start", "index": 0, "content_block": with(block, json!({"input": {}}))});
    assert_eq!(
        rows(&[opening(), start, json!({"type": "content_block_stop", "index": 0, "incomplete": true})]),
        ["FAIL ship truncated"]
    );
}

fn completion(id: &str, calls: &[(&str, Value)]) -> Value {
    let calls: Vec<_> = calls
        .iter()
        .map(|(id, arguments)| json!({"id": id, "function": {"name": "ship", "arguments": arguments.to_string()}}))
        .collect();
    json!({"id": id, "object": "chat.completion", "choices": [{"message": {"role": "assistant", "content": "One moment.", "tool_calls": calls}}]})
}

#[test]
fn a_call_is_new_once_for_each_response_and_parallel_calls_are_no_retries() {
    let same = [("call_0", bad())];
    let [a, b, c] = ["a", "b", "c"].map(|id| completion(id, &same));
    let log = [tool(), a.clone(), a, b, c];
    assert_eq!(rows(&log), ["FAIL ship bad-value", "FAIL ship bad-value", "FAIL ship bad-value retry-loop"]);
    assert_eq!(
        rows(&[opening(), completion("a", &[("1", bad()), ("2", bad()), ("3", bad())])]),
        ["FAIL ship bad-value"; 3]
    );
}

#[test]
fn a_batchs_files_join_on_their_key() {
    let mut loose = opening();
    loose["tools"][0]["parameters"] = json!({"type": "object"});
    let line = |key: &str, body: Value| json!({"custom_id": key, "body": body});
    let log = [
        line("tight", opening()),
        line("loose", loose),
        line("loose", completion("a", &[("1", bad())])),
        line("tight", completion("b", &[("2", bad())])),
    ];
    assert_eq!(rows(&log), ["PASS ship", "FAIL ship bad-value"]);
}

#[test]
fn a_servers_own_refusal_is_a_row() {
    let refusal = |code: &str, text: &str| json!({"error": {"code": code, "message": "no", "failed_generation": text}});
    assert_eq!(
        rows(&[opening(), refusal("tool_use_failed", "<function=ship>{\"id\":\"1\"}</function>")]),
        ["FAIL ship error bad-value"]
    );
    assert_eq!(rows(&[opening(), refusal("json_validate_failed", "{\"id\":\"1\"}")]), ["FAIL card bad-value"]);
}

#[test]
fn an_empty_answer_fails_only_where_a_card_is_due() {
    let empty =
        json!({"id": "c", "choices": [{"message": {"role": "assistant", "content": ""}, "finish_reason": "stop"}]});
    assert_eq!(rows(&[opening(), empty.clone()]), ["error", "FAIL card empty missing-key"]);
    assert_eq!(rows(&[empty]), ["error"]);
}

#[test]
fn a_history_alone_proves_no_breach() {
    let history = request(json!([
        {"role": "user", "content": "x"},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "ship", "input": bad()}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "done"}]},
    ]));
    assert_eq!(rows(std::slice::from_ref(&history)), ["FAIL ship success bad-value"]);
    assert_eq!(rows(&[opening(), history]), ["BREACH ship success bad-value"]);
}

#[test]
fn responses_items_of_every_kind() {
    let response = |output: Value| {
        let tools = json!([{"type": "namespace", "name": "crm", "tools": [tool()]}, {"type": "tool_search", "parameters": schema()}]);
        json!({"id": "r", "object": "response", "status": "completed", "tools": tools, "output": output})
    };
    let (arguments, text) = (good().to_string(), json!([{"type": "output_text", "text": "Looking."}]));
    let mcp = json!({"server_label": "s", "name": "find", "arguments": arguments});
    let log = [
        response(json!([with(mcp.clone(), json!({"type": "mcp_approval_request", "id": "ask"}))])),
        response(json!([
            {"type": "message", "id": "m", "role": "assistant", "content": text},
            with(mcp, json!({"type": "mcp_call", "id": "run", "approval_request_id": "ask", "status": "completed"})),
        ])),
        response(json!([
            {"type": "function_call", "id": "same", "call_id": "1", "namespace": "crm", "name": "ship", "arguments": arguments},
            {"type": "function_call", "id": "same", "call_id": "2", "name": "ship", "arguments": arguments},
            {"type": "tool_search_call", "id": "t", "call_id": "3", "arguments": good()},
            {"type": "custom_tool_call", "id": "u", "call_id": "4", "name": "patch", "input": "free text"},
            {"type": "web_search_call", "id": "w"},
        ])),
    ];
    assert_eq!(rows(&log), ["UNCHECKED find success", "PASS ship", "PASS ship", "PASS tool_search", "UNCHECKED patch"]);
}

#[test]
fn mcp_proves_a_breach_only_on_its_own_servers_word() {
    let rpc = |more: Value| with(json!({"jsonrpc": "2.0", "id": 1}), more);
    let list = |schema: Value| rpc(json!({"result": {"tools": [{"name": "ship", "inputSchema": schema}]}}));
    let (ask, done) = (
        rpc(json!({"method": "tools/call", "params": {"name": "ship", "arguments": bad()}})),
        rpc(json!({"result": {"content": []}})),
    );
    let after = |more: &[Value]| rows(&[&[list(schema()), ask.clone()], more].concat()).concat();
    assert_eq!(after(std::slice::from_ref(&done)), "BREACH ship success bad-value");
    assert_eq!(after(&[rpc(json!({"result": {"resultType": "input_required"}}))]), "FAIL ship unknown bad-value");
    assert_eq!(after(&[rpc(json!({"result": {"content": [], "is_error": true}}))]), "FAIL ship error bad-value");
    assert_eq!(after(&[rpc(json!({"result": {"role": "assistant", "content": {}}}))]), "FAIL ship bad-value");
    assert_eq!(after(&[rpc(json!({"method": "initialize"})), done.clone()]), "FAIL ship bad-value");
    assert_eq!(
        rows(&[list(schema()), rpc(json!({"method": "notifications/tools/list_changed"})), ask.clone(), done.clone()]),
        ["FAIL ship success bad-value"]
    );

    let desktop = [("a", list(json!({"type": "object"}))), ("b", list(schema())), ("a", ask), ("a", done)];
    let log: String =
        desktop.iter().map(|(server, record)| format!("[{server}] [info] Message from client: {record}\n")).collect();
    assert_eq!(outline(&load(log).read()), ["PASS ship success"]);
}
