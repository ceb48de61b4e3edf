//! Replaces credentials, e-mail addresses and card numbers with text of the same shape, which validates as they did.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::scan::{MaskScope, Scanner};
use super::{is_on, prose};
use crate::json::quote_into;

/// A credential this short is replaced only where it is a whole string.
const SHORT: usize = 6;

/// Each private text and what takes its place, longest first.
pub struct StandIns(Vec<(String, String)>);

impl StandIns {
    /// Finds what is private in these texts.
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        static PERSONAL: LazyLock<Regex> = LazyLock::new(|| {
            // The first alternative skips an escape, whose letter is no part of what follows it.
            let pattern = r"\\[nrt]|([\w.%+-]+(?:@|%40)[\w-]+(?:\.[\w-]+)+|[2-6][0-9]{3}(?:[ .-]?[0-9]){9,15})";
            Regex::new(pattern).expect("the pattern is fixed and valid")
        });
        let (mut scanner, mut private) = (Scanner::default(), Vec::new());
        for text in texts.into_iter().filter(|_| is_on()) {
            scanner.masked(text, MaskScope::Data);
            let found = PERSONAL.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str()));
            private
                .extend(found.filter(|found| found.contains(['@', '%']) || has_card_checksum(found)).map(String::from));
        }
        private.append(&mut scanner.found);
        private.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        private.dedup();
        let pairs = private.iter().enumerate().flat_map(|(number, text)| {
            let [plain, quoted] =
                [str::to_owned, json_string].map(|form| (form(text), form(&same_shape(text, number))));
            let inner = |text: &str| text[1..text.len() - 1].to_owned();
            if text.len() < SHORT { vec![quoted] } else { vec![(inner(&quoted.0), inner(&quoted.1)), plain] }
        });
        Self(pairs.collect())
    }

    pub fn replace(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (private, stand_in)| text.replace(private, stand_in))
    }
}

/// Writes out the `\u` escapes of letters and of `@`, which would hide an address. In JSON that changes no value.
pub fn without_letter_escapes(text: &str) -> String {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\\\|\\u([0-9A-Fa-f]{4})").expect("the pattern is fixed and valid"));
    let decoded = |found: &Captures| {
        let character = found.get(1).and_then(|digits| char::from_u32(u32::from_str_radix(digits.as_str(), 16).ok()?));
        character
            .filter(|each| each.is_alphanumeric() || *each == '@')
            .map_or_else(|| found[0].to_owned(), String::from)
    };
    ESCAPE.replace_all(text, decoded).into_owned()
}

fn json_string(text: &str) -> String {
    let mut quoted = String::new();
    quote_into(text, &mut quoted);
    quoted
}

/// Luhn's test, which tells a card's number from a timestamp or an order's.
fn has_card_checksum(text: &str) -> bool {
    let digits = text.chars().rev().filter_map(|each| each.to_digit(10)).enumerate();
    digits.map(|(place, digit)| if place % 2 == 1 { digit * 2 / 10 + digit * 2 % 10 } else { digit }).sum::<u32>() % 10
        == 0
}

/// Keeps the length, the case, the punctuation and a well-known prefix. `number` keeps different texts apart.
fn same_shape(text: &str, number: usize) -> String {
    // A schema's pattern often asks for a short tag, such as `pk_`.
    let tag = text.split_once('_').map(|(tag, _)| tag).filter(|tag| tag.len() <= 3 && !text.contains('@'));
    let (prefix, rest) = text.split_at(prose::token_prefix(text).len().max(tag.map_or(0, |tag| tag.len() + 1)));
    // These letters are hexadecimal digits too.
    let (letter, digit) = (char::from(b'a' + (number % 6) as u8), char::from(b'1' + (number % 9) as u8));
    let replaced = rest.chars().map(|each| match each {
        _ if each.is_numeric() => digit,
        _ if each.is_uppercase() => letter.to_ascii_uppercase(),
        _ if each.is_alphabetic() => letter,
        other => other,
    });
    prefix.chars().chain(replaced).collect()
}
