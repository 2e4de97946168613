//! Matches authors to a roster: by id, then by e-mail, then by name, and never by a guess.

use std::collections::{BTreeSet, HashMap};

use turnstone_protocol::names::fold;

use super::{Author, Student, Submission, person_name};

/// What a match rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Basis {
    IdOrEmail,
    /// The id matches, but the name is nobody's: it is a group's, or it has changed.
    IdAlone,
    Name,
}

impl Basis {
    pub(crate) fn is_sure(self) -> bool {
        self == Self::IdOrEmail
    }
}

/// Indexes in the roster.
type Candidates = BTreeSet<usize>;

pub(crate) enum Verdict {
    Student(usize, Basis),
    /// The students between whom nothing decides. There may be none.
    Unsure(Candidates),
}

/// A submission that was matched to a student.
pub(crate) struct Claim<'a> {
    pub(crate) submission: &'a Submission,
    pub(crate) author: &'a Author,
    pub(crate) basis: Basis,
}

/// An author who was matched to no student.
pub(crate) struct Unmatched<'a> {
    pub(crate) submission: &'a Submission,
    pub(crate) author: &'a Author,
    pub(crate) candidates: Candidates,
}

#[derive(Default)]
pub(crate) struct Matches<'a> {
    /// The claims on each student, in the order of the students.
    pub(crate) claims: Vec<Vec<Claim<'a>>>,
    pub(crate) unmatched: Vec<Unmatched<'a>>,
}

impl<'a> Matches<'a> {
    pub(crate) fn find(roster: &RosterIndex<'_>, submissions: &'a [Submission]) -> Self {
        let mut claims: Vec<Vec<Claim<'a>>> = roster.students.iter().map(|_| Vec::new()).collect();
        let mut unmatched = Vec::new();
        let has_other_ids = roster.has_other_kind_of_id(submissions);
        // A download has either students' numbers or groups' numbers, so one sure match tells which.
        let mut authors = submissions.iter().flat_map(|submission| &submission.authors);
        let is_by_student =
            authors.any(|one| matches!(roster.find(one), Verdict::Student(_, Basis::IdOrEmail)));
        for submission in submissions {
            for author in &submission.authors {
                let candidates = match roster.find(author) {
                    Verdict::Student(_, Basis::IdAlone)
                        if author.may_be_group && !is_by_student =>
                    {
                        Candidates::new()
                    }
                    Verdict::Student(student, Basis::IdAlone) if has_other_ids => [student].into(),
                    Verdict::Student(student, basis) => {
                        claims[student].push(Claim { submission, author, basis });
                        continue;
                    }
                    Verdict::Unsure(candidates) => candidates,
                };
                unmatched.push(Unmatched { submission, author, candidates });
            }
        }
        for (student, claims) in claims.iter_mut().enumerate() {
            // Beside a sure match, an author with another id is a namesake who is not on the roster.
            let is_taken = claims.iter().any(|claim| claim.basis.is_sure());
            let is_another = |claim: &mut Claim<'_>| {
                is_taken && !claim.basis.is_sure() && claim.author.id.is_some()
            };
            for Claim { submission, author, .. } in claims.extract_if(.., is_another) {
                unmatched.push(Unmatched { submission, author, candidates: [student].into() });
            }
        }
        Self { claims, unmatched }
    }

    /// Whether a lone student has a submission under a name that is nobody's, which Canvas does for a group's.
    pub(crate) fn is_by_group(&self, students: &[Student]) -> bool {
        self.claims.iter().zip(students).any(|(claims, student)| {
            student.members.is_empty()
                && claims
                    .iter()
                    .any(|claim| claim.basis == Basis::IdAlone && !claim.author.may_be_group)
        })
    }
}

#[derive(Default)]
struct Lookup(HashMap<String, Candidates>);

impl Lookup {
    fn add(&mut self, key: &str, student: usize) {
        if !key.trim().is_empty() {
            self.0.entry(fold(key)).or_default().insert(student);
        }
    }

    fn get(&self, key: Option<&str>) -> Candidates {
        key.and_then(|key| self.0.get(&fold(key))).cloned().unwrap_or_default()
    }
}

/// A roster, arranged so that finding an author does not mean going through it.
pub(crate) struct RosterIndex<'a> {
    students: &'a [Student],
    ids: Lookup,
    emails: Lookup,
    /// The part of each address before its `@`.
    mailboxes: Lookup,
    names: Lookup,
}

impl<'a> RosterIndex<'a> {
    pub(crate) fn new(students: &'a [Student]) -> Self {
        let [mut ids, mut emails, mut mailboxes, mut names] = <[Lookup; 4]>::default();
        for (index, student) in students.iter().enumerate() {
            for id in &student.ids {
                ids.add(id, index);
            }
            // A login is often an address, and a plain list of students may be one of addresses.
            for text in student.emails.iter().chain(&student.ids).chain([&student.name]) {
                if let Some((mailbox, _)) = text.split_once('@') {
                    emails.add(text, index);
                    mailboxes.add(mailbox, index);
                }
            }
            for form in student
                .members
                .iter()
                .chain([&student.name])
                .flat_map(|name| person_name::forms(name))
            {
                names.add(&form, index);
            }
        }
        Self { students, ids, emails, mailboxes, names }
    }

    pub(crate) fn students(&self) -> &[Student] {
        self.students
    }

    pub(crate) fn find(&self, author: &Author) -> Verdict {
        let by_email = self.emails.get(author.email.as_deref());
        let by_name = self.named(author.name.as_deref());
        let by_id = self.ids.get(author.id.as_deref());
        if author.may_be_group
            && let Some(team) = by_name.iter().find(|&&one| self.is_team_called(one, author))
        {
            return Verdict::Student(*team, Basis::Name);
        }
        if !by_id.is_empty() {
            return self.check_id(author, by_id, [by_email, by_name]);
        }
        let labels = || author.labels.iter().map(|label| Some(label.as_str()));
        let by_label = |label| [&self.ids, &self.emails, &self.mailboxes].map(|by| by.get(label));
        if let Some(found) = first_found(labels().flat_map(by_label).chain([by_email])) {
            return decide(narrow(found, &by_name), Basis::IdOrEmail);
        }
        let names = [by_name].into_iter().chain(labels().map(|label| self.named(label)));
        decide(first_found(names).unwrap_or_default(), Basis::Name)
    }

    fn is_team_called(&self, student: usize, author: &Author) -> bool {
        let Student { name, members, .. } = &self.students[student];
        !members.is_empty() && author.name.as_deref().map(fold) == Some(fold(name))
    }

    /// A roster does not say what kind each id is, so a course system's number may equal an id of
    /// another kind by chance. The address and the name must not point to somebody else.
    fn check_id(&self, author: &Author, by_id: Candidates, others: [Candidates; 2]) -> Verdict {
        let [by_email, by_name] = others;
        let mut found = narrow(narrow(by_id, &by_email), &by_name);
        let (Some(&student), 1) = (found.first(), found.len()) else {
            return Verdict::Unsure(found);
        };
        let Student { name, members, .. } = &self.students[student];
        let name_agrees = author.name.as_ref().is_none_or(|written| {
            members.iter().chain([name]).any(|name| person_name::resembles(name, written))
        });
        if name_agrees || by_email.contains(&student) {
            Verdict::Student(student, Basis::IdOrEmail)
        } else if by_email.is_empty() && by_name.is_empty() {
            Verdict::Student(student, Basis::IdAlone)
        } else {
            found.extend(by_email.into_iter().chain(by_name));
            Verdict::Unsure(found)
        }
    }

    /// Whether the roster plainly lacks the download's kind of id: it has some authors' names, but
    /// none of them beside that author's id.
    fn has_other_kind_of_id(&self, submissions: &[Submission]) -> bool {
        let mut has_a_name = false;
        for author in submissions.iter().flat_map(|submission| &submission.authors) {
            let by_name = self.named(author.name.as_deref());
            if !by_name.is_disjoint(&self.ids.get(author.id.as_deref())) {
                return false;
            }
            has_a_name |= !by_name.is_empty();
        }
        has_a_name
    }

    fn named(&self, name: Option<&str>) -> Candidates {
        self.names.get(name.map(person_name::squash).as_deref())
    }
}

fn first_found(mut searches: impl Iterator<Item = Candidates>) -> Option<Candidates> {
    searches.find(|found| !found.is_empty())
}

/// Those of `found` that `hint` has too, unless it has none of them.
fn narrow(found: Candidates, hint: &Candidates) -> Candidates {
    if found.is_disjoint(hint) { found } else { &found & hint }
}

fn decide(found: Candidates, basis: Basis) -> Verdict {
    match found.first() {
        Some(&student) if found.len() == 1 => Verdict::Student(student, basis),
        _ => Verdict::Unsure(found),
    }
}
