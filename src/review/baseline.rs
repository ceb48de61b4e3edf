//! The baseline file: the groups and rates that a project accepts for now.

use anyhow::{Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use super::compare::{GroupCounts, ToolCounts};
use super::groups::GroupName;
use super::rates::Rate;

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct File {
    version: u64,
    tools: Vec<ToolEntry>,
}

#[derive(Serialize, Deserialize)]
struct ToolEntry {
    check: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    server: Option<String>,
    /// Its rows that passed or failed.
    rows: usize,
    unchecked: usize,
    groups: Vec<GroupEntry>,
}

#[derive(Serialize, Deserialize)]
struct GroupEntry {
    path: String,
    cause: String,
    count: usize,
    breaches: usize,
}

pub fn to_text(counts: &GroupCounts) -> Result<String> {
    let entry = |((check, server), tool): (&(String, Option<String>), &ToolCounts)| {
        let own = counts.groups.iter().filter(|(name, _)| (&name.check, &name.server) == (check, server));
        let groups = own.map(|(name, rate)| GroupEntry {
            path: name.path.clone(),
            cause: name.kind.clone(),
            count: rate.count,
            breaches: rate.breaches,
        });
        let (check, server) = (check.clone(), server.clone());
        ToolEntry { check, server, rows: tool.checked, unchecked: tool.unchecked, groups: groups.collect() }
    };
    Ok(serde_json::to_string_pretty(&File { version: VERSION, tools: counts.tools.iter().map(entry).collect() })?
        + "\n")
}

pub fn parse(text: &str) -> Result<GroupCounts> {
    const ADVICE: &str = "Restore it from version control, or write it again with --write-baseline";
    let damaged = |error: serde_json::Error| anyhow!("this is not a whole baseline: {error}. {ADVICE}");
    // A later version may have any other shape.
    let version = serde_json::from_str::<serde_json::Value>(text).map_err(damaged)?["version"].as_u64();
    if let Some(newer) = version.filter(|version| *version > VERSION) {
        bail!("this baseline has version {newer}, and this driftgate reads up to {VERSION}. Upgrade driftgate");
    }
    let mut counts = GroupCounts::default();
    for tool in serde_json::from_str::<File>(text).map_err(damaged)?.tools {
        for GroupEntry { path, cause, count, breaches } in tool.groups {
            ensure!(
                breaches <= count && count <= tool.rows && u32::try_from(tool.rows).is_ok(),
                "`{}` has inconsistent counts. {ADVICE}",
                tool.check
            );
            let name = GroupName { check: tool.check.clone(), server: tool.server.clone(), path, kind: cause };
            counts.groups.insert(name, Rate { count, rows: tool.rows, breaches });
        }
        counts.tools.insert((tool.check, tool.server), ToolCounts { checked: tool.rows, unchecked: tool.unchecked });
    }
    Ok(counts)
}
