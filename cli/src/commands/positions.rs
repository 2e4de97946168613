//! `turnstone positions`.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::value_parser;
use indicatif::{ProgressBar, ProgressStyle};
use turnstone_agents::Catalog;
use turnstone_agents::internals::positions::{Candidate, Finder, Shortage, Unproved};
use turnstone_course::positions::PositionsFile;
use turnstone_protocol::positions::{MOST_BYTES, MOST_POSITIONS};
use turnstone_protocol::{Limits, Terms, counted};
use turnstone_sdk::host::ParamFlags;
use turnstone_sdk::{Error, Table, rand};

use super::solve::SOLVER_STACK_BYTES;
use crate::agents::add_rules;
use crate::output::{note, print};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The game: ttt, tsuro, a stock game such as othello, or a rules file such as rules.py
    #[arg(long, default_value = "ttt")]
    game: String,
    #[command(flatten)]
    params: ParamFlags,
    /// How many positions to make
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = value_parser!(u16).range(1..=MOST_POSITIONS as i64))]
    count: u16,
    /// The random seed. The same seed gives the same file, so keep the seed of a graded test secret
    /// [default: a random seed, which is printed]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// Leave out the positions in this file, and their reflections. Repeat the flag for each file
    #[arg(long, value_name = "FILE")]
    exclude: Vec<PathBuf>,
    /// How many nodes the solver may search for one position [default: 200000, or 5000 in a Python
    /// game]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=1_000_000_000))]
    nodes: Option<u64>,
    /// Run the game's rules file without a sandbox. It then runs as you, and can read and change
    /// all your files
    #[arg(long)]
    no_sandbox: bool,
}

impl Args {
    fn terms(&self, catalog: &mut Catalog) -> Result<Terms, Error> {
        let game = std::slice::from_ref(&self.game);
        let mut table =
            Table::new(add_rules(catalog, game, "".as_ref(), !self.no_sandbox)?.remove(0));
        self.params.apply(&mut table, catalog.games())?;
        table.terms(catalog.games(), Limits::default()).map_err(|error| Error::Setup(error.message))
    }
}

pub(crate) fn run(args: &Args, mut catalog: Catalog) -> Result<()> {
    let terms = args.terms(&mut catalog)?;
    let (games, seed) = (catalog.games(), args.seed.unwrap_or_else(rand::random));
    let finder = Finder::new(games.get(&terms.game)?, &terms.params, args.nodes, seed);
    let mut finder = finder.map_err(|why| Error::Setup(why.to_string()))?;
    let mut excluded = Vec::new();
    for file in &args.exclude {
        excluded.extend(PositionsFile::read(&file.into())?.positions(&terms, games)?);
    }
    crate::signals::exit_on_first().context("cannot watch for Ctrl-C")?;
    let style = ProgressStyle::with_template(
        "{spinner} {human_pos} positions to choose from, in {elapsed}",
    )?;
    let progress = ProgressBar::no_length().with_style(style);
    let found = std::thread::scope(|scope| {
        let search =
            std::thread::Builder::new().stack_size(SOLVER_STACK_BYTES).spawn_scoped(scope, || {
                excluded.iter().try_for_each(|(_, position)| finder.exclude(position))?;
                finder.find(args.count.into(), |found| progress.set_position(found as u64))
            });
        search.map(|search| search.join().expect("the solver does not panic"))
    })?;
    progress.finish_and_clear();
    let found =
        found.map_err(|shortage| anyhow!("{shortage}{}", advice(&shortage, finder.nodes())))?;

    let lines = found.iter().map(|candidate| serde_json::to_string(&finder.line(candidate)));
    let text = lines.collect::<Result<Vec<_>, _>>()?.join("\n");
    if text.len() >= MOST_BYTES {
        return Err(anyhow!("the file would be over {} MiB; lower --count", MOST_BYTES >> 20));
    }
    print(text)?;
    let percent = |score: fn(&Candidate) -> f64| {
        100.0 * found.iter().map(score).sum::<f64>() / found.len() as f64
    };
    note(&format!("{}, with --seed {seed}", counted(found.len(), "position")));
    note(&format!(
        "a program that moves at random would score {:.0}%",
        percent(Candidate::random_score)
    ));
    let lookahead = percent(|candidate| candidate.lookahead_score);
    note(&format!(
        "a program that looks only one move ahead, to take a win or avoid a loss, would score \
         {lookahead:.0}%"
    ));
    if lookahead > 60.0 {
        note(
            "warning: few hard positions were found, so this is a weak test of search; try a lower --count, other parameters, or more --nodes",
        );
    }
    Ok(())
}

/// What the user can do, to follow the shortage's own words.
fn advice(shortage: &Shortage, nodes: u64) -> String {
    let further = format!("search further than --nodes {nodes}");
    match shortage {
        Shortage::NoProof(Unproved::TooLarge) => {
            format!("; choose a smaller game by its parameters, or {further}")
        }
        Shortage::NoProof(Unproved::HiddenTiles) => {
            ", and no random game got that far; choose a smaller --size".to_owned()
        }
        Shortage::NoProof(_) => "; you can write its test positions by hand".to_owned(),
        Shortage::TooFew { found: 0, is_all: true } => {
            "; choose another game, or other parameters".to_owned()
        }
        Shortage::TooFew { found, is_all: true } => {
            format!("; ask for --count {found}, or choose a larger game")
        }
        Shortage::TooFew { found, is_all: false } => {
            format!("; ask for at most --count {found}, or {further}")
        }
        Shortage::Rules(_) => String::new(),
    }
}
