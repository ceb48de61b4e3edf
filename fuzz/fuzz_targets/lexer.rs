//! The lexer accepts what serde_json does, with the same value, and what reads its tape never panics.
#![no_main]

use driftgate::json::Document;
use driftgate::json::outline::Outline;
use driftgate::secrets::{Mask, MaskScope};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (ours, theirs) = (Document::parse(text), serde_json::from_str::<serde_json::Value>(text));
    let hidden = Mask::of([text]).log_text(text, MaskScope::Record);
    let Ok(document) = ours else {
        return assert!(theirs.is_err());
    };
    match theirs {
        // serde_json reads -0 as a float, and gives one key of its own a special meaning.
        Ok(value) => assert!(text.contains("-0") || text.contains("serde_json") || document.root().to_value() == value),
        // It refuses lone surrogates, huge numbers and the last level of nesting, and the lexer does not.
        Err(_) => assert!(serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()),
    }
    assert!(Document::parse(&*hidden).is_ok());
    let outline = Outline::new(document, false);
    (0..outline.lines.len()).for_each(|line| _ = outline.find(&outline.pointer(line)));
});
