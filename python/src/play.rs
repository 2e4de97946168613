//! A match among Python functions and built-in agents, under the referee, on the caller's thread.

use std::time::Instant;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use turnstone_protocol::{Games, Limits, Occupant, Plan, Reply, ServerMessage, Start, Table, Turn};
use turnstone_sdk::host::{
    BlockingDriver, DriverOutput, MatchLoop, RefereeClock, SeatDriver, now_ms,
};
use turnstone_sdk::{Error, Notice};

use crate::agent::Agent;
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
        let choice = self.function.call1((State(position.copy()),))?;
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
    table.params = read_params(game, params, &["opening"])?;
    table.opening = table.params.get("opening");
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
