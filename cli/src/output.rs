//! Results go to standard output, and notes to standard error.

use std::fmt::Display;
use std::io::{ErrorKind, Write, stdout};

use anyhow::{Context, Result};
use turnstone_protocol::printable;

/// Prints a result. A reader that has had enough, such as `head`, is no error.
pub(crate) fn print(text: impl Display) -> Result<()> {
    match writeln!(stdout(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Prints one line for the person at the terminal.
pub(crate) fn note(text: &str) {
    eprintln!("{}", printable(text));
}
