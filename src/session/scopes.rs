//! Sessions and turns, and the schemas in force in each.

use hashbrown::{HashMap, HashSet};

use super::link::{Context, Setting};
use super::lookup::Lookup;
use super::row::Flags;
use super::spool::Text;
use super::{Declaration, NONE, Store};
use crate::formats::event::{Batch, Cover, Head, Scope};
use crate::schema::{Role, Schema, Table, Tool};
use crate::text::hash;

#[derive(Debug, Default)]
pub(super) struct Session {
    pub id: Text,
    /// It stands for the records of one log that have no session.
    pub is_loose: bool,
    family: &'static str,
    pub model: Option<u32>,
    pub time: Option<i64>,
    /// The latest table, then what was added to it.
    table: Option<&'static Table>,
    added: Vec<&'static Table>,
    /// Whether those are all of its tools.
    is_whole: bool,
    is_stale: bool,
    pub first_table: Option<&'static Table>,
    /// `None` until the log says whether it has a card.
    card: Option<Option<&'static Schema>>,
    /// The same agent's previous session.
    pub previous: Option<u32>,
    has_agent: bool,
    pub first_call: Option<u32>,
    pub last_row: Option<u32>,
    pub first_prompt: Option<u32>,
    pub prompt: Option<u32>,
    /// Which conversation a loose session's records are now of.
    pub thread: u64,
    /// An answer that stands unless a call follows.
    pub tentative: Vec<(Setting, u64, String)>,
}

#[derive(Debug)]
pub(super) struct Turn {
    pub id: Text,
    pub session: u32,
    pub prompt: u32,
    pub first_row: u32,
    pub is_subagent: bool,
    pub has_ended: bool,
}

#[derive(Default)]
pub(super) struct Scopes {
    pub sessions: Vec<Session>,
    pub turns: Vec<Turn>,
    pub models: Vec<String>,
    pub prompts: Vec<Text>,
    session_by_key: HashMap<u64, u32>,
    /// The latest turn with each ID; and where sessions share an ID, each session's.
    turn_by_key: Lookup,
    model_by_key: HashMap<u64, u32>,
    prompt_by_key: HashMap<u64, u32>,
    session_by_agent: HashMap<u64, u32>,
    /// For calls with no session: the latest definition of each tool, and the record since which it has these rules.
    latest_tool: HashMap<u64, (&'static Tool, u64)>,
    latest_table: Option<&'static Table>,
    /// Whether any tool has had more than one schema.
    pub has_versions: bool,
    latest_card: HashMap<&'static str, Option<&'static Schema>>,
    /// Rows with no schema yet, by their session (`NONE` for loose ones) and their tool's key.
    waiting: HashMap<(u32, u64), Vec<u32>>,
    /// The tables that lacked the tool of each call to an unknown one.
    pub lacking: HashMap<u32, Vec<&'static Table>>,
    /// Rows that were read before their turn's session was known.
    strays: HashMap<u32, Vec<u32>>,
    distinct: HashSet<(usize, usize)>,
    /// The sessions that may hold a tentative answer.
    pub unsettled: HashSet<u32>,
}

fn address<T>(item: Option<&T>) -> usize {
    item.map_or(0, |item| std::ptr::from_ref(item).addr())
}

impl Session {
    fn tables(&self) -> impl Iterator<Item = &'static Table> {
        self.table.into_iter().chain(self.added.iter().rev().copied())
    }
}

impl Store {
    /// The session and turn of a record. It also takes note of the record's model and time.
    pub(super) fn enter(&mut self, batch: &Batch, head: &Head, source: u32) -> (u32, u32) {
        let turn_id = batch.str(head.turn);
        let turn_key = hash(turn_id);
        let known_turn = if turn_id.is_empty() { None } else { self.scopes.turn_by_key.get(turn_key) };
        let latest = Some(self.sources[source as usize].latest_session).filter(|session| *session != NONE);
        let of_turn = known_turn
            .map(|turn| self.scopes.turns[turn as usize].session)
            .filter(|session| !self.scopes.sessions[*session as usize].is_loose);
        let session = match (head.scope, of_turn.or(latest)) {
            (Scope::Session { id, branch }, _) => {
                let session = self.session(hash((batch.str(id), branch)), batch.str(id), false, head);
                self.sources[source as usize].latest_session = session;
                session
            }
            (Scope::Inherited, Some(session)) => session,
            (Scope::Inherited | Scope::Loose, _) => self.session(hash((source, head.family)), "", true, head),
            (Scope::Keyed(key), _) => self.session(key, "", false, head),
            (Scope::Alone, _) => self.add_session("", false, head),
        };
        if !head.model.is_empty() {
            let (model, models) = (batch.str(head.model), &mut self.scopes.models);
            let index = self.scopes.model_by_key.entry(hash(model)).or_insert_with(|| {
                models.push(model.into());
                models.len() as u32 - 1
            });
            self.scopes.sessions[session as usize].model = Some(*index);
        }
        if head.time.is_some() {
            (self.scopes.sessions[session as usize].time, self.sources[source as usize].time) = (head.time, head.time);
        }
        (session, if turn_id.is_empty() { NONE } else { self.turn(turn_id, turn_key, known_turn, session) })
    }

    fn session(&mut self, key: u64, id: &str, is_loose: bool, head: &Head) -> u32 {
        self.scopes.session_by_key.get(&key).copied().unwrap_or_else(|| {
            let session = self.add_session(id, is_loose, head);
            self.scopes.session_by_key.insert(key, session);
            session
        })
    }

    fn add_session(&mut self, id: &str, is_loose: bool, head: &Head) -> u32 {
        self.scopes.sessions.push(Session {
            id: self.spool.put(id),
            is_loose,
            family: head.family,
            ..Session::default()
        });
        self.scopes.sessions.len() as u32 - 1
    }

    fn turn(&mut self, id: &str, key: u64, known: Option<u32>, session: u32) -> u32 {
        let mut same = None;
        if let Some(turn) = known {
            let owner = self.scopes.turns[turn as usize].session;
            if owner == session {
                return turn;
            }
            if self.scopes.sessions[owner as usize].is_loose {
                self.adopt(turn, session);
                return turn;
            }
            self.scopes.turn_by_key.insert(hash((key, owner)), turn);
            same = self.scopes.turn_by_key.get(hash((key, session)));
        }
        let turn = same.unwrap_or_else(|| {
            self.scopes.turns.push(Turn {
                id: self.spool.put(id),
                session,
                prompt: NONE,
                first_row: NONE,
                is_subagent: false,
                has_ended: false,
            });
            self.scopes.turns.len() as u32 - 1
        });
        self.scopes.turn_by_key.insert(key, turn);
        turn
    }

    /// Gives a turn's rows to the session that it turns out to be of.
    fn adopt(&mut self, turn: u32, session: u32) {
        if !self.scopes.sessions[session as usize].is_loose {
            self.scopes.turns[turn as usize].session = session;
            for index in self.scopes.strays.remove(&turn).unwrap_or_default() {
                self.rows[index].session = session;
                self.rows[index].model = self.scopes.sessions[session as usize].model.unwrap_or(NONE);
                self.bind(index, true);
            }
        }
    }

    pub(super) fn note_stray(&mut self, index: u32) {
        let row = &self.rows[index];
        if row.turn != NONE && self.scopes.sessions[row.session as usize].is_loose {
            self.scopes.strays.entry(row.turn).or_default().push(index);
        }
    }

    pub(super) fn update_turn(&mut self, index: u32, subagent: bool, ended: bool) {
        let Some(turn) = self.scopes.turns.get_mut(index as usize) else { return };
        turn.has_ended |= ended;
        let (first_row, is_news) = (turn.first_row, subagent && !std::mem::replace(&mut turn.is_subagent, true));
        self.touch(first_row);
        if is_news {
            self.withdraw_answers(index);
        }
    }

    pub(super) fn set_agent(&mut self, index: u32, agent: &str) {
        let session = &mut self.scopes.sessions[index as usize];
        if !agent.is_empty() && !std::mem::replace(&mut session.has_agent, true) {
            session.previous = self.scopes.session_by_agent.insert(hash(agent), index);
        }
    }

    pub(super) fn prompt(&mut self, context: &Context, text: &str) {
        let next = self.scopes.prompts.len() as u32;
        let prompt = *self.scopes.prompt_by_key.entry(hash(text)).or_insert(next);
        if prompt == next {
            let text = self.keep_context(text);
            self.scopes.prompts.push(text);
        }
        let session = &mut self.scopes.sessions[context.session as usize];
        (session.first_prompt, session.prompt) = (session.first_prompt.or(Some(prompt)), Some(prompt));
        if let Some(turn) = self.scopes.turns.get_mut(context.turn as usize).filter(|turn| turn.prompt == NONE) {
            turn.prompt = prompt;
            let precedes_its_rows = turn.first_row == NONE;
            self.vote(precedes_its_rows, true);
        }
    }

    pub(super) fn declare(&mut self, context: &Context, table: &'static Table, cover: Cover) {
        let session = &mut self.scopes.sessions[context.session as usize];
        let is_new = !session.tables().any(|known| std::ptr::eq(known, table));
        match cover {
            Cover::Whole => (session.table, session.is_whole) = (Some(table), true),
            _ if is_new => session.added.push(table),
            _ => {}
        }
        session.is_stale = cover == Cover::Stale;
        if matches!(cover, Cover::Partial | Cover::Stale) {
            (session.table, session.is_whole) = (None, false);
        }
        session.first_table.get_or_insert(table);
        let is_snapshot = context.head.has_asking_list && !session.is_loose;
        if is_new && self.scopes.distinct.insert((address(Some(table)), usize::from(is_snapshot))) {
            self.declarations.push(Declaration { table, is_complete: cover == Cover::Whole && !is_snapshot });
        }
        if address(self.scopes.latest_table.replace(table)) == address(Some(table)) && !is_new {
            return;
        }
        for (key, tool) in table.entries() {
            let rules = |tool: &Tool| tool.schema.map(|schema| schema.rules);
            let (known, since) = self.scopes.latest_tool.entry(key).or_insert((tool, self.link.serial));
            if rules(known) != rules(tool) {
                (*since, self.scopes.has_versions) = (self.link.serial, true);
            }
            *known = tool;
            self.release(context.session, key);
        }
    }

    pub(super) fn declare_card(&mut self, context: &Context, schema: Option<&'static Schema>) {
        let session = &mut self.scopes.sessions[context.session as usize];
        if session.card.replace(schema).is_some_and(|known| address(known) == address(schema)) {
            return;
        }
        self.scopes.latest_card.insert(session.family, schema);
        if let Some(schema) = schema.filter(|_| self.scopes.distinct.insert((address(schema), address(session.table))))
        {
            self.cards.push((schema, session.table));
        }
        let key = card_key(session.family);
        self.release(context.session, key);
    }

    /// Binds the rows that were waiting for a schema, now that one is declared.
    fn release(&mut self, session: u32, key: u64) {
        if !self.scopes.waiting.is_empty() {
            for index in [session, NONE]
                .iter()
                .filter_map(|owner| self.scopes.waiting.remove(&(*owner, key)))
                .flatten()
                .collect::<Vec<_>>()
            {
                if self.rows[index].schema.is_none() {
                    self.bind(index, true);
                }
            }
        }
    }

    /// Gives a row the schema that is now in force for it. `late` means that it came after the row.
    pub(super) fn bind(&mut self, index: u32, late: bool) {
        let row = &self.rows[index];
        // An answer may have been withdrawn while it waited.
        let Some(check) = self.checks.get(row.check as usize) else { return };
        let session = &self.scopes.sessions[row.session as usize];
        let is_replayed = row.flags.contains(Flags::REPLAYED);
        let mut flags = Flags::empty();
        let mut keys = check.keys;
        let found = if check.role == Role::Card {
            keys = [card_key(session.family); 2];
            session.card.or_else(|| self.scopes.latest_card.get(session.family).copied().filter(|_| session.is_loose))
        } else {
            let latest = keys.iter().find_map(|key| self.scopes.latest_tool.get(key));
            let own = || keys.iter().find_map(|key| session.tables().find_map(|table| table.get(*key)));
            let tool = if session.is_loose { latest.map(|(tool, _)| *tool) } else { own() };
            // A request that replays a call shows today's schema, which may not be the one that the call had.
            let is_from_replay = is_replayed && latest.is_some_and(|(_, since)| *since == self.link.serial);
            // Another log's server may have a tool of the same name.
            let is_borrowed = check.role == Role::Mcp && session.is_loose && own().is_none();
            flags.set(Flags::INFERRED, is_from_replay || is_borrowed || session.is_stale);
            flags.set(Flags::DETACHED, tool.is_some_and(|tool| tool.detached));
            tool.map(|tool| tool.schema)
        };
        if found.is_none() {
            // A table of functions says nothing of what an MCP server offers.
            let is_listed = check.role == Role::Function || (check.role == Role::Mcp && check.qualifier.is_empty());
            let is_unknown =
                is_listed && session.is_whole && !is_replayed && !late && !row.flags.contains(Flags::FREE_TEXT);
            if is_unknown {
                flags |= Flags::UNKNOWN_TOOL;
                self.scopes.lacking.insert(index, session.tables().collect());
            }
            if session.is_loose || !is_unknown {
                let owner = if session.is_loose { NONE } else { row.session };
                for key in &keys[usize::from(keys[0] == keys[1])..] {
                    self.scopes.waiting.entry((owner, *key)).or_default().push(index);
                }
            }
        }
        let schema = found.flatten();
        flags.set(Flags::INFERRED, schema.is_some() && (late || flags.contains(Flags::INFERRED)));
        let row = &mut self.rows[index];
        let needs_verdict = address(row.schema) != address(schema)
            || row.flags.contains(Flags::UNKNOWN_TOOL) != flags.contains(Flags::UNKNOWN_TOOL);
        (row.schema, row.flags) =
            (schema, row.flags.difference(Flags::INFERRED | Flags::DETACHED | Flags::UNKNOWN_TOOL) | flags);
        if needs_verdict {
            self.enqueue(index);
        }
        self.refresh(index);
    }

    /// Whether answers in this session have a schema to fit.
    pub(super) fn has_card(&self, session: u32) -> bool {
        self.given.card.is_some() || self.scopes.sessions[session as usize].card.flatten().is_some()
    }

    /// Whether any table so far has a tool with this key.
    pub(super) fn declares(&self, key: u64) -> bool {
        self.scopes.latest_tool.contains_key(&key)
    }
}

fn card_key(family: &str) -> u64 {
    hash((Role::Card, family))
}
