//! `check`, with its baseline and its formats.

use std::io;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

use super::args::{CheckFormat, FailureOptions, Input};
use super::logs::Logs;
use super::output::print;
use super::{paint, parse_filter};
use crate::report::{self, Out, Paint, Selection, Summary, Values, ci};
use crate::review::baseline;
use crate::review::compare::{Basis, Comparison, GroupCounts};
use crate::review::filter::Filter;
use crate::schema::text_of;
use crate::text::{counted, io_error_text, visible};

/// `config` is the file that gave some of the options.
pub fn run(input: &Input, failure_options: &FailureOptions, format: CheckFormat, config: Option<&Path>) -> Result<u8> {
    if failure_options.baseline.is_some() || failure_options.write_baseline.is_some() {
        input.gate.check_fit_for_rates()?;
    }
    let read = |path: &Path| {
        let text =
            text_of(path).map_err(|error| anyhow!("{error}. To make a baseline, run check with --write-baseline"))?;
        baseline::parse(&text).with_context(|| path.display().to_string())
    };
    let accepted = failure_options.baseline.as_deref().map(read).transpose()?;
    let fail_on: Vec<Filter> =
        failure_options.fail_on.iter().map(|text| parse_filter("--fail-on", text)).collect::<Result<_>>()?;
    let logs = Logs::read(&input.logs, &input.gate, fail_on.iter().any(Filter::reads_text))?;
    logs.report(|selection| {
        if let Some(path) = &failure_options.write_baseline {
            return write_baseline(path, selection);
        }
        let summary = Summary::of(selection);
        let drift = accepted.as_ref().map(|_| report::drift::gather(selection, None));
        let comparison =
            accepted.as_ref().zip(drift.as_ref()).map(|(before, now)| Comparison::new(before, now, Basis::Baseline));
        let matching = selection.count_matching_any(&fail_on);
        let status = match &comparison {
            _ if matching > 0 => 1,
            Some(comparison) => summary.status_against(comparison, input.allow_unchecked),
            None if fail_on.is_empty() => summary.exit_status(input.allow_unchecked),
            None => summary.status_apart_from_failures(input.allow_unchecked),
        };
        let mut notes = Vec::new();
        notes.extend(
            comparison.as_ref().map(|it| format!("{} beyond the baseline", counted(it.regressions().count(), "group"))),
        );
        notes.extend((!fail_on.is_empty()).then(|| format!("{} matching --fail-on", counted(matching, "row"))));
        notes.extend(config.map(|file| format!("options from {}", visible(&file.display().to_string()))));
        let totals = |paint: Paint| summary.line(status, &notes, paint);
        let values = Values::of_report(matches!(format, CheckFormat::Github));
        // What --fail-on matches must be seen, even if the baseline excuses it.
        let shown = comparison.as_ref().filter(|_| matching == 0);
        print(values, |out| write(format, selection, shown, &totals, out))?;
        Ok(status)
    })
}

fn write(
    format: CheckFormat,
    selection: &Selection,
    baseline: Option<&Comparison>,
    totals: &dyn Fn(Paint) -> String,
    out: Out,
) -> io::Result<()> {
    let (store, paint) = (selection.store, paint(&io::stdout()));
    let entries = || match baseline {
        Some(comparison) => ci::of_comparison(comparison, &report::compare::tool_notes(comparison), store),
        None => {
            [ci::of_groups(&report::drift::gather(selection, None).groups, store), ci::of_warnings(selection)].concat()
        }
    };
    match format {
        CheckFormat::Text => {
            match baseline {
                Some(comparison) => report::compare::against_baseline(comparison, store, out, paint)?,
                None => report::check::text(selection, out, paint)?,
            }
            out.write_all(totals(paint).as_bytes())
        }
        CheckFormat::Jsonl => report::check::jsonl(selection, out),
        CheckFormat::Junit => report::junit::write(selection, baseline, out),
        CheckFormat::Github => {
            ci::github::write(&entries(), out)?;
            out.write_all(totals(Paint { enabled: false }).as_bytes())
        }
        CheckFormat::Sarif => ci::sarif::write(&entries(), out),
        CheckFormat::Markdown => ci::markdown::write("check", &totals(Paint { enabled: false }), &entries(), out),
    }
}

fn write_baseline(path: &Path, selection: &Selection) -> Result<u8> {
    super::logs::check_all_read(selection.store)?;
    let drift = report::drift::gather(selection, None);
    ensure!(
        drift.has_checked_rows(),
        "no call was checked, so a baseline would mean nothing. Give logs with calls, and their schemas"
    );
    // A slip on the command line must not replace a log or a schema.
    let is_baseline =
        |text: String| text.trim().is_empty() || (text.contains("\"version\"") && text.contains("\"unchecked\""));
    let is_being_read = selection.store.sources.iter().any(|source| source.path.as_deref() == Some(path));
    ensure!(
        !path.exists() || (!is_being_read && text_of(path).is_ok_and(is_baseline)),
        "{} exists and is not a baseline. Name another file, or delete this one first",
        path.display()
    );
    let counts = GroupCounts::of(&drift);
    let text = baseline::to_text(&counts)?;
    std::fs::write(path, text)
        .map_err(|error| anyhow!("cannot write {}: {}", path.display(), io_error_text(&error)))?;
    let (groups, tools) = (counted(counts.groups.len(), "group"), counted(counts.tools.len(), "tool"));
    print(Values::Masked, |out| writeln!(out, "wrote {groups} of {tools} to {}", path.display()))?;
    Ok(0)
}
