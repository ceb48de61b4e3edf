//! Rewrites a pattern that JavaScript accepts only without the `u` flag, so that the validator reads it the same way.

use std::iter::Peekable;
use std::str::Chars;

/// Patterns that are already strict come back unchanged.
pub(super) fn from_javascript(pattern: &str) -> String {
    let mut out = String::with_capacity(pattern.len());
    let mut rest = pattern.chars().peekable();
    while let Some(character) = rest.next() {
        match character {
            '\\' => _ = escape(&mut rest, &mut out),
            '[' => class(&mut rest, &mut out),
            '{' if starts_repetition(rest.clone()) => {
                out.push('{');
                out.extend(rest.by_ref().take_while(|next| *next != '}'));
                out.push('}');
            }
            '{' | '}' | ']' => out.extend(['\\', character]),
            _ => out.push(character),
        }
    }
    out
}

/// Whether the text after a brace is `2}`, `2,}` or `2,5}`. Any other brace stands for itself.
fn starts_repetition(mut rest: Peekable<Chars>) -> bool {
    let starts_with_digit = rest.peek().is_some_and(char::is_ascii_digit);
    starts_with_digit && rest.find(|next| !next.is_ascii_digit() && *next != ',') == Some('}')
}

/// Copies what follows a backslash, and says whether it stands for a set of characters.
fn escape(rest: &mut Peekable<Chars>, out: &mut String) -> bool {
    let Some(character) = rest.next() else {
        out.push('\\');
        return false;
    };
    // An escape with no meaning of its own, such as `\_` or `\<`, stands for its character.
    if character.is_ascii_alphanumeric() || r"^$\.*+?()[]{}|/-".contains(character) {
        out.push('\\');
    }
    out.push(character);
    if matches!(character, 'p' | 'P' | 'u' | 'x') && rest.peek() == Some(&'{') {
        out.extend(rest.by_ref().take_while(|next| *next != '}'));
        out.push('}');
    }
    "dDsSwWpP".contains(character)
}

/// Copies a character class whose opening bracket was just read.
fn class(rest: &mut Peekable<Chars>, out: &mut String) {
    out.push('[');
    out.extend(rest.next_if_eq(&'^'));
    let mut follows_set = false;
    while let Some(character) = rest.next() {
        let precedes_set = || {
            let mut ahead = rest.clone();
            ahead.next() == Some('\\') && ahead.next().is_some_and(|next| "dDsSwWpP".contains(next))
        };
        match character {
            ']' => return out.push(']'),
            // A set cannot be the end of a range, so the dash beside it stands for itself.
            '-' if (follows_set || precedes_set()) && rest.peek() != Some(&']') => out.push_str(r"\-"),
            '\\' => {
                follows_set = escape(rest, out);
                continue;
            }
            _ => out.push(character),
        }
        follows_set = false;
    }
}
