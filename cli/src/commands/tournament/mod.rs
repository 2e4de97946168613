//! `turnstone tournament`.

mod actions;
mod create;
mod export;
mod record_stream;
mod status;

use std::path::Path;

use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use turnstone_arena::Catalog;
use turnstone_tournament::{ActionResult, tokens_csv};

use crate::output::{note, print};
use crate::remote::ServerArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Create one from a TOML file, and print each entrant's token, once
    Create(create::Args),
    /// Name the server's tournaments
    List,
    /// Show its progress, and who is connected
    Status(status::Args),
    /// Show all that has been done to it
    Log {
        /// The tournament's name
        name: String,
    },
    /// Print the standings, for the grade book
    Export(export::Args),
    /// Replay every record, and check the standings against them
    Verify(export::Verify),
    #[command(flatten)]
    Act(actions::Command),
}

fn path(name: &str) -> String {
    format!("/admin/tournaments/{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

pub(crate) fn run(Args { command, server }: Args, catalog: &Catalog) -> Result<()> {
    match command {
        Command::Create(args) => create::run(&args, &server, catalog),
        Command::Status(args) => status::run(&args, &server),
        Command::Log { name } => status::log(&name, &server),
        Command::Export(args) => export::run(&args, &server),
        Command::Verify(args) => export::verify(&args, &server, catalog.games()),
        Command::Act(command) => actions::run(command, &server, catalog),
        Command::List => {
            let names: Vec<String> = server.as_admin()?.get("/admin/tournaments")?;
            for name in names {
                print(name)?;
            }
            Ok(())
        }
    }
}

fn read(file: &Path) -> Result<Vec<u8>> {
    std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))
}

fn show(ActionResult { passes, notes, .. }: &ActionResult) -> Result<()> {
    for text in notes {
        note(text);
    }
    if passes.is_empty() {
        return Ok(());
    }
    note("keep these tokens: they are not shown again");
    print(tokens_csv(passes).trim_end()).context("`turnstone tournament reissue` makes new tokens")
}
