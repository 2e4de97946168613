//! `undo`: what each action replaced, whether it can still be put back, and which part does that.

use std::sync::Arc;

use super::schedule::{ScheduleEnd, ScheduleUndo};
use super::staff_grades::StaffGradesUndo;
use super::{Entrants, EntrantsUndo, Schedule, State, TournamentState};
use crate::errors::ActionError;
use crate::programs::{Extension, ImportUndo};
use crate::{EntrantId, FixtureId, Programs, TournamentConfig};

/// An action that has not been taken back.
#[derive(Clone, Debug)]
pub(crate) struct PastAction {
    /// The action, as the log has it.
    pub(super) words: String,
    pub(crate) undo: Undo,
    /// How many uploads there had been by then.
    pub(super) upload_count: usize,
}

/// The part of the state that an action changed, as it was before.
#[derive(Clone, Debug)]
pub(crate) enum Undo {
    /// An edit before the start, which may change all of these.
    Edit(Box<TournamentConfig>, Entrants, Arc<Programs>),
    Config(Box<TournamentConfig>),
    /// With the reason for a pause.
    State(State, Option<String>),
    Entrants(EntrantsUndo),
    /// With the fixtures from which the entrant had already been absent.
    Status(EntrantsUndo, Vec<FixtureId>),
    Schedule(ScheduleUndo),
    Import(ImportUndo, ScheduleEnd),
    Extension(EntrantId, Option<Extension>),
    StaffGrades(StaffGradesUndo),
    /// The id of the match that was voided.
    LadderVoid(String),
}

impl TournamentState {
    pub(super) fn last_action(&self) -> Option<&PastAction> {
        self.history.last()
    }

    /// The last action, unless what has happened since depends on it.
    pub(crate) fn check_undo(&self) -> Result<&PastAction, ActionError> {
        let last = self.last_action().ok_or(ActionError::NothingToUndo)?;
        let has_ladder_begun = self.config.ladder().is_some() && self.has_begun();
        let stages = self.schedule.stages();
        match &last.undo {
            Undo::Edit(..) | Undo::Import(..) | Undo::Entrants(EntrantsUndo::Counts { .. })
                if has_ladder_begun || self.programs.upload_count() > last.upload_count =>
            {
                return Err(ActionError::CannotUndoBeforeUploads(last.words.clone()));
            }
            Undo::Config(old)
                if old.upload_terms().is_some_and(|old| !self.may_move_deadline_to(old.until)) =>
            {
                return Err(ActionError::DeadlineHasTakenEffect);
            }
            Undo::State(State::Waiting, _)
                if has_ladder_begun
                    || self.schedule.played() > 0
                    || !self.schedule.voided().is_empty() =>
            {
                return Err(ActionError::CannotUndoStart);
            }
            Undo::Import(import, _) => {
                let ordinary = stages.iter().filter(|stage| stage.for_version.is_none());
                let has_scheduled_a_newcomer = import
                    .newcomers()
                    .any(|id| ordinary.clone().any(|stage| stage.field.contains(&id)));
                if has_scheduled_a_newcomer
                    || (!stages.is_empty() && import.has_other_library_than(&self.programs))
                {
                    return Err(ActionError::CannotUndoImport);
                }
            }
            Undo::Entrants(EntrantsUndo::Counts { entrants, .. }) => {
                let fields = stages.iter().flat_map(|stage| &stage.field);
                let seats = self.schedule.fixtures().iter().flat_map(|fixture| &fixture.seats);
                if let Some(&added) = fields.chain(seats).find(|id| id.0 >= *entrants) {
                    return Err(ActionError::CannotUndoAdd(self.entrants[added].name.clone()));
                }
            }
            _ => {}
        }
        Ok(last)
    }

    pub(super) fn undo_last_action(&mut self) {
        let Some(last) = Arc::make_mut(&mut self.history).pop() else { return };
        match last.undo {
            Undo::Edit(config, entrants, programs) => {
                (self.config, self.entrants, self.programs) = (*config, entrants, programs)
            }
            Undo::Config(mut old) => {
                // Only an edit changes that, since the stored records must change with it.
                old.set_anonymous(self.config.is_anonymous());
                self.change_config(|config| *config = *old);
            }
            Undo::State(state, reason) => {
                (self.state, self.reason) = (state, reason);
                if state == State::Waiting {
                    self.forget_start();
                }
            }
            Undo::Entrants(undo) | Undo::Status(undo, _) => self.entrants.undo(undo),
            Undo::Schedule(undo) => self.schedule.undo(undo),
            Undo::Import(undo, schedule_end) => {
                for entrant in self.programs_mut().undo_import(undo) {
                    self.schedule.drop_late_matches(entrant, schedule_end);
                }
            }
            Undo::Extension(entrant, old) => drop(self.programs_mut().set_extension(entrant, old)),
            Undo::StaffGrades(undo) => self.staff_grades.undo(undo),
            Undo::LadderVoid(match_id) => self.set_ladder_match_void(&match_id, false),
        }
    }

    fn forget_start(&mut self) {
        self.schedule = Schedule::default();
        self.present_only = false;
        self.host_faults = 0;
        self.programs_mut().set_uploads_closed(false);
    }

    /// To undo an edit from before the start would bring back its `anonymous` and its aliases, unasked.
    pub(super) fn forget_edits(&mut self) {
        let history = Arc::make_mut(&mut self.history);
        if let Some(edit) = history.iter().rposition(|past| matches!(past.undo, Undo::Edit(..))) {
            history.drain(..=edit);
        }
    }
}
