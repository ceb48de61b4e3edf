//! The filter language of `/` and `--filter`.

use regex::{Regex, RegexBuilder};

use super::groups::memberships;
use crate::formats::parse_time;
use crate::gate::{Gate, causes};
use crate::json::pointer;
use crate::json::query::ParseError;
use crate::store::{RowView, Source, Status, Store, findings};
use crate::text::{did_you_mean, listed, nearest};

pub const KEYS: &[&str] = &[
    "gate", "tool", "server", "path", "cause", "finding", "session", "model", "since", "until", "file", "failure",
    "kind", "result", "flipped",
];

#[derive(Clone, Debug)]
enum Predicate {
    Text(Regex),
    /// One of a fixed list of words under a key. Several are left while only a prefix is typed.
    Word(&'static str, Vec<&'static str>),
    Tool(String),
    Server(String),
    Session(String),
    Model(String),
    Path(String),
    /// A reason or a cause, and a path with `*` for array indexes.
    Failure(String, String),
    Since(i64),
    Until(i64),
    File(String),
}

/// Terms that must all hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    terms: Vec<(bool, Predicate)>,
}

impl Filter {
    /// `now` is in milliseconds since 1970, for terms such as `since:2h`.
    pub fn parse(text: &str, now: i64) -> Result<Self, ParseError> {
        let mut terms = Vec::new();
        for word in split(text)? {
            let error = |offset: usize, message: String| ParseError::at_byte(text, word.start + offset, message);
            let negated = text[word.start..].starts_with('-') && word.text.len() > 1;
            let body = &word.text[usize::from(negated)..];
            let keyed = body.split_once(':').filter(|_| !text[word.start + usize::from(negated)..].starts_with('"'));
            let predicate = match keyed.map(|(key, value)| (key.to_lowercase(), value)) {
                Some((key, "")) if KEYS.contains(&&*key) => continue,
                Some((key, value)) if let Some(key) = KEYS.iter().find(|known| **known == key) => {
                    keyed_predicate(key, value, now)
                        .map_err(|message| error(usize::from(negated) + key.len() + 1, message))?
                }
                Some((key, value)) if is_key_like(&key, value) => {
                    let advice = match nearest(&key, KEYS.iter().copied()) {
                        Some(near) => format!("Did you mean `{near}:`?"),
                        None => format!("The filters are {}.", KEYS.join(", ")),
                    };
                    return Err(error(
                        0,
                        format!("`{key}:` is not a filter. {advice} Quote it to search for the text"),
                    ));
                }
                _ => Predicate::Text(
                    RegexBuilder::new(&regex::escape(body))
                        .case_insensitive(true)
                        .build()
                        .map_err(|_| error(0, "this text is too long".into()))?,
                ),
            };
            terms.push((negated, predicate));
        }
        Ok(Self { terms })
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// Whether it picks rows by how they fared, so that a rate among them means nothing.
    pub fn selects_by_outcome(&self) -> bool {
        let is_outcome = |predicate: &Predicate| {
            matches!(predicate, Predicate::Path(_) | Predicate::Failure(..))
                || matches!(predicate, Predicate::Word(key, _) if *key != "kind")
        };
        self.terms.iter().any(|(_, predicate)| is_outcome(predicate))
    }

    /// Whether it asks for damaged records or services' errors, which are no rows of a report.
    pub fn names_a_notice(&self) -> bool {
        let is_notice = |word: &&str| matches!(*word, "damaged" | "error");
        self.terms.iter().any(|(negated, predicate)| {
            !negated && matches!(predicate, Predicate::Word("gate", words) if words.iter().any(is_notice))
        })
    }

    /// Whether it searches outputs, which a command keeps only on request.
    pub fn reads_text(&self) -> bool {
        self.terms.iter().any(|(_, predicate)| matches!(predicate, Predicate::Text(_)))
    }

    /// Settles each name against what the store holds: whole if something has that name, else as a part.
    pub fn bind(&self, store: &Store) -> Matcher {
        let is_whole = |(_, predicate): &(bool, Predicate)| match predicate {
            Predicate::Tool(name) => name == "card" || store.tools.iter().any(|tool| tool.name == *name),
            Predicate::Server(name) => store.tools.iter().any(|tool| tool.server() == Some(name)),
            Predicate::File(name) => store.sources.iter().any(|source| has_file_name(source, name)),
            Predicate::Model(name) => store.conversations.has_model(name),
            Predicate::Session(id) => store
                .conversations
                .iter()
                .any(|session| session.session_id.len() == id.len() && store.spool.get(session.session_id) == *id),
            _ => false,
        };
        Matcher { filter: self.clone(), whole: self.terms.iter().map(is_whole).collect() }
    }
}

/// A URL, a time of day and a piece of JSON have a colon too, and are plain text.
fn is_key_like(key: &str, value: &str) -> bool {
    key.starts_with(char::is_alphabetic)
        && key.chars().all(|one| one.is_ascii_alphabetic() || one == '_' || one == '-')
        && !value.starts_with("//")
}

struct Word {
    start: usize,
    text: String,
}

/// Splits at spaces outside double quotes. In quotes, a backslash takes the next character as it is.
fn split(text: &str) -> Result<Vec<Word>, ParseError> {
    let mut words = Vec::<Word>::new();
    let mut quote = None;
    let mut in_word = false;
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        if character.is_whitespace() && quote.is_none() {
            in_word = false;
            continue;
        }
        if !std::mem::replace(&mut in_word, true) {
            words.push(Word { start: at, text: String::new() });
        }
        let literal = match character {
            '"' => {
                quote = quote.xor(Some(at));
                None
            }
            '\\' if quote.is_some() => characters.next().map(|(_, next)| next),
            other => Some(other),
        };
        words.last_mut().into_iter().for_each(|word| word.text.extend(literal));
    }
    quote.map_or(Ok(words), |at| Err(ParseError::at_byte(text, at, "this quote is not closed")))
}

/// A term that [`Filter::parse`] reads back as exactly this value.
pub fn term(key: &str, value: &str) -> String {
    match value.contains(|character: char| character.is_whitespace() || character == '"') {
        true => format!("{key}:\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"")),
        false => format!("{key}:{value}"),
    }
}

fn keyed_predicate(key: &'static str, value: &str, now: i64) -> Result<Predicate, String> {
    let words: Vec<&'static str> = match key {
        "tool" => return Ok(Predicate::Tool(value.into())),
        "server" => return Ok(Predicate::Server(value.into())),
        "session" => return Ok(Predicate::Session(value.into())),
        "model" => return Ok(Predicate::Model(value.into())),
        "path" => return Ok(Predicate::Path(format!("/{}", value.trim_matches('/')).trim_end_matches('/').into())),
        "failure" => {
            return Ok(value.split_once('@').map_or(Predicate::Failure(value.into(), "*".into()), |(reason, path)| {
                Predicate::Failure(reason.into(), path.into())
            }));
        }
        "file" => return Ok(Predicate::File(as_listed(value))),
        "since" => return time(value, now).map(Predicate::Since),
        // A day alone means all of that day.
        "until" if value.parse::<jiff::civil::Date>().is_ok() && value.len() <= 10 => {
            return time(value, now).map(|start| Predicate::Until(start + DAY - 1));
        }
        "until" => return time(value, now).map(Predicate::Until),
        _ => words_of(key),
    };
    let value = value.to_lowercase();
    let matching: Vec<_> =
        words.iter().copied().filter(|word| word.starts_with(&value) && (*word != "any" || value == "any")).collect();
    match did_you_mean(&value, words.iter().copied()) {
        _ if !matching.is_empty() => Ok(Predicate::Word(key, matching)),
        suggestion if suggestion.is_empty() => Err(format!("`{key}:` takes {}", listed(words, "or"))),
        suggestion => Err(format!("`{key}:` has no `{value}`.{suggestion}")),
    }
}

/// The fixed values that a key takes. One that takes a name or a time has none.
pub fn words_of(key: &str) -> Vec<&'static str> {
    match key {
        "gate" => vec!["pass", "fail", "breach", "unchecked", "damaged", "error"],
        "cause" => causes::kinds().chain(["any"]).collect(),
        "finding" => findings::codes().chain(["any"]).collect(),
        "kind" => vec!["function_call", "mcp_call", "card"],
        "result" => vec!["success", "error", "unknown", "none"],
        "flipped" => vec!["yes", "pass", "fail", "unchecked"],
        _ => Vec::new(),
    }
}

const DAY: i64 = 86_400_000;

fn time(value: &str, now: i64) -> Result<i64, String> {
    let units = [('s', 1_000), ('m', 60_000), ('h', 3_600_000), ('d', DAY)];
    let ago = units
        .iter()
        .find_map(|(unit, length)| Some(i64::from(value.strip_suffix(*unit)?.parse::<u32>().ok()?) * length));
    ago.map(|ago| now - ago)
        .or_else(|| parse_time(value))
        .ok_or_else(|| "expected a time such as 2027-01-02, 2027-01-02T15:04, 30m, 2h or 7d".into())
}

pub struct Matcher {
    filter: Filter,
    whole: Vec<bool>,
}

impl Matcher {
    pub fn is_empty(&self) -> bool {
        self.filter.is_empty()
    }

    pub fn matches(&self, row: RowView) -> bool {
        row.status() != Status::Withdrawn
            && self
                .filter
                .terms
                .iter()
                .zip(&self.whole)
                .all(|((negated, predicate), whole)| holds(predicate, *whole, row) != *negated)
    }
}

fn holds(predicate: &Predicate, whole: bool, row: RowView) -> bool {
    let is_named = |name: Option<&str>, wanted: &str| {
        name.is_some_and(|name| if whole { name == wanted } else { name.contains(wanted) })
    };
    let failures = || row.verdict().failures.iter();
    match predicate {
        Predicate::Text(pattern) => has_text(pattern, row),
        Predicate::Word(key, words) => words.iter().any(|word| has_word(key, word, row)),
        Predicate::Tool(name) => is_named(Some(row.name()), name),
        Predicate::Server(name) if name == "none" && !whole => row.server().is_none(),
        Predicate::Server(name) => is_named(row.server(), name),
        Predicate::Model(name) => is_named(row.model(), name),
        Predicate::Session(id) => is_named(row.session_id().as_deref(), id),
        Predicate::Path(path) => failures()
            .any(|failure| pointer::is_within(&failure.path, path) || pointer::is_within(failure.general_path(), path)),
        Predicate::Failure(word, path) => {
            let is_at = |own: &str| path == "*" || own == path;
            failures().any(|failure| failure.reason.word() == word && is_at(failure.general_path()))
                || memberships(row).any(|group| group.kind() == word && is_at(group.path))
        }
        Predicate::File(name) if whole => has_file_name(row.source(), name),
        Predicate::File(name) => row.source().name.contains(name),
        Predicate::Until(time) => row.time().is_some_and(|own| own.as_second() <= time.div_euclid(1000)),
        Predicate::Since(time) => row.time().is_some_and(|own| own.as_second() >= time.div_euclid(1000)),
    }
}

/// A path without `./`, and without the current folder, so that it ends any other spelling of itself.
fn as_listed(path: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let relative = std::path::Path::new(path).strip_prefix(here).ok().and_then(|relative| relative.to_str());
    relative.unwrap_or(path).trim_start_matches("./").into()
}

fn has_file_name(source: &Source, name: &str) -> bool {
    std::path::Path::new(&source.name).ends_with(name)
}

fn has_word(key: &str, word: &str, row: RowView) -> bool {
    match (key, word) {
        ("gate", "breach") => row.status() == Status::Breach,
        ("gate", "damaged" | "error") => row.status().word() == word,
        ("gate", _) => row.gate().word() == word && !row.status().is_notice(),
        ("cause", _) => row.verdict().causes.iter().any(|cause| word == "any" || cause.kind.word() == word),
        ("finding", "any") => row.findings().next().is_some(),
        ("finding", _) => row.has_finding(word),
        ("kind", _) => super::record::kind(row) == Some(word),
        ("result", _) => row.outcome_word().unwrap_or("none") == word && row.tool().is_some(),
        _ => row.has_flipped() && (word == "yes" || row.gate().word() == word),
    }
}

fn has_text(pattern: &Regex, row: RowView) -> bool {
    let found = |text: Option<std::borrow::Cow<str>>| text.is_some_and(|text| pattern.is_match(&text));
    // A log may spell é as \u00e9, and the screen shows é.
    let in_json = |text: &str| {
        pattern.is_match(text)
            || (text.contains('\\')
                && row.value().is_some_and(|value| value.root().descendants().any(|node| found(node.string()))))
    };
    pattern.is_match(row.name())
        || in_json(&row.text())
        || (row.gate() == Gate::Fail && row.verdict().causes.iter().any(|cause| pattern.is_match(&cause.message)))
        || found(row.call_id())
        || found(row.turn_id())
        || found(row.reply().map(|reply| reply.text))
}
