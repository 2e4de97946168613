//! `turnstone match`.

mod play;
mod terms;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use turnstone_agents::Catalog;
use turnstone_protocol::work::HOSTED_GRACE_MS;
use turnstone_protocol::{Limits, counted};
use turnstone_runner::{Decision, Environment, RoundRobin, Series};
use turnstone_sdk::host::ParamFlags;
use turnstone_sdk::{Error, Player, Table, rand};
use turnstone_tournament::terms::MatchTerms;

use crate::agents::{AgentBuilder, SandboxFlags, is_built_in};
use crate::output::{note, print, to_json};
use crate::records::Source;
use play::{Recorder, SeriesResults, play};

/// Where `--until-decided` gives up. The default margin takes about a thousand.
const MOST_GAMES: usize = 1_000_000;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(value_name = "AGENT", required = true)]
    agents: Vec<String>,
    #[arg(long)]
    game: Option<String>,
    /// Use an assignment's game, clocks and limits. Copy the URL from the assignment's page. Other
    /// flags override these settings
    #[arg(long, value_name = "URL", conflicts_with = "game")]
    terms: Option<String>,
    #[command(flatten)]
    source: Source,
    /// What `--terms` has fetched.
    #[arg(skip)]
    assignment: Option<MatchTerms>,
    #[command(flatten)]
    params: ParamFlags,
    /// In tic-tac-toe, start each pair of matches from N random moves near the centre [default: 0]
    #[arg(long, value_name = "N")]
    opening: Option<usize>,
    /// In tic-tac-toe, start each pair of matches from the next line of this file, such as x8h o7g
    /// x9i
    #[arg(long, value_name = "FILE", conflicts_with = "opening")]
    openings: Option<PathBuf>,
    /// How many matches to play. You can also write --matches [default: 100, rounded up to a
    /// multiple of the number of agents; with --openings, two for each opening]
    #[arg(long, visible_alias = "matches", value_name = "N")]
    games: Option<NonZeroUsize>,
    /// Play until a statistical test shows which of two agents is stronger, or that they are even.
    /// --games is then the maximum number of matches
    #[arg(long)]
    until_decided: bool,
    /// Let each agent play each other agent, on the same deals. --games is then the number of
    /// matches for each pair
    #[arg(long, conflicts_with = "until_decided")]
    round_robin: bool,
    /// With --until-decided, two agents count as even if each one's true score is within this many
    /// percentage points of 50% [default: 5]
    #[arg(long, value_name = "POINTS", requires = "until_decided")]
    margin: Option<f64>,
    /// The time for each move, in milliseconds. Give one time for all agents, or one for each, such
    /// as 20,200. Each agent is then asked to keep to its own limit, but forfeits only if it exceeds
    /// the longest limit (here 200) [default: 3000; no limit with --clock-ms]
    #[arg(long, value_name = "MS", value_delimiter = ',', value_parser = value_parser!(u64).range(1..))]
    turn_ms: Vec<u64>,
    /// Each agent's time for the whole game, in milliseconds [default: no such clock]
    #[arg(long, value_name = "MS")]
    clock_ms: Option<u64>,
    /// The time that is added to --clock-ms after each move [default: 0]
    #[arg(long, value_name = "MS", requires = "clock_ms")]
    increment_ms: Option<u64>,
    /// The time that each agent has to get ready, in milliseconds [default: 5000]
    #[arg(long, value_name = "MS")]
    init_ms: Option<u64>,
    /// The grace period: extra milliseconds that are allowed after each time limit [default: 250,
    /// or 20 with a sandbox]
    #[arg(long, value_name = "MS")]
    grace_ms: Option<u64>,
    /// Let built-in agents search this many positions for each move, with no time limit, so that
    /// their matches repeat exactly. Programs keep their time limits
    #[arg(long, value_name = "N")]
    nodes: Option<u64>,
    /// The random seed. The same seed gives the same deals and seats, but a program that uses random
    /// numbers can still play differently [default: a random seed, which is printed]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// How many matches to play at once. With more matches than cores, the agents get less time to
    /// think [default: one for each core]
    #[arg(long, value_name = "J", value_parser = value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    #[command(flatten)]
    sandbox: SandboxFlags,
    #[command(flatten)]
    environments: EnvironmentFlags,
    /// Save each match in this folder for `turnstone replay`, with what the programs wrote on
    /// standard error. If the name ends in .jsonl, append one line for each move to that file
    /// instead, with the player's view and the outcome
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    /// Show everything that the programs print while they play. Without this flag, you see only the
    /// last lines before each program's first forfeit
    #[arg(long, short)]
    verbose: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    /// The players, each of which is built for its own `turn_ms`.
    fn players(&self, catalog: &Catalog, builder: &mut AgentBuilder) -> Result<Vec<Player>, Error> {
        self.sandbox.check_are_used(self.programs(catalog))?;
        let is_program: Vec<bool> =
            self.agents.iter().map(|name| !is_built_in(name, catalog)).collect();
        let mut players = Vec::new();
        for (index, environment) in
            self.environments.environments(&is_program)?.into_iter().enumerate()
        {
            // Only a move-file program needs to know its game before it plays, and that is this one.
            let mut table = self.table("ttt", catalog);
            table.turn_ms = self.turn_ms.get(index).copied().or(table.turn_ms);
            players.push(builder.player(&self.agents[index], catalog, &table, environment)?);
        }
        Ok(players)
    }

    fn programs(&self, catalog: &Catalog) -> impl Iterator<Item = &String> {
        self.agents.iter().filter(|name| !is_built_in(name, catalog))
    }

    fn table(&self, game: &str, catalog: &Catalog) -> Table {
        let mut table = Table::new(game);
        self.params.set_in(&mut table);
        table.opening = self.opening;
        table.init_ms = self.init_ms;
        table.grace_ms = self.grace_ms;
        table.turn_ms = self.turn_ms.iter().copied().max();
        table.clock_ms = self.clock_ms;
        table.increment_ms = self.increment_ms;
        if let Some(assignment) = &self.assignment {
            table = terms::table(assignment, &table);
        }
        let has_sandbox = self.programs(catalog).any(|program| self.sandbox.cover(program));
        table.grace_ms = table.grace_ms.or(has_sandbox.then_some(HOSTED_GRACE_MS));
        table
    }

    fn series(&self, catalog: &Catalog, builder: &mut AgentBuilder) -> Result<Series, Error> {
        let agents = self.players(catalog, builder)?;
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
        let has_opening = self.table("ttt", catalog).opening > Some(0) || self.openings.is_some();
        if has_opening && self.agents.iter().any(|name| name.starts_with("files:")) {
            return Err(Error::Setup(
                "a files: program cannot play with --opening or --openings, because the move \
                 files cannot describe an opening"
                    .to_owned(),
            ));
        }
        let mut table =
            self.table(self.game.as_deref().map_or_else(|| common_game(&agents), Ok)?, catalog);
        self.params.apply(&mut table, catalog.games())?;
        let mut series = Series::new(table, agents);
        let seats = if self.round_robin { 2 } else { seats };
        if let Some(file) = &self.openings {
            let terms = series.table.terms(catalog.games(), Limits::default());
            let terms = terms.map_err(|error| Error::Setup(error.message))?;
            let openings =
                turnstone_course::openings::read(&file.into(), &[terms], catalog.games())?;
            series.openings = openings.into_iter().map(|opening| opening.moves).collect();
        }
        let usual = match series.openings.len() {
            _ if self.until_decided => MOST_GAMES,
            0 => 100_usize.next_multiple_of(seats),
            openings => openings * seats,
        };
        series.games = self.games.map_or(usual, NonZeroUsize::get);
        series.margin = self.until_decided.then(|| self.margin.unwrap_or(5.0) / 100.0);
        series.seed = self.seed.unwrap_or_else(|| rand::random::<u32>().into());
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        series.jobs = self.jobs.map_or_else(cores, usize::from);
        series.turn_ms.clone_from(&self.turn_ms);
        series.nodes = self.nodes;
        for table in series.agents.windows(seats) {
            let mut at_one_table = series.clone();
            at_one_table.agents = table.to_vec();
            at_one_table.check()?;
        }
        Ok(series)
    }
}

fn common_game<'a>(agents: &[Player]) -> Result<&'a str, Error> {
    let mut games = agents[0].games();
    games.retain(|game| agents.iter().all(|agent| agent.games().contains(game)));
    match games[..] {
        [only] => Ok(only),
        [] => Err(Error::Setup("there is no game that all these agents play".to_owned())),
        _ => Err(Error::Setup(format!("choose a game with --game: one of {}", games.join(", ")))),
    }
}

/// Every pair of `count` agents, by their indexes.
fn pairs(count: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..count).flat_map(move |first| (first + 1..count).map(move |second| [first, second]))
}

pub(crate) fn run(mut args: Args, mut catalog: Catalog) -> Result<()> {
    args.game = args.sandbox.add_rules(&mut catalog, args.game.as_slice())?.pop();
    let mut builder = AgentBuilder::new(args.sandbox);
    if !args.verbose {
        builder.hide_output();
    }
    if let Some(url) = &args.terms {
        let terms = terms::fetch(url, &args.source, &catalog, args.sandbox.no_sandbox)?;
        args.game = Some(terms.table.game.clone());
        args.nodes = args.nodes.or(terms.nodes);
        let variables = terms.env.0.iter().map(|(key, value)| format!("{key}={value}"));
        args.environments.env.splice(..0, variables);
        builder = builder.for_assignment(&terms);
        args.assignment = Some(terms);
    }
    let (args, catalog) = (&args, &catalog);
    let mut whole = args.series(catalog, &mut builder)?;
    let recorder =
        args.record.as_ref().map(|path| Recorder::open(path, catalog.games())).transpose()?;
    let names: Vec<String> = whole.agents.iter().map(|agent| agent.name().to_owned()).collect();
    let is_self_play = names.iter().all(|name| *name == names[0]) && whole.turn_ms.len() < 2;
    whole.keeps_stderr = matches!(recorder, Some(Recorder::Folder(..)));
    whole.deals_each_game = is_self_play && matches!(recorder, Some(Recorder::MoveLines(_)));
    let duel = |pair: [usize; 2]| {
        let mut series = whole.clone();
        series.agents = pair.map(|agent| whole.agents[agent].clone()).into();
        if whole.turn_ms.len() > 1 {
            series.turn_ms = pair.map(|agent| whole.turn_ms[agent]).into();
        }
        series
    };
    let all =
        if args.round_robin { pairs(names.len()).map(duel).collect() } else { vec![whole.clone()] };
    let seats = all[0].agents.len();
    let planned = all[0].planned_games();
    if planned > 1 && planned % seats != 0 && !whole.deals_each_game {
        note(&format!(
            "warning: the number of matches, {}, is not a multiple of {seats}, so the agents do not get each seat equally often",
            whole.games
        ));
    }
    let interrupted = crate::signals::flag().context("cannot watch for Ctrl-C")?;
    let SeriesResults { reports, failure, saved } = play(&all, recorder, &interrupted)?;

    let games: usize = all.iter().map(Series::planned_games).sum();
    let played: usize = reports.iter().map(|report| report.games).sum();
    let decision = reports.first().and_then(|report| report.decision);
    if args.round_robin && played > 0 {
        let mut table = RoundRobin::new(names.clone(), whole.seed);
        for (pair, report) in pairs(names.len()).zip(reports) {
            table.add(pair, report);
        }
        print(if args.json { to_json(&table)? } else { table.to_string() })?;
    } else if let Some(report) = reports.first() {
        print(if args.json { to_json(report)? } else { report.to_string() })?;
    }
    let stopped = format!("stopped after {played} of {}", counted(games, "match"));
    if let Some(error) = failure {
        let advice = match error {
            Error::Rules(_) => " (the match is void, and no agent is at fault)",
            _ if whole.jobs > 1 => " (fewer --jobs may help)",
            _ => "",
        };
        return Err(error).context(stopped + advice);
    }
    saved?;
    let is_decided = decision.is_some_and(|decision| decision != Decision::Undecided);
    ensure!(is_decided || played == games, stopped);
    Ok(())
}

#[derive(clap::Args)]
struct EnvironmentFlags {
    /// The working folder of agent N, counting from 1, such as 2:../old. Without N, it applies to
    /// every program [default: the current folder]
    #[arg(long, value_name = "[N:]DIR")]
    dir: Vec<String>,
    /// An environment variable for agent N, counting from 1, such as 1:DEPTH=3. Without N, it
    /// applies to every program
    #[arg(long, value_name = "[N:]KEY=VALUE")]
    env: Vec<String>,
}

impl EnvironmentFlags {
    /// Each agent's environment. `is_program` says of each whether a flag with no N is meant for it.
    fn environments(&self, is_program: &[bool]) -> Result<Vec<Environment>, Error> {
        let mut environments = vec![Environment::default(); is_program.len()];
        for text in &self.dir {
            let (agents, folder) = whose("--dir", text, is_program)?;
            let folder = PathBuf::from(folder);
            if !folder.is_dir() {
                return Err(Error::Setup(format!(
                    "--dir: there is no folder {}",
                    folder.display()
                )));
            }
            for agent in agents {
                environments[agent].folder = Some(folder.clone());
            }
        }
        for text in &self.env {
            let (agents, variable) = whose("--env", text, is_program)?;
            let Some((key, value)) = variable.split_once('=').filter(|(key, _)| !key.is_empty())
            else {
                return Err(Error::Setup(format!("--env is KEY=VALUE or N:KEY=VALUE, not {text}")));
            };
            for agent in agents {
                environments[agent].variables.retain(|(other, _)| other != key);
                environments[agent].variables.push((key.to_owned(), value.to_owned()));
            }
        }
        Ok(environments)
    }
}

/// The indexes of the agents that a flag's `text` is for, and the rest of it.
fn whose<'a>(
    flag: &str,
    text: &'a str,
    is_program: &[bool],
) -> Result<(Vec<usize>, &'a str), Error> {
    let count = is_program.len();
    let numbered =
        text.split_once(':').and_then(|(number, rest)| Some((number.parse::<usize>().ok()?, rest)));
    match numbered {
        Some((number, rest)) if (1..=count).contains(&number) => Ok((vec![number - 1], rest)),
        Some((number, _)) => Err(Error::Setup(format!(
            "{flag}: the agents are 1 to {count}, so there is no {number}"
        ))),
        None => Ok(((0..count).filter(|&agent| is_program[agent]).collect(), text)),
    }
}
