//! When one name is meant for another.

use crate::text::{clip, words};

/// A way in which two names may differ, and the test of a candidate for it.
pub(super) type Difference<'a> = (&'static str, &'a dyn Fn(&str) -> bool);

/// The candidate that passes the first test that any passes, and that test's name. Several are no answer.
pub(super) fn only_match<'a>(
    differences: &[Difference],
    candidates: impl Iterator<Item = &'a str> + Clone,
) -> Option<(&'a str, &'static str)> {
    let (difference, test) = differences.iter().find(|(_, test)| candidates.clone().any(test))?;
    let mut matching = candidates.filter(|candidate| test(candidate));
    let first = matching.next()?;
    matching.all(|other| other == first).then_some((first, difference))
}

/// How many typos lie between two names. Other digits are no typo: `v2` is not a slip for `v1`.
pub(super) fn typos(a: &str, b: &str) -> Option<usize> {
    let [digits_a, digits_b] = [a, b].map(|name| name.chars().filter(char::is_ascii_digit));
    digits_a.eq(digits_b).then(|| strsim::damerau_levenshtein(a, b))
}

/// 3 for the same words, 2 for a typo or a plural, 1 if one name holds the other, else 0.
pub(in crate::gate) fn likeness(sent: &str, declared: &str) -> u8 {
    let (sent, declared) = (words(&clip(sent, 80)), words(&clip(declared, 80)));
    let (a, b) = (sent.concat(), declared.concat());
    let shortest = a.len().min(b.len());
    let holds = |long: &[String], short: &[String]| !short.is_empty() && short.iter().all(|word| long.contains(word));
    match typos(&a, &b) {
        Some(0) => 3,
        None => 0,
        Some(1) if a.len().max(b.len()) >= 4 || a.trim_end_matches('s') == b.trim_end_matches('s') => 2,
        _ if holds(&sent, &declared)
            || holds(&declared, &sent)
            || (shortest >= 3 && (a.starts_with(&b) || b.starts_with(&a))) =>
        {
            1
        }
        _ => 0,
    }
}

/// Whether a value that is right under one key would mean something else under the other: its opposite, or another unit.
pub(super) fn changes_meaning(sent: &str, declared: &str) -> bool {
    const UNITS: &[&[&str]] = &[
        &["ms", "millis", "milliseconds"],
        &["s", "sec", "secs", "seconds"],
        &["mins", "minutes"],
        &["h", "hours"],
        &["days"],
        &["cents"],
        &["dollars", "usd"],
        &["eur"],
        &["bytes"],
        &["kb"],
        &["mb"],
        &["gb"],
        &["cm"],
        &["km"],
        &["miles"],
        &["kg"],
        &["lb", "lbs"],
        &["celsius"],
        &["fahrenheit"],
        &["percent", "pct"],
    ];
    const NEGATIONS: &[&str] = &["no", "not", "non", "un", "dis", "skip", "ignore", "without", "hide"];
    const OPPOSITES: &[[&str; 2]] = &[
        ["enabl", "disabl"],
        ["includ", "exclud"],
        ["min", "max"],
        ["start", "end"],
        ["from", "to"],
        ["before", "after"],
        ["since", "until"],
        ["allow", "deny"],
        ["allow", "block"],
        ["old", "new"],
        ["source", "dest"],
        ["source", "target"],
        ["src", "dst"],
        ["add", "remove"],
        ["asc", "desc"],
        ["public", "private"],
        ["in", "out"],
        ["open", "close"],
    ];
    let (a, b) = (words(&clip(sent, 80)), words(&clip(declared, 80)));
    let unit = |name: &[String]| {
        UNITS.iter().position(|unit| name.len() > 1 && name.last().is_some_and(|last| unit.contains(&last.as_str())))
    };
    let negates = |long: &[String], short: &[String]| {
        NEGATIONS.iter().any(|word| long.concat().strip_prefix(word) == Some(&short.concat()))
    };
    let has = |name: &[String], stem: &str| {
        name.iter().any(|word| word == stem || (stem.len() > 2 && word.starts_with(stem)))
    };
    let opposes = |one: &[String], other: &[String]| {
        OPPOSITES.iter().any(|[first, second]| has(one, first) && has(other, second) && !has(other, first))
    };
    a.concat() != b.concat()
        && (unit(&a) != unit(&b) || negates(&a, &b) || negates(&b, &a) || opposes(&a, &b) || opposes(&b, &a))
}
