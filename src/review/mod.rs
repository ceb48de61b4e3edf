//! Questions about many rows, which the screen and the commands ask alike.

pub mod baseline;
pub mod catalogue;
pub mod compare;
pub mod conversations;
pub mod drift;
pub mod filter;
pub mod groups;
pub mod host;
pub mod rates;
pub mod record;
pub mod repro;
pub mod retry;
pub mod sides;
pub mod tighten;
pub mod value_origin;
