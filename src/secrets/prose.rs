//! Finds credentials in text that is not JSON: commands, headers, errors and sentences.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};
use regex::Regex;

use super::{MASK, names};
use crate::text::searcher;

/// How well-known keys and tokens start. The prefix is not masked, since it says which kind was there.
const TOKEN_PREFIXES: &[&str] = &[
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "whsec_",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xoxa-",
    "xoxb-",
    "xoxp-",
    "xoxr-",
    "xoxs-",
    "AIza",
    "ya29.",
    "hf_",
    "npm_",
    "gsk_",
    "xai-",
    "AKIA",
    "ASIA",
    "eyJ",
];

/// A word that the text must hold, in any case, and a pattern that captures a credential.
const SHAPES: &[(&str, &str)] = &[
    ("-----BEGIN", r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----((?s:.)*?)(?:-----END|$)"),
    ("://", r#"://[^ \t\r\n/?"':]*:([^ \t\r\n/?"']+)@"#),
    // A password may have a slash, unless what comes before that is a port.
    ("://", r#"://[^ \t\r\n/?"':]*:([0-9]*[^0-9/ \t\r\n"'@][^ \t\r\n"'@]*)@"#),
    ("://", r#"://([A-Za-z0-9_-]{16,})@"#),
    ("://", r#"://[^ \t\r\n?"'<>]*\?([^ \t\r\n"'<>]+)"#),
    ("hooks.slack", r"hooks\.slack\.com/services/([A-Za-z0-9/]+)"),
    ("bearer ", r"Bearer ([a-z]*[A-Z0-9_~+/=-][A-Za-z0-9._~+/=-]*|[a-z.]{16,})"),
    ("bearer ", r"bearer ([A-Za-z0-9._~+/=-]{12,})"),
    ("basic ", r"Basic ([A-Za-z0-9+/]*[0-9=][A-Za-z0-9+/=]*|[A-Za-z]{16,})"),
    (" -", r#" (?:-u|--user|--proxy-user)[ =]?["']?(?:[0-9]*[^0-9 \t\r\n:"'][^ \t\r\n:"']*)?:([^ \t\r\n"']+)"#),
    (" -p", r"(?:mysql[a-z]*(?: [^\r\n|;&]*?)? -p|sshpass -p ?)([^ \t\r\n]+)"),
];

/// What an error says of a field, in place of a value: `password: Field required`.
const NOT_VALUES: &[&str] = &[
    "field", "required", "missing", "is", "must", "should", "expected", "invalid", "input", "value", "string", "the",
    "not", "none", "null", "true", "false",
];

fn compiled(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed and valid")
}

/// The random parts of the keys and tokens that have a well-known prefix.
fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    static PREFIX: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostFirst).build(TOKEN_PREFIXES).expect("the words are few and short")
    });
    let mut done = 0;
    PREFIX.find_iter(text).filter_map(move |prefix| {
        let kind = &text[prefix.range()];
        // In JSON text, a line's first word follows the `n` of an escape.
        let starts_word = !matches!(text.as_bytes()[..prefix.start()], [.., before, last] if last.is_ascii_alphanumeric() && before != b'\\');
        if !starts_word || prefix.start() < done {
            return None;
        }
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte) || (kind == "eyJ" && *byte == b'.');
        done = prefix.end() + text.as_bytes()[prefix.end()..].iter().take_while(|byte| is_part(byte)).count();
        let rest = &text[prefix.end()..done];
        let is_token = match kind {
            "eyJ" => rest.len() >= 20 && rest.contains('.'),
            "AKIA" | "ASIA" => rest.len() >= 16 && rest.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit()),
            // A name such as `sk-learn-model-selection` has no digit and no capital.
            _ => rest.len() >= 12 && rest.bytes().any(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit()),
        };
        is_token.then_some(prefix.end()..done)
    })
}

/// The well-known prefix that a credential starts with, or "".
pub(super) fn token_prefix(text: &str) -> &'static str {
    TOKEN_PREFIXES.iter().copied().find(|prefix| text.starts_with(prefix)).unwrap_or("")
}

pub(super) fn without_tokens(text: &str) -> Cow<'_, str> {
    replaced(text, &tokens(text).collect::<Vec<_>>())
}

/// The words of which prose must hold one, if it holds a credential.
pub(super) fn clues() -> impl Iterator<Item = &'static str> {
    SHAPES.iter().map(|(word, _)| word).chain(names::STEMS).chain(TOKEN_PREFIXES).copied()
}

/// Where the credentials are, by their starts. They may overlap.
pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    static CLUE: LazyLock<AhoCorasick> = LazyLock::new(|| {
        searcher(&SHAPES.iter().map(|(word, _)| *word).chain(names::STEMS.iter().copied()).collect::<Vec<_>>())
    });
    static PATTERNS: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];
    let mut ranges: Vec<_> = tokens(text).collect();
    // Most texts hold none of the words, and then no pattern is even compiled.
    let clues = CLUE.find_overlapping_iter(text).fold(0_u64, |clues, clue| clues | 1 << clue.pattern().as_usize());
    for (place, (_, shape)) in SHAPES.iter().enumerate().filter(|(place, _)| clues & 1 << place != 0) {
        let captures = PATTERNS[place].get_or_init(|| compiled(shape)).captures_iter(text);
        ranges.extend(captures.filter_map(|found| Some(found.get(1)?.range())));
    }
    if clues >> SHAPES.len() != 0 {
        ranges.extend(named_values(text));
    }
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    ranges
}

/// Whether what follows this text is part of a credential, so that it must not be read as JSON of its own.
pub(super) fn ends_in_credential(text: &str) -> bool {
    let end = &text[text.floor_char_boundary(text.len().saturating_sub(200))..];
    !end.is_empty() && find(&format!("{end}x")).iter().any(|range| range.end > end.len())
}

/// The values in `name=value`, `"name": "value"`, `--name value`, `<name>value<` and `name is value`.
fn named_values(text: &str) -> impl Iterator<Item = Range<usize>> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        let name = format!("[A-Za-z0-9_-]*(?i-u:{})[A-Za-z0-9_-]*", names::STEMS.join("|"));
        compiled(&format!(r#"({name})(?:(\\*["']?\]?[ \t]*(?:=>|[=:]))[ \t]*|( is |["'][ \t]+)|(>)|[ \t]+)"#))
    });
    let mut done = 0;
    NAMED.captures_iter(text).filter_map(move |found| {
        let (name, start) = (found.get(1)?.as_str(), found.get_match().end());
        let (has_mark, is_sentence) = (found.get(2).is_some(), found.get(3).is_some());
        if found.get(4).is_some() && text[..found.get_match().start()].ends_with('<') && names::is_secret(name) {
            return Some(start..start + text[start..].find('<').unwrap_or(text.len() - start));
        }
        if start < done || !(has_mark || is_sentence || name.starts_with('-')) || !names::is_secret(name) {
            return None;
        }
        let is_header = ["authorization", "cookie"].iter().any(|header| name.to_lowercase().ends_with(header));
        let value = value_at(&text[start..], is_header && has_mark)?;
        let word = &text[start..][value.clone()];
        // "The token is expired" names no token.
        let is_word = is_sentence && value.start == 0 && word.trim_end_matches('.').chars().all(char::is_alphabetic);
        done = start + value.end;
        (!is_word).then(|| start + value.start..start + value.end)
    })
}

/// The value that `rest` starts with. A header's value has spaces in it.
fn value_at(rest: &str, is_header: bool) -> Option<Range<usize>> {
    let until = |from: usize, ends: &[char]| from..rest[from..].find(ends).map_or(rest.len(), |length| from + length);
    let escapes = rest.len() - rest.trim_start_matches('\\').len();
    let value = match rest[escapes..].chars().next()? {
        quote @ ('"' | '\'' | '`') => {
            let start = escapes + 1;
            // A model may fail to escape a quote inside the value, and then more of the value follows it.
            let is_closing = |at: &usize| {
                rest[..*at].len() - rest[..*at].trim_end_matches('\\').len() == escapes
                    && rest[at + 1..]
                        .chars()
                        .next()
                        .is_none_or(|next| next.is_whitespace() || ",;.)]}>&|'\"\\".contains(next))
            };
            let end = rest[start..].match_indices(quote).map(|(at, _)| start + at).find(is_closing);
            start..end.map_or(rest.len(), |end| end - escapes)
        }
        '{' => until(1, &['}']),
        '[' => until(1, &[']']),
        _ if is_header => until(0, &['\r', '\n', '"', '\'']),
        _ => until(0, &[' ', '\t', '\r', '\n', '"', '\'']),
    };
    let word = rest[value.clone()].trim_end_matches([',', ';', ')', '}', '\\']);
    let is_value =
        value.start > 0 || !(word.starts_with("--") || NOT_VALUES.iter().any(|not| word.eq_ignore_ascii_case(not)));
    is_value.then_some(if value.start > 0 { value } else { 0..word.len() })
}

/// `text` with a mask for each range. They are in the order of their starts.
pub(super) fn replaced<'a>(text: &'a str, ranges: &[Range<usize>]) -> Cow<'a, str> {
    if ranges.is_empty() {
        return text.into();
    }
    let (mut masked, mut done) = (String::new(), 0);
    for range in ranges {
        if range.start > done || masked.is_empty() {
            masked.extend([&text[done..range.start], MASK]);
        }
        done = done.max(range.end);
    }
    (masked + &text[done..]).into()
}

/// Whether a value looks like an e-mail address, a network address, or a phone, bank or identity number.
pub(super) fn is_personal(value: &str) -> bool {
    let digits = value.chars().filter(char::is_ascii_digit).count();
    let is_number = value.chars().filter(|one| one.is_alphabetic()).count() <= 2 && digits >= 9;
    let is_time = value.parse::<jiff::civil::DateTime>().is_ok() || value.parse::<jiff::Timestamp>().is_ok();
    value.contains('@') || value.parse::<std::net::IpAddr>().is_ok() || (is_number && !is_time)
}
