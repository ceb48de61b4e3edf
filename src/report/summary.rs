//! The totals of a run, its exit status, and what it says on standard error.

use super::{Paint, Selection};
use crate::overrides::Entry;
use crate::schema::Role;
use crate::session::{Status, Store};
use crate::text::{counted, did_you_mean, grouped};

#[derive(Clone, Copy, Debug, Default)]
struct Counts {
    pass: usize,
    fail: usize,
    unchecked: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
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

impl Summary {
    pub fn of(selection: &Selection) -> Self {
        let store = selection.store;
        let skipped = store
            .sources
            .iter()
            .fold((0, 0), |sum, source| (sum.0 + source.tally.text_lines, sum.1 + source.tally.unknown));
        let mut summary = Self { damaged: store.count(Status::Damaged), skipped, ..Self::default() };
        let mut selected = 0;
        for row in selection.rows() {
            let counts = if row.is_card() { &mut summary.cards } else { &mut summary.calls };
            *match row.status() {
                Status::Pass => &mut counts.pass,
                Status::Fail | Status::Breach => &mut counts.fail,
                Status::Answer => &mut summary.answers,
                _ => &mut counts.unchecked,
            } += 1;
            summary.breaches += usize::from(row.status() == Status::Breach);
            selected += 1;
        }
        summary.filtered = store.checks.iter().map(|check| check.rows.len()).sum::<usize>() - selected;
        summary
    }

    pub fn exit_status(&self, allow_unchecked: bool) -> u8 {
        let unchecked = self.calls.unchecked + self.cards.unchecked;
        match self.calls.pass + self.cards.pass {
            _ if self.calls.fail + self.cards.fail > 0 => 1,
            passed if passed == 0 || self.damaged > 0 || (unchecked > 0 && !allow_unchecked) => 3,
            _ => 0,
        }
    }

    pub fn lines(&self, allow_unchecked: bool, paint: Paint) -> String {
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
        let parts = [
            part(self.calls, "call"),
            count(self.breaches, "breach", ""),
            part(self.cards, "card"),
            count(self.answers, "answer", " with no card schema"),
            count(self.filtered, "row", " left out by the filter"),
            count(self.damaged, "damaged record", ""),
            count(self.skipped.0 as usize, "plain line", " skipped"),
            count(self.skipped.1 as usize, "unknown record", " skipped"),
        ];
        let verdict = match self.exit_status(allow_unchecked) {
            0 => paint.good("passed"),
            1 => paint.bad("failed"),
            _ if self.calls.pass + self.cards.pass == 0 => paint.warning("nothing was checked"),
            _ => paint.warning("incomplete"),
        };
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        if parts.is_empty() {
            format!("{verdict}: no calls and no answers\n")
        } else {
            format!("{verdict}: {}\n", parts.join(" · "))
        }
    }
}

/// Damaged records, logs that gave nothing, and schemas that no call used.
pub fn warnings(store: &Store, check_unused: bool) -> Vec<String> {
    let damaged = store.rows().filter(|row| row.status() == Status::Damaged).take(store.count(Status::Damaged));
    let mut lines: Vec<String> =
        damaged.map(|row| format!("{}:{}: damaged record: {}", row.source().name, row.line(), row.text())).collect();
    for source in &store.sources {
        match source.tally.hint {
            _ if source.tally.known == 0 => {
                lines.push(format!("{}: skipped, since it has no known record", source.name))
            }
            Some(hint) if source.damaged == 0 => {
                lines.push(format!("{}: a line was skipped: {}", source.name, hint.explanation()))
            }
            _ => {}
        }
    }
    lines.extend(store.spool_trouble().map(String::from));
    if check_unused {
        lines.extend(unused_schemas(store));
    }
    lines
}

fn unused_schemas(store: &Store) -> Vec<String> {
    let tools = || store.checks.iter().filter(|check| check.role != Role::Card);
    let is_used = |entry: &Entry| {
        tools().any(|check| {
            check.given.is_some_and(|given| std::ptr::eq(given, entry.schema))
                && entry.fits(check.role, &check.qualifier, &check.name)
        })
    };
    let unused = store.given.entries.iter().filter(|entry| !is_used(entry) && !store.given.is_part(entry));
    let warn = |entry: &Entry| {
        let file = entry.schema.file().unwrap_or("".as_ref()).display();
        let lacking = || tools().filter(|check| check.given.is_none()).map(|check| &*check.name);
        let nearest = lacking()
            .max_by(|a, b| strsim::jaro_winkler(a, &entry.name).total_cmp(&strsim::jaro_winkler(b, &entry.name)));
        let advice = match (did_you_mean(&entry.name, lacking()), nearest) {
            _ if let Some(check) = tools().find(|check| check.name == entry.name) => {
                match check.given.and_then(|given| given.file()) {
                    Some(winner) => format!(" {} wins over it.", winner.display()),
                    None if check.qualifier.is_empty() => " Its calls are to no MCP server, so leave out NAME=.".into(),
                    None => format!(" Its calls are to the server `{0}`: use --schema {0}={file}", check.qualifier),
                }
            }
            (_, None) => String::new(),
            (suggestion, Some(name)) if suggestion.is_empty() => format!(" The nearest tool is `{name}`."),
            (suggestion, _) => suggestion,
        };
        let binding = if entry.role.is_none() && nearest.is_some_and(|name| name != entry.name) {
            format!(" To bind it, use --schema NAME={file}")
        } else {
            String::new()
        };
        format!("{file}: no call used the schema for `{}`.{advice}{binding}", entry.name)
    };
    let card = store
        .given
        .card
        .filter(|_| !store.checks.iter().any(|check| check.role == Role::Card))
        .and_then(|card| card.file());
    unused
        .map(warn)
        .chain(card.map(|file| format!("{}: no final answer used the card's schema", file.display())))
        .collect()
}
