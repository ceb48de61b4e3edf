//! The inspector. Keys become actions in [`keymap`], `update` changes the [`App`], and [`draw`] draws it.

pub mod app;
mod detail;
mod diff_lines;
pub mod draw;
pub mod effects;
mod event_loop;
mod filter_prompt;
pub mod jobs;
pub mod keymap;
mod overlays;
mod pane;
mod styled;
pub mod terminal;
pub mod theme;
mod update;
mod views;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, anyhow, bail};
use crossterm::event::Event;

pub use app::{App, InputStatus};
pub use theme::Theme;
pub use update::Message;

use crate::engine::live::{Live, Signal};
use crate::engine::{self, Tuning};
use crate::overrides::SchemaOverrides;
use crate::source::paths::is_standard_input;

/// The synthetic logs that `--demo` opens, with their names.
pub const DEMO: &[(&str, &[u8])] = &[
    ("shop.jsonl", include_bytes!("../../samples/shop.jsonl")),
    ("helpdesk.jsonl", include_bytes!("../../samples/helpdesk.jsonl")),
];

pub struct Settings {
    /// The demo opens if no log is given.
    pub logs: Vec<PathBuf>,
    pub overrides: Arc<SchemaOverrides>,
    pub theme: Theme,
    pub filter: String,
}

/// Why the event loop wakes.
enum Wake {
    Input(Event),
    Signal(Signal),
    Report(jobs::Report),
    /// With the signal that asked for it, if one did.
    Terminate(Option<i32>),
}

/// Runs the inspector, and returns its exit status.
pub fn run(Settings { logs, overrides, theme, filter }: Settings) -> Result<u8> {
    if !io::stdout().is_terminal() {
        let named = logs.iter().map(|log| log.display().to_string()).collect::<Vec<_>>().join(" ");
        bail!(
            "the inspector needs a terminal. For the same verdicts as text, run: driftgate check {}",
            if named.is_empty() { "LOG" } else { &named }
        );
    }
    if logs.iter().any(|log| is_standard_input(log)) && io::stdin().is_terminal() {
        bail!("- reads a log from a pipe, and nothing is piped in. Try: my-agent | driftgate -");
    }
    let (sender, wakes) = crossbeam_channel::unbounded();
    // However many changes come before the next frame, one wake stands for them all.
    let is_change_pending = Arc::new(AtomicBool::new(false));
    let (signals, pending) = (sender.clone(), is_change_pending.clone());
    let signal = move |signal: Signal| {
        if !matches!(signal, Signal::Changed) || !pending.swap(true, Ordering::SeqCst) {
            _ = signals.send(Wake::Signal(signal));
        }
    };
    let live = match logs.is_empty() {
        true => Live::watch_schemas(engine::load_text(DEMO, overrides, Tuning::default()), Arc::new(signal))?,
        false => Live::follow(&logs, overrides, signal)?,
    };
    if theme.is_chosen {
        crossterm::style::force_color_output(true);
    }
    let names =
        logs.iter().map(|log| engine::name_of(log)).chain(logs.is_empty().then(|| "synthetic demo".into())).collect();
    let mut app = App::new(
        theme,
        InputStatus { names, loading: (!logs.is_empty()).then_some(0.0), is_open: !logs.is_empty(), is_paused: false },
    );
    app.set_filter(&filter).map_err(|error| anyhow!(error.pointing_into(&filter)))?;

    terminal::catch_signals(sender.clone())?;
    let screen = terminal::Screen::open().map_err(|error| {
        anyhow!("cannot use this terminal: {error}. For the same verdicts as text, run: driftgate check")
    })?;
    event_loop::EventLoop::new(app, live, screen, sender, is_change_pending, logs.len()).run(&wakes)
}
