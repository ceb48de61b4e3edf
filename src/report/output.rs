//! The last step of all that a command prints: log text must not command a CI runner, nor carry a token into its log.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::LazyLock;

use regex::Regex;

use crate::secrets;

/// Lines are gathered up to this size, so that each is searched whole and the writes are few.
const BUFFER: usize = 1 << 16;

/// Whether a report holds values that the user asked for by their paths.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Values {
    Masked,
    AsLogged,
    /// They are masked, and the report's own lines are commands to a CI runner.
    Annotations,
}

impl Values {
    pub fn of_report(is_for_github: bool) -> Self {
        if is_for_github { Self::Annotations } else { Self::Masked }
    }
}

/// It must be flushed at the end.
pub struct SafeOutput<W: Write> {
    out: W,
    values: Values,
    pending: Vec<u8>,
}

impl<W: Write> SafeOutput<W> {
    pub fn new(out: W, values: Values) -> Self {
        Self { out, values, pending: Vec::new() }
    }

    fn write_pending(&mut self, length: usize) -> io::Result<()> {
        let lines = &self.pending[..length];
        let text = simdutf8::basic::from_utf8(lines).map_or_else(|_| String::from_utf8_lossy(lines), Cow::Borrowed);
        let masked =
            if self.values != Values::AsLogged { secrets::without_tokens(&text) } else { Cow::Borrowed(&*text) };
        let outcome = self.out.write_all(without_commands(&masked, self.values == Values::Annotations).as_bytes());
        self.pending.drain(..length);
        outcome
    }
}

impl<W: Write> Write for SafeOutput<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.extend(bytes);
        if self.pending.len() >= BUFFER
            && let Some(last) = memchr::memrchr(b'\n', bytes)
        {
            self.write_pending(self.pending.len() - bytes.len() + last + 1)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.write_pending(self.pending.len())?;
        self.out.flush()
    }
}

/// A runner obeys `##[` and `##vso[` anywhere, and `::` at the start of a line. Inside JSON, the escape keeps the value.
fn without_commands(text: &str, keeps_annotations: bool) -> Cow<'_, str> {
    static COMMAND: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"##(?i-u:vso)?\[|(?m:^)[^\S\n]*::").expect("the pattern is fixed and valid"));
    if [b"##", b"::"].iter().all(|mark| memchr::memmem::find(text.as_bytes(), *mark).is_none()) {
        return text.into();
    }
    COMMAND.replace_all(text, |found: &regex::Captures| {
        let (start, last) = found[0].split_at(found[0].len() - 1);
        if keeps_annotations && last == ":" {
            return found[0].to_owned();
        }
        format!("{start}\\u{:04x}", last.as_bytes()[0])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_escaped_even_if_it_is_written_in_pieces() {
        let mut out = SafeOutput::new(Vec::new(), Values::Masked);
        let padding = "x".repeat(BUFFER);
        [&padding, "\n :", ":error\na::b #", "#[group]"]
            .iter()
            .for_each(|piece| out.write_all(piece.as_bytes()).unwrap());
        out.flush().unwrap();
        assert_eq!(String::from_utf8_lossy(&out.out[BUFFER..]), "\n :\\u003aerror\na::b ##\\u005bgroup]");
    }
}
