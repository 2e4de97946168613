//! What each of the admin's actions replaced, so that `undo` can put it back.

use std::ops::Range;
use std::sync::Arc;

use super::{Slot, State, TournamentState};
use crate::errors::ActionError;
use crate::programs::Extension;
use crate::{Entrant, Entry, Fixture, Programs, Rubric, Status, TournamentConfig, UploadTerms};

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
    /// The versions that were added, each by its entrant and its place, and the library as it was.
    Import(Vec<(usize, usize)>, Option<String>),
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
                let place = |&(one, _): &(usize, _)| (one, self.programs.versions(one).len());
                Before::Import(hand_ins.iter().map(place).collect(), self.programs.library.clone())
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
            Entry::Voided { matches, .. } | Entry::ReplayOrdered { matches, .. } => {
                self.schedule_before(matches.iter().map(|&(fixture, _)| fixture), 0, 0)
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
            Before::Import(ref added, ref library) => {
                let is_scheduled =
                    |one: &usize| self.stages.iter().any(|stage| stage.field.contains(one));
                let is_first_and_scheduled =
                    |(one, place): &&(usize, usize)| *place == 0 && is_scheduled(one);
                match added.iter().find(is_first_and_scheduled) {
                    None if self.stages.is_empty() || *library == self.programs.library => Ok(last),
                    _ => Err(ActionError::CannotUndoImport),
                }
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
            Before::Import(added, library) => {
                let programs = Arc::make_mut(&mut self.programs);
                for (entrant, place) in added {
                    programs.versions.entry(entrant).or_default().remove(place);
                }
                if std::mem::replace(&mut programs.library, library) != programs.library {
                    programs.builds.clear();
                }
            }
            Before::Settings(rules, entrants, programs) => {
                self.programs = programs;
                self.rules = *rules;
                self.entrants = entrants;
            }
            Before::EntrantCount(count) => {
                Arc::make_mut(&mut self.entrants).truncate(count);
                Arc::make_mut(&mut self.programs).versions.split_off(&count);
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
                    ..Self::new(self.rules.clone())
                };
            }
            Before::MemberCount(team, count) => {
                Arc::make_mut(&mut self.entrants)[team].members.truncate(count)
            }
            Before::Rubric(rubric) => self.rules.set_rubric(rubric),
            Before::Override => drop(self.overrides.pop()),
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
}
