//! Finds the records that the APIs know, in whatever holds them, and says where each one is.

mod har;
mod lists;
mod recording;
mod single_call;
mod span;
mod unread_calls;
mod unreadable;
mod vercel_step;
mod wrappers;

use std::ops::Range;
use std::sync::Arc;

pub use lists::list_opening;
pub use recording::RECORDING_VERSION;
pub(super) use unread_calls::unread_call;
pub use unreadable::Hint;

use super::event::*;
use super::writer::Envelope;
use super::{EventWriter, Keep, time};
use crate::json::Node;
use crate::schema::SchemaRegistry;
use crate::source::{Damage, Frame};
use crate::text::hash;

/// Turns the frames of a block into a batch of events.
pub struct Decoder {
    out: EventWriter,
    keep: Keep,
    lines: Lines,
    /// The addresses of the frame's record in memory, and its offset in the block.
    record: (Range<usize>, usize),
    /// How many strings the value being searched is inside of.
    strings_opened: u8,
}

/// Tells the line of a value inside a frame that has several.
#[derive(Default)]
struct Lines {
    first: u32,
    /// The addresses of the frame's text in memory. It is empty for a frame of one line.
    addresses: Range<usize>,
    breaks: Vec<u32>,
}

impl Lines {
    /// A record at the top of its frame needs no count, so it is made only on the way into one.
    fn count(&mut self, node: Node) {
        if node.raw().as_ptr().addr() == self.addresses.start && self.breaks.is_empty() {
            self.breaks.extend(memchr::memchr_iter(b'\n', node.raw().as_bytes()).map(|at| at as u32));
        }
    }

    fn of(&self, node: Node) -> Option<u32> {
        let address = Some(node.raw().as_ptr().addr()).filter(|address| self.addresses.contains(address))?;
        Some(self.first + self.breaks.partition_point(|at| (*at as usize) < address - self.addresses.start) as u32)
    }
}

/// How many bytes of a line that holds no record a warning may quote.
const SHOWN_OF_PLAIN_LINE: usize = 400;

impl Decoder {
    pub fn new(registry: Arc<SchemaRegistry>, keep: Keep) -> Self {
        Self {
            out: EventWriter::new(registry, keep.details),
            keep,
            lines: Lines::default(),
            record: (0..0, 0),
            strings_opened: 0,
        }
    }

    pub fn batch(&self) -> &Batch {
        &self.out.batch
    }

    pub fn clear(&mut self) {
        self.out.batch.clear();
    }

    pub fn frame(&mut self, line: u32, frame: Frame) {
        self.out.envelope = Envelope { line, ..Envelope::default() };
        self.lines.first = line;
        self.lines.addresses = 0..0;
        match frame {
            Frame::Record { prefix, node, offset, multiline } => self.top_record(prefix, node, offset, multiline),
            Frame::Text(text) => self.text_line(text),
            Frame::Damaged { damage, start } => {
                if damage == Damage::NotUtf8 || start.contains(&0) {
                    self.out.batch.counts.hint = Some(Hint::NotUtf8);
                }
                self.damaged(start, &damage.to_string());
            }
            Frame::ListOpen { is_page } => self.open_list(is_page),
            Frame::ListClose => self.out.batch.events.push(Event::ListClose),
        }
    }

    fn top_record(&mut self, prefix: &[u8], node: Node, offset: usize, multiline: bool) {
        let raw = node.raw();
        self.record = (raw.as_ptr().addr()..raw.as_ptr().addr() + raw.len(), offset);
        if multiline {
            self.lines.addresses = self.record.0.clone();
            self.lines.breaks.clear();
        }
        if prefix.len() > "data: ".len() {
            self.read_prefix(prefix);
        }
        let first_event = self.out.batch.events.len();
        let is_known = self.shown_alone(node, |decoder| decoder.search(node, "")).is_known;
        self.out.batch.counts.known += u64::from(is_known);
        self.out.batch.counts.unknown += u64::from(!is_known);
        let is_on_connection = self.metas_from(first_event).any(|meta| matches!(meta.scope, Scope::Connection { .. }));
        if prefix.is_empty() && is_on_connection && node.get("jsonrpc").exists() {
            self.out.batch.events.push(Event::BareRpcMessage);
        }
        if !is_known && !prefix.is_empty() {
            self.unreadable(prefix);
        }
    }

    /// Runs `read`, and makes `node` the raw record that is shown for what it finds, unless that has a smaller one.
    #[inline]
    fn shown_alone<T>(&mut self, node: Node, read: impl FnOnce(&mut Self) -> T) -> T {
        let first_event = self.out.batch.events.len();
        let (found, raw) = (read(self), node.raw());
        let (address, (addresses, offset)) = (raw.as_ptr().addr(), self.record.clone());
        let is_needed = self.keep.places
            && addresses.contains(&address)
            && self.out.batch.events[first_event..].iter().any(can_make_a_row)
            && self.metas_from(first_event).any(|meta| meta.place.text.is_empty());
        if is_needed {
            let text =
                if self.keep.records { self.out.put(raw) } else { TextRange { start: 0, length: raw.len() as u32 } };
            let offset = (offset + address - addresses.start) as u32;
            let place = Place { offset, hash: hash(raw.as_bytes()) as u32, text };
            self.metas_from(first_event).filter(|meta| meta.place.text.is_empty()).for_each(|meta| meta.place = place);
        }
        found
    }

    /// Gives the records that follow the line of `node`.
    fn move_to(&mut self, node: Node) {
        self.out.envelope.line = self.lines.of(node).unwrap_or(self.out.envelope.line);
    }

    fn read_prefix(&mut self, prefix: &[u8]) {
        self.out.envelope.time = time::in_prefix(prefix);
        if let Some(server) = wrappers::server_in_prefix(prefix) {
            self.out.envelope.channel = hash(&server);
            self.out.envelope.server = self.out.put(&server);
        }
    }

    fn metas_from(&mut self, first_event: usize) -> impl Iterator<Item = &mut RecordMeta> {
        self.out.batch.events[first_event..].iter_mut().filter_map(|event| match event {
            Event::Record(meta) => Some(meta),
            _ => None,
        })
    }

    /// Marks the records since `first_event`, so that a copy of the log does not double their rows.
    fn set_fingerprint(&mut self, first_event: usize, text: &[u8]) {
        if self.keep.places && first_event < self.out.batch.events.len() {
            let fingerprint = hash(text);
            // Records of an API with a pending list all have IDs, by which a repeat is known anyway.
            self.metas_from(first_event)
                .filter(|meta| !meta.api.has_pending_list)
                .for_each(|meta| meta.fingerprint = fingerprint);
        }
    }

    /// Emits an event that stands for a line of text.
    fn emit_for_text(&mut self, text: &[u8], event: Event) {
        let first_event = self.out.batch.events.len();
        self.out.begin(RecordMeta::default());
        self.out.emit(event);
        self.set_fingerprint(first_event, text);
    }

    fn text_line(&mut self, text: &[u8]) {
        if text == b"data: [DONE]" {
            self.emit_for_text(text, Event::Stream(StreamEvent::Done));
        } else if !unreadable::is_framing(text) {
            self.out.batch.counts.text_lines += 1;
            let start = self.out.put(&String::from_utf8_lossy(&text[..text.len().min(SHOWN_OF_PLAIN_LINE)]));
            self.out.batch.events.push(Event::PlainLine { line: self.out.envelope.line, text: start });
            self.unreadable(text);
        }
    }

    /// Looks at text that holds no record for signs that it was meant to.
    fn unreadable(&mut self, text: &[u8]) {
        if let Some((hint, holds_call)) = unreadable::diagnose(text) {
            self.out.batch.counts.hint.get_or_insert(hint);
            if holds_call {
                self.damaged(text, hint.explanation());
            }
        }
    }

    fn damaged(&mut self, text: &[u8], why: &str) {
        let why = self.out.put(why);
        self.emit_for_text(text, Event::Damaged(why));
    }

    fn open_list(&mut self, is_page: bool) {
        self.out.batch.events.push(Event::ListOpen { is_page, line: self.out.envelope.line });
    }
}

fn can_make_a_row(event: &Event) -> bool {
    !matches!(
        event,
        Event::Record(_)
            | Event::SessionStart { .. }
            | Event::Tools(_)
            | Event::Turn { .. }
            | Event::Damaged(_)
            | Event::SystemPrompt(_)
            | Event::Tokens(..)
    )
}
