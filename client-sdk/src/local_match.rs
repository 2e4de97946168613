//! A match in this process, under the same referee as on a server.

use std::io::{Write, stderr};
use std::time::Instant;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha20Rng;
use serde_json::Value;
use turnstone_protocol::{
    self as wire, Games, Limits, LogPart, Plan, Record, Seat, ServerMessage, Table,
};

use crate::clock::{HostClock, now_ms};
use crate::driver::{DriverOutput, Freezable, MatchLoop, RefereeClock, SeatDriver};
use crate::error::Error;
use crate::notice::Notice;
use crate::player::Player;

const HOUR_MS: u64 = 3_600_000;

/// Plays agents against each other with no socket.
///
/// With a seed and a budget of [nodes](LocalMatch::nodes), a match is the same on every run, which
/// is what a unit test wants.
///
/// ```
/// use turnstone_sdk::ttt::{Move, Ttt};
/// use turnstone_sdk::{Agent, LocalMatch, Player, Seat, Start, Table, Turn};
///
/// struct First;
///
/// impl Agent for First {
///     type Game = Ttt;
///     fn new(_: &Start<Ttt>) -> Self { First }
///     fn choose(&mut self, turn: &Turn<Ttt>) -> Move { turn.legal[0] }
/// }
///
/// let mut table = Table::new("ttt");
/// table.size = Some(4);
/// let players = [Player::of::<First>("x"), Player::of::<First>("o")];
/// let record = LocalMatch::new(table).seed(1).nodes(1000).play(&players)?;
/// assert_eq!(record.winners, [Seat::new(0)]);
/// # Ok::<(), turnstone_sdk::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct LocalMatch {
    table: Table,
    nodes: Option<u64>,
    turn_ms: Vec<(Seat, u64)>,
    keeps_stderr: bool,
    first_moves: Vec<Value>,
}

impl LocalMatch {
    /// A match at this table. It has as many seats as there are players.
    pub fn new(table: Table) -> Self {
        Self {
            table,
            nodes: None,
            turn_ms: Vec::new(),
            keeps_stderr: false,
            first_moves: Vec::new(),
        }
    }

    /// Makes the deal repeat, and each agent's [`Start::rng`](crate::Start::rng).
    pub fn seed(mut self, seed: u64) -> Self {
        self.table.seed = Some(seed);
        self
    }

    /// Gives each request a budget of this many positions, in place of the clocks. A player
    /// that is another program cannot count positions, and keeps its clocks.
    pub fn nodes(mut self, count: u64) -> Self {
        self.nodes = Some(count);
        self
    }

    /// Gives one seat less time for each move than the table allows, as a handicap.
    pub fn hurry(mut self, seat: Seat, turn_ms: u64) -> Self {
        self.turn_ms.push((seat, turn_ms));
        self
    }

    /// Has the referee make these moves, in the protocol's form, before the first turn.
    #[doc(hidden)]
    pub fn opening(mut self, moves: Vec<Value>) -> Self {
        self.first_moves = moves;
        self
    }

    /// Whether the record gets what each program writes on standard error.
    #[doc(hidden)]
    pub fn keep_stderr(mut self, keeps_stderr: bool) -> Self {
        self.keeps_stderr = keeps_stderr;
        self
    }

    /// Plays the match, with `players` in seat order. Warnings go to standard error.
    pub fn play(&self, players: &[Player]) -> Result<Record, Error> {
        self.watch(players, |seat, notice| {
            if let Notice::Warning(text) = notice {
                let _ = writeln!(stderr(), "warning: seat {seat}: {text}");
            }
        })
    }

    /// [`LocalMatch::play`], telling `watch` each seat's warnings and analysis.
    pub fn watch(
        &self,
        players: &[Player],
        mut watch: impl FnMut(Seat, Notice<'_>),
    ) -> Result<Record, Error> {
        let mut rng = ChaCha20Rng::seed_from_u64(self.table.seed.unwrap_or_else(rand::random));
        let deal_seed = rng.random();
        let match_loop = MatchLoop::new(RefereeClock::Running);
        let mut drivers = Vec::new();
        for (seat, player) in Seat::all(players.len()).zip(players) {
            let mut driver = player.driver(match_loop.waker(), self.nodes, Some(rng.random()));
            for &(hurried, turn_ms) in &self.turn_ms {
                if hurried == seat {
                    driver = Box::new(Hurried { driver, turn_ms });
                }
            }
            drivers.push(driver);
        }
        let games = Player::known_games(players);
        let plan = self.plan(&games, players, &drivers, deal_seed)?;
        let mut record = match_loop.run(&games, plan, &mut drivers, &mut |seat, notice| {
            if !matches!(notice, Notice::Heard(_)) {
                watch(seat, notice);
            }
        })?;
        if self.keeps_stderr {
            for (seat, driver) in Seat::all(players.len()).zip(&mut drivers) {
                record.add_stderr(seat, driver.stderr_log());
            }
        }
        Ok(record)
    }

    fn plan(
        &self,
        games: &Games,
        players: &[Player],
        drivers: &[Box<dyn SeatDriver>],
        seed: [u8; 32],
    ) -> Result<Plan, Error> {
        let mut table = self.table.clone();
        table.seats.get_or_insert(players.len());
        let has_program = players.iter().any(Player::is_external);
        if self.nodes.is_some() && !has_program {
            table.init_ms = Some(HOUR_MS);
            table.turn_ms = Some(HOUR_MS);
            (table.clock_ms, table.increment_ms) = (None, None);
        }
        let terms =
            table.terms(games, Limits::default()).map_err(|error| Error::Setup(error.message))?;
        let mut seats = Vec::new();
        for (player, driver) in players.iter().zip(drivers) {
            player.check_plays(&terms.game)?;
            // As in a hosted match, the referee then does not time the agents that count positions.
            let is_untimed = self.nodes.is_some() && has_program && !player.is_external();
            seats.push(match is_untimed {
                true => wire::Occupant::house(player.name()),
                false => wire::Occupant::new(player.name(), driver.next_id()),
            });
        }
        let mut plan = Plan::new(uuid::Uuid::new_v4().to_string(), terms, seats, seed);
        plan.started_ms = now_ms();
        plan.first_moves.clone_from(&self.first_moves);
        Ok(plan)
    }
}

/// Tells a driver that it has at most `turn_ms` for each move, whatever the table allows.
struct Hurried {
    driver: Box<dyn SeatDriver>,
    turn_ms: u64,
}

impl SeatDriver for Hurried {
    fn hear(&mut self, message: &ServerMessage, arrived: Instant) -> Result<(), Error> {
        let mut message = message.clone();
        match &mut message {
            ServerMessage::Start(start) => start.turn_ms = start.turn_ms.min(self.turn_ms),
            ServerMessage::Turn(turn) => {
                turn.time_ms = turn.time_ms.min(self.turn_ms);
                turn.limit_ms = turn.limit_ms.map(|limit_ms| limit_ms.min(self.turn_ms));
            }
            _ => {}
        }
        self.driver.hear(&message, arrived)
    }

    fn deadline(&self) -> Option<Instant> {
        self.driver.deadline()
    }

    fn poll(&mut self, watch: &mut dyn FnMut(Notice<'_>)) -> Result<Option<DriverOutput>, Error> {
        self.driver.poll(watch)
    }

    fn use_clock(&mut self, clock: &HostClock) {
        self.driver.use_clock(clock);
    }

    fn next_id(&self) -> u64 {
        self.driver.next_id()
    }

    fn stderr_log(&mut self) -> Vec<LogPart> {
        self.driver.stderr_log()
    }

    fn freezable(&mut self) -> Option<&mut dyn Freezable> {
        self.driver.freezable()
    }
}
