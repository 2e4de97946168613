//! What play reveals: how well each opponent plays.
//!
//! Each move is evidence, weighed by Bayes' rule. A skilled seat seldom plays a move that is much worse
//! than another in its hand, so such a move says that it is careless, or that it has nothing better.

use turnstone_sdk::tsuro::MAX_SEATS;

use super::move_list::MoveList;
use crate::tsuro::fast::{KINDS, Kind, OrientedTile};
use crate::tsuro::position::Position;

/// The chance that a seat is skilled, before it has moved.
const PRIOR_SKILL: f32 = 0.7;
/// How often a skilled seat seems to move at random, as it may see things otherwise than the network does.
const RANDOM_MOVE_RATE: f32 = 0.15;
/// A move that is better by this much, in log-odds of winning, is e times as likely from a skilled seat.
const TEMPERATURE: f32 = 0.2;

pub(super) struct Beliefs {
    /// For each seat, the chance that it plays to win, and not at random among its safe moves.
    pub(super) skill: [f32; MAX_SEATS],
}

/// The relative likelihood that a tile or a move is played, by a skilled seat and by a careless one.
#[derive(Clone, Copy, Default)]
struct MoveLikelihood {
    skilled: f32,
    careless: f32,
}

impl Beliefs {
    pub(super) fn new() -> Self {
        Self { skill: [PRIOR_SKILL; MAX_SEATS] }
    }

    /// Learns from the mover's choice of `oriented`. `list` has every move that it might have made.
    pub(super) fn weigh(&mut self, position: &Position, list: &MoveList, oriented: &OrientedTile) {
        let (likelihoods, made) = likelihoods(list, oriented);
        // What each of the two places in the rest of its hand could hold: how many tiles, with what likelihood.
        let rest = |kind: Kind| {
            let copies = position.copies(kind) - usize::from(kind == oriented.kind);
            (copies as f32, likelihoods[kind.index()])
        };
        let place = |nth| -> Vec<_> {
            if list.hidden > nth {
                position.state.unseen.iter().map(rest).collect()
            } else {
                vec![(1.0, MoveLikelihood::default())]
            }
        };
        let (firsts, seconds) = (place(1), place(2));
        let played = likelihoods[oriented.kind.index()];
        let (mut if_skilled, mut if_careless) = (0.0, 0.0);
        for &(copies, first) in &firsts {
            for &(other_copies, second) in &seconds {
                let skilled = made.skilled / (played.skilled + first.skilled + second.skilled);
                let careless = made.careless / (played.careless + first.careless + second.careless);
                let skilled = (1.0 - RANDOM_MOVE_RATE) * skilled + RANDOM_MOVE_RATE * careless;
                if_skilled += copies * other_copies * skilled;
                if_careless += copies * other_copies * careless;
            }
        }
        let skill = &mut self.skill[list.mover];
        *skill = (*skill * if_skilled / (*skill * if_skilled + (1.0 - *skill) * if_careless))
            .clamp(0.02, 0.98);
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
