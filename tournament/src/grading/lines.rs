//! What each kind of rubric line gives, and its result in words. `config/rubric.rs` says how to add a kind.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::config::rubric::{GradeLine, Kind, Mark, rounded};
use crate::results::{self, Estimate, Results};
use crate::{EntrantId, Format, Phase, PhaseId, Status, TournamentState};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LineGrade {
    pub points: f64,
    /// The mean that the line went by; `None` for one who never played in its phase.
    pub estimate: Option<Estimate>,
    /// For a line that goes by rank, the place among students.
    pub rank: Option<usize>,
    /// Whether the interval spans the line's threshold, or the mean of the last place that it rewards.
    pub is_close: bool,
    /// The staff's mark, which gives the `points` in place of any result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark: Option<Mark>,
}

impl LineGrade {
    /// The result beside the goal of its `line`.
    pub fn explanation(&self, line: &GradeLine) -> String {
        if line.is_manual() {
            return self.result(line);
        }
        let luck = if self.is_close { "; luck could put it on either side" } else { "" };
        format!("{}; the goal is {}{luck}", self.result(line), line.goal())
    }

    /// What the staff wrote beside their mark, if anything.
    pub fn comment(&self) -> Option<&str> {
        Some(self.mark.as_ref()?.comment.as_str()).filter(|comment| !comment.is_empty())
    }

    /// The points, unless `line` is a manual one that has no mark yet.
    pub fn given_points(&self, line: &GradeLine) -> Option<f64> {
        (!line.is_manual() || self.mark.is_some()).then_some(self.points)
    }

    fn is_within(&self, places: usize) -> bool {
        self.rank.is_some_and(|rank| rank <= places)
    }

    /// What the entrant did, in words.
    pub fn result(&self, line: &GradeLine) -> String {
        let mean = self.estimate.map_or("no game that counts".to_owned(), |mean| mean.to_string());
        match line.kind() {
            Kind::Threshold(_) | Kind::Slope(..) => mean,
            Kind::Rank(_) => match self.rank {
                Some(rank) if self.estimate.is_none() => format!("place {rank}"),
                Some(rank) => format!("place {rank}, with {mean}"),
                None => mean,
            },
            Kind::Manual if self.mark.is_some() => "marked by the staff".to_owned(),
            Kind::Manual => "not marked".to_owned(),
        }
    }

    /// The result as one number for a leaderboard, where more is better.
    pub fn figure(&self, line: &GradeLine) -> f64 {
        match line.kind() {
            Kind::Threshold(_) | Kind::Slope(..) | Kind::Rank(_) => {
                self.estimate.map_or(0.0, |estimate| estimate.mean)
            }
            Kind::Manual => self.points,
        }
    }
}

/// What one line of the rubric gives each entrant, before any mark. `graded` has their results in each graded phase.
pub(super) fn grade_line(
    tournament: &TournamentState,
    line: &GradeLine,
    graded: &BTreeMap<PhaseId, Vec<Results>>,
) -> Vec<LineGrade> {
    let Some(phase) = line.phase() else {
        return vec![LineGrade::default(); tournament.entrants.len()];
    };
    let results = &graded[&phase];
    let entrants = tournament.entrants.ids().zip(results);
    let mut grades: Vec<LineGrade> = entrants
        .map(|(id, own)| {
            is_gradable(tournament, id)
                .then(|| grade_alone(&tournament.config.phases[phase], line, own))
        })
        .map(Option::unwrap_or_default)
        .collect();
    let Kind::Rank(places) = line.kind() else { return grades };
    if tournament.config.phases[phase].format == Format::Knockout {
        rank_by_bracket(tournament, phase, results, &mut grades);
    } else {
        rank_by_mean(tournament, results, &mut grades);
        mark_close_places(places, &mut grades);
    }
    for grade in grades.iter_mut().filter(|grade| grade.is_within(places)) {
        grade.points = rounded(line.points);
    }
    grades
}

/// What a line gives one student, before any comparison with the class.
fn grade_alone(phase: &Phase, line: &GradeLine, results: &Results) -> LineGrade {
    let mut grade = LineGrade { estimate: results.estimate(), ..LineGrade::default() };
    let Some(Estimate { mean, .. }) = grade.estimate else { return grade };
    // This is the part of the line's points that is earned, from 0 to 1.
    let credit = match line.kind() {
        Kind::Threshold(threshold) => {
            grade.estimate = results.decide(threshold, phase).map(|(estimate, _)| estimate);
            grade.is_close = grade.estimate.is_some_and(|decided| decided.spans(threshold));
            f64::from(grade.estimate.is_some_and(|decided| decided.mean >= threshold))
        }
        Kind::Slope(low, high) => ((mean - low) / (high - low)).clamp(0.0, 1.0),
        Kind::Rank(_) | Kind::Manual => 0.0,
    };
    LineGrade { points: rounded(credit * line.points), ..grade }
}

/// Whether the entrant is a student who can earn points.
fn is_gradable(tournament: &TournamentState, entrant: EntrantId) -> bool {
    let entrant = &tournament.entrants[entrant];
    entrant.bot().is_none() && entrant.status != Status::Disqualified
}

fn rank_by_bracket(
    tournament: &TournamentState,
    phase: PhaseId,
    results: &[Results],
    grades: &mut [LineGrade],
) {
    let has_place = |id: EntrantId| is_gradable(tournament, id) && results[id].newest.is_some();
    let is_ranked: Vec<bool> = tournament.entrants.ids().map(has_place).collect();
    let ranks = results::ranks(tournament, Some(phase), &is_ranked);
    for id in tournament.entrants.ids().filter(|&id| is_ranked[id]) {
        grades[id].rank = Some(ranks[id]);
    }
}

/// Each student is ranked against what the classmates scored together, so an appeal takes nobody's place.
fn rank_by_mean(tournament: &TournamentState, results: &[Results], grades: &mut [LineGrade]) {
    let class_mean =
        |id: EntrantId| results[id].class_mean().filter(|_| is_gradable(tournament, id));
    let class_means: Vec<Option<f64>> = tournament.entrants.ids().map(class_mean).collect();
    let mut best_first: Vec<f64> = class_means.iter().flatten().copied().collect();
    best_first.sort_by(|one, other| other.total_cmp(one));
    for (grade, own) in grades.iter_mut().zip(class_means) {
        let Some(Estimate { mean, .. }) = grade.estimate else { continue };
        let above = best_first.partition_point(|&other| other > mean);
        grade.rank = Some(1 + above - usize::from(own.is_some_and(|own| own > mean)));
    }
}

/// Marks those whose interval has the mean of the last of the first `places`, if anyone is outside them.
fn mark_close_places(places: usize, grades: &mut [LineGrade]) {
    let inside = grades.iter().filter(|grade| grade.is_within(places));
    let last_place =
        inside.filter_map(|grade| Some(grade.estimate?.mean)).fold(f64::INFINITY, f64::min);
    let is_contested = grades.iter().any(|grade| grade.rank.is_some() && !grade.is_within(places));
    for grade in grades {
        grade.is_close = is_contested
            && grade.estimate.is_some_and(|own| (own.low..=own.high).contains(&last_place));
    }
}
