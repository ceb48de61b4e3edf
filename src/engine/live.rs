//! Keeps a store up to date with logs and schema files, on threads of its own.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::{Mutex, RwLock};

use super::load::{is_on_disk, unreadable};
use super::reader::read_pipe;
use super::{FileReader, Pipeline, Progress, Shared, Tuning, schema_files};
use crate::formats::Keep;
use crate::link::Linker;
use crate::overrides::{SchemaArgument, SchemaOverrides};
use crate::parallel;
use crate::source::follow::Follower;
use crate::source::watch::{Changes, Waker, Watch};
use crate::store::{Flips, Retention, Store};

/// A key may jump to any row, so all stay in memory.
const RETENTION: Retention = Retention { keeps_messages: true, text_bytes: 2 << 20, rows: usize::MAX };
/// How often files are looked at when no event comes.
pub(super) const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Debug)]
pub enum Signal {
    /// The store changed.
    Changed,
    /// The files were read as far as they went at the start.
    Loaded,
    /// A pipe has ended.
    PipeClosed,
    /// A schema file was saved: what that did, or why the last good schemas stay.
    Schemas(Result<Flips, String>),
    Trouble(String),
}

pub(super) type Signals = Arc<dyn Fn(Signal) + Send + Sync>;

pub struct Live {
    pub store: Shared,
    pub progress: Arc<Progress>,
    schema_arguments: Arc<Mutex<Vec<SchemaArgument>>>,
    schema_waker: Waker,
}

impl Live {
    /// Checks the paths and starts to follow them. A file or folder that does not exist yet is waited for.
    pub fn follow(
        paths: &[PathBuf],
        overrides: Arc<SchemaOverrides>,
        signal: impl Fn(Signal) + Send + Sync + 'static,
    ) -> Result<Self> {
        let signals: Signals = Arc::new(signal);
        let store = Arc::new(RwLock::new(Store::new(overrides, RETENTION)));
        let live = Self::watch_schemas(store.clone(), signals.clone())?;
        let (linker, mut roots) = (Arc::default(), Vec::new());
        for path in paths.iter().cloned() {
            match is_on_disk(&path) {
                Ok(false) => {
                    let (mut pipeline, signals) = (pipeline(&store, &linker, true, &signals), signals.clone());
                    parallel::thread().spawn(move || {
                        if let Err(error) = read_pipe(&mut pipeline, &path, true) {
                            signals(Signal::Trouble(error.to_string()));
                        }
                        signals(Signal::PipeClosed);
                    })?;
                }
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(unreadable(&path, &error)),
                _ => roots.push(path),
            }
        }
        let reader =
            FileReader { pipeline: pipeline(&store, &linker, false, &signals), progress: live.progress.clone() };
        parallel::thread().spawn(move || follow_files(roots, reader, &signals))?;
        Ok(live)
    }

    /// Watches the schema files of a store whose logs need no following.
    pub fn watch_schemas(store: Shared, signals: Signals) -> Result<Self> {
        let (watch, overrides) = (Watch::default(), store.read().overrides().clone());
        let arguments = Arc::new(Mutex::new(overrides.arguments().to_vec()));
        let seen = schema_files::stamps(overrides.arguments(), &overrides);
        let pipeline = pipeline(&store, &Arc::default(), false, &signals);
        let live =
            Self { store, progress: Arc::default(), schema_arguments: arguments.clone(), schema_waker: watch.waker() };
        parallel::thread().spawn(move || schema_files::keep_loading(watch, pipeline, &arguments, seen, &signals))?;
        Ok(live)
    }

    /// Makes a file the schema of a tool or of the card, and watches it.
    pub fn add_schema(&self, argument: SchemaArgument) {
        self.schema_arguments.lock().push(argument);
        self.schema_waker.wake();
    }
}

fn pipeline(store: &Shared, linker: &Arc<Mutex<Linker>>, keeps_records: bool, signals: &Signals) -> Pipeline {
    let (keep, signals) = (Keep { places: true, records: keeps_records, details: true }, signals.clone());
    Pipeline::new(store.clone(), linker.clone(), keep, Tuning::default(), move || signals(Signal::Changed))
}

fn follow_files(roots: Vec<PathBuf>, reader: FileReader, signals: &Signals) {
    /// Listing every folder finds what no event told of. It may take this small a share of the time.
    const LISTING_SHARE: u32 = 300;
    let (mut watch, progress) = (Watch::default(), reader.progress.clone());
    let mut follower = Follower::new(roots.clone(), reader, true);
    roots.iter().for_each(|root| _ = watch.add(root));
    follower.look(&Changes::everything(), |size| progress.expect(size));
    signals(Signal::Loaded);
    let mut next_listing = Instant::now() + PATIENCE;
    while !roots.is_empty() {
        let mut changes = watch.wait(PATIENCE);
        // A folder that did not exist can be watched once it does.
        let has_new_folder = roots.iter().filter(|root| watch.add(root)).count() > 0;
        let started = Instant::now();
        changes.is_everything |= has_new_folder || started >= next_listing;
        let read_before = progress.get().0;
        follower.look(&changes, |_| {});
        if changes.is_everything {
            // Time that went to reading new text says nothing of the listing's cost.
            let cost = if progress.get().0 - read_before < 1 << 20 { started.elapsed() } else { Duration::ZERO };
            next_listing = Instant::now() + PATIENCE.max(cost * LISTING_SHARE);
        }
    }
}
