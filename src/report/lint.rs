//! `lint` as text and as JSON Lines.

use std::io;

use serde_json::json;

use super::{Out, Paint, json_line};
use crate::json::pointer;
use crate::review::catalogue::Catalogue;
use crate::text::{counted, grouped};

/// `has_calls` says whether any log had rows, without which no gap can be said to be unused.
pub fn jsonl(catalogue: &Catalogue, has_calls: bool, out: Out) -> io::Result<()> {
    for entry in &catalogue.entries {
        for (gap, used) in &entry.gaps {
            let line = json!({
                "check": entry.name, "rule": gap.rule, "path": gap.path, "message": gap.message, "fix": gap.fix,
                "version": entry.version.0, "source": entry.origin(), "calls": has_calls.then_some(used),
            });
            json_line(out, &line)?;
        }
    }
    Ok(())
}

pub fn text(catalogue: &Catalogue, has_calls: bool, out: Out, paint: Paint) -> io::Result<()> {
    for entry in &catalogue.entries {
        for (gap, used) in &entry.gaps {
            writeln!(out, "{} {}: {}", paint.warning(gap.rule), paint.bold(&entry.label()), paint.plain(&gap.message))?;
            writeln!(
                out,
                "  {} {} at {}",
                paint.frame("-->"),
                paint.plain(&entry.origin()),
                paint.plain(pointer::shown(&gap.path))
            )?;
            writeln!(out, "   {} {}: {}", paint.frame("="), paint.bold("fix"), paint.plain(&gap.fix))?;
            if has_calls {
                writeln!(out, "   {} {} used this gap", paint.frame("="), counted(*used, "call"))?;
            }
            writeln!(out)?;
        }
    }
    let (schemas, loose) = (
        counted(catalogue.entries.len(), "schema"),
        catalogue.entries.iter().filter(|entry| !entry.gaps.is_empty()).count(),
    );
    match catalogue.entries.iter().map(|entry| entry.gaps.len()).sum() {
        _ if catalogue.entries.is_empty() => writeln!(
            out,
            "{}: no schema was found. Give a schema file, or a log that holds its tools",
            paint.warning("nothing was checked")
        ),
        0 => writeln!(out, "{}: no gaps in {schemas}", paint.good("tight")),
        gaps => writeln!(out, "{}: {} in {} of {schemas}", paint.bad("loose"), counted(gaps, "gap"), grouped(loose)),
    }
}
