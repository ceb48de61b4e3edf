//! What a key's or a variable's name says of its value.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use crate::text::{searcher, words};

/// A name that ends in one of these holds a credential, also when it is run together, as in `PGPASSWORD`.
const SECRET_ENDINGS: &[&str] = &[
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "passcode",
    "secret",
    "secrets",
    "token",
    "apikey",
    "cookie",
    "cookies",
    "credential",
    "credentials",
    "authorization",
    "privatekey",
    "secretkey",
    "accesskey",
];
const SECRET_WORDS: &[&str] = &["auth", "otp", "totp", "jwt", "cvv", "cvc", "bearer", "pwd"];
/// What comes before `key` in the name of a credential.
const KEY_KINDS: &[&str] = &[
    "api",
    "access",
    "private",
    "secret",
    "subscription",
    "signing",
    "encryption",
    "license",
    "account",
    "client",
    "app",
    "auth",
    "master",
    "service",
    "admin",
    "ssh",
    "openai",
    "anthropic",
    "stripe",
];
/// What comes before `token` in the name of a cursor or of a piece of a model's text.
const OTHER_TOKENS: &[&str] =
    &["page", "next", "continuation", "pagination", "cursor", "sync", "progress", "max", "stop", "eos", "bos", "pad"];
/// What may follow a credential's name and still name the credential.
const QUALIFIERS: &[&str] = &[
    "value",
    "string",
    "text",
    "data",
    "hash",
    "confirm",
    "confirmation",
    // Digits are dropped from a word's end, so these are `base64` and `b64`.
    "base",
    "b",
    "pem",
    "old",
    "new",
    "prod",
    "production",
    "live",
    "dev",
    "test",
    "staging",
];
const PERSONAL_WORDS: &[&str] = &[
    "email",
    "mail",
    "phone",
    "mobile",
    "telephone",
    "tel",
    "address",
    "street",
    "ssn",
    "iban",
    "passport",
    "birth",
    "birthday",
    "birthdate",
    "dob",
    "ip",
    "username",
    "login",
    "surname",
    "card",
    "account",
    "tax",
    "zip",
    "postcode",
];

/// Every name of a credential holds one of these, in some case.
pub(super) const STEMS: &[&str] =
    &["pas", "pwd", "secret", "token", "key", "auth", "credential", "cookie", "otp", "jwt", "cvv", "cvc", "bearer"];

pub(super) fn is_secret(name: &str) -> bool {
    static STEM: LazyLock<AhoCorasick> = LazyLock::new(|| searcher(STEMS));
    if !STEM.is_match(name) {
        return false;
    }
    let words = words(name);
    let words = words.iter().map(|word| word.trim_end_matches(|last: char| last.is_ascii_digit()));
    let mut words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    while words.pop_if(|last| QUALIFIERS.contains(last)).is_some() {}
    let (before, last) = match words[..] {
        [.., before, last] => (before, last),
        [last] => ("", last),
        [] => return false,
    };
    match last {
        _ if matches!(words[0], "has" | "is" | "use" | "require" | "requires" | "needs") => false,
        "key" | "keys" => KEY_KINDS.contains(&before),
        "pass" => matches!(before, "db" | "mysql" | "smtp" | "user" | "admin" | "root"),
        "token" => !OTHER_TOKENS.contains(&before),
        _ if let Some(kind) = last.strip_suffix("token") => !OTHER_TOKENS.iter().any(|other| kind.ends_with(other)),
        // A misspelt key is just what a failure quotes.
        _ if last.starts_with("pa") && strsim::damerau_levenshtein(last, "password") == 1 => true,
        _ => SECRET_WORDS.contains(&last) || SECRET_ENDINGS.iter().any(|ending| last.ends_with(ending)),
    }
}

pub(super) fn is_personal(name: &str) -> bool {
    let words = words(name);
    words.iter().any(|word| PERSONAL_WORDS.contains(&word.as_str()))
        || matches!(&words[..], [.., kind, name] if name == "name" && ["first", "last", "full", "user"].contains(&kind.as_str()))
}

/// Whether a whole record's key describes a transport, any part of which may be a credential.
pub(super) fn is_transport(name: &str) -> bool {
    let words = words(name);
    let last = words.last().map_or("", String::as_str);
    matches!(last, "headers" | "header" | "env") || name == "args" || words == ["request", "metadata"]
}
