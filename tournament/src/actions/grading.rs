//! `override` and `confirm`: a total that the staff set, or accept.

use crate::errors::ActionError;
use crate::{Entry, Override, State, TournamentState};

impl TournamentState {
    pub(super) fn override_grade(&self, name: &str, grade: Override) -> Result<Entry, ActionError> {
        let (entrant, member) = self.find_student(name)?;
        let highest = self.rules.rubric().highest_total();
        if self.stages.is_empty() {
            Err(ActionError::NotStarted)
        } else if self.entrants[entrant].bot().is_some() {
            Err(ActionError::BaselineHasNoGrade)
        } else if !(0.0..=highest).contains(&grade.total) {
            Err(ActionError::BadTotal { highest })
        } else if grade.reason.trim().is_empty() {
            Err(ActionError::NoReason)
        } else {
            Ok(Entry::Overridden { entrant, member, grade })
        }
    }

    /// `None` if `all` is asked for, and nobody is held.
    pub(super) fn confirm(
        &self,
        names: &[String],
        all: bool,
    ) -> Result<Option<Entry>, ActionError> {
        if all != names.is_empty() {
            return Err(ActionError::ConfirmWhom);
        }
        if !self.has_begun() || self.state == State::Running {
            return Err(ActionError::ConfirmTooEarly);
        }
        let named = names.iter().map(|name| self.find(name)).collect::<Result<Vec<_>, _>>()?;
        let grades = self.grades().entrants.into_iter();
        let students = (0..self.entrants.len()).filter(|&one| self.entrants[one].bot().is_none());
        let mut entrants = Vec::new();
        for (entrant, grade) in students.zip(grades) {
            if grade.is_held() && (all || named.contains(&entrant)) {
                entrants.push((entrant, grade.doubts));
            }
        }
        match named.iter().find(|&&one| entrants.iter().all(|&(held, _)| held != one)) {
            Some(&other) => Err(ActionError::NotHeld(self.entrants[other].name.clone())),
            None => Ok((!entrants.is_empty()).then_some(Entry::Confirmed { entrants })),
        }
    }
}
