//! Numbers a purged journal's entrants afresh. In the roster's order, anyone who has the roster
//! could tell whose each alias is.

use std::collections::BTreeSet;

use rand::Rng;
use rand::seq::SliceRandom;

use crate::{Entrant, EntrantId, Entry, Fixture, JournalEntry, Stage, TournamentState};

/// Puts the students of a purged journal, which must open, in a random order. No result changes.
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
        // Every kind is named, so that a new one cannot be forgotten.
        match entry {
            Entry::Entered { entrants } => self.reorder(entrants, count_before),
            Entry::Edited { entrants, .. } => self.reorder(entrants, 0),
            Entry::Marked { entrant, .. }
            | Entry::Flagged { entrant, .. }
            | Entry::Overridden { entrant, .. }
            | Entry::Uploaded { entrant, .. }
            | Entry::Extended { entrant, .. }
            | Entry::ExtensionEnded { entrant }
            | Entry::Joined { entrant, .. } => self.change([entrant]),
            Entry::Reissued { token_hashes: list }
            | Entry::AnonymityChanged { aliases: list, .. } => self.change_list(list),
            Entry::Imported { hand_ins, .. } => self.change_list(hand_ins),
            Entry::Confirmed { entrants } => self.change_list(entrants),
            Entry::Scheduled { stage, fixtures } => self.change_stage(stage, fixtures),
            Entry::MadeUp { stages, .. } => {
                for (stage, fixtures) in stages {
                    self.change_stage(stage, fixtures);
                }
            }
            Entry::ExtraGames { fixtures } => self.change_fixtures(fixtures),
            Entry::LadderPlayed(played) => {
                self.change(played.seats.iter_mut().map(|seat| &mut seat.player.entrant))
            }
            Entry::Created { .. }
            | Entry::Deleted
            | Entry::Started { .. }
            | Entry::Paused { .. }
            | Entry::Cut { .. }
            | Entry::Played { .. }
            | Entry::Voided { .. }
            | Entry::ReplayOrdered { .. }
            | Entry::Undone { .. }
            | Entry::Finished
            | Entry::Built { .. }
            | Entry::HostFailed { .. }
            | Entry::RubricChanged { .. }
            | Entry::Purged
            | Entry::UploadTermsChanged { .. }
            | Entry::UploadsClosed
            | Entry::Shown { .. }
            | Entry::AllowBusyChanged { .. }
            | Entry::LadderVoided { .. } => {}
        }
    }

    /// `first` is the number of the first of `entrants`.
    fn reorder(&self, entrants: &mut Vec<Entrant>, first: usize) {
        let mut numbered: Vec<(EntrantId, Entrant)> =
            (first..).map(EntrantId).zip(entrants.drain(..)).collect();
        self.change_list(&mut numbered);
        entrants.extend(numbered.into_iter().map(|(_, entrant)| entrant));
    }

    fn change<'a>(&self, entrants: impl IntoIterator<Item = &'a mut EntrantId>) {
        for entrant in entrants {
            *entrant = EntrantId(self.0[*entrant]);
        }
    }

    fn change_list<T>(&self, list: &mut [(EntrantId, T)]) {
        self.change(list.iter_mut().map(|(entrant, _)| entrant));
        list.sort_by_key(|&(entrant, _)| entrant);
    }

    fn change_stage(&self, stage: &mut Stage, fixtures: &mut [Fixture]) {
        self.change(stage.field.iter_mut().chain(stage.ties.iter_mut().flatten()));
        // Only in a knockout does the order of the field mean anything.
        if stage.ties.is_empty() {
            stage.field.sort_unstable();
        }
        self.change_fixtures(fixtures);
    }

    fn change_fixtures(&self, fixtures: &mut [Fixture]) {
        for fixture in fixtures {
            self.change(fixture.entrants_mut());
        }
    }
}
