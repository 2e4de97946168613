//! What play reveals: how well each opponent plays, and where each unseen tile is likely to be.
//!
//! Each move is evidence, weighed by Bayes' rule. A skilled seat seldom plays a move that is much worse
//! than another in its hand, so such a move says that it is careless, or that it has nothing better.

use turnstone_sdk::tsuro::MAX_SEATS;

use super::move_list::MoveList;
use super::search::Odds;
use crate::tsuro::fast::{KINDS, Kind, OrientedTile};
use crate::tsuro::position::Position;

/// The pile's index in [`Beliefs::odds`], after the seats' hands.
const PILE: usize = MAX_SEATS;
/// The chance that a seat is skilled, before it has moved.
const PRIOR_SKILL: f32 = 0.7;
/// How often a skilled seat seems to move at random, as it may see things otherwise than the network does.
const RANDOM_MOVE_RATE: f32 = 0.15;
/// A move that is better by this much, in log-odds of winning, is e times as likely from a skilled seat.
const TEMPERATURE: f32 = 0.2;

pub(super) struct Beliefs {
    /// For each seat, the chance that it plays to win, and not at random among its safe moves.
    pub(super) skill: [f32; MAX_SEATS],
    /// For each hand and the pile, how much likelier than usual a hidden tile there is to be of each kind.
    odds: [[f32; KINDS]; MAX_SEATS + 1],
}

/// The relative likelihood that a tile or a move is played, by a skilled seat and by a careless one.
#[derive(Clone, Copy, Default)]
struct MoveLikelihood {
    skilled: f32,
    careless: f32,
}

impl Beliefs {
    pub(super) fn new() -> Self {
        Self { skill: [PRIOR_SKILL; MAX_SEATS], odds: [[1.0; KINDS]; MAX_SEATS + 1] }
    }

    /// The odds for a search by `me`, whose own hidden tiles will come from the pile.
    pub(super) fn odds(&self, position: &Position) -> Odds {
        let round = &position.state.round;
        let mut odds = self.odds;
        // A tile is in just one place, so what is unlikely in the hands is likely in the pile.
        let mut tiles: [f32; MAX_SEATS + 1] = [round.pile() as f32; MAX_SEATS + 1];
        for (seat, count) in tiles[..MAX_SEATS].iter_mut().enumerate() {
            *count = position.hidden(seat) as f32;
        }
        for _ in 0..4 {
            for place in &mut odds {
                normalise(place, position);
            }
            for kind in position.state.unseen.iter().map(Kind::index) {
                let total: f32 =
                    odds.iter().zip(tiles).map(|(place, tiles)| place[kind] * tiles).sum();
                for place in &mut odds {
                    place[kind] /= total;
                }
            }
        }
        std::array::from_fn(|seat| odds[if seat == position.me { PILE } else { seat }])
    }

    /// Learns from the mover's choice of `oriented`. `list` has every move that it might have made.
    pub(super) fn weigh(&mut self, position: &Position, list: &MoveList, oriented: &OrientedTile) {
        let (likelihoods, made) = likelihoods(list, oriented);
        let skill = &mut self.skill[list.mover];
        let odds = &mut self.odds[list.mover];
        // Each of the two places in the rest of its hand: a kind, the prior weight, and the likelihood.
        let rest = |kind: Kind| {
            let copies = position.copies(kind) - usize::from(kind == oriented.kind);
            (kind.index(), copies as f32 * odds[kind.index()], likelihoods[kind.index()])
        };
        let tiles: Vec<_> =
            position.state.unseen.iter().map(rest).filter(|tile| tile.1 > 0.0).collect();
        let place = |nth| {
            if list.hidden > nth {
                tiles.clone()
            } else {
                vec![(KINDS, 1.0, MoveLikelihood::default())]
            }
        };
        let (firsts, seconds) = (place(1), place(2));
        let played = likelihoods[oriented.kind.index()];
        let (mut if_skilled, mut if_careless) = (0.0, 0.0);
        let mut evidence = [0.0; KINDS + 1];
        for &(kind, weight, first) in &firsts {
            for &(_, other_weight, second) in &seconds {
                let skilled = made.skilled / (played.skilled + first.skilled + second.skilled);
                let careless = made.careless / (played.careless + first.careless + second.careless);
                let skilled = (1.0 - RANDOM_MOVE_RATE) * skilled + RANDOM_MOVE_RATE * careless;
                if_skilled += weight * other_weight * skilled;
                if_careless += weight * other_weight * careless;
                evidence[kind] += other_weight * (*skill * skilled + (1.0 - *skill) * careless);
            }
        }
        *skill = (*skill * if_skilled / (*skill * if_skilled + (1.0 - *skill) * if_careless))
            .clamp(0.02, 0.98);
        if list.hidden > 1 {
            for &(kind, ..) in &tiles {
                odds[kind] *= evidence[kind];
            }
            let mean = tiles.iter().map(|&(kind, ..)| odds[kind]).sum::<f32>() / tiles.len() as f32;
            for &(kind, ..) in &tiles {
                odds[kind] = (odds[kind] / mean).max(0.01);
            }
        }
    }

    /// Makes the move, and follows the tiles: hands go back to the pile, and new tiles come from it.
    pub(super) fn follow(&mut self, position: &mut Position, oriented: &OrientedTile) {
        let before = position.state.round;
        position.play(oriented);
        let after = position.state.round;
        let kept = |seat| before.held(seat) - usize::from(seat == before.mover());
        let mut pile = before.pile();
        for seat in before.alive.without(after.alive).iter() {
            self.odds[PILE] = mix(&self.odds[PILE], pile, &self.odds[seat], kept(seat));
            pile += kept(seat);
        }
        for seat in after.alive.iter().filter(|&seat| after.held(seat) > kept(seat)) {
            self.odds[seat] =
                mix(&self.odds[seat], kept(seat), &self.odds[PILE], after.held(seat) - kept(seat));
        }
    }
}

/// The odds for `count` tiles from one place together with `other_count` from another.
fn mix(
    odds: &[f32; KINDS],
    count: usize,
    other: &[f32; KINDS],
    other_count: usize,
) -> [f32; KINDS] {
    let part = other_count as f32 / (count + other_count).max(1) as f32;
    std::array::from_fn(|kind| odds[kind] + part * (other[kind] - odds[kind]))
}

/// Scales the odds so that they add up to 1 over the unseen tiles.
fn normalise(odds: &mut [f32; KINDS], position: &Position) {
    let weight = |kind: Kind| position.copies(kind) as f32 * odds[kind.index()];
    let total: f32 = position.state.unseen.iter().map(weight).sum();
    for kind in position.state.unseen.iter() {
        odds[kind.index()] /= total;
    }
}

/// The likelihood of each kind, and of the move that was made. A player picks a move from its hand with a
/// chance in step with the move's likelihood.
fn likelihoods(
    list: &MoveList,
    oriented: &OrientedTile,
) -> ([MoveLikelihood; KINDS], MoveLikelihood) {
    /// The likelihood of a move that loses at once, against about 1 for a good one.
    const FATAL: f32 = 1e-3;
    let logit = |share: f32| (share.clamp(0.01, 0.99) / (1.0 - share.clamp(0.01, 0.99))).ln();
    let baseline = logit(list.expectation()[list.mover]);
    let mut likelihoods = [MoveLikelihood::default(); KINDS];
    let mut made = MoveLikelihood { skilled: FATAL * FATAL, careless: FATAL };
    for scored in &list.moves {
        let gain = (logit(scored.shares[list.mover]) - baseline) / TEMPERATURE;
        let turns = 4.0 / scored.oriented.kind.orientations().len() as f32;
        let likelihood = match scored.safe {
            true => MoveLikelihood { skilled: gain.clamp(-9.0, 9.0).exp(), careless: turns },
            false => MoveLikelihood { skilled: FATAL * FATAL, careless: FATAL },
        };
        likelihoods[scored.oriented.kind.index()].skilled += likelihood.skilled;
        likelihoods[scored.oriented.kind.index()].careless += likelihood.careless;
        if scored.oriented == oriented {
            made = likelihood;
        }
    }
    (likelihoods, made)
}
