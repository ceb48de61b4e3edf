//! What the host answered, in words.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use crate::formats::event::Outcome;
use crate::gate::Gate;
use crate::store::{RowView, Status, Time};
use crate::text::searcher;

fn is_about_arguments(error: &str) -> bool {
    const WORDS: &[&str] = &[
        "valid",
        "schema",
        "argument",
        "parameter",
        "required",
        "must ",
        "expected",
        "not allowed",
        "unknown tool",
        "unavailable tool",
        "no such tool",
        "json",
        "match",
    ];
    static WORD: LazyLock<AhoCorasick> = LazyLock::new(|| searcher(WORDS));
    WORD.is_match(error)
}

/// What the host did with a call.
#[derive(Clone, Copy, PartialEq)]
pub enum HostAction {
    Ran,
    LikelyRan,
    /// It gave a result that does not show whether the call ran.
    Answered,
    Refused,
    Error,
}

impl HostAction {
    /// `None` if the log has no result.
    pub fn of(row: RowView) -> Option<Self> {
        let is_failed = row.gate() == Gate::Fail;
        Some(match row.outcome()? {
            Outcome::Success if is_failed && row.status() != Status::Breach && row.reply()?.is_guess => Self::Answered,
            Outcome::Success => Self::Ran,
            Outcome::Error if is_failed && is_about_arguments(&row.reply()?.text) => Self::Refused,
            Outcome::Error | Outcome::ErrorAsSuccess => Self::Error,
            Outcome::Unknown if !is_failed || row.has_finding("likely-ran") => Self::LikelyRan,
            Outcome::Unknown => Self::Answered,
        })
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Ran => "ran",
            Self::LikelyRan => "likely ran",
            Self::Answered => "answered",
            Self::Refused => "refused",
            Self::Error => "error",
        }
    }
}

/// The time from a call to its result, if the log tells the two apart.
pub fn milliseconds_taken(row: RowView, result_time: Option<Time>) -> Option<i64> {
    result_time?.get().checked_sub(row.exact_time()?.get()).filter(|taken| *taken > 0)
}

pub fn answer(row: RowView) -> String {
    let Some(reply) = row.reply() else { return "gave no result that the log shows".into() };
    let is_failed = row.gate() == Gate::Fail;
    let what = match reply.outcome {
        Outcome::Success if row.status() == Status::Breach => "ran it anyway",
        Outcome::Success if reply.is_guess && row.rewritten().is_some() => {
            "changed the arguments, and reported success"
        }
        Outcome::Success if reply.is_guess => "may have run it: this result could be another call's with the same ID",
        Outcome::Success if row.would_now_be_refused() => "ran it under the log's schema; it would now be refused",
        Outcome::Success if is_failed => {
            "ran it, but the log does not show the schema that it had then, so this proves no breach"
        }
        Outcome::Success => "ran it",
        // An error does not prove that the handler did nothing.
        Outcome::Error if is_failed && is_about_arguments(&reply.text) => "refused",
        Outcome::Error => "reported an error",
        Outcome::ErrorAsSuccess => "returned an error as a success",
        Outcome::Unknown => "answered, with no success flag",
    };
    if reply.text.trim().is_empty() { what.into() } else { format!("{what}: {}", row.mask().excerpt(&reply.text)) }
}
