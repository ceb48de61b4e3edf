//! The Vercel AI SDK's content parts, in a step, in a message or by themselves. `containers/vercel_step.rs` reads steps.

use super::{FRAMEWORK, Format, Record, Rest};
use crate::formats::EventWriter;
use crate::formats::event::*;
use crate::json::Node;

pub(super) const FORMAT: Format = Format { recognizes: |record| is_tool_part(record.node, &record.kind), decode };

pub(super) fn is_tool_part(part: Node, kind: &str) -> bool {
    (kind.starts_with("tool-") || kind == "dynamic-tool")
        && part.get("toolInvocation").or(part).get("toolCallId").is_string()
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    begin(out, Node::MISSING);
    tool_part(out, record.node, true);
    Rest::Nothing
}

pub(in crate::formats) fn begin(out: &mut EventWriter, model: Node) {
    let model = out.text(model);
    out.begin(RecordMeta { model, api: FRAMEWORK, ..RecordMeta::default() });
}

/// Emits the call or the result in a part. `is_copy` is false if a call here is in a history, or stands for the model's own.
pub(in crate::formats) fn tool_part(out: &mut EventWriter, part: Node, is_copy: bool) {
    if !is_tool_part(part, &part.get("type").str()) {
        return;
    }
    let part = part.get("toolInvocation").or(part);
    let [kind, state, by_provider, is_preliminary] = part.fields(["type", "state", "providerExecuted", "preliminary"]);
    if by_provider.boolean() == Some(true) || state.is("input-streaming") || state.is("partial-call") {
        return;
    }
    // A part of a message for the user interface has a state, and is both the call and its result.
    if state.is_string() || matches!(&*kind.str(), "tool-call" | "tool-input-available" | "tool-input-error") {
        call(out, part, is_copy);
    }
    let [id, output, older_output, error, error_text, is_error] =
        part.fields(["toolCallId", "output", "result", "error", "errorText", "isError"]);
    // In a message, the output is wrapped with its type.
    let [output_kind, value, reason] = output.fields(["type", "value", "reason"]);
    let (succeeded, output) = match (&*state.or(kind).str(), &*output_kind.str()) {
        _ if is_preliminary.boolean() == Some(true) => return,
        ("tool-result", "error-text" | "error-json" | "execution-denied") => (false, value.or(reason)),
        ("tool-result", "text" | "json" | "content") if value.exists() => (true, value),
        ("tool-result" | "result" | "output-available" | "tool-output-available", _) => {
            (is_error.boolean() != Some(true), output.or(older_output))
        }
        ("tool-error" | "output-error" | "tool-output-error" | "output-denied" | "tool-output-denied", _) => {
            (false, error_text.or(error.get("message")).or(error))
        }
        _ => return,
    };
    let result = out.result(id, Some(succeeded), output);
    out.emit(Event::Result(result));
}

fn call(out: &mut EventWriter, part: Node, is_copy: bool) {
    let [kind, name, id, input, older_input, raw_input, error] =
        part.fields(["type", "toolName", "toolCallId", "input", "args", "rawInput", "error"]);
    // A call that the SDK refused keeps the model's text. Any other has the arguments as Zod parsed them.
    let arguments = error.get("toolInput").or(input).or(raw_input).or(older_input);
    let mut call = out.parsed_call([name, id, arguments]).in_shape(CallShape::Vercel);
    if !name.is_set() {
        call.tool.name = out.put(kind.str().trim_start_matches("tool-"));
    }
    out.emit(if is_copy { Event::HostCopy(call) } else { Event::Call(call) });
}
