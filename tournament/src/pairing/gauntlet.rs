//! A gauntlet: every entrant plays the same deals against the same opponents, from every seat.

use std::ops::Range;

use crate::{EntrantId, Fixture, Purpose, TournamentState};

/// The matches of each of `field` on these deals, which are numbered from 0 in each phase.
pub(crate) fn gauntlet_fixtures(
    tournament: &TournamentState,
    phase: usize,
    field: &[EntrantId],
    deals: Range<usize>,
) -> Vec<Fixture> {
    let config = &tournament.config.phases[phase];
    let entered = |name: &String| tournament.entrants.first_that(|one| one.bot() == Some(name));
    let opponents: Vec<EntrantId> = config.opponents.iter().filter_map(entered).collect();
    let (seats, sizes) = (config.seats(), config.sizes());
    // In the roster's order, the public list of matches would show whose each alias is.
    let mut field = field.to_vec();
    if tournament.config.is_anonymous() {
        field.sort_by_key(|&entrant| &tournament.entrants[entrant].alias);
    }
    let mut fixtures = Vec::new();
    for deal in deals {
        // A size is kept until every opponent has had it.
        let size = sizes[deal / config.opponents.len() % sizes.len()];
        let others = opponents.iter().cycle().skip(deal % config.opponents.len()).take(seats - 1);
        for (&entrant, seat) in field.iter().flat_map(|one| (0..seats).map(move |seat| (one, seat)))
        {
            let mut table: Vec<EntrantId> =
                [entrant].into_iter().chain(others.clone().copied()).collect();
            table.rotate_right(seat);
            fixtures.push(Fixture {
                phase,
                // The deals that everyone plays are the rounds.
                round: deal.min(config.deals() - 1),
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

/// A make-up for latecomers: the matches that the others had, as waiting ones.
pub(crate) fn missed_gauntlet(
    tournament: &TournamentState,
    phase: usize,
    latecomers: &[EntrantId],
) -> Vec<Fixture> {
    let mut fixtures = gauntlet_fixtures(
        tournament,
        phase,
        latecomers,
        0..tournament.config.phases[phase].deals(),
    );
    for fixture in &mut fixtures {
        fixture.purpose = Purpose::MakeUp { entrant: fixture.contestants()[0] };
    }
    fixtures
}
