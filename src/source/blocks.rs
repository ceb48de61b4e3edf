//! Cuts a log's text into blocks that probably start at a record, so that workers can frame them
//! at once. A wrong guess costs only time: the block is then framed again, in order.

use std::io::{self, ErrorKind, Read};

use memchr::memrchr_iter;

/// A block grows to this many times its usual size to reach the end of a long line.
const GROWTH: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub number: u64,
    /// How many bytes of the buffer it fills.
    pub length: usize,
    /// Whether it follows a guessed record boundary.
    pub aligned: bool,
    /// Whether the reader had nothing more at that moment.
    pub drained: bool,
}

pub struct Blocks<'a> {
    reader: &'a mut (dyn Read + Send),
    size: usize,
    /// Whether to hand over what a read gives, rather than wait for a full block.
    eager: bool,
    held: Vec<u8>,
    next: u64,
    aligned: bool,
    pub finished: bool,
    /// What ended reading early. The text before it is still delivered.
    pub error: Option<io::Error>,
}

impl<'a> Blocks<'a> {
    pub fn new(reader: &'a mut (dyn Read + Send), size: usize, eager: bool) -> Self {
        Self { reader, size, eager, held: Vec::new(), next: 0, aligned: true, finished: false, error: None }
    }

    /// Fills the start of `buffer`, which the caller reuses so that it stays in the cache.
    pub fn next(&mut self, buffer: &mut Vec<u8>) -> Option<Block> {
        if self.finished {
            return None;
        }
        let mut filled = self.held.len();
        // The first block is small, so that the first rows show at once and a small log needs little memory.
        let mut wanted = filled + if self.next == 0 { self.size.div_ceil(8) } else { self.size };
        buffer.resize(buffer.len().max(wanted), 0);
        buffer[..filled].copy_from_slice(&self.held);
        let (boundary, drained) = loop {
            let drained = self.fill(&mut buffer[..wanted], &mut filled);
            let boundary = if drained { None } else { last_boundary(&buffer[..filled]) };
            if drained || boundary.is_some() || !self.aligned || wanted >= GROWTH * self.size {
                break (boundary, drained);
            }
            wanted *= 2;
            buffer.resize(buffer.len().max(wanted), 0);
        };
        let length = boundary.unwrap_or(filled);
        self.held.clear();
        self.held.extend_from_slice(&buffer[length..filled]);
        let block = Block { number: self.next, length, aligned: self.aligned, drained };
        self.next += 1;
        self.aligned = buffer[..length].ends_with(b"\n");
        Some(block)
    }

    /// Reads until the buffer is full, and says whether the reader ran dry first.
    fn fill(&mut self, buffer: &mut [u8], filled: &mut usize) -> bool {
        while *filled < buffer.len() {
            match self.reader.read(&mut buffer[*filled..]) {
                Ok(0) => self.finished = true,
                Ok(count) => *filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => {
                    self.error = Some(error);
                    self.finished = true;
                }
            }
            if self.finished || self.eager {
                return true;
            }
        }
        false
    }
}

/// The start of the last line that is not indented, or else of the least indented opening brace.
fn last_boundary(bytes: &[u8]) -> Option<usize> {
    const LINES_SEARCHED: usize = 2000;
    let mut best: Option<(usize, usize)> = None;
    for start in memrchr_iter(b'\n', bytes).map(|line_break| line_break + 1).take(LINES_SEARCHED) {
        let indent = bytes[start..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        match bytes.get(start + indent) {
            None | Some(b'}' | b']' | b'"') => {}
            Some(_) if indent == 0 => return Some(start),
            Some(b'{') if best.is_none_or(|(least, _)| indent < least) => best = Some((indent, start)),
            Some(_) => {}
        }
    }
    best.map(|(_, start)| start)
}
