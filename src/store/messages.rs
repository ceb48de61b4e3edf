//! What only a timeline shows: the messages around the calls, and each response's token counts.

use hashbrown::{HashMap, HashSet};

use super::{ConversationId, LogId, ResponseRef, RowView, Speaker, Store, Text, Time, TimelineEvent};
use crate::formats::event::Tokens;
use crate::text::hash;

#[derive(Default)]
pub(super) struct Messages {
    /// Every conversation of an application may have the same long prompt, so it is kept once.
    prompts: HashMap<u64, Text>,
    /// Hashes of the prompts and the model's texts that are in a timeline, since logs repeat both.
    listed: HashSet<u64>,
    tokens: HashMap<(LogId, ResponseRef), Tokens>,
}

impl Store {
    pub fn add_system_prompt(&mut self, conversation: ConversationId, time: Option<Time>, text: &str) {
        let digest = hash(text);
        if self.messages.listed.insert(hash((conversation, digest))) {
            let text = *self.messages.prompts.entry(digest).or_insert_with(|| self.spool.put(text));
            self.conversations.add_event(conversation, time, TimelineEvent::Message(Speaker::System, text));
        }
    }

    /// Adds what the model wrote in a response, apart from its calls and its final answer.
    pub fn add_commentary(
        &mut self,
        conversation: ConversationId,
        response: ResponseRef,
        time: Option<Time>,
        text: &str,
    ) {
        let is_wanted = self.retention.keeps_messages && !text.trim().is_empty();
        if is_wanted && self.messages.listed.insert(hash((conversation, response, text))) {
            let message = TimelineEvent::Message(Speaker::Model, self.spool.put(text));
            self.conversations.add_event(conversation, time, message);
        }
    }

    /// A stream reports its counts as they grow, so the highest stand.
    pub fn add_tokens(&mut self, log: LogId, response: ResponseRef, tokens: Tokens) {
        if response != ResponseRef::Unknown && tokens != Tokens::default() {
            let known = self.messages.tokens.entry((log, response)).or_default();
            known.input = known.input.max(tokens.input);
            known.output = known.output.max(tokens.output);
        }
    }
}

impl RowView<'_> {
    /// The counts of the whole response that it was part of.
    pub fn tokens(self) -> Option<Tokens> {
        self.store.messages.tokens.get(&(self.source().log, self.row.response)).copied()
    }

    pub fn is_in_same_response(self, other: Self) -> bool {
        self.row.response != ResponseRef::Unknown && self.row.response == other.row.response
    }
}
