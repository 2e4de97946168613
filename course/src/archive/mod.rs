//! Takes files out of folders, zips and tars, within limits. Nothing is unpacked to the disk.

mod budget;
mod folder;
pub(crate) mod junk;
mod paths;
mod tar_file;
mod zip_file;

use std::io::Read;

pub(crate) use self::budget::Budget;
pub(crate) use self::folder::Folder;
pub(crate) use self::paths::file_name;
pub(crate) use self::tar_file::TarFile;
pub(crate) use self::zip_file::ZipFile;
use crate::{Files, HandInError};

/// The most that a set of files may come to, unpacked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub bytes: u64,
    /// There may be as many folders again.
    pub files: usize,
}

impl Limits {
    /// For what a student hands in.
    pub const HAND_IN: Self = Self { bytes: 32 << 20, files: 2_000 };
    /// For what a build leaves.
    pub const PROGRAM: Self = Self { bytes: 64 << 20, files: 10_000 };
}

/// One item of a container, before it is read.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    /// The path, with `/` between its parts. It is unchecked, so it may leave its folder.
    pub(crate) path: String,
    /// False for a folder, a link or a special file.
    pub(crate) is_file: bool,
    /// The size that its container declares, or 0 if that is not known.
    pub(crate) size: u64,
    /// The entry's place in its container, which stays the same when `path` is changed.
    pub(crate) index: usize,
}

impl Entry {
    pub(crate) fn new(index: usize, path: &str, is_file: bool) -> Self {
        Self { path: paths::tidy(path), is_file, size: 0, index }
    }

    pub(crate) fn of_size(self, size: u64) -> Self {
        Self { size, ..self }
    }

    /// The same entry under another path.
    pub(crate) fn renamed(&self, path: impl Into<String>) -> Self {
        Self { path: path.into(), ..*self }
    }
}

/// Is given each entry that was asked for, with its content.
pub(crate) type Receiver<'a> = dyn FnMut(&Entry, &mut dyn Read) -> Result<(), HandInError> + 'a;

/// A folder or an archive. Opening one lists its entries, so that only those wanted are read.
pub(crate) trait Container {
    fn read(&mut self, entries: &[Entry], receive: &mut Receiver<'_>) -> Result<(), HandInError>;

    /// The content of one entry, if it has at most `limit` bytes.
    fn read_one(&mut self, entry: &Entry, limit: u64) -> Result<Vec<u8>, HandInError> {
        let mut bytes = Vec::new();
        self.read(std::slice::from_ref(entry), &mut |entry, content| {
            bytes = read_at_most(entry, content, limit)?.ok_or(HandInError::TooLarge(limit))?;
            Ok(())
        })?;
        Ok(bytes)
    }

    /// The files among `entries`, under the entries' paths.
    fn unpack(
        &mut self,
        entries: &[Entry],
        limits: Limits,
        budget: &mut Budget,
    ) -> Result<Files, HandInError> {
        let entries: Vec<Entry> = entries.iter().filter(|entry| entry.is_file).cloned().collect();
        if entries.len() > limits.files {
            return Err(HandInError::TooManyFiles(limits.files));
        }
        for entry in &entries {
            budget.depth_left_under(entry)?;
        }
        paths::check_all(&entries, limits.files)?;
        let size = entries.iter().fold(0, |size, entry| entry.size.saturating_add(size));
        if size > limits.bytes {
            return Err(HandInError::TooLarge(limits.bytes));
        }
        budget.spend_bytes(size)?;
        let mut files = Files::default();
        let mut room = limits.bytes;
        self.read(&entries, &mut |entry, content| {
            let bytes = read_at_most(entry, content, room)?;
            let bytes = bytes.ok_or(HandInError::TooLarge(limits.bytes))?;
            room -= bytes.len() as u64;
            if files.get(&entry.path).is_some_and(|earlier| earlier != bytes) {
                return Err(HandInError::SamePath);
            }
            files.insert(&entry.path, bytes);
            Ok(())
        })?;
        Ok(files)
    }
}

/// `None` if there is more than `limit`. The bytes are counted as they come, since the sizes that
/// an archive declares may be false.
fn read_at_most(
    entry: &Entry,
    content: &mut dyn Read,
    limit: u64,
) -> Result<Option<Vec<u8>>, HandInError> {
    if entry.size > limit {
        return Ok(None);
    }
    let mut bytes = Vec::with_capacity(entry.size as usize);
    let count = content.take(limit.saturating_add(1)).read_to_end(&mut bytes);
    let count = count.map_err(|why| HandInError::unreadable(&entry.path, why))?;
    Ok((count as u64 <= limit).then_some(bytes))
}

impl Files {
    /// A zip of the files. The same files give the same bytes.
    pub fn to_zip(&self) -> Vec<u8> {
        zip_file::write(self).expect("files with distinct paths can be zipped in memory")
    }

    /// Every file of a zip, under its own path: the inverse of [`Files::to_zip`].
    pub fn from_zip(bytes: &[u8], limits: Limits) -> Result<Self, HandInError> {
        let mut budget = Budget::new();
        let (mut zip, entries) = ZipFile::in_memory(bytes, &mut budget)?;
        zip.unpack(&entries, limits, &mut budget)
    }

    /// Every file of a tar, under its own path. Links, hard or symbolic, and special files are left out.
    pub fn from_tar(bytes: &[u8], limits: Limits) -> Result<Self, HandInError> {
        let mut budget = Budget::new();
        let (mut tar, entries) = TarFile::open(bytes, &mut budget)?;
        tar.unpack(&entries, limits, &mut budget)
    }
}
