//! Links events into rows: which records are the same call, which result answers it, which conversation
//! it belongs to, and which schema was in force. It knows no API's shape.
//!
//! The state is in small types that know nothing of each other. The functions that
//! combine them take a [`Context`], which gives them one log and no way to reach another.
//!
//! | file | decides |
//! | --- | --- |
//! | `origin` | Which session and turn a record belongs to |
//! | `calls`, `answers` | Whether a call or an answer is new |
//! | `results`, `rpc` | Which call a result answers |
//! | `responses` | Which request a response answers |
//! | `requests`, `replays` | Which conversation a request continues, and which earlier calls it replays |
//! | `history_faults` | Which calls and results a request leaves unpaired or apart |
//! | `schemas` | Which schema a row gets |
//! | `streams` | What streamed fragments add up to |
//! | `spans` | Which spans of a trace show the same call |

mod answers;
mod calls;
mod history_faults;
mod notices;
mod origin;
mod part;
mod replays;
mod requests;
mod responses;
mod results;
mod rpc;
mod schemas;
mod spans;
mod state;
mod streams;

use crate::formats::event::{Batch, Event, TextRange};
use crate::ids::IdVec;
use crate::json::Tape;
use crate::store::{LogId, RecordRef, RowId, Store};
use origin::Origin;
pub use part::Part;
use state::{Exchanges, Log, Sessions, Traces};

#[derive(Default)]
pub struct Linker {
    /// A log's state is made when its first record comes, and dropped when it ends.
    logs: IdVec<LogId, Option<Box<Log>>>,
    sessions: Sessions,
    exchanges: Exchanges,
    traces: Traces,
    tape: Tape,
}

/// All that linking one log's record may touch. Only session, turn, batch and trace IDs lead out of the log.
struct Context<'a> {
    store: &'a mut Store,
    log: &'a mut Log,
    sessions: &'a mut Sessions,
    exchanges: &'a mut Exchanges,
    traces: &'a mut Traces,
    /// Memory to reuse when arguments are compared by value.
    tape: &'a mut Tape,
}

/// The record whose events are being linked.
struct Record<'a> {
    batch: &'a Batch,
    origin: Origin,
    /// Rows from this one on were made by this record, and those in `claimed` were matched by it.
    /// Two calls in one record are two calls, so neither kind can be matched again.
    first_row: RowId,
    claimed: Vec<RowId>,
    last_call: Option<RowId>,
}

impl<'a> Record<'a> {
    #[inline]
    fn str(&self, range: TextRange) -> &'a str {
        self.batch.str(range)
    }
}

impl Linker {
    pub fn add_log(&mut self) -> LogId {
        self.logs.push(None)
    }

    fn context<'a>(&'a mut self, store: &'a mut Store, id: LogId) -> Context<'a> {
        let log = self.logs[id].get_or_insert_with(|| Box::new(Log::new(id, store)));
        Context {
            store,
            log,
            sessions: &mut self.sessions,
            exchanges: &mut self.exchanges,
            traces: &mut self.traces,
            tape: &mut self.tape,
        }
    }

    /// Links a batch's events, which follow those of the part's last batch.
    pub fn link(&mut self, store: &mut Store, part: &mut Part, batch: &Batch) {
        store.sources[part.source].counts.add(batch.counts);
        store.revision += 1;
        let log = store.sources[part.source].log;
        let cx = &mut self.context(store, log);
        let mut record: Option<Record> = None;
        for (position, event) in batch.events.iter().enumerate() {
            match (event, &mut record) {
                (Event::Record(meta), _) => {
                    cx.log.follows_bare_rpc = false;
                    record = part.admit(cx, meta, &batch.events[position + 1..]).then(|| {
                        let place = part.locate(cx.store, batch, meta);
                        let first_row = cx.store.table().next_id();
                        Record {
                            batch,
                            origin: origin::of(cx, batch, meta, place),
                            first_row,
                            claimed: Vec::new(),
                            last_call: None,
                        }
                    });
                }
                (Event::ListOpen { is_page, line }, _) => part.open_list(cx, *is_page, *line),
                (Event::BareRpcMessage, _) => cx.log.follows_bare_rpc = true,
                (Event::PlainLine { line, text }, _) if cx.log.follows_bare_rpc => {
                    let place = RecordRef { source: part.source, line: part.line + line + 1, place: None };
                    notices::plain_line_on_connection(cx, place, batch.str(*text));
                }
                (Event::ListClose, _) => part.close_list(),
                (_, Some(record)) => apply(cx, record, event),
                (_, None) => {}
            }
        }
    }

    /// Links some of the spans that the part's log has given so far, in time order. Says whether more are waiting.
    pub fn link_spans(&mut self, store: &mut Store, part: &Part) -> bool {
        /// The screen cannot answer a key while the store is locked.
        const AT_ONCE: usize = 512;
        let log = store.sources[part.source].log;
        store.revision += 1;
        spans::link_waiting(&mut self.context(store, log), AT_ONCE)
    }

    /// Whether the part's log has spans that wait for [`Self::link_spans`].
    pub fn has_spans(&self, store: &Store, part: &Part) -> bool {
        self.logs[store.sources[part.source].log].as_ref().is_some_and(|log| !log.waiting_spans.is_empty())
    }

    /// The part has no more records.
    pub fn finish_part(&mut self, store: &mut Store, part: &mut Part) {
        let log = store.sources[part.source].log;
        part.report_open_list(&mut self.context(store, log));
        store.revision += 1;
    }

    /// The log's writer is gone, so a stream that it left open was cut off.
    pub fn finish_writing(&mut self, store: &mut Store, log: LogId) {
        streams::close_all(&mut self.context(store, log));
        store.revision += 1;
    }

    /// The log will get no more parts.
    pub fn finish_log(&mut self, store: &mut Store, log: LogId) {
        self.finish_writing(store, log);
        self.logs[log] = None;
    }

    /// Reports a fault in reading a part, at the line that it reached.
    pub fn report_damage(&mut self, store: &mut Store, part: &Part, why: &str) {
        let log = store.sources[part.source].log;
        let record = RecordRef { source: part.source, line: part.line + 1, place: None };
        notices::damaged(&mut self.context(store, log), record, why);
        store.revision += 1;
    }
}

#[inline]
fn apply(cx: &mut Context, record: &mut Record, event: &Event) {
    match event {
        Event::SessionStart { agent } => origin::start_session(cx, &record.origin, record.str(*agent)),
        Event::Turn { is_subagent, has_ended } => origin::update_turn(cx, &record.origin, *is_subagent, *has_ended),
        Event::Tools(update) => schemas::update(cx, &record.origin, update),
        Event::UserMessage(text) => {
            answers::confirm(cx, &record.origin);
            origin::add_user_message(cx, &record.origin, record.str(*text));
        }
        Event::SystemPrompt(text) => {
            cx.store.add_system_prompt(record.origin.conversation, record.origin.nearest_time, record.str(*text))
        }
        Event::Commentary(text) => answers::add_commentary(cx, &record.origin, record.str(*text)),
        Event::Tokens(name, tokens) => responses::add_tokens(cx, &record.origin, *name, *tokens),
        Event::Request(request) => requests::link(cx, record, request),
        Event::Response(response) => responses::begin(cx, &mut record.origin, response),
        Event::ResumeResponse => responses::resume(cx, &mut record.origin),
        Event::Call(call) => record.last_call = Some(calls::link(cx, record, call)),
        Event::CallOrRepeat(call) => record.last_call = Some(calls::link_unless_id_is_known(cx, record, call)),
        Event::HostCopy(call) => record.last_call = Some(calls::link_host_copy(cx, record, call)),
        Event::Result(result) => results::link(cx, record, result),
        Event::Answer(answer) => answers::link(cx, record, answer),
        Event::ConfirmAnswer => answers::confirm(cx, &record.origin),
        Event::DiscardAnswer => answers::discard(cx, &record.origin),
        Event::Stream(event) => streams::link(cx, record, event),
        Event::Span(span) => spans::add_span(cx, record, span),
        Event::Rpc(event) => rpc::link(cx, record, event),
        Event::HostGate { tool, call_id, execute } => {
            results::link_host_gate(cx, &record.origin, record.str(*tool), record.str(*call_id), *execute)
        }
        Event::ServiceError { key, text } => notices::service_error(cx, &record.origin, *key, record.str(*text)),
        Event::Damaged(why) => notices::damaged(cx, record.origin.record, record.str(*why)),
        Event::UnreadCall { digest } => notices::unread_call(cx, record.origin.record, *digest),
        Event::ExampleMention(text) => {
            cx.store.examples.note_mentions(record.origin.conversation, record.str(*text), record.first_row)
        }
        Event::Record(_)
        | Event::BareRpcMessage
        | Event::PlainLine { .. }
        | Event::ListOpen { .. }
        | Event::ListClose => {}
    }
}
