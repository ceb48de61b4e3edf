//! Generates synthetic conversations that use the same tool name and IDs, and disagree on the schema.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::support::with;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Agents,
    Mcp,
    Chat,
    Anthropic,
    Responses,
}

#[derive(Clone, Debug)]
pub struct Conversation {
    pub api: Api,
    /// The first letter that its schema wants in an ID.
    letter: char,
    reuses_ids: bool,
    /// For each call, the first letter of the ID that it sends, and whether the host reports success.
    calls: Vec<(char, bool)>,
}

pub const ALL_APIS: &[Api] = &[Api::Agents, Api::Mcp, Api::Chat, Api::Anthropic, Api::Responses];

pub fn conversations(apis: &[Api]) -> impl Strategy<Value = Vec<Conversation>> + use<> {
    let letter = || select(vec!['A', 'B']);
    let one = (select(apis.to_vec()), letter(), any::<bool>(), vec((letter(), any::<bool>()), 1..4));
    vec(one.prop_map(|(api, letter, reuses_ids, calls)| Conversation { api, letter, reuses_ids, calls }), 2..5)
}

impl Conversation {
    /// One with a single call that sends an ID with `A` and is refused.
    pub fn sending_a(api: Api, letter: char) -> Self {
        Self { api, letter, reuses_ids: true, calls: vec![('A', false)] }
    }

    /// Its records. `number` tells it from the others, in its task and its arguments.
    pub fn records(&self, number: usize) -> Vec<Value> {
        match self.api {
            Api::Agents => self.session(number),
            Api::Mcp => self.connection(number),
            _ => self.exchanges(number),
        }
    }

    /// Its records, wrapped with the keys that a recorder would write.
    pub fn keyed_records(&self, number: usize) -> Vec<Value> {
        let wrap = |(place, record): (usize, Value)| match self.api {
            Api::Agents => json!({"session_id": format!("session_{number}"), "event": record}),
            Api::Mcp => json!({"connection": number.to_string(), "message": record}),
            _ => json!({"exchange": format!("{number}-{}", place / 2), "body": record}),
        };
        self.records(number).into_iter().enumerate().map(wrap).collect()
    }

    /// The status of each call, worked out without the program.
    pub fn statuses(&self) -> Vec<&'static str> {
        let has_success_flag = !matches!(self.api, Api::Chat | Api::Responses);
        let status = |(letter, succeeded): &(char, bool)| match *letter == self.letter {
            true => "PASS",
            false if *succeeded && has_success_flag => "BREACH",
            false => "FAIL",
        };
        self.calls.iter().map(status).collect()
    }

    fn schema(&self) -> Value {
        json!({"type": "object", "properties": {"id": {"type": "string", "pattern": format!("^{}-", self.letter)}}})
    }

    /// Each call's ID, arguments and success.
    fn calls(&self, number: usize) -> impl Iterator<Item = (String, Value, bool)> {
        self.calls.iter().enumerate().map(move |(turn, (letter, succeeded))| {
            let id = if self.reuses_ids { "call_0".into() } else { format!("call_Zk3xQ9vTb7LmW2{number}p{turn}") };
            (id, json!({"id": format!("{letter}-{number}-{turn}")}), *succeeded)
        })
    }

    fn session(&self, number: usize) -> Vec<Value> {
        let tools = json!([{"type": "function", "name": "ship", "parameters": self.schema()}]);
        let agent = json!({"id": format!("agent_{number}"), "tools": tools});
        let mut records = vec![json!({"id": format!("session_{number}"), "object": "agent.session", "agent": agent})];
        for (turn, (id, arguments, succeeded)) in self.calls(number).enumerate() {
            let ids = json!({"turn_id": format!("turn_{number}_{turn}"), "call_id": id});
            let result = json!({"type": "agent.session.input.tool_result", "success": succeeded, "output": "done"});
            records.push(with(json!({"type": "function_call", "name": "ship", "arguments": arguments}), ids.clone()));
            records.push(with(result, ids));
        }
        records
    }

    fn connection(&self, number: usize) -> Vec<Value> {
        let tools = json!([{"name": "ship", "inputSchema": self.schema()}]);
        let mut records = vec![json!({"id": 0, "method": "tools/list"}), json!({"id": 0, "result": {"tools": tools}})];
        for (turn, (_, arguments, succeeded)) in self.calls(number).enumerate() {
            let id = if self.reuses_ids { 1 } else { turn + 1 };
            records.push(json!({"id": id, "method": "tools/call", "params": {"name": "ship", "arguments": arguments}}));
            records.push(json!({"id": id, "result": {"content": [], "isError": !succeeded}}));
        }
        records.into_iter().map(|record| with(record, json!({"jsonrpc": "2.0"}))).collect()
    }

    /// A request and a response for each call, then the request that carries the last result.
    fn exchanges(&self, number: usize) -> Vec<Value> {
        let mut history = vec![json!({"role": "user", "content": format!("task {number}")})];
        let mut records = Vec::new();
        for (turn, (id, arguments, succeeded)) in self.calls(number).enumerate() {
            records.push(self.request(&history));
            let response_id = format!("response_Zk3xQ9vTb7LmW2{number}p{turn}");
            let (call, result) = self.call_and_result(&id, &arguments, succeeded);
            records.push(with(self.response(&call), json!({"id": response_id})));
            history.extend([call, result]);
        }
        records.push(self.request(&history));
        records
    }

    fn request(&self, history: &[Value]) -> Value {
        let function = json!({"name": "ship", "parameters": self.schema()});
        match self.api {
            Api::Chat => {
                json!({"model": "m", "messages": history, "tools": [{"type": "function", "function": function}]})
            }
            Api::Responses => {
                json!({"model": "m", "input": history, "tools": [with(function, json!({"type": "function"}))]})
            }
            _ => {
                let tools = json!([{"name": "ship", "input_schema": self.schema()}]);
                json!({"model": "m", "max_tokens": 9, "messages": history, "tools": tools})
            }
        }
    }

    fn response(&self, call: &Value) -> Value {
        match self.api {
            Api::Chat => {
                let choice = json!({"index": 0, "message": call, "finish_reason": "tool_calls"});
                json!({"object": "chat.completion", "choices": [choice]})
            }
            Api::Responses => json!({"object": "response", "status": "completed", "output": [call]}),
            _ => with(call.clone(), json!({"type": "message", "stop_reason": "tool_use"})),
        }
    }

    fn call_and_result(&self, id: &str, arguments: &Value, succeeded: bool) -> (Value, Value) {
        let function = json!({"name": "ship", "arguments": arguments.to_string()});
        match self.api {
            Api::Chat => (
                json!({"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]}),
                json!({"role": "tool", "tool_call_id": id, "content": "done"}),
            ),
            Api::Responses => (
                with(function, json!({"type": "function_call", "call_id": id})),
                json!({"type": "function_call_output", "call_id": id, "output": "done"}),
            ),
            _ => {
                let call = json!({"type": "tool_use", "id": id, "name": "ship", "input": arguments});
                let result =
                    json!({"type": "tool_result", "tool_use_id": id, "content": "done", "is_error": !succeeded});
                (json!({"role": "assistant", "content": [call]}), json!({"role": "user", "content": [result]}))
            }
        }
    }
}
