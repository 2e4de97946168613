//! A submission's files while its recipe is made, with each source read once.

use std::collections::{BTreeMap, BTreeSet};

use turnstone_games::program::StoredRules;

use super::Language;
use super::notebook::Notebook;
use super::source::{Source, string_contents, text_of};
use crate::{Files, paths};

const PYTHON_SHEBANG: &str = "#!/usr/bin/env python3";

pub(super) fn is_makefile(path: &str) -> bool {
    ["GNUmakefile", "makefile", "Makefile"].contains(&paths::name(path))
}

#[derive(Debug, Default)]
pub(super) struct Project {
    files: Files,
    sources: BTreeMap<String, Source>,
    /// The paths that came from the instructor's library.
    pub(super) library: BTreeSet<String>,
    /// The game's rules, if they are a file. Its Python starter then takes the usual one's place.
    pub(super) rules: Option<StoredRules>,
    /// The paths of the files that were missing, and came from a starter.
    added: Vec<String>,
}

impl Project {
    pub(super) fn new(files: &Files) -> Self {
        let mut project = Self::default();
        project.files.notes.clone_from(&files.notes);
        for (path, bytes) in files.iter() {
            project.insert(path, bytes);
        }
        project
    }

    pub(super) fn into_files(mut self) -> Files {
        self.files.note(
            "added",
            self.added,
            "Turnstone supplies these starter files, so a submission need not include them",
        );
        self.files
    }

    /// Notes, for the student, what was done with `paths`.
    pub(super) fn note(
        &mut self,
        verb: &str,
        paths: impl IntoIterator<Item = impl AsRef<str>>,
        why: &str,
    ) {
        self.files.note(verb, paths, why);
    }

    /// Adds or replaces a file. A source, a script or a Makefile is stored as UTF-8 with LF line ends.
    pub(super) fn insert(&mut self, path: &str, bytes: &[u8]) {
        self.files.insert(path, bytes);
        if path.split('/').any(|part| part == "node_modules") {
            return;
        }
        if paths::extension(path) == "ipynb" {
            let script = Notebook::of(&text_of(bytes)).script;
            self.sources.insert(path.to_owned(), Source::new(path, Language::Python, script));
            return;
        }
        // A script with a NUL has an archive after its text, as a Python zipapp has.
        let has_shebang = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).starts_with(b"#!")
            && !bytes.contains(&0);
        let mut language = Language::of_path(path);
        if language == Language::Other && !has_shebang {
            if paths::extension(path) == "sh" || is_makefile(path) {
                self.files.insert(path, text_of(bytes));
            }
            return;
        }
        let text = text_of(bytes);
        let first_line = text.lines().next().unwrap_or_default();
        let interpreter = first_line.split([' ', '!']).find_map(Language::of_interpreter);
        if language == Language::Other && interpreter != Some(Language::Java) {
            language = interpreter.unwrap_or_default();
        }
        // Python obeys a `coding:` line, which would be wrong about the converted text.
        let names_encoding = language == Language::Python
            && text.lines().take(2).any(|line| line.starts_with('#') && line.contains("coding"));
        let mut stored = if names_encoding { bytes } else { text.as_bytes() }.to_vec();
        if has_shebang && interpreter == Some(Language::Python) {
            // The student's path to Python may not be the host's.
            let end = stored.iter().position(|&byte| byte == b'\n').unwrap_or(stored.len());
            stored.splice(..end, PYTHON_SHEBANG.bytes());
        }
        self.files.insert(path, stored);
        self.sources.insert(path.to_owned(), Source::new(path, language, text));
    }

    /// Adds a file, unless a file is at its path or in the way of its folder.
    pub(super) fn insert_if_missing(&mut self, path: &str, bytes: &[u8]) {
        if !paths::ancestors(path).chain([path]).any(|taken| self.has(taken)) {
            self.insert(path, bytes);
            self.added.push(path.to_owned());
        }
    }

    /// Puts the instructor's library at the top, in place of the same paths.
    pub(super) fn add_library(&mut self, library: &Files) {
        for (path, bytes) in library.iter() {
            self.insert_from_library(path, bytes);
        }
    }

    /// Copies the library to the folder of `entry`, where its imports and includes are looked for.
    pub(super) fn copy_library_beside(&mut self, entry: &str) {
        if self.library.contains(entry) || paths::folder(entry).is_empty() {
            return;
        }
        let language = self.source(entry).map(|source| source.language);
        for path in self.library.clone() {
            if self.source(&path).map(|source| source.language) == language
                && let Some(bytes) = self.get(&path).map(<[u8]>::to_vec)
            {
                self.insert_from_library(&paths::join(paths::folder(entry), &path), &bytes);
            }
        }
    }

    fn insert_from_library(&mut self, path: &str, bytes: &[u8]) {
        let is_replaced =
            self.get(path).is_some_and(|own| own != bytes && own != text_of(bytes).as_bytes());
        self.drop_if("the instructor's library takes its place", |own| {
            paths::overlap(own, path) || own == path && is_replaced
        });
        self.insert(path, bytes);
        self.library.insert(path.to_owned());
    }

    fn remove(&mut self, path: &str) -> Option<Vec<u8>> {
        self.sources.remove(path);
        self.files.remove(path)
    }

    pub(super) fn drop_if(&mut self, why: &str, is_dropped: impl Fn(&str) -> bool) {
        let dropped: Vec<_> =
            self.paths().filter(|path| is_dropped(path)).map(String::from).collect();
        for path in &dropped {
            self.remove(path);
        }
        self.note("dropped", dropped, why);
    }

    pub(super) fn rename(&mut self, from: &str, to: &str, why: &str) {
        if let Some(bytes) = self.remove(from) {
            self.insert(to, &bytes);
            self.note("renamed", [format!("{from} to {to}")], why);
        }
    }

    /// Writes a notebook's code to a Python file of the same name, and returns that file's path.
    pub(super) fn export_notebook(&mut self, notebook: &str) -> String {
        let path = format!("{}.py", notebook.trim_end_matches(".ipynb"));
        let script = self.sources.remove(notebook).map(|source| source.text).unwrap_or_default();
        self.drop_if("the notebook takes its place", |own| own == path);
        self.insert(&path, script.as_bytes());
        self.note(
            "converted",
            [format!("{notebook} to {path}")],
            "its code cells are run in order",
        );
        path
    }

    pub(super) fn get(&self, path: &str) -> Option<&[u8]> {
        self.files.get(path)
    }

    pub(super) fn has(&self, path: &str) -> bool {
        self.get(path).is_some()
    }

    pub(super) fn is_folder(&self, folder: &str) -> bool {
        self.paths().any(|path| paths::within(folder, path).is_some())
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.paths()
    }

    pub(super) fn source(&self, path: &str) -> Option<&Source> {
        self.sources.get(path)
    }

    pub(super) fn sources(&self, language: Language) -> impl Iterator<Item = &Source> {
        self.sources.values().filter(move |source| source.language == language)
    }

    pub(super) fn sources_at<'a>(
        &'a self,
        paths: &'a BTreeSet<String>,
    ) -> impl Iterator<Item = &'a Source> {
        paths.iter().filter_map(|path| self.source(path))
    }

    /// The file nearest to `from` whose path ends with `relative`.
    pub(super) fn nearest(&self, from: &str, relative: &str) -> Option<&str> {
        let matches = self.paths().filter(|path| paths::base(path, relative).is_some());
        matches.min_by_key(|path| paths::distance(from, path))
    }

    /// `entry`, and every source that it leads to. `uses` gives the paths that one source needs.
    pub(super) fn reachable(
        &self,
        entry: &str,
        uses: impl Fn(&Source) -> Vec<String>,
    ) -> BTreeSet<String> {
        let mut reached = BTreeSet::new();
        let mut waiting = vec![entry.to_owned()];
        while let Some(path) = waiting.pop() {
            if let Some(source) = self.source(&path)
                && reached.insert(path)
            {
                waiting.extend(uses(source));
            }
        }
        reached
    }

    /// Whether the program made of these files plays by move files, and not by JSON.
    pub(super) fn only_uses_move_files(&self, program: &BTreeSet<String>) -> bool {
        let read =
            |path: &String| Some(Source::new(path, Language::Other, text_of(self.get(path)?)));
        let others: Vec<_> =
            program.iter().filter(|path| self.source(path).is_none()).filter_map(read).collect();
        let sources = || self.sources_at(program).chain(&others);
        sources().any(Source::mentions_move_files)
            && !sources().any(|source| source.speaks_json() || source.has("turnstone_sdk"))
    }

    /// Renames `Board.h` to `board.h` if that is how the code has it, which works on Windows and macOS.
    pub(super) fn match_case_of_names(&mut self) {
        let tokens = self.sources.values().flat_map(|source| &source.tokens);
        let quoted: BTreeSet<&str> =
            tokens.filter_map(|token| string_contents(token)).map(paths::name).collect();
        let by_lower_case: BTreeMap<String, &str> =
            quoted.iter().map(|name| (name.to_lowercase(), *name)).collect();
        let mut renames = Vec::new();
        for path in self.paths().filter(|path| !quoted.contains(paths::name(path))) {
            if let Some(name) = by_lower_case.get(&paths::name(path).to_lowercase())
                && !paths::extension(path).is_empty()
                // A Makefile or a command may have a source's name as it is, but seldom a header's.
                && (self.source(path).is_none() || paths::extension(path).starts_with('h'))
            {
                renames.push((path.to_owned(), paths::join(paths::folder(path), name)));
            }
        }
        for (from, to) in renames {
            if !self.has(&to) && !self.is_folder(&to) {
                self.rename(
                    &from,
                    &to,
                    "the code uses that name, and file names on Linux are case-sensitive",
                );
            }
        }
    }

    /// Renames `search-1.py` to `search.py`, since Canvas numbers a file that is submitted again,
    /// and other files still use its first name. A data file is renamed only to a name that the code
    /// has, since it may really be called `layer-1.json`.
    pub(super) fn undo_numbered_names(&mut self, entry: &str) {
        let is_mentioned =
            |word: &str| self.sources.values().any(|source| source.text.contains(word));
        let mut renames = BTreeMap::new();
        for path in self.paths().filter(|path| *path != entry) {
            let mut earlier = paths::earlier_names(path);
            let first = match Language::of_path(path) {
                // Java's files are named after their classes.
                Language::Java => None,
                Language::Python | Language::JavaScript | Language::Cpp | Language::Rust => {
                    earlier.last()
                }
                Language::Other => earlier.find(|(name, _)| is_mentioned(paths::name(name))),
            };
            if let Some((first, number)) = first
                && !self.has(&first)
                && !is_mentioned(paths::stem(path))
            {
                let latest = renames.entry(first).or_default();
                *latest = (number, path.to_owned()).max(std::mem::take(latest));
            }
        }
        for (first, (_, path)) in renames {
            self.rename(&path, &first, "the number was added to a second copy");
        }
    }
}
