//! The class `Agent`, and a match among Python functions and built-in agents, under the referee, on the
//! caller's thread.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::types::PyDict;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use turnstone_protocol::{Games, Limits, Occupant, Plan, Reply, ServerMessage, Start, Table, Turn};
use turnstone_sdk::host::{
    BlockingDriver, DriverOutput, MatchLoop, RefereeClock, SeatDriver, now_ms,
};
use turnstone_sdk::{Error, Notice, Player};

use crate::position::{Origin, position, value_error};
use crate::state::{State, read_params};

/// An exception, which ends the match.
struct Raised(PyErr);

impl From<Error> for Raised {
    fn from(error: Error) -> Self {
        Self(value_error(error))
    }
}

/// Gives a function a state that is sampled from its seat's view, so it can learn nothing hidden.
struct FunctionDriver<'py> {
    /// It takes the state, and then the turn's `time_ms` and `clock_ms` if there is such a clock.
    function: Bound<'py, PyAny>,
    rng: StdRng,
    start: Option<Start>,
    reply: Option<Reply>,
}

impl FunctionDriver<'_> {
    fn choose(&mut self, turn: &Turn) -> PyResult<Reply> {
        let Start { game, setup, seat, players, .. } =
            self.start.as_ref().expect("`start` comes first");
        let origin = Origin::View { setup: &json!(setup), view: &json!(turn.view), seat: *seat };
        let mut position = position(game, origin, self.rng.random())?;
        let state = State(position.copy());
        let choice = match turn.clock_ms {
            Some(clock_ms) => self.function.call1((state, turn.time_ms, clock_ms))?,
            None => self.function.call1((state,))?,
        };
        if let Err(error) = position.apply(*seat, &choice) {
            let py = self.function.py();
            let why = format!("{} in seat {seat}: {}", players[seat.index()], error.value(py));
            return Err(PyErr::from_type(error.get_type(py), why));
        }
        Ok(Reply::Move { id: turn.id, choice: position.move_to_json(&choice)?, info: None })
    }
}

impl SeatDriver<Raised> for FunctionDriver<'_> {
    fn hear(&mut self, message: &ServerMessage, _: Instant) -> Result<(), Raised> {
        match message {
            ServerMessage::Start(start) => {
                self.reply = Some(Reply::Ready { id: start.id });
                self.start = Some(start.clone());
            }
            ServerMessage::Turn(turn) => self.reply = Some(self.choose(turn).map_err(Raised)?),
            _ => {}
        }
        Ok(())
    }

    fn deadline(&self) -> Option<Instant> {
        self.reply.is_some().then(Instant::now)
    }

    fn poll(&mut self, _: &mut dyn FnMut(Notice<'_>)) -> Result<Option<DriverOutput>, Raised> {
        Ok(self.reply.take().map(DriverOutput::Reply))
    }
}

/// Lets Python's other threads run while a built-in agent thinks, and Ctrl-C end the match.
struct BuiltInDriver<'py> {
    py: Python<'py>,
    driver: BlockingDriver,
}

impl SeatDriver<Raised> for BuiltInDriver<'_> {
    fn hear(&mut self, message: &ServerMessage, arrived: Instant) -> Result<(), Raised> {
        let driver = &mut self.driver;
        self.py.detach(|| driver.hear(message, arrived))?;
        self.py.check_signals().map_err(Raised)
    }

    fn deadline(&self) -> Option<Instant> {
        self.driver.deadline()
    }

    fn poll(&mut self, watch: &mut dyn FnMut(Notice<'_>)) -> Result<Option<DriverOutput>, Raised> {
        Ok(self.driver.poll(watch)?)
    }
}

/// Plays one match, and gives its record as JSON. Each of `agents` is a name and what plays.
#[pyfunction]
pub(crate) fn play<'py>(
    py: Python<'py>,
    game: &str,
    agents: Vec<(String, Bound<'py, PyAny>)>,
    seed: u64,
    params: &Bound<'py, PyDict>,
) -> PyResult<String> {
    let mut table = Table::new(game);
    table.params = read_params(game, params, &["opening", "clock_ms", "increment_ms"])?;
    table.opening = table.params.get("opening");
    table.clock_ms = table.params.get("clock_ms").map(|ms| ms as u64);
    table.increment_ms = table.params.get("increment_ms").map(|ms| ms as u64);
    // There is no network to allow for.
    table.grace_ms = table.clock_ms.map(|_| 0);
    table.seats = table.params.get("seats").or(Some(agents.len()));
    let mut limits = Limits::default();
    let mut rng = StdRng::seed_from_u64(seed);
    let deal = rng.random();
    let mut players = Vec::new();
    let mut drivers: Vec<Box<dyn SeatDriver<Raised> + 'py>> = Vec::new();
    for (name, function) in agents {
        players.push(Occupant::new(name, 1));
        let seed = rng.random();
        if let Ok(agent) = function.cast::<Agent>() {
            limits.turn_ms = limits.turn_ms.max(agent.get().turn_ms());
            drivers.push(Box::new(BuiltInDriver { py, driver: agent.get().driver(seed) }));
        } else {
            let rng = StdRng::seed_from_u64(seed);
            drivers.push(Box::new(FunctionDriver { function, rng, start: None, reply: None }));
        }
    }
    let terms = table.terms(&Games::built_in(), limits).map_err(value_error)?;
    let mut plan = Plan::new(format!("python-{seed}"), terms, players, deal);
    plan.started_ms = now_ms();
    let record = MatchLoop::new(RefereeClock::Measuring).run(
        &Games::built_in(),
        plan,
        &mut drivers,
        &mut |_, _| {},
    );
    Ok(record.map_err(|Raised(error)| error)?.to_json())
}

/// The 95% interval of the mean of `samples`, each of which is the mean score in `games` games.
#[pyfunction]
pub(crate) fn interval(samples: Vec<f64>, games: usize) -> (f64, f64) {
    turnstone_protocol::interval::interval(&samples, games)
}

const HOUR_MS: u64 = 3_600_000;

/// A built-in agent. Call it with a state to get its move. It sees only the mover's view.
#[pyclass(frozen, module = "turnstone_games")]
pub(crate) struct Agent {
    pub(crate) player: Player,
    time_ms: u64,
    nodes: Option<u64>,
    /// The seed of the next call.
    next_seed: AtomicU64,
}

impl Agent {
    fn driver(&self, seed: u64) -> BlockingDriver {
        let driver = self.player.blocking_driver(Duration::from_millis(self.time_ms), seed);
        match self.nodes {
            Some(nodes) => driver.with_nodes(nodes),
            None => driver,
        }
    }

    /// The limit that lets it think for all its time: a driver takes half of a limit at most.
    fn turn_ms(&self) -> u64 {
        2 * self.time_ms
    }

    fn reply(&self, py: Python<'_>, state: &State, seat: Option<i64>) -> PyResult<Reply> {
        let seat = state.mover(seat)?;
        state.0.actor().check_turn(seat).map_err(value_error)?;
        let start = json!({
            "type": "start",
            "id": 1,
            "match": "",
            "game": state.0.game(),
            "seat": seat,
            "players": vec![""; state.0.seats()],
            "init_ms": self.turn_ms(),
            "turn_ms": self.turn_ms(),
            "setup": state.0.setup(),
        });
        let [view, legal] = state.0.turn(seat);
        let turn = json!({"type": "turn", "id": 2, "time_ms": self.turn_ms(), "view": view, "legal": legal});
        let mut driver = self.driver(self.next_seed.fetch_add(1, Relaxed));
        let reply = py.detach(|| {
            driver.answer(&start.to_string())?;
            driver.answer(&turn.to_string())
        });
        reply.map_err(value_error)?.ok_or_else(|| value_error("the agent gave no move"))
    }
}

#[pymethods]
impl Agent {
    #[new]
    #[pyo3(signature = (name, *, time_ms = 100, nodes = None, seed = None))]
    fn new(name: &str, time_ms: u64, nodes: Option<u64>, seed: Option<u64>) -> PyResult<Self> {
        if !(1..=HOUR_MS / 2).contains(&time_ms) {
            return Err(value_error(format!(
                "`time_ms` must be 1 to {}, not {time_ms}",
                HOUR_MS / 2
            )));
        }
        let player = turnstone_agents::player(name).map_err(value_error)?;
        Ok(Self { player, time_ms, nodes, next_seed: seed.unwrap_or_else(rand::random).into() })
    }

    /// Its name, with any settings.
    #[getter]
    fn name(&self) -> &str {
        self.player.name()
    }

    #[pyo3(signature = (state, seat = None))]
    fn __call__<'py>(
        &self,
        py: Python<'py>,
        state: &State,
        seat: Option<i64>,
    ) -> PyResult<Bound<'py, PyAny>> {
        Ok(self.analyse(py, state, seat)?.0)
    }

    /// Its move, and its `info`: the move's `value`, and the search's `depth` and `nodes`.
    #[pyo3(signature = (state, seat = None))]
    fn analyse<'py>(
        &self,
        py: Python<'py>,
        state: &State,
        seat: Option<i64>,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
        let reply = self.reply(py, state, seat)?;
        let choice = state.0.move_from_json(py, &json!(reply.choice()))?;
        Ok((choice, pythonize::pythonize(py, &json!(reply.info().cloned().unwrap_or_default()))?))
    }

    fn __repr__(&self) -> String {
        format!("<Agent {}>", self.name())
    }
}
