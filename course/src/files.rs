//! A program's files, in memory.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::path::Path;

use sha2::{Digest, Sha256};

/// Files by their paths. A path is relative, has `/` between its parts, and never leaves its folder.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Files(BTreeMap<String, Vec<u8>>);

impl Files {
    pub(crate) fn insert(&mut self, path: impl Into<String>, bytes: impl Into<Vec<u8>>) {
        self.0.insert(path.into(), bytes.into());
    }

    pub(crate) fn remove(&mut self, path: &str) -> Option<Vec<u8>> {
        self.0.remove(path)
    }

    pub fn get(&self, path: &str) -> Option<&[u8]> {
        self.0.get(path).map(Vec::as_slice)
    }

    /// Each file's path and bytes, in the order of the paths.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0.iter().map(|(path, bytes)| (path.as_str(), bytes.as_slice()))
    }

    /// The name of this version: a SHA-256 of the paths and contents, and of nothing else.
    pub fn hash(&self) -> String {
        let mut hash = Sha256::new();
        for part in self.iter().flat_map(|(path, bytes)| [path.as_bytes(), bytes]) {
            hash.update((part.len() as u64).to_le_bytes());
            hash.update(part);
        }
        hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Writes the files into a new or empty folder, for their owner alone. Archives do not keep
    /// permissions reliably, so each can be run.
    pub fn write_to(&self, folder: &Path) -> io::Result<()> {
        let (mut folders, mut options) = (DirBuilder::new(), File::options());
        folders.recursive(true);
        options.write(true).create(true).truncate(true);
        #[cfg(unix)]
        {
            use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
            folders.mode(0o700);
            options.mode(0o700);
        }
        folders.create(folder)?;
        for (path, bytes) in self.iter() {
            let file = folder.join(path);
            folders.create(file.parent().unwrap_or(folder))?;
            options.open(&file)?.write_all(bytes)?;
        }
        Ok(())
    }
}

impl FromIterator<(String, Vec<u8>)> for Files {
    fn from_iter<I: IntoIterator<Item = (String, Vec<u8>)>>(entries: I) -> Self {
        let mut files = Self::default();
        for (path, bytes) in entries {
            files.insert(path, bytes);
        }
        files
    }
}
