//! `drift` as a table and as JSON Lines.

use std::io;

use serde_json::json;

use super::{Out, Paint, Selection, json_line, table};
use crate::gate::CauseKind;
use crate::json::pointer;
use crate::review::drift::{Drift, DriftBuilder, Group, Occurrence};
use crate::review::rates::Rate;
use crate::review::sides::By;
use crate::text::{clip, grouped, percent};

pub fn gather(selection: &Selection, by: Option<By>) -> Drift {
    let mut builder = DriftBuilder::new(by, selection.store.len());
    selection.for_each(|row| builder.add(row));
    builder.finish()
}

pub fn jsonl(drift: &Drift, out: Out) -> io::Result<()> {
    drift.groups.iter().try_for_each(|group| {
        let (name, total) = (&group.name, group.total);
        let mut line = json!({
            "check": name.check, "server": name.server, "path": name.path, "reason": group.reason().word(),
            "count": total.count, "rows": total.rows, "first_line": group.first.line, "last_line": group.last.line,
            "recovered": group.recovered, "first_source": group.first.source, "last_source": group.last.source,
            "breaches": total.breaches, "cause": group.cause.map(CauseKind::word),
        });
        if !drift.keys.is_empty() {
            let sides = drift.keys.iter().zip(&group.split).filter(|(_, rate)| rate.rows > 0);
            line["by"] = sides
                .map(|(key, rate)| json!({ "key": key, "count": rate.count, "rows": rate.rows, "breaches": rate.breaches }))
                .collect();
            line["change"] = group.change.map_or(0.0, |change| change.difference()).into();
            line["p_value"] = group.change.map(|change| change.p_value).into();
            line["verdict"] = group.change.map(|change| <&str>::from(change.trend)).into();
        }
        json_line(out, &line)
    })
}

pub fn text(drift: &Drift, has_many_sources: bool, out: Out, paint: Paint) -> io::Result<()> {
    if drift.groups.is_empty() {
        return writeln!(out, "no drift: no row failed");
    }
    let occurrence = |at: &Occurrence| {
        if has_many_sources { format!("{}:{}", at.source, at.line) } else { format!("line {}", at.line) }
    };
    let cells = |group: &Group| {
        let mut cells = vec![
            grouped(group.total.count),
            percent(group.total.count, group.total.rows),
            clip(&group.name.label(), 40).into(),
            clip(pointer::shown(&group.name.path), 50).into(),
            group.reason().to_string(),
            group.cause.map_or("", CauseKind::word).into(),
            grouped(group.total.breaches),
        ];
        if drift.keys.is_empty() {
            let (first, last) = (occurrence(&group.first), occurrence(&group.last));
            cells.extend([grouped(group.recovered), first, last, format!("│{}│", group.sparkline())]);
        } else {
            cells.push(group.change.map_or("–".into(), |change| change.in_words()));
            cells.extend(group.split.iter().copied().map(Rate::in_words));
        }
        cells
    };
    let mut heading: Vec<String> =
        ["count", "rate", "tool", "path", "reason", "cause", "breaches"].map(String::from).into();
    match drift.keys.is_empty() {
        true => heading.extend(["recovered", "first", "last", "over the log"].map(String::from)),
        false => heading.extend(["change".into()].into_iter().chain(drift.keys.iter().cloned())),
    }
    let is_number = |column: usize| matches!(column, 0 | 1 | 6 | 7) || (column > 7 && !drift.keys.is_empty());
    table::write([heading].into_iter().chain(drift.groups.iter().map(cells)).collect(), is_number, out, paint)
}
