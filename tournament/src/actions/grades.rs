//! `override`, `manual-scores` and `confirm`: the actions that set a grade, or accept one.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use turnstone_protocol::{counted, no_such};

use super::{Entries, NOT_STARTED};
use crate::errors::{ActionError, refuse, require};
use crate::state::{Holder, ScoreChange};
use crate::{
    EntrantId, Entry, GradeLine, HeldFor, ManualScore, Override, Rubric, State, TournamentState,
    grading, rounded,
};

const LONGEST_COMMENT: usize = 10_000;
/// The most manual scores that a refusal names.
const MOST_NAMED: usize = 10;
const NO_GRADE: &str = "a baseline has no grade";

/// A manual score on one line, as the staff give it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GivenScore {
    /// A student or a team.
    pub name: String,
    /// Whether `name` means the student, where a team has the name of one of its members.
    #[serde(default)]
    pub is_member: bool,
    pub line: String,
    /// `None` removes the score.
    #[serde(deserialize_with = "Option::deserialize")]
    pub points: Option<f64>,
    /// `None` keeps the comment that the score has.
    #[serde(default)]
    pub comment: Option<String>,
}

pub(super) fn override_total(tournament: &TournamentState, name: &str, grade: Override) -> Entries {
    let (entrant, member) = tournament.entrants.find_student(name)?;
    let highest = tournament.config.rubric().highest_total();
    require!(!tournament.schedule.stages().is_empty(), "{NOT_STARTED}");
    require!(tournament.is_student(entrant), "{NO_GRADE}");
    require!(
        (0.0..=highest).contains(&grade.total),
        "a total must be a number from 0 to {highest}; to give more, set `extra_credit` in the tournament's file"
    );
    require!(!grade.reason.trim().is_empty(), "an override needs a reason, for the log");
    Ok(vec![Entry::Overridden { entrant, member, grade }])
}

/// Takes all of the manual scores or none, as one action. A score that the student has already is skipped.
/// A sheet may be older than the scores that are stored, so it changes a valid one only if it `may_replace`.
pub(super) fn set_scores(
    tournament: &TournamentState,
    given: &[GivenScore],
    may_replace: bool,
) -> Entries {
    let rubric = tournament.config.rubric();
    let mut seen = BTreeSet::new();
    let (mut changes, mut replaced) = (Vec::new(), Vec::new());
    for given in given {
        let holder = find_holder(tournament, given)?;
        let line = find_line(&rubric, &given.line)?;
        let who = tournament.entrants.name_of(holder);
        require!(seen.insert((holder, &line.name)), "{who} has two scores for {}", line.name);
        let old = tournament.staff_grades.own_score(holder, &line.name);
        require!(
            given.points.is_some() || old.is_some(),
            "{who} has no manual score for {}, so there is none to remove",
            line.name
        );
        let comment = given.comment.as_ref().or(old.map(|old| &old.comment));
        let comment = comment.map_or("", |comment| comment.trim());
        let manual_score =
            given.points.map(|points| checked_score(who, line, points, comment)).transpose()?;
        if manual_score.as_ref() != old {
            let present = tournament.staff_grades.score_for(holder, &line.name);
            let lost =
                present.zip(manual_score.as_ref()).and_then(|(old, new)| what_is_lost(old, new));
            replaced.extend(lost.map(|lost| format!("for {}, {who} has {lost}", line.name)));
            let change =
                ScoreChange { member: holder.member, line: line.name.clone(), manual_score };
            changes.push((holder.entrant, change));
        }
    }
    require!(
        may_replace || replaced.is_empty(),
        "this sheet would change {} that the staff have already entered, so no score was saved: \
         {}{}; empty those cells, or give --replace (in the console, tick the box)",
        counted(replaced.len(), "manual score"),
        replaced[..replaced.len().min(MOST_NAMED)].join("; "),
        if replaced.len() > MOST_NAMED { "; and more" } else { "" }
    );
    Ok(Vec::from_iter((!changes.is_empty()).then_some(Entry::ManualScoresSet { changes })))
}

/// Both values in words, if a sheet's `new` score changes the points or the comment of a valid `old` one.
fn what_is_lost(old: &ManualScore, new: &ManualScore) -> Option<String> {
    let (had, given) = (&old.comment, &new.comment);
    if old.out_of != new.out_of {
        None
    } else if old.points != new.points {
        Some(format!("{} and the sheet has {}", old.points, new.points))
    } else if had.is_empty()
        || given.is_empty()
        || had.split_whitespace().eq(given.split_whitespace())
    {
        None
    } else {
        let [had, given] = [had, given].map(|comment| format!("{comment:.60}"));
        Some(format!("the comment {had:?} and the sheet has {given:?}"))
    }
}

fn find_holder(tournament: &TournamentState, given: &GivenScore) -> Result<Holder, ActionError> {
    let holder = if given.is_member {
        tournament.entrants.find_person(&given.name)?
    } else {
        let (entrant, member) = tournament.entrants.find_student(&given.name)?;
        tournament.entrants.holder(entrant, member)
    };
    require!(tournament.is_student(holder.entrant), "{NO_GRADE}");
    Ok(holder)
}

fn find_line<'a>(rubric: &'a Rubric, name: &str) -> Result<&'a GradeLine, ActionError> {
    let Some(place) = rubric.place_of(name) else {
        let names = rubric.lines.iter().map(|line| line.name.as_str());
        refuse!("{}", no_such("line of the rubric called", name, names))
    };
    Ok(&rubric.lines[place])
}

fn checked_score(
    who: &str,
    line: &GradeLine,
    points: f64,
    comment: &str,
) -> Result<ManualScore, ActionError> {
    let (name, out_of) = (&line.name, line.points);
    require!(
        (0.0..=out_of).contains(&points),
        "{who} cannot have {points} for {name}, which allows 0 to {out_of} points"
    );
    require!(
        line.is_manual() || !comment.is_empty(),
        "the points for {name} come from matches, so changing them needs a reason, for the log \
         and the feedback"
    );
    require!(
        comment.chars().count() <= LONGEST_COMMENT,
        "the comment for {who} is longer than the limit of {LONGEST_COMMENT} characters"
    );
    Ok(ManualScore { points: rounded(points), out_of, comment: comment.to_owned() })
}

pub(super) fn confirm(tournament: &TournamentState, names: &[String], all: bool) -> Entries {
    require!(
        all == names.is_empty(),
        "name the students whose grades to confirm, or ask for all, but not both"
    );
    require!(
        tournament.has_begun() && tournament.state != State::Running,
        "a grade can be confirmed only once the tournament has finished, or is paused"
    );
    let named = tournament.entrants.find_all(names)?;
    let grades = grading::grades(tournament).entrants;
    let mut entrants: Vec<(EntrantId, Vec<HeldFor>)> = Vec::new();
    let mut lacks_score = None;
    for ((entrant, _), mut grade) in tournament.entrants.students().zip(grades) {
        if !all && !named.contains(&entrant) {
            continue;
        }
        if grade.can_be_confirmed() {
            grade.doubts.retain(|cause| cause.can_be_confirmed());
            entrants.push((entrant, grade.doubts));
        } else if let Some(held) = grade.students.iter().find(|own| own.held_for.is_some()) {
            lacks_score.get_or_insert_with(|| {
                format!("{} is held, because {}", held.person.name, held.reason)
            });
        } else {
            require!(all, "{} is not held, so there is nothing to confirm", grade.name);
        }
    }
    require!(named.iter().all(|&id| tournament.is_student(id)), "{NO_GRADE}");
    if let Some(why) = lacks_score.filter(|_| !all || entrants.is_empty()) {
        refuse!("`confirm` cannot replace a manual score: {why}");
    }
    Ok(Vec::from_iter((!entrants.is_empty()).then_some(Entry::Confirmed { entrants })))
}

/// After manual scores or a confirmation: the scores that were replaced, the members to whom a team's score does
/// not apply, and how many scores are still missing.
pub(super) fn notes_on_scores(
    before: &TournamentState,
    entry: &Entry,
    after: &TournamentState,
) -> Vec<String> {
    let changes = match entry {
        Entry::ManualScoresSet { changes } => &changes[..],
        Entry::Confirmed { .. } => &[],
        _ => return Vec::new(),
    };
    let mut notes = Vec::new();
    for (entrant, ScoreChange { member, line, manual_score }) in changes {
        let holder = Holder { entrant: *entrant, member: *member };
        let old = before.staff_grades.own_score(holder, line);
        if let Some((old, new)) =
            old.zip(manual_score.as_ref()).filter(|(old, new)| old.points != new.points)
        {
            let who = before.entrants.name_of(holder);
            notes.push(format!("{who} had {} for {line}, and now has {}", old.points, new.points));
        }
        for (place, person) in after.entrants[*entrant].members.iter().enumerate() {
            let own = after.staff_grades.own_score(Holder { member: Some(place), ..holder }, line);
            if let Some(own) = own.filter(|_| member.is_none()) {
                notes.push(format!(
                    "{} keeps a personal score of {} for {line}",
                    person.name, own.points
                ));
            }
        }
    }
    let grades = grading::grades(after);
    let unscored = grades.students().filter(|(_, student)| student.needs_score).count();
    if unscored > 0 {
        notes.push(format!(
            "held until their manual scores are entered: {}",
            counted(unscored, "student")
        ));
    }
    notes
}
