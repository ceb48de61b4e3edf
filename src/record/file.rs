//! The log's file, and the form of its lines.

use std::fmt::Write as _;
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use positioned_io::ReadAt;
use serde_json::{Map, Value};

use super::say;
use crate::formats::RECORDING_VERSION;
use crate::text::io_error_text;

pub struct LogFile {
    /// `None` if it could not be opened, and once a write has failed.
    file: Option<File>,
    path: PathBuf,
    /// The recorder chose its name, so it is removed if it stays empty.
    is_new: bool,
    /// The time of the records that are being added.
    pub time: Timestamp,
    lines: String,
    had_payload: bool,
}

impl LogFile {
    /// Appends to `path`, or else makes a dated file in the working folder.
    pub fn open(path: Option<&Path>) -> Self {
        let time = Timestamp::now();
        let dated = || format!("driftgate-{}-{}.jsonl", time.strftime("%Y%m%dT%H%M%SZ"), std::process::id()).into();
        let (is_new, path) = (path.is_none(), path.map_or_else(dated, PathBuf::from));
        let mut log = Self { file: None, path, is_new, time, lines: String::new(), had_payload: false };
        match open_for_appending(&log.path) {
            Ok(file) => {
                say(&format!("recording to {}", log.path.display()));
                // A writer that died may have left half a line.
                let last = file.metadata().ok().and_then(|metadata| metadata.len().checked_sub(1));
                let mut byte = [b'\n'];
                _ = last.map(|last| File::open(&log.path).and_then(|file| file.read_exact_at(last, &mut byte)));
                log.lines.push_str(if byte == *b"\n" { "" } else { "\n" });
                log.file = Some(file);
            }
            Err(error) => log.give_up(&error),
        }
        log
    }

    fn give_up(&mut self, error: &io::Error) {
        self.file = None;
        let (path, why) = (self.path.display(), io_error_text(error));
        say(&format!("cannot write {path}: {why}. The application goes on, unrecorded. Choose another file with -o"));
    }

    /// Adds a record with these members. `payload` is one more, whose value is JSON text.
    pub fn add(&mut self, members: &[&Map<String, Value>], payload: Option<(&str, &str)>) {
        _ = write!(self.lines, r#"{{"driftgate":{RECORDING_VERSION},"time":"{:.6}""#, self.time);
        for (key, value) in members.iter().copied().flatten() {
            _ = write!(self.lines, r#","{key}":{value}"#);
        }
        if let Some((key, json)) = payload {
            _ = write!(self.lines, r#","{key}":"#);
            // JSON has line breaks only between its tokens.
            self.lines.extend(json.split(['\r', '\n']));
            self.had_payload |= key != "end";
        }
        self.lines.push_str("}\n");
    }

    /// Whole lines go out in one write to the file's end, so several recorders can share a file.
    pub fn flush(&mut self) {
        let outcome = self.file.as_mut().map(|file| file.write_all(self.lines.as_bytes()));
        outcome.and_then(Result::err).inspect(|error| self.give_up(error));
        self.lines.clear();
    }

    /// Returns its path if all was written, and whether any payload passed.
    pub fn close(mut self) -> (Option<PathBuf>, bool) {
        self.flush();
        let is_empty = self.file.as_ref().is_some_and(|file| file.metadata().is_ok_and(|metadata| metadata.len() == 0));
        if self.is_new && is_empty {
            _ = std::fs::remove_file(&self.path);
        }
        (self.file.map(|_| self.path), self.had_payload)
    }
}

#[cfg(unix)]
fn open_for_appending(path: &Path) -> io::Result<File> {
    use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
    let file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
    if file.metadata()?.is_file() {
        // Another user's file keeps its mode.
        _ = file.set_permissions(PermissionsExt::from_mode(0o600));
    }
    Ok(file)
}

#[cfg(not(unix))]
fn open_for_appending(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).open(path)
}
