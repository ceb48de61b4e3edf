//! `lint`, whose paths may be schema files or logs.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::args::{PlainFormat, SchemaOptions};
use super::commands::{load, print, warn};
use super::paint;
use crate::engine::{self, Progress};
use crate::overrides::{SchemaArgument, SchemaOverrides, has_schema_extension};
use crate::report;
use crate::review::catalogue::{Catalogue, Declared};
use crate::session::Status;
use crate::source::paths::{files_in, logs_in};

/// No schema file is larger, and a log of that size should not be parsed whole to find out.
const MAX_SCHEMA_BYTES: u64 = 16 << 20;

enum FileContent {
    Schemas,
    Log,
    /// It is named like a schema file and is neither.
    Neither(anyhow::Error),
}

fn classify(path: &Path) -> FileContent {
    if !has_schema_extension(path)
        || !path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_SCHEMA_BYTES)
    {
        return FileContent::Log;
    }
    let as_log = engine::load(&[path.into()], Arc::default(), false, &Progress::default()).ok();
    let (is_known, has_rows) = as_log.map_or((false, false), |store| {
        let store = store.read();
        (engine::check_known(&store).is_ok(), !store.checks.is_empty())
    });
    match (!has_rows).then(|| SchemaOverrides::load_leniently(vec![SchemaArgument::schema(path)], true)) {
        Some(Ok(_)) => FileContent::Schemas,
        Some(Err(error)) if !is_known => FileContent::Neither(error),
        _ => FileContent::Log,
    }
}

pub fn run(paths: &[PathBuf], options: &SchemaOptions, format: PlainFormat) -> Result<u8> {
    let (mut specs, mut logs) = (options.specs(), Vec::new());
    for path in paths {
        let in_folder = path.is_dir();
        let schemas = files_in(path).unwrap_or_default().into_iter().filter(|(file, _)| has_schema_extension(file));
        let found = schemas.chain(logs_in(path).unwrap_or_default()).map(|(file, _)| file);
        let mut seen = hashbrown::HashSet::new();
        for file in found.chain((!in_folder).then(|| path.clone())).filter(|file| seen.insert(file.clone())) {
            match classify(&file) {
                FileContent::Schemas => specs.push(SchemaArgument::schema(&file)),
                FileContent::Log => logs.push((file, in_folder)),
                // A folder may hold data too, but a file that does not parse may be a schema with a slip in it.
                FileContent::Neither(_) if in_folder && crate::schema::read_value(&file).is_ok() => {}
                FileContent::Neither(error) => return Err(error),
            }
        }
    }
    let given = Arc::new(SchemaOverrides::load_leniently(specs, !options.no_formats)?);
    let shared = load(&logs.iter().map(|(path, _)| path.clone()).collect::<Vec<_>>(), given, false)?;
    shared.write().sources.iter_mut().zip(&logs).for_each(|(source, (_, in_folder))| source.in_folder = *in_folder);
    let store = shared.read();
    if logs.iter().any(|(_, in_folder)| !in_folder) {
        engine::check_known(&store)?;
    }
    warn(report::warnings(&store, false));

    let mut catalogue = Catalogue::new(Declared::in_store(&store));
    store.rows().for_each(|row| catalogue.add(row));
    let has_calls = !store.checks.is_empty();
    print(|out| match format {
        PlainFormat::Text => report::lint::text(&catalogue, has_calls, out, paint(&io::stdout())),
        PlainFormat::Jsonl => report::lint::jsonl(&catalogue, has_calls, out),
    })?;
    std::mem::forget(shared.clone());
    Ok(match catalogue.entries.iter().any(|entry| !entry.findings.is_empty()) {
        true => 1,
        false if catalogue.entries.is_empty() || store.count(Status::Damaged) > 0 => 3,
        false => 0,
    })
}
