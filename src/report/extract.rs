//! `extract` as text, JSON Lines and CSV.

use std::fmt::Write as _;
use std::io;

use serde::Serialize;
use serde_json::value::RawValue;

use super::{Out, Paint, Selection, push_json_line};
use crate::json::query::{Match, Query};
use crate::json::{Document, Tape};
use crate::review::record::{self, Field, RowJson};
use crate::store::RowView;
use crate::text::visible;

const ROW_FIELDS: [Field; 5] = [Field::Source, Field::Line, Field::CallId, Field::Check, Field::Gate];

#[derive(Serialize)]
struct Line<'a, R> {
    #[serde(flatten)]
    row: R,
    values: Values<'a>,
}

/// Each query's matches, by its text.
struct Values<'a>(&'a [Query], &'a [Vec<Match>]);

impl Serialize for Values<'_> {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let values = self.1.iter().map(|matches| RawValue::from_string(list(matches)).ok());
        out.collect_map(self.0.iter().map(|query| &query.text).zip(values))
    }
}

/// Prints what `write` makes of each row with a match, and returns how many there were.
fn each_match(
    selection: &Selection,
    queries: &[Query],
    out: Out,
    write: impl Fn(&mut String, RowView, Vec<Vec<Match>>) + Sync,
) -> io::Result<usize> {
    let add = |(text, count, tape): &mut (String, usize, Tape), row: RowView| {
        let matches = record::query(row, queries, tape);
        if matches.iter().any(|found| !found.is_empty()) {
            write(text, row, matches);
            *count += 1;
        }
    };
    let mut total = 0;
    selection.fold(add, |(text, count, _)| {
        total += count;
        out.write_all(text.as_bytes())
    })?;
    Ok(total)
}

fn list(matches: &[Match]) -> String {
    format!("[{}]", matches.iter().map(|found| &*found.json).collect::<Vec<_>>().join(","))
}

pub fn text(selection: &Selection, queries: &[Query], out: Out, paint: Paint) -> io::Result<usize> {
    each_match(selection, queries, out, |text, row, matches| {
        for Match { pointer, json } in matches.iter().flatten() {
            let (source, name) = (paint.plain(&row.source().name), paint.bold(row.name()));
            _ = writeln!(
                text,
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
    each_match(selection, queries, out, |text, row, matches| {
        push_json_line(text, &Line { row: RowJson(row, ROW_FIELDS.into_iter()), values: Values(queries, &matches) });
    })
}

pub fn csv(selection: &Selection, queries: &[Query], out: Out) -> io::Result<usize> {
    out.write_all(
        csv_line(
            ROW_FIELDS
                .into_iter()
                .map(|field| -> &str { field.into() })
                .chain(queries.iter().map(|query| &*query.text))
                .map(text_cell),
        )
        .as_bytes(),
    )?;
    each_match(selection, queries, out, |text, row, matches| {
        let own = [
            &*row.source().name,
            &row.line().to_string(),
            &row.call_id().unwrap_or_default(),
            row.name(),
            row.gate().word(),
        ]
        .map(text_cell);
        text.push_str(&csv_line(own.into_iter().chain(matches.iter().map(|found| value_cell(found)))));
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
