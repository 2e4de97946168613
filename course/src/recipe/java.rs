//! Java programs. An agent for the Tsuro course's framework plays through an adapter.

use std::collections::BTreeSet;

use super::entry::{self, Entry, Evidence};
use super::java_classes::{self as classes, Class, Outline, class_names, qualified};
use super::plan::Plan;
use super::project::Project;
use super::source::Source;
use super::{Language, Need, RecipeError, shell, starter};
use crate::paths;

/// The course's framework counts whole seconds, and an agent that is given none gives up at once.
pub(super) const FACTORY_LEAST_TURN_MS: u64 = 1000;

/// Java reads file names in the locale's encoding, which is ASCII where no locale is set.
const UTF_8_LOCALE: &str = "env LC_ALL=C.UTF-8";

/// The serial collector is the fastest on one core, and starts soonest. The optimising compiler stays on.
const COLLECTOR: &str = "-XX:+UseSerialGC";

/// The starter's program that builds an agent on a student's machine. It follows [`plan`].
const BUILD_CLASS: &str = "client.Build";

const FRAMEWORK_PACKAGE: &str = "uwlcs452552.h5";
/// The players that come with the framework, and so are in many submissions.
const SAMPLE_PLAYERS: [&str; 3] = [
    "uwlcs452552.h5.players.Defective",
    "uwlcs452552.h5.players.PureRandomAgent",
    "uwlcs452552.h5.players.RandomAvoidLoss",
];

/// The adapter has a package of its own, so that no class of a student's clashes with it.
const ADAPTER_PACKAGE: &str = "turnstone_adapter";
const ADAPTER_CLASS: &str = "turnstone_adapter.CourseAdapter";
const ADAPTER_PATH: &str = "turnstone_adapter/CourseAdapter.java";
const ADAPTER_SOURCES: [(&str, &str); 2] = [
    (ADAPTER_PATH, include_str!("../../adapters/CourseAdapter.java")),
    ("turnstone_adapter/CourseGame.java", include_str!("../../adapters/CourseGame.java")),
];

pub(super) fn entries(project: &Project) -> Vec<Entry> {
    let main_class = |source: &Source| {
        let class = Outline::of(source).classes.into_iter().find(|class| class.has_main);
        class.map(|class| class.binary_name)
    };
    let has_main = |source: &Source| main_class(source).is_some_and(|name| name != BUILD_CLASS);
    let mut entries = entry::among_compiled(project, Language::Java, has_main, |source| {
        source.has("Turnstone . run")
    });
    for entry in &mut entries {
        entry.name = project.source(&entry.path).and_then(main_class).unwrap_or_default();
    }
    entries.extend(factories(project));
    entries
}

pub(super) fn plan(project: &mut Project, entry: &Entry) -> Result<Plan, RecipeError> {
    let mut plan = Plan::new(Language::Java);
    let main;
    if entry.evidence == Evidence::Factory {
        plan.sources = add_adapter(project, entry)?;
        plan.factory = Some(entry.name.clone());
        main = format!("{} {}", ADAPTER_CLASS, shell::quote(&entry.name));
    } else {
        complete_starter(project, &entry.path);
        plan.sources = classes::reachable(project, &[&entry.path]);
        main = shell::quote(&entry.name);
    }
    plan.sources = classes::name_after_classes(project, plan.sources);
    plan.folder = project_folder(entry).to_owned();
    add_class_path(&mut plan, project);
    // The classes go to the top folder, where a given `java Agent` finds them. The empty source path
    // keeps javac to the listed files. Inline concatenation saves the JVM from generating code as it starts.
    plan.build.push(format!(
        "{UTF_8_LOCALE} javac -J-Xmx{}m -J{COLLECTOR} -J-XX:TieredStopAtLevel=1 -encoding UTF-8 \
         -nowarn -proc:none -XDstringConcat=inline -sourcepath '' -d . {}",
        shell::HEAP_MB,
        shell::relative_all(&plan.sources)
    ));
    plan.run = format!("{} {COLLECTOR} {main}", launcher());
    Ok(plan)
}

/// `java`, with the options that suit any program. The JVM's own warnings would go to standard output.
pub(super) fn launcher() -> String {
    format!(
        "{UTF_8_LOCALE} java -Xmx{}m -XX:-UsePerfData -XX:+DisplayVMOutputToStderr -Xlog:disable \
         -Xlog:all=warning:stderr -Dfile.encoding=UTF-8",
        shell::HEAP_MB
    )
}

/// Sets `CLASSPATH` to the program's folder, its resources, its jars, and Gson if it needs the host's.
pub(super) fn add_class_path(plan: &mut Plan, project: &Project) {
    let mut places = vec![shell::absolute("")];
    let resources = paths::join(&plan.folder, "src/main/resources");
    if project.is_folder(&resources) {
        places.push(shell::absolute(&resources));
    }
    places.extend(classes::jars(project).into_iter().map(shell::absolute));
    let uses_gson =
        project.sources_at(&plan.sources).any(|source| source.has("com . google . gson"));
    if uses_gson && !class_names(project).contains("com.google.gson.Gson") {
        plan.needs.push(Need::Gson);
        places.push(r#""$GSON_JAR""#.to_owned());
    }
    plan.environment.push(format!("CLASSPATH={}", places.join(":")));
}

/// The folder that holds `src`, or else the one that holds the folders of the entry's package.
fn project_folder(entry: &Entry) -> &str {
    let folder = paths::project_folder(&entry.path);
    let package = entry.name.rsplit_once('.').map_or("", |(package, _)| package);
    paths::base(folder, &package.replace('.', "/")).unwrap_or(folder)
}

/// Adds the starter's classes that the program at `entry` names and the submission lacks.
fn complete_starter(project: &mut Project, entry: &str) {
    let sources = classes::reachable(project, &[entry]);
    let names =
        |name: &str| project.sources_at(&sources).any(|source| source.has(&format!("{name} .")));
    if !names("Turnstone") {
        return;
    }
    let outlines = classes::outlines(project);
    let is_declared = |name: &str| {
        let mut classes = sources.iter().flat_map(|path| &outlines[path.as_str()].classes);
        classes.any(|class| class.simple_name == name)
    };
    let missing: Vec<_> =
        ["Turnstone", "Rules"].into_iter().filter(|name| !is_declared(name)).collect();
    // A class in a package cannot use one that is in none, so the library joins the entry's package.
    let package = outlines[entry].package.clone();
    add_starter(project, entry, &package, &missing);
}

/// Adds the starter's classes called `top_classes` beside `entry` and in `package`, and its package
/// `client`. A class that the submission has is left as it is.
fn add_starter(project: &mut Project, entry: &str, package: &str, top_classes: &[&str]) {
    let present = classes::source_class_names(project);
    for (path, text) in starter::library(project, Language::Java) {
        let name = paths::stem(&path);
        let (class, text) = match paths::folder(&path) {
            "" if top_classes.contains(&name) => {
                (qualified(package, name), in_package(package, &text))
            }
            "" => continue,
            folder => (qualified(folder, name), text),
        };
        if !present.contains(&class) && class != BUILD_CLASS {
            project.insert_if_missing(&paths::join(paths::folder(entry), &path), text.as_bytes());
        }
    }
}

/// `text` moved into `package`, with its line numbers as they were.
fn in_package(package: &str, text: &str) -> String {
    if package.is_empty() { text.to_owned() } else { format!("package {package}; {text}") }
}

/// Whether the submission's own sources use the framework.
pub(super) fn is_for_course(project: &Project) -> bool {
    let mut sources = project.sources(Language::Java);
    sources.any(|source| !project.library.contains(&source.path) && source.has("uwlcs452552 . h5"))
}

/// The student's factories: the classes that implement `AgentFactory`, or keep one in `FACTORY`.
fn factories(project: &Project) -> Vec<Entry> {
    if !is_for_course(project) {
        return Vec::new();
    }
    let outlines = classes::outlines(project);
    let all: Vec<(&str, &Class)> = outlines
        .iter()
        .flat_map(|(path, outline)| outline.classes.iter().map(move |class| (*path, class)))
        .collect();
    let mut types = BTreeSet::from(["AgentFactory"]);
    while let Some((_, class)) = all.iter().find(|(_, class)| {
        !types.contains(&*class.simple_name)
            && class.supertypes.iter().any(|name| types.contains(&**name))
    }) {
        types.insert(&class.simple_name);
    }

    let own = || {
        all.iter().filter(|(path, class)| {
            !project.library.contains(*path) && !SAMPLE_PLAYERS.contains(&&*class.binary_name)
        })
    };
    let holds_factory =
        |class: &Class| class.factory_field.as_deref().is_some_and(|kind| types.contains(kind));
    let holders: Vec<_> = own().filter(|(_, class)| holds_factory(class)).collect();
    // `FACTORY = new Mine()` and the class `Mine` are one factory, and not two.
    let is_held = |class: &Class| {
        let creation = format!("FACTORY = new {}", class.simple_name);
        holders
            .iter()
            .filter_map(|(path, _)| project.source(path))
            .any(|source| source.has(&creation))
    };
    let implements = |class: &Class| {
        !class.is_abstract && class.supertypes.iter().any(|name| types.contains(&**name))
    };
    own()
        .filter(|(_, class)| holds_factory(class) || implements(class) && !is_held(class))
        .map(|(path, class)| Entry {
            path: (*path).to_owned(),
            language: Language::Java,
            evidence: Evidence::Factory,
            name: class.binary_name.clone(),
        })
        .collect()
}

/// Adds the adapter, and returns the paths of the sources that it needs.
fn add_adapter(project: &mut Project, factory: &Entry) -> Result<BTreeSet<String>, RecipeError> {
    if !class_names(project).contains(&format!("{FRAMEWORK_PACKAGE}.AgentFactory")) {
        return Err(RecipeError::NoFramework { factory: factory.path.clone() });
    }
    for (path, text) in ADAPTER_SOURCES {
        project.insert(path, in_package(ADAPTER_PACKAGE, text).as_bytes());
    }
    add_starter(project, ADAPTER_PATH, ADAPTER_PACKAGE, &["Turnstone", "Rules"]);
    Ok(classes::reachable(project, &[&factory.path, ADAPTER_PATH]))
}
