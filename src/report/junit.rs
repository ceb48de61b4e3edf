//! `check` as JUnit XML: a suite for each log, and a test for each row.

use std::io::{self, BufWriter};

use hashbrown::HashSet;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Out, Paint, Selection, check};
use crate::ids::Id;
use crate::json::Tape;
use crate::review::compare::Comparison;
use crate::review::groups::memberships;
use crate::store::{RowView, SourceId, Status};
use crate::text::{clip, visible};

/// A failed row that a `baseline` excuses is a skipped test.
pub fn write(selection: &Selection, baseline: Option<&Comparison>, out: Out) -> io::Result<()> {
    let regressions: Option<HashSet<u64>> = baseline.map(|it| it.regressions().map(|group| group.name.key()).collect());
    let case = |row: RowView| {
        let is_excused = |regressions: &HashSet<u64>| !memberships(row).any(|group| regressions.contains(&group.key()));
        case(row, row.status().is_failed() && regressions.as_ref().is_some_and(is_excused))
    };
    let store = selection.store;
    let mut suites: Vec<TestSuite> = store.sources.iter().map(|source| TestSuite::new(xml(&source.name))).collect();
    let mut add = |(source, case): (SourceId, TestCase)| _ = suites[source.index()].add_test_case(case);
    selection.fold(
        |cases: &mut Vec<_>, row| cases.push(case(row)),
        |cases| {
            cases.into_iter().for_each(&mut add);
            Ok(())
        },
    )?;
    store.rows().filter(|row| row.status() == Status::Damaged).map(case).for_each(add);
    let mut report = Report::new("driftgate");
    report.add_test_suites(suites);
    let mut failure = Ok(());
    let written = report.serialize(BufWriter::with_capacity(1 << 16, Watched(out, &mut failure)));
    // Freeing each of many cases would take longer than the process has left to live.
    std::mem::forget(report);
    failure.and(written.map_err(io::Error::other))
}

/// Keeps the first error whole, since the serializer hides whether it was a closed pipe.
struct Watched<'a>(Out<'a>, &'a mut io::Result<()>);

impl io::Write for Watched<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect_err(|error| *self.1 = Err(io::Error::new(error.kind(), error.to_string())))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// XML cannot hold these two characters, even as references.
fn xml(text: &str) -> String {
    legal(&visible(text))
}

fn legal(text: &str) -> String {
    text.replace('\u{fffe}', "\\ufffe").replace('\u{ffff}', "\\uffff")
}

fn case(row: RowView, is_excused: bool) -> (SourceId, TestCase) {
    let mut status = match row.status() {
        _ if is_excused => TestCaseStatus::skipped(),
        Status::Pass => TestCaseStatus::success(),
        Status::Fail | Status::Breach => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Damaged => TestCaseStatus::non_success(NonSuccessKind::Error),
        _ => TestCaseStatus::skipped(),
    };
    if is_excused {
        status.set_message(xml(&format!("the baseline excuses it: {}", row.headline(2))));
    } else if row.status().is_failed() {
        let mut description = String::new();
        check::failed_row(row, Paint { enabled: false }, &mut Tape::default(), &mut description);
        status.set_type(row.status().word()).set_message(xml(&row.headline(2))).set_description(legal(&description));
    } else if let Some(why) = row.why_unchecked().or_else(|| row.status().is_notice().then(|| row.text())) {
        status.set_message(xml(&why));
    }
    let id = row.call_id().map(|id| format!(" {}", clip(&id, 80))).unwrap_or_default();
    let mut case = TestCase::new(xml(&format!("{}:{}{id}", row.source().name, row.line())), status);
    case.set_classname(xml(if row.status().is_notice() { "damaged record".into() } else { row.label() }.as_ref()));
    let findings: Vec<String> =
        row.findings().map(|finding| xml(&format!("{}: {}", finding.code, finding.message))).collect();
    if !findings.is_empty() && !row.status().is_failed() {
        case.set_system_out(findings.join("\n"));
    }
    (row.record().source, case)
}
