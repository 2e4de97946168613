//! Learns the network with which `threat` plays five in a row, from self-play. With its defaults, it
//! rebuilds the weights that come with the crate.
//!
//! Each generation plays some games with the newest weights, and then learns from the later two thirds of
//! all the games so far.

#[path = "../train/adam.rs"]
mod adam;
mod gradient;
mod opening;
mod self_play;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use clap::Parser;
use turnstone_agents::internals::gomoku::{Network, Weights};
use turnstone_sdk::rand::rngs::Xoshiro256PlusPlus;
use turnstone_sdk::rand::seq::IndexedRandom;
use turnstone_sdk::rand::{RngExt, SeedableRng};

use gradient::{Losses, add_gradient};
use self_play::{Sample, play};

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
    train(games, seed, |played, [value, policy], weights| {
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

/// Work is split this many ways, whatever the machine, so that a seed gives the same weights anywhere.
const THREADS: usize = 2;
const GAMES_IN_GENERATION: usize = 400;
const BATCH: usize = 512;
/// How often each position is learned from, on average.
const REUSE: usize = 5;
/// The search and the steps go from the first of these to the second, over the run.
const NODES: [f32; 2] = [300.0, 2500.0];
const RATE: [f32; 2] = [0.003, 0.0002];

/// Learns from this many games. `tell` is given the games so far, the losses of the value and the
/// policy, and the weights as a file.
pub(crate) fn train(games: usize, seed: u64, mut tell: impl FnMut(usize, [f32; 2], Vec<u8>)) {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut weights = Weights::zero();
    for weight in weights.parts_mut().into_iter().flatten() {
        *weight = rng.random_range(-0.1..0.1);
    }
    weights.cell_bias.fill(0.0);
    let mut adam = adam::Adam::default();
    let mut samples: Vec<Sample> = Vec::new();
    for played in (0..games).step_by(GAMES_IN_GENERATION) {
        let between =
            |[first, last]: [f32; 2]| first + (last - first) * played as f32 / games as f32;
        let network = Arc::new(Network::new(weights.clone()));
        let count = GAMES_IN_GENERATION.min(games - played);
        let seeds: Vec<u64> = (0..count).map(|_| rng.random()).collect();
        let play_all = |seeds: &[u64]| -> Vec<Sample> {
            seeds.iter().flat_map(|&seed| play(&network, between(NODES) as u64, seed)).collect()
        };
        let before = samples.len();
        samples.extend(in_parallel(&seeds, play_all).into_iter().flatten());

        let batches = (samples.len() - before) * REUSE / BATCH;
        let recent = &samples[before / 3..];
        let mut total = Losses::default();
        for _ in 0..batches {
            let batch: Vec<&Sample> = (0..BATCH).filter_map(|_| recent.choose(rng)).collect();
            let gradient_of = |batch: &[&Sample]| {
                let (mut gradient, mut losses) = (Weights::zero(), Losses::default());
                for sample in batch {
                    add_gradient(&weights, sample, &mut gradient, &mut losses);
                }
                (gradient, losses)
            };
            let (mut gradients, losses): (Vec<_>, Vec<_>) =
                in_parallel(&batch, gradient_of).into_iter().unzip();
            for [value, policy] in losses {
                total = [total[0] + value, total[1] + policy];
            }
            let mut gradients: Vec<_> =
                gradients.iter_mut().map(|sum| sum.parts_mut().into()).collect();
            adam.step(weights.parts_mut().into(), &mut gradients, between(RATE));
            for bias in &mut weights.cell_bias {
                *bias = bias.min(0.0);
            }
        }
        let means = total.map(|loss| loss / (batches * BATCH).max(1) as f32);
        tell(played + count, means, weights.clone().into_bytes());
    }
}

fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&[T]) -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let parts = items.chunks(items.len().div_ceil(THREADS));
        let threads: Vec<_> = parts.map(|part| scope.spawn(|| work(part))).collect();
        threads.into_iter().map(|thread| thread.join().expect("training does not panic")).collect()
    })
}

#[test]
fn a_short_training_gives_weights_that_load_and_repeat() {
    let train = || {
        let mut last = Vec::new();
        train(8, 1, |_, _, weights| last = weights);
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
    assert!(load(&weights[2..]).unwrap_err().to_string().contains("does not contain weights"));
}
