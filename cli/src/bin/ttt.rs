//! The `ttt` program: tic-tac-toe against another program, through two files.

use std::fmt::Display;
use std::fs::File;
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::{Parser, value_parser};
use tempfile::NamedTempFile;
use turnstone_agents::Catalog;
use turnstone_protocol::printable;
use turnstone_runner::{FileError, FileGame, player_of};
use turnstone_sdk::ttt::Mark;
use turnstone_sdk::{Error, Outcome};

/// Plays tic-tac-toe through xmoves.txt and omoves.txt, and prints win, lose or draw.
///
/// x goes first. Each side appends its moves to its own file, one on each line: the mark, the row
/// from 1 and the column letter. x1a is the upper left, and after z comes aa.
#[derive(Parser)]
#[command(name = "ttt", version)]
pub(crate) struct Args {
    /// The width and height of the board, from 1 to 100
    #[arg(value_name = "N", value_parser = size)]
    size: usize,
    /// How many marks in a row win
    #[arg(value_name = "K", value_parser = count)]
    k: usize,
    /// The side to play
    #[arg(value_name = "x|o", value_parser = mark)]
    mark: Mark,
    /// A built-in agent (alphabeta, threat, random), or a command line such as "python3 agent.py"
    #[arg(long, default_value = "alphabeta")]
    agent: String,
    /// The time for each move, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 1000, value_parser = value_parser!(u64).range(1..=3_600_000))]
    turn_ms: u64,
    /// The folder that holds the two files
    #[arg(long, default_value = ".")]
    dir: PathBuf,
    /// Give up if the opponent takes more than this many seconds for a move [default: wait forever]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    wait: Option<Duration>,
    /// Print each move, the board and the agent's analysis on standard error
    #[arg(long)]
    verbose: bool,
    /// Save the game in this new file, for `turnstone replay` and `review`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
}

/// Assignments write the usage as `[x|o]`, and the brackets get typed too.
fn bare(text: &str) -> &str {
    text.trim().trim_start_matches('[').trim_end_matches(']')
}

fn count(text: &str) -> Result<usize, &'static str> {
    bare(text).parse().ok().filter(|&count| count > 0).ok_or("give a whole number from 1")
}

fn size(text: &str) -> Result<usize, &'static str> {
    count(text).ok().filter(|&size| size <= turnstone_sdk::ttt::MAX_SIZE).ok_or("give 1 to 100")
}

fn mark(text: &str) -> Result<Mark, &'static str> {
    match bare(text) {
        "x" | "X" => Ok(Mark::X),
        "o" | "O" => Ok(Mark::O),
        _ => Err("give the letter x or o"),
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("give a number of seconds, such as 30 or 0.5")
}

/// A file beside `path`, to take its place at the end. It is made now, so that no game is played in vain.
fn draft_for(path: &Path) -> Result<NamedTempFile, Error> {
    let refuse =
        |why: &dyn Display| Error::Setup(format!("cannot write {}: {why}", path.display()));
    if path.exists() {
        return Err(refuse(&"it exists; give --record a new file"));
    }
    let folder = path.with_file_name(".");
    tempfile::Builder::new()
        .make_in(folder, |path| File::create_new(path))
        .map_err(|why| refuse(&why))
}

fn play(args: Args) -> Result<Outcome, FileError> {
    let draft = args.record.as_deref().map(draft_for).transpose()?;
    let game = FileGame {
        size: args.size,
        k: args.k,
        mark: args.mark,
        folder: args.dir,
        turn_time: Duration::from_millis(args.turn_ms),
        wait: args.wait.unwrap_or(Duration::MAX),
    };
    let player = player_of(&Catalog::built_in(), &args.agent)?;
    if player.is_external() {
        let watched = turnstone_cli::signals::exit_on_first();
        watched.map_err(|error| Error::Host(format!("cannot watch for Ctrl-C: {error}")))?;
    }
    let record = game.play(&player, |text| {
        if args.verbose {
            let _ = writeln!(stderr(), "{text}");
        }
    })?;
    if let Some((mut draft, path)) = draft.zip(args.record) {
        let saved =
            writeln!(draft, "{}", record.to_json()).and_then(|()| Ok(draft.persist(&path)?));
        saved.map_err(|why| Error::Host(format!("cannot write {}: {why}", path.display())))?;
    }
    Ok(record.end(args.mark.seat()).outcome)
}

fn main() -> ExitCode {
    match play(Args::parse_from(wild::args_os())) {
        Ok(outcome) => ExitCode::from(u8::from(writeln!(std::io::stdout(), "{outcome}").is_err())),
        Err(error) => {
            let _ = writeln!(stderr(), "error: {}", printable(&error.to_string()));
            ExitCode::from(if matches!(error, FileError::Agent(Error::Setup(_))) { 2 } else { 1 })
        }
    }
}
