//! Games of the search against itself, as positions to learn from.

use std::sync::Arc;

use turnstone_agents::internals::gomoku::{Cell, Network, Situation};
use turnstone_sdk::rand::rngs::Xoshiro256PlusPlus;
use turnstone_sdk::rand::{RngExt, SeedableRng};

use crate::opening::{best_of, chance, random_opening};

/// A game that lasts this long is seldom won any more.
const MOST_MARKS: usize = 130;
/// A position's target is this much the next one's target, and the rest its own score by search.
const LAMBDA: f32 = 0.7;
/// So many random openings are tried, in search of one where neither side is far ahead.
const OPENING_TRIES: usize = 6;

pub(crate) struct Sample {
    /// The whole game, of which the position is the first `marks` moves.
    pub(crate) game: Arc<[Cell]>,
    pub(crate) marks: usize,
    /// The mover's chance of winning.
    pub(crate) target: f32,
}

pub(crate) fn play(network: &Arc<Network>, nodes: u64, seed: u64) -> Vec<Sample> {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let tries = (0..rng.random_range(1..=OPENING_TRIES)).map(|_| {
        let (moves, mut search) = random_opening(network, rng.random_range(1..=7), rng);
        (best_of(&mut search, nodes / 10).score.abs(), moves, search)
    });
    let (_, mut moves, mut search) = tries.min_by_key(|(lead, ..)| *lead).expect("there is a try");

    // For each position: its marks, the mover's chance by search, and whether the network is ever asked of such a one.
    let mut searched = Vec::new();
    loop {
        let situation = search.position.situation();
        let best = best_of(&mut search, nodes);
        searched.push((
            moves.len(),
            chance(best.score),
            matches!(situation, Situation::Quiet | Situation::Threatened),
        ));
        moves.push(best.cell);
        if matches!(situation, Situation::Win(..)) || moves.len() >= MOST_MARKS {
            break;
        }
        search.position.place(best.cell);
    }

    let game: Arc<[Cell]> = moves.into();
    let mut samples = Vec::new();
    let mut next_target = None;
    for &(marks, chance, is_evaluated) in searched.iter().rev() {
        let target =
            next_target.map_or(chance, |next: f32| LAMBDA * (1.0 - next) + (1.0 - LAMBDA) * chance);
        next_target = Some(target);
        if is_evaluated {
            samples.push(Sample { game: Arc::clone(&game), marks, target });
        }
    }
    samples
}
