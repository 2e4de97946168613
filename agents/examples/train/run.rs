//! Learns the evaluation's weights from self-play.
//!
//! Each step plays a few games with the weights as they are, and moves them toward what happened.
//! `selfplay` makes the games, `td` turns one into a gradient, and `adam` takes the step.

use turnstone_agents::internals::tsuro::{Network, Weights, WeightsError};
use turnstone_sdk::rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::adam::Adam;
use crate::td::TdGradient;

/// Fixed, and not taken from the machine, so that a seed gives the same weights on any number of cores.
const WORKERS: usize = 2;
const GAMES_PER_WORKER: usize = 32;

/// One stretch of training.
#[derive(Clone, Debug)]
pub(crate) struct TrainingRun {
    /// How many games to play.
    pub(crate) games: usize,
    /// The positions that a player may look at for each move. With 0 it looks one move ahead.
    pub(crate) nodes: u64,
    /// The size of the first steps. They shrink to nothing by the end.
    pub(crate) rate: f32,
    /// Fixes every random choice.
    pub(crate) seed: u64,
}

impl TrainingRun {
    /// Trains on from the weights in `start`, or from nothing, and returns the new ones.
    /// `progress` is told the games so far and the recent mean loss, up to twenty times.
    pub(crate) fn run(
        &self,
        start: Option<&[u8]>,
        mut progress: impl FnMut(usize, f32),
    ) -> Result<Vec<u8>, WeightsError> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let mut weights =
            start.map_or_else(|| Ok(Weights::untrained(&mut rng)), Weights::from_bytes)?;
        let mut workers: [TdGradient; WORKERS] =
            std::array::from_fn(|_| TdGradient::new(rng.random()));
        let mut adam = Adam::new();
        let steps = self.games.div_ceil(WORKERS * GAMES_PER_WORKER);
        for step in 1..=steps {
            let network = Network::new(weights);
            std::thread::scope(|scope| {
                for worker in &mut workers {
                    scope.spawn(|| worker.add_games(&network, self.nodes, GAMES_PER_WORKER));
                }
            });
            weights = network.into_weights();
            let rate = self.rate * (1.0 - (step - 1) as f32 / steps as f32);
            adam.step(&mut weights, workers.each_mut().map(|worker| &mut worker.gradient), rate);
            if step % steps.div_ceil(20) == 0 {
                let loss =
                    workers.iter_mut().map(TdGradient::take_loss).sum::<f32>() / WORKERS as f32;
                progress(step * WORKERS * GAMES_PER_WORKER, loss);
            }
        }
        Ok(weights.to_bytes())
    }
}
