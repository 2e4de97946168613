//! What each kind of rubric line gives, and its result in words. `config/rubric.rs` says how to add a kind.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use turnstone_protocol::counted;

use crate::config::rubric::{GradeLine, Kind, ManualScore, rounded};
use crate::results::stopping::{MARGIN, SLOPE_DOUBT};
use crate::results::{self, Estimate, Playoff, Results, Standing, Stop};
use crate::{EntrantId, Format, PhaseId, TournamentState};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LineGrade {
    pub points: f64,
    /// The mean that the line went by; `None` for one who never played in its phase.
    pub estimate: Option<Estimate>,
    /// For a line that goes by rank, the place among students.
    pub rank: Option<usize>,
    /// Whether the interval spans the line's threshold, or the nearest mean on the other side of its last rewarded place.
    pub is_close: bool,
    /// In an adaptive phase, why the entrant played no more games.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop: Option<Stop>,
    /// The mean of the games that everyone plays. Unlike one that stopped when it was clear, it has no bias.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_mean: Option<f64>,
    /// The manual score, which gives the `points` in place of any result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manual_score: Option<ManualScore>,
}

impl LineGrade {
    /// The result beside the goal of its `line`.
    pub fn explanation(&self, line: &GradeLine) -> String {
        if line.is_manual() {
            return self.result(line);
        }
        let luck = if self.is_close {
            "; with different luck, the result could be above or below the goal"
        } else {
            ""
        };
        let enough = self.why_enough(line).map(|why| format!("; {why}")).unwrap_or_default();
        format!("{}; the goal is {}{luck}{enough}", self.result(line), line.goal())
    }

    /// In an adaptive phase, why the entrant played as many games as it did.
    pub fn why_enough(&self, line: &GradeLine) -> Option<String> {
        let games = counted(self.estimate?.games, "match");
        let why = match (self.stop?, line.kind()) {
            (Stop::AtLimit, _) => "that is the most that this assignment allows".to_owned(),
            (Stop::Repeats, _) => "most of the matches repeated earlier ones".to_owned(),
            (_, Kind::Slope(..)) => {
                let doubt = rounded(SLOPE_DOUBT * line.points);
                let most = line.points;
                format!(
                    "more matches were unlikely to change the points by more than {doubt} out of {most}"
                )
            }
            (_, Kind::Rank(_)) if self.is_close => {
                "the students near the last place that earns points were too close for more \
                 matches to separate them"
                    .to_owned()
            }
            (_, Kind::Rank(places)) if self.is_within(places) => {
                format!("the place was clearly in the top {places}")
            }
            (_, Kind::Rank(places)) => format!("the place was clearly outside the top {places}"),
            _ if self.is_close => {
                let margin = 100.0 * MARGIN;
                format!(
                    "that is enough to judge a mean that is {margin} percentage points or more from the goal"
                )
            }
            (_, Kind::Threshold(goal)) if self.estimate?.mean >= goal => {
                "the mean clearly met the goal".to_owned()
            }
            _ => "the mean was clearly below the goal".to_owned(),
        };
        Some(format!("play stopped after {games}, because {why}"))
    }

    /// The points that a `mean` line would give at the low and the high end of the interval.
    pub fn points_at_ends(&self, line: &GradeLine) -> [f64; 2] {
        let ends = self.estimate.map_or([0.0, 1.0], |estimate| [estimate.low, estimate.high]);
        ends.map(|mean| points_at(line, mean))
    }

    /// What the staff wrote beside the manual score, if anything.
    pub fn comment(&self) -> Option<&str> {
        Some(self.manual_score.as_ref()?.comment.as_str()).filter(|comment| !comment.is_empty())
    }

    /// The points, unless `line` is a manual one that has no score yet.
    pub fn given_points(&self, line: &GradeLine) -> Option<f64> {
        (!line.is_manual() || self.manual_score.is_some()).then_some(self.points)
    }

    fn is_within(&self, places: usize) -> bool {
        self.rank.is_some_and(|rank| rank <= places)
    }

    /// What the entrant did, in words.
    pub fn result(&self, line: &GradeLine) -> String {
        let mean = self.estimate.map_or("no graded matches".to_owned(), |mean| mean.to_string());
        match line.kind() {
            Kind::Threshold(_) | Kind::Slope(..) => mean,
            Kind::Rank(_) => match self.rank {
                Some(rank) if self.estimate.is_none() => format!("place {rank}"),
                Some(rank) => format!("place {rank}, with {mean}"),
                None => mean,
            },
            Kind::Manual if self.manual_score.is_some() => "scored by the staff".to_owned(),
            Kind::Manual => "not scored".to_owned(),
        }
    }

    /// The result as one number for a leaderboard, where more is better.
    pub fn figure(&self, line: &GradeLine) -> f64 {
        match line.kind() {
            Kind::Threshold(_) | Kind::Slope(..) | Kind::Rank(_) => self.first_mean.unwrap_or(0.0),
            Kind::Manual => self.points,
        }
    }
}

/// What one line of the rubric gives each entrant, before any manual score. `graded` has their results in each graded phase.
pub(super) fn grade_line(
    tournament: &TournamentState,
    line: &GradeLine,
    graded: &BTreeMap<PhaseId, Vec<Results>>,
) -> Vec<LineGrade> {
    let mut grades = grade_as_games(tournament, line, graded);
    if line.phase().is_some_and(|phase| tournament.config.phases[phase].format == Format::Positions)
    {
        for grade in &mut grades {
            (grade.estimate, grade.is_close) = (grade.estimate.map(Estimate::in_positions), false);
        }
    }
    grades
}

fn grade_as_games(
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
            tournament.is_gradable(id).then(|| grade_alone(tournament, phase, line, own))
        })
        .map(Option::unwrap_or_default)
        .collect();
    let Kind::Rank(places) = line.kind() else { return grades };
    if tournament.config.phases[phase].format == Format::Knockout {
        rank_by_bracket(tournament, phase, results, &mut grades);
    } else {
        rank_by_playoff(tournament, phase, results, places, &mut grades);
    }
    for grade in grades.iter_mut().filter(|grade| grade.is_within(places)) {
        grade.points = rounded(line.points);
    }
    grades
}

/// What a line gives one student, before any comparison with the class.
fn grade_alone(
    tournament: &TournamentState,
    phase: PhaseId,
    line: &GradeLine,
    results: &Results,
) -> LineGrade {
    let evidence = results::evidence_for_means(tournament, phase, results);
    let (mut estimate, mut is_close) = (evidence.estimate(), false);
    if let Kind::Threshold(threshold) = line.kind() {
        if !tournament.is_adaptive(phase) {
            estimate = results
                .decide(threshold, &tournament.config.phases[phase])
                .map(|(decided, _)| decided);
        }
        is_close = estimate.is_some_and(|decided| decided.spans(threshold));
    }
    LineGrade {
        points: estimate.map_or(0.0, |estimate| points_at(line, estimate.mean)),
        estimate,
        is_close,
        stop: evidence.stop_for(line.kind()),
        first_mean: results.estimate().map(|first| first.mean),
        ..LineGrade::default()
    }
}

/// What a line gives for a mean alone.
fn points_at(line: &GradeLine, mean: f64) -> f64 {
    // This is the part of the line's points that is earned, from 0 to 1.
    let credit = match line.kind() {
        Kind::Threshold(threshold) => f64::from(mean >= threshold),
        Kind::Slope(low, high) => ((mean - low) / (high - low)).clamp(0.0, 1.0),
        Kind::Rank(_) | Kind::Manual => 0.0,
    };
    rounded(credit * line.points)
}

fn rank_by_bracket(
    tournament: &TournamentState,
    phase: PhaseId,
    results: &[Results],
    grades: &mut [LineGrade],
) {
    let has_place = |id: EntrantId| tournament.is_gradable(id) && results[id].newest.is_some();
    let is_ranked: Vec<bool> = tournament.entrants.ids().map(has_place).collect();
    let ranks = results::ranks(tournament, Some(phase), &is_ranked);
    for id in tournament.entrants.ids().filter(|&id| is_ranked[id]) {
        grades[id].rank = Some(ranks[id]);
    }
}

/// Each student is ranked against what the classmates scored together, so an appeal takes nobody's place.
fn rank_by_playoff(
    tournament: &TournamentState,
    phase: PhaseId,
    results: &[Results],
    places: usize,
    grades: &mut [LineGrade],
) {
    let playoff = Playoff::of(tournament, phase, results);
    let students = tournament.entrants.ids().filter(|&id| tournament.is_gradable(id));
    let mut worst_first: Vec<Standing> =
        students.clone().filter_map(|id| playoff.class_standing(id)).collect();
    worst_first.sort_unstable();
    let mut in_last_round = Vec::new();
    for id in students {
        let run = playoff.run_of(id);
        let Some(own) = run.standing else { continue };
        let above = worst_first.len() - worst_first.partition_point(|&other| other <= own);
        let grade = &mut grades[id];
        grade.rank = Some(1 + above - usize::from(playoff.class_standing(id) > Some(own)));
        (grade.estimate, grade.stop) = (run.evidence.estimate(), run.evidence.stop);
        in_last_round.extend((own.tier == 0).then_some(id));
    }
    flag_close_places(places, &in_last_round, grades);
}

/// Flags each of `rivals` who could have changed places with the nearest one on the other side of the first `places`.
/// Their means are from the same rounds.
fn flag_close_places(places: usize, rivals: &[EntrantId], grades: &mut [LineGrade]) {
    let (inside, outside): (Vec<EntrantId>, Vec<EntrantId>) =
        rivals.iter().partition(|&&id| grades[id].is_within(places));
    let mean_of = |&id: &EntrantId| Some(grades[id].estimate?.mean);
    let worst_inside = inside.iter().filter_map(mean_of).fold(f64::INFINITY, f64::min);
    let best_outside = outside.iter().filter_map(mean_of).fold(f64::NEG_INFINITY, f64::max);
    for &id in rivals {
        let nearest = if grades[id].is_within(places) { best_outside } else { worst_inside };
        grades[id].is_close =
            grades[id].estimate.is_some_and(|own| (own.low..=own.high).contains(&nearest));
    }
}
