//! How each entry of the journal changes a tournament's state.

use std::collections::HashMap;
use std::sync::Arc;

use turnstone_protocol::RELEASE;
use turnstone_protocol::names::fold;

use super::undo::PastAction;
use super::{SetTotal, State, TournamentState, Undo, describe};
use crate::entrants::is_same_person;
use crate::errors::JournalError;
use crate::programs::Extension;
use crate::{
    Entrant, EntrantId, Entry, Fixture, FixtureId, JournalEntry, MatchSummary, Programs, Purpose,
    Stage, Status, TournamentConfig,
};

impl TournamentState {
    /// Builds the state from a whole journal.
    pub fn open(journal: &[JournalEntry]) -> Result<Self, JournalError> {
        let Some(Entry::Created { rules, .. }) = journal.first().map(|dated| &dated.entry) else {
            return Err(JournalError::NoCreation);
        };
        let mut tournament = Self::new(TournamentConfig::from_stored(rules));
        for (number, dated) in (1..).zip(journal) {
            if !tournament.fits(&dated.entry) {
                return Err(JournalError::Inconsistent(number));
            }
            tournament.apply(dated);
        }
        Ok(tournament)
    }

    /// A copy with these entries applied.
    pub fn after(&self, entries: &[Entry]) -> Self {
        let mut after = self.clone();
        for entry in entries {
            after.apply(&JournalEntry { at_ms: 0, entry: entry.clone() });
        }
        after
    }

    /// Whether all that `entry` refers to exists.
    fn fits(&self, entry: &Entry) -> bool {
        match entry {
            Entry::Marked { entrant, .. }
            | Entry::Flagged { entrant, .. }
            | Entry::Uploaded { entrant, .. }
            | Entry::Joined { entrant, .. }
            | Entry::Extended { entrant, .. }
            | Entry::ExtensionEnded { entrant } => self.entrants.has(*entrant),
            Entry::Reissued { token_hashes: list }
            | Entry::AnonymityChanged { aliases: list, .. } => self.has_entrants_of(list),
            Entry::Imported { hand_ins, .. } => self.has_entrants_of(hand_ins),
            Entry::Confirmed { entrants } => self.has_entrants_of(entrants),
            Entry::LadderPlayed(played) => {
                played.seats.iter().all(|seat| self.entrants.has(seat.player.entrant))
            }
            Entry::Overridden { entrant, member, .. } => {
                self.entrants.has(*entrant)
                    && member.is_none_or(|member| member < self.entrants[*entrant].members.len())
            }
            Entry::RubricChanged { rubric } => rubric.check(self.config.phases.len()).is_ok(),
            Entry::HostFailed { fixture, .. } => self.schedule.has(*fixture),
            Entry::ExtraGames { fixtures } => fixtures.iter().all(|extra| self.fixture_fits(extra)),
            Entry::Scheduled { stage, fixtures } => self.stage_fits(stage, fixtures),
            Entry::MadeUp { stages, replaced, .. } => {
                stages.iter().all(|(stage, fixtures)| self.stage_fits(stage, fixtures))
                    && replaced.iter().all(|&fixture| self.schedule.has(fixture))
            }
            Entry::Played { fixture, outcome, .. } => self.schedule.takes_result(*fixture, outcome),
            Entry::Voided { matches, .. } | Entry::ReplayOrdered { matches, .. } => {
                self.has_fixtures_of(matches)
            }
            Entry::Undone { replays } => self.check_undo().is_ok() && self.has_fixtures_of(replays),
            Entry::Edited { .. } | Entry::Deleted => !self.has_begun(),
            _ => true,
        }
    }

    fn has_entrants_of<T>(&self, list: &[(EntrantId, T)]) -> bool {
        list.iter().all(|&(entrant, _)| self.entrants.has(entrant))
    }

    fn has_fixtures_of(&self, matches: &[(FixtureId, String)]) -> bool {
        matches.iter().all(|&(fixture, _)| self.schedule.has(fixture))
    }

    fn fixture_fits(&self, fixture: &Fixture) -> bool {
        fixture.phase < self.config.phases.len()
            && fixture
                .seats
                .iter()
                .copied()
                .chain(fixture.only_for())
                .all(|id| self.entrants.has(id))
            && fixture.tested_seat.is_none_or(|seat| seat < fixture.seats.len())
    }

    fn stage_fits(&self, stage: &Stage, fixtures: &[Fixture]) -> bool {
        stage.phase < self.config.phases.len()
            && stage
                .field
                .iter()
                .chain(stage.ties.iter().flatten())
                .all(|&id| self.entrants.has(id))
            && fixtures
                .iter()
                .all(|fixture| fixture.phase == stage.phase && self.fixture_fits(fixture))
    }

    pub fn apply(&mut self, JournalEntry { at_ms, entry }: &JournalEntry) {
        let words = describe(self, entry);
        self.version += 1;
        let undo = self.change(entry, *at_ms);
        let Some(words) = words else { return };
        if let Some(undo) = undo {
            let upload_count = self.programs.upload_count();
            Arc::make_mut(&mut self.history).push(PastAction {
                words: words.clone(),
                undo,
                upload_count,
            });
        }
        Arc::make_mut(&mut self.log).push((*at_ms, words));
    }

    /// Makes the change. If the entry is an admin's action, returns how to take it back.
    #[expect(clippy::too_many_lines, reason = "it has one arm for each kind of entry")]
    fn change(&mut self, entry: &Entry, at_ms: u64) -> Option<Undo> {
        let version = self.version;
        match entry {
            Entry::Created { hosted_grace_ms, .. } => self.hosted_grace_ms = *hosted_grace_ms,
            // The entry right after the creation holds the roster, and is no action of its own.
            Entry::Entered { entrants } if version == 2 => self.entrants.replace(entrants),
            Entry::Entered { entrants } => {
                return Some(Undo::Entrants(self.entrants.add(entrants)));
            }
            Entry::Joined { entrant, members } => {
                return Some(Undo::Entrants(self.entrants.add_members(*entrant, members)));
            }
            Entry::Reissued { token_hashes } => {
                return Some(Undo::Entrants(self.entrants.reissue(token_hashes)));
            }
            Entry::Marked { entrant, status, .. } => {
                let absences = self.schedule.absences_of(*entrant).map(|(id, _)| id).collect();
                return Some(Undo::Status(self.entrants.set_status(*entrant, *status), absences));
            }
            Entry::AnonymityChanged { anonymous, aliases } => {
                self.config.set_anonymous(*anonymous);
                self.entrants.set_aliases(aliases);
                self.forget_edits();
            }
            Entry::Edited { rules, entrants } => return Some(self.apply_edit(rules, entrants)),
            Entry::RubricChanged { rubric } => {
                return Some(self.change_config(|config| config.set_rubric(rubric.clone())));
            }
            Entry::AllowBusyChanged { allow_busy } => {
                return Some(self.change_config(|config| config.set_allow_busy(*allow_busy)));
            }
            Entry::UploadTermsChanged { terms } => {
                return Some(self.change_config(|config| config.set_upload_terms(*terms)));
            }

            Entry::Started { present } => {
                let undo = self.set_state(State::Running, None);
                self.present_only |= present;
                self.schedule.note_start();
                self.programs_mut().clear_flags();
                return Some(undo);
            }
            Entry::Paused { reason, by_server } => {
                return Some(self.set_state(State::Paused, Some(reason.clone())))
                    .filter(|_| !by_server);
            }
            Entry::Finished => self.state = State::Finished,
            Entry::Deleted => self.is_deleted = true,
            Entry::Purged => {
                self.is_purged = true;
                self.entrants.keep_only_aliases();
            }
            Entry::Shown { step } => self.show.go_to(*step),

            Entry::Scheduled { stage, fixtures } => {
                let undo = self.schedule.add_stages([(stage, fixtures)], &[], version);
                // Store 1 has make-ups in entries of this kind.
                let is_make_up = fixtures.iter().any(|new| new.purpose != Purpose::Scheduled);
                return is_make_up.then_some(Undo::Schedule(undo));
            }
            Entry::MadeUp { stages, replaced, .. } => {
                let added = stages.iter().map(|(stage, fixtures)| (stage, fixtures));
                let undo = self.schedule.add_stages(added, replaced, version);
                // The matches of a late version are taken back with its import.
                let is_by_admin = stages.iter().all(|(stage, _)| stage.for_version.is_none());
                return is_by_admin.then_some(Undo::Schedule(undo));
            }
            Entry::ExtraGames { fixtures } => self.schedule.add_fixtures(fixtures),
            Entry::Cut { phase, rounds } => self.schedule.cut(*phase, *rounds),
            Entry::Played { fixture, outcome, elapsed_ms } => {
                self.schedule.add_result(*fixture, outcome, *elapsed_ms);
                self.has_met_other_release |= self.may_be_of_other_release(*fixture, outcome);
            }
            Entry::Voided { matches, again, .. } => {
                return Some(Undo::Schedule(self.schedule.void(matches, *again)));
            }
            Entry::ReplayOrdered { matches, by_server, .. } => {
                return Some(Undo::Schedule(self.schedule.order_replays(matches)))
                    .filter(|_| !by_server);
            }
            Entry::Undone { replays } => {
                self.undo_last_action();
                self.schedule.order_replays(replays);
            }

            Entry::Imported { hand_ins, library, download } => {
                let (library, download) = (library.as_ref(), download.as_ref());
                let undo = self.programs_mut().import(hand_ins, library, download, version, at_ms);
                return Some(Undo::Import(undo, self.schedule.end()));
            }
            Entry::Uploaded { entrant, hash, received_ms } => {
                let is_extended = self
                    .config
                    .upload_terms()
                    .is_some_and(|terms| terms.until.has_passed(*received_ms));
                self.programs_mut().add_upload(*entrant, hash, version, *received_ms, is_extended)
            }
            Entry::Built { version: hash, build } => {
                self.programs_mut().add_build(hash, build.clone())
            }
            Entry::UploadsClosed => self.programs_mut().set_uploads_closed(true),
            Entry::Extended { entrant, until } => {
                let new = Extension { until: *until, has_ended: false };
                return Some(Undo::Extension(
                    *entrant,
                    self.programs_mut().set_extension(*entrant, Some(new)),
                ));
            }
            Entry::ExtensionEnded { entrant } => self.programs_mut().end_extension(*entrant),
            Entry::HostFailed { .. } => self.host_faults += 1,
            Entry::Flagged { entrant, reason } => {
                self.programs_mut().flag(*entrant, reason);
                self.schedule.postpone_matches_of(*entrant);
            }

            Entry::Overridden { entrant, member, grade } => {
                let was_disqualified = self.entrants[*entrant].status == Status::Disqualified;
                let total = SetTotal {
                    entrant: *entrant,
                    member: *member,
                    grade: grade.clone(),
                    was_disqualified,
                };
                return Some(Undo::StaffGrades(self.staff_grades.set_total(total)));
            }
            Entry::Confirmed { entrants } => {
                let undo =
                    self.staff_grades.confirm(entrants, |id| self.programs.versions(id).len());
                return Some(Undo::StaffGrades(undo));
            }

            Entry::LadderPlayed(played) => Arc::make_mut(&mut self.ladder).add(played.clone()),
            Entry::LadderVoided { match_id, .. } => {
                self.set_ladder_match_void(match_id, true);
                return Some(Undo::LadderVoid(match_id.clone()));
            }
        }
        None
    }

    pub(crate) fn programs_mut(&mut self) -> &mut Programs {
        Arc::make_mut(&mut self.programs)
    }

    fn set_state(&mut self, state: State, reason: Option<String>) -> Undo {
        Undo::State(
            std::mem::replace(&mut self.state, state),
            std::mem::replace(&mut self.reason, reason),
        )
    }

    /// Until a phase is scheduled, new terms open uploads again.
    pub(super) fn change_config(&mut self, change: impl FnOnce(&mut TournamentConfig)) -> Undo {
        let old = self.config.clone();
        change(&mut self.config);
        if old.upload_terms() != self.config.upload_terms() && !self.has_grading_begun() {
            self.programs_mut().set_uploads_closed(false);
        }
        Undo::Config(Box::new(old))
    }

    /// Those who stay keep their extensions and their versions, which are built again if the terms of a
    /// build or a trial change.
    fn apply_edit(&mut self, config: &TournamentConfig, entrants: &[Entrant]) -> Undo {
        let undo = Undo::Edit(
            Box::new(self.config.clone()),
            self.entrants.clone(),
            Arc::clone(&self.programs),
        );
        let programs = Arc::make_mut(&mut self.programs);
        if config.build_terms() != self.config.build_terms() || config.phases != self.config.phases
        {
            programs.forget_builds();
        }
        if config.hosted.as_ref().is_none_or(|hosted| hosted.library.is_none()) {
            programs.set_library(None);
        }
        let new_ids: HashMap<String, EntrantId> = entrants
            .iter()
            .map(|entrant| fold(&entrant.name))
            .zip(EntrantId::all(entrants.len()))
            .collect();
        programs.renumber(|old| {
            let old = &self.entrants[old];
            new_ids
                .get(&fold(&old.name))
                .copied()
                .filter(|&new| is_same_person(old, &entrants[new]))
        });
        programs.set_uploads_closed(false);
        self.config = TournamentConfig::from_stored(config);
        self.entrants.replace(entrants);
        undo
    }

    pub(super) fn set_ladder_match_void(&mut self, match_id: &str, is_void: bool) {
        Arc::make_mut(&mut self.ladder).set_void(match_id, is_void);
        self.schedule.set_void(match_id, is_void);
    }

    fn may_be_of_other_release(&self, fixture: FixtureId, outcome: &MatchSummary) -> bool {
        outcome.built_in_release.as_deref() != Some(RELEASE)
            && self.schedule[fixture].seats.iter().any(|&entrant| self.is_built_in(entrant))
    }
}
