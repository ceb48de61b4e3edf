//! Reading values off a tape.

use std::borrow::Cow;

use super::lexer::{Kind, SyntaxError, Tape, Token};
use super::pointer;
use super::stops::Stops;
use crate::text::hash;

static NO_TAPE: Tape = Tape { tokens: Vec::new(), shared: Vec::new(), line_breaks: 0, non_finite: None };
static NO_TOKEN: Token = Token { start: 0, end: 0, next: 0, kind: Kind::Missing, escaped: false, shared: 0 };

/// One value in a lexed text. A lookup that finds nothing gives a missing node, so lookups chain.
#[derive(Clone, Copy, Debug)]
pub struct Node<'a> {
    text: &'a str,
    tape: &'a Tape,
    index: u32,
}

/// A text that owns its tape.
#[derive(Clone, Debug)]
pub struct Document {
    text: String,
    tape: Tape,
}

impl Document {
    pub fn parse(text: impl Into<String>) -> Result<Self, SyntaxError> {
        let (text, mut tape) = (text.into(), Tape::default());
        tape.parse(&text)?;
        Ok(Self { text, tape })
    }

    /// Like [`Self::parse`], but `NaN` and `Infinity` are allowed.
    pub fn parse_record(text: impl Into<String>) -> Result<Self, SyntaxError> {
        let (text, mut tape) = (text.into(), Tape::default());
        tape.parse_record(&text)?;
        Ok(Self { text, tape })
    }

    pub fn root(&self) -> Node<'_> {
        self.tape.root(&self.text)
    }

    /// The node that [`Node::index`] named.
    pub fn node(&self, index: u32) -> Node<'_> {
        Node { index, ..self.root() }
    }
}

impl Tape {
    /// The value that was last lexed from `text`.
    pub fn root<'a>(&'a self, text: &'a str) -> Node<'a> {
        Node { text, tape: self, index: 0 }
    }
}

impl Token {
    /// In bytes, as it is written.
    #[inline(always)]
    fn length(&self) -> usize {
        (self.end - self.start) as usize
    }

    /// Whether this string has just these bytes between its quotes.
    #[inline(always)]
    fn is_written(&self, word: &str, text: &[u8]) -> bool {
        self.length() == word.len() + 2
            && text.get(self.start as usize + 1..).is_some_and(|rest| rest.starts_with(word.as_bytes()))
    }
}

impl<'a> Node<'a> {
    pub const MISSING: Node<'static> = Node { text: "", tape: &NO_TAPE, index: 0 };

    #[inline(always)]
    fn token(self) -> &'a Token {
        self.tape.tokens.get(self.index as usize).unwrap_or(&NO_TOKEN)
    }

    pub fn index(self) -> u32 {
        self.index
    }

    #[inline]
    pub fn kind(self) -> Kind {
        self.token().kind
    }

    #[inline]
    pub fn exists(self) -> bool {
        self.kind() != Kind::Missing
    }

    /// Present and not null. SDK dumps write null for an absent field.
    #[inline]
    pub fn is_set(self) -> bool {
        !matches!(self.kind(), Kind::Missing | Kind::Null)
    }

    /// Set, and not an empty string, list or object. Typed clients write those for an absent field.
    #[inline]
    pub fn is_filled(self) -> bool {
        match self.kind() {
            Kind::Missing | Kind::Null => false,
            Kind::String => self.raw_length() > 2,
            Kind::Array => self.elements().next().is_some(),
            Kind::Object => self.members().next().is_some(),
            Kind::Boolean | Kind::Number => true,
        }
    }

    /// This value if it [is filled](Self::is_filled), or else the other.
    #[inline]
    pub fn filled_or(self, other: Self) -> Self {
        if self.is_filled() { self } else { other }
    }

    #[inline]
    pub fn is_object(self) -> bool {
        self.kind() == Kind::Object
    }

    #[inline]
    pub fn is_array(self) -> bool {
        self.kind() == Kind::Array
    }

    #[inline]
    pub fn is_string(self) -> bool {
        self.kind() == Kind::String
    }

    #[inline]
    pub fn or(self, other: Self) -> Self {
        if self.is_set() { self } else { other }
    }

    /// The value exactly as it was written.
    #[inline]
    pub fn raw(self) -> &'a str {
        let token = self.token();
        &self.text[token.start as usize..token.end as usize]
    }

    /// Like [`Self::raw`], without the checks that slicing a `str` makes.
    #[inline(always)]
    pub fn raw_bytes(self) -> &'a [u8] {
        &self.text.as_bytes()[self.token().start as usize..self.token().end as usize]
    }

    #[inline]
    pub fn raw_length(self) -> usize {
        self.token().length()
    }

    /// A hash of [`Self::raw`], which is free for a container that the memo knew.
    pub fn raw_hash(self) -> u64 {
        match self.token().shared {
            0 => hash(self.raw().as_bytes()),
            slot => self.tape.shared[slot as usize - 1].hash,
        }
    }

    pub fn boolean(self) -> Option<bool> {
        (self.kind() == Kind::Boolean).then(|| self.raw() == "true")
    }

    pub fn number(self) -> Option<f64> {
        (self.kind() == Kind::Number).then(|| self.raw().parse().ok())?
    }

    #[inline]
    pub fn string(self) -> Option<Cow<'a, str>> {
        let token = self.token();
        if token.kind != Kind::String {
            return None;
        }
        let inner = &self.text[token.start as usize + 1..token.end as usize - 1];
        Some(if token.escaped { Cow::Owned(unescaped(inner)) } else { Cow::Borrowed(inner) })
    }

    /// The string's value, or "" for anything else.
    #[inline]
    pub fn str(self) -> Cow<'a, str> {
        self.string().unwrap_or_default()
    }

    /// Appends a string's value, or the JSON text of anything else.
    #[inline]
    pub fn push_text(self, out: &mut String) {
        let (token, raw) = (self.token(), self.raw());
        match token.kind {
            Kind::String if token.escaped => unescape_into(&raw[1..raw.len() - 1], out),
            Kind::String => out.push_str(&raw[1..raw.len() - 1]),
            _ => out.push_str(raw),
        }
    }

    /// Whether this is the string `word`.
    #[inline(always)]
    pub fn is(self, word: &str) -> bool {
        let token = self.token();
        token.kind == Kind::String
            && if token.escaped { self.str() == word } else { token.is_written(word, self.text.as_bytes()) }
    }

    #[inline(always)]
    fn children(self, of: Kind) -> Children<'a> {
        let token = self.token();
        match token.shared {
            _ if token.kind != of => Children { next: self, end: 0 },
            0 => Children { next: Self { index: self.index + 1, ..self }, end: token.next },
            slot => self.tape.shared[slot as usize - 1].tape.root(self.raw()).all_children(),
        }
    }

    fn all_children(self) -> Children<'a> {
        Children { next: Self { index: self.index + 1, ..self }, end: self.token().next }
    }

    /// An array's elements; nothing for any other value.
    #[inline(always)]
    pub fn elements(self) -> Children<'a> {
        self.children(Kind::Array)
    }

    /// An object's keys and values as written, repeats included; nothing for any other value.
    #[inline(always)]
    pub fn members(self) -> Members<'a> {
        Members(self.children(Kind::Object))
    }

    /// The values of several keys, in one pass. The last of a repeated key wins.
    #[inline(always)]
    pub fn fields<const N: usize>(self, names: [&str; N]) -> [Self; N] {
        let Children { next: within, end } = self.children(Kind::Object);
        let (tokens, text) = (within.tape.tokens.get(..end as usize).unwrap_or_default(), within.text.as_bytes());
        let (mut found, mut at) = ([u32::MAX; N], within.index);
        while let Some([key, value]) = tokens.get(at as usize..at as usize + 2) {
            if key.escaped {
                Self { index: at, ..within }.match_escaped_key(&names, &mut found);
            } else if let Some(place) = names.iter().position(|name| key.is_written(name, text)) {
                found[place] = at + 1;
            }
            at = value.next;
        }
        found.map(|index| Self { index, ..within })
    }

    #[cold]
    fn match_escaped_key(self, names: &[&str], found: &mut [u32]) {
        names.iter().position(|name| self.is(name)).into_iter().for_each(|place| found[place] = self.index + 1);
    }

    #[inline]
    pub fn get(self, name: &str) -> Self {
        self.fields([name])[0]
    }

    pub fn first(self) -> Self {
        self.elements().next().unwrap_or(Node::MISSING)
    }

    /// The value at a JSON Pointer.
    pub fn at(self, path: &str) -> Self {
        pointer::segments(path).fold(self, |node, segment| match node.kind() {
            Kind::Array => segment.parse().ok().and_then(|index| node.elements().nth(index)).unwrap_or(Node::MISSING),
            _ => node.get(&segment),
        })
    }

    /// A quick test that is false for most objects, and only for those with no repeated key.
    #[inline]
    pub fn may_repeat_a_key(self) -> bool {
        let Children { next: within, end } = self.children(Kind::Object);
        let (tokens, text) = (within.tape.tokens.get(..end as usize).unwrap_or_default(), within.text.as_bytes());
        let (mut seen, mut at) = (0_u128, within.index as usize);
        while let Some([key, value]) = tokens.get(at..at + 2) {
            let [first, last] = [key.start + 1, key.end - 2].map(|at| u32::from(text[at as usize]));
            let bit = 1 << ((key.length() as u32).wrapping_mul(37).wrapping_add(7 * first + last) % u128::BITS);
            if key.escaped || seen & bit != 0 {
                return true;
            }
            seen |= bit;
            at = value.next as usize;
        }
        false
    }

    /// Those of [`Self::descendants`] whose kind and length as written are `wanted`. It is quicker than a filter.
    #[inline(always)]
    pub fn descendants_where(self, wanted: impl Fn(Kind, usize) -> bool) -> impl Iterator<Item = Self> {
        let tokens = self.tape.tokens.get(self.index as usize..self.token().next as usize).unwrap_or_default();
        let found = tokens.iter().zip(self.index..).filter(move |(token, _)| wanted(token.kind, token.length()));
        found.map(move |(_, index)| Self { index, ..self })
    }

    /// This value and every key and value inside it, in text order. Not for tapes lexed with a memo.
    pub fn descendants(self) -> impl ExactSizeIterator<Item = Self> {
        (self.index..self.token().next).map(move |index| Self { index, ..self })
    }

    /// Calls `visit` with the pointer of this value and of each value inside it.
    pub fn walk(self, path: &mut String, visit: &mut impl FnMut(&str, Self)) {
        visit(path, self);
        let length = path.len();
        let members = self.members().map(|(key, value)| (key.str(), value));
        let elements = self.elements().enumerate().map(|(index, value)| (index.to_string().into(), value));
        for (segment, value) in members.chain(elements) {
            pointer::push(path, &segment);
            value.walk(path, visit);
            path.truncate(length);
        }
    }
}

#[derive(Clone)]
pub struct Children<'a> {
    next: Node<'a>,
    end: u32,
}

impl<'a> Iterator for Children<'a> {
    type Item = Node<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Node<'a>> {
        let node = Some(self.next).filter(|node| node.index < self.end)?;
        self.next.index = node.token().next;
        Some(node)
    }
}

#[derive(Clone)]
pub struct Members<'a>(Children<'a>);

impl<'a> Iterator for Members<'a> {
    type Item = (Node<'a>, Node<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let key = Some(self.0.next).filter(|node| node.index < self.0.end)?;
        let value = Node { index: key.index + 1, ..key };
        self.0.next.index = value.token().next;
        Some((key, value))
    }
}

#[inline(never)]
fn unescaped(inner: &str) -> String {
    let mut out = String::with_capacity(inner.len());
    unescape_into(inner, &mut out);
    out
}

/// Decodes the inside of a string that the lexer accepted. A lone surrogate reads as U+FFFD.
fn unescape_into(text: &str, out: &mut String) {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut stops = Stops::new(text.as_bytes());
    let mut start = 0;
    let mut at = 0;
    loop {
        at = stops.next(text.as_bytes(), at);
        push_start(&text[start..], at - start, out);
        let (character, length) = match text.as_bytes().get(at + 1) {
            None => return,
            // An escaped quote, much the commonest, just begins the next run.
            Some(b'"') => {
                start = at + 1;
                at += 2;
                continue;
            }
            Some(b'u') => {
                let units = unit(&text[at..]).into_iter().chain(unit(&text[at + 6..]));
                let decoded =
                    char::decode_utf16(units).next().and_then(Result::ok).unwrap_or(char::REPLACEMENT_CHARACTER);
                (decoded, 6 * decoded.len_utf16())
            }
            Some(b'n') => ('\n', 2),
            Some(b't') => ('\t', 2),
            Some(b'r') => ('\r', 2),
            Some(b'b') => ('\u{8}', 2),
            Some(b'f') => ('\u{c}', 2),
            Some(&literal) => (char::from(literal), 2),
        };
        out.push(character);
        at += length;
        start = at;
    }
}

/// Appends the first `length` bytes of a text. A copy of a fixed length is one instruction, where any other is a call.
#[inline(always)]
fn push_start(text: &str, length: usize, out: &mut String) {
    const FIXED: usize = 16;
    match text.get(..FIXED) {
        Some(fixed) if length <= FIXED => {
            out.push_str(fixed);
            out.truncate(out.len() - FIXED + length);
        }
        _ => out.push_str(&text[..length]),
    }
}
