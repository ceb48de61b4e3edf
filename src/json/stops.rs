//! Finds the bytes at which the plain text of a JSON string stops: quotes, backslashes and control characters.

use wide::u8x16;

const WINDOW: usize = 64;

/// Most strings are short, so one look at a window of bytes serves several.
#[derive(Clone, Copy)]
pub(super) struct Stops {
    window_start: usize,
    /// One bit for each byte of the window.
    bits: u64,
}

impl Stops {
    #[inline(always)]
    pub fn new(bytes: &[u8]) -> Self {
        Self { window_start: 0, bits: stops_in(bytes) }
    }

    /// The first stop from `at` on, or the end of the bytes. Each call must be on the same bytes.
    #[inline(always)]
    pub fn next(&mut self, bytes: &[u8], mut at: usize) -> usize {
        loop {
            let offset = at.wrapping_sub(self.window_start);
            if offset < WINDOW {
                match self.bits >> offset {
                    0 => at = self.window_start + WINDOW,
                    ahead => return at + ahead.trailing_zeros() as usize,
                }
            }
            self.window_start = at;
            self.bits = stops_in(&bytes[at..]);
        }
    }
}

/// Each place past the end counts as a stop.
#[inline(always)]
fn stops_in(bytes: &[u8]) -> u64 {
    bytes.first_chunk().map_or_else(|| stops_in_last(bytes), stops_in_window)
}

#[inline(never)]
fn stops_in_last(bytes: &[u8]) -> u64 {
    let mut padded = [0; WINDOW];
    padded[..bytes.len()].copy_from_slice(bytes);
    stops_in_window(&padded)
}

#[inline(always)]
fn stops_in_window(window: &[u8; WINDOW]) -> u64 {
    window.as_chunks().0.iter().enumerate().fold(0, |all, (place, chunk)| {
        let chunk = u8x16::from_array(*chunk);
        let control = chunk.min(u8x16::splat(0x1f)).simd_eq(chunk);
        let stops = chunk.simd_eq(u8x16::splat(b'"')) | chunk.simd_eq(u8x16::splat(b'\\')) | control;
        all | u64::from(stops.to_bitmask()) << (16 * place)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::json::tests::seeded())]

        #[test]
        fn it_finds_what_a_look_at_each_byte_does(text in r#"([a-zé]{0,70}["\\\n]?){0,5}"#, step in 1..80_usize) {
            let (bytes, mut stops) = (text.as_bytes(), Stops::new(text.as_bytes()));
            let mut at = 0;
            while at <= bytes.len() {
                let plain = bytes[at..].iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..=0x1f)).count();
                prop_assert_eq!(stops.next(bytes, at), at + plain);
                at += plain + step;
            }
        }
    }
}
