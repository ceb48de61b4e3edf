//! Rotated, compressed and unreadable files, on which the inspector and `check` must agree.

use std::io::Write;

use crate::following::{Following, calls};
use crate::support::*;

fn checked_ids(folder: &Folder) -> String {
    let rows = folder.run("check . --format jsonl").json();
    rows.iter().map(|row| row["call_id"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
#[cfg(unix)]
fn no_way_of_rotating_doubles_a_call() {
    type Step = fn(&Folder);
    let scenarios: [&[Step]; 4] = [
        &[
            |folder| folder.rename("app.jsonl", "app-2027-01-02.jsonl"),
            |folder| _ = folder.write("app.jsonl", calls(3..=3)),
            |folder| _ = folder.write("app-2027-01-02.jsonl.gz", gzip(calls(1..=2).as_bytes())),
            |folder| std::fs::remove_file(folder.path("app-2027-01-02.jsonl")).unwrap(),
        ],
        &[
            |folder| _ = folder.write("app.1.jsonl", calls(1..=2)),
            |folder| _ = folder.write("app.jsonl", ""),
            |folder| folder.append("app.jsonl", calls(3..=3)),
        ],
        &[|folder| _ = folder.write("tmp81x", calls(1..=3)), |folder| folder.rename("tmp81x", "app.jsonl")],
        &[
            |folder| std::os::unix::fs::symlink("app.jsonl", folder.path("latest.jsonl")).unwrap(),
            |folder| folder.append("app.jsonl", calls(3..=3)),
        ],
    ];
    for (number, steps) in scenarios.into_iter().enumerate() {
        for looks_between_steps in [true, false] {
            let folder = Folder::new();
            let mut following = Following::start(folder.write("app.jsonl", calls(1..=2)).path(""));
            for step in steps {
                step(&folder);
                if looks_between_steps {
                    following.look();
                }
            }
            assert_eq!([following.look(), checked_ids(&folder)], ["1 2 3"; 2], "{number} {looks_between_steps}");
        }
    }
}

#[test]
fn a_compressed_log_is_followed_flush_by_flush() {
    let folder = Folder::new();
    let create = |name| std::fs::File::create(folder.path(name)).unwrap();
    let mut long = zstd::Encoder::new(create("c.zst"), 1).unwrap();
    long.window_log(31).unwrap();
    let writers: [(&str, Box<dyn Write>); 3] = [
        ("a.gz", Box::new(flate2::write::GzEncoder::new(create("a.gz"), flate2::Compression::fast()))),
        ("b.zst", Box::new(zstd::Encoder::new(create("b.zst"), 1).unwrap())),
        ("c.zst", Box::new(long)),
    ];
    for (name, mut writer) in writers {
        let mut following = Following::start(folder.path(name));
        for (id, wanted) in [(1, "1"), (2, "1 2"), (3, "1 2 3")] {
            writer.write_all(calls(id..=id).as_bytes()).and_then(|()| writer.flush()).unwrap();
            assert_eq!(following.look(), wanted, "{name}");
        }
        let run = folder.run(&format!("check {name} --format jsonl"));
        assert!(run.json().len() == 3 && run.err.contains("damaged"), "{name}: {}", run.err);
    }
}

#[test]
fn a_bad_checksum_is_never_green() {
    let log = lines(&[tool(), call(1, good())]);
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.include_checksum(true).and_then(|()| encoder.write_all(log.as_bytes())).unwrap();
    for (mut bytes, from_end) in [(encoder.finish().unwrap(), 1), (gzip(log.as_bytes()), 6)] {
        let folder = Folder::new();
        assert_eq!(folder.write("log", &bytes).run("check log").status, 0);
        let place = bytes.len() - from_end;
        bytes[place] ^= 1;
        let run = folder.write("log", &bytes).run("check log");
        assert!(run.status >= 2 && run.err.contains("checksum"), "{}", run.err);
    }
}

#[test]
#[cfg(unix)]
fn a_path_that_cannot_be_read_is_named_and_the_rest_is_read() {
    let folder = Folder::new();
    std::os::unix::fs::symlink("gone", folder.write("b", lines(&[tool(), call(1, good())])).path("a.jsonl")).unwrap();
    let run = folder.run("check .");
    assert!(run.status == 2 && run.err.contains("a.jsonl") && run.out.contains("1 pass"), "{}{}", run.out, run.err);
    assert!(!run.out.contains("passed"), "{}", run.out);
    let mut following = Following::start(folder.path(""));
    folder.append("b", lines(&[call(2, good())]));
    assert_eq!(following.look(), "damaged 1 2");
    folder.write("gone", calls(3..=3));
    assert_eq!(following.look(), "1 2 3");
}

#[test]
fn a_log_whose_folder_does_not_exist_yet_is_waited_for() {
    let folder = Folder::new();
    let mut following = Following::start(folder.path("a/b/log"));
    folder.write("a/b/log", calls(1..=1));
    assert_eq!(following.look(), "1");
}

#[test]
fn a_binary_file_is_no_log() {
    let database = [b"SQLite format 3\0\x10\0\x01\x01\0@  \0\0\0\x02\n", lines(&[call(1, good())]).as_bytes()].concat();
    let run = Folder::new().write("calls.db", database).run("check calls.db");
    assert!(run.status == 2 && run.err.contains("not a log") && !run.err.contains("iconv"), "{}", run.err);
}

#[test]
#[cfg(unix)]
fn a_link_to_a_folder_is_followed_once() {
    let folder = Folder::new();
    folder.write("logs/a", calls(1..=1)).write("other/b", calls(2..=2));
    for (target, link) in [("../other", "logs/one"), ("../other", "logs/two"), (".", "logs/loop")] {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
    }
    let run = folder.run("check logs --format jsonl");
    assert_eq!((run.status, run.json().len()), (3, 2), "{}", run.err);
}

#[test]
fn a_connection_goes_on_after_copy_and_truncate() {
    let (folder, log) = (Folder::new(), read("samples/apis/mcp.jsonl"));
    let (list, rest) = log.split_at(log[..log.find("tools/call").unwrap()].rfind('\n').unwrap() + 1);
    let mut following = Following::start(folder.write("app.jsonl", list).path(""));
    for (name, text) in [("app.jsonl.1", list), ("app.jsonl", ""), ("app.jsonl", rest)] {
        folder.write(name, text);
        following.look();
    }
    assert_eq!(outline(&following.store.read()), outline(&load(&log).read()));
}
