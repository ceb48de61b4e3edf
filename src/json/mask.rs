//! Hides credentials in text that is about to be shown whole or copied.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::{Kind, Node, Tape, quote_into};
use crate::text::words;

pub const MASK: &str = "••••••";

/// How much to hide besides values that are named or shaped like a credential.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// A model's or a tool's data, where `args` and `headers` are ordinary names.
    Data,
    /// A whole record, where they describe a transport.
    Record,
}

/// `text` with credentials masked. JSON stays JSON, and is unchanged if it holds none.
pub fn masked(text: &str, reach: Reach) -> Cow<'_, str> {
    masked_within(text, reach, 0)
}

fn masked_within(text: &str, reach: Reach, nesting: usize) -> Cow<'_, str> {
    if nesting > 8 {
        return Cow::Borrowed(MASK);
    }
    let mut tape = Tape::default();
    let (mut out, mut done, mut scan) = (String::new(), 0, 0);
    // JSON may sit anywhere in the text: after a prefix, in a stream, or as all of it.
    while let Some(start) = text[scan..].find(['{', '[']).map(|found| scan + found) {
        match tape.lex(&text.as_bytes()[start..], None) {
            Ok(length) => {
                out.push_str(&masked_prose(&text[done..start]));
                let mut masker = Masker { text, out: &mut out, done: start, nesting };
                masker.visit(tape.root(&text[start..]), reach, false);
                done = masker.done;
                out.push_str(&text[done..start + length]);
                done = start + length;
                scan = start + length;
            }
            Err(fault) => scan = text.ceil_char_boundary(start + fault.at.max(1)),
        }
    }
    out.push_str(&masked_prose(&text[done..]));
    if out == text { Cow::Borrowed(text) } else { Cow::Owned(out) }
}

struct Masker<'a> {
    text: &'a str,
    out: &'a mut String,
    done: usize,
    nesting: usize,
}

impl Masker<'_> {
    fn visit(&mut self, node: Node, reach: Reach, hide: bool) {
        match node.kind() {
            Kind::String | Kind::Number if hide => self.replace(node, MASK),
            Kind::String => {
                if let Cow::Owned(changed) = masked_within(&node.str(), reach, self.nesting + 1) {
                    self.replace(node, &changed);
                }
            }
            Kind::Array => node.elements().for_each(|element| self.visit(element, reach, hide)),
            _ => {
                let is_sign_in = node.get("field_id").exists() || is_secret_name(&node.get("name").str());
                for (key, value) in node.members() {
                    let key = key.str();
                    let is_schema = value.get("type").is_string()
                        && value.get("value").kind() == Kind::Missing
                        && is_type_name(&value.get("type").str());
                    let secret = is_secret_name(&key)
                        || (is_sign_in && key == "value")
                        || (reach == Reach::Record && is_transport_name(&key));
                    let inner = if key == "arguments" { Reach::Data } else { reach };
                    self.visit(value, inner, hide || (secret && !is_schema));
                }
            }
        }
    }

    fn replace(&mut self, node: Node, with: &str) {
        let start = node.raw().as_ptr().addr() - self.text.as_ptr().addr();
        self.out.push_str(&self.text[self.done..start]);
        quote_into(with, self.out);
        self.done = start + node.raw().len();
    }
}

fn is_type_name(name: &str) -> bool {
    matches!(name, "string" | "array" | "object" | "integer" | "number" | "boolean")
}

fn is_transport_name(key: &str) -> bool {
    let words = words(key);
    let last = words.last().map_or("", String::as_str);
    matches!(last, "headers" | "header" | "env") || key == "args" || words == ["request", "metadata"]
}

fn is_secret_name(key: &str) -> bool {
    let words = words(key);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    matches!(
        words[..],
        [
            ..,
            "authorization"
                | "auth"
                | "password"
                | "passwd"
                | "passphrase"
                | "secret"
                | "token"
                | "cookie"
                | "cookies"
                | "credential"
                | "credentials"
                | "apikey"
                | "otp"
        ] | [.., "api" | "access" | "private" | "secret" | "subscription", "key"]
    )
}

/// Masks URL queries and passwords, bearer tokens, well-known key prefixes and `password=…` pairs.
fn masked_prose(text: &str) -> Cow<'_, str> {
    static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
        let kinds = [
            r#"(://[^\s?"'<>@]*\?)[^\s"'<>]+"#,
            r#"(://)[^\s/"'@]+(@[^\s?"'<>]*\??)[^\s"'<>]*"#,
            r"((?-u:\b)(?:Bearer|bearer|Basic) )[A-Za-z0-9._~+/=-]{12,}|(Bearer )[A-Za-z0-9._~+/=-]+",
            r"(?-u:\b)(sk-|sk_live_|ghp_|gho_|github_pat_|xox[abp]-|AKIA|AIza)[A-Za-z0-9_-]{12,}",
            r#"((?i-u:authorization|password|secret|token|api[_-]?key)\\?["']? ?[=:] ?\\?["']?(?:Bearer |Basic )?)[^\s"'\\,;]+"#,
        ];
        Regex::new(&kinds.join("|")).expect("the pattern is fixed and valid")
    });
    CREDENTIAL.replace_all(text, |found: &regex::Captures| {
        let kept: Vec<&str> = found.iter().skip(1).flatten().map(|part| part.as_str()).collect();
        let query = if kept.len() > 1 && kept[1].ends_with('?') { MASK } else { "" };
        format!("{}{MASK}{}{query}", kept[0], kept[1..].concat())
    })
}
