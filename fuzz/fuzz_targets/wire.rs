//! Whatever bytes pass through the recorder, in pieces of any size, it cuts them into payloads without a panic.
#![no_main]

use std::cell::RefCell;
use std::path::Path;

use driftgate::record::file::LogFile;
use driftgate::record::payloads::{Ending, Framing, Splitter, Stream};

thread_local!(static LOG: RefCell<LogFile> = LogFile::open(Some(Path::new("/dev/null"))).into());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [framing, encoding, piece, body @ ..] = input else { return };
    let framings = [Framing::Whole("request"), Framing::Lines("event"), Framing::ServerSentEvents, Framing::WebSocket];
    let encodings = ["", "", "gzip", "deflate", "br", "zstd"];
    let stream = Stream {
        encoding: encodings[usize::from(*encoding) % encodings.len()].into(),
        ..Stream::plain(Default::default(), framings[usize::from(*framing) % framings.len()])
    };
    LOG.with_borrow_mut(|log| {
        let mut splitter = Splitter::new(stream, log);
        body.chunks(1 + usize::from(*piece)).for_each(|bytes| splitter.add(bytes, log));
        splitter.finish(&Ending::Done, log);
        log.flush();
    });
});
