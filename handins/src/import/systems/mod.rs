//! Tells which course system a download is from, and sorts its items into submissions.

mod blackboard;
mod canvas;
mod folders;
mod gradescope;
mod moodle;
mod prefixes;

use regex_lite::Regex;

use super::download::Item;
use super::matching::RosterIndex;
use super::submission::Submission;
use crate::HandInError;
use crate::archive::{Container, Entry};

/// The most folders that may wrap a download.
const MAX_TOP_FOLDERS: usize = 4;

/// A download, sorted out.
#[derive(Debug)]
pub(super) struct Layout {
    /// What it was taken for, such as "a Canvas download".
    pub(super) kind: &'static str,
    pub(super) submissions: Vec<Submission>,
    /// The names of the items that are part of no submission.
    pub(super) strays: Vec<String>,
    /// The strays that may be somebody's program, such as a file that was added to the download by hand.
    pub(super) nameless: Vec<Submission>,
    pub(super) has_late_marks: bool,
}

impl Layout {
    fn new(kind: &'static str, submissions: Vec<Submission>, strays: Vec<String>) -> Self {
        Self { kind, submissions, strays, nameless: Vec::new(), has_late_marks: false }
    }

    fn with_nameless(mut self, items: &[Item]) -> Self {
        // Both lists are in the order of the names.
        let is_stray = |item: &&Item| self.strays.binary_search(&item.name).is_ok();
        for item in items.iter().filter(is_stray).filter(|item| item.may_be_hand_in()) {
            self.nameless.push(Submission {
                source: item.name.clone(),
                entries: item.entries_as(if item.as_file().is_some() { &item.name } else { "" }),
                ..Submission::default()
            });
        }
        self
    }
}

pub(super) fn sort_out(
    container: &mut dyn Container,
    entries: Vec<Entry>,
    roster: Option<&RosterIndex<'_>>,
) -> Result<Layout, HandInError> {
    let mut levels = Vec::new();
    let mut items = Item::list(&entries);
    drop(entries);
    loop {
        if let Some(layout) = course_system(container, &items)? {
            return Ok(layout.with_nameless(&items));
        }
        let inside = top_folder(&items).map(|folder| Item::list(&folder.entries));
        levels.push(items);
        match inside {
            Some(inside) if levels.len() <= MAX_TOP_FOLDERS => items = inside,
            _ => return Ok(folders::sort_out(&levels, roster)),
        }
    }
}

/// The folder that holds everything, if there is one.
fn top_folder(items: &[Item]) -> Option<&Item> {
    let mut content = items.iter().filter(|item| item.may_be_hand_in());
    content.next().filter(|first| first.as_file().is_none() && content.next().is_none())
}

fn course_system(
    container: &mut dyn Container,
    items: &[Item],
) -> Result<Option<Layout>, HandInError> {
    // A system's names must account for half of the items, so that one odd folder decides nothing.
    let fits = |is_named_so: fn(&Item) -> bool| {
        let named = items.iter().filter(|item| is_named_so(item)).count();
        let others = items.iter().filter(|item| item.may_be_hand_in() && !is_named_so(item));
        named > 0 && named >= others.count()
    };
    // Canvas's names are the least distinctive, so they are tried last.
    Ok(if let Some(metadata) = gradescope::metadata(items) {
        Some(gradescope::sort_out(container, metadata, items)?)
    } else if fits(moodle::is_named_so) {
        Some(moodle::sort_out(items))
    } else if fits(blackboard::is_named_so) {
        Some(blackboard::sort_out(container, items))
    } else if fits(canvas::is_named_so) {
        Some(canvas::sort_out(items))
    } else {
        None
    })
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a valid constant")
}

/// `text` without its surrounding space, unless nothing is left.
fn non_blank(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}
