//! VCR cassettes, and the APIs that are mostly met in them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::following::Following;
use crate::support::*;

pub const SAMPLES: [&str; 9] =
    ["assistants", "bedrock", "cohere", "gemini", "gemini-interactions", "gemini-live", "ollama", "realtime", "xai"];

fn sample(name: &str) -> Vec<String> {
    outline(&load(read(&format!("samples/apis/{name}.jsonl"))).read())
}

#[test]
fn each_sample_has_a_refused_call_and_a_corrected_one() {
    for name in SAMPLES {
        assert_eq!(sample(name), ["FAIL lookup_order error bad-value", "PASS lookup_order"], "{name}");
    }
}

#[test]
fn a_folder_of_cassettes_gives_rows_at_their_lines_and_no_header() {
    let (folder, cassette) = (Folder::new(), read("samples/cassette.yaml"));
    folder.write("a.yaml", &cassette).write("b.yml", format!("\u{feff}{}", cassette.replace('\n', "\r\n")));
    let run = folder.write("ci.yaml", "jobs: {\"type\": \"function_call\"").run("check . --format jsonl");
    let line = cassette.lines().position(|line| line == "  response:").unwrap() + 1;
    let found: Vec<Value> = run.json().iter().map(|row| json!([row["line"], row["fail"][0]["path"]])).collect();
    assert_eq!((found, &*run.err), (vec![json!([line, "/order_id"]); 2], ""));
    let mut screen = Screen::new(Following::start(folder.path("a.yaml")).store, 140, 60, "default");
    screen.keys("r").find("lookup_order");
    assert!(!screen.text().contains("synthetic-cookie"));
}

#[test]
fn a_cassette_that_is_being_written_gives_no_false_row() {
    let (folder, cassette) = (Folder::new(), read("samples/cassette.yaml"));
    let mut following = Following::start(folder.write("a.yaml", &cassette[..200]).path("a.yaml"));
    for piece in cassette.as_bytes()[200..].chunks(37) {
        folder.append("a.yaml", piece);
        assert!(["", "call_1"].contains(&following.look().as_str()));
    }
    assert_eq!(following.look(), "call_1");
}

fn with_response(body: &str) -> String {
    let first = read("samples/cassette.yaml").replace("version: 1\n", "");
    format!("{first}- request:\n    body: null\n  response:\n    body:\n      string: {body}\nversion: 1\n")
}

fn binary(bytes: &[u8]) -> String {
    format!("!!binary {}", BASE64_STANDARD.encode(bytes))
}

#[test]
fn a_bad_body_is_reported_with_its_line_and_every_other_row_stays() {
    let aliases = (1..40).map(|level| format!("&a{level} [*a{0}, *a{0}]", level - 1)).collect::<Vec<_>>().join(", ");
    let table = [
        ("'never closed".into(), "the YAML is bad"),
        ("!!binary '***'".into(), "not base64"),
        (binary(&gzip(&vec![b' '; 33 << 20])), "32 MiB"),
        (binary(b"\0\0\x01\0\0\0\0\x10abcd\x0b:event-type"), "cut short"),
        (format!("[&a0 some-text, {aliases}]"), "60 MiB"),
    ];
    for (body, why) in table {
        let sample = read("samples/cassette.yaml").replace("call_1", "call_2");
        let cassette = with_response(&body).replace("version: 1\n", &sample[sample.find("- request:").unwrap()..]);
        let run = Folder::new().write("a.yaml", &cassette).run("check a.yaml --format jsonl");
        let responses = (1..).zip(cassette.lines()).filter(|(_, line)| *line == "  response:").map(|(at, _)| at);
        let lines: Vec<Value> = run.json().iter().map(|row| row["line"].clone()).collect();
        assert_eq!(lines, responses.step_by(2).collect::<Vec<u32>>(), "{why}");
        assert!(run.err.lines().count() == 1 && run.err.contains(why) && run.err.contains("at line "), "{}", run.err);
    }
}

#[test]
fn an_aws_event_stream_is_read() {
    let frame = |(name, payload): (&str, Value)| {
        let headers = [b"\x0b:event-type\x07\0", &[name.len() as u8][..], name.as_bytes()].concat();
        let payload = payload.to_string();
        let lengths =
            [headers.len() + payload.len() + 16, headers.len(), 0].map(|length| (length as u32).to_be_bytes());
        [lengths.as_flattened(), &headers, payload.as_bytes(), &[0; 4]].concat()
    };
    let events = [
        ("messageStart", json!({"role": "assistant"})),
        (
            "contentBlockStart",
            json!({"contentBlockIndex": 0, "start": {"toolUse": {"toolUseId": "t", "name": "lookup_order"}}}),
        ),
        ("contentBlockDelta", json!({"contentBlockIndex": 0, "delta": {"toolUse": {"input": "{\"order_id\":"}}})),
        ("contentBlockDelta", json!({"contentBlockIndex": 0, "delta": {"toolUse": {"input": "\"A-1042\"}"}}})),
        ("messageStop", json!({"stopReason": "tool_use"})),
    ];
    let folder = Folder::new();
    let store =
        Following::start(folder.write("a", with_response(&binary(&events.map(frame).concat()))).path("a")).store;
    assert_eq!(outline(&store.read()), ["FAIL lookup_order bad-value", "PASS lookup_order"]);
}

#[test]
fn a_call_that_a_server_refuses_in_mid_stream_is_one_row() {
    let user = json!({"role": "user", "content": "x"});
    let request = |messages: Value| json!({"model": "m", "messages": messages, "tools": [tool()]});
    let chunk = json!({"id": "c", "object": "chat.completion.chunk", "choices": [{"delta": {"role": "assistant"}}]});
    let written = json!({"name": "ship", "arguments": bad()});
    let error = json!({"error": {"message": "no", "failed_generation": written.to_string()}});
    let replay = json!({"role": "assistant", "tool_calls": [{"id": "made_up", "function": written}]});
    let exchange = [request(json!([user])), chunk, error].map(|body| json!({"exchange": 1, "body": body}));
    assert_eq!(rows(&[&exchange[..], &[request(json!([user, replay]))]].concat()), ["FAIL ship error bad-value"]);
}

#[test]
fn arguments_that_are_streamed_by_path_are_put_together() {
    let request = json!({"contents": [{"parts": []}], "tools": [{"functionDeclarations": [{"name": "ship", "parameters": schema()}]}]});
    let chunk =
        |call: Value| json!({"responseId": "r", "candidates": [{"content": {"parts": [{"functionCall": call}]}}]});
    let piece =
        |text: &str| chunk(json!({"partialArgs": [{"jsonPath": "$.id", "stringValue": text}], "willContinue": true}));
    let open = || chunk(json!({"name": "ship", "willContinue": true}));
    for (reason, last) in [("STOP", "PASS ship"), ("MAX_TOKENS", "FAIL ship truncated")] {
        let end = json!({"responseId": "r", "candidates": [{"finishReason": reason}]});
        let log = [request.clone(), open(), piece("A"), piece("-1"), chunk(json!({})), open(), piece("A-"), end];
        assert_eq!(rows(&log), ["PASS ship", last]);
    }
}

#[test]
fn a_request_whose_tools_are_kept_elsewhere_does_not_offer_none() {
    let with_tools = json!({"exchange": 1, "body": {"model": "m", "input": "x", "tools": [tool()]}});
    let cached = json!({"contents": [{"parts": []}], "cachedContent": "c"});
    let parts = json!([{"functionCall": {"name": "ship", "args": good()}}]);
    let response = json!({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]});
    assert_eq!(rows(&[with_tools, cached, response]), ["PASS ship"]);
}

#[test]
fn cohere_v1_has_its_parameters_checked() {
    let tools = json!([{"name": "ship", "parameter_definitions": {"id": {"type": "int", "required": true}}}]);
    let call = json!({"name": "ship", "parameters": bad()});
    let response = json!({"generation_id": "g", "text": "", "tool_calls": [call]});
    let history = json!([{"role": "USER", "message": "x"}, {"role": "CHATBOT", "tool_calls": [call]}]);
    let log = [
        json!({"message": "x", "tools": tools}),
        json!({"is_finished": false, "event_type": "tool-calls-generation", "tool_calls": [call]}),
        json!({"is_finished": true, "event_type": "stream-end", "response": response}),
        json!({"chat_history": history, "tools": tools, "tool_results": [{"call": call, "outputs": [{"sent": 1}]}]}),
    ];
    assert_eq!(rows(&log), ["FAIL ship unknown scalar-type likely-ran coerced"]);
}

fn har(entries: &[Value]) -> Value {
    json!({"log": {"version": "1.2", "pages": [{"id": "entries"}], "entries": entries}})
}

fn har_entry(id: &str, padding: usize) -> Value {
    let tools = json!({"tools": [{"toolSpec": {"name": "ship", "inputSchema": {"json": schema()}}}]});
    let request = json!({"messages": [{"role": "user", "content": [{"text": id}]}], "toolConfig": tools});
    let content = json!([{"toolUse": {"toolUseId": id, "name": "ship", "input": bad()}}]);
    let response = json!({"stopReason": "tool_use", "output": {"message": {"role": "assistant", "content": content}}});
    let headers = json!([{"name": "X-Org", "value": "synthetic-cookie"}, {"name": "X", "value": " ".repeat(padding)}]);
    let body = json!({"mimeType": "", "encoding": "base64", "text": BASE64_STANDARD.encode(gzip(response.to_string().as_bytes()))});
    json!({
        "request": {"url": "https://bedrock.example/model/nova/converse", "headers": headers, "postData": {"text": request.to_string()}},
        "response": {"headers": [{"name": "Set-Cookie", "value": "synthetic-cookie"}], "content": body},
    })
}

#[test]
fn a_har_gives_rows_at_their_bodies_with_the_model_and_no_header() {
    let (folder, text) = (Folder::new(), format!("{:#}", har(&[har_entry("a", 0), har_entry("b", 0)])));
    let rows = folder.write("a.har", &text).run("check a.har --format jsonl").json();
    let bodies = (1..).zip(text.lines()).filter(|(_, line)| line.contains("H4sI")).map(|(at, _)| json!([at, "nova"]));
    assert_eq!(rows.iter().map(|row| json!([row["line"], row["model"]])).collect::<Vec<_>>(), Vec::from_iter(bodies));
    let mut screen = Screen::new(Following::start(folder.path("a.har")).store, 140, 60, "default");
    screen.keys("r").find("base64");
    assert!(!screen.text().contains("synthetic-cookie") && !screen.text().contains("headers"));
}

#[test]
fn a_har_may_be_larger_than_a_record_and_one_that_is_cut_is_not_green() {
    let entry = har_entry("ID", 1 << 20).to_string();
    let entries: Vec<String> = (0..70).map(|id| entry.replace("ID", &id.to_string())).collect();
    let text = har(&[json!("ALL")]).to_string().replace("\"ALL\"", &entries.join(","));
    assert_eq!(outline(&load(&text).read()).len(), 70);
    let whole = har(&[har_entry("a", 0)]).to_string();
    assert_eq!(outline(&load(whole.trim_end_matches("]}}")).read()), ["FAIL ship bad-value", "damaged"]);
}
