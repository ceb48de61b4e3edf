//! The orders that the Drift view can list its groups in.

use std::cmp::Ordering;

use strum::IntoEnumIterator;

use crate::review::drift::Group;

/// Each is named as its column is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter, strum::IntoStaticStr)]
pub(super) enum SortKey {
    Count,
    Rate,
    Tool,
    Path,
    Cause,
    Breaches,
    Recovered,
    Change,
}

impl SortKey {
    /// Whether the table has its column.
    pub fn applies(self, is_split: bool) -> bool {
        self != if is_split { Self::Recovered } else { Self::Change }
    }

    /// The next key. After the last there is none.
    pub fn after(key: Option<Self>, is_split: bool) -> Option<Self> {
        Self::iter().skip(key.map_or(0, |key| key as usize + 1)).find(|key| key.applies(is_split))
    }

    /// Numbers go from the highest, and names in the order of the alphabet.
    fn compare(self, a: &Group, b: &Group) -> Ordering {
        let change = |group: &Group| group.change.map_or(0.0, |change| change.difference());
        match self {
            Self::Count => b.total.count.cmp(&a.total.count),
            Self::Rate => b.total.share().total_cmp(&a.total.share()),
            Self::Tool => a.name.label().cmp(&b.name.label()),
            Self::Path => a.name.path.cmp(&b.name.path),
            Self::Cause => a.name.kind.cmp(&b.name.kind),
            Self::Breaches => b.total.breaches.cmp(&a.total.breaches),
            Self::Recovered => b.recovered.cmp(&a.recovered),
            Self::Change => change(b).total_cmp(&change(a)),
        }
    }
}

/// The places of the groups, sorted. Equal ones keep their order.
pub(super) fn order(groups: &[Group], key: Option<SortKey>) -> Vec<usize> {
    let mut order: Vec<usize> = (0..groups.len()).collect();
    if let Some(key) = key {
        order.sort_by(|a, b| key.compare(&groups[*a], &groups[*b]));
    }
    order
}
