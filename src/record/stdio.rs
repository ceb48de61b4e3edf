//! Stands between an MCP client and a server that speaks on standard input and output.

use std::io::{self, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::Result;
use hyper::body::Bytes;
use serde_json::Map;

use super::child;
use super::log::{Log, Tap};
use super::payloads::{Framing, Stream};

/// A process that the server left behind may keep its output open for good.
const LAST_OUTPUT: Duration = Duration::from_secs(2);

pub fn run(mut command: Command, log: &Log) -> Result<ExitStatus> {
    let mut server = child::Running::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
    let connection = log.next_id();
    let [from_client, from_server] = ["client", "server"].map(|side| {
        let labels = Map::from_iter([("connection".into(), connection.as_str().into()), ("from".into(), side.into())]);
        log.tap(Stream::plain(labels, Framing::Lines("message")))
    });
    let (ended, has_ended) = crossbeam_channel::bounded::<()>(0);
    if let Some((input, output)) = server.child.stdin.take().zip(server.child.stdout.take()) {
        std::thread::spawn(move || copy(io::stdin(), input, from_client));
        std::thread::spawn(move || {
            copy(output, io::stdout(), from_server);
            drop(ended);
        });
    }
    let status = server.wait()?;
    _ = has_ended.recv_timeout(LAST_OUTPUT);
    Ok(status)
}

/// The log gets each piece first, so that it never has a reply before its request.
fn copy(mut from: impl Read, mut to: impl Write, tap: Tap) {
    let mut buffer = vec![0; 64 << 10];
    loop {
        let length = match from.read(&mut buffer) {
            Ok(length @ 1..) => length,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            _ => break,
        };
        tap.add(Bytes::copy_from_slice(&buffer[..length]));
        if to.write_all(&buffer[..length]).and_then(|()| to.flush()).is_err() {
            break;
        }
    }
    tap.finish(None);
}
