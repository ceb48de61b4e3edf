//! How far a file was read, and whether it still holds what was read.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use flate2::{Crc, CrcReader};

/// How many bytes at each end of what was read must be unchanged for a file to count as only grown.
const FINGERPRINT: usize = 1024;

#[derive(Default)]
pub(super) struct Mark {
    pub offset: u64,
    /// The file's first bytes, which may be known before they are read.
    pub head: Vec<u8>,
    tail: Vec<u8>,
    checksum: Crc,
}

pub(super) fn head_of(file: &File) -> Vec<u8> {
    read_at(file, 0, FINGERPRINT).unwrap_or_default()
}

fn read_at(mut file: &File, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length);
    file.seek(SeekFrom::Start(offset))?;
    file.take(length as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Mark {
    /// Whether `file` still starts with what was read.
    pub fn fits(&self, file: &File) -> bool {
        let holds = |offset: u64, bytes: &[u8]| read_at(file, offset, bytes.len()).is_ok_and(|found| found == bytes);
        holds(0, &self.head) && holds(self.offset - self.tail.len() as u64, &self.tail)
    }

    /// Like [`Self::fits`], but by every byte. An edit in the middle may leave both ends as they were.
    pub fn fits_exactly(&self, mut file: &File) -> bool {
        let mut start = CrcReader::new(file.take(self.offset));
        let read = file.rewind().and_then(|()| io::copy(&mut start, &mut io::sink()));
        read.is_ok() && start.crc().sum() == self.checksum.sum()
    }

    fn advance(&mut self, bytes: &[u8]) {
        let known = (self.head.len() as u64).saturating_sub(self.offset) as usize;
        self.head.extend(bytes.iter().skip(known).take(FINGERPRINT - self.head.len()));
        self.checksum.update(bytes);
        self.offset += bytes.len() as u64;
        self.tail.extend(&bytes[bytes.len().saturating_sub(FINGERPRINT)..]);
        self.tail.drain(..self.tail.len().saturating_sub(FINGERPRINT));
    }
}

/// Reads on from a mark, and stops if the file is rewritten meanwhile.
pub(super) struct Resumed<'a> {
    pub file: &'a File,
    pub mark: &'a mut Mark,
    pub end: u64,
}

impl Read for Resumed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = buffer.len().min(usize::try_from(self.end.saturating_sub(self.mark.offset)).unwrap_or(usize::MAX));
        self.file.seek(SeekFrom::Start(self.mark.offset))?;
        let count = self.file.read(&mut buffer[..wanted])?;
        if count == 0 || !self.mark.fits(self.file) {
            return Ok(0);
        }
        self.mark.advance(&buffer[..count]);
        Ok(count)
    }
}
