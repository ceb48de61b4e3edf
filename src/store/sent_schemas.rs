//! Which lists of tools and which card schemas went to a provider, and whether it accepted them.

use hashbrown::{HashMap, HashSet};

use crate::schema::providers::Provider;
use crate::schema::{AvailableTools, SchemaId, ToolSet};
use crate::text::hash;

#[derive(Clone, Default)]
pub struct SentSchemas {
    /// The fingerprints of lists that were in a request which may have gone to their own provider.
    sent_lists: HashSet<u64>,
    sent_cards: HashMap<SchemaId, Provider>,
    /// The keys of the lists and cards of requests that got a response.
    accepted: HashSet<u64>,
    /// The fingerprints of lists that their own provider may have accepted.
    accepted_by_provider: HashSet<u64>,
}

impl SentSchemas {
    /// `card_provider` is the one whose strict format the card is in, if any.
    pub fn note_request(&mut self, tools: &AvailableTools, card_provider: Option<Provider>, model: &str) {
        if let Some(list) = tools.list().filter(|list| !self.was_sent(list))
            && may_reach_provider(list, model)
        {
            self.sent_lists.insert(list.fingerprint);
        }
        self.sent_cards
            .extend(tools.card().flatten().zip(card_provider).filter(|(_, provider)| provider.may_serve(model)));
    }

    pub fn note_accepted(&mut self, tools: &AvailableTools, model: &str) {
        if let Some(list) =
            tools.list().filter(|list| !self.was_accepted_by_provider(list) && may_reach_provider(list, model))
        {
            self.accepted_by_provider.insert(list.fingerprint);
        }
        self.accepted
            .extend(tools.list().map(|list| list.fingerprint).into_iter().chain(tools.card().flatten().map(hash)));
    }

    pub fn was_sent(&self, list: &ToolSet) -> bool {
        self.sent_lists.contains(&list.fingerprint)
    }

    pub fn was_list_accepted(&self, list: &ToolSet) -> bool {
        self.accepted.contains(&list.fingerprint)
    }

    pub fn was_accepted_by_provider(&self, list: &ToolSet) -> bool {
        self.accepted_by_provider.contains(&list.fingerprint)
    }

    pub fn provider_of_card(&self, card: SchemaId) -> Option<Provider> {
        self.sent_cards.get(&card).copied()
    }

    pub fn was_card_accepted(&self, card: SchemaId) -> bool {
        self.accepted.contains(&hash(card))
    }
}

fn may_reach_provider(list: &ToolSet, model: &str) -> bool {
    list.tools.iter().find_map(|tool| tool.provider).is_some_and(|provider| provider.may_serve(model))
}
