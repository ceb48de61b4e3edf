//! Builds a batch of events from the nodes that an API's decoder picks out.

mod declarations;

use std::sync::Arc;

use hashbrown::HashMap;

use super::event::*;
use super::{outcome, tokens};
use crate::json::{Node, Tape};
use crate::schema::{SchemaId, SchemaRegistry, ToolKind, ToolSet};
use crate::text::hash;

/// What the containers around a record say of it.
#[derive(Clone, Copy, Default)]
pub(super) struct Envelope {
    pub line: u32,
    pub time: Option<i64>,
    pub exchange: Option<ExchangeKey>,
    /// Which connection the record is on, in a log of several, and its server's name.
    pub channel: u64,
    pub server: TextRange,
    /// The HTTP exchange of a JSON-RPC message that has no session. Its ID means something only there.
    pub sessionless_exchange: Option<u64>,
    /// It applies to a record that should be in a session, and names none.
    pub session: TextRange,
    /// It applies to a record that names no model.
    pub model: TextRange,
}

pub(super) struct EventWriter {
    pub batch: Batch,
    pub envelope: Envelope,
    pub keeps_details: bool,
    registry: Arc<SchemaRegistry>,
    /// It is written before the record's first event, if there is one.
    pending_meta: Option<RecordMeta>,
    /// While a request is being read, its calls, results and tools go here.
    request: Option<Box<Request>>,
    /// The next item of the history follows a message that is no call and no result.
    has_other_message: bool,
    /// The example values of the current record's tools, and how often each stands in their list.
    examples: Vec<(Box<str>, usize)>,
    tool_sets: HashMap<u64, Arc<ToolSet>>,
    cards: HashMap<u64, Option<SchemaId>>,
    tape: Tape,
}

impl EventWriter {
    pub fn new(registry: Arc<SchemaRegistry>, keeps_details: bool) -> Self {
        Self {
            batch: Batch::default(),
            envelope: Envelope::default(),
            keeps_details,
            registry,
            pending_meta: None,
            request: None,
            has_other_message: false,
            examples: Vec::new(),
            tool_sets: HashMap::new(),
            cards: HashMap::new(),
            tape: Tape::default(),
        }
    }

    /// Begins a record.
    #[inline]
    pub fn begin(&mut self, meta: RecordMeta) {
        let Envelope { line, time, exchange, session, model, .. } = self.envelope;
        let model = if meta.model.is_empty() { model } else { meta.model };
        let scope = match meta.scope {
            Scope::LatestSession if !session.is_empty() => Scope::Session { id: session, subagent: None },
            own => own,
        };
        self.pending_meta = Some(RecordMeta {
            line,
            scope,
            model,
            time: time.or(meta.time),
            exchange: meta.exchange.or(exchange),
            ..meta
        });
    }

    #[inline]
    pub fn emit(&mut self, event: Event) {
        if let Some(meta) = self.pending_meta.take() {
            self.batch.events.push(Event::Record(meta));
        }
        match event {
            Event::Call(call) if self.request.is_some() => self.add_to_history(HistoryMessage::Call(call)),
            Event::Result(result) if self.request.is_some() => self.add_to_history(HistoryMessage::Result(result)),
            Event::UserMessage(text) if self.request.is_some() => self.add_to_history(HistoryMessage::User(text)),
            Event::SystemPrompt(text) if let Some(request) = &mut self.request => request.system_prompts.push(text),
            Event::Tools(update) if let Some(request) = &mut self.request => request.tools.apply(&update),
            event => self.batch.events.push(event),
        }
    }

    /// Emits a request. The tools, messages, calls and results that `read` emits become its own.
    pub fn request(&mut self, request: Request, read: impl FnOnce(&mut Self)) {
        self.request = Some(Box::new(request));
        self.has_other_message = false;
        read(self);
        if let Some(request) = self.request.take() {
            self.emit(Event::Request(request));
        }
    }

    /// Returns the events that `read` emits, which then are not in the batch.
    pub fn capture(&mut self, read: impl FnOnce(&mut Self)) -> Vec<Event> {
        let first = self.batch.events.len();
        read(self);
        self.batch.events.split_off(first)
    }

    /// Notes that the service ended the response early, if a call is the last thing that was emitted.
    pub fn note_early_end(&mut self) {
        if let Some(Event::Call(Call { content: content @ Content::Whole, .. })) = self.batch.events.last_mut() {
            *content = Content::EndedEarly;
        }
    }

    pub fn is_in_request(&self) -> bool {
        self.request.is_some()
    }

    /// Notes a message in the history that may not stand between a call and its result.
    pub fn note_other_message(&mut self) {
        self.has_other_message = true;
    }

    pub fn note_hidden_call(&mut self) {
        self.request.iter_mut().for_each(|request| request.has_other_calls = true);
    }

    /// Emits the examples that a record has outside its tools, as in a system prompt. Its events start at `first_event`.
    #[inline]
    pub fn end_record(&mut self, record: Node, first_event: usize) {
        if self.examples.is_empty() {
            return;
        }
        // A response that repeats its request's tools has the value in its own call.
        let has_call = self.batch.events[first_event..].iter().any(|event| matches!(event, Event::Call(_)));
        for (example, in_tools) in std::mem::take(&mut self.examples) {
            if !has_call && record.raw().matches(&*example).count() > in_tools {
                let text = self.put(&example);
                self.emit(Event::ExampleMention(text));
            }
        }
    }

    /// Adds what the assistant said to the history of the request that is being read.
    pub fn replayed_text(&mut self, content: Node, is_answer: bool) {
        let text = self.joined([content]);
        if !text.is_empty() {
            self.add_to_history(HistoryMessage::Assistant { text, is_answer });
        }
    }

    /// Only the text counts toward an item's digest, since clients move cache markers and regroup parts.
    fn add_to_history(&mut self, message: HistoryMessage) {
        let (Some(request), batch) = (&mut self.request, &self.batch) else { return };
        let digest = match message {
            HistoryMessage::User(text) => hash((0_u8, batch.str(text))),
            HistoryMessage::Assistant { text, .. } => hash((1_u8, batch.str(text))),
            HistoryMessage::Call(call) => hash([call.id, call.tool.name, call.arguments].map(|range| batch.str(range))),
            HistoryMessage::Result(result) => hash((2_u8, batch.str(result.call_id), batch.str(result.text))),
        };
        let start = || hash((request.previous_response, request.stored_conversation));
        let prefix = hash((request.history.last().map_or_else(start, |last| last.prefix), digest));
        let follows_other_message = std::mem::take(&mut self.has_other_message);
        request.history.push(HistoryItem { message, digest, prefix, follows_other_message });
    }

    pub fn put(&mut self, text: &str) -> TextRange {
        self.write(|out| out.push_str(text))
    }

    #[inline]
    fn write(&mut self, write: impl FnOnce(&mut String)) -> TextRange {
        let start = self.batch.text.len();
        write(&mut self.batch.text);
        TextRange { start: start as u32, length: (self.batch.text.len() - start) as u32 }
    }

    /// A string's value or another value's JSON. Null and nothing are empty.
    #[inline]
    pub fn text(&mut self, node: Node) -> TextRange {
        if node.is_set() { self.write(|out| node.push_text(out)) } else { TextRange::default() }
    }

    /// The text of a string or of a list of parts, or else the value's JSON.
    pub fn content(&mut self, node: Node) -> TextRange {
        // Bedrock and xAI give a text part no type.
        let is_bare_text = |part: Node| part.get("text").is_string() && part.members().count() == 1;
        let has_parts = is_parts(node) || (node.is_array() && node.elements().all(is_bare_text));
        if !has_parts {
            return self.text(node);
        }
        self.write(|out| {
            for (index, part) in node.elements().enumerate() {
                out.push_str(if index > 0 { "\n" } else { "" });
                let [text, kind] = part.fields(["text", "type"]);
                match text.is_string() {
                    true => text.push_text(out),
                    false => out.extend(["[", &kind.str(), "]"]),
                }
            }
        })
    }

    /// Joins strings, or the texts of lists of parts. What is not text, such as thinking, is left out.
    pub fn joined<'a>(&mut self, texts: impl IntoIterator<Item = Node<'a>>) -> TextRange {
        let texts = texts.into_iter().flat_map(|text| text.elements().map(|part| part.get("text")).chain([text]));
        self.write(|out| texts.filter(|text| text.is_string()).for_each(|text| text.push_text(out)))
    }

    /// The scope of a record that may name its session.
    #[inline]
    pub fn session(&mut self, id: Node) -> Scope {
        if id.is_filled() { Scope::Session { id: self.text(id), subagent: None } } else { Scope::LatestSession }
    }

    /// A whole call whose arguments are a value, or a string that should hold one.
    #[inline]
    pub fn call(&mut self, kind: ToolKind, namespace: Node, name: Node, id: Node, arguments: Node) -> Call {
        Call {
            tool: ToolRef { kind, namespace: self.text(namespace), name: self.text(name) },
            id: self.text(id),
            item_id: TextRange::default(),
            arguments: self.write(|out| arguments.push_text(out)),
            content: Content::Whole,
            is_pending: false,
            shape: CallShape::Plain,
        }
    }

    /// A whole call whose arguments are never JSON text. A string there is a mistake, and is validated as one.
    pub fn call_with_value(&mut self, kind: ToolKind, namespace: Node, name: Node, id: Node, arguments: Node) -> Call {
        let call = self.call(kind, namespace, name, id, Node::MISSING);
        Call { arguments: self.put(if arguments.is_set() { arguments.raw() } else { "{}" }), ..call }
    }

    /// A function's call from its name, ID and arguments, as a framework keeps it. Empty arguments mean none.
    pub fn parsed_call(&mut self, [name, id, arguments]: [Node; 3]) -> Call {
        let call = self.call(ToolKind::Function, Node::MISSING, name, id, arguments.or(Node::MISSING));
        if call.arguments.is_empty() { Call { arguments: self.put("{}"), ..call } } else { call }
    }

    /// A result. `flag` is its success flag, if it has one.
    #[inline]
    pub fn result(&mut self, call_id: Node, flag: Option<bool>, output: Node) -> ToolResult {
        let (call_id, text) = (self.text(call_id), self.content(output));
        ToolResult {
            call_id,
            outcome: outcome::of(flag, self.batch.str(text), &mut self.tape),
            text,
            structured: TextRange::default(),
            form: ResultForm::Recorded,
            is_interim: false,
            is_misshapen: false,
        }
    }

    pub fn answer<'a>(&mut self, message: Option<u64>, texts: impl IntoIterator<Item = Node<'a>>, finality: Finality) {
        let text = self.joined(texts);
        self.emit(Event::Answer(Answer { message, text, finality }));
    }

    pub fn user_message(&mut self, content: Node) {
        let text = self.content(content);
        self.emit(Event::UserMessage(text));
    }

    /// `content` is a string or a list of parts.
    pub fn system_prompt(&mut self, content: Node) {
        if self.keeps_details && content.is_filled() {
            let text = self.content(content);
            self.emit(Event::SystemPrompt(text));
        }
    }

    /// Emits the text that a response has beside its calls.
    pub fn commentary<'a>(&mut self, texts: impl IntoIterator<Item = Node<'a>>) {
        if self.keeps_details {
            let text = self.joined(texts);
            self.emit(Event::Commentary(text));
        }
    }

    /// `usage` is an object of counts.
    pub fn tokens(&mut self, response: Option<ResponseName>, usage: Node) {
        if self.keeps_details && usage.is_object() {
            self.emit(Event::Tokens(response, tokens::of(usage)));
        }
    }

    pub fn delta(&mut self, stream: StreamRef, index: Node, text: TextRange, part: Part) {
        let index = index.number().map(|index| index as u32);
        self.emit(Event::Stream(StreamEvent::Delta(Delta { stream, index, text, part })));
    }

    /// A fragment of the stream that was opened last, for APIs whose events do not name their stream.
    pub fn unnamed_delta(&mut self, index: Node, text: Node, part: Part) {
        let text = self.text(text);
        self.delta(StreamRef::Unnamed, index, text, part);
    }

    /// An error that a service reported. Repeats of it have the same `key`.
    pub fn service_error(&mut self, what: &str, error: Node, key: Option<u64>) {
        let [message, code, kind] = error.fields(["message", "code", "type"]);
        let detail = [code.or(kind).str(), message.or(error).str()]
            .into_iter()
            .filter(|part| !part.is_empty() && part != "error");
        let text = self.put(&[what.into()].into_iter().chain(detail).collect::<Vec<_>>().join(": "));
        self.emit(Event::ServiceError { key, text });
    }

    /// Reports a node that is in no known shape, if it plainly is a call.
    pub fn unknown_part(&mut self, node: Node, parent_key: &str) -> bool {
        let digest = super::containers::unread_call(node, parent_key, &mut self.tape);
        digest.inspect(|digest| self.emit(Event::UnreadCall { digest: *digest })).is_some()
    }
}

pub(super) fn is_parts(node: Node) -> bool {
    node.is_array() && node.elements().all(|part| part.get("type").is_string())
}
