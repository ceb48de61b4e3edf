//! A schema on the first line and any text after it give a verdict, and a repair that is offered passes.
#![no_main]

use driftgate::gate::{Delivery, Expectation, Gate, Instance, Target, validate};
use driftgate::json::{Document, Tape};
use driftgate::schema::{Schema, lint};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((schema, text)) = input.split_once('\n') else { return };
    let Ok(document) = Document::parse(schema) else { return };
    let schema = Schema::from_log(document.root().to_value(), Default::default());
    lint::findings(&schema);
    let verdict_on = |text: &str| {
        let instance = Instance {
            text,
            target: Target::Arguments,
            may_be_wrapped: false,
            delivery: Delivery::Whole,
            formats: true,
        };
        validate(instance, Expectation::Schema(&schema), &mut Tape::default())
    };
    if let Some(repair) = verdict_on(text).repair {
        assert_eq!(verdict_on(&repair).gate, Gate::Pass, "{repair}");
    }
});
