//! What the linker remembers. Each type here answers one question, and none of them changes a row.

mod arguments_by_path;
mod call_index;
mod definitions;
mod exchanges;
mod log;
mod open_requests;
mod open_streams;
mod pending_requests;
mod sessions;
mod traces;

pub(super) use call_index::CallKey;
pub(super) use exchanges::{Exchanges, Pairing, Progress, Request, RequestId, Response, TurnSummary};
pub(super) use log::Log;
pub(super) use open_requests::OpenMatch;
pub(super) use open_streams::{ArrivingCall, Stream, StreamKey};
pub(super) use pending_requests::{Awaited, PendingRequests};
pub(super) use sessions::Sessions;
pub(super) use traces::{IdDigest, Identity, Role, SpanItem, TracedCall, TracedCallId, Traces, Waiting, WaitingSpans};
