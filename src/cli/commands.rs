//! The commands that only read logs and print a report: `drift`, `extract` and `repro`.

use std::io;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};

use super::args::{ExtractFormat, GateOptions, Input, PlainFormat, ReproFormat};
use super::logs::Logs;
use super::output::{print, warn};
use super::paint;
use crate::json::query::Query;
use crate::report::repro::Repro;
use crate::report::{self, Summary, Values};
use crate::review::sides::By;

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
        let Some(row) = selection.first_failure().map(|index| selection.store.row(index)) else {
            bail!("no row failed, so there is nothing to reproduce. Give another log, or a wider --filter");
        };
        let repro = Repro::of(row, with_context);
        warn((!repro.is_faithful).then(|| {
            "the small log does not fail in just the same way, perhaps because a private value was replaced. --no-mask keeps the real values".into()
        }));
        let text = if matches!(format, ReproFormat::Markdown) { repro.bug_report } else { repro.log };
        // A mask would spoil the stand-ins, which have the shape of credentials.
        print(Values::AsLogged, |out| out.write_all(text.as_bytes())).map(|()| 0)
    })
}
