//! The files of one log, and which of them holds text that has not been read.
//!
//! Rotation renames, copies and compresses files, so text is known by its content. A file that starts
//! with all of a part's text continues that part, and one that is only the start of it is a copy.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::file::{FileId, OpenFile, ReadMark, Summarizing, TextSummary};
use super::{Consumer, PartStart, Shared};
use crate::source::paths::{Stamp, files_in, folder_of, stamp};
use crate::source::rotation::PartName;

/// A path where one of the log's files is, or may come to be.
struct Member {
    real: PathBuf,
    /// As the user would write it.
    shown: PathBuf,
    name: PartName,
    in_folder: bool,
    /// The file that was here when it was last dealt with.
    seen: Option<(FileId, Stamp)>,
}

impl Member {
    fn has_changed(&self) -> bool {
        let metadata = fs::metadata(&self.real).ok();
        metadata.map(|metadata| (FileId::of(&self.real, &metadata), stamp(&metadata))) != self.seen
    }
}

/// A stretch of text, and the file that it is being read from.
pub(super) struct Part<C: Consumer> {
    /// `None` once it has ended.
    state: Option<C::Part>,
    text: TextSummary,
    /// `None` once that file no longer holds the text.
    file: Option<FileId>,
    path: PathBuf,
    stamp: Option<Stamp>,
    mark: ReadMark,
    open: Option<OpenFile>,
}

pub(super) struct LogFiles<C: Consumer> {
    log: C::Log,
    index: usize,
    /// The real path of its current file.
    name: PathBuf,
    /// Oldest first.
    members: Vec<Member>,
    parts: Vec<Part<C>>,
    /// Files that hold nothing new, as long as they keep this stamp. With no stamp, they are left alone for good.
    ignored: HashMap<FileId, Option<Stamp>>,
}

impl<C: Consumer> LogFiles<C> {
    pub fn new(log: C::Log, index: usize, name: PathBuf) -> Self {
        Self { log, index, name, members: Vec::new(), parts: Vec::new(), ignored: HashMap::new() }
    }

    pub fn add(&mut self, real: PathBuf, shown: &Path, is_link: bool, in_folder: bool) {
        if let Some(known) = self.members.iter_mut().find(|member| member.real == real) {
            known.in_folder &= in_folder;
            if !is_link {
                known.shown = shown.into();
            }
            return;
        }
        // Most logs have one file, and spare room adds up in a folder of many logs.
        self.members.reserve_exact(1);
        self.members.push(Member { name: PartName::of(&real), real, shown: shown.into(), in_folder, seen: None });
        self.members.sort_by_cached_key(|member| member.name.age());
    }

    /// The other parts that are in the log's folder now.
    fn rotated_files(&self) -> Vec<PathBuf> {
        let files = files_in(folder_of(&self.name)).unwrap_or_default().into_iter();
        files.filter(|path| *path != self.name && PartName::of(path).log == self.name).collect()
    }

    fn add_rotated_files(&mut self) {
        let Some(folder) = self.members.last().map(|member| member.shown.clone()) else { return };
        for real in self.rotated_files() {
            let shown = folder.with_file_name(real.file_name().unwrap_or_default());
            self.add(real, &shown, true, true);
        }
    }

    /// The files at its paths that another log has read.
    pub fn files_of_other_logs(&self, shared: &Shared<C>) -> Vec<(FileId, PathBuf)> {
        let here = self.members.iter().filter_map(|member| Some((FileId::at(&member.real)?, member.real.clone())));
        here.filter(|(id, _)| shared.owners.get(id).is_some_and(|owner| *owner != self.index)).collect()
    }

    /// Hands over the part that is in this file, if the file is no longer where this log had it.
    pub fn give_up(&mut self, id: FileId) -> Option<Part<C>> {
        let is_there = |part: &Part<C>| FileId::at(&part.path) == Some(id);
        let place = self.parts.iter().position(|part| part.file == Some(id) && !is_there(part))?;
        Some(self.parts.remove(place))
    }

    /// Takes a part whose file was renamed to one of this log's paths.
    pub fn take_over(&mut self, shared: &mut Shared<C>, mut part: Part<C>, real: &Path) {
        if self.parts.iter().any(|own| own.path == real) {
            part.state.take().into_iter().for_each(|state| shared.consumer.retract(state));
        } else {
            self.parts.push(part);
        }
    }

    pub fn close_files(&mut self) {
        self.parts.iter_mut().for_each(|part| part.open = None);
    }

    pub fn finish(&mut self, shared: &mut Shared<C>) {
        // Taking the list frees it, which counts in a folder of many logs.
        let states = std::mem::take(&mut self.parts).into_iter().filter_map(|part| part.state);
        states.for_each(|state| shared.consumer.end(state, false));
        shared.consumer.close(self.log);
    }

    /// Reads whatever is new, and says whether there was any. `is_late` is false at the first look.
    pub fn catch_up(&mut self, shared: &mut Shared<C>, renamed: &HashSet<PathBuf>, is_late: bool) -> bool {
        let is_named_file = self.members.iter().any(|member| !member.in_folder);
        if !is_late && is_named_file && shared.keeps_following {
            // The user named one file, so the parts that were rotated before now are not wanted.
            for path in
                self.rotated_files().into_iter().filter(|path| self.members.iter().all(|member| member.real != *path))
            {
                self.ignored.extend(FileId::at(&path).map(|id| (id, None)));
            }
        }
        let mut has_read = (0..self.parts.len()).filter(|part| self.read_open_file(shared, *part)).count() > 0;
        // A part whose file was truncated may go on in a copy that was passed over while the file still had the text.
        if self.parts.iter().any(|part| part.file.is_none() && part.state.is_some()) {
            self.ignored.retain(|_, stamp| stamp.is_none());
            self.members.iter_mut().filter(|member| !member.name.is_current()).for_each(|member| member.seen = None);
        }
        let is_being_read = |member: &Member| {
            let id = FileId::at(&member.real);
            id.is_some() && self.parts.iter().any(|part| part.file == id)
        };
        // A rotation's copy must be read before the file that follows it, and its own event may not have come yet.
        let may_have_rotated = is_late
            && self
                .members
                .iter()
                .any(|member| member.name.is_current() && member.has_changed() && !is_being_read(member));
        // What the current file holds before the listing cannot have been copied away unseen.
        let head_before = may_have_rotated.then(|| head_at(&self.name));
        if may_have_rotated && (is_named_file || !self.parts.is_empty()) {
            self.add_rotated_files();
        }
        let mut follows_rotation = false;
        for place in 0..self.members.len() {
            let is_current = self.members[place].name.is_current();
            if is_current
                && head_before.as_ref().is_some_and(|head| head.is_empty() || !head_at(&self.name).starts_with(head))
            {
                continue;
            }
            let was_renamed_to = renamed.contains(&self.members[place].real);
            let outcome = self.visit(shared, place, was_renamed_to, follows_rotation);
            has_read |= matches!(outcome, Ok(true));
            follows_rotation |= matches!(outcome, Ok(true)) && !is_current;
            match outcome {
                Err(error) if error.kind() == io::ErrorKind::NotFound => self.members[place].seen = None,
                Err(error) => shared.report(&self.members[place].shown, &error),
                Ok(_) => {}
            }
        }
        // Text that no file holds any more is over, and nothing continues it.
        for state in self.parts.iter_mut().filter(|part| part.file.is_none()).filter_map(|part| part.state.take()) {
            shared.consumer.end(state, !follows_rotation);
        }
        self.members.retain(|member| member.seen.is_some() || !member.in_folder || member.real.exists());
        has_read
    }

    /// Reads on in a part's open file, wherever that is now.
    fn read_open_file(&mut self, shared: &mut Shared<C>, index: usize) -> bool {
        let file = self.parts[index].open.as_ref().map(|open| open.file.clone());
        file.is_some_and(|file| self.read_on(shared, index, file))
    }

    /// Reads what a part's file has gained. If it no longer starts with what was read, the part loses its file.
    fn read_on(&mut self, shared: &mut Shared<C>, index: usize, file: Arc<File>) -> bool {
        let part = &mut self.parts[index];
        let Some(now) = file.metadata().ok().map(|metadata| stamp(&metadata)).filter(|now| part.stamp != Some(*now))
        else {
            return false;
        };
        part.stamp = Some(now);
        // An edit in the middle may leave both ends as they were.
        let has_same_text =
            || open_text(&file).is_ok_and(|mut text| TextSummary::of(&mut text, part.text.length).is_same(&part.text));
        if !part.mark.fits(&file) || (now.0 == part.mark.offset() && !has_same_text()) {
            part.file = None;
            part.open = None;
            return false;
        }
        let open = part.open.take().map_or_else(|| OpenFile::resume(file, &part.mark, part.text.length), Ok);
        part.read(shared, open, true);
        true
    }

    /// Deals with the file at a member's path, and says whether it had new text or took over a part.
    fn visit(
        &mut self,
        shared: &mut Shared<C>,
        place: usize,
        was_renamed_to: bool,
        follows_rotation: bool,
    ) -> io::Result<bool> {
        let member = &mut self.members[place];
        if member.seen.is_some() && !member.has_changed() {
            return Ok(false);
        }
        // The name may lead to another file by now, so its identity is taken from the open one.
        let file = Arc::new(File::open(&member.real)?);
        let metadata = file.metadata()?;
        let (id, now) = (FileId::of(&member.real, &metadata), stamp(&metadata));
        member.seen = Some((id, now));
        let is_ignored = self.ignored.get(&id).is_some_and(|until| until.is_none_or(|stamp| stamp == now));
        if is_ignored || *shared.owners.entry(id).or_insert(self.index) != self.index {
            return Ok(false);
        }
        if let Some(index) = self.parts.iter().position(|part| part.file == Some(id)) {
            let has_moved = self.move_part(shared, index, place);
            let has_read = self.read_on(shared, index, file.clone());
            if self.parts[index].file.is_some() {
                return Ok(has_read || has_moved);
            }
        }
        let start = self.start_of(place, &file, &metadata, was_renamed_to, follows_rotation);
        self.read_new_file(shared, place, file, (id, now), start)
    }

    fn move_part(&mut self, shared: &mut Shared<C>, index: usize, place: usize) -> bool {
        let (part, member) = (&mut self.parts[index], &self.members[place]);
        let has_moved = part.path != member.real;
        if let (true, Some(state)) = (has_moved, &part.state) {
            shared.consumer.moved(state, &member.shown);
        }
        part.path = member.real.clone();
        has_moved
    }

    /// How a file's text relates to the text that was last at its path.
    fn start_of(
        &self,
        place: usize,
        file: &Arc<File>,
        metadata: &Metadata,
        was_renamed_to: bool,
        follows_rotation: bool,
    ) -> PartStart {
        let member = &self.members[place];
        let Some(before) = self.parts.iter().rfind(|part| part.path == member.real) else { return PartStart::Next };
        let old_file = before.open.as_ref().and_then(|open| open.file.metadata().ok());
        let is_document =
            || open_text(file).is_ok_and(|mut text| TextSummary::is_document(&TextSummary::head_of(&mut text)));
        match old_file {
            Some(old) if has_a_name(&old) => PartStart::Next,
            _ if was_renamed_to || !member.name.is_current() || is_document() => PartStart::Rewrite,
            Some(old) if was_made_before_removal(metadata, &old) => PartStart::Rewrite,
            _ if follows_rotation => PartStart::Next,
            _ => PartStart::NewRun,
        }
    }

    /// Reads a file that no part is being read from.
    fn read_new_file(
        &mut self,
        shared: &mut Shared<C>,
        place: usize,
        file: Arc<File>,
        (id, now): (FileId, Stamp),
        mut start: PartStart,
    ) -> io::Result<bool> {
        let (may_grow, progress) = (shared.keeps_following, shared.consumer.progress());
        let open = || OpenFile::from_start(file.clone(), may_grow, progress.clone());
        let real = self.members[place].real.clone();
        let head = if self.parts.is_empty() {
            Vec::new()
        } else {
            open_text(&file).map(|mut text| TextSummary::head_of(&mut text)).unwrap_or_default()
        };
        for index in (0..self.parts.len()).rev() {
            let part = &self.parts[index];
            let has_same_start = !head.is_empty()
                && part.text.length > 0
                && (head.starts_with(&part.text.head) || part.text.head.starts_with(&head));
            // A new run may write the very same bytes as the last one.
            let was_here = part.path == real && start != PartStart::Rewrite;
            if !has_same_start || was_here || (start == PartStart::NewRun && part.file.is_none()) {
                continue;
            }
            let mut text = open()?;
            let own = TextSummary::of(&mut text, part.text.length);
            if own.is_same(&part.text) && part.state.is_some() {
                return Ok(self.continue_part(shared, index, place, text, (id, now)));
            }
            let original = File::open(&part.path).ok().filter(|_| part.file.is_some() && part.path != real);
            let original = original.and_then(|file| open_text(&Arc::new(file)).ok());
            // With the original gone, only the records can tell what is a copy.
            if original.is_none() && !self.members[place].name.is_current() {
                start = PartStart::Rewrite;
            }
            let starts_with_it = |mut original| TextSummary::of(&mut original, own.length).is_same(&own);
            if own.length <= part.text.length && original.is_some_and(starts_with_it) {
                self.ignored.insert(id, Some(now));
                return Ok(false);
            }
        }
        let open = open();
        if open.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
            return Ok(false);
        }
        for part in self.parts.iter_mut().filter(|part| part.path == real && start != PartStart::Next) {
            part.file = None;
            part.open = None;
            part.state.take().into_iter().for_each(|state| shared.consumer.end(state, start == PartStart::NewRun));
        }
        self.parts.retain(|part| part.state.is_some());
        let member = &self.members[place];
        let state = Some(shared.consumer.begin(self.log, &member.shown, member.in_folder, start));
        let mut part = Part {
            state,
            text: TextSummary::default(),
            file: Some(id),
            path: real,
            stamp: Some(now),
            mark: ReadMark::default(),
            open: None,
        };
        part.read(shared, open, may_grow || self.members.len() > 1);
        self.parts.push(part);
        Ok(true)
    }

    /// A file starts with all of a part's text. The part goes on in it if it is longer, or is all that is left.
    fn continue_part(
        &mut self,
        shared: &mut Shared<C>,
        index: usize,
        place: usize,
        text: OpenFile,
        (id, now): (FileId, Stamp),
    ) -> bool {
        let part = &mut self.parts[index];
        let is_still_there = part.file.is_some() && FileId::at(&part.path) == part.file;
        let is_longer = || {
            open_text(&text.file).is_ok_and(|whole| {
                io::copy(&mut whole.take(part.text.length + 1), &mut io::sink())
                    .is_ok_and(|length| length > part.text.length)
            })
        };
        if is_still_there && !is_longer() {
            // It is looked at again if the part loses its own file.
            self.members[place].seen = Some((id, now));
            self.ignored.insert(id, Some(now));
            return true;
        }
        part.file = Some(id);
        part.stamp = Some(now);
        self.move_part(shared, index, place);
        self.parts[index].read(shared, Ok(text), true);
        true
    }
}

impl<C: Consumer> Part<C> {
    fn read(&mut self, shared: &mut Shared<C>, open: io::Result<OpenFile>, has_checksum: bool) {
        let Some(state) = &mut self.state else { return };
        match open {
            Ok(mut open) => {
                shared
                    .consumer
                    .read(state, Ok(&mut Summarizing { text: &mut open, summary: &mut self.text, has_checksum }));
                self.mark = open.mark();
                self.open = shared.keeps_following.then_some(open);
            }
            Err(error) => {
                shared.consumer.read(state, Err(error));
                self.state.take().into_iter().for_each(|state| shared.consumer.end(state, false));
            }
        }
    }
}

fn open_text(file: &Arc<File>) -> io::Result<OpenFile> {
    OpenFile::from_start(file.clone(), true, Arc::default())
}

fn head_at(path: &Path) -> Vec<u8> {
    let mut head = Vec::new();
    _ = File::open(path).and_then(|file| file.take(1024).read_to_end(&mut head));
    head
}

/// Whether an open file was only renamed, and not deleted.
#[cfg(unix)]
fn has_a_name(file: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(file) > 0
}

/// A file that was made before the old one was unlinked must have been renamed over it.
#[cfg(unix)]
fn was_made_before_removal(new: &Metadata, old: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    let removed = std::time::UNIX_EPOCH + std::time::Duration::new(old.ctime().max(0) as u64, old.ctime_nsec() as u32);
    new.created().is_ok_and(|made| made < removed)
}

#[cfg(not(unix))]
fn has_a_name(_: &Metadata) -> bool {
    true
}

#[cfg(not(unix))]
fn was_made_before_removal(_: &Metadata, _: &Metadata) -> bool {
    false
}
