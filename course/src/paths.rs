//! Paths inside a submission. They have `/` between their parts on every system, and the top folder is "".

use std::sync::LazyLock;

use regex_lite::Regex;
use turnstone_protocol::printable;

/// The most paths that a message lists.
const MOST_LISTED: usize = 30;

/// A name with the number that Canvas or a browser gives a second file of one name. From the eighth
/// time, Canvas adds a UUID.
static NUMBERED: LazyLock<Regex> = LazyLock::new(|| {
    let uuid = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";
    let number = format!(r"-{uuid}|-([1-9]\d?)| ?\(([1-9]\d?)\)");
    Regex::new(&format!(r"^(.+?)(?:{number})((?:\.[[:alpha:]][[:alnum:]+]*)*)$"))
        .expect("the pattern is valid")
});

pub(crate) fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub(crate) fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub(crate) fn stem(path: &str) -> &str {
    name(path).rsplit_once('.').map_or(name(path), |(stem, _)| stem)
}

pub(crate) fn extension(path: &str) -> &str {
    name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// `relative` from `folder`, with `.` and `..` worked out. It never leaves the top folder.
pub(crate) fn join(folder: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// The folders that hold `path`, from its own to the top one.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder(path)), |last| (!last.is_empty()).then(|| folder(last)))
}

/// The rest of `path` after `folder`, if it is in that folder at any depth.
pub(crate) fn within<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    if folder.is_empty() { Some(path) } else { path.strip_prefix(folder)?.strip_prefix('/') }
}

/// Whether one of two files would have to be a folder, to hold the other.
pub(crate) fn overlap(path: &str, other: &str) -> bool {
    within(path, other).or(within(other, path)).is_some()
}

/// Those of `paths` that are nearest to the top.
pub(crate) fn shallowest<'a>(paths: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut paths: Vec<_> = paths.collect();
    let least = paths.iter().map(|path| path.matches('/').count()).min();
    paths.retain(|path| Some(path.matches('/').count()) == least);
    paths
}

/// The folder from which `relative` leads to `path`, if there is one.
pub(crate) fn base<'a>(path: &'a str, relative: &str) -> Option<&'a str> {
    if path == relative { Some("") } else { path.strip_suffix(relative)?.strip_suffix('/') }
}

/// Orders paths by how far they are from `from`: by the steps up to a shared folder, and then down.
pub(crate) fn distance(from: &str, to: &str) -> (usize, usize) {
    let shared =
        ancestors(from).enumerate().find_map(|(up, folder)| Some((up, within(folder, to)?)));
    shared.map_or((usize::MAX, 0), |(up, rest)| (up, rest.matches('/').count()))
}

/// The folder from which its author runs the program at `path`: the one that holds `src`, or else its own.
pub(crate) fn project_folder(path: &str) -> &str {
    ancestors(path).find(|&above| name(above) == "src").map_or(folder(path), folder)
}

/// `path` without the last number in its name, and that number: `hw5.zip` and 1 for `hw5-1.zip`
/// or `hw5 (1).zip`. A UUID counts as higher than any number.
pub(crate) fn unnumbered(path: &str) -> Option<(String, u8)> {
    let parts = NUMBERED.captures(name(path))?;
    let digits = parts.get(2).or(parts.get(3));
    let number = digits.and_then(|digits| digits.as_str().parse().ok()).unwrap_or(u8::MAX);
    let folder = &path[..path.len() - name(path).len()];
    Some((format!("{folder}{}{}", &parts[1], &parts[4]), number))
}

/// The names that a file may have had before it was numbered, from the latest to the first.
pub(crate) fn earlier_names(path: &str) -> impl Iterator<Item = (String, u8)> {
    std::iter::successors(unnumbered(path), |(later, _)| unnumbered(later))
}

/// Paths as a list for a message, safe for a terminal.
pub(crate) fn list(paths: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut paths = paths.into_iter();
    let first = paths.by_ref().take(MOST_LISTED);
    let shown: Vec<String> = first.map(|path| path.as_ref().chars().take(200).collect()).collect();
    let shown = printable(&shown.join(", "));
    match paths.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// A line that says what was done with `paths`, if there are any: `dropped a.o, b.o: build output`.
pub(crate) fn note(
    verb: &str,
    paths: impl IntoIterator<Item = impl AsRef<str>>,
    why: &str,
) -> Option<String> {
    let list = list(paths);
    (!list.is_empty()).then(|| format!("{verb} {list}: {why}"))
}

/// Whether `path` has one of `words`, in any case, between characters that are not letters.
pub(crate) fn has_word(path: &str, words: &[&str]) -> bool {
    path.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| words.contains(&word))
}

/// Whether `path` is named as tests, benchmarks and examples are.
pub(crate) fn is_test(path: &str) -> bool {
    let in_test_folder = folder(path).split('/').any(|part| {
        let folders = ["test", "tests", "__tests__", "bench", "benches", "examples"];
        folders.contains(&part.to_lowercase().as_str())
    });
    let stem = stem(path);
    in_test_folder
        || stem.split(['_', '-', '.']).any(|word| matches!(word, "test" | "tests" | "spec"))
        || stem.starts_with("Test")
        || stem.ends_with("Test")
        || stem.ends_with("Tests")
}

/// Whether `path` says that it is an earlier version.
pub(crate) fn is_backup(path: &str) -> bool {
    has_word(path, &["old", "backup", "backups", "bak", "orig"])
}

/// Keeps only the choices that pass `test`, unless none does.
pub(crate) fn prefer<T>(choices: &mut Vec<T>, test: impl Fn(&T) -> bool) {
    if choices.iter().any(&test) {
        choices.retain(test);
    }
}
