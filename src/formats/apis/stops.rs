//! Responses that hold no call and no answer.

use crate::formats::EventWriter;
use crate::json::Node;
use crate::text::hash;

/// Reports that the model or a filter refused. `response` is its ID, by which a repeat is known.
pub(super) fn refusal(out: &mut EventWriter, reason: Node, response: Node) {
    out.service_error("the model refused to answer", reason, key("refusal", response));
}

/// `reason` is why the service says that the response ended.
pub(super) fn empty(out: &mut EventWriter, reason: Node, response: Node) {
    let what = if reason.is_filled() {
        "the response has no text and no call. It ended with"
    } else {
        "the response has no text and no call"
    };
    out.service_error(what, reason, key("empty", response));
}

fn key(kind: &str, response: Node) -> Option<u64> {
    response.is_filled().then(|| hash((kind, response.raw())))
}
