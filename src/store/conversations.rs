//! Conversations, their turns, and what happened in each, in order.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{LogId, RowId, Text, Time};
use crate::ids::{IdVec, define_id};
use crate::schema::ToolSet;

define_id!(ConversationId);
define_id!(TurnId);
define_id!(ModelId);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConversationKind {
    Session,
    /// A subagent's part of a session. Its messages are not final answers.
    Subagent,
    /// An MCP connection.
    Connection,
    /// A chain of requests, each of which continues an earlier one.
    Chain,
    /// It holds rows until the log shows which conversation they belong to, if it ever does.
    Unassigned,
}

#[derive(Clone, Copy, Debug)]
pub struct TimelineEntry {
    pub time: Option<Time>,
    pub event: TimelineEvent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimelineEvent {
    Message(Speaker, Text),
    /// A call or an answer.
    Row(RowId),
    ResultOf(RowId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Speaker {
    System,
    User,
    /// Its text that is not a final answer.
    Model,
}

#[derive(Debug)]
pub struct Conversation {
    pub kind: ConversationKind,
    /// The log where it was first seen.
    pub log: LogId,
    /// Its session's ID, if it has one.
    pub session_id: Text,
    /// The latest that its records gave.
    pub model: Option<ModelId>,
    pub time: Option<Time>,
    /// The same agent's previous session in its log.
    pub previous_session: Option<ConversationId>,
    /// The tools that its session started with.
    pub first_tools: Option<Arc<ToolSet>>,
    /// A hash of its first user message, or 0.
    pub first_message: u32,
    /// In order. A row that has moved to another conversation stays listed, so readers check the row's own field.
    rows: SmallVec<[RowId; 4]>,
    timeline: Vec<TimelineEntry>,
}

impl Conversation {
    pub fn rows(&self) -> &[RowId] {
        &self.rows
    }

    /// Its rows from `first` on.
    pub fn rows_from(&self, first: RowId) -> &[RowId] {
        &self.rows[self.rows.partition_point(|row| *row < first)..]
    }

    /// It is empty unless the store keeps context.
    pub fn timeline(&self) -> &[TimelineEntry] {
        &self.timeline
    }
}

#[derive(Debug)]
pub struct Turn {
    pub id: Text,
    pub conversation: ConversationId,
    pub first_row: Option<RowId>,
    pub is_subagent: bool,
    pub has_ended: bool,
    /// A hash of its latest user message, or 0.
    pub last_message: u32,
}

pub struct Conversations {
    conversations: IdVec<ConversationId, Conversation>,
    turns: IdVec<TurnId, Turn>,
    models: IdVec<ModelId, String>,
    model_by_name: HashMap<String, ModelId>,
    keeps_timelines: bool,
}

impl Conversations {
    pub(super) fn new(keeps_timelines: bool) -> Self {
        Self {
            conversations: IdVec::default(),
            turns: IdVec::default(),
            models: IdVec::default(),
            model_by_name: HashMap::new(),
            keeps_timelines,
        }
    }

    pub fn add(&mut self, kind: ConversationKind, log: LogId, session_id: Text) -> ConversationId {
        self.conversations.push(Conversation {
            kind,
            log,
            session_id,
            model: None,
            time: None,
            previous_session: None,
            first_tools: None,
            first_message: 0,
            rows: SmallVec::new(),
            timeline: Vec::new(),
        })
    }

    pub fn len(&self) -> usize {
        self.conversations.len()
    }

    pub fn is_empty(&self) -> bool {
        self.conversations.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Conversation> {
        self.conversations.iter()
    }

    pub fn add_turn(&mut self, id: Text, conversation: ConversationId) -> TurnId {
        self.turns.push(Turn {
            id,
            conversation,
            first_row: None,
            is_subagent: false,
            has_ended: false,
            last_message: 0,
        })
    }

    pub fn model_id(&mut self, name: &str) -> ModelId {
        *self.model_by_name.entry_ref(name).or_insert_with(|| self.models.push(name.into()))
    }

    pub fn model_name(&self, id: ModelId) -> &str {
        &self.models[id]
    }

    pub fn model_names(&self) -> impl Iterator<Item = &str> {
        self.models.iter().map(String::as_str)
    }

    pub fn has_model(&self, name: &str) -> bool {
        self.model_by_name.contains_key(name)
    }

    #[inline]
    pub(super) fn add_row(&mut self, id: ConversationId, row: RowId, time: Option<Time>) {
        let rows = &mut self.conversations[id].rows;
        if rows.last().is_none_or(|last| *last < row) {
            rows.push(row);
        } else if let Err(place) = rows.binary_search(&row) {
            rows.insert(place, row);
        }
        self.add_event(id, time, TimelineEvent::Row(row));
    }

    #[inline]
    pub fn add_event(&mut self, id: ConversationId, time: Option<Time>, event: TimelineEvent) {
        if self.keeps_timelines {
            self.conversations[id].timeline.push(TimelineEntry { time, event });
        }
    }
}

impl Index<ConversationId> for Conversations {
    type Output = Conversation;

    #[inline]
    fn index(&self, id: ConversationId) -> &Conversation {
        &self.conversations[id]
    }
}

impl IndexMut<ConversationId> for Conversations {
    #[inline]
    fn index_mut(&mut self, id: ConversationId) -> &mut Conversation {
        &mut self.conversations[id]
    }
}

impl Index<TurnId> for Conversations {
    type Output = Turn;

    #[inline]
    fn index(&self, id: TurnId) -> &Turn {
        &self.turns[id]
    }
}

impl IndexMut<TurnId> for Conversations {
    #[inline]
    fn index_mut(&mut self, id: TurnId) -> &mut Turn {
        &mut self.turns[id]
    }
}
