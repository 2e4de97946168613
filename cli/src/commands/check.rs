//! `turnstone check`.

use std::net::TcpListener;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use turnstone_agents::Catalog;
use turnstone_games::ParamMap;
use turnstone_protocol::{Limits, counted};
use turnstone_runner::Check;
use turnstone_sdk::host::ParamFlags;
use turnstone_sdk::{Error, Table};

use crate::agents::{AgentBuilder, SandboxFlags};
use crate::output::{note, print, to_json};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agent's command line, such as "python3 agent.py", or the folder or zip of a submission
    #[arg(required_unless_present = "listen", conflicts_with = "listen")]
    command: Vec<String>,
    /// Instead of starting a program, wait for an agent to connect by TCP on this address [default
    /// address: 127.0.0.1:7878]
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "127.0.0.1:7878")]
    listen: Option<String>,
    #[arg(long, value_name = "GAMES", value_delimiter = ',', default_value = Check::DEFAULT_GAMES)]
    pub(super) game: Vec<String>,
    #[command(flatten)]
    pub(super) params: ParamFlags,
    /// Instead of the usual cases, ask for a move in each test position of this file, and show each
    /// position that the agent gets wrong
    #[arg(long, value_name = "FILE", conflicts_with_all = ["listen", "clock_ms"])]
    positions: Option<PathBuf>,
    /// The time for each test position, in milliseconds [default: 3000]
    #[arg(long, value_name = "MS", requires = "positions")]
    pub(super) turn_ms: Option<u64>,
    /// The time to get ready, in milliseconds. It includes the time that the program takes to start
    #[arg(long, value_name = "MS", default_value_t = Limits::default().init_ms)]
    pub(super) init_ms: u64,
    /// Also test the agent with a clock for the whole game, of this many milliseconds
    #[arg(long, value_name = "MS")]
    clock_ms: Option<u64>,
    /// The time that is added to --clock-ms after each move [default: 0]
    #[arg(long, value_name = "MS", requires = "clock_ms")]
    increment_ms: Option<u64>,
    #[command(flatten)]
    pub(super) sandbox: SandboxFlags,
    /// Print the results as JSON, at the end
    #[arg(long)]
    pub(super) json: bool,
}

impl Args {
    pub(super) fn command_line(&self) -> Result<&str, Error> {
        let [command] = &self.command[..] else {
            let line = self.command.join(" ");
            return Err(Error::Setup(format!(
                "put the command in quotes: turnstone check {line:?}"
            )));
        };
        Ok(command)
    }

    /// The parameters of `--param`, which each of `games` must take.
    fn params(&self, games: &[String], catalog: &Catalog) -> Result<ParamMap, Error> {
        let mut params = ParamMap::default();
        for game in games.iter().filter(|game| catalog.games().get(game).is_ok()) {
            let mut table = Table::new(game);
            self.params.apply(&mut table, catalog.games())?;
            let terms = table.terms(catalog.games(), Limits::default());
            terms.map_err(|error| Error::Setup(error.message))?;
            params = table.params;
            params.extend([("size", table.size), ("seats", table.seats)]);
        }
        Ok(params)
    }
}

pub(crate) fn run(args: &Args, mut catalog: Catalog) -> Result<()> {
    args.sandbox.check_are_used(args.command.iter())?;
    if let Some(file) = &args.positions {
        return super::check_positions::run(args, file, catalog);
    }
    let games = args.sandbox.add_rules(&mut catalog, &args.game)?;
    let catalog = &catalog;
    let params = args.params(&games, catalog)?;
    let mut builder = AgentBuilder::new(args.sandbox);
    let check = match &args.listen {
        None => builder.check(args.command_line()?, catalog)?,
        Some(address) => {
            let listener = TcpListener::bind(address).with_context(|| {
                format!(
                    "cannot listen on {address}; stop any server there, or give another address"
                )
            })?;
            note(&format!("start your agent now; waiting for it on {}", listener.local_addr()?));
            Check::socket(listener)
        }
    };
    let check = check.with_games(catalog.games()).only(&games)?.with_params(params);
    let check = check.with_clocks(&Table {
        init_ms: Some(args.init_ms),
        clock_ms: args.clock_ms,
        increment_ms: args.increment_ms,
        ..Table::default()
    })?;
    crate::signals::exit_on_first().context("cannot watch for Ctrl-C")?;
    let mut findings = Vec::new();
    let mut printed = Ok(());
    check.run(|finding| {
        findings.push(finding.clone());
        if printed.is_ok() && !args.json {
            printed = print(finding);
        }
    })?;
    printed?;
    let cases = findings.len();
    let passed = findings.iter().filter(|finding| finding.passed == Some(true)).count();
    if args.json {
        print(to_json(&json!({"passed": passed == cases, "cases": findings}))?)?;
    }
    ensure!(passed == cases, "only {passed} of {} passed", counted(cases, "case"));
    if args.json { Ok(()) } else { print(format_args!("all {cases} cases passed")) }
}
