//! Annotations for GitHub Actions.

use std::io;

use super::{Entry, plain};
use crate::report::Out;

pub fn write(entries: &[Entry], out: Out) -> io::Result<()> {
    // Line breaks are already written out, so only the percent sign is left to escape.
    let data = |text: &str| plain(text).replace('%', "%25");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    entries.iter().try_for_each(|entry| {
        let (file, title) = (property(&entry.file), property(format!("{} {}", entry.rule, entry.subject).trim_end()));
        let severity = <&str>::from(entry.severity);
        writeln!(out, "::{severity} file={file},line={},title={title}::{}", entry.line, data(&entry.message))
    })
}
