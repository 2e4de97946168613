//! The class `Agent`: a built-in agent as a function from a state to a move.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use pyo3::prelude::*;
use serde_json::json;
use turnstone_protocol::Reply;
use turnstone_sdk::Player;
use turnstone_sdk::host::BlockingDriver;

use crate::position::value_error;
use crate::state::State;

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
    pub(crate) fn driver(&self, seed: u64) -> BlockingDriver {
        let driver = self.player.blocking_driver(Duration::from_millis(self.time_ms), seed);
        match self.nodes {
            Some(nodes) => driver.with_nodes(nodes),
            None => driver,
        }
    }

    /// The limit that lets it think for all its time: a driver takes half of a limit at most.
    pub(crate) fn turn_ms(&self) -> u64 {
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
