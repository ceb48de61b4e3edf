//! Sets the groups of two runs side by side, and says which are worse.

use std::collections::BTreeMap;

use super::drift::{Drift, Group};
use super::groups::GroupName;
use super::rates::{Change, Rate, Trend};

/// A tool's name and its server.
pub type ToolName = (String, Option<String>);

/// All that a comparison needs of one run. It holds no value from the log.
#[derive(Clone, Debug, Default)]
pub struct GroupCounts {
    pub tools: BTreeMap<ToolName, ToolCounts>,
    /// A rate's `rows` are the tool's checked ones, so that losing a schema does not look like a cure.
    pub groups: BTreeMap<GroupName, Rate>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ToolCounts {
    pub checked: usize,
    pub unchecked: usize,
}

impl GroupCounts {
    pub fn of(drift: &Drift) -> Self {
        let tools = drift.tools.iter().map(|tool| {
            ((tool.check.clone(), tool.server.clone()), ToolCounts { checked: tool.checked, unchecked: tool.unchecked })
        });
        let mut tally = Self { tools: tools.collect(), groups: BTreeMap::new() };
        for group in &drift.groups {
            tally.groups.insert(group.name.clone(), Rate { rows: tally.checked_rows(&group.name), ..group.total });
        }
        tally
    }

    fn checked_rows(&self, group: &GroupName) -> usize {
        self.tools.get(&(group.check.clone(), group.server.clone())).map_or(0, |tool| tool.checked)
    }

    fn rate(&self, group: &GroupName) -> Rate {
        self.groups.get(group).copied().unwrap_or_else(|| Rate { rows: self.checked_rows(group), ..Rate::default() })
    }
}

/// What the two sides are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// Two samples of calls, so a difference may be chance.
    TwoRuns,
    /// The same, where the first also lists every group that is allowed.
    Baseline,
    /// The same calls under two schemas, so no difference is chance.
    TwoSchemas,
}

#[derive(Clone, Debug)]
pub struct ComparedGroup<'a> {
    pub name: GroupName,
    pub change: Change,
    /// `None` if no row has it any more.
    pub now: Option<&'a Group>,
    /// Why it fails the comparison, if it does.
    pub regression: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Comparison<'a> {
    pub basis: Basis,
    /// The worst first.
    pub groups: Vec<ComparedGroup<'a>>,
    /// Tools that were checked, and now have calls that are not.
    pub no_longer_checked: Vec<ToolName>,
    /// Tools whose calls are unchecked, and that the first side lacks.
    pub never_checked: Vec<ToolName>,
    /// Tools that were checked, and now have no calls.
    pub no_longer_called: Vec<ToolName>,
}

impl<'a> Comparison<'a> {
    pub fn new(before: &GroupCounts, drift: &'a Drift, basis: Basis) -> Self {
        let after = GroupCounts::of(drift);
        let mut present: BTreeMap<&GroupName, Option<&Group>> = before.groups.keys().map(|name| (name, None)).collect();
        present.extend(drift.groups.iter().map(|group| (&group.name, Some(group))));
        let compare = |(name, now): (&&GroupName, &Option<&'a Group>)| {
            let mut change = Change::new(before.rate(name), after.rate(name), present.len());
            if basis == Basis::TwoSchemas && change.trend != Trend::New {
                change.trend = match now.map_or(0, |group| group.newly_failing) {
                    0 if change.after.count < change.before.count => Trend::Better,
                    0 => Trend::Same,
                    _ => Trend::Worse,
                };
            }
            ComparedGroup { name: (*name).clone(), change, now: *now, regression: regression(&change, basis) }
        };
        let mut groups: Vec<_> = present.iter().map(compare).collect();
        groups.sort_by(|a, b| b.regression.is_some().cmp(&a.regression.is_some()).then(a.change.rank(&b.change)));

        let was = |name: &ToolName| before.tools.get(name).copied().unwrap_or_default();
        let with_unchecked = || after.tools.iter().filter(|(_, tool)| tool.unchecked > 0);
        let is_lost = |(name, tool): &(&ToolName, &ToolCounts)| {
            // An answer with no card schema is often an ordinary one, beside the cards.
            let is_partly_lost = was(name).unchecked == 0 && name.0 != "card";
            was(name).checked > 0 && (tool.checked == 0 || is_partly_lost)
        };
        let is_new = |name: &&ToolName| !before.tools.contains_key(*name) && name.0 != "card";
        let is_uncalled = |name: &&ToolName| was(name).checked > 0 && !after.tools.contains_key(*name);
        Self {
            basis,
            groups,
            no_longer_checked: with_unchecked().filter(is_lost).map(|(name, _)| name.clone()).collect(),
            never_checked: with_unchecked().map(|(name, _)| name).filter(is_new).cloned().collect(),
            no_longer_called: before.tools.keys().filter(is_uncalled).cloned().collect(),
        }
    }

    pub fn regressions(&self) -> impl Iterator<Item = &ComparedGroup<'a>> + Clone {
        self.groups.iter().filter(|group| group.regression.is_some())
    }
}

fn regression(change: &Change, basis: Basis) -> Option<&'static str> {
    match (basis, change.trend) {
        (Basis::Baseline, _) if change.before.count == 0 => Some("it is not in the baseline"),
        (Basis::TwoSchemas, Trend::Worse) => Some("calls that passed would now fail"),
        (_, Trend::Worse) => Some("its rate is significantly higher"),
        (_, Trend::New) => Some("its tool is new"),
        (Basis::TwoSchemas, _) => None,
        _ => change.has_first_breach().then_some("it has its first breach"),
    }
}
