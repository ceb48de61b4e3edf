//! OpenAI's Assistants API: runs, their steps and messages, and the tool outputs that a host submits.

use super::{ASSISTANTS, Format, Record, Rest, chat};
use crate::formats::event::*;
use crate::formats::{EventWriter, time};
use crate::json::Node;
use crate::schema::ToolListUpdate;

pub(super) const FORMAT: Format = Format { recognizes, decode };

fn recognizes(record: &Record) -> bool {
    record.object.starts_with("thread.")
        || record.object == "assistant"
        || record.node.get("tool_outputs").first().get("tool_call_id").is_string()
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    let node = record.node;
    let [model, created, tools, outputs] = node.fields(["model", "created_at", "tools", "tool_outputs"]);
    let model = out.text(model);
    out.begin(RecordMeta { model, time: time::of(created), api: ASSISTANTS, ..RecordMeta::default() });
    match &*record.object {
        "thread.run" => run(out, node),
        "thread.run.step" => step(out, node),
        "thread.message" => message(out, node),
        // A run may replace its assistant's tools, so these are not taken to be in force.
        "assistant" => out.request(Request { kind: RequestKind::Setup, ..Request::default() }, |out| {
            out.functions(tools, ToolListUpdate::Replace)
        }),
        _ => {
            for output in outputs.elements() {
                let result = out.result(output.get("tool_call_id"), None, output.get("output"));
                out.emit(Event::Result(result));
            }
        }
    }
    Rest::Nothing
}

/// A host polls a run, so the log has it many times. Each set of calls that it asks for is one response.
fn run(out: &mut EventWriter, run: Node) {
    let [id, action, tools, format, error] =
        run.fields(["id", "required_action", "tools", "response_format", "last_error"]);
    let asked = action.get("submit_tool_outputs");
    let name = ResponseName::of(&[id.str(), asked.get("tool_calls").first().get("id").str()].concat());
    out.emit(Event::Response(Response { name, is_whole: true, ..Response::default() }));
    out.functions(tools, ToolListUpdate::Echo);
    out.card(format, ToolListUpdate::Card);
    for entry in asked.get("tool_calls").elements() {
        let call = chat::list_entry(out, entry).in_shape(CallShape::Assistants);
        out.emit(Event::Call(call));
    }
    if error.is_filled() {
        out.service_error("the run failed", error, Some(id.raw_hash()));
    }
}

/// A step's arguments are whole only once it has ended.
fn step(out: &mut EventWriter, step: Node) {
    for entry in step.get("step_details").get("tool_calls").elements() {
        let [name, output] = entry.get("function").fields(["name", "output"]);
        if output.is_set() || (name.is_filled() && !step.get("status").is("in_progress")) {
            let call = chat::list_entry(out, entry).in_shape(CallShape::Assistants);
            out.emit(Event::CallOrRepeat(call));
        }
        if output.is_set() {
            let result = out.result(Node::MISSING, None, output);
            out.emit(Event::Result(ToolResult { form: ResultForm::Attached, ..result }));
        }
    }
}

fn message(out: &mut EventWriter, message: Node) {
    let [id, run, status, content] = message.fields(["id", "run_id", "status", "content"]);
    if run.is_filled() && content.is_filled() && (status.is("completed") || !status.is_set()) {
        out.emit(Event::Response(Response {
            name: ResponseName::of(&id.str()),
            is_whole: true,
            ..Response::default()
        }));
        out.answer(None, content.elements().map(|part| part.get("text").get("value")), Finality::Final);
    }
}
