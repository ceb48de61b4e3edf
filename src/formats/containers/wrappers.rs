//! One rule for every wrapper: an unknown value is searched for known records, as objects or in strings.

use super::{Decoder, har, lists, recording, unreadable, vercel_step};
use crate::formats::apis::{self, Rest};
use crate::formats::event::{Event, ExchangeKey, RecordMeta, StreamEvent};
use crate::formats::spans::{agents_sdk, otel};
use crate::formats::{time, url};
use crate::json::{Kind, Node};
use crate::source::{Frame, Framer, Scanner};
use crate::text::hash;

/// How many times over a record may have been encoded as a string.
const MAX_STRINGS_OPENED: u8 = 4;

/// What a search came upon.
#[derive(Clone, Copy, Default)]
pub(super) struct Found {
    pub is_known: bool,
    /// Requests that no wrapper has yet joined to a response.
    requests: u32,
    /// Whether it has records other than those requests.
    has_others: bool,
}

impl Found {
    /// A known record that is not a request.
    pub const RECORD: Self = Self { is_known: true, requests: 0, has_others: true };

    pub fn and(self, other: Self) -> Self {
        Self {
            is_known: self.is_known || other.is_known,
            requests: self.requests + other.requests,
            has_others: self.has_others || other.has_others,
        }
    }

    fn is_one_request(self) -> bool {
        self.requests == 1 && !self.has_others
    }
}

impl Decoder {
    /// Decodes the known records that a value is or holds. `key` is the key that it stands under.
    pub(super) fn search(&mut self, node: Node, key: &str) -> Found {
        match node.kind() {
            Kind::Object => self.search_object(node, key),
            Kind::Array => {
                node.elements().fold(Found::default(), |found, element| found.and(self.search(element, key)))
            }
            Kind::String => self.search_string(node),
            _ => Found::default(),
        }
    }

    fn search_object(&mut self, node: Node, key: &str) -> Found {
        let first_event = self.out.batch.events.len();
        self.move_to(node);
        let Some(rest) = apis::decode(&mut self.out, node) else { return self.search_unknown(node, key) };
        self.set_fingerprint(first_event, node.raw().as_bytes());
        let is_request = matches!(self.out.batch.events[first_event..].last(), Some(Event::Request(_)));
        let found = Found { is_known: true, requests: u32::from(is_request), has_others: !is_request };
        match rest {
            Rest::Nothing => found,
            Rest::SearchAllBut(own_keys) => self.search_members(node, own_keys, first_event, found),
        }
    }

    fn search_unknown(&mut self, node: Node, key: &str) -> Found {
        let first_event = self.out.batch.events.len();
        if let Some(items) = lists::page_items(node) {
            self.lines.count(node);
            self.open_list(true);
            let found = self.search(items, "");
            self.out.batch.events.push(Event::ListClose);
            return Found { is_known: found.is_known || !items.is_filled(), ..found };
        }

        if let Some(found) = self.known_container(node) {
            return found;
        }
        let line = self.out.envelope.line;
        let found = self.search_members(node, &[], first_event, Found::default());
        if !found.is_known {
            let first_event = self.out.batch.events.len();
            self.out.envelope.line = line;
            self.out.begin(RecordMeta::default());
            self.out.unknown_part(node, key);
            self.set_fingerprint(first_event, node.raw().as_bytes());
        }
        found
    }

    /// Reads an object that holds records in known places, if this is one.
    fn known_container(&mut self, node: Node) -> Option<Found> {
        let read: fn(&mut Self, Node) -> Option<Found> = match () {
            _ if recording::is_recording(node) => |decoder, record| Some(decoder.recording(record)),
            _ if har::is_entry(node) => |decoder, entry| Some(decoder.har_entry(entry)),
            _ if vercel_step::is_step(node) => |decoder, step| Some(decoder.vercel_step(step)),
            _ if otel::is_span(node) || agents_sdk::is_span(node) => Self::span,
            _ => return None,
        };
        self.lines.count(node);
        let outer = self.out.envelope;
        let found = read(self, node);
        self.out.envelope = outer;
        found
    }

    /// Reads a request and then its response.
    pub(super) fn exchange(
        &mut self,
        request: impl FnOnce(&mut Self) -> Found,
        response: impl FnOnce(&mut Self) -> Found,
    ) -> Found {
        let first_event = self.out.batch.events.len();
        let request = request(self);
        let found = request.and(response(self));
        if request.is_one_request() { self.join(first_event, found) } else { found }
    }

    /// Joins the request at `first_event` to the records after it.
    fn join(&mut self, first_event: usize, found: Found) -> Found {
        self.metas_from(first_event).for_each(|meta| meta.exchange = Some(ExchangeKey::SameRecord));
        self.out.batch.events.push(Event::Stream(StreamEvent::ExchangeEnded));
        Found { requests: 0, has_others: true, ..found }
    }

    /// Searches an object's members. What was `found` so far has the events from `first_event` on.
    fn search_members(&mut self, node: Node, own_keys: &[&str], first_event: usize, mut found: Found) -> Found {
        self.lines.count(node);
        let outer = self.out.envelope;
        self.read_envelope(node);
        let is_call_or_message = is_call_or_message(node);
        let mut has_request_member = found.is_one_request();
        for (key, value) in node.members() {
            let key = key.str();
            if own_keys.contains(&&*key) || is_data(&key, is_call_or_message) {
                continue;
            }
            let start = self.out.batch.events.len();
            let inner = match key == "body" && node.get("headers").exists() {
                true => self.shown_alone(value, |decoder| decoder.search(value, "")),
                false => self.search(value, &key),
            };
            // Whatever the order of the keys, a request must come before its response.
            if inner.is_one_request() && found.requests == 0 {
                let length = self.out.batch.events.len() - start;
                self.out.batch.events[first_event..].rotate_right(length);
                has_request_member = true;
            }
            found = found.and(inner);
        }
        self.out.envelope = outer;
        if has_request_member && found.requests == 1 && found.has_others {
            return self.join(first_event, found);
        }
        found
    }

    /// Takes a wrapper's time, and the IDs that tell exchanges and connections apart.
    fn read_envelope(&mut self, wrapper: Node) {
        let [custom_id, exchange, exchange_id, request_id] =
            wrapper.fields(["custom_id", "exchange", "exchange_id", "request_id"]);
        let [session, camel_session, address, path] = wrapper.fields(["session_id", "sessionId", "url", "path"]);
        if let Some(address) = address.or(path).string() {
            self.out.envelope.model = self.out.put(&url::model(&address));
        }
        let [connection, connection_id, server, server_name] =
            wrapper.fields(["connection", "connection_id", "server", "server_name"]);
        let first_id = |ids: &[Node]| {
            ids.iter().find(|id| id.is_filled() && !id.is_object() && !id.is_array()).map(|id| hash(id.raw()))
        };
        let server = Some(server.filled_or(server_name)).filter(|name| name.is_string() && name.is_filled());
        if let Some(name) = server {
            self.out.envelope.server = self.out.text(name);
        }
        if let Some(id) = Some(session.filled_or(camel_session)).filter(|id| id.is_string() && id.is_filled()) {
            self.out.envelope.session = self.out.text(id);
        }
        let envelope = &mut self.out.envelope;
        envelope.time = time::in_members(wrapper).or(envelope.time);
        // The outermost key wins: a batch's line has the service's own request ID inside it.
        let in_log = || first_id(&[exchange, exchange_id, request_id, session, camel_session]).map(ExchangeKey::InLog);
        envelope.exchange = envelope.exchange.or(first_id(&[custom_id]).map(ExchangeKey::Batch)).or_else(in_log);
        let channel = (first_id(&[connection, connection_id]), server.map(|name| hash(name.raw())));
        if channel != (None, None) {
            envelope.channel = hash((envelope.channel, channel));
        }
    }

    fn search_string(&mut self, node: Node) -> Found {
        let raw = node.raw();
        if raw.len() < 24
            || self.strings_opened >= MAX_STRINGS_OPENED
            || memchr::memchr2(b'{', b'(', raw.as_bytes()).is_none()
        {
            return Found::default();
        }
        self.move_to(node);
        self.search_text(&node.str())
    }

    pub(super) fn search_text(&mut self, text: &str) -> Found {
        let mut found = Found::default();
        self.strings_opened += 1;
        Framer::default().run(text.as_bytes(), true, &mut Scanner::default(), &mut |_, frame| match frame {
            Frame::Record { node, .. } => found = found.and(self.search(node, "")),
            // Most strings are not records, so only one that speaks of a call counts as damaged.
            Frame::Damaged { damage, start } if unreadable::names_a_record(start) => {
                self.damaged(start, &damage.to_string())
            }
            Frame::Text(text) if text.starts_with(b"data:") => self.text_line(text),
            Frame::Text(text) => self.unreadable(text),
            Frame::Damaged { .. } | Frame::ListOpen { .. } | Frame::ListClose => {}
        });
        self.strings_opened -= 1;
        found
    }
}

fn is_call_or_message(node: Node) -> bool {
    let [name, tool, tool_name, arguments, role, call_id, tool_call_id, tool_use_id] =
        node.fields(["name", "tool", "tool_name", "arguments", "role", "call_id", "tool_call_id", "tool_use_id"]);
    call_id.or(tool_call_id).or(tool_use_id).is_set()
        || role.is_string()
        || tool_name.is_string()
        || (name.or(tool).is_string() && arguments.exists())
}

/// Tool arguments, tool outputs and message text are data, whatever they quote.
fn is_data(key: &str, is_in_call_or_message: bool) -> bool {
    matches!(key, "arguments" | "tool_args" | "tool_input" | "tool_output" | "tool_response")
        || (is_in_call_or_message && matches!(key, "output" | "input" | "result" | "content" | "args"))
}

/// Which server a line of a desktop client's log is about. Its name and the level are both in brackets.
pub(super) fn server_in_prefix(prefix: &[u8]) -> Option<String> {
    let prefix = str::from_utf8(prefix)
        .ok()
        .filter(|text| text.ends_with("from client: ") || text.ends_with("from server: "))?;
    let is_level = |word: &str| ["info", "debug", "warn", "error"].iter().any(|level| word.eq_ignore_ascii_case(level));
    let bracketed = prefix.split('[').skip(1).filter_map(|rest| rest.split(']').next());
    bracketed.filter(|word| !is_level(word) && !word.contains(':')).last().map(String::from)
}
