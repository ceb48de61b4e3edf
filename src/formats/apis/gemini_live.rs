//! Gemini's Live API, whose messages set tools up, ask for calls and answer them.

use super::gemini::{call, either, function_response};
use super::{Format, GEMINI, Record, Rest};
use crate::formats::EventWriter;
use crate::formats::event::*;
use crate::json::Node;
use crate::schema::ToolListUpdate;

pub(super) const FORMAT: Format = Format { recognizes, decode };

/// A message's tools, calls and results.
fn lists(message: Node) -> [Node; 3] {
    let setup = message.get("setup");
    [
        if setup.get("model").is_string() { setup.get("tools") } else { Node::MISSING },
        either(either(message, "toolCall", "tool_call"), "functionCalls", "function_calls"),
        either(either(message, "toolResponse", "tool_response"), "functionResponses", "function_responses"),
    ]
}

fn recognizes(record: &Record) -> bool {
    record.kind.is_empty() && lists(record.node).iter().any(|list| list.is_array())
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    let [tools, calls, results] = lists(record.node);
    let model = out.text(record.node.get("setup").get("model"));
    out.begin(RecordMeta { model, api: GEMINI, ..RecordMeta::default() });
    // A connection has no ID, so its list cannot show that another call's tool was not offered.
    out.functions(tools, ToolListUpdate::Add);
    for function in calls.elements() {
        let call = call(out, function);
        out.emit(Event::Call(call));
    }
    results.elements().for_each(|result| function_response(out, result));
    Rest::Nothing
}
