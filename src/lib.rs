//! Shows which tool calls in an LLM agent's log drifted from their JSON Schema, why, and whether
//! the host ran them anyway.
//!
//! Data flows one way: [`source`] → [`formats`] → [`link`] → [`store`] → [`gate`] → [`tui`] or [`report`].
//! The library serves the binary and its tests, and is not a stable interface.

pub mod cli;
pub mod engine;
pub mod formats;
pub mod gate;
pub mod ids;
pub mod json;
pub mod link;
pub mod overrides;
pub mod parallel;
#[cfg(feature = "record")]
pub mod record;
pub mod report;
pub mod review;
pub mod schema;
pub mod secrets;
pub mod source;
pub mod store;
pub mod text;
pub mod tui;
