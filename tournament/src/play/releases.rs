//! Everyone in a phase meets the built-in agents of one release, since they change between releases.

use std::collections::BTreeMap;

use turnstone_protocol::RELEASE;

use crate::errors::{ActionError, refuse, require};
use crate::{Entry, Fixture, FixtureId, Format, MatchSummary, PhaseId, TournamentState};

/// The only release whose records do not name it.
const FIRST_RELEASE: &str = "turnstone 0.1.0";

/// Whether a student meets a built-in agent in this fixture, in a gauntlet or a graded league.
fn meets_built_in(tournament: &TournamentState, fixture: &Fixture) -> bool {
    let must_be_even = match tournament.config.phases[fixture.phase].format {
        Format::Gauntlet => true,
        Format::League => tournament.config.is_graded(fixture.phase),
        Format::Knockout | Format::Ladder | Format::Positions => false,
    };
    must_be_even
        && fixture.seats.iter().any(|&entrant| tournament.is_built_in(entrant))
        && fixture.seats.iter().any(|&entrant| tournament.is_student(entrant))
}

/// The release of the built-in agents that a student met in this result, if it met any.
pub(crate) fn release_met<'a>(
    tournament: &TournamentState,
    fixture: &Fixture,
    outcome: &'a MatchSummary,
) -> Option<&'a str> {
    meets_built_in(tournament, fixture)
        .then(|| outcome.built_in_release.as_deref().unwrap_or(FIRST_RELEASE))
}

/// The release that most of a phase's results met, apart from those that are to be played again.
pub(crate) fn usual_release(tournament: &TournamentState, phase: PhaseId) -> Option<&str> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for (number, fixture, outcome) in tournament.schedule.results_of(phase) {
        if let Some(release) =
            release_met(tournament, fixture, outcome).filter(|_| !tournament.schedule.waits(number))
        {
            *counts.entry(release).or_default() += 1;
        }
    }
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(release, _)| release)
}

/// The results of a phase that met another release than this one, and are not yet to be played again.
fn outdated_matches(tournament: &TournamentState, phase: PhaseId) -> Vec<(FixtureId, String)> {
    let mut matches = Vec::new();
    for (number, fixture, outcome) in tournament.schedule.results_of(phase) {
        let release = release_met(tournament, fixture, outcome);
        if release.is_some_and(|release| release != RELEASE) && !tournament.schedule.waits(number) {
            matches.push((number, outcome.match_id.clone()));
        }
    }
    matches
}

/// After an upgrade, the entry that has a phase played again, if the upgrade came in the middle of it.
pub fn replays_after_upgrade(tournament: &TournamentState) -> Option<Entry> {
    if !tournament.has_met_other_release {
        return None;
    }
    let extra_games = tournament.schedule.waiting_fixtures().filter(|extra| extra.is_extra());
    let unplayed = tournament.schedule.pending_fixtures().chain(extra_games).next()?;
    let matches = outdated_matches(tournament, unplayed.phase);
    let reason = format!("the built-in agents are now those of {RELEASE}");
    (!matches.is_empty()).then_some(Entry::ReplayOrdered { matches, reason, by_server: true })
}

/// `regrade`: has every match played again that met the built-in agents of another release.
pub(crate) fn regrade(tournament: &TournamentState) -> Result<Entry, ActionError> {
    let phases = tournament.config.phase_ids();
    let matches: Vec<_> = phases.flat_map(|phase| outdated_matches(tournament, phase)).collect();
    require!(
        !matches.is_empty(),
        "every match was played against the built-in agents of this release, so there is nothing \
         to regrade"
    );
    let reason = format!("a regrade against the built-in agents of {RELEASE}");
    Ok(Entry::ReplayOrdered { matches, reason, by_server: false })
}

/// Refuses to add matches to a phase whose other matches met the built-in agents of another release.
pub(crate) fn check_same_release(
    tournament: &TournamentState,
    entry: &Entry,
) -> Result<(), ActionError> {
    let fixtures: Vec<&Fixture> = match entry {
        Entry::MadeUp { stages, .. } => stages.iter().flat_map(|(_, own)| own).collect(),
        Entry::ReplayOrdered { matches, .. } => {
            matches.iter().map(|&(number, _)| &tournament.schedule[number]).collect()
        }
        _ => Vec::new(),
    };
    let meeting = fixtures.into_iter().filter(|fixture| meets_built_in(tournament, fixture));
    let mut phases: Vec<PhaseId> = meeting.map(|fixture| fixture.phase).collect();
    phases.dedup();
    phases.into_iter().try_for_each(|phase| check_release_of(tournament, phase))
}

/// Whether new matches need the old release, or else a regrade of all.
pub fn needs_regrade(tournament: &TournamentState) -> bool {
    check_releases(tournament).is_err()
}

pub(crate) fn check_releases(tournament: &TournamentState) -> Result<(), ActionError> {
    tournament.config.phase_ids().try_for_each(|phase| check_release_of(tournament, phase))
}

fn check_release_of(tournament: &TournamentState, phase: PhaseId) -> Result<(), ActionError> {
    match usual_release(tournament, phase) {
        Some(release) if release != RELEASE => refuse!(
            "the class played against the built-in agents of {release}, and this is {RELEASE}; \
             play these matches with the old release, or regrade all students against the new \
             agents with `tournament regrade`"
        ),
        _ => Ok(()),
    }
}
