//! Small helpers for words that reach a person.

use std::borrow::Cow;
use std::fmt::Write;
use std::hash::{BuildHasher, Hash};

use aho_corasick::AhoCorasick;

/// The process's one hash for identities. It is fixed, so that every thread and run agrees.
#[inline]
pub fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::with_seed(0x6472_6966_7467_6174).hash_one(value)
}

/// Whether a terminal would act on this character, or let it reorder or hide its neighbours.
pub fn is_hidden(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// Log text with its control characters and direction overrides written as escapes.
pub fn visible(text: &str) -> Cow<'_, str> {
    // These are the first bytes of every hidden character. A fold, unlike `any`, is vectorised.
    let may_hide =
        text.bytes().fold(false, |may, byte| may | matches!(byte, ..0x20 | 0x7f | 0xc2 | 0xd8 | 0xe2 | 0xef));
    if !may_hide || !text.chars().any(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        match character {
            '\n' => shown.push_str("\\n"),
            '\r' => shown.push_str("\\r"),
            '\t' => shown.push_str("\\t"),
            _ if is_hidden(character) => _ = write!(shown, "\\u{:04x}", u32::from(character)),
            _ => shown.push(character),
        }
    }
    Cow::Owned(shown)
}

/// At most `limit` characters, with an ellipsis for the rest.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    match text.char_indices().nth(limit) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// A tool's name, with its server where the name does not show that.
pub fn tool_label<'a>(server: Option<&str>, name: &'a str) -> Cow<'a, str> {
    match server.filter(|server| !name.contains(&format!("__{server}__"))) {
        Some(server) => format!("{server}/{name}").into(),
        None => name.into(),
    }
}

/// An I/O error in words, without the number that the system adds.
pub fn io_error_text(error: &std::io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_lowercase()
}

/// A count with thousands separators.
pub fn grouped(count: usize) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Like [`grouped`], with nothing for zero, so that the other counts in a column stand out.
pub fn grouped_unless_zero(count: usize) -> String {
    if count > 0 { grouped(count) } else { String::new() }
}

/// "1 call", "2 calls", "2 breaches".
pub fn counted(count: usize, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", grouped(count))
}

/// "a, b or c", with a long list cut short.
pub fn listed<T: AsRef<str>>(items: impl IntoIterator<Item = T>, last_word: &str) -> String {
    const SHOWN: usize = 12;
    let items: Vec<T> = items.into_iter().collect();
    let mut words: Vec<&str> = items.iter().take(SHOWN).map(AsRef::as_ref).collect();
    let more = format!("{} more", items.len().saturating_sub(SHOWN));
    if items.len() > SHOWN {
        words.push(&more);
    }
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {last_word} {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

/// The candidate that `word` most resembles, if any is close enough to suggest.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = clip(word, 100).to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&word, &clip(candidate, 100).to_lowercase()), candidate))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1)))
        .map(|(_, candidate)| candidate)
}

/// " Did you mean `x`?", or nothing.
pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(word, candidates).map(|near| format!(" Did you mean `{near}`?")).unwrap_or_default()
}

/// The lower-case words of a name in any of camelCase, snake_case and kebab-case.
pub fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_lower = false;
    for character in name.chars() {
        if !character.is_alphanumeric() || (character.is_uppercase() && after_lower) {
            words.push(String::new());
        }
        if let (true, Some(word)) = (character.is_alphanumeric(), words.last_mut()) {
            word.extend(character.to_lowercase());
        }
        after_lower = character.is_lowercase() || character.is_numeric();
    }
    words.retain(|word| !word.is_empty());
    words
}

/// Finds any of some words, in any case. It is far quicker to make and to start than a regular expression.
pub fn searcher(words: &[&str]) -> AhoCorasick {
    AhoCorasick::builder().ascii_case_insensitive(true).build(words).expect("the words are few and short")
}

/// A share as a percentage that never rounds to "none" or "all" unless it is.
pub fn percent(part: usize, whole: usize) -> String {
    match part {
        _ if whole == 0 => "–".into(),
        0 => "0%".into(),
        _ if part >= whole => "100%".into(),
        _ => format!("{:.1}%", (100.0 * part as f64 / whole as f64).clamp(0.1, 99.9)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_become_escapes() {
        assert_eq!(visible("a\u{1b}[2J\u{202e}é\n\u{9b}"), "a\\u001b[2J\\u202eé\\n\\u009b");
    }

    #[test]
    fn counts_and_lists_read_as_english() {
        assert_eq!(counted(1_234_567, "breach"), "1,234,567 breaches");
        assert_eq!(listed(["a", "b", "c"], "or"), "a, b or c");
        assert_eq!(percent(99_999, 100_000), "99.9%");
    }

    #[test]
    fn names_split_into_words() {
        assert_eq!(words("orderID"), ["order", "id"]);
        assert_eq!(words("X-Api_key"), ["x", "api", "key"]);
    }
}
