//! `override`, and a new rubric for a tournament that has started.

use super::Situation;
use crate::errors::ActionError;
use crate::{Entry, Override, TournamentConfig, TournamentState};

impl TournamentState {
    pub(super) fn override_grade(&self, name: &str, grade: Override) -> Result<Entry, ActionError> {
        let (entrant, member) = self.find_student(name)?;
        if self.stages.is_empty() {
            Err(ActionError::NotStarted)
        } else if self.entrants[entrant].bot().is_some() {
            Err(ActionError::BaselineHasNoGrade)
        } else if !(0.0..f64::INFINITY).contains(&grade.total) {
            Err(ActionError::BadTotal)
        } else if grade.reason.trim().is_empty() {
            Err(ActionError::NoReason)
        } else {
            Ok(Entry::Overridden { entrant, member, grade })
        }
    }

    /// Takes the rubric of `rules`, if that has changed and nothing that bears on play has.
    pub(super) fn change_rubric(
        &self,
        rules: &TournamentConfig,
        now: &Situation<'_>,
    ) -> Result<Entry, ActionError> {
        if rules.rubric() == self.rules.rubric() || !self.rules.changes_to_play(rules).is_empty() {
            return Err(ActionError::AlreadyStarted);
        }
        rules.check(now.games, now.bots).map_err(|(_, error)| ActionError::Config(error))?;
        Ok(Entry::RubricChanged { rubric: rules.rubric() })
    }
}
