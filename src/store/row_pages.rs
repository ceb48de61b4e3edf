//! Keeps rows in pages: the newest in memory, the rest packed in a temporary file.
//!
//! A page that a late record needs comes back into memory and stays there, so no page is written twice.

use std::sync::OnceLock;

use super::read_cache::ReadCache;
use super::temp_file::{Extent, TempFile};
use super::{Row, RowId};
use crate::ids::Id;

const MAX_PAGE_ROWS: usize = 1024;

struct Page {
    rows: OnceLock<Vec<Row>>,
    /// Its packed copy is out of date once `rows` is set.
    packed: Option<Extent>,
}

impl Page {
    #[cold]
    fn unpack(&self, file: &TempFile) -> Vec<Row> {
        // With rows lost, no report could be trusted.
        let bytes =
            file.read(self.packed.expect("its rows are in memory or packed")).unwrap_or_else(|why| panic!("{why}"));
        bitcode::decode(&bytes).expect("it was packed here")
    }
}

pub(super) struct RowPages {
    pages: Vec<Page>,
    length: usize,
    /// A page has two to the power of this many rows.
    page_bits: u32,
    unpacked_pages: usize,
    encoder: bitcode::Buffer,
    file: TempFile,
}

impl RowPages {
    /// About `unpacked_rows` of the newest rows stay in memory.
    pub fn new(unpacked_rows: usize) -> Self {
        let page_bits = unpacked_rows.clamp(1, MAX_PAGE_ROWS).ilog2();
        let unpacked_pages = (unpacked_rows >> page_bits).max(1);
        Self {
            pages: Vec::new(),
            length: 0,
            page_bits,
            unpacked_pages,
            encoder: bitcode::Buffer::new(),
            file: TempFile::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.length
    }

    pub fn write_error(&self) -> Option<&str> {
        self.file.write_error()
    }

    /// A row's page, and its place in that.
    #[inline]
    fn locate(&self, id: RowId) -> (usize, usize) {
        (id.index() >> self.page_bits, id.index() & ((1 << self.page_bits) - 1))
    }

    #[inline(always)]
    pub fn push(&mut self, row: Row) -> RowId {
        let id = RowId::new(self.length);
        let (page, place) = self.locate(id);
        if place == 0 {
            self.add_page();
        }
        self.rows_mut(page).push(row);
        self.length += 1;
        id
    }

    #[inline(never)]
    fn add_page(&mut self) {
        let mut rows = Vec::new();
        if let Some(oldest) = self.pages.len().checked_sub(self.unpacked_pages).map(|page| &mut self.pages[page]) {
            oldest.packed = oldest.rows.get().and_then(|rows| self.file.append(self.encoder.encode(rows)));
            rows = oldest.packed.and_then(|_| oldest.rows.take()).unwrap_or_default();
            rows.clear();
        }
        // Most logs are small, so the first page grows bit by bit.
        rows.reserve_exact(if self.pages.is_empty() { 0 } else { 1 << self.page_bits });
        self.pages.push(Page { rows: rows.into(), packed: None });
    }

    /// A packed page is unpacked into `cache`. Without a cache, the page stays in memory from then on.
    #[inline(always)]
    pub fn get<'a>(&'a self, id: RowId, cache: Option<&'a ReadCache>) -> &'a Row {
        let (number, place) = self.locate(id);
        let page = &self.pages[number];
        &page.rows.get().map_or_else(|| self.load(number, cache), Vec::as_slice)[place]
    }

    #[inline(never)]
    fn load<'a>(&'a self, number: usize, cache: Option<&'a ReadCache>) -> &'a [Row] {
        let page = &self.pages[number];
        match cache {
            Some(cache) => cache.page(number, || page.unpack(&self.file)),
            None => page.rows.get_or_init(|| page.unpack(&self.file)),
        }
    }

    #[inline(always)]
    pub fn get_mut(&mut self, id: RowId) -> &mut Row {
        let (page, place) = self.locate(id);
        &mut self.rows_mut(page)[place]
    }

    #[inline(always)]
    fn rows_mut(&mut self, page: usize) -> &mut Vec<Row> {
        if self.pages[page].rows.get_mut().is_none() {
            self.load(page, None);
        }
        self.pages[page].rows.get_mut().expect("it was just loaded")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{ConversationId, RecordRef, RowKind, SourceId, Text};

    #[test]
    fn reading_through_a_cache_leaves_a_page_packed_and_a_late_change_stays() {
        let mut pages = RowPages::new(4);
        let mut push = |line| {
            let record = RecordRef { source: SourceId::new(0), line, place: None };
            pages.push(Row::new(RowKind::Answer, record, ConversationId::new(0), Text::default()))
        };
        let ids: Vec<RowId> = (0..12).map(&mut push).collect();
        pages.get_mut(ids[1]).record.line = 99;
        let cache = ReadCache::default();
        let lines: Vec<u32> = ids.iter().map(|id| pages.get(*id, Some(&cache)).record.line).collect();
        assert_eq!(lines, [0, 99, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]);
        assert_eq!(pages.pages.iter().map(|page| page.rows.get().is_some()).collect::<Vec<_>>(), [true, false, true]);
    }
}
