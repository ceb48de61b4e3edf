//! Decides from a result's flag and output whether the host ran the call.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::event::Outcome;
use crate::json::{Node, Tape};

/// `flag` is the result's success flag, if it has one.
pub(super) fn of(flag: Option<bool>, output: &str, tape: &mut Tape) -> Outcome {
    match flag {
        Some(true) if reads_as_error(output, tape) => Outcome::ErrorAsSuccess,
        Some(true) => Outcome::Success,
        Some(false) => Outcome::Error,
        None => Outcome::Unknown,
    }
}

fn reads_as_error(output: &str, tape: &mut Tape) -> bool {
    // Looking for these first spares nearly every output from being parsed.
    static SIGNS: LazyLock<[Finder; 2]> = LazyLock::new(|| ["rror\"", "false"].map(Finder::new));
    let output = output.trim_start();
    let may_be_error_object =
        output.starts_with('{') && SIGNS.iter().any(|sign| sign.find(output.as_bytes()).is_some());
    output.starts_with("Error:") || (may_be_error_object && tape.parse_record(output).is_ok_and(is_error_object))
}

pub(super) fn is_error_object(value: Node) -> bool {
    let [error, is_error, ok, success] = value.fields(["error", "isError", "ok", "success"]);
    let is_truthy = |value: Node| value.is_filled() && value.boolean() != Some(false) && value.number() != Some(0.0);
    is_truthy(error) || is_truthy(is_error) || ok.boolean() == Some(false) || success.boolean() == Some(false)
}
