//! Spans of traces. `otel` reads a span as any exporter writes it, and each convention for its attributes has a file.
//! They emit the same events as an API does, which `builder` gathers into one [`Span`](super::event::Span).

mod adk;
pub(super) mod agents_sdk;
mod attributes;
mod builder;
mod genai;
mod openinference;
mod openllmetry;
pub(super) mod otel;
mod vercel;

pub(super) use builder::emit_span;

use attributes::{Attributes, HIDDEN, structure};

use super::event::{Call, Content, Event, Finality, Tokens};
use super::{EventWriter, tools};
use crate::json::{Document, Node};
use crate::schema::ToolKind;

/// The official instrumentations leave content out by default, and the others keep it unless they are told not to.
pub const SPAN_CONTENT_ADVICE: &str = "Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY and \
    OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental, or undo TRACELOOP_TRACE_CONTENT=false, \
    OPENINFERENCE_HIDE_* or your framework's own setting";

/// One way to name attributes. A span may follow several at once.
struct Convention {
    /// Emits the tools and the history.
    input: fn(&mut EventWriter, &Attributes),
    /// Emits the model's calls or its answer, and says whether the span has its output.
    output: fn(&mut EventWriter, &Attributes) -> bool,
    /// Finds the call, if this is a tool's span.
    tool_run: for<'a> fn(&Attributes<'a>) -> Option<ToolRun<'a>>,
}

const CONVENTIONS: [Convention; 5] =
    [adk::CONVENTION, openinference::CONVENTION, genai::CONVENTION, openllmetry::CONVENTION, vercel::CONVENTION];

/// What a tool's span has. Only the name is never missing.
struct ToolRun<'a> {
    name: Node<'a>,
    id: Node<'a>,
    arguments: Node<'a>,
    output: Node<'a>,
}

/// Emits a call as the model made it. `span` has all of its span's attributes.
fn emit_call(out: &mut EventWriter, span: &Attributes, [name, id, arguments]: [Node; 3]) {
    if name.is_filled() {
        let call = out.call(ToolKind::Function, Node::MISSING, name, id, arguments.or(Node::MISSING));
        let is_recorded = arguments.is_set() && !arguments.is(HIDDEN) && !span.is_cut(arguments);
        out.emit(Event::Call(Call {
            content: if is_recorded { Content::Whole } else { Content::NotRecorded },
            ..call
        }));
    }
}

/// Emits a message's text, from a history or from the model's output.
fn emit_text<'a>(out: &mut EventWriter, role: Node, texts: impl IntoIterator<Item = Node<'a>>) {
    if !out.is_in_request() {
        return out.answer(None, texts, Finality::Final);
    }
    for text in texts.into_iter().filter(|text| text.is_filled()) {
        match &*role.str() {
            "user" | "human" => out.user_message(text),
            "system" | "developer" => out.system_prompt(text),
            "assistant" | "model" | "ai" => out.replayed_text(text, false),
            _ => {}
        }
    }
}

/// Emits a span's token counts, under any convention's names.
fn emit_tokens(out: &mut EventWriter, span: &Attributes) {
    const KEYS: [[&str; 4]; 2] = [
        ["gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt", "ai.usage.promptTokens"],
        [
            "gen_ai.usage.output_tokens",
            "gen_ai.usage.completion_tokens",
            "llm.token_count.completion",
            "ai.usage.completionTokens",
        ],
    ];
    if out.keeps_details {
        // OTLP writes an integer as a string.
        let [input, output] = KEYS.map(|keys| span.first_of(&keys).raw().trim_matches('"').parse().unwrap_or(0));
        out.emit(Event::Tokens(None, Tokens { input, output }));
    }
}

/// Emits a result from a history, which has no success flag.
fn emit_result(out: &mut EventWriter, call_id: Node, output: Node) {
    let result = out.result(call_id, None, output);
    out.emit(Event::Result(result));
}

/// The JSON in an attribute that holds the model's output. If that does not parse, a call may be lost with it.
fn parsed_output(out: &mut EventWriter, value: Node) -> Option<Document> {
    let parsed = structure(value);
    if parsed.is_none() && ["tool_call", "toolCall", "function_call"].iter().any(|word| value.raw().contains(word)) {
        let why = out.put(
            "the span's output is not whole JSON, so its calls were not checked. \
             If it was cut short, raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT",
        );
        out.emit(Event::Damaged(why));
    }
    parsed
}

/// Emits the tools in some attributes, each of which has a definition or a list of them.
fn emit_definitions(out: &mut EventWriter, values: &[Node]) {
    out.tools_with_schemas(values, || values.iter().filter_map(|value| structure(*value)).collect());
}

/// Emits the tools and the card's schema in an attribute that has a request's settings.
fn emit_settings(out: &mut EventWriter, value: Node) {
    let may_declare = ["tools", "functions", "schema"].iter().any(|word| value.raw().contains(word));
    let Some(settings) = may_declare.then(|| structure(value)).flatten() else { return };
    if let Some(declared) = tools::declared(settings.root()).filter(|_| settings.root().is_object()) {
        emit_definitions(out, &[declared.tools]);
        declared.card.into_iter().for_each(|card| out.bare_card(card));
    }
}
