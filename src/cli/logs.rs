//! Reads logs to their end for a command that prints a report.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use crossbeam_channel::RecvTimeoutError;
use indicatif::{ProgressBar, ProgressStyle};

use super::args::GateOptions;
use super::output::warn;
use crate::engine::{self, Progress, Shared};
use crate::overrides::SchemaOverrides;
use crate::report::{self, Selection};
use crate::review::filter::Filter;
use crate::store::Store;
use crate::text::counted;

/// Logs that were read to their end, and the filter for their rows.
pub struct Logs {
    shared: Shared,
    filter: Filter,
}

impl Logs {
    /// With `keeps_messages` it keeps messages and outputs, which no verdict needs.
    pub fn read(paths: &[PathBuf], options: &GateOptions, keeps_messages: bool) -> Result<Self> {
        let filter = options.filter()?;
        Self::read_with(paths, options.schemas.load()?, filter, keeps_messages)
    }

    pub fn read_with(
        paths: &[PathBuf],
        schemas: Arc<SchemaOverrides>,
        filter: Filter,
        keeps_messages: bool,
    ) -> Result<Self> {
        let shared = load(paths, schemas, keeps_messages || filter.reads_text())?;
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

/// A report on what could be read is worth printing, and must not pass for a report on everything.
pub fn check_all_read(store: &Store) -> Result<()> {
    match (store.sources.iter().filter(|source| source.open_error.is_some()).count(), store.spool.read_error()) {
        (_, Some(why)) => bail!("{why}"),
        (0, None) => Ok(()),
        (count, None) => bail!("{} could not be read, so the report is incomplete", counted(count, "path")),
    }
}

/// Loads logs, with a progress bar on a terminal once it has taken a second.
pub fn load(logs: &[PathBuf], overrides: Arc<SchemaOverrides>, keeps_messages: bool) -> Result<Shared> {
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
        let loaded = engine::load(logs, overrides, keeps_messages, &progress);
        drop(running);
        loaded
    })
}
