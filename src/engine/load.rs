//! Reads whole logs, for a command.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use parking_lot::RwLock;

use super::{Counted, Pipeline, Progress, ReadPosition, Shared, Tuning};
use crate::formats::Keep;
use crate::overrides::SchemaOverrides;
use crate::session::{Retention, Source, Status, Store};
use crate::source::decoded;
use crate::source::paths::{is_standard_input, logs_in, reason};
use crate::text::counted;

/// A command is over soon, so it may hold this much text in memory.
const MEMORY: usize = 1 << 30;

pub(super) fn unreadable(path: &Path, error: &io::Error) -> anyhow::Error {
    anyhow!(
        "cannot read {}: {}. Give a log file, a folder of logs, or - for standard input",
        path.display(),
        reason(error)
    )
}

pub fn name_of(path: &Path) -> String {
    if is_standard_input(path) { "stdin".into() } else { path.display().to_string() }
}

/// Reads every log to its end. `context` keeps prompts and outputs too.
pub fn load(paths: &[PathBuf], given: Arc<SchemaOverrides>, context: bool, progress: &Progress) -> Result<Shared> {
    let mut files = Vec::new();
    for path in paths {
        match path.metadata() {
            _ if is_standard_input(path) => files.push((path.clone(), 0, false)),
            Ok(metadata) if metadata.is_dir() => {
                let found = logs_in(path).map_err(|error| unreadable(path, &error))?;
                files.extend(found.into_iter().map(|(path, metadata)| (path, metadata.len(), true)));
            }
            Ok(metadata) => files.push((path.clone(), metadata.len(), false)),
            Err(error) => return Err(unreadable(path, &error)),
        }
    }
    progress.expect(files.iter().map(|(_, size, _)| size).sum());
    let store = Arc::new(RwLock::new(Store::new(given, Retention { context, memory: MEMORY })));
    let mut pipeline = Pipeline::new(store.clone(), Keep::default(), Tuning::default(), || {});
    for (path, _, in_folder) in files {
        let raw: Box<dyn Read + Send> = match is_standard_input(&path) {
            true => Box::new(io::stdin()),
            false => Box::new(File::open(&path).map_err(|error| unreadable(&path, &error))?),
        };
        let mut text = decoded(Counted(raw, progress)).map_err(|error| unreadable(&path, &error))?;
        let mut position = ReadPosition::new(store.write().add_source(name_of(&path), Some(path), in_folder), false);
        pipeline.read(&mut position, &mut text, false);
        pipeline.finish(position);
    }
    Ok(store)
}

/// Reads logs that are in memory, with their names, as the inspector would.
pub fn load_text(logs: &[(&str, &[u8])], given: Arc<SchemaOverrides>, tuning: Tuning) -> Shared {
    let store = Arc::new(RwLock::new(Store::new(given, Retention { context: true, memory: MEMORY })));
    let mut pipeline = Pipeline::new(store.clone(), Keep { places: true, records: true }, tuning, || {});
    for (name, text) in logs {
        let mut position = ReadPosition::new(store.write().add_source((*name).into(), None, false), false);
        pipeline.read(&mut position, &mut { *text }, false);
        pipeline.finish(position);
    }
    store
}

/// Fails if a log that was named has no known record, or if no log has one.
pub fn check_known(store: &Store) -> Result<()> {
    let mut sources = store.sources.iter().enumerate();
    let none_known = store.sources.iter().all(|source| source.tally.known == 0);
    match sources
        .clone()
        .find(|(_, source)| source.tally.known == 0 && !source.in_folder)
        .or(sources.next().filter(|_| none_known))
    {
        Some((index, source)) => bail!("no known record in {}: {}", source.name, why_unknown(store, index, source)),
        None if none_known => bail!("the folder holds no log. {HOW_TO_RECORD}"),
        None => Ok(()),
    }
}

const HOW_TO_RECORD: &str = "driftgate reads the JSON of the OpenAI Agents, Responses and Chat Completions APIs, Anthropic Messages, Claude Code, MCP and Codex. \
To record a log, write each event or body as one line of JSON, as in: print(event.to_json(indent=None), file=log, flush=True)";

fn why_unknown(store: &Store, index: usize, source: &Source) -> String {
    let damage = store.rows().find(|row| row.status() == Status::Damaged && row.record().source as usize == index);
    let why = match (source.tally, damage) {
        (tally, _) if let Some(hint) = tally.hint => return hint.explanation().into(),
        (_, Some(row)) => format!("the record at line {} is damaged: {}", row.line(), row.text()),
        (tally, _) if tally.unknown > 0 => format!(
            "it has {}, in no shape that is known. A schema goes after --schema",
            counted(tally.unknown as usize, "JSON value")
        ),
        (tally, _) if tally.text_lines > 0 => {
            format!("it has {} and no JSON object", counted(tally.text_lines as usize, "plain line"))
        }
        _ => "it is empty".into(),
    };
    format!("{why}.\n{HOW_TO_RECORD}")
}
