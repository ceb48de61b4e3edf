//! Turns the command line into settings, runs a command, and gives its exit status.

pub mod args;
mod check;
mod commands;
mod compare;
mod config;
mod gate;
mod lint;
mod logs;
mod output;
#[cfg(feature = "record")]
mod record;
mod tighten;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use clap::{CommandFactory, Parser};

use crate::overrides::{SchemaArgument, SchemaOverrides};
use crate::report::{Paint, SafeOutput, Values};
use crate::review::filter::Filter;
use crate::text::did_you_mean;
use crate::{secrets, tui};
use args::{Cli, Command, GateOptions, SchemaOptions};

const COULD_NOT_RUN: u8 = 2;

pub fn main() -> ExitCode {
    ExitCode::from(run(Cli::parse()).unwrap_or_else(|error| {
        let paint = paint(&io::stderr());
        let lines: Vec<String> = format!("{error:#}").lines().map(|line| paint.plain(line).to_string()).collect();
        let mut out = SafeOutput::new(io::stderr(), Values::Masked);
        _ = writeln!(out, "{}: {}", paint.bad("error"), lines.join("\n")).and_then(|()| out.flush());
        #[cfg(feature = "record")]
        if let Some(error) = error.downcast_ref::<crate::record::StartError>() {
            return error.exit_status();
        }
        COULD_NOT_RUN
    }))
}

fn run(mut cli: Cli) -> Result<u8> {
    if cli.no_mask {
        secrets::turn_off();
    }
    let config = config::apply(&mut cli)?;
    if let Some(file) = &config {
        _ = writeln!(io::stderr(), "note: using the options in {}", crate::text::visible(&file.display().to_string()));
    }
    match cli.command {
        None => inspect(cli),
        Some(Command::Check { input, failure_options, format }) => {
            check::run(&input, &failure_options, format, config.as_deref())
        }
        Some(Command::Compare { before, after, gate, format }) => {
            compare::run(&before, after.as_deref(), &gate, format)
        }
        Some(Command::Tighten { logs, gate, out }) => tighten::run(&logs, &gate, out.as_deref()),
        Some(Command::Repro { logs, gate, context, format }) => commands::repro(&logs, &gate, context, format),
        Some(Command::Drift { input, format, by }) => commands::drift(&input, format, by),
        Some(Command::Extract { paths, input, format }) => commands::extract(&input, &paths, format),
        Some(Command::Lint { paths, schemas, rules, format }) => lint::run(&paths, &schemas, &rules, format),
        Some(Command::Gate { schemas }) => gate::run(&schemas),
        #[cfg(feature = "record")]
        Some(Command::Record(options)) => record::run(options),
        #[cfg(not(feature = "record"))]
        Some(Command::Record(_)) => {
            bail!("this build has no network code. Install driftgate with its default features")
        }
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "driftgate", &mut script);
            output::print(Values::AsLogged, |out| out.write_all(&script)).map(|_| 0)
        }
        Some(Command::Man) => {
            output::print(Values::AsLogged, |out| clap_mangen::Man::new(Cli::command()).render(out)).map(|_| 0)
        }
    }
}

fn inspect(cli: Cli) -> Result<u8> {
    if cli.logs.is_empty() && !cli.demo {
        bail!("no log was named. Give a file, a folder or -, or try: driftgate --demo");
    }
    // A mistyped command would otherwise be taken for a log that does not exist yet.
    let command = Cli::command();
    if let Some(word) =
        cli.logs.first().filter(|path| !path.exists() && path.extension().is_none()).and_then(|path| path.to_str())
        && let suggestion = did_you_mean(word, command.get_subcommands().map(clap::Command::get_name))
        && !suggestion.is_empty()
    {
        bail!("`{word}` is not a command or a file.{suggestion} A command comes first, before any option");
    }
    let theme = tui::Theme::choose(cli.theme.as_deref(), wants_no_colour())?;
    let overrides = cli.gate.schemas.load()?;
    cli.gate.filter()?;
    tui::run(tui::Settings { logs: cli.logs, overrides, theme, filter: cli.gate.filters.join(" ") })
}

fn wants_no_colour() -> bool {
    std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
}

fn paint(stream: &impl IsTerminal) -> Paint {
    Paint { enabled: stream.is_terminal() && !wants_no_colour() }
}

impl SchemaOptions {
    fn specs(&self) -> Vec<SchemaArgument> {
        self.schemas
            .iter()
            .map(|argument| SchemaArgument::schema(argument))
            .chain(self.card.as_deref().map(SchemaArgument::card))
            .collect()
    }

    fn load(&self) -> Result<Arc<SchemaOverrides>> {
        SchemaOverrides::load(self.specs(), !self.no_formats).map(Arc::new)
    }
}

impl GateOptions {
    /// Fails if the filter would leave out the passing rows that a rate needs.
    fn check_fit_for_rates(&self) -> Result<()> {
        if self.filter()?.selects_by_outcome() {
            bail!(
                "--filter picks rows by their outcome, which would falsify every rate. Filter by tool, server, model, file or time, or use check --fail-on"
            );
        }
        Ok(())
    }

    fn filter(&self) -> Result<Filter> {
        // An open quote in one must not be closed by the next.
        self.filters.iter().try_for_each(|text| parse_filter("--filter", text).map(drop))?;
        parse_filter("--filter", &self.filters.join(" "))
    }
}

fn parse_filter(option: &str, text: &str) -> Result<Filter> {
    let now = jiff::Timestamp::now().as_millisecond();
    Filter::parse(text, now).map_err(|error| anyhow!("{option}: {}", error.pointing_into(text)))
}
