//! The programs that a worker has fetched, unpacked in a temporary folder of its own.
//!
//! A program is stored as plain files. One more file lists the rest of what its build left: links,
//! folders and permissions.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use turnstone_course::{Files, Limits, ScratchFolder, WORKER_CACHE};
use turnstone_protocol::work::HostFault;

use crate::permissions::{make_link, open_to_all};
use crate::process::sandbox::is_visible_to_programs;

const MOST_BYTES: usize = 1 << 30;
const ENTRY_LIST: &str = ".turnstone-entries.json";
/// The permissions of every file that the list does not name. Archives do not keep those reliably, so each can be run.
const USUAL_MODE: u32 = 0o755;
const MOST_PATH_BYTES: usize = 1024;

pub(crate) struct ProgramCache {
    folder: ScratchFolder,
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
        let folder = ScratchFolder::new(&std::env::temp_dir(), WORKER_CACHE).map_err(disk_fault)?;
        Ok(Self { folder, programs: VecDeque::new() })
    }

    /// Removes every program, and the caches that killed workers have left on this machine.
    pub(crate) fn clear(&mut self) -> io::Result<()> {
        self.programs.clear();
        self.folder.empty()?;
        ScratchFolder::remove_abandoned(&std::env::temp_dir(), WORKER_CACHE)
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// An empty folder, which goes when it is dropped.
    pub(crate) fn spare_folder(&self) -> Result<TempDir, HostFault> {
        TempDir::new_in(self.path()).map_err(disk_fault)
    }

    /// The folder of the program with this hash. `fetch` is called if it is not here.
    pub(crate) fn folder_of(
        &mut self,
        hash: &str,
        fetch: impl FnOnce() -> Result<Files, HostFault>,
    ) -> Result<PathBuf, HostFault> {
        let known = self.programs.iter().position(|(known, _)| known == hash);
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
        unpack(&files, &folder).map_err(disk_fault)?;
        self.programs.push_back((hash, files.iter().map(|(_, bytes)| bytes.len()).sum()));
        Ok(folder)
    }
}

/// What a path is, if it is anything but a file with the usual permissions.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    File { mode: u32 },
    Folder { mode: u32 },
    Link { target: String },
}

/// The program that a build has left, from a tar of its folder, which the build knew as `folder`.
pub(crate) fn files_of_build(tar: &[u8], folder: &str) -> Result<Files, String> {
    let files = Files::from_tar(tar, Limits::PROGRAM).map_err(|why| why.to_string())?;
    let entries = list_entries(tar, folder).map_err(|why| why.to_string())?;
    let list = (ENTRY_LIST.to_owned(), serde_json::json!(entries).to_string().into_bytes());
    let own = files.iter().map(|(path, bytes)| (path.to_owned(), bytes.to_vec()));
    let all: Files = own.chain([list]).collect();
    // A worker that fetches the program holds it to the same limits, list and all.
    let bytes: usize = all.iter().map(|(_, bytes)| bytes.len()).sum();
    let Limits { bytes: most_bytes, files: most_files } = Limits::PROGRAM;
    if bytes as u64 > most_bytes || all.iter().count() > most_files {
        return Err(format!(
            "it has more than the limit of {} MB or {most_files} files",
            most_bytes >> 20
        ));
    }
    Ok(all)
}

fn list_entries(tar: &[u8], folder: &str) -> io::Result<BTreeMap<String, Entry>> {
    let mut entries = BTreeMap::new();
    for entry in tar::Archive::new(tar).entries()? {
        let entry = entry?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let path = path.trim_start_matches("./").trim_end_matches('/');
        if path.len() > MOST_PATH_BYTES {
            return Err(io::Error::other(format!("a path has over {MOST_PATH_BYTES} bytes")));
        }
        let (kind, mode) = (entry.header().entry_type(), entry.header().mode()? & 0o777);
        let listed = match entry.link_name_bytes() {
            Some(target) if kind.is_symlink() => {
                let target = String::from_utf8_lossy(&target);
                // With no sandbox, the program's folder has another path in each run.
                let inside = target.strip_prefix(&format!("{folder}/"));
                let up = "../".repeat(path.matches('/').count());
                Entry::Link {
                    target: inside.map_or(target.to_string(), |inside| up + "./" + inside),
                }
            }
            // The worker must be able to copy and to remove them.
            _ if kind.is_dir() => Entry::Folder { mode: mode | 0o700 },
            _ if kind.is_file() && mode != USUAL_MODE => Entry::File { mode: mode | 0o400 },
            _ => continue,
        };
        entries.insert(path.to_owned(), listed);
    }
    Ok(entries)
}

/// Writes a program into `folder`, as its build left it.
fn unpack(files: &Files, folder: &Path) -> io::Result<()> {
    files.write_to(folder)?;
    open_to_all(folder)?;
    // With one date for all, `make` finds nothing to build again, on any worker.
    let now = SystemTime::now();
    for (path, _) in files.iter() {
        fs::File::options().write(true).open(folder.join(path))?.set_modified(now)?;
    }
    let Some(list) = files.get(ENTRY_LIST) else { return Ok(()) };
    fs::remove_file(folder.join(ENTRY_LIST))?;
    let entries: BTreeMap<PathBuf, Entry> = serde_json::from_slice(list).unwrap_or_default();
    for (path, entry) in entries {
        // The list comes from a student's build, so no entry may lead out of the folder.
        let is_inside = path.components().all(|part| matches!(part, Component::Normal(_)))
            && path
                .ancestors()
                .take_while(|part| *part != "")
                .all(|part| !folder.join(part).is_symlink());
        if is_inside && path != Path::new("") {
            match make_entry(&folder.join(path), &entry) {
                // A file's name may have been tidied since the build.
                Err(error)
                    if [
                        ErrorKind::NotFound,
                        ErrorKind::AlreadyExists,
                        ErrorKind::NotADirectory,
                    ]
                    .contains(&error.kind()) => {}
                made => made?,
            }
        }
    }
    Ok(())
}

fn make_entry(path: &Path, entry: &Entry) -> io::Result<()> {
    match entry {
        Entry::Link { target } => return make_link(Path::new(target), path),
        Entry::Folder { .. } => fs::create_dir_all(path)?,
        Entry::File { .. } => {}
    }
    #[cfg(unix)]
    if let Entry::File { mode } | Entry::Folder { mode } = entry {
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode & 0o777))?;
    }
    Ok(())
}

#[cfg(unix)]
#[test]
fn no_entry_of_the_list_reaches_outside_the_programs_folder() {
    let top = TempDir::new().unwrap();
    let list = serde_json::json!({
        "../beside": {"folder": {"mode": 0o755}},
        "up": {"link": {"target": ".."}},
        "up/through": {"folder": {"mode": 0o755}},
        "logs": {"folder": {"mode": 0o755}},
    });
    let files = Files::from_iter([(ENTRY_LIST.to_owned(), list.to_string().into_bytes())]);
    let folder = top.path().join("program");
    unpack(&files, &folder).unwrap();
    assert!(folder.join("up").is_symlink() && folder.join("logs").is_dir());
    assert_eq!(
        (top.path().read_dir().unwrap().count(), folder.read_dir().unwrap().count()),
        (1, 2)
    );
}
