//! What is wrong around a row. A finding never changes a gate, and a false alarm costs more than a miss.

use std::sync::Arc;

use super::{ConversationKind, ResponseRef, RowView, Status};
use crate::formats::event::Outcome;
use crate::formats::outcome::may_be_complaint;
use crate::gate::{Cause, CauseKind, Gate, Reason, ValueWarnings};
use crate::json::pointer;
use crate::schema::{Schema, SchemaId, ToolKey, ToolKind};
use crate::text::{clip, listed};

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Finding {
    pub code: &'static str,
    pub message: String,
}

type Detector = fn(RowView) -> Option<String>;

const FINDINGS: &[(&str, Detector)] = &[
    ("breach", breach),
    ("likely-ran", likely_ran),
    ("coerced", coerced),
    ("refusal-as-success", refusal_as_success),
    ("host-disagrees", host_disagrees),
    ("schema-copy", schema_copy),
    ("schema-changed", schema_changed),
    ("rewritten", rewritten),
    ("bad-output", bad_output),
    ("unanswered", unanswered),
    ("wrong-turn", wrong_turn),
    ("output-not-string", output_not_string),
    ("silent-refusal", silent_refusal),
    ("retry-loop", retry_loop),
    ("new-session-retry", new_session_retry),
    ("subagent-function", subagent_function),
    ("undeclared-key", undeclared_key),
    ("unsafe-integer", unsafe_integer),
    ("markup-in-value", markup_in_value),
    ("call-in-text", call_in_text),
    ("card-in-prose", card_in_prose),
];

pub fn codes() -> impl Iterator<Item = &'static str> + Clone {
    FINDINGS.iter().map(|(code, _)| *code)
}

impl RowView<'_> {
    pub fn findings(self) -> impl Iterator<Item = Finding> {
        let applicable = if self.status().is_notice() || self.status() == Status::Arriving { &[] } else { FINDINGS };
        applicable.iter().filter_map(move |(code, detect)| Some(Finding { code, message: detect(self)? }))
    }

    pub fn has_finding(self, code: &str) -> bool {
        !self.status().is_notice() && FINDINGS.iter().any(|(known, detect)| *known == code && detect(self).is_some())
    }

    /// The tool's schema in the log before it last changed, if this is the first call since.
    pub fn schema_before(self) -> Option<Arc<Schema>> {
        Some(self.store.registry.get(self.schema_id_before()?))
    }

    fn schema_id_before(self) -> Option<SchemaId> {
        let now = self.logged_schema_id().filter(|_| self.is_card() || self.store.declarations.may_have_versions())?;
        let at_start = || self.conversation().first_tools.as_ref()?.find(self.tool()?.key)?.schemas.input;
        let before = self.same_tool(true).next().map_or_else(at_start, RowView::logged_schema_id)?;
        (!self.store.registry.have_same_rules(before, now)).then_some(before)
    }
}

fn value_warnings(row: RowView<'_>) -> Option<&ValueWarnings> {
    row.verdict().value_warnings.as_deref()
}

fn where_they_differ(a: &Schema, b: &Schema) -> String {
    pointer::shown(&a.difference(b)).into()
}

fn breach(row: RowView) -> Option<String> {
    (row.status() == Status::Breach).then(|| "it failed the gate, and the host ran it and reported success".into())
}

fn likely_ran(row: RowView) -> Option<String> {
    let is_failed_call = row.gate() == Gate::Fail && !row.is_card() && !row.would_now_be_refused();
    let reply = (is_failed_call && row.outcome() == Some(Outcome::Unknown)).then(|| row.reply())??;
    ((!reply.is_guess || row.rewritten().is_some()) && !row.row.result?.is_interim && !may_be_complaint(&reply.text))
        .then(|| "it failed the gate, and its result has no success flag but reads as an ordinary output".into())
}

fn coerced(row: RowView) -> Option<String> {
    let verdict = row.verdict();
    let is_converted = |cause: &Cause| cause.kind == CauseKind::ScalarType;
    let is_only_converted = !verdict.causes.is_empty() && verdict.causes.iter().all(is_converted);
    (is_only_converted && row.repair().is_some() && (row.status() == Status::Breach || likely_ran(row).is_some()))
        .then(|| "its only failures are ones that lax validators convert, so the host may have done that".into())
}

fn refusal_as_success(row: RowView) -> Option<String> {
    (row.gate() == Gate::Fail && row.outcome() == Some(Outcome::ErrorAsSuccess) && !row.would_now_be_refused())
        .then(|| "the host's error went back marked as a success, so the model may not retry".into())
}

fn host_disagrees(row: RowView) -> Option<String> {
    match row.gate() {
        Gate::Fail if row.row.host_executes == Some(true) => {
            Some("the host's own gate record lets it run, and the schema does not".into())
        }
        Gate::Pass if row.row.host_executes == Some(false) => {
            Some("the host's own gate record refuses it, and the schema does not".into())
        }
        _ => None,
    }
}

fn schema_copy(row: RowView) -> Option<String> {
    let (given, logged) = (row.schema_override()?, row.logged_schema_id()?);
    (given.schema.rules() != row.store.registry.rules(logged)).then(|| {
        let path = where_they_differ(&given.schema, &row.store.registry.get(logged));
        format!("{} and the log's schema differ at {path}", given.file.display())
    })
}

fn schema_changed(row: RowView) -> Option<String> {
    let before = row.tool().and_then(|_| row.schema_before())?;
    let path = where_they_differ(&before, &*row.logged_schema()?);
    Some(format!("this is the first call since the tool's schema changed, at {path}"))
}

fn rewritten(row: RowView) -> Option<String> {
    let path = crate::json::first_lost_value(&row.rewritten().map(|_| row.text())?, &row.rewritten()?)?;
    let what = if path.is_empty() { "the arguments".into() } else { clip(&path, 80) };
    Some(format!("the host changed or dropped {what} when it replayed the call"))
}

fn bad_output(row: RowView) -> Option<String> {
    let failures = row.output_verdict()?.failures.iter();
    let described = failures.map(|failure| match failure.path.as_str() {
        "" => failure.message.clone(),
        path => format!("{path}: {}", failure.message),
    });
    Some(format!("its result fails the tool's output schema: {}", listed(described, "and")))
}

fn unanswered(row: RowView) -> Option<String> {
    (row.outcome().is_none()
        && row.tool_kind() == Some(ToolKind::Function)
        && row.turn_has_ended()
        && !row.row.is_async)
        .then(|| "its turn ended, and it never got a result".into())
}

fn wrong_turn(row: RowView) -> Option<String> {
    let turn = row.row.result.filter(|result| result.was_submitted && result.turn != row.row.turn)?.turn?;
    let (own, named) = (row.turn_id()?, row.store.spool.get(row.store.conversations[turn].id));
    (own != named).then(|| format!("its tool_result names turn {}, not {}", clip(&named, 80), clip(&own, 80)))
}

fn output_not_string(row: RowView) -> Option<String> {
    row.row.result?.is_misshapen.then(|| "its tool_result's output is neither a string nor a list of parts".into())
}

fn silent_refusal(row: RowView) -> Option<String> {
    let message = "its tool_result fails with no error text, so the model cannot tell what to correct";
    row.row.result?.is_silent_refusal.then(|| message.into())
}

fn retry_loop(row: RowView) -> Option<String> {
    const COUNTED: usize = 100;
    fn failures(row: RowView<'_>) -> Vec<(&str, Reason)> {
        let mut failures: Vec<_> =
            row.verdict().failures.iter().map(|failure| (&*failure.path, failure.reason)).collect();
        failures.sort_unstable();
        failures
    }
    let is_failed = |row: &RowView| row.gate() == Gate::Fail && !row.is_card();
    let streak = Some(row)
        .filter(is_failed)
        .map(|row| [row].into_iter().chain(row.same_tool(true)))?
        .take(COUNTED)
        .take_while(is_failed);
    streak.clone().nth(2)?;
    let own = failures(row);
    let same: Vec<_> = streak.take_while(|other| failures(*other) == own).collect();
    // Calls in one response are made at once, so they count as one attempt.
    let is_parallel =
        |a: &RowView, b: &RowView| a.row.response != ResponseRef::Unknown && a.row.response == b.row.response;
    let attempts = same.chunk_by(is_parallel).count();
    let count = if same.len() == COUNTED { format!("at least {attempts}") } else { attempts.to_string() };
    (attempts >= 3).then(|| format!("{count} calls in a row to this tool have had the same failures"))
}

fn new_session_retry(row: RowView) -> Option<String> {
    let session = Some(row.conversation()).filter(|session| session.kind == ConversationKind::Session)?;
    let before = &row.store.conversations[session.previous_session?];
    session.rows().iter().find(|id| row.other(**id).tool().is_some()).filter(|first_call| **first_call == row.id)?;
    let last = row.other(*before.rows().last()?);
    let is_abandoned =
        last.id < row.id && last.gate() == Gate::Fail && last.outcome().is_none() && last.kind() == row.kind();
    let is_same_task =
        session.first_message == before.first_message || session.first_message.min(before.first_message) == 0;
    (is_abandoned && is_same_task).then(|| {
        format!(
            "a new session repeats the call that failed, unanswered, at {}. Answer a failed call in its own session",
            format_args!("line {}", last.line())
        )
    })
}

fn subagent_function(row: RowView) -> Option<String> {
    (row.tool_kind() == Some(ToolKind::Function) && row.turn()?.is_subagent)
        .then(|| "a subagent called a function, and subagents inherit only MCP tools".into())
}

fn undeclared_key(row: RowView) -> Option<String> {
    let keys = Some(&value_warnings(row)?.undeclared_keys).filter(|keys| !keys.is_empty())?;
    let (verb, them) = if keys.len() == 1 { ("passes", "it") } else { ("pass", "them") };
    Some(format!("{} {verb} only because the object is open: the schema does not declare {them}", listed(keys, "and")))
}

fn unsafe_integer(row: RowView) -> Option<String> {
    let (path, digits) = value_warnings(row)?.unsafe_integer.as_ref()?;
    Some(format!("{} is {digits}, beyond 2^53, which a JavaScript host rounds", pointer::shown(path)))
}

fn markup_in_value(row: RowView) -> Option<String> {
    let (path, markup) = value_warnings(row)?.markup.as_ref()?;
    Some(format!("{} holds the tool-call markup {markup}, so it probably swallowed a parameter", pointer::shown(path)))
}

fn call_in_text(row: RowView) -> Option<String> {
    let call = value_warnings(row)?.call_in_text.as_ref()?;
    let key = ToolKey::new(ToolKind::Function, "", &call.tool);
    let calls_it = |other: RowView| other.tool().is_some_and(|tool| tool.name == call.tool);
    let is_a_tool = row.store.declarations.log_has_tool(row.source().log, key)
        || row.store.overrides.tools().any(|(_, name)| name == call.tool)
        || row.beside(true).any(calls_it);
    // An answer may quote the call that it has just made.
    let ran = row.beside(true).take_while(|other| !other.is_card() && other.row.turn == row.row.turn).any(calls_it);
    (call.in_markup || (is_a_tool && !ran))
        .then(|| format!("the answer holds a call to `{}` as text, which never ran", clip(&call.tool, 80)))
}

fn card_in_prose(row: RowView) -> Option<String> {
    row.verdict().card.as_ref().map(|_| "the card had to be cut out of prose or a fence".into())
}
