//! Reads whole logs, for a command.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use parking_lot::RwLock;

use super::reader::read_pipe;
use super::{FileReader, Pipeline, Progress, Shared, Tuning};
use crate::formats::Keep;
use crate::overrides::SchemaOverrides;
use crate::source::follow::Follower;
use crate::source::paths::is_standard_input;
use crate::source::watch::Changes;
use crate::store::{Retention, SourceId, Status, Store};
use crate::text::{counted, io_error_text};

/// A log of up to about 20 MB needs no temporary file.
const RETENTION: Retention = Retention { keeps_messages: true, text_bytes: 8 << 20, rows: 1 << 15 };

pub(super) fn unreadable(path: &Path, error: &io::Error) -> anyhow::Error {
    anyhow!(
        "cannot read {}: {}. Give a log file, a folder of logs, or - for standard input",
        path.display(),
        io_error_text(error)
    )
}

pub fn name_of(path: &Path) -> String {
    if is_standard_input(path) { "stdin".into() } else { path.display().to_string() }
}

/// Whether a path is a file or folder that can be read again, as against a pipe. It fails if it cannot be opened.
pub(super) fn is_on_disk(path: &Path) -> io::Result<bool> {
    if is_standard_input(path) {
        return Ok(false);
    }
    match path.metadata()? {
        metadata if metadata.is_dir() => path.read_dir().map(|_| true),
        metadata if metadata.is_file() => File::open(path).map(|_| true),
        _ => Ok(false),
    }
}

/// Reads every log to its end. With `keeps_messages` it also keeps messages and outputs.
pub fn load(
    paths: &[PathBuf],
    overrides: Arc<SchemaOverrides>,
    keeps_messages: bool,
    progress: &Arc<Progress>,
) -> Result<Shared> {
    let on_disk = paths.iter().map(|path| is_on_disk(path).map_err(|error| unreadable(path, &error)));
    let paths: Vec<(bool, &PathBuf)> = on_disk.collect::<Result<Vec<_>>>()?.into_iter().zip(paths).collect();
    let store = Arc::new(RwLock::new(Store::new(overrides, Retention { keeps_messages, ..RETENTION })));
    let linker = Arc::default();
    let pipeline = || Pipeline::new(store.clone(), Arc::clone(&linker), Keep::default(), Tuning::default(), || {});
    for run in paths.chunk_by(|a, b| a.0 && b.0) {
        if let [(false, pipe)] = run {
            read_pipe(&mut pipeline(), pipe, false)?;
            continue;
        }
        let roots = run.iter().map(|(_, path)| (*path).clone()).collect();
        let reader = FileReader { pipeline: pipeline(), progress: progress.clone() };
        Follower::new(roots, reader, false).look(&Changes::everything(), |size| progress.expect(size));
    }
    // Freeing each of many sessions would take longer than a command has left to live.
    std::mem::forget(linker);
    Ok(store)
}

/// Reads logs that are in memory, with their names, as the inspector would.
pub fn load_text(logs: &[(&str, &[u8])], overrides: Arc<SchemaOverrides>, tuning: Tuning) -> Shared {
    let retention = if tuning.spills_at_once { Retention { text_bytes: 0, rows: 2, ..RETENTION } } else { RETENTION };
    let store = Arc::new(RwLock::new(Store::new(overrides, retention)));
    let mut pipeline = Pipeline::new(
        store.clone(),
        Arc::default(),
        Keep { places: true, records: true, details: true },
        tuning,
        || {},
    );
    logs.iter().for_each(|(name, text)| pipeline.read_log((*name).into(), Ok(*text), false));
    store
}

/// Fails if a log that was named has no known record, or if no log has one.
pub fn check_known(store: &Store) -> Result<()> {
    let known_logs: hashbrown::HashSet<_> =
        store.sources.iter().filter(|source| source.counts.known > 0).map(|source| source.log).collect();
    let is_unknown = |id: &SourceId| !known_logs.contains(&store.sources[*id].log);
    let named = store.sources.ids().filter(is_unknown).find(|id| !store.sources[*id].in_folder);
    match named.or(store.sources.ids().next().filter(|_| known_logs.is_empty())) {
        Some(id) if let Some(why) = &store.sources[id].open_error => bail!("{why}"),
        Some(id) => bail!("no known record in {}: {}", store.sources[id].name, why_unknown(store, id)),
        None if known_logs.is_empty() => bail!("the folder holds no log. {HOW_TO_RECORD}"),
        None => Ok(()),
    }
}

const HOW_TO_RECORD: &str = "driftgate reads the JSON of the main model APIs and MCP, the logs of Claude Code, Codex and four frameworks, OpenTelemetry spans, VCR cassettes and HAR files. \
To make a log, run: driftgate record -- YOUR_COMMAND";

fn why_unknown(store: &Store, id: SourceId) -> String {
    let damage = store.rows().find(|row| row.status() == Status::Damaged && row.record().source == id);
    let why = match (store.sources[id].counts, damage) {
        (counts, _) if let Some(hint) = counts.hint => return hint.explanation().into(),
        (_, Some(row)) => format!("the record at line {} is damaged: {}", row.line(), row.text()),
        (counts, _) if counts.unknown > 0 => format!(
            "it has {}, in no shape that is known. A schema goes after --schema",
            counted(counts.unknown as usize, "JSON value")
        ),
        (counts, _) if counts.text_lines > 0 => {
            format!("it has {} and no JSON object", counted(counts.text_lines as usize, "plain line"))
        }
        _ => "it is empty".into(),
    };
    format!("{why}.\n{HOW_TO_RECORD}")
}
