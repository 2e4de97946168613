//! What is no part of a program: the files that operating systems, tools and builds leave behind.

use std::collections::{BTreeSet, HashSet};

use super::Entry;
use super::Limits;
use super::limits::MOST_DEPTH;
use crate::{language, paths};

/// Files or folders that are ignored wherever they are.
#[rustfmt::skip]
const NAMES: &[&str] = &[
    "__MACOSX", ".DS_Store", "Icon\r", "Thumbs.db", "desktop.ini",
    ".git", ".hg", ".svn", ".idea", ".vscode", ".vs",
    "__pycache__", ".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".ruff_cache",
    ".venv", "venv", "site-packages", "node_modules",
    ".gradle", "CMakeFiles", "CMakeCache.txt",
    "turnstone-data",
];
const BEGINNINGS: &[&str] = &["._", "cmake-build-"];
const FILE_ENDINGS: &[&str] =
    &[".class", ".o", ".obj", ".pyc", ".exe", ".pdb", ".gch", ":Zone.Identifier"];
/// Folders that usually hold build output, each with the manifests of the tools that own it. With no
/// such manifest beside it, the folder may hold a program's data.
const BUILD_FOLDERS: [(&str, [&str; 2]); 2] =
    [("build", ["build.gradle", "build.gradle.kts"]), ("target", ["Cargo.toml", "pom.xml"])];

/// The file that marks a Python virtual environment, whatever its folder is called.
const VENV_MARKER: &str = "pyvenv.cfg";
/// What a virtual environment puts beside its marker. The rest of that folder is kept, since
/// `python -m venv .` makes the program's own folder an environment.
#[rustfmt::skip]
const VENV_PARTS: &[&str] = &[
    VENV_MARKER, "bin", "Scripts", "lib", "lib64", "Lib", "include", "Include", "share", "etc",
    ".gitignore", ".lock", "CACHEDIR.TAG",
];
/// The folder that marks a conda environment.
const CONDA_MARKER: &str = "conda-meta";

#[rustfmt::skip]
const DOCUMENT_ENDINGS: &[&str] = &[
    ".pdf", ".doc", ".docx", ".odt", ".rtf", ".md", ".txt", ".html", ".csv", ".xlsx", ".pptx",
    ".png", ".jpg", ".jpeg", ".gif", ".svg", ".mp4", ".mov", ".pages", ".tex", ".bib", ".log",
    ".gitignore",
];

/// The files among `entries` that are not junk. What is dropped is noted in `notes`.
pub(super) fn without_junk(entries: &[Entry], notes: &mut Vec<String>) -> Vec<Entry> {
    let (mut venvs, mut condas) = (HashSet::new(), HashSet::new());
    for (folder, part) in entries.iter().flat_map(|entry| steps(&entry.path)) {
        if part == VENV_MARKER {
            venvs.insert(folder);
        } else if part == CONDA_MARKER {
            condas.insert(folder);
        }
    }
    let all: HashSet<&str> = entries.iter().map(|entry| entry.path.as_str()).collect();
    let (mut kept, mut junk, mut links) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for entry in entries {
        let in_environment = up_to(&entry.path, |folder, part| {
            condas.contains(folder) || (VENV_PARTS.contains(&part) && venvs.contains(folder))
        });
        if let Some(top) = in_environment.or_else(|| junk_in(entry, |path| all.contains(path))) {
            junk.insert(top);
        } else if entry.is_link {
            links.insert(&entry.path);
        } else if entry.is_file {
            kept.push(entry.clone());
        }
    }
    notes.extend(paths::note(
        "dropped",
        junk,
        "build output, environments and tools' own files are not kept",
    ));
    notes.extend(paths::note("dropped", links, "links are not followed"));
    // A program may read these, so they go only if the submission is too large with them.
    for droppable in [recorded_moves, record, in_build_folder] {
        if Limits::SUBMISSION.check(&kept).is_err() {
            let dropped: BTreeSet<_> = kept.iter().filter_map(droppable).collect();
            notes.extend(paths::note("dropped", dropped, "too large to keep"));
            kept.retain(|entry| droppable(entry).is_none());
        }
    }
    kept
}

/// The file's path, if it may be a large file of moves from `match --record`.
fn recorded_moves(file: &Entry) -> Option<&str> {
    (file.path.ends_with(".jsonl") && file.size > 1 << 20).then_some(&file.path)
}

/// The file's path, if it is named as `match --record` names a record: a number and a UUID.
fn record(file: &Entry) -> Option<&str> {
    let (number, id) = paths::stem(&file.path).split_once('-')?;
    (file.path.ends_with(".json") && number.parse::<u64>().is_ok() && id.len() == 36)
        .then_some(&file.path)
}

fn in_build_folder(file: &Entry) -> Option<&str> {
    build_folder(&file.path)
}

/// The junk that `entry` is or lies in, if any. `exists` says whether there is a file at a path.
pub(super) fn junk_in(entry: &Entry, exists: impl Fn(&str) -> bool) -> Option<&str> {
    let path = entry.path.as_str();
    let is_of_tool = |folder: &str, part: &str| {
        BUILD_FOLDERS.iter().any(|(name, manifests)| {
            part == *name && manifests.iter().any(|manifest| exists(&format!("{folder}{manifest}")))
        })
    };
    let has_junk_ending = entry.is_file && FILE_ENDINGS.iter().any(|ending| path.ends_with(ending));
    up_to(path, |folder, part| is_junk_name(part) || is_of_tool(folder, part))
        .or(has_junk_ending.then_some(path))
}

/// The folder of build output that a file may be in. Under `src`, such a name is a package's or a module's.
pub(crate) fn build_folder(file: &str) -> Option<&str> {
    up_to(paths::folder(file), |folder, part| {
        BUILD_FOLDERS.iter().any(|(name, _)| part == *name)
            && !folder.split('/').any(|above| above == "src")
    })
}

/// `path` as far as the first part that passes `test`, which is also given that part's folder.
fn up_to(path: &str, test: impl Fn(&str, &str) -> bool) -> Option<&str> {
    let (folder, part) = steps(path).find(|(folder, part)| test(folder, part))?;
    Some(&path[..folder.len() + part.len()])
}

/// Whether anything with this name is junk, be it a file or a folder.
pub(crate) fn is_junk_name(name: &str) -> bool {
    NAMES.contains(&name) || BEGINNINGS.iter().any(|beginning| name.starts_with(beginning))
}

/// Whether a file is for people to read, such as a report. A document is kept, but is never a program.
pub(crate) fn is_document(path: &str) -> bool {
    let name = paths::name(path).to_lowercase();
    let has_ending = DOCUMENT_ENDINGS.iter().any(|ending| name.ends_with(ending));
    (has_ending || name == "readme" || name == "license") && language::intended_name(path).is_none()
}

/// Each part of a path, after the folder that holds it.
fn steps(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut start = 0;
    // No file may have a path of more parts, and looking at each folder of one would be slow.
    path.split('/').take(MOST_DEPTH + 1).map(move |part| {
        let folder = &path[..start];
        start += part.len() + 1;
        (folder, part)
    })
}
