//! Python programs.

use std::collections::BTreeSet;

use super::entry::{self, Entry, ScriptSigns};
use super::project::Project;
use super::scripts::Plan;
use super::source::Source;
use super::{Language, paths, shell, starter, tokens};

pub(super) fn entries(project: &Project) -> Vec<Entry> {
    entry::among_scripts(project, Language::Python, |source| ScriptSigns {
        imports: imported_paths(project, source),
        has_main_guard: source.has("\"__main__\"") || source.has("'__main__'"),
        reads_input: ["stdin", "argv", "argparse", "input ("].iter().any(|sign| source.has(sign)),
        calls_starter: source.has("turnstone . run (")
            || imports(source, "turnstone") && source.has("run (") && !source.has("def run"),
    })
}

pub(super) fn environment() -> Vec<String> {
    vec!["PYTHONUNBUFFERED=1".to_owned(), "PYTHONUTF8=1".to_owned()]
}

pub(super) fn plan(project: &mut Project, entry: &str) -> Plan {
    // Bytecode that was handed in could be run in place of the source.
    project.remove_if(|path| paths::name(paths::folder(path)) == "__pycache__");
    let sources = reachable(project, entry);
    let used = ["turnstone", "rules"]
        .map(|name| (name, project.sources_at(&sources).any(|source| imports(source, name))));
    starter::add_missing(project, entry, &sources, |name| used.contains(&(name, true)));

    let mut plan = Plan::new(Language::Python);
    plan.sources = reachable(project, entry);
    plan.folder = paths::folder(entry).to_owned();
    plan.environment = environment();
    if !plan.folder.is_empty() {
        let folders: Vec<_> = paths::ancestors(entry).map(shell::absolute).collect();
        plan.environment.push(format!("PYTHONPATH={}", folders.join(":")));
    }
    // File times are not kept, so bytecode that is checked against them would never be used.
    plan.build.push(format!(
        "python3 -m compileall -q -f --invalidation-mode unchecked-hash {}",
        shell::relative_all(&plan.sources)
    ));
    // Relative imports work only in a module that is started by its name.
    let is_in_package = project.source(entry).is_some_and(|source| source.has("from ."));
    plan.run = match entry.strip_suffix(".py") {
        Some(module) if is_in_package && !plan.folder.is_empty() => {
            format!("python3 -m {}", shell::quote(&module.replace('/', ".")))
        }
        _ => format!("python3 {}", shell::absolute(entry)),
    };
    plan
}

fn reachable(project: &Project, entry: &str) -> BTreeSet<String> {
    project.reachable(entry, |source| imported_paths(project, source))
}

fn imports(source: &Source, name: &str) -> bool {
    modules(source).iter().any(|module| module.trim_start_matches('.') == name)
}

/// The hand-in's files that `source` imports, with the `__init__.py` of each package on the way.
fn imported_paths(project: &Project, source: &Source) -> Vec<String> {
    let changes_search_path = source.has("sys . path");
    let mut found = Vec::new();
    for module in modules(source) {
        let name = module.trim_start_matches('.');
        let folders: Vec<_> = match module.len() - name.len() {
            0 => paths::ancestors(&source.path).collect(),
            dots => paths::ancestors(&source.path).skip(dots - 1).take(1).collect(),
        };
        let path = name.replace('.', "/");
        let packages = paths::ancestors(&path).filter(|package| !package.is_empty());
        let inits = packages.chain([path.as_str()]).map(|package| format!("{package}/__init__.py"));
        for file in inits.chain([format!("{path}.py")]) {
            let mut places = folders.iter().map(|folder| paths::join(folder, &file));
            let elsewhere = || project.nearest(&source.path, &file).map(String::from);
            let place = places.find(|place| project.has(place));
            found.extend(place.or_else(|| changes_search_path.then(elsewhere).flatten()));
        }
    }
    found
}

/// The dotted names that `source` imports. `from a import b` gives `a` and `a.b`, since `b` may be a module.
fn modules(source: &Source) -> Vec<String> {
    let mut modules = Vec::new();
    let mut tokens = source.tokens.iter().map(String::as_str).peekable();
    while let Some(keyword) = tokens.find(|token| matches!(*token, "from" | "import")) {
        let mut prefix = String::new();
        if keyword == "from" {
            let is_name =
                |token: &&str| *token != "import" && (*token == "." || tokens::is_word(token));
            prefix.extend(std::iter::from_fn(|| tokens.next_if(is_name)));
            if tokens.next_if_eq(&"import").is_none() {
                continue;
            }
            modules.push(prefix.clone());
            if !prefix.ends_with('.') {
                prefix.push('.');
            }
        }
        let ends: &[_] = if tokens.next_if_eq(&"(").is_some() { &[")"] } else { &["\n", ";"] };
        let list: Vec<_> = tokens.by_ref().take_while(|token| !ends.contains(token)).collect();
        for item in list.split(|token| *token == ",") {
            let name: String =
                item.iter().take_while(|token| **token != "as").map(|token| token.trim()).collect();
            modules.push(format!("{prefix}{name}"));
        }
    }
    modules
}
