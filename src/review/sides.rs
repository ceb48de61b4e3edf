//! The sides that `drift --by` sets beside each other.

use hashbrown::HashMap;

use crate::json::{Tape, digest_of_text};
use crate::schema::SchemaId;
use crate::store::RowView;
use crate::text::hash;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum By {
    Model,
    Day,
    Schema,
    File,
}

/// Numbers the sides in order of first appearance.
#[derive(Default)]
pub(super) struct Sides {
    by: Option<By>,
    /// `None` is the side of the rows for which the log does not say.
    names: Vec<Option<String>>,
    by_key: HashMap<u64, usize>,
    /// Each tool's definitions, in order.
    versions: HashMap<u64, Vec<u64>>,
    /// Equal for schemas that differ only in spacing and key order.
    digests: HashMap<SchemaId, u64>,
}

impl Sides {
    pub fn new(by: Option<By>) -> Self {
        Self { by, ..Self::default() }
    }

    pub fn of(&mut self, row: RowView) -> usize {
        match self.by {
            None => 0,
            Some(By::Model) => self.number(hash(row.model()), || row.model().map(String::from)),
            Some(By::File) => self.number(hash(&row.source().name), || Some(row.source().name.clone())),
            Some(By::Day) => {
                let day = row.time().map(|time| time.as_second().div_euclid(86_400));
                self.number(hash(day), || Some(row.time()?.strftime("%F").to_string()))
            }
            Some(By::Schema) => {
                let version = self.version_of(row);
                self.number(hash(version), || Some(format!("v{}", version? + 1)))
            }
        }
    }

    fn number(&mut self, key: u64, name: impl FnOnce() -> Option<String>) -> usize {
        *self.by_key.entry(key).or_insert_with(|| {
            self.names.push(name());
            self.names.len() - 1
        })
    }

    /// A model reads descriptions too, so a changed one makes a new version.
    fn version_of(&mut self, row: RowView) -> Option<usize> {
        let digest =
            |id: SchemaId| digest_of_text(&row.store.registry.get(id).document().to_string(), &mut Tape::default());
        let own = match row.logged_schema_id() {
            Some(id) => hash((*self.digests.entry(id).or_insert_with(|| digest(id)), row.description_hash())),
            None => row.schema_override()?.schema.fingerprint(),
        };
        let versions = self.versions.entry(hash((row.server(), row.name()))).or_default();
        Some(versions.iter().position(|known| *known == own).unwrap_or_else(|| {
            versions.push(own);
            versions.len() - 1
        }))
    }

    /// Each side's number and name, earliest first.
    pub fn in_order(&self) -> Vec<(usize, Option<&str>)> {
        let mut sides: Vec<_> = self.names.iter().map(Option::as_deref).enumerate().collect();
        if self.by == Some(By::Day) {
            sides.sort_by_key(|(_, day)| (day.is_none(), *day));
        }
        sides
    }

    pub fn nothing_to_compare(&self) -> Option<String> {
        let what = format!("{:?}", self.by?).to_lowercase();
        match &self.names.iter().flatten().collect::<Vec<_>>()[..] {
            [] => Some(format!("there is nothing to compare: the log gives no {what}")),
            [only] => Some(format!("there is nothing to compare: the only {what} is {only}")),
            _ => None,
        }
    }
}
