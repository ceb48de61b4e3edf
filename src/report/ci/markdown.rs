//! Markdown for a job's summary.

use std::io;

use super::{Entry, plain};
use crate::report::{Out, compare};
use crate::review::compare::Comparison;
use crate::text::counted;

/// GitHub takes a summary of up to 1 MiB.
const MAX_LINES: usize = 200;

/// Log text as a code span, in which nothing is a link, a mention, an image or HTML.
pub fn code(text: &str) -> String {
    let text = plain(text);
    let fence = fence_for(&text, 1);
    if text.is_empty() { text } else { format!("{fence} {text} {fence}") }
}

/// More backticks in a row than the text has.
pub fn fence_for(text: &str, least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// The first of the `lines` is the heading. Every other cell is taken for log text.
fn table(lines: &[Vec<String>], out: Out) -> io::Result<()> {
    let Some((heading, body)) = lines.split_first().filter(|(_, body)| !body.is_empty()) else { return Ok(()) };
    writeln!(out, "\n| {} |\n|{}", heading.join(" | "), " --- |".repeat(heading.len()))?;
    for line in body.iter().take(MAX_LINES) {
        writeln!(
            out,
            "| {} |",
            line.iter().map(|cell| code(cell).replace('|', "\\|")).collect::<Vec<_>>().join(" | ")
        )?;
    }
    if body.len() > MAX_LINES {
        writeln!(out, "\n… and {}.", counted(body.len() - MAX_LINES, "more line"))?;
    }
    Ok(())
}

/// `totals` is the command's last line, which holds no log text.
pub fn write(command: &str, totals: &str, entries: &[Entry], out: Out) -> io::Result<()> {
    writeln!(out, "### driftgate {command}\n\n{}", totals.trim_end())?;
    let line = |entry: &Entry| {
        let (severity, place) = (<&str>::from(entry.severity).into(), format!("{}:{}", entry.file, entry.line));
        vec![severity, entry.rule.clone(), entry.subject.clone(), entry.message.clone(), place]
    };
    let heading = ["level", "kind", "tool", "what", "where"].map(String::from).into();
    table(&[heading].into_iter().chain(entries.iter().map(line)).collect::<Vec<_>>(), out)
}

pub fn comparison(totals: &str, comparison: &Comparison, notes: &[String], out: Out) -> io::Result<()> {
    writeln!(out, "### driftgate compare\n\n{}", totals.trim_end())?;
    table(&compare::cells(comparison), out)?;
    notes.iter().try_for_each(|note| writeln!(out, "\n{}", code(note)))
}
