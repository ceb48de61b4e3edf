//! Turns a log's bytes into UTF-8 text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder, errors};

type Reader<'a> = Box<dyn Read + Send + 'a>;

const GZIP: &[u8] = &[0x1f, 0x8b];

fn is_zstd(head: &[u8]) -> bool {
    matches!(head, [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

/// Whether a log that starts with `head` is its own text, so that reading can resume at an offset.
pub fn is_appendable(head: &[u8]) -> bool {
    !head.starts_with(GZIP) && !is_zstd(head) && Encoding::for_bom(head).is_none_or(|(encoding, _)| encoding == UTF_8)
}

/// The text of a log: decompressed if it is gzip or zstd, and in the encoding of its byte-order mark.
pub fn decoded<'a>(mut raw: impl Read + Send + 'a) -> io::Result<Reader<'a>> {
    let mut head = Vec::new();
    raw.by_ref().take(4).read_to_end(&mut head)?;
    let whole = Cursor::new(head.clone()).chain(raw);
    let bytes: Reader = match &head {
        _ if is_appendable(&head) => return Ok(Box::new(whole)),
        _ if head.starts_with(GZIP) => Box::new(MultiGzDecoder::new(whole)),
        _ if is_zstd(&head) => Box::new(ZstdFrames { source: BufReader::new(whole), decoder: FrameDecoder::new() }),
        _ => Box::new(whole),
    };
    Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)))
}

/// Reads `length` bytes at `offset` of a log's text.
pub fn read_again(path: &Path, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut file = BufReader::new(File::open(path)?);
    let mut bytes = vec![0; length];
    if is_appendable(file.fill_buf()?) {
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut bytes)?;
    } else {
        let mut text = decoded(file)?;
        io::copy(&mut text.by_ref().take(offset), &mut io::sink())?;
        text.read_exact(&mut bytes)?;
    }
    Ok(bytes)
}

/// ruzstd's own reader stops after one frame, and an appended log has many.
struct ZstdFrames<R> {
    source: BufReader<R>,
    decoder: FrameDecoder,
}

impl<R: Read> Read for ZstdFrames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        use errors::{FrameDecoderError::ReadFrameHeaderError, ReadFrameHeaderError::SkipFrame};
        let broken = || io::Error::other("the zstd data is damaged");
        while self.decoder.can_collect() == 0 {
            if !self.decoder.is_finished() {
                self.decoder
                    .decode_blocks(&mut self.source, BlockDecodingStrategy::UptoBlocks(1))
                    .map_err(|_| broken())?;
            } else if self.source.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                match self.decoder.reset(&mut self.source) {
                    Err(ReadFrameHeaderError(SkipFrame { length, .. })) => {
                        _ = io::copy(&mut self.source.by_ref().take(length.into()), &mut io::sink())?
                    }
                    other => other.map_err(|_| broken())?,
                }
            }
        }
        self.decoder.read(buffer)
    }
}
