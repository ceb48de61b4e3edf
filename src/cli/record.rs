//! The `record` command: runs the recorder, and then says what it saw.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::args::RecordOptions;
use super::{logs, output, paint};
use crate::overrides::SchemaOverrides;
use crate::record::{self, Mode, WHY_NOTHING};
use crate::report::{self, Selection, Summary};
use crate::review::filter::Filter;
use crate::source::paths::is_standard_input;
use crate::store::Status;
use crate::text::visible;

/// Of the errors that services gave, the summary has the last few.
const SHOWN_ERRORS: usize = 3;

pub fn run(options: RecordOptions) -> Result<u8> {
    let RecordOptions { output, mcp, listen, upstream, command } = options;
    if output.as_deref().is_some_and(is_standard_input) {
        bail!("the log cannot go to standard output, which is the command's. Give -o a file");
    }
    let mode = match listen.zip(upstream) {
        Some((port, upstream)) => Mode::Listen { port, upstream },
        None if mcp => Mode::Mcp(command),
        None => Mode::Command(command),
    };
    let recording = record::run(&mode, output.as_deref())?;
    // An MCP client waits for its server to end, and nobody reads what that says.
    match (&mode, recording.path) {
        (Mode::Mcp(_), _) | (_, None) => {}
        (Mode::Listen { .. }, _) if !recording.had_traffic => {
            say("nothing was recorded: no request with a JSON body came.")
        }
        _ if !recording.had_traffic => say(WHY_NOTHING),
        (_, Some(path)) => summarize(&path).unwrap_or_else(|error| output::warn([format!("{error:#}")])),
    }
    Ok(recording.status.map_or(0, record::exit_as))
}

fn say(line: &str) {
    _ = writeln!(io::stderr(), "driftgate: {line}");
}

fn summarize(path: &Path) -> Result<()> {
    if path.is_file() {
        let shared = logs::load(&[path.into()], Arc::new(SchemaOverrides::load(Vec::new(), true)?), false)?;
        let store = shared.read();
        output::warn(report::warnings(&store, false));
        let mut errors = Vec::new();
        store.read_with_status(Status::Error, |row| errors.push(row.index()));
        let errors = errors.into_iter().rev().take(SHOWN_ERRORS).map(|index| store.row(index));
        output::warn(errors.map(|row| format!("{}: {}", row.place(), row.mask().excerpt(&row.text()))));
        let selection = Selection::new(&store, &Filter::default());
        let summary = Summary::of(&selection);
        say(summary.line(summary.exit_status(false), &[], paint(&io::stderr())).trim_end());
        say(&format!("to open the log, run: driftgate {}", visible(&shell_words::quote(&path.to_string_lossy()))));
    }
    Ok(())
}
