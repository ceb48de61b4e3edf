//! What the paths on a command line stand for.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// The folder that holds `path`, which is "." for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The files directly in a folder, oldest first. Hidden files and editors' backups are left out.
pub fn files_in(folder: &Path) -> io::Result<Vec<(PathBuf, Metadata)>> {
    files_named(folder, is_plain_name)
}

/// Whether a file in a folder is worth reading. Source code and notes have braces too, and would read as damage.
fn may_be_log(path: &Path) -> bool {
    const OTHER: &[&str] = &[
        "csv", "html", "ipynb", "js", "lock", "md", "mjs", "pdf", "png", "py", "pyc", "rs", "sh", "svg", "swp", "toml",
        "ts", "yaml", "yml",
    ];
    !path.extension().is_some_and(|extension| OTHER.iter().any(|other| extension.eq_ignore_ascii_case(other)))
}

/// The logs in a folder and in the folders under it, oldest first. Links to folders are not followed.
pub fn logs_in(folder: &Path) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let mut logs: Vec<_> = files_in(folder)?.into_iter().filter(|(path, _)| may_be_log(path)).collect();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() && is_plain_name(&entry.file_name().to_string_lossy()) {
            logs.extend(logs_in(&entry.path())?);
        }
    }
    sort_oldest_first(&mut logs);
    Ok(logs)
}

fn is_plain_name(name: &str) -> bool {
    !name.starts_with(['.', '#']) && !name.ends_with('~')
}

fn sort_oldest_first(files: &mut [(PathBuf, Metadata)]) {
    files.sort_by(|a, b| (a.1.modified().ok(), &a.0).cmp(&(b.1.modified().ok(), &b.0)));
}

/// The files directly in a folder whose names `keep` accepts, oldest first.
pub fn files_named(folder: &Path, keep: impl Fn(&str) -> bool) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if keep(&entry.file_name().to_string_lossy())
            && let Ok(metadata) = fs::metadata(entry.path())
            && metadata.is_file()
        {
            files.push((entry.path(), metadata));
        }
    }
    sort_oldest_first(&mut files);
    Ok(files)
}

/// An I/O error in words, without the number that the system adds.
pub fn reason(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_lowercase()
}
