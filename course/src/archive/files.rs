//! A program's files, in memory.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File};
use std::io::{self, Cursor, Write};
use std::path::Path;

use sha2::{Digest, Sha256};
use zip::result::ZipResult;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipWriter};

use super::{Budget, Container, Limits, SubmissionError, TarFile, ZipFile};
use crate::paths;

/// Files by their paths. A path is relative, has `/` between its parts, and never leaves its folder.
#[derive(Clone, Debug, Default, Eq)]
pub struct Files {
    contents: BTreeMap<String, Vec<u8>>,
    /// What was renamed, dropped or chosen on the way to these files, as lines for their author.
    /// The notes are no part of the hash or the zip.
    pub notes: Vec<String>,
}

impl PartialEq for Files {
    fn eq(&self, other: &Self) -> bool {
        self.contents == other.contents
    }
}

impl Files {
    /// The largest few, each with its size, for a message.
    pub fn largest(&self) -> String {
        super::limits::largest(self.iter().map(|(path, bytes)| (path, bytes.len() as u64)))
    }

    pub(crate) fn insert(&mut self, path: impl Into<String>, bytes: impl Into<Vec<u8>>) {
        self.contents.insert(path.into(), bytes.into());
    }

    pub(crate) fn remove(&mut self, path: &str) -> Option<Vec<u8>> {
        self.contents.remove(path)
    }

    pub fn get(&self, path: &str) -> Option<&[u8]> {
        self.contents.get(path).map(Vec::as_slice)
    }

    /// Each file's path and bytes, in the order of the paths.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.contents.iter().map(|(path, bytes)| (path.as_str(), bytes.as_slice()))
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        self.contents.keys().map(String::as_str)
    }

    /// The files that are in `folder`, by their paths from there.
    pub(crate) fn inside(self, folder: &str) -> Self {
        let moved =
            |(path, bytes): (String, _)| Some((paths::within(folder, &path)?.to_owned(), bytes));
        Self { contents: self.contents.into_iter().filter_map(moved).collect(), notes: self.notes }
    }

    /// Notes what was done with `paths`, if there are any.
    pub(crate) fn note(
        &mut self,
        verb: &str,
        paths: impl IntoIterator<Item = impl AsRef<str>>,
        why: &str,
    ) {
        self.notes.extend(paths::note(verb, paths, why));
    }

    /// The name of this version: a SHA-256 of the paths and contents, and of nothing else.
    pub fn hash(&self) -> String {
        let mut hash = Sha256::new();
        for part in self.iter().flat_map(|(path, bytes)| [path.as_bytes(), bytes]) {
            hash.update((part.len() as u64).to_le_bytes());
            hash.update(part);
        }
        hex::encode(hash.finalize())
    }

    /// A hash of files' contents in the order given, without their names.
    pub(crate) fn hash_of_contents<'a>(contents: impl Iterator<Item = &'a [u8]>) -> String {
        let numbered =
            contents.enumerate().map(|(number, bytes)| (number.to_string(), bytes.into()));
        numbered.collect::<Self>().hash()
    }

    /// A zip of the files. The same files give the same bytes.
    pub fn to_zip(&self) -> Vec<u8> {
        self.write_zip().expect("files with distinct paths can be zipped in memory")
    }

    /// Zips the files with a fixed date and system, so that neither the clock nor the host shows in the bytes.
    fn write_zip(&self) -> ZipResult<Vec<u8>> {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .last_modified_time(DateTime::DEFAULT)
            .system(System::Unix);
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for (path, bytes) in self.iter() {
            zip.start_file(path, options)?;
            zip.write_all(bytes)?;
        }
        Ok(zip.finish()?.into_inner())
    }

    /// Every file of a zip, under its own path: the inverse of [`Files::to_zip`].
    pub fn from_zip(bytes: &[u8], limits: Limits) -> Result<Self, SubmissionError> {
        let mut budget = Budget::new();
        let (mut zip, entries) = ZipFile::in_memory(bytes, &mut budget)?;
        zip.unpack(&entries, limits, &mut budget)
    }

    /// Every file of a tar, under its own path. Links, hard or symbolic, and special files are left out.
    pub fn from_tar(bytes: &[u8], limits: Limits) -> Result<Self, SubmissionError> {
        let mut budget = Budget::new();
        let (mut tar, entries) = TarFile::open(bytes, &mut budget)?;
        tar.unpack(&entries, limits, &mut budget)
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
        Self { contents: entries.into_iter().collect(), notes: Vec::new() }
    }
}
