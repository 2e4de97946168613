//! A league: rounds after each of which all have played equally often.

use rand::Rng;
use rand::seq::SliceRandom;

use super::{tables, with_rotations};
use crate::config::steps::Quota;
use crate::{EntrantId, Fixture, Phase, Purpose, Stage};

/// The numbers that fix a league's size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub(crate) entrants: usize,
    pub(crate) seats: usize,
    /// The fewest matches for each entrant that fill a whole number of tables.
    pub(crate) round_games: usize,
    /// The matches for each entrant in all.
    pub(crate) games: usize,
}

impl Shape {
    /// If the league `rotates`, each deal is played from every seat.
    pub(crate) fn of(phase: &Phase, quota: Quota, entrants: usize, rotates: bool) -> Self {
        let deals = Self::of_deals(phase, quota, entrants, rotates);
        let repeats = if rotates { deals.seats } else { 1 };
        Self { round_games: deals.round_games * repeats, games: deals.games * repeats, ..deals }
    }

    /// The same league, with each deal played once.
    fn of_deals(phase: &Phase, quota: Quota, entrants: usize, rotates: bool) -> Self {
        let seats = phase.seats().min(entrants).max(1);
        let asked = if rotates { quota.games.div_ceil(seats) } else { quota.games };
        let round_games =
            (1..seats).find(|games| (entrants * games).is_multiple_of(seats)).unwrap_or(seats);
        let games = match seats {
            1 => 0,
            2 if !quota.is_adaptive || asked >= entrants => asked.next_multiple_of(entrants - 1),
            _ => asked.next_multiple_of(round_games),
        };
        Self { entrants, seats, round_games, games }
    }

    pub(crate) fn matches(self) -> usize {
        self.entrants * self.games / self.seats
    }
}

pub(crate) fn schedule(
    phase: &Phase,
    quota: Quota,
    stage: &mut Stage,
    rotates: bool,
    rng: &mut dyn Rng,
) -> Vec<Fixture> {
    let shape = Shape::of_deals(phase, quota, stage.field.len(), rotates);
    let Shape { entrants, seats, round_games, games } = shape;
    let whole = Shape::of(phase, quota, entrants, rotates);
    stage.round_games = whole.round_games;
    stage.games = quota.is_adaptive.then_some(whole.games);
    let mut field = stage.field.clone();
    field.shuffle(rng);
    let order = if seats == 2 {
        round_robin(entrants, games)
    } else {
        let is_open_ended = phase.time().is_some() || quota.is_adaptive;
        tables::assign_seats(&tables::draw(shape, is_open_ended, rng), entrants, seats)
    };
    let sizes = phase.sizes();
    let fixture = |(index, table): (usize, &[usize])| {
        // Each entrant plays once in a pass, so going by passes gives all the same sizes.
        let pass = index * seats / entrants;
        // A pair meets on one size from both seats, before it moves on.
        let cycle = pass / (entrants - 1) / if rotates { 1 } else { 2 };
        let turn = if seats == 2 { pass % (entrants - 1) + cycle } else { pass };
        let round = pass / round_games;
        let size = sizes[turn % sizes.len()];
        let seats = table.iter().map(|&place| field[place]).collect();
        Fixture { phase: stage.phase, round, size, seats, ..Fixture::default() }
    };
    let fixtures = order.chunks(seats).enumerate().map(fixture).collect();
    if rotates { with_rotations(fixtures) } else { fixtures }
}

/// Every pair, with the seats changed each time, until each entrant has `games`. If those are fewer than its
/// opponents, it meets only some. Pairs follow each other in one list.
fn round_robin(count: usize, games: usize) -> Vec<usize> {
    let (opponents, cycles) = (games.min(count - 1), games.div_ceil(count - 1));
    let mut pairs: Vec<[usize; 2]> = Vec::new();
    if count % 2 == 1 {
        // In a round, each plays first against the one `gap` ahead, and second against the one behind.
        for gap in 1..=opponents / 2 {
            let (early, late): (Vec<usize>, _) =
                (0..count).partition(|place| (place / gap).is_multiple_of(2));
            pairs.extend(early.into_iter().chain(late).map(|place| [place, (place + gap) % count]));
        }
    } else {
        // One stays, and the rest turn in a ring. Alternate tables swap seats, so each alternates too.
        let ring = count - 1;
        for round in 0..opponents {
            pairs.push(if round % 2 == 0 { [ring, round] } else { [round, ring] });
            for step in 1..count / 2 {
                let (ahead, behind) = ((round + step) % ring, (round + ring - step) % ring);
                pairs.push(if step % 2 == 0 { [behind, ahead] } else { [ahead, behind] });
            }
        }
    }
    let cycle =
        |cycle: usize| pairs.iter().flat_map(move |pair| [pair[cycle % 2], pair[1 - cycle % 2]]);
    (0..cycles).flat_map(cycle).collect()
}

/// `games` matches for each of the stage's field, against `others` in turn. They count for the latecomer alone.
pub(crate) fn make_up(
    phase: &Phase,
    stage: &Stage,
    others: &[EntrantId],
    games: usize,
    rotates: bool,
    rng: &mut dyn Rng,
) -> Vec<Fixture> {
    let count = phase.seats();
    let sizes = phase.sizes();
    let mut fixtures = Vec::new();
    for &latecomer in &stage.field {
        let pool: Vec<EntrantId> =
            others.iter().copied().filter(|&other| other != latecomer).collect();
        let mut queue: Vec<EntrantId> = Vec::new();
        for game in (0..games).step_by(if rotates { count } else { 1 }) {
            let mut seats: Vec<EntrantId> = Vec::new();
            while seats.len() < count - 1 {
                match queue.iter().position(|other| !seats.contains(other)) {
                    Some(next) => seats.push(queue.remove(next)),
                    None => {
                        queue.extend(&pool);
                        queue.shuffle(rng);
                    }
                }
            }
            seats.insert(game % count, latecomer);
            let round = game / stage.round_games;
            let size = sizes[game / count % sizes.len()];
            let (phase, purpose) = (stage.phase, Purpose::MakeUp { entrant: latecomer });
            fixtures.push(Fixture { phase, round, size, seats, purpose, ..Fixture::default() });
        }
    }
    fixtures.sort_by_key(|fixture| fixture.round);
    if rotates { with_rotations(fixtures) } else { fixtures }
}

/// Make-up matches like these, with one of the `able` in place of each opponent who is not.
/// `able` is sorted, and has enough to fill a table.
pub(crate) fn redraw<'a>(
    fixtures: impl Iterator<Item = &'a Fixture>,
    able: &[EntrantId],
    rng: &mut dyn Rng,
) -> Vec<Fixture> {
    let mut order = able.to_vec();
    order.shuffle(rng);
    let mut in_turn = order.into_iter().cycle();
    let mut redrawn: Vec<Fixture> = fixtures.cloned().collect();
    for Fixture { seats, .. } in &mut redrawn {
        for seat in 0..seats.len() {
            if able.binary_search(&seats[seat]).is_err()
                && let Some(other) = in_turn.find(|other| !seats.contains(other))
            {
                seats[seat] = other;
            }
        }
    }
    redrawn
}
