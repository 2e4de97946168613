//! Learns the weights of `minimax`'s evaluation from self-play.
//! With its defaults, it rebuilds the ones that come with the crate.

mod adam;
mod run;
mod selfplay;
mod td;
#[cfg(test)]
#[path = "../../tests/tsuro_duel/mod.rs"]
mod tsuro_duel;

use std::error::Error;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;

use self::run::TrainingRun;

/// Learns the weights of minimax's evaluation from self-play.
#[derive(Parser)]
struct Args {
    /// Where to write them. Try them as the agent minimax:weights=FILE
    file: PathBuf,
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

fn train(Args { file, from, games, nodes, rate, seed }: Args) -> Result<(), Box<dyn Error>> {
    let blame = |path: &PathBuf, error| format!("{}: {error}", path.display());
    let start =
        from.map(|from| std::fs::read(&from).map_err(|error| blame(&from, error))).transpose()?;
    // Opened first, so that a bad path costs no training, and emptied last, so that Ctrl-C costs no weights.
    let opened = std::fs::File::options().write(true).create(true).truncate(false).open(&file);
    let mut out = opened.map_err(|error| blame(&file, error))?;
    let began = Instant::now();
    let weights =
        TrainingRun { games, nodes, rate, seed }.run(start.as_deref(), |played, loss| {
            eprintln!("{played} of {games} games, loss {loss:.4}, {} s", began.elapsed().as_secs());
        })?;
    out.write_all(&weights)?;
    Ok(out.set_len(weights.len() as u64)?)
}

fn main() -> ExitCode {
    let Err(error) = train(Args::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

#[test]
fn training_repeats_and_a_little_of_it_beats_safe() {
    let train =
        |games| TrainingRun { games, nodes: 0, rate: 0.004, seed: 1 }.run(None, |_, _| {}).unwrap();
    assert_eq!(train(32), train(32));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, train(1000)).unwrap();
    let learner = format!("minimax:search=off,weights={}", file.path().display());
    assert!(tsuro_duel::duel([&learner, "safe"], 1, 60) > 0.8);
}
