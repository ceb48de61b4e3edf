//! Whether repeated strings are the options of an enum, and not free text, a person or a secret.

use crate::json::pointer;
use crate::secrets;
use crate::text::words;

/// Keys whose values are options, even if they are capitalised or the key ends as a word for a person does.
const CATEGORIES: &[&str] = &[
    "status", "state", "type", "kind", "mode", "unit", "units", "currency", "priority", "severity", "level",
    "category", "format", "action", "method", "language", "role", "size", "plan", "sort", "order", "tier", "color",
    "filter", "operator", "provider", "carrier", "quarter", "flavor", "behavior",
];
const FREE_TEXT: &[&str] = &[
    "query",
    "q",
    "text",
    "message",
    "note",
    "notes",
    "comment",
    "description",
    "title",
    "subject",
    "body",
    "content",
    "summary",
    "prompt",
    "question",
    "name",
    "command",
    "cmd",
    "path",
    "file",
    "filename",
    "search",
    "keyword",
    "value",
];
/// Anything under one of these keys, at any depth, may be private.
const PRIVATE: &[&str] = &[
    "user",
    "customer",
    "author",
    "owner",
    "recipient",
    "person",
    "people",
    "contact",
    "patient",
    "client",
    "guest",
    "participant",
    "who",
    "cc",
    "bcc",
    "nickname",
    "handle",
    "login",
    "diagnosis",
    "religion",
    "gender",
    "ethnicity",
    "pw",
    "pass",
    "pin",
    "session",
    "header",
    "env",
];

/// `names` are those of the keys that had the `values`, and `subschema` is the pointer of their schema.
pub(super) fn are_options(values: &[String], names: &[&str], subschema: &str) -> bool {
    let last_words: Vec<String> = names.iter().filter_map(|name| words(name).pop()).collect();
    let is_category = last_words.iter().all(|word| CATEGORIES.contains(&word.as_str()))
        || names.iter().all(|name| matches!(&words(name)[..], [verb, by] if by == "by" && ["sort", "order", "group"].contains(&verb.as_str())));
    let may_be_person = |word: &String| {
        matches!(word.as_str(), "by" | "to" | "from")
            || ["er", "or", "ee"].iter().any(|end| word.trim_end_matches('s').ends_with(end))
    };
    let is_under_private = (pointer::segments(subschema).chain(names.iter().map(|name| (*name).into())))
        .flat_map(|key| words(&key))
        .any(|word| PRIVATE.contains(&word.as_str()) || PRIVATE.contains(&word.trim_end_matches('s')));
    let is_proper_name = |value: &String| value.starts_with(char::is_uppercase) && value.ends_with(char::is_lowercase);
    let is_label = |value: &String| {
        (1..=32).contains(&value.len())
            && value.chars().all(|each| each.is_alphanumeric() || "_-".contains(each))
            && value.bytes().filter(u8::is_ascii_digit).count() < 4
            && !names.iter().any(|name| secrets::is_private(&pointer::join(subschema, name), value))
    };
    values.iter().all(is_label)
        && (is_category
            || !(is_under_private
                || values.iter().any(is_proper_name)
                || last_words.iter().any(|word| FREE_TEXT.contains(&word.as_str()) || may_be_person(word))))
}
