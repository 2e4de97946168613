//! A download of submissions from a course system. The names of its files and folders say which attempt each belongs to.

mod matching;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;

use anyhow::{Context, Result};
use turnstone_tournament::SubmitTime;

pub use self::matching::Student;
pub(crate) use self::matching::{Basis, Claim, Matches, RosterIndex, Unmatched, Verdict, squash};
use crate::archive::{Container, Entry, Folder, ZipFile, junk, read_entries};
use crate::{Files, InputFile, SubmissionError, language, paths};

/// Lists a folder or a zip. A tar is refused, since each submission in it would mean reading it all again.
pub(crate) fn open(file: &InputFile) -> Result<(Box<dyn Container>, Vec<Item>)> {
    let unreadable = || format!("{file} cannot be read");
    if file.path().is_dir() {
        let (folder, entries) = Folder::open(file.path(), usize::MAX).with_context(unreadable)?;
        return Ok((Box::new(folder), Item::list(&entries)));
    }
    let opened = File::open(file.path()).with_context(unreadable)?;
    let (zip, entries) = ZipFile::open(BufReader::new(opened)).with_context(|| {
        format!("{file} is neither a folder nor a zip that can be opened; download it again, or unpack it and give the folder")
    })?;
    Ok((Box::new(zip), Item::list(&entries)))
}

/// A file or a folder at one level of a download.
#[derive(Debug)]
pub(crate) struct Item {
    pub(crate) name: String,
    /// The item and all that is under it, by paths from the item. The item's own path is empty.
    pub(crate) entries: Vec<Entry>,
}

impl Item {
    /// The items at the top of `entries`, in the order of their names and without junk.
    pub(crate) fn list(entries: &[Entry]) -> Vec<Self> {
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
    pub(crate) fn as_file(&self) -> Option<&Entry> {
        match &self.entries[..] {
            [entry] if entry.is_file && entry.path.is_empty() => Some(entry),
            _ => None,
        }
    }

    /// Whether the item's name alone can make it a submission: it is not hidden, nor a document.
    pub(crate) fn may_be_submission(&self) -> bool {
        let is_document = self.as_file().is_some() && junk::is_document(&self.name);
        !is_document && !self.name.starts_with(['.', '/'])
    }

    /// The entries, as they would be if the item were called `name`. With no name, a folder's content.
    pub(crate) fn entries_as(&self, name: &str) -> Vec<Entry> {
        let path = |entry: &Entry| match (name, entry.path.as_str()) {
            ("", only) | (only, "") => only.to_owned(),
            (name, rest) => format!("{name}/{rest}"),
        };
        self.entries.iter().map(|entry| entry.renamed(path(entry))).collect()
    }
}

/// Who submitted something, as far as the download says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Author {
    pub(crate) name: Option<String>,
    /// The course system's id, spelled as a roster would have it.
    pub(crate) id: Option<String>,
    /// A number that no roster has. It only tells one author from a namesake.
    pub(crate) account: Option<String>,
    /// If this is set, the author stands for all whom the roster puts in the group of this name.
    pub(crate) group: Option<String>,
    pub(crate) email: Option<String>,
    /// The ways to read a username or a folder's name, from the longest to the shortest.
    /// Each may be an id, an address, the start of an address, or a name.
    pub(crate) labels: Vec<String>,
}

impl Author {
    pub(crate) fn of_group(name: &str) -> Self {
        Self { group: Some(name.to_owned()), ..Self::default() }
    }
}

/// A submission as the download lists it, before its files are read. A student may have several.
#[derive(Debug, Default)]
pub(crate) struct Attempt {
    /// Its name in the download.
    pub(crate) source: String,
    pub(crate) authors: Vec<Author>,
    pub(crate) is_late: bool,
    pub(crate) time: Option<SubmitTime>,
    /// Its place among its author's attempts, where the course system numbers them.
    pub(crate) version: Option<u64>,
    /// Whether it is a group's, so that it may have more authors than it names.
    pub(crate) is_by_group: bool,
    /// The files, under the paths that their author gave them.
    pub(crate) entries: Vec<Entry>,
    /// Whether the course system holds typed text or a link for it.
    pub(crate) has_text: bool,
    /// Whether the course system adds a number to the name of a file that is submitted again.
    pub(crate) is_numbered: bool,
}

impl Attempt {
    /// An attempt that is made of one item, which its author called `file`. With no such name,
    /// the item is the course system's page about typed text or a link.
    pub(crate) fn new(item: &Item, file: Option<&str>, author: Author) -> Self {
        Self {
            source: item.name.clone(),
            authors: vec![author],
            entries: file.map(|file| item.entries_as(file)).unwrap_or_default(),
            has_text: file.is_none(),
            ..Self::default()
        }
    }

    /// An attempt that is a file under its own name, or the content of a folder.
    pub(crate) fn whole(item: &Item, author: Author) -> Self {
        Self::new(item, Some(if item.as_file().is_some() { &item.name } else { "" }), author)
    }

    /// Orders one author's attempts: by `version` where the course system numbers them, or else by `time`.
    pub(crate) fn order(&self) -> Option<u64> {
        self.version.or(self.time.map(|(SubmitTime::Utc(ms) | SubmitTime::Local(ms))| ms))
    }

    /// Whether it has only documents, such as a report. A `.txt` file is not one, since it may be source.
    pub(crate) fn is_report(&self) -> bool {
        let is_report =
            |path: &str| junk::is_document(path) && !path.to_lowercase().ends_with(".txt");
        let mut files = self.entries.iter().filter(|entry| entry.is_file).peekable();
        files.peek().is_some() && files.all(|entry| is_report(&entry.path))
    }

    pub(crate) fn read(&self, container: &mut dyn Container) -> Result<Files, SubmissionError> {
        if self.has_text && self.entries.is_empty() {
            return Err(SubmissionError::TextOnly);
        }
        let mut files = read_entries(container, &self.entries)?;
        if self.is_numbered {
            self.drop_numbers(&mut files);
        }
        Ok(files)
    }

    /// Gives files their own names back. A name may really be `layer-1.json`: it stays if the code
    /// has `layer-` in it, or if there is a `layer-2.json` too.
    fn drop_numbers(&self, files: &mut Files) {
        let first_name = |path: &str| {
            paths::earlier_names(path).last().map_or(path.to_owned(), |(name, _)| name)
        };
        let firsts: Vec<String> =
            self.entries.iter().map(|entry| first_name(&entry.path)).collect();
        let code = files.iter().filter(|(path, _)| language::is_code(path));
        let code: String = code.map(|(_, bytes)| String::from_utf8_lossy(bytes)).collect();
        for (Entry { path, .. }, first) in self.entries.iter().zip(&firsts) {
            if files.get(first).is_none()
                && firsts.iter().filter(|other| *other == first).count() == 1
                && !code.contains(&format!("{}-", paths::stem(first)))
                && let Some(bytes) = files.remove(path)
            {
                files.insert(first, bytes);
                files.note(
                    "renamed",
                    [format!("{path} to {first}")],
                    "the course system added the number",
                );
            }
        }
    }
}

/// A download, sorted into attempts.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    /// What it was taken for, such as "a Canvas download".
    pub(crate) kind: &'static str,
    pub(crate) attempts: Vec<Attempt>,
    /// The names of the items that are part of no attempt.
    pub(crate) strays: Vec<String>,
    /// The strays that may be somebody's program, such as a file that was added to the download by hand.
    pub(crate) nameless: Vec<Attempt>,
    pub(crate) has_late_flags: bool,
}

impl Layout {
    /// `parse` gives what an item's name says, and a key that the items of one attempt share.
    pub(crate) fn gather<K: Ord>(
        kind: &'static str,
        items: &[Item],
        mut parse: impl FnMut(&Item) -> Option<(K, Attempt)>,
    ) -> Self {
        let mut layout = Self { kind, ..Self::default() };
        let mut attempts: BTreeMap<K, Attempt> = BTreeMap::new();
        for item in items {
            let Some((key, part)) = parse(item) else {
                layout.strays.push(item.name.clone());
                if item.may_be_submission() {
                    layout.nameless.push(Attempt::whole(item, Author::default()));
                }
                continue;
            };
            if let Some(attempt) = attempts.get_mut(&key) {
                attempt.entries.extend(part.entries);
                attempt.has_text |= part.has_text;
            } else {
                attempts.insert(key, part);
            }
        }
        Self { attempts: attempts.into_values().collect(), ..layout }
    }
}
