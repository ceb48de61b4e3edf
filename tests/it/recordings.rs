//! Reading what `driftgate record` and each release of `samples/record.py` wrote.

use serde_json::{Value, json};

use crate::support::*;

fn request(tool: Value) -> Value {
    json!({"model": "m", "messages": [{"role": "user", "content": "x"}], "tools": [tool]})
}

fn response() -> Value {
    let call = json!({"id": "c", "function": {"name": "ship", "arguments": bad().to_string()}});
    json!({"choices": [{"message": {"role": "assistant", "tool_calls": [call]}}]})
}

#[test]
fn a_response_is_never_given_another_exchanges_request() {
    let log = [
        json!({"driftgate": 1, "exchange": "a-1", "request": request(with(tool(), json!({"name": "other"})))}),
        json!({"driftgate": 1, "exchange": "a-2", "response": response()}),
    ];
    assert_eq!(rows(&log), ["UNCHECKED ship"]);
}

#[test]
fn a_newer_version_is_reported_and_the_first_recorders_logs_open() {
    assert_eq!(rows(&[json!({"driftgate": 2, "response": response()})]), ["damaged"]);
    let old =
        [request(tool()), response()].map(|record| json!({"time": "2027-01-02T10:00:00+00:00", "record": record}));
    assert_eq!(rows(&old), ["FAIL ship bad-value"]);
}
