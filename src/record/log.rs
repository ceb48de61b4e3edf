//! Hands copies of the traffic to a thread that writes them, so that neither parsing nor the disk delays a request.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender};
use hashbrown::HashMap;
use hyper::body::Bytes;
use jiff::Timestamp;

use super::file::LogFile;
use super::payloads::{Ending, Splitter, Stream};

/// If the disk falls this far behind, bytes are left out of the log so that the application keeps its memory.
const MAX_WAITING_BYTES: usize = 512 << 20;

enum Message {
    Open(Box<Stream>),
    Bytes(Bytes),
    /// Some bytes were left out.
    Gap,
    End(Ending),
    Stop,
}

#[derive(Clone)]
pub struct Log {
    messages: Sender<(u64, Timestamp, Message)>,
    shared: Arc<Shared>,
}

struct Shared {
    /// Tells this recorder's IDs from those of others on the same file.
    run: u64,
    count: AtomicU64,
    waiting_bytes: AtomicUsize,
}

/// Takes the bytes of one body, or of one direction of a connection. If it is dropped, that was cancelled.
pub struct Tap {
    log: Log,
    number: u64,
    ending: Ending,
}

pub struct Writer(JoinHandle<(Option<PathBuf>, bool)>);

impl Log {
    pub fn start(file: LogFile) -> (Self, Writer) {
        let (messages, receiver) = crossbeam_channel::unbounded();
        let run = RandomState::new().hash_one(std::process::id()) >> 16;
        let shared = Arc::new(Shared { run, count: 0.into(), waiting_bytes: 0.into() });
        let log = Self { messages, shared: shared.clone() };
        (log, Writer(std::thread::spawn(move || write_all(&receiver, &shared, file))))
    }

    fn next_number(&self) -> u64 {
        self.shared.count.fetch_add(1, Relaxed) + 1
    }

    /// An ID for an exchange or a connection.
    pub fn next_id(&self) -> String {
        format!("{:012x}-{}", self.shared.run, self.next_number())
    }

    pub fn tap(&self, stream: Stream) -> Tap {
        let tap = Tap { log: self.clone(), number: self.next_number(), ending: Ending::Cancelled };
        tap.send(Message::Open(Box::new(stream)));
        tap
    }
}

impl Tap {
    fn send(&self, message: Message) {
        _ = self.log.messages.send((self.number, Timestamp::now(), message));
    }

    pub fn add(&self, bytes: Bytes) {
        let waiting = &self.log.shared.waiting_bytes;
        if waiting.load(Relaxed) > MAX_WAITING_BYTES {
            return self.send(Message::Gap);
        }
        waiting.fetch_add(bytes.len(), Relaxed);
        self.send(Message::Bytes(bytes));
    }

    pub fn finish(mut self, error: Option<String>) {
        self.ending = error.map_or(Ending::Done, Ending::Failed);
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        let ending = std::mem::replace(&mut self.ending, Ending::Done);
        self.send(Message::End(ending));
    }
}

impl Writer {
    /// Writes what is waiting. Returns the log's path if there is a log, and whether any payload passed.
    pub fn finish(self, log: &Log) -> (Option<PathBuf>, bool) {
        _ = log.messages.send((0, Timestamp::now(), Message::Stop));
        self.0.join().unwrap_or_default()
    }
}

fn write_all(
    messages: &Receiver<(u64, Timestamp, Message)>,
    shared: &Shared,
    mut file: LogFile,
) -> (Option<PathBuf>, bool) {
    let mut open: HashMap<u64, Splitter> = HashMap::new();
    for (number, time, message) in messages {
        file.time = time;
        match message {
            Message::Open(stream) => _ = open.insert(number, Splitter::new(*stream, &mut file)),
            Message::Bytes(bytes) => {
                shared.waiting_bytes.fetch_sub(bytes.len(), Relaxed);
                open.get_mut(&number).into_iter().for_each(|splitter| splitter.add(&bytes, &mut file));
            }
            Message::Gap => open
                .get_mut(&number)
                .into_iter()
                .for_each(|splitter| splitter.give_up("the log could not be written fast enough", &mut file)),
            Message::End(ending) => {
                open.remove(&number).into_iter().for_each(|splitter| splitter.finish(&ending, &mut file))
            }
            Message::Stop => break,
        }
        file.flush();
    }
    open.into_values().for_each(|splitter| splitter.finish(&Ending::Done, &mut file));
    file.close()
}
