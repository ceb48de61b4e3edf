//! Validates one call at a time, for a host.

use std::sync::Arc;

use crate::formats::{Decoder, Keep};
use crate::json::Tape;
use crate::link::{Linker, Part};
use crate::overrides::SchemaOverrides;
use crate::source::follow::PartStart;
use crate::store::{Retention, Store, ValidationBatch};

/// A store whose only row is the call or card on this line of standard input, or why there is none.
/// Nothing is kept from one line to the next, so no line can change another's verdict.
pub fn validate_line(line: &[u8], number: u32, overrides: &Arc<SchemaOverrides>) -> Result<Store, String> {
    let text = str::from_utf8(line).map_err(|_| "the line is not UTF-8")?.trim_start_matches('\u{feff}');
    let mut tape = Tape::default();
    let node = tape.parse_record(text).map_err(|error| format!("the line is not JSON: {}", error.kind))?;
    let mut store =
        Store::new(overrides.clone(), Retention { keeps_messages: false, text_bytes: usize::MAX, rows: usize::MAX });
    let mut decoder = Decoder::new(store.registry.clone(), Keep::default());
    match decoder.single_call(node) {
        1 => {}
        0 => return Err(r#"the line is no call in a known shape. Send {"name", "arguments"} or {"card"}"#.into()),
        count => return Err(format!("the line has {count} calls. Send each on a line of its own")),
    }
    let mut linker = Linker::default();
    let mut part = Part::new(store.sources.add("stdin".into(), None, false, linker.add_log()), PartStart::Next);
    part.line = number - 1;
    store.sources[part.source].is_from_host = true;
    linker.link(&mut store, &mut part, decoder.batch());
    let mut batch = ValidationBatch::default();
    store.swap_batch(&mut batch);
    batch.validate();
    store.swap_batch(&mut batch);
    if store.reported_rows() == 1 { Ok(store) } else { Err("the line has no call that can be validated".into()) }
}
