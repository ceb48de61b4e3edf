//! Goes through YAML as PyYAML and Ruby write it, and gives chosen values as JSON text.

use granit_parser::{Event, Parser, ScalarStyle, StrInput};
use hashbrown::HashMap;

use super::binary_body;
use crate::json::{Document, Kind, quote_into};

/// How much JSON one value may become, and all aliases together.
const MAX_VALUE_BYTES: usize = 60 << 20;
const TOO_LARGE: &str = "a value, or all aliases together, pass the limit of 60 MiB or 120 levels";
const MAX_DEPTH: usize = 120;

#[derive(Debug)]
pub struct YamlError {
    pub line: usize,
    why: String,
}

impl std::fmt::Display for YamlError {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "the YAML is bad at line {}: {}. Record the cassette again, or mend that line", self.line, self.why)
    }
}

pub struct YamlReader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    /// How many lines of the file come before the text.
    skipped: usize,
    line: usize,
    bad_body: Option<YamlError>,
    /// The next value is base64 with no tag, as Ruby's VCR writes exact bytes.
    is_base64: bool,
    anchors: HashMap<usize, String>,
    /// How much text anchors and aliases have copied.
    copied: usize,
}

impl<'a> YamlReader<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            parser: Parser::new_from_str(text),
            skipped: 0,
            line: 1,
            bad_body: None,
            is_base64: false,
            anchors: HashMap::new(),
            copied: 0,
        }
    }

    /// Goes on after an error with the text from this line on. Earlier anchors are lost.
    pub fn resume(&mut self, text: &'a str, line: usize) {
        *self = Self { skipped: line - 1, line, copied: self.copied, ..Self::new(text) };
    }

    /// The line of what was read last.
    pub fn line(&self) -> usize {
        self.line
    }

    /// Why a binary body could not be read, if one since the last call could not. It was given as an empty string.
    pub fn take_bad_body(&mut self) -> Option<YamlError> {
        self.bad_body.take()
    }

    fn error(&self, why: impl ToString) -> YamlError {
        YamlError { line: self.line, why: why.to_string() }
    }

    /// The next scalar, alias, or start or end of a collection. `None` at the end of the text.
    fn next(&mut self) -> Result<Option<Event<'a>>, YamlError> {
        for item in self.parser.by_ref() {
            let (event, span) =
                item.map_err(|error| YamlError { line: self.skipped + error.marker().line(), why: error.info() })?;
            self.line = self.skipped + span.start.line();
            if matches!(
                event,
                Event::Scalar { .. }
                    | Event::Alias { .. }
                    | Event::SequenceStart { .. }
                    | Event::SequenceEnd { .. }
                    | Event::MappingStart { .. }
                    | Event::MappingEnd { .. }
            ) {
                return Ok(Some(event));
            }
        }
        Ok(None)
    }

    /// Goes into the collection that comes next. It is false at the end of the one that holds it.
    pub fn enter(&mut self) -> Result<bool, YamlError> {
        match self.next()? {
            Some(Event::SequenceStart { .. } | Event::MappingStart { .. }) => Ok(true),
            Some(Event::Alias { .. }) => Err(self.error("an alias stands for a whole entry")),
            Some(Event::Scalar { .. }) => Err(self.error("a mapping or a list should be here")),
            _ => Ok(false),
        }
    }

    /// The next key of the current mapping, and its line.
    pub fn key(&mut self) -> Result<Option<(String, usize)>, YamlError> {
        match self.next()? {
            Some(Event::Scalar { value, .. }) => Ok(Some((value.into(), self.line))),
            Some(Event::MappingEnd { .. }) | None => Ok(None),
            Some(_) => Err(self.error("a key should be here")),
        }
    }

    /// The value that comes next.
    pub fn json(&mut self) -> Result<String, YamlError> {
        let mut json = String::new();
        self.write_value(&mut json, 0).map(|_| json)
    }

    fn count_copy(&mut self, length: usize) -> Result<(), YamlError> {
        self.copied += length;
        if self.copied > MAX_VALUE_BYTES { Err(self.error(TOO_LARGE)) } else { Ok(()) }
    }

    /// It is false at the end of a sequence.
    fn write_value(&mut self, out: &mut String, depth: usize) -> Result<bool, YamlError> {
        if depth > MAX_DEPTH || out.len() > MAX_VALUE_BYTES {
            return Err(self.error(TOO_LARGE));
        }
        let (start, is_base64) = (out.len(), std::mem::take(&mut self.is_base64));
        let anchor = match self.next()? {
            Some(Event::Scalar { value, tag, anchor_id, .. })
                if is_base64 || tag.as_ref().is_some_and(|tag| tag.suffix() == "binary") =>
            {
                let text = binary_body::text_of_base64(&value).inspect_err(|why| self.bad_body = Some(self.error(why)));
                quote_into(&text.unwrap_or_default(), out);
                anchor_id
            }
            Some(Event::Scalar { value, style, anchor_id, tag, .. }) => {
                write_scalar(
                    &value,
                    matches!(style, ScalarStyle::Plain { .. }) && tag.is_none_or(|tag| tag.suffix() != "str"),
                    out,
                );
                anchor_id
            }
            Some(Event::Alias { anchor_id, .. }) => {
                out.push_str(self.anchors.get(&anchor_id).ok_or_else(|| self.error("an alias holds itself"))?);
                self.count_copy(out.len() - start)?;
                0
            }
            Some(Event::SequenceStart { anchor_id, .. }) => {
                out.push('[');
                while self.write_value(out, depth + 1)? {
                    out.push(',');
                }
                close(']', out);
                anchor_id
            }
            Some(Event::MappingStart { anchor_id, .. }) => {
                out.push('{');
                while let Some((key, _)) = self.key()? {
                    quote_into(&key, out);
                    out.push(':');
                    self.is_base64 = key == "base64_string";
                    self.write_value(out, depth + 1)?;
                    out.push(',');
                }
                close('}', out);
                anchor_id
            }
            _ => return Ok(false),
        };
        if anchor != 0 {
            self.count_copy(out.len() - start)?;
            self.anchors.insert(anchor, out[start..].into());
        }
        Ok(true)
    }
}

fn close(bracket: char, out: &mut String) {
    out.truncate(out.strip_suffix(',').map_or(out.len(), str::len));
    out.push(bracket);
}

/// Writers quote each string that could be taken for something else. In their YAML 1.1, `1e3` could not.
fn write_scalar(text: &str, is_plain: bool, out: &mut String) {
    let is_number = || {
        text.starts_with(|first: char| first.is_ascii_digit() || first == '-')
            && Document::parse(text).is_ok_and(|number| number.root().kind() == Kind::Number)
            && (!text.contains(['e', 'E']) || (text.contains('.') && text[1..].contains(['+', '-'])))
    };
    match text {
        "" | "~" | "null" if is_plain => out.push_str("null"),
        _ if is_plain && (text == "true" || text == "false" || is_number()) => out.push_str(text),
        _ => quote_into(text, out),
    }
}
