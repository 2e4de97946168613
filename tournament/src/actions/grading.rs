//! `override`: a total that the staff set.

use crate::errors::ActionError;
use crate::{Entry, Override, TournamentState};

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
}
