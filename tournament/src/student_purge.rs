//! Erases one student or team from a journal. The classmates' names, submissions and grades stay as they are.

use std::collections::{BTreeSet, HashMap, HashSet};

use turnstone_protocol::names::fold;

use crate::aliases::AliasPool;
use crate::entrants::columns_of_team;
use crate::privacy::{REMOVED, purge_program};
use crate::state::{Move, Part};
use crate::{
    Content, Entrant, EntrantId, Entry, Extra, JournalEntry, Person, ReceivedSubmission,
    TournamentState,
};

/// Takes the place of a word that identifies the student, in a text about somebody else.
const REMOVED_WORD: &str = "[purged]";

/// Rids `journal`, which adds up to `tournament`, of all that is personal to these `entrants`. It returns
/// the hashes of the submissions and programs that only they had, whose files the store must remove.
pub fn purge(
    journal: &mut [JournalEntry],
    tournament: &TournamentState,
    entrants: &[EntrantId],
) -> BTreeSet<String> {
    let Some(Entry::Created { rules, .. }) = journal.first().map(|dated| &dated.entry) else {
        return BTreeSet::new();
    };
    // An edit renumbers the entrants, so each entry is read against the state just before it.
    let mut state = TournamentState::new(rules.clone());
    let student = Student::of(tournament, entrants);
    let mut names = NewNames::of(tournament);
    let mut hashes = Hashes::default();
    for dated in &mut *journal {
        let original = dated.clone();
        hashes.note_submissions(&dated.entry, &state, &student);
        student.erase_own_texts(&mut dated.entry, &state);
        student.erase_mentions(&mut dated.entry);
        dated.entry.visit(&mut |part| match part {
            Part::NewEntrants(new) => {
                new.iter_mut().for_each(|new| student.disguise(new, &mut names))
            }
            Part::NewMembers(members) => student.disguise_members(members, &mut names),
            Part::TokenHashes(tokens) => tokens.retain(|&(id, _)| !student.is(&state.entrants[id])),
            _ => {}
        });
        state.apply(&original);
    }
    for dated in journal {
        hashes.erase_build_or_download(&mut dated.entry);
    }
    &hashes.own - &hashes.others
}

/// What identifies the student, or the team and its members.
struct Student {
    /// Folded.
    names: HashSet<String>,
    /// The ids and addresses that no classmate shares, with their headings. They find a row whose name has been corrected since.
    ids: Vec<(String, String)>,
    /// The words of the names, ids and addresses.
    words: HashSet<String>,
    /// The folded names of the other entrants. A team may have the name of a member who has left it.
    other_entrants: HashSet<String>,
}

impl Student {
    fn of(tournament: &TournamentState, entrants: &[EntrantId]) -> Self {
        let (own, others): (Vec<_>, Vec<_>) =
            tournament.entrants.with_ids().partition(|(id, _)| entrants.contains(id));
        let classmates: Vec<Person> = others.iter().flat_map(|(_, other)| other.people()).collect();
        let mut student = Self {
            names: own.iter().map(|(_, entrant)| fold(&entrant.name)).collect(),
            ids: Vec::new(),
            words: HashSet::new(),
            other_entrants: others.iter().map(|(_, other)| fold(&other.name)).collect(),
        };
        for (_, entrant) in own {
            for person in entrant.people() {
                let (ids, emails) = entrant.ids_and_emails(&person);
                student.names.insert(fold(&person.name));
                student.add_words(&person.name);
                for cell in person.extra {
                    let is_shared = classmates.iter().any(|other| other.extra.contains(&cell));
                    if !is_shared && (ids.contains(&cell.1) || emails.contains(&cell.1)) {
                        student.add_words(&cell.1);
                        student.ids.push(cell);
                    }
                }
            }
        }
        student
    }

    /// An initial and an address's domain identify nobody.
    fn add_words(&mut self, text: &str) {
        let without_domain = text.split('@').next().unwrap_or(text);
        let words = without_domain.split(is_separator).filter(|word| word.chars().count() > 1);
        self.words.extend(words.map(str::to_owned));
    }

    fn has_row(&self, name: &str, extra: &Extra) -> bool {
        self.names.contains(&fold(name)) || extra.iter().any(|cell| self.ids.contains(cell))
    }

    fn is(&self, entrant: &Entrant) -> bool {
        self.has_row(&entrant.name, &entrant.extra)
            && !self.other_entrants.contains(&fold(&entrant.name))
    }

    /// Whether this is the entrant, or the member in this place of it.
    fn is_in(&self, entrant: &Entrant, member: Option<usize>) -> bool {
        let member = member.and_then(|place| entrant.members.get(place));
        self.is(entrant) || member.is_some_and(|member| self.has_row(&member.name, &member.extra))
    }

    /// Removes the reasons, comments and notes that are about the student.
    fn erase_own_texts(&self, entry: &mut Entry, state: &TournamentState) {
        let erase = |entrant: EntrantId, member: Option<usize>, text: &mut String| {
            if !text.is_empty() && self.is_in(&state.entrants[entrant], member) {
                REMOVED.clone_into(text);
            }
        };
        match entry {
            Entry::StatusSet { entrant, reason: text, .. }
            | Entry::Flagged { entrant, reason: text }
            | Entry::Uploaded { entrant, notes: text, .. } => erase(*entrant, None, text),
            Entry::Overridden { entrant, member, grade } => {
                erase(*entrant, *member, &mut grade.reason)
            }
            Entry::Moved(Move { from, place, reason, .. }) => erase(*from, Some(*place), reason),
            Entry::ManualScoresSet { changes } => {
                for (entrant, change) in changes {
                    if let Some(score) = &mut change.manual_score {
                        erase(*entrant, change.member, &mut score.comment);
                    }
                }
            }
            Entry::Imported { submissions, .. } => {
                for (entrant, submission) in submissions {
                    erase(*entrant, None, &mut submission.notes);
                    if let Content::Unreadable(why) = &mut submission.content {
                        erase(*entrant, None, why);
                    }
                }
            }
            _ => {}
        }
    }

    /// Removes the student's words from every other reason or comment.
    fn erase_mentions(&self, entry: &mut Entry) {
        // These hold a compiler's output, the tools' folders and an assistant's name, which must stay exact.
        if matches!(entry, Entry::Built { .. } | Entry::Signed { .. }) {
            return;
        }
        entry.visit(&mut |part| {
            if let Part::Text(text) | Part::Notes(text) = part {
                *text = text.split_inclusive(is_separator).map(|piece| self.hide(piece)).collect();
            }
        });
    }

    /// `piece` is one word, with the separator that follows it.
    fn hide(&self, piece: &str) -> String {
        let word = piece.trim_end_matches(is_separator);
        if self.words.contains(word) {
            piece.replacen(word, REMOVED_WORD, 1)
        } else {
            piece.to_owned()
        }
    }

    fn disguise(&self, entrant: &mut Entrant, names: &mut NewNames) {
        if self.is(entrant) {
            entrant.token_hash = None;
        }
        if self.has_row(&entrant.name, &entrant.extra) {
            let name = names.in_place_of(&entrant.name);
            if entrant.alias == entrant.name {
                entrant.alias.clone_from(&name);
            }
            entrant.name = name;
            entrant.extra.clear();
        }
        if entrant.is_team() {
            self.disguise_members(&mut entrant.members, names);
            entrant.extra = columns_of_team(&entrant.members);
        }
    }

    fn disguise_members(&self, members: &mut [Person], names: &mut NewNames) {
        for member in members.iter_mut().filter(|member| self.has_row(&member.name, &member.extra))
        {
            *member = Person::named(names.in_place_of(&member.name));
        }
    }
}

fn is_separator(character: char) -> bool {
    !character.is_alphanumeric()
}

/// Each old name has one new name in all entries, since edits and moves follow a person by name.
struct NewNames {
    by_old_name: HashMap<String, String>,
    pool: AliasPool,
}

impl NewNames {
    /// An entrant that has an alias is given that as its name.
    fn of(tournament: &TournamentState) -> Self {
        let entrants = tournament.entrants.iter();
        let aliased = entrants.clone().filter(|entrant| entrant.alias != entrant.name);
        Self {
            by_old_name: aliased
                .map(|entrant| (fold(&entrant.name), entrant.alias.clone()))
                .collect(),
            pool: AliasPool::new(
                entrants.flat_map(|entrant| [fold(&entrant.name), fold(&entrant.alias)]).collect(),
            ),
        }
    }

    fn in_place_of(&mut self, old: &str) -> String {
        self.by_old_name.entry(fold(old)).or_insert_with(|| self.pool.draw()).clone()
    }
}

/// The hashes of submissions and programs. Identical files are stored once, so both sets may have a hash.
#[derive(Default)]
struct Hashes {
    own: BTreeSet<String>,
    others: BTreeSet<String>,
}

impl Hashes {
    fn note_submissions(&mut self, entry: &Entry, state: &TournamentState, student: &Student) {
        match entry {
            Entry::Uploaded { entrant, hash, .. } => {
                self.note(hash, student.is(&state.entrants[*entrant]))
            }
            Entry::Imported { submissions, .. } => {
                for (entrant, submission) in submissions {
                    if let Content::Files(hash) = &submission.content {
                        self.note(hash, student.is(&state.entrants[*entrant]));
                    }
                }
            }
            _ => {}
        }
    }

    fn note(&mut self, hash: &str, is_own: bool) {
        let hashes = if is_own { &mut self.own } else { &mut self.others };
        hashes.insert(hash.to_owned());
    }

    /// Call this once all submissions are noted. A download has the student's file name if the staff assigned the file by hand.
    fn erase_build_or_download(&mut self, entry: &mut Entry) {
        match entry {
            Entry::Built { version, build } => {
                let is_own = self.own.contains(version) && !self.others.contains(version);
                if let Ok(program) = &build.result {
                    self.note(&program.hash, is_own);
                }
                match &mut build.result {
                    Ok(program) if is_own => purge_program(program),
                    Err(verdict) if is_own => REMOVED.clone_into(verdict),
                    _ => {}
                }
            }
            Entry::Imported { download: Some(download), .. } => {
                for file in
                    download.unassigned.iter_mut().filter(|file| self.has_own(&file.submission))
                {
                    REMOVED.clone_into(&mut file.source);
                    file.submission.notes.clear();
                }
            }
            _ => {}
        }
    }

    fn has_own(&self, submission: &ReceivedSubmission) -> bool {
        matches!(&submission.content, Content::Files(hash) if self.own.contains(hash))
    }
}
