//! The totals of a run, its exit status, and what it says on standard error.

use super::{Paint, Selection};
use crate::overrides::{Entry, OverrideId, Purpose};
use crate::review::compare::Comparison;
use crate::store::{Status, Store};
use crate::text::{counted, did_you_mean, grouped};

#[derive(Clone, Copy, Debug, Default)]
struct Counts {
    pass: usize,
    fail: usize,
    unchecked: usize,
}

pub struct Summary<'a> {
    selection: &'a Selection<'a>,
    calls: Counts,
    cards: Counts,
    breaches: usize,
    /// Final answers with no card schema.
    answers: usize,
    damaged: usize,
    skipped: (u64, u64),
    /// Rows that the filter left out.
    filtered: usize,
}

impl<'a> Summary<'a> {
    pub fn of(selection: &'a Selection<'a>) -> Self {
        let store = selection.store;
        let skipped = store
            .sources
            .iter()
            .fold((0, 0), |sum, source| (sum.0 + source.counts.text_lines, sum.1 + source.counts.unknown));
        let by_status = selection.counts_by_status();
        let [calls, cards] = [false, true].map(|is_card| {
            let count = |status: Status| by_status.of(is_card, status);
            Counts {
                pass: count(Status::Pass),
                fail: count(Status::Fail) + count(Status::Breach),
                unchecked: count(Status::Unchecked) + count(Status::Arriving),
            }
        });
        Self {
            selection,
            calls,
            cards,
            breaches: by_status.total(Status::Breach),
            answers: by_status.total(Status::Answer),
            damaged: store.count(Status::Damaged),
            skipped,
            filtered: store.reported_rows() - by_status.reported(),
        }
    }

    pub fn exit_status(&self, allow_unchecked: bool) -> u8 {
        if self.calls.fail + self.cards.fail > 0 { 1 } else { self.status_apart_from_failures(allow_unchecked) }
    }

    /// 3 if the run is incomplete, or else 0.
    pub fn status_apart_from_failures(&self, allow_unchecked: bool) -> u8 {
        let has_unchecked = self.calls.unchecked + self.cards.unchecked > 0;
        if !self.has_checked() || self.damaged > 0 || (has_unchecked && !allow_unchecked) { 3 } else { 0 }
    }

    /// A baseline also excuses the unchecked calls of tools that had some when it was written.
    pub fn status_against(&self, baseline: &Comparison, allow_unchecked: bool) -> u8 {
        match baseline.regressions().next() {
            Some(_) => 1,
            None if !baseline.no_longer_checked.is_empty() => 3,
            None => self.status_apart_from_failures(allow_unchecked || baseline.never_checked.is_empty()),
        }
    }

    fn has_checked(&self) -> bool {
        self.calls.pass + self.calls.fail + self.cards.pass + self.cards.fail > 0
    }

    /// A run's last line. `notes` go at its end.
    pub fn line(&self, status: u8, notes: &[String], paint: Paint) -> String {
        let part = |counts: Counts, noun: &str| {
            let total = counts.pass + counts.fail + counts.unchecked;
            let parts = [(counts.pass, "pass"), (counts.fail, "fail"), (counts.unchecked, "unchecked")];
            let parts: Vec<_> = parts
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, word)| format!("{} {word}", grouped(*count)))
                .collect();
            (total > 0).then(|| format!("{}: {}", counted(total, noun), parts.join(", ")))
        };
        let count =
            |count: usize, noun: &str, after: &str| (count > 0).then(|| format!("{}{after}", counted(count, noun)));
        let findings: Vec<String> = self
            .selection
            .findings()
            .counts
            .iter()
            .map(|(code, count)| format!("{} {code}", grouped(*count)))
            .collect();
        let parts = [
            part(self.calls, "call"),
            count(self.breaches, "breach", ""),
            part(self.cards, "card"),
            count(self.answers, "answer", " with no card schema"),
            (!findings.is_empty()).then(|| format!("findings: {}", findings.join(", "))),
            count(self.filtered, "row", " left out by the filter"),
            count(self.damaged, "damaged record", ""),
            count(self.skipped.0 as usize, "plain line", " skipped"),
            count(self.skipped.1 as usize, "unknown record", " skipped"),
        ];
        let verdict =
            if self.has_checked() { verdict(status, paint) } else { paint.warning("nothing was checked").to_string() };
        let parts: Vec<String> = parts.into_iter().flatten().chain(notes.iter().cloned()).collect();
        if parts.is_empty() {
            format!("{verdict}: no calls and no answers\n")
        } else {
            format!("{verdict}: {}\n", parts.join(" · "))
        }
    }
}

/// An exit status in a word.
pub fn verdict(status: u8, paint: Paint) -> String {
    match status {
        0 => paint.good("passed"),
        1 => paint.bad("failed"),
        _ => paint.warning("incomplete"),
    }
    .to_string()
}

/// Damaged records, logs that gave nothing, and schemas that no call used.
pub fn warnings(store: &Store, check_unused: bool) -> Vec<String> {
    let mut lines = Vec::new();
    store.read_with_status(Status::Damaged, |row| {
        let damage = || format!("{}:{}: damaged record: {}", row.source().name, row.line(), row.text());
        lines.push(row.source().open_error.clone().unwrap_or_else(damage));
    });
    for source in store.sources.iter().filter(|source| source.open_error.is_none()) {
        match source.counts.hint {
            Some(hint) if source.counts.known == 0 => {
                lines.push(format!("{}: skipped: {}", source.name, hint.explanation()))
            }
            _ if source.counts.known == 0 => {
                lines.push(format!("{}: skipped, since it has no known record", source.name))
            }
            Some(hint) if source.damaged == 0 => {
                lines.push(format!("{}: a line was skipped: {}", source.name, hint.explanation()))
            }
            _ => {}
        }
    }
    lines.extend(store.advice_on_spans());
    lines.extend(store.temp_file_error().map(String::from));
    if check_unused {
        lines.extend(unused_schemas(store));
    }
    lines
}

fn unused_schemas(store: &Store) -> Vec<String> {
    let overrides = store.overrides();
    let is_used = |id: OverrideId| store.tools.iter().any(|tool| tool.schema_override == Some(id));
    let unused = overrides.tool_entries().filter(|(id, entry)| !is_used(*id) && !overrides.is_part(entry));
    let has_answers = || store.table().counts().cards() > 0;
    let card = overrides
        .card()
        .filter(|card| !is_used(*card) && !has_answers())
        .map(|card| overrides.entry(card).file.display());
    let card = card.map(|file| format!("{file}: no final answer used the card's schema"));
    unused.map(|(_, entry)| unused_schema(store, entry)).chain(card).collect()
}

fn unused_schema(store: &Store, entry: &Entry) -> String {
    let file = entry.file.display();
    let lacking = || store.tools.iter().filter(|tool| tool.schema_override.is_none()).map(|tool| &*tool.name);
    let nearest =
        lacking().max_by(|a, b| strsim::jaro_winkler(a, &entry.name).total_cmp(&strsim::jaro_winkler(b, &entry.name)));
    let namesake = store.tools.iter().find(|tool| tool.as_called().on_server().1 == entry.name);
    let advice = match (namesake, did_you_mean(&entry.name, lacking()), nearest) {
        (Some(tool), ..) => match (tool.schema_override, tool.server()) {
            (Some(winner), _) => format!(" {} wins over it.", store.overrides().entry(winner).file.display()),
            (None, None) => " Its calls are to no MCP server, so leave out NAME=.".into(),
            (None, Some(server)) if entry.purpose == Purpose::AnyTool => {
                return format!(
                    "{file}: no call used the schema for `{}`. It is on the server `{server}`: use --schema {}={file}",
                    entry.name, tool.name
                );
            }
            (None, Some(server)) => format!(" Its calls are to the server `{server}`: use --schema {server}={file}"),
        },
        (_, _, None) => String::new(),
        (_, suggestion, Some(name)) if suggestion.is_empty() => format!(" The nearest tool is `{name}`."),
        (_, suggestion, _) => suggestion,
    };
    let can_be_bound = entry.purpose == Purpose::AnyTool && nearest.is_some_and(|name| name != entry.name);
    let binding = if can_be_bound { format!(" To bind it, use --schema NAME={file}") } else { String::new() };
    format!("{file}: no call used the schema for `{}`.{advice}{binding}", entry.name)
}
