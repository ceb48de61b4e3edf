//! One file or pipe of a log: how far it was linked, and what it inherits from the parts before it.

use hashbrown::HashMap;

use super::{Context, notices};
use crate::formats::event::{Batch, Event, RecordMeta, RpcEvent};
use crate::source::follow::PartStart;
use crate::store::{RecordPlace, RecordRef, SourceId, Status, Store};

#[derive(Debug)]
pub struct Part {
    pub source: SourceId,
    /// The lines and bytes before the next batch.
    pub line: u32,
    pub offset: u64,
    start: PartStart,
    has_records: bool,
    /// In a rewrite, how often each record has come so far.
    seen: HashMap<u64, u32>,
    open_list: Option<OpenList>,
    /// The last record's offset in its batch's block, and where it can be read again.
    last_record: Option<(u64, RecordRef)>,
}

#[derive(Clone, Copy, Debug)]
struct OpenList {
    line: u32,
    is_page: bool,
}

impl Part {
    pub fn new(source: SourceId, start: PartStart) -> Self {
        Self {
            source,
            line: 0,
            offset: 0,
            start,
            has_records: false,
            seen: HashMap::new(),
            open_list: None,
            last_record: None,
        }
    }

    /// Says whether a record is new. `following` starts with the record's events.
    #[inline]
    pub(super) fn admit(&mut self, cx: &mut Context, meta: &RecordMeta, following: &[Event]) -> bool {
        if !std::mem::replace(&mut self.has_records, true) {
            self.begin(cx, following.first());
        }
        if meta.fingerprint == 0 {
            return true;
        }
        let count = cx.log.record_counts.entry(meta.fingerprint).or_default();
        if self.start == PartStart::Rewrite {
            let seen = self.seen.entry(meta.fingerprint).or_default();
            *seen += 1;
            if *seen <= *count {
                return false;
            }
        }
        *count += 1;
        true
    }

    fn begin(&self, cx: &mut Context, first_event: Option<&Event>) {
        if self.start == PartStart::NewRun {
            cx.sessions.forget_log(cx.log.id, &cx.store.conversations);
            cx.log.start_new_run(cx.store);
        }
        let starts_its_own_session =
            matches!(first_event, Some(Event::SessionStart { .. } | Event::Rpc(RpcEvent::Connect)));
        if starts_its_own_session && self.start != PartStart::Rewrite {
            cx.log.definitions = Default::default();
        }
    }

    /// Where a record is, and how to read it again.
    #[inline]
    pub(super) fn locate(&mut self, store: &mut Store, batch: &Batch, meta: &RecordMeta) -> RecordRef {
        let next_row = store.table().next_id();
        store.sources[self.source].continue_at(next_row, self.open_list.is_some_and(|list| list.is_page));
        let line = self.line.saturating_add(meta.line).saturating_add(1);
        let (offset, text) = (self.offset + u64::from(meta.place.offset), meta.place.text);
        let place = match self.last_record {
            _ if text.is_empty() => None,
            // Records that are inside one wrapper share its text.
            Some((last_offset, last)) if last_offset == offset => last.place,
            _ => {
                let place = match store.sources[self.source].path {
                    Some(_) => RecordPlace::InFile { offset, length: text.len() as u32, hash: meta.place.hash },
                    None => RecordPlace::Spooled(store.spool.put(batch.str(text))),
                };
                Some(store.sources.add_place(place))
            }
        };
        let record = RecordRef { source: self.source, line, place };
        self.last_record = place.map(|_| (offset, record));
        record
    }

    /// A list of records opens at this line of the batch.
    pub(super) fn open_list(&mut self, cx: &mut Context, is_page: bool, line: u32) {
        // Only a page is never inside another list.
        if is_page {
            self.report_open_list(cx);
        }
        self.open_list = Some(OpenList { line: self.line + line, is_page });
    }

    pub(super) fn close_list(&mut self) {
        self.open_list = None;
    }

    pub(super) fn report_open_list(&mut self, cx: &mut Context) {
        let Some(OpenList { line, is_page }) = self.open_list.take() else { return };
        let last_row = cx.store.rows().rev().take(1024).find(|row| row.record().source == self.source);
        let is_told = last_row.is_some_and(|row| row.status() == Status::Damaged);
        if !is_told {
            let record = RecordRef { source: self.source, line: line + 1, place: None };
            let what = if is_page { "page" } else { "list" };
            notices::damaged(cx, record, &format!("the {what} is cut off before its end, so items may be missing"));
        }
    }
}
