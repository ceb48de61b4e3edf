//! `driftgate gate`, as a host uses it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::*;

struct Gate(Child, #[expect(dead_code)] Folder);

impl Gate {
    fn start() -> Self {
        let folder = Folder::new();
        folder.write("tools.json", json!([tool()]).to_string()).write("answer.json", schema().to_string());
        let mut command = Command::new(BINARY);
        command.args(["gate", "-s", "tools.json", "--card", "answer.json"]).current_dir(folder.path(""));
        Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap(), folder)
    }

    /// The input stays open, so an answer that was not sent at once would never come.
    fn ask(&mut self, line: impl AsRef<[u8]>) -> Value {
        self.0.stdin.as_mut().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
        serde_json::from_str(&BufReader::new(self.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap()).unwrap()
    }
}

/// Each API's call with these arguments, and two places in its refusal with their values.
fn shapes(arguments: Value) -> Vec<(Value, [(&'static str, Value); 2])> {
    let (text, id) = (arguments.to_string(), json!("c"));
    vec![
        (
            json!({"id": id, "type": "function", "function": {"name": "ship", "arguments": text}}),
            [("/tool_call_id", id.clone()), ("/role", json!("tool"))],
        ),
        (
            json!({"function": {"name": "ship", "arguments": arguments}}),
            [("/tool_name", json!("ship")), ("/role", json!("tool"))],
        ),
        (
            json!({"type": "function_call", "call_id": id, "name": "ship", "arguments": text}),
            [("/call_id", id.clone()), ("/type", json!("function_call_output"))],
        ),
        (call("c", arguments.clone()), [("/turn_id", json!("turn")), ("/success", json!(false))]),
        (
            json!({"type": "tool_use", "id": id, "name": "ship", "input": arguments}),
            [("/tool_use_id", id.clone()), ("/is_error", json!(true))],
        ),
        (
            json!({"functionCall": {"id": id, "name": "ship", "args": arguments}}),
            [("/functionResponse/id", id.clone()), ("/functionResponse/name", json!("ship"))],
        ),
        (
            json!({"type": "function_call", "id": id, "name": "ship", "arguments": arguments}),
            [("/call_id", id.clone()), ("/type", json!("function_result"))],
        ),
        (
            json!({"toolUse": {"toolUseId": id, "name": "ship", "input": arguments}}),
            [("/toolResult/toolUseId", id.clone()), ("/toolResult/status", json!("error"))],
        ),
        (
            json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "ship", "arguments": arguments}}),
            [("/id", json!(7)), ("/result/isError", json!(true))],
        ),
        (
            json!({"jsonrpc": "2.0", "id": "7", "method": "tools/call", "params": {"name": "ship", "arguments": arguments}}),
            [("/id", json!("7")), ("/jsonrpc", json!("2.0"))],
        ),
        (
            json!({"type": "tool_call", "id": id, "name": "ship", "args": arguments}),
            [("/tool_call_id", id.clone()), ("/status", json!("error"))],
        ),
        (
            json!({"type": "tool-call", "toolCallId": id, "toolName": "ship", "input": arguments}),
            [("/toolCallId", id.clone()), ("/output/type", json!("error-text"))],
        ),
        (
            json!({"part_kind": "tool-call", "tool_call_id": id, "tool_name": "ship", "args": text}),
            [("/tool_call_id", id.clone()), ("/outcome", json!("retried"))],
        ),
    ]
}

#[test]
fn each_api_gets_a_refusal_in_its_own_shape_and_none_on_a_pass() {
    let mut gate = Gate::start();
    for ((failing, places), (passing, _)) in shapes(bad()).into_iter().zip(shapes(good())) {
        let (refused, passed) = (gate.ask(failing.to_string()), gate.ask(passing.to_string()));
        assert_eq!((&refused["execute"], &refused["fail"][0]["path"]), (&json!(false), &json!("/id")), "{failing}");
        assert!(refused["refusal"].to_string().contains("The call was not run"), "{refused}");
        places
            .iter()
            .for_each(|(place, value)| assert_eq!(refused["refusal"].pointer(place), Some(value), "{refused}"));
        assert_eq!((&passed["execute"], passed.get("refusal")), (&json!(true), Some(&Value::Null)), "{passing}");
    }
}

#[test]
fn plain_calls_and_cards_are_validated() {
    let mut gate = Gate::start();
    for (arguments, executes) in [(good(), true), (bad(), false), (json!(good().to_string()), true)] {
        assert_eq!(gate.ask(json!({"name": "ship", "arguments": arguments}).to_string())["execute"], executes);
        assert_eq!(gate.ask(json!({"card": arguments}).to_string())["execute"], executes);
    }
}

#[test]
fn what_cannot_be_validated_is_refused_and_the_gate_goes_on() {
    let mut gate = Gate::start();
    let item = |name: &str| json!({"type": "function_call", "call_id": name, "name": name, "arguments": good()});
    let own_schema =
        json!({"object": "response", "tools": [with(tool(), json!({"name": "other"}))], "output": [item("other")]});
    let two = json!({"object": "response", "output": [item("ship"), item("ship")]});
    let fields = |answer: &Value| answer.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let usual = fields(&gate.ask(item("ship").to_string()));
    let lines = [
        b"".into(),
        b"\xff".into(),
        b"{\"name\":".into(),
        b"[]".into(),
        own_schema.to_string().into_bytes(),
        two.to_string().into(),
    ];
    for (line, why) in lines.into_iter().zip([
        "not JSON",
        "UTF-8",
        "not JSON",
        "no call",
        "no schema for `other` was given",
        "2 calls",
    ]) {
        let answer = gate.ask(line);
        assert!(answer["execute"] == false && answer["refusal"].is_object() && fields(&answer) == usual, "{answer}");
        assert!(answer["unchecked"].as_str().unwrap().contains(why), "{answer}");
    }
    assert_eq!(gate.ask(item("ship").to_string())["line"], 8);
}

#[test]
fn a_call_that_the_host_could_read_in_another_way_is_never_let_through() {
    let mut gate = Gate::start();
    let lines = [
        json!({"name": "ship", "args": good(), "arguments": bad()}),
        json!({"name": "ship", "args": good(), "will_continue": true}),
        json!({"type": "tool_use", "id": "c", "name": "ship", "input": good().to_string()}),
    ];
    lines.iter().for_each(|line| assert_eq!(gate.ask(line.to_string())["execute"], false, "{line}"));
}
