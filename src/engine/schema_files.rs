//! Loads the command line's schema files again whenever one is saved.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::Pipeline;
use super::live::{PATIENCE, Signal, Signals};
use crate::overrides::{SchemaArgument, SchemaOverrides, has_schema_extension};
use crate::source::paths::{Stamp, files_in, stamp};
use crate::source::watch::Watch;

pub(super) type Stamps = Vec<(PathBuf, Option<Stamp>)>;

/// What changes when any schema file is saved, added or removed.
pub(super) fn stamps(arguments: &[SchemaArgument], overrides: &SchemaOverrides) -> Stamps {
    let in_folders = arguments.iter().flat_map(|argument| files_in(&argument.path).unwrap_or_default());
    let named = arguments.iter().map(|argument| argument.path.clone()).filter(|path| !path.is_dir());
    let mut paths: Vec<PathBuf> = in_folders
        .filter(|path| has_schema_extension(path))
        .chain(named)
        .chain(overrides.files().iter().cloned())
        .collect();
    paths.sort();
    paths.dedup();

    paths.into_iter().map(|path| (path.clone(), path.metadata().ok().as_ref().map(stamp))).collect()
}

pub(super) fn keep_loading(
    mut watch: Watch,
    mut pipeline: Pipeline,
    arguments: &Mutex<Vec<SchemaArgument>>,
    mut seen: Stamps,
    signals: &Signals,
) {
    /// An editor may truncate, write and rename in turn. A file must rest this long before it is read.
    const REST: Duration = Duration::from_millis(25);
    let (store, mut was_broken) = (pipeline.store().clone(), false);
    loop {
        let (arguments, overrides) = (arguments.lock().clone(), store.read().overrides().clone());
        arguments.iter().map(|argument| &argument.path).chain(overrides.files()).for_each(|path| _ = watch.add(path));
        let now = stamps(&arguments, &overrides);
        if now == seen {
            watch.wait(if arguments.is_empty() { Duration::MAX } else { PATIENCE });
            continue;
        }
        std::thread::sleep(REST);
        if stamps(&arguments, &overrides) != now {
            continue;
        }
        seen = now;
        match overrides.reload(arguments) {
            // Saving with no change must not wipe the marks of the last one.
            Ok(fresh) if !was_broken && fresh.is_same(&overrides) => {}
            Ok(fresh) => {
                store.write().replace_overrides(Arc::new(fresh));
                pipeline.validate_waiting();
                was_broken = false;
                let flips = store.read().flips();
                signals(Signal::Schemas(Ok(flips)));
            }
            Err(error) => {
                was_broken = true;
                signals(Signal::Schemas(Err(error.to_string())));
            }
        }
    }
}
