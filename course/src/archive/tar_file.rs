//! A tar, plain or gzipped, as a container. It is streamed anew to measure, list and read it.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::{self, Read};
use std::rc::Rc;

use flate2::bufread::GzDecoder;

use super::budget::Rationed;
use super::{Budget, Container, Entry, Receiver};
use crate::HandInError;

/// The most that one entry's headers may take. The `tar` crate holds them in memory, however long.
const MAX_HEADER_BYTES: u64 = 1 << 20;

pub(crate) struct TarFile<'a>(&'a [u8]);

impl<'a> TarFile<'a> {
    pub(crate) const GZIP_MAGIC: &'static [u8] = b"\x1f\x8b";

    /// Lists a tar. What is ignored must still be inflated to get past it, so all of that is paid for.
    pub(crate) fn open(
        bytes: &'a [u8],
        budget: &mut Budget,
    ) -> Result<(Self, Vec<Entry>), HandInError> {
        let tar = Self(bytes);
        if bytes.starts_with(Self::GZIP_MAGIC) {
            // Reading to the end also checks gzip's checksum.
            let inflated =
                io::copy(&mut tar.stream().take(budget.bytes_left() + 1), &mut io::sink());
            budget.spend_bytes(inflated.map_err(HandInError::damaged)?)?;
        }
        let mut entries = Vec::new();
        tar.scan(&mut |entry, _| {
            budget.spend_entry(entry)?;
            entries.push(entry.clone());
            Ok(())
        })?;
        Ok((tar, entries))
    }

    fn stream(&self) -> Box<dyn Read + 'a> {
        if self.0.starts_with(Self::GZIP_MAGIC) {
            Box::new(GzDecoder::new(self.0))
        } else {
            Box::new(self.0)
        }
    }

    /// Gives every entry to `receive`, in order.
    fn scan(&self, receive: &mut Receiver<'_>) -> Result<(), HandInError> {
        let allowance = Rc::new(Cell::new(MAX_HEADER_BYTES));
        let mut tar = tar::Archive::new(Rationed::new(self.stream(), &allowance));
        for (index, found) in tar.entries().map_err(HandInError::damaged)?.enumerate() {
            let mut found = found.map_err(HandInError::damaged)?;
            let kind = found.header().entry_type();
            // A sparse file's size counts its holes, which are not in the stream.
            let stored = found.header().entry_size().map_err(HandInError::damaged)?;
            allowance.set(stored.min(found.size()).saturating_add(MAX_HEADER_BYTES));
            let path = String::from_utf8_lossy(&found.path_bytes()).into_owned();
            let is_file = (kind.is_file() || kind.is_gnu_sparse()) && !path.ends_with('/');
            receive(&Entry::new(index, &path, is_file).of_size(found.size()), &mut found)?;
        }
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
