//! The ways in which a row can change. Each keeps the row's verdict and status in step.

use std::sync::Arc;

use super::status::status;
use super::{
    ConversationId, Evidence, Irregularity, LoggedSchema, ResponseRef, ResultEvidence, Row, RowId, RowKind, RowResult,
    SchemaEvidence, SeenIn, SourceId, Status, Store, Text, Time, TimelineEvent, ToolId,
};
use crate::formats::event::{Content, Outcome};
use crate::formats::tool_names::delivers_the_answer;
use crate::gate::Gate;
use crate::overrides::{CalledTool, OverrideId};
use crate::schema::{SchemaId, ToolKind, ToolSchemas, ToolSet};

/// The log's schema for a row, and how it was found.
#[derive(Clone, Debug)]
pub struct Binding {
    pub schema: BoundSchema,
    pub evidence: SchemaEvidence,
}

#[derive(Clone, Debug)]
pub enum BoundSchema {
    /// For an answer, `input` is the card's schema.
    One(ToolSchemas),
    /// Overlapping requests have these differing schemas. `None` stands for one that cannot validate the row.
    Several(Vec<Option<SchemaId>>),
    /// The tool is not among these, which were offered.
    NotOffered(Vec<Arc<ToolSet>>),
}

impl Store {
    #[inline]
    pub fn tool_id(&mut self, called: CalledTool) -> ToolId {
        self.tools.find(called).unwrap_or_else(|| {
            let id = self.tools.add(called, &self.overrides);
            // A list that fits two servers' tools serves neither, unless it is labelled for one.
            if !called.on_server().0.is_empty() && self.tools.has_stale_override(&self.overrides) {
                self.replace_overrides(self.overrides.clone());
            }
            id
        })
    }

    // Inlined, a row is built in its place in the table and never copied.
    #[inline(always)]
    pub fn add_row(&mut self, row: Row) -> RowId {
        let id = self.rows.push(row);
        if matches!(row.kind, RowKind::Call(_) | RowKind::Answer) {
            self.conversations.add_row(row.conversation, id, row.time);
            self.enqueue(id);
        } else {
            self.refresh(id);
        }
        if let Some(turn) = row.turn {
            self.conversations[turn].first_row.get_or_insert(id);
        }
        self.sources[row.record.source].damaged += usize::from(row.kind == RowKind::Damaged);
        id
    }

    /// Gives a row the schema that the log has for it.
    #[inline]
    pub fn bind(&mut self, id: RowId, Binding { schema, evidence }: Binding) {
        let mut schemas = ToolSchemas::default();
        let logged = match schema {
            BoundSchema::One(found) => {
                schemas = found;
                found.input.map_or(LoggedSchema::None, LoggedSchema::One)
            }
            BoundSchema::Several(possible) => {
                let first = possible.iter().flatten().next().copied();
                self.rows.details_mut(id).possible_schemas = possible.into();
                first.map_or(LoggedSchema::None, LoggedSchema::Several)
            }
            BoundSchema::NotOffered(offered) => {
                self.rows.details_mut(id).offered_tools = offered.into();
                LoggedSchema::NotOffered
            }
        };
        // An output schema that was not in force would be a false alarm.
        let output = schemas.output.filter(|_| !evidence.is_inferred());
        let has_new_output_schema = self.rows.details(id).and_then(|details| details.output_schema) != output;
        if has_new_output_schema {
            self.rows.details_mut(id).output_schema = output;
        }
        let row = self.rows.get_mut(id);
        let is_unchanged = row.schema == logged && matches!(logged, LoggedSchema::None | LoggedSchema::One(_));
        row.schema = logged;
        row.schema_evidence = evidence;
        row.is_async = schemas.is_async;
        row.description_hash = schemas.description_hash;
        if !is_unchanged || has_new_output_schema {
            self.enqueue(id);
        }
        self.refresh(id);
    }

    /// Gives a row its final text, or a better copy of it.
    pub fn set_text(&mut self, id: RowId, text: &str, content: Content) {
        let is_new = self.spool.get(self.rows[id].text) != text;
        if is_new {
            self.rows.get_mut(id).text = self.spool.put(text);
        }
        if is_new || self.rows[id].content != content {
            self.set_content(id, content);
        }
    }

    pub fn set_content(&mut self, id: RowId, content: Content) {
        self.rows.get_mut(id).content = content;
        self.enqueue(id);
        self.refresh(id);
    }

    pub fn set_tool(&mut self, id: RowId, tool: ToolId) {
        self.rows.set_kind(id, RowKind::Call(tool));
        self.enqueue(id);
    }

    pub fn set_seen_in(&mut self, id: RowId, seen_in: SeenIn) {
        self.rows.get_mut(id).seen_in = seen_in;
    }

    pub fn set_response(&mut self, id: RowId, response: ResponseRef) {
        self.rows.get_mut(id).response = response;
    }

    pub fn set_host_gate(&mut self, id: RowId, executes: bool) {
        self.rows.get_mut(id).host_executes = Some(executes);
        self.rows.touch(id);
    }

    pub fn set_rewritten(&mut self, id: RowId, replayed: &str) {
        self.rows.details_mut(id).rewritten = Some(self.spool.put(replayed));
        self.rows.touch(id);
    }

    pub fn set_models_call(&mut self, id: RowId, original: RowId) {
        self.rows.details_mut(id).models_call = Some(original);
        self.rows.touch(id);
    }

    pub fn add_irregularity(&mut self, id: RowId, irregularity: Irregularity) {
        self.rows.get_mut(id).irregularities |= irregularity as u8;
        self.rows.touch(id);
    }

    /// `structured` is the JSON value that the result has beside its text.
    #[inline]
    pub fn set_result(&mut self, id: RowId, result: RowResult, structured: Option<Text>, time: Option<Time>) {
        let row = self.rows.get_mut(id);
        if row.result.replace(result).is_none() {
            self.conversations.add_event(row.conversation, time, TimelineEvent::ResultOf(id));
        }
        if structured.is_some() {
            self.rows.details_mut(id).structured_output = structured;
        }
        if self.rows.details(id).is_some_and(|details| details.output_schema.is_some()) {
            self.enqueue(id);
        }
        self.refresh(id);
    }

    /// Puts another call or answer in a row's place. Its old verdict stands until the new one is there.
    pub fn replace_row(&mut self, id: RowId, row: Row) {
        let old = self.rows[id];
        self.rows.set_kind(id, row.kind);
        *self.rows.get_mut(id) =
            Row { status: old.status, validation: old.validation, conversation: old.conversation, ..row };
        self.rows.clear_details(id);
        self.move_row(id, row.conversation);
        self.enqueue(id);
        self.refresh(id);
    }

    /// Moves a row to the conversation that it turns out to belong to.
    pub fn move_row(&mut self, id: RowId, conversation: ConversationId) {
        let row = self.rows.get_mut(id);
        if std::mem::replace(&mut row.conversation, conversation) != conversation {
            self.conversations.add_row(conversation, id, row.time);
            if row.result.is_some() {
                self.conversations.add_event(conversation, None, TimelineEvent::ResultOf(id));
            }
            self.rows.touch(id);
        }
    }

    /// Takes back a row that turned out not to be one.
    pub fn withdraw(&mut self, id: RowId) {
        self.rows.set_kind(id, RowKind::Withdrawn);
        self.enqueue(id);
        self.refresh(id);
    }

    pub fn withdraw_source(&mut self, source: SourceId) {
        let rows: Vec<RowId> = self.rows().filter(|row| row.record().source == source).map(|row| row.id).collect();
        rows.into_iter().for_each(|row| self.withdraw(row));
        self.revision += 1;
    }

    /// Notes that something that these rows' findings depend on has changed.
    pub fn touch_from(&mut self, first: RowId) {
        self.rows.touch(first);
    }

    #[inline]
    pub(super) fn override_of(&self, row: &Row) -> Option<OverrideId> {
        match row.kind {
            RowKind::Call(tool) => self.tools[tool].schema_override,
            RowKind::Answer => self.overrides.card(),
            _ => None,
        }
    }

    /// Brings a row's status up to date after a change to it.
    #[inline]
    pub(super) fn refresh(&mut self, id: RowId) {
        let row = &self.rows[id];
        let status = match (row.kind, row.validation.gate) {
            (RowKind::Withdrawn, _) => Status::Withdrawn,
            (RowKind::Damaged, _) => Status::Damaged,
            (RowKind::ServiceError, _) => Status::Error,
            (_, None) => Status::Arriving,
            (RowKind::Answer, Some(Gate::Unchecked))
                if row.schema.id().is_none() && self.override_of(row).is_none() =>
            {
                Status::Answer
            }
            // Only a failure's status depends on the evidence, which takes a while to gather.
            (_, Some(Gate::Pass)) => Status::Pass,
            (_, Some(gate)) => status(gate, row.result.map(|result| result.outcome), self.evidence(row)),
        };
        let is_error =
            row.result.is_some_and(|result| matches!(result.outcome, Outcome::Error | Outcome::ErrorAsSuccess));
        self.rows.set_status(id, status, is_error && matches!(status, Status::Pass | Status::Unchecked));
    }

    #[inline]
    fn evidence(&self, row: &Row) -> Evidence {
        let is_mcp = || row.tool().is_some_and(|tool| self.tools[tool].kind() == ToolKind::Mcp);
        Evidence {
            schema: row.schema_evidence,
            result: row.result.map_or(ResultEvidence::Guess, |result| result.evidence),
            is_overridden: self.override_of(row).is_some(),
            passes_logged_schema: row.validation.passes_logged_schema,
            is_unlisted_mcp_tool: row.schema == LoggedSchema::NotOffered && is_mcp(),
            only_delivers_card: row.tool().is_some_and(|tool| delivers_the_answer(&self.tools[tool].name)),
        }
    }
}
