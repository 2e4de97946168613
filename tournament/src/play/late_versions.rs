//! A version that comes under an extension or an appeal counts for its author alone.
//!
//! The class keeps meeting the version that it would have met anyway. Once the tournament has
//! finished, the late version plays its author's matches again, and any phase that its author missed.

use std::collections::BTreeMap;

use rand::Rng;

use super::releases::check_same_release;
use crate::errors::{ActionError, require};
use crate::pairing::{self, league, number_deals};
use crate::programs::Origin;
use crate::{
    EntrantId, Entry, Fixture, Format, PhaseId, Purpose, Stage, State, Status, TournamentState,
    Version, results,
};
use crate::{FixtureId, MatchSummary};

/// Whether a version came or was built again after graded play began, or under an extension, unless the class's own
/// deadline has since been moved past it.
fn came_late(tournament: &TournamentState, version: &Version) -> bool {
    let began = tournament.schedule.start_of(tournament.config.first_graded_phase());
    let is_extended = version.origin == Origin::Upload { is_extended: true };
    let deadline = tournament.config.upload_terms().filter(|_| is_extended);
    began.is_some_and(|began| tournament.programs.ready_since(version) > began)
        || deadline.is_some_and(|terms| terms.until.has_passed(version.received_ms))
}

/// The version that an entrant's classmates meet: the best of those that did not come late.
pub(crate) fn class_version(tournament: &TournamentState, entrant: EntrantId) -> Option<&Version> {
    let versions = tournament.programs.versions(entrant).iter();
    tournament.programs.best_of(versions.filter(|version| !came_late(tournament, version)))
}

/// Whether an entrant may be scheduled in `phase` for matches that count for others too.
pub(crate) fn may_meet_class(
    tournament: &TournamentState,
    entrant: EntrantId,
    phase: PhaseId,
) -> bool {
    let awaited = tournament.programs.awaited_build(entrant);
    tournament.may_play(entrant, phase)
        && (tournament.programs.versions(entrant).is_empty()
            || class_version(tournament, entrant).is_some()
            || awaited.is_some_and(|version| !came_late(tournament, version)))
}

/// The version with which an entrant takes its seat in a fixture.
pub fn version_for<'a>(
    tournament: &'a TournamentState,
    fixture: &Fixture,
    entrant: EntrantId,
) -> Option<&'a Version> {
    let newest = tournament.programs.in_play(entrant).map(|(version, _)| version);
    let chosen = match fixture.extends() {
        _ if fixture.only_for() != Some(entrant) => class_version(tournament, entrant),
        // Extra games add to a score, so the version that earned it plays them.
        Some(scored) => tournament.schedule.result(scored).and_then(|outcome| {
            let seat = tournament.schedule[scored].seat_of(entrant)?;
            tournament.programs.version_with(entrant, outcome.seats[seat].version.as_deref()?)
        }),
        None => newest,
    };
    chosen.or(newest)
}

/// Whether the entrant's version in play, or one that may yet be, came late and has yet to earn its
/// whole score. Files that have earned all of it get no second try, however they came back.
pub fn has_unplayed_version(tournament: &TournamentState, entrant: EntrantId) -> bool {
    let in_play = tournament.programs.in_play(entrant).map(|(version, _)| version);
    let newest = tournament.programs.awaited_build(entrant).or(in_play);
    newest.is_some_and(|version| {
        came_late(tournament, version) && !is_scored_by(tournament, entrant, version)
    })
}

/// Whether the entrant has a score, and this version has played all of it, a knockout's matches aside.
fn is_scored_by(tournament: &TournamentState, entrant: EntrantId, version: &Version) -> bool {
    let mut score = appealable(tournament, entrant).peekable();
    score.peek().is_some()
        && score.all(|(_, outcome, seat)| outcome.seats[seat].version.as_deref() == version.hash())
}

/// The results in an entrant's score, a knockout's aside, each with the entrant's seat.
fn appealable(
    tournament: &TournamentState,
    entrant: EntrantId,
) -> impl Iterator<Item = (FixtureId, &MatchSummary, usize)> {
    let format_of = |id: FixtureId| tournament.config.phases[tournament.schedule[id].phase].format;
    tournament.schedule.score_of(entrant).filter(move |&(id, ..)| format_of(id) != Format::Knockout)
}

/// The entry that schedules the matches of the next late version, if one is due.
pub fn late_version_matches(tournament: &TournamentState, rng: &mut dyn Rng) -> Option<Entry> {
    if tournament.state != State::Finished || tournament.is_purged {
        return None;
    }
    let mut due = tournament.programs.authors().filter(|&id| is_due_to_play(tournament, id));
    // If its matches cannot be played, the entrant is held, and the reason says why.
    due.find_map(|entrant| {
        let mut stages = appeal_stages(tournament, entrant, rng).ok()?;
        for (stage, _) in &mut stages {
            stage.for_version = Some(tournament.programs.versions(entrant).len());
        }
        let reason = "it has a new version, which counts for it alone".to_owned();
        let entry = Entry::MadeUp { stages, replaced: Vec::new(), reason };
        check_same_release(tournament, &entry).is_ok().then_some(entry)
    })
}

fn is_due_to_play(tournament: &TournamentState, entrant: EntrantId) -> bool {
    let versions = Some(tournament.programs.versions(entrant).len());
    tournament.is_active(entrant)
        && tournament.is_student(entrant)
        && tournament.programs.awaited_build(entrant).is_none()
        // Otherwise a student could upload again and again, until the deals were kind.
        && tournament.open_extensions().all(|(extended, _)| extended != entrant)
        && tournament.schedule.stages().iter().all(|stage| stage.for_version != versions || stage.field != [entrant])
        && tournament.schedule.own_waiting(entrant) == 0
        && has_unplayed_version(tournament, entrant)
}

/// All of an entrant's matches again, a knockout's aside, for its own score alone. In a league that it
/// missed, it gets a make-up.
pub(crate) fn appeal_stages(
    tournament: &TournamentState,
    entrant: EntrantId,
    rng: &mut dyn Rng,
) -> Result<Vec<(Stage, Vec<Fixture>)>, ActionError> {
    let mut by_phase: BTreeMap<PhaseId, Vec<Fixture>> = BTreeMap::new();
    for (phase, first) in results::open_leagues(tournament) {
        if !tournament.in_phase(phase)[entrant] && tournament.may_play(entrant, phase) {
            if tournament.config.phases[phase].plays_alone() {
                by_phase.insert(phase, pairing::missed_gauntlet(tournament, phase, &[entrant]));
                continue;
            }
            let able = with_possible_opponents(tournament, entrant, phase);
            let stage = Stage { field: vec![entrant], ..first.clone() };
            let added = by_phase.values().map(Vec::len).sum();
            by_phase.insert(phase, missed_league(tournament, &stage, &able, added, rng)?);
        }
    }
    for (id, ..) in appealable(tournament, entrant) {
        let fixture = &tournament.schedule[id];
        let purpose = Purpose::Appeal { entrant, replaces: fixture.replaces().unwrap_or(id) };
        let again = without_disqualified(tournament, fixture, entrant, rng);
        by_phase.entry(fixture.phase).or_default().push(Fixture { purpose, ..again });
    }
    require!(
        !by_phase.is_empty(),
        "{} has no match to play again; that is not possible for ladder matches, or for knockout \
         matches, because other students' places depend on them",
        tournament.entrants[entrant].name
    );
    let stage = |phase| Stage { phase, field: vec![entrant], ..Stage::default() };
    Ok(by_phase.into_iter().map(|(phase, fixtures)| (stage(phase), fixtures)).collect())
}

/// The entrant and all whom it may meet in a league, in order.
fn with_possible_opponents(
    tournament: &TournamentState,
    entrant: EntrantId,
    phase: PhaseId,
) -> Vec<EntrantId> {
    let is_in = tournament.in_phase(phase);
    let is_open = tournament.config.phases[phase].top.is_none();
    let is_opponent = |id| (is_open || is_in[id]) && may_meet_class(tournament, id, phase);
    tournament.entrants.ids().filter(|&id| id == entrant || is_opponent(id)).collect()
}

/// A league's match against a disqualified opponent would not count, so it gets another opponent, if there is one.
fn without_disqualified(
    tournament: &TournamentState,
    fixture: &Fixture,
    entrant: EntrantId,
    rng: &mut dyn Rng,
) -> Fixture {
    let is_disqualified = |&id: &EntrantId| tournament.entrants[id].status == Status::Disqualified;
    if !tournament.config.phases[fixture.phase].plays_alone()
        && fixture.seats.iter().any(is_disqualified)
    {
        let able = with_possible_opponents(tournament, entrant, fixture.phase);
        if able.len() >= fixture.seats.len() {
            return league::redraw([fixture].into_iter(), &able, rng).remove(0);
        }
    }
    fixture.clone()
}

/// A league's matches for the field of a make-up `stage`, against the `able`. `added` is how many
/// fixtures come before them in the same entry.
pub(crate) fn missed_league(
    tournament: &TournamentState,
    stage: &Stage,
    able: &[EntrantId],
    added: usize,
    rng: &mut dyn Rng,
) -> Result<Vec<Fixture>, ActionError> {
    let config = &tournament.config.phases[stage.phase];
    let (needed, count) = (config.seats(), able.len());
    require!(count >= needed, "a match needs {needed} entrants, and there are {count}");
    let (games, is_hosted) =
        (results::league_games(tournament, stage), tournament.config.is_hosted());
    let mut fixtures = league::make_up(config, stage, able, games, is_hosted, rng);
    if is_hosted {
        number_deals(&mut fixtures, tournament.schedule.fixtures().len() + added);
    }
    Ok(fixtures)
}
