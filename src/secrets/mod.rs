//! Hides credentials. Every report, copy and saved file is masked here, and `--no-mask` switches it off here.
//!
//! A credential is found in a log's text by its name or its shape. A message that quotes it has lost the name,
//! and may have cut it short, so a [`Mask`] then hides it by its value.

mod names;
mod prose;
mod scan;
mod stand_ins;

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

use hashbrown::HashSet;

pub use scan::MaskScope;
pub use stand_ins::{StandIns, without_letter_escapes};

use crate::json::{pointer, quote_into};
use crate::text::clip;
use scan::{Scanner, may_hold_credential};

pub const MASK: &str = "••••••";

/// Text that shares this many bytes in a row with a credential is taken to quote it.
const QUOTE_BYTES: usize = 8;

/// It is one setting for the process, so that no output can be left out by a missing parameter.
static IS_ON: AtomicBool = AtomicBool::new(true);

pub fn turn_off() {
    IS_ON.store(false, Ordering::Relaxed);
}

pub fn is_on() -> bool {
    IS_ON.load(Ordering::Relaxed)
}

/// `text` without the keys and tokens that their shape alone gives away. JSON, XML and CSV stay well formed.
pub fn without_tokens(text: &str) -> Cow<'_, str> {
    if is_on() { prose::without_tokens(text) } else { text.into() }
}

/// Whether the string at this path is a credential or says who someone is, so that it must not serve as an example.
pub fn is_private(path: &str, value: &str) -> bool {
    pointer::segments(path).any(|key| names::is_secret(&key) || names::is_personal(&key))
        || prose::is_personal(value)
        || matches!(Scanner::default().masked(value, MaskScope::Data), Cow::Owned(_))
}

/// Whether an object's key is itself data, such as an address, a long number or a token.
pub fn is_data_key(key: &str) -> bool {
    key.split_once('@').is_some_and(|(name, host)| !name.is_empty() && host.contains('.'))
        || key.bytes().filter(u8::is_ascii_digit).count() >= 6
        || (key.len() >= 20 && !prose::token_prefix(key).is_empty())
}

/// The credentials that some texts hold.
#[derive(Default)]
pub struct Mask {
    pieces: HashSet<[u8; QUOTE_BYTES]>,
    /// Those that are too short to have a piece.
    short: HashSet<String>,
}

impl Mask {
    /// The start of an output or an error, with credentials masked.
    pub fn excerpt(&self, text: &str) -> String {
        clip(&self.log_text(&clip(text.trim(), 4000), MaskScope::Data), 240).into_owned()
    }

    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut scanner = Scanner::default();
        texts
            .into_iter()
            .filter(|text| is_on() && may_hold_credential(text))
            .for_each(|text| _ = scanner.masked(text, MaskScope::Data));
        let mut mask = Self::default();
        scanner.found.iter().for_each(|secret| mask.add(secret));
        mask
    }

    fn add(&mut self, secret: &str) {
        let mut quoted = String::new();
        quote_into(secret, &mut quoted);
        for form in [secret, &quoted[1..quoted.len() - 1]] {
            self.pieces.extend(form.as_bytes().array_windows().copied());
            self.short.extend((1..QUOTE_BYTES).contains(&form.len()).then(|| form.into()));
        }
    }

    /// Adds the values that a schema's rule quotes for a credential's path. A short one, such as "oauth", is a mode.
    pub fn add_options(&mut self, path: &str, rule: &str) {
        let long = rule.split('"').skip(1).step_by(2).filter(|option| option.len() >= 12);
        long.filter(|_| is_on() && pointer::segments(path).any(|key| names::is_secret(&key)))
            .for_each(|option| self.add(option));
    }

    /// A log's own text, with these credentials and any of its own masked. JSON stays JSON.
    pub fn log_text<'a>(&self, text: &'a str, scope: MaskScope) -> Cow<'a, str> {
        let is_plain = || self.is_empty() && scope == MaskScope::Data && !may_hold_credential(text);
        if is_on() && !is_plain() { Scanner::knowing(self).masked(text, scope) } else { text.into() }
    }

    /// Masks these credentials in a message that driftgate wrote.
    pub fn message(&self, message: &mut String) {
        if let Cow::Owned(masked) = self.without_values(message) {
            *message = masked;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty() && self.short.is_empty()
    }

    fn without_values<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.is_empty() {
            return text.into();
        }
        let mut is_secret = vec![false; text.len()];
        for (at, _) in text.as_bytes().array_windows().enumerate().filter(|(_, piece)| self.pieces.contains(*piece)) {
            is_secret[at..at + QUOTE_BYTES].fill(true);
        }
        for (at, found) in self.short.iter().flat_map(|short| text.match_indices(short.as_str())) {
            let neighbours = [text[..at].chars().next_back(), text[at + found.len()..].chars().next()];
            // A password of "a" must not hide every "a" in a sentence.
            let stands_alone = match found.len() {
                ..4 => neighbours == [Some('"'); 2],
                _ => !neighbours.into_iter().flatten().any(char::is_alphanumeric),
            };
            if stands_alone {
                is_secret[at..at + found.len()].fill(true);
            }
        }
        if !is_secret.contains(&true) {
            return text.into();
        }
        let mut masked = String::new();
        for (at, character) in text.char_indices() {
            match is_secret[at] {
                true if masked.ends_with(MASK) => {}
                true => masked.push_str(MASK),
                false => masked.push(character),
            }
        }
        masked.into()
    }
}

#[cfg(test)]
mod tests;
