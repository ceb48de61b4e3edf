//! Takes the terminal over, reads its keys, and always gives it back.

use std::io::{self, BufWriter, Stdout};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crossbeam_channel::{Receiver, Sender};
use crossterm::event::{
    self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture, Event, MouseEventKind,
};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;

use super::Wake;

type Backend = CrosstermBackend<BufWriter<Stdout>>;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Screen {
    /// Dropping it would panic once the terminal has gone away, and [`give_back`] does all that it would.
    pub terminal: ManuallyDrop<Terminal<Backend>>,
}

fn take() -> io::Result<Terminal<Backend>> {
    enable_raw_mode()?;
    IS_TAKEN.store(true, Ordering::SeqCst);
    execute!(io::stdout(), EnterAlternateScreen, EnableMouseCapture, EnableBracketedPaste)?;
    // One write for each frame, so that none is seen half drawn.
    Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())))
}

fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        _ = execute!(io::stdout(), DisableBracketedPaste, DisableMouseCapture, LeaveAlternateScreen, cursor::Show);
        _ = disable_raw_mode();
    }
}

impl Screen {
    pub fn open() -> io::Result<Self> {
        let report = std::panic::take_hook();
        // A panic on any thread ends the program, or the screen would draw on over its message.
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
            std::process::exit(101);
        }));
        take().map(|terminal| Self { terminal: ManuallyDrop::new(terminal) }).inspect_err(|_| give_back())
    }

    /// Lends the terminal to another program.
    pub fn lend<T>(&mut self, to: impl FnOnce() -> T) -> io::Result<T> {
        give_back();
        let outcome = to();
        // Dropping the old one shows the cursor, which the next frame hides again.
        *self.terminal = take()?;
        Ok(outcome)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

/// Sends each input event, and waits for word on `resume` before it reads another. So no read is
/// under way while an editor has the terminal. The thread is never joined: it may be blocked for good.
pub(super) fn read_input(wakes: Sender<Wake>, resume: Receiver<()>) {
    thread::spawn(move || {
        loop {
            match event::read() {
                Ok(Event::Mouse(mouse))
                    if matches!(
                        mouse.kind,
                        MouseEventKind::Moved | MouseEventKind::Drag(_) | MouseEventKind::Up(_)
                    ) => {}
                Ok(event) => _ = wakes.send(Wake::Input(event)).map(|()| resume.recv()),
                Err(_) => return drop(wakes.send(Wake::Terminate(None))),
            }
        }
    });
}

/// Stops this process and the rest of its pipeline, as Ctrl-Z does outside raw mode. It returns once they are continued.
#[cfg(unix)]
pub fn suspend() {
    _ = rustix::process::kill_current_process_group(rustix::process::Signal::TSTP);
    // Another thread takes the signal, so this one would have the terminal again before it stops.
    thread::sleep(std::time::Duration::from_millis(200));
}

#[cfg(not(unix))]
pub fn suspend() {}

/// Ends the inspector when its terminal goes away. With SIGHUP ignored nothing else would, since the
/// reader of keys tries again for ever at the end of its input.
#[cfg(unix)]
fn watch_for_hangup(wakes: Sender<Wake>) {
    use rustix::event::{PollFd, PollFlags, poll};
    thread::spawn(move || {
        // A hangup is reported whatever is asked for.
        while poll(&mut [PollFd::new(&io::stdout(), PollFlags::empty())], None) == Err(rustix::io::Errno::INTR) {}
        _ = wakes.send(Wake::Terminate(Some(signal_hook::consts::SIGHUP)));
    });
}

/// Turns requests to end into an orderly exit. SIGHUP stays fatal: by then there is no terminal to restore.
#[cfg(unix)]
pub(super) fn catch_signals(wakes: Sender<Wake>) -> io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM};
    watch_for_hangup(wakes.clone());
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGINT, SIGQUIT])?;
    thread::spawn(move || {
        // While an editor has the terminal, Ctrl-C is meant for it.
        for signal in signals.forever().filter(|signal| *signal == SIGTERM || IS_TAKEN.load(Ordering::SeqCst)) {
            _ = wakes.send(Wake::Terminate(Some(signal)));
        }
    });
    Ok(())
}

#[cfg(not(unix))]
pub(super) fn catch_signals(_: Sender<Wake>) -> io::Result<()> {
    Ok(())
}
