//! Reports for CI systems. Each has one entry for each group, with its count and an example.

mod entries;
pub mod github;
mod locate;
pub mod markdown;
pub mod sarif;

pub use entries::{of_comparison, of_groups, of_lint, of_warnings};

use crate::secrets;
use crate::text::{clip, visible};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// A cause, a finding or a lint rule.
    pub rule: String,
    pub severity: Severity,
    /// The tool, and the path in its value or its schema.
    pub subject: String,
    pub message: String,
    pub file: String,
    pub line: u32,
}

/// Log text on one line, with no token in it. It must be masked before it is escaped, which would hide a token's shape.
fn plain(text: &str) -> String {
    /// GitHub cuts an annotation at 4,096 characters, and escapes make it longer.
    const LONGEST: usize = 1200;
    clip(&visible(&secrets::without_tokens(text)), LONGEST).into_owned()
}
