//! Opens, decompresses and follows logs, and cuts their bytes into records. It knows no API.

pub mod binary_body;
mod blocks;
mod cassette;
pub mod follow;
mod framer;
mod open;
pub mod paths;
mod pointer_lines;
mod rotation;
mod skip;
pub mod watch;
mod yaml;

pub use blocks::{Block, Blocks};
pub use cassette::DAMAGE_KEY;
pub use framer::{Damage, Frame, Framer, ListOpening, MAX_RECORD, Scanner};
pub use open::{NOT_TEXT, decoded, read_again};
pub use pointer_lines::lines_by_pointer;

#[cfg(test)]
mod tests;
