//! A file that an instructor has given, and what messages call it.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use turnstone_sdk::Error;

/// It is displayed as the instructor knows it, which for an upload is not where the server keeps it.
#[derive(Clone, Debug)]
pub struct InputFile {
    path: PathBuf,
    shown: PathBuf,
}

impl InputFile {
    /// A file that was uploaded as `name`, and is kept in `folder`.
    pub fn uploaded(folder: &Path, name: &str) -> Self {
        Self { path: folder.join(name), shown: name.into() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file that `name` stands for, where it is written in this file.
    pub fn sibling(&self, name: &str) -> Self {
        Self { path: self.path.with_file_name(name), shown: self.shown.with_file_name(name) }
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        std::fs::read(&self.path).with_context(|| format!("cannot read {self}"))
    }

    /// The file's text, however it was saved. `limit` is a whole number of MiB.
    pub(crate) fn text_within(&self, limit: usize) -> Result<String, Error> {
        match self.read_to_limit(limit) {
            Err(why) => Err(Error::Setup(format!("cannot read {self}: {why}"))),
            Ok(bytes) if bytes.len() > limit => {
                Err(Error::Setup(format!("{self} is over {} MiB", limit >> 20)))
            }
            Ok(bytes) => Ok(turnstone_tournament::text_file::decode(&bytes)),
        }
    }

    /// Reads at most one byte past `limit`, which is enough to tell that the file is too large.
    pub(crate) fn read_to_limit(&self, limit: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        File::open(&self.path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl<P: AsRef<Path> + ?Sized> From<&P> for InputFile {
    fn from(path: &P) -> Self {
        Self { path: path.as_ref().to_owned(), shown: path.as_ref().to_owned() }
    }
}

impl fmt::Display for InputFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown.display().fmt(f)
    }
}
