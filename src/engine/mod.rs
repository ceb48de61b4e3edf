//! Runs the pipeline: once over whole logs for a command, or for as long as the inspector is open.

pub mod live;
mod load;
mod pipeline;
mod reader;
mod schema_files;
mod single;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::RwLock;

pub use load::{check_known, load, load_text, name_of};
pub use pipeline::{Pipeline, ReadPosition, Tuning};
pub use reader::FileReader;
pub use single::validate_line;

use crate::store::Store;

pub type Shared = Arc<RwLock<Store>>;

/// How much of some work is done.
#[derive(Debug, Default)]
pub struct Progress {
    done: Arc<AtomicU64>,
    total: AtomicU64,
}

impl Progress {
    pub fn expect(&self, more: u64) {
        self.total.fetch_add(more, Ordering::Relaxed);
    }

    /// What is done, and the total, which is 0 if it is not known.
    pub fn get(&self) -> (u64, u64) {
        (self.done.load(Ordering::Relaxed), self.total.load(Ordering::Relaxed))
    }

    pub fn ratio(&self) -> f64 {
        let (done, total) = self.get();
        (done as f64 / total.max(1) as f64).min(1.0)
    }
}
