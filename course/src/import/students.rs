//! Makes the list of students from the hand-ins, where there is no roster.

use std::collections::{HashMap, HashSet};

use turnstone_protocol::names::{self, LONGEST};
use turnstone_protocol::printable;
use unicode_normalization::UnicodeNormalization;

use crate::download::matching::{Basis, Claim, Matches};
use crate::download::{Author, Student, Submission};

/// Room that is kept in a name for a number such as ` (2)`.
const NUMBER_ROOM: usize = 8;

/// A student for each author, with that author's submissions.
pub(super) fn from_authors(submissions: &[Submission]) -> (Vec<Student>, Matches<'_>) {
    let mut students = Vec::new();
    let mut matches = Matches::default();
    let mut known = HashMap::new();
    let mut names = UniqueNames::default();
    for submission in submissions {
        for author in &submission.authors {
            let student = *known.entry(identity(author, submission)).or_insert(students.len());
            if student == students.len() {
                students.push(new_student(author, submission, &mut names));
                matches.claims.push(Vec::new());
            }
            matches.claims[student].push(Claim { submission, author, basis: Basis::IdOrEmail });
        }
    }
    (students, matches)
}

/// What makes two authors one person. A name alone does not.
fn identity<'a>(author: &'a Author, submission: &'a Submission) -> [Option<&'a String>; 4] {
    match [author.id.as_ref(), author.email.as_ref(), author.labels.last(), None] {
        [None, None, None, _] => [None, None, author.name.as_ref(), Some(&submission.source)],
        known => known,
    }
}

fn new_student(author: &Author, submission: &Submission, names: &mut UniqueNames) -> Student {
    let label = author.labels.last();
    let name = author.name.as_ref().or(label).or(author.email.as_ref()).or(author.id.as_ref());
    let emails = author.email.iter().chain(label.filter(|label| label.contains('@')));
    Student {
        name: names.give(&valid_name(name.unwrap_or(&submission.source))),
        ids: author.id.iter().chain(label).cloned().collect(),
        emails: emails.cloned().collect(),
        members: Vec::new(),
    }
}

/// The nearest thing to `text` that an entrant may be called.
fn valid_name(text: &str) -> String {
    let composed: String = text.trim().nfc().collect();
    let name: String = printable(&composed).chars().take(LONGEST - NUMBER_ROOM).collect();
    let name = name.trim();
    if names::check_agent(name).is_ok() { name.to_owned() } else { format!("({name})") }
}

#[derive(Default)]
struct UniqueNames {
    taken: HashSet<String>,
    /// The last number that was tried for each name.
    numbers: HashMap<String, usize>,
}

impl UniqueNames {
    /// `name`, numbered if somebody has it already.
    fn give(&mut self, name: &str) -> String {
        let number = self.numbers.entry(names::fold(name)).or_insert(1);
        let mut unique = name.to_owned();
        while !self.taken.insert(names::fold(&unique)) {
            *number += 1;
            unique = format!("{name} ({number})");
        }
        unique
    }
}
