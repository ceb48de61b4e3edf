//! Times, as milliseconds since 1970.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use crate::json::Node;

/// An ISO 8601 date or time. One with no offset is taken as UTC.
pub fn parse_time(text: &str) -> Option<i64> {
    timestamp(text).map(|time| time.as_millisecond())
}

fn timestamp(text: &str) -> Option<Timestamp> {
    text.parse().ok().or_else(|| Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok())
}

/// A string, or a count since 1970 in any unit from seconds to nanoseconds.
pub(super) fn of(node: Node) -> Option<i64> {
    microseconds(node).map(|time| time.div_euclid(1000))
}

/// Like [`of`], but in microseconds, which put spans in order.
pub(super) fn microseconds(node: Node) -> Option<i64> {
    // Smaller numbers are durations and sequence numbers.
    const YEAR_2001_TO_2286: std::ops::Range<f64> = 1e15..1e16;
    let count = match node.string() {
        Some(text) if text.contains('-') => return timestamp(&text).map(|time| time.as_microsecond()),
        Some(digits) => digits.parse().ok()?,
        None => node.number()?,
    };
    let scaled = [1e6, 1e3, 1.0, 1e-3].map(|scale| count * scale);
    scaled.into_iter().find(|time| YEAR_2001_TO_2286.contains(time)).map(|time| time.round() as i64)
}

pub(super) fn in_members(wrapper: Node) -> Option<i64> {
    let times =
        wrapper.fields(["timestamp", "@timestamp", "time", "ts", "captured_at", "created_at", "asctime", "at", "t"]);
    times.into_iter().find_map(of)
}

/// The time at the start of a logger's prefix.
pub(super) fn in_prefix(prefix: &[u8]) -> Option<i64> {
    let start = prefix
        .windows(11)
        .take(40)
        .position(|at| at[0].is_ascii_digit() && at[4] == b'-' && at[7] == b'-' && matches!(at[10], b'T' | b' '))?;
    let clock =
        prefix[start + 11..].iter().take_while(|byte| byte.is_ascii_digit() || b":.,+-Z".contains(byte)).count();
    parse_time(str::from_utf8(&prefix[start..start + 11 + clock]).ok()?.trim_end_matches([':', ',', '-']))
}
