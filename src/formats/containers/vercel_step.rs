//! A step of the Vercel AI SDK: the provider's request, perhaps its response, and the SDK's own account of them.
//! Its `response.messages` repeats all earlier steps, and is not read.

use super::Decoder;
use super::wrappers::Found;
use crate::formats::apis::vercel;
use crate::formats::event::{Event, Finality, Response, ResponseName};
use crate::formats::time;
use crate::json::Node;

pub(super) fn is_step(node: Node) -> bool {
    let [finish, response, content, calls] = node.fields(["finishReason", "response", "content", "toolCalls"]);
    finish.is_string() && response.is_object() && content.or(calls).is_array()
}

impl Decoder {
    pub(super) fn vercel_step(&mut self, step: Node) -> Found {
        let [request, response, content, calls, results] =
            step.fields(["request", "response", "content", "toolCalls", "toolResults"]);
        let [body, model, timestamp] = response.fields(["body", "modelId", "timestamp"]);
        self.out.envelope.time = time::of(timestamp).or(self.out.envelope.time);
        let read_response = |decoder: &mut Self| {
            let first_event = decoder.out.batch.events.len();
            let has_body = decoder.shown_alone(body, |decoder| decoder.search(body, "")).is_known
                && first_event < decoder.out.batch.events.len();
            // Version 4 has no `content`.
            let lists = if content.is_array() { [content, Node::MISSING] } else { [calls, results] };
            let first_event = decoder.out.batch.events.len();
            decoder.move_to(lists[0]);
            decoder.shown_alone(lists[0], |decoder| {
                vercel::begin(&mut decoder.out, model);
                if !has_body {
                    decoder.streamed_response(step, lists[0]);
                }
                let parts = lists.into_iter().flat_map(Node::elements);
                parts.for_each(|part| vercel::tool_part(&mut decoder.out, part, has_body));
            });
            decoder.set_fingerprint(first_event, step.raw().as_bytes());
            Found::RECORD
        };
        let request = request.get("body");
        self.exchange(|decoder| decoder.shown_alone(request, |decoder| decoder.search(request, "")), read_response)
    }

    /// A step that was streamed does not keep the provider's response, so its parts stand for that.
    fn streamed_response(&mut self, step: Node, parts: Node) {
        let [response, finish, text] = step.fields(["response", "finishReason", "text"]);
        let name = ResponseName::of(&response.get("id").str());
        self.out.emit(Event::Response(Response { name, is_whole: true, ..Response::default() }));
        let of_kind = |kind: &'static str| parts.elements().filter(move |part| part.get("type").is(kind));
        if of_kind("tool-call").all(|call| call.get("providerExecuted").boolean() == Some(true)) {
            let texts: Vec<Node> = of_kind("text").map(|part| part.get("text")).collect();
            let finality = if finish.is("stop") { Finality::Final } else { Finality::Incomplete };
            self.out.answer(None, if texts.is_empty() { vec![text] } else { texts }, finality);
        }
    }
}
