//! Each way that a followed file can change.

use std::path::PathBuf;
use std::sync::Arc;

use driftgate::engine::{FileReader, Pipeline, Shared, Tuning};
use driftgate::formats::Keep;
use driftgate::source::follow::Follower;
use driftgate::source::watch::Changes;
use driftgate::store::{Retention, Store};
use serde_json::json;

use crate::support::*;

pub struct Following {
    pub store: Shared,
    follower: Follower<FileReader>,
}

impl Following {
    pub fn start(path: PathBuf) -> Self {
        let store: Shared =
            Arc::new(Store::new(given(), Retention { keeps_messages: true, text_bytes: 0, rows: 2 }).into());
        let pipeline = Pipeline::new(
            store.clone(),
            Arc::default(),
            Keep { places: true, records: false, details: true },
            Tuning::default(),
            || {},
        );
        let mut following = Self {
            follower: Follower::new(vec![path], FileReader { pipeline, progress: Arc::default() }, true),
            store,
        };
        following.look();
        following
    }

    /// Catches up, and returns each row's call ID, or its status if it has none.
    pub fn look(&mut self) -> String {
        self.look_at(Changes::everything())
    }

    /// Catches up as the watcher asks it to after a file was renamed to `path`.
    fn look_after_rename(&mut self, path: PathBuf) -> String {
        self.look_at(Changes { renamed_to: [path].into_iter().collect(), ..Changes::everything() })
    }

    fn look_at(&mut self, changes: Changes) -> String {
        self.follower.look(&changes, |_| {});
        let store = self.store.read();
        store.rows().map(|row| row.call_id().unwrap_or(row.status().word().into())).collect::<Vec<_>>().join(" ")
    }
}

/// MCP calls are each new, so only the follower can keep them from being doubled.
pub fn calls(ids: std::ops::RangeInclusive<u32>) -> String {
    lines(&ids.map(|id| json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "ship", "arguments": {"n": id}}})).collect::<Vec<_>>())
}

fn started() -> (Folder, Following) {
    let folder = Folder::new();
    let following = Following::start(folder.write("log", calls(1..=2)).path("log"));
    (folder, following)
}

#[test]
fn a_file_that_does_not_exist_yet_and_a_half_written_record() {
    let folder = Folder::new();
    let mut following = Following::start(folder.path("log"));
    let record = calls(1..=1);
    folder.append("log", &record[..30]);
    assert_eq!(following.look(), "");
    folder.append("log", record[30..].trim_end());
    assert_eq!(following.look(), "1");
}

#[test]
fn truncation_keeps_rows_whole() {
    let (folder, mut following) = started();
    folder.write("log", "");
    following.look();
    folder.append("log", calls(3..=3));
    assert_eq!(following.look(), "1 2 3");
    folder.write("log", calls(4..=9));
    assert_eq!(following.look(), "1 2 3 4 5 6 7 8 9");
    assert_eq!(following.store.read().row(0).text(), r#"{"n":1}"#);
    Screen::new(following.store, 100, 24, "default").keys("gr").find("The record is gone");
}

#[test]
fn truncation_in_a_record_reports_it() {
    let (folder, mut following) = started();
    folder.append("log", "{\"jsonrpc\":");
    following.look();
    folder.write("log", calls(3..=3));
    assert_eq!(following.look(), "1 2 damaged 3");
}

#[test]
fn rename_and_recreate_loses_nothing_even_twice_between_looks() {
    let (folder, mut following) = started();
    folder.append("log", calls(3..=3));
    folder.rename("log", "log.2");
    folder.write("log", calls(4..=4)).rename("log", "log.1");
    folder.write("log", calls(5..=5));
    assert_eq!(following.look(), "1 2 3 4 5");
    folder.append("log.2", calls(6..=6));
    assert_eq!(following.look(), "1 2 3 4 5 6");
    Screen::new(following.store, 100, 24, "default").keys("gr").find("\"jsonrpc\"");
}

#[test]
fn copy_and_truncate_goes_on_in_the_copy() {
    let (folder, mut following) = started();
    folder.write("log.1", calls(1..=3)).write("log", calls(4..=4));
    assert_eq!(following.look(), "1 2 3 4");
}

#[test]
fn a_copy_is_found_though_its_original_was_never_seen_with_anything_in_it() {
    let (folder, mut following) = started();
    folder.write("log", "");
    following.look();
    folder.write("log.2", calls(3..=4)).write("log", calls(5..=5)).write("log.1", calls(5..=5));
    assert_eq!(following.look(), "1 2 3 4 5");
    folder.append("log", calls(6..=6));
    assert_eq!(following.look(), "1 2 3 4 5 6");
}

#[test]
fn another_run_with_the_same_calls_is_no_copy() {
    let folder = Folder::new();
    let mut following = Following::start(folder.write("a", calls(1..=2)).path(""));
    folder.write("b", calls(1..=2));
    assert_eq!(following.look(), "1 2 1 2");
}

#[test]
fn copies_from_before_the_start_are_left_alone() {
    let folder = Folder::new();
    let mut following = Following::start(folder.write("log.1", calls(8..=9)).write("log", calls(1..=1)).path("log"));
    folder.rename("log.1", "log.2");
    folder.rename("log", "log.1");
    folder.write("log", calls(2..=2));
    assert_eq!(following.look(), "1 2");
}

#[test]
fn deletion_then_a_new_file() {
    let (folder, mut following) = started();
    folder.append("log", calls(3..=3));
    std::fs::remove_file(folder.path("log")).unwrap();
    assert_eq!(following.look(), "1 2 3");
    folder.write("log", calls(4..=4));
    assert_eq!(following.look(), "1 2 3 4");
}

#[test]
fn a_client_that_is_run_again_shows_its_calls_even_if_they_are_the_same() {
    let run = lines(&[session("s"), call(1, bad()), result(1, false)]);
    for log in [calls(1..=1), run] {
        let folder = Folder::new();
        let mut following = Following::start(folder.write("log", &log).path("log"));
        folder.write("log", "");
        following.look();
        folder.append("log", &log);
        assert_eq!(following.look(), "1 1");
        std::fs::remove_file(folder.path("log")).unwrap();
        folder.write("log", &log);
        assert_eq!(following.look(), "1 1 1");
    }
}

#[test]
fn a_rewrite_doubles_nothing() {
    let (folder, mut following) = started();
    folder.write("log", format!("[{}]", calls(1..=3).trim().replace('\n', ",")));
    assert_eq!(following.look(), "1 2 3");
    folder.write("next", calls(2..=4) + &calls(4..=4)).rename("next", "log");
    assert_eq!(following.look_after_rename(folder.path("log")), "1 2 3 4 4");
}

#[test]
fn compressed_and_wide_files_are_followed_too() {
    let folder = Folder::new();
    let mut following = Following::start(folder.path(""));
    folder.write("a.gz", gzip(calls(1..=1).as_bytes()));
    following.look();
    folder.write("b", utf16(&calls(2..=2)));
    following.look();
    folder.append("a.gz", gzip(calls(3..=3).as_bytes()));
    folder.append("b", &utf16(&calls(4..=4))[2..]);
    assert_eq!(following.look(), "1 2 3 4");
}

#[test]
fn a_folder_takes_new_files_and_knows_renamed_and_copied_ones() {
    let folder = Folder::new();
    let mut following = Following::start(folder.write("a", calls(1..=2)).path(""));
    folder.rename("a", "a.old");
    folder.write("a.gz", gzip(calls(1..=2).as_bytes())).write("b", calls(3..=3));
    assert_eq!(following.look(), "1 2 3");
    assert!(following.store.read().row(0).source().name.ends_with("a.old"));
}

#[test]
fn a_streamed_call_is_no_failure_while_it_arrives() {
    let (folder, log) = (Folder::new(), read("samples/apis/responses.jsonl"));
    let half = log.rfind("{\"type\":\"response.function_call_arguments.delta").unwrap();
    let mut following = Following::start(folder.write("log", &log[..half]).path("log"));
    assert_eq!(outline(&following.store.read())[1], "arriving lookup_order");
    folder.append("log", &log[half..]);
    following.look();
    assert_eq!(outline(&following.store.read())[1], "PASS lookup_order unknown");
}

#[test]
fn new_rows_take_the_cursor_only_from_the_last_row() {
    let (folder, mut following) = started();
    let mut screen = Screen::new(following.store.clone(), 100, 24, "default");
    for (keys, id, shown) in [("G", 3, "3 of 3"), ("k", 4, "2 of 4"), ("Gf", 5, "paused, 1 new"), ("f", 6, "6 of 6")] {
        screen.keys(keys);
        folder.append("log", calls(id..=id));
        following.look();
        screen.send(driftgate::tui::Message::Changed(0)).find(shown);
    }
}
