//! What the paths on a command line stand for.

use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::WalkDir;

use super::cassette::is_cassette;

pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// The folder that holds `path`, which is "." for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The files directly in a folder, by name. Hidden files and editors' backups are left out.
pub fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        files.extend(Some(entry?.path()).filter(|path| is_listed(path) && path.is_file()));
    }
    files.sort();
    Ok(files)
}

/// Whether a folder's listing shows this file or folder.
pub fn is_listed(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    !name.starts_with(['.', '#']) && !name.ends_with('~')
}

/// Whether a file in a folder is worth reading. Source code and notes have braces too, and would read as damage.
pub fn may_be_log(path: &Path) -> bool {
    const OTHER: &[&str] = &[
        "csv", "html", "ipynb", "js", "lock", "md", "mjs", "pdf", "png", "py", "pyc", "rs", "sh", "svg", "swp", "tmp",
        "toml", "ts",
    ];
    let ends_in = |endings: &[&str]| {
        path.extension().is_some_and(|own| endings.iter().any(|ending| own.eq_ignore_ascii_case(ending)))
    };
    // Other YAML is configuration. A file that cannot be opened stays in, so that it is reported.
    let is_other_yaml = || {
        let mut head = Vec::new();
        path.is_file()
            && fs::File::open(path).and_then(|file| file.take(1024).read_to_end(&mut head)).is_ok()
            && !is_cassette(&head)
    };
    !(ends_in(OTHER) || (ends_in(&["yaml", "yml"]) && is_other_yaml()))
}

/// What changes when a file is written to.
pub type Stamp = (u64, Option<SystemTime>);

pub fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.len(), metadata.modified().ok())
}

/// What a walk through a folder found.
#[derive(Default)]
pub struct Listing {
    /// Oldest first.
    pub files: Vec<(PathBuf, Metadata)>,
    pub unreadable: Vec<(PathBuf, io::Error)>,
}

/// The logs in a folder and in the folders under it. Links are followed, unless they lead back.
pub fn logs_in(folder: &Path) -> Listing {
    let mut listing = Listing::default();
    for entry in WalkDir::new(folder)
        .follow_links(true)
        .into_iter()
        .filter_entry(|entry| entry.depth() == 0 || is_listed(entry.path()))
    {
        match entry {
            Ok(entry) if entry.file_type().is_dir() || !may_be_log(entry.path()) => {}
            Ok(entry) => match fs::metadata(entry.path()) {
                Ok(metadata) if metadata.is_file() => listing.files.push((entry.into_path(), metadata)),
                Ok(_) => {}
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => listing.unreadable.push((entry.into_path(), error)),
            },
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                // A file may be deleted during the walk, but a link that leads nowhere stays.
                let error = error.into_io_error().filter(|error| {
                    error.kind() != io::ErrorKind::NotFound
                        || (path.is_symlink() && may_be_log(&path) && is_listed(&path))
                });
                listing.unreadable.extend(error.map(|error| (path, error)));
            }
        }
    }
    listing.files.sort_by(|a, b| (a.1.modified().ok(), &a.0).cmp(&(b.1.modified().ok(), &b.0)));
    listing.unreadable.sort_by(|a, b| a.0.cmp(&b.0));
    listing
}
