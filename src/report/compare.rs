//! `compare` as a table and as JSON Lines, and what `check --baseline` says of its groups.

use std::fmt::Write;
use std::io;

use serde_json::json;

use super::{Out, Paint, check, json_line, table};
use crate::json::{changes, pointer};
use crate::review::compare::{Basis, ComparedGroup, Comparison, ToolName};
use crate::review::drift::Drift;
use crate::review::rates::{Rate, Trend};
use crate::store::Store;
use crate::text::{clip, counted, grouped, listed, tool_label};

pub fn jsonl(comparison: &Comparison, out: Out) -> io::Result<()> {
    let side = |rate: Rate| json!({ "count": rate.count, "rows": rate.rows });
    comparison.groups.iter().try_for_each(|ComparedGroup { name, change, .. }| {
        let line = json!({
            "check": name.check, "server": name.server, "path": name.path, "cause": name.kind,
            "before": side(change.before), "after": side(change.after), "breaches": change.after.breaches,
            "p_value": change.p_value, "verdict": <&str>::from(change.trend),
        });
        json_line(out, &line)
    })
}

/// The heading, and a line for each group.
pub(super) fn cells(comparison: &Comparison) -> Vec<Vec<String>> {
    let line = |ComparedGroup { name, change, .. }: &ComparedGroup| {
        let is_tested = comparison.basis != Basis::TwoSchemas && change.trend != Trend::New;
        let is_first = comparison.basis != Basis::TwoSchemas && change.has_first_breach();
        vec![
            <&str>::from(change.trend).into(),
            clip(&name.label(), 40).into(),
            clip(pointer::shown(&name.path), 50).into(),
            name.kind.clone(),
            change.before.in_words(),
            change.after.in_words(),
            match change.p_value {
                _ if !is_tested => "–".into(),
                ..0.001 => "<0.001".into(),
                p_value => format!("{p_value:.3}"),
            },
            format!("{}{}", grouped(change.after.breaches), if is_first { " (first)" } else { "" }),
        ]
    };
    let heading = ["verdict", "tool", "path", "cause", "before", "after", "p", "breaches"].map(String::from).into();
    [heading].into_iter().chain(comparison.groups.iter().map(line)).collect()
}

fn names(tools: &[ToolName]) -> String {
    listed(tools.iter().map(|(name, server)| tool_label(server.as_deref(), name)), "and")
}

/// What is to be said of whole tools, a sentence each.
pub fn tool_notes(comparison: &Comparison) -> Vec<String> {
    let notes = [
        ("checked before, and not now", &comparison.no_longer_checked),
        ("new, and not checked", &comparison.never_checked),
        ("called before, and now gone", &comparison.no_longer_called),
    ];
    notes
        .iter()
        .filter(|(_, tools)| !tools.is_empty())
        .map(|(what, tools)| format!("{what}: {}", names(tools)))
        .collect()
}

/// For each tool whose latest schema differs between two runs: its name, and the changes.
pub fn schema_changes(before: (&Store, &Drift), after: (&Store, &Drift)) -> Vec<(String, Vec<String>)> {
    let changed = after.1.tools.iter().filter_map(|tool| {
        let earlier =
            before.1.tools.iter().find(|other| (&other.check, &other.server) == (&tool.check, &tool.server))?;
        let (old, now) = (before.0.row(earlier.last_row), after.0.row(tool.last_row));
        Some((now.label().into_owned(), changes(old.schema()?.document(), now.schema()?.document())))
    });
    changed.filter(|(_, lines)| !lines.is_empty()).collect()
}

pub fn totals(comparison: &Comparison) -> String {
    let count = |trend: Trend| comparison.groups.iter().filter(|group| group.change.trend == trend).count();
    let trends = [Trend::Worse, Trend::New, Trend::Same, Trend::Better].into_iter().filter(|trend| count(*trend) > 0);
    let mut parts: Vec<_> = trends.map(|trend| format!("{} {}", grouped(count(trend)), <&str>::from(trend))).collect();
    let first_breaches = comparison.regressions().filter(|group| group.change.trend >= Trend::Same).count();
    parts.extend((first_breaches > 0).then(|| format!("{} with a first breach", grouped(first_breaches))));
    match comparison.groups.len() {
        0 => "no row failed on either side".into(),
        groups => format!("{}: {}", counted(groups, "group"), parts.join(", ")),
    }
}

/// `schemas` is from [`schema_changes`].
pub fn text(
    comparison: &Comparison,
    schemas: &[(String, Vec<String>)],
    notes: &[String],
    out: Out,
    paint: Paint,
) -> io::Result<()> {
    const CHANGES_SHOWN: usize = 30;
    if !comparison.groups.is_empty() {
        table::write(cells(comparison), |column| column >= 4, out, paint)?;
        writeln!(out)?;
    }
    for (tool, lines) in schemas {
        writeln!(out, "the schema of {} changed:", paint.bold(tool))?;
        lines.iter().take(CHANGES_SHOWN).try_for_each(|line| writeln!(out, "  {}", paint.plain(line)))?;
        if lines.len() > CHANGES_SHOWN {
            writeln!(out, "  … and {}", counted(lines.len() - CHANGES_SHOWN, "more change"))?;
        }
        writeln!(out)?;
    }
    notes.iter().try_for_each(|note| writeln!(out, "{}: {}\n", paint.warning("note"), paint.plain(note)))
}

/// "4 of 400 rows, where it was 1% of 400".
pub(super) fn rate_change(group: &ComparedGroup) -> String {
    let (before, after) = (group.change.before, group.change.after);
    let was = if before.count > 0 { format!(", where it was {}", before.in_words()) } else { String::new() };
    format!("{} of {}{was}", grouped(after.count), counted(after.rows, "row"))
}

/// One example of each group that the baseline does not excuse, and then the entries that can go.
pub fn against_baseline(comparison: &Comparison, store: &Store, out: Out, paint: Paint) -> io::Result<()> {
    let mut text = String::new();
    let title = |group: &ComparedGroup| {
        format!("{} {} at {}", group.name.label(), group.name.kind, pointer::shown(&group.name.path))
    };
    for group in comparison.regressions() {
        let why = format!("{}: {}", group.regression.unwrap_or_default(), rate_change(group));
        _ = writeln!(text, "{} {}: {}", paint.bad("NEW"), paint.bold(&title(group)), paint.plain(&why));
        group.now.iter().for_each(|now| check::failed_row(store.row(now.example), paint, &mut text));
    }
    for group in comparison.groups.iter().filter(|group| group.now.is_none() && group.change.after.rows > 0) {
        let rows = counted(group.change.after.rows, "checked row");
        _ = writeln!(
            text,
            "{}: this entry can go, since none of {rows} has it: {}",
            paint.good("note"),
            paint.plain(&title(group))
        );
    }
    for note in tool_notes(comparison) {
        _ = writeln!(text, "{}: {}", paint.warning("note"), paint.plain(&note));
    }
    out.write_all(text.as_bytes())
}
