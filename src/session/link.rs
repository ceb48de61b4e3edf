//! Applies a batch of events, in the log's order.

use hashbrown::{HashMap, HashSet};

use super::row::{RecordRef, Row, Status};
use super::streams::Streams;
use super::{NONE, Store};
use crate::formats::event::{Batch, Ending, Event, Head, Span};

/// What linking remembers of one life of one log.
#[derive(Debug, Default)]
pub struct Reading {
    pub source: u32,
    /// The lines and bytes before the next batch.
    pub line: u32,
    pub offset: u64,
    /// Whether it may be a rewritten or copied log. `None` until its first record tells.
    repeats: Option<bool>,
    seen: HashMap<u64, u32>,
    /// The line where the open page began.
    page: Option<u32>,
    pub(super) streams: Streams,
}

impl Reading {
    pub fn new(source: u32, may_repeat: bool) -> Self {
        Self { source, repeats: (!may_repeat).then_some(false), ..Self::default() }
    }
}

/// Consecutive rows that are all in time order, or all in its reverse.
#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub start: u32,
    source: u32,
    is_page: bool,
    /// Signs of time order, less signs of the reverse.
    votes: i32,
}

impl Run {
    pub fn is_reversed(self) -> bool {
        self.votes < 0 || (self.is_page && self.votes == 0)
    }
}

#[derive(Default)]
pub(super) struct State {
    pub runs: Vec<Run>,
    /// How often each record that has no ID of its own was read.
    counts: HashMap<u64, u32>,
    notices: HashSet<u64>,
    /// Numbers the records, to tell what one of them declared from what was there before.
    pub serial: u64,
}

/// The record whose events are being applied.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub batch: &'a Batch,
    pub head: &'a Head,
    pub record: RecordRef,
    pub session: u32,
    pub turn: u32,
}

impl<'a> Context<'a> {
    #[inline]
    pub fn str(&self, span: Span) -> &'a str {
        self.batch.str(span)
    }
}

/// What a row takes from the record that began it. It outlives the batch.
#[derive(Clone, Copy, Debug)]
pub(super) struct Setting {
    pub record: RecordRef,
    pub session: u32,
    pub turn: u32,
    pub time: Option<i64>,
    pub has_asking_list: bool,
}

impl Context<'_> {
    pub fn setting(&self) -> Setting {
        Setting {
            record: self.record,
            session: self.session,
            turn: self.turn,
            time: self.head.time,
            has_asking_list: self.head.has_asking_list,
        }
    }
}

impl Store {
    pub fn link(&mut self, batch: &Batch, reading: &mut Reading) {
        let tally = &mut self.sources[reading.source as usize].tally;
        tally.known += batch.tally.known;
        tally.unknown += batch.tally.unknown;
        tally.text_lines += batch.tally.text_lines;
        tally.hint = tally.hint.or(batch.tally.hint);
        self.revision += 1;

        self.warm_lookups(batch);
        let mut context: Option<(Context, bool)> = None;
        for event in &batch.events {
            match (event, &context) {
                (Event::Head(head), _) => {
                    let is_repeat = head.once != 0 && self.is_repeat(head.once, reading);
                    let record = self.record_of(batch, head, context.map(|(context, _)| context), reading);
                    self.link.serial += 1;
                    self.continue_run(reading);
                    let (session, turn) = self.enter(batch, head, reading.source);
                    context = Some((Context { batch, head, record, session, turn }, is_repeat));
                }
                (Event::Page { open, line }, _) => {
                    let unclosed = std::mem::replace(&mut reading.page, open.then_some(reading.line + line));
                    self.report_unclosed(unclosed.filter(|_| *open), reading);
                }
                (_, Some((context, is_repeat))) => self.apply(event, context, *is_repeat, reading),
                (_, None) => {}
            }
        }
    }

    fn apply(&mut self, event: &Event, context: &Context, is_repeat: bool, reading: &mut Reading) {
        match *event {
            Event::Agent(agent) => self.set_agent(context.session, context.str(agent)),
            Event::Tools(table, cover) => self.declare(context, table, cover),
            Event::Card(schema) => self.declare_card(context, schema),
            Event::History { thread } => self.begin_history(context.session, thread),
            Event::Turn { subagent, ended } => self.update_turn(context.turn, subagent, ended),
            _ if is_repeat => {}
            Event::Prompt(text) => {
                self.settle(context.session);
                self.prompt(context, context.str(text));
            }
            Event::Call(call) => {
                self.finish_stream_of(context.str(call.id), call.origin, reading);
                let call = self.sighting(context, &call);
                self.call(context.setting(), &call);
            }
            Event::Reply(reply) => self.reply(context, &reply),
            Event::Answer(answer) => {
                self.answer(context.setting(), answer.key, context.str(answer.text), answer.standing)
            }
            Event::Settle => self.settle(context.session),
            Event::Retract => self.retract(context.session),
            Event::StreamOpen { stream, response } => self.open_stream(stream, response, reading),
            Event::Piece(piece) => self.piece(context, &piece, reading),
            Event::StreamClose { stream, ending } => self.close_stream(stream, ending, reading),
            Event::Abandon(key) => self.abandon(key, context.session),
            Event::HostGate { check, call_id, execute } => {
                self.host_gate(context.str(check), context.str(call_id), execute)
            }
            Event::Notice { damaged, key, text } => {
                if key == 0 || self.link.notices.insert(key) {
                    let row = self.notice(context.record, damaged, context.str(text));
                    (self.rows[row].session, self.rows[row].turn) =
                        (if damaged { NONE } else { context.session }, context.turn);
                }
            }
            Event::Head(_) | Event::Page { .. } => {}
        }
    }

    /// The log has ended, so what it left open stays as it is.
    pub fn finish(&mut self, reading: &mut Reading) {
        for stream in reading.streams.in_order() {
            self.close_stream(Some(stream), Ending::CutOff, reading);
        }
        self.settle_all(reading.source);
        let unclosed = reading.page.take();
        self.report_unclosed(unclosed, reading);
        self.revision += 1;
    }

    /// Reports a fault in reading a log at the line that it reached.
    pub fn report_damage(&mut self, reading: &Reading, why: &str) {
        self.notice(RecordRef { source: reading.source, line: reading.line + 1, ..RecordRef::default() }, true, why);
        self.revision += 1;
    }

    fn report_unclosed(&mut self, page: Option<u32>, reading: &Reading) {
        let is_told = self.rows().next_back().is_some_and(|row| row.status() == Status::Damaged);
        if let (Some(line), false) = (page, is_told) {
            let record = RecordRef { source: reading.source, line: line + 1, ..RecordRef::default() };
            self.notice(record, true, "the page is cut off before its end, so items may be missing");
        }
    }

    fn notice(&mut self, record: RecordRef, damaged: bool, text: &str) -> u32 {
        self.sources[record.source as usize].damaged += usize::from(damaged);
        let row = Row::new(if damaged { Status::Damaged } else { Status::Error }, record, self.spool.put(text));
        self.push(row)
    }

    /// A log that starts with a record that was read before is a rewrite or a copy. In it, each
    /// record is a repeat for as many times as it was read.
    fn is_repeat(&mut self, record: u64, reading: &mut Reading) -> bool {
        let count = self.link.counts.entry(record).or_default();
        if *reading.repeats.get_or_insert(*count > 0) {
            let seen = reading.seen.entry(record).or_default();
            *seen += 1;
            if *seen <= *count {
                return true;
            }
        }
        *count += 1;
        false
    }

    fn record_of(&mut self, batch: &Batch, head: &Head, last: Option<Context>, reading: &Reading) -> RecordRef {
        let (place, line) = (head.place, reading.line.saturating_add(head.line).saturating_add(1));
        let record = RecordRef {
            source: reading.source,
            line,
            offset: reading.offset + u64::from(place.offset),
            length: place.text.len() as u32,
            hash: place.hash,
        };
        match last {
            _ if record.length == 0 || self.sources[reading.source as usize].path.is_some() => record,
            Some(last) if last.head.place.offset == place.offset && last.record.length > 0 => {
                RecordRef { line, ..last.record }
            }
            _ => {
                let text = self.spool.put(batch.str(place.text));
                RecordRef { offset: u64::from(text.chunk) << 32 | u64::from(text.start), ..record }
            }
        }
    }

    fn continue_run(&mut self, reading: &Reading) {
        let run = Run { start: self.len() as u32, source: reading.source, is_page: reading.page.is_some(), votes: 0 };
        if self.link.runs.last().is_none_or(|last| (last.source, last.is_page) != (run.source, run.is_page)) {
            self.link.runs.push(run);
        }
    }

    /// Notes that something came after what it follows in time, or before.
    pub(super) fn vote(&mut self, in_order: bool, only_in_page: bool) {
        if let Some(run) = self.link.runs.last_mut().filter(|run| run.is_page || !only_in_page) {
            run.votes = run.votes.saturating_add(if in_order { 1 } else { -1 });
        }
    }
}
