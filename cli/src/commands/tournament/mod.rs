//! `turnstone tournament`.

mod create;
mod export;
mod status;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use turnstone_arena::Catalog;
use turnstone_protocol::Fault;
use turnstone_tournament::{Action, ActionResult, Person, Status, roster, tokens_csv};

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
    /// Start it, or go on after a pause
    Start {
        /// The tournament's name
        name: String,
        /// Schedule only the entrants that are connected; `make-up` adds the rest
        #[arg(long)]
        present: bool,
    },
    /// Start no more matches. A finished tournament then lets its agents in again
    Pause {
        /// The tournament's name
        name: String,
        #[command(flatten)]
        why: Why,
    },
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
    /// Enter latecomers, and print their tokens. bot:NAME enters a baseline
    Add {
        /// The tournament's name
        name: String,
        /// Their names
        #[arg(value_name = "ENTRANT", required_unless_present = "roster")]
        entrants: Vec<String>,
        /// A roster of the latecomers alone, with the same `name_column` if there is one
        #[arg(long, value_name = "FILE")]
        roster: Option<PathBuf>,
    },
    /// Print new tokens. The old ones stop working at once
    Reissue {
        /// The tournament's name
        name: String,
        /// Their names
        #[arg(value_name = "ENTRANT", required_unless_present = "all", conflicts_with = "all")]
        entrants: Vec<String>,
        /// For every entrant
        #[arg(long)]
        all: bool,
    },
    /// Take an entrant out. Its results stand, and it forfeits what is left
    Withdraw(Target),
    /// As withdraw, and rank the entrant last
    Disqualify(Target),
    /// Undo withdraw or disqualify
    Reinstate(Target),
    /// Schedule the entrants that a league began without
    MakeUp {
        /// The tournament's name
        name: String,
        /// Only those that are connected, against those that are
        #[arg(long)]
        present: bool,
    },
    /// Take a match out of the standings, and play it again
    Void {
        /// The tournament's name
        name: String,
        /// The match's id
        #[arg(value_name = "MATCH")]
        match_id: String,
        /// Do not play it again
        #[arg(long)]
        drop: bool,
        #[command(flatten)]
        why: Why,
    },
    /// Play again the matches that an entrant lost by a fault or by absence
    Rematch {
        #[command(flatten)]
        target: Target,
        /// Only those with this fault; absence is `disconnected`
        #[arg(long, value_parser = ["init_timeout", "turn_timeout", "illegal_move", "disconnected", "left"])]
        fault: Option<String>,
    },
}

#[derive(clap::Args)]
struct Why {
    /// For the log
    #[arg(long, default_value = "", hide_default_value = true)]
    reason: String,
}

#[derive(clap::Args)]
struct Target {
    /// The tournament's name
    name: String,
    /// The entrant's name, as `status` lists it
    entrant: String,
    #[command(flatten)]
    why: Why,
}

impl Target {
    fn mark(self, status: Status) -> (String, Action) {
        (
            self.name,
            Action::Mark { name: roster::typed(&self.entrant), status, reason: self.why.reason },
        )
    }
}

fn path(name: &str) -> String {
    format!("/admin/tournaments/{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

pub(crate) fn run(Args { command, server }: Args, catalog: &Catalog) -> Result<()> {
    let typed =
        |names: Vec<String>| names.iter().map(|name| roster::typed(name)).collect::<Vec<_>>();
    let (name, action) = match command {
        Command::Create(args) => return create::run(&args, &server, catalog),
        Command::Status(args) => return status::run(&args, &server),
        Command::Log { name } => return status::log(&name, &server),
        Command::Export(args) => return export::run(&args, &server),
        Command::Verify(args) => return export::verify(&args, &server, catalog.games()),
        Command::List => {
            let names: Vec<String> = server.as_admin()?.get("/admin/tournaments")?;
            for name in names {
                print(name)?;
            }
            return Ok(());
        }
        Command::Start { name, present } => (name, Action::Start { present }),
        Command::Pause { name, why } => (name, Action::Pause { reason: why.reason }),
        Command::Add { name, entrants, roster } => {
            let mut people = roster
                .map(|file| create::read_latecomers(&file, &name, &server))
                .transpose()?
                .unwrap_or_default();
            people
                .extend(typed(entrants).into_iter().map(|name| Person { name, extra: Vec::new() }));
            (name, Action::Add { people })
        }
        Command::Reissue { name, entrants, .. } => {
            (name, Action::Reissue { names: typed(entrants) })
        }
        Command::Withdraw(target) => target.mark(Status::Withdrawn),
        Command::Disqualify(target) => target.mark(Status::Disqualified),
        Command::Reinstate(target) => target.mark(Status::Active),
        Command::MakeUp { name, present } => (name, Action::MakeUp { present }),
        Command::Void { name, match_id, drop, why } => {
            (name, Action::Void { match_id, drop, reason: why.reason })
        }
        Command::Rematch { target: Target { name, entrant, why }, fault } => {
            let fault: Option<Fault> = serde_json::from_value(fault.into())?;
            (name, Action::Rematch { name: roster::typed(&entrant), fault, reason: why.reason })
        }
    };
    show(&server.as_admin()?.post(&path(&name), &action)?)
}

fn read(file: &Path) -> Result<Vec<u8>> {
    std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))
}

fn show(ActionResult { passes, notes }: &ActionResult) -> Result<()> {
    for text in notes {
        note(text);
    }
    if passes.is_empty() {
        return Ok(());
    }
    note("keep these tokens: they are not shown again");
    print(tokens_csv(passes).trim_end()).context("`turnstone tournament reissue` makes new tokens")
}
