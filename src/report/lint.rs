//! `lint` as text and as JSON Lines.

use std::io;

use serde_json::json;

use super::{Out, Paint, json_line};
use crate::json::pointer;
use crate::review::catalogue::{Catalogue, Entry, Role};
use crate::schema::lint::{Level, LintFinding};
use crate::text::{counted, grouped};

/// Each finding with its schema and its count of calls, errors first.
fn in_order(catalogue: &Catalogue) -> Vec<(&Entry, &LintFinding, usize)> {
    let all = catalogue.entries.iter();
    let mut findings: Vec<_> =
        all.flat_map(|entry| entry.findings.iter().map(move |(finding, used)| (entry, finding, *used))).collect();
    findings.sort_by_key(|(_, finding, _)| finding.level);
    findings
}

/// `has_calls` says whether any log had rows, without which calls cannot be counted.
pub fn jsonl(catalogue: &Catalogue, has_calls: bool, out: Out) -> io::Result<()> {
    for (entry, finding, used) in in_order(catalogue) {
        let line = json!({
            "check": entry.owner.name, "server": entry.owner.server, "schema": <&str>::from(entry.owner.role),
            "rule": finding.rule, "level": <&str>::from(finding.level), "path": finding.path,
            "message": finding.message, "fix": finding.fix, "version": entry.version.0,
            "source": entry.source(), "line": entry.line(), "calls": has_calls.then_some(used),
        });
        json_line(out, &line)?;
    }
    Ok(())
}

pub fn text(catalogue: &Catalogue, has_calls: bool, out: Out, paint: Paint) -> io::Result<()> {
    let findings = in_order(catalogue);
    for (entry, finding, used) in &findings {
        let label = format!("{}[{}]", <&str>::from(finding.level), finding.rule);
        let label = if finding.level == Level::Error { paint.bad(&label) } else { paint.warning(&label) };
        writeln!(out, "{label} {}: {}", paint.bold(&entry.label()), paint.plain(&finding.message))?;
        let line = entry.line().map(|line| format!(":{line}")).unwrap_or_default();
        let (source, path) = (paint.plain(entry.source()), paint.plain(pointer::shown(&finding.path)));
        writeln!(out, "  {} {source}{line} at {path}", paint.frame("-->"))?;
        writeln!(out, "   {} {}: {}", paint.frame("="), paint.bold("fix"), paint.plain(&finding.fix))?;
        if has_calls && entry.owner.role != Role::Output && !finding.rule.starts_with("provider-") {
            writeln!(out, "   {} {}", paint.frame("="), finding.describe_calls(*used))?;
        }
        writeln!(out)?;
    }
    writeln!(out, "{}", totals(catalogue, paint))
}

/// The last line.
pub fn totals(catalogue: &Catalogue, paint: Paint) -> String {
    let findings = in_order(catalogue);
    let schemas = counted(catalogue.entries.len(), "schema");
    let with_findings = grouped(catalogue.entries.iter().filter(|entry| !entry.findings.is_empty()).count());
    let totals = format!("{} in {with_findings} of {schemas}", counted(findings.len(), "finding"));
    match findings.iter().filter(|(_, finding, _)| finding.level == Level::Error).count() {
        _ if catalogue.entries.is_empty() => format!(
            "{}: no schema was found. Give a schema file, or a log that holds its tools",
            paint.warning("nothing was checked")
        ),
        _ if findings.is_empty() => format!("{}: no findings in {schemas}", paint.good("tight")),
        0 => format!("{}: {totals}, and no errors", paint.warning("loose")),
        errors => format!("{}: {totals}, with {}", paint.bad("failed"), counted(errors, "error")),
    }
}
