//! Makes one row of each call and answer, however often the log shows it.

use hashbrown::HashMap;

use super::link::{Context, Setting};
use super::lookup::Lookup;
use super::row::{Flags, Row, Status};
use super::{Check, NONE, Store};
use crate::formats::digest_of_text;
use crate::formats::event::{Batch, Call, Event, Origin, Standing, State, Target};
use crate::json::Tape;
use crate::schema::{Role, tool_key};
use crate::text::hash;

#[derive(Default)]
pub(super) struct Index {
    /// The newest row with each call ID. Nearly always it is the only one.
    pub newest: Lookup,
    /// The other rows with an ID, and those with none, by identity, both alone and with their turn.
    others: Lookup,
    /// Calls by their place in a response, and answers by their key.
    pub keyed: Lookup,
    /// The last call of each tool in each conversation, and its response.
    chains: HashMap<u64, (u32, u64)>,
    /// The row of the last call that was seen, new or not.
    pub last: Option<u32>,
}

/// A call's facts, with its texts at hand.
#[derive(Clone, Copy)]
pub(super) struct Sighting<'a> {
    pub check: u32,
    pub id: &'a str,
    pub arguments: &'a str,
    pub digest: Option<u64>,
    pub origin: Origin,
    pub state: State,
    pub response: u64,
}

/// Equal for calls with the same ID, tool and arguments.
fn identity(id: &str, check: u32, digest: Option<u64>, arguments: &str) -> u64 {
    hash((id, check, digest.unwrap_or_else(|| digest_of_text(arguments, &mut Tape::default()))))
}

impl Sighting<'_> {
    fn identity(&self) -> u64 {
        self.identity_as(self.id)
    }

    fn identity_as(&self, id: &str) -> u64 {
        identity(id, self.check, self.digest, self.arguments)
    }

    fn flags(&self) -> Flags {
        let by_origin = match self.origin {
            Origin::Asked => Flags::ASKED,
            Origin::History => Flags::REPLAYED,
            Origin::Item | Origin::Response(_) if self.response == 0 => Flags::UNPLACED,
            _ => Flags::empty(),
        };
        by_origin
            | match self.state {
                State::Whole => Flags::empty(),
                State::Provisional => Flags::PROVISIONAL,
                State::CutOff => Flags::CUT_OFF,
                State::FreeText => Flags::FREE_TEXT,
            }
    }
}

impl Store {
    pub(super) fn check(&mut self, role: Role, qualifier: &str, name: &str) -> u32 {
        let key = tool_key(role, qualifier, name);
        *self.check_by_key.entry(key).or_insert_with(|| {
            let keys = [key, if role == Role::Function { tool_key(role, "", name) } else { key }];
            let given = self.given.schema_for(role, qualifier, name);
            self.checks.push(Check {
                role,
                qualifier: qualifier.into(),
                name: name.into(),
                given,
                rows: Vec::new(),
                keys,
                examples: Vec::new(),
                gate_cursor: 0,
            });
            self.checks.len() as u32 - 1
        })
    }

    /// Each new call's lookup misses the cache. Made together beforehand, the misses overlap.
    pub(super) fn warm_lookups(&self, batch: &Batch) {
        let keys: Vec<u64> = batch
            .events
            .iter()
            .filter_map(|event| if let Event::Call(call) = event { Some(hash(batch.str(call.id))) } else { None })
            .collect();
        std::hint::black_box(keys.iter().filter(|key| self.calls.newest.get(**key).is_some()).count());
    }

    pub(super) fn sighting<'a>(&mut self, context: &Context<'a>, call: &Call) -> Sighting<'a> {
        let Target { role, qualifier, name } = call.target;
        let check = self.check(role, context.str(qualifier), context.str(name));
        let (id, arguments) = (context.str(call.id), context.str(call.arguments));
        Sighting {
            check,
            id,
            arguments,
            digest: call.digest,
            origin: call.origin,
            state: call.state,
            response: call.response,
        }
    }

    pub(super) fn call(&mut self, setting: Setting, call: &Sighting) {
        let index = match self.find(setting.turn, call) {
            Some(index) => self.see_again(index, call),
            None => {
                let index = self.add_call(setting, call, Flags::empty());
                self.register(index, call);
                index
            }
        };
        self.calls.last = Some(index);
        self.note_in_history(index, call);
    }

    /// The row that this is another sighting of.
    fn find(&self, turn: u32, call: &Sighting) -> Option<u32> {
        let newest = || self.calls.newest.get(hash(call.id));
        let is_same = |index: &u32| match &self.rows[*index] {
            row if row.identity == 0 && row.check == call.check && self.spool.get(row.text) == call.arguments => {
                self.spool.get(row.call_id) == call.id
            }
            _ => self.identity_of(*index) == call.identity(),
        };
        match call.origin {
            Origin::Item | Origin::Asked => match newest() {
                Some(index) if is_same(&index) && self.rows[index].turn == turn => Some(index),
                None if !call.id.is_empty() => None,
                _ => self.calls.others.get(hash((call.identity(), turn))),
            },
            Origin::Response(key) => {
                let has = |index: &u32, flags: Flags| self.rows[*index].flags.intersects(flags);
                let is_open = |index: &u32| {
                    has(index, Flags::ARRIVING | Flags::PROVISIONAL)
                        || (has(index, Flags::CUT_OFF) && call.state == State::CutOff)
                };
                // An approval request and its call have the same arguments under different IDs.
                let is_approved = |index: &u32| {
                    self.checks[call.check as usize].role == Role::Mcp
                        && self.identity_of(*index) == call.identity_as(&self.spool.get(self.rows[*index].call_id))
                };
                let placed =
                    self.calls.keyed.get(key).filter(|index| is_same(index) || is_open(index) || is_approved(index));
                // A history, or an item saved alone, can show a call before its response does.
                let is_unplaced = |index: &u32| {
                    has(index, Flags::REPLAYED)
                        || (has(index, Flags::UNPLACED) && call.response != 0 && self.rows[*index].result.is_none())
                };
                placed
                    .or_else(|| self.calls.keyed.get(hash((key, call.identity()))))
                    .or_else(|| newest().filter(is_same).filter(is_unplaced))
            }
            Origin::History => {
                let other = |identity| self.calls.others.get(identity);
                let by_id = newest().filter(is_same).or_else(|| other(call.identity()));
                by_id.or_else(|| if call.id.is_empty() { other(!call.identity()) } else { other(call.identity_as("")) })
            }
            Origin::New | Origin::Request(_) => None,
        }
    }

    fn see_again(&mut self, index: u32, call: &Sighting) -> u32 {
        let flags = self.rows[index].flags;
        self.rows[index].flags.set(Flags::UNPLACED, flags.contains(Flags::UNPLACED) && call.response == 0);
        match call.origin {
            Origin::Response(_) if flags.intersects(Flags::ARRIVING | Flags::PROVISIONAL) => self.complete(index, call),
            Origin::Response(key) if flags.contains(Flags::REPLAYED) => {
                self.rows[index].flags.remove(Flags::REPLAYED);
                self.calls.keyed.insert(key, index);
                self.bind(index, false);
            }
            // This copy is the one that the host got, and its record has the table that it was made under.
            Origin::Asked if !flags.contains(Flags::ASKED) => {
                self.rows[index].flags.insert(Flags::ASKED);
                self.set_text(index, call.arguments);
                self.bind(index, false);
            }
            _ => {}
        }
        index
    }

    fn set_text(&mut self, index: u32, text: &str) {
        if self.spool.get(self.rows[index].text) != text {
            self.rows[index].text = self.spool.put(text);
            self.enqueue(index);
        }
    }

    /// Gives an arriving or provisional row its arguments.
    pub(super) fn complete(&mut self, index: u32, call: &Sighting) {
        let row = &mut self.rows[index];
        row.flags = row.flags.difference(Flags::ARRIVING | Flags::PROVISIONAL) | call.flags();
        self.set_text(index, call.arguments);
        self.enqueue(index);
        self.register(index, call);
    }

    pub(super) fn add_call(&mut self, setting: Setting, call: &Sighting, flags: Flags) -> u32 {
        let index = self.add_row(setting, call.check, call.id, call.arguments, call.flags() | flags);
        let session = &mut self.scopes.sessions[setting.session as usize];
        session.first_call.get_or_insert(index);
        self.chain(index, call.response);
        if let Origin::Response(key) = call.origin {
            // Two calls that claim one place and differ are both kept.
            let key = if self.calls.keyed.get(key).is_some() { hash((key, call.identity())) } else { key };
            self.calls.keyed.insert(key, index);
        }
        if let Origin::Request(key) = call.origin {
            self.await_keyed_reply(index, key);
        } else if !call.id.is_empty() {
            let id = hash(call.id);
            if let Some(older) = self.calls.newest.insert(id, index) {
                self.index_by_identity(older);
                self.displace(older, id);
            }
            self.claim_early(index, id);
        }
        index
    }

    /// Makes a row findable by its arguments, once they are known.
    fn register(&mut self, index: u32, call: &Sighting) {
        self.rows[index].identity = call.digest.map_or(0, |_| call.identity());
        let is_response = matches!(call.origin, Origin::Response(_) | Origin::New);
        let is_displaced = || is_response && self.calls.newest.get(hash(call.id)) != Some(index);
        if !matches!(call.origin, Origin::Request(_)) && (call.id.is_empty() || is_displaced()) {
            self.index_by_identity(index);
        }
        // A client may replay a call without its ID.
        if is_response && !call.id.is_empty() {
            self.calls.others.insert(!call.identity_as(""), index);
        }
    }

    fn index_by_identity(&mut self, index: u32) {
        let identity = self.identity_of(index);
        self.calls.others.insert(identity, index);
        self.calls.others.insert(hash((identity, self.rows[index].turn)), index);
    }

    fn identity_of(&self, index: u32) -> u64 {
        match &self.rows[index] {
            row if row.identity == 0 => {
                identity(&self.spool.get(row.call_id), row.check, None, &self.spool.get(row.text))
            }
            row => row.identity,
        }
    }

    fn add_row(&mut self, setting: Setting, check: u32, id: &str, text: &str, mut flags: Flags) -> u32 {
        let session = &self.scopes.sessions[setting.session as usize];
        let time = setting.time.or(session.time).or(self.sources[setting.record.source as usize].time);
        flags.set(Flags::HAS_ASKING_LIST, setting.has_asking_list);
        let row = Row {
            flags,
            check,
            session: setting.session,
            turn: setting.turn,
            model: session.model.unwrap_or(NONE),
            prompt: session.prompt.unwrap_or(NONE),
            time: time.and_then(|time| u32::try_from(time / 1000).ok()).unwrap_or(0),
            call_id: self.spool.put(id),
            ..Row::new(Status::Arriving, setting.record, self.spool.put(text))
        };
        let index = self.push(row);
        self.checks[check as usize].rows.push(index);
        self.sources[setting.record.source as usize].has_rows = true;
        self.scopes.sessions[setting.session as usize].last_row = Some(index);
        if let Some(turn) = self.scopes.turns.get_mut(setting.turn as usize) {
            turn.first_row = turn.first_row.min(index);
        }
        self.note_stray(index);
        self.enqueue(index);
        self.bind(index, false);
        index
    }

    fn chain(&mut self, index: u32, response: u64) {
        let row = &mut self.rows[index];
        let conversation = hash((row.session, self.scopes.sessions[row.session as usize].thread, row.check));
        if let Some((previous, its_response)) = self.calls.chains.insert(conversation, (index, response)) {
            row.previous = previous;
            row.flags.set(Flags::PARALLEL, response != 0 && response == its_response);
            self.rows[previous].next = index;
        }
    }

    pub(super) fn answer(&mut self, setting: Setting, key: u64, text: &str, standing: Standing) {
        let is_subagent = self.scopes.turns.get(setting.turn as usize).is_some_and(|turn| turn.is_subagent);
        if is_subagent || (standing == Standing::CutOff && !self.has_card(setting.session)) {
            return;
        }
        if standing == Standing::Tentative {
            self.scopes.unsettled.insert(setting.session);
            return self.scopes.sessions[setting.session as usize].tentative.push((setting, key, text.into()));
        }
        // Text that more text follows was leading up to it.
        self.retract(setting.session);
        let next = self.len() as u32;
        if key == 0 || self.calls.keyed.insert_new(hash((key, setting.turn)), next) {
            let check = self.check(Role::Card, "", "card");
            let index = self.add_row(setting, check, "", text, Flags::empty());
            self.chain(index, 0);
        }
    }

    /// Takes back the answers of a turn that turns out to be a subagent's.
    pub(super) fn withdraw_answers(&mut self, turn: u32) {
        for index in self.scopes.turns[turn as usize].first_row..self.len() as u32 {
            if self.rows[index].turn == turn && self.row(index as usize).is_card() {
                let row = &mut self.rows[index];
                self.flips.settle(usize::from(row.flags.contains(Flags::REJUDGING)));
                let check = &mut self.checks[row.check as usize];
                check.rows.remove(check.rows.partition_point(|other| *other < index));
                check.gate_cursor = check.gate_cursor.saturating_sub(1);
                *row = Row {
                    status: row.status,
                    version: row.version.wrapping_add(1),
                    ..Row::new(Status::Aside, row.record, row.text)
                };
                self.set_status(index, Status::Aside);
            }
        }
    }

    pub(super) fn retract(&mut self, session: u32) {
        self.scopes.sessions[session as usize].tentative.clear();
    }

    pub(super) fn settle(&mut self, session: u32) {
        for (setting, key, text) in std::mem::take(&mut self.scopes.sessions[session as usize].tentative) {
            self.answer(setting, key, &text, Standing::Final);
        }
    }

    pub(super) fn settle_all(&mut self, source: u32) {
        let is_of_source = |session: &u32| {
            self.scopes.sessions[*session as usize]
                .tentative
                .iter()
                .all(|(setting, ..)| setting.record.source == source)
        };
        let mut sessions: Vec<u32> = self.scopes.unsettled.extract_if(is_of_source).collect();
        sessions.sort_unstable();
        sessions.into_iter().for_each(|session| self.settle(session));
    }
}
