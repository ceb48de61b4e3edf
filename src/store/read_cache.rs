//! Holds the packed rows and the spooled text that a pass over the rows has needed lately.

use std::cell::Cell;

use elsa::FrozenMap;
use foldhash::fast::RandomState;

use super::Row;

/// A pass that reads fewer texts than this is not worth whole chunks.
const SINGLE_READS: usize = 128;
/// Texts that lie far apart must not bring the whole file into memory.
const MAX_CHUNKS: usize = 24;

#[derive(Default)]
pub struct ReadCache {
    pages: FrozenMap<usize, Vec<Row>, RandomState>,
    chunks: FrozenMap<usize, String, RandomState>,
    /// How often a text was not in a chunk here.
    misses: Cell<usize>,
}

impl ReadCache {
    #[inline]
    pub(super) fn page(&self, number: usize, unpack: impl FnOnce() -> Vec<Row>) -> &[Row] {
        self.pages.get(&number).unwrap_or_else(|| self.pages.insert(number, unpack()))
    }

    /// `None` means that the caller should read only the text that it wants.
    pub(super) fn chunk(&self, number: usize, read: impl FnOnce() -> Option<String>) -> Option<&str> {
        self.chunks.get(&number).or_else(|| {
            self.misses.set(self.misses.get() + 1);
            let is_worthwhile = (SINGLE_READS..SINGLE_READS + MAX_CHUNKS).contains(&self.misses.get());
            Some(self.chunks.insert(number, is_worthwhile.then(read)??))
        })
    }
}
