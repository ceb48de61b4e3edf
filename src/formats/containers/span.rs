//! A span, whose attributes may hold any API's records.

use super::Decoder;
use super::wrappers::Found;
use crate::formats::spans::{agents_sdk, emit_span, otel};
use crate::json::Node;

impl Decoder {
    /// It is `None` for a span of no known convention, which is searched as any other wrapper is.
    pub(super) fn span(&mut self, node: Node) -> Option<Found> {
        let mut span = match agents_sdk::is_span(node) {
            true if let Some(span) = agents_sdk::read(&mut self.out, node) => span,
            true => return Some(Found::RECORD),
            false => otel::read(&mut self.out, node)?,
        };
        let (first_event, envelope) = (self.out.batch.events.len(), self.out.envelope);
        for (value, is_input) in std::mem::take(&mut span.unread) {
            self.search(value, "");
            let found = self.out.batch.events.split_off(first_event);
            span.add_found(&self.out.batch, found, is_input);
        }
        self.out.envelope = envelope;
        self.shown_alone(node, |decoder| emit_span(&mut decoder.out, span));
        self.set_fingerprint(first_event, node.raw().as_bytes());
        Some(Found::RECORD)
    }
}
