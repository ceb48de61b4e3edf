//! `check` as text, in the manner of a compiler, and as JSON Lines.

use std::fmt::Write;
use std::io;

use unicode_width::UnicodeWidthStr;

use super::folding::FoldedFailures;
use super::notices::{self, Notice};
use super::{Out, Paint, Selection, print_rows, push_json_line};
use crate::gate::{Failure, Reason};
use crate::json::{Node, Tape, pointer};
use crate::review::groups::memberships;
use crate::review::host;
use crate::review::record::{Field, RowJson};
use crate::store::{RowView, Status};
use crate::text::{clip, counted, grouped, visible};

/// Of each kind, in one row. `--format jsonl` has them all.
const SHOWN: usize = 12;

pub fn jsonl(selection: &Selection, out: Out) -> io::Result<()> {
    selection.print(out, |text, row| push_json_line(text, &RowJson(row, Field::reported())))
}

/// Prints the first rows of each group, then how many more each has, and then the findings and reasons of other rows.
pub fn text(selection: &Selection, out: Out, paint: Paint) -> io::Result<()> {
    let (store, findings) = (selection.store, selection.findings());
    let FoldedFailures { shown, folded, .. } = &findings.failures;
    print_rows(store, shown, out, |text, row| failed_row(row, paint, text))?;
    let mut text = String::new();
    store.read_pairs(folded.iter().copied(), |row, count| {
        let Some(name) = memberships(row).next().map(|group| group.name()) else { return };
        let like = format!("{} more with {} at {}", grouped(count), name.kind, clip(pointer::shown(&name.path), 100));
        let (status, label) = (paint.bad(row.status().word()), name.label());
        _ = writeln!(text, "{status} {}: {}", paint.bold(&clip(&label, 120)), paint.plain(&like));
    });
    text.push_str(if folded.is_empty() { "" } else { "\n" });
    store.read_pairs(findings.notices.iter().map(|notice| (notice.row, notice.clone())), |row, notice| {
        let Notice { code, message, count, .. } = notice;
        _ = match code {
            notices::SERVICE => write!(text, "{}", paint.warning("warning")),
            notices::UNCHECKED => write!(text, "{} {}", paint.warning("UNCHECKED"), paint.bold(&row.label())),
            _ => write!(text, "{} {}", paint.warning(&format!("warning[{code}]")), paint.bold(&row.label())),
        };
        let more = if count > 1 { format!(", and {} more", grouped(count - 1)) } else { String::new() };
        _ = writeln!(text, ": {}", paint.plain(&message));
        _ = writeln!(text, "  {} {}:{}{more}\n", paint.frame("-->"), paint.plain(&row.source().name), row.line());
    });
    out.write_all(text.as_bytes())
}

pub(super) fn failed_row(row: RowView, paint: Paint, out: &mut String) {
    let verdict = row.verdict();
    let status = if row.status() == Status::Breach { paint.alarm("BREACH") } else { paint.bad("FAIL") };
    _ = writeln!(out, "{status} {}: {}", paint.bold(&clip(&row.label(), 120)), paint.bold(&row.headline(2)));
    _ = write!(out, "  {} {}:{}", paint.frame("-->"), paint.plain(&row.source().name), row.line());
    for id in [row.turn_id(), row.call_id()].into_iter().flatten() {
        _ = write!(out, "  {}", paint.dim(&clip(&id, 80)));
    }
    let bar = paint.frame("   |");
    _ = writeln!(out, "\n{bar}");

    let (text, mut tape) = (row.text(), Tape::default());
    let validated_part = &*row.masked(verdict.validated_part(&text));
    let parsed = tape.parse(validated_part);
    for failure in verdict.failures.iter().take(SHOWN) {
        let (before, culprit, after) = match parsed {
            Ok(value) => in_value(value, failure),
            Err(fault) => in_text(validated_part, fault.at),
        };
        let (indent, carets) = (visible(&before).width(), "^".repeat(visible(&culprit).width().max(1)));
        _ = writeln!(out, "{bar} {}{}{}", paint.plain(&before), paint.plain(&culprit), paint.plain(&after));

        _ = writeln!(
            out,
            "{bar} {:indent$}{} {}: {}",
            "",
            paint.bad(&carets),
            paint.bad(failure.reason.word()),
            paint.plain(failure.brief())
        );
    }
    if verdict.failures.len() > SHOWN {
        _ = writeln!(out, "{bar} … and {}", counted(verdict.failures.len() - SHOWN, "more failure"));
    }
    _ = writeln!(out, "{bar}");

    let mut note = |label: &str, code: &str, text: &str| {
        _ = write!(out, "   {} {}", paint.frame("="), paint.bold(label));
        _ = if code.is_empty() {
            writeln!(out, ": {}", paint.plain(text))
        } else {
            writeln!(out, "[{code}]: {}", paint.plain(text))
        };
    };
    row.causes().take(SHOWN).for_each(|(cause, line)| note("cause", cause.kind.word(), &line));
    if let Some(repair) = &row.repair() {
        note("passes as", "", &clip(&row.masked(repair), 200));
    }
    row.findings().for_each(|finding| note("finding", finding.code, &finding.message));
    if row.status() != Status::Breach && !row.is_card() {
        note("host", "", &host::answer(row));
    }
    out.push('\n');
}

/// A failure's path and value: what comes before the part at fault, that part, and what comes after.
fn in_value(root: Node, failure: &Failure) -> (String, String, String) {
    let (path, value) = (clip(pointer::shown(&failure.path), 100).into_owned(), root.at(&failure.path));
    match failure.reason {
        _ if !value.exists() => (String::new(), path, String::new()),
        Reason::AdditionalProperties | Reason::UnevaluatedProperties | Reason::DuplicateKey | Reason::PropertyNames => {
            (String::new(), path, format!(": {}", value.preview()))
        }
        _ => (format!("{path}: "), value.preview(), String::new()),
    }
}

fn in_text(text: &str, at: usize) -> (String, String, String) {
    let at = text.floor_char_boundary(at);
    let (start, next) = (text.floor_char_boundary(at.saturating_sub(50)), text.ceil_char_boundary(at + 1));
    (
        format!("{}{}", if start > 0 { "…" } else { "" }, &text[start..at]),
        text[at..next].into(),
        clip(&text[next..], 30).into_owned(),
    )
}
