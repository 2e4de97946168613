//! A private temporary folder for students' code or data, which goes even if its process is killed.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use tempfile::{NamedTempFile, TempDir};

/// Begins the name of each worker's cache, in the system's temporary folder.
pub const WORKER_CACHE: &str = "turnstone-worker-";
const LOCK: &str = "lock";

pub struct ScratchFolder {
    /// Shows other processes that the folder is in use.
    _lock: File,
    folder: TempDir,
    #[cfg(unix)]
    _janitor: Janitor,
}

impl ScratchFolder {
    /// Makes a folder in `parent`, whose name begins with `prefix`, and removes any abandoned ones.
    pub fn new(parent: &Path, prefix: &str) -> io::Result<Self> {
        // One that cannot be removed is no reason to do without a new one.
        let _ = Self::remove_abandoned(parent, prefix);
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(prefix).tempdir_in(parent)?;
        // The lock gets its name only once it is held.
        let lock = NamedTempFile::new_in(&folder)?;
        lock.as_file().lock()?;
        Ok(Self {
            _lock: lock.persist(folder.path().join(LOCK))?,
            #[cfg(unix)]
            _janitor: Janitor::start(folder.path())?,
            folder,
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Removes all that has been put in the folder.
    pub fn empty(&self) -> io::Result<()> {
        ok_if_missing(remove_all_but_lock(self.path()))
    }

    /// Removes this user's folders whose process has gone, as after a power cut.
    pub fn remove_abandoned(parent: &Path, prefix: &str) -> io::Result<()> {
        if !parent.exists() {
            return Ok(());
        }
        let mut result = Ok(());
        for entry in fs::read_dir(parent)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(prefix)
                && entry.file_type().is_ok_and(|kind| kind.is_dir())
                && let Ok(lock) = File::open(entry.path().join(LOCK))
                && lock.try_lock().is_ok()
            {
                result = result.and(remove_folder(&entry.path()));
            }
        }
        result
    }
}

/// The lock goes last, so that a removal that is cut short is finished by the next.
fn remove_folder(folder: &Path) -> io::Result<()> {
    let removed = remove_all_but_lock(folder).and_then(|()| fs::remove_dir_all(folder));
    ok_if_missing(removed).map_err(|error| {
        io::Error::new(error.kind(), format!("cannot remove {}: {error}", folder.display()))
    })
}

/// A janitor, or a cleaner of old temporary files, may have been first.
fn ok_if_missing(removed: io::Result<()>) -> io::Result<()> {
    match removed {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

fn remove_all_but_lock(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())?;
        } else if entry.file_name() != LOCK {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// A shell that removes the folder when its input ends, which happens however this process ends.
#[cfg(unix)]
struct Janitor(std::process::Child);

#[cfg(unix)]
impl Janitor {
    fn start(folder: &Path) -> io::Result<Self> {
        use std::os::unix::process::CommandExt;
        use std::process::Stdio;

        let mut shell = turnstone_protocol::child_command("/bin/sh");
        shell.args(["-c", r#"trap '' HUP INT TERM; read -r line; rm -rf -- "$FOLDER""#]);
        shell.env_clear().env("FOLDER", folder);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // In a group of its own, it outlives a kill of this process's whole group.
        shell.process_group(0).spawn().map(Self)
    }
}

#[cfg(unix)]
impl Drop for Janitor {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.0.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_abandoned_folders_with_the_prefix_are_removed() {
        let parent = TempDir::new().unwrap();
        let in_use = ScratchFolder::new(parent.path(), "cache-").unwrap();
        for name in ["cache-left", "other-left"] {
            fs::create_dir_all(parent.path().join(name).join("code")).unwrap();
            fs::write(parent.path().join(name).join(LOCK), "").unwrap();
        }
        let next = ScratchFolder::new(parent.path(), "cache-").unwrap();
        assert!(in_use.path().exists() && parent.path().join("other-left/code").exists());
        assert!(!parent.path().join("cache-left").exists());
        drop((in_use, next));
        assert_eq!(fs::read_dir(&parent).unwrap().count(), 1);
    }
}
