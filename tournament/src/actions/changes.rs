//! Says in words which grades differ after an action.

use std::collections::HashMap;

use turnstone_protocol::counted;

use crate::{State, StudentGrade, TournamentState, grading};

/// The most students whose new grades are listed one by one.
const MOST_LISTED: usize = 20;

/// A line for each student whose total differs. While matches are being played, totals mean little.
pub(super) fn of_grades(before: &TournamentState, after: &TournamentState) -> Vec<String> {
    let is_at_rest = matches!(before.state, State::Finished | State::Paused);
    if !is_at_rest || after.is_purged || after.schedule.stages().is_empty() {
        return Vec::new();
    }
    let (old, new) = (grading::grades(before), grading::grades(after));
    let old_totals: HashMap<&String, Option<f64>> =
        old.students().map(|(_, student)| (&student.person.name, student.total)).collect();
    let mut lines: Vec<String> = new
        .students()
        .filter_map(|(_, student)| describe_total(student, *old_totals.get(&student.person.name)?))
        .collect();
    if lines.len() > MOST_LISTED {
        let others = lines.split_off(MOST_LISTED).len();
        lines.push(format!("the total also changes for {}", counted(others, "more student")));
    }
    lines
}

/// `None` if the student's total is still `old`.
fn describe_total(student: &StudentGrade, old: Option<f64>) -> Option<String> {
    let name = &student.person.name;
    (old != student.total).then(|| match (old, student.total) {
        (Some(old), Some(new)) => format!("{name} gets {new}, in place of {old}"),
        (None, Some(new)) => format!("{name} gets {new}"),
        (_, None) => match student.held_for {
            Some(cause) => format!("{name} has no grade for now, because {}", cause.summary()),
            None => format!("{name} no longer has a grade"),
        },
    })
}
