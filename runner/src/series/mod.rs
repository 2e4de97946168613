//! Plays a series of matches, with fair seating and on several threads.

mod report;
mod sequential;
mod tally;

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::sync_channel;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha20Rng;
use serde_json::Value;
use turnstone_protocol::Limits;
use turnstone_sdk::{Error, LocalMatch, Notice, Player, Record, Seat, Table};

pub use self::report::{Report, RoundRobin};
pub use self::sequential::Decision;
use self::tally::Tally;
use crate::process::programs_ended;

/// Matches among the same agents. Each deal is played once with each agent in each seat.
#[derive(Clone, Debug)]
pub struct Series {
    /// The game and its clocks.
    pub table: Table,
    /// One for each seat.
    pub agents: Vec<Player>,
    /// How many matches to play.
    pub games: usize,
    /// Fixes the deals and the seating.
    pub seed: u64,
    /// How many matches run at once.
    pub jobs: usize,
    /// If not empty, each agent's own time for a move, up to the table's.
    pub turn_ms: Vec<u64>,
    /// If set, a built-in agent gets this many positions for each move and no clock, so that it repeats exactly.
    pub nodes: Option<u64>,
    /// If set, the series stops once it is known which of two agents is stronger, or that each
    /// one's true score is within this of a half.
    pub margin: Option<f64>,
    /// Whether each record gets what the programs wrote on standard error.
    pub keeps_stderr: bool,
    /// Whether every match has a deal of its own. Copies of one agent gain nothing by changing seats.
    pub deals_each_game: bool,
    /// If not empty, each deal begins with the next of these: some moves, in the protocol's form.
    pub openings: Vec<Vec<Value>>,
}

/// One finished match of a series.
#[derive(Debug)]
pub struct Played {
    /// Its place in the series, from 0.
    pub index: usize,
    /// For each seat, which of the series' agents sat there.
    pub seating: Vec<usize>,
    /// What happened.
    pub record: Record,
    /// What the SDK had to say of the agents, such as that one panicked.
    pub warnings: Vec<String>,
}

impl Series {
    /// One round of `agents` at `table`, on one thread, with seed 0.
    pub fn new(table: Table, agents: Vec<Player>) -> Self {
        let games = agents.len();
        Self {
            table,
            agents,
            games,
            seed: 0,
            jobs: 1,
            turn_ms: Vec::new(),
            nodes: None,
            margin: None,
            keeps_stderr: false,
            deals_each_game: false,
            openings: Vec::new(),
        }
    }

    /// Fails if these agents cannot play at this table.
    pub fn check(&self) -> Result<(), Error> {
        let mut table = self.table.clone();
        table.seats = Some(self.agents.len());
        table.terms(&Player::known_games(&self.agents), Limits::default()).map_err(|error| {
            match error.key {
                "seats" => Error::Setup(format!("each agent takes a seat, and {error}")),
                _ => Error::Setup(error.message),
            }
        })?;
        if self
            .margin
            .is_some_and(|margin| self.agents.len() != 2 || !(0.001..0.5).contains(&margin))
        {
            let why =
                "--until-decided needs two agents, and a --margin from 0.1 to under 50 points";
            return Err(Error::Setup(why.to_owned()));
        }
        for agent in &self.agents {
            agent.check_plays(&table.game)?;
        }
        Ok(())
    }

    /// How many matches are played unless the series stops early. A sequential test takes whole deals.
    pub fn planned_games(&self) -> usize {
        let seats = self.agents.len().max(1);
        if self.margin.is_some() && self.games > seats {
            self.games / seats * seats
        } else {
            self.games
        }
    }

    /// Plays the series, and shows `watch` each match as it ends.
    /// If `watch` breaks, the matches in hand are finished and no more begin.
    /// A series that stops early counts only its whole deals, if it has any.
    /// An error comes with the results so far. Call [`Series::check`] first.
    pub fn play(
        &self,
        mut watch: impl FnMut(&Played) -> ControlFlow<()>,
    ) -> (Report, Option<Error>) {
        let games = self.planned_games();
        let next = &AtomicUsize::new(0);
        let begin_no_more = || next.fetch_max(games, Relaxed);
        let names = self.agents.iter().map(|agent| agent.name().to_owned()).collect();
        let mut tally = Tally::new(names, self.seed, self.margin);
        let mut failure = None;
        std::thread::scope(|scope| {
            let (finished, results) = sync_channel(0);
            for finished in vec![finished; self.jobs.min(games).max(1)] {
                let indexes = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
                let work = move || {
                    for index in indexes.take_while(|&index| index < games) {
                        if finished.send(self.game(index)).is_err() {
                            break;
                        }
                    }
                };
                if let Err(error) = std::thread::Builder::new().spawn_scoped(scope, work) {
                    failure = Some(Error::Host(format!("cannot start a thread: {error}")));
                    begin_no_more();
                    break;
                }
            }
            let is_cut_short = || self.agents.iter().any(Player::is_external) && programs_ended();
            for played in results.into_iter().take_while(|_| !is_cut_short()) {
                let mut is_enough = true;
                match played {
                    _ if tally.is_decided() => {}
                    Ok(played) => {
                        tally.add(played.index, &played.seating, &played.record);
                        is_enough = watch(&played).is_break() || tally.is_decided();
                    }
                    Err(error) => failure = failure.take().or(Some(error)),
                }
                if is_enough {
                    begin_no_more();
                }
            }
        });
        if tally.is_decided() || tally.games() < games {
            tally.keep_whole_deals();
        }
        let mut report = tally.report();
        if self.deals_each_game {
            report.deals = report.games;
        }
        (report, failure)
    }

    fn game(&self, index: usize) -> Result<Played, Error> {
        let seats = self.agents.len();
        let mut rng = ChaCha20Rng::seed_from_u64(self.seed);
        let deal = if self.deals_each_game { index } else { index / seats };
        rng.set_stream(deal as u64);
        let mut game =
            LocalMatch::new(self.table.clone()).seed(rng.random()).keep_stderr(self.keeps_stderr);
        if !self.openings.is_empty() {
            game = game.opening(self.openings[deal % self.openings.len()].clone());
        }
        // Rotation alone would give each agent the same neighbours in every match.
        let mut seating: Vec<usize> = (0..seats).collect();
        seating.shuffle(&mut rng);
        seating.rotate_right(index % seats);
        for (seat, &agent) in Seat::all(seats).zip(&seating) {
            if let Some(&turn_ms) = self.turn_ms.get(agent) {
                game = game.hurry(seat, turn_ms);
            }
        }
        if let Some(nodes) = self.nodes {
            game = game.nodes(nodes);
        }
        let players: Vec<Player> =
            seating.iter().map(|&agent| self.agents[agent].clone()).collect();
        let mut warnings = Vec::new();
        let record = game.watch(&players, |seat, notice| {
            if let Notice::Warning(text) = notice {
                warnings.push(format!("{}: {text}", players[seat.index()].name()));
            }
        })?;
        Ok(Played { index, seating, record, warnings })
    }
}
