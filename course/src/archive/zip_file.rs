//! A zip, as a container.

use std::cell::Cell;
use std::io::{Cursor, Read, Seek, Write};
use std::rc::Rc;

use zip::result::ZipResult;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipArchive, ZipWriter};

use super::budget::Rationed;
use super::{Budget, Container, Entry, Receiver};
use crate::{Files, HandInError};

pub(crate) struct ZipFile<R>(ZipArchive<R>);

impl<R: Read + Seek> ZipFile<R> {
    /// Lists a zip. A name that is not UTF-8 is read as code page 437, the format's default.
    pub(crate) fn open(reader: R) -> ZipResult<(Self, Vec<Entry>)> {
        let zip = ZipArchive::new(reader)?;
        let mut entries = Vec::new();
        for index in 0..zip.len() {
            let entry = zip.by_index_data(index)?;
            entries.push(Entry::new(index, &entry.name()?, entry.is_file()).of_size(entry.size()));
        }
        Ok((Self(zip), entries))
    }
}

impl<'a> ZipFile<Rationed<Cursor<&'a [u8]>>> {
    /// Lists a zip that a student made, which is trusted less than a course system's.
    pub(crate) fn in_memory(
        bytes: &'a [u8],
        budget: &mut Budget,
    ) -> Result<(Self, Vec<Entry>), HandInError> {
        // The `zip` crate holds the whole list in memory before it says how long that is.
        let most = budget.listing_bytes_left() + 1;
        let allowance = Rc::new(Cell::new(most));
        let opened = Self::open(Rationed::new(Cursor::new(bytes), &allowance));
        budget.spend_listing_bytes(most - allowance.replace(u64::MAX))?;
        let (Self(zip), entries) = opened.map_err(HandInError::damaged)?;
        budget.spend_entries(entries.len())?;
        if zip.has_duplicate_names() {
            return Err(HandInError::SamePath);
        }
        // Entries that share their bytes could cost far more work than the zip's size suggests.
        let mut unclaimed = bytes.len() as u64;
        for index in 0..zip.len() {
            let size = zip.by_index_data(index).map_err(HandInError::damaged)?.compressed_size();
            let rest = unclaimed.checked_sub(size);
            unclaimed = rest.ok_or_else(|| HandInError::damaged("its entries overlap"))?;
        }
        Ok((Self(zip), entries))
    }
}

impl<R: Read + Seek> Container for ZipFile<R> {
    fn read(&mut self, entries: &[Entry], receive: &mut Receiver<'_>) -> Result<(), HandInError> {
        for entry in entries {
            let header = self.0.by_index_data(entry.index).map_err(HandInError::damaged)?;
            if header.encrypted() {
                return Err(HandInError::Encrypted);
            }
            if !matches!(
                header.compression(),
                CompressionMethod::Stored | CompressionMethod::Deflated
            ) {
                return Err(HandInError::UnsupportedFormat("specially compressed zip"));
            }
            receive(entry, &mut self.0.by_index(entry.index).map_err(HandInError::damaged)?)?;
        }
        Ok(())
    }
}

/// Zips `files` with a fixed date and system, so that neither the clock nor the host shows in the bytes.
pub(super) fn write(files: &Files) -> ZipResult<Vec<u8>> {
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Deflated)
        .last_modified_time(DateTime::DEFAULT)
        .system(System::Unix);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, bytes) in files.iter() {
        zip.start_file(path, options)?;
        zip.write_all(bytes)?;
    }
    Ok(zip.finish()?.into_inner())
}
