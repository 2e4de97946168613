//! Canvas: loose files named `doejane[_LATE]_USER_ATTACHMENT_agent.py`.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use super::{Layout, non_blank, pattern};
use crate::archive::Entry;
use crate::import::download::Item;
use crate::import::submission::{Author, Submission};

/// The forms of a file's name, in the order in which they are tried.
static NAMES: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    let late = "(?<late>_LATE|_late)?";
    let owners = [
        // Anonymous grading has neither a name nor an id.
        "(?<late>LATE_)?(?<name>anon_[[:alnum:]]{5})".to_owned(),
        // The short number that ends a name such as `team_7` is not the id.
        format!(r"(?<name>\D*_\d\d?){late}_(?<id>\d{{3,}})"),
        format!(r"(?<name>.*?){late}_(?<id>\d+)"),
    ];
    let content = r"(?:\d+_(?<file>.+)|text\.html|link\.html)";
    owners.map(|owner| pattern(&format!("^(?<owner>{owner})_{content}$")))
});

/// The name of a file that was handed in again. Canvas adds a number, and from the eighth time a UUID.
static RESUBMITTED: LazyLock<Regex> = LazyLock::new(|| {
    let uuid = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";
    pattern(&format!(r"^([^/]+?)(?:-{uuid}|-[1-9]\d?)+((?:\.[[:alpha:]][[:alnum:]+]*)*)$"))
});

fn parse(name: &str) -> Option<Captures<'_>> {
    NAMES.iter().find_map(|form| form.captures(name))
}

pub(super) fn is_named_so(item: &Item) -> bool {
    item.as_file().is_some() && parse(&item.name).is_some()
}

pub(super) fn sort_out(items: &[Item]) -> Layout {
    let mut by_owner: BTreeMap<String, Submission> = BTreeMap::new();
    let mut strays = Vec::new();
    for item in items {
        let Some(parts) = parse(&item.name) else {
            strays.push(item.name.clone());
            continue;
        };
        let submission = by_owner.entry(parts["owner"].to_owned()).or_insert_with(|| Submission {
            source: item.name.clone(),
            authors: vec![Author {
                name: non_blank(&parts["name"]),
                id: parts.name("id").map(|id| id.as_str().to_owned()),
                ..Author::default()
            }],
            is_late: parts.name("late").is_some(),
            ..Submission::default()
        });
        match parts.name("file") {
            Some(file) => submission.entries.extend(item.entries_as(file.as_str())),
            None => submission.has_text = true,
        }
    }
    let mut submissions: Vec<Submission> = by_owner.into_values().collect();
    for submission in &mut submissions {
        drop_resubmission_numbers(&mut submission.entries);
    }
    Layout { has_late_marks: true, ..Layout::new("a Canvas download", submissions, strays) }
}

/// Gives files their own names back, which imports and Java's classes need. Files that would then
/// share a name, such as `book-1.txt` and `book-2.txt`, were numbered by their author and stay so.
fn drop_resubmission_numbers(entries: &mut [Entry]) {
    let original = |entry: &Entry| RESUBMITTED.replace(&entry.path, "$1$2").into_owned();
    let mut uses: HashMap<String, usize> = HashMap::new();
    for entry in entries.iter() {
        *uses.entry(original(entry)).or_default() += 1;
    }
    for entry in entries {
        let name = original(entry);
        if uses[&name] == 1 {
            entry.path = name;
        }
    }
}
