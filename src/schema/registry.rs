//! Owns the schemas of the logs that are read.
//!
//! It keeps each distinct schema once, as text. The parsed and compiled form is about thirty times
//! larger, so it is kept only for the schemas that were used lately.

use std::sync::Arc;

use hashbrown::HashMap;
use jsonschema::PatternCache;
use parking_lot::{Mutex, MutexGuard};

use super::texts::{SchemaTexts, TextPlace};
use super::{Schema, ToolSet};
use crate::ids::{IdVec, define_id};
use crate::json::{Document, Node};

define_id! {
    /// A schema in a [`SchemaRegistry`]. The numbers depend on which worker was first, so their order means nothing.
    SchemaId
}

/// How many bytes of schema text one generation of the cache starts with room for.
const CACHE_BYTES: usize = 128 << 10;
/// Even the shortest schema costs this much of that room, since a validator has a fixed cost.
const MIN_WEIGHT: usize = 512;

struct Entry {
    text: TextPlace,
    /// Its [`Schema::rules`], or 0 until they are needed.
    rules: u64,
    times_parsed: u8,
}

impl Entry {
    fn weight(&self) -> usize {
        MIN_WEIGHT.max(self.text.length as usize)
    }
}

struct State {
    entries: IdVec<SchemaId, Entry>,
    texts: SchemaTexts,
    by_hash: HashMap<u64, SchemaId>,
    tool_sets: HashMap<u64, Arc<ToolSet>>,
    /// When `recent` is full it replaces `older`, which drops each schema that was not used since the time before.
    recent: HashMap<SchemaId, Arc<Schema>>,
    older: HashMap<SchemaId, Arc<Schema>>,
    recent_bytes: usize,
    capacity: usize,
    /// The log has more schemas than fit, so many of them may be used only once.
    has_overflowed: bool,
    patterns: PatternCache,
}

/// Workers share it, so it locks itself.
pub struct SchemaRegistry(Mutex<State>);

impl Default for SchemaRegistry {
    fn default() -> Self {
        Self(Mutex::new(State {
            entries: IdVec::default(),
            texts: SchemaTexts::default(),
            by_hash: HashMap::new(),
            tool_sets: HashMap::new(),
            recent: HashMap::new(),
            older: HashMap::new(),
            recent_bytes: 0,
            capacity: CACHE_BYTES,
            has_overflowed: false,
            patterns: PatternCache::new(),
        }))
    }
}

impl SchemaRegistry {
    pub fn add(&self, schema: Node) -> SchemaId {
        let key = schema.raw_hash();
        let State { entries, texts, by_hash, .. } = &mut *self.0.lock();
        *by_hash
            .entry(key)
            .or_insert_with(|| entries.push(Entry { text: texts.add(schema.raw()), rules: 0, times_parsed: 0 }))
    }

    /// The set with this fingerprint, which `build` makes if it is new.
    pub fn tool_set(&self, fingerprint: u64, build: impl FnOnce() -> ToolSet) -> Arc<ToolSet> {
        if let Some(known) = self.0.lock().tool_sets.get(&fingerprint) {
            return known.clone();
        }
        let set = Arc::new(ToolSet { fingerprint, ..build() });
        self.0.lock().tool_sets.entry(fingerprint).or_insert(set).clone()
    }

    /// The parsed schema. It stays valid for as long as the caller holds it.
    pub fn get(&self, id: SchemaId) -> Arc<Schema> {
        let mut state = self.0.lock();
        if let Some(schema) = state.recent.get(&id) {
            return schema.clone();
        }
        let was_kept = state.older.contains_key(&id);
        let schema = match state.older.remove(&id) {
            Some(schema) => schema,
            None => {
                state.count_parse(id);
                let place = state.entries[id].text;
                let (text, patterns) = (state.texts.get(place), state.patterns.clone());
                MutexGuard::unlocked(&mut state, || {
                    let value = Document::parse_record(text).map(|document| document.root().to_value());
                    Arc::new(Schema::from_log(value.unwrap_or_default(), patterns))
                })
            }
        };
        let dropped = state.keep(id, schema.clone(), was_kept);
        // Freeing validators takes a while, and other workers must not wait for it.
        drop(state);
        drop(dropped);
        schema
    }

    /// Equal for schemas that differ only in annotations and key order.
    pub fn rules(&self, id: SchemaId) -> u64 {
        let known = self.0.lock().entries[id].rules;
        if known != 0 {
            return known;
        }
        let rules = self.get(id).rules();
        self.0.lock().entries[id].rules = rules;
        rules
    }

    pub fn have_same_rules(&self, a: SchemaId, b: SchemaId) -> bool {
        a == b || self.rules(a) == self.rules(b)
    }
}

impl State {
    /// A schema that is parsed again and again shows that the cache is too small for this log's tools.
    fn count_parse(&mut self, id: SchemaId) {
        let entry = &mut self.entries[id];
        entry.times_parsed = entry.times_parsed.saturating_add(1);
        if entry.times_parsed > 4 {
            self.capacity += entry.weight();
        }
    }

    /// Returns the schemas that this pushes out of the cache.
    fn keep(&mut self, id: SchemaId, schema: Arc<Schema>, was_kept: bool) -> HashMap<SchemaId, Arc<Schema>> {
        // The worker that compiled a schema frees it far faster than another would.
        if self.has_overflowed && self.entries[id].times_parsed == 1 && !was_kept {
            return HashMap::new();
        }
        self.recent.insert(id, schema);
        self.recent_bytes += self.entries[id].weight();
        if self.recent_bytes <= self.capacity {
            return HashMap::new();
        }
        self.has_overflowed = true;
        self.recent_bytes = 0;
        self.patterns = PatternCache::new();
        std::mem::replace(&mut self.older, std::mem::take(&mut self.recent))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(registry: &SchemaRegistry, text: &str) -> SchemaId {
        registry.add(Document::parse(text).unwrap().root())
    }

    #[test]
    fn a_schema_is_kept_once_and_annotations_are_not_rules() {
        let registry = SchemaRegistry::default();
        let [plain, again, titled, other] =
            [r#"{"enum":[1]}"#, r#"{"enum":[1]}"#, r#"{"title":"T","enum":[1]}"#, r#"{"enum":[2]}"#]
                .map(|text| add(&registry, text));
        assert!(plain == again && plain != titled);
        assert!(registry.have_same_rules(plain, titled) && !registry.have_same_rules(plain, other));
    }

    #[test]
    fn an_unused_schema_is_dropped_and_a_used_one_stays() {
        let registry = SchemaRegistry::default();
        let (unused, used) = (add(&registry, r#"{"const":"a"}"#), add(&registry, r#"{"const":"b"}"#));
        let handles = [unused, used].map(|id| Arc::downgrade(&registry.get(id)));
        for number in 0..2000 {
            let other = add(&registry, &format!(r#"{{"const":{number}}}"#));
            (0..2).for_each(|_| _ = registry.get(other));
            registry.get(used);
        }
        assert_eq!(handles.each_ref().map(|handle| handle.upgrade().is_some()), [false, true]);
        assert_eq!(registry.get(unused).document()["const"], "a");
        drop(registry);
        assert!(handles[1].upgrade().is_none());
    }
}
