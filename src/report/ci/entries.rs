//! Makes a CI report's entries from groups, warnings and lint findings.

use super::locate::Locator;
use super::{Entry, Severity};
use crate::json::pointer;
use crate::report::{Selection, compare, notices};
use crate::review::catalogue::Catalogue;
use crate::review::compare::Comparison;
use crate::review::drift::Group;
use crate::review::groups::memberships;
use crate::schema::lint::Level;
use crate::store::{RowView, Status, Store};
use crate::text::{clip, counted, grouped};

/// `how_often` starts its message.
fn of_group(group: &Group, how_often: &str, store: &Store, locator: &mut Locator) -> Entry {
    let row = store.row(group.example);
    let membership = memberships(row).find(|membership| membership.key() == group.name.key());
    let breaches = match group.total.breaches {
        0 => String::new(),
        count => format!(", with {}", counted(count, "breach")),
    };
    let (source, example) = (&row.source().name, membership.map_or("", |membership| membership.message));
    let rule_path = membership.and_then(|membership| membership.failure.schema_path.as_deref()).unwrap_or_default();
    let in_schema = row.schema().and_then(|schema| locator.find(&schema, row.name(), rule_path));
    let (file, line) = in_schema.unwrap_or_else(|| (source.clone(), row.line()));
    Entry {
        rule: group.name.kind.clone(),
        severity: Severity::Error,
        subject: format!("{} at {}", clip(&group.name.label(), 120), clip(pointer::shown(&group.name.path), 200)),
        message: format!("{how_often}{breaches}. For example, at {source}:{}: {example}", row.line()),
        file,
        line,
    }
}

pub fn of_groups(groups: &[Group], store: &Store) -> Vec<Entry> {
    let mut locator = Locator::default();
    let how_often = |group: &Group| format!("{} of {}", grouped(group.total.count), counted(group.total.rows, "row"));
    groups.iter().map(|group| of_group(group, &how_often(group), store, &mut locator)).collect()
}

/// The groups that fail a comparison, and its `notes` on whole tools. `store` is that of its second side.
pub fn of_comparison(comparison: &Comparison, notes: &[String], store: &Store) -> Vec<Entry> {
    let mut locator = Locator::default();
    let entries = comparison.regressions().filter_map(|group| {
        let how_often = format!("{}: {}", group.regression?, compare::rate_change(group));
        Some(of_group(group.now?, &how_often, store, &mut locator))
    });
    let file = store.sources.iter().next().map(|source| source.name.clone()).unwrap_or_default();
    let note = |message: &String| Entry {
        rule: "tools".into(),
        severity: Severity::Warning,
        subject: String::new(),
        message: message.clone(),
        file: file.clone(),
        line: 1,
    };
    entries.chain(notes.iter().map(note)).collect()
}

/// The findings of rows that did not fail, unchecked calls, services' errors and damaged records.
pub fn of_warnings(selection: &Selection) -> Vec<Entry> {
    let entry = |row: RowView, notice: notices::Notice| {
        let more = if notice.count > 1 { format!(" ({} times)", grouped(notice.count)) } else { String::new() };
        Entry {
            rule: notice.code.into(),
            severity: Severity::Warning,
            subject: clip(&row.label(), 120).into(),
            message: notice.message + &more,
            file: row.source().name.clone(),
            line: row.line(),
        }
    };
    let damaged = notices::of_status(selection.store, Status::Damaged);
    let all = selection.findings().notices.iter().cloned().chain(damaged);
    let mut entries = Vec::new();
    selection.store.read_pairs(all.map(|notice| (notice.row, notice)), |row, notice| entries.push(entry(row, notice)));
    entries
}

pub fn of_lint(catalogue: &Catalogue) -> Vec<Entry> {
    let (mut locator, mut entries) = (Locator::default(), Vec::new());
    for schema in &catalogue.entries {
        for (finding, _) in &schema.findings {
            let in_file = locator.find(&schema.schema, &schema.owner.name, &finding.path);
            let (file, line) = in_file.unwrap_or_else(|| (schema.source().into(), schema.line().unwrap_or(1)));
            entries.push(Entry {
                rule: finding.rule.into(),
                severity: if finding.level == Level::Error { Severity::Error } else { Severity::Warning },
                subject: format!("{} at {}", schema.label(), pointer::shown(&finding.path)),
                message: format!("{}. To fix it: {}", finding.message, finding.fix),
                file,
                line,
            });
        }
    }
    entries.sort_by_key(|entry| entry.severity);
    entries
}
