//! Agents for the Tsuro course's Java framework, which play through an adapter.

use std::collections::BTreeSet;

use super::classes::{self, class_names};
use super::outline::Class;
use super::{add_starter, in_package};
use crate::recipe::entry::{Entry, Evidence};
use crate::recipe::project::Project;
use crate::recipe::{Language, RecipeError};

const FRAMEWORK_PACKAGE: &str = "uwlcs452552.h5";
/// The players that come with the framework, and so are in many hand-ins.
const SAMPLE_PLAYERS: [&str; 3] = [
    "uwlcs452552.h5.players.Defective",
    "uwlcs452552.h5.players.PureRandomAgent",
    "uwlcs452552.h5.players.RandomAvoidLoss",
];

/// The adapter has a package of its own, so that no class of a student's clashes with it.
const ADAPTER_PACKAGE: &str = "turnstone_adapter";
pub(super) const ADAPTER_CLASS: &str = "turnstone_adapter.CourseAdapter";
const ADAPTER_PATH: &str = "turnstone_adapter/CourseAdapter.java";
const ADAPTER_SOURCES: [(&str, &str); 2] = [
    (ADAPTER_PATH, include_str!("../../../adapters/CourseAdapter.java")),
    ("turnstone_adapter/CourseGame.java", include_str!("../../../adapters/CourseGame.java")),
];

/// Whether the hand-in's own sources use the framework.
pub(in crate::recipe) fn is_for_course(project: &Project) -> bool {
    let mut sources = project.sources(Language::Java);
    sources.any(|source| !project.library.contains(&source.path) && source.has("uwlcs452552 . h5"))
}

/// The student's factories: the classes that implement `AgentFactory`, or keep one in `FACTORY`.
pub(super) fn factories(project: &Project) -> Vec<Entry> {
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
pub(super) fn add_adapter(
    project: &mut Project,
    factory: &Entry,
) -> Result<BTreeSet<String>, RecipeError> {
    if !class_names(project).contains(&format!("{FRAMEWORK_PACKAGE}.AgentFactory")) {
        return Err(RecipeError::NoFramework { factory: factory.path.clone() });
    }
    for (path, text) in ADAPTER_SOURCES {
        project.insert(path, in_package(ADAPTER_PACKAGE, text).as_bytes());
    }
    add_starter(project, ADAPTER_PATH, ADAPTER_PACKAGE, &["Turnstone", "Rules"]);
    Ok(classes::reachable(project, &[&factory.path, ADAPTER_PATH]))
}
