//! What a log can say, in terms that belong to no API.

use super::Hint;
use crate::schema::{Role, Schema, Table};
use crate::text::hash;

/// A piece of [`Batch::text`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub(super) start: u32,
    pub(super) length: u32,
}

impl Span {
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
    pub tally: Tally,
}

/// What a log held besides rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub known: u64,
    pub unknown: u64,
    pub text_lines: u64,
    /// A likely reason, if nothing in the log turns out to be known.
    pub hint: Option<Hint>,
}

impl Batch {
    #[inline]
    pub fn str(&self, span: Span) -> &str {
        &self.text[span.start as usize..][..span.length as usize]
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.events.clear();
        self.tally = Tally::default();
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// Starts a record. The events up to the next head are its own.
    Head(Head),
    /// The session belongs to this agent, if it is named.
    Agent(Span),
    Tools(&'static Table, Cover),
    /// The schema of final answers, or that they have none.
    Card(Option<&'static Schema>),
    /// A request's history follows. Equal threads are the same conversation.
    History {
        thread: u64,
    },
    /// A user's message.
    Prompt(Span),
    Turn {
        subagent: bool,
        ended: bool,
    },
    Call(Call),
    Reply(Reply),
    Answer(Answer),
    /// No call follows the session's tentative answer, so it stands.
    Settle,
    /// A call follows it, so it was commentary.
    Retract,
    /// A stream begins again, for the response with this identity.
    StreamOpen {
        stream: u64,
        response: u64,
    },
    Piece(Piece),
    /// `None` stands for the stream that last had a piece.
    StreamClose {
        stream: Option<u64>,
        ending: Ending,
    },
    /// The request with this key will get no reply. With `None` the peer restarted, and none of its will.
    Abandon(Option<u64>),
    HostGate {
        check: Span,
        call_id: Span,
        execute: bool,
    },
    Notice {
        damaged: bool,
        key: u64,
        text: Span,
    },
    /// A page of items, which may be newest first, opens or closes.
    Page {
        open: bool,
        line: u32,
    },
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Head {
    pub line: u32,
    pub place: Place,
    /// Set if reading this record twice would double something.
    pub once: u64,
    /// Milliseconds since 1970.
    pub time: Option<i64>,
    pub scope: Scope,
    /// Records with no session share their card's schema only within a family.
    pub family: &'static str,
    pub turn: Span,
    pub model: Span,
    /// Whether its API keeps a list of the calls that it is asking for.
    pub has_asking_list: bool,
}

/// Where a whole record can be read again.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    pub offset: u32,
    pub hash: u32,
    /// Its length; and its text, if the log cannot be read again.
    pub text: Span,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum Scope {
    /// A session with an ID. A branch of one, such as a subagent, has tools of its own.
    Session { id: Span, branch: u64 },
    /// The session of its turn, else the file's latest.
    Inherited,
    /// No session.
    #[default]
    Loose,
    /// Joined to other records by a key that is not a session's ID.
    Keyed(u64),
    /// A conversation of its own.
    Alone,
}

/// How much of the session's tools a table is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cover {
    /// With what was added to it, all of them.
    Whole,
    /// Some more of them.
    Added,
    /// Some of them, and others are not in the log.
    Partial,
    /// None of them: those declared before may have changed.
    Stale,
}

#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub role: Role,
    pub qualifier: Span,
    pub name: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub target: Target,
    pub id: Span,
    pub arguments: Span,
    /// Equal for arguments that are equal by value. It is left for later where IDs nearly always suffice.
    pub digest: Option<u64>,
    pub origin: Origin,
    pub state: State,
    /// Shared by the calls of one response, or 0.
    pub response: u64,
}

/// The key of [`Origin::Response`] for a call that has no item of its own. `place` counts only without an ID.
pub fn call_key(response: u64, id: &str, place: usize) -> u64 {
    hash((response, id, if id.is_empty() { place } else { 0 }))
}

/// What makes a call the same as one seen before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Its IDs and its arguments.
    Item,
    /// The same, and this is the copy that the host was asked to run.
    Asked,
    /// This key, which names its place in a response.
    Response(u64),
    /// It replays the latest like call.
    History,
    /// Nothing.
    New,
    /// Nothing, and a reply with this key answers it.
    Request(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Whole,
    /// A later sighting may have other arguments.
    Provisional,
    CutOff,
    /// Its input is not JSON, by design.
    FreeText,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    Success,
    Error,
    /// It has no success flag.
    Unknown,
    /// It is flagged a success, and its output is an error.
    ErrorAsSuccess,
}

#[derive(Clone, Copy, Debug)]
pub struct Reply {
    pub call_id: Span,
    pub outcome: Outcome,
    pub text: Span,
    pub form: Form,
    /// The host sent an output that is neither a string nor a list of parts.
    pub misshapen: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// As the host sent it.
    Submitted,
    /// As the service or a transcript recorded it.
    Echo,
    /// In a request's history.
    History,
    /// Part of the call just before it.
    Attached,
    /// To the [`Origin::Request`] with this key.
    Keyed(u64),
}

#[derive(Clone, Copy, Debug)]
pub struct Answer {
    /// Equal for two sightings of one answer, or 0.
    pub key: u64,
    pub text: Span,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Final,
    /// It is final unless a call follows.
    Tentative,
    /// It did not finish or is empty, so it matters only where it had to be a card.
    CutOff,
}

/// A fragment of a streamed call or answer.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub stream: u64,
    /// The identity of its response, if each piece tells, or 0.
    pub response: u64,
    /// Its place in the response, if the stream tells.
    pub slot: Option<u64>,
    pub text: Span,
    pub part: Part,
}

#[derive(Clone, Copy, Debug)]
pub enum Part {
    Text,
    /// The text so far was not the answer.
    NewText,
    /// `call.arguments` is what stands if no text follows. An empty ID or name continues a call.
    Call(Call),
    /// More arguments, for a call that is known to have begun.
    Arguments,
    /// Its arguments once more, whole.
    AllArguments,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// By the token limit, an error or the end of the log.
    CutOff,
    /// The whole response was given, so only calls that it lacked are left.
    Replaced,
}
