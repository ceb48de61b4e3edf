//! Waits for something to happen, updates the app, carries out its effects, and draws.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender};

use super::effects::{self, Edit, Effect};
use super::jobs::{Job, Runner, Slot};
use super::terminal::{self, Screen};
use super::theme::StyleRole;
use super::{App, Message, Wake, draw};
use crate::engine::live::{Live, Signal};
use crate::{engine, parallel};

/// Frames that no key asked for are drawn at once up to this many, and then only at this interval.
const EAGER_FRAMES: u32 = 4;
const INTERVAL: Duration = Duration::from_millis(40);

pub struct EventLoop {
    app: App,
    live: Live,
    screen: Screen,
    sender: Sender<Wake>,
    resume_input: Sender<()>,
    is_change_pending: Arc<AtomicBool>,
    /// The ticket of the job that is wanted in each slot.
    wanted: Arc<[AtomicU64; Slot::COUNT]>,
    /// How many of the named logs can still grow.
    open_logs: usize,
    /// When the frames drawn so far will have been paid for, at one an interval.
    frames_paid: Instant,
    exit: Option<u8>,
}

impl EventLoop {
    pub fn new(
        app: App,
        live: Live,
        screen: Screen,
        sender: Sender<Wake>,
        is_change_pending: Arc<AtomicBool>,
        open_logs: usize,
    ) -> Self {
        let (resume_input, resume) = crossbeam_channel::unbounded();
        terminal::read_input(sender.clone(), resume);
        Self {
            app,
            live,
            screen,
            sender,
            resume_input,
            is_change_pending,
            wanted: Arc::default(),
            open_logs,
            frames_paid: Instant::now(),
            exit: None,
        }
    }

    pub fn run(mut self, wakes: &Receiver<Wake>) -> Result<u8> {
        let mut due = Some(Instant::now());
        loop {
            let wake = match due {
                Some(due) if due <= Instant::now() => None,
                Some(due) => wakes.recv_deadline(due).ok(),
                None => wakes.recv().ok(),
            };
            due = match wake {
                Some(wake @ Wake::Input(_)) => self.handle(wake).map(|()| Some(Instant::now()))?,
                Some(wake) => {
                    self.handle(wake)?;
                    due.or(self.frames_paid.checked_sub(EAGER_FRAMES * INTERVAL)).or(Some(Instant::now()))
                }
                None => self.draw().map(|()| None)?,
            };
            if let Some(status) = self.exit {
                // Freeing every row would keep the shell waiting.
                std::mem::forget(self.live);
                return Ok(status);
            }
        }
    }

    fn handle(&mut self, wake: Wake) -> Result<()> {
        match wake {
            Wake::Input(event) => {
                self.update(Message::Input(event))?;
                _ = self.resume_input.send(());
            }
            Wake::Report(report) => self.update(Message::Report(report))?,
            // The next frame takes it in.
            Wake::Signal(Signal::Changed) => {}
            Wake::Signal(Signal::Loaded) => {
                // The last rows of the first reading are not new rows, and must not take the cursor.
                self.take_changes()?;
                self.app.feed.loading = None;
                self.refuse_if_unknown()?;
            }
            Wake::Signal(Signal::PipeClosed) => {
                self.open_logs -= 1;
                self.app.feed.is_open = self.open_logs > 0;
                self.app.feed.is_paused &= self.app.feed.is_open;
                self.refuse_if_unknown()?;
            }
            Wake::Signal(Signal::Schemas(outcome)) => self.update(Message::Schemas(outcome))?,
            Wake::Signal(Signal::Trouble(why)) => self.update(Message::Say(StyleRole::Warning, why))?,
            Wake::Terminate(signal) => self.exit = Some(signal.map_or(0, |signal| 128 + signal as u8)),
        }
        Ok(())
    }

    /// An empty log is waited for, and so is a folder or an open pipe. A file that holds something else is an error.
    fn refuse_if_unknown(&self) -> Result<()> {
        let store = self.live.store.read();
        let is_other = |source: &crate::store::Source| {
            let has_content = source.counts.unknown + source.counts.text_lines > 0
                || source.damaged > 0
                || source.counts.hint.is_some();
            has_content && !source.in_folder && (source.path.is_some() || !self.app.feed.is_open)
        };
        let is_none_known = store.sources.iter().all(|source| source.counts.known == 0);
        if is_none_known && store.sources.iter().any(is_other) { engine::check_known(&store) } else { Ok(()) }
    }

    fn take_changes(&mut self) -> Result<()> {
        self.is_change_pending.store(false, Ordering::SeqCst);
        let touched = self.live.store.read().table().take_touched();
        self.app.feed.loading = self.app.feed.loading.map(|_| self.live.progress.ratio());
        self.update(Message::Changed(touched))
    }

    fn draw(&mut self) -> Result<()> {
        self.take_changes()?;
        self.screen.terminal.draw(|frame| draw::screen(frame, &mut self.app, &self.live.store.read()))?;
        let now = Instant::now();
        self.frames_paid = (self.frames_paid.max(now) + INTERVAL).min(now + (EAGER_FRAMES + 1) * INTERVAL);
        Ok(())
    }

    fn update(&mut self, message: Message) -> Result<()> {
        self.app.update(message, &self.live.store.read());
        for effect in std::mem::take(&mut self.app.effects) {
            match effect {
                Effect::Run(ticket, job) => self.spawn(ticket, job)?,
                Effect::Cancel(slot) => self.wanted[slot as usize].store(0, Ordering::Relaxed),
                Effect::Copy(item) => self.tell(effects::copy(&item)),
                Effect::Save(item) => self.tell(effects::save(&item)),
                Effect::SaveSchema(owner, text) => self.tell(effects::save_schema(&owner, &text)),
                Effect::Edit(edit) => self.edit(&edit)?,
                Effect::Suspend => self.screen.lend(terminal::suspend)?,
                Effect::Quit => self.exit = Some(0),
            }
        }
        Ok(())
    }

    fn tell(&mut self, outcome: Result<String>) {
        match outcome {
            Ok(message) => self.app.say(StyleRole::Pass, message),
            Err(error) => self.app.say(StyleRole::Fail, error.to_string()),
        }
    }

    fn edit(&mut self, edit: &Edit) -> Result<()> {
        let outcome = match edit.file() {
            Ok((file, spec)) => {
                spec.into_iter().for_each(|spec| self.live.add_schema(spec));
                self.screen.lend(|| effects::run_editor(&file))?.map(|()| format!("Watching {}", file.display()))
            }
            Err(error) => Err(error),
        };
        self.tell(outcome);
        Ok(())
    }

    fn spawn(&self, ticket: u64, job: Job) -> Result<()> {
        let slot = job.slot();
        let store = self.live.store.clone();
        let wanted = self.wanted.clone();
        let sender = self.sender.clone();
        wanted[slot as usize].store(ticket, Ordering::Relaxed);
        let send = move |report| _ = sender.send(Wake::Report(report));
        parallel::thread().spawn(move || {
            Runner { store: &store, slot, ticket, wanted: &wanted[slot as usize], send: &send }.run(job)
        })?;
        Ok(())
    }
}
