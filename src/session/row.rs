//! What is kept of each row. Logs have hundreds of thousands, so it is small.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use super::spool::Text;
use super::{Check, NONE};
use crate::formats::event::Outcome;
use crate::gate::{Gate, Verdict};
use crate::schema::{Role, Schema};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Pass,
    Fail,
    Breach,
    Unchecked,
    /// A final answer with no card schema. It is unchecked, and does not count against a run.
    Answer,
    /// Its arguments are still arriving, or are about to be judged.
    Arriving,
    /// Not a row of any report: what was taken for an answer, and turned out to be a subagent's.
    Aside,
    /// Not a row of any report: a record that could not be read.
    Damaged,
    /// Not a row of any report: a failed turn or an error event.
    Error,
}

impl Status {
    pub(super) const COUNT: usize = Self::Error as usize + 1;

    pub fn word(self) -> &'static str {
        match self {
            Self::Pass => "PASS",
            Self::Fail => "FAIL",
            Self::Breach => "BREACH",
            Self::Unchecked | Self::Answer => "UNCHECKED",
            Self::Arriving => "arriving",
            Self::Aside => "subagent",
            Self::Damaged => "damaged",
            Self::Error => "error",
        }
    }

    pub fn is_failed(self) -> bool {
        matches!(self, Self::Fail | Self::Breach)
    }

    pub fn is_notice(self) -> bool {
        matches!(self, Self::Aside | Self::Damaged | Self::Error)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u32 {
        /// The log's schema for it was declared only after it.
        const INFERRED = 1;
        const UNKNOWN_TOOL = 1 << 1;
        /// Its API keeps a list of the calls that it is asking for.
        const HAS_ASKING_LIST = 1 << 2;
        /// It was seen in that list.
        const ASKED = 1 << 3;
        /// It was seen only in a request's history.
        const REPLAYED = 1 << 4;
        const ARRIVING = 1 << 5;
        const PROVISIONAL = 1 << 6;
        const CUT_OFF = 1 << 7;
        const FREE_TEXT = 1 << 8;
        /// It came in the same response as the tool's previous call, so it is no retry.
        const PARALLEL = 1 << 9;
        const DETACHED = 1 << 10;
        const HOST_EXECUTES = 1 << 11;
        const HOST_REFUSES = 1 << 12;
        /// It fails the command line's schema and passes the log's.
        const LAWFUL = 1 << 13;
        /// The last change to the schema files changed its gate.
        const FLIPPED = 1 << 14;
        const JUDGED = 1 << 15;
        const QUEUED = 1 << 16;
        const REJUDGING = 1 << 17;
        /// Its result was seen as the host sent it, and as it was echoed.
        const SUBMITTED = 1 << 18;
        const ECHOED = 1 << 19;
        const MISSHAPEN_OUTPUT = 1 << 20;
        const SILENT_REFUSAL = 1 << 21;
        /// It has not been seen in a whole response.
        const UNPLACED = 1 << 22;
    }
}

/// Where a record was, and the means to read it again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, packed(4))]
pub struct RecordRef {
    pub source: u32,
    pub line: u32,
    /// In the log; or for a log with no path, a chunk of the spool and a start in it.
    pub offset: u64,
    pub length: u32,
    pub hash: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Result {
    pub outcome: Outcome,
    /// The turn that the result itself names.
    pub turn: u32,
    /// Equal for repeats of one result.
    pub fingerprint: u32,
    pub text: Text,
    pub record: RecordRef,
}

#[derive(Debug)]
pub(super) struct Explanation {
    /// It may be shared, so its repair is kept beside it.
    pub verdict: Arc<Verdict>,
    pub repair: Text,
}

#[derive(Debug)]
pub(super) struct Row {
    pub status: Status,
    pub gate: Gate,
    /// Counts the changes that call for a new verdict, so that a stale one is dropped.
    pub version: u16,
    pub flags: Flags,
    pub record: RecordRef,
    pub check: u32,
    pub session: u32,
    pub turn: u32,
    pub model: u32,
    pub prompt: u32,
    /// Seconds since 1970, or 0.
    pub time: u32,
    /// The neighbouring calls of the same tool in the same conversation, in the log's order.
    pub previous: u32,
    pub next: u32,
    pub call_id: Text,
    /// The arguments, the answer, or a notice's message.
    pub text: Text,
    /// Equal for calls with the same ID, name and arguments, or 0 if it has not been needed.
    pub identity: u64,
    /// The log's own schema for it.
    pub schema: Option<&'static Schema>,
    /// Absent where the gate says it all.
    pub explanation: Option<Box<Explanation>>,
    pub result: Option<Result>,
}

impl Row {
    pub fn new(status: Status, record: RecordRef, text: Text) -> Self {
        Self {
            status,
            gate: Gate::Unchecked,
            version: 0,
            flags: Flags::empty(),
            record,
            check: NONE,
            session: NONE,
            turn: NONE,
            model: NONE,
            prompt: NONE,
            time: 0,
            previous: NONE,
            next: NONE,
            call_id: Text::default(),
            text,
            identity: 0,
            schema: None,
            explanation: None,
            result: None,
        }
    }

    pub fn current_status(&self, check: Option<&Check>) -> Status {
        let Some(check) = check else { return self.status };
        let ran = self.result.is_some_and(|result| result.outcome == Outcome::Success);
        // A server that runs a tool has it, whatever its list said.
        let is_unlisted = self.flags.contains(Flags::UNKNOWN_TOOL) && check.role == Role::Mcp;
        let is_excused = self.flags.contains(Flags::LAWFUL)
            || ((self.flags.contains(Flags::INFERRED) || is_unlisted) && check.given.is_none());
        match self.gate {
            _ if !self.flags.contains(Flags::JUDGED) => Status::Arriving,
            Gate::Pass => Status::Pass,
            Gate::Fail if ran && !is_excused => Status::Breach,
            Gate::Fail => Status::Fail,
            Gate::Unchecked if check.role == Role::Card && check.given.or(self.schema).is_none() => Status::Answer,
            Gate::Unchecked => Status::Unchecked,
        }
    }
}

/// A list that grows by pages, so that growing never copies it or holds it twice.
#[derive(Default)]
pub(super) struct Rows {
    pages: Vec<Vec<Row>>,
    length: usize,
}

const PAGE: usize = 4096;

impl Rows {
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn push(&mut self, row: Row) -> u32 {
        if self.length.is_multiple_of(PAGE) {
            self.pages.push(Vec::with_capacity(if self.length == 0 { 64 } else { PAGE }));
        }
        self.pages[self.length / PAGE].push(row);
        self.length += 1;
        self.length as u32 - 1
    }
}

impl Index<u32> for Rows {
    type Output = Row;

    fn index(&self, index: u32) -> &Row {
        &self.pages[index as usize / PAGE][index as usize % PAGE]
    }
}

impl IndexMut<u32> for Rows {
    fn index_mut(&mut self, index: u32) -> &mut Row {
        &mut self.pages[index as usize / PAGE][index as usize % PAGE]
    }
}
