//! Keeps the text of rows: the newest in memory, the rest in an unlinked temporary file.
//! Offsets into the log would not do, since logs are truncated, compressed and piped.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

use positioned_io::ReadAt;

use crate::source::paths::reason;

const CHUNK: usize = 512 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Text {
    pub(super) chunk: u32,
    pub(super) start: u32,
    pub(super) length: u32,
}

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
    pub trouble: Option<String>,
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
            trouble: None,
        }
    }

    #[inline]
    pub fn put(&mut self, text: &str) -> Text {
        if self.open.len() + text.len() > CHUNK && !self.open.is_empty() {
            self.close_chunk();
        }
        let start = self.open.len() as u32;
        self.open.push_str(text);
        Text { chunk: self.chunks.len() as u32, start, length: text.len() as u32 }
    }

    fn close_chunk(&mut self) {
        self.held += self.open.len();
        self.chunks.push(Chunk::Memory(std::mem::replace(&mut self.open, String::with_capacity(CHUNK))));
        while self.held > self.budget && self.trouble.is_none() {
            if let Err(error) = self.spill_oldest() {
                let folder = std::env::temp_dir();
                self.trouble = Some(format!(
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
            (self.written, self.held) = (self.written + length as u64, self.held - length);
        }
        self.oldest += 1;
        Ok(())
    }

    #[inline]
    pub fn get(&self, text: Text) -> Cow<'_, str> {
        let range = text.start as usize..text.start as usize + text.length as usize;
        match self.chunks.get(text.chunk as usize) {
            _ if range.is_empty() => Cow::Borrowed(""),
            None => Cow::Borrowed(&self.open[range]),
            Some(Chunk::Memory(chunk)) => Cow::Borrowed(&chunk[range]),
            Some(Chunk::Disk(offset)) => {
                let read = self.read(offset + u64::from(text.start), range.len());
                Cow::Owned(read.unwrap_or_else(|error| {
                    format!("(cannot read this back from the temporary file: {})", reason(&error))
                }))
            }
        }
    }

    /// At most `limit` bytes from the start of a text.
    pub fn start(&self, text: Text, limit: u32) -> Cow<'_, str> {
        match self.chunks.get(text.chunk as usize) {
            Some(Chunk::Disk(_)) => self.get(Text { length: text.length.min(limit), ..text }),
            _ => match self.get(text) {
                Cow::Borrowed(whole) => whole[..whole.floor_char_boundary(limit as usize)].into(),
                owned => owned,
            },
        }
    }

    fn read(&self, offset: u64, length: usize) -> io::Result<String> {
        let mut bytes = vec![0; length];
        self.file.as_ref().ok_or(io::ErrorKind::NotFound)?.read_exact_at(offset, &mut bytes)?;
        Ok(String::from_utf8(bytes).unwrap_or_else(|cut| String::from_utf8_lossy(cut.as_bytes()).into_owned()))
    }
}
