//! What an edit may still change, how it is applied, and how it is taken back.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use turnstone_protocol::counted;
use turnstone_protocol::names::fold;

use super::show::Show;
use super::{Entrants, Schedule, StaffGrades, State, TournamentState, Undo, changed_settings};
use crate::entrants::is_same_person;
use crate::errors::{ActionError, require};
use crate::{Entrant, EntrantId, PhaseId, Programs, TournamentConfig};

/// New settings for a tournament whose students stay as they are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reconfiguration {
    pub(crate) rules: TournamentConfig,
    /// The built-in agents and references that the new phases are the first to need.
    pub(crate) opponents: Vec<Entrant>,
    /// For each of the earlier ones, the phases that it now sits out.
    pub(crate) sits_out: Vec<(EntrantId, Vec<PhaseId>)>,
    /// Whether every version is built and tried again, since the terms of that have changed.
    pub(crate) rebuilds: bool,
    /// Whether uploads open again, and all that was scheduled after they closed is void.
    pub(crate) reopens: bool,
}

impl Reconfiguration {
    /// Only opens uploads again.
    pub(crate) fn reopening(tournament: &TournamentState) -> Self {
        let rules = tournament.config.clone();
        Self { rules, opponents: Vec::new(), sits_out: Vec::new(), rebuilds: false, reopens: true }
    }

    pub(super) fn describe(&self, tournament: &TournamentState) -> String {
        let changes = changed_settings(&tournament.config, &self.rules);
        let edited = (!changes.is_empty()).then(|| format!("edited: {}", changes.join("; ")));
        let reopened = self.reopens.then(|| match tournament.schedule.played() {
            0 => "reopened uploads".to_owned(),
            played => format!(
                "reopened uploads, and voided the {} played since they closed",
                counted(played, "match")
            ),
        });
        reopened.into_iter().chain(edited).collect::<Vec<_>>().join(", and ")
    }
}

/// The parts of the state that any edit may change, as they were before it.
#[derive(Clone, Debug)]
pub(crate) struct BeforeEdit {
    pub(crate) config: TournamentConfig,
    entrants: Entrants,
    programs: Arc<Programs>,
    staff_grades: StaffGrades,
}

/// What `undo` needs of a [`Reconfiguration`].
#[derive(Clone, Debug)]
pub(crate) struct ReconfigurationUndo {
    before: Box<BeforeEdit>,
    sits_out: Vec<(EntrantId, Vec<PhaseId>)>,
    rebuilds: bool,
    was_finished: bool,
    /// What a reopening discarded.
    discarded: Option<(Schedule, Show)>,
}

impl TournamentState {
    /// Whether an edit to `new` would change any setting.
    pub fn differs_from(&self, new: &TournamentConfig) -> bool {
        self.config.to_stored() != new.to_stored()
    }

    pub fn has_phase_begun(&self, phase: PhaseId) -> bool {
        let is_ladder = phase == PhaseId::FIRST && self.config.ladder().is_some();
        self.schedule.phase() >= Some(phase) || (is_ladder && self.state != State::Waiting)
    }

    /// The settings that differ in `new` and can no longer change, each in a few words.
    pub fn changes_to_what_has_begun(&self, new: &TournamentConfig) -> Vec<String> {
        let old = &self.config;
        // The records of a phase need it to be there, even after a reopening has made them void.
        let last_played = self.schedule.fixtures().iter().map(|fixture| fixture.phase).max();
        let is_refused = |&phase: &PhaseId| match new.phases.get(phase.0) {
            None => self.has_phase_begun(phase) || Some(phase) <= last_played,
            Some(changed) => self.has_phase_begun(phase) && *changed != old.phases[phase],
        };
        let phases = old.phase_ids().filter(is_refused);
        let mut changes: Vec<String> =
            phases.map(|phase| format!("phase {}", phase.number())).collect();
        let is_grading = self.has_grading_begun();
        let has_new_reference = new.reference_names().any(|name| !old.is_reference(name));
        let lacks_reference = old.reference_names().any(|name| !new.is_reference(name));
        for (what, has_changed) in [
            ("whether there is a ladder", old.ladder().is_some() != new.ladder().is_some()),
            ("whether it is hosted", old.is_hosted() != new.is_hosted()),
            (
                "whether it takes uploads",
                old.upload_terms().is_some() != new.upload_terms().is_some(),
            ),
            (
                "the limits and commands in [hosted]",
                is_grading && old.build_terms() != new.build_terms(),
            ),
            ("`library`", is_grading && old.has_library() != new.has_library()),
            ("`references`", lacks_reference || (is_grading && has_new_reference)),
            ("`baselines` (use `add bot:NAME` or `withdraw`)", old.baselines != new.baselines),
            ("`team_column` (use `team`)", old.team_column != new.team_column),
        ] {
            changes.extend(has_changed.then(|| what.to_owned()));
        }
        changes
    }

    fn before_edit(&self) -> Box<BeforeEdit> {
        Box::new(BeforeEdit {
            config: self.config.clone(),
            entrants: self.entrants.clone(),
            programs: Arc::clone(&self.programs),
            staff_grades: self.staff_grades.clone(),
        })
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

    /// Those who stay keep their manual scores, their extensions and their versions, which are built again if the terms of a
    /// build or a trial change.
    pub(super) fn apply_edit(&mut self, config: &TournamentConfig, entrants: &[Entrant]) -> Undo {
        let before = self.before_edit();
        let programs = Arc::make_mut(&mut self.programs);
        let has_other_terms = config.build_terms() != self.config.build_terms();
        if has_other_terms
            || config.phases != self.config.phases
            || config.tools() != self.config.tools()
        {
            programs.forget_builds();
        }
        programs.ask_for_missing_tools();
        if !config.has_library() {
            programs.set_library(None);
        }
        let names = entrants.iter().map(|entrant| fold(&entrant.name));
        let new_ids: HashMap<_, _> = names.zip(EntrantId::all(entrants.len())).collect();
        programs.renumber(|old| {
            let new = *new_ids.get(&fold(&self.entrants[old].name))?;
            is_same_person(&self.entrants[old], &entrants[new]).then_some(new)
        });
        programs.set_uploads_closed(false);
        self.config = TournamentConfig::from_stored(config);
        self.entrants.replace(entrants);
        self.staff_grades.follow_holders(before.entrants.same_holder_in(&self.entrants));
        self.staff_grades.follow_lines(&before.config.rubric(), &self.config.rubric());
        Undo::Edit(before)
    }

    pub(super) fn undo_edit(&mut self, before: BeforeEdit) {
        let BeforeEdit { config, entrants, programs, staff_grades } = before;
        (self.config, self.entrants, self.programs) = (config, entrants, programs);
        self.staff_grades = staff_grades;
    }

    pub(super) fn reconfigure(&mut self, edit: &Reconfiguration) -> Undo {
        let (before, was_finished) = (self.before_edit(), self.state == State::Finished);
        let discarded = edit.reopens.then(|| self.reopen());
        self.replace_config(edit.rules.clone());
        self.staff_grades.follow_lines(&before.config.rubric(), &self.config.rubric());
        let sits_out = self.entrants.set_sits_out(&edit.sits_out);
        self.entrants.add(&edit.opponents);
        if edit.rebuilds {
            self.programs_mut().forget_builds();
            if !edit.rules.has_library() {
                self.programs_mut().set_library(None);
            }
        }
        let undo = ReconfigurationUndo {
            before,
            sits_out,
            rebuilds: edit.rebuilds,
            was_finished,
            discarded,
        };
        Undo::Reconfiguration(Box::new(undo))
    }

    /// The graded phases will be played afresh, on new deals, once uploads have closed again.
    fn reopen(&mut self) -> (Schedule, Show) {
        let discarded = (self.schedule.clone(), std::mem::take(&mut self.show));
        self.schedule.discard_all();
        self.programs_mut().reopen_uploads();
        self.staff_grades.forget_confirmations();
        self.staff_grades.doubt_totals(|_| true, "uploads were reopened");
        if self.state == State::Finished {
            self.state = State::Running;
        }
        discarded
    }

    /// `anonymous` stays, since the stored records must change with it. A finished tournament that gains a phase pauses before it.
    pub(super) fn replace_config(&mut self, mut new: TournamentConfig) {
        new.set_anonymous(self.config.is_anonymous());
        if self.state == State::Finished && new.phases.len() > self.config.phases.len() {
            (self.state, self.reason) = (State::Paused, Some("a phase has been added".to_owned()));
        }
        self.change_config(|config| *config = new);
    }

    /// Refuses to take new settings back, if play has begun on them. `uploads` is how many have come since.
    pub(super) fn check_reconfiguration_undo(
        &self,
        undo: &ReconfigurationUndo,
        uploads: usize,
    ) -> Result<(), ActionError> {
        let old = &undo.before.config;
        let (is_reopening, is_scheduled) =
            (undo.discarded.is_some(), self.schedule.phase().is_some());
        require!(
            !is_reopening || (uploads == 0 && !is_scheduled),
            "the last action reopened uploads, and there have been uploads or matches since; to \
             close uploads, change the deadline with `edit`"
        );
        // A reference that the edit added is no obstacle, unless a phase that has begun needs it.
        let mut kept = old.clone();
        if let Some((kept, now)) = kept.hosted.as_mut().zip(self.config.hosted.as_ref()) {
            kept.references.clone_from(&now.references);
        }
        require!(
            self.changes_to_what_has_begun(&kept).is_empty() && !(undo.rebuilds && is_scheduled),
            "the last action was an edit, and matches have since begun with its settings"
        );
        old.upload_terms().map_or(Ok(()), |terms| self.check_deadline_may_move(terms.until))
    }

    pub(super) fn undo_reconfiguration(&mut self, undo: ReconfigurationUndo) {
        let BeforeEdit { config, entrants, programs, staff_grades } = *undo.before;
        self.replace_config(config);
        self.staff_grades = staff_grades;
        self.entrants.remove_from(EntrantId(entrants.len()));
        self.entrants.set_sits_out(&undo.sits_out);
        if undo.rebuilds {
            self.programs_mut().restore_builds(&programs);
        }
        if let Some(discarded) = undo.discarded {
            (self.schedule, self.show) = discarded;
            self.programs_mut().restore_deadlines(&programs);
        }
        if undo.was_finished {
            (self.state, self.reason) = (State::Finished, None);
        }
    }
}
