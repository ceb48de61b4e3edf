//! The tools and the card schema that are in force for a request, a session or a connection.

use std::sync::Arc;

use super::{SchemaId, ToolKey, ToolKind, ToolSchemas, ToolSet};
use crate::text::hash;

/// What a record says about the tools that are in force.
#[derive(Clone, Debug)]
pub enum ToolListUpdate {
    /// These are all the tools. After a [`Self::Page`], they are the last page.
    Replace(Arc<ToolSet>),
    /// A response repeats its request's list. Changes made since then stay in force.
    Echo(Arc<ToolSet>),
    /// These tools start or continue a list that has more pages.
    Page(Arc<ToolSet>),
    /// The next list continues an earlier page.
    ExpectPage,
    Add(Arc<ToolSet>),
    /// The tools that these references select are withdrawn.
    Remove(Arc<ToolSet>),
    RemoveAll,
    /// The withdrawn tools that these references select are offered again.
    Restore(Arc<ToolSet>),
    /// There may be tools that the log does not show.
    Incomplete,
    /// The tools that are known may have changed.
    Stale,
    /// The final answer's schema, or that it has none.
    Card(Option<SchemaId>),
    /// The same, set inside a conversation, which wins over the request's own.
    ChangeCard(Option<SchemaId>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    Found(ToolSchemas),
    /// The list is complete and lacks the tool, or the tool was withdrawn.
    NotOffered,
    /// The log does not show whether the tool was offered.
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Paging {
    #[default]
    Done,
    UnderWay,
    /// The log begins after the first page.
    MissedStart,
}

#[derive(Clone, Debug, Default)]
pub struct AvailableTools {
    list: Option<Arc<ToolSet>>,
    /// The additions, removals and card changes on top of `list`, oldest first.
    changes: Vec<ToolListUpdate>,
    /// `None` until the log says whether there is a card.
    card: Option<Option<SchemaId>>,
    is_complete: bool,
    is_stale: bool,
    paging: Paging,
}

impl ToolListUpdate {
    /// The definitions that it brings.
    pub fn definitions(&self) -> Option<&Arc<ToolSet>> {
        match self {
            Self::Replace(set) | Self::Echo(set) | Self::Page(set) | Self::Add(set) => Some(set),
            _ => None,
        }
    }

    fn fingerprint(&self) -> u64 {
        let content = match self {
            Self::Add(set) | Self::Remove(set) | Self::Restore(set) => set.fingerprint,
            Self::ChangeCard(card) => hash(card),
            _ => 0,
        };
        hash((std::mem::discriminant(self), content))
    }
}

impl AvailableTools {
    pub fn apply(&mut self, update: &ToolListUpdate) {
        match (update, self.paging) {
            (ToolListUpdate::Replace(set), Paging::Done) => self.start_list(set, true),
            (ToolListUpdate::Replace(set), paging) => {
                self.push(&ToolListUpdate::Add(set.clone()));
                self.is_complete = paging == Paging::UnderWay;
                self.paging = Paging::Done;
            }
            (ToolListUpdate::Page(set), Paging::Done) => {
                self.start_list(set, false);
                self.paging = Paging::UnderWay;
            }
            (ToolListUpdate::Page(set), _) => self.push(&ToolListUpdate::Add(set.clone())),
            (ToolListUpdate::ExpectPage, Paging::Done) => self.paging = Paging::MissedStart,
            (ToolListUpdate::ExpectPage, _) => {}
            (ToolListUpdate::Echo(set), _) => {
                self.list = Some(set.clone());
                self.is_complete = true;
            }
            (ToolListUpdate::Incomplete, _) => self.is_complete = false,
            (ToolListUpdate::Stale, _) => {
                self.is_stale = true;
                self.paging = Paging::Done;
            }
            (ToolListUpdate::Card(card), _) => self.card = Some(*card),
            (change, _) => self.push(change),
        }
    }

    fn start_list(&mut self, set: &Arc<ToolSet>, is_complete: bool) {
        self.list = Some(set.clone());
        self.changes.clear();
        self.is_complete = is_complete;
        self.is_stale = false;
    }

    /// A log repeats its changes, and only the last of equal ones matters.
    fn push(&mut self, change: &ToolListUpdate) {
        let fingerprint = change.fingerprint();
        self.changes.retain(|known| known.fingerprint() != fingerprint);
        self.changes.push(change.clone());
    }

    /// Puts the changes of an earlier point in the conversation before its own.
    pub fn inherit_changes(&mut self, earlier: &Self) {
        let own = std::mem::replace(&mut self.changes, earlier.changes.clone());
        own.iter().for_each(|change| self.push(change));
    }

    /// What the changes on top of the list say of a tool, if they say anything.
    #[inline]
    pub fn find_in_changes(&self, key: ToolKey) -> Option<Lookup> {
        let is_selected = |references: &ToolSet| references.tools.iter().any(|reference| reference.key.selects(key));
        let mut is_restored = false;
        for change in self.changes.iter().rev() {
            match change {
                ToolListUpdate::Add(set) if let Some(tool) = set.find(key) => return Some(Lookup::Found(tool.schemas)),
                ToolListUpdate::Restore(references) => is_restored |= is_selected(references),
                _ if is_restored => {}
                ToolListUpdate::Remove(references) if is_selected(references) => return Some(Lookup::NotOffered),
                // A hosted MCP server's tools are not in the list that this clears.
                ToolListUpdate::RemoveAll if key.kind == ToolKind::Function => return Some(Lookup::NotOffered),
                _ => {}
            }
        }
        let listed = || self.list.as_ref()?.find(key);
        is_restored.then(|| listed().map_or(Lookup::Unknown, |tool| Lookup::Found(tool.schemas)))
    }

    #[inline]
    pub fn find(&self, key: ToolKey) -> Lookup {
        if let Some(changed) = self.find_in_changes(key) {
            return changed;
        }
        if let Some(tool) = self.list.as_ref().and_then(|list| list.find(key)) {
            return Lookup::Found(tool.schemas);
        }
        // A list of functions says nothing of what a hosted MCP server offers.
        let is_in_scope = key.kind == ToolKind::Function || !key.has_namespace();
        let is_ambiguous = || !key.has_namespace() && self.sets().any(|set| set.with_name_of(key).next().is_some());
        match self.is_complete && !self.is_stale && is_in_scope && !is_ambiguous() {
            true => Lookup::NotOffered,
            false => Lookup::Unknown,
        }
    }

    /// The card's schema, if the log says whether there is one.
    pub fn card(&self) -> Option<Option<SchemaId>> {
        self.changed_card().or(self.card)
    }

    /// What the changes on top of the list say of the card, if they say anything.
    pub fn changed_card(&self) -> Option<Option<SchemaId>> {
        self.changes.iter().rev().find_map(|change| match change {
            ToolListUpdate::ChangeCard(card) => Some(*card),
            _ => None,
        })
    }

    /// Every set that holds definitions, oldest first.
    pub fn sets(&self) -> impl Iterator<Item = &Arc<ToolSet>> {
        self.list.iter().chain(self.changes.iter().filter_map(ToolListUpdate::definitions))
    }

    pub fn list(&self) -> Option<&Arc<ToolSet>> {
        self.list.as_ref()
    }

    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    /// Equal for values that give every call and answer the same schema.
    pub fn fingerprint(&self) -> u64 {
        let start = hash((self.list.as_ref().map(|list| list.fingerprint), self.card, self.is_complete));
        self.changes.iter().fold(start, |sum, change| hash((sum, change.fingerprint())))
    }
}

#[cfg(test)]
mod tests {
    use super::ToolListUpdate::*;
    use super::*;
    use crate::schema::ToolDefinition;

    fn key(name: &str) -> ToolKey {
        ToolKey::new(ToolKind::Function, "", name)
    }

    fn set(name: &str) -> Arc<ToolSet> {
        let (namespace, schemas) = ("".into(), ToolSchemas::default());
        let tool = ToolDefinition {
            key: key(name),
            namespace,
            schemas,
            ..ToolDefinition::named(ToolKind::Function, "", name)
        };
        Arc::new(ToolSet { tools: [tool].into(), has_tool_search: false, fingerprint: hash(name) })
    }

    #[test]
    fn a_tool_is_not_offered_only_if_the_log_shows_all_that_were() {
        let found = Lookup::Found(ToolSchemas::default());
        let table = [
            (vec![], Lookup::Unknown),
            (vec![Replace(set("a"))], found),
            (vec![Replace(set("a")), Replace(set("b"))], Lookup::NotOffered),
            (vec![Replace(set("b")), Incomplete], Lookup::Unknown),
            (vec![Page(set("b"))], Lookup::Unknown),
            (vec![Page(set("a")), ExpectPage, Replace(set("b"))], found),
            (vec![Replace(set("b")), Add(set("a")), Echo(set("b"))], found),
            (vec![Replace(set("a")), Remove(set("a"))], Lookup::NotOffered),
            (vec![Replace(set("a")), Remove(set("a")), Restore(set("a"))], found),
        ];
        for (updates, wanted) in table {
            let mut tools = AvailableTools::default();
            updates.iter().for_each(|update| tools.apply(update));
            assert_eq!(tools.find(key("a")), wanted, "{updates:?}");
        }
    }
}
