//! What is wrong with a date or a time that fails its `format`.

use std::sync::LazyLock;

use regex::Regex;

/// `None` unless `format` is one of the three for dates and times.
pub(super) fn fault(format: &str, text: &str) -> Option<&'static str> {
    static PARTS: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)^(?<date>\d{4}-\d\d-\d\d)?(?<separator>[T ])?(?:(?<time>\d\d:\d\d)(?<seconds>:\d\d(?:\.\d+)?)?(?<offset>.*))?$";
        Regex::new(pattern).expect("the pattern is fixed and valid")
    });
    static OFFSET: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(?:[Zz]|[+-]\d\d:\d\d)$").expect("the pattern is fixed and valid"));
    let (wants_date, wants_time, form) = match format {
        "date-time" => (true, true, "it is not in the form YYYY-MM-DDThh:mm:ssZ"),
        "date" => (true, false, "it is not in the form YYYY-MM-DD"),
        "time" => (false, true, "it is not in the form hh:mm:ssZ"),
        _ => return None,
    };
    let Some(parts) = PARTS.captures(text).filter(|_| !text.is_empty()) else { return Some(form) };
    let [date, separator, time, seconds, offset] = ["date", "separator", "time", "seconds", "offset"]
        .map(|name| parts.name(name).map_or("", |part| part.as_str()));
    Some(match (!date.is_empty(), !time.is_empty()) {
        (false, _) if wants_date => "it has no date",
        (_, false) if wants_time => "it has no time",
        (true, _) if !wants_date => "it has a date",
        (_, true) if !wants_time => "it has a time",
        (true, true) if !separator.eq_ignore_ascii_case("T") && offset.is_empty() => {
            "it needs T between the date and the time, and an offset such as Z or +01:00"
        }
        (true, true) if !separator.eq_ignore_ascii_case("T") => "it needs T between the date and the time",
        (_, true) if seconds.is_empty() && offset.is_empty() => "it has no seconds, and no offset such as Z or +01:00",
        (_, true) if seconds.is_empty() => "it has no seconds",
        (_, true) if offset.is_empty() => "it has no offset, such as Z or +01:00",
        (_, true) if !OFFSET.is_match(offset) => "its offset is not in the form Z or +01:00",
        (true, true) | (true, false) | (false, true) if separator.is_empty() != (wants_date && wants_time) => {
            "there is no such day or time"
        }
        _ => form,
    })
}
