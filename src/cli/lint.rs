//! `lint`, whose paths may be schema files or logs.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::args::{FailOn, LintOptions, ReportFormat, SchemaOptions};
use super::logs::{check_all_read, load};
use super::output::{print, warn};
use super::paint;
use crate::engine::{self};
use crate::overrides::{SchemaArgument, SchemaOverrides, has_schema_extension};
use crate::report;
use crate::report::{Paint, Values, ci};
use crate::review::catalogue::Declared;
use crate::schema::lint::Level;
use crate::source::paths::{files_in, logs_in};
use crate::store::Status;
use crate::text::io_error_text;

/// No schema file is larger, and a log of that size should not be parsed whole to find out.
const MAX_SCHEMA_BYTES: u64 = 16 << 20;

enum FileContent {
    Schemas,
    Log,
    /// Whole records of no known kind, such as a cassette of other requests.
    OtherRecords(anyhow::Error),
    /// It is named like a schema file and is neither.
    Neither(anyhow::Error),
}

fn classify(path: &Path) -> FileContent {
    if !has_schema_extension(path)
        || !path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_SCHEMA_BYTES)
    {
        return FileContent::Log;
    }
    let as_log = engine::load(&[path.into()], Arc::default(), false, &Arc::default()).ok();
    let (is_known, has_rows, is_all_records) = as_log.map_or((false, false, false), |store| {
        let store = store.read();
        let is_all_records = store.sources.iter().all(|source| source.counts.text_lines == 0 && source.damaged == 0);
        (engine::check_known(&store).is_ok(), store.reported_rows() > 0, is_all_records)
    });
    match (!has_rows).then(|| SchemaOverrides::load_leniently(vec![SchemaArgument::schema(path)], true)) {
        Some(Ok(_)) if crate::schema::read_value(path).is_ok() => FileContent::Schemas,
        Some(Err(error)) if !is_known && is_all_records => FileContent::OtherRecords(error),
        Some(Err(error)) if !is_known => FileContent::Neither(error),
        _ => FileContent::Log,
    }
}

pub fn run(paths: &[PathBuf], options: &SchemaOptions, rules: &LintOptions, format: ReportFormat) -> Result<u8> {
    let mut specs = options.specs();
    let mut logs = Vec::new();
    let mut unreadable = Vec::new();
    for path in paths {
        let in_folder = path.is_dir();
        let listing = if in_folder { logs_in(path) } else { Default::default() };
        unreadable.extend(listing.unreadable);
        let schemas = files_in(path).unwrap_or_default().into_iter().filter(|file| has_schema_extension(file));
        let found = schemas.chain(listing.files.into_iter().map(|(file, _)| file));
        let mut seen = hashbrown::HashSet::new();
        for file in found.chain((!in_folder).then(|| path.clone())).filter(|file| seen.insert(file.clone())) {
            match classify(&file) {
                FileContent::Schemas => specs.push(SchemaArgument::schema(&file)),
                FileContent::Log => logs.push((file, in_folder)),
                // A folder may hold data too, but a file that does not parse may be a schema with a slip in it.
                FileContent::Neither(_) if in_folder && crate::schema::read_value(&file).is_ok() => {}
                FileContent::OtherRecords(_) if in_folder => {}
                FileContent::OtherRecords(error) | FileContent::Neither(error) => return Err(error),
            }
        }
    }
    let overrides = Arc::new(SchemaOverrides::load_leniently(specs, !options.no_formats)?);
    let shared = load(&logs.iter().map(|(path, _)| path.clone()).collect::<Vec<_>>(), overrides, false)?;
    let mut store = shared.write();
    for source in store.sources.ids() {
        let path = store.sources[source].path.as_ref();
        store.sources[source].in_folder =
            logs.iter().all(|(named, in_folder)| *in_folder || Some(named) != path && path.is_some());
    }
    drop(store);
    let store = shared.read();
    if logs.iter().any(|(_, in_folder)| !in_folder) {
        engine::check_known(&store)?;
    }
    warn(report::warnings(&store, false));

    let mut catalogue = Declared::in_store(&store).catalogue(&rules.provider);
    let is_in = |names: &[String], rule: &str| names.iter().any(|name| name == rule);
    catalogue.select(|rule| (rules.select.is_empty() || is_in(&rules.select, rule)) && !is_in(&rules.ignore, rule));
    store.read(0..store.len(), |row| catalogue.add(row));
    let has_calls = store.reported_rows() > 0;
    let values = Values::of_report(matches!(format, ReportFormat::Github));
    let totals = report::lint::totals(&catalogue, Paint { enabled: false });
    print(values, |out| match format {
        ReportFormat::Text => report::lint::text(&catalogue, has_calls, out, paint(&io::stdout())),
        ReportFormat::Jsonl => report::lint::jsonl(&catalogue, has_calls, out),
        ReportFormat::Github => {
            ci::github::write(&ci::of_lint(&catalogue), out).and_then(|()| writeln!(out, "{totals}"))
        }
        ReportFormat::Sarif => ci::sarif::write(&ci::of_lint(&catalogue), out),
        ReportFormat::Markdown => ci::markdown::write("lint", &totals, &ci::of_lint(&catalogue), out),
    })?;
    std::mem::forget(shared.clone());
    check_all_read(&store)?;
    if let Some((path, error)) = unreadable.first() {
        anyhow::bail!("cannot read {}: {}, so the report is incomplete", path.display(), io_error_text(error));
    }
    let mut findings = catalogue.entries.iter().flat_map(|entry| &entry.findings);
    Ok(match findings.any(|(finding, _)| finding.level == Level::Error || rules.fail_on != Some(FailOn::Error)) {
        true => 1,
        false if catalogue.entries.is_empty() || store.count(Status::Damaged) > 0 => 3,
        false => 0,
    })
}
