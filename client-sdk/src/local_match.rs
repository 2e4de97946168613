//! A match in this process, under the same referee as on a server.

use std::collections::VecDeque;
use std::time::{Instant, SystemTime};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha20Rng;
use turnstone_protocol::{self as wire, Effect, Input, Limits, Plan, Referee, ServerMessage};

use crate::driver::{DriverOutput, SeatDriver};
use crate::inbox::Inbox;
use crate::{Error, Notice, Player, Record, Seat, Table};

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
}

impl LocalMatch {
    /// A match at this table. It has as many seats as there are players.
    pub fn new(table: Table) -> Self {
        Self { table, nodes: None, turn_ms: Vec::new() }
    }

    /// Makes the deal repeat, and each agent's [`Start::rng`](crate::Start::rng).
    pub fn seed(mut self, seed: u64) -> Self {
        self.table.seed = Some(seed);
        self
    }

    /// Gives each request a budget of this many positions, in place of the clocks.
    pub fn nodes(mut self, count: u64) -> Self {
        self.nodes = Some(count);
        self
    }

    /// Gives one seat less time for each move than the table allows, as a handicap.
    pub fn hurry(mut self, seat: Seat, turn_ms: u64) -> Self {
        self.turn_ms.push((seat, turn_ms));
        self
    }

    /// Plays the match, with `players` in seat order. Warnings go to standard error.
    pub fn play(&self, players: &[Player]) -> Result<Record, Error> {
        self.watch(players, |seat, notice| {
            if let Notice::Warning(text) = notice {
                eprintln!("warning: seat {seat}: {text}");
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
        let (deal, inbox) = (rng.random(), Inbox::new());
        let driver = |player: &Player| player.driver(inbox.waker(), self.nodes, Some(rng.random()));
        let mut drivers: Vec<Box<dyn SeatDriver>> = players.iter().map(driver).collect();
        let plan = self.plan(players, &drivers, deal)?;
        let began = Instant::now();
        let (mut referee, effects) =
            Referee::begin(plan).map_err(|error| Error::Setup(error.message))?;
        let mut effects = VecDeque::from(effects);
        loop {
            let mut drains = Vec::new();
            while let Some(effect) = effects.pop_front() {
                match effect {
                    Effect::Send(seat, line) => self.deliver(seat, &mut drivers, &line)?,
                    Effect::Ask(seat, id, line) => {
                        effects.extend(referee.hear(began.elapsed(), seat, Input::Written(id)));
                        self.deliver(seat, &mut drivers, &line)?;
                    }
                    Effect::Drain(seat) => drains.push(seat),
                    Effect::Finished(record) => {
                        for (seat, driver) in Seat::all(players.len()).zip(&mut drivers) {
                            driver.hear(&ServerMessage::End(record.end(seat)), Instant::now())?;
                        }
                        return Ok(*record);
                    }
                    _ => {}
                }
            }
            if drains.is_empty() {
                let deadlines = drivers.iter().filter_map(|driver| driver.deadline());
                inbox.wait(deadlines.chain(referee.deadline().map(|after| began + after)).min());
            }
            for (seat, driver) in Seat::all(players.len()).zip(&mut drivers) {
                let output = std::iter::from_fn(|| driver.poll(&mut |notice| watch(seat, notice)));
                let inputs = output.map(|output| match output {
                    DriverOutput::Reply(reply) => Input::Reply(reply),
                    DriverOutput::Mistake(mistake) => Input::Mistake(mistake),
                    DriverOutput::Gone(why) => Input::Gone(why),
                });
                for input in inputs.chain(drains.contains(&seat).then_some(Input::Drained)) {
                    effects.extend(referee.hear(began.elapsed(), seat, input));
                }
            }
            effects.extend(referee.tick(began.elapsed()));
        }
    }

    fn plan(
        &self,
        players: &[Player],
        drivers: &[Box<dyn SeatDriver>],
        seed: [u8; 32],
    ) -> Result<Plan, Error> {
        let mut table = self.table.clone();
        table.seats.get_or_insert(players.len());
        if self.nodes.is_some() {
            (table.init_ms, table.turn_ms) = (Some(HOUR_MS), Some(HOUR_MS));
        }
        let terms = table.terms(Limits::default()).map_err(|error| Error::Setup(error.message))?;
        players.iter().try_for_each(|player| player.check_plays(&terms.game))?;
        let seated = players.iter().zip(drivers);
        let seats = seated
            .map(|(player, driver)| wire::Player::new(player.name(), driver.next_id()))
            .collect();
        let mut plan = Plan::new(uuid::Uuid::new_v4().to_string(), terms, seats, seed);
        plan.started_ms =
            SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64);
        Ok(plan)
    }

    fn deliver(
        &self,
        seat: Seat,
        drivers: &mut [Box<dyn SeatDriver>],
        line: &str,
    ) -> Result<(), Error> {
        let arrived = Instant::now();
        let parsed = ServerMessage::parse(line.as_bytes())
            .map_err(|error| Error::Garbled(error.to_string()))?;
        let Some(mut message) = parsed else { return Ok(()) };
        for &(_, most) in self.turn_ms.iter().filter(|(hurried, _)| *hurried == seat) {
            match &mut message {
                ServerMessage::Start(start) => start.turn_ms = start.turn_ms.min(most),
                ServerMessage::Turn(turn) => turn.time_ms = turn.time_ms.min(most),
                _ => {}
            }
        }
        drivers[seat.index()].hear(&message, arrived)
    }
}
