//! `undo`: what each action replaced, whether it can still be put back, and which part does that.

use std::fmt;
use std::sync::Arc;

use super::edit::{BeforeEdit, ReconfigurationUndo};
use super::schedule::{ScheduleEnd, ScheduleUndo};
use super::{Schedule, State, TournamentState};
use crate::errors::{ActionError, refuse, require};
use crate::programs::ImportUndo;
use crate::{EntrantId, FixtureId, Status, TournamentConfig};

pub(crate) const CANNOT_UNDO_START: &str =
    "the last action was the start, and matches have begun since; `pause` stops the tournament";

/// An action that has not been taken back.
#[derive(Clone, Debug)]
pub(crate) struct PastAction {
    /// The action, as the log has it.
    pub(super) words: String,
    pub(super) undo: Undo,
    /// How many uploads there had been by then.
    pub(super) upload_count: usize,
}

/// The part of the state that an action changed, as it was before.
#[derive(Clone, Debug)]
pub(crate) enum Undo {
    /// An action that can be taken back at any time, by calling this. Most new actions need only this kind.
    Call(Arc<dyn UndoFn>),
    /// The same, but only until the first phase is scheduled.
    UntilScheduled(Arc<dyn UndoFn>),
    /// An edit that read the roster again.
    Edit(Box<BeforeEdit>),
    Reconfiguration(Box<ReconfigurationUndo>),
    Config(Box<TournamentConfig>),
    /// With the reason for a pause.
    State(State, Option<String>),
    /// The first entrant that was added.
    Entered(EntrantId),
    /// `absences` are the fixtures from which the entrant had already been absent.
    Status {
        entrant: EntrantId,
        old: Status,
        absences: Vec<FixtureId>,
    },
    /// A change of team. The first three fields are as in `Status`, since it withdraws an entrant that it empties.
    Move {
        from: EntrantId,
        old: Status,
        absences: Vec<FixtureId>,
        /// The entrant that it made, if it made one.
        added: Option<EntrantId>,
        call: Arc<dyn UndoFn>,
    },
    Schedule(ScheduleUndo),
    Import(ImportUndo, ScheduleEnd),
}

pub(crate) trait UndoFn: Fn(&mut TournamentState) + Send + Sync {}
impl<F: Fn(&mut TournamentState) + Send + Sync> UndoFn for F {}

impl fmt::Debug for dyn UndoFn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a function")
    }
}

impl Undo {
    pub(super) fn by(undo: impl Fn(&mut TournamentState) + Send + Sync + 'static) -> Option<Self> {
        Some(Self::Call(Arc::new(undo)))
    }
}

impl TournamentState {
    /// The last action, unless what has happened since depends on it.
    pub(crate) fn check_undo(&self) -> Result<&Undo, ActionError> {
        let Some(last) = self.history.last() else { refuse!("there is no action to undo") };
        let has_ladder_begun = self.config.ladder().is_some() && self.has_begun();
        let stages = self.schedule.stages();
        match &last.undo {
            Undo::Edit(..) | Undo::Import(..)
                if has_ladder_begun || self.programs.upload_count() > last.upload_count =>
            {
                refuse!(
                    "students have uploaded, or the ladder has begun, so this cannot be undone: {}",
                    last.words
                )
            }
            Undo::Config(old) if let Some(terms) = old.upload_terms() => {
                self.check_deadline_may_move(terms.until)?
            }
            Undo::Reconfiguration(undo) => self.check_reconfiguration_undo(
                undo,
                self.programs.upload_count() - last.upload_count,
            )?,
            &Undo::Move { added: Some(added), .. } => {
                let mut seats = self.schedule.fixtures().iter().flat_map(|fixture| &fixture.seats);
                let mut fields = stages.iter().flat_map(|stage| &stage.field);
                require!(
                    self.programs.versions(added).is_empty()
                        && !seats.any(|&id| id == added)
                        && !fields.any(|&id| id == added),
                    "{} has uploaded or been scheduled since the last action; `team` can move a student back",
                    self.entrants[added].name
                );
            }
            Undo::State(State::Waiting, _) => {
                let has_results = self.schedule.played() > 0 || !self.schedule.voided().is_empty();
                require!(!has_ladder_begun && !has_results, "{CANNOT_UNDO_START}");
            }
            Undo::Import(import, _) => {
                let ordinary = stages.iter().filter(|stage| stage.for_version.is_none());
                let is_scheduled = |id| ordinary.clone().any(|stage| stage.field.contains(&id));
                let is_library_used =
                    !stages.is_empty() && import.has_other_library_than(&self.programs);
                require!(
                    !import.newcomers().any(is_scheduled) && !is_library_used,
                    "the last action was an import, and its submissions have been scheduled \
                     since; use `import` to replace them"
                );
            }
            Undo::UntilScheduled(_) if !stages.is_empty() => refuse!(
                "matches have been scheduled since, so this cannot be undone: {}",
                last.words
            ),
            Undo::Entered(first) => {
                let fields = stages.iter().flat_map(|stage| &stage.field);
                let seats = self.schedule.fixtures().iter().flat_map(|fixture| &fixture.seats);
                // A baseline needs no upload to play on a ladder.
                let has_taken_part = self.entrants.ids().filter(|&id| {
                    !self.programs.versions(id).is_empty()
                        || !self.ladder.on_demand.times_allowed(id).is_empty()
                        || (has_ladder_begun && !self.is_student(id))
                });
                if let Some(added) =
                    fields.chain(seats).copied().chain(has_taken_part).find(|id| id >= first)
                {
                    let name = &self.entrants[added].name;
                    refuse!(
                        "the last action added {name}, who has since uploaded, allowed matches \
                         on demand or been scheduled; use `withdraw` instead"
                    );
                }
            }
            _ => {}
        }
        Ok(&last.undo)
    }

    pub(super) fn undo_last_action(&mut self) {
        let Some(last) = Arc::make_mut(&mut self.history).pop() else { return };
        match last.undo {
            Undo::Call(undo) | Undo::UntilScheduled(undo) | Undo::Move { call: undo, .. } => {
                undo(self)
            }
            Undo::Edit(before) => self.undo_edit(*before),
            Undo::Reconfiguration(undo) => self.undo_reconfiguration(*undo),
            Undo::Config(old) => self.replace_config(*old),
            Undo::State(state, reason) => {
                (self.state, self.reason) = (state, reason);
                if state == State::Waiting {
                    self.forget_start();
                }
            }
            Undo::Entered(first) => self.entrants.remove_from(first),
            Undo::Status { entrant, old, .. } => drop(self.entrants.set_status(entrant, old)),
            Undo::Schedule(undo) => self.schedule.undo(undo),
            Undo::Import(undo, schedule_end) => {
                for entrant in self.programs_mut().undo_import(undo) {
                    self.schedule.drop_late_matches(entrant, schedule_end);
                }
            }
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
