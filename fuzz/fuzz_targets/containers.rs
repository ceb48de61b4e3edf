//! Any bytes are read as a cassette, a compressed file or an encoded body without a panic.
#![no_main]

use std::io::Read;

use driftgate::source::{binary_body, decoded, lines_by_pointer};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(text) = decoded(input) {
        _ = text.take(1 << 22).read_to_end(&mut Vec::new());
    }
    _ = binary_body::aws_event_stream(input);
    if let Ok(text) = str::from_utf8(input) {
        _ = binary_body::text_of_base64(text);
        assert!(lines_by_pointer(text).values().all(|line| *line <= text.len() + 1));
    }
});
