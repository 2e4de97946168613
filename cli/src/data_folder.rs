//! Opens a data folder for a server, and finds the server that is using one.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use turnstone_sdk::Error;
use turnstone_server::{Config, DataFolder, Store};

use crate::private;

pub(crate) const STORE_FILE: &str = "turnstone.db";
const ADDRESS_FILE: &str = "address";
/// The files that a server keeps in its data folder.
pub(crate) const SERVER_FILES: [&str; 9] = [
    STORE_FILE,
    "turnstone.db-wal",
    "turnstone.db-shm",
    "turnstone.db-journal",
    "admin.token",
    "worker.token",
    "assistants.json",
    ADDRESS_FILE,
    "lock",
];
/// How long to wait for a command that is using the folder, or for a server that is starting on it.
const PATIENCE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(50);

/// Opens the store, and makes the folder and the server's files in it private.
pub(crate) fn open_store(data: &Path, config: &Config) -> Result<Store> {
    if is_on_network(data) {
        return Err(Error::Setup(format!(
            "{} is on a network file system, where SQLite can lose results; keep --data or --out \
             on a local disk, such as under /var/tmp, and move any existing data there",
            data.display()
        ))
        .into());
    }
    let folder = DataFolder::new(data);
    if wait_until(|| !folder.is_in_use()) {
        // Once the folder is in use again, commands would trust the last server's address.
        let _ = std::fs::remove_file(data.join(ADDRESS_FILE));
    }
    for file in SERVER_FILES {
        private::restrict(&data.join(file));
    }
    let store = Store::open(&folder, config)?;
    private::restrict(data);
    Ok(store)
}

/// The URL of the server that is using the folder now. When a server has stopped, any other program
/// may be listening at its address.
pub(crate) fn running_server(data: &Path) -> Option<String> {
    let folder = DataFolder::new(data);
    wait_until(|| !folder.is_in_use() || folder.address().is_ok());
    folder.is_in_use().then(|| folder.address().ok())?
}

/// Returns whether the condition came true in time.
fn wait_until(condition: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        if Instant::now() >= deadline {
            return false;
        }
        std::thread::sleep(POLL);
    }
    true
}

/// Whether the store is on another machine's disk, or would be once it is made.
fn is_on_network(data: &Path) -> bool {
    let store = std::path::absolute(data.join(STORE_FILE)).unwrap_or_default();
    let existing = store.ancestors().find_map(|path| path.canonicalize().ok());
    existing.is_some_and(|path| is_remote(&path))
}

#[cfg(target_os = "linux")]
fn is_remote(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let mounts = procfs::process::Process::myself().and_then(|process| process.mountinfo());
    match (path.metadata(), mounts) {
        (Ok(about), Ok(mounts)) => is_network_device(about.dev(), &mounts.0),
        _ => false,
    }
}

#[cfg(target_os = "linux")]
fn is_network_device(device: u64, mounts: &[procfs::process::MountInfo]) -> bool {
    // A virtual machine's view of its host's disk, such as 9p in Docker on Windows, is not among these.
    const NETWORK_TYPES: &str = "afs auristorfs beegfs ceph cifs gpfs lustre nfs nfs4 panfs smb3 wekafs \
        fuse.ceph-fuse fuse.gcsfuse fuse.glusterfs fuse.gvfsd-fuse fuse.juicefs fuse.rclone fuse.s3fs fuse.sshfs";
    let device = format!("{}:{}", rustix::fs::major(device), rustix::fs::minor(device));
    let mount = mounts.iter().find(|mount| mount.majmin == device);
    mount.is_some_and(|mount| NETWORK_TYPES.split(' ').any(|kind| kind == mount.fs_type))
}

#[cfg(target_os = "macos")]
fn is_remote(path: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(path).is_ok_and(|disk| disk.f_flags & MNT_LOCAL == 0)
}

/// On Windows, the canonical path on a network drive begins with the server's name.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn is_remote(path: &Path) -> bool {
    path.to_string_lossy().starts_with(r"\\?\UNC\")
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use procfs::process::MountInfo;

    #[test]
    fn a_network_file_system_is_told_from_a_local_one() {
        let kinds = [
            ("ext4", false),
            ("nfs4", true),
            ("9p", false),
            ("lustre", true),
            ("fuse.sshfs", true),
        ];
        let lines = (0..)
            .zip(kinds)
            .map(|(n, (kind, _))| format!("{n} 1 0:{n} / /m{n} rw - {kind} source rw"));
        let mounts: Vec<MountInfo> =
            lines.map(|line| MountInfo::from_line(&line).unwrap()).collect();
        for (minor, (kind, is_network)) in (0..).zip(kinds) {
            let device = rustix::fs::makedev(0, minor);
            assert_eq!(super::is_network_device(device, &mounts), is_network, "{kind}");
        }
    }
}
