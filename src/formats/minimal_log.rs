//! Writes one call or answer as a small log, in the shape of Chat Completions where that can hold it.

use serde_json::{Value, json};

use super::event::Content;

/// A call that was made, with its host's result if it has one.
pub struct Call {
    pub tool: String,
    pub arguments: String,
    /// The success flag, if the log is to give one, and the text.
    pub result: Option<(Option<bool>, String)>,
}

pub enum Step {
    User(String),
    Call(Call),
    Answer(String),
}

pub struct MinimalLog {
    pub model: String,
    /// Each tool's name and schema. With none, the request lists no tools.
    pub tools: Vec<(String, Value)>,
    pub card: Option<Value>,
    pub history: Vec<Step>,
    pub last: Step,
    /// How the last step arrived.
    pub content: Content,
}

fn message(step: &Step, id: &str) -> Value {
    match step {
        Step::User(text) => json!({ "role": "user", "content": text }),
        Step::Answer(text) => json!({ "role": "assistant", "content": text }),
        Step::Call(call) => {
            let function = json!({ "name": call.tool, "arguments": call.arguments });
            json!({ "role": "assistant", "tool_calls": [{ "id": id, "type": "function", "function": function }] })
        }
    }
}

/// Chat Completions has no success flag, so a result with one is a block of Anthropic's.
fn result(step: &Step, id: &str) -> Option<Value> {
    let Step::Call(Call { result: Some((flag, text)), .. }) = step else { return None };
    let block = |is_ok: bool| json!({ "type": "tool_result", "tool_use_id": id, "is_error": !is_ok, "content": text });
    Some(match flag {
        Some(is_ok) => json!({ "role": "user", "content": [block(*is_ok)] }),
        None => json!({ "role": "tool", "tool_call_id": id, "content": text }),
    })
}

impl MinimalLog {
    pub fn lines(&self) -> String {
        let id = format!("call_{}", self.history.len() + 1);
        let records = [self.request()].into_iter().chain(self.response(&id)).chain(result(&self.last, &id));
        records.map(|record| format!("{record}\n")).collect()
    }

    fn request(&self) -> Value {
        let messages = self.history.iter().enumerate().flat_map(|(place, step)| {
            let id = format!("call_{}", place + 1);
            [message(step, &id)].into_iter().chain(result(step, &id))
        });
        // A request is known by its messages, so it needs one.
        let opening = self.history.is_empty().then(|| message(&Step::User(String::new()), ""));
        let mut request =
            json!({ "model": self.model, "messages": opening.into_iter().chain(messages).collect::<Value>() });
        if !self.tools.is_empty() {
            let tool = |(name, schema): &(String, Value)| json!({ "type": "function", "function": { "name": name, "parameters": schema } });
            request["tools"] = self.tools.iter().map(tool).collect();
        }
        if let Some(schema) = &self.card {
            request["response_format"] =
                json!({ "type": "json_schema", "json_schema": { "name": "card", "schema": schema } });
        }
        request
    }

    fn response(&self, id: &str) -> Vec<Value> {
        let chunk = |delta: Value, finish: Value| json!({ "object": "chat.completion.chunk", "choices": [{ "delta": delta, "finish_reason": finish }] });
        match (&self.last, self.content) {
            // Only Anthropic's shape says that a call which parses was cut off.
            (Step::Call(call), Content::CutOff) => {
                let block = json!({ "type": "tool_use", "id": id, "name": call.tool, "input": call.arguments });
                vec![json!({ "type": "message", "role": "assistant", "content": [block], "stop_reason": "max_tokens" })]
            }
            (Step::Call(call), Content::Scattered) => {
                let (start, rest) = call.arguments.split_at(call.arguments.ceil_char_boundary(1));
                let first = json!({ "index": 0, "id": id, "function": { "name": call.tool, "arguments": start } });
                let second = json!({ "index": 1, "function": { "arguments": rest } });
                vec![
                    chunk(json!({ "tool_calls": [first] }), Value::Null),
                    chunk(json!({ "tool_calls": [second] }), json!("tool_calls")),
                ]
            }
            (step, content) => {
                let finish = match step {
                    _ if content == Content::EndedEarly => "length",
                    Step::Call(_) => "tool_calls",
                    _ => "stop",
                };
                vec![
                    json!({ "object": "chat.completion", "choices": [{ "message": message(step, id), "finish_reason": finish }] }),
                ]
            }
        }
    }
}
