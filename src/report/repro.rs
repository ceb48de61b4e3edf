//! A small log as `repro` prints it, and as a bug report. Both are made from the small log alone, so they show nothing private.

use std::sync::Arc;

use super::ci::markdown::{code, fence_for};
use super::{Paint, check};
use crate::engine::{Tuning, load_text};
use crate::gate::Reason;
use crate::overrides::SchemaOverrides;
use crate::review::repro;
use crate::store::RowView;
use crate::text::visible;

pub struct Repro {
    pub log: String,
    pub bug_report: String,
    /// Whether `check` gives the same failures on the small log. A stand-in can change them.
    pub is_faithful: bool,
}

impl Repro {
    pub fn of(row: RowView, with_context: bool) -> Self {
        const NAME: &str = "repro.jsonl";
        let log: String = repro::log(row, with_context).lines().map(|line| visible(line).into_owned() + "\n").collect();
        let formats = row.store.overrides().asserts_formats();
        let overrides = SchemaOverrides::load(Vec::new(), formats).unwrap_or_default();
        let shared = load_text(&[(NAME, log.as_bytes())], Arc::new(overrides), Tuning::default());
        let store = shared.read();
        let copy = store.rows().rfind(|copy| !copy.status().is_notice()).filter(|copy| copy.status().is_failed());
        let mut explanation = String::new();
        copy.into_iter().for_each(|copy| check::failed_row(copy, Paint { enabled: false }, &mut explanation));
        let block =
            |language: &str, text: &str| format!("{0}{language}\n{1}\n{0}", fence_for(text, 3), text.trim_end());
        let bug_report = format!(
            "### {} fails its schema\n\nModel: {}\n\n{}\n\nTo see it, save this as `{NAME}` and run `driftgate check {NAME}`.\n\n{}\n",
            code(row.name()),
            code(row.model().unwrap_or("unknown")),
            block("text", &explanation),
            block("json", &log),
        );
        Self { is_faithful: copy.is_some_and(|copy| reasons(copy) == reasons(row)), log, bug_report }
    }
}

fn reasons(row: RowView<'_>) -> Vec<(&str, Reason)> {
    row.verdict().failures.iter().map(|failure| (&*failure.path, failure.reason)).collect()
}
