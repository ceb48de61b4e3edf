//! Keeps up with logs as they grow, are rotated, truncated, rewritten or deleted.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use flate2::{Crc, CrcReader};
use hashbrown::{HashMap, HashSet};

use super::is_appendable;
use super::paths::{files_named, folder_of, logs_in};

/// How many bytes at each end of what was read must be unchanged for a file to count as only grown.
const FINGERPRINT: usize = 1024;
/// Open files survive a rename or deletion, but a process may hold only so many.
const OPEN_FILES: usize = 64;

/// What a [`Follower`] gives its bytes to. A text is one life of one file.
pub trait Consumer {
    type Text;

    /// `late` means that it appeared after the first pass, so it may repeat an earlier text.
    fn begin(&mut self, path: &Path, in_folder: bool, late: bool) -> Self::Text;
    /// More bytes, to be read as they are if `appended`, or else a whole file to be decoded.
    fn read(&mut self, text: &mut Self::Text, bytes: &mut (dyn Read + Send), appended: bool);
    fn moved(&mut self, text: &Self::Text, path: &Path);
    /// The text was replaced, so what it left unfinished stays so.
    fn end(&mut self, text: Self::Text);
    fn unreadable(&mut self, path: &Path, error: &io::Error);
}

/// What tells a file from another that later takes its name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Identity(#[cfg(unix)] (u64, u64), #[cfg(not(unix))] (), Option<SystemTime>);

impl Identity {
    fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let inode = (std::os::unix::fs::MetadataExt::dev(metadata), std::os::unix::fs::MetadataExt::ino(metadata));
        #[cfg(not(unix))]
        let inode = ();
        Self(inode, metadata.created().ok())
    }
}

/// How far a text was read, and the bytes at both ends of that.
#[derive(Default)]
struct Mark {
    offset: u64,
    head: Vec<u8>,
    tail: Vec<u8>,
    checksum: Crc,
}

impl Mark {
    /// Whether `file` still starts with what was read.
    fn fits(&self, file: &File) -> bool {
        let holds = |offset: u64, bytes: &[u8]| read_at(file, offset, bytes.len()).is_ok_and(|found| found == bytes);
        holds(0, &self.head) && holds(self.offset - self.tail.len() as u64, &self.tail)
    }

    /// Like [`Self::fits`], but by every byte. An edit in the middle may leave both ends as they were.
    fn fits_exactly(&self, mut file: &File) -> bool {
        let mut start = CrcReader::new(file.take(self.offset));
        let read = file.rewind().and_then(|()| io::copy(&mut start, &mut io::sink()));
        read.is_ok() && start.crc().sum() == self.checksum.sum()
    }

    fn advance(&mut self, bytes: &[u8]) {
        self.checksum.update(bytes);
        self.offset += bytes.len() as u64;
        self.head.extend(bytes.iter().take(FINGERPRINT - self.head.len()));
        self.tail.extend(&bytes[bytes.len().saturating_sub(FINGERPRINT)..]);
        self.tail.drain(..self.tail.len().saturating_sub(FINGERPRINT));
    }
}

fn read_at(mut file: &File, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length);
    file.seek(SeekFrom::Start(offset))?;
    file.take(length as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads on from a mark, and stops if the file is rewritten meanwhile.
struct Resumed<'a> {
    file: &'a File,
    mark: &'a mut Mark,
    end: u64,
}

impl Read for Resumed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = buffer.len().min(usize::try_from(self.end.saturating_sub(self.mark.offset)).unwrap_or(usize::MAX));
        self.file.seek(SeekFrom::Start(self.mark.offset))?;
        let count = self.file.read(&mut buffer[..wanted])?;
        if count == 0 || !self.mark.fits(self.file) {
            return Ok(0);
        }
        self.mark.advance(&buffer[..count]);
        Ok(count)
    }
}

type Stamp = (u64, Option<SystemTime>);

fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.len(), metadata.modified().ok())
}

struct Log<T> {
    path: PathBuf,
    in_folder: bool,
    file: Option<File>,
    text: Option<T>,
    mark: Mark,
    stamp: Option<Stamp>,
    /// When it last had something to read, as a count of reads.
    active: u64,
}

pub struct Follower<C: Consumer> {
    pub consumer: C,
    roots: Vec<PathBuf>,
    logs: HashMap<Identity, Log<C::Text>>,
    /// The file that each named path led to at the last look.
    named: HashMap<PathBuf, Identity>,
    /// Rotated copies that were there before following began, and files that cannot be opened.
    ignored: HashSet<Identity>,
    open: Vec<Identity>,
    reads: u64,
    late: bool,
}

impl<C: Consumer> Follower<C> {
    pub fn new(roots: Vec<PathBuf>, consumer: C) -> Self {
        let old_copies = roots.iter().filter(|root| !root.is_dir()).flat_map(|root| rotated_copies(root));
        let ignored = old_copies.filter(|(path, _)| !roots.iter().any(|root| root.file_name() == path.file_name()));
        let ignored = ignored.map(|(_, metadata)| Identity::of(&metadata)).collect();
        Self {
            consumer,
            roots,
            logs: HashMap::new(),
            named: HashMap::new(),
            ignored,
            open: Vec::new(),
            reads: 0,
            late: false,
        }
    }

    pub fn files(&self) -> usize {
        self.logs.len()
    }

    /// Reads whatever is new.
    pub fn catch_up(&mut self) {
        // Open files come first: what was written to one before its rotation is the oldest news.
        for identity in self.open.clone() {
            self.read(&identity);
        }
        for root in self.roots.clone() {
            match fs::metadata(&root) {
                Ok(metadata) if metadata.is_dir() => {
                    for (path, metadata) in logs_in(&root).unwrap_or_default() {
                        self.visit(&path, &metadata, true);
                    }
                }
                Ok(metadata) => {
                    let identity = Identity::of(&metadata);
                    if self.named.insert(root.clone(), identity.clone()) != Some(identity) && self.late {
                        self.visit_rotated_copies(&root);
                    }
                    self.visit(&root, &metadata, false);
                }
                Err(_) => {}
            }
        }
        self.late = true;
    }

    /// Reads the copies that rotation made since the last look, which may hold rows not yet seen.
    fn visit_rotated_copies(&mut self, root: &Path) {
        for (path, metadata) in rotated_copies(root) {
            if !self.ignored.contains(&Identity::of(&metadata)) {
                self.visit(&path, &metadata, true);
            }
        }
    }

    fn visit(&mut self, path: &Path, metadata: &Metadata, in_folder: bool) {
        let seen = Identity::of(metadata);
        if let Some(log) = self.logs.get_mut(&seen) {
            if let (true, Some(text)) = (log.path != path, &log.text) {
                self.consumer.moved(text, path);
            }
            log.path = path.into();
            if log.stamp == Some(stamp(metadata)) {
                return;
            }
        }
        // The name may lead to another file by now, so the identity is taken from the open one.
        match File::open(path).and_then(|file| Ok((Identity::of(&file.metadata()?), file))) {
            Ok((identity, file)) => {
                let fresh = || Log {
                    path: path.into(),
                    in_folder,
                    file: None,
                    text: None,
                    mark: Mark::default(),
                    stamp: None,
                    active: 0,
                };
                if self.logs.entry(identity.clone()).or_insert_with(fresh).file.replace(file).is_none() {
                    self.open.push(identity.clone());
                }
                self.read(&identity);
                self.close_idle_file();
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound && self.ignored.insert(seen) => {
                self.consumer.unreadable(path, &error)
            }
            Err(_) => {}
        }
    }

    fn close_idle_file(&mut self) {
        if self.open.len() > OPEN_FILES {
            self.open.sort_by_key(|identity| self.logs.get(identity).map(|log| log.active));
            let idle = self.open.remove(0);
            self.logs.entry(idle).and_modify(|log| log.file = None);
        }
    }

    fn read(&mut self, identity: &Identity) {
        let Some(mut log) = self.logs.remove(identity) else { return };
        if let Some(file) = log.file.take() {
            if let Some(now) =
                file.metadata().ok().map(|metadata| stamp(&metadata)).filter(|now| log.stamp != Some(*now))
            {
                self.reads += 1;
                (log.stamp, log.active) = (Some(now), self.reads);
                self.read_changed(&mut log, &file, now.0);
            }
            log.file = Some(file);
        }
        self.logs.insert(identity.clone(), log);
    }

    fn read_changed(&mut self, log: &mut Log<C::Text>, file: &File, length: u64) {
        let head = read_at(file, 0, 4).unwrap_or_default();
        let appendable = is_appendable(&head);
        let is_intact = if log.mark.offset == length { log.mark.fits_exactly(file) } else { log.mark.fits(file) };
        if is_intact && log.mark.offset == length {
            return;
        }
        if let Some(mut text) = log.text.take_if(|_| !appendable || !is_intact) {
            // A compressed file that grew is read again whole, so its unfinished last record is no loss.
            if !is_intact {
                self.finish_from_copy(&log.path, &mut text, &mut log.mark);
                self.consumer.end(text);
            }
            log.mark = Mark::default();
            if !log.in_folder {
                self.visit_rotated_copies(&log.path);
            }
        }
        // Fewer bytes than this cannot yet show whether the file is compressed.
        if head.len() == 4 {
            let text = log.text.get_or_insert_with(|| self.consumer.begin(&log.path, log.in_folder, self.late));
            self.consumer.read(text, &mut Resumed { file, mark: &mut log.mark, end: length }, appendable);
        }
    }

    /// A log that was copied and then truncated goes on in its copy.
    fn finish_from_copy(&mut self, path: &Path, text: &mut C::Text, mark: &mut Mark) {
        for (copy, metadata) in rotated_copies(path) {
            let identity = Identity::of(&metadata);
            if !self.logs.contains_key(&identity)
                && !self.ignored.contains(&identity)
                && let Some(file) = File::open(&copy).ok().filter(|file| mark.fits(file))
            {
                self.consumer.read(text, &mut Resumed { file: &file, mark, end: metadata.len() }, true);
                self.consumer.moved(text, &copy);
                let read = Log {
                    path: copy,
                    in_folder: true,
                    file: None,
                    text: None,
                    mark: Mark::default(),
                    stamp: Some(stamp(&metadata)),
                    active: 0,
                };
                self.logs.insert(identity, read);
                return;
            }
        }
    }
}

/// The files beside `log` that are named as rotation names them: `app.log.1`, `app.log-20270102`, `app.log.old`.
fn rotated_copies(log: &Path) -> Vec<(PathBuf, Metadata)> {
    let name = log.file_name().unwrap_or_default().to_string_lossy();
    let is_suffix = |suffix: &str| {
        suffix == "old"
            || (suffix.starts_with(|first: char| first.is_ascii_digit()) && !suffix.ends_with(char::is_alphabetic))
    };
    let is_copy = |other: &str| {
        other.strip_prefix(&*name).and_then(|rest| rest.strip_prefix(['.', '-', '_'])).is_some_and(is_suffix)
    };
    let copies = files_named(folder_of(log), is_copy).unwrap_or_default();
    copies
        .into_iter()
        .map(|(path, metadata)| (log.with_file_name(path.file_name().unwrap_or_default()), metadata))
        .collect()
}
