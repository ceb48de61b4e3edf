//! Work that is done on every core and handed over in order.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Builder};

use parking_lot::{Condvar, Mutex};

/// More workers than this would only wait for the steps that run in order.
const MAX_WORKERS: usize = 8;

pub fn workers() -> usize {
    thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_WORKERS))
}

/// A thread with room for the validator's recursion on the deepest schema that is allowed.
pub fn thread() -> Builder {
    Builder::new().stack_size(64 << 20)
}

/// State that numbered pieces of work take turns at, from 0 upward.
pub struct Turns<T> {
    state: Mutex<(u64, T)>,
    passed: Condvar,
}

impl<T> Turns<T> {
    pub fn new(state: T) -> Self {
        Self { state: Mutex::new((0, state)), passed: Condvar::new() }
    }

    pub fn take<R>(&self, number: u64, work: impl FnOnce(&mut T) -> R) -> R {
        let mut state = self.state.lock();
        self.passed.wait_while(&mut state, |state| state.0 != number);
        let result = work(&mut state.1);
        state.0 += 1;
        drop(state);
        self.passed.notify_all();
        result
    }
}

/// Runs `produce` on slices of `0..count` in parallel, and `consume` on the results in order until it fails.
pub fn in_order<T, E: Send>(
    count: usize,
    slice_length: usize,
    produce: impl Fn(Range<usize>) -> T + Sync,
    mut consume: impl FnMut(T) -> Result<(), E> + Send,
) -> Result<(), E> {
    let (next, mut outcome) = (AtomicUsize::new(0), Ok(()));
    let turns = Turns::new((&mut consume, &mut outcome));
    let work = || loop {
        let slice = next.fetch_add(1, Ordering::Relaxed);
        if slice * slice_length >= count {
            return;
        }
        let product = produce(slice * slice_length..count.min((slice + 1) * slice_length));
        let has_failed = turns.take(slice as u64, |(consume, outcome)| {
            if outcome.is_ok() {
                **outcome = consume(product);
            }
            outcome.is_err()
        });
        if has_failed {
            return;
        }
    };
    thread::scope(|scope| {
        // A thread that cannot be had only makes it slower.
        (1..workers().min(count.div_ceil(slice_length))).for_each(|_| _ = thread().spawn_scoped(scope, work));
        work();
    });
    outcome
}
