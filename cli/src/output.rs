//! Results go to standard output, or to the file of `--output`, and notes to standard error.

use std::ffi::OsString;
use std::fmt::Display;
use std::fs::File;
use std::io::{BufWriter, ErrorKind, Write, stderr, stdout};
use std::path::{Path, PathBuf, absolute};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use anyhow::{Context, Result};
use serde::Serialize;
use tempfile::NamedTempFile;
use turnstone_protocol::{printable, printable_json};

use crate::private;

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

/// Who may read the file.
#[derive(Clone, Copy)]
pub(crate) enum Readers {
    /// Those who could read the old file, or else those who can read any new one.
    AsUsual,
    Owner,
    Everyone,
}

/// The file that `--output` names. It is replaced whole, and only by a command that succeeds.
struct OutputFile {
    /// The path as the user gave it.
    name: PathBuf,
    /// The path with links followed, so that a link stays a link.
    target: PathBuf,
    readers: Readers,
    /// Set if the target is a device or a named pipe, which is written to as it is.
    device: Option<File>,
    /// What has been printed. It is made at the first write, so a command that is killed before
    /// then leaves nothing behind.
    draft: Option<NamedTempFile>,
}

impl OutputFile {
    /// Fails now if the file cannot be written, before the command does what cannot be repeated.
    fn open(name: &Path, readers: Readers) -> io::Result<Self> {
        let target = absolute(name)?;
        let mut output = Self { name: name.to_owned(), target, readers, device: None, draft: None };
        if name.to_string_lossy().ends_with(std::path::is_separator) {
            return Err(ErrorKind::IsADirectory.into());
        }
        // This refuses a folder, a file that is read-only, and on Windows one that is open in Excel.
        match File::options().write(true).open(name) {
            Ok(file) if !file.metadata()?.is_file() => {
                output.device = Some(file);
                return Ok(output);
            }
            Ok(_) => output.target = fs::canonicalize(name)?,
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        // A full disk lets an empty file be made.
        output.new_draft()?.as_file().write_all(b"\n")?;
        Ok(output)
    }

    /// A new file beside the target, with the permissions that the result will have.
    fn new_draft(&self) -> io::Result<NamedTempFile> {
        let mut prefix = OsString::from(self.target.file_name().unwrap_or_default());
        prefix.push(".");
        let folder = self.target.parent().unwrap_or(&self.target);
        let draft = tempfile::Builder::new()
            .prefix(&prefix)
            .suffix(".partial")
            .make_in(folder, |path| File::create_new(path))?;
        match (self.readers, fs::metadata(&self.target)) {
            (Readers::AsUsual, Ok(old)) => draft.as_file().set_permissions(old.permissions())?,
            (Readers::Owner, _) => private::restrict(draft.path()),
            #[cfg(unix)]
            (Readers::Everyone, _) => draft
                .as_file()
                .set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?,
            _ => {}
        }
        Ok(draft)
    }

    /// Puts what was printed in the file's place. Gives a note if there is more to say.
    fn commit(mut self) -> Result<Option<String>> {
        let name = self.name.display().to_string();
        if self.device.is_some() {
            return Ok(None);
        }
        if self.draft.is_none() && self.target.exists() {
            return Ok(Some(format!("there was nothing to write, so {name} is unchanged")));
        }
        let draft = self.draft.take().map_or_else(|| self.new_draft(), Ok);
        let mut draft = draft.with_context(|| format!("cannot write {name}"))?;
        // Tokens are printed only once, so the draft outlives a failure here.
        draft.disable_cleanup(true);
        let kept = draft.path().display().to_string();
        let synced = draft.as_file().sync_all();
        synced.and_then(|()| Ok(draft.into_temp_path().persist(&self.target)?)).with_context(
            || format!("the output is in {kept}, because {name} cannot be written"),
        )?;
        Ok(None)
    }

    /// Leaves the file as it was. If something was printed, gives a note of where that is kept.
    fn abandon(self) -> Option<String> {
        let (_, kept) = self.draft?.keep().ok()?;
        let name = self.name.display();
        Some(format!("{name} was not written; the output so far is in {}", kept.display()))
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match (&mut self.device, &mut self.draft) {
            (Some(device), _) => device.write(bytes),
            (None, Some(draft)) => draft.as_file().write(bytes),
            (None, None) => self.draft.insert(self.new_draft()?).as_file().write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
