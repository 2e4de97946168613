//! Grades: what the rubric gives each student for the results so far.

mod estimate;
mod extra_games;
mod warnings;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use turnstone_protocol::counted;

pub use self::estimate::Estimate;
use crate::entrants::ContactColumns;
use crate::rubric::{GradeLine, Override};
use crate::{Format, Outcome, Person, Rubric, State, Status, TournamentState};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grades {
    pub tournament: String,
    pub is_hosted: bool,
    pub rubric: Rubric,
    /// Why these are not the final grades, if they are not.
    pub unfinished: Option<String>,
    /// In the roster's order, with no baseline.
    pub entrants: Vec<EntrantGrade>,
    /// How many of the matches met the built-in agents of each release.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub built_in_releases: BTreeMap<String, usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntrantGrade {
    pub name: String,
    /// One for each line of the rubric.
    pub lines: Vec<LineGrade>,
    /// Whether the version that played was late.
    pub is_late: bool,
    /// Whether a newer version is ready than the one that played.
    pub has_unplayed_version: bool,
    pub is_disqualified: bool,
    /// A team's members, or else the one student.
    pub students: Vec<StudentGrade>,
    /// The id of each match in its score, with its seat there.
    pub matches: Vec<(String, usize)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StudentGrade {
    pub person: Person,
    /// The values of the roster's id columns.
    pub ids: Vec<String>,
    pub(crate) contact: Option<ContactColumns>,
    /// `None` if there is no rubric, and no override either.
    pub total: Option<f64>,
    pub overridden: Option<Override>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LineGrade {
    pub points: f64,
    /// The mean that the line went by; `None` for one who never played in its phase.
    pub estimate: Option<Estimate>,
    /// For a line that goes by rank, the place among students.
    pub rank: Option<usize>,
    /// Whether the interval spans the line's threshold, or the mean of the last place that it rewards.
    pub is_close: bool,
}

impl LineGrade {
    /// The result beside the goal of its `line`.
    pub fn explanation(&self, line: &GradeLine) -> String {
        let luck = if self.is_close { "; luck could put it on either side" } else { "" };
        format!("{}; the goal is {}{luck}", self.result(), line.goal())
    }

    /// What the entrant did, in words.
    pub fn result(&self) -> String {
        match (self.estimate, self.rank) {
            (None, _) => "no game that counts".to_owned(),
            (Some(estimate), None) => estimate.to_string(),
            (Some(estimate), Some(rank)) => format!("place {rank}, with {estimate}"),
        }
    }
}

impl Grades {
    pub fn students(&self) -> impl Iterator<Item = (&EntrantGrade, &StudentGrade)> {
        self.entrants
            .iter()
            .flat_map(|entrant| entrant.students.iter().map(move |one| (entrant, one)))
    }
}

/// Grade books keep two decimals.
fn rounded(points: f64) -> f64 {
    // Adding 0 turns -0, the sum of nothing, into 0.
    (100.0 * points).round() / 100.0 + 0.0
}

impl TournamentState {
    pub fn grades(&self) -> Grades {
        let rubric = self.rules.rubric();
        let by_line: Vec<Vec<LineGrade>> =
            rubric.lines.iter().map(|line| self.grade_line(line)).collect();

        let mut entrants = Vec::new();
        for (index, matches) in self.scored_matches().iter().enumerate() {
            if self.entrants[index].bot().is_none() {
                let lines = by_line.iter().map(|grades| grades[index].clone()).collect();
                entrants.push(self.grade_entrant(index, lines, matches, &rubric));
            }
        }
        Grades {
            tournament: self.rules.name.clone(),
            is_hosted: self.rules.is_hosted(),
            unfinished: self.why_unfinished(),
            rubric,
            entrants,
            built_in_releases: self.built_in_releases(),
        }
    }

    fn built_in_releases(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for (number, fixture, outcome) in self.results() {
            let is_bot = |&entrant: &usize| {
                self.entrants[entrant].bot().is_some_and(|name| !self.rules.is_reference(name))
            };
            let is_graded = |entrant: &usize| !is_bot(entrant) && self.counts(number, *entrant);
            if fixture.seats.iter().any(is_bot) && fixture.seats.iter().any(is_graded) {
                // That release was the only one to leave its name out.
                let release = outcome.built_in_release.as_deref().unwrap_or("turnstone 0.1.0");
                *counts.entry(release.to_owned()).or_default() += 1;
            }
        }
        counts
    }

    /// For each entrant, the matches in its score, oldest first, each with its seat there.
    pub fn scored_matches(&self) -> Vec<Vec<(&Outcome, usize)>> {
        let mut matches = vec![Vec::new(); self.entrants.len()];
        for (number, fixture, outcome) in self.results() {
            for (seat, &entrant) in fixture.seats.iter().enumerate() {
                if self.counts(number, entrant) {
                    matches[entrant].push((outcome, seat));
                }
            }
        }
        matches
    }

    fn grade_entrant(
        &self,
        index: usize,
        lines: Vec<LineGrade>,
        matches: &[(&Outcome, usize)],
        rubric: &Rubric,
    ) -> EntrantGrade {
        let entrant = &self.entrants[index];
        let newest = self.programs.submission(index, "");
        let played =
            matches.last().and_then(|&(outcome, seat)| outcome.seats[seat].version.as_deref());
        let played = self
            .programs
            .versions(index)
            .iter()
            .rfind(|one| played.is_some() && one.hash() == played);
        let is_late = played.map_or(newest.is_late, |version| version.hand_in.is_late);
        let has_unplayed_version =
            played.is_some_and(|version| version.hash() != Some(&newest.hash));
        let penalty = rubric.late_percent.filter(|_| is_late).unwrap_or(0.0);
        let earned = lines.iter().map(|line| line.points).sum::<f64>() * (1.0 - penalty / 100.0);
        let student = |(place, person): (usize, Person)| {
            let mut newest_first = self.overrides.iter().rev();
            let found = newest_first
                .find(|(one, member, _)| *one == index && member.is_none_or(|one| one == place));
            let overridden = found.map(|(.., grade)| grade.clone());
            let total = overridden.as_ref().map(|grade| grade.total);
            StudentGrade {
                ids: entrant.ids_and_emails(&person).0,
                person,
                contact: entrant.contact.clone(),
                total: total.or((!lines.is_empty()).then_some(earned)).map(rounded),
                overridden,
            }
        };
        let students = entrant.people().into_iter().enumerate().map(student).collect();
        let is_disqualified = entrant.status == Status::Disqualified;
        let matches =
            matches.iter().map(|&(outcome, seat)| (outcome.match_id.clone(), seat)).collect();
        EntrantGrade {
            name: entrant.name.clone(),
            lines,
            is_late,
            has_unplayed_version,
            is_disqualified,
            students,
            matches,
        }
    }

    /// What one line of the rubric gives each entrant.
    fn grade_line(&self, line: &GradeLine) -> Vec<LineGrade> {
        let phase = &self.rules.phases[line.phase_index()];
        let mut grades = Vec::new();
        for (entrant, results) in
            self.entrants.iter().zip(self.results_by_entrant(line.phase_index()))
        {
            let estimate = match line.threshold() {
                _ if entrant.bot().is_some() || entrant.status == Status::Disqualified => None,
                Some(threshold) => results.decide(threshold, phase).map(|(estimate, _)| estimate),
                None => results.estimate(),
            };
            let credit = line.mean.zip(estimate).map_or(0.0, |(goal, one)| goal.credit(one.mean));
            let is_close =
                line.threshold().zip(estimate).is_some_and(|(mark, one)| one.spans(mark));
            grades.push(LineGrade {
                points: rounded(credit * line.points),
                estimate,
                rank: None,
                is_close,
            });
        }
        if let Some(places) = line.rank {
            self.reward_places(line, places, &mut grades);
        }
        grades
    }

    /// Ranks those of `grades` that have an estimate, and gives the line's points to the first `places`.
    fn reward_places(&self, line: &GradeLine, places: usize, grades: &mut [LineGrade]) {
        let phase = line.phase_index();
        let has_played: Vec<bool> = grades.iter().map(|grade| grade.estimate.is_some()).collect();
        for (grade, rank) in grades.iter_mut().zip(self.ranks(phase..phase + 1, &has_played)) {
            grade.rank = grade.estimate.map(|_| rank);
        }
        let is_in = |grade: &LineGrade| grade.rank.is_some_and(|rank| rank <= places);
        let means_in =
            grades.iter().filter(|grade| is_in(grade)).filter_map(|grade| grade.estimate);
        let last_place = means_in.map(|estimate| estimate.mean).fold(f64::INFINITY, f64::min);
        // A knockout's places do not go by the mean.
        let is_contested = self.rules.phases[phase].format != Format::Knockout
            && grades.iter().any(|grade| grade.rank.is_some() && !is_in(grade));
        for grade in grades {
            grade.points = if is_in(grade) { rounded(line.points) } else { 0.0 };
            let has_last_place = |one: Estimate| (one.low..=one.high).contains(&last_place);
            grade.is_close = is_contested && grade.estimate.is_some_and(has_last_place);
        }
    }

    fn why_unfinished(&self) -> Option<String> {
        let owed = self.owed(0..self.rules.phases.len());
        let is_owed = |&one: &usize| owed[one] > 0 && self.entrants[one].status == Status::Active;
        let owed = self.names((0..owed.len()).filter(is_owed));
        let waiting = self.playable_waiting().count();
        if self.state != State::Finished {
            Some(format!(
                "it is {}, with {} of {} matches played",
                self.state,
                self.played,
                self.scheduled()
            ))
        } else if let Some((entrant, until)) = self.open_extensions().next() {
            Some(format!("{} may hand in until {until}", self.entrants[entrant].name))
        } else if !owed.is_empty() {
            Some(format!("matches are owed to {owed}"))
        } else if waiting > 0 || self.extra_games().is_some() {
            Some(format!("it has {} still to play; see `status`", counted(waiting.max(1), "match")))
        } else {
            None
        }
    }
}
