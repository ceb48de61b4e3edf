//! Runs the command as if the recorder were not there: with its terminal, its signals and its exit status.

use std::io;
use std::process::{Child, Command, ExitStatus};

use anyhow::Result;
#[cfg(unix)]
use signal_hook::{
    consts::{SIGCHLD, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXFSZ},
    iterator::{SignalsInfo, exfiltrator::WithOrigin},
};

use crate::text::io_error_text;

#[derive(Debug)]
pub struct StartError {
    program: String,
    error: io::Error,
}

impl StartError {
    /// As a shell would give it.
    pub fn exit_status(&self) -> u8 {
        if self.error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
    }
}

impl std::fmt::Display for StartError {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            out,
            "cannot run {}: {}. Give a program and its arguments after --",
            self.program,
            io_error_text(&self.error)
        )
    }
}

impl std::error::Error for StartError {}

/// A command that is running, and the signals that are to be passed on to it.
pub struct Running {
    pub child: Child,
    #[cfg(unix)]
    signals: SignalsInfo<WithOrigin>,
}

fn spawn(command: &mut Command) -> Result<Child, StartError> {
    command.spawn().map_err(|error| StartError { program: command.get_program().to_string_lossy().into(), error })
}

#[cfg(unix)]
impl Running {
    pub fn start(command: &mut Command) -> Result<Self> {
        // These are caught first. Otherwise one that came as the child started would end only the recorder.
        let signals = SignalsInfo::new([SIGCHLD, SIGTERM, SIGUSR1, SIGUSR2])?;
        let child = spawn(command)?;
        // These are caught only now, so that the child inherits any that nohup or a shell has set to be ignored.
        [SIGINT, SIGQUIT, SIGHUP, SIGXFSZ].into_iter().try_for_each(|signal| signals.add_signal(signal))?;
        Ok(Self { child, signals })
    }

    /// Passes on each signal that a process sends. One from the terminal has reached the child already.
    pub fn wait(mut self) -> Result<ExitStatus> {
        use rustix::process::{Pid, Signal, kill_process};

        loop {
            if let Some(status) = self.child.try_wait()? {
                return Ok(status);
            }
            // A terminal that hangs up tells only its session's leader, which may be the recorder.
            let passed = self.signals.wait().filter(|origin| origin.process.is_some() || origin.signal == SIGHUP);
            for signal in passed.map(|origin| origin.signal).filter(|signal| ![SIGCHLD, SIGXFSZ].contains(signal)) {
                _ = Signal::from_named_raw(signal).map(|signal| kill_process(Pid::from_child(&self.child), signal));
            }
        }
    }
}

#[cfg(not(unix))]
impl Running {
    pub fn start(command: &mut Command) -> Result<Self> {
        // The console gives Ctrl-C to the child too.
        signal_hook::flag::register(signal_hook::consts::SIGINT, std::sync::Arc::default())?;
        Ok(Self { child: spawn(command)? })
    }

    pub fn wait(mut self) -> Result<ExitStatus> {
        Ok(self.child.wait()?)
    }
}

/// Ends as the child did. If a signal ended it, the same ends the recorder, so that a shell sees that.
pub fn exit_as(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        // The others would leave a core dump of the recorder.
        if [SIGHUP, SIGINT, SIGKILL, SIGTERM].contains(&signal) {
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
        return 128 + signal as u8;
    }
    status.code().unwrap_or(1) as u8
}

/// Ctrl-C or a request to terminate.
pub struct Interruption(std::sync::Arc<std::sync::atomic::AtomicBool>);

impl Interruption {
    pub fn watch() -> io::Result<Self> {
        let has_come = std::sync::Arc::default();
        for signal in signal_hook::consts::TERM_SIGNALS {
            signal_hook::flag::register(*signal, std::sync::Arc::clone(&has_come))?;
        }
        Ok(Self(has_come))
    }

    pub fn wait(self) {
        while !self.0.load(std::sync::atomic::Ordering::Relaxed) {
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
    }
}
