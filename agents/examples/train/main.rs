//! Learns the weights of `minimax`'s evaluation, or of its policy, from self-play. `docs/students/reference/tsuro-agent.md` has the
//! commands that made the ones that come with the crate.
//!
//! Each step plays a few games with the weights as they are, and moves them toward what happened.
//! `selfplay` makes the games, `evaluation` or `policy` turns each into a gradient, and `adam` takes the step.

mod adam;
mod evaluation;
mod policy;
mod selfplay;
#[cfg(test)]
#[path = "../../tests/tsuro_duel/mod.rs"]
mod tsuro_duel;

use std::error::Error;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use turnstone_agents::internals::tsuro::{Network, Policy, Weights, WeightsError};
use turnstone_sdk::rand::rngs::Xoshiro256PlusPlus;
use turnstone_sdk::rand::{RngExt, SeedableRng};

use adam::Adam;
use selfplay::{Played, Worker};

/// Learns the weights of minimax's evaluation from self-play.
#[derive(Parser)]
struct Args {
    /// Where to write them. Try them as the agent minimax:weights=FILE
    file: PathBuf,
    /// Learn the policy, and not the evaluation. Try it as the agent minimax:policy=FILE
    #[arg(long)]
    policy: bool,
    /// Start from these weights, and not from nothing
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// How many games to learn from
    #[arg(long, value_name = "N", default_value_t = 1_500_000)]
    games: usize,
    /// The positions searched for each move; 0 looks one move ahead
    #[arg(long, value_name = "N", default_value_t = 0)]
    nodes: u64,
    /// The size of the first steps
    #[arg(long, default_value_t = 0.0025)]
    rate: f32,
    /// Fixes every random choice
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn train(
    Args { file, policy, from, games, nodes, rate, seed }: Args,
) -> Result<(), Box<dyn Error>> {
    let blame = |path: &PathBuf, error| format!("{}: {error}", path.display());
    let start =
        from.map(|from| std::fs::read(&from).map_err(|error| blame(&from, error))).transpose()?;
    // Opened first, so that a bad path costs no training, and emptied last, so that Ctrl-C costs no weights.
    let opened = std::fs::File::options().write(true).create(true).truncate(false).open(&file);
    let mut out = opened.map_err(|error| blame(&file, error))?;
    let began = Instant::now();
    let run = TrainingRun { games, nodes, rate, seed };
    let progress = |played, loss| {
        eprintln!("{played} of {games} games, loss {loss:.5}, {} s", began.elapsed().as_secs());
    };
    let learn = if policy { TrainingRun::policy } else { TrainingRun::evaluation };
    let weights = learn(&run, start.as_deref(), &progress)?;
    out.write_all(&weights)?;
    Ok(out.set_len(weights.len() as u64)?)
}

fn main() -> ExitCode {
    let Err(error) = train(Args::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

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

/// Is told the games so far and the recent mean loss, up to twenty times.
type Progress<'a> = &'a dyn Fn(usize, f32);

impl TrainingRun {
    /// Trains the evaluation from the weights in `start`, or from nothing, and returns the new ones.
    fn evaluation(
        &self,
        start: Option<&[u8]>,
        progress: Progress,
    ) -> Result<Vec<u8>, WeightsError> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let network =
            start.map_or_else(|| Ok(Network::untrained(&mut rng)), Network::from_bytes)?;
        Ok(self.descend(network.into_weights(), rng, progress, |weights, workers| {
            let network = Network::new(weights);
            self.play(&network, workers, |game, worker| {
                evaluation::add_game(&network, game, worker)
            });
            network.into_weights()
        }))
    }

    /// The same for the policy, which learns from the evaluation that comes with the crate.
    fn policy(&self, start: Option<&[u8]>, progress: Progress) -> Result<Vec<u8>, WeightsError> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let policy = start.map_or_else(|| Ok(Policy::untrained(&mut rng)), Policy::from_bytes)?;
        let network = Network::trained();
        Ok(self.descend(policy.into_weights(), rng, progress, |weights, workers| {
            let policy = Policy::new(weights);
            self.play(&network, workers, |game, worker| {
                policy::add_game(&network, &policy, game, worker)
            });
            policy.into_weights()
        }))
    }

    /// Has each worker play its games for one step, and `study` them.
    fn play<const WIDTH: usize>(
        &self,
        network: &Network,
        workers: &mut [Worker<WIDTH>],
        study: impl Fn(&Played, &mut Worker<WIDTH>) + Sync,
    ) {
        std::thread::scope(|scope| {
            for worker in workers {
                scope.spawn(|| {
                    for _ in 0..GAMES_PER_WORKER {
                        let Worker { activations, rng, .. } = worker;
                        study(&selfplay::play(network, self.nodes, activations, rng), worker);
                    }
                });
            }
        });
    }

    /// Takes all the steps. Before each, `add_gradients` borrows the weights to fill the workers' gradients.
    fn descend<const WIDTH: usize>(
        &self,
        mut weights: Weights<WIDTH>,
        mut rng: Xoshiro256PlusPlus,
        progress: Progress,
        add_gradients: impl Fn(Weights<WIDTH>, &mut [Worker<WIDTH>]) -> Weights<WIDTH>,
    ) -> Vec<u8> {
        let mut workers: [_; WORKERS] =
            std::array::from_fn(|_| Worker::new(weights.0.len(), rng.random()));
        let mut adam = Adam::default();
        let steps = self.games.div_ceil(WORKERS * GAMES_PER_WORKER);
        for step in 1..=steps {
            weights = add_gradients(weights, &mut workers);
            let rate = self.rate * (1.0 - (step - 1) as f32 / steps as f32);
            let mut gradients = workers.each_mut().map(|worker| rows(&mut worker.gradient));
            adam.step(rows(&mut weights), &mut gradients, rate);
            if step % steps.div_ceil(20) == 0 {
                let loss = workers.iter_mut().map(Worker::take_loss).sum::<f32>() / WORKERS as f32;
                progress(step * WORKERS * GAMES_PER_WORKER, loss);
            }
        }
        weights.to_bytes()
    }
}

fn rows<const WIDTH: usize>(weights: &mut Weights<WIDTH>) -> adam::Parts<'_> {
    weights.0.iter_mut().map(|row| &mut row.0[..]).collect()
}

#[test]
fn training_repeats_and_a_little_of_it_beats_safe() {
    let run = |games| TrainingRun { games, nodes: 0, rate: 0.004, seed: 1 };
    let train = |games| run(games).evaluation(None, &|_, _| {}).unwrap();
    assert_eq!(train(32), train(32));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, train(1000)).unwrap();
    let learner = format!("minimax:search=off,weights={}", file.path().display());
    assert!(tsuro_duel::duel([&learner, "safe"], 1, 60) > 0.8);
}

#[test]
fn the_policy_learns_and_can_be_tried() {
    let losses = std::cell::RefCell::new(Vec::new());
    let run = TrainingRun { games: 640, nodes: 0, rate: 0.03, seed: 1 };
    let weights = run.policy(None, &|_, loss| losses.borrow_mut().push(loss)).unwrap();
    let losses = losses.into_inner();
    assert!(losses[losses.len() - 1] < 0.75 * losses[0], "{losses:?}");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, weights).unwrap();
    turnstone_agents::player(&format!("minimax:policy={}", file.path().display())).unwrap();
}
