//! Finds credentials in text that is not JSON: commands, headers, errors and sentences.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{MASK, names};

/// Keys and tokens that have a prefix of their own. The prefix stays, since it says which kind was there.
const TOKEN: &str = r"(?-u:\b)(?:(sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza|ya29\.|hf_|npm_|gsk_|xai-)[A-Za-z0-9_-]{16,}|(A[KS]IA)[A-Z0-9]{12,}|(eyJ)[A-Za-z0-9_-]{10,}\.[A-Za-z0-9_.-]{8,})";

/// Each captures a credential.
const SHAPES: &[&str] = &[
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----((?s:.)*?)(?:-----END|$)",
    r#"://[^ \t\r\n/?"':]*:([^ \t\r\n/?"']+)@"#,
    r#"://([A-Za-z0-9_-]{20,})@"#,
    r#"://[^ \t\r\n?"'<>]*\?([^ \t\r\n"'<>]+)"#,
    r"hooks\.slack\.com/services/([A-Za-z0-9/]+)",
    r"Bearer ([A-Za-z0-9._~+/=-]+)",
    r"(?:bearer|Basic) ([A-Za-z0-9._~+/=-]*[0-9=][A-Za-z0-9._~+/=-]*|[A-Za-z]{16,})",
    r#" (?:-u|--user|--proxy-user)[ =]?["']?[^ \t\r\n:"']*:([^ \t\r\n"']+)"#,
    r"(?:mysql[a-z]*(?: [^\r\n|;&]*?)? -p|sshpass -p ?)([^ \t\r\n]+)",
];

/// What an error says of a field, in place of a value: `password: Field required`.
const NOT_VALUES: &[&str] = &[
    "field", "required", "missing", "is", "must", "should", "expected", "invalid", "input", "value", "string", "the",
    "not", "none", "null", "true", "false",
];

fn compiled(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed and valid")
}

static TOKENS: LazyLock<Regex> = LazyLock::new(|| compiled(TOKEN));

/// A name such as `sk-learn-model-selection` has no digit and no capital.
fn random_part(found: &regex::Captures) -> Option<Range<usize>> {
    let (whole, prefix) = (found.get_match(), found.iter().skip(1).flatten().next()?);
    let is_random =
        whole.as_str()[prefix.len()..].contains(|one: char| one.is_ascii_digit() || one.is_ascii_uppercase());
    is_random.then(|| prefix.end()..whole.end())
}

pub(super) fn without_tokens(text: &str) -> Cow<'_, str> {
    replaced(text, &TOKENS.captures_iter(text).filter_map(|found| random_part(&found)).collect::<Vec<_>>())
}

/// Where the credentials are, by their starts. They may overlap.
pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| SHAPES.iter().map(|shape| compiled(shape)).collect());
    let mut ranges: Vec<_> = TOKENS.captures_iter(text).filter_map(|found| random_part(&found)).collect();
    // Every other kind has a space or a mark after its name, and most values have neither.
    if text.contains([' ', ':', '=']) {
        let captures = PATTERNS.iter().flat_map(|pattern| pattern.captures_iter(text));
        ranges.extend(captures.filter_map(|found| Some(found.get(1)?.range())).chain(named_values(text)));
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

/// The values in `name=value`, `"name": "value"`, `--name value` and `name is value`.
fn named_values(text: &str) -> impl Iterator<Item = Range<usize>> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        let name = "[A-Za-z0-9_-]*(?i-u:pas|pwd|secret|token|key|auth|credential|cookie|otp|jwt|cv[vc])[A-Za-z0-9_-]*";
        compiled(&format!(r#"({name})(?:(\\*["']?\]?[ \t]*(?:=>|[=:]))[ \t]*|( is) |[ \t]+)"#))
    });
    let mut done = 0;
    NAMED.captures_iter(text).filter_map(move |found| {
        let (name, start) = (found.get(1)?.as_str(), found.get_match().end());
        let (has_mark, is_sentence) = (found.get(2).is_some(), found.get(3).is_some());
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
            let is_closing = |at: &usize| rest[..*at].len() - rest[..*at].trim_end_matches('\\').len() == escapes;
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
