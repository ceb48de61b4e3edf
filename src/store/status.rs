//! The rule that gives a row its status, from its verdict, its result and the evidence for its links.

use crate::formats::event::Outcome;
use crate::gate::Gate;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumCount, bitcode::Encode, bitcode::Decode)]
pub enum Status {
    Pass,
    Fail,
    Breach,
    Unchecked,
    /// A final answer with no card schema. It is unchecked, and does not count against a run.
    Answer,
    /// Its arguments are still arriving, or are about to be validated.
    Arriving,
    /// Listed nowhere: what was taken for an answer, and turned out not to be one.
    Withdrawn,
    /// Not a row of any report: a record that could not be read.
    Damaged,
    /// Not a row of any report: a failed turn or an error event.
    Error,
}

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::Pass => "PASS",
            Self::Fail => "FAIL",
            Self::Breach => "BREACH",
            Self::Unchecked | Self::Answer => "UNCHECKED",
            Self::Arriving => "arriving",
            Self::Withdrawn => "withdrawn",
            Self::Damaged => "damaged",
            Self::Error => "error",
        }
    }

    pub fn is_failed(self) -> bool {
        matches!(self, Self::Fail | Self::Breach)
    }

    /// Whether it is neither a call nor an answer.
    pub fn is_notice(self) -> bool {
        matches!(self, Self::Withdrawn | Self::Damaged | Self::Error)
    }
}

/// How many calls, and how many cards, have each status. Notices are counted with the calls.
#[derive(Clone, Copy, Debug, Default)]
pub struct StatusCounts([[usize; <Status as strum::EnumCount>::COUNT]; 2]);

impl StatusCounts {
    pub fn of(&self, is_card: bool, status: Status) -> usize {
        self.0[usize::from(is_card)][status as usize]
    }

    /// How many calls and cards together have this status.
    pub fn total(&self, status: Status) -> usize {
        self.of(false, status) + self.of(true, status)
    }

    #[inline]
    pub fn of_mut(&mut self, is_card: bool, status: Status) -> &mut usize {
        &mut self.0[usize::from(is_card)][status as usize]
    }

    pub fn cards(&self) -> usize {
        self.0[1].iter().sum()
    }

    /// How many rows are calls or answers.
    pub fn reported(&self) -> usize {
        let notices = [Status::Withdrawn, Status::Damaged, Status::Error].map(|status| self.total(status));
        self.0.as_flattened().iter().sum::<usize>() - notices.iter().sum::<usize>()
    }
}

/// How the log's schema for a row was found, from the weakest evidence to the strongest.
///
/// The order is the precedence, and only the kinds from `BareDefinition` on prove a breach. A new guess goes before that.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter, bitcode::Encode, bitcode::Decode,
)]
pub enum SchemaEvidence {
    /// The log has none.
    #[default]
    None,
    /// The first definition in its log after it.
    LaterDefinition,
    /// The latest definition in its log before it, from another conversation.
    EarlierDefinition,
    /// The tools of the requests that it could answer, of which the log lacks some.
    SomeOverlappingRequests,
    /// Its own session's tools, as they were given after it.
    LaterSessionList,
    /// Its own session's tools, which the log said had changed since.
    StaleList,
    /// The tools of a later request that replays it.
    ReplayingRequest,
    /// A bare tool definition before it in its log.
    BareDefinition,
    /// The tools of its session, its connection, or its saved conversation.
    Session,
    /// Its response's copy of the request's tools.
    Echo,
    /// The tools of every request that it could answer.
    OverlappingRequests,
    /// The tools of its own request, which a key or a replay showed, or which was the only one open.
    OwnRequest,
}

impl SchemaEvidence {
    /// Whether the schema may not be the one that the host had when it got the call.
    pub fn is_inferred(self) -> bool {
        self < Self::BareDefinition
    }
}

/// How sure it is that a result answers the row that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bitcode::Encode, bitcode::Decode)]
pub enum ResultEvidence {
    Certain,
    /// It may answer another call with the same ID, or this call after the host changed its arguments.
    Guess,
}

#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    pub schema: SchemaEvidence,
    pub result: ResultEvidence,
    /// A schema from the command line validated it.
    pub is_overridden: bool,
    /// It fails the command line's schema and passes the log's.
    pub passes_logged_schema: bool,
    /// It is a call to an MCP tool that the server's list lacks. A server that runs a tool has it, whatever it listed.
    pub is_unlisted_mcp_tool: bool,
    /// It only hands over the final answer, so its success runs nothing.
    pub only_delivers_card: bool,
}

/// A breach needs proof that the schema was in force, and proof that this very call ran.
pub fn status(gate: Gate, outcome: Option<Outcome>, evidence: Evidence) -> Status {
    let ran =
        outcome == Some(Outcome::Success) && evidence.result == ResultEvidence::Certain && !evidence.only_delivers_card;
    let was_in_force = match evidence.is_overridden {
        true => !evidence.passes_logged_schema,
        false => !evidence.schema.is_inferred() && !evidence.is_unlisted_mcp_tool,
    };
    match gate {
        Gate::Pass => Status::Pass,
        Gate::Fail if ran && was_in_force => Status::Breach,
        Gate::Fail => Status::Fail,
        Gate::Unchecked => Status::Unchecked,
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;

    const PROVED: Evidence = Evidence {
        schema: SchemaEvidence::OwnRequest,
        result: ResultEvidence::Certain,
        is_overridden: false,
        passes_logged_schema: false,
        is_unlisted_mcp_tool: false,
        only_delivers_card: false,
    };
    const RAN: Option<Outcome> = Some(Outcome::Success);

    #[test]
    fn a_breach_needs_every_proof() {
        let overridden = Evidence { is_overridden: true, schema: SchemaEvidence::None, ..PROVED };
        let table = [
            (Gate::Fail, RAN, PROVED, Status::Breach),
            (Gate::Pass, RAN, PROVED, Status::Pass),
            (Gate::Unchecked, RAN, PROVED, Status::Unchecked),
            (Gate::Fail, None, PROVED, Status::Fail),
            (Gate::Fail, Some(Outcome::Error), PROVED, Status::Fail),
            (Gate::Fail, Some(Outcome::Unknown), PROVED, Status::Fail),
            (Gate::Fail, Some(Outcome::ErrorAsSuccess), PROVED, Status::Fail),
            (Gate::Fail, RAN, Evidence { result: ResultEvidence::Guess, ..PROVED }, Status::Fail),
            (Gate::Fail, RAN, Evidence { is_unlisted_mcp_tool: true, ..PROVED }, Status::Fail),
            (Gate::Fail, RAN, Evidence { only_delivers_card: true, ..PROVED }, Status::Fail),
            (Gate::Fail, RAN, overridden, Status::Breach),
            (Gate::Fail, RAN, Evidence { passes_logged_schema: true, ..overridden }, Status::Fail),
            (Gate::Fail, RAN, Evidence { result: ResultEvidence::Guess, ..overridden }, Status::Fail),
        ];
        for (gate, outcome, evidence, wanted) in table {
            assert_eq!(status(gate, outcome, evidence), wanted, "{gate:?} {outcome:?} {evidence:?}");
        }
    }

    #[test]
    fn only_a_schema_that_was_in_force_proves_a_breach() {
        use SchemaEvidence::*;
        let proves =
            |schema: &SchemaEvidence| status(Gate::Fail, RAN, Evidence { schema: *schema, ..PROVED }) == Status::Breach;
        let proving: Vec<_> = SchemaEvidence::iter().filter(proves).collect();
        assert_eq!(proving, [BareDefinition, Session, Echo, OverlappingRequests, OwnRequest]);
    }
}
