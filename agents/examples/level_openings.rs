//! Prints openings for 15 by 15 that `threat` finds level, for `turnstone match --openings`.

#[path = "train_gomoku/opening.rs"]
mod opening;

use clap::Parser;
use turnstone_agents::internals::gomoku::Network;
use turnstone_sdk::rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use turnstone_sdk::ttt::{Mark, Move, notation};

use self::opening::{best_of, chance, random_opening};

/// Prints level openings for five in a row on 15 by 15.
#[derive(Parser)]
struct Args {
    /// How many
    #[arg(long, value_name = "N", default_value_t = 200)]
    count: u32,
    /// The positions searched to judge each
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    nodes: u64,
    /// Fixes every random choice
    #[arg(long, default_value_t = 1)]
    seed: u32,
}

/// An opening on 15 by 15 that ever longer searches, up to `nodes`, all find level.
fn level_opening(nodes: u64, seed: u64) -> Vec<Move> {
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

fn main() {
    let Args { count, nodes, seed } = Args::parse();
    println!("# Openings for five in a row on 15 by 15, after which `threat` gives x 45 to 55%.");
    let mut lines = Vec::new();
    for index in 0..count {
        let moves = level_opening(nodes, u64::from(seed) << 32 | u64::from(index));
        let marks = [Mark::X, Mark::O].into_iter().cycle();
        let words: Vec<String> =
            marks.zip(moves).map(|(mark, choice)| notation::write(mark, choice)).collect();
        lines.push(words.join(" "));
    }
    lines.sort();
    println!("{}", lines.join("\n"));
}
