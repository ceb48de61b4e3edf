//! `driftgate record`: stands between an application and its models or MCP servers, and logs what passes.
//! This is the only module that opens a socket.
//!
//! | file | its job |
//! | --- | --- |
//! | `variables` | Which base URLs to point at the proxy |
//! | `proxy`, `upstream`, `tee` | Forward HTTP and WebSockets on loopback |
//! | `exchange` | Which IDs, headers and bodies are logged |
//! | `stdio` | Forward an MCP server's standard input and output |
//! | `child` | Wait for the command, and pass signals on |
//! | `log`, `file` | Take copies of the bytes, and write records on a thread of their own |
//! | `payloads`, `decompress`, `websocket` | Cut those bytes into bodies, events and messages |

mod child;
mod decompress;
mod exchange;
pub mod file;
mod log;
pub mod payloads;
mod proxy;
mod stdio;
mod tee;
mod upstream;
mod variables;
mod websocket;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::Result;

pub use child::{StartError, exit_as};
use file::LogFile;
use log::Log;
use proxy::Proxy;
use upstream::Upstream;

pub enum Mode {
    /// Runs an application with its base URLs pointed at the proxy.
    Command(Vec<OsString>),
    /// Runs an MCP server that speaks on standard input and output.
    Mcp(Vec<OsString>),
    Listen {
        port: u16,
        upstream: String,
    },
}

pub struct Recording {
    /// `None` if the log could not be opened.
    pub path: Option<PathBuf>,
    /// Whether any body, event or message passed.
    pub had_traffic: bool,
    /// How the command ended, if there was one.
    pub status: Option<ExitStatus>,
}

pub const WHY_NOTHING: &str = "nothing was recorded. The application made no request, or it does not take its base URL \
    from the environment: one that is set in code or in settings wins, and Codex, Bedrock, ollama-js and Vercel's Google \
    and Azure providers ignore these variables. Start `driftgate record --listen PORT --upstream URL`, and point that setting at it.";

/// Writes a line to standard error, which an application may have closed.
fn say(line: &str) {
    _ = writeln!(io::stderr(), "driftgate: {}", crate::text::visible(line));
}

/// Records until the command ends, or with no command until it is interrupted.
pub fn run(mode: &Mode, path: Option<&Path>) -> Result<Recording> {
    let (log, writer) = Log::start(LogFile::open(path));
    let status = match mode {
        Mode::Command(words) => with_proxy(words, &log).map(Some),
        Mode::Mcp(words) => stdio::run(command(words), &log).map(Some),
        Mode::Listen { port, upstream } => listen(*port, upstream, &log).map(|()| None),
    };
    let (path, had_traffic) = writer.finish(&log);
    Ok(Recording { path, had_traffic, status: status? })
}

fn command(words: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

fn with_proxy(words: &[OsString], log: &Log) -> Result<ExitStatus> {
    let (mut command, proxy) = (command(words), Proxy::new(log)?);
    let program = Path::new(&words[0]).file_stem().unwrap_or_default().to_string_lossy();
    let plan = variables::plan(&program, &variables::Environment::of_this_process());
    plan.notes.iter().for_each(|note| say(note));
    for base in plan.bases {
        let port = proxy.listen(0, Upstream::of_origin(&base.url, base.may_lack_version))?;
        command.env(base.variable, base.through(port));
    }
    command.envs(plan.other_variables);
    child::Running::start(&mut command)?.wait()
}

fn listen(port: u16, upstream: &str, log: &Log) -> Result<()> {
    let (proxy, upstream) = (Proxy::new(log)?, Upstream::of_base(upstream)?);
    let (shown, interruption) = (upstream.origin(), child::Interruption::watch()?);
    let port = proxy.listen(port, upstream)?;
    say(&format!("forwarding http://127.0.0.1:{port} to {shown}. Ctrl-C ends it"));
    interruption.wait();
    Ok(())
}
