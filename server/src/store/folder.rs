//! The files in a data folder.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use turnstone_course::ScratchFolder;
use turnstone_tournament::new_token;

use super::{StoreError, reader};

/// Begins the name of the folder in which a backup is written, until it is whole.
const UNFINISHED_BACKUP: &str = "turnstone-unfinished-backup-";

/// The folder in which a server keeps its store, its admin token and its address.
#[derive(Clone, Debug)]
pub struct DataFolder(PathBuf);

impl DataFolder {
    /// The folder at `path`, which need not exist yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub(super) fn database(&self) -> PathBuf {
        self.0.join("turnstone.db")
    }

    /// Makes the folder and locks it. The system lets go of the lock however the process ends.
    pub(super) fn claim(&self) -> Result<File, StoreError> {
        let folder = self.0.display();
        let unusable = |error| {
            StoreError(format!(
                "cannot keep data in {folder}: {error}; choose a folder with --data"
            ))
        };
        fs::create_dir_all(&self.0).map_err(unusable)?;
        let lock = open_private(&self.0.join("lock")).map_err(unusable)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StoreError(format!(
                "another server is using {folder}; stop it, or give this one its own --data"
            )),
            TryLockError::Error(error) => unusable(error),
        })?;
        // The database holds the roster's private columns. SQLite gives its other files the same permissions.
        if !self.database().exists() {
            open_private(&self.database()).map_err(unusable)?;
        }
        Ok(lock)
    }

    /// Whether a server is using the folder at this moment.
    pub fn is_in_use(&self) -> bool {
        let lock = File::open(self.0.join("lock"));
        lock.is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// The admin token, if a server has made one here.
    pub fn admin_token(&self) -> io::Result<String> {
        self.token("admin.token")
    }

    pub(super) fn read(&self, file: &str) -> io::Result<String> {
        fs::read_to_string(self.0.join(file))
    }

    fn token(&self, file: &str) -> io::Result<String> {
        let token = self.read(file)?.trim().to_owned();
        if token.is_empty() { Err(ErrorKind::NotFound.into()) } else { Ok(token) }
    }

    /// [`DataFolder::admin_token`], made now if there is none.
    pub fn make_admin_token(&self) -> io::Result<String> {
        self.make_token("admin.token")
    }

    /// The token with which a worker connects, made now if there is none.
    pub fn make_worker_token(&self) -> io::Result<String> {
        self.make_token("worker.token")
    }

    fn make_token(&self, file: &str) -> io::Result<String> {
        match self.token(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let token = new_token();
                self.replace(file, &token).map(|()| token)
            }
            found => found,
        }
    }

    /// The URL at which commands on this machine reach the server that last ran here.
    pub fn address(&self) -> io::Result<String> {
        Ok(self.read("address")?.trim().to_owned())
    }

    /// Sets [`DataFolder::address`].
    pub fn set_address(&self, url: &str) -> io::Result<()> {
        self.replace("address", url)
    }

    /// Replaces a file in one step, by way of a temporary file, which only its owner can read.
    pub(super) fn replace(&self, name: &str, line: &str) -> io::Result<()> {
        let mut draft = NamedTempFile::new_in(&self.0)?;
        writeln!(draft, "{line}")?;
        draft.as_file().sync_all()?;
        draft.persist(self.0.join(name)).map(drop).map_err(Into::into)
    }

    /// Copies the store, as it is at one moment, to a new file that only its owner can read.
    /// A server may be running on it.
    pub fn back_up(&self, to: &Path) -> Result<(), StoreError> {
        let failed = |why: &dyn std::fmt::Display| {
            StoreError(format!("cannot write {}: {why}", to.display()))
        };
        if !self.database().exists() {
            return Err(StoreError(format!(
                "there is no database in {}; give the server's data folder with --data",
                self.0.display()
            )));
        }
        if to.exists() {
            return Err(failed(&"it exists; choose a new name"));
        }
        let beside =
            to.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let scratch =
            ScratchFolder::new(beside, UNFINISHED_BACKUP).map_err(|error| failed(&error.kind()))?;
        let draft = NamedTempFile::new_in(scratch.path()).map_err(|error| failed(&error.kind()))?;
        let path = draft.path().to_str().ok_or_else(|| failed(&"its path is not UTF-8"))?;
        reader(&self.database())?
            .execute("VACUUM INTO ?", [path])
            .map_err(|error| failed(&StoreError::from(error)))?;
        draft.as_file().sync_all().map_err(|error| failed(&error))?;
        draft.persist_noclobber(to).map(drop).map_err(|error| failed(&error))
    }
}

/// Opens a file to write. If it is new, only its owner can read it.
fn open_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).write(true).truncate(false).open(path)
}
