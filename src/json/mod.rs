//! JSON text as it was logged: spans, outlines, differences and queries.

mod changes;
pub mod diff;
pub mod dotted;
mod lexer;
mod node;
pub mod outline;
pub mod pointer;
pub mod query;
mod stops;
mod value;

pub use changes::changes;
pub use lexer::{Kind, MAX_DEPTH, Memo, SyntaxError, SyntaxErrorKind, Tape};
pub use node::{Children, Document, Members, Node};
pub use value::{digest_of_text, first_lost_value, quote_into, to_json};

#[cfg(test)]
pub(crate) mod tests;
