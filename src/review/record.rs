//! A row as JSON: a line of `check --format jsonl`, and what a JSONPath runs on.

use std::borrow::Cow;

use hashbrown::HashSet;
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use serde_json::value::RawValue;
use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use crate::gate::Gate;
use crate::json::query::{Match, Query};
use crate::json::{MAX_DEPTH, Node, Tape, pointer, to_json};
use crate::schema::ToolKind;
use crate::store::RowView;

/// A row's fields, in the order that they are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Field {
    Source,
    Line,
    Kind,
    SessionId,
    TurnId,
    CallId,
    Model,
    Time,
    Seen,
    Check,
    Server,
    Schema,
    Gate,
    Execute,
    Pass,
    Fail,
    Unchecked,
    Result,
    Causes,
    Repair,
    Findings,
    /// This field and those after it are only for queries.
    Arguments,
    Parameters,
    Output,
    /// A query gets the values that it asks for, so this takes the place of the masked one.
    #[strum(serialize = "repair")]
    WholeRepair,
}

/// The `kind` field: `None` for a notice.
pub fn kind(row: RowView) -> Option<&'static str> {
    match row.tool_kind() {
        Some(ToolKind::Function) => Some("function_call"),
        Some(ToolKind::Mcp) => Some("mcp_call"),
        None => row.is_card().then_some("card"),
    }
}

/// The field of a definition that holds the row's schema.
pub fn schema_name(row: RowView) -> &'static str {
    match row.tool_kind() {
        Some(ToolKind::Function) => "parameters",
        Some(ToolKind::Mcp) => "inputSchema",
        None => "card",
    }
}

#[derive(Serialize)]
struct FailureJson<'a> {
    path: &'a str,
    reason: &'static str,
    schema_path: Option<&'a str>,
    message: &'a str,
}

#[derive(Serialize)]
struct CauseJson<'a> {
    kind: &'static str,
    path: &'a str,
    message: Cow<'a, str>,
}

/// Text that is written as the JSON that it holds, with its digits intact, or else as a string.
struct JsonOrString<'a>(&'a str);

impl Serialize for JsonOrString<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        // It must still be within the limit of nesting once it is inside the row.
        let is_shallow = || {
            self.0.len() < 2 * MAX_DEPTH
                || Tape::default().lex_with_depth(self.0.as_bytes(), None).is_ok_and(|(_, depth)| depth < MAX_DEPTH)
        };
        match serde_json::from_str::<&RawValue>(self.0) {
            Ok(json) if is_shallow() => json.serialize(out),
            _ => self.0.serialize(out),
        }
    }
}

impl Field {
    pub fn reported() -> impl Iterator<Item = Self> + Clone {
        Self::iter().take_while(|field| *field < Self::Arguments)
    }

    pub fn write<M: SerializeMap>(self, row: RowView, out: &mut M) -> Result<(), M::Error> {
        out.serialize_key(<&str>::from(self))?;
        match self {
            Self::Source => out.serialize_value(&row.source().name),
            Self::Line => out.serialize_value(&row.line()),
            Self::Kind => out.serialize_value(&kind(row)),
            Self::SessionId => out.serialize_value(&row.session_id()),
            Self::TurnId => out.serialize_value(&row.turn_id()),
            Self::CallId => out.serialize_value(&row.call_id()),
            Self::Model => out.serialize_value(&row.model()),
            Self::Time => out.serialize_value(&row.time().map(|time| time.to_string())),
            Self::Seen => out.serialize_value(&row.seen()),
            Self::Check => out.serialize_value(row.name()),
            Self::Server => out.serialize_value(&row.server()),
            Self::Schema => out.serialize_value(&row.has_schema().then(|| schema_name(row))),
            Self::Gate => out.serialize_value(row.gate().word()),
            Self::Execute => out.serialize_value(&(row.gate() == Gate::Pass)),
            Self::Pass => write_passing_keys(row, out),
            Self::Fail => {
                let failures = row.verdict().failures.iter().map(|failure| FailureJson {
                    path: &failure.path,
                    reason: failure.reason.word(),
                    schema_path: failure.schema_path.as_deref(),
                    message: &failure.message,
                });
                out.serialize_value(&failures.collect::<Vec<_>>())
            }
            Self::Unchecked => out.serialize_value(&row.why_unchecked()),
            Self::Result => out.serialize_value(&row.outcome_word()),
            Self::Causes => {
                let causes = row.causes().map(|(cause, message)| CauseJson {
                    kind: cause.kind.word(),
                    path: &cause.path,
                    message,
                });
                out.serialize_value(&causes.collect::<Vec<_>>())
            }
            Self::Repair => out.serialize_value(
                &row.repair().as_deref().map(|repair| row.masked(repair)).as_deref().map(JsonOrString),
            ),
            Self::WholeRepair => out.serialize_value(&row.repair().as_deref().map(JsonOrString)),
            Self::Findings => out.serialize_value(&row.findings().collect::<Vec<_>>()),
            Self::Arguments => out.serialize_value(&JsonOrString(row.verdict().validated_part(&row.text()))),
            Self::Parameters => out.serialize_value(&row.schema().as_deref().map(|schema| schema.document())),
            Self::Output => out.serialize_value(&output(row).as_deref().map(JsonOrString)),
        }
    }
}

/// A result's text if that is a JSON object or array, or else its structured value if it has one.
fn output(row: RowView<'_>) -> Option<Cow<'_, str>> {
    let text = row.reply()?.text;
    let is_json = || Tape::default().parse(&text).is_ok_and(|value| value.is_object() || value.is_array());
    Some(row.structured_output().filter(|_| !is_json()).unwrap_or(text))
}

fn write_passing_keys<M: SerializeMap>(row: RowView, out: &mut M) -> Result<(), M::Error> {
    thread_local!(static TAPE: std::cell::RefCell<Tape> = Default::default());
    let (verdict, text) = (row.verdict(), row.text());
    let failed: HashSet<_> =
        verdict.failures.iter().filter_map(|failure| pointer::segments(&failure.path).next()).collect();
    // A failure of the whole that is not about one key, such as a union's, vouches for none.
    let is_vouched = verdict.has_checked_keys && !verdict.failures.iter().any(|failure| failure.path.is_empty());
    TAPE.with_borrow_mut(|tape| {
        let value =
            is_vouched.then(|| tape.parse(verdict.validated_part(&text)).ok()).flatten().unwrap_or(Node::MISSING);
        out.serialize_value(
            &value.members().map(|(key, _)| key.str()).filter(|key| !failed.contains(key)).collect::<Vec<_>>(),
        )
    })
}

/// Some of a row's fields, as one JSON object.
pub struct RowJson<'a, I>(pub RowView<'a>, pub I);

impl<I: Iterator<Item = Field> + Clone> Serialize for RowJson<'_, I> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut object = out.serialize_map(None)?;
        self.1.clone().try_for_each(|field| field.write(self.0, &mut object))?;
        object.end()
    }
}

/// The matches of each query in a row. `tape` is memory to reuse.
pub fn query(row: RowView, queries: &[Query], tape: &mut Tape) -> Vec<Vec<Match>> {
    let is_wanted =
        |field: &Field| queries.iter().any(|query| query.only_key().is_none_or(|key| key == <&str>::from(*field)));
    let text = to_json(&RowJson(row, Field::iter().filter(|field| *field != Field::Repair).filter(is_wanted)));
    let source = tape.parse(&text).unwrap_or(Node::MISSING);
    let tree = std::cell::OnceCell::new();
    queries.iter().map(|query| query.run(source, &tree)).collect()
}
