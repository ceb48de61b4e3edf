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
