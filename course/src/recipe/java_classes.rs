//! Which Java classes a submission has, and which of its sources a program needs.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Cursor;

use zip::ZipArchive;

use super::Language;
use super::project::Project;
use super::source::{self, Source};
use crate::{Files, paths};

/// The package and the classes of a Java file.
#[derive(Debug)]
pub(super) struct Outline {
    /// Dotted, and empty for the default package.
    pub(super) package: String,
    /// Interfaces, enums and records count as classes.
    pub(super) classes: Vec<Class>,
}

#[derive(Debug, Default)]
pub(super) struct Class {
    pub(super) simple_name: String,
    /// The name by which the JVM loads it, such as `edu.Outer$Inner`.
    pub(super) binary_name: String,
    pub(super) is_top_level: bool,
    pub(super) is_public: bool,
    pub(super) is_abstract: bool,
    /// The simple names of what it extends and implements.
    pub(super) supertypes: Vec<String>,
    pub(super) has_main: bool,
    /// The simple name of the type of its field `FACTORY`.
    pub(super) factory_field: Option<String>,
}

impl Outline {
    pub(super) fn of(source: &Source) -> Self {
        let tokens: Vec<_> = source.tokens.iter().map(String::as_str).collect();
        let declaration = tokens.iter().skip_while(|token| **token != "package").skip(1);
        let package = declaration.take_while(|token| **token != ";").copied().collect();
        let mut outline = Self { package, classes: Vec::new() };
        // For each open brace, the index of the class whose body it opens.
        let mut scopes: Vec<Option<usize>> = Vec::new();
        let mut start = 0;
        for (at, token) in tokens.iter().enumerate() {
            if !matches!(*token, "{" | "}" | ";") {
                continue;
            }
            let statement = &tokens[start..at];
            start = at + 1;
            let owner = scopes.last().copied().flatten();
            if let Some(owner) = owner {
                outline.classes[owner].read_member(statement);
            }
            if *token == "{" {
                // A class inside a method cannot be loaded by its name.
                let is_member = scopes.is_empty() || owner.is_some();
                scopes.push(is_member.then(|| outline.declare(statement, owner)).flatten());
            } else if *token == "}" {
                scopes.pop();
            }
        }
        outline
    }

    pub(super) fn top_level(&self) -> impl Iterator<Item = &Class> {
        self.classes.iter().filter(|class| class.is_top_level)
    }

    /// Adds the class that `header` declares, if it declares one, and returns its index.
    fn declare(&mut self, header: &[&str], owner: Option<usize>) -> Option<usize> {
        let at = header.windows(2).position(|pair| {
            matches!(pair[0], "class" | "interface" | "enum" | "record") && source::is_word(pair[1])
        })?;
        let (modifiers, name) = (&header[..=at], header[at + 1]);
        let supertypes =
            header[at..].iter().skip_while(|token| !matches!(**token, "extends" | "implements"));
        self.classes.push(Class {
            simple_name: name.to_owned(),
            binary_name: match owner {
                Some(owner) => format!("{}${name}", self.classes[owner].binary_name),
                None => qualified(&self.package, name),
            },
            is_top_level: owner.is_none(),
            is_public: modifiers.contains(&"public"),
            is_abstract: modifiers.contains(&"abstract") || modifiers.contains(&"interface"),
            supertypes: outside_angle_brackets(supertypes.copied()),
            ..Class::default()
        });
        Some(self.classes.len() - 1)
    }
}

impl Class {
    fn read_member(&mut self, declaration: &[&str]) {
        self.has_main |= declaration.windows(3).any(|words| words == ["void", "main", "("]);
        let field = declaration.split(|token| *token == "=").next().unwrap_or_default();
        if let [modifiers @ .., kind, "FACTORY"] = field
            && modifiers.contains(&"static")
        {
            self.factory_field = Some((*kind).to_owned());
        }
    }
}

pub(super) fn qualified(package: &str, name: &str) -> String {
    if package.is_empty() { name.to_owned() } else { format!("{package}.{name}") }
}

/// The words that are not type arguments.
fn outside_angle_brackets<'a>(tokens: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut depth = 0;
    let mut words = Vec::new();
    for token in tokens {
        match token {
            "<" => depth += 1,
            ">" => depth -= 1,
            _ if depth <= 0 && source::is_word(token) => words.push(token.to_owned()),
            _ => {}
        }
    }
    words
}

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
pub(super) fn class_names(project: &Project) -> BTreeSet<String> {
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

/// Removes the sources and the class files of the classes that the instructor's library has too.
pub(super) fn remove_replaced(project: &mut Project, library: &Files) {
    let names = class_names(&Project::new(library));
    let sources: BTreeSet<_> = outlines(project)
        .into_iter()
        .filter(|(_, outline)| outline.top_level().any(|class| names.contains(&class.binary_name)))
        .map(|(path, _)| path.to_owned())
        .collect();
    let is_class_file = |path: &str| {
        path.strip_suffix(".class").is_some_and(|name| names.contains(&name.replace('/', ".")))
    };
    project.drop_if("the instructor's library has the same class", |path| {
        sources.contains(path) || is_class_file(path)
    });
}

/// `roots` and the sources whose classes they name, directly or through others. So tests, scratch files and backups,
/// which may not compile, are left out. Of two sources for one class, the nearer to the first root is taken,
/// unless it is named as a backup.
pub(super) fn reachable(project: &Project, roots: &[&str]) -> BTreeSet<String> {
    let entry = roots.first().copied().unwrap_or_default();
    let outlines = outlines(project);
    let mut by_preference: Vec<_> = outlines.iter().collect();
    by_preference.sort_by_key(|(path, outline)| {
        let is_misnamed = !outline.top_level().any(|class| class.simple_name == paths::stem(path));
        let is_backup = paths::is_backup(path) && !paths::is_backup(entry);
        (**path != entry, is_backup, paths::distance(entry, path), is_misnamed)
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
        match source::string_contents(token) {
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
            project.rename(&path, &proper, "javac needs the name of its public class");
        }
        renamed.insert(proper);
    }
    renamed
}
