//! Results go to standard output, and notes to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write, stderr, stdout};

use anyhow::Result;
use turnstone_protocol::printable;

/// Prints a result, and a newline.
pub(crate) fn print(text: impl Display) -> Result<()> {
    write_with(|out| Ok(writeln!(out, "{text}")?))
}

/// Lets `write` stream a result, through a buffer. A reader that has had enough, such as `head`,
/// is no error.
pub(crate) fn write_with(write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::new(Watched { inner: stdout(), failure: None });
    let written = write(&mut out).and_then(|()| Ok(out.flush()?));
    match out.into_parts().0.failure {
        None => written,
        Some(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        Some(error) => Err(anyhow::Error::new(error).context("cannot write to standard output")),
    }
}

/// Keeps the writer's own error, so that it can be told from an error in making the text.
struct Watched<W> {
    inner: W,
    failure: Option<io::Error>,
}

impl<W> Watched<W> {
    fn keep(&mut self, error: io::Error) -> io::Error {
        let kind = error.kind();
        if kind != ErrorKind::Interrupted {
            self.failure = Some(error);
        }
        kind.into()
    }
}

impl<W: Write> Write for Watched<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write(bytes).map_err(|error| self.keep(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush().map_err(|error| self.keep(error))
    }
}

/// Prints one line for the person at the terminal. If standard error is closed, the line is lost.
pub(crate) fn note(text: &str) {
    let _ = writeln!(stderr(), "{}", printable(text));
}
