//! Reading logs to their end, printing a report, and the commands that need no more than that.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use crossbeam_channel::RecvTimeoutError;
use indicatif::{ProgressBar, ProgressStyle};

use super::args::{ExtractFormat, GateOptions, Input, PlainFormat, ReproFormat};
use super::paint;
use crate::engine::{self, Progress, Shared};
use crate::json::query::Query;
use crate::overrides::SchemaOverrides;
use crate::report::repro::Repro;
use crate::report::{self, Out, SafeOutput, Selection, Summary, Values};
use crate::review::filter::Filter;
use crate::review::sides::By;
use crate::source::paths::reason;
use crate::store::Store;
use crate::text::counted;

/// Logs that were read to their end, and the filter for their rows.
pub struct Logs {
    shared: Shared,
    filter: Filter,
}

impl Logs {
    /// `keeps_context` keeps messages and outputs, which no verdict needs.
    pub fn read(paths: &[PathBuf], options: &GateOptions, keeps_context: bool) -> Result<Self> {
        let filter = options.filter()?;
        Self::read_with(paths, options.schemas.load()?, filter, keeps_context)
    }

    pub fn read_with(
        paths: &[PathBuf],
        schemas: Arc<SchemaOverrides>,
        filter: Filter,
        keeps_context: bool,
    ) -> Result<Self> {
        let shared = load(paths, schemas, keeps_context || filter.reads_text())?;
        engine::check_known(&shared.read())?;
        warn(report::warnings(&shared.read(), true));
        // Freeing every row would take longer than the process has left to live.
        std::mem::forget(shared.clone());
        Ok(Self { shared, filter })
    }

    /// Runs a report, which gives the exit status. It fails afterwards if a path could not be read.
    pub fn report(&self, report: impl FnOnce(&Selection) -> Result<u8>) -> Result<u8> {
        let store = self.shared.read();
        let status = report(&Selection::new(&store, &self.filter))?;
        check_all_read(&store).map(|()| status)
    }
}

pub fn drift(input: &Input, format: PlainFormat, by: Option<By>) -> Result<u8> {
    Logs::read(&input.logs, &input.gate, false)?.report(|selection| {
        let (drift, summary) = (report::drift::gather(selection, by), Summary::of(selection));
        let status = summary.exit_status(input.allow_unchecked);
        warn(drift.nothing_to_compare.clone().filter(|_| matches!(format, PlainFormat::Jsonl)));
        print(Values::Masked, |out| match format {
            PlainFormat::Text => {
                let paint = paint(&io::stdout());
                report::drift::text(&drift, selection.store.sources.len() > 1, out, paint)?;
                drift.nothing_to_compare.iter().try_for_each(|why| writeln!(out, "\n{}", paint.warning(why)))?;
                write!(out, "\n{}", summary.line(status, &[], paint))
            }
            PlainFormat::Jsonl => report::drift::jsonl(&drift, out),
        })?;
        Ok(status)
    })
}

pub fn extract(input: &Input, paths: &[String], format: ExtractFormat) -> Result<u8> {
    let mut queries: Vec<Query> = Vec::new();
    for path in paths {
        if !queries.iter().any(|query| query.text == *path) {
            queries.push(Query::parse(path).map_err(|error| anyhow!("--path: {}", error.pointing_into(path)))?);
        }
    }
    let reads_outputs = queries.iter().any(|query| query.only_key().is_none_or(|key| key == "output"));
    Logs::read(&input.logs, &input.gate, reads_outputs)?.report(|selection| {
        print(Values::AsLogged, |out| {
            let matched = match format {
                ExtractFormat::Text => report::extract::text(selection, &queries, out, paint(&io::stdout()))?,
                ExtractFormat::Jsonl => report::extract::jsonl(selection, &queries, out)?,
                ExtractFormat::Csv => report::extract::csv(selection, &queries, out)?,
            };
            warn((matched == 0).then(|| {
                "no row has a match. A call's values are under $.arguments, and its result's under $.output".into()
            }));
            Ok(())
        })?;
        Ok(Summary::of(selection).exit_status(input.allow_unchecked))
    })
}

pub fn repro(paths: &[PathBuf], options: &GateOptions, with_context: bool, format: ReproFormat) -> Result<u8> {
    Logs::read(paths, options, true)?.report(|selection| {
        let mut first = None;
        selection.for_each(|row| first = first.or(row.status().is_failed().then_some(row.index())));
        let Some(row) = first.map(|index| selection.store.row(index)) else {
            bail!("no row failed, so there is nothing to reproduce. Give another log, or a wider --filter");
        };
        let repro = Repro::of(row, with_context);
        warn((!repro.is_faithful).then(|| {
            "the small log does not fail in just the same way, perhaps because of a stand-in. --no-mask keeps the real values".into()
        }));
        let text = if matches!(format, ReproFormat::Markdown) { repro.bug_report } else { repro.log };
        // A mask would spoil the stand-ins, which have the shape of credentials.
        print(Values::AsLogged, |out| out.write_all(text.as_bytes())).map(|()| 0)
    })
}

/// A report on what could be read is worth printing, and must not pass for a report on everything.
pub fn check_all_read(store: &Store) -> Result<()> {
    match (store.sources.iter().filter(|source| source.open_error.is_some()).count(), store.spool.read_error()) {
        (_, Some(why)) => bail!("{why}"),
        (0, None) => Ok(()),
        (count, None) => bail!("{} could not be read, so the report is incomplete", counted(count, "path")),
    }
}

pub fn warn(lines: impl IntoIterator<Item = String>) {
    let (paint, mut out) = (paint(&io::stderr()), SafeOutput::new(io::stderr(), Values::Masked));
    _ = lines.into_iter().try_for_each(|line| writeln!(out, "{}: {}", paint.warning("warning"), paint.plain(&line)));
    _ = out.flush();
}

/// Writes to standard output. A reader that closes the pipe has seen enough, which is no error.
pub fn print(values: Values, write: impl FnOnce(Out) -> io::Result<()>) -> Result<()> {
    let mut out = SafeOutput::new(io::stdout(), values);
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            bail!("cannot write the report: {}. Free some space, or send it elsewhere", reason(&error))
        }
        _ => Ok(()),
    }
}

/// Loads logs, with a progress bar on a terminal once it has taken a second.
pub fn load(logs: &[PathBuf], overrides: Arc<SchemaOverrides>, context: bool) -> Result<Shared> {
    let progress = Arc::new(Progress::default());
    let (running, ended) = crossbeam_channel::bounded::<()>(0);
    let show = || {
        let is_running = |wait| ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
        if !is_running(Duration::from_secs(1)) {
            return;
        }
        let total = progress.get().1;
        let template = if total == 0 { "reading {bytes}" } else { "reading {wide_bar} {bytes} of {total_bytes}" };
        let bar = ProgressBar::new(total)
            .with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
        bar.set_position(progress.get().0);
        while is_running(Duration::from_millis(100)) {
            bar.set_position(progress.get().0);
        }
        bar.finish_and_clear();
    };
    thread::scope(|scope| {
        if io::stderr().is_terminal() {
            scope.spawn(show);
        }
        let loaded = engine::load(logs, overrides, context, &progress);
        drop(running);
        loaded
    })
}
