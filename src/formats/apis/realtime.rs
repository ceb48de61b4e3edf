//! OpenAI Realtime's own events. Its `response.*` events and its finished items are read as those of Responses.

use super::{Format, Record, Rest};
use crate::formats::EventWriter;

pub(super) const FORMAT: Format = Format { recognizes, decode };

/// A call is announced with empty arguments, and is not a call yet.
fn recognizes(record: &Record) -> bool {
    matches!(&*record.kind, "conversation.item.added" | "conversation.item.created") && {
        let [kind, status, arguments] = record.node.get("item").fields(["type", "status", "arguments"]);
        kind.is("function_call") && (status.is("in_progress") || !arguments.is_filled())
    }
}

fn decode(_: &mut EventWriter, _: &Record) -> Rest {
    Rest::Nothing
}
