//! Keeps a store up to date with logs and schema files, on threads of its own.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use hashbrown::HashMap;
use parking_lot::{Mutex, RwLock};

use super::load::{name_of, unreadable};
use super::{Counted, Pipeline, Progress, ReadPosition, Shared, Tuning};
use crate::formats::Keep;
use crate::overrides::{SchemaArgument, SchemaOverrides};
use crate::parallel;
use crate::session::{Flips, Retention, Store};
use crate::source::decoded;
use crate::source::follow::{Consumer, Follower};
use crate::source::paths::{files_in, folder_of, is_standard_input, logs_in};
use crate::source::watch::{Waker, Watch};

/// The text of rows that the inspector holds in memory. The rest goes to a temporary file.
const MEMORY: usize = 2 << 20;
/// How often files are looked at when no event comes.
const PATIENCE: Duration = Duration::from_millis(500);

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

type Signals = Arc<dyn Fn(Signal) + Send + Sync>;

pub struct Live {
    pub store: Shared,
    pub progress: Arc<Progress>,
    specs: Arc<Mutex<Vec<SchemaArgument>>>,
    schema_waker: Waker,
}

impl Live {
    /// Checks the paths and starts to follow them. A file may not exist yet, but its folder must.
    pub fn follow(
        paths: &[PathBuf],
        given: Arc<SchemaOverrides>,
        signal: impl Fn(Signal) + Send + Sync + 'static,
    ) -> Result<Self> {
        let signals: Signals = Arc::new(signal);
        let live = Self::watch_schemas(
            Arc::new(RwLock::new(Store::new(given, Retention { context: true, memory: MEMORY }))),
            signals.clone(),
        )?;
        let mut roots = Vec::new();
        for path in paths {
            match path.metadata() {
                _ if is_standard_input(path) => live.read_pipe(path.clone(), signals.clone())?,
                Ok(metadata) if metadata.is_dir() => {
                    let files = logs_in(path).map_err(|error| unreadable(path, &error))?;
                    live.progress.expect(files.iter().map(|(_, metadata)| metadata.len()).sum());
                    roots.push(path.clone());
                }
                Ok(metadata) if metadata.is_file() => {
                    File::open(path).map_err(|error| unreadable(path, &error))?;
                    live.progress.expect(metadata.len());
                    roots.push(path.clone());
                }
                Ok(_) => live.read_pipe(path.clone(), signals.clone())?,
                Err(error) if error.kind() == io::ErrorKind::NotFound && folder_of(path).is_dir() => {
                    roots.push(path.clone())
                }
                Err(error) => return Err(unreadable(path, &error)),
            }
        }
        let reader = FileReader::new(live.store.clone(), live.progress.clone(), signals.clone());
        parallel::thread().spawn(move || follow_files(roots, reader, &signals))?;
        Ok(live)
    }

    /// Watches the schema files of a store whose logs need no following.
    pub fn watch_schemas(store: Shared, signals: Signals) -> Result<Self> {
        let (watch, given) = (Watch::default(), store.read().given.clone());
        let live = Self {
            store: store.clone(),
            progress: Arc::default(),
            specs: Arc::new(Mutex::new(given.specs.clone())),
            schema_waker: watch.waker(),
        };
        let (specs, seen) = (live.specs.clone(), stamps(&given.specs, &given));
        parallel::thread().spawn(move || reload_schemas(watch, &store, &specs, seen, &signals))?;
        Ok(live)
    }

    /// Makes a file the schema of a tool or of the card, and watches it.
    pub fn add_schema(&self, spec: SchemaArgument) {
        self.specs.lock().push(spec);
        self.schema_waker.wake();
    }

    fn read_pipe(&self, path: PathBuf, signals: Signals) -> io::Result<()> {
        let mut pipeline = pipeline(self.store.clone(), true, signals.clone());
        let mut position = ReadPosition::new(self.store.write().add_source(name_of(&path), None, false), false);
        let read = move || {
            // Opening a named pipe waits for its writer.
            let opened =
                if is_standard_input(&path) { decoded(io::stdin()) } else { File::open(&path).and_then(decoded) };
            match opened {
                Ok(mut text) => pipeline.read(&mut position, &mut text, true),
                Err(error) => signals(Signal::Trouble(unreadable(&path, &error).to_string())),
            }
            pipeline.finish(position);
            signals(Signal::PipeClosed);
        };
        parallel::thread().spawn(read).map(drop)
    }
}

fn pipeline(store: Shared, keep_records: bool, signals: Signals) -> Pipeline {
    Pipeline::new(store, Keep { places: true, records: keep_records }, Tuning::default(), move || {
        signals(Signal::Changed)
    })
}

fn follow_files(roots: Vec<PathBuf>, reader: FileReader, signals: &Signals) {
    let mut follower = Follower::new(roots.clone(), reader);
    let mut watch = Watch::default();
    roots.iter().for_each(|root| watch.add(root));
    follower.catch_up();
    signals(Signal::Loaded);
    while !roots.is_empty() {
        // A look costs more in a large folder, so it is taken less often.
        watch.wait(PATIENCE.max(Duration::from_millis(4) * follower.files() as u32));
        follower.catch_up();
    }
}

/// Gives a follower's bytes to a pipeline.
pub struct FileReader {
    pipeline: Pipeline,
    progress: Arc<Progress>,
    signals: Signals,
    sources: HashMap<PathBuf, u32>,
}

impl FileReader {
    pub fn new(store: Shared, progress: Arc<Progress>, signals: Signals) -> Self {
        Self { pipeline: pipeline(store, false, signals.clone()), progress, signals, sources: HashMap::new() }
    }
}

impl Consumer for FileReader {
    type Text = ReadPosition;

    fn begin(&mut self, path: &Path, in_folder: bool, late: bool) -> ReadPosition {
        let mut store = self.pipeline.store().write();
        let before = self.sources.get(path).copied();
        // A file that is rewritten stays one source. One that was renamed keeps its rows, under its new name.
        let source = before.filter(|source| store.sources[*source as usize].path.as_deref() == Some(path));
        let source = source.unwrap_or_else(|| store.add_successor(before, name_of(path), path.into(), in_folder));
        // Only a rewrite, or a file named after a known one, can be a copy. Another run may log the very same calls.
        let is_named_after =
            |known: &PathBuf| known != path && path.to_string_lossy().starts_with(&*known.to_string_lossy());
        let may_repeat = late && (before == Some(source) || self.sources.keys().any(is_named_after));
        self.sources.insert(path.into(), source);
        ReadPosition::new(source, may_repeat)
    }

    fn read(&mut self, position: &mut ReadPosition, bytes: &mut (dyn Read + Send), appended: bool) {
        let mut bytes = Counted(bytes, &self.progress);
        match appended {
            true => self.pipeline.read(position, &mut bytes, false),
            false => decoded(bytes).into_iter().for_each(|mut text| self.pipeline.read(position, &mut text, false)),
        }
    }

    fn moved(&mut self, position: &ReadPosition, path: &Path) {
        let source = &mut self.pipeline.store().write().sources[position.source() as usize];
        source.name = name_of(path);
        source.path = Some(path.into());
    }

    fn end(&mut self, position: ReadPosition) {
        self.pipeline.finish(position);
    }

    fn unreadable(&mut self, path: &Path, error: &io::Error) {
        (self.signals)(Signal::Trouble(unreadable(path, error).to_string()));
    }
}

type Stamps = Vec<(PathBuf, Option<(u64, Option<SystemTime>)>)>;

/// What changes when any schema file is saved, added or removed.
fn stamps(specs: &[SchemaArgument], given: &SchemaOverrides) -> Stamps {
    let in_folders = specs.iter().flat_map(|spec| files_in(&spec.path).unwrap_or_default()).map(|(path, _)| path);
    let named = specs.iter().map(|spec| spec.path.clone()).filter(|path| !path.is_dir());
    let mut paths: Vec<PathBuf> = in_folders
        .filter(|path| crate::overrides::has_schema_extension(path))
        .chain(named)
        .chain(given.files.iter().cloned())
        .collect();
    paths.sort();
    paths.dedup();
    let stamp = |path: &Path| path.metadata().ok().map(|metadata| (metadata.len(), metadata.modified().ok()));
    paths.into_iter().map(|path| (path.clone(), stamp(&path))).collect()
}

fn reload_schemas(
    mut watch: Watch,
    store: &Shared,
    specs: &Mutex<Vec<SchemaArgument>>,
    mut seen: Stamps,
    signals: &Signals,
) {
    /// An editor may truncate, write and rename in turn. A file must rest this long before it is read.
    const REST: Duration = Duration::from_millis(25);
    let mut pipeline = pipeline(store.clone(), false, signals.clone());
    let mut was_broken = false;
    loop {
        let (specs, given) = (specs.lock().clone(), store.read().given.clone());
        specs.iter().map(|spec| &spec.path).chain(&given.files).for_each(|path| watch.add(path));
        let now = stamps(&specs, &given);
        if now == seen {
            watch.wait(if specs.is_empty() { Duration::MAX } else { PATIENCE });
            continue;
        }
        std::thread::sleep(REST);
        if stamps(&specs, &given) != now {
            continue;
        }
        seen = now;
        match given.reload(specs) {
            // Saving with no change must not wipe the marks of the last one.
            Ok(fresh)
                if !was_broken
                    && fresh.schemas().map(std::ptr::from_ref).eq(given.schemas().map(std::ptr::from_ref)) => {}
            Ok(fresh) => {
                store.write().replace_given(Arc::new(fresh));
                pipeline.judge_waiting();
                let flips = store.read().flips;
                was_broken = false;
                signals(Signal::Schemas(Ok(flips)));
            }
            Err(error) => {
                was_broken = true;
                signals(Signal::Schemas(Err(error.to_string())));
            }
        }
    }
}
