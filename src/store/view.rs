//! One row, as the screen and the reports read it.

use std::borrow::Cow;
use std::sync::Arc;

use super::read_cache::ReadCache;
use super::{
    Conversation, ConversationId, LoggedSchema, RecordRef, ResultEvidence, Row, RowId, RowKind, SeenIn, Source, Status,
    Store, Text, Time, Tool, Turn,
};
use crate::formats::event::{CallShape, Content, Outcome};
use crate::formats::{SPAN_CONTENT_ADVICE, replies};
use crate::gate::{Cause, CauseKind, Gate, Reason, Verdict};
use crate::ids::Id;
use crate::json::Document;
use crate::overrides::Entry;
use crate::schema::{Schema, SchemaId, ToolDefinition, ToolKind};
use crate::secrets::{self, Mask, MaskScope};

#[derive(Clone, Copy)]
pub struct RowView<'a> {
    pub store: &'a Store,
    pub id: RowId,
    pub(super) row: &'a Row,
    cache: Option<&'a ReadCache>,
}

/// What the host answered.
pub struct Reply<'a> {
    pub outcome: Outcome,
    pub text: Cow<'a, str>,
    pub record: RecordRef,
    /// The result may be another call's.
    pub is_guess: bool,
}

impl<'a> RowView<'a> {
    #[inline]
    pub(super) fn new(store: &'a Store, id: RowId, cache: Option<&'a ReadCache>) -> Self {
        Self { store, id, row: store.rows.get(id, cache), cache }
    }

    /// Another row of its store.
    #[inline]
    pub(super) fn other(self, id: RowId) -> Self {
        Self::new(self.store, id, self.cache)
    }

    #[inline]
    fn read(self, text: Text) -> Cow<'a, str> {
        self.store.spool.try_get(text, self.cache).unwrap_or_default()
    }

    pub(super) fn nonempty(self, text: Text) -> Option<Cow<'a, str>> {
        (!text.is_empty()).then(|| self.read(text))
    }

    pub fn index(self) -> usize {
        self.id.index()
    }

    pub fn kind(self) -> RowKind {
        self.row.kind
    }

    pub fn status(self) -> Status {
        self.row.status
    }

    pub fn gate(self) -> Gate {
        self.row.validation.gate.unwrap_or_default()
    }

    pub fn content(self) -> Content {
        self.row.content
    }

    pub fn shape(self) -> CallShape {
        self.row.shape
    }

    pub fn seen_in(self) -> SeenIn {
        self.row.seen_in
    }

    pub fn has_flipped(self) -> bool {
        self.row.validation.has_flipped
    }

    pub fn is_unknown_tool(self) -> bool {
        self.row.schema == LoggedSchema::NotOffered
    }

    /// The tools that were offered, if its own was not among them.
    pub fn offered_tools(self) -> impl Iterator<Item = &'a ToolDefinition> {
        self.store
            .rows
            .details(self.id)
            .into_iter()
            .flat_map(|details| &details.offered_tools)
            .flat_map(|set| &set.tools)
    }

    /// Equal for calls whose tool had the same description in the log.
    pub fn description_hash(self) -> u16 {
        self.row.description_hash
    }

    /// Changes whenever the row's text, schema or verdict does.
    pub fn stamp(self) -> impl std::hash::Hash {
        let validation = self.row.validation;
        let schema = (self.row.schema.id(), self.store.overrides.fingerprint(self.store.override_of(self.row)));
        (
            self.id,
            validation.version,
            validation.gate,
            validation.awaits_new_schema,
            schema,
            std::ptr::from_ref(self.verdict()).addr(),
        )
    }

    pub fn record(self) -> RecordRef {
        self.row.record
    }

    pub fn source(self) -> &'a Source {
        &self.store.sources[self.row.record.source]
    }

    pub fn line(self) -> u32 {
        self.row.record.line
    }

    /// Its line, with its file's name if there are several.
    pub fn place(self) -> String {
        match self.store.sources.len() {
            ..=1 => format!("line {}", self.line()),
            _ => format!("{}:{}", self.source().file_name(), self.line()),
        }
    }

    /// `None` unless it is a call.
    pub fn tool(self) -> Option<&'a Tool> {
        self.row.tool().map(|tool| &self.store.tools[tool])
    }

    /// The tool's name, or "card".
    pub fn name(self) -> &'a str {
        self.tool().map_or(if self.is_card() { "card" } else { "" }, |tool| &tool.name)
    }

    /// The tool's MCP server or namespace.
    pub fn server(self) -> Option<&'a str> {
        self.tool()?.server()
    }

    /// The tool's name, with its server where the name does not show that.
    pub fn label(self) -> Cow<'a, str> {
        crate::text::tool_label(self.server(), self.name())
    }

    pub fn tool_kind(self) -> Option<ToolKind> {
        self.tool().map(Tool::kind)
    }

    pub fn is_card(self) -> bool {
        self.row.kind == RowKind::Answer
    }

    pub fn conversation(self) -> &'a Conversation {
        &self.store.conversations[self.row.conversation]
    }

    pub fn conversation_id(self) -> ConversationId {
        self.row.conversation
    }

    /// Whether it did not fail, and the host answered with an error.
    pub fn has_host_error(self) -> bool {
        self.row.validation.has_host_error
    }

    /// In milliseconds since 1970.
    pub fn exact_time(self) -> Option<Time> {
        self.row.time
    }

    pub(super) fn turn(self) -> Option<&'a Turn> {
        self.row.turn.map(|turn| &self.store.conversations[turn])
    }

    pub fn session_id(self) -> Option<Cow<'a, str>> {
        self.nonempty(self.conversation().session_id)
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
        Some(self.store.conversations.model_name(self.row.model.or(self.conversation().model)?))
    }

    /// To the second.
    pub fn time(self) -> Option<jiff::Timestamp> {
        jiff::Timestamp::from_second(self.row.time?.get().div_euclid(1000)).ok()
    }

    /// Where an API that lists its pending calls showed it.
    pub fn seen(self) -> Option<&'static str> {
        let seen_in = self.row.seen_in;
        matches!(seen_in, SeenIn::ItemOnly | SeenIn::PendingList)
            .then(|| replies::where_seen(seen_in == SeenIn::PendingList))
    }

    /// The arguments or the answer as logged, or a notice's message.
    pub fn text(self) -> Cow<'a, str> {
        self.read(self.row.text)
    }

    /// Enough of [`Self::text`] for a summary, however long that is.
    pub fn text_start(self) -> Cow<'a, str> {
        self.store.spool.start(self.row.text, 8192)
    }

    /// The part of [`Self::text`] that was validated, if it is JSON.
    pub fn value(self) -> Option<Document> {
        Document::parse(self.verdict().validated_part(&self.text()))
            .ok()
            .filter(|_| self.content() != Content::FreeText)
    }

    /// The arguments as the host replayed them, if that changed or dropped a value.
    pub fn rewritten(self) -> Option<Cow<'a, str>> {
        Some(self.read(self.store.rows.details(self.id)?.rewritten?))
    }

    /// All of the verdict but its repair, which [`Self::repair`] has.
    #[inline]
    pub fn verdict(self) -> &'a Verdict {
        static PASS: Verdict = Verdict::plain(Gate::Pass);
        static UNCHECKED: Verdict = Verdict::plain(Gate::Unchecked);
        let plain = if self.gate() == Gate::Pass { &PASS } else { &UNCHECKED };
        self.store.queue.explanation(self.row).map_or(plain, |explanation| &explanation.verdict)
    }

    /// The verdict on its result, if that failed the tool's output schema.
    pub fn output_verdict(self) -> Option<&'a Verdict> {
        self.store.rows.details(self.id)?.output_verdict.as_deref()
    }

    /// The tool's schema for its results.
    pub fn output_schema(self) -> Option<Arc<Schema>> {
        Some(self.store.registry.get(self.output_schema_id()?))
    }

    pub fn output_schema_id(self) -> Option<SchemaId> {
        self.store.rows.details(self.id)?.output_schema
    }

    /// The JSON value that its result has beside its text.
    pub fn structured_output(self) -> Option<Cow<'a, str>> {
        Some(self.read(self.store.rows.details(self.id)?.structured_output?))
    }

    /// The repaired value as JSON text, if it passes.
    pub fn repair(self) -> Option<Cow<'a, str>> {
        self.nonempty(self.store.queue.explanation(self.row)?.repair)
    }

    /// The credentials in its arguments, which its result and the records around it may repeat.
    pub fn mask(self) -> Mask {
        if self.verdict().is_free_of_credentials {
            return Mask::default();
        }
        Mask::of([&*self.text()].into_iter().chain(self.repair().as_deref()))
    }

    /// Its text, a part of that, or its repair, for a report.
    pub fn masked(self, own_text: &str) -> Cow<'_, str> {
        if self.verdict().is_free_of_credentials {
            own_text.into()
        } else {
            self.mask().log_text(own_text, MaskScope::Data)
        }
    }

    /// The schema from the command line that validates it.
    pub fn schema_override(self) -> Option<&'a Entry> {
        Some(self.store.overrides.entry(self.store.override_of(self.row)?))
    }

    /// The log's own schema for it. Of overlapping requests that disagree, none is its own.
    pub fn logged_schema_id(self) -> Option<SchemaId> {
        let is_disputed = matches!(self.row.schema, LoggedSchema::Several(_)) && self.gate() == Gate::Unchecked;
        self.row.schema.id().filter(|_| !is_disputed)
    }

    pub fn logged_schema(self) -> Option<Arc<Schema>> {
        Some(self.store.registry.get(self.logged_schema_id()?))
    }

    /// Like `self.schema().is_some()`, without parsing the schema.
    pub fn has_schema(self) -> bool {
        self.content() != Content::FreeText && (self.schema_override().is_some() || self.logged_schema_id().is_some())
    }

    /// The schema that validates it.
    pub fn schema(self) -> Option<Arc<Schema>> {
        self.has_schema()
            .then(|| self.schema_override().map(|entry| entry.schema.clone()).or_else(|| self.logged_schema()))?
    }

    /// Where its schema came from, in a few words.
    pub fn schema_origin(self) -> Option<String> {
        self.has_schema().then(|| match self.schema_override() {
            Some(entry) => entry.file.display().to_string(),
            None if self.row.schema_evidence.is_inferred() => "the log, inferred".into(),
            None => "the log".into(),
        })
    }

    pub fn why_unchecked(self) -> Option<Cow<'a, str>> {
        let server =
            self.server().filter(|_| self.tool_kind() == Some(ToolKind::Mcp) || self.name().starts_with("mcp"));
        Some(match server {
            _ if self.gate() != Gate::Unchecked || self.status().is_notice() => return None,
            _ if self.status() == Status::Arriving => "its arguments are still arriving".into(),
            _ if self.content() == Content::FreeText => "its input is free text, to which no JSON Schema applies".into(),
            _ if self.content() == Content::Cancelled => "the client cancelled the request before the arguments were whole".into(),
            _ if self.content() == Content::NotRecorded && self.row.text.is_empty() => {
                format!("it was recorded without its arguments. For spans: {SPAN_CONTENT_ADVICE}").into()
            }
            _ if self.content() == Content::NotRecorded => {
                "the log has its arguments hidden, in part or not as JSON. Record the model's own output, whole".into()
            }
            _ if let Some(why) = &self.verdict().undecided => why.into(),
            _ if self.is_card() => "no schema for the card. Name one with --card FILE".into(),
            _ if self.source().is_from_host => format!("no schema for `{}` was given", self.name()).into(),
            Some(server) => {
                format!("no schema: the log lacks this MCP server's tools. Give its tools/list reply with --schema {server}=FILE").into()
            }
            None => format!("no schema for `{}` in the log. Give one with --schema FILE", self.name()).into(),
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
            text: self.read(result.text),
            record: result.record,
            is_guess: result.evidence == ResultEvidence::Guess,
        })
    }

    /// It passes the log's schema, and the command line's refuses it.
    pub fn would_now_be_refused(self) -> bool {
        self.row.validation.passes_logged_schema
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

    /// What a call that passed sent, where this one sent a bad value. Another conversation may be another person's.
    fn example(self, cause: &Cause) -> Option<String> {
        const TRIED: usize = 8;
        let failure =
            &self.verdict().failures[*cause.explains.first().filter(|_| cause.kind == CauseKind::BadValue)?];
        // An `enum` already says what would pass.
        if failure.path != cause.path || !matches!(failure.reason, Reason::Pattern | Reason::Format) {
            return None;
        }
        let path = failure.general_path().replace("/*", "/0");
        let is_example = |other: &Self| {
            let has_same_schema = self.schema_override().is_some() || other.row.schema == self.row.schema;
            other.gate() == Gate::Pass && has_same_schema && other.row.text.len() < 1 << 16
        };
        let sent = |other: Self| {
            Some(other.value()?.root().at(&path))
                .filter(|value| value.string().is_some_and(|value| !secrets::is_private(&path, &value)))
                .map(|value| value.preview())
                .filter(|example| other.mask().log_text(example, MaskScope::Data) == *example)
        };
        self.same_tool(true).take(TRIED).chain(self.same_tool(false).take(TRIED)).filter(is_example).find_map(sent)
    }
}
