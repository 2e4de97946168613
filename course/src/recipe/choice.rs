//! Chooses the student's agent from among the files at which a program might start.
//!
//! To grade the wrong program is worse than to grade none. So a rule here prefers one file to another
//! only where its author would agree, and each choice is noted.

use super::entry::{self, Entry, Evidence};
use super::project::Project;
use super::shell::Command;
use super::source::text_of;
use super::{Language, RecipeError, cpp, java, rust, scripts, starter};
use crate::archive::junk;
use crate::paths::{self, prefer};

/// The names that students give to a shell script that starts their program.
const LAUNCHER_NAMES: &[&str] = &["agent", "player", "bot", "run"];

/// Every file at which a program might start.
pub(super) fn candidates(project: &Project) -> Vec<Entry> {
    [scripts::entries, java::entries, cpp::entries, rust::entries]
        .iter()
        .flat_map(|entries| entries(project))
        .collect()
}

/// The note for the student, if `chosen` had rivals among the `candidates`.
pub(super) fn note_on(project: &Project, chosen: &Entry, candidates: &[Entry]) -> Option<String> {
    let is_rival = |entry: &&Entry| {
        entry.path != chosen.path
            && entry.evidence >= chosen.evidence.min(Evidence::Main)
            && !project.library.contains(&entry.path)
    };
    let rivals = paths::list(candidates.iter().filter(is_rival).map(|entry| &entry.path));
    (!rivals.is_empty()).then(|| {
        format!("chose {}, and not {rivals}: to run another, give `run` in agent.toml", chosen.path)
    })
}

/// The one program of a submission that has no `run`.
pub(super) fn only<'a>(project: &Project, best: &'a [Entry]) -> Result<&'a Entry, RecipeError> {
    if best.iter().all(|entry| entry.evidence < Evidence::Plays) && java::is_for_course(project) {
        return Err(RecipeError::NoFactory);
    }
    match best {
        [] => {
            let own = project.paths().filter(|path| !project.library.contains(*path));
            Err(RecipeError::NoProgram { files: paths::list(own) })
        }
        [entry] => Ok(entry),
        [first, ..] => Err(RecipeError::Ambiguous {
            example: first.example_command(),
            choices: paths::list(best.iter().map(|entry| &entry.path)),
        }),
    }
}

/// The entries that `command` may start.
pub(super) fn for_command(
    project: &Project,
    mut entries: Vec<Entry>,
    command: &Command,
) -> Vec<Entry> {
    let named = command.paths().find_map(|path| {
        project
            .source(&path)
            .or_else(|| project.source(&format!("{}.ipynb", path.strip_suffix(".py")?)))
    });
    if let Some(source) = named
        && source.language.is_interpreted()
    {
        return vec![Entry::new(source, Evidence::Main)];
    }
    // Any one of the scripts that a variable chooses among shows how they are all laid out.
    if let Some(pattern) = command.script_pattern() {
        let scripts = entries.iter().filter(|entry| pattern.is_match(&entry.path));
        if let Some(script) = keep_best(project, scripts.cloned().collect()).pop() {
            return vec![script];
        }
    }
    let is_compiled = |entry: &Entry| entry.language.is_compiled();
    let program = command.local_program().filter(|path| !is_script(project, path));
    match command.interpreter() {
        Some(language) => entries.retain(|entry| entry.language == language),
        None if program.is_some() && entries.iter().any(is_compiled) => entries.retain(is_compiled),
        // A stray script beside a program in some other language must not be taken for it.
        None => entries.retain(|entry| entry.evidence >= Evidence::Plays),
    }
    prefer(&mut entries, |entry| {
        let beside_source = paths::join(paths::folder(&entry.path), &entry.name);
        command.paths().any(|path| path == beside_source || path == entry.path)
    });
    prefer(&mut entries, |entry| command.paths().any(|path| paths::name(&path) == entry.name));
    keep_best(project, entries)
}

fn is_script(project: &Project, path: &str) -> bool {
    paths::extension(path) == "sh"
        || project.get(path).is_some_and(|bytes| bytes.starts_with(b"#!"))
}

/// The entries that are equally likely to be the student's agent, and likelier than the rest.
pub(super) fn keep_best(project: &Project, mut entries: Vec<Entry>) -> Vec<Entry> {
    let text = |entry: &Entry| project.source(&entry.path).map_or("", |source| &source.text);
    let is_own = |entry: &Entry| {
        !paths::is_test(&entry.path)
            && !project.library.contains(&entry.path)
            && !starter::is_unedited(text(entry))
    };
    // A starter that was left as it came gives way to any program of the student's that plays.
    if entries.iter().any(|entry| entry.evidence >= Evidence::Plays && is_own(entry)) {
        entries.retain(|entry| !starter::is_unedited(text(entry)));
    }
    let strongest = entries.iter().map(|entry| entry.evidence).max();
    entries.retain(|entry| Some(entry.evidence) == strongest);
    prefer(&mut entries, |entry| !paths::is_test(&entry.path));
    prefer(&mut entries, |entry| !project.library.contains(&entry.path));
    prefer(&mut entries, |entry| !project.source(&entry.path).is_some_and(scripts::only_declares));
    prefer(&mut entries, |entry| junk::build_folder(&entry.path).is_none());
    prefer(&mut entries, |entry| !paths::is_backup(&entry.path));
    prefer(&mut entries, |entry| paths::extension(&entry.path) != "ipynb");
    prefer(&mut entries, |entry| has_required_name(&entry.path));
    let all = entries.clone();
    prefer(&mut entries, |entry| is_main_script_of(project, entry, &all));
    // Two copies in one folder are one program. In two folders, their helpers may differ.
    entries.sort_by_key(|entry| entry.path.len());
    if let [first, others @ ..] = &entries[..]
        && others.iter().all(|other| {
            other.path != first.path
                && text(other) == text(first)
                && paths::folder(&other.path) == paths::folder(&first.path)
        })
    {
        entries.truncate(1);
    }
    entries.sort_by(|entry, other| entry.path.cmp(&other.path));
    entries
}

/// Whether `entry` is named as a program's first script is, and imports all the `others`.
fn is_main_script_of(project: &Project, entry: &Entry, others: &[Entry]) -> bool {
    if !entry.language.is_interpreted() || !["agent", "main", "__main__"].contains(&&*entry.name) {
        return false;
    }
    let imported = scripts::reachable(project, &entry.path);
    others.iter().all(|other| imported.contains(&other.path))
}

/// Whether `path` has the name that the move files' homework or the Gomocup requires of a program.
fn has_required_name(path: &str) -> bool {
    paths::name(path) == "ttt" || paths::name(path).starts_with("pbrain-")
}

/// The script, in a language with no plan of its own, that is the program or starts it.
pub(super) fn launcher(project: &Project, best: &[Entry]) -> Option<String> {
    let scripts = project.sources(Language::Other).filter(|script| {
        let name = paths::name(&script.path);
        // One that names Turnstone starts a match, and is no player in it.
        !paths::is_test(&script.path)
            && !script.text.contains("turnstone ")
            && (has_required_name(name)
                || LAUNCHER_NAMES.contains(&name)
                || best.is_empty() && entry::plays(script))
    });
    match paths::shallowest(scripts.map(|script| script.path.as_str()))[..] {
        [path] => Some(path.to_owned()),
        _ => None,
    }
}

/// The folder of the `CMakeLists.txt` that builds a program in C or C++. The starter's own builds
/// what the layout's commands do, so it needs no CMake on the host.
pub(super) fn cmake_folder(project: &Project, best: &[Entry]) -> Option<String> {
    let entry = best.first().filter(|entry| entry.language == Language::Cpp)?;
    let folder = build_file_folder(project, best, |path| paths::name(path) == "CMakeLists.txt")?;
    let text = text_of(project.get(&paths::join(&folder, "CMakeLists.txt"))?);
    // Unless it names the student's program, it might build the unedited agent that is beside that.
    let may_build_another = !text.contains(paths::within(&folder, &entry.path)?)
        && cpp::entries(project).iter().any(|other| {
            other.path != entry.path
                && project
                    .source(&other.path)
                    .is_some_and(|other| starter::is_unedited(&other.text))
        });
    (!starter::is_unedited(&text) && !may_build_another).then_some(folder)
}

/// The folder of the file that builds the program, such as a Makefile: the outermost one above the
/// `best` entries.
pub(super) fn build_file_folder(
    project: &Project,
    best: &[Entry],
    is_build_file: fn(&str) -> bool,
) -> Option<String> {
    let build_files = project.paths().filter(|path| is_build_file(path));
    let holds_program = |build_file: &&str| {
        let is_inside =
            |entry: &Entry| paths::within(paths::folder(build_file), &entry.path).is_some();
        best.iter().all(is_inside)
    };
    let outermost = paths::shallowest(build_files.filter(holds_program));
    let folder = paths::folder(outermost.first()?);
    outermost.iter().all(|path| paths::folder(path) == folder).then(|| folder.to_owned())
}
