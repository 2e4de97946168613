//! How each entry of the journal changes a tournament's state.

use std::sync::Arc;

use turnstone_protocol::RELEASE;
use turnstone_protocol::names::fold;

use super::{Confirmation, PhaseProgress, SetTotal, ShowPlace, Slot, State, TournamentState};
use crate::errors::JournalError;
use crate::programs::Extension;

use crate::{
    Entrant, Entry, Fixture, HeldFor, JournalEntry, Outcome, Override, Stage, Status,
    TournamentConfig,
};

impl TournamentState {
    /// Builds the state from a whole journal.
    pub fn open(journal: &[JournalEntry]) -> Result<Self, JournalError> {
        let Some(Entry::Created { rules: config, .. }) = journal.first().map(|dated| &dated.entry)
        else {
            return Err(JournalError::NoCreation);
        };
        let mut tournament = Self::new(TournamentConfig::from_stored(config));
        for (number, dated) in (1..).zip(journal) {
            if !tournament.fits(&dated.entry) {
                return Err(JournalError::Inconsistent(number));
            }
            tournament.apply(dated);
        }
        Ok(tournament)
    }

    /// Whether all that `entry` refers to exists.
    fn fits(&self, entry: &Entry) -> bool {
        let is_entrant = |entrant: usize| entrant < self.entrants.len();
        let is_fixture = |fixture: usize| fixture < self.slots.len();
        match entry {
            Entry::Reissued { token_hashes: list }
            | Entry::AnonymityChanged { aliases: list, .. } => {
                list.iter().all(|&(entrant, _)| is_entrant(entrant))
            }
            Entry::Marked { entrant, .. }
            | Entry::Flagged { entrant, .. }
            | Entry::Uploaded { entrant, .. }
            | Entry::Joined { entrant, .. }
            | Entry::Extended { entrant, .. }
            | Entry::ExtensionEnded { entrant } => is_entrant(*entrant),
            Entry::LadderPlayed(played) => {
                played.seats.iter().all(|seat| is_entrant(seat.player.entrant))
            }
            Entry::Imported { hand_ins, .. } => {
                hand_ins.iter().all(|&(entrant, _)| is_entrant(entrant))
            }
            Entry::Confirmed { entrants } => {
                entrants.iter().all(|&(entrant, _)| is_entrant(entrant))
            }
            Entry::HostFailed { fixture, .. } => is_fixture(*fixture),
            Entry::ExtraGames { fixtures } => fixtures.iter().all(|one| self.fixture_fits(one)),
            Entry::Overridden { entrant, member, .. } => {
                is_entrant(*entrant)
                    && member.is_none_or(|member| member < self.entrants[*entrant].members.len())
            }
            Entry::RubricChanged { rubric } => rubric.check(self.rules.phases.len()).is_ok(),
            Entry::Scheduled { stage, fixtures } => self.stage_fits(stage, fixtures),
            Entry::MadeUp { stages, replaced, .. } => {
                stages.iter().all(|(stage, fixtures)| self.stage_fits(stage, fixtures))
                    && replaced.iter().copied().all(is_fixture)
            }
            Entry::Played { fixture, outcome, .. } => {
                is_fixture(*fixture)
                    && (self.is_open(*fixture) || self.called_off.contains(fixture))
                    && outcome.seats.len() == self.fixtures[*fixture].seats.len()
            }
            Entry::Voided { matches, .. } | Entry::ReplayOrdered { matches, .. } => {
                matches.iter().all(|&(fixture, _)| is_fixture(fixture))
            }
            Entry::Undone { replays } => {
                self.check_undo().is_ok() && replays.iter().all(|&(fixture, _)| is_fixture(fixture))
            }
            Entry::Edited { .. } | Entry::Deleted => !self.has_begun(),
            _ => true,
        }
    }

    fn are_entrants(&self, numbers: &[usize]) -> bool {
        numbers.iter().all(|&one| one < self.entrants.len())
    }

    fn fixture_fits(&self, fixture: &Fixture) -> bool {
        fixture.phase < self.rules.phases.len()
            && self.are_entrants(&fixture.seats)
            && self.are_entrants(fixture.only_for.as_slice())
            && fixture.tested_seat.is_none_or(|seat| seat < fixture.seats.len())
    }

    fn stage_fits(&self, stage: &Stage, fixtures: &[Fixture]) -> bool {
        stage.phase < self.rules.phases.len()
            && self.are_entrants(&stage.field)
            && stage.ties.iter().all(|tie| self.are_entrants(tie))
            && fixtures.iter().all(|one| one.phase == stage.phase && self.fixture_fits(one))
    }

    pub fn apply(&mut self, JournalEntry { at_ms, entry }: &JournalEntry) {
        if let Some(words) = self.describe(entry) {
            self.remember_for_undo(entry, &words);
            Arc::make_mut(&mut self.log).push((*at_ms, words));
        }
        self.version += 1;
        match entry {
            Entry::Created { hosted_grace_ms, .. } => self.hosted_grace_ms = *hosted_grace_ms,
            Entry::Edited { rules, entrants } => {
                self.carry_over_programs(rules, entrants);
                self.rules = TournamentConfig::from_stored(rules);
                self.are_uploads_closed = false;
                self.entrants = Arc::new(entrants.clone());
            }
            Entry::Deleted => self.is_deleted = true,
            Entry::Entered { entrants } => self.add_entrants(entrants),
            Entry::Joined { entrant, members } => {
                self.added_names.extend(members.iter().map(|member| fold(&member.name)));
                Arc::make_mut(&mut self.entrants)[*entrant].members.extend_from_slice(members)
            }
            Entry::Reissued { token_hashes } => {
                for (entrant, hash) in token_hashes {
                    Arc::make_mut(&mut self.entrants)[*entrant].token_hash = Some(hash.clone());
                }
            }
            Entry::Marked { entrant, status, .. } => {
                Arc::make_mut(&mut self.entrants)[*entrant].status = *status
            }
            Entry::Started { present } => {
                self.state = State::Running;
                self.reason = None;
                self.present_only |= present;
                self.has_added_matches = false;
                Arc::make_mut(&mut self.programs).flagged.clear();
            }
            Entry::Paused { reason, .. } => {
                self.state = State::Paused;
                self.reason = Some(reason.clone());
            }
            Entry::Scheduled { stage, fixtures } => self.add_stage(stage, fixtures),
            Entry::MadeUp { stages, replaced, .. } => {
                for &fixture in replaced {
                    self.set(fixture, Slot::Dropped, false);
                }
                for (stage, fixtures) in stages {
                    self.add_stage(stage, fixtures);
                }
            }
            Entry::Cut { phase, rounds } => {
                self.cuts.insert(*phase, *rounds);
                self.drop_cut_rounds();
            }
            Entry::Played { fixture, outcome, elapsed_ms } => {
                self.add_result(*fixture, outcome, *elapsed_ms)
            }
            Entry::Voided { matches, again, .. } => {
                for &(fixture, _) in matches {
                    self.set(fixture, if *again { Slot::Unplayed } else { Slot::Dropped }, *again);
                }
            }
            Entry::ReplayOrdered { matches, .. } => self.order_replays(matches),
            Entry::Undone { replays } => {
                self.undo_last_action();
                self.order_replays(replays);
            }
            Entry::Finished => self.state = State::Finished,
            Entry::Imported { hand_ins, library, download } => {
                self.add_versions(hand_ins, library.as_ref(), download.as_ref(), *at_ms)
            }
            Entry::Built { version, build } => {
                Arc::make_mut(&mut self.programs).builds.insert(version.clone(), build.clone());
            }
            Entry::HostFailed { .. } => self.host_faults += 1,
            Entry::Flagged { entrant, reason } => self.flag(*entrant, reason),
            Entry::ExtraGames { fixtures } => self.add_fixtures(fixtures),
            Entry::RubricChanged { rubric } => self.rules.set_rubric(rubric.clone()),
            Entry::Overridden { entrant, member, grade } => {
                self.add_override(*entrant, *member, grade)
            }
            Entry::Confirmed { entrants } => self.add_confirmations(entrants),
            Entry::Purged => self.finish_purge(),
            Entry::AnonymityChanged { anonymous, aliases } => self.set_aliases(*anonymous, aliases),
            Entry::AllowBusyChanged { allow_busy } => self.set_allow_busy(*allow_busy),
            Entry::Shown { step } => self.show_place = step.map_or(ShowPlace::Ended, ShowPlace::At),
            Entry::Uploaded { entrant, hash, received_ms } => {
                self.add_upload(*entrant, hash, *received_ms)
            }
            Entry::UploadTermsChanged { terms } => self.change_upload_terms(*terms),
            Entry::UploadsClosed => self.are_uploads_closed = true,
            Entry::Extended { entrant, until } => {
                self.set_extension(*entrant, Some(Extension { until: *until, has_ended: false }))
            }
            Entry::ExtensionEnded { entrant } => {
                let open = self.programs.extensions.get(entrant);
                self.set_extension(
                    *entrant,
                    open.map(|&open| Extension { has_ended: true, ..open }),
                )
            }
            Entry::LadderPlayed(played) => Arc::make_mut(&mut self.ladder).add(played.clone()),
            Entry::LadderVoided { match_id, .. } => self.set_ladder_match_void(match_id, true),
        }
    }

    fn add_entrants(&mut self, entrants: &[Entrant]) {
        // The second entry of a journal is the roster.
        if self.version > 2 {
            let people = entrants.iter().flat_map(Entrant::people);
            self.added_names.extend(people.map(|person| fold(&person.name)));
        }
        Arc::make_mut(&mut self.entrants).extend_from_slice(entrants);
    }

    fn add_override(&mut self, entrant: usize, member: Option<usize>, grade: &Override) {
        let was_disqualified = self.entrants[entrant].status == Status::Disqualified;
        self.overrides.push(SetTotal { entrant, member, grade: grade.clone(), was_disqualified });
    }

    fn add_confirmations(&mut self, entrants: &[(usize, Vec<HeldFor>)]) {
        for (entrant, causes) in entrants.iter().cloned() {
            let versions = self.programs.versions(entrant).len();
            self.confirmations.push(Confirmation { entrant, causes, versions });
        }
    }

    fn add_stage(&mut self, stage: &Stage, fixtures: &[Fixture]) {
        if self.phase().is_none_or(|phase| stage.phase > phase) {
            self.elapsed_ms = 0;
            self.phase_progress = PhaseProgress::default();
        }
        self.phase_starts.entry(stage.phase).or_insert(self.version);
        self.stages.push(stage.clone());
        self.add_fixtures(fixtures);
    }

    fn add_fixtures(&mut self, fixtures: &[Fixture]) {
        let first = self.fixtures.len();
        Arc::make_mut(&mut self.fixtures).extend_from_slice(fixtures);
        self.slots.resize(self.fixtures.len(), Slot::Dropped);
        for (number, fixture) in (first..).zip(fixtures) {
            self.set(number, Slot::Unplayed, fixture.only_for.is_some());
            if let Some(key) = fixture.replaces.zip(fixture.only_for) {
                Arc::make_mut(&mut self.replacements).entry(key).or_default().push(number);
            }
        }
    }

    /// Drops the matches of the rounds for which a league had no time.
    pub(super) fn drop_cut_rounds(&mut self) {
        for number in 0..self.slots.len() {
            let Fixture { phase, round, .. } = self.fixtures[number];
            let is_cut = self.cuts.get(&phase).is_some_and(|&rounds| round >= rounds);
            if is_cut && matches!(self.slots[number], Slot::Unplayed) {
                self.set(number, Slot::Dropped, false);
            }
        }
    }

    fn add_result(&mut self, fixture: usize, outcome: &Outcome, elapsed_ms: u64) {
        if self.is_open(fixture) {
            self.set(fixture, Slot::Played(Arc::new(outcome.clone())), false);
        } else {
            // The match was under way when `undo` called it off.
            Arc::make_mut(&mut self.voided).insert(outcome.match_id.clone());
        }
        self.elapsed_ms = self.elapsed_ms.max(elapsed_ms);
        let release = self.release_met(&self.fixtures[fixture], outcome);
        self.has_met_other_release |= release.is_some_and(|release| release != RELEASE);
        let Fixture { phase, round, seats, .. } = &self.fixtures[fixture];
        if self.phase() == Some(*phase) {
            self.phase_progress.rounds = self.phase_progress.rounds.max(round + 1);
            self.phase_progress.seats += seats.len();
        }
    }

    fn order_replays(&mut self, matches: &[(usize, String)]) {
        for &(fixture, _) in matches {
            self.set(fixture, self.slots[fixture].clone(), true);
        }
    }

    /// Changes a fixture's slot and whether it is a waiting match, and keeps the counts right.
    pub(crate) fn set(&mut self, fixture: usize, slot: Slot, waits: bool) {
        self.pending -= usize::from(self.is_pending(fixture));
        if let Slot::Played(old) = &self.slots[fixture] {
            self.played -= 1;
            Arc::make_mut(&mut self.voided).insert(old.match_id.clone());
        }
        if let Slot::Played(new) = &slot {
            self.played += 1;
            if self.voided.contains(&new.match_id) {
                Arc::make_mut(&mut self.voided).remove(&new.match_id);
            }
        }
        self.slots[fixture] = slot;
        if waits {
            self.waiting.insert(fixture);
            self.has_added_matches = true;
        } else {
            self.waiting.remove(&fixture);
        }
        self.pending += usize::from(self.is_pending(fixture));
    }
}
