use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use driftgate::engine::{Shared, Tuning, load_text};
use driftgate::json::to_json;
use driftgate::overrides::SchemaOverrides;
use driftgate::review::record::{Field, RowJson};
use driftgate::store::Store;
use driftgate::tui::effects::Effect;
use driftgate::tui::jobs::Runner;
use driftgate::tui::{App, InputStatus, Message, Theme, draw};
use proptest::test_runner::{Config, RngSeed};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::{Buffer, Cell};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_driftgate");

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

pub fn root(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn read(path: &str) -> String {
    std::fs::read_to_string(root(path)).unwrap()
}

/// Takes `{"id": "A-…"}` and nothing else.
pub fn schema() -> Value {
    json!({"type": "object", "properties": {"id": {"type": "string", "pattern": "^A-"}}, "required": ["id"], "additionalProperties": false})
}

pub fn good() -> Value {
    json!({"id": "A-1"})
}

pub fn bad() -> Value {
    json!({"id": "1"})
}

pub fn tool() -> Value {
    json!({"type": "function", "name": "ship", "parameters": schema()})
}

pub fn session(id: &str) -> Value {
    json!({"id": id, "object": "agent.session", "agent": {"id": "agent", "tools": [tool()], "text": {"format": {"type": "json_schema", "schema": schema()}}}})
}

pub fn call(id: impl ToString, arguments: Value) -> Value {
    json!({"type": "function_call", "turn_id": "turn", "call_id": id.to_string(), "name": "ship", "arguments": arguments})
}

pub fn result(id: impl ToString, success: bool) -> Value {
    json!({"type": "agent.session.input.tool_result", "turn_id": "turn", "call_id": id.to_string(), "success": success, "output": "done"})
}

pub fn answer(id: &str, text: &str) -> Value {
    json!({"type": "message", "id": id, "turn_id": "turn", "role": "assistant", "status": "completed", "content": [{"type": "output_text", "text": text}]})
}

/// `record` with more members.
pub fn with(mut record: Value, more: Value) -> Value {
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    record
}

pub fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

pub fn given() -> Arc<SchemaOverrides> {
    Arc::new(SchemaOverrides::load(Vec::new(), true).unwrap())
}

pub fn load(log: impl AsRef<[u8]>) -> Shared {
    load_text(&[("log", log.as_ref())], given(), Tuning::default())
}

/// Every row as `check --format jsonl` has it, and every notice.
pub fn report(store: &Store) -> Vec<String> {
    let line = |row: driftgate::store::RowView| {
        if row.status().is_notice() {
            format!("{} at line {}", row.status().word(), row.line())
        } else {
            to_json(&RowJson(row, Field::reported()))
        }
    };
    store.rows().map(line).collect()
}

/// Each row in a few words: its status, tool, result, causes and findings.
pub fn outline(store: &Store) -> Vec<String> {
    let rows = store.rows().map(|row| {
        let causes = row.verdict().causes.iter().map(|cause| cause.kind.word());
        let findings = row.findings().map(|finding| finding.code).filter(|code| *code != "breach");
        [row.status().word(), row.name()]
            .into_iter()
            .chain(row.outcome_word())
            .chain(causes)
            .chain(findings)
            .collect::<Vec<_>>()
            .join(" ")
            .trim()
            .into()
    });
    rows.collect()
}

pub fn rows(records: &[Value]) -> Vec<String> {
    outline(&load(lines(records)).read())
}

pub struct Run {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    pub fn json(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn of(command: &mut assert_cmd::Command) -> Self {
        let output = command.env_remove("DRIFTGATE_THEME").output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().unwrap_or_else(|| panic!("{}: {err}", output.status)), out, err }
    }
}

pub fn run_in(folder: &Path, arguments: &str) -> Run {
    Run::of(assert_cmd::Command::new(BINARY).current_dir(folder).args(shell_words::split(arguments).unwrap()))
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn append(&self, name: &str, content: impl AsRef<[u8]>) {
        let mut file = std::fs::OpenOptions::new().append(true).create(true).open(self.path(name)).unwrap();
        std::io::Write::write_all(&mut file, content.as_ref()).unwrap();
    }

    pub fn rename(&self, from: &str, to: &str) {
        std::fs::rename(self.path(from), self.path(to)).unwrap();
    }

    pub fn run(&self, arguments: &str) -> Run {
        run_in(self.0.path(), arguments)
    }
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packer, bytes).unwrap();
    packer.finish().unwrap()
}

pub fn utf16(text: &str) -> Vec<u8> {
    [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

/// The inspector with no terminal. Its jobs run to their end before a key returns.
pub struct Screen {
    pub app: App,
    pub store: Shared,
    pub terminal: Terminal<TestBackend>,
    /// The effects other than jobs.
    pub effects: Vec<Effect>,
}

impl Screen {
    pub fn new(store: Shared, width: u16, height: u16, theme: &str) -> Self {
        let app = App::new(
            Theme::choose(Some(theme), false).unwrap(),
            InputStatus { names: vec!["shop.jsonl".into()], is_open: true, ..InputStatus::default() },
        );
        let mut screen =
            Self { app, store, terminal: Terminal::new(TestBackend::new(width, height)).unwrap(), effects: Vec::new() };
        screen.send(Message::Changed(0));
        screen
    }

    pub fn demo(width: u16, height: u16, theme: &str) -> Self {
        Self::new(load_text(driftgate::tui::DEMO, given(), Tuning::default()), width, height, theme)
    }

    pub fn send(&mut self, message: Message) -> &mut Self {
        self.app.update(message, &self.store.read());
        for effect in std::mem::take(&mut self.app.effects) {
            match effect {
                Effect::Run(ticket, job) => {
                    let (sender, reports) = std::sync::mpsc::channel();
                    Runner {
                        store: &self.store,
                        slot: job.slot(),
                        ticket,
                        wanted: &AtomicU64::new(ticket),
                        send: &|report| sender.send(report).unwrap(),
                    }
                    .run(job);
                    reports.try_iter().for_each(|report| _ = self.send(Message::Report(report)));
                }
                Effect::Cancel(_) => {}
                other => self.effects.push(other),
            }
        }
        self.terminal.draw(|frame| draw::screen(frame, &mut self.app, &self.store.read())).unwrap();
        self
    }

    pub fn key(&mut self, code: KeyCode) -> &mut Self {
        self.send(Message::Input(Event::Key(KeyEvent::new(code, KeyModifiers::NONE))))
    }

    /// Tab, line feed and escape stand for their keys.
    pub fn keys(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            self.key(match key {
                '\t' => KeyCode::Tab,
                '\n' => KeyCode::Enter,
                '\x1b' => KeyCode::Esc,
                '\x08' => KeyCode::Backspace,
                other => KeyCode::Char(other),
            });
        }
        self
    }

    pub fn buffer(&self) -> &Buffer {
        self.terminal.backend().buffer()
    }

    pub fn text(&self) -> String {
        let rows = self.buffer().content.chunks(self.buffer().area.width.into());
        rows.map(|row| row.iter().map(Cell::symbol).collect::<String>().trim_end().to_owned() + "\n").collect()
    }

    /// Where `text` first is on the screen.
    #[track_caller]
    pub fn find(&self, text: &str) -> (u16, u16) {
        let all = self.text();
        let found = all
            .lines()
            .enumerate()
            .find_map(|(y, line)| Some((line[..line.find(text)?].chars().count() as u16, y as u16)));
        found.unwrap_or_else(|| panic!("no {text:?} in\n{all}"))
    }

    #[track_caller]
    pub fn cell(&self, text: &str) -> &Cell {
        &self.buffer()[self.find(text)]
    }
}
