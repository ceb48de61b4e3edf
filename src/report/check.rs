//! `check` as text, in the manner of a compiler, and as JSON Lines.

use std::fmt::Write;
use std::io;

use hashbrown::HashMap;
use unicode_width::UnicodeWidthStr;

use super::{Out, Paint, Selection, push_json_line};
use crate::gate::{Failure, Reason};
use crate::json::{Node, Tape, pointer};
use crate::review::host;
use crate::review::record::{Field, RowJson};

use crate::store::{RowView, Status};
use crate::text::{clip, counted, grouped, hash, visible};

/// Of each kind, in one row. `--format jsonl` has them all.
const SHOWN: usize = 12;

pub fn jsonl(selection: &Selection, out: Out) -> io::Result<()> {
    selection.print(out, |text, row| push_json_line(text, &RowJson(row, Field::reported())))
}

/// Something that is said once for each tool, at its first row.
struct ToolWarning {
    row: usize,
    label: &'static str,
    message: String,
    count: usize,
}

#[derive(Default)]
struct Page {
    text: String,
    warnings: HashMap<u64, ToolWarning>,
    tape: Tape,
}

impl Page {
    fn add_warning(&mut self, row: RowView, label: &'static str, key: u64, message: impl FnOnce() -> String) {
        self.warnings
            .entry(hash((row.server(), row.name(), label, key)))
            .or_insert_with(|| ToolWarning { row: row.index(), label, message: message(), count: 0 })
            .count += 1;
    }
}

/// Prints each failed row, and then the findings and reasons of the others.
pub fn text(selection: &Selection, out: Out, paint: Paint) -> io::Result<()> {
    let add = |page: &mut Page, row: RowView| {
        if row.status().is_failed() {
            return failed_row(row, paint, &mut page.tape, &mut page.text);
        }
        for finding in row.findings() {
            // Each error of the host's is a fault of its own.
            let key = if finding.code == "host-error" { hash(&finding.message) } else { 0 };
            page.add_warning(row, finding.code, key, || finding.message);
        }
        if row.status() == Status::Unchecked {
            page.add_warning(row, "", hash(&row.verdict().undecided), || {
                row.why_unchecked().unwrap_or_default().into()
            });
        }
    };
    let mut warnings: HashMap<u64, ToolWarning> = HashMap::new();
    selection.fold(add, |page: Page| {
        page.warnings.into_iter().for_each(|(key, warning)| {
            _ = warnings.entry(key).and_modify(|known| known.count += warning.count).or_insert(warning)
        });
        out.write_all(page.text.as_bytes())
    })?;

    let mut warnings: Vec<ToolWarning> = warnings.into_values().collect();
    warnings.sort_by_key(|warning| (warning.row, warning.label));
    let mut text = String::new();
    for ToolWarning { row, label, message, count } in warnings {
        let row = selection.store.row(row);
        let label = if label.is_empty() { "UNCHECKED".into() } else { format!("warning[{label}]") };
        _ = writeln!(text, "{} {}: {}", paint.warning(&label), paint.bold(&row.label()), paint.plain(&message));
        let more = if count > 1 { format!(", and {} more", grouped(count - 1)) } else { String::new() };
        _ = writeln!(text, "  {} {}:{}{more}\n", paint.frame("-->"), paint.plain(&row.source().name), row.line());
    }
    for row in
        selection.store.rows().filter(|row| row.status() == Status::Error).take(selection.store.count(Status::Error))
    {
        _ = writeln!(text, "{}: {}", paint.warning("warning"), paint.plain(&row.mask().excerpt(&row.text())));
        _ = writeln!(text, "  {} {}:{}\n", paint.frame("-->"), paint.plain(&row.source().name), row.line());
    }
    out.write_all(text.as_bytes())
}

pub(super) fn failed_row(row: RowView, paint: Paint, tape: &mut Tape, out: &mut String) {
    let verdict = row.verdict();
    let status = if row.status() == Status::Breach { paint.alarm("BREACH") } else { paint.bad("FAIL") };
    _ = writeln!(out, "{status} {}: {}", paint.bold(&clip(&row.label(), 120)), paint.bold(&row.headline(2)));
    _ = write!(out, "  {} {}:{}", paint.frame("-->"), paint.plain(&row.source().name), row.line());
    for id in [row.turn_id(), row.call_id()].into_iter().flatten() {
        _ = write!(out, "  {}", paint.dim(&clip(&id, 80)));
    }
    let bar = paint.frame("   |");
    _ = writeln!(out, "\n{bar}");

    let text = row.text();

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
