//! A folder on the disk, as a container.

use std::fs::File;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::budget::MOST_ENTRIES;
use super::junk;
use super::{Container, Entry, Receiver};
use crate::HandInError;

pub(crate) struct Folder {
    /// Where each entry is on the disk.
    paths: Vec<PathBuf>,
}

impl Folder {
    /// Lists what is under `root`. It follows no link below `root`, and enters no folder that is junk.
    pub(crate) fn open(root: &Path, max_entries: usize) -> Result<(Self, Vec<Entry>), HandInError> {
        let mut paths = Vec::new();
        let mut entries = Vec::new();
        let mut walk = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
        while let Some(found) = walk.next() {
            let (path, is_file, is_folder) = match &found {
                Ok(found) => {
                    (found.path(), found.file_type().is_file(), found.file_type().is_dir())
                }
                // What cannot be listed is taken for a file, so that it fails only its own hand-in.
                Err(why) => match why.path() {
                    Some(path) if path != root => (path, true, false),
                    _ => return Err(HandInError::unreadable(root.display(), why)),
                },
            };
            let relative = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
            let size = path.symlink_metadata().map_or(0, |metadata| metadata.len());
            let entry = Entry::new(entries.len(), &relative, is_file).of_size(size);
            if is_folder && junk::is_junk(&entry) {
                walk.skip_current_dir();
            }
            if entries.len() == max_entries {
                return Err(HandInError::TooManyEntries(max_entries));
            }
            paths.push(path.to_owned());
            entries.push(entry);
        }
        Ok((Self { paths }, entries))
    }

    /// [`Folder::open`], for the folder of one submission.
    pub(crate) fn of_submission(root: &Path) -> Result<(Self, Vec<Entry>), HandInError> {
        Self::open(root, MOST_ENTRIES)
    }

    /// A container of one file alone.
    pub(crate) fn of_file(path: &Path, size: u64) -> (Self, Vec<Entry>) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        (Self { paths: vec![path.to_owned()] }, vec![Entry::new(0, &name, true).of_size(size)])
    }
}

impl Container for Folder {
    fn read(&mut self, entries: &[Entry], receive: &mut Receiver<'_>) -> Result<(), HandInError> {
        for entry in entries {
            let file = File::open(&self.paths[entry.index]);
            receive(entry, &mut file.map_err(|why| HandInError::unreadable(&entry.path, why))?)?;
        }
        Ok(())
    }
}
