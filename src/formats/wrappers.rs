//! One rule for every wrapper: an unknown value is searched for known records, as objects or in strings.

use super::{Decoder, time, unreadable};
use crate::json::{Kind, Node};
use crate::source::{Frame, Framer, Scanner};
use crate::text::hash;

/// How many times over a record may have been encoded as a string.
const MAX_STRINGS_OPENED: u8 = 4;

impl Decoder {
    /// Whether the value is, or holds, a known record.
    pub(super) fn search(&mut self, node: Node) -> bool {
        match node.kind() {
            Kind::Object => self.known(node) || self.search_members(node, &[]),
            Kind::Array => node.elements().filter(|element| self.search(*element)).count() > 0,
            Kind::String => self.search_string(node),
            _ => false,
        }
    }

    /// Searches an object's members, apart from those in `except` and a call's data.
    pub(super) fn search_members(&mut self, node: Node, except: &[&str]) -> bool {
        self.count_lines(node);
        let outer = self.around;
        let [name, tool, call_id, tool_call_id, tool_use_id, custom_id] =
            node.fields(["name", "tool", "call_id", "tool_call_id", "tool_use_id", "custom_id"]);
        let has_call_id = call_id.or(tool_call_id).or(tool_use_id).is_set();
        // A message is what someone said, whatever it quotes.
        let is_call = has_call_id
            || node.get("role").is_string()
            || (name.or(tool).is_string() && node.get("arguments").exists());
        self.around.time = time::in_members(node).or(outer.time);
        self.around.key = custom_id.string().map(hash).or(outer.key);

        let (mut requests_end, mut found, mut any_request) = (self.batch.events.len(), false, false);
        for (key, value) in node.members() {
            let key = key.str();
            if except.contains(&&*key)
                || key == "arguments"
                || (is_call && matches!(&*key, "output" | "input" | "result" | "content"))
            {
                continue;
            }
            let start = self.batch.events.len();
            self.saw_request = false;
            found |= self.search(value);
            // Sorted or not, a request's schemas must come before its response's calls.
            if self.saw_request {
                let length = self.batch.events.len() - start;
                self.batch.events[requests_end..].rotate_right(length);
                (requests_end, any_request) = (requests_end + length, true);
            }
        }
        (self.around, self.saw_request) = (outer, any_request && requests_end == self.batch.events.len());
        found
    }

    fn search_string(&mut self, node: Node) -> bool {
        let raw = node.raw();
        if raw.len() < 24
            || self.around.strings_opened >= MAX_STRINGS_OPENED
            || memchr::memchr2(b'{', b'(', raw.as_bytes()).is_none()
        {
            return false;
        }
        let mut found = false;
        self.around.strings_opened += 1;
        Framer::default().run(node.str().as_bytes(), true, &mut Scanner::default(), &mut |_, frame| match frame {
            Frame::Record { node, .. } => found |= self.search(node),
            // Most strings are not records, so only one that speaks of a call counts as damaged.
            Frame::Damaged { damage, start } if unreadable::names_a_record(start) => {
                self.damaged(start, &damage.to_string())
            }
            Frame::Damaged { .. } => {}
            Frame::Text(text) if text.starts_with(b"data:") => self.text_line(text),
            Frame::Text(text) => self.unreadable(text),
            Frame::PageOpen => self.page(true),
            Frame::ListClose => self.page(false),
        });
        self.around.strings_opened -= 1;
        found
    }
}
