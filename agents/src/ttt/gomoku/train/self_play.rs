//! Games of the search against itself, as positions to learn from.

use std::sync::Arc;

use turnstone_sdk::Budget;
use turnstone_sdk::rand::rngs::Xoshiro256PlusPlus;
use turnstone_sdk::rand::{Rng, RngExt, SeedableRng};
use turnstone_sdk::ttt::Move;

use crate::ttt::gomoku::network::Network;
use crate::ttt::gomoku::position::{Cell, Position};
use crate::ttt::gomoku::search::{Best, Search};
use crate::ttt::gomoku::table::Table;
use crate::ttt::gomoku::tactics::Situation;
use crate::ttt::lookahead::SPREAD;
use crate::ttt::node_counter::NodeCounter;

pub(super) const SIZE: usize = 15;
/// A game that lasts this long is seldom won any more.
const MOST_MARKS: usize = 130;
/// A position's target is this much the next one's target, and the rest its own score by search.
const LAMBDA: f32 = 0.7;
/// So many random openings are tried, in search of one where neither side is far ahead.
const OPENING_TRIES: usize = 6;

pub(super) struct Sample {
    /// The whole game, of which the position is the first `marks` moves.
    pub(super) game: Arc<[Cell]>,
    pub(super) marks: usize,
    /// The mover's chance of winning.
    pub(super) target: f32,
}

fn chance(score: i32) -> f32 {
    1.0 / (1.0 + (-score as f32 / SPREAD as f32).exp())
}

fn best_of(search: &mut Search, nodes: u64) -> Best {
    search.position.forget_moves();
    search.run(&mut NodeCounter::new(&Budget::unlimited(), nodes), |_, _| {})
}

/// A few moves at random, around a random place, and the search that follows them.
fn random_opening(network: &Arc<Network>, count: usize, rng: &mut impl Rng) -> (Vec<Cell>, Search) {
    let mut position = Position::new(SIZE);
    let centre = [(); 2].map(|()| rng.random_range(1..SIZE - 1));
    let reach = rng.random_range(2..=5);
    let mut moves = Vec::new();
    while moves.len() < count {
        let [row, col] = centre
            .map(|line| rng.random_range(line.saturating_sub(reach)..SIZE.min(line + reach + 1)));
        let cell = position.cell(Move { row, col });
        if position.cells[cell].is_empty {
            position.place(cell);
            moves.push(cell);
        }
    }
    (moves, Search::new(position, Arc::clone(network), Table::new(1 << 13)))
}

/// An opening on 15 by 15 that ever longer searches, up to `nodes`, all find level.
pub fn level_opening(nodes: u64, seed: u64) -> Vec<Move> {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let count = rng.random_range(3..=6);
    loop {
        let (moves, mut search) = random_opening(&Network::trained(), count, rng);
        let is_level = |(nodes, margin): (u64, f32)| {
            (chance(best_of(&mut search, nodes).score) - 0.5).abs() < margin
        };
        if [(nodes / 400, 0.1), (nodes / 20, 0.07), (nodes, 0.05)].into_iter().all(is_level) {
            return moves.into_iter().map(|cell| search.position.choice(cell)).collect();
        }
    }
}

pub(super) fn play(network: &Arc<Network>, nodes: u64, seed: u64) -> Vec<Sample> {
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
