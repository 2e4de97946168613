//! The commands that change a tournament. Each says whom it touches, and takes `--dry-run`.

use std::path::PathBuf;

use anyhow::Result;
use turnstone_arena::Catalog;
use turnstone_protocol::{Fault, counted, printable};
use turnstone_tournament::{
    Action, ActionRequest, ActionResult, Person, Placing, Status, Touched, roster,
};

use super::{create, path, show};
use crate::output::{note, print};
use crate::remote::ServerArgs;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Before the start, read its file and roster again. Those who stay keep their tokens
    Edit {
        /// The tournament's TOML file
        file: PathBuf,
        /// Change nothing; print what would change
        #[arg(long)]
        dry_run: bool,
    },
    /// Before the start, delete it. Its tokens stop working, and its name is free again
    Delete(Which),
    /// Start it, or go on after a pause
    Start {
        #[command(flatten)]
        which: Which,
        /// Schedule only the entrants that are connected; `make-up` adds the rest
        #[arg(long)]
        present: bool,
    },
    /// Start no more matches. A finished tournament then lets all its agents in again
    Pause {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        why: Why,
    },
    /// Enter latecomers, and print their tokens. bot:NAME enters a baseline
    Add {
        #[command(flatten)]
        which: Which,
        /// Their names
        #[arg(value_name = "ENTRANT", required_unless_present = "roster")]
        entrants: Vec<String>,
        /// A roster of the latecomers alone, read as the first was
        #[arg(long, value_name = "FILE")]
        roster: Option<PathBuf>,
    },
    /// Print new tokens. The old ones stop working at once
    Reissue {
        #[command(flatten)]
        which: Which,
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
    /// Let a withdrawn or disqualified entrant play again
    Reinstate(Target),
    /// Schedule the entrants that a league began without. Each match waits for its opponents
    MakeUp {
        #[command(flatten)]
        which: Which,
        /// Only those that are connected, against those that are
        #[arg(long)]
        present: bool,
        /// Even if most of those who played the league are not connected
        #[arg(long)]
        force: bool,
    },
    /// Play a match again. Its result stands until then
    Void {
        #[command(flatten)]
        which: Which,
        /// The match's id
        #[arg(value_name = "MATCH")]
        match_id: String,
        /// Take it out of the standings now, and do not play it again
        #[arg(long)]
        drop: bool,
        #[command(flatten)]
        why: Why,
    },
    /// Play again the matches that an entrant lost by a fault or by absence. They stand until then
    Rematch {
        #[command(flatten)]
        target: Target,
        /// Only those with this fault; absence is `disconnected`
        #[arg(long, value_parser = ["init_timeout", "turn_timeout", "illegal_move", "disconnected", "left"])]
        fault: Option<String>,
    },
    /// Take back the last action that has not been taken back
    Undo(Which),
}

#[derive(clap::Args)]
pub(super) struct Which {
    /// The tournament's name
    name: String,
    /// Change nothing; print whose scores and matches it would touch
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub(super) struct Why {
    /// For the log
    #[arg(long, default_value = "", hide_default_value = true)]
    reason: String,
}

#[derive(clap::Args)]
pub(super) struct Target {
    #[command(flatten)]
    which: Which,
    /// The entrant's name, as `status` lists it
    entrant: String,
    #[command(flatten)]
    why: Why,
}

impl Target {
    fn mark(self, status: Status) -> (Which, Action) {
        let name = roster::typed(&self.entrant);
        (self.which, Action::Mark { name, status, reason: self.why.reason })
    }
}

pub(super) fn run(command: Command, server: &ServerArgs, catalog: &Catalog) -> Result<()> {
    let (Which { name, dry_run }, action) = action_of(command, server, catalog)?;
    // A start touches everyone, which needs no list.
    let is_start = matches!(action, Action::Start { .. });
    let result: ActionResult =
        server.as_admin()?.post(&path(&name), &ActionRequest { action, dry_run })?;
    let entrants = result.touched.iter().map(describe);
    if !dry_run {
        show(&result)?;
        for line in entrants.filter(|_| !is_start) {
            note(&line);
        }
        return Ok(());
    }
    note("this is a dry run, and nothing has changed");
    let nobody = result.touched.is_empty().then(|| "it touches no score and no match".to_owned());
    let matches = result.matches.iter().map(|id| format!("match {id}"));
    for line in result.notes.iter().cloned().chain(nobody).chain(entrants).chain(matches) {
        print(printable(&line))?;
    }
    Ok(())
}

fn action_of(command: Command, server: &ServerArgs, catalog: &Catalog) -> Result<(Which, Action)> {
    let typed =
        |names: Vec<String>| names.iter().map(|name| roster::typed(name)).collect::<Vec<_>>();
    Ok(match command {
        Command::Edit { file, dry_run } => {
            let (rules, people) = create::read_tournament(&file, catalog)?;
            let which = Which { name: rules.name.clone(), dry_run };
            (which, Action::Edit { rules: Box::new(rules), people })
        }
        Command::Delete(which) => (which, Action::Delete {}),
        Command::Start { which, present } => (which, Action::Start { present }),
        Command::Pause { which, why } => (which, Action::Pause { reason: why.reason }),
        Command::Add { which, entrants, roster } => {
            let mut people = roster
                .map(|file| create::read_latecomers(&file, &which.name, server))
                .transpose()?
                .unwrap_or_default();
            people
                .extend(typed(entrants).into_iter().map(|name| Person { name, extra: Vec::new() }));
            (which, Action::Add { people })
        }
        Command::Reissue { which, entrants, .. } => {
            (which, Action::Reissue { names: typed(entrants) })
        }
        Command::Withdraw(target) => target.mark(Status::Withdrawn),
        Command::Disqualify(target) => target.mark(Status::Disqualified),
        Command::Reinstate(target) => target.mark(Status::Active),
        Command::MakeUp { which, present, force } => (which, Action::MakeUp { present, force }),
        Command::Void { which, match_id, drop, why } => {
            (which, Action::Void { match_id, drop, reason: why.reason })
        }
        Command::Rematch { target: Target { which, entrant, why }, fault } => {
            let fault: Option<Fault> = serde_json::from_value(fault.into())?;
            (which, Action::Rematch { name: roster::typed(&entrant), fault, reason: why.reason })
        }
        Command::Undo(which) => (which, Action::Undo {}),
    })
}

/// What an action does to one entrant, in a line.
fn describe(Touched { name, matches, scored_matches, before, after }: &Touched) -> String {
    let score =
        |one: &Placing| format!("{} of {}", (one.score * 1000.0).round() / 1000.0, one.played);
    let mut parts = Vec::new();
    if *scored_matches > 0 {
        parts.push(format!("{} in its score", counted(*scored_matches, "match")));
    }
    if matches > scored_matches {
        parts.push(format!("{} as an opponent only", counted(matches - scored_matches, "match")));
    }
    parts.push(if score(before) == score(after) {
        format!("score {}", score(before))
    } else {
        format!("score from {} to {}", score(before), score(after))
    });
    if before.rank != after.rank {
        parts.push(format!("rank from {} to {}", before.rank, after.rank));
    }
    format!("{name}: {}", parts.join(", "))
}
