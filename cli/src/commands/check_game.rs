//! `turnstone check-game`. `check.py` plays the games, and their pictures are checked here.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};
use turnstone_games::picture::Picture;
use turnstone_games::{ParamMap, RuleError};
use turnstone_protocol::{Games, Limits, printable};
use turnstone_runner::{MATCH_BYTES, MATCH_STEPS, RulesFile, SNAPSHOT_BYTES, STOCK_GAMES};
use turnstone_sdk::host::ParamFlags;
use turnstone_sdk::{Error, Table};

use crate::output::{note, print};

const CHECK: &str = include_str!("../../../games/python/check.py");
/// A problem is shown with at most this many of the moves before it.
const MOVES_SHOWN: usize = 200;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The rules file, such as rules.py, or the name of a stock game
    rules: String,
    /// How many random games to play
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    games: u32,
    #[command(flatten)]
    params: ParamFlags,
}

/// A line from `check.py`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    moves: Vec<String>,
    /// Each picture, with the number of moves before it.
    pictures: Vec<(usize, Value)>,
    problem: Option<String>,
    summary: Option<String>,
}

/// The rules file or the stock game that a user names.
pub(super) fn rules_file(game: &str) -> Result<RulesFile, Error> {
    RulesFile::named(game, Path::new(""))?.ok_or_else(|| {
        let stock = STOCK_GAMES.map(|(name, _)| name).join(", ");
        Error::Setup(format!(
            "{game} is neither a file that ends in .py nor a stock game ({stock})"
        ))
    })
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let file = rules_file(&args.rules)?;
    let params = params(args, &file)?;
    let script = format!("game/{}.py", file.name().trim_end_matches(".py"));
    let (folder, _kept) =
        file.temporary_copy(&script).context("cannot copy the game to a temporary folder")?;
    fs::write(folder.join("check.py"), CHECK)?;
    let limits =
        json!({"steps": MATCH_STEPS, "snapshot_bytes": SNAPSHOT_BYTES, "match_bytes": MATCH_BYTES});
    let mut python = Command::new(if cfg!(windows) { "python" } else { "python3" })
        .args(["check.py", &script, &args.games.to_string(), &json!(params).to_string()])
        .arg(limits.to_string())
        .envs([("PYTHONHASHSEED", "0"), ("PYTHONUTF8", "1"), ("OPENBLAS_NUM_THREADS", "1")])
        .current_dir(&folder)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot start Python")?;
    let summary = read_report(BufReader::new(python.stdout.take().expect("it is piped")));
    let _ = python.kill();
    python.wait()?;
    let summary = summary.with_context(|| file.name().to_owned())?;
    if let Err(why) = file.load(true) {
        format!("warning: the game does not load in the sandbox: {why}").lines().for_each(note);
    }
    print(format_args!("{} has no mistakes in {summary}", file.name()))
}

/// The parameters that were asked for, once the game has been seen to load and to take them.
fn params(args: &Args, file: &RulesFile) -> Result<ParamMap, Error> {
    let games = Games::built_in().with(file.load(false)?);
    let mut table = Table::new(file.name());
    args.params.apply(&mut table, &games)?;
    table.terms(&games, Limits::default()).map_err(|error| Error::Setup(error.message))?;
    let mut params = table.params;
    params.extend([("size", table.size), ("seats", table.seats)]);
    Ok(params)
}

/// The summary of the games, or the first problem in them.
fn read_report(report: impl BufRead) -> Result<String> {
    for line in report.lines() {
        let line: Line = serde_json::from_str(&line?)?;
        // A string stands for a picture of that text.
        for (moves, picture) in line.pictures.iter().filter(|(_, picture)| !picture.is_string()) {
            if let Err(why) = Picture::parse(picture) {
                bail!(account(&why.to_string(), &line.moves[..*moves]));
            }
        }
        if let Some(problem) = line.problem {
            bail!(account(&problem, &line.moves));
        }
        if let Some(summary) = line.summary {
            return Ok(summary);
        }
    }
    bail!("Python stopped before the check was finished")
}

/// A problem, and the moves that lead to it.
fn account(problem: &str, moves: &[String]) -> RuleError {
    let mut lines: Vec<String> = problem.lines().map(printable).collect();
    lines.push(match moves.len() {
        0 => "That is in the first position.".to_owned(),
        1..=MOVES_SHOWN => "These moves lead there:".to_owned(),
        all => format!("These are the last {MOVES_SHOWN} of the {all} moves that lead there:"),
    });
    let last = moves.iter().zip(1..).skip(moves.len().saturating_sub(MOVES_SHOWN));
    lines.extend(last.map(|(step, number)| format!("{number:>4}. {}", printable(step))));
    RuleError::new(lines.join("\n"))
}
