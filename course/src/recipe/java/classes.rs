//! Which classes a hand-in has, and which of its sources a Java program needs.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Cursor;

use zip::ZipArchive;

use super::outline::Outline;
use crate::recipe::project::Project;
use crate::recipe::source::Source;
use crate::recipe::{Language, paths, tokens};

/// Each Java source's outline, by its path.
pub(super) fn outlines(project: &Project) -> BTreeMap<&str, Outline> {
    project
        .sources(Language::Java)
        .map(|source| (source.path.as_str(), Outline::of(source)))
        .collect()
}

/// The paths of the jars, with the instructor's first so that their classes win.
pub(super) fn jars(project: &Project) -> Vec<&str> {
    let mut jars: Vec<_> = project.paths().filter(|path| paths::extension(path) == "jar").collect();
    jars.sort_by_key(|path| !project.library.contains(*path));
    jars
}

/// The full names of the classes in the sources, the jars and the class files.
pub(in crate::recipe) fn class_names(project: &Project) -> BTreeSet<String> {
    let name_of = |path: &str| Some(path.strip_suffix(".class")?.replace('/', "."));
    let mut names: BTreeSet<_> = project.paths().filter_map(name_of).collect();
    for path in jars(project) {
        // javac says what is wrong with a jar that cannot be read.
        if let Ok(jar) = ZipArchive::new(Cursor::new(project.get(path).unwrap_or_default())) {
            names.extend(jar.file_names().filter_map(|name| name_of(&name.ok()?)));
        }
    }
    names.extend(source_class_names(project));
    names
}

/// The full names of the top-level classes in the sources.
pub(super) fn source_class_names(project: &Project) -> BTreeSet<String> {
    let outlines = outlines(project);
    outlines.values().flat_map(Outline::top_level).map(|class| class.binary_name.clone()).collect()
}

/// Removes the sources and the class files of these classes.
pub(in crate::recipe) fn remove_classes(project: &mut Project, names: &BTreeSet<String>) {
    let sources: BTreeSet<_> = outlines(project)
        .into_iter()
        .filter(|(_, outline)| outline.top_level().any(|class| names.contains(&class.binary_name)))
        .map(|(path, _)| path.to_owned())
        .collect();
    let is_class_file = |path: &str| {
        path.strip_suffix(".class").is_some_and(|name| names.contains(&name.replace('/', ".")))
    };
    project.remove_if(|path| sources.contains(path) || is_class_file(path));
}

/// `roots` and the sources whose classes they name, at any remove. So tests, scratch files and backups,
/// which may not compile, are left out. Of two sources for one class, the nearer to the first root is taken.
pub(super) fn reachable(project: &Project, roots: &[&str]) -> BTreeSet<String> {
    let entry = roots.first().copied().unwrap_or_default();
    let outlines = outlines(project);
    let mut by_preference: Vec<_> = outlines.iter().collect();
    by_preference.sort_by_key(|(path, outline)| {
        let is_misnamed = !outline.top_level().any(|class| class.simple_name == paths::stem(path));
        (**path != entry, paths::distance(entry, path), is_misnamed)
    });
    // For each simple name, the path of its source in each package.
    let mut homes: BTreeMap<&str, BTreeMap<&str, &str>> = BTreeMap::new();
    for (path, outline) in by_preference {
        for class in outline.top_level() {
            homes.entry(&class.simple_name).or_default().entry(&outline.package).or_insert(path);
        }
    }
    let uses = |source: &Source| {
        let own_package = &outlines[source.path.as_str()].package;
        let code = source.tokens.concat();
        let mut used = Vec::new();
        for name in names_in(source) {
            for (package, path) in homes.get(name).into_iter().flatten() {
                let is_named =
                    || [name, "*"].iter().any(|end| code.contains(&format!("{package}.{end}")));
                if package == own_package || !package.is_empty() && is_named() {
                    used.push((*path).to_owned());
                }
            }
        }
        used
    };
    roots.iter().flat_map(|root| project.reachable(root, uses)).collect()
}

/// The words of `source` that may name a class. The end of a string counts, for `Class.forName`.
fn names_in(source: &Source) -> BTreeSet<&str> {
    let uses_reflection = source.has("forName");
    let mut names = BTreeSet::new();
    for token in &source.tokens {
        match tokens::string_contents(token) {
            Some(text) if uses_reflection => names.extend(text.rsplit('.').next()),
            _ => drop(names.insert(token.as_str())),
        }
    }
    names
}

/// Gives each source the name of its public class, as javac demands. Canvas turns a second
/// `Agent.java` into `Agent-1.java`. Returns the paths as they now are.
pub(super) fn name_after_classes(
    project: &mut Project,
    sources: BTreeSet<String>,
) -> BTreeSet<String> {
    let mut renamed = BTreeSet::new();
    for path in sources {
        let outline = project.source(&path).map(Outline::of);
        let public = outline.iter().flat_map(Outline::top_level).find(|class| class.is_public);
        let proper = public.map_or(path.clone(), |class| {
            paths::join(paths::folder(&path), &format!("{}.java", class.simple_name))
        });
        if proper != path {
            project.rename(&path, &proper);
        }
        renamed.insert(proper);
    }
    renamed
}
