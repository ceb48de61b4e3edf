//! Reading values off a tape.

use std::borrow::Cow;

use super::lexer::{Kind, SyntaxError, Tape, Token, plain_run};
use super::pointer;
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
            Kind::String => self.raw().len() > 2,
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

    /// Like [`Self::str`], for comparing. It skips the checks that slicing a `str` makes.
    #[inline(always)]
    pub(super) fn bytes(self) -> Cow<'a, [u8]> {
        let token = self.token();
        match token.escaped {
            true => Cow::Owned(self.str().into_owned().into_bytes()),
            false => Cow::Borrowed(
                self.text
                    .as_bytes()
                    .get(token.start as usize + 1..(token.end as usize).saturating_sub(1))
                    .unwrap_or_default(),
            ),
        }
    }

    /// Whether this is the string `word`.
    #[inline(always)]
    pub fn is(self, word: &str) -> bool {
        self.is_string() && *self.bytes() == *word.as_bytes()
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
        let members = self.members();
        let within = members.0.next;
        let mut found = [u32::MAX; N];
        for (key, value) in members {
            let key = key.bytes();
            for (slot, name) in found.iter_mut().zip(names) {
                if *key == *name.as_bytes() {
                    *slot = value.index;
                    break;
                }
            }
        }
        found.map(|index| Self { index, ..within })
    }

    #[inline]
    pub fn get(self, name: &str) -> Self {
        self.members().filter(|(key, _)| key.is(name)).last().map_or(Node::MISSING, |(_, value)| value)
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
fn unescape_into(mut rest: &str, out: &mut String) {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    loop {
        let mut end = plain_run(rest.as_bytes(), 0);
        // An escaped quote, much the commonest, just begins the next run.
        while rest.as_bytes().get(end + 1) == Some(&b'"') {
            out.push_str(&rest[..end]);
            rest = &rest[end + 1..];
            end = plain_run(rest.as_bytes(), 1);
        }
        let (plain, escape) = rest.split_at(end);
        out.push_str(plain);
        let (character, length) = match escape.as_bytes().get(1) {
            None => return,
            Some(b'u') => {
                let units = unit(escape).into_iter().chain(unit(&escape[6..]));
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
        rest = &escape[length..];
    }
}
