//! Opens a download, and looks at it one folder at a time.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use crate::ImportError;
use crate::archive::junk;
use crate::archive::{Container, Entry, Folder, ZipFile};

/// Lists a folder or a zip. A tar is refused, since each hand-in in it would mean reading it all again.
pub(super) fn open(path: &Path) -> Result<(Box<dyn Container>, Vec<Entry>), ImportError> {
    if path.is_dir() {
        let (folder, entries) =
            Folder::open(path, usize::MAX).map_err(|why| unreadable(path, why))?;
        return Ok((Box::new(folder), entries));
    }
    let file = File::open(path).map_err(|why| unreadable(path, why))?;
    let (zip, entries) = ZipFile::open(BufReader::new(file)).map_err(|why| {
        ImportError::NotADownload { path: path.display().to_string(), why: why.to_string() }
    })?;
    Ok((Box::new(zip), entries))
}

pub(super) fn unreadable(path: &Path, why: impl Display) -> ImportError {
    ImportError::Unreadable { path: path.display().to_string(), why: why.to_string() }
}

/// A file or a folder at one level of a download.
#[derive(Debug)]
pub(super) struct Item {
    pub(super) name: String,
    /// The item and all that is under it, by paths from the item. The item's own path is empty.
    pub(super) entries: Vec<Entry>,
}

impl Item {
    /// The items at the top of `entries`, in the order of their names and without junk.
    pub(super) fn list(entries: &[Entry]) -> Vec<Self> {
        let mut items: BTreeMap<&str, Vec<Entry>> = BTreeMap::new();
        for entry in entries.iter().filter(|entry| !entry.path.is_empty()) {
            // An absolute path is an item by itself, so that the report can name it.
            let split = entry.path.split_once('/').filter(|(name, _)| !name.is_empty());
            let (name, rest) = split.unwrap_or((&entry.path, ""));
            if !junk::is_junk_name(name) {
                items.entry(name).or_default().push(entry.renamed(rest));
            }
        }
        items.into_iter().map(|(name, entries)| Self { name: name.to_owned(), entries }).collect()
    }

    /// The item's entry, if it is a file.
    pub(super) fn as_file(&self) -> Option<&Entry> {
        match &self.entries[..] {
            [entry] if entry.is_file && entry.path.is_empty() => Some(entry),
            _ => None,
        }
    }

    /// Whether the item's name alone can make it a hand-in: it is not hidden, nor a document.
    pub(super) fn may_be_hand_in(&self) -> bool {
        let is_document = self.as_file().is_some() && junk::is_document(&self.name);
        !is_document && !self.name.starts_with(['.', '/'])
    }

    /// The entries, as they would be if the item were called `name`. With no name, a folder's content.
    pub(super) fn entries_as(&self, name: &str) -> Vec<Entry> {
        let path = |entry: &Entry| match (name, entry.path.as_str()) {
            ("", only) | (only, "") => only.to_owned(),
            (name, rest) => format!("{name}/{rest}"),
        };
        self.entries.iter().map(|entry| entry.renamed(path(entry))).collect()
    }
}
