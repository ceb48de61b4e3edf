//! Takes frames, and gives each format the means to emit events.

use std::sync::LazyLock;

use hashbrown::HashMap;
use memchr::memmem::Finder;

use super::event::*;
use super::unreadable::{self, Hint};
use super::{FORMATS, Record, time, tools};
use crate::json::{Kind, Node, Tape};
use crate::schema::{Role, Schema, Table};
use crate::source::{Damage, Frame};
use crate::text::hash;

/// What must be kept besides what the verdicts need.
#[derive(Clone, Copy, Debug, Default)]
pub struct Keep {
    /// The means to find a record again, and to know it if it is read twice.
    pub places: bool,
    /// Each record's text, for a log that cannot be read again.
    pub records: bool,
}

/// What the wrappers around a record say of it.
#[derive(Clone, Copy, Default)]
pub(super) struct Surroundings {
    pub time: Option<i64>,
    /// Joins a request to its response in a batch's files.
    pub key: Option<u64>,
    /// Which peer the record is from, in a log of several.
    pub channel: u64,
    pub strings_opened: u8,
}

#[derive(Default)]
pub struct Decoder {
    pub batch: Batch,
    pub keep: Keep,
    pub(super) around: Surroundings,
    /// Set by a format when its record is a request, which must be read before its response.
    pub(super) saw_request: bool,
    /// The addresses of the frame's text, if it has several lines.
    multiline: std::ops::Range<usize>,
    /// The frame's first line.
    line: u32,
    /// The offsets of the frame's line breaks.
    line_breaks: Vec<u32>,
    /// The head that goes before the record's first event.
    head: Option<Head>,
    head_index: usize,
    record_hash: u64,
    tables: HashMap<u64, &'static Table>,
    schemas: HashMap<u64, &'static Schema>,
    tape: Tape,
}

impl Decoder {
    pub fn frame(&mut self, line: u32, frame: Frame) {
        (self.line, self.multiline, self.around) = (line, 0..0, Surroundings::default());
        match frame {
            Frame::Record { prefix, node, offset, multiline } => self.top_record(prefix, node, offset, multiline),
            Frame::Text(text) => self.text_line(text),
            Frame::Damaged { damage, start } => {
                if damage == Damage::NotUtf8 || start.contains(&0) {
                    self.batch.tally.hint = Some(Hint::NotUtf8);
                }
                self.damaged(start, &damage.to_string());
            }
            Frame::PageOpen => self.page(true),
            Frame::ListClose => self.page(false),
        }
    }

    fn top_record(&mut self, prefix: &[u8], node: Node, offset: usize, multiline: bool) {
        let raw = node.raw();
        if multiline {
            self.multiline = raw.as_ptr().addr()..raw.as_ptr().addr() + raw.len();
            self.line_breaks.clear();
        }
        if prefix.len() > "data: ".len() {
            self.around.time = time::in_prefix(prefix);
            self.around.channel = super::mcp::channel(prefix);
        }
        let first_event = self.batch.events.len();
        let is_known = self.search(node);
        self.batch.tally.known += u64::from(is_known);
        self.batch.tally.unknown += u64::from(!is_known);
        if !is_known && !prefix.is_empty() {
            self.unreadable(prefix);
        }
        if self.keep.places && self.batch.events[first_event..].iter().any(shows_its_record) {
            let text = if self.keep.records { self.put(raw) } else { Span { start: 0, length: raw.len() as u32 } };
            let place = Place { offset: offset as u32, hash: hash(raw.as_bytes()) as u32, text };
            for event in &mut self.batch.events[first_event..] {
                if let Event::Head(head) = event {
                    head.place = place;
                }
            }
        }
    }

    pub(super) fn text_line(&mut self, text: &[u8]) {
        if text == b"data: [DONE]" {
            self.start(hash(text), Head::default());
            self.emit(Event::StreamClose { stream: None, ending: Ending::Finished });
        } else if !unreadable::is_framing(text) {
            self.batch.tally.text_lines += 1;
            self.unreadable(text);
        }
    }

    /// Looks at text that holds no record for signs that it was meant to.
    pub(super) fn unreadable(&mut self, text: &[u8]) {
        if let Some((hint, holds_call)) = unreadable::diagnose(text) {
            self.batch.tally.hint.get_or_insert(hint);
            if holds_call {
                self.damaged(text, hint.explanation());
            }
        }
    }

    pub(super) fn damaged(&mut self, identity: &[u8], why: &str) {
        self.start(hash(identity), Head::default());
        let text = self.put(why);
        self.emit(Event::Notice { damaged: true, key: 0, text });
    }

    pub(super) fn page(&mut self, open: bool) {
        self.batch.events.push(Event::Page { open, line: self.line });
    }

    /// Offers an object to each format.
    pub(super) fn known(&mut self, node: Node) -> bool {
        let [kind, object] = node.fields(["type", "object"]);
        let record = Record { node, kind: kind.str(), object: object.str() };
        FORMATS.iter().any(|decode| decode(self, &record))
    }

    /// Begins a record. Its head is emitted with its first event, if it has any.
    pub(super) fn begin(&mut self, record: Node, mut head: Head) {
        if let (Scope::Loose, Some(key)) = (head.scope, self.around.key) {
            head.scope = Scope::Keyed(key);
        }
        head.time = self.around.time.or(head.time);
        self.start(if self.keep.places { record.raw_hash() } else { 0 }, head);
        let address = record.raw().as_ptr().addr();
        if let (true, Some(head)) = (self.multiline.contains(&address), &mut self.head) {
            head.line += self.line_breaks.partition_point(|at| (*at as usize) < address - self.multiline.start) as u32;
        }
    }

    fn start(&mut self, record_hash: u64, head: Head) {
        (self.head, self.record_hash) = (Some(Head { line: self.line, ..head }), record_hash);
    }

    /// Makes the lines of records inside the frame's own known. A record at the top needs none.
    pub(super) fn count_lines(&mut self, node: Node) {
        if node.raw().as_ptr().addr() == self.multiline.start && self.line_breaks.is_empty() {
            self.line_breaks.extend(memchr::memchr_iter(b'\n', node.raw().as_bytes()).map(|at| at as u32));
        }
    }

    #[inline]
    pub(super) fn emit(&mut self, event: Event) {
        if let Some(head) = self.head.take() {
            self.head_index = self.batch.events.len();
            self.batch.events.push(Event::Head(head));
        }
        if self.keep.places
            && would_double(&event)
            && let Some(Event::Head(head)) = self.batch.events.get_mut(self.head_index)
        {
            head.once = self.record_hash;
        }
        self.batch.events.push(event);
    }

    pub(super) fn put(&mut self, text: &str) -> Span {
        self.write(|out| out.push_str(text))
    }

    #[inline]
    fn write(&mut self, write: impl FnOnce(&mut String)) -> Span {
        let start = self.batch.text.len();
        write(&mut self.batch.text);
        Span { start: start as u32, length: (self.batch.text.len() - start) as u32 }
    }

    /// A string's value or another value's JSON. Null and nothing are empty.
    #[inline]
    pub(super) fn text(&mut self, node: Node) -> Span {
        if node.is_set() { self.write(|out| node.push_text(out)) } else { Span::default() }
    }

    /// The text of a string or of a list of parts, or else the value's JSON.
    pub(super) fn content(&mut self, node: Node) -> Span {
        if !is_parts(node) {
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

    pub(super) fn session(&mut self, id: Node, otherwise: Scope) -> Scope {
        if id.is_set() { Scope::Session { id: self.text(id), branch: 0 } } else { otherwise }
    }

    pub(super) fn target(&mut self, role: Role, qualifier: Node, name: Node) -> Target {
        Target { role, qualifier: self.text(qualifier), name: self.text(name) }
    }

    /// A whole call whose arguments are a value, or a string that should hold one.
    pub(super) fn call(&mut self, target: Target, id: Node, arguments: Node, origin: Origin) -> Call {
        let (id, text) = (self.text(id), self.write(|out| arguments.push_text(out)));
        let digest = match (origin, arguments.kind()) {
            (Origin::Item | Origin::Asked | Origin::Request(_), _) => None,
            (_, Kind::String | Kind::Missing) => Some(digest_of_text(self.batch.str(text), &mut self.tape)),
            _ => Some(arguments.digest()),
        };
        Call { target, id, arguments: text, digest, origin, state: State::Whole, response: 0 }
    }

    /// A reply. `succeeded` is its success flag, if it has one.
    pub(super) fn reply(&mut self, call_id: Node, succeeded: Option<bool>, output: Node, form: Form) -> Reply {
        let (call_id, text) = (self.text(call_id), self.content(output));
        let outcome = match succeeded {
            Some(true) if holds_error(self.batch.str(text), &mut self.tape) => Outcome::ErrorAsSuccess,
            Some(true) => Outcome::Success,
            Some(false) => Outcome::Error,
            None => Outcome::Unknown,
        };
        Reply { call_id, outcome, text, form, misshapen: false }
    }

    /// Joins strings, or the texts of lists of parts. What is not text, such as thinking, is left out.
    pub(super) fn joined<'a>(&mut self, texts: impl IntoIterator<Item = Node<'a>>) -> Span {
        let texts = texts.into_iter().flat_map(|text| text.elements().map(|part| part.get("text")).chain([text]));
        self.write(|out| texts.filter(|text| text.is_string()).for_each(|text| text.push_text(out)))
    }

    pub(super) fn answer<'a>(
        &mut self,
        identity: Option<u64>,
        texts: impl IntoIterator<Item = Node<'a>>,
        standing: Standing,
    ) {
        let text = self.joined(texts);
        let key = identity.map_or(0, |identity| answer_key(identity, self.batch.str(text)));
        self.emit(Event::Answer(Answer { key, text, standing }));
    }

    pub(super) fn prompt(&mut self, content: Node) {
        let text = self.content(content);
        self.emit(Event::Prompt(text));
    }

    /// An error that a service reported. `key` tells a repeat of it, or is 0.
    pub(super) fn error(&mut self, what: &str, error: Node, key: u64) {
        let [message, code, kind] = error.fields(["message", "code", "type"]);
        let detail = [code.or(kind).str(), message.or(error).str()]
            .into_iter()
            .filter(|part| !part.is_empty() && part != "error");
        let text = self.put(&[what.into()].into_iter().chain(detail).collect::<Vec<_>>().join(": "));
        self.emit(Event::Notice { damaged: false, key, text });
    }

    /// Emits a list of tool definitions, if it is one.
    pub(super) fn tools(&mut self, list: Node, role: Role, qualifier: &str, cover: Cover) {
        if let Some(table) = self.table(list, role, qualifier) {
            self.emit(Event::Tools(table, cover));
        }
    }

    pub(super) fn table(&mut self, list: Node, role: Role, qualifier: &str) -> Option<&'static Table> {
        let key = (list.is_array() || list.is_object()).then(|| hash((list.raw_hash(), role, qualifier)))?;
        Some(self.tables.entry(key).or_insert_with(|| tools::interned(key, list, role, qualifier)))
    }

    /// Emits what an output format says of the card.
    pub(super) fn card(&mut self, format: Node) {
        let schema = match format.is_object() {
            true => match self.schemas.entry(format.raw_hash()) {
                hashbrown::hash_map::Entry::Occupied(known) => Some(*known.get()),
                hashbrown::hash_map::Entry::Vacant(new) => {
                    tools::card_schema(format).map(|schema| *new.insert(Schema::from_log(schema)))
                }
            },
            false => None,
        };
        self.emit(Event::Card(schema));
    }
}

/// Equal for texts that are equal by value, or that are not JSON and are the same.
pub fn digest_of_text(text: &str, tape: &mut Tape) -> u64 {
    tape.parse(text).map_or_else(|_| hash((4_u8, text)), Node::digest)
}

pub fn answer_key(identity: u64, text: &str) -> u64 {
    hash((identity, text))
}

pub(super) fn is_parts(node: Node) -> bool {
    node.is_array() && node.elements().all(|part| part.get("type").is_string())
}

/// Whether an output is a JSON object that reports an error.
fn holds_error(output: &str, tape: &mut Tape) -> bool {
    static SIGNS: LazyLock<[Finder; 2]> = LazyLock::new(|| ["rror\"", "false"].map(Finder::new));
    let may = output.trim_start().starts_with('{') && SIGNS.iter().any(|sign| sign.find(output.as_bytes()).is_some());
    may && tape.parse(output).is_ok_and(reports_error)
}

pub(super) fn reports_error(value: Node) -> bool {
    let [error, ok, success, is_error] = value.fields(["error", "ok", "success", "isError"]);
    error.is_set()
        || ok.boolean() == Some(false)
        || success.boolean() == Some(false)
        || is_error.boolean() == Some(true)
}

fn shows_its_record(event: &Event) -> bool {
    matches!(
        event,
        Event::Call(_) | Event::Reply(_) | Event::Answer(_) | Event::Piece(_) | Event::Notice { damaged: false, .. }
    )
}

fn would_double(event: &Event) -> bool {
    match event {
        Event::Call(call) => matches!(call.origin, Origin::New | Origin::Request(_)),
        Event::Reply(reply) => matches!(reply.form, Form::Keyed(_)),
        Event::Answer(Answer { key, .. }) | Event::Notice { key, .. } => *key == 0,
        Event::Piece(_)
        | Event::StreamOpen { .. }
        | Event::StreamClose { .. }
        | Event::HostGate { .. }
        | Event::Abandon(_) => true,
        _ => false,
    }
}
