//! Results go to standard output, or to the file of `--output`, and notes to standard error.

mod file;

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write, stderr, stdout};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use serde::Serialize;
use turnstone_protocol::{printable, printable_json};

use self::file::OutputFile;
pub(crate) use self::file::Readers;

/// Where results go, if not to standard output.
static FILE: Mutex<Option<OutputFile>> = Mutex::new(None);

fn lock_file() -> MutexGuard<'static, Option<OutputFile>> {
    FILE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `command` with its results going to the file at `path`.
pub(crate) fn redirect(
    path: &Path,
    readers: Readers,
    command: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let file = OutputFile::open(path, readers)
        .with_context(|| format!("cannot write {}", path.display()))?;
    *lock_file() = Some(file);
    let outcome = command();
    let file = lock_file().take().expect("it was set above");
    let remark = if outcome.is_ok() { file.commit()? } else { file.abandon() };
    if let Some(remark) = remark {
        note(&remark);
    }
    outcome
}

/// Prints a result, and a newline.
pub(crate) fn print(text: impl Display) -> Result<()> {
    write_with(|out| Ok(writeln!(out, "{text}")?))
}

/// `value` as one line of JSON that is safe to show on a terminal.
pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    Ok(printable_json(&serde_json::to_string(value)?))
}

/// Lets `write` stream a result, through a buffer. A reader that has had enough, such as `head`,
/// is no error. `write` must not call `print`, which would wait for it.
pub(crate) fn write_with(write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut file = lock_file();
    let (name, inner): (String, &mut dyn Write) = match file.as_mut() {
        Some(file) => (file.name.display().to_string(), file),
        None => ("standard output".to_owned(), &mut stdout()),
    };
    let mut out = BufWriter::new(Watched { inner, failure: None });
    let written = write(&mut out).and_then(|()| Ok(out.flush()?));
    match out.into_parts().0.failure {
        None => written,
        Some(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        Some(error) => Err(error).context(format!("cannot write to {name}")),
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

/// [`note`], for each of these lines.
pub(crate) fn note_all(lines: &[String]) {
    for line in lines {
        note(line);
    }
}
