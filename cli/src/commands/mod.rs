//! The commands of `turnstone`. Each command parses its arguments and calls the other crates.

mod ask;
mod check;
mod check_game;
mod check_positions;
mod grade;
mod gradescope;
mod help;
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
use turnstone_tournament::actions::Task as StaffTask;

use self::help::{Task, group_by_task};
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
    /// Run a server, with lobbies, tournaments and web pages
    #[command(display_order = Task::Serve.order())]
    Serve(serve::Args),
    /// Create a starter agent, a new game, or a Gradescope autograder
    #[command(display_order = Task::Write.order())]
    New(new::Args),
    /// Connect an agent to a server, and play matches there
    ///
    /// The agent runs on your machine. To upload its code for an assignment, use `submit`. To play
    /// with no server, use `match`.
    #[command(display_order = Task::Play.order())]
    Connect {
        agent: String,
        #[command(flatten)]
        flags: Box<Flags>,
    },
    /// Play agents against each other, with no server
    ///
    /// This prints each agent's score with a 95% confidence interval. To play on a server, use
    /// `connect`. To grade a class, use `tournament`.
    #[command(display_order = Task::Write.order())]
    Match(Box<match_cmd::Args>),
    /// Test that an agent follows the protocol and the time limits
    ///
    /// To measure how well the agent plays, use `match`. To test a game's rules file, use
    /// `check-game`.
    #[command(display_order = Task::Write.order())]
    Check(check::Args),
    /// Test a game's rules file by playing random games
    ///
    /// To test an agent, use `check`.
    #[command(display_order = Task::Teach.order())]
    CheckGame(check_game::Args),
    /// Upload your agent for an assignment, and wait for its build
    ///
    /// The server runs the uploaded code. To play on a server from your own machine, use `connect`.
    #[command(display_order = Task::Play.order())]
    Submit(submit::Args),
    /// See your rating and logs on a ladder, or play a match on demand
    ///
    /// This is for students. The staff see the whole ladder with `tournament ladder`.
    #[command(display_order = Task::Play.order())]
    Ladder(ladder::Args),
    /// Find the exact value of a position in tic-tac-toe or a small game
    ///
    /// To see what an agent would play in a position, use `ask`. To judge the moves of a whole
    /// match, use `review`.
    #[command(display_order = Task::Debug.order())]
    Solve(solve::Args),
    /// Make a file of test positions, each with all its best moves
    ///
    /// To test an agent on such a file, use `check --positions`. To solve one position, use
    /// `solve`.
    #[command(display_order = Task::Teach.order())]
    Positions(positions::Args),
    /// Set up, play and grade a class's tournament
    #[command(display_order = Task::Teach.order())]
    Tournament(Box<tournament::Args>),
    /// Grade one program with a rubric, with no server
    ///
    /// This plays the rubric's gauntlets and test positions on this machine. To grade a whole
    /// class, use `tournament run`. To print the grades of a class that has played, use `tournament
    /// grades`.
    #[command(display_order = Task::Teach.order())]
    Grade(grade::Args),
    /// Build submissions and play their matches for a server
    ///
    /// `serve` and `tournament run` start their own workers. Use this command to add workers on
    /// another machine.
    #[command(display_order = Task::Serve.order())]
    Worker(worker::Args),
    /// Copy a server's database to a new file, even while the server runs
    ///
    /// To save the results of one tournament, use `tournament export`.
    #[command(display_order = Task::Serve.order())]
    Backup {
        /// The new file to write
        file: PathBuf,
        /// The server's data folder
        #[arg(long, value_name = "DIR", env = "TURNSTONE_DATA", default_value = remote::USUAL_DATA)]
        data: PathBuf,
    },
    /// Check that a server answers, and fail if it does not
    ///
    /// For the progress of a tournament, use `tournament status`.
    #[command(display_order = Task::Serve.order())]
    Health(remote::ServerArgs),
    /// Show a recorded match, or check it against the rules
    ///
    /// To find the mistakes in a match, use `review`.
    #[command(display_order = Task::Debug.order())]
    Replay(replay::Args),
    /// Ask an agent for its move in a position from a recorded match
    ///
    /// To find which position is worth asking about, use `review`.
    #[command(display_order = Task::Debug.order())]
    Ask(ask::Args),
    /// Find the mistakes in a recorded match
    ///
    /// To see every move and board, use `replay`. To try a position on your agent again, use `ask`.
    #[command(display_order = Task::Debug.order())]
    Review(review::Args),
    /// Print the JSON Schema of the protocol
    #[command(display_order = Task::Write.order())]
    Schema,
}

/// The commands and flags of `turnstone`. Their help names the games and the agents that `catalog` has.
pub fn command_line(catalog: &Catalog) -> clap::Command {
    let agents = catalog.agent_names().join(", ");
    let agent_help = format!(
        "The agent: a built-in agent ({agents}), a command line in quotes such as \"python3 \
         agent.py\", files:COMMAND for a program that plays through move files, or \
         gomocup:COMMAND for a Gomocup engine"
    );
    let mut games = catalog.games().names();
    games.extend(STOCK_GAMES.map(|(name, _)| name));
    let games = games.join(", ");
    let match_help = format!("{agent_help}. It can also be the folder or zip of a submission");
    let helps = [
        ("connect", "agent", agent_help),
        ("ask", "agent", match_help.clone()),
        ("match", "agents", match_help),
        (
            "match",
            "game",
            format!(
                "The game: one of {games}, or a rules file such as rules.py [default: the only \
                 game that all the agents play]"
            ),
        ),
        (
            "check",
            "game",
            format!(
                "The games to test, separated by commas: any of {games}, or a rules file such as rules.py"
            ),
        ),
    ];
    let mut program = Program::command();
    for (command, arg, help) in helps {
        program =
            program.mut_subcommand(command, |command| command.mut_arg(arg, |arg| arg.help(help)));
    }
    let program = output_flag::add_to(program)
        // The SDK's flags leave this name free for an agent's own flag.
        .mut_subcommand("connect", |connect| connect.mut_arg("server", |arg| arg.alias("http")))
        .mut_subcommand("tournament", |command| group_by_task(command, StaffTask::order));
    group_by_task(program, Task::order)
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
            print(format_args!("copied the database to {}", file.display()))
        }
        Command::Health(server) => print(server.as_guest()?.text("/healthz")?.trim()),
        Command::Ask(args) => ask::run(&args, catalog),
        Command::Review(args) => review::run(&args, catalog),
        Command::Replay(args) => replay::run(&args, catalog.clone()),
    }
}
