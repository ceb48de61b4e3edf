//! Decides which stream each fragment belongs to, and makes rows of what the streams add up to.

use super::calls::{self, Observation};
use super::state::{ArrivingCall, CallKey, OpenMatch, Stream, StreamKey};
use super::{Context, Origin, Record, answers, responses, schemas};
use crate::formats::event::{
    Call, Content, Delta, Ending, Finality, Part, Response, ResponseName, StreamEvent, StreamRef, is_distinctive,
};
use crate::json::Tape;
use crate::overrides::CalledTool;
use crate::store::{Irregularity, ResponseRef, RowId};
use crate::text::hash;

pub(super) fn link(cx: &mut Context, record: &mut Record, event: &StreamEvent) {
    let stream_group = record.origin.stream_group();
    match *event {
        StreamEvent::Open => {
            let key = StreamKey::unnamed(stream_group);
            if cx.log.streams.get(key).is_some() {
                let rows = close(cx, key, Ending::CutOff);
                cx.log.streams.note_interruption(stream_group, rows);
            }
            cx.log.streams.open(key, record.origin);
        }
        StreamEvent::Delta(delta) => add_delta(cx, record, &delta),
        StreamEvent::Close(stream, ending) => {
            if matches!(stream, StreamRef::Unnamed) && cx.log.streams.get(StreamKey::unnamed(stream_group)).is_none() {
                mark_mixed(cx, stream_group);
                cx.log.streams.end_interruption(stream_group);
            }
            if let Some(key) = find(cx, record, stream, None) {
                let rows = close(cx, key, ending);
                let is_whole_call = |row: &&RowId| {
                    cx.store.table()[**row].tool().is_some() && cx.store.table()[**row].content == Content::Whole
                };
                if let Some(last) = rows.last().filter(|_| ending == Ending::CutOff).filter(is_whole_call) {
                    cx.store.set_content(*last, Content::EndedEarly);
                }
                cx.log.streams.note_finish(stream_group, rows);
            }
        }
        StreamEvent::ItemDone(item) => forget_if_finished(cx, StreamKey::new(stream_group, item)),
        StreamEvent::Done => {
            if let Some(key) = cx.log.streams.take_done(stream_group) {
                close(cx, key, Ending::Finished);
            }
        }
        StreamEvent::Interrupted => {
            match cx.log.streams.keys(|stream| stream.origin.exchange == record.origin.exchange)[..] {
                [only] => _ = close(cx, only, Ending::CutOff),
                // With no stream under way, the error is the answer to a request.
                [] => {
                    cx.log.failed_request =
                        match cx.log.open_requests.match_response(None, record.origin.exchange, record.origin.time) {
                            OpenMatch::Keyed(request) | OpenMatch::Only(request) => Some(request),
                            _ => None,
                        }
                }
                _ => {}
            }
        }
        StreamEvent::ResponseEnded => {
            let is_its_own = |stream: &Stream| stream.origin.response == record.origin.response;
            let others_are_streaming = !cx.log.streaming_responses(stream_group).is_empty();
            for key in cx.log.streams.keys(is_its_own) {
                // While another response streams, an unfinished item may be that one's.
                if !others_are_streaming || is_finished_elsewhere(cx, key) {
                    close(cx, key, Ending::CutOff);
                    cx.log.streams.finish_item(key);
                }
            }
            cx.log.streams.keys(|_| true).into_iter().for_each(|key| forget_if_finished(cx, key));
        }
        StreamEvent::ExchangeEnded | StreamEvent::ExchangeCancelled => {
            let ending = if matches!(event, StreamEvent::ExchangeEnded) { Ending::CutOff } else { Ending::Cancelled };
            let keys = cx.log.streams.keys(|stream| stream.origin.exchange == record.origin.exchange);
            keys.into_iter().for_each(|key| _ = close(cx, key, ending));
            cx.log.streams.forget_group(stream_group);
            cx.log.record_request = None;
        }
    }
}

/// Whether a whole copy of an item has given the stream's row its arguments.
fn is_finished_elsewhere(cx: &Context, key: StreamKey) -> bool {
    let is_finished =
        |call: &ArrivingCall| call.row.is_none_or(|row| cx.store.table()[row].content != Content::Arriving);
    cx.log.streams.get(key).is_some_and(|stream| stream.is_item && stream.calls.iter().all(is_finished))
}

fn forget_if_finished(cx: &mut Context, key: StreamKey) {
    if is_finished_elsewhere(cx, key) {
        cx.log.streams.finish_item(key);
    }
}

pub(super) fn close_all(cx: &mut Context) {
    cx.log.streams.keys(|_| true).into_iter().for_each(|key| _ = close(cx, key, Ending::CutOff));
}

/// A history that replays a call shows that its stream is over, even if nothing said so.
pub(super) fn finish_replayed(cx: &mut Context, replayed: &Observation) {
    let is_it = |call: &ArrivingCall| {
        call.id == replayed.id && (is_distinctive(&call.id) || call.arguments == replayed.arguments)
    };
    if let Some(key) = cx.log.streams.keys(|stream| stream.calls.iter().any(is_it)).first() {
        close(cx, *key, Ending::Finished);
    }
}

/// The open stream that an event belongs to. With no `delta`, the event closes it.
fn find(cx: &mut Context, record: &Record, stream: StreamRef, delta: Option<&Delta>) -> Option<StreamKey> {
    let (streams, stream_group) = (&mut cx.log.streams, record.origin.stream_group());
    match stream {
        StreamRef::Unnamed => Some(StreamKey::unnamed(stream_group)).filter(|key| streams.get(*key).is_some()),
        StreamRef::Item(_) if delta.is_some_and(|delta| matches!(delta.part, Part::Call(_))) => None,
        StreamRef::Item(item) => {
            let own = StreamKey::new(stream_group, item);
            if streams.get(own).is_some() {
                return Some(own);
            }
            // Some servers give every event a new item ID, and then only the index tells.
            let at_index = |stream: &Stream| {
                stream.is_item && stream.calls.iter().any(|call| call.index == delta.and_then(|delta| delta.index))
            };
            let by_index = streams.keys(|stream| stream.origin.stream_group() == stream_group && at_index(stream));
            by_index.last().copied().filter(|_| !streams.is_finished_item(own))
        }
        StreamRef::Choice { response, choice, has_role } => {
            let key = choice_key(stream_group, response, choice);
            let is_waited_for = |stream: &Stream| cx.log.open_requests.since(stream.next_request).next().is_some();
            let is_blank = delta.is_some_and(|delta| matches!(delta.part, Part::Text) && delta.text.is_empty());
            if let Some(own) = streams.get_mut(key) {
                own.has_one_id = true;
                // With no ID, only a new request and a fresh start show that the last stream was abandoned.
                return (!(response.is_none() && has_role && is_blank && is_waited_for(own))).then_some(key);
            }
            // Some servers give each chunk an ID of its own.
            let (latest_key, latest) =
                streams.latest(stream_group).filter(|(_, latest)| latest.choice == Some(choice))?;
            let is_known_response = response.is_some_and(|name| cx.log.responses.contains_key(&name.hash));
            let continues = match delta.map(|delta| (delta.part, delta.index)) {
                Some((Part::Call(call), _)) if call.id.is_empty() && call.tool.name.is_empty() => true,
                _ if latest.has_one_id || is_known_response || (has_role && (is_blank || is_waited_for(latest))) => {
                    false
                }
                Some((Part::Call(_), index)) => latest.calls.iter().all(|known| known.index != index),
                _ => true,
            };
            continues.then_some(latest_key)
        }
    }
}

fn choice_key(stream_group: u64, response: Option<ResponseName>, choice: u32) -> StreamKey {
    StreamKey::new(stream_group, hash((response.map(|name| name.hash), choice)))
}

/// Opens the stream that a fragment starts, if it can start one.
fn open(cx: &mut Context, record: &mut Record, delta: &Delta) -> Option<StreamKey> {
    let stream_group = record.origin.stream_group();
    let mut origin = record.origin;
    let key = match (delta.stream, delta.part) {
        (StreamRef::Item(item), Part::Call(_)) => StreamKey::new(stream_group, item),
        (StreamRef::Item(_), _) => return None,
        (StreamRef::Unnamed, _) => StreamKey::unnamed(stream_group),
        (StreamRef::Choice { response, choice, .. }, _) => choice_key(stream_group, response, choice),
    };
    close(cx, key, Ending::CutOff);
    match delta.stream {
        StreamRef::Choice { response: name, .. } => {
            responses::begin(cx, &mut origin, &Response { name, ..Response::default() })
        }
        StreamRef::Unnamed => responses::begin(cx, &mut origin, &Response::default()),
        StreamRef::Item(_) => {}
    }
    let stream = cx.log.streams.open(key, origin);
    stream.next_request = cx.exchanges.next_request();
    stream.is_item = matches!(delta.stream, StreamRef::Item(_));
    if let StreamRef::Choice { choice, .. } = delta.stream {
        stream.choice = Some(choice);
    }
    Some(key)
}

fn add_delta(cx: &mut Context, record: &mut Record, delta: &Delta) {
    let stream_group = record.origin.stream_group();
    let known = find(cx, record, delta.stream, Some(delta));
    let fits = !matches!(delta.stream, StreamRef::Unnamed)
        || known.and_then(|key| cx.log.streams.get(key)).is_some_and(|stream| stream.fits(delta));
    let is_mixed = !fits && mark_mixed(cx, stream_group);
    // The end of a block that the log lacks starts nothing.
    let can_start = !matches!(
        delta.part,
        Part::BlockEnd { .. } | Part::Arguments | Part::DiscardText | Part::ArgumentAt(_) | Part::CallContinues(_)
    );
    let Some(key) = known.or_else(|| can_start.then(|| open(cx, record, delta))?) else { return };
    let Some(mut stream) = cx.log.streams.remove(key) else { return };
    stream.is_mixed |= is_mixed;
    let (text, here) = (record.str(delta.text), Origin { record: record.origin.record, ..stream.origin });
    match delta.part {
        Part::Call(call) | Part::WholeCall(call) => add_call_delta(cx, record, &mut stream, &call, delta),
        Part::Text if !text.is_empty() => stream.add_text(here, text),
        Part::ArgumentAt(path) if let Some(call) = stream.calls.last_mut() => {
            call.by_path.get_or_insert_default().set(record.str(path), text)
        }
        _ => stream.apply(delta, text),
    }
    // A name may come in pieces, so a call is listed only once its arguments begin.
    for place in 0..stream.calls.len() {
        let has_whole_name =
            stream.choice.is_none() || !stream.calls[place].arguments.is_empty() || place + 1 < stream.calls.len();
        if has_whole_name && !stream.calls[place].name.is_empty() {
            list_call(cx, &mut stream.calls[place]);
        }
    }
    cx.log.streams.put_back(stream_group, key, stream);
}

fn add_call_delta(cx: &mut Context, record: &Record, stream: &mut Stream, call: &Call, delta: &Delta) {
    let id = record.str(call.id);
    let name = record.str(call.tool.name);
    let text = record.str(delta.text);
    let continued = match delta.part {
        Part::WholeCall(_) => None,
        _ => stream.continued_call(id, name, delta.index, !text.is_empty(), |arguments| is_whole(arguments, cx.tape)),
    };
    match continued {
        Some(known) => known.extend(id, name, text),
        None => stream.calls.push(ArrivingCall {
            origin: Origin { record: record.origin.record, ..stream.origin },
            index: delta.index,
            kind: call.tool.kind,
            namespace: record.str(call.tool.namespace).into(),
            name: name.into(),
            id: id.into(),
            item_id: record.str(call.item_id).into(),
            arguments: text.into(),
            by_path: None,
            will_continue: false,
            default_arguments: record.str(call.arguments).into(),
            content: call.content,
            shape: call.shape,
            is_incomplete: false,
            is_listed: false,
            row: None,
        }),
    }
}

/// Gives an arriving call its row, unless the log is repeating a stream.
fn list_call(cx: &mut Context, call: &mut ArrivingCall) {
    if std::mem::replace(&mut call.is_listed, true) {
        return;
    }
    let tool =
        cx.store.tool_id(CalledTool { kind: call.kind, namespace: &call.namespace, name: &call.name, connection: "" });
    let is_repeat = responses::is_repeat(cx, &call.origin);
    let earlier = cx.sessions.get(cx.store, call.origin.session).calls.rows(CallKey::new(&call.id, None));
    let is_same = |row: &RowId| {
        let row = &cx.store.table()[*row];
        row.tool() == Some(tool) && row.response == call.origin.response && row.content != Content::CutOff
    };
    let may_repeat =
        is_repeat || (is_distinctive(&call.id) && !matches!(call.origin.response, ResponseRef::Exchange(_)));
    if may_repeat && earlier.iter().any(is_same) {
        return;
    }
    let seen = Observation {
        tool,
        id: &call.id,
        item_id: &call.item_id,
        arguments: "",
        content: Content::Arriving,
        shape: call.shape,
    };
    let row = calls::add(cx, &call.origin, &seen, None);
    schemas::bind(cx, &call.origin, row);
    call.row = Some(row);
}

/// An event that fits no open stream shows that one which seemed abandoned was only interleaved.
fn mark_mixed(cx: &mut Context, stream_group: u64) -> bool {
    let Some(rows) = cx.log.streams.take_suspects(stream_group) else { return false };
    rows.into_iter().for_each(|row| cx.store.set_content(row, Content::Mixed));
    true
}

/// Ends a stream, and returns its rows.
fn close(cx: &mut Context, key: StreamKey, ending: Ending) -> Vec<RowId> {
    let Some(mut stream) = cx.log.streams.remove(key) else { return Vec::new() };
    let (count, mut rows) = (stream.calls.len(), Vec::new());
    let is_early = matches!(ending, Ending::CutOff | Ending::Cancelled);
    let unfinished = if ending == Ending::Cancelled { Content::Cancelled } else { Content::CutOff };
    for (place, call) in stream.calls.iter_mut().enumerate() {
        list_call(cx, call);
        let Some(row) = call.row.filter(|row| cx.store.table()[*row].content == Content::Arriving) else { continue };
        if let Some(by_path) = &call.by_path {
            call.default_arguments = by_path.text();
            call.content = if by_path.has_gap { Content::NotRecorded } else { call.content };
        }
        if call.will_continue && is_early {
            call.content = unfinished;
        }
        // A call that another follows had ended, and one whose text is whole lost nothing.
        let may_be_cut = call.is_incomplete || (is_early && place + 1 == count);
        let came_whole = call.default_arguments.len() > "{}".len() && call.arguments.is_empty();
        let is_cut =
            may_be_cut && !came_whole && !is_whole(&call.arguments, cx.tape) && call.content != Content::FreeText;
        let arguments = if call.arguments.is_empty() && !is_cut { &call.default_arguments } else { &call.arguments };
        cx.store.set_text(row, arguments, if is_cut { unfinished } else { call.content });
        rows.push(row);
    }
    for pair in stream.calls.windows(2).filter(|_| stream.choice.is_some()) {
        if let Some(row) = pair[1].row.filter(|_| pair[1].index.is_some() && pair[1].index == pair[0].index) {
            cx.store.add_irregularity(row, Irregularity::SharedIndex);
        }
    }
    let needs_the_host = stream.calls.iter().any(|call| call.kind == crate::schema::ToolKind::Function);
    if !stream.is_item && !needs_the_host && !matches!(ending, Ending::NoAnswer | Ending::Cancelled) {
        let (origin, text) = stream.text.take().unwrap_or((stream.origin, String::new()));
        let is_complete = ending == Ending::Finished && !text.is_empty();
        // A stream with nothing in it was refused, abandoned or only thought, and claims to be no answer.
        if !text.is_empty() || ending == Ending::SchemaFailed {
            rows.extend(answers::link_streamed(
                cx,
                &origin,
                &text,
                if is_complete { Finality::Final } else { Finality::Incomplete },
            ));
        }
    }
    if stream.is_mixed {
        rows.iter().for_each(|row| cx.store.set_content(*row, Content::Mixed));
    }
    if let ResponseRef::Exchange(response) = stream.origin.response {
        cx.exchanges[response].summary = None;
    }
    if !stream.is_item && cx.log.streams.keys(|other| other.origin.response == stream.origin.response).is_empty() {
        responses::end_stream(cx, &stream.origin);
    }
    rows
}

fn is_whole(arguments: &str, tape: &mut Tape) -> bool {
    arguments.trim_end().ends_with('}') && tape.parse(arguments).is_ok()
}
