//! What the public and the server's log may know of a tournament, and how a purge rids it of all that is personal.
//!
//! The stored records of an anonymous tournament must always have its current aliases.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};

use rand::Rng;
use rand::seq::SliceRandom;
use turnstone_protocol::counted;
use turnstone_protocol::names::fold;
use turnstone_protocol::work::Program;

use crate::aliases::AliasPool;
use crate::state::Part;
use crate::{
    Content, Download, Entrant, EntrantId, Entry, JournalEntry, Person, Status, TournamentConfig,
    TournamentState, describe,
};

/// The entry that sets `anonymous`, or `None` if it has that value already.
pub fn change_anonymity(tournament: &TournamentState, anonymous: bool) -> Option<Entry> {
    if anonymous == tournament.config.is_anonymous() {
        return None;
    }
    let mut pool =
        AliasPool::new(tournament.entrants.iter().map(|entrant| fold(&entrant.name)).collect());
    let students = tournament.entrants.ids().filter(|&id| anonymous && tournament.is_student(id));
    let aliases = students.map(|id| (id, pool.draw())).collect();
    Some(Entry::AnonymityChanged { anonymous, aliases })
}

/// For each name in its records that is different in `later`, the name that takes its place.
pub fn renames(tournament: &TournamentState, later: &TournamentState) -> HashMap<String, String> {
    let pairs = tournament.entrants.iter().zip(later.entrants.iter());
    let changed = pairs.filter(|(old, new)| tournament.has_begun() && old.alias != new.alias);
    changed.map(|(old, new)| (old.alias.clone(), new.alias.clone())).collect()
}

/// The tournament from which public standings are made. If it is anonymous, nobody in it is
/// disqualified, so that no status, rank or missing row tells who is.
pub fn for_the_public(tournament: &TournamentState) -> Cow<'_, TournamentState> {
    let mut public = Cow::Borrowed(tournament);
    for (index, entrant) in tournament.entrants.with_ids() {
        if entrant.status == Status::Disqualified && tournament.config.is_anonymous() {
            public.to_mut().entrants.set_status(index, Status::Active);
        }
    }
    public
}

/// [`describe`], for the server's log. In an anonymous tournament it names nobody, and
/// gives no reason, since a reason may have a name in it.
pub fn describe_for_server_log(tournament: &TournamentState, entry: &Entry) -> Option<String> {
    let words = describe(tournament, entry)?;
    Some(match entry {
        _ if !tournament.config.is_anonymous() => words,
        Entry::Edited { .. }
        | Entry::Deleted
        | Entry::Started { .. }
        | Entry::Cut { .. }
        | Entry::Finished
        | Entry::Shown { .. }
        | Entry::UploadsClosed
        | Entry::AnonymityChanged { .. }
        | Entry::Purged => words,
        Entry::Scheduled { fixtures, .. } | Entry::ExtraGames { fixtures } => {
            format!("scheduled {}", counted(fixtures.len(), "match"))
        }
        Entry::Uploaded { .. } => "accepted an upload".to_owned(),
        // The cause is from a worker, which is told no real name.
        Entry::HostFailed { why, .. } => {
            format!("a match is void, and is played again on the same deal: {why}")
        }
        Entry::Paused { .. } => "paused; `tournament status` gives the reason".to_owned(),
        _ => "changed; `tournament log` gives the details".to_owned(),
    })
}

/// The name under which a student's token plays practice matches, and appears in the server's log.
pub fn pseudonym(token_hash: &str) -> String {
    format!("student {token_hash:.6}")
}

/// The names and pseudonyms that the students have `before` an erase, and not `after` it.
pub fn erased_names(before: &TournamentState, after: Option<&TournamentState>) -> Vec<String> {
    let names = |tournament: &TournamentState| -> HashSet<String> {
        let hashes = tournament.entrants.iter().filter_map(|entrant| entrant.token_hash.as_deref());
        hashes.map(pseudonym).chain(tournament.entrants.real_names()).collect()
    };
    names(before).difference(&after.map(names).unwrap_or_default()).cloned().collect()
}

pub(crate) const REMOVED: &str = "purged";

/// Rids a journal of all that is personal, and keeps its results under aliases. The records must then
/// be given the new aliases, which [`renames`] lists.
pub fn purge(journal: &mut [JournalEntry]) {
    let mut taken = HashSet::new();
    for dated in &mut *journal {
        dated.entry.visit(&mut |part| {
            if let Part::NewEntrants(entrants) = part {
                taken.extend(entrants.iter().map(|entrant| fold(&entrant.alias)));
            }
        });
        if let Entry::AnonymityChanged { aliases: later, .. } = &dated.entry {
            taken.extend(later.iter().map(|(_, alias)| fold(alias)));
        }
    }
    let mut aliases = Aliases::new(taken);
    let mut download_names = HashMap::new();
    for dated in journal {
        dated.entry.visit(&mut |part| match part {
            Part::Text(text) => REMOVED.clone_into(text),
            Part::Notes(notes) => notes.clear(),
            Part::NewEntrants(entrants) => {
                let students = entrants.iter_mut().filter(|entrant| entrant.bot().is_none());
                students.for_each(|student| aliases.disguise(student));
            }
            Part::NewMembers(members) => aliases.disguise_members(members, "a later entry"),
            Part::TokenHashes(hashes) => hashes.clear(),
            Part::Config(config) => remove_file_names(config),
            Part::Download(download) => purge_download(download, &mut download_names),
            Part::Program(program) => purge_program(program),
            Part::Entrant(_) | Part::Fixture(_) | Part::NewFixture(_) | Part::NewStage(_) => {}
        });
    }
}

/// Keeps only whether the program had a finding that holds its author's grade.
pub(crate) fn purge_program(program: &mut Program) {
    let turnstone_file = program.turnstone_file.as_ref().map(|_| REMOVED.to_owned());
    let trial_fault = program.trial_fault.as_ref().map(|_| REMOVED.to_owned());
    *program = Program { turnstone_file, trial_fault, ..Program::default() };
}

/// `new_names` has the name that was given to each earlier download, so that they stay distinct.
fn purge_download(download: &mut Download, new_names: &mut HashMap<String, String>) {
    let next = format!("download {}", new_names.len() + 1);
    download.name = new_names.entry(download.name.clone()).or_insert(next).clone();
    for unassigned in &mut download.unassigned {
        REMOVED.clone_into(&mut unassigned.source);
        unassigned.fingerprint.clear();
        unassigned.submission.notes.clear();
        if let Content::Unreadable(why) = &mut unassigned.submission.content {
            "purged, and unassigned".clone_into(why);
        }
    }
}

/// A path may have a student's name in it.
fn remove_file_names(rules: &mut TournamentConfig) {
    let mut paths: Vec<&mut String> = rules.roster.iter_mut().collect();
    if let Some(hosted) = &mut rules.hosted {
        paths.extend(hosted.submissions.iter_mut().chain(&mut hosted.library));
        paths.extend(hosted.references.values_mut().chain(hosted.tools.iter_mut().flatten()));
    }
    for path in paths {
        REMOVED.clone_into(path);
    }
}

struct Aliases {
    pool: AliasPool,
    by_old_name: HashMap<String, String>,
    /// How many members have been named after each team.
    member_counts: HashMap<String, usize>,
}

impl Aliases {
    fn new(taken: HashSet<String>) -> Self {
        Self {
            pool: AliasPool::new(taken),
            by_old_name: HashMap::new(),
            member_counts: HashMap::new(),
        }
    }

    /// An entrant gets one name in all entries, since an edit carries its programs over by name.
    /// In an anonymous tournament it keeps the alias that it has.
    fn disguise(&mut self, entrant: &mut Entrant) {
        let draw = || {
            if entrant.alias == entrant.name { self.pool.draw() } else { entrant.alias.clone() }
        };
        let name = self.by_old_name.entry(fold(&entrant.name)).or_insert_with(draw).clone();
        if entrant.alias == entrant.name {
            entrant.alias.clone_from(&name);
        }
        entrant.name = name;
        entrant.extra.clear();
        entrant.contact = None;
        entrant.token_hash = None;
        self.disguise_members(&mut entrant.members, &entrant.name);
    }

    /// A member too gets one name in all entries, since manual scores follow a person by name.
    fn disguise_members(&mut self, members: &mut [Person], team: &str) {
        let count = self.member_counts.entry(team.to_owned()).or_default();
        for member in members {
            let name = self.by_old_name.entry(fold(&member.name)).or_insert_with(|| {
                *count += 1;
                format!("{team}, member {count}")
            });
            *member = Person::named(name.clone());
        }
    }
}

/// Puts the students of a purged journal, which must open, in a random order. No result changes.
/// In the roster's order, anyone who has the roster could tell whose each alias is.
pub fn shuffle_entrants(journal: &mut [JournalEntry], rng: &mut dyn Rng) {
    let Some(Entry::Created { rules, .. }) = journal.first().map(|dated| &dated.entry) else {
        return;
    };
    let mut tournament = TournamentState::new(rules.clone());
    let mut counts_before = Vec::new();
    for dated in &*journal {
        counts_before.push(tournament.entrants.len());
        tournament.apply(dated);
    }
    let counts = counts_before.iter().copied().chain([tournament.entrants.len()]).collect();
    let numbers = NewNumbers::draw(&counts, &tournament.entrants, rng);
    for (dated, count_before) in journal.iter_mut().zip(counts_before) {
        numbers.renumber(&mut dated.entry, count_before);
    }
    // Submissions are built in the order of their import, which may be the roster's.
    for builds in journal.chunk_by_mut(|one, next| built(one).and(built(next)).is_some()) {
        builds.sort_by(|one, other| built(one).cmp(&built(other)));
    }
}

fn built(dated: &JournalEntry) -> Option<&str> {
    let Entry::Built { version, .. } = &dated.entry else { return None };
    Some(version)
}

/// Each entrant's new number, by its old one.
struct NewNumbers(Vec<usize>);

impl NewNumbers {
    /// `counts` has each number of entrants that the tournament has ever had. Nobody moves across
    /// one of those, so every `add`, `edit` and `undo` is still about the same entrants.
    fn draw(counts: &BTreeSet<usize>, entrants: &[Entrant], rng: &mut dyn Rng) -> Self {
        let mut numbers: Vec<usize> = (0..counts.last().copied().unwrap_or(0)).collect();
        for (&start, &end) in counts.iter().zip(counts.iter().skip(1)) {
            let students: Vec<usize> = (start..end)
                .filter(|&old| entrants.get(old).is_none_or(|entrant| entrant.bot().is_none()))
                .collect();
            let mut shuffled = students.clone();
            shuffled.shuffle(rng);
            for (old, new) in students.into_iter().zip(shuffled) {
                numbers[old] = new;
            }
        }
        Self(numbers)
    }

    fn renumber(&self, entry: &mut Entry, count_before: usize) {
        let first_new = if matches!(entry, Entry::Edited { .. }) { 0 } else { count_before };
        entry.visit(&mut |part| match part {
            Part::Entrant(entrant) => *entrant = EntrantId(self.0[*entrant]),
            Part::NewEntrants(entrants) => {
                let mut numbered: Vec<_> =
                    self.0[first_new..].iter().zip(entrants.drain(..)).collect();
                numbered.sort_by_key(|&(number, _)| number);
                entrants.extend(numbered.into_iter().map(|(_, entrant)| entrant));
            }
            // Only in a knockout does the order of the field mean anything.
            Part::NewStage(stage) if stage.ties.is_empty() => stage.field.sort_unstable(),
            _ => {}
        });
    }
}
