//! The streams in one log that have begun and not ended, and the fragments that each has had.

use std::collections::VecDeque;

use hashbrown::HashMap;

use super::RequestId;
use super::arguments_by_path::ArgumentsByPath;
use crate::formats::event::{CallShape, Content, Delta, Part};
use crate::ids::Id;
use crate::link::Origin;
use crate::schema::ToolKind;
use crate::source::MAX_RECORD;
use crate::store::RowId;
use crate::text::hash;

/// How many finished items are remembered, to recognise their late events.
const REMEMBERED_ITEMS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StreamKey(u64);

impl StreamKey {
    pub fn new(stream_group: u64, name: u64) -> Self {
        Self(hash((stream_group, name)))
    }

    /// A group of streams has one stream at a time whose events do not name it.
    pub fn unnamed(stream_group: u64) -> Self {
        Self(stream_group)
    }
}

pub struct ArrivingCall {
    pub origin: Origin,
    pub index: Option<u32>,
    pub kind: ToolKind,
    pub namespace: String,
    pub name: String,
    pub id: String,
    pub item_id: String,
    pub arguments: String,
    pub by_path: Option<ArgumentsByPath>,
    /// More values were promised for `by_path`.
    pub will_continue: bool,
    /// What stands if no arguments follow.
    pub default_arguments: String,
    pub content: Content,
    pub shape: CallShape,
    /// The service said that its block did not finish.
    pub is_incomplete: bool,
    pub is_listed: bool,
    /// `None` until it is listed, and for good if the log is repeating it.
    pub row: Option<RowId>,
}

impl ArrivingCall {
    pub fn extend(&mut self, id: &str, name: &str, arguments: &str) {
        // Some servers send the name in pieces, and others send all of it with every piece.
        if !self.is_listed && name != self.name {
            self.name.push_str(name);
        }
        if self.id.is_empty() && !self.is_listed {
            self.id = id.into();
        }
        append(&mut self.arguments, arguments);
    }
}

/// Text past a record's limit is dropped, which leaves it cut off.
fn append(text: &mut String, more: &str) {
    if text.len() < MAX_RECORD {
        text.push_str(more);
    }
}

pub struct Stream {
    pub origin: Origin,
    pub calls: Vec<ArrivingCall>,
    /// With the record where it began.
    pub text: Option<(Origin, String)>,
    /// It carries one item of a response, and not all of it.
    pub is_item: bool,
    pub choice: Option<u32>,
    /// Two of its chunks had the same ID, so a chunk with another is not its own.
    pub has_one_id: bool,
    pub is_mixed: bool,
    /// Requests from this one on came after it began.
    pub next_request: RequestId,
    open_block: Option<u32>,
    number: u64,
}

impl Stream {
    pub fn add_text(&mut self, origin: Origin, text: &str) {
        append(&mut self.text.get_or_insert_with(|| (origin, String::new())).1, text);
    }

    /// Whether an event of a stream that is made of blocks can come next in this one.
    pub fn fits(&self, delta: &Delta) -> bool {
        match delta.part {
            _ if delta.index.is_none() => true,
            Part::BlockStart => self.open_block.is_none(),
            _ => self.open_block == delta.index,
        }
    }

    /// Applies a fragment that starts no call and no text.
    pub fn apply(&mut self, delta: &Delta, text: &str) {
        let call = self.calls.iter_mut().rfind(|call| self.is_item || call.index == delta.index);
        match (delta.part, call) {
            (Part::BlockStart, _) => self.open_block = delta.index,
            (Part::BlockEnd { is_incomplete }, call) => {
                self.open_block = None;
                call.into_iter().for_each(|call| call.is_incomplete |= is_incomplete);
            }
            (Part::CallContinues(will_continue), Some(call)) => call.will_continue = will_continue,
            (Part::DiscardText, _) => self.text = None,
            (Part::Arguments, Some(call)) => append(&mut call.arguments, text),
            (Part::AllArguments, Some(call)) => call.arguments = text.into(),
            _ => {}
        }
    }

    /// The call that a fragment continues, or `None` if it starts one.
    pub fn continued_call(
        &mut self,
        id: &str,
        name: &str,
        index: Option<u32>,
        has_arguments: bool,
        mut is_whole: impl FnMut(&str) -> bool,
    ) -> Option<&mut ArrivingCall> {
        let is_at_index = |call: &ArrivingCall| index.is_none() || call.index == index;
        let current = self.calls.iter().rposition(is_at_index).filter(|_| self.choice.is_some());
        let with_id =
            self.calls.iter().rposition(|call| call.id == id && is_at_index(call)).filter(|_| self.choice.is_some());
        // A fragment with no ID and no name can only continue a call, whatever its index says.
        if current.is_none()
            && id.is_empty()
            && name.is_empty()
            && has_arguments
            && self.choice.is_some()
            && self.calls.last().is_some_and(|last| !last.name.is_empty() && !is_whole(&last.arguments))
        {
            let last = self.calls.last_mut()?;
            last.content = Content::Scattered;
            return Some(last);
        }
        // A new ID starts a call even at an old index. With neither ID nor index, a name does.
        let place = match (id, index) {
            ("", None) if !name.is_empty() => None,
            ("", _) => {
                current.filter(|known| name.is_empty() || !has_arguments || !is_whole(&self.calls[*known].arguments))
            }
            _ => with_id.or(current.filter(|_| name.is_empty())),
        };
        Some(&mut self.calls[place?])
    }
}

/// What is remembered of the streams in one group, between them.
#[derive(Default)]
struct StreamGroup {
    latest: Option<StreamKey>,
    /// How many streams have finished whose transport has not said so yet.
    awaiting_done: u32,
    /// How many streams another began in the middle of. They were abandoned, or else they are interleaved.
    interrupted: u32,
    /// The rows of those, and of the last stream that finished since.
    suspects: Vec<RowId>,
    last_rows: Vec<RowId>,
}

#[derive(Default)]
pub struct OpenStreams {
    streams: HashMap<StreamKey, Box<Stream>>,
    groups: HashMap<u64, StreamGroup>,
    finished_items: VecDeque<StreamKey>,
    opened: u64,
}

impl OpenStreams {
    pub fn open(&mut self, key: StreamKey, origin: Origin) -> &mut Stream {
        self.opened += 1;
        self.groups.entry(origin.stream_group()).or_default().latest = Some(key);
        let stream = Stream {
            origin,
            calls: Vec::new(),
            text: None,
            is_item: false,
            choice: None,
            has_one_id: false,
            is_mixed: false,
            next_request: RequestId::new(0),
            open_block: None,
            number: self.opened,
        };
        self.streams.entry(key).insert(Box::new(stream)).into_mut()
    }

    pub fn get(&self, key: StreamKey) -> Option<&Stream> {
        self.streams.get(&key).map(|stream| &**stream)
    }

    pub fn get_mut(&mut self, key: StreamKey) -> Option<&mut Stream> {
        self.streams.get_mut(&key).map(|stream| &mut **stream)
    }

    pub fn remove(&mut self, key: StreamKey) -> Option<Box<Stream>> {
        self.streams.remove(&key)
    }

    /// Forgets an item's stream, but not its name.
    pub fn finish_item(&mut self, key: StreamKey) {
        self.streams.remove(&key);
        self.finished_items.truncate(REMEMBERED_ITEMS);
        self.finished_items.push_front(key);
    }

    pub fn is_finished_item(&self, key: StreamKey) -> bool {
        self.finished_items.contains(&key)
    }

    /// Puts back a stream that was taken out for a change, as the latest in its group.
    pub fn put_back(&mut self, stream_group: u64, key: StreamKey, stream: Box<Stream>) {
        self.streams.insert(key, stream);
        self.groups.entry(stream_group).or_default().latest = Some(key);
    }

    /// The stream that last had an event in a group of streams, if it is still open.
    pub fn latest(&self, stream_group: u64) -> Option<(StreamKey, &Stream)> {
        let key = self.groups.get(&stream_group)?.latest?;
        Some((key, self.get(key)?))
    }

    /// Oldest first.
    pub fn keys(&self, wanted: impl Fn(&Stream) -> bool) -> Vec<StreamKey> {
        let mut keys: Vec<StreamKey> =
            self.streams.iter().filter(|(_, stream)| wanted(stream)).map(|(key, _)| *key).collect();
        keys.sort_by_key(|key| self.streams[key].number);
        keys
    }

    pub fn note_finish(&mut self, stream_group: u64, rows: Vec<RowId>) {
        let stream_group = self.groups.entry(stream_group).or_default();
        stream_group.awaiting_done += 1;
        stream_group.last_rows = rows;
    }

    /// The stream that the transport's end marker closes. One that has finished already takes the marker first.
    pub fn take_done(&mut self, id: u64) -> Option<StreamKey> {
        let stream_group = self.groups.get_mut(&id)?;
        let key = stream_group.latest.filter(|_| stream_group.awaiting_done == 0);
        stream_group.awaiting_done = stream_group.awaiting_done.saturating_sub(1);
        if stream_group.interrupted + stream_group.awaiting_done == 0
            && (key.is_some() || stream_group.latest.is_none_or(|key| !self.streams.contains_key(&key)))
        {
            self.groups.remove(&id);
        }
        key
    }

    pub fn forget_group(&mut self, stream_group: u64) {
        self.groups.remove(&stream_group);
    }

    pub fn note_interruption(&mut self, stream_group: u64, rows: Vec<RowId>) {
        let stream_group = self.groups.entry(stream_group).or_default();
        stream_group.interrupted += 1;
        stream_group.suspects.extend(rows);
        stream_group.last_rows.clear();
    }

    /// An interrupted stream has shown its end.
    pub fn end_interruption(&mut self, stream_group: u64) {
        self.groups
            .entry(stream_group)
            .and_modify(|stream_group| stream_group.interrupted = stream_group.interrupted.saturating_sub(1));
    }

    /// The rows that may hold another stream's fragments, if any stream in the group was interrupted.
    pub fn take_suspects(&mut self, stream_group: u64) -> Option<Vec<RowId>> {
        let stream_group = self.groups.get_mut(&stream_group).filter(|stream_group| stream_group.interrupted > 0)?;
        Some(stream_group.suspects.drain(..).chain(stream_group.last_rows.drain(..)).collect())
    }
}
