//! Decides which session and turn a record belongs to.

use super::{Context, answers, calls, schemas};
use crate::formats::event::{Api, Batch, ExchangeKey, RecordMeta, Scope, is_distinctive};
use crate::store::{
    ConversationId, ConversationKind, ModelId, RecordRef, ResponseRef, Row, RowKind, SeenIn, Speaker, Text, Time,
    TimelineEvent, TurnId,
};
use crate::text::hash;

/// What a row takes from the record that it comes from. It outlives the record, for a stream's sake.
#[derive(Clone, Copy, Debug)]
pub(super) struct Origin {
    pub record: RecordRef,
    /// The session or connection whose calls and tools it shares. With neither, it is the log's unassigned one.
    pub session: ConversationId,
    /// Where its rows are listed. For a response with a request, that is the request's conversation.
    pub conversation: ConversationId,
    pub turn: Option<TurnId>,
    pub response: ResponseRef,
    /// Whether the record holds all of its response.
    pub is_whole_response: bool,
    /// Whether the record names its session, or has none by design.
    pub names_its_session: bool,
    /// Whether it is of an API in which requests and responses are paired.
    pub is_sessionless: bool,
    pub api: Api,
    pub exchange: Option<ExchangeKey>,
    pub model: Option<ModelId>,
    /// The record's own time.
    pub time: Option<Time>,
    /// The nearest time that the log gives.
    pub nearest_time: Option<Time>,
}

impl Origin {
    #[inline]
    pub fn row(&self, kind: RowKind, text: Text) -> Row {
        Row {
            turn: self.turn,
            response: self.response,
            model: self.model,
            time: self.nearest_time,
            seen_in: if self.api.has_pending_list { SeenIn::ItemOnly } else { SeenIn::Output },
            ..Row::new(kind, self.record, self.conversation, text)
        }
    }

    /// The key of its group of streams, which are those that could be taken for each other.
    pub fn stream_group(&self) -> u64 {
        hash((self.session, self.exchange))
    }
}

#[inline]
pub(super) fn of(cx: &mut Context, batch: &Batch, meta: &RecordMeta, record: RecordRef) -> Origin {
    let named = match meta.scope {
        Scope::Session { id, subagent } => {
            let session = cx.sessions.with_id(cx.store, cx.log.id, batch.str(id), subagent);
            cx.log.latest_session = Some(session);
            Some(session)
        }
        Scope::Connection { channel, server } => Some(super::rpc::connection(cx, channel, batch.str(server))),
        Scope::NoSession => Some(cx.log.unassigned),
        Scope::LatestSession => None,
    };
    let assumed = named.or(cx.log.latest_session).unwrap_or(cx.log.unassigned);
    let turn = (!meta.turn.is_empty()).then(|| turn(cx, batch.str(meta.turn), assumed, named.is_some()));
    let session = turn.map_or(assumed, |turn| cx.store.conversations[turn].conversation);

    let time = meta.time.and_then(Time::new);
    let own_model = (!meta.model.is_empty()).then(|| cx.store.conversations.model_id(batch.str(meta.model)));
    cx.log.time = time.or(cx.log.time);
    let conversation = &mut cx.store.conversations[session];
    conversation.time = time.or(conversation.time);
    conversation.model = own_model.or(conversation.model);
    Origin {
        record,
        session,
        conversation: session,
        turn,
        response: ResponseRef::Unknown,
        is_whole_response: false,
        names_its_session: named.is_some(),
        is_sessionless: matches!(meta.scope, Scope::NoSession),
        api: meta.api,
        exchange: meta.exchange,
        model: conversation.model,
        time,
        nearest_time: conversation.time.or(cx.log.time),
    }
}

/// The turn with this ID. `session` is the record's own if `is_named`, or else the log's latest.
#[inline]
fn turn(cx: &mut Context, id: &str, session: ConversationId, is_named: bool) -> TurnId {
    let key = hash(id);
    let known = cx.sessions.turns_with_id(key).next();
    let Some(known) = known else { return cx.sessions.add_turn(cx.store, id, session) };
    let owner = cx.store.conversations[known].conversation;
    if owner == session {
        return known;
    }
    if let Some(own) = cx.sessions.turn_in_session(key, session) {
        return own;
    }
    let (conversations, has_ended) = (&cx.store.conversations, cx.store.conversations[known].has_ended);
    let is_unassigned = |conversation: ConversationId| conversations[conversation].kind == ConversationKind::Unassigned;
    let is_same_turn = match is_named {
        _ if cx.sessions.is_forgotten(conversations, owner) => false,
        _ if is_unassigned(owner) || is_unassigned(session) => true,
        true => false,
        // Every session may have a `turn_1`, so an ID like that leads only to a running turn in this log.
        false => is_distinctive(id) || (conversations[owner].log == cx.log.id && !has_ended),
    };
    if !is_same_turn {
        return cx.sessions.add_turn(cx.store, id, session);
    }
    if is_unassigned(owner) && !is_unassigned(session) {
        adopt(cx, known, session);
    }
    known
}

/// Moves a turn that was read without its session into that session.
fn adopt(cx: &mut Context, turn: TurnId, session: ConversationId) {
    let before = std::mem::replace(&mut cx.store.conversations[turn].conversation, session);
    let unassigned = cx.sessions.take_unassigned_turn(turn);
    let early = cx.sessions.get(cx.store, before).take_early_results_of(turn, &unassigned.early_results);
    cx.sessions.get(cx.store, session).add_early_results(early);
    for row in unassigned.rows {
        cx.store.move_row(row, session);
        calls::index(cx, session, row);
        schemas::bind_to_session_late(cx, session, row);
    }
}

pub(super) fn start_session(cx: &mut Context, origin: &Origin, agent: &str) {
    if !agent.is_empty() && !std::mem::replace(&mut cx.sessions.get(cx.store, origin.session).has_agent, true) {
        let previous = cx.log.session_by_agent.insert(hash(agent), origin.session);
        cx.store.conversations[origin.session].previous_session = previous.filter(|other| *other != origin.session);
    }
}

pub(super) fn update_turn(cx: &mut Context, origin: &Origin, is_subagent: bool, has_ended: bool) {
    let Some(id) = origin.turn else { return };
    let turn = &mut cx.store.conversations[id];
    turn.has_ended |= has_ended;
    let is_news = is_subagent && !std::mem::replace(&mut turn.is_subagent, true);
    if let Some(first_row) = turn.first_row {
        cx.store.touch_from(first_row);
        if is_news {
            answers::withdraw_all_in_turn(cx, id, first_row);
        }
    }
}

pub(super) fn add_user_message(cx: &mut Context, origin: &Origin, text: &str) {
    let next_row = cx.store.table().next_id();
    cx.store.examples.note_mentions(origin.conversation, text, next_row);
    let digest = (hash(text) as u32).max(1);
    if let Some(turn) = origin.turn {
        let turn = &mut cx.store.conversations[turn];
        let last_message = std::mem::replace(&mut turn.last_message, digest);
        let (precedes_its_rows, source) = (turn.first_row.is_none(), &mut cx.store.sources[origin.record.source]);
        // A stream shows a message when it is added and again when it is done.
        if last_message == digest {
            return;
        }
        if last_message == 0 && source.is_in_page() {
            source.vote_on_order(precedes_its_rows);
        }
    }
    let conversation = &mut cx.store.conversations[origin.conversation];
    if conversation.first_message == 0 {
        conversation.first_message = digest;
    }
    if cx.store.retention.keeps_messages {
        let event = TimelineEvent::Message(Speaker::User, cx.store.spool.put(text));
        cx.store.conversations.add_event(origin.conversation, origin.nearest_time, event);
    }
}
