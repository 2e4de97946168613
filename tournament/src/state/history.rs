//! What each of the admin's actions replaced, so that `undo` can put it back.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use turnstone_protocol::names::fold;

use super::{Slot, State, TournamentState};
use crate::errors::ActionError;
use crate::programs::Extension;
use crate::{
    Download, Entrant, Entry, Fixture, Programs, Rubric, Stage, Status, TournamentConfig,
    UploadTerms, Version,
};

/// An action that has not been taken back.
#[derive(Clone, Debug)]
pub(crate) struct PastAction {
    /// The action, as the log has it.
    pub(crate) words: String,
    pub(crate) before: Before,
    /// How many uploads there had been by then.
    upload_count: usize,
}

/// The part of the state that an action changed, as it was before.
#[derive(Clone, Debug)]
pub(crate) enum Before {
    Settings(Box<TournamentConfig>, Arc<Vec<Entrant>>, Arc<Programs>),
    Import(Box<BeforeImport>),
    EntrantCount(usize),
    TokenHashes(Vec<(usize, Option<String>)>),
    Status {
        entrant: usize,
        status: Status,
        /// The fixtures from which the entrant had already been absent.
        absences: Vec<usize>,
    },
    FirstStart,
    /// A team, and how many members it had.
    MemberCount(usize, usize),
    Rubric(Rubric),
    Override,
    ConfirmationCount(usize),
    AllowBusy(bool),
    UploadTerms(Option<UploadTerms>),
    Extension(usize, Option<Extension>),
    /// The id of the match that was voided.
    LadderVoid(String),
    State(State, Option<String>),
    Schedule {
        /// Each changed fixture, its slot, and whether it was a waiting match.
        slots: Vec<(usize, Slot, bool)>,
        added_stages: Range<usize>,
        added_fixtures: Range<usize>,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct BeforeImport {
    /// Each entrant that the import names, with the versions that it had.
    versions: Vec<(usize, Vec<Version>)>,
    library: Option<String>,
    downloads: BTreeMap<String, Download>,
    stage_count: usize,
    fixture_count: usize,
}

impl TournamentState {
    /// If `entry` is an admin's action, notes what it is about to change.
    pub(super) fn remember_for_undo(&mut self, entry: &Entry, words: &str) {
        let is_make_up = |fixture: &Fixture| fixture.only_for.is_some();
        let before = match entry {
            Entry::Edited { .. } => Before::Settings(
                Box::new(self.rules.clone()),
                Arc::clone(&self.entrants),
                Arc::clone(&self.programs),
            ),
            Entry::Imported { hand_ins, .. } => {
                let entrants = hand_ins.iter().map(|&(entrant, _)| entrant);
                Before::Import(Box::new(BeforeImport {
                    versions: entrants
                        .map(|one| (one, self.programs.versions(one).to_vec()))
                        .collect(),
                    library: self.programs.library.clone(),
                    downloads: self.programs.downloads.clone(),
                    stage_count: self.stages.len(),
                    fixture_count: self.fixtures.len(),
                }))
            }
            // The entry right after the creation holds the roster, and is no action of its own.
            Entry::Entered { .. } if self.version > 1 => Before::EntrantCount(self.entrants.len()),
            Entry::Reissued { token_hashes } => {
                let old =
                    |&(one, _): &(usize, String)| (one, self.entrants[one].token_hash.clone());
                Before::TokenHashes(token_hashes.iter().map(old).collect())
            }
            Entry::Marked { entrant, .. } => Before::Status {
                entrant: *entrant,
                status: self.entrants[*entrant].status,
                absences: self.absences_of(*entrant).map(|(fixture, _)| fixture).collect(),
            },
            Entry::RubricChanged { .. } => Before::Rubric(self.rules.rubric()),
            Entry::Overridden { .. } => Before::Override,
            Entry::Confirmed { .. } => Before::ConfirmationCount(self.confirmations.len()),
            Entry::AllowBusyChanged { .. } => Before::AllowBusy(self.rules.allows_busy()),
            Entry::Joined { entrant, .. } => {
                Before::MemberCount(*entrant, self.entrants[*entrant].members.len())
            }
            Entry::UploadTermsChanged { .. } => Before::UploadTerms(self.rules.upload_terms()),
            Entry::Extended { entrant, .. } => {
                Before::Extension(*entrant, self.programs.extensions.get(entrant).copied())
            }
            Entry::LadderVoided { match_id, .. } => Before::LadderVoid(match_id.clone()),
            Entry::Started { .. } if self.state == State::Waiting => Before::FirstStart,
            Entry::Started { .. } | Entry::Paused { by_server: false, .. } => {
                Before::State(self.state, self.reason.clone())
            }
            Entry::Voided { matches, .. }
            | Entry::ReplayOrdered { matches, by_server: false, .. } => {
                self.schedule_before(matches.iter().map(|&(fixture, _)| fixture), 0, 0)
            }
            // The matches of a late version are taken back with its import.
            Entry::MadeUp { stages, .. }
                if stages.iter().any(|(one, _)| one.for_version.is_some()) =>
            {
                return;
            }
            Entry::MadeUp { stages, replaced, .. } => {
                let fixtures = stages.iter().map(|(_, fixtures)| fixtures.len()).sum();
                self.schedule_before(replaced.iter().copied(), stages.len(), fixtures)
            }
            Entry::Scheduled { fixtures, .. } if fixtures.iter().any(is_make_up) => {
                self.schedule_before(std::iter::empty(), 1, fixtures.len())
            }
            _ => return,
        };
        let action =
            PastAction { words: words.to_owned(), before, upload_count: self.upload_count };
        Arc::make_mut(&mut self.history).push(action);
    }

    fn schedule_before(
        &self,
        changed: impl Iterator<Item = usize>,
        new_stages: usize,
        new_fixtures: usize,
    ) -> Before {
        let slot = |fixture: usize| (fixture, self.slots[fixture].clone(), self.waits(fixture));
        Before::Schedule {
            slots: changed.map(slot).collect(),
            added_stages: self.stages.len()..self.stages.len() + new_stages,
            added_fixtures: self.fixtures.len()..self.fixtures.len() + new_fixtures,
        }
    }

    /// The last action, unless what has happened since depends on it.
    pub(crate) fn check_undo(&self) -> Result<&PastAction, ActionError> {
        let last = self.history.last().ok_or(ActionError::NothingToUndo)?;
        let has_ladder_begun = self.rules.ladder().is_some() && self.has_begun();
        match last.before {
            Before::Settings(..) | Before::Import(..) | Before::EntrantCount(_)
                if has_ladder_begun || self.upload_count > last.upload_count =>
            {
                Err(ActionError::CannotUndoBeforeUploads(last.words.clone()))
            }
            Before::UploadTerms(Some(terms)) if !self.may_move_deadline_to(terms.until) => {
                Err(ActionError::DeadlineHasTakenEffect)
            }
            Before::FirstStart if has_ladder_begun => Err(ActionError::CannotUndoStart),
            Before::FirstStart if self.played > 0 || !self.voided.is_empty() => {
                Err(ActionError::CannotUndoStart)
            }
            Before::Import(ref before) => {
                let ordinary = self.stages.iter().filter(|stage| stage.for_version.is_none());
                let has_scheduled_a_first = before.versions.iter().any(|(entrant, versions)| {
                    versions.is_empty() && ordinary.clone().any(|one| one.field.contains(entrant))
                });
                let has_used_library =
                    !self.stages.is_empty() && before.library != self.programs.library;
                if has_scheduled_a_first || has_used_library {
                    return Err(ActionError::CannotUndoImport);
                }
                Ok(last)
            }
            Before::EntrantCount(count) => {
                let fields = self.stages.iter().flat_map(|stage| &stage.field);
                let seats = self.fixtures.iter().flat_map(|fixture| &fixture.seats);
                match fields.chain(seats).find(|&&entrant| entrant >= count) {
                    Some(&added) => {
                        Err(ActionError::CannotUndoAdd(self.entrants[added].name.clone()))
                    }
                    None => Ok(last),
                }
            }
            _ => Ok(last),
        }
    }

    pub(super) fn undo_last_action(&mut self) {
        let Some(last) = Arc::make_mut(&mut self.history).pop() else { return };
        match last.before {
            Before::Import(before) => self.undo_import(*before),
            Before::Settings(rules, entrants, programs) => {
                self.programs = programs;
                self.rules = *rules;
                self.entrants = entrants;
            }
            Before::EntrantCount(count) => {
                Arc::make_mut(&mut self.entrants).truncate(count);
                Arc::make_mut(&mut self.programs).versions.split_off(&count);
                self.forget_added_names();
            }
            Before::TokenHashes(hashes) => {
                for (entrant, hash) in hashes {
                    Arc::make_mut(&mut self.entrants)[entrant].token_hash = hash;
                }
            }
            Before::Status { entrant, status, .. } => {
                Arc::make_mut(&mut self.entrants)[entrant].status = status
            }
            Before::FirstStart => {
                *self = Self {
                    entrants: Arc::clone(&self.entrants),
                    programs: Arc::clone(&self.programs),
                    history: Arc::clone(&self.history),
                    log: Arc::clone(&self.log),
                    version: self.version,
                    upload_count: self.upload_count,
                    show_place: self.show_place,
                    added_names: std::mem::take(&mut self.added_names),
                    hosted_grace_ms: self.hosted_grace_ms,
                    ..Self::new(self.rules.clone())
                };
            }
            Before::MemberCount(team, count) => {
                Arc::make_mut(&mut self.entrants)[team].members.truncate(count);
                self.forget_added_names();
            }
            Before::Rubric(rubric) => self.rules.set_rubric(rubric),
            Before::Override => drop(self.overrides.pop()),
            Before::ConfirmationCount(count) => self.confirmations.truncate(count),
            Before::AllowBusy(allow_busy) => self.set_allow_busy(allow_busy),
            Before::UploadTerms(None) => {}
            Before::UploadTerms(Some(terms)) => self.change_upload_terms(terms),
            Before::Extension(entrant, extension) => self.set_extension(entrant, extension),
            Before::LadderVoid(match_id) => self.set_ladder_match_void(&match_id, false),
            Before::State(state, reason) => {
                self.state = state;
                self.reason = reason;
            }
            Before::Schedule { slots, added_stages, added_fixtures } => {
                self.stages.drain(added_stages);
                let dropped = added_fixtures.map(|fixture| (fixture, Slot::Dropped, false));
                for (fixture, slot, waits) in slots.into_iter().chain(dropped) {
                    self.set(fixture, slot, waits);
                    self.called_off.insert(fixture);
                }
                self.drop_cut_rounds();
            }
        }
    }

    /// Puts the earlier versions back, and drops the matches that the server scheduled for the new ones.
    fn undo_import(&mut self, before: BeforeImport) {
        for (entrant, versions) in before.versions {
            if versions.len() < self.programs.versions(entrant).len() {
                self.drop_late_matches(entrant, before.stage_count, before.fixture_count);
            }
            let all = &mut Arc::make_mut(&mut self.programs).versions;
            all.remove(&entrant);
            all.extend((!versions.is_empty()).then_some((entrant, versions)));
        }
        let programs = Arc::make_mut(&mut self.programs);
        programs.downloads = before.downloads;
        if std::mem::replace(&mut programs.library, before.library) != programs.library {
            programs.builds.clear();
        }
    }

    fn drop_late_matches(&mut self, entrant: usize, first_stage: usize, first_fixture: usize) {
        let is_late = |stage: &mut Stage| stage.for_version.is_some() && stage.field == [entrant];
        if self.stages.extract_if(first_stage.., is_late).count() == 0 {
            return;
        }
        for number in first_fixture..self.fixtures.len() {
            let fixture = &self.fixtures[number];
            let is_older_extra = fixture.extends.is_some_and(|scored| scored < first_fixture);
            if fixture.only_for == Some(entrant) && !is_older_extra {
                self.set(number, Slot::Dropped, false);
                self.called_off.insert(number);
            }
        }
    }

    /// Forgets the people of an `add` that has just been taken back.
    fn forget_added_names(&mut self) {
        let people = self.entrants.iter().flat_map(Entrant::people);
        let entered: HashSet<String> = people.map(|person| fold(&person.name)).collect();
        self.added_names.retain(|name| entered.contains(name));
    }
}
