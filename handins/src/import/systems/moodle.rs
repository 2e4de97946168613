//! Moodle: folders named `Jane Doe_123456_assignsubmission_file_`, or loose files that begin so.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::{Layout, non_blank, pattern};
use crate::import::download::Item;
use crate::import::submission::{Author, Submission};

/// The default group of a team assignment has no number.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let owner = r"(?<owner>(?<name>.*?)(?:_(?<number>\d+))?)";
    pattern(&format!("^{owner}_assignsubmission_(?<plugin>[a-z]+)(?:_(?<file>.*))?$"))
});

/// The word before the number in the worksheet's `Identifier`, and everyone's name under blind marking.
const PARTICIPANT: &str = "Participant";

pub(super) fn is_named_so(item: &Item) -> bool {
    NAME.is_match(&item.name)
}

pub(super) fn sort_out(items: &[Item]) -> Layout {
    let mut by_owner: BTreeMap<String, Submission> = BTreeMap::new();
    let mut strays = Vec::new();
    for item in items {
        let Some(parts) = NAME.captures(&item.name) else {
            strays.push(item.name.clone());
            continue;
        };
        let author = Author {
            name: non_blank(&parts["name"]).filter(|name| name != PARTICIPANT),
            id: parts.name("number").map(|number| format!("{PARTICIPANT} {}", number.as_str())),
            may_be_group: true,
            ..Author::default()
        };
        let submission = by_owner.entry(parts["owner"].to_owned()).or_insert_with(|| Submission {
            source: item.name.clone(),
            authors: vec![author],
            ..Submission::default()
        });
        if &parts["plugin"] == "file" {
            let file = parts.name("file").map_or("", |file| file.as_str());
            submission.entries.extend(item.entries_as(file));
        } else {
            submission.has_text = true;
        }
    }
    Layout::new("a Moodle download", by_owner.into_values().collect(), strays)
}
