//! Blackboard: loose files named `TITLE_USERNAME_attempt_2027-03-01-23-10-05_agent.py`, and a
//! `.txt` receipt for each attempt.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use regex_lite::Regex;
use turnstone_protocol::decode::decode;

use super::{Layout, non_blank, pattern};
use crate::archive::Container;
use crate::download::{Author, Item, Submission};

/// Any word is taken in the place of `attempt`, in case it is translated.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let attempt = r"(?<attempt>(?<owner>.+?_.+?)_[^_\d]+_(?<date>\d{4}(?:-\d\d){5}))";
    pattern(&format!(r"^{attempt}(?:\.txt|_(?<file>.+))$"))
});

/// A receipt's first line, `Name: Jane Doe (jdoe)`. Its label is translated.
static RECEIPT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[^:：]*[:：](?<name>.*)\((?<username>[^()]+)\)\s*$"));
const MAX_RECEIPT_BYTES: u64 = 1 << 20;

pub(super) fn is_named_so(item: &Item) -> bool {
    item.as_file().is_some() && NAME.is_match(&item.name)
}

pub(super) fn sort_out(container: &mut dyn Container, items: &[Item]) -> Layout {
    // Both are keyed first by the owner, which is `TITLE_USERNAME`.
    let mut attempts: BTreeMap<(String, String), Submission> = BTreeMap::new();
    let mut receipts: BTreeMap<String, Author> = BTreeMap::new();
    let mut strays = Vec::new();
    for item in items {
        let Some(parts) = NAME.captures(&item.name) else {
            strays.push(item.name.clone());
            continue;
        };
        let owner = &parts["owner"];
        let attempt = attempts.entry((owner.to_owned(), parts["date"].to_owned())).or_default();
        attempt.source = parts["attempt"].to_owned();
        let date = DateTime::strptime("%Y-%m-%d-%H-%M-%S", &parts["date"]);
        attempt.date = date.and_then(|date| Offset::UTC.to_timestamp(date)).ok();
        attempt.is_date_local = true;
        if let Some(file) = parts.name("file") {
            attempt.entries.extend(item.entries_as(file.as_str()));
        } else {
            attempt.has_text = true;
            if let Some(author) = read_receipt(container, item, owner) {
                receipts.insert(owner.to_owned(), author);
            }
        }
    }
    let titles = possible_titles(attempts.keys().map(|(owner, _)| owner.as_str()));
    let mut submissions = Vec::new();
    for ((owner, _), mut attempt) in attempts {
        let author = receipts.get(&owner).cloned().unwrap_or_else(|| Author {
            labels: titles.iter().map(|title| owner[title.len()..].to_owned()).collect(),
            ..Author::default()
        });
        let labels = if author.labels.is_empty() { last_part(&owner) } else { author.labels };
        attempt.authors.push(Author { labels, ..author });
        submissions.push(attempt);
    }
    Layout::new("a Blackboard download", submissions, strays)
}

/// The author whom a receipt names, if the username is the one in the file's name.
fn read_receipt(container: &mut dyn Container, item: &Item, owner: &str) -> Option<Author> {
    let bytes = container.read_one(item.as_file()?, MAX_RECEIPT_BYTES).ok()?;
    let text = decode(&bytes, None).text;
    let parts = RECEIPT.captures(text.lines().next()?)?;
    let username = &parts["username"];
    owner.ends_with(&format!("_{username}")).then(|| Author {
        name: non_blank(&parts["name"]),
        labels: vec![username.to_owned()],
        ..Author::default()
    })
}

/// Each beginning, up to a `_`, that all the owners share. Both a title and a username may hold `_`.
fn possible_titles<'a>(owners: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    let first = owners.clone().next().unwrap_or_default();
    let titles = first.match_indices('_').map(|(end, _)| &first[..=end]);
    let is_shared = |title: &&str| owners.clone().all(|owner| owner.starts_with(title));
    titles.take_while(is_shared).map(str::to_owned).collect()
}

/// The username, where downloads with different titles were put together.
fn last_part(owner: &str) -> Vec<String> {
    owner.rsplit('_').take(1).map(str::to_owned).collect()
}
