//! A map from hashes to indexes, for the maps that have an entry for each row.

use hashbrown::HashMap;

const SHARDS: usize = 64;

/// It is many small maps. One large one would stop the screen each time that it doubled, and hold both sizes at once.
pub(super) struct Lookup([HashMap<u64, u32>; SHARDS]);

impl Default for Lookup {
    fn default() -> Self {
        Self(std::array::from_fn(|_| HashMap::new()))
    }
}

impl Lookup {
    #[inline]
    pub fn get(&self, key: u64) -> Option<u32> {
        self.0[key as usize % SHARDS].get(&key).copied()
    }

    /// Returns the index that it replaces.
    #[inline]
    pub fn insert(&mut self, key: u64, index: u32) -> Option<u32> {
        self.0[key as usize % SHARDS].insert(key, index)
    }

    /// Says whether the key is new. If not, its index stays.
    #[inline]
    pub fn insert_new(&mut self, key: u64, index: u32) -> bool {
        self.0[key as usize % SHARDS].try_insert(key, index).is_ok()
    }
}
