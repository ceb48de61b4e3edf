//! The real binary in a real terminal.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use driftgate::text::grouped;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use serde_json::json;

use crate::support::*;

fn cells(count: u16) -> std::num::NonZero<u16> {
    count.try_into().unwrap()
}

struct Pty {
    master: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
    keys: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    raw: Vec<u8>,
}

impl Pty {
    /// Runs a shell command in which `$DG` is the binary.
    fn start(folder: &Folder, script: &str) -> Self {
        let pair = native_pty_system().openpty(PtySize { rows: 30, cols: 140, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new("sh");
        command.args(["-c", script]);
        command.cwd(folder.path(""));
        command.env("DG", BINARY);
        command.env_remove("DRIFTGATE_THEME");
        let (child, mut reader, (sender, output)) =
            (pair.slave.spawn_command(command).unwrap(), pair.master.try_clone_reader().unwrap(), channel());
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                _ = sender.send(buffer[..count].to_vec());
            }
        });
        Self {
            keys: pair.master.take_writer().unwrap(),
            master: pair.master,
            child,
            output,
            parser: vt100::Parser::new(cells(30), cells(140), 0),
            raw: Vec::new(),
        }
    }

    #[track_caller]
    fn wait_until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) -> &mut Self {
        let deadline = Instant::now() + Duration::from_secs(120);
        while !holds(self) {
            let Ok(bytes) = self.output.recv_timeout(deadline.saturating_duration_since(Instant::now())) else {
                panic!("never saw {what}:\n{}", self.parser.screen().contents());
            };
            self.parser.process(&bytes);
            self.raw.extend(bytes);
        }
        self
    }

    #[track_caller]
    fn see(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |pty| pty.parser.screen().contents().contains(text))
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits for the end, checks that the terminal is as it was, and returns the exit status.
    #[track_caller]
    fn finish(&mut self) -> u32 {
        self.wait_until("the terminal restored", |pty| {
            let screen = pty.parser.screen();
            !screen.alternate_screen()
                && !screen.hide_cursor()
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
        });
        let status = self.child.wait().unwrap().exit_code();
        assert!(format!("{:?}", self.master.get_termios().unwrap().local_flags).contains("ICANON"));
        status
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        _ = self.child.kill();
    }
}

#[test]
fn every_way_out_restores_the_terminal() {
    let folder = Folder::new();
    for key in ["q", "\x03"] {
        assert_eq!(Pty::start(&folder, "exec $DG --demo").see("1 breach").press(key).finish(), 0);
    }
    let mut pty = Pty::start(&folder, "exec $DG --demo");
    let id = pty.see("1 breach").child.process_id().unwrap();
    assert!(std::process::Command::new("sh").args(["-c", &format!("kill -TERM {id}")]).status().unwrap().success());
    assert_eq!(pty.finish(), 143);
    assert_eq!(
        Pty::start(folder.write("notes", "plain words\n"), "exec $DG notes").see("no known record in notes").finish(),
        2
    );
}

#[test]
fn a_panic_on_any_thread_restores_the_terminal() {
    // No input makes the binary panic, so this test runs itself in the terminal and does that.
    if std::env::var_os("PANIC_IN_TERMINAL").is_some() {
        let _screen = driftgate::tui::terminal::Screen::open().unwrap();
        _ = std::thread::spawn(|| panic!("on purpose")).join();
    }
    let own = std::env::current_exe().unwrap();
    let script =
        format!("PANIC_IN_TERMINAL=1 RUST_BACKTRACE=0 exec '{}' --nocapture a_panic_on_any_thread", own.display());
    let mut pty = Pty::start(&Folder::new(), &script);
    assert_eq!(pty.see("on purpose").finish(), 101);
    assert!(String::from_utf8_lossy(&pty.raw).contains("\x1b[?1049h"));
}

#[test]
fn ctrl_z_gives_the_terminal_to_the_shell_until_fg() {
    let folder = Folder::new();
    let mut pty = Pty::start(&folder, "set -m; $DG --demo; echo in the shell; read line; fg");
    pty.see("1 breach").press("\x1a").see("in the shell");
    assert!(!pty.parser.screen().alternate_screen());
    assert_eq!(pty.press("\n").see("1 breach").press("q").finish(), 0);
}

#[test]
fn it_ends_when_its_terminal_goes_away_though_sighup_is_ignored() {
    let pair = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut command = CommandBuilder::new("sh");
    command.args(["-c", "trap '' HUP; ulimit -t 20; exec \"$0\" --demo", BINARY]);
    let mut child = pair.slave.spawn_command(command).unwrap();
    let mut first_output = pair.master.try_clone_reader().unwrap();
    let mut seen = Vec::new();
    while !String::from_utf8_lossy(&seen).contains("Calls") {
        let mut buffer = [0; 1 << 16];
        let count = first_output.read(&mut buffer).unwrap();
        assert!(count > 0, "it ended before its first frame");
        seen.extend(&buffer[..count]);
    }
    drop((first_output, pair));
    // Reading a key or writing a frame may fail first. The limit on processor time would give another status.
    let status = child.wait().unwrap();
    assert!(matches!(status.exit_code(), 129 | 0 | 2), "{status}");
}

#[test]
fn a_pipe_is_followed_and_the_screen_resizes() {
    let folder = Folder::new();
    assert!(std::process::Command::new("mkfifo").arg(folder.path("pipe")).status().unwrap().success());
    let mut pty = Pty::start(&folder, "exec $DG - < pipe");
    let mut pipe = std::fs::File::options().write(true).open(folder.path("pipe")).unwrap();
    pty.see("Waiting for stdin");
    pipe.write_all(lines(&[tool(), call(1, bad())]).as_bytes()).unwrap();
    pty.see("no result").see("FAIL");
    pipe.write_all(lines(&[result(1, true)]).as_bytes()).unwrap();
    pty.see("BREACH").press("r").see("Its result · stdin:3").press("q");

    pty.master.resize(PtySize { rows: 24, cols: 80, ..PtySize::default() }).unwrap();
    pty.parser.screen_mut().set_size(cells(24), cells(80));
    pty.wait_until("the narrow layout", |pty| {
        pty.parser.screen().contents().lines().any(|line| line.starts_with("├ Failures"))
    });
    assert_eq!(pty.press("q").finish(), 0);
}

#[test]
fn saving_a_schema_judges_every_row_again() {
    let folder = Folder::new();
    folder
        .write("log", lines(&[call(1, bad()), call(2, good()), call(3, json!({"id": "A-1", "x": 1}))]))
        .write("ship.json", schema().to_string());
    let mut pty = Pty::start(&folder, "exec $DG log -s ship.json");
    pty.see("2 fail");
    folder.write("ship.json", "{\"type\":");
    pty.see("The last good schema stays").see("2 fail");
    folder.write("next", r#"{"maxProperties":1,"properties":{"id":{"maxLength":1}}}"#).rename("next", "ship.json");
    pty.see("1 now pass, 1 now fail").press("F").see("1 of 2").see("flipped:yes");
}

#[test]
fn a_schema_from_the_log_is_saved_edited_and_watched() {
    let folder = Folder::new();
    folder.write("log", lines(&[tool(), call(1, bad())])).write("ship.schema.json", "mine");
    folder.write("editor", "echo editing; read line; echo '{\"type\":\"object\"}' > \"$1\"");
    let mut pty = Pty::start(&folder, "EDITOR='sh editor' exec $DG log");
    pty.see("FAIL").press("e").see("editing").press("\n").see("1 now pass").see("from ship-2.schema.json");
    pty.press("y1")
        .wait_until("the clipboard", |pty| String::from_utf8_lossy(&pty.raw).contains("]52;c;eyJpZCI6IjEifQ=="));
    pty.press("s\r").see("Saved the arguments to driftgate-arguments.json");
    assert_eq!(std::fs::read_to_string(folder.path("ship.schema.json")).unwrap(), "mine");
    assert_eq!(folder.path("driftgate-arguments.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(pty.press("q").finish(), 0);
}

#[test]
fn with_no_temporary_folder_it_says_so_and_keeps_its_rows() {
    let folder = Folder::new();
    folder.write(
        "log",
        lines(&(0..40).map(|id| call(id, json!({"text": "x".repeat(100_000), "last": id}))).collect::<Vec<_>>()),
    );
    Pty::start(&folder, "TMPDIR=gone exec $DG log")
        .see("cannot write a temporary file in gone")
        .see("40 unchecked")
        .press("g")
        .see("\"last\": 0");
}

#[test]
fn a_soak_of_rotations_loses_and_doubles_no_row() {
    const BATCHES: usize = 200;
    const BATCH: usize = 500;
    let folder = Folder::new();
    let mut pty = Pty::start(
        folder.write(
            "log",
            lines(&[
                json!({"jsonrpc": "2.0", "id": 0, "result": {"tools": [{"name": "ship", "inputSchema": schema()}]}}),
            ]),
        ),
        "exec $DG log",
    );
    pty.see("No calls or answers yet");
    let passes = |batches: usize| format!(" {} pass ", grouped(batches * BATCH));
    for batch in 0..BATCHES {
        let call = |id| {
            format!(
                "{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"tools/call\",\"params\":{{\"name\":\"ship\",\"arguments\":{{\"id\":\"A-{id}\"}}}}}}\n"
            )
        };
        let text: String = (batch * BATCH..(batch + 1) * BATCH).map(call).collect();
        text.as_bytes().chunks(9973).for_each(|piece| folder.append("log", piece));
        pty.press(["j", "G", "k", "\t", "2", "1", "g"][batch % 7]);
        match batch % 20 {
            3 | 4 | 11 => folder.rename("log", &format!("log.{batch}")),
            8 | 15 => {
                std::fs::copy(folder.path("log"), folder.path(&format!("log.{batch}"))).unwrap();
                folder.write("log", "");
            }
            // A plain truncation destroys what has not been read, so it waits.
            18 => {
                pty.see(&passes(batch + 1));
                folder.write("log", "");
            }
            _ => {}
        }
    }
    folder.append(
        "log",
        lines(&[json!({"jsonrpc": "2.0", "id": "last", "method": "tools/call", "params": {"name": "ship"}})]),
    );
    pty.see(&format!("{} 1 fail", passes(BATCHES)));
    assert!(!pty.parser.screen().contents().contains("damaged"));
}
