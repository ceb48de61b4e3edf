//! Passes over a record that cannot be read, without holding it in memory.

/// Finds the end of a broken record: where its brackets balance, or else the next line that does
/// not continue it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Skip {
    depth: usize,
    in_string: bool,
    after_backslash: bool,
    /// The indentation of the record's first line.
    indent: usize,
    /// Whether the first line held more than the opening brace.
    compact: bool,
    past_first_line: bool,
    at_line_start: bool,
    is_line: bool,
}

pub(super) enum Skipped {
    /// The record ends after this many bytes, in the middle of a line.
    ToBracket(usize),
    /// The next record may start after this many bytes, on a new line.
    ToLine(usize),
    /// This many bytes belong to the record, and more may.
    Partly(usize),
}

impl Skip {
    pub fn record(indent: usize) -> Self {
        Self { indent, ..Self::default() }
    }

    /// Skips to the end of the line, whatever it holds.
    pub fn line() -> Self {
        Self { is_line: true, ..Self::default() }
    }

    pub fn advance(&mut self, bytes: &[u8]) -> Skipped {
        if self.is_line {
            return memchr::memchr(b'\n', bytes).map_or(Skipped::Partly(bytes.len()), |end| Skipped::ToLine(end + 1));
        }
        let mut at = 0;
        while at < bytes.len() {
            if self.at_line_start {
                let Some(indent) = bytes[at..].iter().position(|byte| !matches!(byte, b' ' | b'\t' | b'\r')) else {
                    return Skipped::Partly(at);
                };
                let continues = match bytes[at + indent] {
                    b'\n' => true,
                    b'}' | b']' => indent >= self.indent,
                    b'"' => indent > self.indent,
                    _ => indent > self.indent && !self.compact,
                };
                if !continues {
                    return Skipped::ToLine(at);
                }
                self.at_line_start = false;
            }
            if self.in_string && !self.after_backslash {
                match memchr::memchr3(b'"', b'\\', b'\n', &bytes[at..]) {
                    Some(found) => at += found,
                    None => break,
                }
            }
            let byte = bytes[at];
            at += 1;
            self.compact |= !self.past_first_line && self.depth > 0 && !byte.is_ascii_whitespace();
            match byte {
                b'\n' => {
                    self.at_line_start = true;
                    self.past_first_line = true;
                    self.in_string = false;
                    self.after_backslash = false;
                }
                _ if self.after_backslash => self.after_backslash = false,
                b'\\' => self.after_backslash = self.in_string,
                b'"' => self.in_string = !self.in_string,
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' if self.depth <= 1 => return Skipped::ToBracket(at),
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
        }
        Skipped::Partly(bytes.len())
    }
}
