//! Finds the JSON records in a log's text. One rule covers JSON Lines, indented values, arrays, SSE
//! and loggers' prefixes: a record starts at a brace that opens an object, and all between is a gap.

use std::fmt;

use memchr::{memchr_iter, memchr2};

use super::skip::{Skip, Skipped};
use crate::json::{Memo, Node, SyntaxError, SyntaxErrorKind, Tape};

pub const MAX_RECORD: usize = 64 << 20;

pub enum Frame<'a> {
    /// `prefix` is what stood before it on its line; `offset` is where it starts in the input.
    Record { prefix: &'a [u8], node: Node<'a>, offset: usize, multiline: bool },
    /// A line, or the rest of one, that holds no record.
    Text(&'a [u8]),
    /// `start` is the beginning of the record, to tell it from others. It is never shown.
    Damaged { damage: Damage, start: &'a [u8] },
    /// The elements of a list inside a record follow, as records of their own.
    ListOpen { is_page: bool },
    /// A list that held records ended.
    ListClose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Damage {
    Cut,
    Syntax { expected: &'static str, byte: usize },
    NotUtf8,
    TooDeep,
    TooLarge,
}

impl fmt::Display for Damage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cut => write!(out, "it is cut off before its end. Check that the writer flushes whole records"),
            Self::Syntax { expected, byte } => {
                write!(
                    out,
                    "it is not JSON: expected {expected} at its byte {}. Write each record with a JSON encoder",
                    byte + 1
                )
            }
            Self::NotUtf8 => write!(out, "its bytes are not UTF-8. Save the log as UTF-8, or convert it with iconv"),
            Self::TooDeep => write!(out, "{}", SyntaxErrorKind::TooDeep),
            Self::TooLarge => write!(out, "it is larger than the limit of {} MiB", MAX_RECORD >> 20),
        }
    }
}

/// The memory that framing reuses from record to record.
#[derive(Default)]
pub struct Scanner {
    pub tape: Tape,
    pub memo: Option<Memo>,
    pub list_opening: Option<FindList>,
}

/// Finds the list in a record whose elements are to be framed one by one, if it has one.
pub type FindList = fn(record: &[u8], is_too_large: bool) -> Option<ListOpening>;

#[derive(Clone, Copy, Debug)]
pub struct ListOpening {
    /// How many bytes of the record come before the first element.
    pub length: usize,
    /// Whether it is a page of an API's items, which may be newest first.
    pub is_page: bool,
}

/// What framing carries from one piece of input to the next. It is the default at a fresh line,
/// which lets pieces that start on one be framed in parallel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Framer {
    after_record: bool,
    skip: Option<Skip>,
}

impl Framer {
    /// Gives each frame to `sink` with its line, counted from 0. Returns the bytes and lines that it
    /// used; unless this is the `end`, the rest must be given again with more input after it.
    pub fn run(
        &mut self,
        input: &[u8],
        end: bool,
        scanner: &mut Scanner,
        sink: &mut dyn FnMut(u32, Frame),
    ) -> (usize, u32) {
        // One check of all the input is quicker than one for each record.
        let text = simdutf8::basic::from_utf8(input).ok();
        let mut pass = Pass { framer: self, input, text, end, at: 0, line: 0, sink };
        while pass.at < input.len() && pass.step(scanner).is_some() {}
        (pass.at, pass.line)
    }
}

struct Pass<'a> {
    framer: &'a mut Framer,
    input: &'a [u8],
    /// The input, if all of it is UTF-8.
    text: Option<&'a str>,
    end: bool,
    at: usize,
    line: u32,
    sink: &'a mut dyn FnMut(u32, Frame),
}

impl Pass<'_> {
    /// Takes one gap and what follows it. `None` means that more input is needed.
    fn step(&mut self, scanner: &mut Scanner) -> Option<()> {
        if self.framer.skip.is_some() {
            return self.skip();
        }
        let input = self.input;
        match &input[self.at..] {
            [b'{', b'"', ..] => return self.record(self.at, scanner),
            [b'\n', ..] => return self.text(self.at, scanner),
            // Truncating a file under its writer leaves a hole of zeros.
            [0, rest @ ..] => {
                self.at += 1 + rest.iter().take_while(|byte| **byte == 0).count();
                return Some(());
            }
            _ => {}
        }
        let window = &input[..input.len().min(self.at + MAX_RECORD)];
        let mut scan = self.at;
        while let Some(found) = memchr2(b'{', b'\n', &window[scan..]).map(|found| scan + found) {
            if input[found] == b'\n' {
                return self.text(found, scanner);
            }
            match input[found + 1..].trim_ascii_start() {
                [b'"' | b'}', ..] => return self.record(found, scanner),
                // A record that is kept as a string, with nothing around it but text.
                [b'\\', b'"' | b'n', ..] if found > self.at && input[found - 1] == b'"' => {
                    return self.record(found - 1, scanner);
                }
                [] | [b'\\'] if !self.end && window.len() == input.len() => return None,
                _ => scan = found + 1,
            }
        }
        if window.len() < input.len() {
            return self.damaged(self.at, Damage::TooLarge, Skip::line());
        }
        self.end.then(|| self.text(input.len(), scanner))?
    }

    fn skip(&mut self) -> Option<()> {
        let rest = &self.input[self.at..];
        let skipped = self.framer.skip.as_mut()?.advance(rest);
        let (Skipped::ToBracket(length) | Skipped::ToLine(length) | Skipped::Partly(length)) = skipped;
        self.line += memchr_iter(b'\n', &rest[..length]).count() as u32;
        self.at += length;
        if let Skipped::Partly(_) = skipped {
            return None;
        }
        *self.framer = Framer { after_record: matches!(skipped, Skipped::ToBracket(_)), skip: None };
        Some(())
    }

    /// The gap runs to the end of its line.
    fn text(&mut self, line_end: usize, scanner: &mut Scanner) -> Option<()> {
        let gap = &self.input[self.at..line_end];
        let text = gap.trim_ascii();
        let payload = text.strip_prefix(b"data:").map_or(text, <[u8]>::trim_ascii_start);
        if !self.framer.after_record && payload.starts_with(b"{") && !payload.starts_with(b"{'") {
            let start = self.at + gap.trim_ascii_end().len() - payload.len();
            if self.event_lines(start, scanner)? {
                return Some(());
            }
            let damage = Damage::Syntax { expected: "a key in double quotes", byte: 1 };
            let is_cut = self.input[start + 1..].trim_ascii_start().first().is_none_or(|next| *next == b'{');
            return self.damaged(start, if is_cut { Damage::Cut } else { damage }, Skip::record(indent(gap)));
        }
        self.close_list(text);
        if !text.is_empty() && !self.framer.after_record {
            (self.sink)(self.line, Frame::Text(text));
        }
        self.framer.after_record = false;
        self.line += 1;
        self.at = self.input.len().min(line_end + 1);
        Some(())
    }

    fn close_list(&mut self, gap: &[u8]) {
        if gap.is_empty() {
            return;
        }
        if gap.trim_ascii_start().starts_with(b"]") || (self.framer.after_record && gap.contains(&b']')) {
            (self.sink)(self.line, Frame::ListClose);
        }
    }

    fn record(&mut self, start: usize, scanner: &mut Scanner) -> Option<()> {
        let prefix = &self.input[self.at..start];
        let rest = &self.input[start..];
        if let Some(opening) = scanner.list_opening.and_then(|find| find(rest, false)) {
            return self.open_list(start, opening);
        }
        let length = match scanner.tape.lex(&rest[..rest.len().min(MAX_RECORD)], scanner.memo.as_mut()) {
            Ok(length) => length,
            Err(fault) if fault.is_incomplete() && rest.len() > MAX_RECORD => {
                return match scanner.list_opening.and_then(|find| find(&rest[..MAX_RECORD], true)) {
                    Some(opening) => self.open_list(start, opening),
                    None => self.damaged(start, Damage::TooLarge, Skip::record(indent(prefix))),
                };
            }
            // The byte after a fault tells whether another record starts there.
            Err(fault) if fault.at + 1 >= rest.len() && !self.end && rest.get(fault.at) != Some(&b'\n') => return None,
            Err(_) if self.event_lines(start, scanner)? => return Some(()),
            Err(fault) => return self.unreadable(start, fault),
        };
        self.close_list(prefix);
        let line_breaks = scanner.tape.line_breaks;
        let text = self.text.and_then(|text| text.get(start..start + length));
        let frame = match text.or_else(|| simdutf8::basic::from_utf8(&rest[..length]).ok()) {
            Some(text) => {
                Frame::Record { prefix, node: scanner.tape.root(text), offset: start, multiline: line_breaks > 0 }
            }
            None => Frame::Damaged { damage: Damage::NotUtf8, start: &rest[..length] },
        };
        (self.sink)(self.line, frame);
        // Most records end their line.
        let ends_line = rest.get(length) == Some(&b'\n');
        self.line += line_breaks + u32::from(ends_line);
        self.at = start + length + usize::from(ends_line);
        self.framer.after_record = !ends_line;
        Some(())
    }

    fn open_list(&mut self, start: usize, ListOpening { length, is_page }: ListOpening) -> Option<()> {
        self.close_list(&self.input[self.at..start]);
        (self.sink)(self.line, Frame::ListOpen { is_page });
        self.line += memchr_iter(b'\n', &self.input[start..start + length]).count() as u32;
        self.at = start + length;
        self.framer.after_record = true;
        Some(())
    }

    /// Reads a record that SSE has spread over several `data:` lines, and says whether there was one.
    fn event_lines(&mut self, start: usize, scanner: &mut Scanner) -> Option<bool> {
        if self.input[self.at..start].trim_ascii() != b"data:" {
            return Some(false);
        }
        let mut joined = Vec::new();
        let mut length = 0;
        let mut count = 0;
        let mut lines = self.input[start..].split_inclusive(|byte| *byte == b'\n');
        while length <= MAX_RECORD {
            let line = lines.next().filter(|line| self.end || line.ends_with(b"\n")).or(self.end.then_some(b""))?;
            let more =
                line.strip_prefix(b"data:").filter(|more| !more.starts_with(b" {\"") && !more.starts_with(b"{\""));
            let Some(payload) = (count == 0).then_some(line).or(more) else { break };
            joined.extend_from_slice(payload);
            length += line.len();
            count += 1;
        }
        let Some(node) = str::from_utf8(&joined).ok().and_then(|text| scanner.tape.parse_record(text).ok()) else {
            return Some(false);
        };
        (self.sink)(self.line, Frame::Record { prefix: b"", node, offset: start, multiline: false });
        self.at = start + length;
        self.line += count;
        Some(true)
    }

    fn unreadable(&mut self, start: usize, fault: SyntaxError) -> Option<()> {
        let rest = &self.input[start..];
        let skip = Skip::record(indent(&self.input[self.at..start]));
        let read = &rest[..rest.len().min(fault.at + 1)];
        let left_its_line = read.ends_with(b"\n") || matches!(skip.clone().advance(read), Skipped::ToLine(_));
        // A writer that died in a record and started again leaves the next one on the same line.
        let next_record = [fault.at, fault.at.saturating_sub(2)]
            .into_iter()
            .find(|at| *at > 0 && !fault.is_incomplete() && rest[*at..].starts_with(b"{\""));
        let damage = match fault.kind {
            _ if left_its_line => Damage::Cut,
            SyntaxErrorKind::TooDeep => Damage::TooDeep,
            SyntaxErrorKind::Expected(expected) if next_record.is_none() => Damage::Syntax { expected, byte: fault.at },
            _ => Damage::Cut,
        };
        self.damaged(start, damage, skip);
        if let (Some(next), Damage::Cut, false) = (next_record, damage, left_its_line) {
            self.line += memchr_iter(b'\n', &rest[..next]).count() as u32;
            self.at = start + next;
            self.framer.skip = None;
        }
        Some(())
    }

    fn damaged(&mut self, start: usize, damage: Damage, skip: Skip) -> Option<()> {
        let rest = &self.input[start..self.input.len().min(start + 4096)];
        let first_line = rest.split(|byte| *byte == b'\n').next().unwrap_or(rest);
        (self.sink)(self.line, Frame::Damaged { damage, start: first_line });
        self.at = start;
        self.framer.skip = Some(skip);
        Some(())
    }
}

fn indent(gap: &[u8]) -> usize {
    gap.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}
