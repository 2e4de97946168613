//! Adds the instructor's library to a hand-in.

use super::project::Project;
use super::{Language, java, paths};
use crate::Files;

/// Puts the library at the top of `project`, in place of the same paths and the same Java classes.
pub(super) fn add(project: &mut Project, library: &Files) {
    let classes = java::class_names(&Project::new(library));
    java::remove_classes(project, &classes);
    for (path, bytes) in library.iter() {
        replace(project, path, bytes);
    }
}

/// Copies the library to the folder of `entry`, where its imports and includes are looked for.
pub(super) fn copy_beside(project: &mut Project, entry: &str) {
    if project.library.contains(entry) || paths::folder(entry).is_empty() {
        return;
    }
    for path in project.library.clone() {
        if Language::of_path(&path) == Language::of_path(entry)
            && let Some(bytes) = project.get(&path).map(<[u8]>::to_vec)
        {
            replace(project, &paths::join(paths::folder(entry), &path), &bytes);
        }
    }
}

fn replace(project: &mut Project, path: &str, bytes: &[u8]) {
    // One path cannot be both a file and a folder.
    project.remove_if(|own| paths::within(own, path).or(paths::within(path, own)).is_some());
    project.insert(path, bytes);
    project.library.insert(path.to_owned());
}
