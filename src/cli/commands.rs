//! The commands that read logs to their end and print a report.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use crossbeam_channel::RecvTimeoutError;
use indicatif::{ProgressBar, ProgressStyle};

use super::args::{CheckFormat, ExtractFormat, Input, PlainFormat};
use super::paint;
use crate::engine::{self, Progress, Shared};
use crate::json::query::Query;
use crate::overrides::SchemaOverrides;
use crate::report::{self, Out, SafeOutput, Selection, Summary, Values};
use crate::review::drift::By;
use crate::source::paths::reason;
use crate::store::Store;
use crate::text::counted;

pub fn check(input: &Input, format: CheckFormat) -> Result<u8> {
    report_on(input, false, Values::Masked, |selection, summary, out| match format {
        CheckFormat::Text => {
            report::check::text(selection, out, paint(&io::stdout()))?;
            out.write_all(summary.lines(input.allow_unchecked, paint(&io::stdout())).as_bytes())
        }
        CheckFormat::Jsonl => report::check::jsonl(selection, out),
        CheckFormat::Junit => report::junit::write(selection, out),
    })
}

pub fn drift(input: &Input, format: PlainFormat, by: Option<By>) -> Result<u8> {
    report_on(input, false, Values::Masked, |selection, summary, out| {
        let drift = report::drift::gather(selection, by);
        match format {
            PlainFormat::Text => {
                report::drift::text(&drift, selection.store.sources.len() > 1, out, paint(&io::stdout()))?;
                write!(out, "\n{}", summary.lines(input.allow_unchecked, paint(&io::stdout())))
            }
            PlainFormat::Jsonl => report::drift::jsonl(&drift, out),
        }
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
    report_on(input, reads_outputs, Values::AsLogged, |selection, _, out| {
        let matched = match format {
            ExtractFormat::Text => report::extract::text(selection, &queries, out, paint(&io::stdout()))?,
            ExtractFormat::Jsonl => report::extract::jsonl(selection, &queries, out)?,
            ExtractFormat::Csv => report::extract::csv(selection, &queries, out)?,
        };
        warn((matched == 0).then(|| {
            "no row has a match. A call's values are under $.arguments, and its result's under $.output".into()
        }));
        Ok(())
    })
}

fn report_on(
    input: &Input,
    reads_outputs: bool,
    values: Values,
    report: impl FnOnce(&Selection, &Summary, Out) -> io::Result<()>,
) -> Result<u8> {
    let filter = input.gate.filter()?;
    let shared = load(&input.logs, input.gate.schemas.load()?, reads_outputs || filter.reads_text())?;
    let store = shared.read();
    engine::check_known(&store)?;
    let selection = Selection::new(&store, &filter);
    let summary = Summary::of(&selection);
    warn(report::warnings(&store, true));
    print(values, |out| report(&selection, &summary, out))?;
    // Freeing every row would take longer than the process has left to live.
    std::mem::forget(shared.clone());
    check_all_read(&store)?;
    Ok(summary.exit_status(input.allow_unchecked))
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
