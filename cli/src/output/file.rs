//! The file that `--output` names. It is replaced whole, and only by a command that succeeds.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::private;

/// Who may read the file.
#[derive(Clone, Copy)]
pub(crate) enum Readers {
    /// Those who could read the old file, or else those who can read any new one.
    AsUsual,
    Owner,
    Everyone,
}

pub(super) struct OutputFile {
    /// The path as the user gave it.
    pub(super) name: PathBuf,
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
    pub(super) fn open(name: &Path, readers: Readers) -> io::Result<Self> {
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
    pub(super) fn commit(mut self) -> Result<Option<String>> {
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
        synced
            .and_then(|()| Ok(draft.into_temp_path().persist(&self.target)?))
            .with_context(|| format!("the output is in {kept}, as {name} cannot be written"))?;
        Ok(None)
    }

    /// Leaves the file as it was. If something was printed, gives a note of where that is kept.
    pub(super) fn abandon(self) -> Option<String> {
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
