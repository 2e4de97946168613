//! A tar, plain or gzipped, as a container. It is streamed once to list it and once to read it.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::{self, Read};

use flate2::bufread::GzDecoder;

use super::{Container, Entry, MAX_ENTRIES, Receiver};
use crate::HandInError;

/// The longest stream. What is passed over must still be inflated to get past it.
const MAX_STREAM_BYTES: u64 = 1 << 30;
/// The most that one entry's headers may take. The `tar` crate holds them in memory, however long.
const MAX_HEADER_BYTES: u64 = 1 << 20;
/// The most that all the paths in a listing may take.
const MAX_LISTING_BYTES: usize = 32 << 20;

pub(crate) struct TarFile<'a>(&'a [u8]);

impl<'a> TarFile<'a> {
    pub(crate) const GZIP_MAGIC: &'static [u8] = b"\x1f\x8b";

    pub(crate) fn open(bytes: &'a [u8]) -> Result<(Self, Vec<Entry>), HandInError> {
        let tar = Self(bytes);
        let mut entries = Vec::new();
        let mut listing_bytes = 0;
        tar.scan(&mut |entry, _| {
            listing_bytes += entry.path.len();
            if entries.len() == MAX_ENTRIES || listing_bytes > MAX_LISTING_BYTES {
                return Err(HandInError::TooManyFiles(entries.len()));
            }
            entries.push(entry.clone());
            Ok(())
        })?;
        Ok((tar, entries))
    }

    /// Gives every entry to `receive`, in order.
    fn scan(&self, receive: &mut Receiver<'_>) -> Result<(), HandInError> {
        let stream: Box<dyn Read> = if self.0.starts_with(Self::GZIP_MAGIC) {
            Box::new(GzDecoder::new(self.0))
        } else {
            Box::new(self.0)
        };
        let allowance = Cell::new(MAX_HEADER_BYTES);
        let mut tar = tar::Archive::new(Rationed { stream, allowance: &allowance });
        for (index, found) in tar.entries().map_err(HandInError::damaged)?.enumerate() {
            let mut found = found.map_err(HandInError::damaged)?;
            if found.raw_file_position().saturating_add(found.size()) > MAX_STREAM_BYTES {
                return Err(HandInError::TooLarge(MAX_STREAM_BYTES));
            }
            let kind = found.header().entry_type();
            // A sparse file's size counts its holes, which are not in the stream.
            let stored = found.header().entry_size().map_err(HandInError::damaged)?;
            allowance.set(stored.min(found.size()) + MAX_HEADER_BYTES);
            let path = String::from_utf8_lossy(&found.path_bytes()).into_owned();
            let is_file = (kind.is_file() || kind.is_gnu_sparse()) && !path.ends_with('/');
            receive(&Entry::new(index, &path, is_file), &mut found)?;
        }
        // Gzip's checksum comes after the tar's end, and is checked only if it is read.
        allowance.set(MAX_STREAM_BYTES);
        io::copy(&mut tar.into_inner(), &mut io::sink()).map_err(HandInError::damaged)?;
        Ok(())
    }
}

impl Container for TarFile<'_> {
    fn read(&mut self, entries: &[Entry], receive: &mut Receiver<'_>) -> Result<(), HandInError> {
        let wanted: HashMap<usize, &Entry> =
            entries.iter().map(|entry| (entry.index, entry)).collect();
        self.scan(&mut |found, content| match wanted.get(&found.index) {
            Some(entry) => receive(entry, content),
            None => Ok(()),
        })
    }
}

/// A stream that fails once its allowance is spent. Unlike `Take`'s limit, the allowance can be
/// renewed while the `tar` crate owns the stream.
struct Rationed<'a> {
    stream: Box<dyn Read + 'a>,
    allowance: &'a Cell<u64>,
}

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        let rest = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(rest.ok_or_else(|| io::Error::other("a header is too long"))?);
        Ok(count)
    }
}
