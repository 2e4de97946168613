//! Learns the weights of `minimax`'s evaluation and policy from self-play. `docs/students/reference/tsuro-agent.md` has the
//! command that made the ones that come with the crate.
//!
//! In each step, every `worker` plays a few games with the `networks` as they are. `selfplay` makes the games,
//! `evaluation` and `policy` turn each game into a `lesson`, and `adam` moves the weights.

mod adam;
mod evaluation;
mod lesson;
mod networks;
mod policy;
mod selfplay;
#[cfg(test)]
#[path = "../../tests/tsuro_duel/mod.rs"]
mod tsuro_duel;
mod worker;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use turnstone_agents::internals::tsuro::Weights;
use turnstone_sdk::rand::rngs::Xoshiro256PlusPlus;
use turnstone_sdk::rand::{RngExt, SeedableRng};

use adam::Adam;
use networks::Networks;
use worker::{GAMES_PER_STEP, Worker};

/// Fixed, and not taken from the machine, so that a seed gives the same weights on any number of cores.
const WORKERS: usize = 2;
/// The policy's steps are this many times as large as the evaluation's.
const POLICY_RATE: f32 = 2.0;
const CHECKPOINTS: usize = 20;

/// Learns the weights of minimax's evaluation and policy from self-play.
#[derive(Parser)]
struct Training {
    /// Where to write weights.bin and policy.bin. Try them as the agent minimax:weights=FILE,policy=FILE
    folder: PathBuf,
    /// Start from the weights in this folder, and not from nothing
    #[arg(long, value_name = "FOLDER")]
    from: Option<PathBuf>,
    /// How many games to learn from
    #[arg(long, value_name = "N", default_value_t = 3_000_000)]
    games: usize,
    /// The size of the first steps, which shrink to nothing by the end
    #[arg(long, default_value_t = 0.002)]
    rate: f32,
    /// Fixes every random choice
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// How far training has come, and the mean losses since the last checkpoint.
struct Checkpoint {
    games: usize,
    evaluation_loss: f32,
    policy_loss: f32,
}

impl Training {
    fn run(&self, mut report: impl FnMut(Checkpoint)) -> Result<(), String> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let mut networks = match &self.from {
            Some(folder) => Networks::read(folder)?,
            None => Networks::untrained(&mut rng),
        };
        let mut workers: [_; WORKERS] =
            std::array::from_fn(|_| Worker::new(&networks, rng.random()));
        let (mut evaluation_adam, mut policy_adam) = (Adam::default(), Adam::default());
        let steps = self.games.div_ceil(WORKERS * GAMES_PER_STEP);
        for step in 1..=steps {
            std::thread::scope(|scope| {
                for worker in &mut workers {
                    scope.spawn(|| worker.play_and_study(&networks));
                }
            });
            let rate = self.rate * (1.0 - (step - 1) as f32 / steps as f32);
            let mut gradients =
                workers.each_mut().map(|worker| rows(&mut worker.evaluation.gradient));
            networks
                .evaluation
                .change(|weights| evaluation_adam.step(rows(weights), &mut gradients, rate));
            let mut gradients = workers.each_mut().map(|worker| rows(&mut worker.policy.gradient));
            networks.policy.change(|weights| {
                policy_adam.step(rows(weights), &mut gradients, POLICY_RATE * rate)
            });
            if step % steps.div_ceil(CHECKPOINTS) == 0 || step == steps {
                networks.write(&self.folder)?;
                report(Checkpoint {
                    games: step * WORKERS * GAMES_PER_STEP,
                    evaluation_loss: workers[0].evaluation.take_loss(),
                    policy_loss: workers[0].policy.take_loss(),
                });
            }
        }
        Ok(())
    }
}

fn rows<const WIDTH: usize>(weights: &mut Weights<WIDTH>) -> adam::Parts<'_> {
    weights.0.iter_mut().map(|row| &mut row.0[..]).collect()
}

fn main() -> ExitCode {
    let began = Instant::now();
    let outcome = Training::parse().run(|Checkpoint { games, evaluation_loss, policy_loss }| {
        let seconds = began.elapsed().as_secs();
        eprintln!("{games} games in {seconds} s; the evaluation's loss is {evaluation_loss:.5}, and the policy's {policy_loss:.5}");
    });
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

#[cfg(test)]
mod tests {
    use super::*;
    use tempfile::TempDir;

    /// Gives the folder with the weights, and the checkpoints.
    fn train(games: usize) -> (TempDir, Vec<Checkpoint>) {
        let folder = TempDir::new().unwrap();
        let path = folder.path().to_str().unwrap();
        let training =
            Training::parse_from(["train", path, "--games", &games.to_string(), "--rate", "0.01"]);
        let mut checkpoints = Vec::new();
        training.run(|checkpoint| checkpoints.push(checkpoint)).unwrap();
        (folder, checkpoints)
    }

    #[test]
    fn the_same_seed_gives_the_same_weights() {
        let [first, second] = [train(200).0, train(200).0];
        for file in ["weights.bin", "policy.bin"] {
            let read = |folder: &TempDir| std::fs::read(folder.path().join(file)).unwrap();
            assert!(read(&first) == read(&second), "{file}");
        }
    }

    #[test]
    fn a_little_training_beats_safe() {
        let (folder, checkpoints) = train(2500);
        assert_eq!(checkpoints.len(), CHECKPOINTS);
        let folder = folder.path().display();
        let learner =
            format!("minimax:search=off,weights={folder}/weights.bin,policy={folder}/policy.bin");
        assert!(tsuro_duel::duel([&learner, "safe"], 1, 60) > 0.8);
    }
}
