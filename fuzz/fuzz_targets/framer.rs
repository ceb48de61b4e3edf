//! Any bytes give the same frames whole as in pieces, and decode without a panic.
#![no_main]

use driftgate::engine::{Tuning, load_text};
use driftgate::formats::REPEATED_KEYS;
use driftgate::json::Memo;
use driftgate::source::{Frame, Framer, Scanner};

fn frames(input: &[u8], piece: usize, memo: Option<Memo>) -> Vec<(u32, String)> {
    let (mut framer, mut scanner) = (Framer::default(), Scanner { memo, ..Scanner::default() });
    let (mut found, mut carry, mut base) = (Vec::new(), Vec::new(), 0);
    for (bytes, end) in input.chunks(piece).map(|bytes| (bytes, false)).chain([(&[][..], true)]) {
        carry.extend_from_slice(bytes);
        let (used, lines) = framer.run(&carry, end, &mut scanner, &mut |line, frame| {
            let seen = match frame {
                Frame::Record { node, .. } => format!("{} {}", node.raw(), node.digest()),
                Frame::Text(text) => format!("{text:?}"),
                Frame::Damaged { .. } => "damaged".into(),
                Frame::ListOpen { .. } => "list".into(),
                Frame::ListClose => return,
            };
            found.push((base + line, seen));
        });
        carry.drain(..used);
        base += lines;
    }
    found
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let whole = frames(input, input.len().max(1), None);
    assert_eq!(whole, frames(input, 1 + input.len() % 13, Some(Memo::new(REPEATED_KEYS))));
    let tuning = Tuning { block_size: 1 << 16, workers: 1, ..Tuning::default() };
    let store = load_text(&[("log", input)], Default::default(), tuning);
    store.read().rows().for_each(|row| _ = row.findings().count());
});
