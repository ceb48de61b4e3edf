//! The answers of `gate`: a row of `check --format jsonl`, and its refusal.

use std::io;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{Out, json_line};
use crate::review::record::{Field, RowJson};
use crate::review::retry::refusal;
use crate::store::RowView;

pub fn answer(row: RowView, out: Out) -> io::Result<()> {
    #[derive(Serialize)]
    struct Answer<T> {
        #[serde(flatten)]
        row: T,
        refusal: Option<Value>,
    }
    json_line(out, &Answer { row: RowJson(row, Field::reported()), refusal: refusal(row) })
}

/// It has every field of a row, so that a host needs no second way to read it.
pub fn unreadable(line: u32, why: &str, out: Out) -> io::Result<()> {
    let value = |field: Field| match field {
        Field::Source => json!("stdin"),
        Field::Line => json!(line),
        Field::Gate => json!("unchecked"),
        Field::Execute => json!(false),
        Field::Unchecked => json!(why),
        Field::Pass | Field::Fail | Field::Causes | Field::Findings => json!([]),
        _ => Value::Null,
    };
    let mut fields: Map<String, Value> =
        Field::reported().map(|field| (<&str>::from(field).into(), value(field))).collect();
    fields.insert("refusal".into(), json!({"error": "The call was not run, because it could not be read."}));
    json_line(out, &fields)
}
