//! Reads a VCR cassette as JSON Lines. Each body stands on the line where its request or response starts, so rows
//! point into the cassette. Headers are left out, since they hold cookies.

use std::fmt::Write;
use std::io::{self, Cursor, Read};

use super::yaml::{YamlError, YamlReader};
use crate::json::{Document, Node};

const LISTS: [&str; 2] = ["interactions", "http_interactions"];
/// A cassette is parsed whole.
const MAX_BYTES: u64 = 1 << 30;

/// Whether a text that starts with `head` is a cassette.
pub fn is_cassette(head: &[u8]) -> bool {
    let is_preamble = |line: &&[u8]| {
        line.trim_ascii().is_empty()
            || ["#", "---", "%YAML", "version:"].iter().any(|start| line.starts_with(start.as_bytes()))
    };
    let mut lines = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).split(|byte| *byte == b'\n');
    let first = lines.find(|line| !is_preamble(line)).unwrap_or_default();
    LISTS.iter().any(|list| first.strip_prefix(list.as_bytes()).is_some_and(|rest| rest.starts_with(b":")))
}

pub struct CassetteReader<R> {
    source: R,
    yaml: Vec<u8>,
    /// The length of `yaml` when it was last converted, and whether the source had ended.
    converted: (usize, bool),
    lines: Cursor<Vec<u8>>,
    error: Option<io::Error>,
}

impl<R: Read> CassetteReader<R> {
    pub fn new(source: R) -> Self {
        Self { source, yaml: Vec::new(), converted: (0, false), lines: Cursor::default(), error: None }
    }

    /// Takes in what the source has gained, and says whether it has ended.
    fn refill(&mut self) -> io::Result<bool> {
        let room = MAX_BYTES - self.yaml.len() as u64;
        let has_ended = match self.source.by_ref().take(room).read_to_end(&mut self.yaml) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => false,
            Err(error) => return Err(error),
            Ok(_) if self.yaml.len() as u64 == MAX_BYTES => return Err(io::Error::other("a cassette may have 1 GiB")),
            Ok(_) => true,
        };
        if self.converted != (self.yaml.len(), has_ended) {
            self.converted = (self.yaml.len(), has_ended);
            let mut lines = Lines::default();
            let yaml = String::from_utf8_lossy(&self.yaml);
            let outcome = lines.add_cassette(yaml.trim_start_matches('\u{feff}'));
            // While it is being written, its last entry may be cut anywhere and still be valid YAML.
            if has_ended && outcome.is_ok() {
                lines.whole = lines.text.len();
            }
            lines.text.truncate(lines.whole);
            *self.lines.get_mut() = lines.text.into_bytes();
            let is_final = has_ended || has_last_key(&yaml);
            self.error =
                outcome.err().filter(|_| is_final).map(|error| io::Error::new(io::ErrorKind::InvalidData, error));
        }
        Ok(has_ended)
    }
}

/// Writers end a cassette with their version.
fn has_last_key(yaml: &str) -> bool {
    yaml.trim_end()
        .lines()
        .next_back()
        .is_some_and(|line| line.starts_with("version:") || line.starts_with("recorded_with:"))
}

impl<R: Read> Read for CassetteReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let is_used_up = self.lines.position() >= self.lines.get_ref().len() as u64;
        let may_grow = is_used_up && !self.refill()?;
        match self.lines.read(buffer)? {
            0 if let Some(error) = self.error.take() => Err(error),
            0 if may_grow => Err(io::ErrorKind::WouldBlock.into()),
            count => Ok(count),
        }
    }
}

#[derive(Default)]
struct Lines {
    text: String,
    count: usize,
    /// The length of the entries that something else is known to follow.
    whole: usize,
}

impl Lines {
    fn add_cassette(&mut self, text: &str) -> Result<(), YamlError> {
        let mut yaml = YamlReader::new(text);
        while yaml.enter()? {
            while let Some((key, _)) = yaml.key()? {
                self.whole = self.text.len();
                if !LISTS.contains(&key.as_str()) {
                    yaml.json()?;
                } else if yaml.enter()? {
                    self.add_entries(&mut yaml)?;
                }
            }
        }
        Ok(())
    }

    fn add_entries(&mut self, yaml: &mut YamlReader) -> Result<(), YamlError> {
        while yaml.enter()? {
            self.whole = self.text.len();
            let (exchange, mut parts) = (yaml.line(), Vec::new());
            while let Some((key, line)) = yaml.key()? {
                parts.push((key, line, yaml.json()?));
            }
            let is_http = parts.iter().any(|(key, ..)| key == "request");
            for (key, line, json) in &parts {
                let Ok(part) = Document::parse_record(json.as_str()) else { continue };
                match key.as_str() {
                    "request" | "response" => self.add(*line, Some(exchange), body_of(part.root())),
                    _ if is_http || key.contains("header") => {}
                    _ => self.add(*line, None, part.root()),
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, line: usize, exchange: Option<usize>, body: Node) {
        if !body.is_filled() {
            return;
        }
        while self.count + 1 < line {
            self.text.push('\n');
            self.count += 1;
        }
        let exchange = exchange.map_or("null".into(), |exchange| exchange.to_string());
        _ = writeln!(self.text, r#"{{"exchange":{exchange},"body":{}}}"#, body.raw());
        self.count += 1;
    }
}

fn body_of(message: Node) -> Node {
    let [parsed, body, content] = message.fields(["parsed_body", "body", "content"]);
    parsed.filled_or(body.get("string")).filled_or(body).filled_or(content)
}
