//! `turnstone match`.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use indicatif::{ProgressBar, ProgressStyle};
use turnstone_arena::{Catalog, Decision, Series};
use turnstone_protocol::work::SandboxLimits;
use turnstone_sdk::host::ParamFlags;
use turnstone_sdk::{Error, Player, Table, rand};

use crate::agents::AgentBuilder;
use crate::output::{note, print, to_json};
use crate::records::Folder;

/// An agent that warns in one game tends to in all, so only the first few are printed.
const WARNINGS_SHOWN: usize = 5;
/// Where `--until-decided` gives up. The default margin takes about a thousand.
const MOST_GAMES: usize = 1_000_000;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(value_name = "AGENT", required = true)]
    agents: Vec<String>,
    #[arg(long)]
    game: Option<String>,
    /// The board's side
    #[arg(long, value_name = "N")]
    size: Option<usize>,
    /// Tic-tac-toe: how many in a row win
    #[arg(long)]
    k: Option<usize>,
    #[command(flatten)]
    params: ParamFlags,
    /// Tic-tac-toe: start each pair of games from N random moves near the centre
    #[arg(long, value_name = "N")]
    opening: Option<usize>,
    /// How many games [default: 100, rounded up to a multiple of the agents]
    #[arg(long, value_name = "N")]
    games: Option<NonZeroUsize>,
    /// Play until a sequential test says which of two agents is stronger, or that they are even;
    /// --games is then the most to play
    #[arg(long)]
    until_decided: bool,
    /// Agents are even if each truly scores within this many points of 50% [default: 5]
    #[arg(long, value_name = "POINTS", requires = "until_decided")]
    margin: Option<f64>,
    /// The time for each move, or one for each agent, such as 20,200 [default: 3000]
    #[arg(long, value_name = "MS", value_delimiter = ',', value_parser = value_parser!(u64).range(1..))]
    turn_ms: Vec<u64>,
    /// The time to get ready [default: 5000]
    #[arg(long, value_name = "MS")]
    init_ms: Option<u64>,
    /// Allowed on top of each limit [default: 250]
    #[arg(long, value_name = "MS")]
    grace_ms: Option<u64>,
    /// Give each move this many positions and no clock, so that the games repeat exactly
    #[arg(long, value_name = "N", conflicts_with_all = ["turn_ms", "init_ms", "grace_ms"])]
    nodes: Option<u64>,
    /// Makes the deals repeat [default: random, and printed]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// How many games run at once [default: one for each core]
    #[arg(long, value_name = "J", value_parser = value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Build and run each program as a hosted tournament would: in a sandbox, on one core, and
    /// frozen between its turns. A command line then sees only the working folder
    #[arg(long)]
    sandbox: bool,
    /// The memory of each sandbox [default: 512]
    #[arg(long, value_name = "MB", requires = "sandbox", value_parser = value_parser!(u64).range(32..=262_144))]
    memory_mb: Option<u64>,
    /// Save each game in this folder, for `turnstone replay`
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    fn agent_builder(&self) -> Result<AgentBuilder, Error> {
        let usual = SandboxLimits::default();
        let limits =
            SandboxLimits { memory_mb: self.memory_mb.unwrap_or(usual.memory_mb), ..usual };
        if self.sandbox { AgentBuilder::sandboxed(limits) } else { Ok(AgentBuilder::default()) }
    }

    fn table(&self, game: &str) -> Table {
        let mut table = Table::new(game);
        table.size = self.size;
        table.k = self.k;
        table.opening = self.opening;
        table.init_ms = self.init_ms;
        table.grace_ms = self.grace_ms;
        table.turn_ms = self.turn_ms.iter().copied().max();
        table
    }

    fn series(&self, catalog: &Catalog, builder: &mut AgentBuilder) -> Result<Series, Error> {
        // Only a move-file program needs to know its table before it plays, and its game is this one.
        let for_move_files = self.table("ttt");
        let agents = self.agents.iter().map(|name| builder.player(name, catalog, &for_move_files));
        let agents = agents.collect::<Result<Vec<_>, _>>()?;
        if agents.len() < 2 {
            return Err(Error::Setup("a match needs two agents or more".to_owned()));
        }
        let seats = agents.len();
        let times = self.turn_ms.len();
        if times > 1 && times != seats {
            return Err(Error::Setup(format!(
                "--turn-ms has {times} times for {seats} agents; give one, or one for each"
            )));
        }
        if self.opening > Some(0) && self.agents.iter().any(|name| name.starts_with("files:")) {
            return Err(Error::Setup(
                "the move files cannot tell of a random --opening".to_owned(),
            ));
        }
        let mut table = self.table(self.game.as_deref().map_or_else(|| common_game(&agents), Ok)?);
        self.params.apply(&mut table, catalog.games())?;
        let mut series = Series::new(table, agents);
        let usual = if self.until_decided { MOST_GAMES } else { 100_usize.next_multiple_of(seats) };
        series.games = self.games.map_or(usual, NonZeroUsize::get);
        series.margin = self.until_decided.then(|| self.margin.unwrap_or(5.0) / 100.0);
        series.seed = self.seed.unwrap_or_else(|| rand::random::<u32>().into());
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        series.jobs = self.jobs.map_or_else(cores, usize::from);
        series.turn_ms.clone_from(&self.turn_ms);
        series.nodes = self.nodes;
        series.check()?;
        Ok(series)
    }
}

fn common_game<'a>(agents: &[Player]) -> Result<&'a str, Error> {
    let mut games = agents[0].games();
    games.retain(|game| agents.iter().all(|agent| agent.games().contains(game)));
    match games[..] {
        [only] => Ok(only),
        [] => Err(Error::Setup("there is no game that all these agents play".to_owned())),
        _ => Err(Error::Setup(format!("add --game, and one of {}", games.join(", ")))),
    }
}

pub(crate) fn run(args: &Args, catalog: &Catalog) -> Result<()> {
    let mut builder = args.agent_builder()?;
    let series = args.series(catalog, &mut builder)?;
    let games = series.planned_games();
    let seats = series.agents.len();
    let folder = args.record.clone().map(Folder::open).transpose()?;
    if games % seats != 0 {
        note(&format!(
            "warning: {games} is no multiple of {seats}, so the seats do not come out even"
        ));
    }
    let interrupted = crate::signals::flag().context("cannot watch for Ctrl-C")?;
    let style = ProgressStyle::with_template(match args.until_decided {
        true => "{spinner} {pos} games in {elapsed}, undecided",
        false => "{wide_bar} {pos}/{len} games, {eta} left",
    })?;
    let bar = ProgressBar::new(games as u64).with_style(style);
    bar.tick();
    let mut warnings = 0;
    let mut saved = Ok(());
    let (report, failure) = series.play_until_failure(|played| {
        bar.inc(1);
        let number = format!("{:01$}", played.index + 1, games.to_string().len());
        for warning in &played.warnings {
            warnings += 1;
            if warnings <= WARNINGS_SHOWN {
                bar.suspend(|| note(&format!("warning: game {number}: {warning}")));
            }
        }
        if let (Some(folder), Ok(())) = (&folder, &saved) {
            let written =
                folder.save(&format!("{number}-{}", played.record.match_id), &played.record);
            saved = written.with_context(|| format!("cannot save game {number}"));
        }
        let stop = saved.is_err() || interrupted.load(Relaxed);
        if stop { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    bar.finish_and_clear();
    if warnings > WARNINGS_SHOWN {
        note(&format!("warning: and {} more", warnings - WARNINGS_SHOWN));
    }
    if report.games > 0 || failure.is_none() {
        print(if args.json { to_json(&report)? } else { report.to_string() })?;
    }
    let stopped = format!("stopped after {} of {games} games", report.games);
    if let Some(error) = failure {
        let advice = if series.jobs > 1 { " (fewer --jobs may help)" } else { "" };
        return Err(error).context(stopped + advice);
    }
    saved?;
    let is_decided = report.decision.is_some_and(|decision| decision != Decision::Undecided);
    ensure!(is_decided || report.games == games, stopped);
    Ok(())
}
