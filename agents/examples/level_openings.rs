//! Prints openings for 15 by 15 that `threat` finds level, for `turnstone match --openings`.

use clap::Parser;
use turnstone_agents::internals::level_opening;
use turnstone_sdk::ttt::{Mark, notation};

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
