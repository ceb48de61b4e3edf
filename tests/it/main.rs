//! Tests of the whole program. They are one binary, so that it is linked once.

mod apis;
mod cases;
mod cassettes;
mod ci;
mod commands;
mod compare;
mod conversations;
mod docs;
mod findings;
mod following;
mod frameworks;
mod gate;
mod independence;
#[cfg(unix)]
mod limits;
mod linking;
mod lint;
mod properties;
#[cfg(unix)]
mod pty;
#[cfg(all(unix, feature = "record"))]
mod record;
mod recordings;
mod repairs;
mod rotation;
mod screen;
mod secrets;
mod sharing;
mod spans;
mod support;
