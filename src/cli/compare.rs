//! `compare`: two runs, or one run under two sets of schemas.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::args::{GateOptions, ReportFormat};
use super::logs::Logs;
use super::output::print;
use super::paint;
use crate::overrides::SchemaOverrides;
use crate::report::{self, Paint, Selection, Values, ci};
use crate::review::compare::{Basis, Comparison, GroupCounts};
use crate::review::drift::Drift;
use crate::store::{Status, Store};
use crate::text::listed;

pub fn run(before: &Path, after: Option<&Path>, gate: &GateOptions, format: ReportFormat) -> Result<u8> {
    gate.check_fit_for_rates()?;
    let given = gate.schemas.load()?;
    let (basis, first_schemas) = match after {
        Some(_) => (Basis::TwoRuns, given.clone()),
        None if given.arguments().is_empty() => {
            bail!("compare takes two logs or folders, or one and --schema. Add AFTER, or the new schemas")
        }
        None => (Basis::TwoSchemas, Arc::new(SchemaOverrides::load(Vec::new(), given.asserts_formats())?)),
    };
    let after = after.unwrap_or(before);
    ensure!(
        after != before || before.is_file() || before.is_dir(),
        "{} must be read twice, so it must be a file or a folder",
        before.display()
    );
    let read = |path: &Path, schemas| Logs::read_with(&[PathBuf::from(path)], schemas, gate.filter()?, false);
    let (first, second) = (read(before, first_schemas)?, read(after, given)?);
    first.report(|earlier| {
        second.report(|later| {
            let (old, new) = (gather(earlier, before, basis == Basis::TwoRuns)?, gather(later, after, true)?);
            let comparison = Comparison::new(&GroupCounts::of(&old), &new, basis);
            report(&comparison, (earlier.store, &old), (later.store, &new), format)
        })
    })
}

fn gather(selection: &Selection, path: &Path, needs_verdicts: bool) -> Result<Drift> {
    let (drift, path) = (report::drift::gather(selection, None), path.display());
    ensure!(!drift.tools.is_empty(), "{path} has no calls to compare. Give a log with calls, or a wider --filter");
    ensure!(
        !needs_verdicts || drift.has_checked_rows(),
        "no call in {path} was checked. Give their schemas with --schema"
    );
    Ok(drift)
}

fn report(
    comparison: &Comparison,
    before: (&Store, &Drift),
    after: (&Store, &Drift),
    format: ReportFormat,
) -> Result<u8> {
    let is_incomplete = !comparison.no_longer_checked.is_empty() || after.0.count(Status::Damaged) > 0;
    let status = match comparison.regressions().next() {
        Some(_) => 1,
        None if is_incomplete => 3,
        None => 0,
    };
    let totals =
        |paint: Paint| format!("{}: {}\n", report::verdict(status, paint), report::compare::totals(comparison));
    let mut notes = report::compare::tool_notes(comparison);
    if comparison.basis == Basis::TwoSchemas {
        let rows = after.1.tools.iter().map(|tool| after.0.row(tool.last_row));
        let left_out: Vec<_> =
            rows.filter(|row| row.schema_override().is_none() && !row.is_card()).map(|row| row.label()).collect();
        notes.extend((!left_out.is_empty()).then(|| {
            format!("these tools were called but are missing from the given schemas: {}", listed(&left_out, "and"))
        }));
    }
    let (paint, plain) = (paint(&io::stdout()), Paint { enabled: false });
    let values = Values::of_report(matches!(format, ReportFormat::Github));
    print(values, |out| match format {
        ReportFormat::Text => {
            report::compare::text(comparison, &report::compare::schema_changes(before, after), &notes, out, paint)?;
            out.write_all(totals(paint).as_bytes())
        }
        ReportFormat::Jsonl => report::compare::jsonl(comparison, out),
        ReportFormat::Github => {
            ci::github::write(&ci::of_comparison(comparison, &notes, after.0), out)?;
            out.write_all(totals(plain).as_bytes())
        }
        ReportFormat::Sarif => ci::sarif::write(&ci::of_comparison(comparison, &notes, after.0), out),
        ReportFormat::Markdown => ci::markdown::comparison(&totals(plain), comparison, &notes, out),
    })?;
    Ok(status)
}
