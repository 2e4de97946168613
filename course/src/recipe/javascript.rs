//! JavaScript programs, for Node.

use std::collections::BTreeSet;

use super::entry::{self, Entry, ScriptSigns};
use super::project::Project;
use super::scripts::Plan;
use super::source::Source;
use super::{Language, paths, shell, starter, tokens};

pub(super) fn entries(project: &Project) -> Vec<Entry> {
    entry::among_scripts(project, Language::JavaScript, |source| ScriptSigns {
        imports: imported_paths(project, source),
        has_main_guard: source.has("require . main"),
        reads_input: ["stdin", "argv", "readFileSync ( 0"].iter().any(|sign| source.has(sign)),
        calls_starter: source.has("turnstone . run (")
            || imports(source, "turnstone") && source.has("run (") && !source.has("function run"),
    })
}

pub(super) fn environment() -> Vec<String> {
    vec![format!("NODE_OPTIONS=--max-old-space-size={}", shell::HEAP_MB)]
}

pub(super) fn plan(project: &mut Project, entry: &str) -> Plan {
    let sources = reachable(project, entry);
    let used = ["turnstone", "rules"]
        .map(|name| (name, project.sources_at(&sources).any(|source| imports(source, name))));
    starter::add_missing(project, entry, &sources, |name| used.contains(&(name, true)));

    let mut plan = Plan::new(Language::JavaScript);
    plan.sources = reachable(project, entry);
    // With no package.json, whether Node takes `import` depends on its version and on the folders above.
    let is_module = |source: &Source| {
        paths::extension(&source.path) == "js"
            && source
                .text
                .lines()
                .any(|line| line.starts_with("import ") || line.starts_with("export "))
    };
    let kind = if project.sources_at(&plan.sources).any(is_module) { "module" } else { "commonjs" };
    project.insert_if_missing("package.json", format!("{{\"type\": \"{kind}\"}}\n").as_bytes());

    plan.folder = paths::folder(entry).to_owned();
    plan.environment = environment();
    let check = |path: &String| format!("node --check {}", shell::relative(path));
    plan.build = plan.sources.iter().map(check).collect();
    plan.run = format!("node {}", shell::absolute(entry));
    plan
}

fn reachable(project: &Project, entry: &str) -> BTreeSet<String> {
    project.reachable(entry, |source| imported_paths(project, source))
}

fn imports(source: &Source, name: &str) -> bool {
    relative_imports(source).any(|import| paths::stem(import) == name)
}

fn imported_paths(project: &Project, source: &Source) -> Vec<String> {
    let resolve = |import| {
        let path = paths::join(paths::folder(&source.path), import);
        let choices = [path.clone(), format!("{path}.js"), paths::join(&path, "index.js")];
        choices.into_iter().find(|choice| project.has(choice))
    };
    relative_imports(source).filter_map(resolve).collect()
}

/// What `source` requires or imports by a path, as it is written.
fn relative_imports(source: &Source) -> impl Iterator<Item = &str> {
    let tokens = &source.tokens;
    let keywords =
        (0..tokens.len()).filter(|&at| ["require", "import", "from"].contains(&&*tokens[at]));
    keywords
        .filter_map(|at| tokens[at + 1..].iter().find(|token| *token != "("))
        .filter_map(|token| tokens::string_contents(token))
        .filter(|import| import.starts_with('.'))
}
