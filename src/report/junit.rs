//! `check` as JUnit XML: a suite for each log, and a test for each row.

use std::fmt::{self, Write as _};
use std::io;

use hashbrown::HashSet;

use super::{Out, Paint, Selection, check, print_rows};
use crate::ids::Id;
use crate::review::compare::Comparison;
use crate::review::groups::memberships;
use crate::store::{RowView, Status};
use crate::text::{clip, visible};

#[derive(Clone, Copy)]
enum TestResult {
    Passed,
    Failed,
    Error,
    Skipped,
    /// It failed, and a baseline excuses that.
    Excused,
}

/// An element's counts stand before its tests, so one pass counts them and another writes them.
#[derive(Clone, Copy, Default)]
struct Counts {
    tests: usize,
    skipped: usize,
    errors: usize,
    failures: usize,
}

impl Counts {
    fn add(&mut self, result: TestResult) {
        self.tests += 1;
        self.skipped += usize::from(matches!(result, TestResult::Skipped | TestResult::Excused));
        self.errors += usize::from(matches!(result, TestResult::Error));
        self.failures += usize::from(matches!(result, TestResult::Failed));
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { tests, skipped, errors, failures } = self;
        write!(out, r#"tests="{tests}" skipped="{skipped}" errors="{errors}" failures="{failures}""#)
    }
}

/// A failed row that a `baseline` excuses is a skipped test.
pub fn write(selection: &Selection, baseline: Option<&Comparison>, out: Out) -> io::Result<()> {
    let regressions: Option<HashSet<u64>> = baseline.map(|it| it.regressions().map(|group| group.name.key()).collect());
    let result_of = |row: RowView| result(row, regressions.as_ref());
    let store = selection.store;
    let (mut total, mut suites) = (Counts::default(), vec![(Counts::default(), Vec::new()); store.sources.len()]);
    let summary = |row: RowView| (row.record().source.index(), row.index(), result_of(row));
    let mut add = |(source, index, result): (usize, usize, TestResult)| {
        total.add(result);
        suites[source].0.add(result);
        suites[source].1.push(index);
    };
    selection.gather(|rows: &mut Vec<_>, row| rows.push(summary(row)), |rows| rows.into_iter().for_each(&mut add));
    store.read_with_status(Status::Damaged, |row| add(summary(row)));

    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, r#"<testsuites name="driftgate" {total}>"#)?;
    // All suites are written in one pass, since there may be very many small ones.
    let ends: Vec<_> =
        suites.iter().map(|(counts, rows)| (*counts, rows.first().copied(), rows.last().copied())).collect();
    let rows = suites.into_iter().map(|(_, rows)| rows).reduce(|mut all, more| {
        all.extend(more);
        all
    });
    print_rows(store, &rows.unwrap_or_default(), out, |text, row| {
        let (counts, first, last) = ends[row.record().source.index()];
        if first == Some(row.index()) {
            _ = writeln!(text, r#"    <testsuite name="{}" {counts}>"#, xml(&row.source().name));
        }
        write_test(text, row, result_of(row));
        text.push_str(if last == Some(row.index()) { "    </testsuite>\n" } else { "" });
    })?;
    for (source, (counts, ..)) in store.sources.iter().zip(ends).filter(|(_, (counts, ..))| counts.tests == 0) {
        writeln!(out, r#"    <testsuite name="{}" {counts}/>"#, xml(&source.name))?;
    }
    writeln!(out, "</testsuites>")
}

fn result(row: RowView, regressions: Option<&HashSet<u64>>) -> TestResult {
    let is_excused = |regressions: &HashSet<u64>| !memberships(row).any(|group| regressions.contains(&group.key()));
    match row.status() {
        Status::Pass => TestResult::Passed,
        Status::Fail | Status::Breach if regressions.is_some_and(is_excused) => TestResult::Excused,
        Status::Fail | Status::Breach => TestResult::Failed,
        Status::Damaged => TestResult::Error,
        _ => TestResult::Skipped,
    }
}

/// Log text on one line, as XML.
fn xml(text: &str) -> String {
    escaped(&visible(text))
}

/// XML cannot hold these two characters, even as references.
fn escaped(text: &str) -> String {
    match quick_xml::escape::escape(text) {
        text if text.is_ascii() => text.into_owned(),
        text => text.replace('\u{fffe}', "\\ufffe").replace('\u{ffff}', "\\uffff"),
    }
}

fn write_test(out: &mut String, row: RowView, result: TestResult) {
    let id = row.call_id().map(|id| xml(&clip(&id, 80))).unwrap_or_default();
    let class = if row.status().is_notice() { "damaged record".into() } else { xml(&row.label()) };
    let (file, space) = (xml(&row.source().name), if id.is_empty() { "" } else { " " });
    _ = write!(out, r#"        <testcase name="{file}:{}{space}{id}" classname="{class}""#, row.line());

    let skipped = |why: &str| format!(r#"<skipped message="{}"/>"#, xml(why));
    let outcome = match result {
        TestResult::Passed => None,
        TestResult::Failed => Some(failure(row)),
        TestResult::Error => Some(format!(r#"<error message="{}"/>"#, xml(&row.text()))),
        TestResult::Skipped => Some(skipped(&row.why_unchecked().unwrap_or_default())),
        TestResult::Excused => Some(skipped(&format!("the baseline excuses it: {}", row.headline(2)))),
    };
    let findings = (!row.status().is_failed()).then(|| row.findings()).into_iter().flatten();
    let findings: Vec<String> =
        findings.map(|finding| format!("{}: {}", finding.code, xml(&finding.message))).collect();
    let output = (!findings.is_empty()).then(|| format!("<system-out>{}</system-out>", findings.join("\n")));
    if outcome.is_none() && output.is_none() {
        return out.push_str("/>\n");
    }
    out.push_str(">\n");
    outcome.into_iter().chain(output).for_each(|element| out.extend(["            ", &element, "\n"]));
    out.push_str("        </testcase>\n");
}

fn failure(row: RowView) -> String {
    let mut description = String::new();
    check::failed_row(row, Paint { enabled: false }, &mut description);
    let (message, kind) = (xml(&row.headline(2)), row.status().word());
    format!(r#"<failure message="{message}" type="{kind}">{}</failure>"#, escaped(&description))
}
