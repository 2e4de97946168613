//! The commands of `turnstone`: arguments in, calls out.

mod ask;
mod check;
mod check_game;
mod check_positions;
mod grade;
mod gradescope;
mod ladder;
mod match_cmd;
mod new;
mod output_flag;
mod positions;
mod privacy;
mod replay;
mod review;
mod serve;
mod solve;
mod submit;
mod tournament;
mod worker;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use turnstone_agents::Catalog;
use turnstone_runner::STOCK_GAMES;
use turnstone_sdk::Flags;
use turnstone_server::DataFolder;

use crate::output::{self, print};
use crate::{remote, signals};

/// A game server for Tsuro and tic-tac-toe agents.
#[derive(Parser)]
#[command(name = "turnstone", version)]
struct Program {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Host the lobbies
    Serve(serve::Args),
    /// Write out a starter agent, a game to edit, or an autograder for Gradescope
    New(new::Args),
    /// Put an agent on a server
    Connect {
        agent: String,
        #[command(flatten)]
        flags: Box<Flags>,
    },
    /// Compare agents, with no server
    Match(Box<match_cmd::Args>),
    /// Test an agent against the protocol
    Check(check::Args),
    /// Test a game's rules file, by playing random games
    CheckGame(check_game::Args),
    /// Submit an agent, and wait for its verdict
    Submit(submit::Args),
    /// See your place on a ladder and your logs, or play a match on demand
    Ladder(ladder::Args),
    /// Find the exact value of a position, in tic-tac-toe or a small Python game
    Solve(solve::Args),
    /// Make a file of test positions, each with every best move
    Positions(positions::Args),
    /// Run a tournament: of submissions, or of agents that connect to a server
    Tournament(Box<tournament::Args>),
    /// Grade one program by the gauntlets of a rubric, with no server
    Grade(grade::Args),
    /// Build submissions and play their matches, for a server
    Worker(worker::Args),
    /// Copy a server's store to a new file, even while it runs
    Backup {
        file: PathBuf,
        /// The server's data folder
        #[arg(long, value_name = "DIR", env = "TURNSTONE_DATA", default_value = remote::USUAL_DATA)]
        data: PathBuf,
    },
    /// Fail unless a server answers
    Health(remote::ServerArgs),
    /// Show a recorded match, or check it against the rules
    Replay(replay::Args),
    /// Put a position of a recorded match to an agent
    Ask(ask::Args),
    /// Find the moves of a recorded match that lost it
    Review(review::Args),
    /// Print the JSON Schema of the protocol
    Schema,
}

/// The commands and flags of `turnstone`. Their help names the games and the agents that `catalog` has.
pub fn command_line(catalog: &Catalog) -> clap::Command {
    let agents = catalog.agent_names().join(", ");
    let agent_help = format!(
        "A built-in agent ({agents}), a command line such as \"python3 agent.py\", files:COMMAND or gomocup:COMMAND"
    );
    let mut games = catalog.games().names();
    games.extend(STOCK_GAMES.map(|(name, _)| name));
    let games = games.join(", ");
    let match_help = format!("{agent_help}; or the folder or zip of a submission");
    let helps = [
        ("connect", "agent", agent_help),
        ("ask", "agent", match_help.clone()),
        ("match", "agents", match_help),
        (
            "match",
            "game",
            format!(
                "One of {games}, or a rules file such as rules.py [default: the one that all the agents play]"
            ),
        ),
        (
            "check",
            "game",
            format!("Only the cases of these games: {games}, or a rules file such as rules.py"),
        ),
    ];
    let mut program = Program::command();
    for (command, arg, help) in helps {
        program =
            program.mut_subcommand(command, |command| command.mut_arg(arg, |arg| arg.help(help)));
    }
    output_flag::add_to(program)
}

pub(crate) fn run(catalog: &Catalog) -> Result<()> {
    // On Windows no shell expands `games/*.json`, so `wild` does.
    let matches = command_line(catalog).get_matches_from(wild::args_os());
    let command = Program::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command;
    let (name, args) = matches.subcommand().expect("a command is required");
    #[cfg(unix)]
    privacy::hide_token_flag(args).context("cannot hide --token; set TURNSTONE_TOKEN instead")?;
    output_flag::check_written_files(name, args)?;
    let readers = privacy::protect_files(name, args);
    match output_flag::path(args) {
        Some(path) => output::redirect(path, readers, || dispatch(command, catalog)),
        None => dispatch(command, catalog),
    }
}

fn dispatch(command: Command, catalog: &Catalog) -> Result<()> {
    match command {
        Command::Serve(args) => serve::run(args, catalog.clone()),
        Command::New(args) => new::run(&args, catalog),
        Command::Grade(args) => grade::run(&args, catalog),
        Command::Connect { agent, flags } => {
            let player = turnstone_runner::player_of(catalog, &agent)?;
            signals::exit_on_first().context("cannot watch for Ctrl-C")?;
            Ok(flags.connect(&player)?)
        }
        Command::Check(args) => check::run(&args, catalog.clone()),
        Command::CheckGame(args) => check_game::run(&args),
        Command::Schema => print(format_args!("{:#}", turnstone_protocol::schema(catalog.games()))),
        Command::Match(args) => match_cmd::run(*args, catalog.clone()),
        Command::Solve(args) => solve::run(&args, catalog.clone()),
        Command::Positions(args) => positions::run(&args, catalog.clone()),
        Command::Submit(args) => submit::run(&args),
        Command::Ladder(args) => ladder::run(&args),
        Command::Tournament(args) => tournament::run(*args, catalog),
        Command::Worker(args) => worker::run(&args, catalog),
        Command::Backup { file, data } => {
            DataFolder::new(data).back_up(&file)?;
            print(format_args!("the store is copied to {}", file.display()))
        }
        Command::Health(server) => print(server.as_guest()?.text("/healthz")?.trim()),
        Command::Ask(args) => ask::run(&args, catalog),
        Command::Review(args) => review::run(&args, catalog),
        Command::Replay(args) => replay::run(&args, catalog.clone()),
    }
}
