//! The files at which a hand-in's program might start.

use std::collections::{BTreeMap, BTreeSet};

use super::project::Project;
use super::source::Source;
use super::{Language, paths, shell, starter};

/// The reason to think that a file starts the program, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Evidence {
    /// It is a script that could be run, and shows no more than that.
    Script,
    /// It has a `main`, or is a script that reads its input or its arguments.
    Main,
    /// It or a helper of its own speaks one of the protocols.
    Plays,
    /// It has an `AgentFactory` for the Tsuro course.
    Factory,
    /// It calls a starter's `run`.
    Starter,
}

/// A file at which a program may start.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) path: String,
    pub(super) language: Language,
    pub(super) evidence: Evidence,
    /// What a command calls it: a Java class, or else the file's name less its extension.
    pub(super) name: String,
}

impl Entry {
    pub(super) fn new(source: &Source, evidence: Evidence) -> Self {
        let name = paths::stem(&source.path).to_owned();
        Self { path: source.path.clone(), language: source.language, evidence, name }
    }

    /// A `run` for `agent.toml` that picks this entry.
    pub(super) fn example_command(&self) -> String {
        match self.language {
            Language::Python => format!("python3 {}", shell::relative(&self.path)),
            Language::JavaScript => format!("node {}", shell::relative(&self.path)),
            Language::Java => format!("java {}", shell::quote(&self.name)),
            _ => shell::relative(&paths::join(paths::folder(&self.path), &self.name)),
        }
    }
}

/// What a script's text says about its part in the program.
pub(super) struct ScriptSigns {
    /// The paths of the hand-in's files that it imports.
    pub(super) imports: Vec<String>,
    /// Whether it asks if it is the main module.
    pub(super) has_main_guard: bool,
    pub(super) reads_input: bool,
    pub(super) calls_starter: bool,
}

/// The entries of a language in which any file can be run.
pub(super) fn among_scripts(
    project: &Project,
    language: Language,
    read: impl Fn(&Source) -> ScriptSigns,
) -> Vec<Entry> {
    let library = starter::library_paths(project, language);
    let own = || project.sources(language).filter(|source| !library.contains(&source.path));
    let signs: BTreeMap<_, _> = own().map(|source| (source.path.as_str(), read(source))).collect();
    let importers = signs.iter().filter(|(path, _)| !paths::is_test(path));
    let imported: BTreeSet<_> = importers
        .flat_map(|(path, signs)| signs.imports.iter().filter(move |import| import != path))
        .collect();
    let players: BTreeSet<_> = own()
        .filter(|source| signs[source.path.as_str()].calls_starter || plays(source))
        .map(|source| source.path.clone())
        .collect();
    let imports = |source: &Source| {
        signs.get(source.path.as_str()).map(|signs| signs.imports.clone()).unwrap_or_default()
    };

    let mut entries = Vec::new();
    for source in own().filter(|source| !source.tokens.iter().all(|token| token == "\n")) {
        let signs = &signs[source.path.as_str()];
        let is_imported = imported.contains(&source.path);
        let is_starters_agent = signs.calls_starter && starter::has_agent_name(&source.path);
        let evidence = if is_imported && !signs.has_main_guard && !is_starters_agent {
            continue;
        } else if signs.calls_starter {
            Evidence::Starter
        } else if !project.reachable(&source.path, imports).is_disjoint(&players) {
            Evidence::Plays
        } else if !is_imported && (signs.has_main_guard || signs.reads_input) {
            Evidence::Main
        } else {
            Evidence::Script
        };
        entries.push(Entry::new(source, evidence));
    }
    entries
}

/// The entries of a compiled language: the files that have a `main`.
pub(super) fn among_compiled(
    project: &Project,
    language: Language,
    has_main: impl Fn(&Source) -> bool,
    calls_starter: impl Fn(&Source) -> bool,
) -> Vec<Entry> {
    let (mains, helpers): (Vec<_>, Vec<_>) =
        project.sources(language).partition(|source| has_main(source));
    let helper_plays = helpers.into_iter().any(plays);
    let entry = |source: &Source| {
        let evidence = if calls_starter(source) {
            Evidence::Starter
        } else if helper_plays || plays(source) {
            Evidence::Plays
        } else {
            Evidence::Main
        };
        Entry::new(source, evidence)
    };
    mains.into_iter().map(entry).collect()
}

fn plays(source: &Source) -> bool {
    source.speaks_json() || source.mentions_move_files()
}
