//! When one name is meant for another.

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
