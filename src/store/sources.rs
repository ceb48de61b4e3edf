//! The files and pipes that were read.

use std::ops::{Index, IndexMut};
use std::path::PathBuf;

use super::{RowId, Text};
use crate::formats::event::RecordCounts;
use crate::ids::{IdVec, define_id};

define_id!(SourceId);
define_id! {
    /// A log: one source, or several that are its rotated parts.
    LogId
}
define_id!(PlaceId);

/// One file or pipe.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    /// Where its records can be read again. Without it, they are spooled.
    pub path: Option<PathBuf>,
    /// It was found in a folder, where not every file has to be a log.
    pub in_folder: bool,
    /// It is one call that a host wants validated, and no log.
    pub is_from_host: bool,
    pub log: LogId,
    pub counts: RecordCounts,
    pub damaged: usize,
    /// Why it could not be opened or listed.
    pub open_error: Option<String>,
    /// Its last record has begun and not ended.
    pub is_mid_record: bool,
    stretches: Vec<Stretch>,
}

/// Rows of one source that are all in time order, or all newest first.
#[derive(Clone, Copy, Debug)]
struct Stretch {
    first_row: RowId,
    is_page: bool,
    /// Signs of time order, less signs of the reverse.
    votes: i32,
}

/// How to read a record again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordPlace {
    InFile { offset: u64, length: u32, hash: u32 },
    Spooled(Text),
}

impl Source {
    /// Its name without its folders.
    pub fn file_name(&self) -> &str {
        self.name.rsplit(std::path::MAIN_SEPARATOR).next().unwrap_or_default()
    }

    /// Notes whether the rows from `next_row` on are in a page of items.
    #[inline]
    pub fn continue_at(&mut self, next_row: RowId, is_page: bool) {
        if self.stretches.last().is_none_or(|last| last.is_page != is_page) {
            self.stretches.push(Stretch { first_row: next_row, is_page, votes: 0 });
        }
    }

    /// Notes that a record came after what it follows in time, or before.
    #[inline]
    pub fn vote_on_order(&mut self, is_in_time_order: bool) {
        if let Some(stretch) = self.stretches.last_mut() {
            stretch.votes = stretch.votes.saturating_add(if is_in_time_order { 1 } else { -1 });
        }
    }

    pub fn is_in_page(&self) -> bool {
        self.stretches.last().is_some_and(|stretch| stretch.is_page)
    }

    /// If a row is among some that are listed newest first: the first row of those. A page is, unless it shows otherwise.
    pub fn reversed_from(&self, row: RowId) -> Option<RowId> {
        let stretch = self.stretches[..self.stretches.partition_point(|stretch| stretch.first_row <= row)].last()?;
        (stretch.votes < 0 || (stretch.is_page && stretch.votes == 0)).then_some(stretch.first_row)
    }
}

#[derive(Default)]
pub struct Sources {
    sources: IdVec<SourceId, Source>,
    places: IdVec<PlaceId, RecordPlace>,
}

impl Sources {
    pub fn add(&mut self, name: String, path: Option<PathBuf>, in_folder: bool, log: LogId) -> SourceId {
        let counts = RecordCounts::default();
        self.sources.push(Source {
            name,
            path,
            in_folder,
            is_from_host: false,
            log,
            counts,
            damaged: 0,
            open_error: None,
            is_mid_record: false,
            stretches: Vec::new(),
        })
    }

    pub fn len(&self) -> usize {
        self.sources.len()
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Source> + Clone {
        self.sources.iter()
    }

    pub fn ids(&self) -> impl Iterator<Item = SourceId> + Clone + use<> {
        self.sources.ids()
    }

    pub fn add_place(&mut self, place: RecordPlace) -> PlaceId {
        self.places.push(place)
    }

    pub fn place(&self, id: PlaceId) -> RecordPlace {
        self.places[id]
    }
}

impl Index<SourceId> for Sources {
    type Output = Source;

    #[inline]
    fn index(&self, id: SourceId) -> &Source {
        &self.sources[id]
    }
}

impl IndexMut<SourceId> for Sources {
    #[inline]
    fn index_mut(&mut self, id: SourceId) -> &mut Source {
        &mut self.sources[id]
    }
}
