//! One file's text, read bit by bit as the file grows.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use flate2::Crc;
use parking_lot::Mutex;
use positioned_io::ReadAt;

use crate::source::open::{Reader, decoded, is_plain};

/// How many bytes at each end of what was read must be unchanged for a file to count as only grown.
const FINGERPRINT: usize = 1024;

/// What tells a file from another that later takes its name. It comes from metadata, so it holds no file open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(u64, u64, Option<SystemTime>);

impl FileId {
    /// The file that is at a path now.
    pub fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().map(|metadata| Self::of(path, &metadata))
    }

    #[cfg(unix)]
    pub fn of(_: &Path, metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self(metadata.dev(), metadata.ino(), metadata.created().ok())
    }

    #[cfg(not(unix))]
    pub fn of(path: &Path, metadata: &Metadata) -> Self {
        Self(0, crate::text::hash(path), metadata.created().ok())
    }
}

fn read_at(file: &File, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.read_exact_at(offset, &mut bytes).map(|()| bytes)
}

/// How far a file's bytes were read, and the bytes at both ends of that.
#[derive(Clone, Default)]
pub struct ReadMark {
    offset: u64,
    head: Vec<u8>,
    tail: Vec<u8>,
}

impl ReadMark {
    /// Whether `file` still starts with what was read.
    pub fn fits(&self, file: &File) -> bool {
        let holds = |offset: u64, bytes: &[u8]| read_at(file, offset, bytes.len()).is_ok_and(|found| found == bytes);
        holds(0, &self.head) && holds(self.offset - self.tail.len() as u64, &self.tail)
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    fn advance(&mut self, bytes: &[u8]) {
        self.head.extend(bytes.iter().take(FINGERPRINT - self.head.len()));
        self.offset += bytes.len() as u64;
        self.tail.extend(&bytes[bytes.len().saturating_sub(FINGERPRINT)..]);
        self.tail.drain(..self.tail.len().saturating_sub(FINGERPRINT));
    }
}

/// A file's bytes from a mark on.
struct RawBytes {
    file: Arc<File>,
    mark: Arc<Mutex<ReadMark>>,
    /// The end of a file that may grow is no end, and a decompressor must keep its state there.
    may_grow: bool,
    progress: Arc<AtomicU64>,
}

impl Read for RawBytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut mark = self.mark.lock();
        let count = self.file.read_at(mark.offset, buffer)?;
        // Bytes from a file that was rewritten meanwhile do not continue the earlier ones.
        if self.may_grow && !buffer.is_empty() && (count == 0 || !mark.fits(&self.file)) {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        mark.advance(&buffer[..count]);
        self.progress.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

/// An open file, and its text from some point on. Reading gives nothing when there is no more for now.
pub struct OpenFile {
    pub file: Arc<File>,
    mark: Arc<Mutex<ReadMark>>,
    text: Reader<'static>,
}

impl OpenFile {
    pub fn from_start(file: Arc<File>, may_grow: bool, progress: Arc<AtomicU64>) -> io::Result<Self> {
        let mark = Arc::<Mutex<ReadMark>>::default();
        let text = decoded(RawBytes { file: file.clone(), mark: mark.clone(), may_grow, progress })?;
        Ok(Self { file, mark, text })
    }

    /// Goes on from where a file was closed. `length` is how much of its text had been read.
    pub fn resume(file: Arc<File>, mark: &ReadMark, length: u64) -> io::Result<Self> {
        if !is_plain(&mark.head) {
            let mut open = Self::from_start(file, true, Arc::default())?;
            return io::copy(&mut open.by_ref().take(length), &mut io::sink()).map(|_| open);
        }
        let mark = Arc::new(Mutex::new(mark.clone()));
        let text =
            Box::new(RawBytes { file: file.clone(), mark: mark.clone(), may_grow: true, progress: Arc::default() });
        Ok(Self { file, mark, text })
    }

    pub fn mark(&self) -> ReadMark {
        self.mark.lock().clone()
    }
}

impl Read for OpenFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.text.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(0),
            outcome => outcome,
        }
    }
}

/// The length, start and checksum of some text, by which a copy of it is known.
#[derive(Default)]
pub struct TextSummary {
    pub length: u64,
    pub head: Vec<u8>,
    checksum: Crc,
}

impl TextSummary {
    /// The summary of at most `limit` bytes of a text.
    pub fn of(text: &mut impl Read, limit: u64) -> Self {
        let mut summary = Self::default();
        _ = io::copy(
            &mut Summarizing { text: &mut text.take(limit), summary: &mut summary, has_checksum: true },
            &mut io::sink(),
        );
        summary
    }

    pub fn head_of(text: &mut impl Read) -> Vec<u8> {
        Self::of(text, FINGERPRINT as u64).head
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.length == other.length && self.checksum.sum() == other.checksum.sum()
    }

    /// Whether the text is one JSON document, which its writer can only grow by writing all of it again.
    pub fn is_document(head: &[u8]) -> bool {
        let (opening, rest) = head.trim_ascii_start().split_first().unwrap_or((&0, &[]));
        match opening {
            b'[' => matches!(rest.trim_ascii_start().first(), Some(b'{' | b']') | None),
            b'{' => matches!(rest.first(), Some(b'\r' | b'\n')),
            _ => false,
        }
    }
}

/// Adds what is read through it to a summary.
pub struct Summarizing<'a, R> {
    pub text: &'a mut R,
    pub summary: &'a mut TextSummary,
    /// A text that will not be compared needs none.
    pub has_checksum: bool,
}

impl<R: Read> Read for Summarizing<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        self.summary.head.extend(buffer[..count].iter().take(FINGERPRINT - self.summary.head.len()));
        self.summary.length += count as u64;
        if self.has_checksum {
            self.summary.checksum.update(&buffer[..count]);
        }
        Ok(count)
    }
}
