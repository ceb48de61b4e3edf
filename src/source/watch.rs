//! Wakes a reader when files may have changed, and says which. An event is only a hint: the file is the truth.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded};
use hashbrown::HashSet;
use notify::event::{ModifyKind, RenameMode};
use notify::{Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;

use super::paths::folder_of;

/// What may have changed since the last look. The paths have their folders' links resolved.
#[derive(Debug, Default)]
pub struct Changes {
    pub is_everything: bool,
    pub paths: HashSet<PathBuf>,
    /// The paths that another file was renamed to.
    pub renamed_to: HashSet<PathBuf>,
}

impl Changes {
    pub fn everything() -> Self {
        Self { is_everything: true, ..Self::default() }
    }

    fn add(&mut self, event: notify::Result<Event>) {
        let Ok(event) = event.map_err(|_| self.is_everything = true) else { return };
        self.is_everything |= event.need_rescan();
        if let EventKind::Modify(ModifyKind::Name(RenameMode::To | RenameMode::Both | RenameMode::Any)) = event.kind {
            self.renamed_to.extend(event.paths.last().cloned());
        }
        self.paths.extend(event.paths);
    }
}

/// Asks the [`Watch`] that made it to wake.
#[derive(Clone)]
pub struct Waker(Sender<()>);

impl Waker {
    pub fn wake(&self) {
        _ = self.0.try_send(());
    }
}

pub struct Watch {
    /// `None` where the system refuses a watcher. The timer in [`Self::wait`] then does all the work.
    watcher: Option<RecommendedWatcher>,
    /// Each watched folder, and whether the folders under it are watched too.
    folders: HashSet<(PathBuf, bool)>,
    changes: Arc<Mutex<Changes>>,
    waker: Waker,
    woken: Receiver<()>,
}

impl Default for Watch {
    fn default() -> Self {
        let (sender, woken) = bounded(1);
        Self { watcher: None, folders: HashSet::new(), changes: Arc::default(), waker: Waker(sender), woken }
    }
}

impl Watch {
    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// Watches a folder, or the folders of a file and of its link's target. A watch on the file
    /// itself would stay with it through a rename. Says whether any watch is new.
    pub fn add(&mut self, path: &Path) -> bool {
        if self.watcher.is_none() && self.folders.is_empty() {
            let (waker, changes) = (self.waker(), self.changes.clone());
            let on_event = move |event| {
                changes.lock().add(event);
                waker.wake();
            };
            // Without the mask, opening a log would wake its own reader.
            self.watcher =
                RecommendedWatcher::new(on_event, Config::default().with_event_kinds(EventKindMask::CORE)).ok();
        }
        let (target, is_folder) = (path.canonicalize().unwrap_or_else(|_| path.into()), path.is_dir());
        let folders = if is_folder { [path, path] } else { [folder_of(path), folder_of(&target)] };
        let before = self.folders.len();
        for folder in folders.into_iter().filter_map(|folder| folder.canonicalize().ok()) {
            let is_new =
                !self.folders.contains(&(folder.clone(), true)) && self.folders.insert((folder.clone(), is_folder));
            if let (true, Some(watcher)) = (is_new, &mut self.watcher) {
                watch_tree(watcher, &folder, is_folder);
            }
        }
        self.folders.len() > before
    }

    /// Returns at the next event, or after `patience`: network file systems send no events.
    pub fn wait(&self, patience: Duration) -> Changes {
        _ = self.woken.recv_timeout(patience);
        std::mem::take(&mut self.changes.lock())
    }
}

/// One unreadable folder fails a whole recursive watch, so the folders beside it are then watched one by one.
fn watch_tree(watcher: &mut RecommendedWatcher, folder: &Path, is_recursive: bool) {
    if is_recursive && watcher.watch(folder, RecursiveMode::Recursive).is_ok() {
        return;
    }
    if watcher.watch(folder, RecursiveMode::NonRecursive).is_ok() && is_recursive {
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.for_each(|entry| watch_tree(watcher, &entry.path(), true));
    }
}
