//! One budget for all that is read of a submission, through every level of its archives.

use std::cell::Cell;
use std::io::{self, Read, Seek, SeekFrom};
use std::rc::Rc;

use super::Entry;
use crate::HandInError;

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

    pub(crate) fn check_room_for(&self, bytes: u64) -> Result<(), HandInError> {
        self.clone().spend_bytes(bytes)
    }

    pub(crate) fn spend_bytes(&mut self, bytes: u64) -> Result<(), HandInError> {
        self.bytes = self.bytes.checked_sub(bytes).ok_or(HandInError::TooLargeInAll(MOST_BYTES))?;
        Ok(())
    }

    pub(super) fn spend_listing_bytes(&mut self, bytes: u64) -> Result<(), HandInError> {
        self.spend_bytes(bytes * LISTING_COST)
    }

    pub(super) fn spend_entries(&mut self, count: usize) -> Result<(), HandInError> {
        self.entries =
            self.entries.checked_sub(count).ok_or(HandInError::TooManyEntries(MOST_ENTRIES))?;
        Ok(())
    }

    /// Pays for listing one entry, and for its path.
    pub(crate) fn spend_entry(&mut self, entry: &Entry) -> Result<(), HandInError> {
        self.spend_entries(1)?;
        self.spend_listing_bytes(entry.path.len() as u64)
    }

    /// Pays for opening the archive at `entry`, and for the folders above it.
    pub(crate) fn enter_archive(&mut self, entry: &Entry) -> Result<(), HandInError> {
        self.archives = self.archives.checked_sub(1).ok_or(HandInError::TooDeep(MOST_ARCHIVES))?;
        self.depth = self.depth_left_under(entry)?;
        Ok(())
    }

    pub(super) fn depth_left_under(&self, entry: &Entry) -> Result<usize, HandInError> {
        let folders = entry.path.matches('/').count();
        self.depth.checked_sub(folders).ok_or(HandInError::FoldersTooDeep(MOST_DEPTH))
    }
}

/// A stream that fails once its allowance is spent. Unlike `Take`'s limit, the allowance can be
/// renewed while a library owns the stream.
pub(crate) struct Rationed<R> {
    stream: R,
    allowance: Rc<Cell<u64>>,
}

impl<R> Rationed<R> {
    pub(super) fn new(stream: R, allowance: &Rc<Cell<u64>>) -> Self {
        Self { stream, allowance: Rc::clone(allowance) }
    }
}

impl<R: Read> Read for Rationed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        let rest = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(rest.unwrap_or(0));
        rest.map(|_| count).ok_or_else(|| io::Error::other("a header is too long"))
    }
}

impl<R: Seek> Seek for Rationed<R> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.stream.seek(position)
    }
}
