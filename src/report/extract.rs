//! `extract` as text, JSON Lines and CSV.

use std::fmt::Write as _;
use std::io;

use super::{Out, Paint, Selection, end_json_line};
use crate::json::query::{Match, Query};
use crate::json::{Document, quote_into};
use crate::review::record::Writer;
use crate::session::RowView;
use crate::text::visible;

const ROW_FIELDS: [&str; 5] = ["source", "line", "call_id", "check", "gate"];

/// Prints what `write` makes of each row with a match, and returns how many there were.
fn each_match(
    selection: &Selection,
    queries: &[Query],
    out: Out,
    write: impl Fn(&mut Writer, RowView, Vec<Vec<Match>>) + Sync,
) -> io::Result<usize> {
    let add = |(writer, count): &mut (Writer, usize), row: RowView| {
        let matches = writer.query(row, queries);
        if matches.iter().any(|found| !found.is_empty()) {
            write(writer, row, matches);
            *count += 1;
        }
    };
    let mut total = 0;
    selection.fold(add, |(writer, count)| {
        total += count;
        out.write_all(writer.text.as_bytes())
    })?;
    Ok(total)
}

fn list(matches: &[Match]) -> String {
    format!("[{}]", matches.iter().map(|found| &*found.json).collect::<Vec<_>>().join(","))
}

pub fn text(selection: &Selection, queries: &[Query], out: Out, paint: Paint) -> io::Result<usize> {
    each_match(selection, queries, out, |writer, row, matches| {
        for Match { pointer, json } in matches.iter().flatten() {
            let (source, name) = (paint.plain(&row.source().name), paint.bold(row.name()));
            _ = writeln!(
                writer.text,
                "{source}:{}  {name}  {}  {} = {}",
                row.line(),
                row.status().word(),
                paint.dim(pointer),
                paint.plain(json)
            );
        }
    })
}

pub fn jsonl(selection: &Selection, queries: &[Query], out: Out) -> io::Result<usize> {
    each_match(selection, queries, out, |writer, row, matches| {
        let start = writer.text.len();
        writer.some_of(row, &ROW_FIELDS);
        writer.text.pop();
        for (index, (query, found)) in queries.iter().zip(matches).enumerate() {
            writer.text.push_str(if index == 0 { ",\"values\":{" } else { "," });
            quote_into(&query.text, &mut writer.text);
            writer.text.extend([":", &list(&found)]);
        }
        writer.text.push_str("}}");
        end_json_line(&mut writer.text, start);
    })
}

pub fn csv(selection: &Selection, queries: &[Query], out: Out) -> io::Result<usize> {
    out.write_all(
        csv_line(ROW_FIELDS.into_iter().chain(queries.iter().map(|query| &*query.text)).map(text_cell)).as_bytes(),
    )?;
    each_match(selection, queries, out, |writer, row, matches| {
        let own = [
            &*row.source().name,
            &row.line().to_string(),
            &row.call_id().unwrap_or_default(),
            row.name(),
            row.gate().word(),
        ]
        .map(text_cell);
        writer.text.push_str(&csv_line(own.into_iter().chain(matches.iter().map(|found| value_cell(found)))));
    })
}

fn csv_line(cells: impl Iterator<Item = String>) -> String {
    let mut line = csv::WriterBuilder::new().buffer_capacity(256).from_writer(Vec::new());
    // Writing to memory cannot fail.
    _ = line.write_record(cells);
    String::from_utf8_lossy(&line.into_inner().unwrap_or_default()).into_owned()
}

fn value_cell(matches: &[Match]) -> String {
    match matches {
        [] => String::new(),
        [only] if only.json.starts_with('"') => {
            Document::parse(&*only.json).map_or_else(|_| String::new(), |string| text_cell(&string.root().str()))
        }
        [only] => visible(&only.json).into_owned(),
        several => visible(&list(several)).into_owned(),
    }
}

/// A spreadsheet runs a cell that starts with one of these, unless it is a plain number.
fn text_cell(text: &str) -> String {
    let text = visible(text);
    let is_number = text.strip_prefix('-').is_some_and(|digits| {
        digits.starts_with(|first: char| first.is_ascii_digit()) && digits.parse::<f64>().is_ok()
    });
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) && !is_number;
    format!("{}{text}", if is_formula { "'" } else { "" })
}
