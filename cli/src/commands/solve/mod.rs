//! `turnstone solve`. This file defines the command's flags, and solves tic-tac-toe.

mod rules_file;

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value as Json, json};
use turnstone_agents::internals::solver_with;
use turnstone_agents::{Catalog, Equilibrium, Solution, Value, solve_simultaneous};
use turnstone_protocol::{Games, Limits};
use turnstone_runner::decode_moves;
use turnstone_sdk::host::ParamFlags;
use turnstone_sdk::ttt::notation::{board_after, read_moves, write as write_move};
use turnstone_sdk::ttt::{Board, Mark, Move, Simultaneous, Ttt};
use turnstone_sdk::{Budget, Error, Game, ParamMap, Table};

use crate::agents::add_rules;
use crate::output::{note, print};

/// A line of play on the largest board is 10,000 calls deep.
pub(super) const SOLVER_STACK_BYTES: usize = 64 << 20;
const OVER: &str = "the game is over";
const IN_FILES: &str = "in move-file notation:";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The game: ttt, ttt-simultaneous, a stock game such as connect, or a rules file such as
    /// rules.py
    #[arg(long, default_value = Ttt::NAME)]
    game: String,
    #[command(flatten)]
    params: ParamFlags,
    /// The position, such as "x../.o./...". A slash separates the rows, and a dot is an empty cell.
    /// The number of rows sets the size [default: an empty board]
    #[arg(long, value_name = "ROWS")]
    board: Option<Board>,
    /// The position, as the moves that lead to it, such as "x1a o2b". In a Python game, give a JSON
    /// list of the moves and chance outcomes
    #[arg(long, value_name = "MOVES", conflicts_with = "board")]
    moves: Option<String>,
    /// Read the position from xmoves.txt and omoves.txt in this folder
    #[arg(long, value_name = "DIR", conflicts_with_all = ["board", "moves"])]
    dir: Option<PathBuf>,
    /// Turn off some of the solver's cut-offs, to measure how much work they save, such as
    /// pairing=off,table=off [default: all are on]
    #[arg(long, value_name = "SETTINGS")]
    cut_offs: Option<String>,
    /// The side to move [default: x if both sides have the same number of marks, and o if x has one
    /// more]
    #[arg(long, value_name = "MARK", value_parser = ["x", "o"])]
    to_move: Option<String>,
    /// Stop and answer `unknown` after this many milliseconds [default: no limit; a Python game
    /// fails after 5000]
    #[arg(long, value_name = "MS")]
    time_ms: Option<u64>,
    /// Run the game's rules file without a sandbox. It then runs as you, and can read and change
    /// all your files
    #[arg(long)]
    no_sandbox: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

struct Puzzle {
    board: Board,
    k: usize,
    mover: Mark,
    /// Set in the simultaneous game.
    max_voids: Option<usize>,
}

fn wrong_usage(why: impl ToString) -> Error {
    Error::Setup(why.to_string())
}

/// The moves in a folder's two move files. A side that has not moved may have no file.
fn moves_in(folder: &Path) -> Result<Vec<(Mark, Move)>> {
    let files = ["xmoves.txt", "omoves.txt"].map(|name| folder.join(name));
    ensure!(files[0].exists(), "there is no {}", files[0].display());
    let mut moves = Vec::new();
    for file in files.iter().filter(|file| file.exists()) {
        let name = || file.display().to_string();
        // In these files a move may have spaces within it.
        let text = decode_moves(&std::fs::read(file).with_context(name)?);
        for line in text.lines() {
            moves.extend(
                read_moves(&line.split_whitespace().collect::<String>()).with_context(name)?,
            );
        }
    }
    Ok(moves)
}

impl Args {
    /// The game's complete parameters. `size` is the size of `--board`, if that was given.
    fn params(&self, game: &str, size: Option<usize>, games: &Games) -> Result<ParamMap, Error> {
        let mut table = Table { size, ..Table::new(game) };
        self.params.apply(&mut table, games)?;
        Ok(table.terms(games, Limits::default()).map_err(wrong_usage)?.params)
    }

    fn moves(&self) -> Result<Vec<(Mark, Move)>> {
        match &self.dir {
            Some(folder) => moves_in(folder),
            None => Ok(read_moves(self.moves.as_deref().unwrap_or_default()).map_err(wrong_usage)?),
        }
    }

    fn puzzle(&self, moves: &[(Mark, Move)]) -> Result<Puzzle, Error> {
        let drawn = self.board.as_ref().map(Board::size);
        if let Some((size, drawn)) =
            self.params.size.zip(drawn).filter(|(size, drawn)| size != drawn)
        {
            return Err(Error::Setup(format!("--size is {size}, but --board has {drawn} rows")));
        }
        let params = self.params(&self.game, drawn, &Games::built_in())?;
        let size = params.get("size").unwrap_or_default();
        let k = params.get("k").unwrap_or_default();
        let max_voids = params.get("max_voids");
        let board =
            self.board.clone().map_or_else(|| board_after(size, moves), Ok).map_err(wrong_usage)?;
        let [xs, os] = [Mark::X, Mark::O]
            .map(|mark| board.cells().filter(|cell| cell.1 == Some(mark)).count());
        let in_turns = max_voids.is_none();
        let mover = match self.to_move.as_deref() {
            Some("x") => Mark::X,
            Some(_) => Mark::O,
            None if xs == os => Mark::X,
            None if xs == os + 1 && in_turns => Mark::O,
            None => {
                return Err(Error::Setup(format!(
                    "no game leads to {xs} x and {os} o; to solve the position anyway, add \
                     --to-move x or o"
                )));
            }
        };
        if in_turns && board.has_line(mover, k) {
            return Err(Error::Setup(format!(
                "{} is to move but already has {k} in a row, so no game leads here",
                mover.letter()
            )));
        }
        Ok(Puzzle { board, k, mover, max_voids })
    }
}

/// As JSON, and in words.
type Answer = (Json, String);

impl Puzzle {
    /// `None` if the budget runs out.
    fn answer(
        &self,
        solve: impl Fn(&Board, usize, Mark, &Budget) -> Solution,
        budget: &Budget,
    ) -> Option<Answer> {
        match self.max_voids {
            None => self.in_turns(solve(&self.board, self.k, self.mover, budget)),
            Some(max_voids) => self.at_once(max_voids, budget),
        }
    }

    fn in_turns(&self, Solution { value, best, nodes, .. }: Solution) -> Option<Answer> {
        let value = match value? {
            Value::Win => "win",
            Value::Draw => "draw",
            Value::Loss => "loss",
        };
        let notation = best.map(|best| write_move(self.mover, best));
        let advice = best.zip(notation.as_ref()).map_or(OVER.to_owned(), |(best, notation)| {
            format!("best move: {best}\n{IN_FILES} {notation}")
        });
        let words = format!("{value} for {}\n{advice}\n{nodes} nodes", self.mover.letter());
        Some((json!({"value": value, "best": best, "notation": notation, "nodes": nodes}), words))
    }

    fn at_once(&self, max_voids: usize, budget: &Budget) -> Option<Answer> {
        let Equilibrium { value, strategy, payoffs, pure_value, nodes } =
            solve_simultaneous(&self.board, self.k, max_voids, self.mover, budget)?;
        let side = self.mover.letter();
        let other = self.mover.other().letter();
        // A plain minus would print 0 as -0.
        let theirs = 0.0 - value;
        let mut lines = vec![
            format!("value {value} for {side} and {theirs} for {other} (1 is a win, -1 a loss)"),
            if strategy.is_empty() { OVER.to_owned() } else { format!("strategy for {side}:") },
        ];
        let mut picks = Vec::new();
        let mut notations = Vec::new();
        for (cell, chance) in strategy {
            let notation = write_move(self.mover, cell);
            lines.push(format!("  {:5.1}%  {cell}", 100.0 * chance));
            picks.push(json!({"move": cell, "notation": notation, "chance": chance}));
            notations.push(notation);
        }
        if !notations.is_empty() {
            lines.push(format!("{IN_FILES} {}", notations.join(" ")));
        }
        lines.push(format!("the best pure strategy is sure of {pure_value}"));
        lines.extend(self.payoff_table(&payoffs));
        lines.push(format!("{nodes} nodes"));
        let (cells, payoffs): (Vec<_>, Vec<_>) = payoffs.into_iter().unzip();
        let json = json!({
            "value": value, "strategy": picks, "pure_value": pure_value,
            "cells": cells, "payoffs": payoffs, "nodes": nodes,
        });
        Some((json, lines.join("\n")))
    }

    /// The lines that show a round's payoff matrix. There are none if the game is over.
    fn payoff_table(&self, payoffs: &[(Move, Vec<f64>)]) -> Vec<String> {
        if payoffs.is_empty() {
            return Vec::new();
        }
        let (side, other) = (self.mover, self.mover.other());
        let heading = |&(cell, _): &(Move, _)| format!("{:>7}", write_move(other, cell));
        let headings: String = payoffs.iter().map(heading).collect();
        let mut lines = vec![
            format!(
                "payoffs for {}, to three places, with best play in the later rounds; on the diagonal, the picks collide:",
                side.letter()
            ),
            format!("{:5}{headings}", ""),
        ];
        for (cell, row) in payoffs {
            let row: String =
                row.iter().map(|payoff| format!("{:>7}", to_three_places(*payoff))).collect();
            lines.push(format!("{:>5}{row}", write_move(side, *cell)));
        }
        lines
    }
}

fn to_three_places(payoff: f64) -> f64 {
    // Adding 0 turns -0 into 0.
    (payoff * 1000.0).round() / 1000.0 + 0.0
}

pub(crate) fn run(args: &Args, mut catalog: Catalog) -> Result<()> {
    if [Ttt::NAME, Simultaneous::NAME].contains(&args.game.as_str()) {
        return solve_ttt(args);
    }
    let named = std::slice::from_ref(&args.game);
    let name = add_rules(&mut catalog, named, Path::new(""), !args.no_sandbox)?.remove(0);
    match catalog.games().get(&name).ok().filter(|game| game.program.is_some()) {
        Some(game) => rules_file::solve(args, game, &args.params(&name, None, catalog.games())?),
        None => Err(wrong_usage(format!(
            "`solve` takes ttt, ttt-simultaneous, or a game that is written in Python, and not {name:?}"
        )).into()),
    }
}

fn solve_ttt(args: &Args) -> Result<()> {
    let puzzle = args.puzzle(&args.moves()?)?;
    let solve = solver_with(args.cut_offs.as_deref().unwrap_or("table=on"))?;
    let interrupted = crate::signals::flag()?;
    let budget =
        &args.time_ms.map_or_else(Budget::unlimited, |ms| Budget::time(Duration::from_millis(ms)));
    let progress = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template("{spinner} {human_pos} nodes in {elapsed}")?);
    let answer = std::thread::scope(|scope| -> Result<_> {
        let (done, answer) = channel();
        std::thread::Builder::new()
            .stack_size(SOLVER_STACK_BYTES)
            .spawn_scoped(scope, move || done.send(puzzle.answer(solve, budget)))?;
        let mut next_line = Duration::from_secs(1);
        loop {
            match answer.recv_timeout(Duration::from_millis(100)) {
                Err(RecvTimeoutError::Timeout) if interrupted.load(Relaxed) => budget.stop(),
                Err(RecvTimeoutError::Timeout) => progress.set_position(budget.nodes_spent()),
                answer => return Ok(answer?),
            }
            // In a log there is no spinner, so it gets a line now and then.
            if progress.is_hidden() && progress.elapsed() >= next_line {
                note(&format!("{} nodes in {} s", budget.nodes_spent(), next_line.as_secs()));
                next_line *= 2;
            }
        }
    })?;
    progress.finish_and_clear();
    let known = answer.is_some();
    let nodes = budget.nodes_spent();
    let unknown = || {
        (
            json!({"value": "unknown", "best": null, "nodes": nodes}),
            format!("unknown\n{nodes} nodes"),
        )
    };
    let (json, words) = answer.unwrap_or_else(unknown);
    print(if args.json { json.to_string() } else { words })?;
    ensure!(known || !interrupted.load(Relaxed), "stopped before the answer was known");
    Ok(())
}
