//! Decides from a result's flag and output whether the host ran the call.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use memchr::memmem::Finder;

use super::event::Outcome;
use crate::json::{Node, Tape};

/// How frameworks start an error where the API has no flag for one.
const ERROR_STARTS: &[&str] = &[
    "Error:",
    "Error invoking tool",
    "An error occurred while running the tool.",
    "Invalid input for tool",
    "Tool execution was not approved.",
    "The tool call was denied.",
    "Model tried to call unavailable tool",
];
const ERROR_ENDING: &str = "Fix the errors and try again.";

/// An output with one of these may be about the arguments, in words that no framework fixes.
const COMPLAINTS: &[&str] = &[
    "error",
    "invalid",
    "not valid",
    "validation",
    "required",
    "missing",
    "must ",
    "should be",
    "expected",
    "unknown",
    "not allowed",
    "not permitted",
    "unsupported",
    "unrecogni",
    "fail",
    "exception",
    "traceback",
    "refus",
    "reject",
    "denied",
    "cannot",
    "can't",
    "could not",
    "unable",
    "schema",
    "argument",
    "parameter",
    "try again",
    "not found",
    "bad ",
    "wrong",
    "incorrect",
    "malformed",
    "abort",
    "cancel",
    "interrupt",
    "not executed",
    "skipped",
];

/// `flag` is the result's success flag, if it has one.
pub(super) fn of(flag: Option<bool>, output: &str, tape: &mut Tape) -> Outcome {
    match flag {
        Some(false) => Outcome::Error,
        Some(true) if reads_as_error(output, tape) => Outcome::ErrorAsSuccess,
        Some(true) => Outcome::Success,
        None if reads_as_error(output, tape) => Outcome::Error,
        None => Outcome::Unknown,
    }
}

/// Whether an output that does not read as an error could still say that the call was not run.
pub fn may_be_complaint(output: &str) -> bool {
    static COMPLAINT: LazyLock<AhoCorasick> = LazyLock::new(|| crate::text::searcher(COMPLAINTS));
    COMPLAINT.is_match(&output[..output.floor_char_boundary(2000)])
}

fn reads_as_error(output: &str, tape: &mut Tape) -> bool {
    // Looking for these first spares nearly every output from being parsed.
    static SIGNS: LazyLock<[Finder; 2]> = LazyLock::new(|| ["rror\"", "false"].map(Finder::new));
    let output = output.trim();
    if let Some(in_python) = output.strip_prefix("{'error': ") {
        return !["None", "False", "''"].iter().any(|falsy| in_python.starts_with(falsy));
    }
    if output.starts_with('{') {
        return SIGNS.iter().any(|sign| sign.find(output.as_bytes()).is_some())
            && tape.parse_record(output).is_ok_and(is_error_object);
    }
    ERROR_STARTS.iter().any(|start| output.starts_with(start)) || output.ends_with(ERROR_ENDING)
}

pub(super) fn is_error_object(value: Node) -> bool {
    let [error, is_error, ok, success] = value.fields(["error", "isError", "ok", "success"]);
    let is_truthy = |value: Node| value.is_filled() && value.boolean() != Some(false) && value.number() != Some(0.0);
    is_truthy(error) || is_truthy(is_error) || ok.boolean() == Some(false) || success.boolean() == Some(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flag_and_the_output_decide_together() {
        let table = [
            (Some(true), "done", Outcome::Success),
            (Some(true), r#"{"error":null,"ok":true}"#, Outcome::Success),
            (Some(true), r#"{"ok":false}"#, Outcome::ErrorAsSuccess),
            (Some(false), "done", Outcome::Error),
            (None, "Invalid input for tool ship: …", Outcome::Error),
            (None, "1 validation error\n\nFix the errors and try again.\n", Outcome::Error),
            (None, "No Error: all is well", Outcome::Unknown),
        ];
        for (flag, output, wanted) in table {
            assert_eq!(of(flag, output, &mut Tape::default()), wanted, "{output}");
        }
    }
}
