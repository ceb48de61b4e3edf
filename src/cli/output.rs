//! Writes reports to standard output, and warnings to standard error.

use std::io::{self, Write};

use anyhow::{Result, bail};

use super::paint;
use crate::report::{Out, SafeOutput, Values};
use crate::text::io_error_text;

pub fn warn(lines: impl IntoIterator<Item = String>) {
    let (paint, mut out) = (paint(&io::stderr()), SafeOutput::new(io::stderr(), Values::Masked));
    _ = lines.into_iter().try_for_each(|line| writeln!(out, "{}: {}", paint.warning("warning"), paint.plain(&line)));
    _ = out.flush();
}

/// Writes to standard output. A reader that closes the pipe has seen enough, which is no error.
pub fn print(values: Values, write: impl FnOnce(Out) -> io::Result<()>) -> Result<()> {
    let mut out = SafeOutput::new(io::stdout(), values);
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            bail!("cannot write the report: {}. Free some space, or send it elsewhere", io_error_text(&error))
        }
        _ => Ok(()),
    }
}
