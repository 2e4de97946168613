//! The `turnstone` program: arguments in, calls out.

mod check;
mod house;
mod match_cmd;
mod new;
mod records;
mod remote;
mod replay;
mod review;
mod serve;
mod solve;
mod tournament;

use std::fmt::Display;
use std::io::{ErrorKind, Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use turnstone_arena::Chatter;
use turnstone_cli::signals;
use turnstone_protocol::printable;
use turnstone_sdk::{Error, Flags};
use turnstone_server::DataFolder;

/// The system's allocator takes a seventh of a busy server's time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
    /// Write out a starter agent
    New(new::Args),
    /// Put an agent on a server
    Connect {
        #[arg(help = agent_help())]
        agent: String,
        #[command(flatten)]
        flags: Box<Flags>,
    },
    /// Compare agents, with no server
    Match(Box<match_cmd::Args>),
    /// Test an agent against the protocol
    Check(check::Args),
    /// Find the exact value of a tic-tac-toe position
    Solve(solve::Args),
    /// Run a tournament on a running server
    Tournament(Box<tournament::Args>),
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
    /// Find the moves of a recorded match that lost it
    Review(review::Args),
    /// Print the JSON Schema of the protocol
    Schema,
}

fn agent_help() -> String {
    let names = turnstone_agents::NAMES.join(", ");
    format!(
        "A built-in agent ({names}), a command line such as \"python3 agent.py\", or files:COMMAND"
    )
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Serve(args) => serve::run(args),
        Command::New(args) => new::run(&args),
        Command::Connect { agent, flags } => {
            let player = turnstone_arena::agent(&agent, Chatter::Alone)?;
            signals::exit_on_first()?;
            Ok(flags.connect(&player)?)
        }
        Command::Check(args) => check::run(&args),
        Command::Schema => print(format_args!("{:#}", turnstone_protocol::schema())),
        Command::Match(args) => match_cmd::run(&args),
        Command::Solve(args) => solve::run(&args),
        Command::Tournament(args) => tournament::run(*args),
        Command::Backup { file, data } => {
            DataFolder::new(data).back_up(&file)?;
            print(format_args!("the store is copied to {}", file.display()))
        }
        Command::Health(server) => print(server.as_guest()?.text("/healthz")?.trim()),
        Command::Review(args) => review::run(&args),
        Command::Replay(args) => replay::run(&args),
    }
}

/// Prints a result. A reader that has had enough, such as `head`, is no error.
fn print(text: impl Display) -> Result<()> {
    match writeln!(stdout(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

fn main() -> ExitCode {
    let Err(error) = run(Program::parse().command) else { return ExitCode::SUCCESS };
    eprintln!("error: {}", printable(&format!("{error:#}")));
    ExitCode::from(if matches!(error.downcast_ref(), Some(Error::Setup(_))) { 2 } else { 1 })
}
