//! Bytes to verdicts. Each worker reads a block and decodes it, links it when its turn comes, and
//! then validates the new rows. So a block stays in one core's cache, and only linking runs in order.

use std::io::{self, Read};
use std::sync::Arc;
use std::thread;

use parking_lot::{Mutex, RwLockWriteGuard};

use super::Shared;
use crate::formats::{Decoder, Hint, Keep, REPEATED_KEYS, list_opening};
use crate::json::Memo;
use crate::link::{Linker, Part};
use crate::parallel::{self, Turns};
use crate::source::follow::PartStart;
use crate::source::{Block, Blocks, Framer, NOT_TEXT, Scanner};
use crate::store::{LogId, SourceId, Store, ValidationBatch};
use crate::text::io_error_text;

/// The shortcuts. No setting changes any row.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    pub block_size: usize,
    pub workers: usize,
    pub memo: bool,
    /// For a test: rows and texts go to temporary files as early as they can.
    pub spills_at_once: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { block_size: 256 << 10, workers: parallel::workers(), memo: true, spills_at_once: false }
    }
}

/// How far one file or pipe has been read.
pub struct ReadPosition {
    part: Part,
    framer: Framer,
    /// The start of a record that has not ended yet.
    carry: Vec<u8>,
    /// How long the carry was when it was last found to be unfinished.
    tried: usize,
}

impl ReadPosition {
    pub fn new(source: SourceId, start: PartStart) -> Self {
        Self { part: Part::new(source, start), framer: Framer::default(), carry: Vec::new(), tried: 0 }
    }

    pub fn source(&self) -> SourceId {
        self.part.source
    }

    fn is_at_fresh_line(&self) -> bool {
        self.carry.is_empty() && self.framer == Framer::default()
    }
}

struct Worker {
    buffer: Vec<u8>,
    scanner: Scanner,
    decoder: Decoder,
    batch: ValidationBatch,
}

/// What every worker shares.
struct Publisher {
    store: Shared,
    /// It is locked only while the store is.
    linker: Arc<Mutex<Linker>>,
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
    /// Pipelines that fill one store must share a linker.
    pub fn new(
        store: Shared,
        linker: Arc<Mutex<Linker>>,
        keep: Keep,
        tuning: Tuning,
        on_change: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        let registry = store.read().registry.clone();
        let worker = |_| Worker {
            buffer: Vec::new(),
            scanner: Scanner {
                memo: tuning.memo.then(|| Memo::new(REPEATED_KEYS)),
                list_opening: Some(list_opening),
                ..Scanner::default()
            },
            decoder: Decoder::new(registry.clone(), keep),
            batch: ValidationBatch::default(),
        };
        Self {
            publisher: Publisher { store, linker, on_change: Box::new(on_change) },
            block_size: tuning.block_size,
            workers: (0..tuning.workers.max(1)).map(worker).collect(),
        }
    }

    pub fn add_log(&self) -> LogId {
        self.publisher.linker.lock().add_log()
    }

    /// Reads all of a log that has no file to read again.
    pub fn read_log(&mut self, name: String, text: io::Result<impl Read + Send>, eager: bool) {
        let log = self.add_log();
        let mut position = ReadPosition::new(self.store().write().sources.add(name, None, false, log), PartStart::Next);
        match text {
            Ok(mut text) => self.read(&mut position, &mut text, eager),
            Err(error) => self.report_read_error(&position, &error),
        }
        self.finish_part(position, false);
        self.finish_log(log);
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
            worker.validate_all(publisher);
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
            self.report_read_error(position, &error);
        }
    }

    pub fn report_read_error(&self, position: &ReadPosition, error: &io::Error) {
        let mut store = self.store().write();
        if error.kind() == NOT_TEXT {
            store.sources[position.source()].counts.hint = Some(Hint::Binary);
        } else {
            let why = format!(
                "the rest cannot be read: {}. If it is compressed, it may be cut short or corrupt",
                io_error_text(error)
            );
            self.publisher.linker.lock().report_damage(&mut store, &position.part, &why);
        }
        self.publisher.publish(store);
    }

    /// Lists a file or folder that cannot be opened as a damaged source, so that no run over it is green.
    pub fn report_unreadable(&self, name: String, error: &io::Error) {
        let (log, mut store) = (self.add_log(), self.store().write());
        let why = format!(
            "cannot read {name}: {}. Check its permissions, and that a link leads to a file",
            io_error_text(error)
        );
        let source = store.sources.add(name, None, true, log);
        self.publisher.linker.lock().report_damage(&mut store, &Part::new(source, PartStart::Next), &why);
        store.sources[source].open_error = Some(why);
        self.publisher.publish(store);
    }

    /// The part has ended, so a record that it left unfinished is damaged. With `ends_log`, a stream is cut off too.
    pub fn finish_part(&mut self, mut position: ReadPosition, ends_log: bool) {
        let worker = &mut self.workers[0];
        let progress = worker.frame_carry(&mut position, true);
        worker.link(&mut position, progress, &self.publisher);
        worker.link_spans(&position, &self.publisher);
        let mut store = self.publisher.store.write();
        let (mut linker, log) = (self.publisher.linker.lock(), store.sources[position.source()].log);
        linker.finish_part(&mut store, &mut position.part);
        if ends_log {
            linker.finish_writing(&mut store, log);
        }
        drop((linker, store));
        worker.validate_all(&self.publisher);
    }

    pub fn finish_log(&mut self, log: LogId) {
        let mut store = self.store().write();
        self.publisher.linker.lock().finish_log(&mut store, log);
        drop(store);
        self.validate_waiting();
    }

    /// Validates whatever rows are waiting. One worker does it: more would keep the store locked against the screen.
    pub fn validate_waiting(&mut self) {
        self.workers[0].validate_all(&self.publisher);
    }
}

impl Worker {
    fn take(&mut self, block: Block, turns: &Turns<&mut ReadPosition>, publisher: &Publisher) {
        let mut guess = None;
        if block.aligned {
            let (mut framer, decoder) = (Framer::default(), &mut self.decoder);
            decoder.clear();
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
                    if !is_due && !block.drained {
                        return false;
                    }
                    self.decoder.clear();
                    if is_due { self.frame_carry(position, false) } else { (0, 0) }
                }
            };
            let has_more = self.link(position, progress, publisher);
            if block.drained {
                self.link_spans(position, publisher);
            }
            has_more
        });
        self.batch.validate();
        // Otherwise the verdicts go back with the next block, which saves a wait for the lock.
        if has_more || block.drained || block.number == 0 {
            self.validate_all(publisher);
        }
    }

    fn frame_carry(&mut self, position: &mut ReadPosition, end: bool) -> (usize, u32) {
        let decoder = &mut self.decoder;
        decoder.clear();
        let progress =
            position.framer.run(&position.carry, end, &mut self.scanner, &mut |line, frame| decoder.frame(line, frame));
        position.carry.drain(..progress.0);
        position.carry.shrink_to(2 * position.carry.len().max(1 << 19));
        position.tried = position.carry.len();
        progress
    }

    fn link(&mut self, position: &mut ReadPosition, (bytes, lines): (usize, u32), publisher: &Publisher) -> bool {
        self.batch.validate();
        let mut store = publisher.store.write();
        publisher.linker.lock().link(&mut store, &mut position.part, self.decoder.batch());
        store.sources[position.source()].is_mid_record = position.carry.contains(&b'{');
        position.part.offset += bytes as u64;
        position.part.line = position.part.line.saturating_add(lines);
        let has_more = store.swap_batch(&mut self.batch);
        publisher.publish(store);
        has_more
    }

    /// Spans are linked in time order, so that waits until the reader has nothing more.
    fn link_spans(&mut self, position: &ReadPosition, publisher: &Publisher) {
        let mut has_more = {
            let store = publisher.store.read();
            publisher.linker.lock().has_spans(&store, &position.part)
        };
        while has_more {
            self.batch.validate();
            let mut store = publisher.store.write();
            has_more = publisher.linker.lock().link_spans(&mut store, &position.part);
            store.swap_batch(&mut self.batch);
            publisher.publish(store);
        }
    }

    fn validate_all(&mut self, publisher: &Publisher) {
        loop {
            self.batch.validate();
            let mut store = publisher.store.write();
            let has_more = store.swap_batch(&mut self.batch);
            publisher.publish(store);
            if self.batch.is_empty() && !has_more {
                return;
            }
        }
    }
}
