//! Keeps the text of rows: the newest in memory, the rest in an unlinked temporary file.
//! Offsets into the log would not do, since logs are truncated, compressed and piped.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::read_cache::ReadCache;
use super::temp_file::{Extent, TempFile};

const CHUNK: usize = 256 << 10;
const LENGTH_BITS: u32 = 28;

/// A place in the spool and a length, in eight bytes. That allows 64 GiB of texts, each under 256 MiB.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bitcode::Encode, bitcode::Decode)]
pub struct Text(u32, u32);

impl Text {
    #[inline]
    fn new(offset: u64, length: usize) -> Self {
        let bits = offset << LENGTH_BITS | length as u64;
        Self((bits >> 32) as u32, bits as u32)
    }

    #[inline]
    fn offset(self) -> u64 {
        (u64::from(self.0) << 32 | u64::from(self.1)) >> LENGTH_BITS
    }

    #[inline]
    pub fn len(self) -> usize {
        (self.1 & ((1 << LENGTH_BITS) - 1)) as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }
}

/// Each text starts in the first [`CHUNK`] bytes of its chunk, so its offset tells the chunk.
enum Chunk {
    Memory(String),
    Disk(Extent),
}

pub struct Spool {
    chunks: Vec<Chunk>,
    /// The chunk being filled, which is numbered after all of `chunks`.
    open: String,
    budget: usize,
    held: usize,
    /// The first chunk that is still in memory.
    oldest: usize,
    file: TempFile,
    read_error: OnceLock<String>,
}

impl Spool {
    pub fn new(budget: usize) -> Self {
        Self {
            chunks: Vec::new(),
            open: String::new(),
            budget,
            held: 0,
            oldest: 0,
            file: TempFile::default(),
            read_error: OnceLock::new(),
        }
    }

    /// Why text is held in memory that should have gone to the temporary file.
    pub fn write_error(&self) -> Option<&str> {
        self.file.write_error()
    }

    /// Why some text was lost, if any was.
    pub fn read_error(&self) -> Option<&str> {
        self.read_error.get().map(String::as_str)
    }

    #[inline]
    pub fn put(&mut self, text: &str) -> Text {
        let text = &text[..text.floor_char_boundary((1 << LENGTH_BITS) - 1)];
        if self.open.len() + text.len() >= CHUNK && !self.open.is_empty() {
            self.close_chunk();
        }
        let offset = self.chunks.len() * CHUNK + self.open.len();
        self.open.push_str(text);
        Text::new(offset as u64, text.len())
    }

    fn close_chunk(&mut self) {
        self.held += self.open.len();
        self.chunks.push(Chunk::Memory(std::mem::take(&mut self.open)));
        while self.held > self.budget
            && let Chunk::Memory(text) = &mut self.chunks[self.oldest]
            && let Some(extent) = self.file.append(text.as_bytes())
        {
            // Its memory serves the next chunk.
            self.open = std::mem::take(text);
            self.chunks[self.oldest] = Chunk::Disk(extent);
            self.held -= extent.length;
            self.oldest += 1;
        }
        self.open.clear();
        self.open.shrink_to(CHUNK);
        self.open.reserve(CHUNK);
    }

    /// A text that cannot be read back is empty, and [`Self::read_error`] then says why.
    #[inline]
    pub fn get(&self, text: Text) -> Cow<'_, str> {
        self.try_get(text, None).unwrap_or_default()
    }

    /// At most `limit` bytes from the start of a text.
    pub fn start(&self, text: Text, limit: usize) -> Cow<'_, str> {
        self.get(Text::new(text.offset(), limit.min(text.len())))
    }

    #[inline]
    pub(super) fn try_get<'a>(&'a self, text: Text, cache: Option<&'a ReadCache>) -> Option<Cow<'a, str>> {
        let (chunk, start) = (text.offset() as usize / CHUNK, text.offset() as usize % CHUNK);
        let held = match self.chunks.get(chunk) {
            _ if text.is_empty() => return Some("".into()),
            None => &self.open,
            Some(Chunk::Memory(held)) => held,
            Some(Chunk::Disk(whole)) => match cache.and_then(|cache| cache.chunk(chunk, || self.read(*whole))) {
                Some(held) => held,
                None => {
                    return self
                        .read(Extent { offset: whole.offset + start as u64, length: text.len() })
                        .map(Cow::Owned);
                }
            },
        };
        Some(held[start..held.floor_char_boundary(start + text.len())].into())
    }

    fn read(&self, extent: Extent) -> Option<String> {
        let bytes = self.file.read(extent).map_err(|why| self.read_error.set(why)).ok()?;
        Some(String::from_utf8(bytes).unwrap_or_else(|cut| String::from_utf8_lossy(cut.as_bytes()).into_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_of_any_length_come_back_and_a_lost_one_is_reported() {
        let mut spool = Spool::new(0);
        let texts = ["é".repeat(CHUNK), "a".into(), String::new(), "b".repeat(CHUNK - 1), "c".into()];
        let places = texts.each_ref().map(|text| spool.put(text));
        assert!(places.map(|place| spool.get(place)) == texts && spool.read_error().is_none());
        let cache = ReadCache::default();
        assert!((0..200).all(|_| places.map(|place| spool.try_get(place, Some(&cache)).unwrap()) == texts));
        spool.file.lose_everything();
        assert!(spool.try_get(places[0], None).is_none() && spool.read_error().is_some());
    }
}
