//! Keeps the text of rows: the newest in memory, the rest in an unlinked temporary file.
//! Offsets into the log would not do, since logs are truncated, compressed and piped.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::OnceLock;

use positioned_io::ReadAt;

use crate::source::paths::reason;

const CHUNK: usize = 512 << 10;
const LENGTH_BITS: u32 = 28;

/// A place in the spool and a length, in eight bytes. That allows 64 GiB of texts, each under 256 MiB.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Text([u32; 2]);

impl Text {
    #[inline]
    fn new(offset: u64, length: usize) -> Self {
        let bits = offset << LENGTH_BITS | length as u64;
        Self([(bits >> 32) as u32, bits as u32])
    }

    #[inline]
    fn offset(self) -> u64 {
        (u64::from(self.0[0]) << 32 | u64::from(self.0[1])) >> LENGTH_BITS
    }

    #[inline]
    pub fn len(self) -> usize {
        (self.0[1] & ((1 << LENGTH_BITS) - 1)) as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }
}

/// Each text starts in the first [`CHUNK`] bytes of its chunk, so its offset tells the chunk.
enum Chunk {
    Memory(String),
    /// Its offset in the file.
    Disk(u64),
}

pub struct Spool {
    chunks: Vec<Chunk>,
    /// The chunk being filled, which is numbered after all of `chunks`.
    open: String,
    budget: usize,
    held: usize,
    /// The first chunk that is still in memory.
    oldest: usize,
    file: Option<File>,
    written: u64,
    write_error: Option<String>,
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
            file: None,
            written: 0,
            write_error: None,
            read_error: OnceLock::new(),
        }
    }

    /// Why text is held in memory that should have gone to the temporary file.
    pub fn write_error(&self) -> Option<&str> {
        self.write_error.as_deref()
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
        self.chunks.push(Chunk::Memory(std::mem::replace(&mut self.open, String::with_capacity(CHUNK))));
        while self.held > self.budget && self.write_error.is_none() {
            if let Err(error) = self.spill_oldest() {
                let folder = std::env::temp_dir();
                self.write_error = Some(format!(
                    "cannot write a temporary file in {}: {}. Rows are kept in memory instead; free some space there or set TMPDIR",
                    folder.display(),
                    reason(&error).split(" at path").next().unwrap_or_default()
                ));
            }
        }
    }

    fn spill_oldest(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        if let Chunk::Memory(text) = &self.chunks[self.oldest] {
            file.seek(SeekFrom::Start(self.written))?;
            file.write_all(text.as_bytes())?;
            let length = text.len();
            self.chunks[self.oldest] = Chunk::Disk(self.written);
            self.written += length as u64;
            self.held -= length;
        }
        self.oldest += 1;
        Ok(())
    }

    /// A text that cannot be read back is empty, and [`Self::read_error`] then says why.
    #[inline]
    pub fn get(&self, text: Text) -> Cow<'_, str> {
        self.try_get(text).unwrap_or_default()
    }

    #[inline]
    pub fn try_get(&self, text: Text) -> Option<Cow<'_, str>> {
        self.try_start(text, text.len())
    }

    /// At most `limit` bytes from the start of a text.
    pub fn start(&self, text: Text, limit: usize) -> Cow<'_, str> {
        self.try_start(text, limit.min(text.len())).unwrap_or_default()
    }

    #[inline]
    fn try_start(&self, text: Text, length: usize) -> Option<Cow<'_, str>> {
        let (chunk, start) = (text.offset() as usize / CHUNK, text.offset() as usize % CHUNK);
        let held = match self.chunks.get(chunk) {
            _ if length == 0 => return Some("".into()),
            None => &self.open,
            Some(Chunk::Memory(held)) => held,
            Some(Chunk::Disk(offset)) => {
                let note = |error: io::Error| {
                    let why = reason(&error);
                    _ = self.read_error.set(format!(
                        "cannot read rows back from the temporary file: {why}. Set TMPDIR to a sound disk"
                    ));
                };
                return self.read(offset + start as u64, length).map_err(note).ok().map(Cow::Owned);
            }
        };
        Some(held[start..held.floor_char_boundary(start + length)].into())
    }

    fn read(&self, offset: u64, length: usize) -> io::Result<String> {
        let mut bytes = vec![0; length];
        self.file.as_ref().ok_or(io::ErrorKind::NotFound)?.read_exact_at(offset, &mut bytes)?;
        Ok(String::from_utf8(bytes).unwrap_or_else(|cut| String::from_utf8_lossy(cut.as_bytes()).into_owned()))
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
        spool.file.as_ref().unwrap().set_len(0).unwrap();
        assert!(spool.try_get(places[0]).is_none() && spool.read_error().is_some());
    }
}
