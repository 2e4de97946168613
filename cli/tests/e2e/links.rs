//! Every link in a Markdown file, and every page that the code names, leads somewhere.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use pulldown_cmark::{BrokenLink, Event, LinkType, Options, Parser, Tag, TagEnd};
use walkdir::WalkDir;

use crate::shell::in_crate;

/// Folders that hold what tools have made or fetched.
const SKIPPED: [&str; 7] =
    [".git", ".venv", "__pycache__", "corpus", "node_modules", "results", "target"];

/// The path from the repository's root, and the text, of each text file in `folder`.
pub(crate) fn text_files(folder: &str) -> Vec<(String, String)> {
    let root = in_crate("..");
    let entries = WalkDir::new(root.join(folder)).sort_by_file_name().into_iter();
    let kept = entries.filter_entry(|entry| {
        // `tournament/src/results` is source, so only a folder outside `src` is skipped.
        !SKIPPED.iter().any(|name| entry.file_name() == *name)
            || entry.path().parent().is_some_and(|parent| parent.ends_with("src"))
    });
    let files = kept.flatten().filter_map(|entry| {
        let path = entry.path().strip_prefix(&root).unwrap().to_str()?.replace('\\', "/");
        Some((path, std::fs::read_to_string(entry.path()).ok()?))
    });
    files.collect()
}

/// The anchors that GitHub gives the headings. A repeated heading gets a number.
fn anchors(markdown: &str) -> HashSet<String> {
    let (mut found, mut counts) = (HashSet::new(), HashMap::new());
    let mut words = String::new();
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Heading { .. }) => words.clear(),
            Event::Text(text) | Event::Code(text) => words += &text,
            Event::End(TagEnd::Heading(_)) => {
                let mut anchor = words.to_lowercase().replace(' ', "-");
                anchor.retain(|c| c.is_alphanumeric() || "-_".contains(c));
                let count =
                    counts.entry(anchor.clone()).and_modify(|count| *count += 1).or_insert(0);
                found.insert(if *count == 0 { anchor } else { format!("{anchor}-{count}") });
            }
            _ => {}
        }
    }
    found
}

/// The target of each link and image. That of an undefined `[text][label]` is its label.
fn targets(markdown: &str) -> Vec<String> {
    let undefined = |link: BrokenLink<'_>| {
        (link.link_type == LinkType::Reference).then(|| (link.reference.into_static(), "".into()))
    };
    let events =
        Parser::new_with_broken_link_callback(markdown, Options::ENABLE_TABLES, Some(undefined));
    let found = events.flat_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            vec![dest_url.into_string()]
        }
        Event::Html(html) | Event::InlineHtml(html) => {
            let values =
                [" src=\"", " href=\""].into_iter().flat_map(|key| html.split(key).skip(1));
            values.map(|rest| rest.split('"').next().unwrap().to_owned()).collect()
        }
        _ => Vec::new(),
    });
    found.filter(|target| !target.contains(':')).collect()
}

/// Whether `target` is a file or a folder, with any heading that it names. It starts from `folder`.
fn resolves(target: &str, folder: &Path, this_page: &Path) -> bool {
    let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
    let path: PathBuf = if file.is_empty() { this_page.into() } else { folder.join(file) };
    if anchor.is_empty() {
        return path.exists();
    }
    std::fs::read_to_string(path).is_ok_and(|text| anchors(&text).contains(anchor))
}

/// Each `docs/PATH.md` in `text`, with any anchor.
fn named_pages(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"/._-#".contains(c));
    let paths = words.filter_map(|word| Some(word[word.find("docs/")?..].trim_end_matches('.')));
    paths.filter(|path| path.contains(".md") && !path.contains("PATH"))
}

#[test]
fn every_link_in_markdown_resolves() {
    let (mut checked, mut broken) = (0, Vec::new());
    for (name, text) in text_files("").iter().filter(|(name, _)| name.ends_with(".md")) {
        let page = in_crate("..").join(name);
        for target in targets(text) {
            checked += 1;
            if !resolves(&target, page.parent().unwrap(), &page) {
                broken.push(format!("{name}: {target}"));
            }
        }
    }
    assert!(checked > 100, "only {checked} links were found");
    assert!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn every_page_that_a_file_names_exists() {
    let root = in_crate("..");
    let (mut checked, mut broken) = (0, Vec::new());
    for (name, text) in text_files("") {
        for page in named_pages(&text) {
            checked += 1;
            if !resolves(page, &root, &root) {
                broken.push(format!("{name}: {page}"));
            }
        }
    }
    assert!(checked > 10, "only {checked} names of pages were found");
    assert!(broken.is_empty(), "these pages do not exist:\n{}", broken.join("\n"));
}
