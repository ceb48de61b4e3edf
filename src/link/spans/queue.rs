//! Takes from a span what linking will need, and queues it by its time.

use crate::formats::event::{
    Call, Content, HistoryItem, HistoryMessage, Span, SpanKind, TextRange, ToolResult, is_distinctive,
};
use crate::json::digest_of_text;
use crate::link::results::StoredResult;
use crate::link::schemas::Need;
use crate::link::state::{IdDigest, Identity, Role, SpanItem, Waiting};
use crate::link::{Context, Record, calls, replays};
use crate::schema::Lookup;
use crate::store::{ResponseRef, RowKind};
use crate::text::hash;

/// A span while it is being queued.
struct Queueing<'a> {
    record: &'a Record<'a>,
    span: &'a Span,
    number: u64,
}

pub(in crate::link) fn add_span(cx: &mut Context, record: &Record, span: &Span) {
    let (origin, place) = (record.origin, span.place);
    let texts = span.calls.iter().flat_map(|call| [call.id, call.tool.name, call.arguments]).chain([span.answer]);
    let content =
        texts.fold(span.history.last().map_or(0, |item| item.prefix), |sum, text| hash((sum, record.str(text))));
    // An exporter that tries again may write a span twice.
    if !cx.log.waiting_spans.is_new(hash((origin.session, place.id, place.start, content))) {
        return;
    }
    for set in span.tools.sets() {
        if cx.log.waiting_spans.is_new(hash((origin.session, set.fingerprint))) {
            cx.log.waiting_spans.push(place.start, Role::Replay, Waiting::Tools(origin, set.clone()));
        }
    }
    span.tools.card().flatten().into_iter().for_each(|card| cx.store.declarations.add_card(card, None, origin.record));
    for prompt in span.system_prompts.iter().map(|text| record.str(*text)) {
        if cx.log.waiting_spans.is_new(hash((origin.session, prompt))) {
            cx.log.waiting_spans.push(place.start, Role::Replay, Waiting::SystemPrompt(origin, prompt.into()));
        }
    }
    Queueing { record, span, number: cx.traces.next_number() }.history(cx);

    let output = Queueing { record, span, number: cx.traces.next_number() };
    if span.kind == SpanKind::Model {
        cx.store.add_tokens(cx.log.id, ResponseRef::Named(output.number as u32), span.tokens);
    }
    let preceding_item = span.history.last().map_or(0, |item| item.digest);
    let role = match span.kind {
        SpanKind::Model => Role::Output,
        SpanKind::Tool => Role::Run,
        SpanKind::Agent => Role::Replay,
    };
    for call in &span.calls {
        output.call(cx, role, call, span.result.filter(|_| role == Role::Run), preceding_item);
    }
    if !span.answer.is_empty() {
        let mut answer = output.item(cx, Role::Output, Some(RowKind::Answer), span.answer, Content::Whole);
        answer.identity.preceding_item = preceding_item;
        output.push(cx, answer);
    }
}

impl Queueing<'_> {
    fn history(&self, cx: &mut Context) {
        let (history, origin) = (&self.span.history, self.record.origin);
        let mut preceding_item = 0;
        let mut answered = Vec::new();
        for (position, item) in history.iter().enumerate() {
            match &item.message {
                HistoryMessage::Call(call) => {
                    let result = self.result_of(call, history, position, &mut answered);
                    // An ID that looks random is the same call wherever it stands in a history.
                    let is_named = is_distinctive(self.record.str(call.id));
                    let key =
                        hash((origin.session, if is_named { item.digest } else { item.prefix }, result.is_some()));
                    if cx.log.waiting_spans.is_new(key) {
                        self.call(cx, Role::Replay, call, result, preceding_item);
                    }
                }
                HistoryMessage::User(text) if position + 1 == history.len() => {
                    self.user_message(cx, *text, item.prefix)
                }
                _ => {}
            }
            preceding_item = if replays::is_from_model(item) { preceding_item } else { item.digest };
        }
    }

    /// Queues the message that the model's span answers. `prefix` is the digest of its history.
    fn user_message(&self, cx: &mut Context, text: TextRange, prefix: u64) {
        let origin = self.record.origin;
        if cx.store.retention.keeps_messages && cx.log.waiting_spans.is_new(hash((origin.session, prefix))) {
            let message = Waiting::UserMessage(origin, self.record.str(text).into());
            cx.log.waiting_spans.push(self.span.place.start, Role::Replay, message);
        }
    }

    /// The first result after a call that has its ID, and that is not in `answered` as another call's.
    fn result_of(
        &self,
        call: &Call,
        history: &[HistoryItem],
        position: usize,
        answered: &mut Vec<usize>,
    ) -> Option<ToolResult> {
        answered.retain(|place| *place > position);
        let mut later = history.iter().enumerate().skip(position).take(16 * calls::COMPARED);
        let (place, result) = later.find_map(|(place, item)| match item.message {
            HistoryMessage::Result(result) if self.record.str(result.call_id) == self.record.str(call.id) => {
                (!answered.contains(&place)).then_some((place, result))
            }
            _ => None,
        })?;
        answered.push(place);
        Some(result)
    }

    fn call(&self, cx: &mut Context, role: Role, call: &Call, result: Option<ToolResult>, preceding_item: u64) {
        let id = self.record.str(call.id);
        let tool = (!call.tool.name.is_empty()).then(|| calls::Observation::of(cx.store, self.record, call, "").tool);
        let mut seen = self.item(cx, role, tool.map(RowKind::Call), call.arguments, call.content);
        seen.id = cx.store.spool.put(id);
        seen.result = result.map(|result| StoredResult::new(cx.store, self.record, &result));
        seen.identity.preceding_item = preceding_item;
        seen.identity.id = (!id.is_empty()).then(|| IdDigest {
            whole: hash(id),
            prefix: hash(id.split_once(['_', '-']).map(|(prefix, _)| prefix)) as u32,
            is_distinctive: is_distinctive(id),
        });
        self.push(cx, seen);
    }

    fn item(&self, cx: &mut Context, role: Role, kind: Option<RowKind>, text: TextRange, content: Content) -> SpanItem {
        let (text, origin) = (self.record.str(text), self.record.origin);
        let arguments = (content != Content::NotRecorded).then(|| digest_of_text(text, cx.tape));
        let need = kind.and_then(|kind| Need::of_kind(cx.store, kind));
        SpanItem {
            identity: Identity { trace: origin.session, kind, id: None, arguments, preceding_item: 0 },
            role,
            origin,
            span: self.span.place,
            span_number: self.number,
            number: cx.traces.next_number(),
            id: Default::default(),
            text: cx.store.spool.put(text),
            content,
            schema: need.map_or(Lookup::Unknown, |need| need.look_up(&self.span.tools)),
            result: None,
            last_row: None,
        }
    }

    fn push(&self, cx: &mut Context, mut seen: SpanItem) {
        // An agent's messages are those that it had when it ended, after those of the spans inside it.
        if self.span.kind == SpanKind::Agent {
            seen.span.start = seen.span.start.max(seen.span.end) + 1;
        }
        super::enqueue(cx, seen);
    }
}
