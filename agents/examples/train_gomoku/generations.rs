//! Learns the network from nothing, by self-play. Each generation plays some games with the newest
//! weights, and then learns from the later two thirds of all the games so far.

use std::sync::Arc;

use turnstone_agents::internals::gomoku::{Network, Weights};
use turnstone_sdk::rand::rngs::Xoshiro256PlusPlus;
use turnstone_sdk::rand::seq::IndexedRandom;
use turnstone_sdk::rand::{RngExt, SeedableRng};

use crate::gradient::{Losses, add_gradient};
use crate::self_play::{Sample, play};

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
    let mut adam = Adam { means: Weights::zero(), squares: Weights::zero(), steps: 0 };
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
            let (gradients, losses): (Vec<_>, Vec<_>) =
                in_parallel(&batch, gradient_of).into_iter().unzip();
            for [value, policy] in losses {
                total = [total[0] + value, total[1] + policy];
            }
            adam.step(&mut weights, gradients, between(RATE));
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

/// Kingma and Ba's optimiser, with weight decay.
struct Adam {
    means: Weights,
    squares: Weights,
    steps: i32,
}

impl Adam {
    fn step(&mut self, weights: &mut Weights, mut gradients: Vec<Weights>, rate: f32) {
        self.steps += 1;
        let step_size =
            rate * (1.0 - 0.999_f32.powi(self.steps)).sqrt() / (1.0 - 0.9_f32.powi(self.steps));
        let gradients: Vec<_> = gradients.iter_mut().map(Weights::parts_mut).collect();
        let moments = self.means.parts_mut().into_iter().zip(self.squares.parts_mut());
        for (part, (weights, (means, squares))) in
            weights.parts_mut().into_iter().zip(moments).enumerate()
        {
            for (at, weight) in weights.iter_mut().enumerate() {
                // The small start keeps the means of a line that never occurs from becoming subnormal, and slow.
                let slope = gradients.iter().fold(1e-12, |sum, gradient| sum + gradient[part][at]);
                means[at] += 0.1 * (slope - means[at]);
                squares[at] += 0.001 * (slope * slope - squares[at]);
                *weight -=
                    step_size * means[at] / (squares[at].sqrt() + 1e-3) + rate * 0.01 * *weight;
            }
        }
        for bias in &mut weights.cell_bias {
            *bias = bias.min(0.0);
        }
    }
}
