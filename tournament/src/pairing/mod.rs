//! Who plays whom, and in which seat.

pub(crate) mod knockout;
pub(crate) mod league;
mod tables;

use std::ops::Range;

use crate::positions::BYSTANDER;
use crate::{EntrantId, Fixture, Format, PhaseId, Purpose, TournamentState};

/// Each of these fixtures once from every seat, with the same neighbours.
fn with_rotations(fixtures: Vec<Fixture>) -> Vec<Fixture> {
    let mut all = Vec::new();
    for mut fixture in fixtures {
        for _ in 0..fixture.seats.len() {
            all.push(fixture.clone());
            fixture.seats.rotate_left(1);
        }
    }
    all
}

/// Gives each run of rotations one deal. `first` is the number that the first fixture will have,
/// and a deal has the number of its own first fixture, so that no two are the same.
pub(crate) fn number_deals(fixtures: &mut [Fixture], first: usize) {
    let mut start = 0;
    while let Some(seats) = fixtures.get(start).map(|fixture| fixture.seats.len()) {
        for fixture in fixtures[start..].iter_mut().take(seats) {
            fixture.deal = Some(first + start);
        }
        start += seats;
    }
}

/// In a gauntlet, every entrant plays the same deals against the same opponents, from every seat. These
/// are the matches of each of `field` on these deals, which are numbered from 0 in each phase.
pub(crate) fn gauntlet_fixtures(
    tournament: &TournamentState,
    phase: PhaseId,
    field: &[EntrantId],
    deals: Range<usize>,
) -> Vec<Fixture> {
    let config = &tournament.config.phases[phase];
    let entered =
        |name: &String| tournament.entrants.first_that(|entrant| entrant.bot() == Some(name));
    let opponents: Vec<EntrantId> = config.opponents.iter().filter_map(entered).collect();
    let (seats, sizes) = (config.seats(), config.sizes());
    let field = in_public_order(tournament, field);
    let first_deals = tournament.first_games(phase).div_ceil(seats);
    let mut fixtures = Vec::new();
    for deal in deals {
        // A size is kept until every opponent has had it.
        let size = sizes[deal / config.opponents.len() % sizes.len()];
        let others = opponents.iter().cycle().skip(deal % config.opponents.len()).take(seats - 1);
        for (&entrant, seat) in field.iter().flat_map(|id| (0..seats).map(move |seat| (id, seat))) {
            let mut table: Vec<EntrantId> =
                [entrant].into_iter().chain(others.clone().copied()).collect();
            table.rotate_right(seat);
            fixtures.push(Fixture {
                phase,
                // The deals that everyone plays are the rounds.
                round: deal.min(first_deals - 1),
                size,
                seats: table,
                deal: Some(deal),
                tested_seat: Some(seat),
                ..Fixture::default()
            });
        }
    }
    fixtures
}

/// A match for each of `field` in each of a phase's test positions. Its deal is that position's index.
pub(crate) fn position_fixtures(
    tournament: &TournamentState,
    phase: PhaseId,
    field: &[EntrantId],
) -> Vec<Fixture> {
    let config = &tournament.config.phases[phase];
    let bystander = tournament.entrants.first_that(|entrant| entrant.bot() == Some(BYSTANDER));
    let Some(bystander) = bystander else { return Vec::new() };
    let field = in_public_order(tournament, field);
    let mut fixtures = Vec::new();
    for (index, position) in config.test_positions().iter().enumerate() {
        for &entrant in &field {
            let mut seats = vec![bystander; config.seats()];
            seats[position.seat.index()] = entrant;
            fixtures.push(Fixture {
                phase,
                round: index,
                size: config.sizes()[0],
                seats,
                deal: Some(index),
                tested_seat: Some(position.seat.index()),
                ..Fixture::default()
            });
        }
    }
    fixtures
}

/// In the roster's order, the public list of matches would show whose each alias is.
fn in_public_order(tournament: &TournamentState, field: &[EntrantId]) -> Vec<EntrantId> {
    let mut field = field.to_vec();
    if tournament.config.is_anonymous() {
        field.sort_by_key(|&entrant| &tournament.entrants[entrant].alias);
    }
    field
}

/// A make-up for latecomers: the matches that the others had, as waiting ones.
pub(crate) fn missed_gauntlet(
    tournament: &TournamentState,
    phase: PhaseId,
    latecomers: &[EntrantId],
) -> Vec<Fixture> {
    let deals = 0..tournament.first_games(phase).div_ceil(tournament.config.phases[phase].seats());
    let mut fixtures = match tournament.config.phases[phase].format {
        Format::Positions => position_fixtures(tournament, phase, latecomers),
        _ => gauntlet_fixtures(tournament, phase, latecomers, deals),
    };
    for fixture in &mut fixtures {
        fixture.purpose = Purpose::MakeUp { entrant: fixture.contestants()[0] };
    }
    fixtures
}
