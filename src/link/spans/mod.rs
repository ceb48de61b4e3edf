//! Makes one row of each call in a trace, however many spans show it.
//!
//! A file has its spans in any order, so `queue` holds what they show until the reader has nothing more. Then each
//! item is linked in time order: `matching` finds its call, and `rows` gives that call its row. If a span comes
//! after later ones were linked, its whole trace is linked again, so the timing of writes changes no verdict.

mod matching;
mod queue;
mod rows;

pub(super) use queue::add_span;

use super::state::{SpanItem, TracedCall, Waiting};
use super::{Context, origin, schemas};
use crate::schema::ToolListUpdate;
use crate::store::ResultEvidence;

/// Links up to `count` of the log's waiting parts, and says whether more are waiting.
pub(super) fn link_waiting(cx: &mut Context, count: usize) -> bool {
    for _ in 0..count {
        match cx.log.waiting_spans.pop_earliest() {
            Some(Waiting::Tools(origin, set)) => schemas::update(cx, &origin, &ToolListUpdate::Add(set)),
            Some(Waiting::SystemPrompt(origin, text)) => {
                cx.store.add_system_prompt(origin.conversation, origin.nearest_time, &text)
            }
            Some(Waiting::UserMessage(origin, text)) => origin::add_user_message(cx, &origin, &text),
            Some(Waiting::SpanItem(seen)) => link(cx, seen),
            None => break,
        }
    }
    let has_more = !cx.log.waiting_spans.is_empty();
    if !has_more {
        cx.log.waiting_spans.free_rows.drain().for_each(|row| cx.store.withdraw(row));
    }
    has_more
}

fn link(cx: &mut Context, seen: SpanItem) {
    let (id, evidence) = match matching::find(cx, &seen) {
        Some((id, evidence)) => {
            rows::keep_better_copy(cx, id, &seen, evidence);
            (id, evidence)
        }
        None => {
            let row = rows::add(cx, &seen);
            (cx.traces.add_call(TracedCall::new(&seen, row)), ResultEvidence::Certain)
        }
    };
    matching::index(cx, id, &seen.identity);
    rows::add_schema_and_result(cx, id, &seen, evidence);
    cx.traces.add_item(id, seen);
}

/// Queues an item, and with it all of its trace if it comes late.
fn enqueue(cx: &mut Context, seen: SpanItem) {
    let waiting = &mut cx.log.waiting_spans;
    for earlier in cx.traces.take_if_late(&seen).into_iter().chain([seen]) {
        waiting.free_rows.extend(earlier.last_row);
        waiting.push(earlier.span.start, earlier.role, Waiting::SpanItem(earlier));
    }
}
