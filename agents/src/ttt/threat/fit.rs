//! Fits the weights of `scores` to games of Gomoku that `threat` plays against itself.

use std::sync::Arc;

use turnstone_sdk::Budget;
use turnstone_sdk::rand::{Rng, RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use turnstone_sdk::ttt::{Mark, Move};

use super::patterns::Patterns;
use super::scores::{PatternTables, SHAPES, Weights, crossings};
use crate::ttt::lookahead::{Evaluator, Lookahead, SPREAD, share};
use crate::ttt::node_counter::NodeCounter;
use crate::ttt::tactics::ForcedMove;

const SIZE: usize = 15;
const PLIES: usize = 2;
/// A position's target is this much the next one's target, and the rest its own score by search.
const LAMBDA: f64 = 0.8;
/// The first steps, in sixteenths of a point.
const RATE: f64 = 3.0;

/// A number for each weight: by side, then as in [`Weights`].
type Numbers = [[[f64; SHAPES]; SHAPES]; 2];

struct Sample {
    mover: Mark,
    /// How often each weight is added, if the position is quiet enough for the search to score it.
    counts: Option<Numbers>,
    /// x's chances, by search.
    searched: f64,
}

/// Temporal-difference learning, from weights of 0. Returns those for the mover and for the other side.
pub fn fit(games: usize) -> [Weights; 2] {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(1);
    let (mut weights, mut squares): (Numbers, Numbers) = Default::default();
    let rounded = |weights: &Numbers| {
        weights.map(|side| side.map(|row| row.map(|weight| weight.round() as i32)))
    };
    let mut patterns = Patterns::new(SIZE, 5);
    for game in 0..games {
        patterns.tables = Arc::new(PatternTables::new(&rounded(&weights)));
        let samples = play(&mut patterns, rng);
        let mut target = samples.last().map_or(0.5, |last| last.searched);
        let mut slopes = Numbers::default();
        for Sample { mover, counts, searched } in samples.iter().rev() {
            target = LAMBDA * target + (1.0 - LAMBDA) * searched;
            let Some(counts) = counts else { continue };
            let score: f64 =
                each(counts).zip(each(&weights)).map(|(count, weight)| count * weight).sum();
            let guess = 1.0 / (1.0 + (-score / 16.0 / SPREAD).exp());
            let error = guess - if *mover == Mark::X { target } else { 1.0 - target };
            for (slope, count) in each_mut(&mut slopes).zip(each(counts)) {
                *slope += error * count;
            }
        }
        let rate = RATE * (1.0 - game as f64 / games as f64);
        for ((weight, square), slope) in
            each_mut(&mut weights).zip(each_mut(&mut squares)).zip(each(&slopes))
        {
            *square += (slope * slope - *square) / (game + 1).min(200) as f64;
            *weight -= rate * slope / (square.sqrt() + 0.01);
        }
    }
    rounded(&weights)
}

fn each(numbers: &Numbers) -> impl Iterator<Item = &f64> {
    numbers.iter().flatten().flatten()
}

fn each_mut(numbers: &mut Numbers) -> impl Iterator<Item = &mut f64> {
    numbers.iter_mut().flatten().flatten()
}

/// One game from a random opening. It leaves the board empty again.
fn play(patterns: &mut Patterns, rng: &mut impl Rng) -> Vec<Sample> {
    let budget = Budget::unlimited();
    let opening = rng.random_range(2..=6);
    let mut samples = Vec::new();
    patterns.space = super::space::ThreatSpace::new();
    while patterns.grid.free() > SIZE * SIZE / 2 {
        let mover = [Mark::X, Mark::O][patterns.grid.played.len() % 2];
        if patterns.grid.played.len() < opening {
            let [row, col] = [(); 2].map(|()| rng.random_range(3..SIZE - 3));
            let cell = patterns.grid.cell(Move { row, col });
            if patterns.grid.mark(cell).is_none() {
                patterns.place(cell, mover);
            }
            continue;
        }
        let mut search = Lookahead::new(patterns, mover);
        let mut counter = NodeCounter::new(&budget, u64::MAX);
        while search.depth < PLIES && search.deepen(patterns, &mut counter).is_ok() {}
        let (cell, score) = search.moves[0];
        let chance = share(score);
        let searched = if mover == Mark::X { chance } else { 1.0 - chance };
        let decided = score.abs() > 100_000;
        let quiet = patterns.grid.forced_move(mover) == ForcedMove::Free
            && patterns.grid.defences(mover).is_none();
        let tactical = patterns.wins_beyond(mover, &mut counter);
        samples.push(Sample {
            mover,
            counts: (quiet && !tactical).then(|| counts(patterns, mover)),
            searched,
        });
        if decided {
            break;
        }
        patterns.place(cell, mover);
    }
    while !patterns.grid.played.is_empty() {
        patterns.undo();
    }
    samples
}

fn counts(patterns: &Patterns, mover: Mark) -> Numbers {
    let mut counts = Numbers::default();
    for (counts, (side, sign)) in counts.iter_mut().zip([(mover, 1.0), (mover.other(), -1.0)]) {
        let pairs = patterns
            .grid
            .empty_cells()
            .flat_map(|cell| crossings(patterns.patterns[cell][side as usize]));
        for (more, less) in pairs.filter(|&pair| pair != (0, 0)) {
            counts[more][less] += sign;
        }
    }
    counts
}
