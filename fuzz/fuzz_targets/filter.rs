//! Any typed text is a filter or a mistake with a place in it, and so for a JSONPath. No text makes the
//! readers of times and baselines panic.
#![no_main]

use std::sync::LazyLock;

use driftgate::engine::{Shared, Tuning, load_text};
use driftgate::json::query::Query;
use driftgate::review::filter::Filter;
use driftgate::tui::DEMO;

static STORE: LazyLock<Shared> = LazyLock::new(|| load_text(DEMO, Default::default(), Tuning::default()));

libfuzzer_sys::fuzz_target!(|text: &str| {
    let store = STORE.read();
    match Filter::parse(text, 1_800_000_000_000) {
        Ok(filter) => {
            let matcher = filter.bind(&store);
            store.rows().for_each(|row| _ = matcher.matches(row));
        }
        Err(error) => assert!(error.at <= text.chars().count()),
    }
    _ = (driftgate::formats::parse_time(text), driftgate::review::baseline::parse(text));
    if let Err(error) = Query::parse(text) {
        assert!(error.at <= text.chars().count());
    }
});
