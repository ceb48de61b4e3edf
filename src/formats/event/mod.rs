//! What a log can say, in terms that belong to no API.

mod request;
mod rpc;
mod span;
mod stream;

pub use request::{HistoryItem, HistoryMessage, Request, RequestKind};
pub use rpc::{RpcEvent, RpcReply};
pub use span::{Span, SpanKind, SpanPlace};
pub use stream::{Delta, Ending, Part, StreamEvent, StreamRef};

use super::Hint;
use crate::schema::{ToolKind, ToolListUpdate};
use crate::text::hash;

/// A piece of a [`Batch`]'s text.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextRange {
    pub(super) start: u32,
    pub(super) length: u32,
}

impl TextRange {
    pub fn len(self) -> usize {
        self.length as usize
    }

    pub fn is_empty(self) -> bool {
        self.length == 0
    }
}

/// The events of one block of a log. Lines and offsets count from the start of the block.
#[derive(Debug, Default)]
pub struct Batch {
    pub(super) text: String,
    pub events: Vec<Event>,
    pub counts: RecordCounts,
}

/// How much of a log was understood.
#[derive(Clone, Copy, Debug, Default)]
pub struct RecordCounts {
    pub known: u64,
    pub unknown: u64,
    pub text_lines: u64,
    /// Spans of requests to a model that have no messages.
    pub spans_without_content: u64,
    /// A likely reason, if nothing in the log turns out to be known.
    pub hint: Option<Hint>,
}

impl RecordCounts {
    pub fn add(&mut self, more: Self) {
        self.known += more.known;
        self.unknown += more.unknown;
        self.text_lines += more.text_lines;
        self.spans_without_content += more.spans_without_content;
        self.hint = self.hint.or(more.hint);
    }
}

impl Batch {
    #[inline]
    pub fn str(&self, range: TextRange) -> &str {
        &self.text[range.start as usize..][..range.length as usize]
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.events.clear();
        self.counts = RecordCounts::default();
    }
}

#[derive(Debug)]
pub enum Event {
    /// Starts a record. The events up to the next record are its own.
    Record(RecordMeta),
    /// The record starts its session, which belongs to this agent if one is named.
    SessionStart {
        agent: TextRange,
    },
    Tools(ToolListUpdate),
    Turn {
        is_subagent: bool,
        has_ended: bool,
    },
    UserMessage(TextRange),
    SystemPrompt(TextRange),
    /// What the model wrote beside its calls.
    Commentary(TextRange),
    /// The counts of the record's response, or else of the one with this name, or else of the one being streamed.
    Tokens(Option<ResponseName>, Tokens),
    Request(Box<Request>),
    /// The rest of the record belongs to this response.
    Response(Response),
    /// The rest of the record belongs to the response that is being streamed, which it does not name.
    ResumeResponse,
    Call(Call),
    /// A call that an earlier record may have shown under the same ID and another name.
    CallOrRepeat(Call),
    /// The host's copy of a call that is waiting for its result, perhaps with other arguments or an ID of its own.
    HostCopy(Call),
    Result(ToolResult),
    Answer(Answer),
    /// No call followed the tentative answer, so it stands.
    ConfirmAnswer,
    /// A call followed the tentative answer, so that was commentary.
    DiscardAnswer,
    Stream(StreamEvent),
    Rpc(RpcEvent),
    Span(Box<Span>),
    /// The host logged its own verdict on a call.
    HostGate {
        tool: TextRange,
        call_id: TextRange,
        execute: bool,
    },
    /// A service reported an error. Repeats of it have the same key.
    ServiceError {
        key: Option<u64>,
        text: TextRange,
    },
    /// The record has a schema's example value outside its list of tools.
    ExampleMention(TextRange),
    /// The last record is a JSON-RPC message with nothing around it, as on a server's standard output.
    BareRpcMessage,
    /// The start of a line that holds no record.
    PlainLine {
        line: u32,
        text: TextRange,
    },
    Damaged(TextRange),
    /// Something in no known shape plainly is a call. `digest` is the [`call_digest`] of what it seems to hold.
    UnreadCall {
        digest: u64,
    },
    /// A list of records opens. A page of an API's items may be newest first.
    ListOpen {
        is_page: bool,
        line: u32,
    },
    ListClose,
}

/// Equal for calls to one tool whose arguments are equal by value.
pub fn call_digest(tool: &str, arguments_digest: u64) -> u64 {
    hash((tool, arguments_digest))
}

#[derive(Clone, Copy, Debug, Default)]
pub struct RecordMeta {
    pub line: u32,
    pub place: Place,
    /// A hash of the record, if reading it twice would double something and the log is being followed. Otherwise 0.
    pub fingerprint: u64,
    /// Milliseconds since 1970.
    pub time: Option<i64>,
    pub scope: Scope,
    pub api: Api,
    pub exchange: Option<ExchangeKey>,
    pub turn: TextRange,
    pub model: TextRange,
}

/// Where a whole record can be read again.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    pub offset: u32,
    pub hash: u32,
    /// Its length; and its text, if the log cannot be read again.
    pub text: TextRange,
}

/// A family of records. A response answers only a request of its own family.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Api {
    pub(super) id: u8,
    /// Whether the API keeps a list of the calls that it is waiting for.
    pub has_pending_list: bool,
}

/// Which conversation a record says that it belongs to.
#[derive(Clone, Copy, Debug, Default)]
pub enum Scope {
    /// A session with an ID. A subagent is a conversation of its own inside its session.
    Session { id: TextRange, subagent: Option<u32> },
    /// The session of its turn, or else the log's latest.
    LatestSession,
    /// A JSON-RPC connection. `channel` tells it from others in the log, and `server` is its name there, if any.
    Connection { channel: u64, server: TextRange },
    /// No session: a request, a response, or a message that was saved by itself.
    #[default]
    NoSession,
}

/// What joins a request to its response.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExchangeKey {
    /// One record holds both.
    SameRecord,
    /// An ID that means something within one log.
    InLog(u64),
    /// An ID from a recorder that gives one to every record, so that nothing is ever guessed.
    Exact(u64),
    /// A batch's ID, which joins its input file to its output file.
    Batch(u64),
}

/// How many tokens a response took in and gave out. 0 means that the log does not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    pub input: u32,
    pub output: u32,
}

/// An ID of a response.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResponseName {
    pub hash: u64,
    pub is_distinctive: bool,
}

impl ResponseName {
    pub fn of(id: &str) -> Option<Self> {
        (!id.is_empty()).then(|| Self { hash: hash(id), is_distinctive: is_distinctive(id) })
    }
}

/// Whether an ID looks random, so that nothing else has it. `call_0` and `functions.search:12` do not.
pub fn is_distinctive(id: &str) -> bool {
    id.split(|character: char| !character.is_ascii_alphanumeric()).any(|part| {
        let changes_of_kind = part.as_bytes().windows(2).filter(|pair| {
            pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || (pair[0].is_ascii_uppercase() && pair[1].is_ascii_uppercase())
        });
        let digits = part.bytes().filter(u8::is_ascii_digit).count();
        part.len() >= 8 && (changes_of_kind.count() >= 2 || digits >= 8 || part.len() >= 22)
    })
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Response {
    pub name: Option<ResponseName>,
    pub previous_response: Option<u64>,
    /// Whether the record holds all of it. If not, it starts a stream.
    pub is_whole: bool,
}

/// The tool that a call names.
#[derive(Clone, Copy, Debug)]
pub struct ToolRef {
    pub kind: ToolKind,
    /// A function's namespace or an MCP server's label.
    pub namespace: TextRange,
    pub name: TextRange,
}

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub tool: ToolRef,
    pub id: TextRange,
    /// A second ID that a later record may use for it.
    pub item_id: TextRange,
    pub arguments: TextRange,
    pub content: Content,
    /// It is in the list of calls that the host is asked to run, so this is the copy that the host got.
    pub is_pending: bool,
    pub shape: CallShape,
}

impl Call {
    pub(super) fn in_shape(self, shape: CallShape) -> Self {
        Self { shape, ..self }
    }
}

/// Whose kind of call it is, which decides the shape of a result for it. Only `formats/replies.rs` looks inside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bitcode::Encode, bitcode::Decode)]
pub enum CallShape {
    /// The log does not show the API's own call.
    #[default]
    Plain,
    Responses,
    ResponsesCustom,
    ResponsesApproval,
    Chat,
    Ollama,
    Assistants,
    Anthropic,
    Gemini,
    GeminiInteractions,
    Bedrock,
    Mcp,
    McpWithNumberId,
    LangChain,
    PydanticAi,
    Vercel,
}

/// The state of a call's arguments, or of an answer's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bitcode::Encode, bitcode::Decode)]
pub enum Content {
    #[default]
    Whole,
    /// It is still being streamed.
    Arriving,
    /// A later record may give the call other arguments, or show that the answer was commentary.
    Provisional,
    CutOff,
    /// The service ended its response early, as at the token limit, and it was the last thing in that.
    EndedEarly,
    /// Its streamed fragments came under several indexes.
    Scattered,
    /// The client ended its stream, which is no fault of the model's.
    Cancelled,
    /// The tool's input is not JSON, by design.
    FreeText,
    /// Its stream was interleaved with another that cannot be told from it.
    Mixed,
    /// The log left its arguments out, or has them only in part or in another notation.
    NotRecorded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, bitcode::Encode, bitcode::Decode)]
pub enum Outcome {
    Success,
    Error,
    /// It has no success flag.
    Unknown,
    /// It is flagged a success, and its output is an error.
    ErrorAsSuccess,
}

#[derive(Clone, Copy, Debug)]
pub struct ToolResult {
    pub call_id: TextRange,
    pub outcome: Outcome,
    pub text: TextRange,
    /// The JSON value that it has beside its text, if any.
    pub structured: TextRange,
    pub form: ResultForm,
    /// The call is still running, and a later result replaces this one.
    pub is_interim: bool,
    /// The host sent an output that is neither a string nor a list of parts.
    pub is_misshapen: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultForm {
    /// As the host sent it.
    Submitted,
    /// As a service, a transcript or a history recorded it.
    Recorded,
    /// Part of the call just before it.
    Attached,
}

#[derive(Clone, Copy, Debug)]
pub struct Answer {
    /// A hash of its message's ID, if that has one.
    pub message: Option<u64>,
    pub text: TextRange,
    pub finality: Finality,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finality {
    Final,
    /// It is final unless a call follows.
    Tentative,
    /// It did not finish or is empty, so it matters only where it had to be a card.
    Incomplete,
    /// It is the structured form of the answer before it, and takes that one's place.
    Replacement,
}
