//! Tests of the whole program. They are one binary, so that it is linked once.

mod apis;
mod cases;
mod commands;
mod docs;
mod following;
#[cfg(unix)]
mod limits;
mod linking;
mod properties;
#[cfg(unix)]
mod pty;
mod screen;
mod support;
