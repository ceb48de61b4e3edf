//! The records that `driftgate record` and `samples/record.py` write. docs/recording.md describes them.

use super::Decoder;
use super::wrappers::Found;
use crate::formats::event::{Event, ExchangeKey, RecordMeta, Scope, StreamEvent};
use crate::formats::{time, url};
use crate::json::Node;
use crate::text::hash;

pub const RECORDING_VERSION: u32 = 1;

pub(super) fn is_recording(node: Node) -> bool {
    node.get("driftgate").number().is_some()
}

impl Decoder {
    pub(super) fn recording(&mut self, record: Node) -> Found {
        let [version, timestamp, exchange, connection, path] =
            record.fields(["driftgate", "time", "exchange", "connection", "path"]);
        if version.number() != Some(RECORDING_VERSION.into()) {
            let why = format!("it is in version {} of the recording format. Install a newer driftgate", version.raw());
            self.damaged(record.raw().as_bytes(), &why);
            return Found::RECORD;
        }
        self.out.envelope.model = self.out.put(&url::model(&path.str()));
        let envelope = &mut self.out.envelope;
        envelope.time = time::of(timestamp);
        envelope.exchange = exchange.is_filled().then(|| ExchangeKey::Exact(hash(exchange.raw())));
        // An MCP server with no sessions is one connection for each recorder, on which every client has the same IDs.
        let recorder = exchange.str().split('-').next().map(hash);
        envelope.channel = if connection.is_filled() { hash(connection.raw()) } else { hash((recorder, path.raw())) };
        envelope.sessionless_exchange = (exchange.is_filled() && !connection.is_filled()).then(|| hash(exchange.raw()));

        let payloads = record.fields(["request", "response", "event", "message", "record"]);
        let payload = payloads.into_iter().find(|payload| payload.exists()).unwrap_or(Node::MISSING);
        let found = match payload.is("[DONE]") {
            true => {
                self.emit_for_text(record.raw().as_bytes(), Event::Stream(StreamEvent::Done));
                Found::RECORD
            }
            false => self.search(payload, ""),
        };
        self.recorders_notes(record, found.is_known);
        Found::RECORD
    }

    /// Emits what the recorder itself says of an exchange or a call.
    fn recorders_notes(&mut self, record: Node, is_known: bool) {
        let [status, body, end, error, skipped, result] =
            record.fields(["status", "response", "end", "error", "skipped", "result"]);
        let first_event = self.out.batch.events.len();
        if skipped.is_set() {
            let why = format!("the recorder left a body out, since {}. Any call in it was not checked", skipped.str());
            return self.damaged(record.raw().as_bytes(), &why);
        }
        let scope = if result.is_set() { Scope::LatestSession } else { Scope::NoSession };
        self.out.begin(RecordMeta { scope, ..RecordMeta::default() });
        let is_model_request =
            ["/v1", "/api/", "/openai/", "/chat/"].iter().any(|part| record.get("path").str().contains(part));
        if error.is_set() {
            self.out.service_error("the request failed", error, None);
        } else if !is_known && is_model_request && status.number().is_some_and(|status| status >= 400.0) {
            self.out.service_error(&format!("the service answered with status {}", status.raw()), body, None);
        } else if result.is_set() {
            let [call_id, ok, output] = result.fields(["call_id", "ok", "output"]);
            let result = self.out.result(call_id, ok.boolean(), output);
            self.out.emit(Event::Result(result));
        }
        if end.or(error).or(body).is_set() && self.out.envelope.exchange.is_some() {
            let event = if end.is("cancelled") { StreamEvent::ExchangeCancelled } else { StreamEvent::ExchangeEnded };
            self.out.emit(Event::Stream(event));
        }
        self.set_fingerprint(first_event, record.raw().as_bytes());
    }
}
