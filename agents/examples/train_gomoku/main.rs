//! Learns the network with which `threat` plays five in a row, from self-play.
//! With its defaults, it rebuilds the weights that come with the crate.

mod generations;
mod gradient;
mod opening;
mod self_play;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;

/// Learns threat's network from self-play.
#[derive(Parser)]
struct Args {
    /// Where to write the weights, after each generation. Try them as the agent threat:weights=FILE
    file: PathBuf,
    /// How many games to learn from
    #[arg(long, value_name = "N", default_value_t = 40_000)]
    games: usize,
    /// Fixes every random choice
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn main() -> ExitCode {
    let Args { file, games, seed } = Args::parse();
    let began = Instant::now();
    generations::train(games, seed, |played, [value, policy], weights| {
        let seconds = began.elapsed().as_secs();
        eprintln!(
            "{played} of {games} games, value loss {value:.4}, policy loss {policy:.3}, {seconds} s"
        );
        if let Err(error) = std::fs::write(&file, weights) {
            eprintln!("error: {}: {error}", file.display());
            std::process::exit(1);
        }
    });
    ExitCode::SUCCESS
}

#[test]
fn a_short_training_gives_weights_that_load_and_repeat() {
    let train = || {
        let mut last = Vec::new();
        generations::train(8, 1, |_, _, weights| last = weights);
        last
    };
    let (weights, folder) = (train(), tempfile::tempdir().unwrap());
    assert!(weights == train());
    let load = |bytes: &[u8]| {
        let file = folder.path().join("weights.bin");
        std::fs::write(&file, bytes).unwrap();
        turnstone_agents::player(&format!("threat:weights={}", file.display())).map(drop)
    };
    load(&weights).unwrap();
    assert!(load(&weights[2..]).unwrap_err().to_string().contains("does not hold weights"));
}
