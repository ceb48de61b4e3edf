//! Undoes a `Content-Encoding` piece by piece, for the log's copy alone.

use std::io::{self, Write};
use std::sync::Arc;

use flate2::write::{MultiGzDecoder, ZlibDecoder};
use parking_lot::Mutex;

use super::payloads::MAX_PAYLOAD;

/// What a decoder has given and nobody has taken yet.
#[derive(Clone, Default)]
struct Output(Arc<Mutex<Vec<u8>>>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut output = self.0.lock();
        if output.len() > MAX_PAYLOAD { Err(io::ErrorKind::FileTooLarge.into()) } else { output.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Decompressor {
    /// `None` for an encoding that is not known.
    decoder: Option<Box<dyn Write>>,
    output: Output,
}

impl Decompressor {
    pub fn new(encoding: &str) -> Self {
        let (output, own) = (Output::default(), |decoder: Box<dyn Write>| Some(decoder));
        let decoder = match encoding {
            "" | "identity" => own(Box::new(output.clone())),
            "gzip" | "x-gzip" => own(Box::new(MultiGzDecoder::new(output.clone()))),
            "deflate" => own(Box::new(ZlibDecoder::new(output.clone()))),
            "br" => own(Box::new(brotli_decompressor::DecompressorWriter::new(output.clone(), 1 << 16))),
            "zstd" => zstd::stream::write::Decoder::new(output.clone()).ok().and_then(|decoder| own(Box::new(decoder))),
            _ => None,
        };
        Self { decoder, output }
    }

    /// Appends to `plain` all that the bytes so far can give.
    pub fn add(&mut self, bytes: &[u8], plain: &mut Vec<u8>) -> Result<(), &'static str> {
        let decoder = self.decoder.as_mut().ok_or("its Content-Encoding is not known")?;
        let outcome = decoder.write_all(bytes).and_then(|()| decoder.flush());
        plain.append(&mut self.output.0.lock());
        outcome.map_err(|_| "it is corrupt, or larger than 63 MiB once it is decompressed")
    }
}
