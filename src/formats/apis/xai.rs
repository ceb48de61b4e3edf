//! The responses of xAI's gRPC API, as JSON. Requests are in `messages`.

use super::{Format, MESSAGES, Record, Rest, chat};
use crate::formats::EventWriter;
use crate::formats::event::*;

pub(super) const FORMAT: Format = Format { recognizes, decode };

fn recognizes(record: &Record) -> bool {
    let [message, delta] = record.node.get("outputs").first().fields(["message", "delta"]);
    message.or(delta).get("role").str().starts_with("ROLE_")
}

fn decode(out: &mut EventWriter, record: &Record) -> Rest {
    let [id, model, outputs] = record.node.fields(["id", "model", "outputs"]);
    let (model, name) = (out.text(model), ResponseName::of(&id.str()));
    out.begin(RecordMeta { model, api: MESSAGES, ..RecordMeta::default() });
    let Some(last) = outputs.elements().last() else { return Rest::Nothing };
    let [message, delta, finish] = last.fields(["message", "delta", "finish_reason"]);
    let is_cut = finish.str().starts_with("REASON_MAX");
    // The outputs before the last are the work of the service's own tools.
    if message.is_object() {
        out.emit(Event::Response(Response { name, is_whole: true, ..Response::default() }));
        outputs.elements().take(outputs.elements().count() - 1).for_each(|each| chat::calls(out, each.get("message")));
        chat::whole(out, message, is_cut);
    } else if delta.get("role").is("ROLE_ASSISTANT") {
        let stream = StreamRef::Choice { response: name, choice: 0, has_role: false };
        chat::deltas(out, delta, stream);
        if finish.is_filled() {
            out.emit(Event::Stream(StreamEvent::Close(stream, if is_cut { Ending::CutOff } else { Ending::Finished })));
        }
    }
    Rest::Nothing
}
