//! What is wrong around a row. A finding never changes a gate, and a false alarm costs more than a miss.

mod loops;
mod protocol;
mod values;

use std::sync::Arc;

use super::{RowView, Status};
use crate::formats::event::Outcome;
use crate::formats::outcome::may_be_complaint;
use crate::gate::{Cause, CauseKind, Gate};
use crate::json::{first_lost_value, pointer};
use crate::schema::{Schema, SchemaId};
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
    ("host-error", host_error),
    ("host-disagrees", host_disagrees),
    ("schema-copy", schema_copy),
    ("schema-changed", schema_changed),
    ("rewritten", rewritten),
    ("bad-output", bad_output),
    ("unanswered", protocol::unanswered),
    ("misplaced-result", protocol::misplaced_result),
    ("duplicate-id", protocol::duplicate_id),
    ("stream-index", protocol::stream_index),
    ("wrong-turn", protocol::wrong_turn),
    ("output-not-string", protocol::output_not_string),
    ("silent-refusal", protocol::silent_refusal),
    ("retry-loop", loops::retry_loop),
    ("repeat-loop", loops::repeat_loop),
    ("new-session-retry", loops::new_session_retry),
    ("subagent-function", protocol::subagent_function),
    ("undeclared-key", values::undeclared_key),
    ("unsafe-integer", values::unsafe_integer),
    ("null-as-text", values::null_as_text),
    ("double-escaped", values::double_escaped),
    ("copied-example", values::copied_example),
    ("markup-in-value", values::markup_in_value),
    ("call-in-text", values::call_in_text),
    ("card-in-prose", values::card_in_prose),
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

fn host_error(row: RowView) -> Option<String> {
    let reply = row.has_host_error().then(|| row.reply())??;
    Some(match row.mask().excerpt(&reply.text).as_str() {
        "" => "the host answered with an error that has no text".into(),
        error => format!("the host answered with an error: {error}"),
    })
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
    let named = |path: String| if path.is_empty() { "the arguments".into() } else { clip(&path, 80).into_owned() };
    if let Some(original) = row.store.rows.details(row.id)?.models_call.map(|id| row.other(id)) {
        let what = named(first_lost_value(&original.text(), &row.text())?);
        return Some(format!("the client changed or dropped {what} after the model's call at {}", original.place()));
    }
    let what = named(first_lost_value(&row.rewritten().map(|_| row.text())?, &row.rewritten()?)?);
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
