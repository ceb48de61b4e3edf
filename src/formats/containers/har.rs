//! The entries of a HAR file. Only their bodies are read or shown, since the rest holds cookies.

use super::Decoder;
use super::wrappers::Found;
use crate::formats::{time, url};
use crate::json::Node;
use crate::source::binary_body;

pub(super) fn is_entry(node: Node) -> bool {
    let [request, response] = node.fields(["request", "response"]);
    response.get("content").get("mimeType").exists()
        || (request.get("postData").exists() && !response.get("body").exists())
}

impl Decoder {
    pub(super) fn har_entry(&mut self, entry: Node) -> Found {
        let [request, response, started, frames] =
            entry.fields(["request", "response", "startedDateTime", "_webSocketMessages"]);
        self.out.envelope.time = time::of(started).or(self.out.envelope.time);
        self.out.envelope.model = self.out.put(&url::model(&request.get("url").str()));
        let found = self.exchange(
            |decoder| decoder.har_body(request.get("postData")),
            |decoder| decoder.har_body(response.get("content")),
        );
        found.and(self.shown_alone(frames, |decoder| decoder.search(frames, "")))
    }

    fn har_body(&mut self, body: Node) -> Found {
        let [text, encoding] = body.fields(["text", "encoding"]);
        self.shown_alone(body, |decoder| {
            if !encoding.is("base64") {
                return decoder.search(text, "");
            }
            decoder.move_to(text);
            match binary_body::text_of_base64(&text.str()) {
                Ok(text) if text.contains('{') && !text.trim_start().starts_with('<') => {
                    return decoder.search_text(&text);
                }
                Ok(_) => {}
                Err(why) => decoder.damaged(text.raw().as_bytes(), why),
            }
            Found::default()
        })
    }
}
