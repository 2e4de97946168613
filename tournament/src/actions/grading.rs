//! `override` and `confirm`: a total that the staff set, or accept.

use crate::errors::ActionError;
use crate::{Entry, Override, State, TournamentState, grading};

pub(super) fn override_grade(
    tournament: &TournamentState,
    name: &str,
    grade: Override,
) -> Result<Entry, ActionError> {
    let (entrant, member) = tournament.entrants.find_student(name)?;
    let highest = tournament.config.rubric().highest_total();
    if tournament.schedule.stages().is_empty() {
        Err(ActionError::NotStarted)
    } else if tournament.entrants[entrant].bot().is_some() {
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
    tournament: &TournamentState,
    names: &[String],
    all: bool,
) -> Result<Option<Entry>, ActionError> {
    if all != names.is_empty() {
        return Err(ActionError::ConfirmWhom);
    }
    if !tournament.has_begun() || tournament.state == State::Running {
        return Err(ActionError::ConfirmTooEarly);
    }
    let named =
        names.iter().map(|name| tournament.entrants.find(name)).collect::<Result<Vec<_>, _>>()?;
    let grades = grading::grades(tournament).entrants.into_iter();
    let students =
        tournament.entrants.ids().filter(|&one| tournament.entrants[one].bot().is_none());
    let mut entrants = Vec::new();
    for (entrant, grade) in students.zip(grades) {
        if grade.is_held() && (all || named.contains(&entrant)) {
            entrants.push((entrant, grade.doubts));
        }
    }
    match named.iter().find(|&&one| entrants.iter().all(|&(held, _)| held != one)) {
        Some(&other) => Err(ActionError::NotHeld(tournament.entrants[other].name.clone())),
        None => Ok((!entrants.is_empty()).then_some(Entry::Confirmed { entrants })),
    }
}
