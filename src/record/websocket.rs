//! Reads the messages in one direction of a WebSocket (RFC 6455), which may be compressed (RFC 7692).

use std::io::Write;

use flate2::write::DeflateDecoder;

use super::payloads::{MAX_PAYLOAD, TOO_LARGE};

const LAST_FRAME: u8 = 0x80;
const COMPRESSED: u8 = 0x40;
const CONTROL: u8 = 0x08;
const MASKED: u8 = 0x80;

#[derive(Default)]
pub struct Messages {
    /// The frames so far of the message that has not ended.
    message: Vec<u8>,
    is_compressed: bool,
    /// A message may refer to the ones before it.
    inflater: Option<DeflateDecoder<Vec<u8>>>,
}

impl Messages {
    /// Takes frames from the start of `bytes` until a message ends, or no whole frame is left.
    pub fn next(&mut self, bytes: &mut Vec<u8>) -> Result<Option<Vec<u8>>, &'static str> {
        while let Some((mask, payload)) = frame(bytes) {
            let flags = bytes[0];
            let unmasked = bytes[payload.clone()].iter().zip(mask.iter().cycle()).map(|(byte, mask)| byte ^ mask);
            if flags & CONTROL == 0 {
                self.message.extend(unmasked);
                self.is_compressed |= flags & COMPRESSED != 0;
            }
            bytes.drain(..payload.end);
            if self.message.len() > MAX_PAYLOAD {
                return Err(TOO_LARGE);
            }
            if flags & (LAST_FRAME | CONTROL) == LAST_FRAME {
                let message = std::mem::take(&mut self.message);
                return if std::mem::take(&mut self.is_compressed) {
                    self.inflate(&message).map(Some)
                } else {
                    Ok(Some(message))
                };
            }
        }
        Ok(None)
    }

    fn inflate(&mut self, message: &[u8]) -> Result<Vec<u8>, &'static str> {
        const LEFT_OUT_ENDING: &[u8] = &[0, 0, 0xff, 0xff];
        let inflater = self.inflater.get_or_insert_with(|| DeflateDecoder::new(Vec::new()));
        for piece in message.chunks(4096).chain([LEFT_OUT_ENDING]) {
            inflater.write_all(piece).and_then(|()| inflater.flush()).map_err(|_| "a compressed message is corrupt")?;
            if inflater.get_ref().len() > MAX_PAYLOAD {
                return Err(TOO_LARGE);
            }
        }
        Ok(std::mem::take(inflater.get_mut()))
    }
}

/// The first frame's mask and the place of its payload, if all of it is there.
fn frame(bytes: &[u8]) -> Option<([u8; 4], std::ops::Range<usize>)> {
    let second = *bytes.get(1)?;
    let (length, mut start) = match second & !MASKED {
        126 => (u16::from_be_bytes(*bytes[2..].first_chunk()?).into(), 4),
        127 => (usize::try_from(u64::from_be_bytes(*bytes[2..].first_chunk()?)).ok()?, 10),
        short => (usize::from(short), 2),
    };
    let mut mask = [0; 4];
    if second & MASKED != 0 {
        mask = *bytes[start..].first_chunk()?;
        start += 4;
    }
    Some((mask, start..start.checked_add(length).filter(|end| *end <= bytes.len())?))
}
