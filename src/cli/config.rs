//! `driftgate.toml`, which holds a project's usual options.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use clap::ValueEnum;
use serde::Deserialize;

use super::args::{Cli, Command, FailOn, LintOptions, SchemaOptions};
use crate::overrides::SchemaArgument;
use crate::schema::providers::Provider;
use crate::schema::{lint, text_of};
use crate::text::{did_you_mean, listed};

const DEFAULT_NAME: &str = "driftgate.toml";
const VERSION: i64 = 1;
const KEYS: &[&str] = &["version", "schemas", "card", "baseline", "theme", "lint"];
const LINT_KEYS: &[&str] = &["select", "ignore", "providers", "fail-on"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    schemas: Vec<String>,
    card: Option<PathBuf>,
    baseline: Option<PathBuf>,
    theme: Option<String>,
    lint: LintConfig,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct LintConfig {
    select: Vec<String>,
    ignore: Vec<String>,
    providers: Vec<String>,
    fail_on: Option<String>,
}

/// Fills in the options that the command line leaves out, and returns the file that they came from.
pub fn apply(cli: &mut Cli) -> Result<Option<PathBuf>> {
    let takes_options =
        !cli.demo && !matches!(cli.command, Some(Command::Record(_) | Command::Completions { .. } | Command::Man));
    let found = cli.config.clone().or_else(|| Some(PathBuf::from(DEFAULT_NAME)).filter(|path| path.exists()));
    let Some(path) = found.filter(|_| takes_options) else { return Ok(None) };
    let config = parse(&text_of(&path)?).with_context(|| path.display().to_string())?;
    config.fill(cli, path.parent().unwrap_or(Path::new("")))?;
    Ok(Some(path))
}

fn parse(text: &str) -> Result<Config> {
    let table: toml::Table = text.parse()?;
    if let Some(version) = table.get("version").filter(|version| version.as_integer() != Some(VERSION)) {
        bail!("it has version {version}, and this driftgate reads version {VERSION}. Upgrade driftgate, or correct it");
    }
    check_known("key", table.keys(), KEYS)?;
    check_known(
        "key under [lint]",
        table.get("lint").and_then(toml::Value::as_table).into_iter().flat_map(toml::Table::keys),
        LINT_KEYS,
    )?;
    let config: Config = toml::from_str(text)?;
    check_known("lint rule", config.lint.select.iter().chain(&config.lint.ignore), lint::NAMES)?;
    check_known("provider", &config.lint.providers, &Provider::CHOICES)?;
    check_known("level", &config.lint.fail_on, &["error", "advice"])?;
    Ok(config)
}

fn check_known<'a>(what: &str, words: impl IntoIterator<Item = &'a String>, known: &[&str]) -> Result<()> {
    let Some(unknown) = words.into_iter().find(|word| !known.contains(&word.as_str())) else { return Ok(()) };
    match did_you_mean(unknown, known.iter().copied()) {
        suggestion if suggestion.is_empty() => bail!("`{unknown}` is not a {what}. Use {}", listed(known, "or")),
        suggestion => bail!("`{unknown}` is not a {what}.{suggestion}"),
    }
}

impl Config {
    /// Its paths start from `folder`, where it is.
    fn fill(self, cli: &mut Cli, folder: &Path) -> Result<()> {
        let schemas = match &mut cli.command {
            None => {
                let as_file = |theme: &String| Some(folder.join(theme)).filter(|file| file.is_file());
                let theme = self
                    .theme
                    .as_ref()
                    .map(|theme| as_file(theme).map_or(theme.clone(), |file| file.display().to_string()));
                cli.theme = cli.theme.take().or(theme);
                &mut cli.gate.schemas
            }
            Some(Command::Check { input, failure_options, .. }) => {
                // A filter such as gate:fail asks to see rows, which a baseline would hide.
                if failure_options.baseline.is_none()
                    && failure_options.write_baseline.is_none()
                    && input.gate.check_fit_for_rates().is_ok()
                {
                    failure_options.baseline = self.baseline.as_ref().map(|file| folder.join(file));
                }
                &mut input.gate.schemas
            }
            Some(Command::Lint { schemas, rules, .. }) => {
                self.lint.fill(rules)?;
                schemas
            }
            Some(Command::Drift { input, .. } | Command::Extract { input, .. }) => &mut input.gate.schemas,
            Some(Command::Compare { gate, .. } | Command::Tighten { gate, .. } | Command::Repro { gate, .. }) => {
                &mut gate.schemas
            }
            Some(Command::Gate { schemas }) => schemas,
            Some(Command::Record(_) | Command::Completions { .. } | Command::Man) => return Ok(()),
        };
        self.fill_schemas(schemas, folder);
        Ok(())
    }

    fn fill_schemas(&self, options: &mut SchemaOptions, folder: &Path) {
        let from_folder = |entry: &String| match SchemaArgument::schema(Path::new(entry)) {
            SchemaArgument { name: Some(name), path, .. } => format!("{name}={}", folder.join(path).display()).into(),
            unnamed => folder.join(unnamed.path),
        };
        if options.schemas.is_empty() {
            options.schemas = self.schemas.iter().map(from_folder).collect();
        }
        options.card = options.card.take().or_else(|| self.card.as_ref().map(|file| folder.join(file)));
    }
}

impl LintConfig {
    fn fill(&self, options: &mut LintOptions) -> Result<()> {
        // A rule that the command line selects is wanted, even if the file ignores it.
        if options.ignore.is_empty() && options.select.is_empty() {
            options.ignore = self.ignore.clone();
        }
        if options.select.is_empty() {
            options.select = self.select.clone();
        }
        if options.provider.is_empty() {
            options.provider = self.providers.iter().map(|name| name.parse()).collect::<Result<_, _>>()?;
        }
        let level = self.fail_on.as_deref().map(|level| FailOn::from_str(level, false)).transpose();
        options.fail_on = options.fail_on.or(level.map_err(|why| anyhow!(why))?);
        Ok(())
    }
}
