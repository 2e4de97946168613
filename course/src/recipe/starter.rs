//! The starters' files, for submissions that leave some out.

use std::collections::BTreeSet;

use turnstone_games::program::StoredRules;
use turnstone_starters::{LANGUAGES, Starter};

use super::Language;
use super::project::Project;
use super::source::Source;
use crate::{Files, paths};

/// The paths and texts of a starter's sources, less the one that a student edits.
pub(super) fn library(language: Language) -> Vec<(String, String)> {
    let starter = Starter::new(&language.to_string(), None);
    let files = starter.iter().flat_map(Starter::files);
    files
        .filter(|(path, _)| Language::of_path(path) == language && !has_agent_name(path))
        .map(|(path, text)| (path.to_owned(), text.to_owned()))
        .collect()
}

/// Whether `path` has the name of the file that a starter runs.
pub(crate) fn has_agent_name(path: &str) -> bool {
    ["agent.py", "agent.js", "Agent.java", "agent.cpp", "main.rs"].contains(&paths::name(path))
}

/// Whether some starter has a file with this text.
pub(super) fn is_unedited(text: &str) -> bool {
    let mut starters = LANGUAGES.iter().filter_map(|language| Starter::new(language, None));
    starters.any(|starter| starter.files().any(|file| file.1.trim() == text.trim()))
}

/// The paths that belong to the copies of a starter's library in `project`.
pub(super) fn library_paths(project: &Project, language: Language) -> BTreeSet<String> {
    let library = library(language);
    let mut found = BTreeSet::new();
    for source in project.sources(language).filter(|source| is_library_root(&source.path)) {
        let folder = paths::folder(&source.path);
        found.extend(library.iter().map(|(path, _)| paths::join(folder, path)));
    }
    found
}

/// Whether `path` is the file through which an agent uses a starter's library.
pub(super) fn is_library_root(path: &str) -> bool {
    paths::stem(path).eq_ignore_ascii_case("turnstone")
}

/// Adds the files of a starter's library that the program at `entry` lacks. `sources` are the files
/// that it has, and `imports` says whether one of them imports a module of that name.
pub(super) fn add_missing(
    project: &mut Project,
    entry: &str,
    sources: &BTreeSet<String>,
    imports: fn(&Source, &str) -> bool,
) {
    let [uses_starter, uses_rules] = ["turnstone", "rules"]
        .map(|name| project.sources_at(sources).any(|source| imports(source, name)));
    let root = sources.iter().find(|path| is_library_root(path));
    let folder = paths::folder(root.map_or(entry, String::as_str));
    let has_rules = sources.iter().any(|path| paths::stem(path) == "rules");
    let language = project.source(entry).map(|source| source.language).unwrap_or_default();
    for (path, text) in library(language) {
        let is_wanted = match paths::stem(&path) {
            "rules" => !has_rules && (uses_rules || uses_starter),
            _ => uses_starter,
        };
        if is_wanted {
            project.insert_if_missing(&paths::join(folder, &path), text.as_bytes());
        }
    }
}

/// Adds what a submission lacks of the starter for a game in Python, the rules among it, if it uses
/// that starter. `host` is the text of the module that loads the rules.
pub fn add_game_starter(submission: &mut Files, rules: &StoredRules, host: &str) {
    let is_python = |path: &str| paths::extension(path) == "py";
    let user = submission.iter().find(|(path, bytes)| {
        is_python(path) && String::from_utf8_lossy(bytes).contains("game_agent")
    });
    let modules = rules.modules.iter().map(|(path, text)| (path.as_str(), text.as_str()));
    let starter = Starter::for_game(&rules.name, &rules.text, modules, host);
    let (Some((user, _)), Ok(starter)) = (user, starter) else { return };
    let folder = paths::folder(user).to_owned();
    let mut added = Vec::new();
    for (path, text) in starter.files().filter(|(path, _)| is_python(path) && *path != "agent.py") {
        let path = paths::join(&folder, path);
        if !submission.paths().any(|own| own == path || paths::overlap(own, &path)) {
            submission.insert(&path, text);
            added.push(path);
        }
    }
    submission.note("added", added, "the submission lacks them");
}
