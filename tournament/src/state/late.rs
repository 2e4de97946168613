//! How late a version is, and what that costs.

use crate::{
    Due, EntrantId, LatePenalty, ReceivedSubmission, SubmitTime, TournamentState, Version,
};

/// The class's `due`, or the end of the entrant's extension if that is later.
pub(crate) fn due_of(tournament: &TournamentState, entrant: EntrantId) -> Option<Due> {
    let due = tournament.config.due?;
    let extension = tournament.programs.extensions().get(&entrant);
    Some(extension.map_or(due, |extension| due.extended_to(extension.until)))
}

/// A version that is only marked late counts as one day late.
fn days_late(tournament: &TournamentState, entrant: EntrantId, version: &Version) -> u64 {
    let by_time = due_of(tournament, entrant).zip(version.submitted());
    let days = by_time.map_or(0, |(due, time)| due.days_missed_by(time));
    days.max(version.submission.is_late.into())
}

/// Whether a version is marked late, or was made after its author's `due`.
pub fn is_late(tournament: &TournamentState, entrant: EntrantId, version: &Version) -> bool {
    days_late(tournament, entrant, version) > 0
}

/// What the entrant loses if the files of this version are graded. Files that came more than once go by their first time.
pub(crate) fn penalty_of(
    tournament: &TournamentState,
    entrant: EntrantId,
    version: &Version,
) -> Option<LatePenalty> {
    let first = version.hash().and_then(|hash| tournament.programs.version_with(entrant, hash));
    let days = days_late(tournament, entrant, first.unwrap_or(version));
    tournament.config.rubric().late_penalty(days)
}

/// The entrant's present version, if its lateness costs anything. Of files that came more than once, it is the one whose time counts.
pub(crate) fn penalised_version(
    tournament: &TournamentState,
    entrant: EntrantId,
) -> Option<&Version> {
    let programs = &tournament.programs;
    let in_play = programs.in_play(entrant).map(|(version, _)| version);
    let present =
        programs.awaited_build(entrant).or(in_play).or(programs.versions(entrant).last())?;
    penalty_of(tournament, entrant, present)?;
    present.hash().map_or(Some(present), |hash| programs.version_with(entrant, hash))
}

/// How late the staff have made a submission that they import, worded for the end of its line in the log.
pub(super) fn describe(tournament: &TournamentState, submission: &ReceivedSubmission) -> String {
    match (submission.is_late, submission.submitted) {
        (true, _) => ", marked late".to_owned(),
        (false, Some(time)) => format!(", as made at {time}"),
        _ if tournament.config.rubric().has_late_penalty() => ", as on time".to_owned(),
        _ => String::new(),
    }
}

/// What the entrant would lose by new files that came at this time.
pub(crate) fn penalty_at(
    tournament: &TournamentState,
    entrant: EntrantId,
    now_ms: u64,
) -> Option<LatePenalty> {
    let days = due_of(tournament, entrant)?.days_missed_by(SubmitTime::Utc(now_ms));
    tournament.config.rubric().late_penalty(days)
}
