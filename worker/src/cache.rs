//! The programs that a worker has fetched, unpacked in a temporary folder of its own.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use tempfile::TempDir;
use turnstone_handins::Files;
use turnstone_protocol::work::HostFault;

use crate::sandbox::is_visible_to_programs;

const PREFIX: &str = "turnstone-worker-";
const MOST_BYTES: usize = 1 << 30;

pub(crate) struct ProgramCache {
    folder: TempDir,
    /// Shows other workers that the folder is in use.
    _lock: File,
    /// Each program's hash and size, with the longest unused first.
    programs: VecDeque<(String, usize)>,
}

fn disk_fault(error: io::Error) -> HostFault {
    let folder = std::env::temp_dir();
    HostFault::new(format!("a worker cannot keep programs in {}: {error}", folder.display()))
}

impl ProgramCache {
    pub(crate) fn new() -> Result<Self, HostFault> {
        if is_visible_to_programs(&std::env::temp_dir()) {
            return Err(HostFault::new(
                "every sandbox could read TMPDIR; set it to another folder",
            ));
        }
        remove_abandoned();
        let private = fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(private)
            .tempdir()
            .map_err(disk_fault)?;
        // The lock gets its name only once it is held.
        let lock = tempfile::NamedTempFile::new_in(&folder).map_err(disk_fault)?;
        lock.as_file().lock().map_err(disk_fault)?;
        let lock =
            lock.persist(folder.path().join("lock")).map_err(|error| disk_fault(error.error))?;
        Ok(Self { folder, _lock: lock, programs: VecDeque::new() })
    }

    pub(crate) fn path(&self) -> &std::path::Path {
        self.folder.path()
    }

    /// An empty folder, which goes when it is dropped.
    pub(crate) fn spare_folder(&self) -> Result<TempDir, HostFault> {
        TempDir::new_in(&self.folder).map_err(disk_fault)
    }

    /// The folder of the program with this hash. `fetch` is called if it is not here.
    pub(crate) fn folder_of(
        &mut self,
        hash: &str,
        fetch: impl FnOnce() -> Result<Files, HostFault>,
    ) -> Result<PathBuf, HostFault> {
        let known = self.programs.iter().position(|(one, _)| one == hash);
        // A cleaner of old temporary files may have been here.
        let known = known
            .and_then(|at| self.programs.remove(at))
            .filter(|_| self.path().join(hash).exists());
        if let Some(program) = known {
            self.programs.push_back(program);
            return Ok(self.path().join(hash));
        }
        let files = fetch()?;
        let mut bytes: usize = self.programs.iter().map(|(_, bytes)| bytes).sum();
        while bytes > MOST_BYTES
            && let Some((oldest, freed)) = self.programs.pop_front()
        {
            let _ = fs::remove_dir_all(self.path().join(oldest));
            bytes -= freed;
        }
        let hash = files.hash();
        let folder = self.path().join(&hash);
        files.write_to(&folder).map_err(disk_fault)?;
        self.programs.push_back((hash, files.iter().map(|(_, bytes)| bytes.len()).sum()));
        Ok(folder)
    }
}

/// Removes the folders of workers that were killed.
fn remove_abandoned() {
    for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        let is_a_cache = entry.file_name().to_string_lossy().starts_with(PREFIX);
        if is_a_cache
            && File::open(entry.path().join("lock")).is_ok_and(|lock| lock.try_lock().is_ok())
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
