//! What is kept of each row. Logs have millions, so it is small and holds no pointer.

use std::num::NonZeroI64;

use super::sources::PlaceId;
use super::{ConversationId, ModelId, ResultEvidence, SchemaEvidence, SourceId, Status, Text, ToolId, TurnId};
use crate::formats::event::{CallShape, Content, Outcome};
use crate::gate::Gate;
use crate::ids::define_id;
use crate::schema::SchemaId;

define_id! {
    /// Rows are numbered in order of first appearance.
    RowId
}
define_id! {
    /// A response that the linker pairs with a request.
    ResponseId
}
define_id!(ExplanationId);

/// Milliseconds since 1970.
pub type Time = NonZeroI64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, bitcode::Encode, bitcode::Decode)]
pub enum RowKind {
    Call(ToolId),
    Answer,
    Withdrawn,
    Damaged,
    ServiceError,
}

/// Where a record was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bitcode::Encode, bitcode::Decode)]
pub struct RecordRef {
    pub source: SourceId,
    pub line: u32,
    /// How to read it again, if the store keeps that.
    pub place: Option<PlaceId>,
}

/// The response that a row was part of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, bitcode::Encode, bitcode::Decode)]
pub enum ResponseRef {
    #[default]
    Unknown,
    /// One with no session, whose request gives the row its schema.
    Exchange(ResponseId),
    /// One that is known only by a hash of its ID, or of its item's.
    Named(u32),
}

/// The best copy of a call that the log has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bitcode::Encode, bitcode::Decode)]
pub enum SeenIn {
    /// A response or a saved item.
    Output,
    /// Only a request's history.
    History,
    /// An item of an API that also keeps a list of pending calls, but not that list.
    ItemOnly,
    /// The list of calls that the host was asked to run.
    PendingList,
}

/// Something against its API's rules that only the linker can see. Each is one bit of [`Row::irregularities`].
#[derive(Clone, Copy, Debug)]
pub enum Irregularity {
    /// It was streamed under an earlier call's index.
    SharedIndex = 1,
    /// A later request went on without its result.
    PassedOver = 2,
    /// In a later request, another message stands between it and its result.
    ResultApart = 4,
    /// A later request has its result, and not the call.
    ResultAlone = 8,
    /// A later request has two results for it.
    ResultTwice = 16,
}

/// The log's own schema for a row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bitcode::Encode, bitcode::Decode)]
pub enum LoggedSchema {
    #[default]
    None,
    One(SchemaId),
    /// The first of the differing schemas of requests that overlap.
    Several(SchemaId),
    /// Its request or session does not offer the tool.
    NotOffered,
}

impl LoggedSchema {
    pub fn id(self) -> Option<SchemaId> {
        match self {
            Self::One(id) | Self::Several(id) => Some(id),
            Self::None | Self::NotOffered => None,
        }
    }
}

#[derive(Clone, Copy, Debug, bitcode::Encode, bitcode::Decode)]
pub struct RowResult {
    pub outcome: Outcome,
    pub evidence: ResultEvidence,
    pub text: Text,
    pub record: RecordRef,
    /// The turn that the result itself names.
    pub turn: Option<TurnId>,
    /// Equal for repeats of one result.
    pub fingerprint: u32,
    /// It was seen as the host sent it.
    pub was_submitted: bool,
    /// It was seen as a service, a transcript or a history recorded it.
    pub was_recorded: bool,
    pub is_interim: bool,
    pub is_misshapen: bool,
    pub is_silent_refusal: bool,
}

/// The state of validating a row's arguments or answer. A result's is in [`RowDetails`](super::row_table::RowDetails).
#[derive(Clone, Copy, Debug, Default, bitcode::Encode, bitcode::Decode)]
pub struct Validation {
    /// `None` until it is first validated.
    pub gate: Option<Gate>,
    /// Absent where the gate says it all.
    pub(super) explanation: Option<ExplanationId>,
    /// Counts the changes that call for a new verdict, so that a stale one is dropped.
    pub(super) version: u16,
    pub(super) is_queued: bool,
    /// It is being validated again because a schema file was saved.
    pub(super) awaits_new_schema: bool,
    /// The last save of a schema file changed its gate.
    pub has_flipped: bool,
    /// It fails the command line's schema and passes the log's.
    pub passes_logged_schema: bool,
    /// It did not fail, and the host answered with an error.
    pub(super) has_host_error: bool,
}

#[derive(Clone, Copy, Debug, bitcode::Encode, bitcode::Decode)]
pub struct Row {
    pub kind: RowKind,
    pub status: Status,
    pub content: Content,
    pub shape: CallShape,
    pub seen_in: SeenIn,
    pub record: RecordRef,
    pub conversation: ConversationId,
    pub turn: Option<TurnId>,
    pub response: ResponseRef,
    pub model: Option<ModelId>,
    pub time: Option<Time>,
    pub call_id: Text,
    /// The arguments, the answer, or a notice's message.
    pub text: Text,
    pub schema: LoggedSchema,
    pub schema_evidence: SchemaEvidence,
    pub is_async: bool,
    pub description_hash: u16,
    pub irregularities: u8,
    pub validation: Validation,
    pub result: Option<RowResult>,
    /// Whether the host's own gate record lets it run, if there is one.
    pub host_executes: Option<bool>,
}

impl Row {
    /// A row with no links yet.
    pub fn new(kind: RowKind, record: RecordRef, conversation: ConversationId, text: Text) -> Self {
        Self {
            kind,
            status: Status::Arriving,
            content: Content::Whole,
            shape: CallShape::Plain,
            seen_in: SeenIn::Output,
            record,
            conversation,
            turn: None,
            response: ResponseRef::Unknown,
            model: None,
            time: None,
            call_id: Text::default(),
            text,
            schema: LoggedSchema::None,
            schema_evidence: SchemaEvidence::None,
            is_async: false,
            description_hash: 0,
            irregularities: 0,
            validation: Validation::default(),
            result: None,
            host_executes: None,
        }
    }

    #[inline]
    pub fn tool(&self) -> Option<ToolId> {
        if let RowKind::Call(tool) = self.kind { Some(tool) } else { None }
    }

    #[inline]
    pub fn has(&self, irregularity: Irregularity) -> bool {
        self.irregularities & irregularity as u8 != 0
    }

    /// Whether it is a call that a result may still answer.
    #[inline]
    pub fn awaits_result(&self) -> bool {
        self.tool().is_some() && self.result.is_none_or(|result| result.is_interim)
    }
}
