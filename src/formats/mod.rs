//! Turns records into events that belong to no API. Nothing after this module knows any API's shape.
//!
//! [`containers`] finds the records, in whatever wraps them. Each file in [`apis`] recognizes and
//! decodes one API's records, and writes their events through an [`EventWriter`]. [`spans`] does that for traces.

mod apis;
mod containers;
pub mod event;
pub mod minimal_log;
pub mod outcome;
pub mod replies;
mod spans;
mod time;
mod tokens;
pub mod tool_names;
pub mod tools;
mod url;
mod writer;

pub use containers::{Decoder, Hint, RECORDING_VERSION, list_opening};
pub use spans::SPAN_CONTENT_ADVICE;
pub use time::parse_time;
use writer::EventWriter;

/// The keys under which logs repeat the same large value in record after record.
pub const REPEATED_KEYS: &[&str] = &["tools", "format", "response_format"];

/// What must be kept besides what the verdicts need.
#[derive(Clone, Copy, Debug, Default)]
pub struct Keep {
    /// The means to find a record again, and to know it if it is read twice.
    pub places: bool,
    /// Each record's text, for a log that cannot be read again.
    pub records: bool,
    /// System prompts, the model's text beside its calls, and token counts, which only a timeline shows.
    pub details: bool,
}
