//! Puts streamed calls and answers together from their pieces.

use hashbrown::HashMap;

use super::Store;
use super::calls::Sighting;
use super::link::{Context, Reading, Setting};
use super::row::Flags;
use crate::formats::event::{Call, Ending, Origin, Part, Piece, Standing, State, call_key};
use crate::formats::{answer_key, digest_of_text};
use crate::json::Tape;
use crate::schema::Role;
use crate::source::MAX_RECORD;
use crate::text::hash;

#[derive(Debug, Default)]
pub(super) struct Streams {
    open: HashMap<u64, Stream>,
    /// The stream of each call that is arriving, by its ID.
    by_call: HashMap<u64, u64>,
    latest: u64,
    opened: u64,
    /// The stream that was last opened by name, and its response, which goes on after a block is cut off.
    named: (u64, u64),
}

#[derive(Debug, Default)]
struct Stream {
    number: u64,
    response: u64,
    calls: Vec<Arriving>,
    text: Option<(Setting, String)>,
}

#[derive(Debug)]
struct Arriving {
    slot: Option<u64>,
    /// `None` if it must be whole before it can be told from a call that the log has shown.
    row: Option<u32>,
    setting: Setting,
    check: u32,
    id: String,
    origin: Origin,
    state: State,
    arguments: String,
    /// What stands if no arguments follow.
    default: String,
}

impl Streams {
    pub fn in_order(&self) -> Vec<u64> {
        let mut keys: Vec<u64> = self.open.keys().copied().collect();
        keys.sort_by_key(|key| self.open[key].number);
        keys
    }

    fn get(&mut self, key: u64, response: u64) -> &mut Stream {
        let response = if self.named.0 == key { self.named.1 } else { response };
        (self.latest, self.opened) = (key, self.opened + 1);
        self.open.entry(key).or_insert_with(|| Stream { number: self.opened, response, ..Stream::default() })
    }
}

/// Text past a record's limit is dropped, which leaves the call cut off.
fn append(text: &mut String, more: &str) {
    if text.len() < MAX_RECORD {
        text.push_str(more);
    }
}

impl Store {
    pub(super) fn open_stream(&mut self, key: u64, response: u64, reading: &mut Reading) {
        self.close_stream(Some(key), Ending::CutOff, reading);
        reading.streams.named = (key, response);
        reading.streams.get(key, response);
    }

    pub(super) fn piece(&mut self, context: &Context, piece: &Piece, reading: &mut Reading) {
        // Some servers give each chunk an ID of its own. A nameless piece cannot begin a stream.
        let is_stray = matches!(piece.part, Part::Call(call) if call.id.is_empty() && call.target.name.is_empty())
            && !reading.streams.open.contains_key(&piece.stream);
        let piece = &Piece { stream: if is_stray { reading.streams.latest } else { piece.stream }, ..*piece };
        let stream = reading.streams.get(piece.stream, piece.response);
        let text = context.str(piece.text);
        let current = stream.calls.iter().rposition(|call| piece.slot.is_none() || call.slot == piece.slot);
        match (piece.part, current) {
            (Part::Text, _) => {
                append(&mut stream.text.get_or_insert_with(|| (context.setting(), String::new())).1, text)
            }
            (Part::NewText, _) => stream.text = None,
            (Part::Arguments, Some(call)) => append(&mut stream.calls[call].arguments, text),
            (Part::AllArguments, Some(call)) => stream.calls[call].arguments = text.into(),
            (Part::Arguments | Part::AllArguments, None) => {}
            (Part::Call(call), _) => {
                let (id, name) = (context.str(call.id), context.str(call.target.name));
                let by_id = stream
                    .calls
                    .iter()
                    .rposition(|known| known.id == id && (piece.slot.is_none() || known.slot == piece.slot));
                // A new ID starts a call even in an old slot. With neither ID nor slot, a name does.
                let continued = match (id, piece.slot) {
                    ("", None) if !name.is_empty() => None,
                    ("", _) => current.filter(|known| {
                        name.is_empty() || !is_whole(&stream.calls[*known].arguments) || text.is_empty()
                    }),
                    _ => by_id.or(current.filter(|_| name.is_empty())),
                };
                match continued {
                    Some(known) => {
                        let known = &mut stream.calls[known];
                        if self.checks[known.check as usize].name.is_empty() {
                            known.check = self.sighting(context, &call).check;
                        }
                        append(&mut known.arguments, text);
                    }
                    None => {
                        let arriving = self.begin_call(context, piece, &call, stream);
                        stream.calls.push(arriving);
                        reading.streams.by_call.insert(hash(id), piece.stream);
                    }
                }
            }
        }
    }

    fn begin_call(&mut self, context: &Context, piece: &Piece, call: &Call, stream: &Stream) -> Arriving {
        let mut call = Sighting { response: stream.response, ..self.sighting(context, call) };
        if call.origin == Origin::New && stream.response != 0 {
            call.origin = Origin::Response(call_key(stream.response, call.id, stream.calls.len()));
        }
        let is_shown = matches!(call.origin, Origin::Response(key) if self.calls.keyed.get(key).is_some());
        let can_be_listed =
            !is_shown && call.origin != Origin::Item && !self.checks[call.check as usize].name.is_empty();
        let row = can_be_listed
            .then(|| self.add_call(context.setting(), &Sighting { arguments: "", ..call }, Flags::ARRIVING));
        let (arguments, default) = (context.str(piece.text).into(), call.arguments.into());
        Arriving {
            slot: piece.slot,
            row,
            setting: context.setting(),
            check: call.check,
            id: call.id.into(),
            origin: call.origin,
            state: call.state,
            arguments,
            default,
        }
    }

    /// A history that replays a call shows that its stream is over, even if nothing said so.
    pub(super) fn finish_stream_of(&mut self, id: &str, origin: Origin, reading: &mut Reading) {
        if origin == Origin::History
            && !id.is_empty()
            && let Some(stream) = reading.streams.by_call.get(&hash(id)).copied()
        {
            let is_new = |call: &Arriving| call.id == id;
            if reading.streams.open.get(&stream).is_some_and(|stream| stream.calls.iter().any(is_new)) {
                self.close_stream(Some(stream), Ending::Finished, reading);
            }
        }
    }

    pub(super) fn close_stream(&mut self, key: Option<u64>, ending: Ending, reading: &mut Reading) {
        let Some(stream) = reading.streams.open.remove(&key.unwrap_or(reading.streams.latest)) else { return };
        let mut tape = Tape::default();
        for (place, call) in stream.calls.iter().enumerate() {
            reading.streams.by_call.remove(&hash(&call.id));
            if call.row.map_or(ending == Ending::Replaced, |row| !self.rows[row].flags.contains(Flags::ARRIVING)) {
                continue;
            }
            // A call that another follows had ended, and one whose text is whole lost nothing.
            let is_last = place + 1 == stream.calls.len();
            let is_cut = ending == Ending::CutOff
                && is_last
                && !is_whole(&call.arguments)
                && (call.default.len() <= 2 || !call.arguments.is_empty());
            let arguments = if call.arguments.is_empty() && !is_cut { &call.default } else { &call.arguments };
            let state = if is_cut && call.state != State::FreeText { State::CutOff } else { call.state };
            let digest = Some(digest_of_text(arguments, &mut tape));
            let whole = Sighting {
                check: call.check,
                id: &call.id,
                arguments,
                digest,
                origin: call.origin,
                state,
                response: stream.response,
            };
            match call.row {
                Some(row) => self.complete(row, &whole),
                None => self.call(call.setting, &whole),
            }
        }
        let has_host_call = stream.calls.iter().any(|call| self.checks[call.check as usize].role == Role::Function);
        if let Some((setting, text)) = stream.text.filter(|(_, text)| !has_host_call && !text.is_empty()) {
            let key = if stream.response == 0 { 0 } else { answer_key(stream.response, &text) };
            self.answer(setting, key, &text, if ending == Ending::CutOff { Standing::CutOff } else { Standing::Final });
        }
    }
}

fn is_whole(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}') && Tape::default().parse(arguments).is_ok()
}
