//! Manual scores on single lines of the rubric, and the holds that they cause.

use super::LineGrade;
use super::doubts::Doubt;
use crate::state::Holder;
use crate::{HeldFor, Rubric, Status, TournamentState};

/// The `computed` lines, with the manual scores of this holder in their place. One who is disqualified gets no points.
pub(super) fn marked_lines(
    tournament: &TournamentState,
    rubric: &Rubric,
    holder: Holder,
    computed: &[LineGrade],
) -> Vec<LineGrade> {
    let mut lines = computed.to_vec();
    if tournament.entrants[holder.entrant].status == Status::Disqualified {
        return lines;
    }
    for (line, grade) in rubric.lines.iter().zip(&mut lines) {
        if let Some(mark) = tournament.staff_grades.mark_for(holder, &line.name) {
            grade.points = mark.points;
            grade.is_close = false;
            grade.mark = Some(mark.clone());
        }
    }
    lines
}

/// The manual scores whose lines are now worth a different number of points, and the manual lines with no score.
pub(super) fn doubts_about_marks(rubric: &Rubric, lines: &[LineGrade]) -> Vec<Doubt> {
    let (mut outdated, mut unmarked) = (Vec::new(), Vec::new());
    for (line, grade) in rubric.lines.iter().zip(lines) {
        match &grade.mark {
            Some(mark) if mark.out_of != line.points => outdated.push(format!(
                "{} has {} of {}, and is now worth {}",
                line.name, mark.points, mark.out_of, line.points
            )),
            None if line.is_manual() => unmarked.push(line.name.clone()),
            _ => {}
        }
    }
    [(HeldFor::OutdatedMark, outdated), (HeldFor::Unmarked, unmarked)]
        .into_iter()
        .filter(|(_, facts)| !facts.is_empty())
        .map(|(cause, facts)| Doubt::new(cause, facts.join("; ")))
        .collect()
}

/// Whether the staff have set every line that matches would decide, so that no doubt about the program matters.
pub(super) fn replace_all_results(rubric: &Rubric, lines: &[LineGrade]) -> bool {
    !lines.is_empty()
        && rubric.lines.iter().zip(lines).all(|(line, got)| line.is_manual() || got.mark.is_some())
}
