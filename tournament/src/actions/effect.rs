//! What an action does to the entrants, found by comparing the tournament before and after it.

use std::collections::{BTreeSet, HashMap, HashSet};

use turnstone_protocol::counted;

use super::Situation;
use crate::{ActionResult, Entry, Placing, State, Status, Touched, TournamentState};

impl TournamentState {
    /// Says what `entries` will do, without doing it. The result has no tokens.
    pub fn effect_of(&self, entries: &[Entry], now: &Situation<'_>) -> ActionResult {
        let after = self.after(entries);
        let fixtures = self.touched_fixtures(&after);
        let mut notes: Vec<String> =
            entries.iter().filter_map(|entry| self.describe(entry)).collect();
        notes.extend(self.roster_notes(&after));
        notes.extend(entries.iter().filter_map(|entry| self.opponents_note(entry)));
        notes.extend(after.waiting_note(now));
        let has = |is_it: fn(&Entry) -> bool| entries.iter().any(is_it);
        notes.extend(entries.iter().flat_map(|entry| self.import_notes(entry, &after)));
        notes.extend(entries.iter().flat_map(|entry| after.confirmed_totals(entry)));
        if has(|entry| matches!(entry, Entry::Started { .. })) {
            notes.extend(after.forfeit_note(now));
        }
        if self.state == State::Waiting
            && has(|entry| matches!(entry, Entry::Started { .. } | Entry::Edited { .. }))
        {
            notes.extend(after.notes_on_games());
        }
        if has(|entry| {
            matches!(entry, Entry::RubricChanged { .. } | Entry::UploadTermsChanged { .. })
        }) {
            notes.push(
                "it has started, so its roster and its phases are not taken from the file"
                    .to_owned(),
            );
        }
        if has(|entry| matches!(entry, Entry::Extended { .. })) {
            notes.push(
                "the class does not wait: when the extension ends, a new version plays its matches \
                 as in an appeal, and grades are final only then".to_owned(),
            );
        }
        if has(|entry| {
            matches!(
                entry,
                Entry::Started { .. } | Entry::Edited { .. } | Entry::UploadTermsChanged { .. }
            )
        }) && after.open_deadline().is_some_and(|until| until.has_passed(now.time_ms))
        {
            notes.push(
                "the deadline has passed, so the graded phases begin as soon as it runs".to_owned(),
            );
        }
        if after.is_deleted && self.upload_count > 0 {
            notes.push(format!(
                "{} by students will be gone with it",
                counted(self.upload_count, "upload")
            ));
        }
        notes.extend(entries.iter().filter_map(|entry| self.team_note(entry)));
        if after.state == State::Paused {
            notes.push("it is paused until you `start` it".to_owned());
        }
        let results = fixtures.iter().flat_map(|&one| [self.result(one), after.result(one)]);
        let matches: BTreeSet<&String> = results.flatten().map(|one| &one.match_id).collect();
        ActionResult {
            passes: Vec::new(),
            notes,
            touched: self.touched_entrants(&after, &fixtures),
            matches: matches.into_iter().cloned().collect(),
        }
    }

    /// The fixtures that are added, dropped, given another result, or to be played again or no
    /// longer, and those still to be played by an entrant whose status changes.
    fn touched_fixtures(&self, after: &Self) -> Vec<usize> {
        let is_marked =
            |&entrant: &usize| self.entrants[entrant].status != after.entrants[entrant].status;
        let is_touched = |&number: &usize| {
            number >= self.fixtures.len().min(after.fixtures.len())
                || self.result(number) != after.result(number)
                || self.is_open(number) != after.is_open(number)
                || (self.is_open(number) && self.fixtures[number].seats.iter().any(is_marked))
        };
        (0..self.fixtures.len().max(after.fixtures.len())).filter(is_touched).collect()
    }

    fn touched_entrants(&self, after: &Self, fixtures: &[usize]) -> Vec<Touched> {
        let old_names = self.entrants.iter().map(|one| &one.name);
        let old: HashMap<&String, Placing> = old_names.zip(self.placings()).collect();
        let untouched = |(one, placing): (&crate::Entrant, Placing)| Touched {
            name: one.name.clone(),
            matches: 0,
            scored_matches: 0,
            before: old.get(&one.name).copied().unwrap_or(placing),
            after: placing,
        };
        let mut touched: Vec<Touched> =
            after.entrants.iter().zip(after.placings()).map(untouched).collect();
        for &number in fixtures {
            let fixture = after.fixtures.get(number).unwrap_or_else(|| &self.fixtures[number]);
            for &entrant in fixture.contestants() {
                touched[entrant].matches += 1;
                touched[entrant].scored_matches += usize::from(fixture.counts_for(entrant));
            }
        }
        let is_touched = |(entrant, one): &(usize, Touched)| {
            !after.is_only_an_opponent(*entrant) && (one.matches > 0 || one.before != one.after)
        };
        touched.into_iter().enumerate().filter(is_touched).map(|(_, one)| one).collect()
    }

    /// Names those whose tokens stop working, and those who get one.
    fn roster_notes(&self, after: &Self) -> Vec<String> {
        let only_in = |one: &Self, other: &Self| {
            let kept: HashSet<_> = other.entrants.iter().map(|one| &one.token_hash).collect();
            let is_lost = |&entrant: &usize| {
                let hash = &one.entrants[entrant].token_hash;
                hash.is_some() && (other.is_deleted || !kept.contains(hash))
            };
            one.names((0..one.entrants.len()).filter(is_lost))
        };
        let is_undo = after.history.len() < self.history.len();
        let gained = if is_undo { "earlier tokens work again for" } else { "new tokens go to" };
        [("tokens stop working for", only_in(self, after)), (gained, only_in(after, self))]
            .into_iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(what, names)| format!("{what} {names}"))
            .collect()
    }

    /// Says what becomes of the versions that an import brings after the start.
    fn import_notes(&self, entry: &Entry, after: &Self) -> Vec<String> {
        let Entry::Imported { hand_ins, .. } = entry else { return Vec::new() };
        let has_new_version = hand_ins.iter().any(|&(entrant, _)| {
            after.programs.versions(entrant).len() > self.programs.versions(entrant).len()
        });
        if !has_new_version || self.stages.is_empty() {
            return Vec::new();
        }
        vec![self.check_releases().err().map_or_else(
            || "a new version plays all of its author's matches once the class has finished, and counts for its author alone".to_owned(),
            |why| format!("a new version cannot play yet, so its author is held: {why}"),
        )]
    }

    /// The total that each student gets by a confirmation.
    fn confirmed_totals(&self, entry: &Entry) -> Vec<String> {
        let Entry::Confirmed { entrants } = entry else { return Vec::new() };
        let names: HashSet<&String> =
            entrants.iter().map(|(one, _)| &self.entrants[*one].name).collect();
        let grades = self.grades();
        let confirmed = grades.students().filter(|(entrant, _)| names.contains(&entrant.name));
        confirmed
            .filter_map(|(_, student)| {
                Some(format!("{} gets {}", student.person.name, student.total?))
            })
            .collect()
    }

    /// A member's name finds its team, which one who withdraws that member may not expect.
    fn team_note(&self, entry: &Entry) -> Option<String> {
        let Entry::Marked { entrant, status, .. } = entry else { return None };
        let members = self.entrants[*entrant].members.len();
        (members > 1 && *status != Status::Active).then(|| {
            format!("that takes out all {members} of the team; to change one member's grade alone, `override` it")
        })
    }

    fn opponents_note(&self, entry: &Entry) -> Option<String> {
        let Entry::MadeUp { stages, .. } = entry else { return None };
        let fixtures = stages.iter().flat_map(|(_, fixtures)| fixtures);
        let opponents: BTreeSet<usize> = fixtures
            .flat_map(|one| one.seats.iter().copied().filter(|&seated| !one.counts_for(seated)))
            .collect();
        Some(format!("the opponents, whose scores do not change: {}", self.names(opponents)))
    }

    fn waiting_note(&self, now: &Situation<'_>) -> Option<String> {
        let seated = self.waiting.iter().flat_map(|&number| self.fixtures[number].contestants());
        let missing: BTreeSet<usize> =
            seated.copied().filter(|&entrant| !self.is_present(entrant, now)).collect();
        let matches = counted(self.waiting.len(), "match");
        let names = self.names(missing);
        (!names.is_empty())
            .then(|| format!("{matches} to be made up or played again; waiting for {names}"))
    }

    fn forfeit_note(&self, now: &Situation<'_>) -> Option<String> {
        let seated = self.pending_fixtures().flat_map(|number| self.fixtures[number].contestants());
        let missing: BTreeSet<usize> =
            seated.copied().filter(|&entrant| !self.is_present(entrant, now)).collect();
        let names = self.names(missing);
        (!names.is_empty()).then(|| format!("not here, and so about to forfeit: {names}"))
    }

    /// Whether an entrant could take a seat. After an edit, `now` may not know of it.
    fn is_present(&self, entrant: usize, now: &Situation<'_>) -> bool {
        if self.rules.is_hosted() {
            return !self.programs.flagged.contains_key(&entrant);
        }
        let is_connected = now.connected.get(entrant) == Some(&true);
        let entrant = &self.entrants[entrant];
        entrant.status == Status::Active && (is_connected || entrant.bot().is_some())
    }
}
