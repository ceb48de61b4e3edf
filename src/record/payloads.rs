//! Cuts the bytes of a body or a connection into payloads, and writes a record of each.

use serde_json::{Map, Value};

use super::decompress::Decompressor;
use super::exchange::{connection_label, session_in_query};
use super::file::LogFile;
use super::websocket::Messages;
use crate::json::Tape;
use crate::source::{MAX_RECORD, binary_body};

/// It leaves room for the rest of a record.
pub const MAX_PAYLOAD: usize = MAX_RECORD - (1 << 20);
pub const TOO_LARGE: &str = "it is larger than 63 MiB";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    /// One payload, under this key.
    Whole(&'static str),
    /// A payload on each line, under this key.
    Lines(&'static str),
    ServerSentEvents,
    WebSocket,
    Unread,
}

pub enum Ending {
    Done,
    Cancelled,
    Failed(String),
}

pub struct Stream {
    /// The members that each of its records has.
    pub labels: Map<String, Value>,
    /// The members that only its first record has.
    pub head: Map<String, Value>,
    pub framing: Framing,
    /// Its `Content-Encoding`.
    pub encoding: String,
}

impl Stream {
    pub fn plain(labels: Map<String, Value>, framing: Framing) -> Self {
        Self { labels, head: Map::new(), framing, encoding: String::new() }
    }
}

pub struct Splitter {
    stream: Stream,
    decompressor: Decompressor,
    /// The bytes of the payload or the line that has not ended.
    bytes: Vec<u8>,
    /// The `data` lines of the event that has not ended.
    event: Vec<u8>,
    messages: Messages,
}

impl Splitter {
    pub fn new(mut stream: Stream, file: &mut LogFile) -> Self {
        if !matches!(stream.framing, Framing::Whole(_)) && !stream.head.is_empty() {
            file.add(&[&stream.labels, &std::mem::take(&mut stream.head)], None);
        }
        let decompressor = Decompressor::new(&stream.encoding);
        Self { stream, decompressor, bytes: Vec::new(), event: Vec::new(), messages: Messages::default() }
    }

    pub fn add(&mut self, bytes: &[u8], file: &mut LogFile) {
        if self.stream.framing == Framing::Unread {
            return;
        }
        let searched = self.bytes.len();
        let outcome = self.decompressor.add(bytes, &mut self.bytes).and_then(|()| self.split(searched, file));
        let is_too_large = self.bytes.len().max(self.event.len()) > MAX_PAYLOAD;
        if let Some(why) = outcome.err().or(is_too_large.then_some(TOO_LARGE)) {
            self.give_up(why, file);
        }
    }

    /// Writes the payloads that have ended. The first `searched` bytes have no line break.
    fn split(&mut self, searched: usize, file: &mut LogFile) -> Result<(), &'static str> {
        match self.stream.framing {
            Framing::WebSocket => {
                while let Some(message) = self.messages.next(&mut self.bytes)? {
                    // Other messages are audio and the like.
                    if message.starts_with(b"{") {
                        self.write("message", &message, file);
                    }
                }
            }
            Framing::Lines(_) | Framing::ServerSentEvents => {
                let length = memchr::memrchr(b'\n', &self.bytes[searched..]).map_or(0, |last| searched + last + 1);
                let lines: Vec<u8> = self.bytes.drain(..length).collect();
                lines.split_inclusive(|byte| *byte == b'\n').for_each(|line| self.line(line.trim_ascii(), file));
            }
            Framing::Whole(_) | Framing::Unread => {}
        }
        Ok(())
    }

    fn line(&mut self, line: &[u8], file: &mut LogFile) {
        match (self.stream.framing, line.strip_prefix(b"data:")) {
            (Framing::Lines(key), _) if !line.is_empty() => self.write(key, line, file),
            (Framing::ServerSentEvents, Some(data)) => self.event.extend([data.trim_ascii_start(), b"\n"].concat()),
            _ if line.is_empty() && !self.event.is_empty() => {
                let event = std::mem::take(&mut self.event);
                // MCP's older transport starts with the URL to post to, which names the session.
                let url = str::from_utf8(event.trim_ascii()).ok().filter(|url| url.starts_with(['/', 'h', '?']));
                match url.and_then(|url| session_in_query(url.split_once('?')?.1)) {
                    Some(session) => self.stream.labels.extend([connection_label(session)]),
                    None if event.trim_ascii().is_empty() => {}
                    None => self.write("event", event.trim_ascii(), file),
                }
            }
            _ => {}
        }
    }

    /// What is not JSON is written as a string.
    fn write(&mut self, key: &str, payload: &[u8], file: &mut LogFile) {
        let (text, head) = (String::from_utf8_lossy(payload), std::mem::take(&mut self.stream.head));
        let is_json = Tape::default().parse_record(&text).is_ok();
        let json = if is_json { text } else { Value::from(text).to_string().into() };
        file.add(&[&self.stream.labels, &head], Some((key, &json)));
    }

    fn note(&mut self, key: &str, text: &str, file: &mut LogFile) {
        let head = std::mem::take(&mut self.stream.head);
        file.add(&[&self.stream.labels, &head], Some((key, &Value::from(text).to_string())));
    }

    /// Stops reading it. Unless it is a file or the like, the log says so, since a call may be lost.
    pub fn give_up(&mut self, why: &str, file: &mut LogFile) {
        let is_file = matches!(self.stream.framing, Framing::Whole(_))
            && !self.bytes.is_empty()
            && !is_meant_as_json(&self.bytes);
        if std::mem::replace(&mut self.stream.framing, Framing::Unread) != Framing::Unread && !is_file {
            self.note("skipped", why, file);
        }
        self.bytes = Vec::new();
    }

    pub fn finish(mut self, ending: &Ending, file: &mut LogFile) {
        let (rest, is_done) = (std::mem::take(&mut self.bytes), matches!(ending, Ending::Done));
        let is_stream = matches!(self.stream.framing, Framing::ServerSentEvents | Framing::Lines("event"));
        match self.stream.framing {
            Framing::Whole(key) => self.whole(key, &rest, is_done, file),
            Framing::Lines(_) | Framing::ServerSentEvents if is_done => {
                [rest.trim_ascii(), b""].iter().for_each(|line| self.line(line, file))
            }
            _ => {}
        }
        match ending {
            Ending::Failed(why) => self.note("error", why, file),
            Ending::Cancelled => self.note("end", "cancelled", file),
            Ending::Done if is_stream => self.note("end", "done", file),
            Ending::Done if !self.stream.head.is_empty() => file.add(&[&self.stream.labels, &self.stream.head], None),
            Ending::Done => {}
        }
    }

    fn whole(&mut self, key: &str, body: &[u8], is_done: bool, file: &mut LogFile) {
        let is_error = self.stream.head.get("status").and_then(Value::as_u64).is_some_and(|status| status >= 400);
        // A client may leave as soon as it has the last event of a stream that is not labelled as one.
        let is_stream = body.starts_with(b"data:") || body.starts_with(b"event:");
        match binary_body::aws_event_stream(body) {
            Some(Ok(events)) => events.lines().for_each(|event| self.write("event", event.as_bytes(), file)),
            Some(Err(why)) => self.note("skipped", why, file),
            None if is_stream || (is_meant_as_json(body) && (is_done || body.trim_ascii_end().ends_with(b"}"))) => {
                self.write(key, body, file)
            }
            None if is_error && !body.is_empty() => self.write(key, &body[..body.len().min(2000)], file),
            None => {}
        }
    }
}

/// Any other body, such as a form with a password or a file, is not logged.
fn is_meant_as_json(body: &[u8]) -> bool {
    matches!(body.trim_ascii_start().first(), Some(b'{' | b'['))
}
