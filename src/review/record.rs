//! A row as JSON: a line of `check --format jsonl`, and what a JSONPath runs on.

use std::fmt::Write;

use hashbrown::HashSet;

use crate::gate::Gate;
use crate::json::query::{Match, Query};
use crate::json::{MAX_DEPTH, Node, Tape, pointer, quote_into};
use crate::schema::Role;
use crate::session::{Flags, RowView};

type Field = (&'static str, fn(RowView, &mut Writer));

const REPORTED: &[Field] = &[
    ("source", |row, out| out.string(&row.source().name)),
    ("line", |row, out| out.display(row.line())),
    ("kind", |row, out| out.optional(row.role().map(kind))),
    ("session_id", |row, out| out.optional(row.session_id())),
    ("turn_id", |row, out| out.optional(row.turn_id())),
    ("call_id", |row, out| out.optional(row.call_id())),
    ("model", |row, out| out.optional(row.model())),
    ("time", |row, out| out.optional(row.time().map(|time| time.to_string()))),
    ("seen", |row, out| out.optional(row.seen())),
    ("check", |row, out| out.string(row.name())),
    ("schema", |row, out| out.optional(row.schema().and(row.role()).map(schema_name))),
    ("gate", |row, out| out.string(row.gate().word())),
    ("execute", |row, out| out.display(row.gate() == Gate::Pass)),
    ("pass", passing_keys),
    ("fail", failures),
    ("unchecked", |row, out| out.optional(row.why_unchecked())),
    ("result", |row, out| out.optional(row.outcome_word())),
    ("causes", causes),
    ("repair", |row, out| out.text.push_str(row.repair().as_deref().unwrap_or("null"))),
    ("findings", |row, out| {
        out.objects(row.findings(), |finding, out| out.members([("code", finding.code), ("message", &finding.message)]))
    }),
];

/// What a query can reach besides.
const QUERIED: &[Field] = &[
    ("arguments", |row, out| out.json_or_string(row.verdict().validated_part(&row.text()))),
    ("parameters", |row, out| out.display(row.schema().map_or(&serde_json::Value::Null, |schema| schema.document()))),
    ("output", |row, out| match row.reply() {
        Some(reply) => out.json_or_string(&reply.text),
        None => out.text.push_str("null"),
    }),
];

pub fn kind(role: Role) -> &'static str {
    match role {
        Role::Function => "function_call",
        Role::Mcp => "mcp_call",
        Role::Card => "card",
    }
}

fn schema_name(role: Role) -> &'static str {
    match role {
        Role::Function => "parameters",
        Role::Mcp => "inputSchema",
        Role::Card => "card",
    }
}

/// Writes rows as JSON. Reusing it reuses its memory.
#[derive(Default)]
pub struct Writer {
    pub text: String,
    tape: Tape,
}

impl Writer {
    pub fn row(&mut self, row: RowView) {
        self.fields(row, REPORTED);
    }

    /// An object of the named fields alone, in the report's order.
    pub fn some_of(&mut self, row: RowView, names: &[&str]) {
        self.fields(row, REPORTED.iter().chain(QUERIED).filter(|(name, _)| names.contains(name)));
    }

    fn fields<'a>(&mut self, row: RowView, fields: impl IntoIterator<Item = &'a Field>) {
        self.text.push('{');
        for (index, (name, write)) in fields.into_iter().enumerate() {
            self.text.extend([if index == 0 { "\"" } else { ",\"" }, name, "\":"]);
            write(row, self);
        }
        self.text.push('}');
    }

    /// The matches of each query in a row.
    pub fn query(&mut self, row: RowView, queries: &[Query]) -> Vec<Vec<Match>> {
        let start = self.text.len();
        let is_wanted = |name: &str| queries.iter().any(|query| query.only_key().is_none_or(|key| key == name));
        self.fields(row, REPORTED.iter().chain(QUERIED).filter(|(name, _)| is_wanted(name)));
        let source = self.tape.parse(&self.text[start..]).unwrap_or(Node::MISSING);
        let value = source.to_value();
        let matches = queries.iter().map(|query| query.run(&value, source)).collect();
        self.text.truncate(start);
        matches
    }

    fn string(&mut self, text: &str) {
        quote_into(text, &mut self.text);
    }

    fn display(&mut self, value: impl std::fmt::Display) {
        _ = write!(self.text, "{value}");
    }

    fn optional(&mut self, text: Option<impl AsRef<str>>) {
        match text {
            Some(text) => self.string(text.as_ref()),
            None => self.text.push_str("null"),
        }
    }

    fn json_or_string(&mut self, text: &str) {
        // It must still be within the limit of nesting once it is inside the row.
        match self
            .tape
            .lex_with_depth(text.as_bytes(), None)
            .is_ok_and(|(end, depth)| depth < MAX_DEPTH && text[end..].trim_ascii().is_empty())
            && self.tape.parse(text).is_ok()
        {
            true => self.text.push_str(text),
            false => self.string(text),
        }
    }

    fn members<const N: usize>(&mut self, members: [(&str, &str); N]) {
        for (index, (name, value)) in members.into_iter().enumerate() {
            self.text.extend([if index == 0 { "\"" } else { ",\"" }, name, "\":"]);
            self.string(value);
        }
    }

    fn objects<T>(&mut self, items: impl IntoIterator<Item = T>, write: impl Fn(T, &mut Self)) {
        self.text.push('[');
        for (index, item) in items.into_iter().enumerate() {
            self.text.push_str(if index == 0 { "{" } else { ",{" });
            write(item, self);
            self.text.push('}');
        }
        self.text.push(']');
    }
}

fn passing_keys(row: RowView, out: &mut Writer) {
    let (verdict, text) = (row.verdict(), row.text());
    // With no usable schema, no key was validated.
    let was_validated = row.gate() == Gate::Pass
        || (row.gate() == Gate::Fail
            && !row.has(Flags::CUT_OFF)
            && row.schema().is_some_and(|schema| schema.error(row.store.given.formats).is_none()));
    let failed: HashSet<_> =
        verdict.failures.iter().filter_map(|failure| pointer::segments(&failure.path).next()).collect();
    // A failure of the whole that is not about one key, such as a union's, vouches for none.
    let is_vouched = was_validated && !verdict.failures.iter().any(|failure| failure.path.is_empty());
    out.text.push('[');
    if let (true, Ok(value)) = (is_vouched, out.tape.parse(verdict.validated_part(&text))) {
        for (index, key) in value.members().map(|(key, _)| key.str()).filter(|key| !failed.contains(key)).enumerate() {
            out.text.push_str(if index == 0 { "" } else { "," });
            quote_into(&key, &mut out.text);
        }
    }
    out.text.push(']');
}

fn failures(row: RowView, out: &mut Writer) {
    out.objects(&row.verdict().failures, |failure, out| {
        out.members([("path", &failure.path), ("reason", failure.reason)]);
        out.text.push_str(",\"schema_path\":");
        out.optional(failure.schema_path.as_ref());
        out.text.push(',');
        out.members([("message", &failure.message)]);
    });
}

fn causes(row: RowView, out: &mut Writer) {
    out.objects(row.causes(), |(cause, line), out| {
        out.members([("kind", cause.kind), ("path", &cause.path), ("message", &line)])
    });
}
