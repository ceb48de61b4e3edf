//! What is wrong around a row. A finding never changes a gate, and a false alarm costs more than a miss.

use super::{Flags, NONE, RowView, Status};
use crate::formats::event::Outcome;
use crate::gate::{Gate, ValueWarnings};
use crate::json::pointer;
use crate::schema::{Role, Schema, tool_key};
use crate::text::{clip, listed};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub code: &'static str,
    pub message: String,
}

type Detector = fn(RowView) -> Option<String>;

const FINDINGS: &[(&str, Detector)] = &[
    ("breach", breach),
    ("refusal-as-success", refusal_as_success),
    ("host-disagrees", host_disagrees),
    ("schema-copy", schema_copy),
    ("schema-changed", schema_changed),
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
    pub fn schema_before(self) -> Option<&'static Schema> {
        let (now, check) = (self.logged_schema().filter(|_| self.store.scopes.has_versions)?, self.check()?);
        let at_start = || self.session().filter(|session| !session.is_loose)?.first_table?.get(check.keys[0])?.schema;
        self.earlier().map_or_else(at_start, RowView::logged_schema).filter(|before| before.rules != now.rules)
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

fn refusal_as_success(row: RowView) -> Option<String> {
    (row.gate() == Gate::Fail && row.outcome() == Some(Outcome::ErrorAsSuccess) && !row.would_now_be_refused())
        .then(|| "the host's error went back marked as a success, so the model may not retry".into())
}

fn host_disagrees(row: RowView) -> Option<String> {
    match row.gate() {
        Gate::Fail if row.has(Flags::HOST_EXECUTES) => {
            Some("the host's own gate record lets it run, and the schema does not".into())
        }
        Gate::Pass if row.has(Flags::HOST_REFUSES) => {
            Some("the host's own gate record refuses it, and the schema does not".into())
        }
        _ => None,
    }
}

fn schema_copy(row: RowView) -> Option<String> {
    let (given, logged) = (row.given_schema()?, row.logged_schema()?);
    let file = given.file().filter(|_| given.rules != logged.rules)?.display();
    Some(format!("{file} and the log's schema differ at {}", where_they_differ(given, logged)))
}

fn schema_changed(row: RowView) -> Option<String> {
    let before = row.schema_before().filter(|_| !row.is_card())?;
    Some(format!(
        "this is the first call since the tool's schema changed, at {}",
        where_they_differ(before, row.logged_schema()?)
    ))
}

fn unanswered(row: RowView) -> Option<String> {
    (row.outcome().is_none() && row.role() == Some(Role::Function) && row.turn_has_ended() && !row.has(Flags::DETACHED))
        .then(|| "its turn ended, and it never got a result".into())
}

fn wrong_turn(row: RowView) -> Option<String> {
    let turn = row
        .row
        .result
        .map(|result| result.turn)
        .filter(|turn| *turn != row.row.turn && *turn != NONE && row.has(Flags::SUBMITTED))?;
    let (own, named) = (row.turn_id()?, row.store.spool.get(row.store.scopes.turns[turn as usize].id));
    (own != named).then(|| format!("its tool_result names turn {}, not {}", clip(&named, 80), clip(&own, 80)))
}

fn output_not_string(row: RowView) -> Option<String> {
    row.has(Flags::MISSHAPEN_OUTPUT).then(|| "its tool_result's output is neither a string nor a list of parts".into())
}

fn silent_refusal(row: RowView) -> Option<String> {
    row.has(Flags::SILENT_REFUSAL)
        .then(|| "its tool_result fails with no error text, so the model cannot tell what to correct".into())
}

fn retry_loop(row: RowView) -> Option<String> {
    const COUNTED: usize = 100;
    fn failures(row: RowView<'_>) -> Vec<(&str, &str)> {
        let mut failures: Vec<_> =
            row.verdict().failures.iter().map(|failure| (&*failure.path, failure.reason)).collect();
        failures.sort_unstable();
        failures
    }
    let is_failed = |row: &RowView| row.gate() == Gate::Fail && !row.is_card();
    let streak = std::iter::successors(Some(row), |row| row.earlier()).take(COUNTED).take_while(is_failed);
    streak.clone().nth(2)?;
    let own = failures(row);
    let same: Vec<_> = streak.take_while(|other| failures(*other) == own).collect();
    let attempts = same.len() - same[..same.len() - 1].iter().filter(|row| row.has(Flags::PARALLEL)).count();
    let count = if same.len() == COUNTED { format!("at least {attempts}") } else { attempts.to_string() };
    (attempts >= 3).then(|| format!("{count} calls in a row to this tool have had the same failures"))
}

fn new_session_retry(row: RowView) -> Option<String> {
    let session = row.session().filter(|session| session.first_call == Some(row.index as u32))?;
    let before = &row.store.scopes.sessions[session.previous? as usize];
    let last = row.other(before.last_row?)?;
    let is_abandoned = last.index < row.index
        && last.gate() == Gate::Fail
        && last.outcome().is_none()
        && last.row.check == row.row.check;
    let is_same_task = session.first_prompt.zip(before.first_prompt).is_none_or(|(a, b)| a == b);
    (is_abandoned && is_same_task).then(|| {
        format!(
            "a new session repeats the call that failed, unanswered, at {}. Answer a failed call in its own session",
            last.place()
        )
    })
}

fn subagent_function(row: RowView) -> Option<String> {
    (row.role() == Some(Role::Function) && row.turn()?.is_subagent)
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
    let key = tool_key(Role::Function, "", &call.tool);
    let check = row.store.check_by_key.get(&key).map(|check| &row.store.checks[*check as usize]);
    let is_a_tool = check.is_some()
        || row.store.declares(key)
        || row.store.given.schema_for(Role::Function, "", &call.tool).is_some();
    // An answer may quote the call that it has just made.
    let before = check.and_then(|check| {
        row.other(*check.rows[..check.rows.partition_point(|index| (*index as usize) < row.index)].last()?)
    });
    let ran = before.is_some_and(|call| {
        (call.row.session, call.row.turn, call.row.prompt) == (row.row.session, row.row.turn, row.row.prompt)
    });
    (call.in_markup || (is_a_tool && !ran))
        .then(|| format!("the answer holds a call to `{}` as text, which never ran", clip(&call.tool, 80)))
}

fn card_in_prose(row: RowView) -> Option<String> {
    row.verdict().card.as_ref().map(|_| "the card had to be cut out of prose or a fence".into())
}
