//! `driftgate record`, between a client and a server that are both this test, on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::*;

struct Peer(BufReader<TcpStream>);

impl Peer {
    fn new(socket: TcpStream) -> Self {
        socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        Self(BufReader::new(socket))
    }

    fn send(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
        self
    }

    fn chunk(&mut self, bytes: &[u8]) -> &mut Self {
        self.send([format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat())
    }

    /// All up to and with `end`.
    fn until(&mut self, end: &[u8]) -> String {
        let mut bytes = Vec::new();
        while !bytes.ends_with(end) {
            assert!(
                self.0.read_until(end[end.len() - 1], &mut bytes).unwrap() > 0,
                "{}",
                String::from_utf8_lossy(&bytes)
            );
        }
        String::from_utf8_lossy(&bytes).into()
    }

    fn head(&mut self) -> String {
        self.until(b"\r\n\r\n")
    }
}

struct Recorder {
    folder: Folder,
    server: TcpListener,
    process: Child,
    port: u16,
}

impl Recorder {
    fn start() -> Self {
        let (folder, server) = (Folder::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let upstream = format!("http://{}/v1", server.local_addr().unwrap());
        let mut process = record(&folder, &["-o", "log", "--listen", "0", "--upstream", &upstream]).spawn().unwrap();
        let mut lines = BufReader::new(process.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        let line = lines.find(|line| line.contains("forwarding")).unwrap();
        let port = line.split(['/', ':', ' ']).find_map(|word| word.parse().ok()).unwrap();
        Self { folder, server, process, port }
    }

    fn client(&self) -> Peer {
        Peer::new(TcpStream::connect(("127.0.0.1", self.port)).unwrap())
    }

    /// Sends a request, and returns the client, the server, and the head that the server got with the whole body.
    fn post(&self, headers: &str, body: &[u8]) -> (Peer, Peer, String) {
        let (mut client, port, length) = (self.client(), self.port, body.len());
        let head = format!(
            "POST /chat?key=synthetic-secret HTTP/1.1\r\nHost: localhost:{port}\r\nContent-Length: {length}\r\n{headers}\r\n"
        );
        std::thread::scope(|scope| {
            let sending = scope.spawn(move || {
                client.send(head).send(body);
                client
            });
            let mut server = Peer::new(self.server.accept().unwrap().0);
            let (head, mut received) = (server.head(), vec![0; length]);
            server.0.read_exact(&mut received).unwrap();
            assert!(received == body);
            (sending.join().unwrap(), server, head)
        })
    }

    /// Ends it, and returns its log.
    fn stop(mut self) -> String {
        kill_process(Pid::from_child(&self.process), Signal::INT).unwrap();
        assert!(self.process.wait().unwrap().success());
        assert_eq!(self.folder.path("log").metadata().unwrap().permissions().mode() & 0o777, 0o600);
        std::fs::read_to_string(self.folder.path("log")).unwrap()
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        _ = self.process.kill();
    }
}

fn record(folder: &Folder, arguments: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    command.arg("record").args(arguments).current_dir(folder.path("")).env_clear().env("PATH", "/usr/bin:/bin");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn request() -> Vec<u8> {
    format!("{:#}", json!({"model": "m", "messages": [{"role": "user", "content": "x"}], "tools": [tool()]})).into()
}

fn chunk(arguments: &str, finish: Value) -> Vec<u8> {
    let delta = json!({"tool_calls": [{"index": 0, "id": "c", "function": {"name": "ship", "arguments": arguments}}]});
    format!("data: {}\n\n", json!({"id": "r", "choices": [{"delta": delta, "finish_reason": finish}]})).into()
}

const STREAM: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n";

#[test]
fn a_stream_passes_piece_by_piece_and_no_credential_is_logged() {
    let recorder = Recorder::start();
    let (mut client, mut server, head) = recorder.post("X-Goog-Api-Key: synthetic-secret\r\n", &request());
    assert!(
        head.starts_with("POST /v1/chat?key=synthetic-secret ") && head.contains("x-goog-api-key: synthetic-secret"),
        "{head}"
    );
    server.send(STREAM).send("Set-Cookie: synthetic-secret\r\n\r\n");
    assert!(client.head().contains("set-cookie: synthetic-secret"));
    // The server goes on only once the client has the piece, so buffering would stop the test.
    for piece in [chunk("{\"id\":", Value::Null), chunk("\"1\"}", json!("tool_calls"))] {
        server.chunk(&piece);
        client.until(&piece);
    }
    server.chunk(b"");
    client.until(b"0\r\n\r\n");
    let log = recorder.stop();
    assert!(!log.contains("synthetic-secret"), "{log}");
    assert_eq!(outline(&load(log).read()), ["FAIL ship bad-value"]);
}

#[test]
fn compressed_bodies_pass_as_they_are_and_are_logged_as_text() {
    let recorder = Recorder::start();
    let (mut client, mut server, _) =
        recorder.post("Content-Encoding: zstd\r\n", &zstd::encode_all(&request()[..], 1).unwrap());
    let body = gzip(&chunk(&good().to_string(), json!("tool_calls")));
    server.send(STREAM).send("Content-Encoding: gzip\r\n\r\n").chunk(&body).chunk(b"");
    client.until(&body);
    client.until(b"0\r\n\r\n");
    assert_eq!(outline(&load(recorder.stop()).read()), ["PASS ship"]);
}

#[test]
fn either_side_learns_that_the_other_has_left() {
    let recorder = Recorder::start();
    let (mut client, mut server, _) = recorder.post("", &request());
    let piece = chunk("{\"id\":", Value::Null);
    server.send(STREAM).send("\r\n").chunk(&piece);
    client.until(&piece);
    drop(client);
    assert_eq!(server.0.read(&mut [0]).unwrap(), 0);

    let (mut client, server, _) = recorder.post("", &request());
    drop(server);
    assert!(client.head().starts_with("HTTP/1.1 502"));
    let log = recorder.stop();
    assert!(!log.contains("synthetic-secret"), "{log}");
    assert_eq!(outline(&load(log).read()), ["UNCHECKED ship", "error"]);
}

#[test]
fn an_upload_is_not_logged_and_a_body_that_is_too_large_is_reported() {
    let recorder = Recorder::start();
    for (kind, start) in [("multipart/form-data", "--"), ("application/json", "{")] {
        let body = [start.as_bytes(), &vec![b' '; 64 << 20]].concat();
        let (mut client, mut server, _) = recorder.post(&format!("Content-Type: {kind}\r\n"), &body);
        server.send("HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n");
        assert!(client.head().starts_with("HTTP/1.1 204"));
    }
    let log = recorder.stop();
    assert!(log.len() < 2000);
    assert_eq!(outline(&load(log).read()), ["damaged"]);
}

#[test]
fn a_foreign_host_is_refused_and_a_redirect_is_left_to_the_client() {
    let recorder = Recorder::start();
    let (own, elsewhere) = (format!("127.0.0.1:{}", recorder.port), TcpListener::bind("127.0.0.1:0").unwrap());
    let other = elsewhere.local_addr().unwrap();
    for start in [format!("GET / HTTP/1.1\r\nHost: {other}"), format!("GET http://{other}/ HTTP/1.1\r\nHost: {own}")] {
        assert!(recorder.client().send(start).send("\r\n\r\n").head().starts_with("HTTP/1.1 403"));
    }
    for (to, wanted) in [(other, other.to_string()), (recorder.server.local_addr().unwrap(), own)] {
        let (mut client, mut server, _) = recorder.post("", b"{}");
        server.send(format!(
            "HTTP/1.1 307 Moved\r\nLocation: http://{to}/x\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
        ));
        assert!(client.head().contains(&format!("location: http://{wanted}/x")));
    }
    elsewhere.set_nonblocking(true).unwrap();
    assert!(elsewhere.accept().is_err());
}

#[test]
fn a_websocket_passes_and_its_messages_are_logged() {
    let recorder = Recorder::start();
    let (upgrade, mut client) = ("Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n", recorder.client());
    client.send(format!("GET /realtime HTTP/1.1\r\nHost: 127.0.0.1:{}\r\n{upgrade}", recorder.port));
    let mut server = Peer::new(recorder.server.accept().unwrap().0);
    assert!(server.head().contains("upgrade: websocket"));
    server.send(format!("HTTP/1.1 101 Switching\r\n{upgrade}"));
    assert!(client.head().starts_with("HTTP/1.1 101"));

    let frame = |flags: u8, mask: &[u8], payload: &[u8]| {
        let masked = payload.iter().enumerate().map(|(at, byte)| byte ^ mask.get(at % 4).unwrap_or(&0));
        let start =
            [&[flags, 126 | if mask.is_empty() { 0 } else { 0x80 }], &(payload.len() as u16).to_be_bytes()[..], mask];
        start.concat().into_iter().chain(masked).collect::<Vec<u8>>()
    };
    let update = json!({"type": "session.update", "session": {"tools": [tool()]}}).to_string();
    let (first, second) = update.as_bytes().split_at(20);
    let frames = [frame(0x01, b"mask", first), frame(0x89, b"mask", b"ping"), frame(0x80, b"mask", second)].concat();
    client.send(&frames);
    server.until(&frames);
    let item = json!({"type": "function_call", "call_id": "c", "name": "ship", "arguments": bad()});
    let mut deflater = flate2::write::DeflateEncoder::new(Vec::new(), Default::default());
    write!(deflater, "{}", json!({"type": "response.output_item.done", "item": item})).and(deflater.flush()).unwrap();
    let compressed = frame(0xc1, b"", deflater.get_ref().strip_suffix(&[0, 0, 0xff, 0xff]).unwrap());
    server.send(&compressed);
    client.until(&compressed);
    assert_eq!(outline(&load(recorder.stop()).read()), ["FAIL ship bad-value"]);
}

/// A script that ends with status 7 on TERM, and with 0 if none has come in a minute.
fn until_terminated(commands: &str) -> String {
    format!("sleep 60 >/dev/null 2>&1 & trap 'kill -KILL $!; exit 7' TERM; {commands}; wait")
}

#[test]
fn a_signal_that_comes_as_the_command_starts_reaches_it() {
    let (folder, script) = (Folder::new(), until_terminated("kill -TERM $PPID"));
    for _ in 0..20 {
        assert_eq!(record(&folder, &["--", "sh", "-c", &script]).output().unwrap().status.code(), Some(7));
    }
}

#[test]
fn the_command_keeps_its_input_its_signals_and_its_status() {
    let folder = Folder::new();
    let script = &until_terminated("read line; echo $line $OPENAI_BASE_URL");
    let mut process =
        record(&folder, &["--", "sh", "-c", script]).env("OPENAI_BASE_URL", "http://127.0.0.1:1/x").spawn().unwrap();
    let mut input = process.stdin.take().unwrap();
    writeln!(input, "hello").unwrap();
    let line = BufReader::new(process.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    assert!(line.starts_with("hello http://127.0.0.1:") && line.ends_with("/x") && !line.contains(":1/"), "{line}");
    kill_process(Pid::from_child(&process), Signal::TERM).unwrap();
    let output = process.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(7));
    assert!(String::from_utf8_lossy(&output.stderr).contains("nothing was recorded"));
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 0);

    assert_eq!(record(&folder, &["sh", "-c", "kill -TERM $$"]).output().unwrap().status.signal(), Some(15));
    assert_eq!(record(&folder, &["no-such-program"]).output().unwrap().status.code(), Some(127));
}

#[test]
fn an_mcp_servers_bytes_pass_unchanged_even_if_the_log_cannot_be_written() {
    let (folder, bytes) = (Folder::new(), b"{\"jsonrpc\": \"2.0\", \"method\": \"x\"}\r\nplain \xff\nno end");
    for (log, complaints) in [("log", 0), ("missing/log", 1), ("/dev/full", 1)] {
        let mut process = record(&folder, &["--mcp", "-o", log, "--", "cat"]).spawn().unwrap();
        process.stdin.take().unwrap().write_all(bytes).unwrap();
        let output = process.wait_with_output().unwrap();
        assert!(output.status.success() && output.stdout == bytes);
        assert_eq!(String::from_utf8_lossy(&output.stderr).matches("cannot write").count(), complaints);
    }
    let log = std::fs::read_to_string(folder.path("log")).unwrap();
    assert_eq!(log.lines().filter(|line| serde_json::from_str::<Value>(line).unwrap()["driftgate"] == 1).count(), 6);
}
