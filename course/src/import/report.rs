//! What the instructor is told about an import, such as whose submission is the same as another or as a starter.

use std::collections::BTreeMap;

use turnstone_protocol::{counted, printable};

use crate::copied_code::{BaseCode, identical_groups};
use crate::download::{Basis, Claim, Layout, Matches, Student, Unmatched};
use crate::{Files, SubmissionError};

/// The most candidates that are named for one submission.
const MAX_CANDIDATES: usize = 5;

/// The kinds of line, in the order in which they are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    ByGroup,
    MatchedByGroup,
    MatchedByName,
    MatchedByIdAlone,
    Latest,
    NoSubmission,
    NoStudent,
    Unreadable,
    Late,
    Identical,
    Starter,
    Stray,
}

impl Topic {
    fn label(self) -> &'static str {
        match self {
            Self::ByGroup => "the download is by group",
            Self::MatchedByGroup => "matched by group",
            Self::Latest => "the latest of several",
            Self::MatchedByName => "matched by name",
            Self::MatchedByIdAlone => "matched by id, under another name",
            Self::NoSubmission => "no submission",
            Self::NoStudent => "no student",
            Self::Unreadable => "cannot be read",
            Self::Late => "late",
            Self::Identical => "identical to each other",
            Self::Starter => "identical to a starter",
            Self::Stray => "not a submission",
        }
    }
}

pub(super) struct Report<'a> {
    kind: &'static str,
    students: &'a [Student],
    notes: BTreeMap<Topic, Vec<String>>,
    starters: BaseCode,
    /// The fingerprint of each submission's source code, with its student and its name in the download.
    fingerprints: Vec<(String, (usize, &'a str))>,
}

impl<'a> Report<'a> {
    pub(super) fn new(layout: &Layout, students: &'a [Student], matches: &Matches<'_>) -> Self {
        let missing = students.iter().zip(&matches.claims).filter(|(_, claims)| claims.is_empty());
        let unmatched = matches.unmatched.iter().map(|unmatched| describe(unmatched, students));
        let advice = "to enter each group as a team, add a column of groups to the roster, and name that \
             column in `team_column`";
        let notes = BTreeMap::from([
            (
                Topic::ByGroup,
                Vec::from_iter(matches.is_by_group(students).then(|| advice.to_owned())),
            ),
            (Topic::NoSubmission, missing.map(|(student, _)| student.name.clone()).collect()),
            (Topic::NoStudent, unmatched.collect()),
            (Topic::Stray, layout.strays.clone()),
        ]);
        let starters = BaseCode::of_starters();
        Self { kind: layout.kind, students, notes, starters, fingerprints: Vec::new() }
    }

    /// `claim` is the one that counts, of the student's `attempts`.
    pub(super) fn note_submission(
        &mut self,
        student: usize,
        claim: &Claim<'a>,
        attempts: usize,
        files: &Result<Files, SubmissionError>,
    ) {
        let name = &self.students[student].name;
        let source = claim.attempt.source.as_str();
        match claim.basis {
            Basis::IdOrEmail => {}
            Basis::Group => self.note(Topic::MatchedByGroup, format!("{name} has {source}")),
            Basis::IdAlone => self.note(Topic::MatchedByIdAlone, format!("{name} has {source}")),
            Basis::Name => self.note(Topic::MatchedByName, format!("{name} has {source}")),
        }
        if attempts > 1 && claim.attempt.order().is_some() && files.is_ok() {
            self.note(Topic::Latest, format!("{name} has {source}"));
        }
        if claim.attempt.is_late {
            self.note(Topic::Late, name);
        }
        let files = match files {
            Ok(files) => files,
            Err(why) => return self.note(Topic::Unreadable, format!("{name}: {why}")),
        };
        if let Some(fingerprint) = self.starters.fingerprint(files) {
            self.fingerprints.push((fingerprint, (student, source)));
        } else if let Some(language) = self.starters.starter_in(files) {
            self.note(Topic::Starter, format!("{name} ({language})"));
        }
    }

    pub(super) fn lines(mut self) -> Vec<String> {
        let mut groups = identical_groups(std::mem::take(&mut self.fingerprints));
        // The authors of one submission have copied nobody.
        groups.retain(|group| group.iter().any(|(_, source)| *source != group[0].1));
        for group in groups {
            let names = group.iter().map(|&(student, _)| self.students[student].name.as_str());
            self.note(Topic::Identical, names.collect::<Vec<_>>().join("; "));
        }
        let mut lines = vec![self.summary()];
        for (topic, notes) in &self.notes {
            lines.extend(notes.iter().map(|note| printable(&format!("{}: {note}", topic.label()))));
        }
        lines
    }

    fn summary(&self) -> String {
        let count = |topic| self.notes.get(&topic).map_or(0, Vec::len);
        let submissions = counted(self.students.len() - count(Topic::NoSubmission), "submission");
        let students = counted(self.students.len(), "student");
        let mut summary = format!("recognized as {}: {submissions} for {students}", self.kind);
        for (topic, what) in [
            (Topic::NoStudent, "more with no student"),
            (Topic::Unreadable, "that cannot be read"),
            (Topic::Late, "late"),
        ] {
            if count(topic) > 0 {
                summary += &format!(", {} {what}", count(topic));
            }
        }
        summary
    }

    fn note(&mut self, topic: Topic, text: impl Into<String>) {
        self.notes.entry(topic).or_default().push(text.into());
    }
}

/// An attempt that has no student, with what is known of its author.
fn describe(unmatched: &Unmatched<'_>, students: &[Student]) -> String {
    let Unmatched { attempt, author, candidates } = unmatched;
    let mut text = attempt.source.clone();
    let known = [&author.name, &author.id, &author.email].into_iter().flatten();
    let unsaid: Vec<&str> = known.map(String::as_str).filter(|fact| !text.contains(fact)).collect();
    if !unsaid.is_empty() {
        text += &format!(" ({})", unsaid.join(", "));
    }
    let named = candidates.iter().take(MAX_CANDIDATES);
    let named: Vec<&str> = named.map(|&student| students[student].name.as_str()).collect();
    if !named.is_empty() {
        let more = if candidates.len() > named.len() { " or others" } else { "" };
        text += &format!("; it may be from {}{more}", named.join(" or "));
    }
    text
}
