//! The cause of a call to a tool that does not exist.

use super::likeness::{Difference, only_match, typos};
use super::{Cause, diagnose_repaired};
use crate::gate::CauseKind;
use crate::gate::KnownTools;
use crate::gate::Reason;
use crate::gate::{Failure, Instance, SchemaValidator, Verdict};
use crate::json::Node;
use crate::text::{clip, listed, words};

pub(in crate::gate) fn of_unknown_tool(instance: Instance, value: Node, name: &str, known: KnownTools) -> Verdict {
    let name = clip(name, 120);
    let mut seen = hashbrown::HashSet::new();
    let tools = listed(known.names.iter().filter(|name| seen.insert(*name)), "and");
    let rule = if known.names.is_empty() {
        "must not be sent: no tool is offered".into()
    } else {
        format!("must go to a tool that exists: {tools}")
    };
    let mut verdict = Verdict::failed(vec![Failure::new(
        String::new(),
        Reason::UnknownTool,
        format!("no tool named `{name}` was offered"),
        rule,
    )]);
    if let Some((place, difference)) = meant(&name, known.names) {
        let (tool, schema) = (known.names[place], (known.schema_of)(place));
        let message = format!("without {difference}, `{name}` is `{tool}`");
        let advice = format!("The tool's exact name is \"{tool}\".");
        verdict.causes.push(Cause {
            kind: CauseKind::ToolName,
            path: String::new(),
            message,
            advice,
            explains: vec![0],
        });
        if let Some(validator) = schema.as_deref().and_then(|schema| SchemaValidator::new(schema, instance).ok()) {
            diagnose_repaired(&mut verdict, validator, value);
        }
    }
    verdict
}

/// The one tool that the name was meant to be, and what stands in the way.
fn meant(name: &str, known: &[&str]) -> Option<(usize, &'static str)> {
    let is_name_part = |character: char| character.is_alphanumeric() || matches!(character, '_' | '-');
    let plain = |name: &str| words(name).concat();
    let is_prefixed = |long: &str, short: &str| {
        long.strip_suffix(short)
            .is_some_and(|prefix| prefix.ends_with(['.', ':', '/', '=', '>', ' ']) || prefix.ends_with("__"))
    };
    let is_marked = |tool: &str| {
        name == tool.repeat(2) || name.split(|character| !is_name_part(character)).any(|part| part == tool)
    };
    let tests: [Difference; 5] = [
        ("the prefix", &|tool| is_prefixed(name, tool)),
        ("the marker", &is_marked),
        ("its case and separators", &|tool| plain(name) == plain(tool)),
        ("the missing prefix", &|tool| is_prefixed(tool, name)),
        ("the typo", &|tool| {
            tool.len() > 4
                && typos(&plain(name), &plain(tool)).is_some_and(|typos| typos <= 1 + usize::from(tool.len() > 15))
        }),
    ];
    let (meant, difference) = only_match(&tests, known.iter().copied())?;
    Some((known.iter().position(|tool| *tool == meant)?, difference))
}
