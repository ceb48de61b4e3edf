//! Gathers the events that a span's attributes give into one event.

use hashbrown::HashSet;

use crate::formats::EventWriter;
use crate::formats::event::*;
use crate::json::Node;
use crate::schema::{ToolKind, ToolListUpdate};

/// What a span says of itself.
pub(in crate::formats) struct Header<'a> {
    pub trace: Node<'a>,
    pub model: Node<'a>,
    pub place: SpanPlace,
    pub kind: SpanKind,
    /// Its finish reason says that the model called a tool.
    pub ended_in_calls: bool,
    /// The exporter left some of its attributes out.
    pub lost_attributes: bool,
}

/// A span that has been read, and not yet emitted.
pub(in crate::formats) struct ReadSpan<'a> {
    pub header: Header<'a>,
    /// Its tools, history, calls, answer and result.
    pub events: Vec<Event>,
    /// Values that may hold calls in no convention, if it has none in a known one. Each says whether it is an input.
    pub unread: Vec<(Node<'a>, bool)>,
}

fn call_in(event: &Event) -> Option<&Call> {
    match event {
        Event::Call(call) | Event::HostCopy(call) => Some(call),
        Event::Stream(StreamEvent::Delta(Delta { part: Part::WholeCall(call), .. })) => Some(call),
        _ => None,
    }
}

pub(super) fn has_output(events: &[Event]) -> bool {
    events.iter().any(|event| call_in(event).is_some() || matches!(event, Event::Damaged(_)))
}

impl ReadSpan<'_> {
    /// Adds what a search of an unread value found.
    pub fn add_found(&mut self, batch: &Batch, found: Vec<Event>, is_input: bool) {
        let texts = |call: &Call| [call.id, call.tool.name, call.arguments].map(|text| batch.str(text));
        let mut known: HashSet<_> = self.events.iter().filter_map(call_in).map(texts).collect();
        let is_model = self.header.kind == SpanKind::Model;
        self.events.extend(found.into_iter().filter(|event| match event {
            Event::Request(_) | Event::Tools(_) => true,
            _ if is_input => false,
            // A framework's state holds each call in several places.
            _ if let Some(call) = call_in(event) => known.insert(texts(call)),
            Event::Result(_) => false,
            _ => is_model,
        }));
    }
}

pub(in crate::formats) fn emit_span(out: &mut EventWriter, ReadSpan { mut header, events, .. }: ReadSpan) {
    let mut span = Span { place: header.place, kind: header.kind, ..Span::default() };
    let mut others = Vec::new();
    for event in events {
        match event {
            Event::Request(request) => add_request(&mut span, *request),
            Event::Tools(update) => add_tools(&mut span, &update),
            _ if let Some(call) = call_in(&event) => span.calls.push(*call),
            Event::Stream(StreamEvent::Delta(Delta { part: Part::Call(_), .. })) => header.ended_in_calls = true,
            Event::Answer(Answer { text, finality: Finality::Final, .. }) => span.answer = text,
            Event::Stream(StreamEvent::Delta(Delta { part: Part::Text, text, .. })) => {
                span.answer = out.put(&[span.answer, text].map(|text| out.batch.str(text)).concat());
            }
            Event::SystemPrompt(text) => span.system_prompts.push(text),
            Event::Tokens(_, tokens) if tokens != Tokens::default() => span.tokens = tokens,
            Event::Result(result) => span.result = Some(result),
            Event::Damaged(_) | Event::UnreadCall { .. } => others.push(event),
            _ => {}
        }
    }
    let is_content = |item: &HistoryItem| matches!(item.message, HistoryMessage::User(text) if !text.is_empty());
    let has_content = span.history.iter().any(is_content);
    if has_content && !header.lost_attributes {
        // A recorder that keeps content leaves the arguments out only where there are none.
        for call in span.calls.iter_mut().filter(|call| call.arguments.is_empty()) {
            if call.content == Content::NotRecorded {
                *call = Call { arguments: out.put("{}"), content: Content::Whole, ..*call };
            }
        }
    }
    if span.kind == SpanKind::Model && span.calls.is_empty() && header.ended_in_calls && others.is_empty() {
        let call = out.call(ToolKind::Function, Node::MISSING, Node::MISSING, Node::MISSING, Node::MISSING);
        span.calls.push(Call { content: Content::NotRecorded, ..call });
    }
    if !span.calls.is_empty() || span.kind != SpanKind::Model {
        span.answer = TextRange::default();
    }
    out.batch.counts.spans_without_content += u64::from(span.kind == SpanKind::Model && !has_content);

    let scope = if header.trace.is_filled() { out.session(header.trace) } else { Scope::NoSession };
    let model = out.text(header.model);
    out.envelope.time = Some(span.place.start / 1000).filter(|time| *time > 0).or(out.envelope.time);
    out.begin(RecordMeta { scope, model, ..RecordMeta::default() });
    out.emit(Event::Span(Box::new(span)));
    others.into_iter().for_each(|event| out.emit(event));
}

fn add_request(span: &mut Span, request: Request) {
    request.tools.sets().for_each(|set| add_tools(span, &ToolListUpdate::Add(set.clone())));
    add_tools(span, &ToolListUpdate::Card(request.tools.card().flatten()));
    span.system_prompts.extend(request.system_prompts);
    if span.history.is_empty() {
        span.history = request.history;
    }
}

fn add_tools(span: &mut Span, update: &ToolListUpdate) {
    match (update.definitions(), update) {
        (Some(set), _) if !set.tools.is_empty() => span.tools.apply(&ToolListUpdate::Add(set.clone())),
        (_, ToolListUpdate::Card(Some(_))) => span.tools.apply(update),
        _ => {}
    }
}
