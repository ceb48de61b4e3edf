//! The `gate` command: answers each call that a host sends, before the host runs it.

use std::io::{self, BufRead, Read};

use anyhow::{Result, bail};

use super::args::SchemaOptions;
use super::output;
use crate::engine::validate_line;
use crate::report::{self, Values};
use crate::source::MAX_RECORD;

pub fn run(schemas: &SchemaOptions) -> Result<u8> {
    if schemas.specs().is_empty() {
        bail!("no schema was named, so every call would be refused. Give --schema FILE or --card FILE");
    }
    let overrides = schemas.load()?;
    output::print(Values::Masked, |out| {
        let (mut input, mut line) = (io::stdin().lock(), Vec::new());
        for number in (1..=u32::MAX).cycle() {
            line.clear();
            let verdict = match input.by_ref().take(MAX_RECORD as u64).read_until(b'\n', &mut line)? {
                0 => break,
                MAX_RECORD if !line.ends_with(b"\n") => {
                    input.skip_until(b'\n')?;
                    Err(format!("the line is longer than the limit of {} MiB", MAX_RECORD >> 20))
                }
                _ => validate_line(&line, number, &overrides),
            };
            match verdict {
                Ok(store) => report::gate::answer(store.row(0), out)?,
                Err(why) => report::gate::unreadable(number, &why, out)?,
            }
            out.flush()?;
        }
        Ok(())
    })?;
    Ok(0)
}
