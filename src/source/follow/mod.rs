//! Reads files and folders, and keeps up with them as they grow, are rotated, truncated, rewritten or deleted.
//!
//! The commands look once and the inspector keeps looking, so the two agree on which files are one log.

mod file;
mod log;

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};

use super::paths::{folder_of, is_listed, logs_in, may_be_log};
use super::rotation::PartName;
use super::watch::Changes;
use file::FileId;
use log::LogFiles;

/// Open files survive a rename or deletion, but a process may hold only so many.
const OPEN_LOGS: usize = 64;

/// How a file's content relates to what its log held before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartStart {
    /// It is the first, or it follows a rotation.
    Next,
    /// The file was emptied or replaced, as when its writer is run again. Nothing in it repeats an earlier record.
    NewRun,
    /// It is a new version of a file that was read, so it may hold the same records again.
    Rewrite,
}

/// What a [`Follower`] gives its text to. A part is one stretch of text from its first byte on, whichever file holds it.
pub trait Consumer {
    type Log: Copy;
    type Part;

    fn add_log(&mut self) -> Self::Log;
    fn begin(&mut self, log: Self::Log, path: &Path, in_folder: bool, start: PartStart) -> Self::Part;
    fn read(&mut self, part: &mut Self::Part, text: io::Result<&mut (dyn Read + Send)>);
    fn moved(&mut self, part: &Self::Part, path: &Path);
    /// The part will not grow. With `ends_log`, nothing continues it either.
    fn end(&mut self, part: Self::Part, ends_log: bool);
    /// The part was a temporary file, and its records are about to come again in the log that it replaced.
    fn retract(&mut self, part: Self::Part);
    /// The log will get no more parts.
    fn close(&mut self, log: Self::Log);
    fn unreadable(&mut self, path: &Path, error: &io::Error);
    /// A path that was reported as unreadable can be read now.
    fn readable_again(&mut self, path: &Path);
    /// This many more bytes of the files were read.
    fn progress(&self) -> std::sync::Arc<std::sync::atomic::AtomicU64>;
}

/// What all of a follower's logs share.
struct Shared<C> {
    consumer: C,
    /// Whether the files will be looked at again.
    keeps_following: bool,
    /// The log that each file belongs to, so that one with two paths is read once.
    owners: HashMap<FileId, usize>,
    /// The paths that were reported as unreadable, so that each is reported once.
    reported: HashSet<PathBuf>,
}

impl<C: Consumer> Shared<C> {
    fn report(&mut self, path: &Path, error: &io::Error) {
        if self.reported.insert(path.into()) {
            self.consumer.unreadable(path, error);
        }
    }
}

pub struct Follower<C: Consumer> {
    shared: Shared<C>,
    roots: Vec<PathBuf>,
    logs: Vec<LogFiles<C>>,
    /// By the real path of the log's current file.
    log_by_name: HashMap<PathBuf, usize>,
    real_folders: HashMap<PathBuf, PathBuf>,
    /// The logs that hold files open, least recently read first.
    open: Vec<usize>,
    has_looked: bool,
}

impl<C: Consumer> Follower<C> {
    /// `roots` are files and folders. Without `keeps_following`, they are read to their end at the first look.
    pub fn new(roots: Vec<PathBuf>, consumer: C, keeps_following: bool) -> Self {
        Self {
            shared: Shared { consumer, keeps_following, owners: HashMap::new(), reported: HashSet::new() },
            roots,
            logs: Vec::new(),
            log_by_name: HashMap::new(),
            real_folders: HashMap::new(),
            open: Vec::new(),
            has_looked: false,
        }
    }

    pub fn consumer(&mut self) -> &mut C {
        &mut self.shared.consumer
    }

    /// Reads whatever is new. The cost follows `changes`, and not the number of files. `expect` is told the
    /// size of each folder and file that is listed.
    pub fn look(&mut self, changes: &Changes, mut expect: impl FnMut(u64)) {
        // Open files come first: what was written to one before its rotation is the oldest news.
        let mut due = self.open.clone();
        for root in self.roots.clone() {
            if !root.is_dir() {
                expect(root.metadata().map_or(0, |metadata| metadata.len()));
                due.push(self.add_path(&root, false));
            } else if changes.is_everything {
                self.list(&root, &mut due, &mut expect);
            } else {
                self.take_changes_under(&root, changes, &mut due);
            }
        }
        let renamed: HashSet<PathBuf> = changes.renamed_to.iter().map(|path| self.real_path(path)).collect();
        let mut seen = HashSet::new();
        for index in due.into_iter().filter(|index| seen.insert(*index)) {
            self.visit(index, &renamed);
        }
        let can_be_read = |path: &Path| {
            fs::metadata(path).is_ok_and(|found| found.is_file() || found.is_dir()) && fs::File::open(path).is_ok()
        };
        self.shared
            .reported
            .extract_if(|path| self.has_looked && can_be_read(path))
            .for_each(|path| self.shared.consumer.readable_again(&path));
        self.has_looked = true;
    }

    fn list(&mut self, folder: &Path, due: &mut Vec<usize>, expect: &mut impl FnMut(u64)) {
        let listing = logs_in(folder);
        listing.unreadable.iter().for_each(|(path, error)| self.shared.report(path, error));
        expect(listing.files.iter().map(|(_, metadata)| metadata.len()).sum());
        due.extend(listing.files.iter().map(|(path, _)| self.add_path(path, true)));
    }

    fn take_changes_under(&mut self, root: &Path, changes: &Changes, due: &mut Vec<usize>) {
        let real_root = self.real_folder(root);
        for inside in changes.paths.iter().filter_map(|path| path.strip_prefix(&real_root).ok()) {
            let path = root.join(inside);
            if inside.as_os_str().is_empty() || !inside.ancestors().all(is_listed) {
                continue;
            }
            match fs::metadata(&path) {
                Ok(metadata) if metadata.is_dir() => self.list(&path, due, &mut |_| {}),
                _ if !may_be_log(&path) => {}
                Ok(metadata) if metadata.is_file() => due.push(self.add_path(&path, true)),
                Err(error) if error.kind() != io::ErrorKind::NotFound || path.is_symlink() => {
                    self.shared.report(&path, &error)
                }
                _ => {}
            }
        }
    }

    fn real_folder(&mut self, folder: &Path) -> PathBuf {
        if let Some(known) = self.real_folders.get(folder) {
            return known.clone();
        }
        let real = folder.canonicalize();
        real.inspect(|real| _ = self.real_folders.insert(folder.into(), real.clone())).unwrap_or_else(|_| folder.into())
    }

    /// The path with its folder's links resolved.
    fn real_path(&mut self, path: &Path) -> PathBuf {
        self.real_folder(folder_of(path)).join(path.file_name().unwrap_or_default())
    }

    /// Adds a file to the log that its name makes it a part of, and returns that log.
    fn add_path(&mut self, path: &Path, in_folder: bool) -> usize {
        // A link such as `latest.jsonl` stands for the file that it leads to.
        let target = path.is_symlink().then(|| path.canonicalize().ok()).flatten();
        let is_link = target.is_some();
        let real = target.unwrap_or_else(|| self.real_path(path));
        let name = PartName::of(&real);
        let index = *self.log_by_name.entry(name.log.clone()).or_insert_with(|| {
            self.logs.push(LogFiles::new(self.shared.consumer.add_log(), self.logs.len(), name.log.clone()));
            self.logs.len() - 1
        });
        self.logs[index].add(real, path, is_link, in_folder);
        index
    }

    fn visit(&mut self, index: usize, renamed: &HashSet<PathBuf>) {
        // A file that another log has read was renamed into this one, or else has two paths.
        let of_others = self.shared.keeps_following.then(|| self.logs[index].files_of_other_logs(&self.shared));
        for (id, real) in of_others.unwrap_or_default() {
            let owner = self.shared.owners[&id];
            if let Some(moved) = self.logs[owner].give_up(id) {
                self.shared.owners.insert(id, index);
                self.logs[index].take_over(&mut self.shared, moved, &real);
            }
        }
        let has_read = self.logs[index].catch_up(&mut self.shared, renamed, self.has_looked);
        if !self.shared.keeps_following {
            return self.logs[index].finish(&mut self.shared);
        }
        if has_read {
            self.open.retain(|other| *other != index);
            self.open.push(index);
        }
        if self.open.len() > OPEN_LOGS {
            self.logs[self.open.remove(0)].close_files();
        }
    }
}
