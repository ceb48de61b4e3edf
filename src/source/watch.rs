//! Wakes a reader when files may have changed. An event is only a hint: the file is the truth.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded};
use hashbrown::HashSet;
use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::paths::folder_of;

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
    folders: HashSet<PathBuf>,
    waker: Waker,
    woken: Receiver<()>,
}

impl Default for Watch {
    fn default() -> Self {
        let (sender, woken) = bounded(1);
        Self { watcher: None, folders: HashSet::new(), waker: Waker(sender), woken }
    }
}

impl Watch {
    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// Watches a folder, or the folders of a file and of its link's target. A watch on the file
    /// itself would stay with it through a rename.
    pub fn add(&mut self, path: &Path) {
        if self.watcher.is_none() {
            let waker = self.waker();
            // Without the mask, opening a log would wake its own reader.
            let config = Config::default().with_event_kinds(EventKindMask::CORE);
            self.watcher = RecommendedWatcher::new(move |_| waker.wake(), config).ok();
        }
        let target = path.canonicalize().unwrap_or_else(|_| path.into());
        let folders = if path.is_dir() { [path, path] } else { [folder_of(path), folder_of(&target)] };
        for folder in folders.into_iter().filter_map(|folder| folder.canonicalize().ok()) {
            if let (true, Some(watcher)) = (self.folders.insert(folder.clone()), &mut self.watcher) {
                _ = watcher
                    .watch(&folder, if path.is_dir() { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive });
            }
        }
    }

    /// Returns at the next event, or after `patience`: network file systems send no events.
    pub fn wait(&self, patience: Duration) {
        _ = self.woken.recv_timeout(patience);
    }
}
