//! Which files are the rotated parts of one log, and in what order they were written.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

/// What a file's name says of its place in a log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartName {
    /// The name of the log's current file, which all of its parts share.
    pub log: PathBuf,
    date: String,
    number: Option<u32>,
    is_compressed: bool,
}

impl PartName {
    /// Reads names such as `app.log.1`, `app.1.jsonl`, `app.log-20270102` and `app-2027-01-02.jsonl.gz`.
    pub fn of(path: &Path) -> Self {
        static ROTATED: LazyLock<Regex> = LazyLock::new(|| {
            let date =
                r"(?:19|20)[0-9]{2}[-_.]?[01][0-9][-_.]?[0-3][0-9](?:[-_T ][0-9]{2}(?:[-_.:]?[0-9]{2,6}){0,3}Z?)?";
            let pattern = format!(r"^(.+?)(?:[-_.]({date}))?(?:\.([0-9]{{1,4}}|old))?(\.[A-Za-z]+)?$");
            Regex::new(&pattern).expect("the pattern is fixed and valid")
        });
        let full = path.file_name().unwrap_or_default().to_string_lossy();
        let name = [".gz", ".zst"].iter().find_map(|ending| full.strip_suffix(ending)).unwrap_or(&full);
        let is_compressed = name != full;
        // The pattern is slow, and a folder may hold very many names that plainly have no date and no number.
        let has_date = name.split(['-', '_', '.']).skip(1).any(|word| word.starts_with("19") || word.starts_with("20"));
        let has_number = name.split('.').skip(1).any(|word| word == "old" || word.parse::<u32>().is_ok());
        let may_be_rotated = has_date || has_number;
        let Some(found) = may_be_rotated.then(|| ROTATED.captures(name)).flatten() else {
            let log = if is_compressed { path.with_file_name(name) } else { path.into() };
            return Self { log, date: String::new(), number: None, is_compressed };
        };
        let group = |index| found.get(index).map_or("", |group| group.as_str());
        Self {
            log: path.with_file_name([group(1), group(4)].concat()),
            date: group(2).chars().filter(char::is_ascii_digit).collect(),
            number: found.get(3).map(|number| number.as_str().parse().unwrap_or(1)),
            is_compressed,
        }
    }

    pub fn is_current(&self) -> bool {
        self.date.is_empty() && self.number.is_none() && !self.is_compressed
    }

    /// Sorts the parts of one log oldest first. Rotation counts upward into the past.
    pub fn age(&self) -> impl Ord + use<> {
        (self.date.is_empty(), self.date.clone(), Reverse(self.number), !self.is_compressed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rotated_parts_share_a_log_and_sort_oldest_first() {
        let logs = [
            &["app.log-20270101.gz", "app.log-20270102", "app.log.10", "app.log.2.gz", "app.log.old", "app.log"][..],
            &["app-2027-01-02.jsonl.zst", "app.2027-01-03T10-00-00.jsonl", "app.1.jsonl", "app.jsonl"],
        ];
        for names in logs {
            let parts: Vec<_> = names.iter().map(|name| PartName::of(Path::new(name))).collect();
            assert!(parts.iter().all(|part| part.log == Path::new(names[names.len() - 1])), "{parts:?}");
            assert!(parts.is_sorted_by_key(PartName::age), "{parts:?}");
        }
    }

    #[test]
    fn numbered_runs_are_logs_of_their_own() {
        for name in
            ["run-1.jsonl", "run_2.jsonl", "7.jsonl", "2027-01-02.jsonl", "rollout-2027-01-02T10-00-00-ab12.jsonl"]
        {
            assert_eq!(PartName::of(Path::new(name)).log, Path::new(name));
        }
    }
}
