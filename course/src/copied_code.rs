//! Separates the code that a student wrote from the code that the whole class was given.
//!
//! Turnstone itself notices only copies that are exact. To find similar code is the job of tools such
//! as JPlag, Dolos and MOSS, which call what everyone was given the base code.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use turnstone_starters::{LANGUAGES, Starter};

use crate::archive::junk;
use crate::recipe::{Notebook, has_agent_name};
use crate::{Files, language, paths};

/// The starters, and whatever else the staff gave to every student.
pub struct BaseCode {
    files: Files,
    /// The contents of those files, with plain line ends.
    contents: HashSet<Vec<u8>>,
}

impl BaseCode {
    /// The starter of each language, in a folder that is named for the language.
    pub fn of_starters() -> Self {
        let mut base = Self { files: Files::default(), contents: HashSet::new() };
        for language in LANGUAGES {
            for (path, text) in Starter::new(language, None).iter().flat_map(Starter::files) {
                base.add(language, path, text.as_bytes());
            }
        }
        base
    }

    /// Adds a file that the class was given, at `path` in `folder`.
    pub fn add(&mut self, folder: &str, path: &str, bytes: &[u8]) {
        self.contents.insert(with_plain_line_ends(bytes));
        self.files.insert(paths::join(folder, path), bytes);
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    /// A submission without the files of the base code that it has not changed. The code of each
    /// notebook is added as Python, since tools for similar code do not read notebooks.
    pub fn own_files(&self, submission: &Files) -> Files {
        let mut own = Files::default();
        for (path, bytes) in submission.iter() {
            if self.contents.contains(&with_plain_line_ends(bytes)) {
                continue;
            }
            own.insert(path, bytes);
            let exported = format!("{path}.py");
            if let Some(code) = notebook_code(path, bytes)
                && !submission
                    .paths()
                    .any(|other| other == exported || paths::overlap(other, &exported))
            {
                own.insert(exported, code);
            }
        }
        own
    }

    /// The same for two submissions whose own source code is the same, whatever their files are called,
    /// and whatever reports, data and settings come with them. It is `None` if there is only base code.
    pub fn fingerprint(&self, submission: &Files) -> Option<String> {
        let mut sources: Vec<(&str, &[u8])> = submission.iter().collect();
        sources.retain(|(path, _)| !junk::is_document(path));
        // A program with no known source, such as a jar with a script that starts it, is compared whole.
        paths::prefer(&mut sources, |(path, _)| language::is_source(path));
        let mut contents = BTreeSet::new();
        for (path, bytes) in sources {
            let notebook = notebook_code(path, bytes);
            contents.insert(with_plain_line_ends(notebook.as_deref().unwrap_or(bytes)));
        }
        contents.retain(|content| !content.is_empty() && !self.contents.contains(content));
        (!contents.is_empty()).then(|| Files::hash_of_contents(contents.iter().map(Vec::as_slice)))
    }

    /// The language of the starter whose agent a submission has unchanged.
    pub(crate) fn starter_in(&self, submission: &Files) -> Option<&'static str> {
        let contents: HashSet<Vec<u8>> =
            submission.iter().map(|(_, bytes)| with_plain_line_ends(bytes)).collect();
        let mut agents = self.files.iter().filter(|(path, _)| has_agent_name(path));
        let (path, _) =
            agents.find(|(_, bytes)| contents.contains(&with_plain_line_ends(bytes)))?;
        LANGUAGES.iter().copied().find(|language| paths::within(language, path).is_some())
    }
}

/// The code in a file, if it is a notebook.
fn notebook_code(path: &str, bytes: &[u8]) -> Option<Vec<u8>> {
    let is_notebook = paths::extension(path) == "ipynb";
    let notebook = is_notebook.then(|| Notebook::of(&String::from_utf8_lossy(bytes)))?;
    let written = notebook.written.into_iter().map(|(_, text)| text);
    Some(written.chain([notebook.script]).collect::<String>().into_bytes())
}

/// The groups of two or more items that have the same fingerprint, in the order of the items.
pub fn identical_groups<T: Ord>(items: impl IntoIterator<Item = (String, T)>) -> Vec<Vec<T>> {
    let mut by_fingerprint: BTreeMap<String, Vec<T>> = BTreeMap::new();
    for (fingerprint, item) in items {
        by_fingerprint.entry(fingerprint).or_default().push(item);
    }
    let mut groups: Vec<Vec<T>> =
        by_fingerprint.into_values().filter(|group| group.len() > 1).collect();
    groups.sort();
    groups
}

/// Text with LF for each CRLF or CR, and with no byte-order mark and no line end at its end. What is
/// not UTF-8 is left as it is.
fn with_plain_line_ends(bytes: &[u8]) -> Vec<u8> {
    let Ok(text) = str::from_utf8(bytes) else { return bytes.to_vec() };
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    text.trim_end_matches('\n').into()
}
