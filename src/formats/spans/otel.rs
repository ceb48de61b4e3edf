//! An OpenTelemetry span, as OTLP JSON, Tempo, Jaeger, the Python console exporter or a plain list has it.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::builder::{Header, ReadSpan, has_output};
use super::{Attributes, CONVENTIONS, ToolRun, structure};
use crate::formats::event::*;
use crate::formats::{EventWriter, time};
use crate::json::Node;
use crate::schema::ToolKind;
use crate::text::{hash, searcher};

const PREFIXES: [&str; 6] = ["gen_ai.", "llm.", "openinference.", "gcp.vertex.agent.", "traceloop.", "ai."];
const MODELS: [&str; 4] = ["gen_ai.response.model", "llm.model_name", "gen_ai.request.model", "ai.model.id"];
const FINISH_REASONS: [&str; 4] = [
    "gen_ai.response.finish_reasons",
    "llm.finish_reason",
    "gen_ai.completion.0.finish_reason",
    "ai.response.finishReason",
];

fn id_of(span: Node) -> Node {
    let [otlp, snake, jaeger, context] = span.fields(["spanId", "span_id", "spanID", "context"]);
    otlp.or(snake).or(jaeger).or(context.get("span_id"))
}

pub(in crate::formats) fn is_span(node: Node) -> bool {
    let [name, operation] = node.fields(["name", "operationName"]);
    name.or(operation).is_string() && id_of(node).is_string()
}

/// It is `None` for a span that follows no known convention.
pub(in crate::formats) fn read<'a>(out: &mut EventWriter, span: Node<'a>) -> Option<ReadSpan<'a>> {
    let [own, tags, events, span_events, logs] = span.fields(["attributes", "tags", "events", "span_events", "logs"]);
    let mut attributes = Attributes::default();
    attributes.add(own.or(tags), |_| true);
    // Content may be on an event of the span instead. An event that names a tool does not make it that tool's span.
    for event in events.or(span_events).or(logs).elements() {
        let is_kept = |key: &str| !key.starts_with("gen_ai.tool.") || key == "gen_ai.tool.definitions";
        attributes.add(event.get("attributes").or(event.get("fields")), is_kept);
    }
    PREFIXES.iter().find(|prefix| attributes.has_prefix(prefix))?;
    let mut runs = CONVENTIONS.iter().filter_map(|convention| (convention.tool_run)(&attributes));
    let run = runs.next().map(|first| runs.fold(first, ToolRun::or));
    let kind = if run.is_some() { SpanKind::Tool } else { kind(&attributes) };
    let events = out.capture(|out| match run {
        Some(run) => tool_run(out, run, succeeded(span, &attributes), error_message(span, &attributes)),
        None => {
            CONVENTIONS.iter().for_each(|convention| (convention.input)(out, &attributes));
            _ = CONVENTIONS.iter().any(|convention| (convention.output)(out, &attributes));
            super::emit_tokens(out, &attributes);
        }
    });
    let is_a_tools =
        attributes.get("openinference.span.kind").is("TOOL") || attributes.get("traceloop.span.kind").is("tool");
    let unread = if is_a_tools || has_output(&events) { Vec::new() } else { unread_values(span, &attributes) };
    Some(ReadSpan { header: header(span, &attributes, kind), events, unread })
}

/// A span may hold an API's own requests and responses, under any name.
fn unread_values<'a>(span: Node<'a>, attributes: &Attributes<'a>) -> Vec<(Node<'a>, bool)> {
    static SIGNS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        searcher(&["tool_call", "toolcall", "tool_use", "tooluse", "function_call", "functioncall", "tools"])
    });
    let is_beside_attributes =
        |key: &str| !["attributes", "tags", "events", "span_events", "logs", "resource"].contains(&key);
    let members = span.members().map(|(key, value)| (key.str(), value)).filter(|(key, _)| is_beside_attributes(key));
    let is_input = |key: &str| ["input", "prompt", "request", "all_messages"].iter().any(|word| key.contains(word));
    // These hold what a model or a tool said, or have been read.
    let is_text = |key: &str| key.ends_with("content") || key.ends_with(".text") || key.ends_with("input.messages");
    let values = attributes.pairs().chain(members).filter(|(key, value)| !is_text(key) && SIGNS.is_match(value.raw()));
    values.map(|(key, value)| (value, is_input(&key))).collect()
}

impl ToolRun<'_> {
    fn or(self, other: Self) -> Self {
        let (id, arguments) = (self.id.filled_or(other.id), self.arguments.or(other.arguments));
        Self { name: self.name, id, arguments, output: self.output.or(other.output) }
    }
}

fn kind(attributes: &Attributes) -> SpanKind {
    let [kind, operation, step] =
        ["openinference.span.kind", "gen_ai.operation.name", "ai.operationId"].map(|key| attributes.get(key).str());
    let is_model = match (&*kind, &*operation) {
        _ if !step.is_empty() => step.ends_with(".doGenerate") || step.ends_with(".doStream"),
        ("", "") => !attributes.has("traceloop.span.kind"),
        ("", operation) => !["agent", "workflow", "tool", "embed", "task"].iter().any(|word| operation.contains(word)),
        (kind, _) => kind == "LLM",
    };
    if is_model { SpanKind::Model } else { SpanKind::Agent }
}

fn header<'a>(span: Node<'a>, attributes: &Attributes<'a>, kind: SpanKind) -> Header<'a> {
    let first = |values: &[Node<'a>]| values.iter().copied().find(|value| value.is_set()).unwrap_or(Node::MISSING);
    let [context, references, duration, dropped] =
        span.fields(["context", "references", "duration", "droppedAttributesCount"]);
    let parent = first(&span.fields(["parentSpanId", "parent_span_id", "parent_id"]));
    let start = time::microseconds(first(&span.fields(["startTimeUnixNano", "start_time", "startTime"]))).unwrap_or(0);
    let end = time::microseconds(first(&span.fields(["endTimeUnixNano", "end_time", "endTime"])));
    let reasons = attributes.first_of(&FINISH_REASONS).raw();
    Header {
        trace: first(&span.fields(["traceId", "trace_id", "traceID"])).or(context.get("trace_id")),
        model: attributes.first_of(&MODELS),
        place: SpanPlace {
            id: hash(id_of(span).raw()),
            parent: hash(parent.or(references.first().get("spanID")).raw()),
            name: hash(first(&span.fields(["name", "operationName"])).raw()),
            start,
            end: end.unwrap_or(start.saturating_add(duration.number().unwrap_or_default() as i64)),
        },
        kind,
        ended_in_calls: ["tool_call", "tool-call", "tool_use", "function_call"]
            .iter()
            .any(|word| reasons.contains(word)),
        lost_attributes: dropped.number().is_some_and(|count| count > 0.0),
    }
}

/// Whether a tool's span ended well. It is `None` for a call that was put off, as for a person's approval.
fn succeeded(span: Node, attributes: &Attributes) -> Option<bool> {
    let [status, own_code] = span.fields(["status", "status_code"]);
    let code = status.get("code").or(status.get("status_code")).or(own_code).or(status);
    let has_failed = [code, attributes.first_of(&["otel.status_code", "gen_ai.tool.status"])]
        .iter()
        .any(|code| code.raw() == "2" || code.str().to_ascii_uppercase().ends_with("ERROR"));
    let has_error = attributes.first_of(&["error.type", "exception.type", "exception.message"]).is_set()
        || attributes.get("error").raw().contains("true");
    (!attributes.has("pydantic_ai.tool.deferral.name")).then_some(!has_failed && !has_error)
}

fn error_message<'a>(span: Node<'a>, attributes: &Attributes<'a>) -> Node<'a> {
    let [message, description] = span.get("status").fields(["message", "description"]);
    message.filled_or(description).filled_or(attributes.first_of(&[
        "exception.message",
        "otel.status_description",
        "error.type",
    ]))
}

fn tool_run(out: &mut EventWriter, run: ToolRun, succeeded: Option<bool>, error: Node) {
    let (input, output) = (structure(run.arguments), structure(run.output));
    let [input, output] = [&input, &output].map(|parsed| parsed.as_ref().map_or(Node::MISSING, |parsed| parsed.root()));
    // Decorators record the Python call, and LangChain the message that its tool returned.
    let [positional, keywords] = input.fields(["args", "kwargs"]);
    let arguments = match positional.is_array() && keywords.is_object() {
        true if positional.is_filled() => Node::MISSING,
        true => keywords,
        false => input,
    };
    let message = output.get("data").or(output.get("kwargs")).or(output);
    let [message_id, content, status] = message.fields(["tool_call_id", "content", "status"]);

    // What a tool was given need not be JSON, so anything but an object is no fault of the model's.
    let content_kind = if arguments.is_object() { Content::Whole } else { Content::NotRecorded };
    let shown = if arguments.is_object() { arguments } else { run.arguments };
    let call = out.call(ToolKind::Function, Node::MISSING, run.name, run.id.filled_or(message_id), shown);
    out.emit(Event::Call(Call { content: content_kind, ..call }));
    if let Some(succeeded) = succeeded {
        let (text, is_error) = match message_id.is_filled() {
            true => (content, status.is("error")),
            false => (output.or(run.output), run.output.str().contains("status='error'")),
        };
        let result = out.result(Node::MISSING, Some(succeeded && !is_error), text.or(error));
        out.emit(Event::Result(result));
    }
}
