//! Colour for text reports. All that passes through it is made safe for a terminal.

use std::fmt::{self, Display};

use anstyle::{AnsiColor, Style};

use crate::text::visible;

#[derive(Clone, Copy, Debug)]
pub struct Paint {
    pub enabled: bool,
}

pub struct Painted<'a>(Style, &'a str);

impl Display for Painted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.0.is_plain() {
            return out.pad(&visible(self.1));
        }
        write!(out, "{}", self.0)?;
        out.pad(&visible(self.1))?;
        write!(out, "{:#}", self.0)
    }
}

impl Paint {
    fn with(self, style: Style, text: &str) -> Painted<'_> {
        Painted(if self.enabled { style } else { Style::new() }, text)
    }

    pub fn plain(self, text: &str) -> Painted<'_> {
        self.with(Style::new(), text)
    }

    pub fn bold(self, text: &str) -> Painted<'_> {
        self.with(Style::new().bold(), text)
    }

    pub fn dim(self, text: &str) -> Painted<'_> {
        self.with(Style::new().dimmed(), text)
    }

    pub fn bad(self, text: &str) -> Painted<'_> {
        self.with(AnsiColor::Red.on_default().bold(), text)
    }

    pub fn alarm(self, text: &str) -> Painted<'_> {
        self.with(AnsiColor::Red.on_default().bold().invert(), text)
    }

    pub fn warning(self, text: &str) -> Painted<'_> {
        self.with(AnsiColor::Yellow.on_default().bold(), text)
    }

    pub fn good(self, text: &str) -> Painted<'_> {
        self.with(AnsiColor::Green.on_default().bold(), text)
    }

    pub fn frame(self, text: &str) -> Painted<'_> {
        self.with(AnsiColor::Blue.on_default().bold(), text)
    }
}
