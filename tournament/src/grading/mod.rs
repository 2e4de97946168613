//! Grades: what the rubric gives each student for the results so far.

mod doubts;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use turnstone_protocol::counted;

use self::doubts::{Doubt, Doubts};
use crate::config::rubric::{GradeLine, Override, rounded};
use crate::entrants::ContactColumns;
use crate::results::{self, Estimate, Results};
use crate::state::SetTotal;
use crate::{
    EntrantId, Format, HeldFor, MatchSummary, Person, Rubric, State, Status, SubmitTime,
    TournamentState, Version, play,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grades {
    pub tournament: String,
    pub is_hosted: bool,
    pub rubric: Rubric,
    /// Why these are not the final grades, if they are not.
    pub unfinished: Option<String>,
    /// In the roster's order, with no baseline.
    pub entrants: Vec<EntrantGrade>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntrantGrade {
    pub name: String,
    /// One for each line of the rubric.
    pub lines: Vec<LineGrade>,
    /// Whether the version that played was late.
    pub is_late: bool,
    /// Every cause for holding it, even if the staff have confirmed or set its grade since.
    pub doubts: Vec<HeldFor>,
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
    pub contact: Option<ContactColumns>,
    /// `None` if the student is held, or if there is no rubric and no override.
    pub total: Option<f64>,
    /// What the total is, or would be if the student were not held.
    pub computed: Option<f64>,
    pub status: GradeStatus,
    /// The first cause for which the student is held.
    pub held_for: Option<HeldFor>,
    /// For the staff: why it has this status, and what to do next. It may name a classmate's file.
    pub reason: String,
    /// The same without the commands, for the console, which has buttons in their place.
    pub finding: String,
    pub overridden: Option<Override>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GradeStatus {
    /// The program played, or the staff set or confirmed the grade.
    Graded,
    /// Nothing was submitted.
    Missing,
    /// A person has to look first.
    Held,
}

impl std::fmt::Display for GradeStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl EntrantGrade {
    pub fn is_held(&self) -> bool {
        self.students.iter().any(|student| student.status == GradeStatus::Held)
    }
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

    fn is_within(&self, places: usize) -> bool {
        self.rank.is_some_and(|rank| rank <= places)
    }

    /// What the entrant did, in words.
    pub fn result(&self) -> String {
        match (self.estimate, self.rank) {
            (None, None) => "no game that counts".to_owned(),
            (None, Some(rank)) => format!("place {rank}"),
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

    /// The grades with nobody held, for a student who can read the log and submit again.
    pub fn without_holds(mut self) -> Self {
        for student in self.entrants.iter_mut().flat_map(|entrant| &mut entrant.students) {
            if student.held_for.take().is_some() {
                student.status = GradeStatus::Graded;
                student.total = student.computed;
            }
        }
        self
    }

    /// The held students in a few lines, grouped by cause. It is empty if nobody is held.
    pub fn held_list(&self) -> Vec<String> {
        let mut by_cause: BTreeMap<HeldFor, Vec<&str>> = BTreeMap::new();
        for (_, student) in self.students() {
            if let Some(cause) = student.held_for {
                by_cause.entry(cause).or_default().push(&student.person.name);
            }
        }
        if by_cause.is_empty() {
            return Vec::new();
        }
        let count = by_cause.values().map(Vec::len).sum();
        let mut lines =
            vec![format!("held for review, with no grade yet: {}", counted(count, "student"))];
        for (cause, names) in by_cause {
            lines.push(format!("  {}: {}", cause.summary(), names.join("; ")));
            lines.push(format!("    to fix it, {}", cause.remedy()));
        }
        lines.push(
            "`tournament confirm NAME STUDENT...`, or --all, accepts the computed grades"
                .to_owned(),
        );
        lines
    }

    /// A line for each result that luck could have put on the other side.
    pub fn close_calls(&self) -> Vec<String> {
        let mut calls = Vec::new();
        for (index, line) in self.rubric.lines.iter().enumerate() {
            for entrant in
                self.entrants.iter().filter(|one| one.lines[index].is_close && !one.is_held())
            {
                let grade = &entrant.lines[index];
                let verdict = if grade.points > 0.0 { "gets" } else { "misses" };
                calls.push(format!(
                    "may be luck: {} {verdict} {:?}: {}",
                    entrant.name,
                    line.name,
                    grade.result()
                ));
            }
        }
        calls
    }
}

pub fn grades(tournament: &TournamentState) -> Grades {
    let rubric = tournament.config.rubric();
    let phases: BTreeSet<usize> = rubric.lines.iter().map(GradeLine::phase_index).collect();
    let graded: Vec<(usize, Vec<Results>)> = phases
        .into_iter()
        .map(|phase| (phase, results::results_by_entrant(tournament, phase)))
        .collect();
    let mut by_line = Vec::new();
    for line in &rubric.lines {
        let results = graded.iter().find(|(phase, _)| *phase == line.phase_index());
        by_line.extend(results.map(|(_, results)| grade_line(tournament, line, results)));
    }
    let doubts = Doubts::new(tournament, &graded);

    let mut entrants = Vec::new();
    for (index, matches) in tournament.entrants.ids().zip(&results::scored_matches(tournament)) {
        if tournament.entrants[index].bot().is_none() {
            let lines = by_line.iter().map(|grades| grades[index].clone()).collect();
            entrants.push(grade_entrant(
                tournament,
                index,
                lines,
                matches,
                &doubts.about(index),
                &rubric,
            ));
        }
    }
    Grades {
        tournament: tournament.config.name.clone(),
        is_hosted: tournament.config.is_hosted(),
        unfinished: why_unfinished(tournament),
        rubric,
        entrants,
    }
}

fn grade_entrant(
    tournament: &TournamentState,
    index: EntrantId,
    lines: Vec<LineGrade>,
    matches: &[(&MatchSummary, usize)],
    doubts: &[Doubt],
    rubric: &Rubric,
) -> EntrantGrade {
    let entrant = &tournament.entrants[index];
    let played = matches.last().and_then(|&(outcome, seat)| outcome.seats[seat].version.as_deref());
    let version = played.and_then(|hash| tournament.programs.version_with(index, hash));
    let is_late = version
        .or(tournament.programs.versions(index).last())
        .is_some_and(|one| is_late(tournament, index, one));
    let penalty = rubric.late_percent.filter(|_| is_late).unwrap_or(0.0);
    let earned = lines.iter().map(|line| line.points).sum::<f64>() * (1.0 - penalty / 100.0);
    let earned = (!lines.is_empty()).then_some(rounded(earned));

    let mut causes: Vec<HeldFor> = doubts.iter().map(|doubt| doubt.cause).collect();
    let version_count = tournament.programs.versions(index).len();
    let mut students = Vec::new();
    for (place, person) in entrant.people().into_iter().enumerate() {
        let set = tournament.staff_grades.total_of(index, place);
        let about_override = set.and_then(|set| doubt_about_override(tournament, set, rubric));
        causes.extend(about_override.as_ref().map(|doubt| doubt.cause));
        let own_doubts = if set.is_some() { about_override.as_slice() } else { doubts };
        let held = own_doubts
            .iter()
            .find(|doubt| !tournament.staff_grades.is_confirmed(index, doubt.cause, version_count));
        let (status, reason) = match (held, set) {
            (Some(doubt), _) => (GradeStatus::Held, doubt.reason()),
            (None, Some(set)) => {
                (GradeStatus::Graded, format!("the staff set the total: {}", set.grade.reason))
            }
            (None, None) => status_of_computed_grade(tournament, index, doubts, penalty),
        };
        let computed = set.map(|set| rounded(set.grade.total)).or(earned);
        students.push(StudentGrade {
            ids: entrant.ids_and_emails(&person).0,
            person,
            contact: entrant.contact.clone(),
            total: computed.filter(|_| held.is_none()),
            computed,
            status,
            held_for: held.map(|doubt| doubt.cause),
            finding: held.map_or_else(|| reason.clone(), Doubt::finding),
            reason,
            overridden: set.map(|set| set.grade.clone()),
        });
    }
    EntrantGrade {
        name: entrant.name.clone(),
        lines,
        is_late,
        doubts: causes,
        is_disqualified: entrant.status == Status::Disqualified,
        students,
        matches: matches.iter().map(|&(one, seat)| (one.match_id.clone(), seat)).collect(),
    }
}

/// The status and the reason of a student who is not held, and has no override.
fn status_of_computed_grade(
    tournament: &TournamentState,
    entrant: EntrantId,
    doubts: &[Doubt],
    penalty: f64,
) -> (GradeStatus, String) {
    let reason = if let Some(doubt) = doubts.first() {
        format!("the staff confirmed it, although {}", doubt.cause.summary())
    } else if tournament.entrants[entrant].status == Status::Disqualified {
        "disqualified".to_owned()
    } else if has_no_submission(tournament, entrant) {
        return (GradeStatus::Missing, "nothing was submitted".to_owned());
    } else if penalty > 0.0 {
        format!("late, so {penalty}% is taken off")
    } else {
        String::new()
    };
    (GradeStatus::Graded, reason)
}

fn has_no_submission(tournament: &TournamentState, entrant: EntrantId) -> bool {
    tournament.config.is_hosted() && tournament.programs.versions(entrant).is_empty()
}

/// What has happened since a total was set, and that whoever set it could not know.
fn doubt_about_override(
    tournament: &TournamentState,
    set: &SetTotal,
    rubric: &Rubric,
) -> Option<Doubt> {
    let (total, highest) = (set.grade.total, rubric.highest_total());
    let is_disqualified = tournament.entrants[set.entrant].status == Status::Disqualified;
    let facts = if total > highest {
        format!("it is {total}, and the most is {highest}")
    } else if is_disqualified && !set.was_disqualified && total > 0.0 {
        format!("it is {total}, and the student was disqualified afterwards")
    } else {
        return None;
    };
    Some(Doubt::new(HeldFor::DoubtfulOverride, facts))
}

/// Whether a version is marked late, or was made after `due`. An upload under an extension is in time.
pub fn is_late(tournament: &TournamentState, entrant: EntrantId, version: &Version) -> bool {
    let extension = tournament.programs.extensions().get(&entrant);
    let submitted = match extension {
        _ if !version.is_upload() => version.hand_in.submitted,
        Some(extension) if !extension.until.has_passed(version.received_ms) => None,
        _ => Some(SubmitTime::Utc(version.received_ms)),
    };
    let due = tournament.config.rubric().due;
    version.hand_in.is_late || due.zip(submitted).is_some_and(|(due, time)| due.is_missed_by(time))
}

/// Whether the entrant is a student who can earn points.
fn is_gradable(tournament: &TournamentState, entrant: EntrantId) -> bool {
    let entrant = &tournament.entrants[entrant];
    entrant.bot().is_none() && entrant.status != Status::Disqualified
}

/// What one line of the rubric gives each entrant, from their `results` in its phase.
fn grade_line(
    tournament: &TournamentState,
    line: &GradeLine,
    results: &[Results],
) -> Vec<LineGrade> {
    let phase = &tournament.config.phases[line.phase_index()];
    let mut grades = Vec::new();
    for (entrant, results) in tournament.entrants.ids().zip(results) {
        let estimate = match line.threshold() {
            _ if !is_gradable(tournament, entrant) => None,
            Some(threshold) => results.decide(threshold, phase).map(|(estimate, _)| estimate),
            None => results.estimate(),
        };
        let credit = line.mean.zip(estimate).map_or(0.0, |(goal, one)| goal.credit(one.mean));
        let is_close = line.threshold().zip(estimate).is_some_and(|(mark, one)| one.spans(mark));
        grades.push(LineGrade {
            points: rounded(credit * line.points),
            estimate,
            rank: None,
            is_close,
        });
    }
    let Some(places) = line.rank else { return grades };
    if phase.format == Format::Knockout {
        rank_by_bracket(tournament, line.phase_index(), results, &mut grades);
    } else {
        rank_by_mean(tournament, results, &mut grades);
        mark_close_places(places, &mut grades);
    }
    for grade in grades.iter_mut().filter(|grade| grade.is_within(places)) {
        grade.points = rounded(line.points);
    }
    grades
}

fn rank_by_bracket(
    tournament: &TournamentState,
    phase: usize,
    results: &[Results],
    grades: &mut [LineGrade],
) {
    let is_ranked: Vec<bool> = tournament
        .entrants
        .ids()
        .map(|one| is_gradable(tournament, one) && results[one].newest.is_some())
        .collect();
    for (entrant, rank) in
        results::ranks(tournament, phase..phase + 1, &is_ranked).into_iter().enumerate()
    {
        grades[entrant].rank = is_ranked[entrant].then_some(rank);
    }
}

/// Each student is ranked against what the classmates scored together, so an appeal takes nobody's place.
fn rank_by_mean(tournament: &TournamentState, results: &[Results], grades: &mut [LineGrade]) {
    let class_means: Vec<Option<f64>> = tournament
        .entrants
        .ids()
        .map(|entrant| results[entrant].class_mean().filter(|_| is_gradable(tournament, entrant)))
        .collect();
    let mut best_first: Vec<f64> = class_means.iter().flatten().copied().collect();
    best_first.sort_by(|one, other| other.total_cmp(one));
    for (grade, own) in grades.iter_mut().zip(class_means) {
        let Some(Estimate { mean, .. }) = grade.estimate else { continue };
        let above = best_first.partition_point(|&other| other > mean);
        grade.rank = Some(1 + above - usize::from(own.is_some_and(|own| own > mean)));
    }
}

fn why_unfinished(tournament: &TournamentState) -> Option<String> {
    let owed = results::owed(tournament, 0..tournament.config.phases.len());
    // One whose late version cannot play is held, and the class need not wait.
    let is_owed = |&one: &EntrantId| {
        owed[one] > 0
            && tournament.entrants[one].status == Status::Active
            && !play::has_unplayed_version(tournament, one)
    };
    let owed = tournament.entrants.names(tournament.entrants.ids().filter(is_owed));
    let waiting = tournament.playable_waiting().count();
    if tournament.state != State::Finished {
        Some(format!(
            "it is {}, with {} of {} matches played",
            tournament.state,
            tournament.schedule.played(),
            play::scheduled(tournament)
        ))
    } else if let Some((entrant, until)) = tournament.open_extensions().next() {
        Some(format!("{} may hand in until {until}", tournament.entrants[entrant].name))
    } else if !owed.is_empty() {
        Some(format!("matches are owed to {owed}"))
    } else if waiting > 0 || play::extra_games(tournament).is_some() {
        Some(format!("it has {} still to play; see `status`", counted(waiting.max(1), "match")))
    } else {
        None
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
            && grade.estimate.is_some_and(|one| (one.low..=one.high).contains(&last_place));
    }
}
