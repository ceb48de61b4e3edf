//! Reads a VCR cassette as JSON Lines. Each body stands on the line where its request or response starts, so rows
//! point into the cassette. Headers and queries are left out, since they hold cookies and keys.

use std::fmt::{Display, Write};
use std::io::{self, Cursor, Read};

use super::yaml::{YamlError, YamlReader};
use crate::json::{Document, Node, quote_into};

const LISTS: [&str; 2] = ["interactions", "http_interactions"];
/// Writers end a cassette with their version.
const LAST_KEYS: [&str; 2] = ["version:", "recorded_with:"];
/// The only key of a record that stands for a part that could not be read. Its value says why.
pub const DAMAGE_KEY: &str = "driftgate_damage";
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
}

impl<R: Read> CassetteReader<R> {
    pub fn new(source: R) -> Self {
        Self { source, yaml: Vec::new(), converted: (0, false), lines: Cursor::default() }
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
            let yaml = String::from_utf8_lossy(&self.yaml);
            let is_whole = has_ended || has_last_key(&yaml);
            *self.lines.get_mut() = Lines::of(yaml.trim_start_matches('\u{feff}'), is_whole).into_bytes();
        }
        Ok(has_ended)
    }
}

fn has_last_key(yaml: &str) -> bool {
    yaml.trim_end().lines().next_back().is_some_and(|line| LAST_KEYS.iter().any(|key| line.starts_with(key)))
}

impl<R: Read> Read for CassetteReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let is_used_up = self.lines.position() >= self.lines.get_ref().len() as u64;
        let may_grow = is_used_up && !self.refill()?;
        match self.lines.read(buffer)? {
            0 if may_grow => Err(io::ErrorKind::WouldBlock.into()),
            count => Ok(count),
        }
    }
}

#[derive(Default)]
struct Lines {
    text: String,
    count: usize,
    /// Where the entry that is being read starts.
    entry_line: usize,
    /// The length of the entries that something else is known to follow.
    whole: usize,
}

impl Lines {
    /// Unless the cassette `is_whole`, its last entry may be cut anywhere and still be valid YAML, so that is left out.
    fn of(yaml: &str, is_whole: bool) -> String {
        let (mut lines, mut entries) = (Self::default(), entry_starts(yaml));
        let mut yaml = YamlReader::new(yaml);
        let mut outcome = lines.add_cassette(&mut yaml);
        while let Err(error) = outcome {
            // An open quote is found only in a later entry, so the entry that was being read is the bad one.
            let next = entries.find(|(line, _)| *line > lines.entry_line.max(1));
            lines.add_damage(error.line.min(next.map_or(usize::MAX, |(line, _)| line - 1)), &error);
            let Some((line, rest)) = next else { break };
            lines.whole = lines.text.len();
            lines.entry_line = line;
            yaml.resume(rest, line);
            outcome = yaml.enter().and_then(|_| lines.add_entries(&mut yaml));
        }
        lines.text.truncate(if is_whole { lines.text.len() } else { lines.whole });
        lines.text
    }

    fn add_cassette(&mut self, yaml: &mut YamlReader) -> Result<(), YamlError> {
        while yaml.enter()? {
            while let Some((key, _)) = yaml.key()? {
                self.whole = self.text.len();
                if !LISTS.contains(&key.as_str()) {
                    yaml.json()?;
                } else if yaml.enter()? {
                    self.add_entries(yaml)?;
                }
            }
        }
        Ok(())
    }

    fn add_entries(&mut self, yaml: &mut YamlReader) -> Result<(), YamlError> {
        while yaml.enter()? {
            self.whole = self.text.len();
            self.entry_line = yaml.line();
            let mut parts = Vec::new();
            while let Some((key, line)) = yaml.key()? {
                if let Ok(part) = Document::parse_record(yaml.json()?) {
                    parts.push((key, line, part, yaml.take_bad_body()));
                }
            }
            let request = parts.iter().find(|(key, ..)| key.starts_with("request"));
            let uri = request.map(|(_, _, request, _)| request.root().get("uri").str()).unwrap_or_default();
            let mut keys = format!(r#""exchange":{},"path":"#, self.entry_line);
            quote_into(path_of(&uri), &mut keys);
            if request.is_some() && !parts.iter().any(|(key, ..)| key.starts_with("response")) {
                self.add_damage(
                    self.entry_line,
                    "the entry has no response, so the cassette may be cut off. Record it again",
                );
            }
            for (key, line, part, bad_body) in &parts {
                match key.as_str() {
                    _ if let Some(error) = bad_body => self.add_damage(*line, error),
                    "request" | "response" => self.add_body(*line, &keys, body_of(part.root())),
                    key if key.starts_with("request_") || key.starts_with("response_") => {
                        let [whole, chunks] = part.root().fields(["json", "chunks_json"]);
                        self.add_body(*line, &keys, whole.or(chunks));
                    }
                    _ if request.is_some() || key.contains("header") || part.root().get("headers").exists() => {}
                    _ => self.add_body(*line, r#""exchange":null"#, part.root()),
                }
            }
        }
        Ok(())
    }

    fn add_body(&mut self, line: usize, keys: &str, body: Node) {
        if body.is_filled() {
            self.add(line, format_args!(r#"{{{keys},"body":{}}}"#, body.raw()));
        }
    }

    fn add_damage(&mut self, line: usize, error: impl Display) {
        self.add(line, serde_json::json!({ DAMAGE_KEY: error.to_string() }));
    }

    fn add(&mut self, line: usize, record: impl Display) {
        while self.count + 1 < line {
            self.text.push('\n');
            self.count += 1;
        }
        _ = writeln!(self.text, "{record}");
        self.count += 1;
    }
}

/// The line of each entry, and the list from there on. Writers indent all that is inside an entry.
fn entry_starts(yaml: &str) -> impl Iterator<Item = (usize, &str)> {
    let end = LAST_KEYS.iter().filter_map(|key| yaml.rfind(&format!("\n{key}"))).max();
    let list = &yaml[..end.filter(|_| has_last_key(yaml)).unwrap_or(yaml.len())];
    let starts = memchr::memchr_iter(b'\n', list.as_bytes()).map(|line_break| &list[line_break + 1..]);
    let mut indent = None;
    (2..).zip(starts).filter(move |(_, rest)| {
        let item = rest.trim_start_matches(' ');
        item.starts_with("- ") && *indent.get_or_insert(rest.len() - item.len()) == rest.len() - item.len()
    })
}

/// A URI without its host, which may have a password, and without its query.
fn path_of(uri: &str) -> &str {
    let after_scheme = uri.split('?').next().and_then(|uri| uri.split_once("://")).map_or("", |(_, rest)| rest);
    after_scheme.find('/').map_or("", |start| &after_scheme[start..])
}

fn body_of(message: Node) -> Node {
    let [parsed, body, content] = message.fields(["parsed_body", "body", "content"]);
    parsed.filled_or(body.get("string")).filled_or(body.get("base64_string")).filled_or(body).filled_or(content)
}
