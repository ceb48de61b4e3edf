//! Turns a log's bytes into UTF-8 text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::cassette::{CassetteReader, is_cassette};

pub type Reader<'a> = Box<dyn Read + Send + 'a>;

const GZIP: &[u8] = &[0x1f, 0x8b];
/// The largest window that `zstd --long` writes.
const ZSTD_WINDOW_LOG: u32 = 31;
/// [`decoded`] fails with this kind of error on a file that is not text.
pub const NOT_TEXT: io::ErrorKind = io::ErrorKind::Unsupported;

fn is_zstd(head: &[u8]) -> bool {
    matches!(head, [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

fn is_wide(head: &[u8]) -> bool {
    Encoding::for_bom(head).is_some_and(|(encoding, _)| encoding != UTF_8)
}

/// Whether a log that starts with `head` is its own text, so that reading can resume at an offset.
pub fn is_plain(head: &[u8]) -> bool {
    !head.starts_with(GZIP) && !is_zstd(head) && !is_wide(head) && !is_cassette(head)
}

/// Whether the first bytes are those of a database, an archive, a picture or the like.
fn is_binary(head: &[u8]) -> bool {
    // Truncating a file under its writer leaves zeros at its start.
    let start = &head[head.iter().take_while(|byte| **byte == 0).count()..];
    let first_line = start[..start.len().min(256)].split(|byte| *byte == b'\n').next().unwrap_or_default();
    // UTF-16 with no byte-order mark is text, and gets advice of its own.
    let may_be_text = first_line.get(1) == Some(&0) || matches!(first_line.first(), Some(b'{' | b'['));
    (first_line.iter().any(|byte| *byte < 7) && !may_be_text)
        || start.starts_with(b"\x89PNG")
        || start.starts_with(b"%PDF-")
}

/// The text of a log: decompressed if it is gzip or zstd, and in the encoding of its byte-order mark.
/// A cassette gives JSON Lines.
pub fn decoded<'a>(mut raw: impl Read + Send + 'a) -> io::Result<Reader<'a>> {
    let mut head = Vec::new();
    raw.by_ref().take(4).read_to_end(&mut head)?;
    let whole = Cursor::new(head.clone()).chain(raw);
    let bytes: Reader = if head.starts_with(GZIP) {
        Box::new(MultiGzDecoder::new(whole))
    } else if is_zstd(&head) {
        let mut decoder = zstd::Decoder::new(whole)?;
        decoder.window_log_max(ZSTD_WINDOW_LOG)?;
        Box::new(decoder)
    } else {
        Box::new(whole)
    };
    let (mut bytes, mut start) = (BufReader::new(bytes), Vec::new());
    // The first read gives only the bytes that were put back, and a second shows what follows them.
    for _ in 0..2 {
        match bytes.fill_buf().map(<[u8]>::to_vec) {
            Ok(more) => start.extend(more),
            Err(error) if start.is_empty() => return Err(error),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
            Err(error) => return Err(error),
        }
        bytes.consume(bytes.buffer().len());
        if start.len() > head.len() {
            break;
        }
    }
    let is_wide = is_wide(&start);
    let is_binary = is_binary(&start);
    let is_cassette = is_cassette(&start);
    let bytes = Cursor::new(start).chain(bytes);
    match is_wide {
        true => Ok(Box::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes))),
        false if is_binary => Err(io::Error::new(NOT_TEXT, "it is a binary file")),
        false if is_cassette => Ok(Box::new(CassetteReader::new(bytes))),
        false => Ok(Box::new(bytes)),
    }
}

/// Reads `length` bytes at `offset` of a log's text.
pub fn read_again(path: &Path, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut file = BufReader::new(File::open(path)?);
    let mut bytes = vec![0; length];
    if is_plain(file.fill_buf()?) {
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut bytes)?;
    } else {
        let mut text = decoded(file)?;
        io::copy(&mut text.by_ref().take(offset), &mut io::sink())?;
        text.read_exact(&mut bytes)?;
    }
    Ok(bytes)
}
