//! Grades: what the rubric gives each student for the results so far.

mod doubts;
mod lines;
mod manual_scores;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use turnstone_protocol::counted;

use self::doubts::{Doubt, Doubts};
pub use self::lines::LineGrade;
use crate::config::rubric::{GradeLine, Kind, Override, rounded};
use crate::entrants::ContactColumns;
use crate::results::{self, Results, Stop};
use crate::state::{Holder, SetTotal, few_names, late};
use crate::{
    EntrantId, HeldFor, LatePenalty, MatchSummary, Person, Rubric, State, Status, TournamentState,
    Version, play,
};

/// The most students who are named for lacking a manual score. Until the staff enter the scores, that is the whole class.
const MOST_UNSCORED_NAMES: usize = 10;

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
    /// One for each line of the rubric. A member of a team may have other manual scores than the team.
    pub lines: Vec<LineGrade>,
    /// Whether the version that played was late.
    pub is_late: bool,
    /// What that costs.
    pub late_penalty: Option<LatePenalty>,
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
    /// One for each line of the rubric, with this student's own manual scores.
    pub lines: Vec<LineGrade>,
    /// `None` if the student is held, or if there is no rubric and no override.
    pub total: Option<f64>,
    /// What the total is, or would be if the student were not held.
    pub computed: Option<f64>,
    pub status: GradeStatus,
    /// The first cause for which the student is held.
    pub held_for: Option<HeldFor>,
    /// Whether a manual score is missing or outdated, even if another cause comes first.
    pub needs_score: bool,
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

display_as_in_json!(GradeStatus);

impl EntrantGrade {
    pub fn is_held(&self) -> bool {
        self.students.iter().any(|student| student.status == GradeStatus::Held)
    }

    /// Whether it is held for a cause that `confirm` can lift.
    pub fn can_be_confirmed(&self) -> bool {
        self.students.iter().any(|student| student.held_for.is_some_and(HeldFor::can_be_confirmed))
    }
}

impl Grades {
    pub fn students(&self) -> impl Iterator<Item = (&EntrantGrade, &StudentGrade)> {
        self.entrants
            .iter()
            .flat_map(|entrant| entrant.students.iter().map(move |student| (entrant, student)))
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
            let is_long = !cause.can_be_confirmed() && names.len() > MOST_UNSCORED_NAMES;
            let who = if is_long { counted(names.len(), "student") } else { names.join("; ") };
            lines.push(format!("  {}: {who}", cause.summary()));
            lines.push(format!("    to fix this, {}", cause.remedy()));
        }
        let advice = "to accept a computed grade instead, run `turnstone tournament confirm \
                      TOURNAMENT STUDENT`";
        lines.extend(
            self.entrants.iter().any(EntrantGrade::can_be_confirmed).then(|| advice.to_owned()),
        );
        lines
    }

    /// What the staff should know about the part that luck had in these grades.
    pub fn notes_on_luck(&self) -> Vec<String> {
        self.close_calls().into_iter().chain(self.unsettled_slopes()).collect()
    }

    /// A sentence for each slope on which `max_games` ended play before the points were clear.
    fn unsettled_slopes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for (index, line) in self.rubric.lines.iter().enumerate() {
            let is_unsettled = |entrant: &&EntrantGrade| {
                matches!(line.kind(), Kind::Slope(..))
                    && entrant.lines[index].stop == Some(Stop::AtLimit)
            };
            let unsettled: Vec<&EntrantGrade> = self.entrants.iter().filter(is_unsettled).collect();
            let errors = unsettled.iter().flat_map(|entrant| {
                let grade = &entrant.lines[index];
                grade.points_at_ends(line).map(|end| (end - grade.points).abs())
            });
            if let Some(error) = errors.reduce(f64::max) {
                notes.push(format!(
                    "`max_games` ended the matches early, so the grade for {:?} may be wrong by up \
                     to {} points ({}); for the next assignment, raise `max_games`",
                    line.name,
                    error.ceil(),
                    few_names(unsettled.iter().map(|entrant| &*entrant.name))
                ));
            }
        }
        notes
    }

    /// One sentence about the results that luck could have put on the other side, if there are any.
    pub fn close_calls(&self) -> Option<String> {
        let (mut by_line, mut has_fixed_games, mut has_threshold) = (Vec::new(), false, false);
        for (index, line) in self.rubric.lines.iter().enumerate() {
            let is_close = |entrant: &&EntrantGrade| {
                entrant.lines[index].is_close && !entrant.can_be_confirmed()
            };
            let close: Vec<&EntrantGrade> = self.entrants.iter().filter(is_close).collect();
            has_fixed_games |= close.iter().any(|entrant| entrant.lines[index].stop.is_none());
            if close.is_empty() {
                continue;
            }
            has_threshold |= matches!(line.kind(), Kind::Threshold(_));
            by_line.push(format!(
                "{:?} ({})",
                line.name,
                few_names(close.iter().map(|entrant| &*entrant.name))
            ));
        }
        let advice = if has_fixed_games {
            "next time leave out `games`, so that each student plays until the grade is clear"
        } else if has_threshold {
            "keep the grades, or give the threshold's `mean` a range such as [0.5, 0.9], so that \
             a small difference costs only a few points"
        } else {
            "keep the grades, or raise `rank` to reward more places"
        };
        let close = by_line.join(" and ");
        (!by_line.is_empty()).then(|| {
            format!(
                "luck may have decided {close}, so the feedback says \"a close result\"; {advice}"
            )
        })
    }
}

pub fn grades(tournament: &TournamentState) -> Grades {
    let rubric = tournament.config.rubric();
    let phases: BTreeSet<_> = rubric.lines.iter().filter_map(GradeLine::phase).collect();
    let with_results = |phase| (phase, results::results_by_entrant(tournament, phase));
    let graded: BTreeMap<_, Vec<Results>> = phases.into_iter().map(with_results).collect();
    let grade_line = |line: &GradeLine| lines::grade_line(tournament, line, &graded);
    let by_line: Vec<Vec<LineGrade>> = rubric.lines.iter().map(grade_line).collect();
    let doubts = Doubts::new(tournament, &graded);
    let matches = results::graded_matches(tournament);

    let mut entrants = Vec::new();
    for (id, _) in tournament.entrants.students() {
        let lines: Vec<_> = by_line.iter().map(|grades| grades[id].clone()).collect();
        let doubts = doubts.about(id);
        entrants.push(grade_entrant(tournament, id, &lines, &matches[id], &doubts, &rubric));
    }
    Grades {
        tournament: tournament.config.name.clone(),
        is_hosted: tournament.config.is_hosted(),
        unfinished: why_unfinished(tournament),
        rubric,
        entrants,
    }
}

/// The version whose lateness counts: the one that played last, or else the one that would play, or else the newest.
fn graded_version<'a>(
    tournament: &'a TournamentState,
    entrant: EntrantId,
    matches: &[(&MatchSummary, usize)],
) -> Option<&'a Version> {
    let programs = &tournament.programs;
    let played = matches.last().and_then(|&(outcome, seat)| outcome.seats[seat].version.as_deref());
    let hash = played.or_else(|| programs.in_play(entrant)?.0.hash());
    hash.and_then(|hash| programs.version_with(entrant, hash)).or(programs.versions(entrant).last())
}

/// `computed` has what the matches give on each line, and `doubts` are those about the program.
fn grade_entrant(
    tournament: &TournamentState,
    index: EntrantId,
    computed: &[LineGrade],
    matches: &[(&MatchSummary, usize)],
    doubts: &[Doubt],
    rubric: &Rubric,
) -> EntrantGrade {
    let entrant = &tournament.entrants[index];
    let version = graded_version(tournament, index, matches);
    let late_penalty = version.and_then(|version| late::penalty_of(tournament, index, version));
    let kept_share = 1.0 - LatePenalty::percent_of(late_penalty) / 100.0;

    let mut causes: Vec<HeldFor> = doubts.iter().map(|doubt| doubt.cause).collect();
    let version_count = tournament.programs.versions(index).len();
    let mut students = Vec::new();
    for (place, person) in entrant.people().into_iter().enumerate() {
        let holder = tournament.entrants.holder(index, Some(place));
        let lines = manual_scores::scored_lines(tournament, rubric, holder, computed);
        let earned = lines.iter().map(|line| line.points).sum::<f64>() * kept_share;
        let earned = (!lines.is_empty()).then_some(rounded(earned));
        let set = tournament.staff_grades.total_of(index, place);
        let own_doubts = match set {
            Some(set) => Vec::from_iter(doubt_about_override(tournament, set, rubric)),
            None => doubts_about_lines(tournament, index, rubric, &lines, doubts),
        };
        causes.extend(own_doubts.iter().map(|doubt| doubt.cause));
        let held = own_doubts
            .iter()
            .find(|doubt| !tournament.staff_grades.is_confirmed(index, doubt.cause, version_count));
        let (status, reason) = match (held, set) {
            (Some(doubt), _) => (GradeStatus::Held, doubt.reason()),
            (None, Some(set)) => {
                (GradeStatus::Graded, format!("the staff set the total: {}", set.grade.reason))
            }
            (None, None) => {
                status_of_computed_grade(tournament, index, &own_doubts, earned, late_penalty)
            }
        };
        let computed = set.map(|set| rounded(set.grade.total)).or(earned);
        students.push(StudentGrade {
            ids: entrant.ids_and_emails(&person).0,
            person,
            contact: entrant.contact.clone(),
            lines,
            total: computed.filter(|_| held.is_none()),
            computed,
            status,
            held_for: held.map(|doubt| doubt.cause),
            needs_score: own_doubts.iter().any(|doubt| !doubt.cause.can_be_confirmed()),
            finding: held.map_or_else(|| reason.clone(), Doubt::finding),
            reason,
            overridden: set.map(|set| set.grade.clone()),
        });
    }
    causes.sort_unstable();
    causes.dedup();
    EntrantGrade {
        name: entrant.name.clone(),
        lines: manual_scores::scored_lines(tournament, rubric, Holder::whole(index), computed),
        is_late: version.is_some_and(|version| late::is_late(tournament, index, version)),
        late_penalty,
        doubts: causes,
        is_disqualified: entrant.status == Status::Disqualified,
        students,
        matches: matches.iter().map(|&(played, seat)| (played.match_id.clone(), seat)).collect(),
    }
}

/// The doubts about a student whose total is the sum of these `lines`.
fn doubts_about_lines(
    tournament: &TournamentState,
    entrant: EntrantId,
    rubric: &Rubric,
    lines: &[LineGrade],
    about_program: &[Doubt],
) -> Vec<Doubt> {
    let mut doubts = Vec::new();
    if !manual_scores::replace_all_results(rubric, lines) {
        doubts.extend_from_slice(about_program);
    }
    let needs_scores = match tournament.entrants[entrant].status {
        Status::Active => true,
        Status::Withdrawn => !has_no_submission(tournament, entrant),
        Status::Disqualified => false,
    };
    if needs_scores {
        doubts.extend(manual_scores::doubts_about_scores(rubric, lines));
    }
    doubts
}

/// The status and the reason of a student who is not held, and whose total is not overridden.
fn status_of_computed_grade(
    tournament: &TournamentState,
    entrant: EntrantId,
    doubts: &[Doubt],
    earned: Option<f64>,
    penalty: Option<LatePenalty>,
) -> (GradeStatus, String) {
    let reason = if let Some(doubt) = doubts.first() {
        format!("the staff confirmed this grade, although {}", doubt.cause.summary())
    } else if tournament.entrants[entrant].status == Status::Disqualified {
        "disqualified".to_owned()
    } else if !has_no_submission(tournament, entrant) {
        penalty.map(|penalty| penalty.to_string()).unwrap_or_default()
    } else if earned > Some(0.0) {
        "no program was submitted, so the total has only the manual scores".to_owned()
    } else {
        return (GradeStatus::Missing, "nothing was submitted".to_owned());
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
    let is_disqualified = tournament.entrants[set.holder.entrant].status == Status::Disqualified;
    let facts = if total > highest {
        format!("the total is {total}, and the maximum is {highest}")
    } else if is_disqualified && !set.was_disqualified && total > 0.0 {
        format!("the total is {total}, and the student was disqualified afterwards")
    } else {
        format!("the total is {total}, and {} afterwards", set.doubt?)
    };
    Some(Doubt::new(HeldFor::DoubtfulOverride, facts))
}

fn why_unfinished(tournament: &TournamentState) -> Option<String> {
    let owed = results::owed(tournament, None);
    // One whose late version cannot play is held, and the class need not wait.
    let is_owed = |&id: &EntrantId| {
        owed[id] > 0 && tournament.is_active(id) && !play::has_unplayed_version(tournament, id)
    };
    let owed = tournament.entrants.names(tournament.entrants.ids().filter(is_owed));
    let waiting = tournament.playable_waiting().count();
    if tournament.state != State::Finished {
        let (played, scheduled) = (tournament.schedule.played(), play::scheduled(tournament));
        let at_least = if play::is_open_ended(tournament) { "at least " } else { "" };
        Some(format!(
            "the tournament is {}, with {played} of {at_least}{scheduled} matches played",
            tournament.state
        ))
    } else if let Some((entrant, until)) = tournament.open_extensions().next() {
        Some(format!("{} may submit until {until}", tournament.entrants[entrant].name))
    } else if !owed.is_empty() {
        Some(format!("make-up matches are still owed to {owed}"))
    } else if waiting > 0 || play::needs_extra_games(tournament) {
        Some(format!(
            "the tournament has {} still to play; see `status`",
            counted(waiting.max(1), "match")
        ))
    } else {
        None
    }
}
