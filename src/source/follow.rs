//! Keeps up with logs as they grow, are rotated, truncated, rewritten or deleted.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hashbrown::{HashMap, HashSet};

use super::is_appendable;
use super::mark::{Mark, Resumed, head_of};
use super::paths::{files_named, folder_of, logs_in};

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

type Stamp = (u64, Option<SystemTime>);

fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.len(), metadata.modified().ok())
}

struct Log<T> {
    path: PathBuf,
    /// The name that it was first found under, which its rotated copies are named after.
    first_path: PathBuf,
    in_folder: bool,
    file: Option<File>,
    text: Option<T>,
    mark: Mark,
    stamp: Option<Stamp>,
    /// It has started afresh, so copies of what it held before must be looked for before it is read.
    awaits_copies: bool,
    /// When it last had something to read, as a count of reads.
    active: u64,
}

impl<T> Log<T> {
    fn new(path: &Path, in_folder: bool, awaits_copies: bool) -> Self {
        Self {
            path: path.into(),
            first_path: path.into(),
            in_folder,
            file: None,
            text: None,
            mark: Mark::default(),
            stamp: None,
            awaits_copies,
            active: 0,
        }
    }
}

pub struct Follower<C: Consumer> {
    pub consumer: C,
    roots: Vec<PathBuf>,
    logs: HashMap<Identity, Log<C::Text>>,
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
        Self { consumer, roots, logs: HashMap::new(), ignored, open: Vec::new(), reads: 0, late: false }
    }

    pub fn files(&self) -> usize {
        self.logs.len()
    }

    /// Reads whatever is new.
    pub fn catch_up(&mut self) {
        // Open files come first: what was written to one before its rotation is the oldest news.
        self.read_open_files();
        for root in self.roots.clone() {
            match fs::metadata(&root) {
                Ok(metadata) if metadata.is_dir() => {
                    for (path, metadata) in logs_in(&root).unwrap_or_default() {
                        self.visit(&path, &metadata, true);
                    }
                }
                Ok(metadata) => {
                    self.visit(&root, &metadata, false);
                    self.visit_rotated_copies(&root, false);
                }
                Err(_) => self.visit_rotated_copies(&root, true),
            }
        }
        self.late = true;
    }

    fn read_open_files(&mut self) {
        self.open.clone().iter().for_each(|identity| self.read(identity));
    }

    /// Reads the copies that rotation made since the last look, and then the files that waited for that.
    fn visit_rotated_copies(&mut self, root: &Path, is_gone: bool) {
        let own = || {
            self.open
                .iter()
                .filter_map(|identity| self.logs.get_key_value(identity))
                .filter(|(_, log)| log.first_path == root)
        };
        if !own().any(|(_, log)| log.awaits_copies || is_gone) {
            return;
        }
        // Only a file whose start was noted before the listing can be sure that no copy slips past it.
        let noted: Vec<_> = own()
            .filter(|(_, log)| log.awaits_copies && !log.mark.head.is_empty())
            .map(|(identity, log)| (identity.clone(), log.mark.head.clone()))
            .collect();
        let copies = rotated_copies(root);
        self.read_open_files();
        let read_so_far = self.logs.values().filter(|log| log.path == root).map(|log| log.mark.head.clone());
        let head = |path: &Path| File::open(path).map(|file| head_of(&file)).unwrap_or_default();
        let current: Vec<Vec<u8>> = noted
            .iter()
            .map(|(_, head)| head.clone())
            .chain(read_so_far)
            .chain([head(root)])
            .filter(|head| !head.is_empty())
            .collect();
        for (path, metadata) in copies {
            let identity = Identity::of(&metadata);
            // A copy of what is still being read is taken up when that is truncated.
            let is_of_current = || {
                let own = head(&path);
                own.is_empty() || current.iter().any(|head| head.starts_with(&own) || own.starts_with(head))
            };
            if !self.ignored.contains(&identity) && (self.logs.contains_key(&identity) || !is_of_current()) {
                self.visit(&path, &metadata, true);
            }
        }
        for (identity, head) in noted {
            if let Some(log) = self.logs.get_mut(&identity).filter(|log| log.mark.head == head) {
                log.awaits_copies = false;
                log.stamp = None;
                self.read(&identity);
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
                let fresh = || Log::new(path, in_folder, self.late && !in_folder);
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
                log.stamp = Some(now);
                log.active = self.reads;
                self.read_changed(&mut log, &file, now.0);
            }
            log.file = Some(file);
        }
        self.logs.insert(identity.clone(), log);
    }

    fn read_changed(&mut self, log: &mut Log<C::Text>, file: &File, length: u64) {
        let is_intact = log.mark.fits(file) && (log.mark.offset != length || log.mark.fits_exactly(file));
        if is_intact && log.mark.offset == length {
            return;
        }
        if !is_intact || !is_appendable(&log.mark.head) {
            // A compressed file that grew is read again whole, so its unfinished last record is no loss.
            if let Some(mut text) = log.text.take().filter(|_| !is_intact) {
                self.finish_from_copy(&log.first_path, &mut text, &mut log.mark);
                self.consumer.end(text);
            }
            log.mark = Mark::default();
            log.awaits_copies = log.awaits_copies || (!is_intact && !log.in_folder);
        }
        if log.mark.head.len() < 4 {
            log.mark.head = head_of(file);
        }
        // Fewer bytes than this cannot yet show whether the file is compressed.
        if log.mark.head.len() >= 4 && !log.awaits_copies {
            let (text, appendable) = (
                log.text.get_or_insert_with(|| self.consumer.begin(&log.path, log.in_folder, self.late)),
                is_appendable(&log.mark.head),
            );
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
                let read = Log { stamp: Some(stamp(&metadata)), ..Log::new(&copy, true, false) };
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
