//! Java programs.

mod classes;
mod course;
mod outline;

pub(super) use self::classes::{class_names, remove_classes};
pub(super) use self::course::is_for_course;
use self::outline::{Outline, qualified};
use super::entry::{self, Entry, Evidence};
use super::project::Project;
use super::scripts::Plan;
use super::source::Source;
use super::{Language, Need, RecipeError, paths, shell, starter};

/// The course's framework counts whole seconds, and an agent that is given none gives up at once.
pub(super) const FACTORY_LEAST_TURN_MS: u64 = 1000;

/// Java reads file names in the locale's encoding, which is ASCII where no locale is set.
const UTF_8_LOCALE: &str = "env LC_ALL=C.UTF-8";

/// The serial collector is the fastest on one core, and starts soonest. The optimising compiler stays on.
const COLLECTOR: &str = "-XX:+UseSerialGC";

pub(super) fn entries(project: &Project) -> Vec<Entry> {
    let main_class = |source: &Source| {
        let class = Outline::of(source).classes.into_iter().find(|class| class.has_main);
        class.map(|class| class.binary_name)
    };
    let has_main = |source: &Source| main_class(source).is_some();
    let mut entries = entry::among_compiled(project, Language::Java, has_main, |source| {
        source.has("Turnstone . run")
    });
    for entry in &mut entries {
        entry.name = project.source(&entry.path).and_then(main_class).unwrap_or_default();
    }
    entries.extend(course::factories(project));
    entries
}

pub(super) fn plan(project: &mut Project, entry: &Entry) -> Result<Plan, RecipeError> {
    let mut plan = Plan::new(Language::Java);
    let main;
    if entry.evidence == Evidence::Factory {
        plan.sources = course::add_adapter(project, entry)?;
        plan.factory = Some(entry.name.clone());
        main = format!("{} {}", course::ADAPTER_CLASS, shell::quote(&entry.name));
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

/// Adds the starter's classes that the program at `entry` names and the hand-in lacks.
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
/// `client`. A class that the hand-in has is left as it is.
fn add_starter(project: &mut Project, entry: &str, package: &str, top_classes: &[&str]) {
    let present = classes::source_class_names(project);
    for (path, text) in starter::library(Language::Java) {
        let name = paths::stem(&path);
        let (class, text) = match paths::folder(&path) {
            "" if top_classes.contains(&name) => {
                (qualified(package, name), in_package(package, &text))
            }
            "" => continue,
            folder => (qualified(folder, name), text),
        };
        if !present.contains(&class) {
            project.insert_if_missing(&paths::join(paths::folder(entry), &path), text.as_bytes());
        }
    }
}

/// `text` moved into `package`, with its line numbers as they were.
fn in_package(package: &str, text: &str) -> String {
    if package.is_empty() { text.to_owned() } else { format!("package {package}; {text}") }
}
