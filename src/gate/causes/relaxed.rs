//! Rewrites what Python or JavaScript would accept as the JSON that it means.

use crate::json::quote_into;

/// The text as JSON, and the first thing that was not JSON about it. `None` if nothing was.
pub(super) fn relax(text: &str) -> Option<(String, &'static str)> {
    let (mut out, mut first) = (String::with_capacity(text.len()), None);
    let mut rest = text.trim();
    while let Some(character) = rest.chars().next() {
        let (length, deviation) = match character {
            '"' | '\'' | '“' => string(rest, character, &mut out)?,
            '/' if rest.starts_with("//") => (rest.find('\n').unwrap_or(rest.len()), Some("a comment")),
            '/' if rest.starts_with("/*") => (rest.find("*/")? + 2, Some("a comment")),
            '\\' if rest[1..].starts_with(['n', 'r', 't']) => (2, Some("a written-out \\n or \\t between its values")),
            '}' | ']' if out.trim_end().ends_with(',') => {
                out.truncate(out.trim_end().len() - 1);
                (0, Some("a trailing comma"))
            }
            _ if character.is_alphabetic() || matches!(character, '_' | '$') => word(rest, &mut out),
            _ => {
                out.push(character);
                (character.len_utf8(), None)
            }
        };
        first = first.or(deviation);
        rest = &rest[length..];
    }
    Some((out, first?))
}

fn word(text: &str, out: &mut String) -> (usize, Option<&'static str>) {
    let length = text
        .find(|character: char| !character.is_alphanumeric() && !matches!(character, '_' | '$'))
        .unwrap_or(text.len());
    let word = &text[..length];
    if text[length..].trim_start().starts_with(':') {
        quote_into(word, out);
        return (length, Some("keys without quotes"));
    }
    let meant = match word {
        "True" => "true",
        "False" => "false",
        "None" => "null",
        other => other,
    };
    out.push_str(meant);
    (length, (meant != word).then_some("Python's True, False or None"))
}

const BARE_BACKSLASH: &str = "a backslash that is not escaped";

/// Whether it is a Windows path in which no backslash was escaped, so that each one is literal.
fn is_windows_path(text: &str) -> bool {
    let has_drive = text.starts_with(char::is_alphabetic) && text.get(1..3) == Some(":\\");
    let is_relative = text.starts_with(".\\") || text.starts_with("..\\");
    (has_drive || is_relative) && !text.contains("\\\\") && !text.contains('\n')
}

fn string(text: &str, quote: char, out: &mut String) -> Option<(usize, Option<&'static str>)> {
    let (closer, mut deviation) = match quote {
        '\'' => ('\'', Some("Python's quotes")),
        '“' => ('”', Some("curly quotes")),
        _ => ('"', None),
    };
    let body = &text[quote.len_utf8()..];
    if let Some((path, _)) = body.split_once(closer).filter(|(path, _)| is_windows_path(path)) {
        quote_into(path, out);
        return Some((quote.len_utf8() + path.len() + closer.len_utf8(), deviation.or(Some(BARE_BACKSLASH))));
    }
    out.push('"');
    let mut characters = text.char_indices().skip(1);
    let (mut has_bare_backslash, mut has_letter_escape) = (false, false);
    loop {
        match characters.next()? {
            (at, character) if character == closer => {
                out.push('"');
                // Beside a backslash that escapes nothing, `\n` may or may not be a line break.
                return (!(has_bare_backslash && has_letter_escape)).then_some((at + character.len_utf8(), deviation));
            }
            (_, '\\') => match characters.next()?.1 {
                escape @ ('"' | '\\' | '/' | 'b' | 'f' | 'n' | 'r' | 't' | 'u') => {
                    has_letter_escape |= escape.is_alphabetic();
                    out.extend(['\\', escape]);
                }
                'x' if quote == '\'' => out.push_str("\\u00"),
                other => {
                    out.push_str(if other == '\'' { "" } else { "\\\\" });
                    out.push(other);
                    has_bare_backslash |= other != '\'';
                    deviation = deviation.or(Some(BARE_BACKSLASH));
                }
            },
            (_, '"') => out.push_str("\\\""),
            (_, control @ ..' ') => {
                out.push_str(&format!("\\u{:04x}", u32::from(control)));
                deviation = deviation.or(Some("a raw line break or tab in a string"));
            }
            (_, character) => out.push(character),
        }
    }
}
