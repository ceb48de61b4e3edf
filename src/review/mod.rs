//! Questions about many rows, which the screen and the commands ask alike.

pub mod catalogue;
pub mod drift;
pub mod filter;
pub mod host;
pub mod record;
pub mod retry;
