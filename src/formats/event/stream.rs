//! The events of a streamed response.

use super::{Call, ResponseName, TextRange};

#[derive(Clone, Copy, Debug)]
pub enum StreamEvent {
    /// The record's response starts a stream whose events do not name it.
    Open,
    Delta(Delta),
    Close(StreamRef, Ending),
    /// The transport ended a stream, which may already have finished.
    Done,
    /// An error ended a stream or answered a request, and does not say which.
    Interrupted,
    /// The record's response has no more events.
    ResponseEnded,
    /// The record has the whole of the item with this name, so its stream is over.
    ItemDone(u64),
    /// The record's exchange has no more events.
    ExchangeEnded,
    /// The same, because the client left.
    ExchangeCancelled,
}

/// How an event says which stream it belongs to.
#[derive(Clone, Copy, Debug)]
pub enum StreamRef {
    /// It does not, so it is the stream that was opened last.
    Unnamed,
    /// By the ID of the one item that the stream carries.
    Item(u64),
    /// By its response and choice. `has_role` is usually true only of a stream's first event.
    Choice { response: Option<ResponseName>, choice: u32, has_role: bool },
}

/// A fragment of a streamed call or answer.
#[derive(Clone, Copy, Debug)]
pub struct Delta {
    pub stream: StreamRef,
    /// Its place in the response, if the stream tells.
    pub index: Option<u32>,
    pub text: TextRange,
    pub part: Part,
}

#[derive(Clone, Copy, Debug)]
pub enum Part {
    /// A block of content starts at the index.
    BlockStart,
    BlockEnd {
        is_incomplete: bool,
    },
    Text,
    /// The text so far is not the answer.
    DiscardText,
    /// `arguments` is what stands if no text follows. An empty ID or name continues a call.
    Call(Call),
    /// A call that arrives in one piece, which is new even if it equals the last.
    WholeCall(Call),
    /// More arguments, for a call that has begun.
    Arguments,
    /// A value as JSON, for this path in the last call's arguments.
    ArgumentAt(TextRange),
    /// Whether more values will come for the last call.
    CallContinues(bool),
    /// The call's arguments once more, whole.
    AllArguments,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// By the token limit, an error or the end of the log.
    CutOff,
    Cancelled,
    /// The response was on its way to something else, so its text is no answer.
    NoAnswer,
    /// The service found that the output did not fit its schema.
    SchemaFailed,
}
