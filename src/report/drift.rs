//! `drift` as a table and as JSON Lines.

use std::io;

use comfy_table::{CellAlignment, Table, presets};
use serde_json::json;

use super::{Out, Paint, Selection, json_line};
use crate::json::pointer;
use crate::review::drift::{By, Drift, DriftBuilder, Group, Occurrence};
use crate::text::{clip, grouped, percent, visible};

pub fn gather(selection: &Selection, by: Option<By>) -> Drift {
    let mut builder = DriftBuilder::new(by, selection.store.len());
    selection.rows().for_each(|row| builder.add(row));
    builder.finish()
}

pub fn jsonl(drift: &Drift, out: Out) -> io::Result<()> {
    drift.groups.iter().try_for_each(|group| {
        let mut line = json!({
            "check": group.check, "server": group.server, "path": group.path, "reason": group.reason.word(), "count": group.count, "rows": group.rows,
            "first_line": group.first.line, "last_line": group.last.line, "recovered": group.recovered,
            "first_source": group.first.source, "last_source": group.last.source, "breaches": group.breaches,
            "cause": group.cause(),
        });
        if !drift.keys.is_empty() {
            let sides = drift.keys.iter().zip(&group.split).filter(|(_, (_, rows))| *rows > 0);
            line["by"] =
                sides.map(|(key, (count, rows))| json!({ "key": key, "count": count, "rows": rows })).collect();
            line["change"] = group.change().into();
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
        let cause = group.cause().unwrap_or_default();
        let mut cells = vec![
            grouped(group.count),
            percent(group.count, group.rows),
            clip(&group.label(), 40).into(),
            clip(pointer::shown(&group.path), 50).into(),
            group.reason.to_string(),
            cause.into(),
        ];
        if drift.keys.is_empty() {
            cells.extend([
                grouped(group.recovered),
                occurrence(&group.first),
                occurrence(&group.last),
                format!("│{}│", group.sparkline()),
            ]);
        } else {
            cells.push(format!("{:.1} pts", 100.0 * group.change()));
            cells.extend(group.split.iter().map(|(count, rows)| {
                if *rows == 0 { "–".into() } else { format!("{} of {}", percent(*count, *rows), grouped(*rows)) }
            }));
        }
        cells
    };
    let mut header: Vec<String> = ["count", "rate", "tool", "path", "reason", "cause"].map(String::from).into();
    match drift.keys.is_empty() {
        true => header.extend(["recovered", "first", "last", "over the log"].map(String::from)),
        false => header.extend(["change".into()].into_iter().chain(drift.keys.iter().cloned())),
    }
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    let shown = |line: Vec<String>| line.iter().map(|cell| visible(cell).into_owned()).collect::<Vec<_>>();
    table.add_rows([header].into_iter().chain(drift.groups.iter().map(cells)).map(shown));
    for (place, column) in table.column_iter_mut().enumerate() {
        let is_number = matches!(place, 0 | 1 | 6) || (place > 6 && !drift.keys.is_empty());
        column.set_padding((0, 2)).set_cell_alignment(if is_number {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
    }
    table.lines().enumerate().try_for_each(|(index, line)| {
        writeln!(out, "{}", if index == 0 { paint.bold(line.trim_end()) } else { paint.plain(line.trim_end()) })
    })
}
