//! The limits on a submission: the paths that its files may have, and one budget for all that is read
//! of it, through every level of its archives.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::{Entry, SubmissionError};
use crate::paths;

/// The most bytes: of each archive and its list, of all that a gzip inflates to, and of the files that are kept.
const MOST_BYTES: u64 = 100 << 20;
/// The most files, folders and links that may be listed, with those that are ignored.
pub(super) const MOST_ENTRIES: usize = 50_000;
/// What a byte of a list of entries costs. It takes up to that much memory once it is read.
const LISTING_COST: u64 = 16;
/// The most archives that are opened, each inside the last.
const MOST_ARCHIVES: usize = 3;
/// The most folders that may lie above a file, each inside the last.
pub(super) const MOST_DEPTH: usize = 32;
const LONGEST_PATH: usize = 1024;
/// The most bytes that common file systems take in one part of a path.
const LONGEST_PART: usize = 255;

/// The most that a set of files may come to, unpacked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub bytes: u64,
    /// There may be as many folders again.
    pub files: usize,
}

impl Limits {
    /// For what a student submits.
    pub const SUBMISSION: Self = Self { bytes: 32 << 20, files: 2_000 };
    /// For what a build leaves.
    pub const PROGRAM: Self = Self { bytes: 64 << 20, files: 10_000 };

    /// Checks the number of these files, and the sum of their declared sizes, which it returns.
    pub(super) fn check(self, files: &[Entry]) -> Result<u64, SubmissionError> {
        if files.len() > self.files {
            return Err(SubmissionError::TooManyFiles {
                limit: self.files,
                fullest: fullest_folder(files),
            });
        }
        let size = files.iter().fold(0, |size, file| file.size.saturating_add(size));
        if size > self.bytes {
            let largest = largest(files.iter().map(|file| (file.path.as_str(), file.size)));
            return Err(SubmissionError::TooLarge { limit: self.bytes, largest });
        }
        Ok(size)
    }
}

/// Up to three of the largest files, each with its size. One that is tiny beside the first is left out.
pub(super) fn largest<'a>(files: impl Iterator<Item = (&'a str, u64)>) -> String {
    let mut files: Vec<_> = files.collect();
    files.sort_by_key(|&(path, size)| (Reverse(size), path));
    let large = files.iter().take(3).filter(|(_, size)| *size >= files[0].1 / 10);
    paths::list(
        large.map(|&(path, size)| format!("{path} ({:.1} MB)", size as f64 / f64::from(1 << 20))),
    )
}

/// Says which folder has the most files.
fn fullest_folder(files: &[Entry]) -> String {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for file in files {
        *counts.entry(paths::folder(&file.path)).or_default() += 1;
    }
    let (folder, count) = counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or_default();
    let folder =
        if folder.is_empty() { "the top folder".to_owned() } else { paths::list([folder]) };
    format!("{folder} has {count}")
}

/// What may still be spent. Each thing is paid for before it is held in memory.
#[derive(Clone, Debug)]
pub(crate) struct Budget {
    bytes: u64,
    entries: usize,
    archives: usize,
    depth: usize,
}

impl Budget {
    pub(crate) fn new() -> Self {
        Self {
            bytes: MOST_BYTES,
            entries: MOST_ENTRIES,
            archives: MOST_ARCHIVES,
            depth: MOST_DEPTH,
        }
    }

    pub(crate) fn bytes_left(&self) -> u64 {
        self.bytes
    }

    pub(super) fn listing_bytes_left(&self) -> u64 {
        self.bytes / LISTING_COST
    }

    pub(crate) fn check_room_for(&self, bytes: u64) -> Result<(), SubmissionError> {
        self.clone().spend_bytes(bytes)
    }

    pub(crate) fn spend_bytes(&mut self, bytes: u64) -> Result<(), SubmissionError> {
        self.bytes =
            self.bytes.checked_sub(bytes).ok_or(SubmissionError::TooLargeInAll(MOST_BYTES))?;
        Ok(())
    }

    pub(super) fn spend_listing_bytes(&mut self, bytes: u64) -> Result<(), SubmissionError> {
        self.spend_bytes(bytes * LISTING_COST)
    }

    pub(super) fn spend_entries(&mut self, count: usize) -> Result<(), SubmissionError> {
        self.entries =
            self.entries.checked_sub(count).ok_or(SubmissionError::TooManyEntries(MOST_ENTRIES))?;
        Ok(())
    }

    /// Pays for listing one entry, and for its path.
    pub(crate) fn spend_entry(&mut self, entry: &Entry) -> Result<(), SubmissionError> {
        self.spend_entries(1)?;
        self.spend_listing_bytes(entry.path.len() as u64)
    }

    /// Does `read` inside the archive at `entry`, which is one level and some folders deeper.
    pub(super) fn inside<T>(
        &mut self,
        entry: &Entry,
        read: impl FnOnce(&mut Self) -> Result<T, SubmissionError>,
    ) -> Result<T, SubmissionError> {
        let (archives, depth) = (self.archives, self.depth);
        self.archives =
            self.archives.checked_sub(1).ok_or(SubmissionError::TooDeep(MOST_ARCHIVES))?;
        self.depth = self.depth_left_under(entry)?;
        let result = read(self);
        (self.archives, self.depth) = (archives, depth);
        result
    }

    pub(super) fn depth_left_under(&self, entry: &Entry) -> Result<usize, SubmissionError> {
        let folders = entry.path.matches('/').count();
        self.depth.checked_sub(folders).ok_or(SubmissionError::FoldersTooDeep(MOST_DEPTH))
    }
}

/// Checks that all these files could be written into one folder, with at most `most_folders` under
/// it, and that none would land outside it.
pub(super) fn check_paths(files: &[Entry], most_folders: usize) -> Result<(), SubmissionError> {
    let paths: HashSet<&str> = files.iter().map(|file| file.path.as_str()).collect();
    let mut folders = HashSet::new();
    for Entry { path, .. } in files {
        check_path(path)?;
        for folder in path.match_indices('/').map(|(end, _)| &path[..end]) {
            if folders.insert(folder) && paths.contains(folder) {
                return Err(SubmissionError::FileAndFolder(folder.to_owned()));
            }
        }
        if folders.len() > most_folders {
            return Err(SubmissionError::TooManyFolders(most_folders));
        }
    }
    Ok(())
}

fn check_path(path: &str) -> Result<(), SubmissionError> {
    let is_too_long =
        path.len() > LONGEST_PATH || path.split('/').any(|part| part.len() > LONGEST_PART);
    if is_too_long || path.is_empty() || path.contains('\0') {
        return Err(SubmissionError::BadPath(path.chars().take(60).collect()));
    }
    // Any part may become the first when wrapping folders are stripped, so none may name a drive.
    if path.split('/').any(|part| is_only_dots(part) || names_a_drive(part)) {
        return Err(SubmissionError::LeavesFolder(path.to_owned()));
    }
    Ok(())
}

/// True of `..`, of the empty part before a leading `/`, and of `.. `, which Windows trims.
fn is_only_dots(part: &str) -> bool {
    part.chars().all(|c| matches!(c, '.' | ' '))
}

fn names_a_drive(part: &str) -> bool {
    matches!(part.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic())
}
