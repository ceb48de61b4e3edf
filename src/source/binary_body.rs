//! The text of an HTTP body that a recorder stored as base64.

use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::read::{MultiGzDecoder, ZlibDecoder};

use crate::json::Document;

const MAX_BYTES: u64 = 32 << 20;
const CORRUPT: &str = "a compressed body is corrupt";

/// It may be a JSON list of pieces, as Polly.js writes it. Audio, pictures and the like give an empty text.
pub fn text_of_base64(encoded: &str) -> Result<String, &'static str> {
    let mut bytes = Vec::new();
    for piece in encoded.split(['[', ']', '"', ',']) {
        let piece: String = piece.split_ascii_whitespace().collect();
        BASE64_STANDARD.decode_vec(piece, &mut bytes).map_err(|_| "a binary body is not base64")?;
    }
    let bytes = decompressed(bytes)?;
    if let Some(events) = aws_event_stream(&bytes) {
        return events;
    }
    let is_meant_as_text = [&b"{\""[..], b"{\n", b"data:", b"event:"].iter().any(|start| bytes.starts_with(start));
    String::from_utf8(bytes).or(if is_meant_as_text { Err("a body is not UTF-8") } else { Ok(String::new()) })
}

/// A header may name an encoding that the recorder has already undone, so the bytes decide.
fn decompressed(bytes: Vec<u8>) -> Result<Vec<u8>, &'static str> {
    let (decoder, is_certain): (Box<dyn Read>, bool) = match bytes[..] {
        [0x1f, 0x8b, ..] => (Box::new(MultiGzDecoder::new(&bytes[..])), true),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => (Box::new(zstd::Decoder::new(&bytes[..]).map_err(|_| CORRUPT)?), true),
        _ if str::from_utf8(&bytes).is_ok() => return Ok(bytes),
        [0x78, ..] => (Box::new(ZlibDecoder::new(&bytes[..])), false),
        _ => (Box::new(brotli_decompressor::Decompressor::new(&bytes[..], 4096)), false),
    };
    let mut plain = Vec::new();
    let outcome = { decoder }.take(MAX_BYTES).read_to_end(&mut plain);
    match outcome {
        Ok(length) if length as u64 == MAX_BYTES => Err("a compressed body passes the limit of 32 MiB"),
        Ok(length) if is_certain || length > 0 => Ok(plain),
        Err(_) if is_certain => Err(CORRUPT),
        _ => Ok(bytes),
    }
}

/// An AWS event stream, if this is one, as the JSON Lines that SDKs log: `{NAME: payload}`, or a model's own event.
pub fn aws_event_stream(bytes: &[u8]) -> Option<Result<String, &'static str>> {
    (bytes.starts_with(&[0, 0]) && memchr::memmem::find(&bytes[..bytes.len().min(256)], b":event-type").is_some())
        .then(|| aws_events(bytes).ok_or("a frame of an AWS event stream is cut short"))
}

fn aws_events(mut frames: &[u8]) -> Option<String> {
    let length_at = |bytes: &[u8], at: usize| Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let mut lines = String::new();
    while !frames.is_empty() {
        let (length, headers_end) = (length_at(frames, 0)?, 12 + length_at(frames, 4)?);
        let name = event_type(frames.get(12..headers_end)?).unwrap_or("exception");
        let payload = String::from_utf8_lossy(frames.get(headers_end..length.checked_sub(4)?)?);
        let inner = || BASE64_STANDARD.decode(&*Document::parse(&*payload).ok()?.root().get("bytes").str()).ok();
        match (name == "chunk").then(inner).flatten() {
            Some(event) => lines.extend([&String::from_utf8_lossy(&event), "\n"]),
            None => lines.extend(["{\"", name, "\":", &payload, "}\n"]),
        }
        frames = frames.get(length..)?;
    }
    Some(lines)
}

/// A header's name is followed by its type in one byte and its length in two.
fn event_type(headers: &[u8]) -> Option<&str> {
    const NAME: &[u8] = b":event-type";
    let value = headers.get(memchr::memmem::find(headers, NAME)? + NAME.len() + 1..)?;
    let (length, rest) = value.split_first_chunk()?;
    str::from_utf8(rest.get(..u16::from_be_bytes(*length).into())?).ok()
}
