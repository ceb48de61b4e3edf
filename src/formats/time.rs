//! Times, as milliseconds since 1970.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use crate::json::{Kind, Node};

/// An ISO 8601 date or time. One with no offset is taken as UTC.
pub fn parse_time(text: &str) -> Option<i64> {
    let civil = || Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    text.parse::<Timestamp>().ok().or_else(civil).map(|time| time.as_millisecond())
}

/// A string, or a count since 1970 in any unit from seconds to nanoseconds.
pub(super) fn of(node: Node) -> Option<i64> {
    if node.kind() == Kind::String {
        return parse_time(&node.str());
    }
    // Smaller numbers are durations and sequence numbers.
    const YEAR_2001_TO_2286: std::ops::Range<f64> = 1e12..1e13;
    let count = node.number()?;
    [1e3, 1.0, 1e-3, 1e-6]
        .iter()
        .map(|scale| count * scale)
        .find(|time| YEAR_2001_TO_2286.contains(time))
        .map(|time| time as i64)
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
