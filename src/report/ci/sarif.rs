//! SARIF 2.1.0, as GitHub's code scanning takes it.

use std::io;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Entry, plain};
use crate::report::{Out, json_line};

/// GitHub refuses a run with more. Errors come first.
const MAX_RESULTS: usize = 25_000;

pub fn write(entries: &[Entry], out: Out) -> io::Result<()> {
    let entries = &entries[..entries.len().min(MAX_RESULTS)];
    let mut rules: Vec<&str> = entries.iter().map(|entry| entry.rule.as_str()).collect();
    rules.sort_unstable();
    rules.dedup();
    let driver = json!({
        "name": "driftgate", "version": env!("CARGO_PKG_VERSION"), "rules": rules.into_iter().map(rule).collect::<Value>(),
    });
    let run = json!({ "tool": { "driver": driver }, "results": entries.iter().map(result).collect::<Value>() });
    json_line(
        out,
        &json!({ "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run] }),
    )
}

fn rule(id: &str) -> Value {
    json!({
        "id": id,
        "shortDescription": { "text": format!("driftgate: {id}") },
        "fullDescription": { "text": format!("driftgate reports `{id}` for a tool call, a final answer or a schema.") },
        "help": { "text": format!("Look up `{id}` in driftgate's manual, under causes and findings or under lint.") },
    })
}

fn result(entry: &Entry) -> Value {
    let text = plain(format!("{}: {}", entry.subject, entry.message).trim_start_matches(": "));
    // SARIF reads braces as placeholders, and square brackets as links.
    let text = text.replace('{', "{{").replace('}', "}}").replace('[', "\\[").replace(']', "\\]");
    let place =
        json!({ "artifactLocation": { "uri": uri(&entry.file) }, "region": { "startLine": entry.line.max(1) } });
    let fingerprint = format!("{:08x}", crc32(&format!("{} {}", entry.rule, entry.subject)));
    json!({
        "ruleId": entry.rule, "level": <&str>::from(entry.severity), "message": { "text": text },
        "locations": [{ "physicalLocation": place }],
        "partialFingerprints": { "primaryLocationLineHash": fingerprint },
    })
}

/// An alert keeps its identity across runs and releases only if this hash never changes.
fn crc32(text: &str) -> u32 {
    let mut sum = flate2::Crc::new();
    sum.update(text.as_bytes());
    sum.sum()
}

/// Relative to the working folder, which in CI is the repository's root.
fn uri(file: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let here = std::env::current_dir().unwrap_or_default();
    let relative = Path::new(file).strip_prefix(here).unwrap_or(Path::new(file)).to_string_lossy();
    utf8_percent_encode(relative.replace(std::path::MAIN_SEPARATOR, "/").trim_start_matches("./"), ESCAPED).to_string()
}
