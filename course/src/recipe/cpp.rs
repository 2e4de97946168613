//! C and C++ programs.

use std::collections::BTreeSet;

use super::entry::{self, Entry};
use super::plan::Plan;
use super::project::Project;
use super::source::{self, Source, text_of};
use super::{Language, Need, shell, starter};
use crate::paths;

pub(super) fn entries(project: &Project) -> Vec<Entry> {
    entry::among_compiled(project, Language::Cpp, has_main, |source| {
        includes_named(source, "turnstone") && source.has("run (")
    })
}

pub(super) fn plan(project: &mut Project, entry: &str, program: Option<String>) -> Plan {
    let sources = program_sources(project, entry);
    starter::add_missing(project, entry, &sources, includes_named);

    let mut plan = Plan::for_executable(Language::Cpp, project, program);
    plan.sources = program_sources(project, entry);
    plan.folder = paths::project_folder(entry).to_owned();
    plan.needs.extend(json_need(project, &plan.sources));

    let mut options = "-O2 -pthread".to_owned();
    for folder in include_folders(project, &plan.sources) {
        options = format!("{options} -I {}", shell::relative(&folder));
    }
    let included: BTreeSet<_> = project
        .sources_at(&plan.sources)
        .flat_map(|source| included_paths(project, source))
        .collect();
    let mut inputs = Vec::new();
    let mut objects = Vec::new();
    for path in plan.sources.difference(&included).filter(|path| !is_header(path)) {
        if paths::extension(path) == "c" {
            // Much C is not valid C++, so it is compiled apart.
            let object = format!("turnstone-{}.o", objects.len());
            plan.build.push(format!("c++ {options} -x c -c {} -o {object}", shell::relative(path)));
            objects.push(object);
        } else {
            inputs.push(path.clone());
        }
    }
    // -rdynamic puts the functions' names in the trace of a crash.
    plan.build.push(format!(
        "c++ -std=c++{} {options} -rdynamic {} -o {}",
        standard(project, entry, &plan.sources),
        shell::relative_all(inputs.iter().chain(&objects)),
        shell::relative(plan.executable.as_deref().unwrap_or_default()),
    ));
    if !objects.is_empty() {
        plan.build.push(format!("rm {}", shell::relative_all(&objects)));
    }
    plan
}

/// The need for the host's nlohmann-json, if these sources include it and do not bring it.
pub(super) fn json_need(project: &Project, sources: &BTreeSet<String>) -> Option<Need> {
    let lacks_json = |source: &Source| {
        let mut json = includes(source).into_iter().filter(|name| name.starts_with("nlohmann/"));
        json.any(|name| resolve(project, source, &name).is_none())
    };
    project.sources_at(sources).any(lacks_json).then_some(Need::NlohmannJson)
}

fn has_main(source: &Source) -> bool {
    let forms = ["int main (", "void main (", "auto main (", "signed main (", "int32_t main ("];
    !is_header(&source.path) && source.has_any(&forms)
}

fn is_header(path: &str) -> bool {
    paths::extension(path).starts_with('h')
}

/// `entry`, the files that are linked with it, and all that they include. A file with no `main` is
/// linked if it is beside `entry`, or if it includes one of the program's headers.
fn program_sources(project: &Project, entry: &str) -> BTreeSet<String> {
    let reachable = |path: &str| project.reachable(path, |source| included_paths(project, source));
    let is_test = |path: &str| paths::is_test(path) && !paths::is_test(entry);
    let mut unlinked: Vec<_> = project
        .sources(Language::Cpp)
        .filter(|source| !is_header(&source.path) && !has_main(source) && !is_test(&source.path))
        .map(|source| (source.path.as_str(), reachable(&source.path)))
        .collect();
    unlinked.sort_by_key(|(path, _)| {
        (paths::is_backup(path) && !paths::is_backup(entry), paths::distance(entry, path))
    });
    let mut sources = reachable(entry);
    while let Some(at) = unlinked.iter().position(|(path, reached)| {
        paths::folder(path) == paths::folder(entry) || !reached.is_disjoint(&sources)
    }) {
        let (path, reached) = unlinked.remove(at);
        // A second file of one name is a backup, unless it brings a header of its own.
        let is_backup = sources.iter().any(|linked| paths::name(linked) == paths::name(path))
            && !sources.iter().any(|header| {
                paths::folder(header) == paths::folder(path)
                    && paths::stem(header) == paths::stem(path)
            });
        if !is_backup {
            sources.extend(reached);
        }
    }
    sources
}

/// What `source` includes in quotes, and what it includes in angle brackets from a folder. The other
/// names in angle brackets are the system's, even if a student has a `time.h` too.
fn includes(source: &Source) -> Vec<String> {
    let mut names = Vec::new();
    for line in source.tokens.split(|token| token == "#").skip(1) {
        let [keyword, first, rest @ ..] = line else { continue };
        if keyword == "include" && first == "<" {
            let name: String =
                rest.iter().map(String::as_str).take_while(|token| *token != ">").collect();
            names.extend(name.contains('/').then_some(name));
        } else if keyword == "include" {
            names.extend(source::string_contents(first).map(String::from));
        }
    }
    names
}

fn includes_named(source: &Source, stem: &str) -> bool {
    includes(source).iter().any(|name| paths::name(name).strip_suffix(".hpp") == Some(stem))
}

fn resolve(project: &Project, source: &Source, name: &str) -> Option<String> {
    let beside = paths::join(paths::folder(&source.path), name);
    if project.has(&beside) {
        Some(beside)
    } else {
        project.nearest(&source.path, name).map(String::from)
    }
}

fn included_paths(project: &Project, source: &Source) -> Vec<String> {
    includes(source).iter().filter_map(|name| resolve(project, source, name)).collect()
}

/// The folders that the compiler must search, for the includes that it would not find by itself.
fn include_folders(project: &Project, sources: &BTreeSet<String>) -> BTreeSet<String> {
    let mut folders = BTreeSet::new();
    for source in project.sources_at(sources) {
        for name in includes(source) {
            let Some(path) = resolve(project, source, &name) else { continue };
            let is_beside = path == paths::join(paths::folder(&source.path), &name);
            if !is_beside || source.text.contains(&format!("<{name}>")) {
                folders.extend(paths::base(&path, &name).map(String::from));
            }
        }
    }
    folders
}

/// The year of the C++ standard: the one in `CMakeLists.txt`, or else the starter's, or else a recent one.
fn standard(project: &Project, entry: &str, sources: &BTreeSet<String>) -> &'static str {
    let cmake = paths::ancestors(entry)
        .find_map(|folder| project.get(&paths::join(folder, "CMakeLists.txt")));
    let cmake = text_of(cmake.unwrap_or_default());
    let years = ["11", "14", "17", "20", "23"];
    let given = years.into_iter().find(|year| cmake.contains(&format!("CXX_STANDARD {year}")));
    given.unwrap_or(if sources.iter().any(|path| starter::is_library_root(path)) {
        "17"
    } else {
        "20"
    })
}
