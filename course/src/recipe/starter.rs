//! The starters' files, for submissions that leave some out.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use turnstone_games::program::{HOST, StoredRules};
use turnstone_starters::{LANGUAGES, Starter};

use super::Language;
use super::project::Project;
use super::source::Source;
use crate::paths;

/// The paths and texts of a starter's sources, less the one that a student edits.
pub(super) fn library(project: &Project, language: Language) -> Vec<(String, String)> {
    let starter = match &project.rules {
        Some(rules) if language == Language::Python => game_starter(rules),
        _ => Starter::new(&language.to_string(), None),
    };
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
    static TEXTS: LazyLock<HashSet<String>> = LazyLock::new(|| {
        let starters: Vec<_> = LANGUAGES.iter().filter_map(|one| Starter::new(one, None)).collect();
        starters.iter().flat_map(Starter::files).map(|(_, text)| text.trim().to_owned()).collect()
    });
    TEXTS.contains(text.trim())
}

/// The paths that belong to the copies of a starter's library in `project`.
pub(super) fn library_paths(project: &Project, language: Language) -> BTreeSet<String> {
    let library = library(project, language);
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
    let [uses_starter, uses_game_agent, uses_rules] = ["turnstone", "game_agent", "rules"]
        .map(|name| project.sources_at(sources).any(|source| imports(source, name)));
    let root = sources.iter().find(|path| is_library_root(path));
    let folder = paths::folder(root.map_or(entry, String::as_str));
    let has_rules = sources.iter().any(|path| paths::stem(path) == "rules");
    let language = project.source(entry).map(|source| source.language).unwrap_or_default();
    for (path, text) in library(project, language) {
        let is_rules = paths::stem(&path) == "rules";
        let is_wanted = match &project.rules {
            Some(rules) if language == Language::Python => {
                let is_of_rules = is_rules || rules.modules.contains_key(&path);
                uses_starter || uses_game_agent || is_of_rules && uses_rules && !has_rules
            }
            _ if is_rules => !has_rules && (uses_rules || uses_starter),
            _ => uses_starter,
        };
        if is_wanted {
            project.insert_if_missing(&paths::join(folder, &path), text.as_bytes());
        }
    }
}

/// The Python starter for a game whose rules are a file. There is none if one of the game's files has
/// the name of one of the starter's.
pub fn game_starter(rules: &StoredRules) -> Option<Starter> {
    let modules = rules.modules.iter().map(|(path, text)| (path.as_str(), text.as_str()));
    Starter::for_game(&rules.name, &rules.text, modules, HOST).ok()
}
