//! What each match is played with: its deal and its opening, and in a hosted tournament the job for a worker.

use std::collections::BTreeSet;

use serde_json::Value;
use sha2::{Digest, Sha256};
use turnstone_games::{Games, ParamError, Seat};
use turnstone_protocol::positions::TestPosition;
use turnstone_protocol::work::{BuildJob, MatchJob, Program, SeatJob, SeatPlayer, TrialGame};
use turnstone_protocol::{Tag, Terms};

use super::has_rounds_to_come;
use super::late_versions::version_for;
use crate::{
    EntrantId, Fixture, FixtureId, Format, Phase, PhaseId, State, TournamentState, Version,
};

/// The versions that are yet to be built, each with an entrant that submitted it, in the
/// order in which they came.
pub fn awaited_builds(tournament: &TournamentState) -> impl Iterator<Item = (EntrantId, &str)> {
    let entrants = tournament.programs.authors();
    let active = entrants.filter(|&entrant| tournament.is_active(entrant));
    let mut awaited: Vec<(EntrantId, &Version)> = active
        .filter_map(|entrant| Some((entrant, tournament.programs.awaited_build(entrant)?)))
        .collect();
    awaited.sort_by_key(|(_, version)| version.added);
    awaited.into_iter().filter_map(|(entrant, version)| Some((entrant, version.hash()?)))
}

pub fn build_job(
    tournament: &TournamentState,
    version: &str,
    games: &Games,
) -> Result<BuildJob, ParamError> {
    let hosted = tournament.config.hosted.clone().unwrap_or_default();
    let mut trials: Vec<TrialGame> = Vec::new();
    let mut position_trial = None;
    for phase in &tournament.config.phases {
        let mut terms = hosted_terms(tournament, phase, phase.usual_terms(games)?);
        // A trial needs to know only that the program will meet an opening.
        terms.opening += usize::from(phase.openings.is_some());
        let game = TrialGame { terms, env: phase.env.clone() };
        if phase.positions.is_some() {
            position_trial.get_or_insert_with(|| game.clone());
        }
        if !trials.contains(&game) {
            trials.push(game);
        }
    }
    let mut limits = hosted.limits();
    // The staff's references may call the built-in agents.
    limits.allow_built_in |= tournament.entrants.with_ids().any(|(id, entrant)| {
        entrant.bot().is_some() && tournament.programs.version_with(id, version).is_some()
    });
    Ok(BuildJob {
        version: version.to_owned(),
        library: tournament.programs.library().cloned(),
        defaults: hosted.agent_defaults(),
        limits,
        tools: tournament.tools(),
        trials,
        position_trial,
        rules: tournament.config.stored_rules().cloned().collect(),
    })
}

/// A phase's terms as a worker plays them, with no grace for a network unless the phase gives it.
pub(crate) fn hosted_terms(tournament: &TournamentState, phase: &Phase, mut terms: Terms) -> Terms {
    let grace_ms = phase.grace_ms.or(tournament.hosted_grace_ms);
    terms.limits.grace_ms = grace_ms.unwrap_or(terms.limits.grace_ms);
    terms
}

/// Whether a fixture must not start yet, since one of its programs is being built or is flagged.
pub fn is_held(tournament: &TournamentState, fixture: FixtureId) -> bool {
    tournament.schedule[fixture].seats.iter().any(|&entrant| {
        tournament.is_active(entrant)
            && (tournament.programs.awaited_build(entrant).is_some()
                || tournament.programs.flagged().contains_key(&entrant))
    })
}

pub fn match_job(
    tournament: &TournamentState,
    number: FixtureId,
    match_id: String,
    games: &Games,
) -> Result<MatchJob, ParamError> {
    let fixture = &tournament.schedule[number];
    let config = &tournament.config.phases[fixture.phase];
    let mut tag = Tag { fixture: number.0, phase: fixture.phase.0, ..Tag::default() };
    let position = position_of(tournament, number);
    let mut seats = Vec::new();
    for (seat, &index) in Seat::all(fixture.seats.len()).zip(&fixture.seats) {
        let mut job = seat_job(tournament, config, index, version_for(tournament, fixture, index));
        // One that has been taken out still plays as the opponent in another's appeal.
        if !tournament.is_active(index) && fixture.counts_for(index) {
            job.player = SeatPlayer::Absent;
        }
        if position.is_some_and(|position| position.seat != seat) {
            job.player = SeatPlayer::Bystander;
        }
        tag.absent.extend(matches!(job.player, SeatPlayer::Absent).then_some(seat));
        seats.push(job);
    }
    let terms = hosted_terms(tournament, config, config.terms(games, fixture.size, seats.len())?);
    Ok(MatchJob {
        match_id,
        tournament: tournament.config.name.clone(),
        tag,
        first_moves: first_moves(tournament, number, &terms, games),
        position: position.cloned().map(Box::new),
        terms,
        rules: config.rules_file.clone(),
        seed: seed_of(tournament, number),
        seats,
        limits: tournament.config.limits(),
        tools: tournament.tools(),
    })
}

/// The test position of a fixture, if its phase has those.
pub(crate) fn position_of(
    tournament: &TournamentState,
    number: FixtureId,
) -> Option<&TestPosition> {
    let fixture = tournament.schedule.fixtures().get(number.0)?;
    tournament.config.phases[fixture.phase].test_positions().get(fixture.deal?)
}

/// An entrant's seat, which is filled by this `version`, or else by a built-in agent.
pub(crate) fn seat_job(
    tournament: &TournamentState,
    phase: &Phase,
    entrant: EntrantId,
    version: Option<&Version>,
) -> SeatJob {
    let version = version.filter(|_| !tournament.entrants[entrant].is_purged);
    let built = version.and_then(|own| Some((own.hash()?, tournament.programs.program_of(own)?)));
    let player = match (built, tournament.entrants[entrant].bot()) {
        (Some((hash, program)), _) => SeatPlayer::Program {
            version: hash.to_owned(),
            language: version.map_or("", |own| tournament.programs.language_of(own)).to_owned(),
            program: Program { env: phase.env.clone(), ..program.clone() },
        },
        (None, Some(name)) => SeatPlayer::BuiltIn { name: name.to_owned(), nodes: phase.nodes() },
        (None, None) => SeatPlayer::Absent,
    };
    SeatJob { name: tournament.entrants[entrant].alias.clone(), player }
}

fn secret_of(tournament: &TournamentState, phase: PhaseId) -> &str {
    let mut stages = tournament.schedule.stages_of(phase);
    stages.find_map(|stage| stage.secret.as_deref()).unwrap_or_default()
}

/// Fixtures with one `deal` have one seed, which comes from the phase's secret. A version that
/// came after the phase began changes it, since its author may have seen the deal.
fn seed_of(tournament: &TournamentState, number: FixtureId) -> [u8; 32] {
    let fixture = &tournament.schedule[number];

    let began = tournament.schedule.start_of(fixture.phase).unwrap_or(0);
    let newer_version = |&entrant: &EntrantId| {
        let hash = version_for(tournament, fixture, entrant)?.hash()?;
        let first =
            tournament.programs.versions(entrant).iter().find(|own| own.hash() == Some(hash))?;
        (first.added > began).then_some(hash)
    };
    let mut seed = Sha256::new();
    seed.update(secret_of(tournament, fixture.phase));
    seed.update(format!(" {} {} ", fixture.phase.0, fixture.deal.unwrap_or(number.0)));
    for hash in fixture.seats.iter().filter_map(newer_version).collect::<BTreeSet<_>>() {
        seed.update(hash);
    }
    seed.finalize().into()
}

/// Whether a phase's records are for the staff alone, because its deals are still in use.
pub fn is_sealed(tournament: &TournamentState, phase: PhaseId) -> bool {
    tournament.config.is_hosted()
        && tournament.schedule.phase() == Some(phase)
        && (tournament.schedule.pending() > 0
            || has_rounds_to_come(tournament)
            || (tournament.is_adaptive(phase) && tournament.state != State::Finished)
            || tournament.schedule.waiting_fixtures().any(Fixture::is_extra))
}

/// The moves that a fixture's match begins with. Matches that differ only in their seating have the same.
pub fn first_moves(
    tournament: &TournamentState,
    number: FixtureId,
    terms: &Terms,
    games: &Games,
) -> Vec<Value> {
    let fixture = &tournament.schedule[number];
    let phase = &tournament.config.phases[fixture.phase];
    let Some(openings) = &phase.openings else { return Vec::new() };

    let draw = |what: String| {
        let secret = secret_of(tournament, fixture.phase);
        let hash = Sha256::digest(format!("{} {secret} {what}", tournament.config.name));
        usize::from(u16::from_le_bytes([hash[0], hash[1]]))
    };
    // A gauntlet and a table each go through the lines in order, from a drawn start, so that
    // deterministic programs play no game twice before they must.
    let index = match fixture.deal.filter(|_| phase.format == Format::Gauntlet) {
        Some(deal) => draw(String::new()) + deal / phase.opponents.len(),
        None => {
            let mut table: Vec<usize> = fixture.seats.iter().map(|entrant| entrant.0).collect();
            table.sort_unstable();
            let earlier = tournament.schedule.fixtures()[..number.0]
                .iter()
                .filter(|other| other.phase == fixture.phase && other.seats == fixture.seats);
            draw(format!("{table:?}")) + earlier.count()
        }
    };
    openings.moves(index, terms, games)
}
