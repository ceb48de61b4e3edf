//! Gives the text of files and pipes to a pipeline.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::load::{name_of, unreadable};
use super::{Pipeline, Progress, ReadPosition};
use crate::source::decoded;
use crate::source::follow::{Consumer, PartStart};
use crate::source::paths::is_standard_input;
use crate::store::{LogId, RowView};

pub struct FileReader {
    pub pipeline: Pipeline,
    pub progress: Arc<Progress>,
}

impl Consumer for FileReader {
    type Log = LogId;
    type Part = ReadPosition;

    fn add_log(&mut self) -> LogId {
        self.pipeline.add_log()
    }

    fn begin(&mut self, log: LogId, path: &Path, in_folder: bool, start: PartStart) -> ReadPosition {
        let source = self.pipeline.store().write().sources.add(name_of(path), Some(path.into()), in_folder, log);
        ReadPosition::new(source, start)
    }

    fn read(&mut self, position: &mut ReadPosition, text: io::Result<&mut (dyn Read + Send)>) {
        match text {
            Ok(text) => self.pipeline.read(position, text, false),
            Err(error) => self.pipeline.report_read_error(position, &error),
        }
    }

    fn moved(&mut self, position: &ReadPosition, path: &Path) {
        let source = &mut self.pipeline.store().write().sources[position.source()];
        source.name = name_of(path);
        source.path = Some(path.into());
    }

    fn end(&mut self, position: ReadPosition, ends_log: bool) {
        self.pipeline.finish_part(position, ends_log);
    }

    fn retract(&mut self, position: ReadPosition) {
        self.pipeline.store().write().withdraw_source(position.source());
        self.pipeline.validate_waiting();
    }

    fn close(&mut self, log: LogId) {
        self.pipeline.finish_log(log);
    }

    fn unreadable(&mut self, path: &Path, error: &io::Error) {
        self.pipeline.report_unreadable(name_of(path), error);
    }

    fn readable_again(&mut self, path: &Path) {
        let (mut store, name) = (self.pipeline.store().write(), name_of(path));
        let is_its_notice = |row: &RowView| row.source().open_error.is_some() && row.source().name == name;
        let sources: Vec<_> = store.rows().filter(is_its_notice).map(|row| row.record().source).collect();
        for source in sources {
            store.sources[source].open_error = None;
            store.withdraw_source(source);
        }
        drop(store);
        self.pipeline.validate_waiting();
    }

    fn progress(&self) -> Arc<AtomicU64> {
        self.progress.done.clone()
    }
}

/// Reads standard input or a named pipe to its end, as a log of its own. With `eager`, each read is shown at once.
pub(super) fn read_pipe(pipeline: &mut Pipeline, path: &Path, eager: bool) -> anyhow::Result<()> {
    // Opening a named pipe waits for its writer.
    let raw: Box<dyn Read + Send> = match is_standard_input(path) {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(path).map_err(|error| unreadable(path, &error))?),
    };
    pipeline.read_log(name_of(path), decoded(raw), eager);
    Ok(())
}
