//! Bytes to verdicts. Each worker reads a block and decodes it, links it when its turn comes, and
//! then judges the new rows. So a block stays in one core's cache, and only linking runs in order.

use std::io::Read;
use std::thread;

use parking_lot::{Mutex, RwLockWriteGuard};

use super::Shared;
use crate::formats::{Decoder, Keep, REPEATED_KEYS};
use crate::json::Memo;
use crate::parallel::{self, Turns};
use crate::session::{Docket, Reading, Store};
use crate::source::paths::reason;
use crate::source::{Block, Blocks, Framer, Scanner};

/// The shortcuts. No setting changes any row.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    pub block_size: usize,
    pub workers: usize,
    pub memo: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { block_size: 512 << 10, workers: parallel::workers(), memo: true }
    }
}

/// How far one life of one log has been read.
pub struct ReadPosition {
    reading: Reading,
    framer: Framer,
    /// The start of a record that has not ended yet.
    carry: Vec<u8>,
    /// How long the carry was when it was last found to be unfinished.
    tried: usize,
}

impl ReadPosition {
    /// `may_repeat` is for a log that may be a rewrite or a copy of one that was read.
    pub fn new(source: u32, may_repeat: bool) -> Self {
        Self { reading: Reading::new(source, may_repeat), framer: Framer::default(), carry: Vec::new(), tried: 0 }
    }

    pub fn source(&self) -> u32 {
        self.reading.source
    }

    fn is_at_fresh_line(&self) -> bool {
        self.carry.is_empty() && self.framer == Framer::default()
    }
}

#[derive(Default)]
struct Worker {
    buffer: Vec<u8>,
    scanner: Scanner,
    decoder: Decoder,
    docket: Docket,
}

/// What every worker shares.
struct Publisher {
    store: Shared,
    on_change: Box<dyn Fn() + Send + Sync>,
}

impl Publisher {
    /// Lets go of the store after a change. A plain unlock would let this thread take it again before a waiting key can.
    fn publish(&self, store: RwLockWriteGuard<Store>) {
        RwLockWriteGuard::unlock_fair(store);
        (self.on_change)();
    }
}

pub struct Pipeline {
    publisher: Publisher,
    block_size: usize,
    workers: Vec<Worker>,
}

impl Pipeline {
    pub fn new(store: Shared, keep: Keep, tuning: Tuning, on_change: impl Fn() + Send + Sync + 'static) -> Self {
        let worker = |_| {
            let mut worker = Worker::default();
            worker.decoder.keep = keep;
            worker.scanner.memo = tuning.memo.then(|| Memo::new(REPEATED_KEYS));
            worker
        };
        Self {
            publisher: Publisher { store, on_change: Box::new(on_change) },
            block_size: tuning.block_size,
            workers: (0..tuning.workers.max(1)).map(worker).collect(),
        }
    }

    pub fn store(&self) -> &Shared {
        &self.publisher.store
    }

    /// Reads text until `reader` has no more. With `eager`, whatever one read gives is shown at once.
    pub fn read(&mut self, position: &mut ReadPosition, reader: &mut (dyn Read + Send), eager: bool) {
        let blocks = Mutex::new(Blocks::new(reader, self.block_size, eager));
        let (turns, publisher) = (Turns::new(&mut *position), &self.publisher);
        let step = |worker: &mut Worker| {
            let block = blocks.lock().next(&mut worker.buffer);
            block.map(|block| worker.take(block, &turns, publisher)).is_some()
        };
        let run = |worker: &mut Worker| {
            while step(worker) {}
            worker.judge_all(publisher);
        };
        let [first, helpers @ ..] = &mut self.workers[..] else { return };
        step(first);
        thread::scope(|scope| {
            if !eager && !blocks.lock().finished {
                helpers.iter_mut().for_each(|helper| _ = parallel::thread().spawn_scoped(scope, || run(helper)));
            }
            run(first);
        });
        if let Some(error) = blocks.into_inner().error {
            let why = format!("the rest cannot be read: {}. If it is compressed, it may be cut short", reason(&error));
            publisher.store.write().report_damage(&position.reading, &why);
            (publisher.on_change)();
        }
    }

    /// The log has ended: a record that it left unfinished is damaged, and a stream is cut off.
    pub fn finish(&mut self, mut position: ReadPosition) {
        let worker = &mut self.workers[0];
        let progress = worker.frame_carry(&mut position, true);
        worker.link(&mut position, progress, &self.publisher);
        self.publisher.store.write().finish(&mut position.reading);
        worker.judge_all(&self.publisher);
    }

    /// Judges whatever rows are waiting. One worker does it: more would keep the store locked against the screen.
    pub fn judge_waiting(&mut self) {
        self.workers[0].judge_all(&self.publisher);
    }
}

impl Worker {
    fn take(&mut self, block: Block, turns: &Turns<&mut ReadPosition>, publisher: &Publisher) {
        let mut guess = None;
        if block.aligned {
            let (mut framer, decoder) = (Framer::default(), &mut self.decoder);
            decoder.batch.clear();
            let progress = framer.run(&self.buffer[..block.length], false, &mut self.scanner, &mut |line, frame| {
                decoder.frame(line, frame)
            });
            guess = Some((framer, progress));
        }
        let has_more = turns.take(block.number, |position| {
            let progress = match guess.filter(|_| position.is_at_fresh_line()) {
                Some((framer, progress)) => {
                    position.carry.extend_from_slice(&self.buffer[progress.0..block.length]);
                    position.framer = framer;
                    position.tried = position.carry.len();
                    progress
                }
                None => {
                    position.carry.extend_from_slice(&self.buffer[..block.length]);
                    // Trying a long record again only when it has doubled keeps the time linear.
                    let is_short = position.tried < 1 << 20 || position.carry.len() > crate::source::MAX_RECORD;
                    let is_due = is_short
                        || position.carry.len() >= 2 * position.tried
                        || (block.drained
                            && (block.length == 0 || self.buffer[..block.length].trim_ascii_end().ends_with(b"}")));
                    if !is_due {
                        return false;
                    }
                    self.frame_carry(position, false)
                }
            };
            self.link(position, progress, publisher)
        });
        self.docket.judge();
        // Otherwise the verdicts go back with the next block, which saves a wait for the lock.
        if has_more || block.drained || block.number == 0 {
            self.judge_all(publisher);
        }
    }

    fn frame_carry(&mut self, position: &mut ReadPosition, end: bool) -> (usize, u32) {
        let decoder = &mut self.decoder;
        decoder.batch.clear();
        let progress =
            position.framer.run(&position.carry, end, &mut self.scanner, &mut |line, frame| decoder.frame(line, frame));
        position.carry.drain(..progress.0);
        position.carry.shrink_to(2 * position.carry.len().max(1 << 19));
        position.tried = position.carry.len();
        progress
    }

    fn link(&mut self, position: &mut ReadPosition, (bytes, lines): (usize, u32), publisher: &Publisher) -> bool {
        let mut store = publisher.store.write();
        store.link(&self.decoder.batch, &mut position.reading);
        store.sources[position.source() as usize].is_mid_record = position.carry.contains(&b'{');
        position.reading.offset += bytes as u64;
        position.reading.line = position.reading.line.saturating_add(lines);
        let has_more = store.exchange(&mut self.docket);
        publisher.publish(store);
        has_more
    }

    fn judge_all(&mut self, publisher: &Publisher) {
        loop {
            self.docket.judge();
            let mut store = publisher.store.write();
            let has_more = store.exchange(&mut self.docket);
            publisher.publish(store);
            if self.docket.is_empty() && !has_more {
                return;
            }
        }
    }
}
