//! A JSON lexer that records where each value lies. It keeps what a parser loses:
//! key order, repeated keys and the digits of numbers.
//!
//! Python writes `NaN` and `Infinity`. They are lexed as numbers, so that they cost a log no record,
//! and [`Tape::parse`] refuses them.

use std::fmt;
use std::sync::Arc;

use super::Node;
use super::stops::Stops;
use crate::text::hash;

pub const MAX_DEPTH: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// What a lookup gives when there is no such value.
    Missing,
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Token {
    pub start: u32,
    pub end: u32,
    /// The index of the first token after this value and all that it holds.
    pub next: u32,
    pub kind: Kind,
    pub escaped: bool,
    /// One more than its place in [`Tape::shared`], for a container that the memo knew.
    pub shared: u16,
}

/// The tokens of one JSON value. Reusing a tape reuses its memory.
#[derive(Clone, Debug, Default)]
pub struct Tape {
    pub(super) tokens: Vec<Token>,
    pub(super) shared: Vec<Arc<MemoEntry>>,
    /// Line breaks inside the value.
    pub line_breaks: u32,
    /// Where the first `NaN` or `Infinity` starts.
    pub(super) non_finite: Option<usize>,
}

/// A container that was lexed before.
#[derive(Debug)]
pub(super) struct MemoEntry {
    bytes: Box<[u8]>,
    depth: usize,
    pub tape: Tape,
    pub hash: u64,
}

/// Remembers the containers under certain keys. Logs repeat these in record after record, and
/// comparing bytes is far cheaper than lexing them.
pub struct Memo {
    keys: &'static [&'static str],
    recent: Vec<Vec<Arc<MemoEntry>>>,
}

impl Memo {
    const KEPT_PER_KEY: usize = 8;
    const WORTHWHILE_BYTES: usize = 128;

    pub fn new(keys: &'static [&'static str]) -> Self {
        Self { keys, recent: vec![Vec::new(); keys.len()] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyntaxErrorKind {
    EndsInString,
    EndsEarly,
    Expected(&'static str),
    TooDeep,
}

/// Why a text is not JSON, and at which byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub at: usize,
    pub kind: SyntaxErrorKind,
}

impl SyntaxError {
    /// Whether more text could still make it JSON.
    pub fn is_incomplete(self) -> bool {
        matches!(self.kind, SyntaxErrorKind::EndsInString | SyntaxErrorKind::EndsEarly)
    }

    /// The line and column in `text`, both from 1.
    pub fn position(self, text: &str) -> (usize, usize) {
        let before = &text[..text.floor_char_boundary(self.at)];
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        (before.matches('\n').count() + 1, before[line_start..].chars().count() + 1)
    }
}

impl fmt::Display for SyntaxErrorKind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::EndsInString => out.write_str("the text ends inside a string"),
            Self::EndsEarly => out.write_str("the text ends before the value does"),
            Self::Expected(what) => write!(out, "expected {what}"),
            Self::TooDeep => write!(out, "it is nested past the limit of {MAX_DEPTH} levels"),
        }
    }
}

impl Tape {
    /// Lexes the value at the start of `bytes`, and returns where it ends.
    pub fn lex(&mut self, bytes: &[u8], memo: Option<&mut Memo>) -> Result<usize, SyntaxError> {
        self.lex_with_depth(bytes, memo).map(|(end, _)| end)
    }

    /// Lexes a text that must be exactly one value of strict JSON.
    pub fn parse<'a>(&'a mut self, text: &'a str) -> Result<Node<'a>, SyntaxError> {
        let outcome = self.parse_record(text).map(drop);
        match self.non_finite {
            Some(at) => Err(SyntaxError { at, kind: SyntaxErrorKind::Expected("a finite number") }),
            None => outcome.map(|()| self.root(text)),
        }
    }

    /// Like [`Self::parse`], but `NaN` and `Infinity` are allowed.
    pub fn parse_record<'a>(&'a mut self, text: &'a str) -> Result<Node<'a>, SyntaxError> {
        let end = self.lex(text.as_bytes(), None)?;
        match text.as_bytes()[end..].iter().position(|byte| !is_space(*byte)) {
            Some(extra) => Err(SyntaxError { at: end + extra, kind: SyntaxErrorKind::Expected("the end of the text") }),
            None => Ok(self.root(text)),
        }
    }

    /// Like [`Self::lex`], and returns how deep the value is nested too.
    pub fn lex_with_depth(&mut self, bytes: &[u8], memo: Option<&mut Memo>) -> Result<(usize, usize), SyntaxError> {
        self.tokens.clear();
        // Growing a new tape in small steps would take as long as lexing.
        self.tokens.reserve(64);
        self.shared.clear();
        self.line_breaks = 0;
        self.non_finite = None;
        let mut lexer = Lexer {
            bytes,
            tape: self,
            memo,
            deepest: 0,
            stops: Stops::new(bytes),
            fault: SyntaxError { at: 0, kind: SyntaxErrorKind::EndsEarly },
        };
        let end = lexer.peek(0).and_then(|(at, first)| lexer.value(at, first, 0));
        end.map(|end| (end, lexer.deepest)).ok_or(lexer.fault)
    }
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

/// Each step returns the position after it, or `None` with the reason in `fault`. That keeps
/// results in registers.
struct Lexer<'a> {
    bytes: &'a [u8],
    tape: &'a mut Tape,
    memo: Option<&'a mut Memo>,
    deepest: usize,
    stops: Stops,
    fault: SyntaxError,
}

impl Lexer<'_> {
    #[cold]
    fn fail<T>(&mut self, at: usize, kind: SyntaxErrorKind) -> Option<T> {
        let ended = at >= self.bytes.len() && kind != SyntaxErrorKind::EndsInString;
        self.fault =
            SyntaxError { at: at.min(self.bytes.len()), kind: if ended { SyntaxErrorKind::EndsEarly } else { kind } };
        None
    }

    #[inline(always)]
    fn push(&mut self, kind: Kind, start: usize, end: usize, escaped: bool) -> Option<usize> {
        let next = self.tape.tokens.len() as u32 + 1;
        self.tape.tokens.push(Token { start: start as u32, end: end as u32, next, kind, escaped, shared: 0 });
        Some(end)
    }

    /// The next byte that is not white space, and its position.
    #[inline(always)]
    fn peek(&mut self, mut at: usize) -> Option<(usize, u8)> {
        loop {
            match self.bytes.get(at) {
                Some(&byte) if byte > b' ' => return Some((at, byte)),
                Some(b' ') => {}
                Some(&byte) if !is_space(byte) => return Some((at, byte)),
                Some(&byte) => self.tape.line_breaks += u32::from(byte == b'\n'),
                None => return self.fail(at, SyntaxErrorKind::EndsEarly),
            }
            at += 1;
        }
    }

    #[inline(always)]
    fn value(&mut self, at: usize, first: u8, depth: usize) -> Option<usize> {
        match first {
            b'"' => self.string(at),
            b'{' | b'[' => self.container(at, first == b'{', depth + 1),
            _ => self.scalar(at, first),
        }
    }

    /// It stands apart so that the commonest values need no jump through a table.
    #[inline(never)]
    fn scalar(&mut self, at: usize, first: u8) -> Option<usize> {
        match first {
            b't' => self.word(at, b"true", Kind::Boolean),
            b'f' => self.word(at, b"false", Kind::Boolean),
            b'n' => self.word(at, b"null", Kind::Null),
            b'-' if self.bytes.get(at + 1) == Some(&b'I') => self.non_finite(at, b"-Infinity"),
            b'-' | b'0'..=b'9' => self.number(at),
            b'I' => self.non_finite(at, b"Infinity"),
            b'N' => self.non_finite(at, b"NaN"),
            _ => self.fail(at, SyntaxErrorKind::Expected("a value")),
        }
    }

    fn container(&mut self, start: usize, is_object: bool, depth: usize) -> Option<usize> {
        if depth > MAX_DEPTH {
            return self.fail(start, SyntaxErrorKind::TooDeep);
        }
        self.deepest = self.deepest.max(depth);
        let index = self.tape.tokens.len();
        self.push(if is_object { Kind::Object } else { Kind::Array }, start, start, false);
        let end = if is_object { self.items::<b'}'>(start + 1, depth) } else { self.items::<b']'>(start + 1, depth) }?;
        let next = self.tape.tokens.len() as u32;
        let token = &mut self.tape.tokens[index];
        token.end = end as u32;
        token.next = next;
        Some(end)
    }

    /// Lexes members or elements, up to and with the closing bracket.
    #[inline(always)]
    fn items<const CLOSER: u8>(&mut self, start: usize, depth: usize) -> Option<usize> {
        let (mut at, mut byte) = self.peek(start)?;
        if byte == CLOSER {
            return Some(at + 1);
        }
        loop {
            let end = if CLOSER == b'}' { self.member(at, byte, depth)? } else { self.value(at, byte, depth)? };
            (at, byte) = match self.bytes.get(end..end + 2) {
                Some(b",\"") => (end + 1, b'"'),
                _ => match self.peek(end)? {
                    (comma, b',') => self.peek(comma + 1)?,
                    (closer, byte) if byte == CLOSER => return Some(closer + 1),
                    (at, _) if CLOSER == b'}' => return self.fail(at, SyntaxErrorKind::Expected("a comma or }")),
                    (at, _) => return self.fail(at, SyntaxErrorKind::Expected("a comma or ]")),
                },
            };
        }
    }

    #[inline(always)]
    fn member(&mut self, key: usize, first: u8, depth: usize) -> Option<usize> {
        if first != b'"' {
            return self.fail(key, SyntaxErrorKind::Expected("a key in double quotes"));
        }
        let key_end = self.string(key)?;
        let (at, first) = match self.bytes.get(key_end..key_end + 2) {
            Some(b":\"") => return self.string(key_end + 1),
            _ => match self.peek(key_end)? {
                (colon, b':') => self.peek(colon + 1)?,
                (at, _) => return self.fail(at, SyntaxErrorKind::Expected("a colon")),
            },
        };
        if let (b'{' | b'[', Some(memo)) = (first, &self.memo) {
            let name = &self.bytes[key + 1..key_end - 1];
            let slot = memo.keys.iter().position(|known| known.as_bytes() == name);
            if let Some(end) = slot.and_then(|slot| self.recall(slot, at, depth)) {
                return Some(end);
            }
        }
        self.value(at, first, depth)
    }

    /// Takes the container at `at` from the memo, learning it first if it is new.
    #[inline(never)]
    fn recall(&mut self, slot: usize, at: usize, depth: usize) -> Option<usize> {
        let rest = &self.bytes[at..];
        let recent = &mut self.memo.as_mut()?.recent[slot];
        if let Some(found) = recent.iter().position(|known| rest.starts_with(&known.bytes)) {
            recent[..=found].rotate_right(1);
        } else {
            let mut tape = Tape::default();
            let (end, depth) =
                tape.lex_with_depth(rest, None).ok().filter(|(end, _)| *end >= Memo::WORTHWHILE_BYTES)?;
            recent.truncate(Memo::KEPT_PER_KEY - 1);
            recent.insert(0, Arc::new(MemoEntry { bytes: rest[..end].into(), depth, tape, hash: hash(&rest[..end]) }));
        }
        let known = Arc::clone(&recent[0]);
        let shared = u16::try_from(self.tape.shared.len() + 1).ok().filter(|_| depth + known.depth <= MAX_DEPTH)?;
        let end = self.push(known.tape.tokens[0].kind, at, at + known.bytes.len(), false);
        self.tape.tokens.last_mut()?.shared = shared;
        self.tape.line_breaks += known.tape.line_breaks;
        self.tape.shared.push(known);
        end
    }

    #[inline(always)]
    fn string(&mut self, start: usize) -> Option<usize> {
        match self.stops.next(self.bytes, start + 1) {
            end if self.bytes.get(end) == Some(&b'"') => self.push(Kind::String, start, end + 1, false),
            stop => self.string_with_escapes(start, stop),
        }
    }

    /// `at` is the first byte that is not plain text.
    #[inline(never)]
    fn string_with_escapes(&mut self, start: usize, mut at: usize) -> Option<usize> {
        loop {
            at = match self.bytes[at..] {
                [b'\\', b'"', ..] => at + 2,
                [b'\\', ..] => self.escape(at)?,
                [b'"', ..] => return self.push(Kind::String, start, at + 1, true),
                [_, ..] => {
                    let expected = "a closing quote, or an escape for this control character";
                    return self.fail(at, SyntaxErrorKind::Expected(expected));
                }
                [] => return self.fail(at, SyntaxErrorKind::EndsInString),
            };
            at = self.stops.next(self.bytes, at);
        }
    }

    #[inline(never)]
    fn escape(&mut self, at: usize) -> Option<usize> {
        match self.bytes.get(at + 1) {
            Some(b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') => Some(at + 2),
            Some(b'u') => {
                let end =
                    at + 2 + self.bytes[at + 2..].iter().take(4).take_while(|byte| byte.is_ascii_hexdigit()).count();
                match end {
                    _ if end == at + 6 => Some(end),
                    _ if end == self.bytes.len() => self.fail(end, SyntaxErrorKind::EndsInString),
                    _ => self.fail(end, SyntaxErrorKind::Expected("four hex digits")),
                }
            }
            Some(_) => self.fail(at + 1, SyntaxErrorKind::Expected("a valid escape after the backslash")),
            None => self.fail(at + 1, SyntaxErrorKind::EndsInString),
        }
    }

    #[inline(always)]
    fn word(&mut self, at: usize, word: &[u8], kind: Kind) -> Option<usize> {
        let rest = &self.bytes[at..];
        match rest {
            _ if rest.starts_with(word) => self.push(kind, at, at + word.len(), false),
            _ if word.starts_with(rest) => self.fail(self.bytes.len(), SyntaxErrorKind::EndsEarly),
            _ => self.fail(at, SyntaxErrorKind::Expected("a value")),
        }
    }

    #[cold]
    fn non_finite(&mut self, at: usize, word: &[u8]) -> Option<usize> {
        let end = self.word(at, word, Kind::Number)?;
        self.tape.non_finite.get_or_insert(at);
        Some(end)
    }

    #[inline(always)]
    fn number(&mut self, start: usize) -> Option<usize> {
        let mut at = start + usize::from(self.bytes[start] == b'-');
        at = if self.bytes.get(at) == Some(&b'0') { at + 1 } else { self.digits(at)? };
        if self.bytes.get(at) == Some(&b'.') {
            at = self.digits(at + 1)?;
        }
        if matches!(self.bytes.get(at), Some(b'e' | b'E')) {
            at = self.digits(at + 1 + usize::from(matches!(self.bytes.get(at + 1), Some(b'+' | b'-'))))?;
        }
        self.push(Kind::Number, start, at, false)
    }

    #[inline(always)]
    fn digits(&mut self, at: usize) -> Option<usize> {
        match self.bytes[at..].iter().take_while(|byte| byte.is_ascii_digit()).count() {
            0 => self.fail(at, SyntaxErrorKind::Expected("a digit")),
            count => Some(at + count),
        }
    }
}
