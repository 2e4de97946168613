//! Manual scores on single lines of the rubric, and the holds that they cause.

use super::LineGrade;
use super::doubts::Doubt;
use crate::state::Holder;
use crate::{HeldFor, Rubric, Status, TournamentState};

/// The `computed` lines, with the manual scores of this holder in their place. One who is disqualified gets no points.
pub(super) fn scored_lines(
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
        if let Some(manual_score) = tournament.staff_grades.score_for(holder, &line.name) {
            grade.points = manual_score.points;
            grade.is_close = false;
            grade.manual_score = Some(manual_score.clone());
        }
    }
    lines
}

/// The manual scores whose lines are now worth a different number of points, and the manual lines with no score.
pub(super) fn doubts_about_scores(rubric: &Rubric, lines: &[LineGrade]) -> Vec<Doubt> {
    let (mut outdated, mut unscored) = (Vec::new(), Vec::new());
    for (line, grade) in rubric.lines.iter().zip(lines) {
        match &grade.manual_score {
            Some(manual_score) if manual_score.out_of != line.points => outdated.push(format!(
                "{} has {} of {}, and is now worth {}",
                line.name, manual_score.points, manual_score.out_of, line.points
            )),
            None if line.is_manual() => unscored.push(line.name.clone()),
            _ => {}
        }
    }
    [(HeldFor::OutdatedScore, outdated), (HeldFor::MissingScore, unscored)]
        .into_iter()
        .filter(|(_, facts)| !facts.is_empty())
        .map(|(cause, facts)| Doubt::new(cause, facts.join("; ")))
        .collect()
}

/// Whether the staff have set every line that matches would decide, so that no doubt about the program matters.
pub(super) fn replace_all_results(rubric: &Rubric, lines: &[LineGrade]) -> bool {
    !lines.is_empty()
        && rubric
            .lines
            .iter()
            .zip(lines)
            .all(|(line, got)| line.is_manual() || got.manual_score.is_some())
}
