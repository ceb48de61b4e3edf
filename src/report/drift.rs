//! `drift` as a table and as JSON Lines.

use std::io;

use serde_json::json;
use unicode_width::UnicodeWidthStr;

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
            "check": group.check, "path": group.path, "reason": group.reason, "count": group.count, "rows": group.rows,
            "first_line": group.first.line, "last_line": group.last.line, "recovered": group.recovered,
            "first_source": group.first.source, "last_source": group.last.source, "breaches": group.breaches,
            "cause": group.causes.first().map(|(kind, ..)| kind).filter(|kind| !kind.is_empty()),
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
        let cause = group.causes.first().map_or("", |(kind, ..)| kind);
        let mut cells = vec![
            grouped(group.count),
            percent(group.count, group.rows),
            clip(&group.check, 40).into(),
            clip(pointer::shown(&group.path), 50).into(),
            group.reason.into(),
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
    let table: Vec<Vec<String>> = [header].into_iter().chain(drift.groups.iter().map(cells)).collect();
    let width = |cell: &String| visible(cell).width();
    let widths: Vec<usize> =
        (0..table[0].len()).map(|column| table.iter().map(|line| width(&line[column])).max().unwrap_or(0)).collect();
    let mut text = String::new();
    for (index, line) in table.iter().enumerate() {
        for (column, cell) in line.iter().enumerate() {
            let (padding, cell) = (
                " ".repeat(widths[column] - width(cell)),
                if index == 0 { paint.bold(cell) } else { paint.plain(cell) },
            );
            let is_number = matches!(column, 0 | 1 | 6) || (column > 6 && !drift.keys.is_empty());
            text += &if is_number { format!("{padding}{cell}  ") } else { format!("{cell}{padding}  ") };
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    out.write_all(text.as_bytes())
}
