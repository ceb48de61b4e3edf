//! One row, as the screen and the reports read it.

use std::borrow::Cow;

use super::row::{Flags, RecordRef, Row, Status};
use super::scopes::{Session, Turn};
use super::spool::Text;
use super::{Check, NONE, Source, Store};
use crate::formats::event::Outcome;
use crate::gate::{Cause, Gate, Verdict};
use crate::json::{Document, Kind};
use crate::schema::{Role, Schema};

#[derive(Clone, Copy)]
pub struct RowView<'a> {
    pub store: &'a Store,
    pub index: usize,
    pub(super) row: &'a Row,
}

/// What the host answered.
pub struct Reply<'a> {
    pub outcome: Outcome,
    pub text: Cow<'a, str>,
    pub record: RecordRef,
}

impl<'a> RowView<'a> {
    pub(super) fn new(store: &'a Store, index: u32) -> Self {
        Self { store, index: index as usize, row: &store.rows[index] }
    }

    pub(super) fn other(self, index: u32) -> Option<Self> {
        (index != NONE).then(|| Self::new(self.store, index))
    }

    fn nonempty(self, text: Text) -> Option<Cow<'a, str>> {
        (text.length > 0).then(|| self.store.spool.get(text))
    }

    pub fn status(self) -> Status {
        self.row.status
    }

    pub fn gate(self) -> Gate {
        self.row.gate
    }

    pub fn has(self, flags: Flags) -> bool {
        self.row.flags.intersects(flags)
    }

    /// Changes whenever the row's text or verdict does.
    pub fn stamp(self) -> impl std::hash::Hash {
        (
            self.index,
            self.row.version,
            self.has(Flags::JUDGED),
            self.has(Flags::REJUDGING),
            std::ptr::from_ref(self.verdict()).addr(),
        )
    }

    pub fn record(self) -> RecordRef {
        self.row.record
    }

    pub fn source(self) -> &'a Source {
        &self.store.sources[self.row.record.source as usize]
    }

    pub fn line(self) -> u32 {
        self.row.record.line
    }

    /// Its line, with its file's name if there are several.
    pub fn place(self) -> String {
        match self.source().name.rsplit(std::path::MAIN_SEPARATOR).next().filter(|_| self.store.sources.len() > 1) {
            Some(file) => format!("{file}:{}", self.line()),
            None => format!("line {}", self.line()),
        }
    }

    /// `None` for a notice.
    pub fn check(self) -> Option<&'a Check> {
        self.store.checks.get(self.row.check as usize)
    }

    /// The tool's name, or "card".
    pub fn name(self) -> &'a str {
        self.check().map_or("", |check| &check.name)
    }

    pub fn role(self) -> Option<Role> {
        self.check().map(|check| check.role)
    }

    pub fn is_card(self) -> bool {
        self.role() == Some(Role::Card)
    }

    pub(super) fn session(self) -> Option<&'a Session> {
        self.store.scopes.sessions.get(self.row.session as usize)
    }

    pub(super) fn turn(self) -> Option<&'a Turn> {
        self.store.scopes.turns.get(self.row.turn as usize)
    }

    /// Equal for rows of one session.
    pub fn session_index(self) -> u32 {
        self.row.session
    }

    pub fn session_id(self) -> Option<Cow<'a, str>> {
        self.nonempty(self.session()?.id)
    }

    pub fn turn_id(self) -> Option<Cow<'a, str>> {
        self.nonempty(self.turn()?.id)
    }

    pub fn turn_has_ended(self) -> bool {
        self.turn().is_some_and(|turn| turn.has_ended)
    }

    pub fn call_id(self) -> Option<Cow<'a, str>> {
        self.nonempty(self.row.call_id)
    }

    pub fn model(self) -> Option<&'a str> {
        let model = Some(self.row.model).filter(|model| *model != NONE).or(self.session()?.model)?;
        Some(&self.store.scopes.models[model as usize])
    }

    pub fn time(self) -> Option<jiff::Timestamp> {
        jiff::Timestamp::from_second(Some(self.row.time).filter(|time| *time != 0)?.into()).ok()
    }

    /// Where the Agents API showed it.
    pub fn seen(self) -> Option<&'static str> {
        self.has(Flags::HAS_ASKING_LIST).then(|| if self.has(Flags::ASKED) { "required_actions" } else { "history" })
    }

    /// The arguments or the answer as logged, or a notice's message.
    pub fn text(self) -> Cow<'a, str> {
        self.store.spool.get(self.row.text)
    }

    /// Enough of [`Self::text`] for a summary, however long that is.
    pub fn text_start(self) -> Cow<'a, str> {
        self.store.spool.start(self.row.text, 8192)
    }

    /// The part of [`Self::text`] that was judged, if it is JSON.
    pub fn value(self) -> Option<Document> {
        Document::parse(self.verdict().validated_part(&self.text())).ok().filter(|_| !self.has(Flags::FREE_TEXT))
    }

    /// All of the verdict but its repair, which [`Self::repair`] has.
    pub fn verdict(self) -> &'a Verdict {
        static PASS: Verdict = Verdict::plain(Gate::Pass);
        static UNCHECKED: Verdict = Verdict::plain(Gate::Unchecked);
        let plain = if self.row.gate == Gate::Pass { &PASS } else { &UNCHECKED };
        self.row.explanation.as_ref().map_or(plain, |explanation| &explanation.verdict)
    }

    /// The repaired value as JSON text, if it passes.
    pub fn repair(self) -> Option<Cow<'a, str>> {
        self.nonempty(self.row.explanation.as_ref()?.repair)
    }

    /// The schema that judges it.
    pub fn schema(self) -> Option<&'static Schema> {
        self.given_schema().or(self.row.schema).filter(|_| !self.has(Flags::FREE_TEXT))
    }

    pub fn given_schema(self) -> Option<&'static Schema> {
        self.check()?.given
    }

    pub fn logged_schema(self) -> Option<&'static Schema> {
        self.row.schema
    }

    /// Where its schema came from, in a few words.
    pub fn schema_origin(self) -> Option<String> {
        Some(match self.schema()?.file() {
            Some(file) => file.display().to_string(),
            None if self.has(Flags::INFERRED) => "the log, inferred".into(),
            None => "the log".into(),
        })
    }

    pub fn why_unchecked(self) -> Option<Cow<'a, str>> {
        let name = self.name();
        Some(match self.check().filter(|_| self.gate() == Gate::Unchecked)? {
            _ if self.status() == Status::Arriving => "its arguments are still arriving".into(),
            _ if self.has(Flags::FREE_TEXT) => "its input is free text, to which no JSON Schema applies".into(),
            _ if let Some(why) = &self.verdict().undecided => why.into(),
            Check { role: Role::Card, .. } => "no schema for the card. Name one with --card FILE".into(),
            Check { role: Role::Mcp, qualifier, .. } if !qualifier.is_empty() => {
                format!("no schema: the log lacks this MCP server's tools. Give its tools/list reply with --schema {qualifier}=FILE").into()
            }
            _ => format!("no schema for `{name}` in the log. Give one with --schema FILE").into(),
        })
    }

    pub fn outcome(self) -> Option<Outcome> {
        self.row.result.map(|result| result.outcome)
    }

    /// "success", "error" or "unknown".
    pub fn outcome_word(self) -> Option<&'static str> {
        Some(match self.outcome()? {
            Outcome::Success => "success",
            Outcome::Error => "error",
            Outcome::Unknown | Outcome::ErrorAsSuccess => "unknown",
        })
    }

    pub fn reply(self) -> Option<Reply<'a>> {
        self.row.result.map(|result| Reply {
            outcome: result.outcome,
            text: self.store.spool.get(result.text),
            record: result.record,
        })
    }

    /// It ran under the log's schema, and the command line's refuses it.
    pub fn would_now_be_refused(self) -> bool {
        self.has(Flags::LAWFUL)
    }

    /// The text of a record from a log that has no path.
    pub fn spooled(self, record: RecordRef) -> Cow<'a, str> {
        self.store.spool.get(Text {
            chunk: (record.offset >> 32) as u32,
            start: record.offset as u32,
            length: record.length,
        })
    }

    /// The user's message that led to it.
    pub fn prompt(self) -> Option<Cow<'a, str>> {
        let of_turn = self.turn().map(|turn| turn.prompt).filter(|prompt| *prompt != NONE);
        let prompt = of_turn.or((!self.is_reversed()).then_some(self.row.prompt))?;
        self.nonempty(*self.store.scopes.prompts.get(prompt as usize)?)
    }

    /// The rows around it that are all in time order or all in reverse, and which.
    pub fn run(self) -> (std::ops::Range<usize>, bool) {
        let runs = &self.store.link.runs;
        let next = runs.partition_point(|run| run.start as usize <= self.index);
        let end = runs.get(next).map_or(self.store.len(), |run| run.start as usize);
        next.checked_sub(1).map_or((0..end, false), |run| (runs[run].start as usize..end, runs[run].is_reversed()))
    }

    fn is_reversed(self) -> bool {
        self.run().1
    }

    fn neighbour(self, earlier: bool) -> Option<Self> {
        let (run, is_reversed) = self.run();
        let neighbour = self.other(if earlier != is_reversed { self.row.previous } else { self.row.next })?;
        (run.contains(&neighbour.index) || (!is_reversed && !neighbour.is_reversed())).then_some(neighbour)
    }

    /// The call of the same tool in the same conversation that came just before it in time.
    pub fn earlier(self) -> Option<Self> {
        self.neighbour(true)
    }

    pub fn later(self) -> Option<Self> {
        self.neighbour(false)
    }

    /// The last call before it in its session that has a result.
    pub fn previous_answered(self) -> Option<Self> {
        const SEARCHED: usize = 20_000;
        let (run, is_reversed) = self.run();
        let is_wanted = |row: &Self| row.row.session == self.row.session && row.row.result.is_some();
        let at = |index| self.store.row(index);
        match is_reversed {
            true => (self.index + 1..run.end).take(SEARCHED).map(at).find(is_wanted),
            false => (0..self.index).rev().take(SEARCHED).map(at).find(is_wanted),
        }
    }

    /// Each cause and its line, with what only other rows can add to it.
    pub fn causes(self) -> impl Iterator<Item = (&'a Cause, Cow<'a, str>)> {
        const WITH_EXAMPLES: usize = 20;
        self.verdict().causes.iter().enumerate().map(move |(place, cause)| {
            match (place < WITH_EXAMPLES).then(|| self.example(cause)).flatten() {
                Some(example) => {
                    (cause, format!("{}; calls that pass send values such as {example}", cause.message).into())
                }
                None => (cause, cause.message.as_str().into()),
            }
        })
    }

    /// What went wrong, in a line: the causes, or else the first failure.
    pub fn headline(self, most: usize) -> String {
        let Verdict { causes, failures, .. } = self.verdict();
        let lines: Vec<&str> = match causes.is_empty() {
            true => failures.iter().map(|failure| &*failure.message).take(most).collect(),
            false => causes.iter().map(|cause| &*cause.message).take(most).collect(),
        };
        match if causes.is_empty() { failures.len() } else { causes.len() } - lines.len() {
            0 => lines.join(" · "),
            more => format!("{} · and {} more", lines.join(" · "), crate::text::grouped(more)),
        }
    }

    /// What a call that passed sent, where this one sent a bad value. An `enum` already says.
    fn example(self, cause: &Cause) -> Option<String> {
        let failure = cause
            .explains
            .first()
            .filter(|_| cause.kind == "bad-value")
            .map(|index| &self.verdict().failures[*index])?;
        let rules = self
            .schema()
            .filter(|_| failure.path == cause.path && matches!(failure.reason, "pattern" | "format"))?
            .rules;
        let (_, rows) = self.check()?.examples.iter().find(|(known, _)| *known == rules)?;
        let path = failure.general_path().replace("/*", "/0");
        let sent = |row: Self| {
            Some(row.value()?.root().at(&path))
                .filter(|value| value.kind() == Kind::String)
                .map(|value| value.preview())
        };
        rows.iter().filter_map(|index| self.other(*index)).filter(|row| row.row.text.length < 1 << 16).find_map(sent)
    }
}
