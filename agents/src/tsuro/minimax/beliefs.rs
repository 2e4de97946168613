//! What play reveals: how well each opponent plays.
//!
//! Each move is evidence, weighed by Bayes' rule. A skilled seat seldom plays a move that is much worse
//! than another in its hand, so such a move says that it is careless, or that it has nothing better.

use turnstone_sdk::tsuro::MAX_SEATS;

use super::expander::Expander;
use super::expectation::expectation;
use super::move_list::MoveList;
use crate::tsuro::choices::Holding;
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

impl MoveLikelihood {
    /// For a move that loses at once, against about 1 for a good one.
    const FATAL: Self = Self { skilled: 1e-6, careless: 1e-3 };
}

impl Beliefs {
    pub(super) fn new() -> Self {
        Self { skill: [PRIOR_SKILL; MAX_SEATS] }
    }

    /// Learns from the mover's choice of `oriented`.
    pub(super) fn weigh(
        &mut self,
        position: &mut Position,
        expander: &mut Expander,
        oriented: &'static OrientedTile,
    ) {
        let list = expander.all_moves(position);
        let share = expander.evaluate_known(position, oriented).shares[list.mover];
        let (likelihoods, made) = likelihoods(position, &list, oriented, share);
        // What each of the two places in the rest of its hand could hold: how many tiles, with what likelihood.
        let rest = |kind: Kind| {
            let copies = position.copies(kind) - usize::from(kind == oriented.kind);
            (copies as f32, likelihoods[kind.index()])
        };
        let place = |nth| -> Vec<_> {
            if position.hidden(list.mover) > nth {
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
    position: &Position,
    list: &MoveList,
    oriented: &OrientedTile,
    share: f32,
) -> ([MoveLikelihood; KINDS], MoveLikelihood) {
    let baseline = expectation(list, position).shares[list.mover];
    let safe = position.board.safe_tiles(list.mover);
    let mut likelihoods = [MoveLikelihood::FATAL; KINDS];
    for kind in position.state.unseen.iter() {
        let rotations = kind.rotations().iter().filter(|rotation| safe.has(rotation));
        likelihoods[kind.index()].careless += rotations.count() as f32;
    }
    for scored in list.moves.iter().filter(|scored| scored.safe) {
        let Holding::Unseen(kinds) = scored.holding else { continue };
        let skilled = appeal(scored.shares[list.mover], baseline);
        for kind in kinds.iter() {
            likelihoods[kind.index()].skilled += skilled;
        }
    }
    if !safe.has(oriented) {
        return (likelihoods, MoveLikelihood::FATAL);
    }
    let turns = 4.0 / oriented.kind.orientations().len() as f32;
    // The list may have judged this move by another tile that has the same effect.
    let skilled = appeal(share, baseline).min(likelihoods[oriented.kind.index()].skilled);
    (likelihoods, MoveLikelihood { skilled, careless: turns })
}

/// The likelihood that a skilled seat makes a move with this `share` of the win, where it expects the `baseline`.
fn appeal(share: f32, baseline: f32) -> f32 {
    let [share, baseline] = [share, baseline].map(|share| share.clamp(0.01, 0.99));
    let gain = (share / (1.0 - share) * (1.0 - baseline) / baseline).ln() / TEMPERATURE;
    gain.clamp(-9.0, 9.0).exp()
}
