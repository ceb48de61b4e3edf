//! `lint` as text and as JSON Lines.

use std::io;

use serde_json::json;

use super::{Out, Paint, json_line};
use crate::json::pointer;
use crate::review::catalogue::Catalogue;
use crate::text::{counted, grouped};

/// `has_calls` says whether any log had rows, without which calls cannot be counted.
pub fn jsonl(catalogue: &Catalogue, has_calls: bool, out: Out) -> io::Result<()> {
    for entry in &catalogue.entries {
        for (finding, used) in &entry.findings {
            let line = json!({
                "check": entry.owner.name, "server": entry.owner.server, "rule": finding.rule, "path": finding.path, "message": finding.message, "fix": finding.fix,
                "version": entry.version.0, "source": entry.origin(), "calls": has_calls.then_some(used),
            });
            json_line(out, &line)?;
        }
    }
    Ok(())
}

pub fn text(catalogue: &Catalogue, has_calls: bool, out: Out, paint: Paint) -> io::Result<()> {
    for entry in &catalogue.entries {
        for (finding, used) in &entry.findings {
            writeln!(
                out,
                "{} {}: {}",
                paint.warning(finding.rule),
                paint.bold(&entry.label()),
                paint.plain(&finding.message)
            )?;
            writeln!(
                out,
                "  {} {} at {}",
                paint.frame("-->"),
                paint.plain(&entry.origin()),
                paint.plain(pointer::shown(&finding.path))
            )?;
            writeln!(out, "   {} {}: {}", paint.frame("="), paint.bold("fix"), paint.plain(&finding.fix))?;
            if has_calls {
                writeln!(out, "   {} {}", paint.frame("="), finding.describe_calls(*used))?;
            }
            writeln!(out)?;
        }
    }
    let (schemas, loose) = (
        counted(catalogue.entries.len(), "schema"),
        catalogue.entries.iter().filter(|entry| !entry.findings.is_empty()).count(),
    );
    match catalogue.entries.iter().map(|entry| entry.findings.len()).sum() {
        _ if catalogue.entries.is_empty() => writeln!(
            out,
            "{}: no schema was found. Give a schema file, or a log that holds its tools",
            paint.warning("nothing was checked")
        ),
        0 => writeln!(out, "{}: no findings in {schemas}", paint.good("tight")),
        findings => {
            writeln!(out, "{}: {} in {} of {schemas}", paint.bad("loose"), counted(findings, "finding"), grouped(loose))
        }
    }
}
