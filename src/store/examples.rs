//! The example values in tools' schemas, and where each conversation first mentions them.

use hashbrown::HashMap;

use super::{ConversationId, RowId};
use crate::schema::{ToolDefinition, ToolKey};
use crate::text::hash;

/// Every message and result is searched for each one, so later ones are ignored.
const MAX_EXAMPLES: usize = 64;

#[derive(Default)]
pub struct Examples {
    all: Vec<Box<str>>,
    by_tool: HashMap<ToolKey, Vec<Box<str>>>,
    /// The first row that came after the first mention.
    mentions: HashMap<(ConversationId, u64), RowId>,
}

impl Examples {
    pub fn add_tool(&mut self, tool: &ToolDefinition) {
        for example in &tool.examples {
            if !self.all.contains(example) && self.all.len() < MAX_EXAMPLES {
                self.all.push(example.clone());
            }
            let own = self.by_tool.entry(tool.key).or_default();
            if self.all.contains(example) && !own.contains(example) {
                own.push(example.clone());
            }
        }
    }

    #[inline]
    pub(super) fn of_tool(&self, key: ToolKey) -> Option<&[Box<str>]> {
        if self.all.is_empty() { None } else { self.by_tool.get(&key).map(Vec::as_slice) }
    }

    /// Notes the examples in a text that stands before the row `next_row`.
    #[inline]
    pub fn note_mentions(&mut self, conversation: ConversationId, text: &str, next_row: RowId) {
        for example in self.all.iter().filter(|example| text.contains(&***example)) {
            self.mentions.entry((conversation, hash(&**example))).or_insert(next_row);
        }
    }

    pub(super) fn was_mentioned(&self, conversation: ConversationId, example: &str, before: RowId) -> bool {
        self.mentions.get(&(conversation, hash(example))).is_some_and(|next_row| *next_row <= before)
    }
}
