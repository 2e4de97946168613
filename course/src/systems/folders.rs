//! A folder with a folder, an archive or a file for each student, named for that student.

use std::collections::BTreeSet;

use super::{Layout, prefixes};
use crate::download::Item;
use crate::download::matching::{RosterIndex, Verdict};
use crate::download::submission::{Author, Submission};
use crate::hand_in::archive_stem;

/// Each of `levels` is the inside of the only folder in the one before. Such a folder may wrap the
/// class or be one student's, so the level that names the most students is taken.
pub(super) fn sort_out(levels: &[Vec<Item>], roster: Option<&RosterIndex<'_>>) -> Layout {
    let mut best = sort_out_level(&levels[0]);
    let mut best_score = (students_named(&best, roster), looks_like_a_class(&levels[0]));
    for items in &levels[1..] {
        let layout = sort_out_level(items);
        let named = students_named(&layout, roster);
        let score = (named, looks_like_a_class(items));
        if named > best_score.0 || (best_score.0 == 0 && score > best_score) {
            best = layout;
            best_score = score;
        }
    }
    best
}

fn students_named(layout: &Layout, roster: Option<&RosterIndex<'_>>) -> usize {
    let Some(roster) = roster else { return 0 };
    let authors = layout.submissions.iter().flat_map(|submission| &submission.authors);
    authors.filter(|author| matches!(roster.find(author), Verdict::Student(..))).count()
}

/// Whether there are several folders or archives, and more of them than of loose files.
fn looks_like_a_class(items: &[Item]) -> bool {
    let (packages, loose): (Vec<&Item>, Vec<&Item>) = items
        .iter()
        .filter(|item| item.may_be_hand_in())
        .partition(|item| item.as_file().is_none() || archive_stem(&item.name).is_some());
    packages.len() > loose.len().max(1)
}

fn sort_out_level(items: &[Item]) -> Layout {
    let (hand_ins, strays): (Vec<&Item>, Vec<&Item>) =
        items.iter().partition(|item| item.may_be_hand_in());
    // A folder beside its own archive is one name, and shares no prefix with itself.
    let stems: BTreeSet<&str> = hand_ins.iter().map(|item| stem(item)).collect();
    let stems: Vec<&str> = stems.into_iter().collect();
    let labels = prefixes::with_and_without(&stems);
    let mut submissions = Vec::new();
    for item in hand_ins {
        let labels = labels[stems.partition_point(|&other| other < stem(item))].clone();
        submissions.push(Submission {
            source: item.name.clone(),
            authors: vec![Author { labels, ..Author::default() }],
            entries: item.entries_as(if item.as_file().is_some() { &item.name } else { "" }),
            ..Submission::default()
        });
    }
    let strays = strays.iter().map(|item| item.name.clone()).collect();
    Layout::new("a folder of hand-ins", submissions, strays)
}

/// An item's name, without the ending if it is a file.
fn stem(item: &Item) -> &str {
    let name = item.name.as_str();
    if item.as_file().is_none() {
        return name;
    }
    archive_stem(name).or_else(|| Some(name.rsplit_once('.')?.0)).unwrap_or(name)
}
